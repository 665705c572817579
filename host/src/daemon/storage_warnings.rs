//! Telling a worker that pictures are not being stored.

use std::{
    collections::HashSet,
    sync::{Mutex, PoisonError},
};

use tabtrace_schema::{payload::Gap, wire::ToWorker};

use super::Link;

/// What has been told: a recording or a video, and a cause.
#[derive(Default)]
pub struct Troubles(Mutex<HashSet<(String, String)>>);

impl Troubles {
    /// Once for each subject and cause, since each becomes a line of the trace.
    pub async fn tell(&self, link: &Link, subject: &str, gap: &Gap) {
        let is_news = self.0.lock().unwrap_or_else(PoisonError::into_inner).insert((subject.into(), gap.cause.clone()));
        if is_news {
            tracing::warn!(cause = gap.cause, "pictures are not being stored");
            link.send(&ToWorker::Trouble(gap.clone())).await.ok();
        }
    }
}
