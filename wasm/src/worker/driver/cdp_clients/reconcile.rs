//! The work that the worker's loop does for clients: keeping their pages driven, and copying the worker's state to them.

use std::collections::BTreeSet;

use tabtrace_schema::drive::CallerPolicy;

use super::{access::SiteAccess, multiplexer::Availability};
use crate::{
    driver::{Access, Owner, Provenance},
    platform::{now, spawn},
    recorder::{Recorder, TabId, is_debuggable},
    worker::{
        driver::{page_access::access_to, page_table::PageTable, permission, tasks::Tasks},
        recording::Recording,
    },
};

pub fn apply_caller_policy(recording: &mut Recording, caller_policy: CallerPolicy) {
    recording.session.driving.set_caller_policy(caller_policy, now());
    reconcile(recording);
}

/// Runs in every round, so it borrows `session.driving` mutably only if there is something to change.
pub fn reconcile(recording: &mut Recording) {
    let clients = recording.debugger.clients();
    if clients.is_empty() {
        return set_client_tabs(recording, BTreeSet::new());
    }
    let Some(recorder) = recording.session.main.recorder.as_ref() else { return };
    let availability = availability(recording, recorder);
    let sites = SiteAccess::new(&recording.session.driving, &recording.settings.grants, recording.settings.rules());
    let driving = &mut recording.session.driving;

    let with_url_and_title = |tab| (tab, recorder.page_of(tab).unwrap_or_default());
    // To clients, a page that a run has taken is closed.
    let pages: Vec<_> = driving
        .pages
        .iter()
        .filter(|page| page.owner == Owner::Profile)
        .map(|page| with_url_and_title(page.tab))
        .collect();
    for (tab, [url, _]) in &pages {
        let is_driven = driving.page(*tab).is_some_and(|page| page.is_active && page.was_driven);
        if !is_driven && is_debuggable(url) && sites.access(url) == Access::Open {
            driving.activate_page(*tab);
        }
    }

    let client_tabs = clients.with(|mux| {
        let is_open_to_clients = |tab| driving.page(tab).is_some_and(|page| page.is_active);
        let tabs = pages.iter().map(|(tab, _)| *tab);
        let offered = tabs.filter(|&tab| is_open_to_clients(tab) || mux.sessions.is_attached_to(tab)).collect();
        mux.tabs.set_offered(offered);
        for (tab, [url, title]) in pages {
            if let Some(targets) = mux.tabs.get_mut(tab) {
                targets.complete_page_info(url, title);
            }
        }
        mux.sites = sites;
        mux.availability = availability;
        mux.sync_targets();
        mux.tabs.offered().filter(|&tab| mux.sessions.is_attached_to(tab)).collect()
    });
    set_client_tabs(recording, client_tabs);
}

fn set_client_tabs(recording: &mut Recording, tabs: BTreeSet<TabId>) {
    if recording.session.driving.client_tabs != tabs {
        recording.session.driving.client_tabs = tabs;
    }
}

fn availability(recording: &Recording, recorder: &Recorder) -> Availability {
    match recording.check_takes_steps(Owner::Profile) {
        Err(error) if recorder.pause_reason().is_some() => Availability::Paused(error),
        _ if recorder.session_id().is_none() || recorder.is_stopping() => Availability::NotRecording,
        _ => Availability::Recording,
    }
}

/// In a browser that Tabtrace launched, any tab that loads a web page becomes a page for clients. In the user's browser,
/// a pop-up may have loaded without its request being held, and the user is then asked about its origin.
pub fn handle_page_load(recording: &mut Recording, pages: &mut PageTable, tasks: &Tasks, tab: TabId, url: &str) {
    if recording.debugger.clients().is_empty()
        || recording.session.driving.run_in(tab).is_some()
        || !url.starts_with("http")
    {
        return;
    }
    let is_scratch =
        recording.debugger.cdp_events().if_listening(tab, |listener| listener.activity.is_scratch) == Some(true);
    if !recording.session.driving.needs_grants() && !is_scratch {
        recording.session.driving.add(tab, None, Provenance::Found);
    }
    if recording.session.driving.page(tab).is_some_and(|page| page.provenance == Provenance::Opened)
        && let Access::Ask(origin) = access_to(recording, tab, url)
    {
        let caller = pages.caller_in(recording, pages.opener_of(tab).unwrap_or(tab));
        let task = tasks.handle_for_page(Owner::Profile, pages.state_of(recording, tab), caller);
        spawn(async move { drop(permission::request_origin(&task, &origin).await) });
    }
}
