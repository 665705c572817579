//! What a held event still needs from the browser: its body, or its stack as the page's source maps give it.

use tabtrace_schema::traffic::ResolvedStack;

use super::{Recorder, TabId, held_traffic::HeldItem};
use crate::{
    source_maps::{MapAccess, StackJob},
    traffic::{BodyRequest, StackRequest, cdp::FetchedBody},
};

/// After this time an error is released with its stack as it is.
const STACK_WAIT_MS: i64 = 4000;
/// The same while someone waits: at Stop, and in a driven tab, where a command reports the errors that it caused.
const HURRIED_STACK_WAIT_MS: i64 = 700;

impl Recorder {
    /// The bodies to fetch from the browser, each with its tab and the id to hand to `body_fetched`.
    pub fn take_body_requests(&mut self) -> Vec<(String, TabId, BodyRequest)> {
        if let Some(stopped) = self.stopping.as_ref().map(|stopping| stopping.since) {
            for tab in self.tabs.keys().copied().collect::<Vec<_>>() {
                for traffic_event in self.network(tab).cut_off_unread(stopped) {
                    self.hold(tab, traffic_event, stopped);
                }
            }
        }
        let unasked = self.held.iter_mut().filter(|held| held.traffic_event.body.is_some() && !held.is_asked);
        let ask = |held: &mut HeldItem| {
            held.is_asked = held.traffic_event.may_fetch_body();
            Some((held.id.clone(), held.tab, held.traffic_event.body.clone().filter(|_| held.is_asked)?))
        };
        unasked.filter_map(ask).collect()
    }

    pub fn body_fetched(&mut self, id: &str, body: Option<FetchedBody>) {
        let (held_bytes, limit) = (self.held_bytes(), self.held_limit().body_bytes);
        let Some(held) = self.held.iter_mut().find(|held| held.id == id) else { return };
        let traffic_event = &mut held.traffic_event;
        // The wait for the body is over.
        if traffic_event.body.is_none() {
            return;
        }
        traffic_event.set_body(body);
        // The error pages of a hundred missing pictures must not crowd out the answer to a failed write.
        let room = if traffic_event.is_asset() { limit / 2 } else { limit };
        if held_bytes + traffic_event.text_bytes() > room {
            traffic_event.give_up_body();
        }
    }

    /// The body of a request that the page may never read to its end.
    pub fn unfinished_body(&self, tab: TabId, request_id: &str) -> Option<BodyRequest> {
        self.tabs.get(&tab)?.debugger_state.network.unfinished_body(request_id).cloned()
    }

    pub fn unread_body_fetched(&mut self, tab: TabId, request_id: &str, body: FetchedBody, now: i64) {
        let network = self.tabs.get_mut(&tab).map(|tab| &mut tab.debugger_state.network);
        let Some(mut traffic_event) = network.and_then(|network| network.finished_unread(request_id, body)) else {
            return;
        };
        if self.held_bytes() + traffic_event.text_bytes() > self.held_limit().body_bytes {
            traffic_event.give_up_body();
        }
        self.hold(tab, traffic_event, now);
    }

    /// The stacks to resolve, each with the id to hand to `stack_resolved`.
    pub fn take_stack_jobs(&mut self) -> Vec<(String, StackJob)> {
        let job = |held: &mut HeldItem| {
            let StackRequest { session, origin, has_debugger } = held.traffic_event.stack_request.clone()?;
            held.is_asked = true;
            let access = MapAccess::new(&origin, &self.tabs.get(&held.tab)?.url, self.rules.clone());
            let stack = held.traffic_event.stack.clone();
            Some((held.id.clone(), StackJob { tab: held.tab, session, stack, access, has_debugger }))
        };
        self.held.iter_mut().filter(|held| !held.is_asked).filter_map(job).collect()
    }

    pub fn stack_resolved(&mut self, id: &str, resolved: Option<ResolvedStack>) {
        let resolved = resolved.filter(|_| self.held_bytes() < self.held_limit().body_bytes);
        if let Some(held) = self.held.iter_mut().find(|held| held.id == id) {
            held.traffic_event.set_resolved(resolved);
        }
    }

    pub(super) fn give_up_overdue_stacks(&mut self, now: i64) {
        let is_stop_overdue = self.stopping.as_ref().is_some_and(|stop| now - stop.since >= HURRIED_STACK_WAIT_MS);
        for held in self.held.iter_mut().filter(|held| held.traffic_event.stack_request.is_some()) {
            let is_driven = self.tabs.get(&held.tab).is_some_and(|tab| tab.is_driven);
            let wait_ms = if is_driven { HURRIED_STACK_WAIT_MS } else { STACK_WAIT_MS };
            if is_stop_overdue || !(0..wait_ms).contains(&(now - held.arrived)) {
                held.traffic_event.stack_request = None;
            }
        }
    }

    /// Whether a body or a resolved stack has been asked for and is still to come.
    pub(super) fn awaits_body(&self) -> bool {
        let awaits = |held: &HeldItem| held.traffic_event.body.is_some() || held.traffic_event.stack_request.is_some();
        self.held.iter().any(|held| held.is_asked && awaits(held))
    }
}
