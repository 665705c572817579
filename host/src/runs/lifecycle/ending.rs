//! A run from its first step to its verdict. However it ends, its trace is whole.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use serde_json::Value;
use tabtrace_schema::{
    Actor, EndReason, Payload,
    drive::{Navigate, On},
    payload::SessionEnd,
    run::{FinalCheck, Progress, RunResult, RunState, Verdict},
    wire::WorkerRequest,
};
use tokio::time::timeout;

use super::{BLANK, Run, now};
use crate::{
    base::error::{Error, ErrorCode},
    runs::verify::{Checks, Subject, Verified},
};

const STORE_DEADLINE: Duration = Duration::from_secs(20);

/// How the steps came to an end. Whether the task succeeded is for the checks to say.
#[derive(Clone, Debug)]
pub struct Ending {
    pub outcome: Outcome,
    /// As in `session_end`.
    pub reason: EndReason,
    pub summary: String,
    pub data: Option<Value>,
    /// Those that a skill has made of its own outcome.
    pub checks: Vec<FinalCheck>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Done,
    GaveUp,
    /// Through no fault of the task's, so no check is made.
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

/// For a command's failure that a run cannot get over.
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
    /// Goes to the first page, does `work` until it ends or is stopped, makes the checks and ends the trace.
    pub async fn carry_out(self: Arc<Self>, work: impl Future<Output = Ending>, checks: &Checks) -> RunResult {
        let steps = async {
            if let Some(url) = self.url.as_deref().filter(|url| *url != BLANK)
                && let Err(error) = self.command(Navigate { url: url.into(), on: On::default() }).await
            {
                return error.into();
            }
            // Only a browser can tell a selector that is none, and that is best known before anything is spent.
            if let Err(error @ Error { code: ErrorCode::InvalidInput, .. }) = self.probe(checks.selectors()).await {
                return error.into();
            }
            let crashed = |_| Ending::errored(EndReason::Internal, "The run crashed; please report this.");
            std::panic::AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(crashed)
        };
        let ending = tokio::select! { biased; halted = self.halted() => halted, ending = steps => ending };
        self.state().person.is_closing = true;
        self.halt.send_replace(None);
        self.update(|progress| progress.question = None);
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
        // A replay is asked for its steps. A check that held all along must not pass one that stopped short of them.
        let is_cut_short = self.actor == Actor::Replay && ending.outcome == Outcome::GaveUp;
        let checks = if is_cut_short { &Checks::default() } else { checks };
        match self.link().await {
            Ok(link) => {
                let subject =
                    Subject { daemon: &self.daemon, link: &link, session_id: &self.id, page: Some(self.page()) };
                checks.verify(&subject, ending).await
            }
            Err(error) => Verified::errored(&error.into()),
        }
    }

    async fn conclude(&self, ending: Ending, verified: Verified) -> RunResult {
        let Verified { status, reason, summary, checks, judge_call } = verified;
        if let Some((ts, call)) = judge_call {
            self.spend(ts, call).await;
        }
        for check in &checks {
            self.note(now(), None, Payload::FinalCheck(check.clone())).await;
        }
        self.update(|progress| (progress.checks, progress.state) = (checks, RunState::Ended));
        let budget_used = self.progress().budget_used;
        let success = status == Verdict::Passed || (status == Verdict::Unverified && ending.outcome == Outcome::Done);
        let result = RunResult {
            status,
            reason,
            success,
            summary,
            cycles: budget_used.cycles,
            extracted_data: ending.data,
            budget_used,
        };
        self.note(now(), None, Payload::RunResult(result.clone())).await;
        let end = SessionEnd { status: status.into(), reason: result.reason.clone() };
        if self.call::<Value>(WorkerRequest::Conclude { session_id: self.id.clone(), end }).await.is_ok() {
            timeout(STORE_DEADLINE, self.stored_end()).await.ok();
            for film in self.daemon.videos.settle(&self.id).await {
                film.finished().await;
            }
        }
        self.update(|progress| progress.result = Some(result.clone()));
        result
    }

    async fn stored_end(&self) -> EndReason {
        let mut changes = self.daemon.changes();
        loop {
            let is_being_made = self.daemon.profiles.connected().iter().any(|link| link.is_making(&self.id));
            if !is_being_made && let Some(reason) = self.recorded_end().await {
                return reason;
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

    /// Ends it from outside. The first reason stands.
    pub fn halt(&self, ending: Ending) {
        self.halt.send_modify(|halt| *halt = halt.take().or(Some(ending)));
    }

    /// Returns once its trace is whole.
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
