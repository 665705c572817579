//! The outcome of one attempt, and the steps that it took.

use serde::Serialize;
use tabtrace_schema::{
    Actor, EndReason, Event, Payload,
    run::{FinalCheck, Verdict},
};

use crate::{base::text::clipped, traces::plan::Planner};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Attempt {
    pub number: u16,
    /// `None` if the attempt could not start.
    pub session_id: Option<String>,
    pub status: Verdict,
    pub reason: EndReason,
    pub summary: String,
    pub duration_ms: u64,
    pub cost_usd: Option<f64>,
    pub checks: Vec<FinalCheck>,
    /// The attempt's steps in words, without those that change nothing, such as waiting.
    pub steps: Vec<String>,
    /// The step number of each of `steps` in the recording, or `None` for a command that a replay would not repeat.
    pub step_numbers: Vec<Option<usize>>,
    /// The name of the attempt's report in the evaluation's folder.
    pub report: Option<String>,
}

impl Attempt {
    pub fn is_errored(&self) -> bool {
        self.status == Verdict::Errored
    }
}

/// Collects an attempt's `steps` and `step_numbers` from the events of its recording.
#[derive(Default)]
pub struct PathReader {
    planner: Planner,
    event_ids: Vec<String>,
    steps: Vec<String>,
}

impl PathReader {
    pub fn add(&mut self, event: &Event) {
        self.planner.add(event);
        if let Some(step) = step_of(event) {
            self.event_ids.push(event.id.clone());
            self.steps.push(step);
        }
    }

    pub fn finish(self) -> (Vec<String>, Vec<Option<usize>>) {
        let plan = self.planner.finish();
        (self.steps, self.event_ids.iter().map(|id| plan.numbers.of(id)).collect())
    }
}

/// Describes a step together with its row or card, since every product's button may have the same name.
fn step_of(event: &Event) -> Option<String> {
    let is_idle = |name: &str| ["wait", "scroll", "hover"].contains(&name);
    let row = match event.payload()? {
        // A CDP client's steps have no `command` field.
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
