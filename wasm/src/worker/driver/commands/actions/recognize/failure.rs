//! Tells the user why a recorded target was not found. The refs that a run can act on go into the error's evidence.

use futures_util::future::join_all;
use serde_json::json;
use tabtrace_schema::{Error, ErrorCode, Result, Target, drive::Recognize};

use super::candidates::CandidateSet;
use crate::{
    matching::Decision, snapshot::Handle, target::text::shorten, worker::driver::commands::context::DrivenTab,
};

const MAX_LISTED_CANDIDATES: usize = 5;
const MAX_LISTED_ROWS: usize = 8;
const MAX_QUOTED_CHARS: usize = 60;

fn quoted(text: &str) -> String {
    format!("“{}”", shorten(text.trim_matches(['*', ':', ' ']), MAX_QUOTED_CHARS))
}

fn noun(role: &str) -> &str {
    match role {
        "textbox" | "searchbox" | "spinbutton" => "field",
        "combobox" | "listbox" => "list",
        "menuitem" | "menuitemradio" | "menuitemcheckbox" => "menu entry",
        "radio" => "option",
        "button" | "link" | "checkbox" | "switch" | "option" | "tab" | "heading" | "slider" => role,
        _ => "element",
    }
}

/// The start of a sentence about the target, such as `The button “Save”`.
pub fn subject(target: &Target) -> String {
    match [Some(&target.name), target.text.as_ref()].into_iter().flatten().find(|text| !text.is_empty()) {
        Some(name) => format!("The {} {}", noun(&target.role), quoted(name)),
        None => format!("The recorded {}", noun(&target.role)),
    }
}

/// The row's name with the word for it, such as `row “Toaster”`.
pub fn row_name(target: &Target) -> String {
    let is_option = target.item.as_ref() == Some(&target.name) && !matches!(noun(&target.role), "link" | "element");
    format!("{} {}", if is_option { "option" } else { "row" }, quoted(target.item.as_deref().unwrap_or_default()))
}

pub fn no_such_row(target: &Target, names: &[String]) -> Error {
    let listed: Vec<_> = names.iter().take(MAX_LISTED_ROWS).map(|name| quoted(name)).collect();
    let list = match names.len() - listed.len() {
        _ if names.is_empty() => String::new(),
        0 => format!(" The list has {}.", listed.join(", ")),
        more => format!(" The list has {} and {more} more.", listed.join(", ")),
    };
    let evidence = json!({ "rows": names.iter().take(MAX_LISTED_ROWS).collect::<Vec<_>>() });
    Error::new(ErrorCode::TargetNotFound, format!("There is no {}.{list}", row_name(target))).with_evidence(evidence)
}

pub fn several_rows(target: &Target, count: usize) -> Error {
    let message = format!("The {} is there {count} times, so it is not clear which is meant.", row_name(target));
    Error::new(ErrorCode::TargetAmbiguous, message)
}

pub async fn of_decision(tab: &DrivenTab, input: &Recognize, all: &CandidateSet, decision: Decision) -> Result<Error> {
    let (code, problem, nearest) = match decision {
        Decision::Missing { .. }
            if input.target.row.is_some() && input.target.item.as_ref() == Some(&input.target.name) =>
        {
            return Ok(no_such_row(&input.target, &[]));
        }
        Decision::Doubtful { doubt, candidates } => {
            (ErrorCode::TargetAmbiguous, format!("is doubtful: {}", doubt.in_words()), candidates)
        }
        // What is near in place or kind says nothing about a name that the user supplied.
        Decision::Missing { .. } if input.intent.is_some_and(|intent| intent.supplies_name) => {
            (ErrorCode::TargetNotFound, "is missing".into(), Vec::new())
        }
        Decision::Missing { candidates } => (ErrorCode::TargetNotFound, "is missing".into(), candidates),
        Decision::Clear { .. } => (ErrorCode::TargetNotFound, "is missing".into(), Vec::new()),
    };
    let listed = nearest.into_iter().take(MAX_LISTED_CANDIDATES).map(|index| all.describe(&tab.state, index));
    let listed = join_all(listed).await.into_iter().collect::<Result<Vec<_>>>()?;
    let nearest = listed.iter().map(|one| {
        let row = one.context.as_deref().map(|row| format!(" in {}", quoted(row))).unwrap_or_default();
        format!("the {} {}{row}", noun(&one.role), quoted(&one.name))
    });
    let nearest = if listed.is_empty() {
        String::new()
    } else {
        format!(" Nearest: {}.", nearest.collect::<Vec<_>>().join("; "))
    };
    let target = &input.target;
    let is_by_row = input.intent.is_some_and(|intent| intent.supplies_item && !intent.supplies_name);
    let row = if is_by_row { format!(" of the {}", row_name(target)) } else { String::new() };
    let message = format!("{}{row} {problem}.{nearest}", subject(target));
    Ok(Error::new(code, message).with_evidence(json!({ "candidates": listed })))
}

/// Adds the ref of an element that may be the target, so that the run can look for what expands it.
pub async fn with_hidden(tab: &DrivenTab, mut error: Error, hidden: Option<&Handle>) -> Result<Error> {
    if let Some(hidden) = hidden {
        let reference = tab.state.with_writer(|writer, _| writer.candidate(hidden, "", "", None).reference).await?;
        error.evidence.get_or_insert_with(|| Box::new(json!({})))["hidden"] = reference.into();
    }
    Ok(error)
}
