//! Decides whether a task succeeded. Deterministic checks decide. A model's judgement decides only if there are none,
//! and a claim by the agent or the script never does.

mod cause;
mod expect;
mod harness;
mod judge;
mod recording;

use std::{ops::ControlFlow, time::Duration};

use tabtrace_schema::{
    EndReason, Event, Payload, Timestamp,
    drive::ProbedPage,
    run::{CheckKind, FinalCheck, LlmCall, Verdict},
    wire::WorkerRequest,
};
use tokio::time::{Instant, sleep};

pub use self::{
    expect::{Expect, value_at},
    recording::{Checked, recording},
};
use crate::{
    base::{
        config::{Config, agent::Options},
        error::{Error, ErrorCode, Result},
    },
    daemon::{Daemon, Link},
    runs::{
        call::Call,
        lifecycle::{Ending, Outcome, now},
        model::{Model, WaitNotice},
    },
};

/// How long failing checks are retried, since a timer may show the outcome a moment after the page has settled.
const RETRY_FOR: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const STEPS_READ: usize = 200;

#[derive(Default)]
pub struct Checks {
    expect: Expect,
    judge: Option<Model>,
    /// The checks that a harness has made, which are in the trace already.
    reported: Vec<FinalCheck>,
}

/// The recording to check, which is about to end.
pub struct Subject<'a> {
    pub daemon: &'a Daemon,
    pub link: &'a Link,
    pub session_id: &'a str,
    /// The run's page. `None` means the recording's current tab.
    pub page: Option<String>,
}

pub struct Verified {
    pub status: Verdict,
    pub reason: EndReason,
    pub summary: String,
    pub checks: Vec<FinalCheck>,
    pub judge_call: Option<(Timestamp, LlmCall)>,
}

impl Verified {
    /// The events that the trace gets for the checks. A harness's checks are in the trace already.
    pub fn events(&self) -> Vec<(Timestamp, Payload)> {
        let judge_call = self.judge_call.iter().map(|(ts, call)| (*ts, Payload::LlmCall(call.clone())));
        let checks = self.checks.iter().filter(|check| check.kind != CheckKind::Harness);
        judge_call.chain(checks.map(|check| (now(), Payload::FinalCheck(check.clone())))).collect()
    }

    pub fn errored(ending: &Ending) -> Self {
        Self {
            status: Verdict::Errored,
            reason: ending.reason.clone(),
            summary: ending.summary.clone(),
            checks: Vec::new(),
            judge_call: None,
        }
    }
}

impl Checks {
    /// Validates the checks, so that a mistake is reported before any step is taken.
    pub fn new(call: &Call, expect: &Expect, options: &Options) -> Result<Self> {
        expect.validate()?;
        let judge = expect.judge.then(|| Model::for_call(call, &Config::load(&call.daemon.home)?, options));
        Ok(Self { expect: expect.clone(), judge: judge.transpose()?, reported: Vec::new() })
    }

    /// The checks for a recording that Tabtrace does not drive itself, and which so has no extracted data.
    pub fn for_recording(call: &Call, expect: &Expect) -> Result<Self> {
        if !expect.expect_data.is_empty() {
            return Err(Error::new(ErrorCode::InvalidInput, "only the agent extracts data; leave out --expect-data"));
        }
        Self::new(call, expect, &Options::default())
    }

    pub fn beside(self, reported: Vec<FinalCheck>) -> Self {
        Self { reported, ..self }
    }

    pub fn selectors(&self) -> Vec<String> {
        self.expect.selectors()
    }

    pub async fn verify(&self, subject: &Subject<'_>, ending: &Ending, on_wait: Option<WaitNotice<'_>>) -> Verified {
        let deadline = Instant::now() + if ending.outcome == Outcome::Done { RETRY_FOR } else { Duration::ZERO };
        let (page, mut checks) = loop {
            let request = WorkerRequest::Probe { page: subject.page.clone(), selectors: self.expect.selectors() };
            let page = subject.link.call::<ProbedPage>(request).await;
            let checks = self.expect.check(page.as_ref(), ending.data.as_ref());
            if checks.iter().all(|check| check.passed == Some(true) || check.kind == CheckKind::Data)
                || Instant::now() >= deadline
            {
                break (page.unwrap_or_default(), checks);
            }
            sleep(POLL_INTERVAL).await;
        };
        checks.splice(..0, ending.checks.iter().chain(&self.reported).cloned());
        let mut judge_call = None;
        let is_spent = ending.reason.is_spending_limit();
        if let Some(model) = self.judge.as_ref().filter(|_| !is_spent) {
            let (check, call) = judge::ask(model, subject, &page, ending.data.as_ref(), on_wait).await;
            checks.push(FinalCheck { decides: checks.iter().all(|check| !check.decides), ..check });
            judge_call = Some(call);
        }
        let (status, mut reason) = decide(&checks, ending);
        if status == Verdict::Failed && matches!(reason, EndReason::CheckFailed | EndReason::AgentFailed) {
            reason = cause::of(&page, &subject.steps().await).unwrap_or(reason);
        }
        Verified { status, reason, summary: ending.summary.clone(), checks, judge_call }
    }
}

fn decide(checks: &[FinalCheck], ending: &Ending) -> (Verdict, EndReason) {
    let outcomes: Vec<_> = checks.iter().filter(|check| check.decides).map(|check| check.passed).collect();
    let or_own = |reason| if ending.outcome == Outcome::Done { reason } else { ending.reason.clone() };
    match outcomes.as_slice() {
        [] if ending.outcome == Outcome::Done => (Verdict::Unverified, ending.reason.clone()),
        [] => (Verdict::Failed, ending.reason.clone()),
        _ if outcomes.contains(&Some(false)) => (Verdict::Failed, or_own(EndReason::CheckFailed)),
        _ if outcomes.contains(&None) => (Verdict::Unverified, or_own(EndReason::CheckImpossible)),
        _ => (Verdict::Passed, EndReason::ChecksPassed),
    }
}

impl Subject<'_> {
    async fn flush(&self) -> Result<()> {
        self.link.call(WorkerRequest::FlushRecording { session_id: self.session_id.into() }).await
    }

    /// The first event and the latest events, without network and console events.
    async fn steps(&self) -> Vec<Event> {
        self.flush().await.ok();
        let mut events = Vec::new();
        let visit = |_, line: &str| {
            events.extend(serde_json::from_str::<Event>(line).ok().filter(|event| !event.is_traffic()));
            if events.len() > STEPS_READ {
                events.remove(1);
            }
            ControlFlow::Continue(())
        };
        self.daemon.store.with(|store| store.scan(self.session_id, None, visit)).await.ok();
        events
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    #[test]
    fn checks_decide_and_a_claim_proves_nothing() {
        let (done, spent) =
            (Ending::new(Outcome::Done, EndReason::AgentDone, ""), Ending::gave_up("budget_cycles".into(), ""));
        for (ending, outcomes, status, reason) in [
            (&done, vec![], Unverified, "agent_done"),
            (&spent, vec![], Failed, "budget_cycles"),
            (&spent, vec![(Some(true), true)], Passed, "checks_passed"),
            (&spent, vec![(Some(false), true)], Failed, "budget_cycles"),
            (&done, vec![(Some(true), true), (Some(false), false)], Passed, "checks_passed"),
            (&done, vec![(None, true), (Some(false), true)], Failed, "check_failed"),
            (&done, vec![(None, true), (Some(true), true)], Unverified, "check_impossible"),
        ] {
            let checks: Vec<_> = outcomes
                .iter()
                .map(|&(passed, decides)| FinalCheck { passed, decides, ..FinalCheck::default() })
                .collect();
            assert_eq!(decide(&checks, ending), (status, reason.into()), "{outcomes:?}");
        }
    }
}
