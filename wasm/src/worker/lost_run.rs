//! Telling the side panel what became of a run whose daemon has gone, and so will send no result.

use tabtrace_schema::{
    EndReason, SessionSummary,
    run::{Progress, RunResult, RunState, Verdict},
    wire::ToWorker,
};

use super::{Worker, host::HostEvent};
use crate::popup::HostState;

const DISCONNECTED: &str =
    "The run stands still, as Tabtrace's host does not answer. You will see here whether it goes on or has ended.";
const INTERRUPTED: &str = "Tabtrace's host ended during this run, before any final check. The steps above were taken, and \
                           perhaps one more. Look at the page before you run it again.";

/// The latest news of a run that has no result yet.
pub struct UnfinishedRun {
    progress: Progress,
    /// The link to the daemon has broken since.
    is_cut_off: bool,
}

impl Worker {
    pub(super) fn follow_run(&mut self, event: &HostEvent) {
        if let HostEvent::Message(ToWorker::Progress(progress)) = event {
            let unfinished = || UnfinishedRun { progress: (**progress).clone(), is_cut_off: false };
            self.unfinished_run = progress.result.is_none().then(unfinished);
        }
    }

    /// A daemon that has only lost its link tells of the run again, which replaces what is shown here.
    pub(super) fn report_lost_run(&mut self) {
        let Some(run) = &mut self.unfinished_run else { return };
        if self.host.state != HostState::Connected && !run.is_cut_off {
            run.is_cut_off = true;
            let result = result_of(&run.progress, Verdict::Errored, EndReason::ConnectionLost, DISCONNECTED);
            self.pages.progressed(Progress { result, question: None, state: RunState::Paused, ..run.progress.clone() });
        }
        // The next daemon ends the recording, unless the last one had given it a verdict.
        let is_end =
            |summary: &&SessionSummary| summary.session_id == run.progress.session_id && summary.ended_at.is_some();
        let Some(end) = self.outbox.summaries().chain(&self.recent).find(is_end).filter(|_| run.is_cut_off) else {
            return;
        };
        let reason = end.reason.clone().unwrap_or(EndReason::ConnectionLost);
        let summary = match reason {
            EndReason::ConnectionLost => INTERRUPTED,
            _ => "The run ended while Tabtrace's host was away. Its report has the details.",
        };
        let result = result_of(&run.progress, end.verdict(), reason, summary);
        self.pages.progressed(Progress { result, question: None, state: RunState::Ended, ..run.progress.clone() });
        self.unfinished_run = None;
    }
}

fn result_of(progress: &Progress, status: Verdict, reason: EndReason, summary: &str) -> Option<RunResult> {
    Some(RunResult {
        status,
        reason,
        success: status == Verdict::Passed,
        summary: summary.into(),
        cycles: progress.budget_used.cycles,
        extracted_data: None,
        budget_used: progress.budget_used,
    })
}
