//! The person's say in the popup: granting and revoking, sharing a tab and taking it back, and Stop.

use tabtrace_schema::{EndReason, Error, ErrorCode, Result};

use super::job::Documents;
use crate::{
    chrome::now,
    driver::{Access, Provenance, origin_of},
    popup::{Consent, DrivenPage, DrivingView},
    recorder::{Shown, TabId},
    worker::{Worker, signals::Signal},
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

    pub(in crate::worker) async fn consent(&mut self, consent: Consent) -> Result<()> {
        match consent {
            Consent::Answer { origin, grant } => {
                self.memory.driving.grant(&origin, grant, &mut self.settings.grants, now());
                self.driver.questions.answer(&origin, grant);
            }
            Consent::Revoke { origin } => self.revoke(origin),
            Consent::Share => {
                if let Some(tab) = &self.surface.front {
                    self.memory.driving.share(tab.id, &tab.url, now());
                }
            }
            Consent::TakeBack { page } => self.take_back(&page),
            Consent::Stop => self.stop_callers(),
            Consent::Allow => {
                self.settings.are_callers_stopped = false;
                self.memory.is_debugger_cancelled = false;
            }
        }
        self.settings.save().await
    }

    /// With no origin, the grant for all sites.
    fn revoke(&mut self, origin: Option<String>) {
        self.narrow_access(|worker| match &origin {
            Some(origin) => {
                worker.memory.driving.once.remove(origin);
                worker.settings.grants.origins.remove(origin);
            }
            None => worker.settings.grants.all_sites = false,
        });
    }

    fn take_back(&mut self, name: &str) {
        let Some(page) = self.memory.driving.named(name).cloned() else { return };
        if page.is_active && self.memory.driving.run.is_some() {
            self.cancel_run();
        }
        self.interrupt_page(page.tab, Error::new(ErrorCode::NotGranted, "The person has taken the tab back."));
        self.narrow_access(|worker| worker.give_back(page.tab));
    }

    /// Ends the commands in every page of which less is open after `change`. One that types would not look again.
    fn narrow_access(&mut self, change: impl FnOnce(&mut Self)) {
        let open_documents =
            |worker: &Self, tab| worker.documents_of(tab).2.map_or(0, |documents| documents.open.len());
        let before: Vec<_> =
            self.memory.driving.active().map(|page| (page.tab, open_documents(self, page.tab))).collect();
        change(self);
        for (tab, count) in before {
            if open_documents(self, tab) < count {
                self.interrupt_page(tab, Error::new(ErrorCode::NotGranted, "The person has revoked the page's grant."));
            }
        }
    }

    pub(in crate::worker) fn stop_callers(&mut self) {
        let is_callers_recording = self.memory.recorder.as_ref().is_some_and(|recorder| recorder.is_scoped());
        if self.memory.driving.run.is_some() {
            self.cancel_run();
        } else if is_callers_recording && self.is_recording_by_request() {
            // It would go on recording the person in the tabs that were driven.
            self.begin_stop(None).ok();
        }
        self.driver.stops.set(self.driver.stops.get() + 1);
        self.driver.questions.clear();
        self.settings.are_callers_stopped = true;
        self.signals.send(Signal::Await(Box::new(|worker| {
            Box::pin(async {
                if let Err(error) = worker.settings.save().await {
                    worker.surface.problem = Some(error.message);
                }
            })
        })));
        self.end_driving(EndReason::UserStop);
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
            question: self.driver.questions.first().map(String::from),
            is_stopped: self.settings.are_callers_stopped,
            pages: pages.collect(),
            can_share: self.surface.front.as_ref().is_some_and(is_shareable),
            grants: lasting
                .chain(driving.once.difference(&grants.origins).map(|origin| (origin.clone(), false)))
                .collect(),
            all_sites: grants.all_sites,
        }
    }
}
