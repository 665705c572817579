//! Routing the debugger's events to the sessions that have asked for them and may see them. A page can send a flood of
//! events, so an event is parsed only if it has to be changed.

use super::{
    CdpClients, access, interception::PausedRequest, multiplexer::Multiplexer, screencast, sessions::TargetRef,
};
use crate::{
    platform::{RawJson, sleep, spawn},
    recorder::TabId,
};

/// A new frame or worker is resumed after this long, even if a client has not finished setting it up.
const SETUP_TIMEOUT_MS: i64 = 10_000;

/// Returns true if the event paused a request, a new frame or a new worker, and the caller must not resume it.
pub fn route(clients: &CdpClients, tab: TabId, child: Option<String>, method: &str, params: &RawJson) -> bool {
    let (has_client, is_visible) = clients.with(|mux| {
        let has_client = mux.sessions.is_attached_to(tab);
        let targets = mux.tabs.get_or_add(tab);
        // The check comes before the update, because it needs to know the script contexts as they were.
        let is_visible =
            has_client && access::events::is_visible(child.as_deref(), method, params, targets, &mux.sites);
        if targets.update(child.as_deref(), method, params) {
            // If the page has gone to an inaccessible site, this ends its sessions before they could be sent its URL.
            mux.sync_targets();
        }
        (has_client, is_visible)
    });
    if method == "Target.attachedToTarget" {
        return keep_paused_if_awaited(clients, TargetRef::Page(tab, params.read("sessionId")));
    }
    if !has_client {
        return false;
    }
    let target = TargetRef::Page(tab, child);
    let parse = || params.parse().unwrap_or_default();
    match method {
        "Fetch.requestPaused" | "Fetch.authRequired" => {
            let request = PausedRequest::new(target, parse(), method == "Fetch.authRequired");
            return clients.with(|Multiplexer { interceptor, sessions, tabs, sites, .. }| {
                interceptor.handle_paused(request, sessions, tabs, sites)
            });
        }
        "Page.screencastFrame" => {
            clients.with(|mux| mux.screencasts.queue_frame(&target, params));
            screencast::send_ready_frames(clients);
        }
        _ if is_visible => clients.with(|mux| {
            send_to_subscribers(mux, tab, &target, method, params);
            if method == "Page.downloadWillBegin" {
                mux.downloads.handle_start(tab, &parse(), &mux.sessions, &mux.sites);
            } else if method == "Page.downloadProgress"
                && let Some(ended) = mux.downloads.handle_progress(tab, parse(), &mux.sessions)
            {
                spawn(ended.report(clients.clone()));
            }
        }),
        _ => {}
    }
    false
}

fn keep_paused_if_awaited(clients: &CdpClients, target: TargetRef) -> bool {
    if !clients.with(|mux| mux.tabs.keep_paused_if_awaited(&target)) {
        return false;
    }
    let clients = clients.clone();
    spawn(async move {
        sleep(SETUP_TIMEOUT_MS).await;
        clients.with(|mux| mux.tabs.resume(&target));
    });
    true
}

fn send_to_subscribers(mux: &mut Multiplexer, tab: TabId, target: &TargetRef, method: &str, params: &RawJson) {
    let mut params_json = None;
    if method.starts_with("Network.")
        && !mux.sites.is_unrestricted()
        && let Some(targets) = mux.tabs.get_mut(tab)
    {
        targets.note_request(params);
        params_json = access::events::strip_if_inaccessible(method, params, targets, &mux.sites);
    }
    for key in mux.sessions.keys_where(|session| session.target == *target) {
        if mux.settings.wants_event(key, method, params) {
            mux.sessions.send_event(key, method, params_json.get_or_insert_with(|| params.to_json_text()));
        }
    }
}
