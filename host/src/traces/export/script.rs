//! Helpers for the export formats that are scripts: Playwright tests and Recorder flows.

use tabtrace_schema::payload::Choice;

use super::Exporter;
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        output::escape_json_controls,
    },
    traces::plan::{ReplayPlan, is_whole},
};

const PIECE_BYTES: usize = 256 << 10;

pub async fn write(session_id: &str, exporter: &Exporter<'_>, render: fn(&ReplayPlan) -> String) -> Result<()> {
    let plan = ReplayPlan::load(exporter.store, session_id).await?;
    if plan.performed().next().is_none() {
        return Err(Error::new(ErrorCode::InvalidInput, format!("{session_id} has no step that could be done again")));
    }
    let script = render(&plan);
    let mut rest = script.as_str();
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        exporter.send(piece.into()).await?;
    }
    Ok(())
}

pub fn title(plan: &ReplayPlan) -> &str {
    if plan.task.is_empty() { "Recorded steps" } else { &plan.task }
}

/// Escapes any text as a JavaScript string literal.
pub fn literal(text: &str) -> String {
    escape_json_controls(&serde_json::json!(text).to_string())
        .replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029")
}

/// The text by which a list's option is chosen. Its value is avoided, since that may be an id which changes.
pub fn option_label(choice: &Choice) -> Option<&str> {
    Some(choice.text.as_str()).filter(|text| is_whole(text) && !text.is_empty())
}
