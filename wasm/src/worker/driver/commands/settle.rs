//! Waiting for the outcome of an action.

use futures_util::future::join_all;
use serde_json::json;
use tabtrace_schema::{ErrorCode, Result};

use super::job::Job;
use crate::{driver::answers::Rest, recorder::TabId};
use crate::{
    platform::{now, sleep},
    worker::WorkerState,
};

/// The longest wait for the requests that an action began, for a page that keeps changing, and for a new tab's page.
const REQUESTS_MS: i64 = 3000;
const RESTLESS_MS: i64 = 700;
const NEW_PAGE_MS: i64 = 10_000;
/// A window that was announced is a tab by then, unless it was blocked.
const NEW_TAB_MS: i64 = 2000;
/// An error is told once it has been checked for secrets, which takes about 150 ms.
const ERRORS_MS: i64 = 1000;

/// The counters of a tab's watch when a command began.
#[derive(Clone, Copy)]
pub struct Start {
    pub ts: i64,
    pub navigations: u64,
    pub errors: u64,
    pub windows: u64,
}

impl Job {
    /// Waits until nothing is loading and a frame has passed with no change. Gives whether that came about.
    pub(super) async fn settle(&self, since: i64) -> Result<bool> {
        let (mut requests_until, mut restless_until) = (now() + REQUESTS_MS, now() + RESTLESS_MS);
        loop {
            let (is_leaving, is_busy, activity) =
                self.watch(|watch| (watch.is_leaving(), watch.is_busy_since(since), watch.activity));
            if is_leaving && self.is_late_for_page() {
                return Ok(false);
            }
            if is_leaving || (is_busy && now() < requests_until) {
                self.pause().await?;
                requests_until = if is_leaving { now() + REQUESTS_MS } else { requests_until };
                restless_until = now() + RESTLESS_MS;
                continue;
            }
            let is_at_rest = self.watch_a_frame().await?;
            let is_quiet = self.watch(|watch| watch.activity == activity && !watch.is_leaving());
            if is_at_rest && is_quiet {
                return Ok(!is_busy);
            }
            if now() >= restless_until
                && !self.watch(|watch| watch.is_leaving() || (watch.is_busy_since(since) && now() < requests_until))
            {
                return Ok(false);
            }
        }
    }

    async fn watch_a_frame(&self) -> Result<bool> {
        let (_, url, documents) = self.documents_now().await?;
        let Some(documents) = documents.filter(|documents| !documents.open.is_empty()) else {
            self.pause().await?;
            return Ok(!url.starts_with("http") || self.watch(|watch| watch.failure.is_some()));
        };
        let acted_in = self.acted_in.borrow().clone();
        let watched = documents
            .open
            .iter()
            .enumerate()
            .filter(|(at, document)| *at == 0 || Some(document.id.as_str()) == acted_in.as_deref());
        let mut is_at_rest = true;
        for rest in
            join_all(watched.map(|(_, document)| self.ask::<Rest>(&document.id, json!({ "kind": "rest" })))).await
        {
            is_at_rest &= match rest {
                Err(error) if error.code == ErrorCode::StaleRef => self.pause().await.map(|()| false)?,
                rest => rest.map(|rest| !rest.changed && !rest.animated)?,
            };
        }
        Ok(is_at_rest)
    }

    /// Waits for the tabs and the errors that the debugger has announced.
    pub(super) async fn wait_for_news(&self, start: Start, children: usize) -> Result<()> {
        let (has_window, has_errors) = self.watch(|watch| (watch.windows > start.windows, watch.errors > start.errors));
        let began = now();
        let is_there = move |worker: &mut WorkerState, tab| {
            let opened = worker
                .driver
                .pages
                .state_of(&worker.recording, tab)
                .children
                .get(children..)
                .unwrap_or_default()
                .to_vec();
            let Some(recorder) = worker.recording.session.recorder.as_ref() else { return true };
            let has_arrived = |&tab: &TabId| !recorder.is_arriving(tab);
            let has_pages = match now() - began {
                _ if !has_window => true,
                waited if opened.is_empty() => waited > NEW_TAB_MS,
                waited => waited > NEW_PAGE_MS || opened.iter().all(has_arrived),
            };
            has_pages && (!has_errors || now() - began > ERRORS_MS || !recorder.holds_traffic_until(began))
        };
        // A tab that it opened may wait for the person's answer.
        let is_asking = || has_window && self.watch(|watch| watch.asking > 0);
        while (has_window || has_errors) && (!self.with(is_there).await? || is_asking()) && self.check_stop().is_ok() {
            sleep(20).await;
        }
        Ok(())
    }
}
