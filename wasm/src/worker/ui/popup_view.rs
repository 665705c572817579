//! What the popup shows, computed from the worker's state.

use std::collections::BTreeSet;

use tabtrace_schema::{
    SessionSummary,
    popup::{DrivenPage, DrivingView, PopupView, StepLine},
    rolling_buffer::BufferView,
    wire::{GrantQuestion, RecordStatus},
};

use crate::{
    driver::{Page, Provenance, origin_of},
    recorder::TabInfo,
    traffic::DebuggerLoss,
    worker::{
        host_connection::RECENT_RECORDINGS,
        recording::Recording,
        session_storage::{POPUP_LINES, popup_line},
    },
};

/// `question` is the one that the user is being asked, and how many others wait for the same origin.
pub fn view(
    recording: &Recording,
    question: Option<(&GrantQuestion, usize)>,
    active_tab: Option<&TabInfo>,
    problem: Option<String>,
) -> PopupView {
    PopupView {
        status: shown_status(recording),
        steps: latest_steps(recording),
        recent: finished_recordings(recording),
        host: recording.host.state.clone(),
        privacy: recording.settings.privacy.clone(),
        extras: recording.settings.extras,
        driving: driving_view(recording, question, active_tab),
        buffer: buffer_view(recording, active_tab),
        lists: Default::default(),
        is_filming: recording.session.main.videos.on_demand().is_some(),
        saved: recording.downloads.saved_file.clone(),
        problem,
    }
}

/// The most urgent problem, if there is any.
pub fn problem(recording: &Recording) -> Option<String> {
    let loss = if *recording.session.main.is_debugger_cancelled {
        Some(DebuggerLoss::Cancelled)
    } else {
        recording.debugger.problem()
    };
    let failure = recording.problem.clone().or_else(|| recording.host.refusal.clone());
    failure.or_else(|| loss.map(|loss| loss.detail())).or_else(|| recording.session.popup_feed.gap.clone())
}

/// A run's recording and an automatic one are shown as driving, and not as a recording.
pub fn shown_status(recording: &Recording) -> RecordStatus {
    if recording.was_started_on_request() { recording.status() } else { RecordStatus::default() }
}

fn latest_steps(recording: &Recording) -> Vec<StepLine> {
    if !recording.was_started_on_request() {
        return Vec::new();
    }
    let mut steps = recording.session.popup_feed.lines.clone();
    let drafts = recording.outbox.drafts_of(recording.session.main.session_id().unwrap_or_default());
    steps.extend(drafts.iter().filter_map(|draft| popup_line(draft)));
    steps.split_off(steps.len().saturating_sub(POPUP_LINES))
}

fn finished_recordings(Recording { host, outbox, .. }: &Recording) -> Vec<SessionSummary> {
    let only_in_daemon = host.recent_recordings.iter().filter(|summary| !outbox.holds(&summary.session_id));
    let mut finished: Vec<_> =
        outbox.summaries().chain(only_in_daemon).filter(|summary| summary.ended_at.is_some()).cloned().collect();
    finished.sort_by_key(|summary| std::cmp::Reverse(summary.started_at));
    finished.dedup_by(|a, b| a.session_id == b.session_id);
    finished.truncate(RECENT_RECORDINGS);
    finished
}

fn buffer_view(recording: &Recording, active_tab: Option<&TabInfo>) -> BufferView {
    let may_be_buffered =
        |tab: &&TabInfo| tab.url.starts_with("http") && !recording.settings.rules().is_excluded(&tab.url);
    BufferView {
        settings: recording.settings.buffer.clone(),
        active_origin: active_tab.filter(may_be_buffered).and_then(|tab| origin_of(&tab.url)),
        is_in_use: recording.is_buffer_in_use(),
    }
}

fn driving_view(
    recording: &Recording,
    question: Option<(&GrantQuestion, usize)>,
    active_tab: Option<&TabInfo>,
) -> DrivingView {
    let (driving, grants) = (&recording.session.driving, &recording.settings.grants);
    let listed_pages = driving.pages.iter().filter(|page| page.is_active || page.provenance == Provenance::Shared);
    let lasting = grants.origins.iter().map(|origin| (origin.clone(), true));
    let once: BTreeSet<_> = driving.runs.iter().flat_map(|run| &run.once).chain(&driving.once).cloned().collect();
    let temporary = once.difference(&grants.origins).map(|origin| (origin.clone(), false));
    DrivingView {
        question: question.map(|(question, _)| question.origin.clone()),
        asking_run: question.and_then(|(question, _)| question.run.clone()),
        other_askers: question.map_or(0, |(_, others)| others),
        is_stopped: recording.settings.are_callers_stopped,
        pages: listed_pages.map(|page| driven_page(recording, page, active_tab)).collect(),
        can_share: active_tab.is_some_and(|tab| tab.url.starts_with("http") && driving.page(tab.id).is_none()),
        grants: lasting.chain(temporary).collect(),
        all_sites: grants.all_sites,
    }
}

fn driven_page(recording: &Recording, page: &Page, active_tab: Option<&TabInfo>) -> DrivenPage {
    let recorded = recording.session.recorder_in(page.tab).and_then(|recorder| recorder.page_of(page.tab));
    let active = active_tab.filter(|tab| tab.id == page.tab).map(|tab| [tab.url.clone(), tab.title.clone()]);
    let [url, title] = recorded.or(active).unwrap_or_default();
    let run = recording.session.runs.iter().find(|run| run.owner() == page.owner);
    DrivenPage {
        name: page.name.clone(),
        origin: origin_of(&url).unwrap_or_default(),
        title,
        is_active: page.is_active,
        is_shared: page.provenance == Provenance::Shared,
        run: run.and_then(|run| run.session_id()).map(String::from),
    }
}
