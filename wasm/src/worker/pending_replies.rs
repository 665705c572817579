//! The daemon's calls whose replies wait for something to happen.

use serde_json::Value;

use crate::{driver::Owner, platform::now};

/// A page that shows a dialog, or is busy, answers the debugger late or never.
pub const START_TIMEOUT_MS: i64 = 5000;
const FLUSH_TIMEOUT_MS: i64 = 3000;

#[derive(Default)]
pub struct PendingReplies(Vec<PendingReply>);

pub struct PendingReply {
    pub call: u64,
    pub since: i64,
    pub condition: Condition,
}

pub enum Condition {
    /// The debugger sees the page, so that a caller who acts at once is recorded in full. Without a `reply`, the caller
    /// gets the recording's status.
    Started {
        reply: Option<Value>,
    },
    /// Every event from before the call has been sent to the daemon: those of one recorder, or without one, of all.
    Flushed(Option<Owner>),
    /// The same for the owner's requests.
    RequestsFlushed(Owner),
    VideoEnded {
        video_id: String,
    },
    /// The recordings of all these owners have ended.
    RecordingEnded(Vec<Owner>),
}

impl PendingReplies {
    pub fn add(&mut self, call: u64, condition: Condition) {
        self.0.push(PendingReply { call, since: now(), condition });
    }

    /// True if some reply has a timeout, which only a timer can notice.
    pub fn have_timeouts(&self) -> bool {
        self.0.iter().any(|reply| reply.timeout_ms().is_some())
    }

    pub fn iter(&self) -> impl Iterator<Item = &PendingReply> {
        self.0.iter()
    }

    pub fn hold_up_a_run(&self) -> bool {
        self.0.iter().any(|reply| match &reply.condition {
            Condition::RequestsFlushed(_) => true,
            Condition::RecordingEnded(owners) => !owners.contains(&Owner::Profile),
            _ => false,
        })
    }

    pub fn take_if(&mut self, is_due: impl Fn(&PendingReply) -> bool) -> Vec<PendingReply> {
        self.0.extract_if(.., |reply| is_due(reply)).collect()
    }
}

impl PendingReply {
    /// A clock that was set back also counts as a timeout.
    pub fn has_timed_out(&self) -> bool {
        self.timeout_ms().is_some_and(|timeout| !(0..timeout).contains(&(now() - self.since)))
    }

    fn timeout_ms(&self) -> Option<i64> {
        match self.condition {
            Condition::Started { .. } => Some(START_TIMEOUT_MS),
            Condition::Flushed(_) | Condition::RequestsFlushed(_) => Some(FLUSH_TIMEOUT_MS),
            // Stopping a video or a recording has a deadline of its own.
            Condition::VideoEnded { .. } | Condition::RecordingEnded(_) => None,
        }
    }
}
