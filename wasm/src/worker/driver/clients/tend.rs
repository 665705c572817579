//! The loop's part: letting a client in, keeping its pages driven, and handing the hub what the access rule needs.

use std::collections::BTreeSet;

use futures_channel::mpsc::unbounded;
use serde_json::Value;
use tabtrace_schema::{Actor, ErrorCode, Result, cdp::ClientId, drive::Terms};
use wasm_bindgen_futures::spawn_local;

use super::{Caller, Client, Hub, Remote, Standing, session::Aim};
use crate::{
    cdp::Reach,
    chrome::{now, sleep},
    driver::{Access, Provenance},
    recorder::{TabId, is_debuggable},
    worker::{
        Worker,
        driver::{new_tabs::RENEW_MS, run_is_active, stopped},
        host::unavailable,
    },
};

const ATTACH_WAIT_MS: i64 = 15_000;
const POLL_MS: i64 = 4;

impl Worker {
    /// Answered once the debugger is on the pages that the client may have, so that it finds them all at once.
    pub(in crate::worker) async fn admit_client(&mut self, call: u64, client: ClientId, terms: Terms) {
        if let Err(error) = self.add_client(client, terms).await {
            return self.reply(call, Err(error));
        }
        self.tend_clients();
        self.tend_driver();
        self.tend_debugger();
        let (remote, pages) = (self.remote(), self.memory.driving.active().map(|page| page.tab).collect::<Vec<_>>());
        spawn_local(async move {
            for tab in pages {
                let is_attaching = move |worker: &mut Worker| worker.debugger.is_attaching(tab);
                let deadline = now() + ATTACH_WAIT_MS;
                while now() < deadline && remote.with(is_attaching).await.unwrap_or(false) {
                    sleep(POLL_MS).await;
                }
            }
            remote.answer(call, Ok(Value::Null));
        });
    }

    async fn add_client(&mut self, id: ClientId, terms: Terms) -> Result<()> {
        if self.memory.driving.run.is_some() {
            return Err(run_is_active());
        }
        if self.settings.are_callers_stopped {
            return Err(stopped());
        }
        let link = self.host.link().cloned().ok_or_else(unavailable)?;
        self.renew_terms(terms);
        self.join_recording().await?;
        self.list_pages().await?;
        let (queue, messages) = unbounded();
        let caller = Caller::default();
        self.debugger.clients().with(|hub| {
            let root = hub.add_session(id, Aim::Browser, None);
            hub.clients
                .insert(id, Client { link, root, queue, caller: caller.clone(), unanswered: Default::default() });
        });
        spawn_local(self.remote().with_caller(caller).serve_client(id, messages));
        Ok(())
    }

    /// A run's own terms stand while it lasts.
    pub(super) fn renew_terms(&mut self, terms: Terms) {
        if self.memory.driving.run.is_none() {
            (self.memory.driving.terms, self.memory.driving.last_command) = (Some(terms), now());
            self.tend_clients();
        }
    }

    pub(in crate::worker) fn tend_clients(&mut self) {
        let clients = self.debugger.clients();
        if clients.is_empty() {
            return self.memory.driving.client_tabs.clear();
        }
        let reach = Reach::new(&self.memory.driving, &self.settings.grants, self.settings.rules());
        let obstacle = self.recording_obstacle();
        let (Some(recorder), driving) = (&self.memory.recorder, &mut self.memory.driving) else { return };
        let standing = match obstacle {
            _ if driving.run.is_some() => Standing::Displaced,
            Some(error) if recorder.pause_reason().is_some() => Standing::Paused(error),
            _ if recorder.session_id().is_none() || recorder.is_stopping() => Standing::Unrecorded,
            _ => Standing::Recorded,
        };
        let mut titles = Vec::new();
        for page in driving.pages.iter_mut() {
            let [url, title] = recorder.page_of(page.tab).unwrap_or_default();
            if standing != Standing::Displaced && is_debuggable(&url) && reach.access(&url) == Access::Open {
                (page.is_active, page.was_driven) = (true, true);
            }
            titles.push((page.tab, url, title));
        }
        let is_kept = |tab| driving.page(tab).is_some_and(|page| page.is_active) && standing != Standing::Displaced;
        driving.client_tabs = clients.with(|hub| {
            let pages: BTreeSet<_> = titles.iter().map(|(tab, ..)| *tab).collect();
            hub.pages = pages.into_iter().filter(|&tab| is_kept(tab) || hub.is_in(tab)).collect();
            hub.closing.retain(|tab| hub.mirrors.contains_key(tab));
            for (tab, url, title) in titles {
                hub.mirrors.get_mut(&tab).into_iter().for_each(|mirror| mirror.seen_as(url.clone(), title.clone()));
            }
            (hub.reach, hub.standing) = (reach, standing.clone());
            hub.announce();
            hub.pages.iter().copied().filter(|&tab| hub.is_in(tab)).collect()
        });
    }

    /// In a launched browser every tab is a page. Elsewhere, a pop-up that nothing held is asked about.
    pub(in crate::worker) fn show_clients_arrival(&mut self, tab: TabId, url: &str) {
        if self.debugger.clients().is_empty() || self.memory.driving.run.is_some() || !url.starts_with("http") {
            return;
        }
        let mut is_scratch = false;
        self.debugger.taps().if_there(tab, |tap| is_scratch = tap.watch.is_scratch);
        if !self.needs_grants() && !is_scratch {
            self.memory.driving.add(tab, None, Provenance::Found);
        }
        let is_callers = self.memory.driving.page(tab).is_some_and(|page| page.provenance == Provenance::Opened);
        if let (true, Access::Ask(origin)) = (is_callers, self.access(url)) {
            let remote = self.remote_for(tab, self.caller_acting_in(self.opener_of(tab).unwrap_or(tab)));
            spawn_local(async move { drop(remote.ask_person(origin).await) });
        }
    }
}

impl Remote {
    /// Fails while pages cannot be used. Otherwise what follows is part of a recording.
    pub(super) async fn be_recorded(&self) -> Result<()> {
        self.hub(|hub| hub.was_used = true);
        let deadline = now() + ATTACH_WAIT_MS;
        loop {
            match self.hub(|hub| hub.standing.clone()) {
                Standing::Recorded => return Ok(()),
                Standing::Displaced => return Err(run_is_active()),
                Standing::Paused(error) => return Err(error),
                Standing::Unrecorded => {}
            }
            match self.with_waiting(|worker| Box::pin(worker.record_clients())).await? {
                // One that is just being stopped has ended in a moment.
                Err(error) if error.code == ErrorCode::Paused && now() < deadline => sleep(25).await,
                outcome => return outcome,
            }
        }
    }

    /// Any use of a page can open a tab, since a client's scripts run as if the person had clicked.
    pub(super) async fn renew_new_tab_guard(&self) -> Result<()> {
        if self.hub(|hub| hub.reach.is_unlimited() || (0..RENEW_MS).contains(&(now() - hub.guarded_at))) {
            return Ok(());
        }
        self.guard_new_tabs().await?;
        self.hub(|hub| hub.guarded_at = now());
        Ok(())
    }

    /// Whether it came to hold in time.
    pub(super) async fn until(&self, holds: impl Fn(&Hub) -> bool) -> bool {
        let deadline = now() + ATTACH_WAIT_MS;
        while !self.hub(|hub| holds(hub)) {
            if now() > deadline {
                return false;
            }
            sleep(POLL_MS).await;
        }
        true
    }
}

impl Worker {
    async fn record_clients(&mut self) -> Result<()> {
        match &mut self.memory.driving {
            _ if self.settings.are_callers_stopped => return Err(stopped()),
            driving if driving.run.is_some() => return Err(run_is_active()),
            // The last terms may have been a run's.
            driving => driving.terms.iter_mut().for_each(|terms| (terms.actor, terms.run) = (Actor::Client, None)),
        }
        self.join_recording().await?;
        self.tend_clients();
        self.tend_driver();
        Ok(())
    }
}
