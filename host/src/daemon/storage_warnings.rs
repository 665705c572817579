//! Warns a worker that screenshots or video are not being stored.

use std::{
    collections::HashSet,
    sync::{Mutex, PoisonError},
};

use tabtrace_schema::{payload::Gap, wire::ToWorker};

use super::Link;

/// The warnings that were already sent, as pairs of a subject (such as a recording's or a video's id) and a cause.
#[derive(Default)]
pub struct StorageWarnings(Mutex<HashSet<(String, String)>>);

impl StorageWarnings {
    /// Sends a warning only once for each subject and cause, because each warning becomes a gap in the trace.
    pub async fn send_once(&self, link: &Link, subject: &str, gap: &Gap) {
        let is_new = self.0.lock().unwrap_or_else(PoisonError::into_inner).insert((subject.into(), gap.cause.clone()));
        if is_new {
            tracing::warn!(cause = gap.cause, "pictures are not being stored");
            link.send(&ToWorker::Trouble(gap.clone())).await.ok();
        }
    }
}
