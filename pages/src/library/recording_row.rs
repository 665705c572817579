//! One row of the library's list.

use serde::Deserialize;
use serde_json::json;
use tabtrace_chrome::{self as chrome, system_time_ms};
use tabtrace_schema::{EndReason, SessionSummary};
use web_sys::Element;

use super::{report_address, review_address};
use crate::{
    dom::{self, set_attribute, set_text, within},
    wording,
};

/// The attribute of a row that holds its recording's id.
pub const SESSION: &str = "data-session";

/// A recording as the host's `list` gives it.
#[derive(PartialEq, Deserialize)]
pub struct ListedRecording {
    #[serde(flatten)]
    pub summary: SessionSummary,
    site: Option<String>,
    #[serde(default)]
    other_sites: u64,
    #[serde(default)]
    errors: u64,
    last_step: Option<String>,
    matching_step: Option<String>,
}

impl ListedRecording {
    /// The task, or for a recording that nobody gave one, its last step.
    pub fn name(&self) -> &str {
        self.last_step.as_ref().unwrap_or(&self.summary.task)
    }
}

pub fn append(list: &Element, recording: &ListedRecording) {
    let (row, summary) = (dom::append_template(list, "recording-row"), &recording.summary);
    set_attribute(&row, SESSION, &summary.session_id);

    let (badge, task) = (within(&row, ".verdict"), within(&row, ".task"));
    let verdict = match summary.ended_at {
        Some(_) if summary.is_stopped_run() => summary.status_in_words(),
        Some(_) => summary.verdict().to_string(),
        None => "recording".into(),
    };
    set_text(&badge, &verdict);
    set_attribute(&badge, "data-verdict", &verdict);
    dom::set_task(&task, recording.name());
    set_attribute(&task, "href", &report_address(&summary.session_id));
    show_facts(&row, recording);

    set_attribute(&within(&row, ".make-skill"), "href", &review_address(&summary.session_id));
    for (selector, verb, needs_end) in [
        ("[value=ticket]", "Copy as ticket:", false),
        (".make-skill", "Make a skill of", true),
        ("[value=rename]", "Rename", true),
        ("[value=delete]", "Delete", true),
    ] {
        let button = within(&row, selector);
        set_attribute(&button, "aria-label", &format!("{verb} {}", task.text_content().unwrap_or_default()));
        // The button keeps its room, so that the columns of all rows line up.
        let _ = button.class_list().toggle_with_force("unavailable", needs_end && summary.ended_at.is_none());
    }
}

fn show_facts(row: &Element, recording: &ListedRecording) {
    let ListedRecording { summary, site, other_sites, errors, matching_step, .. } = recording;
    let site = site.as_ref().map(|site| match other_sites {
        0 => site.clone(),
        others => format!("{site} and {others} more"),
    });
    let length = summary.ended_at.map(|end| wording::clock((end.0 - summary.started_at.0).max(0) as u64));
    let errors_in_words = if *errors == 0 { "No errors".into() } else { wording::counted(*errors, "error") };
    for (selector, text) in [
        (".site", site),
        ("time", Some(local_date(summary.started_at.0))),
        (".length", length),
        (".reason", summary.reason.as_ref().filter(|reason| adds_to_verdict(reason)).map(EndReason::in_words)),
        (".id", Some(summary.session_id.clone())),
        (".matching-step", matching_step.clone()),
        (".errors", Some(errors_in_words)),
    ] {
        set_text(&within(row, selector), &text.unwrap_or_default());
    }
    let _ = within(row, ".errors").class_list().toggle_with_force("none", *errors == 0);
    set_attribute(&within(row, "time"), "datetime", &summary.started_at.to_string());
}

/// False for the ordinary ways to end, which tell the user nothing.
fn adds_to_verdict(reason: &EndReason) -> bool {
    use EndReason::*;
    !matches!(reason, UserStop | Idle | Superseded | ChecksPassed | AgentDone | ReplayDone | SkillDone | CommandDone)
}

/// The date and time in the user's language and time zone. The year is left out if it is this year.
fn local_date(ms: i64) -> String {
    let date_at = |ms: i64| js_sys::Date::new(&(ms as f64).into());
    let mut options = json!({ "month": "short", "day": "numeric", "hour": "numeric", "minute": "2-digit" });
    if date_at(ms).get_full_year() != date_at(system_time_ms()).get_full_year() {
        options["year"] = "numeric".into();
    }
    date_at(ms).to_locale_string("default", &chrome::to_js(&options).unwrap_or_default()).into()
}
