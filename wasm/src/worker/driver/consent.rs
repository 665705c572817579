//! The person's say: questions and their answers, sharing a tab, Stop, and holding a navigation that needs their word.

use futures_channel::oneshot;
use serde_json::json;
use tabtrace_schema::Result;
use wasm_bindgen_futures::spawn_local;

use super::job::Documents;
use crate::{
    chrome::{self, now},
    driver::{Access, Grant, Page, Provenance, origin_of},
    popup::{Consent, DrivenPage, DrivingView},
    recorder::{Shown, TabId},
    worker::{Worker, tap::send},
};

impl Worker {
    pub(super) fn access(&self, url: &str) -> Access {
        self.memory.driving.access(url, &self.settings.grants, &self.settings.rules())
    }

    /// Whether the page may be read, its address, and its documents if the main one has a sensor.
    pub(super) fn documents_of(&self, tab: TabId) -> (Access, String, Option<Documents>) {
        let recorder = self.memory.recorder.as_ref();
        let [url, _] = recorder.and_then(|recorder| recorder.page_of(tab)).unwrap_or_default();
        let Some(shown) = recorder.and_then(|recorder| recorder.shown_in(tab)) else {
            return (if url.is_empty() { Access::Open } else { self.access(&url) }, url, None);
        };
        // A blank or `srcdoc` document is its maker's.
        let access_to = |document: &Shown| match document.url.split(':').next() {
            Some("about" | "data") if document.origin == "null" => Access::Open,
            Some("about" | "data") => self.access(&document.origin),
            _ => self.access(&document.url),
        };
        let access = [self.access(&url), access_to(&shown[0])].into_iter().find(|access| *access != Access::Open);
        let mut documents = Documents::default();
        for document in &shown {
            let around = std::iter::successors(Some(document), |inner| {
                shown.iter().find(|outer| Some(&outer.id) == inner.parent.as_ref())
            });
            match around.map(access_to).find(|access| *access != Access::Open) {
                None if access.is_none() => documents.open.push(document.clone()),
                closed => documents.closed.push((document.clone(), closed.unwrap_or(Access::Open))),
            }
        }
        (access.unwrap_or(Access::Open), url, Some(documents))
    }

    pub(super) fn put_question(&mut self, origin: String) -> oneshot::Receiver<Grant> {
        let (sender, answer) = oneshot::channel();
        if self.driver.questions.is_empty() && !self.surface.is_open() {
            drop(chrome::begin("action.openPopup", ()));
        }
        self.driver.questions.push((origin, sender));
        answer
    }

    pub(in crate::worker) async fn consent(&mut self, consent: Consent) -> Result<()> {
        let (driving, grants) = (&mut self.memory.driving, &mut self.settings.grants);
        match consent {
            Consent::Answer { origin, grant } => {
                driving.grant(&origin, grant, grants);
                let answered =
                    self.driver.questions.extract_if(.., |(asked, _)| *asked == origin || grant == Grant::AllSites);
                answered.for_each(|(_, asker)| asker.send(grant).unwrap_or_default());
            }
            Consent::Revoke { origin: None } => grants.all_sites = false,
            Consent::Revoke { origin: Some(origin) } => [&mut driving.once, &mut grants.origins]
                .into_iter()
                .for_each(|granted| granted.retain(|other| *other != origin)),
            Consent::Share => self.surface.front.iter().for_each(|tab| driving.share(tab.id, &tab.url)),
            Consent::TakeBack { .. } if driving.run.is_some() => self.cancel_run(),
            Consent::TakeBack { page } => {
                driving.named(&page).map(|page| page.tab).into_iter().for_each(|tab| self.give_back(tab))
            }
            Consent::Stop => self.stop_callers(),
            Consent::Allow => (driving.is_stopped, self.memory.is_debugger_cancelled) = (false, false),
        }
        self.settings.save().await
    }

    pub(in crate::worker) fn stop_callers(&mut self) {
        if self.memory.driving.run.is_some() {
            self.cancel_run();
        }
        self.driver.stops.set(self.driver.stops.get() + 1);
        self.driver.questions.clear();
        self.memory.driving.is_stopped = true;
        self.end_driving("user_stop");
        let shared = self.memory.driving.pages.iter().filter(|page| page.provenance == Provenance::Shared);
        shared.map(|page| page.tab).collect::<Vec<_>>().into_iter().for_each(|tab| self.give_back(tab));
    }

    pub(super) fn give_back(&mut self, tab: TabId) {
        self.forget_page(tab);
        self.memory.recorder.iter_mut().for_each(|recorder| recorder.release_tab(tab, now()));
    }

    pub(in crate::worker) fn driving_view(&self) -> DrivingView {
        let (driving, grants) = (&self.memory.driving, &self.settings.grants);
        let shown = driving.pages.iter().filter(|page| page.is_active || page.provenance == Provenance::Shared);
        let pages = shown.map(|page| {
            let front = self
                .surface
                .front
                .as_ref()
                .filter(|tab| tab.id == page.tab)
                .map(|tab| [tab.url.clone(), tab.title.clone()]);
            let [url, title] = self
                .memory
                .recorder
                .as_ref()
                .and_then(|recorder| recorder.page_of(page.tab))
                .or(front)
                .unwrap_or_default();
            let is_shared = page.provenance == Provenance::Shared;
            DrivenPage {
                name: page.name.clone(),
                origin: origin_of(&url).unwrap_or_default(),
                title,
                is_active: page.is_active,
                is_shared,
            }
        });
        let is_shareable =
            |tab: &crate::recorder::TabInfo| tab.url.starts_with("http") && driving.page(tab.id).is_none();
        let lasting = grants.origins.iter().map(|origin| (origin.clone(), true));
        DrivingView {
            question: self.driver.questions.first().map(|(origin, _)| origin.clone()),
            is_stopped: driving.is_stopped,
            pages: pages.collect(),
            can_share: self.surface.front.as_ref().is_some_and(is_shareable),
            grants: lasting
                .chain(driving.once.difference(&grants.origins).map(|origin| (origin.clone(), false)))
                .collect(),
            all_sites: grants.all_sites,
        }
    }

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

    /// Every request for a document in a driven tab stops here, each hop of a redirect too.
    pub(in crate::worker) fn request_paused(&mut self, tab: TabId, request: String, url: &str, is_main: bool) {
        let access = if self.is_policed(tab) { self.access(url) } else { Access::Open };
        let remote = self.remote();
        spawn_local(async move {
            let outcome = match access {
                Access::Refused(error, is_unlisted) if is_main || !is_unlisted => Err(error),
                Access::Ask(origin) if is_main => {
                    remote.taps.with(tab, |tap| tap.watch.asking += 1);
                    let outcome = remote.ask_person(origin).await;
                    remote.taps.if_there(tab, |tap| tap.watch.asking = tap.watch.asking.saturating_sub(1));
                    outcome
                }
                _ => Ok(()),
            };
            let is_with_clients = remote.taps.clients.request_judged(&request, outcome.is_ok());
            match outcome {
                Ok(()) if is_with_clients => {}
                Ok(()) => send(tab, None, "Fetch.continueRequest", json!({ "requestId": request })),
                Err(error) => {
                    remote.taps.if_there(tab, |tap| {
                        tap.watch.refusal = Some(error).filter(|_| is_main).or(tap.watch.refusal.take())
                    });
                    // This reason leaves the page as it is.
                    send(tab, None, "Fetch.failRequest", json!({ "requestId": request, "errorReason": "Aborted" }));
                }
            }
        });
    }

    /// For what no request was held for: a pop-up that was faster than the debugger, or a page from a cache.
    pub(in crate::worker) fn police_arrival(&self, tab: TabId, url: &str) {
        let is_ours = self.memory.driving.page(tab).is_some_and(|page| page.provenance == Provenance::Opened);
        if is_ours && self.is_policed(tab) && url.starts_with("http") && matches!(self.access(url), Access::Refused(..))
        {
            drop(chrome::begin("tabs.update", (tab, json!({ "url": "about:blank" }))));
        }
    }
}
