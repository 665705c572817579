//! The outcome of one attempt, and the path that it took.

use serde::Serialize;
use tabtrace_schema::{
    Actor, EndReason, Event, Payload,
    run::{FinalCheck, Verdict},
};

use crate::base::text::clipped;

#[derive(Debug, Default, Serialize)]
pub struct Attempt {
    pub number: u16,
    /// None if it could not begin.
    pub session_id: Option<String>,
    pub status: Verdict,
    pub reason: EndReason,
    pub summary: String,
    pub duration_ms: u64,
    pub cost_usd: Option<f64>,
    pub checks: Vec<FinalCheck>,
    /// Its steps in words, without those that change nothing, such as waiting.
    pub steps: Vec<String>,
    /// Its own report, in the evaluation's folder.
    pub report: Option<String>,
}

impl Attempt {
    pub fn is_errored(&self) -> bool {
        self.status == Verdict::Errored
    }
}

/// With its row, since every product's button may be called the same.
pub fn step_of(event: &Event) -> Option<String> {
    let is_idle = |name: &str| ["wait", "scroll", "hover"].contains(&name);
    let row = match event.payload()? {
        // A CDP client's steps come from no command.
        _ if event.actor == Actor::Client && event.data.contains_key("target") && is_idle(&event.kind) => return None,
        Payload::Submit(_) => return None,
        _ if event.actor == Actor::Client && event.data.contains_key("target") => {
            event.data["target"]["context"].as_str()
        }
        _ if is_idle(event.data.get("command")?["name"].as_str()?) => return None,
        Payload::Command(step) if step.command.name == "close_page" => return Some("Closed its tab".into()),
        _ => event.data.get("target").and_then(|target| target["context"].as_str()),
    };
    Some(event.in_words() + &row.map(|row| format!(" in “{}”", clipped(row, 60))).unwrap_or_default())
}
