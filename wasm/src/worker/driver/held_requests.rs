//! Every request for a document in a driven tab is held until the access rule has judged it, each hop of a redirect too.

use serde_json::json;
use tabtrace_schema::{Error, ErrorCode, Result};
use wasm_bindgen_futures::spawn_local;

use super::remote::Caller;
use crate::{
    chrome,
    driver::{Access, Page, Provenance},
    recorder::TabId,
    worker::{Worker, tap::send},
};

impl Worker {
    /// Whether the policy applies to where this tab goes now. In a shared tab that may be the person's own doing.
    fn is_policed(&self, tab: TabId) -> bool {
        let is_acting = self.memory.recorder.as_ref().is_some_and(|recorder| recorder.acting_in(tab).is_some());
        let is_callers = |page: &Page| match &self.memory.driving.run {
            Some(run) => !run.is_handed_over,
            None => {
                page.provenance != Provenance::Shared || is_acting || self.memory.driving.client_tabs.contains(&tab)
            }
        };
        self.memory.driving.page(tab).is_some_and(|page| page.is_active && is_callers(page))
    }

    pub(in crate::worker) fn request_paused(&mut self, tab: TabId, request: String, url: &str, is_main: bool) {
        let access = if self.is_policed(tab) { self.access(url) } else { Access::Open };
        match access {
            Access::Refused(error, is_unlisted) if is_main || !is_unlisted => {
                self.release_request(tab, &request, Err(error), is_main)
            }
            Access::Ask(origin) if is_main => self.hold_request(tab, request, url.into(), origin),
            _ => self.release_request(tab, &request, Ok(()), is_main),
        }
    }

    fn hold_request(&mut self, tab: TabId, request: String, url: String, origin: String) {
        self.memory.driving.held_requests.insert(request.clone(), tab);
        let waiting = self.tabs_waiting_for(tab);
        let caller = self.caller_acting_in(waiting[waiting.len() - 1]);
        let remote = self.remote_for(tab, caller);
        waiting.iter().for_each(|&tab| remote.taps.if_there(tab, |tap| tap.watch.asking += 1));
        spawn_local(async move {
            let answer = remote.ask_person(origin).await;
            let caller = remote.caller.clone();
            remote.tell(move |worker| {
                for tab in waiting {
                    worker.debugger.taps().if_there(tab, |tap| tap.watch.asking = tap.watch.asking.saturating_sub(1));
                }
                if worker.memory.driving.held_requests.remove(&request).is_some() {
                    let outcome = answer.and(caller.cancellation.check()).and_then(|()| worker.require_open(&url));
                    worker.release_request(tab, &request, outcome, true);
                }
            });
        });
    }

    /// For what the person has just allowed, and the policy may have come to refuse meanwhile.
    pub(super) fn require_open(&self, url: &str) -> Result<()> {
        match self.access(url) {
            Access::Open => Ok(()),
            Access::Refused(error, _) => Err(error),
            Access::Ask(origin) => Err(Error::new(ErrorCode::NotGranted, format!("{origin} is no longer granted."))
                .with_evidence(json!({ "origin": origin }))),
        }
    }

    /// A question that a page's navigation raises is that of the command or the client at work there, and goes with it.
    pub(super) fn caller_acting_in(&self, tab: TabId) -> Caller {
        let command = self.driver.pages.get(&tab).and_then(|page| page.acting.clone());
        command.or_else(|| self.debugger.clients().caller_in(tab)).unwrap_or_default()
    }

    /// The tab, and then its opener if this is its first page: the command that opened it is still at work there.
    fn tabs_waiting_for(&self, tab: TabId) -> Vec<TabId> {
        let is_arriving = self.memory.recorder.as_ref().is_some_and(|recorder| recorder.is_arriving(tab));
        [tab].into_iter().chain(self.opener_of(tab).filter(|_| is_arriving)).collect()
    }

    fn release_request(&self, tab: TabId, request: &str, outcome: Result<()>, is_main: bool) {
        let is_with_clients = self.debugger.clients().request_judged(request, outcome.is_ok());
        match outcome {
            Ok(()) if is_with_clients => {}
            Ok(()) => send(tab, None, "Fetch.continueRequest", json!({ "requestId": request })),
            Err(error) => {
                for tab in self.tabs_waiting_for(tab).into_iter().filter(|_| is_main) {
                    self.debugger.taps().if_there(tab, |tap| tap.watch.refusal = Some(error.clone()));
                }
                // This reason leaves the page as it is.
                send(tab, None, "Fetch.failRequest", json!({ "requestId": request, "errorReason": "Aborted" }));
            }
        }
    }

    /// The browser sends a held request as soon as the debugger lets go of its tab. So this has to come before that, with
    /// the tabs on which the debugger stays.
    pub(in crate::worker) fn abort_held_requests(&mut self, kept: &[TabId]) {
        let driving = &self.memory.driving;
        let is_kept = |tab: &TabId| kept.contains(tab) && driving.active().any(|page| page.tab == *tab);
        let lost: Vec<_> = driving.held_requests.clone().into_iter().filter(|(_, tab)| !is_kept(tab)).collect();
        for (request, tab) in lost {
            let error = Error::new(ErrorCode::Stopped, "The page was let go of before the person had answered.");
            self.memory.driving.held_requests.remove(&request);
            self.release_request(tab, &request, Err(error.clone()), true);
            self.interrupt_page(tab, error);
        }
    }

    /// For what no request was held for: a page from a cache, or a pop-up that no command opened.
    pub(in crate::worker) fn police_arrival(&self, tab: TabId, url: &str) {
        let is_ours = self.memory.driving.page(tab).is_some_and(|page| page.provenance == Provenance::Opened);
        if is_ours && self.is_policed(tab) && url.starts_with("http") && matches!(self.access(url), Access::Refused(..))
        {
            drop(chrome::begin("tabs.update", (tab, json!({ "url": "about:blank" }))));
        }
    }
}
