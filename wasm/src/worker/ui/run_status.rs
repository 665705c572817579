//! The run that the side panel shows, including what to show when the daemon is gone and will send no result.

use std::cell::Cell;

use tabtrace_schema::{
    EndReason, SessionSummary,
    popup::HostState,
    run::{OpenQuestion, Progress, RunResult, RunState, Verdict},
};

use crate::{
    platform::{WindowId, platform, spawn},
    worker::{notifications::Notification, recording::Recording},
};

const DISCONNECTED: &str =
    "The run stands still, as Tabtrace's host does not answer. You will see here whether it goes on or has ended.";
const INTERRUPTED: &str = "Tabtrace's host ended during this run, before any final check. The steps above were taken, and \
                           perhaps one more. Look at the page before you run it again.";

thread_local! {
    /// The window in which a click on the notification opens the panel. The click's listener cannot look the window up,
    /// because Chrome opens a panel only if nothing is awaited first.
    static PANEL_WINDOW: Cell<Option<WindowId>> = const { Cell::new(None) };
}

pub fn open_panel_for_question() {
    if let Some(window) = PANEL_WINDOW.get() {
        platform().open_side_panel(window);
        drop(platform().focus_window(window));
    }
}

#[derive(Default)]
pub struct RunStatus {
    shown: Option<Progress>,
    /// The daemon's latest report of a run that has no result yet.
    unfinished: Option<Progress>,
    /// True if the connection has been lost since that report.
    is_disconnected: bool,
}

impl RunStatus {
    pub fn shown(&self) -> Option<&Progress> {
        self.shown.as_ref()
    }

    pub fn question(&self) -> Option<&OpenQuestion> {
        self.shown.as_ref()?.question.as_ref()
    }

    pub fn handle_progress(&mut self, progress: Progress) {
        self.unfinished = progress.result.is_none().then(|| progress.clone());
        self.is_disconnected = false;
        self.show(progress);
    }

    fn show(&mut self, progress: Progress) {
        if self.question() != progress.question.as_ref() {
            Notification::RunQuestion.clear();
            if let Some(question) = &progress.question {
                spawn(async { PANEL_WINDOW.set(platform().last_focused_window().await.ok().map(|window| window.id)) });
                Notification::RunQuestion.show(&question.text);
            }
        }
        self.shown = Some(progress);
    }

    /// If the daemon has only lost its connection, its next report replaces what this shows.
    pub fn notice_lost_daemon(&mut self, Recording { host, outbox, .. }: &Recording) {
        if host.state == HostState::Connected && !self.is_disconnected {
            return;
        }
        let Some(run) = self.unfinished.clone() else { return };
        if !self.is_disconnected {
            self.is_disconnected = true;
            self.show(with_result(
                run.clone(),
                RunState::Paused,
                Verdict::Errored,
                EndReason::ConnectionLost,
                DISCONNECTED,
            ));
        }
        // The next daemon ends the run's recording, unless the last daemon had already given it a verdict.
        let is_end = |summary: &&SessionSummary| summary.session_id == run.session_id && summary.ended_at.is_some();
        let Some(end) = outbox.summaries().chain(&host.recent_recordings).find(is_end) else { return };
        let reason = end.reason.clone().unwrap_or(EndReason::ConnectionLost);
        let summary = match reason {
            EndReason::ConnectionLost => INTERRUPTED,
            _ => "The run ended while Tabtrace's host was away. Its report has the details.",
        };
        self.show(with_result(run, RunState::Ended, end.verdict(), reason, summary));
        self.unfinished = None;
    }
}

fn with_result(run: Progress, state: RunState, status: Verdict, reason: EndReason, summary: &str) -> Progress {
    let result = RunResult {
        status,
        reason,
        success: status == Verdict::Passed,
        summary: summary.into(),
        cycles: run.budget_used.cycles,
        extracted_data: None,
        budget_used: run.budget_used,
    };
    Progress { result: Some(result), question: None, state, ..run }
}
