//! The loop's part: letting a client in, keeping its pages driven, and handing the hub what the access rule needs.

use std::collections::BTreeSet;

use futures_channel::mpsc::unbounded;
use serde_json::Value;
use tabtrace_schema::{Actor, ErrorCode, Result, cdp::ClientId, drive::Terms};

use super::{Client, Hub, Standing, session::Aim};
use crate::{
    cdp::Reach,
    driver::{Access, Provenance},
    recorder::{TabId, is_debuggable},
    worker::driver::{Driver, new_tab_guard::RENEW_MS, page_table::PageTable, tasks::Tasks},
};
use crate::{
    platform::{now, sleep, spawn},
    worker::WorkerState,
    worker::driver::page_access::access_to,
    worker::driver::tasks::{Caller, TaskHandle},
    worker::driver::{new_tab_guard, permission},
    worker::errors::{callers_are_stopped, host_unavailable, run_is_active},
    worker::recording::Recording,
};

const ATTACH_WAIT_MS: i64 = 15_000;
const POLL_MS: i64 = 4;

impl Driver {
    /// Unless this fails, a task replies to `call` once the debugger is on the pages that the client may have, so that the
    /// client finds them all at once.
    pub async fn admit_client(
        &mut self,
        recording: &mut Recording,
        call: u64,
        client: ClientId,
        terms: Terms,
    ) -> Result<()> {
        self.add_client(recording, client, terms).await?;
        self.reconcile(recording);
        let (task, pages) =
            (self.tasks.handle(), recording.session.driving.active().map(|page| page.tab).collect::<Vec<_>>());
        spawn(async move {
            for tab in pages {
                let is_attaching = |state: &mut WorkerState| state.recording.debugger.is_attaching(tab);
                let deadline = now() + ATTACH_WAIT_MS;
                while now() < deadline && task.with_state(is_attaching).await.unwrap_or(false) {
                    sleep(POLL_MS).await;
                }
            }
            task.reply(call, Ok(Value::Null));
        });
        Ok(())
    }

    async fn add_client(&mut self, recording: &mut Recording, id: ClientId, terms: Terms) -> Result<()> {
        if recording.session.driving.run.is_some() {
            return Err(run_is_active());
        }
        if recording.settings.are_callers_stopped {
            return Err(callers_are_stopped());
        }
        let link = recording.host.link().cloned().ok_or_else(host_unavailable)?;
        renew_terms(recording, terms);
        recording.join_or_start_automatically().await?;
        self.pages.refresh(recording).await?;
        let (queue, messages) = unbounded();
        let caller = Caller::default();
        recording.debugger.clients().with(|hub| {
            let root = hub.add_session(id, Aim::Browser, None);
            hub.clients
                .insert(id, Client { link, root, queue, caller: caller.clone(), unanswered: Default::default() });
        });
        spawn(self.tasks.handle().for_caller(caller).serve_client(id, messages));
        Ok(())
    }
}

/// A run's own terms stand while it lasts.
pub(super) fn renew_terms(recording: &mut Recording, terms: Terms) {
    if recording.session.driving.run.is_none() {
        recording.session.driving.set_terms(terms, now());
        reconcile(recording);
    }
}

pub fn reconcile(recording: &mut Recording) {
    let clients = recording.debugger.clients();
    if clients.is_empty() {
        if !recording.session.driving.client_tabs.is_empty() {
            recording.session.driving.client_tabs.clear();
        }
        return;
    }
    let reach = Reach::new(&recording.session.driving, &recording.settings.grants, recording.settings.rules());
    let obstacle = recording.check_takes_steps().err();
    let (Some(recorder), driving) = (recording.session.recorder.as_ref(), &mut *recording.session.driving) else {
        return;
    };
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
pub fn handle_page_load(recording: &mut Recording, pages: &mut PageTable, tasks: &Tasks, tab: TabId, url: &str) {
    if recording.debugger.clients().is_empty() || recording.session.driving.run.is_some() || !url.starts_with("http") {
        return;
    }
    let is_scratch =
        recording.debugger.cdp_events().if_listening(tab, |listener| listener.activity.is_scratch) == Some(true);
    if !recording.session.driving.needs_grants() && !is_scratch {
        recording.session.driving.add(tab, None, Provenance::Found);
    }
    let is_callers = recording.session.driving.page(tab).is_some_and(|page| page.provenance == Provenance::Opened);
    if let (true, Access::Ask(origin)) = (is_callers, access_to(recording, url)) {
        let caller = pages.caller_in(recording, pages.opener_of(tab).unwrap_or(tab));
        let task = tasks.handle_for_page(pages.state_of(recording, tab), caller);
        spawn(async move { drop(permission::request_origin(&task, &origin).await) });
    }
}

impl TaskHandle {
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
            match self.with_state_async(record_clients).await? {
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
        new_tab_guard::renew(self).await?;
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

async fn record_clients(WorkerState { recording, driver }: &mut WorkerState) -> Result<()> {
    if recording.settings.are_callers_stopped {
        return Err(callers_are_stopped());
    }
    if recording.session.driving.run.is_some() {
        return Err(run_is_active());
    }
    // The last terms may have been a run's.
    if let Some(terms) = &mut recording.session.driving.terms {
        terms.actor = Actor::Client;
        terms.run = None;
    }
    recording.join_or_start_automatically().await?;
    reconcile(recording);
    driver.reconcile_driven_pages(recording);
    Ok(())
}
