//! A recording in one row.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Timestamp, run::Verdict};

/// What lists show of a recording.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionSummary {
    pub session_id: String,
    pub task: String,
    /// `recording` until the trace has a `session_end`, and then that event's status.
    pub status: String,
    pub reason: Option<String>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub events: u64,
}

impl SessionSummary {
    /// Only a check can pass a task, so a recording that merely came to its end is unverified.
    pub fn verdict(&self) -> Verdict {
        match self.status.as_str() {
            "passed" => Verdict::Passed,
            "failed" => Verdict::Failed,
            "errored" | "interrupted" => Verdict::Errored,
            _ => Verdict::Unverified,
        }
    }
}
