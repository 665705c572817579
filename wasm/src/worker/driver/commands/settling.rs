//! Waiting after an action until the page has finished reacting to it.

use std::rc::Rc;

use futures_util::future::join_all;
use tabtrace_schema::Result;

use super::{
    context::{Deadline, DrivenTab, Wait},
    documents::{TabDocuments, current_documents},
    errors::is_stale,
};
use crate::{
    driver::queries::WatchFrame,
    platform::now,
    worker::{debugger::TabActivity, driver::page_table::PageState, recording::Recording},
};

/// The longest wait for the requests that an action started. A navigation restarts it.
const REQUESTS_TIMEOUT_MS: i64 = 3000;
/// The longest wait for a page that keeps changing although nothing is loading.
const CHANGES_TIMEOUT_MS: i64 = 700;
/// A window that the page asked for has become a tab by this time, unless it was blocked.
const NEW_TAB_TIMEOUT_MS: i64 = 2000;
/// The longest wait for a new tab's first page.
const NEW_PAGE_TIMEOUT_MS: i64 = 10_000;
/// The recorder releases a page's error once it has checked that for secrets, which takes about 150 ms.
const ERRORS_TIMEOUT_MS: i64 = 1000;
const SIDE_EFFECTS_POLL_MS: i64 = 20;

/// A tab's counters before an action.
#[derive(Clone, Copy, Default)]
pub struct ActivityCounts {
    pub navigations: u64,
    errors: u64,
    new_windows: u64,
}

impl ActivityCounts {
    pub fn of(activity: &TabActivity) -> Self {
        Self {
            navigations: activity.navigation_count,
            errors: activity.error_count,
            new_windows: activity.new_window_count,
        }
    }
}

/// Waits until no navigation and no request from after `since` is in flight, and a frame has passed without a change in
/// the main document or in `target_document`. Returns false if it gave up on that.
pub async fn settle(tab: &DrivenTab, since: i64, target_document: Option<Rc<str>>) -> Result<bool> {
    let is_navigating = || tab.state.activity(|activity| activity.is_navigating());
    let has_requests = || tab.state.activity(|activity| activity.has_pending_load_since(since));
    let load_event_count = || tab.state.activity(|activity| activity.load_event_count);
    let mut requests_deadline = now() + REQUESTS_TIMEOUT_MS;
    let mut changes_deadline = now() + CHANGES_TIMEOUT_MS;
    loop {
        let (was_navigating, had_requests) = (is_navigating(), has_requests());
        if was_navigating && tab.progress.is_past(Deadline::Page) {
            return Ok(false);
        }
        if was_navigating || (had_requests && now() < requests_deadline) {
            tab.progress.pause(Wait::Requests).await?;
            if was_navigating {
                requests_deadline = now() + REQUESTS_TIMEOUT_MS;
            }
            changes_deadline = now() + CHANGES_TIMEOUT_MS;
            continue;
        }

        let load_events_before = load_event_count();
        let was_quiet = is_next_frame_quiet(tab, target_document.as_deref()).await?;
        if was_quiet && load_event_count() == load_events_before && !is_navigating() {
            return Ok(!had_requests);
        }
        let is_loading = is_navigating() || (has_requests() && now() < requests_deadline);
        if now() >= changes_deadline && !is_loading {
            return Ok(false);
        }
    }
}

async fn is_next_frame_quiet(tab: &DrivenTab, target_document: Option<&str>) -> Result<bool> {
    let TabDocuments { url, documents, .. } = current_documents(tab).await?;
    let documents = documents.unwrap_or_default().open;
    let Some((main, frames)) = documents.split_first() else {
        // A web page is about to get a sensor. A blank page or an error page never does.
        tab.progress.pause(Wait::Document).await?;
        return Ok(!url.starts_with("http") || tab.state.activity(|activity| activity.load_failure.is_some()));
    };
    let target_frame = frames.iter().find(|frame| Some(frame.id.as_str()) == target_document);
    let watched = [main].into_iter().chain(target_frame);
    let mut is_quiet = true;
    for frame in join_all(watched.map(|document| tab.sensors.query_document(&document.id, WatchFrame {}))).await {
        if is_stale(&frame) {
            tab.progress.pause(Wait::QuietFrame).await?;
            is_quiet = false;
        } else {
            let frame = frame?;
            is_quiet &= !frame.changed && !frame.animated;
        }
    }
    Ok(is_quiet)
}

/// The debugger announces a new tab or an error before the recorder has it. This waits until the reply can list them.
/// `child_count` is how many tabs the page had opened before the action.
pub async fn wait_for_side_effects(tab: &DrivenTab, before: ActivityCounts, child_count: usize) -> Result<()> {
    let after = tab.state.activity(|activity| ActivityCounts::of(activity));
    let has_new_window = after.new_windows > before.new_windows;
    let has_errors = after.errors > before.errors;
    if !has_new_window && !has_errors {
        return Ok(());
    }
    let started_at = now();
    let are_recorded = |page: &mut PageState, recording: &Recording| {
        let Some(recorder) = recording.session.recorder_in(tab.id) else { return true };
        let waited = now() - started_at;
        let has_pages = match page.children.get(child_count..).unwrap_or_default() {
            _ if !has_new_window => true,
            [] => waited > NEW_TAB_TIMEOUT_MS,
            opened => waited > NEW_PAGE_TIMEOUT_MS || opened.iter().all(|&tab| !recorder.is_loading_first_page(tab)),
        };
        has_pages && (!has_errors || waited > ERRORS_TIMEOUT_MS || !recorder.holds_traffic_until(started_at))
    };
    // The first request of a new tab may be held until the user answers.
    let is_user_asked = || has_new_window && tab.state.activity(|activity| activity.has_open_question());
    while (!tab.state.with_page(are_recorded).await? || is_user_asked()) && tab.progress.check_cancelled().is_ok() {
        tab.progress.pause_unchecked(Wait::SideEffects, SIDE_EFFECTS_POLL_MS).await;
    }
    Ok(())
}
