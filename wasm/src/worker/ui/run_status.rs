//! The runs that the side panel shows, including what to show when the daemon is gone and will send no result.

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

/// The runs that are under way, and those that have ended since the latest one began. Oldest first.
#[derive(Default)]
pub struct RunStatus {
    runs: Vec<ShownRun>,
    /// The question that the notification is about, with the id of its run.
    notified: Option<(String, OpenQuestion)>,
}

struct ShownRun {
    shown: Progress,
    /// The daemon's latest report, if that has no result yet.
    unfinished: Option<Progress>,
    /// True if the connection has been lost since that report.
    is_disconnected: bool,
}

impl RunStatus {
    pub fn shown(&self) -> impl Iterator<Item = &Progress> {
        self.runs.iter().map(|run| &run.shown)
    }

    pub fn first_question(&self) -> Option<(&String, &OpenQuestion)> {
        self.shown().find_map(|run| Some((&run.session_id, run.question.as_ref()?)))
    }

    pub fn handle_progress(&mut self, progress: Progress) {
        let unfinished = progress.result.is_none().then(|| progress.clone());
        let updated = ShownRun { shown: progress, unfinished, is_disconnected: false };
        match self.runs.iter_mut().find(|run| run.shown.session_id == updated.shown.session_id) {
            Some(run) => *run = updated,
            None => {
                self.runs.retain(|run| run.shown.result.is_none());
                self.runs.push(updated);
            }
        }
        self.notify();
    }

    fn notify(&mut self) {
        let question = self.first_question().map(|(session_id, question)| (session_id.clone(), question.clone()));
        if question == self.notified {
            return;
        }
        Notification::RunQuestion.clear();
        if let Some((_, question)) = &question {
            spawn(async { PANEL_WINDOW.set(platform().last_focused_window().await.ok().map(|window| window.id)) });
            Notification::RunQuestion.show(&question.text);
        }
        self.notified = question;
    }

    /// If the daemon has only lost its connection, its next reports replace what this shows.
    pub fn notice_lost_daemon(&mut self, recording: &Recording) {
        self.runs.iter_mut().for_each(|run| run.notice_lost_daemon(recording));
        self.notify();
    }
}

impl ShownRun {
    fn notice_lost_daemon(&mut self, Recording { host, outbox, .. }: &Recording) {
        if host.state == HostState::Connected && !self.is_disconnected {
            return;
        }
        let Some(run) = self.unfinished.clone() else { return };
        if !self.is_disconnected {
            self.is_disconnected = true;
            self.shown =
                with_result(run.clone(), RunState::Paused, Verdict::Errored, EndReason::ConnectionLost, DISCONNECTED);
        }
        // The next daemon ends the run's recording, unless the last daemon had already given it a verdict.
        let is_end = |summary: &&SessionSummary| summary.session_id == run.session_id && summary.ended_at.is_some();
        let Some(end) = outbox.summaries().chain(&host.recent_recordings).find(is_end) else { return };
        let reason = end.reason.clone().unwrap_or(EndReason::ConnectionLost);
        let summary = match reason {
            EndReason::ConnectionLost => INTERRUPTED,
            _ => "The run ended while Tabtrace's host was away. Its report has the details.",
        };
        self.shown = with_result(run, RunState::Ended, end.verdict(), reason, summary);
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
