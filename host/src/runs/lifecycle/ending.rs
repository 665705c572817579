//! Takes a run from its first step to its verdict. However the run ends, its trace is completed.

use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use tabtrace_schema::{
    Actor, EndReason,
    drive::{Navigate, PageOptions},
    run::{FinalCheck, Progress, RunResult, RunState},
};

use super::{BLANK, Conclusion, Run};
use crate::{
    base::error::{Error, ErrorCode},
    daemon::ipc::TabsAfterRun,
    runs::{
        series::{AfterRun, SeriesKind},
        verify::{Checks, Subject, Verified},
    },
};

/// How a run's steps ended. The final checks then decide whether the task succeeded.
#[derive(Clone, Debug)]
pub struct Ending {
    pub outcome: Outcome,
    /// The same code as in the `session_end` event.
    pub reason: EndReason,
    pub summary: String,
    pub data: Option<Value>,
    /// The checks that a skill has already made of its own outcome.
    pub checks: Vec<FinalCheck>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done,
    GaveUp,
    /// Something other than the task went wrong, so no final check is made.
    Errored,
}

impl Ending {
    pub fn new(outcome: Outcome, reason: EndReason, summary: impl Into<String>) -> Self {
        Self { outcome, reason, summary: summary.into(), data: None, checks: Vec::new() }
    }

    pub fn gave_up(reason: EndReason, summary: impl Into<String>) -> Self {
        Self::new(Outcome::GaveUp, reason, summary)
    }

    pub fn errored(reason: EndReason, summary: impl Into<String>) -> Self {
        Self::new(Outcome::Errored, reason, summary)
    }

    pub fn stopped() -> Self {
        Self::errored(EndReason::UserStop, "The run was stopped.")
    }
}

/// Converts a command's error that the run cannot recover from.
impl From<Error> for Ending {
    fn from(Error { code, message, .. }: Error) -> Self {
        match code {
            ErrorCode::Stopped => Self::stopped(),
            ErrorCode::NoBrowser => Self::errored(EndReason::BrowserClosed, message),
            ErrorCode::NavigationFailed => Self::errored(EndReason::NetworkError, message),
            ErrorCode::NotGranted => Self::gave_up(EndReason::ApprovalDenied, message),
            code => Self::errored(code.into(), message),
        }
    }
}

impl Run {
    /// Opens the first page, runs `work` until it ends or is stopped, makes the final checks and ends the trace.
    pub async fn carry_out(self: Arc<Self>, work: impl Future<Output = Ending>, checks: &Checks) -> RunResult {
        let steps = async {
            if let Some(url) = self.url.as_deref().filter(|url| *url != BLANK)
                && let Err(error) = self.command(Navigate { url: url.into(), on: PageOptions::default() }).await
            {
                return error.into();
            }
            // Only the browser can validate a check's selector, and an invalid one should be reported before any money
            // is spent.
            if !checks.selectors().is_empty()
                && let Err(error @ Error { code: ErrorCode::InvalidInput, .. }) = self.probe(checks.selectors()).await
            {
                return error.into();
            }
            let crashed = |_| Ending::errored(EndReason::Internal, "The run crashed; please report this.");
            std::panic::AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(crashed)
        };
        let ending = tokio::select! { biased; halted = self.halted() => halted, ending = steps => ending };
        self.state().user.is_closing = true;
        self.halt.send_replace(None);
        self.update(|progress| {
            progress.question = None;
            progress.model_wait = None;
        });
        let under_way = self.state().under_way.take();
        if let Some((ts, payload)) = under_way {
            self.note(ts, None, payload).await;
        }
        let verified = tokio::select! {
            biased;
            verified = self.verify(&ending, checks) => verified,
            halted = self.halted() => Verified::errored(&halted),
        };
        self.conclude(ending, verified).await
    }

    async fn verify(&self, ending: &Ending, checks: &Checks) -> Verified {
        if ending.outcome == Outcome::Errored {
            return Verified::errored(ending);
        }
        // A replay that gave up must not pass because of a check that was true from the start.
        let is_cut_short =
            self.actor == Actor::Replay && (ending.outcome == Outcome::GaveUp || ending.reason == EndReason::DryRun);
        let checks = if is_cut_short { &Checks::default() } else { checks };
        match self.link().await {
            Ok(link) => {
                let subject =
                    Subject { daemon: &self.daemon, link: &link, session_id: &self.id, page: Some(self.page()) };
                checks.verify(&subject, ending, Some(&|cause| self.show_model_wait(cause))).await
            }
            Err(error) => Verified::errored(&error.into()),
        }
    }

    async fn conclude(&self, ending: Ending, verified: Verified) -> RunResult {
        self.update(|progress| {
            progress.checks.clone_from(&verified.checks);
            progress.model_wait = None;
            progress.state = RunState::Ended;
        });
        let mut conclusion = Conclusion::new(ending, verified, self.progress().budget_used);
        // This comes after the checks, so that a part of the data cannot pass for all of it.
        let RunResult { extracted_data, summary, .. } = &mut conclusion.result;
        let partial_data = self.state().partial_data.take();
        if extracted_data.is_none() && partial_data.is_some() {
            *extracted_data = partial_data;
            *summary += " The data has only the rows that were saved until then.";
        }
        let RunResult { reason, summary, .. } = &conclusion.result;
        conclusion.closes_pages = match self.tabs_after_run {
            TabsAfterRun::Kept => false,
            TabsAfterRun::Closed => true,
            TabsAfterRun::ClosedUnlessBatchEnds => {
                matches!(AfterRun::of(SeriesKind::Batch, reason, summary), AfterRun::Continue)
            }
        };
        if self.recording().conclude(&conclusion).await.ended.is_ok() {
            self.recording().wait_until_complete().await;
        }
        for link in self.daemon.profiles.connected().iter().filter(|_| conclusion.closes_pages) {
            link.state().pages.retain(|_, (session_id, _)| *session_id != self.id);
        }
        let result = conclusion.result;
        self.update(|progress| {
            progress.budget_used = result.budget_used;
            progress.result = Some(result.clone());
        });
        result
    }

    /// Waits until the store has the recording's end, and returns its reason. A store error does not end the run.
    async fn stored_end(&self) -> EndReason {
        let mut changes = self.daemon.changes();
        loop {
            if let Ok(summary) = self.recording().stored_end().await {
                return summary.reason.unwrap_or_default();
            }
            changes.changed().await.ok();
        }
    }

    async fn halted(&self) -> Ending {
        let mut halt = self.halt.subscribe();
        let told = async { halt.wait_for(Option::is_some).await.ok().and_then(|ending| ending.clone()) };
        tokio::select! {
            ending = told => ending.unwrap_or_else(Ending::stopped),
            reason = self.stored_end() => Ending::errored(reason, "The browser has closed, or has ended the run's recording."),
        }
    }

    /// Stops the run from outside. If this is called several times, the first ending wins.
    pub fn halt(&self, ending: Ending) {
        self.halt.send_modify(|halt| *halt = halt.take().or(Some(ending)));
    }

    /// Stops the run, and returns once its trace is complete.
    pub async fn cancel(&self) -> Progress {
        self.state().is_cancelled = true;
        self.halt(Ending::stopped());
        self.wait_for_result().await;
        self.progress()
    }

    pub(super) async fn wait_for_result(&self) {
        self.follow().wait_for(|progress| progress.result.is_some()).await.ok();
    }

    pub fn is_cancelled(&self) -> bool {
        self.state().is_cancelled
    }
}
