//! The recording of a run, and the one way to end it. Tabtrace's own runs and `observe` both use it.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tabtrace_schema::{
    Payload, SessionSummary, Timestamp,
    payload::SessionEnd,
    run::{BudgetUsed, FinalCheck, RunResult, Verdict},
    wire::WorkerRequest,
};
use tokio::time::timeout;

use super::{Ending, Outcome, now};
use crate::{
    base::error::{Error, ErrorCode, Result},
    daemon::{Daemon, Link},
    runs::verify::Verified,
};

/// Chrome restarts a service worker that it has killed within half a minute.
const RECONNECT_WAIT: Duration = Duration::from_secs(40);
const STORE_DEADLINE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub struct RunRecording<'a> {
    pub daemon: &'a Daemon,
    pub profile: &'a str,
    pub session_id: &'a str,
}

impl RunRecording<'_> {
    /// The link to the recording's browser. If Chrome has killed the worker, this waits until the worker reconnects or
    /// the recording ends.
    pub async fn link(self) -> Result<Arc<Link>> {
        let mut changes = self.daemon.changes();
        let found = async {
            loop {
                let link = self.working_link().await;
                if link.is_some()
                    || self.stored_summary().await.is_ok_and(|ended| ended.is_some())
                    || self.is_deleted().await
                {
                    return link;
                }
                changes.changed().await.ok();
            }
        };
        let gone = || Error::new(ErrorCode::NoBrowser, "The browser has closed, or its extension no longer answers.");
        timeout(RECONNECT_WAIT, found).await.ok().flatten().ok_or_else(gone)
    }

    async fn working_link(self) -> Option<Arc<Link>> {
        let link = self.daemon.profiles.connected().into_iter().find(|link| link.hello.profile == self.profile)?;
        (!link.is_broken().await).then_some(link)
    }

    /// Adds an event to the trace, through the worker's redactor.
    pub async fn note(self, ts: Timestamp, step: Option<String>, payload: Payload) -> Result<()> {
        let link = self.link().await?;
        let ts = link.clock().to_trace_time(ts.0);
        let request = WorkerRequest::Note { session_id: self.session_id.into(), ts, step, payload: Box::new(payload) };
        link.call::<Value>(request).await.map(drop)
    }

    /// Has the worker end the recording with this status and reason.
    pub async fn end(self, end: SessionEnd) -> Result<()> {
        self.end_with(end, false).await
    }

    async fn end_with(self, end: SessionEnd, closes_pages: bool) -> Result<()> {
        let request = WorkerRequest::Conclude { session_id: self.session_id.into(), end, closes_pages };
        self.link().await?.call::<Value>(request).await.map(drop)
    }

    /// Writes the events of the final checks and the result into the trace, and ends the recording with the verdict.
    ///
    /// The recording is ended even if an event cannot be written, as happens when the extracted data is too large.
    pub async fn conclude(self, conclusion: &Conclusion) -> Concluded {
        let result = &conclusion.result;
        let mut events_written = Ok(());
        for (ts, payload) in &conclusion.check_events {
            events_written = events_written.and(self.note(*ts, None, payload.clone()).await);
        }
        events_written = events_written.and(self.note(now(), None, Payload::RunResult(result.clone())).await);
        let ended =
            self.end_with(SessionEnd::new(result.status.into(), result.reason.clone()), conclusion.closes_pages).await;
        Concluded { events_written, ended }
    }

    /// Waits until the recording has ended and the browser has delivered all of it. Fails if it has been deleted.
    pub async fn stored_end(self) -> Result<SessionSummary> {
        let mut changes = self.daemon.changes();
        loop {
            let is_being_made = self.daemon.profiles.connected().iter().any(|link| link.is_recording(self.session_id));
            if !is_being_made && let Some(summary) = self.stored_summary().await? {
                return Ok(summary);
            }
            if self.is_deleted().await {
                return Err(Error::new(ErrorCode::SessionNotFound, format!("{} has been deleted", self.session_id)));
            }
            changes.changed().await.ok();
        }
    }

    /// Waits for [`Self::stored_end`], and then for the recording's videos. Returns `None` if the end does not arrive in
    /// time.
    pub async fn wait_until_complete(self) -> Option<Result<SessionSummary>> {
        let stored = timeout(STORE_DEADLINE, self.stored_end()).await.ok();
        for video in self.daemon.videos.finish_recording(self.session_id).await {
            video.finished().await;
        }
        stored
    }

    /// The recording's summary, if the store has its end.
    async fn stored_summary(self) -> Result<Option<SessionSummary>> {
        let summary = self.daemon.store.with(|store| store.summary(self.session_id)).await?;
        Ok(summary.filter(|summary| summary.ended_at.is_some()))
    }

    async fn is_deleted(self) -> bool {
        self.daemon.store.with(|store| store.was_deleted(self.session_id)).await.unwrap_or(false)
    }
}

/// A run's result and final checks.
pub struct Conclusion {
    pub result: RunResult,
    pub checks: Vec<FinalCheck>,
    /// Whether the tabs that the run has opened are closed at its end.
    pub closes_pages: bool,
    check_events: Vec<(Timestamp, Payload)>,
}

impl Conclusion {
    /// Adds the cost of the judge's call, if there was one, to `budget_used`.
    pub fn new(ending: Ending, verified: Verified, mut budget_used: BudgetUsed) -> Self {
        let check_events = verified.events();
        let Verified { status, reason, summary, checks, judge_call } = verified;
        if let Some((_, call)) = &judge_call {
            budget_used.add(call);
        }
        let success = status == Verdict::Passed || (status == Verdict::Unverified && ending.outcome == Outcome::Done);
        let cycles = budget_used.cycles;
        let result = RunResult { status, reason, success, summary, cycles, extracted_data: ending.data, budget_used };
        Self { result, checks, closes_pages: false, check_events }
    }
}

/// How far [`RunRecording::conclude`] got.
pub struct Concluded {
    /// The first failure to write one of the last events, if there was one.
    pub events_written: Result<()>,
    pub ended: Result<()>,
}
