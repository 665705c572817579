//! Serving CDP clients such as Playwright and Puppeteer.
//!
//! Chrome gives an extension one debugger session for each tab, and none for the browser itself. This module answers in
//! the browser's place, and multiplexes the clients' sessions onto each tab's one session. For speed, messages do not go
//! through the worker's loop: `reconcile.rs` copies what they need to know from the worker's state in each round.
//!
//! - A command enters in `connection.rs`, and goes to `target_domain.rs`, `browser_commands.rs` or `page_commands.rs`.
//! - An event enters in `events.rs`.
//! - `access/` decides what a client may see and do.
//! - `multiplexer.rs` lists the components that hold the state.

mod access;
mod admission;
mod browser_commands;
mod client;
mod connection;
mod cookies;
mod downloads;
mod events;
mod interception;
mod multiplexer;
mod page_commands;
mod reconcile;
mod screencast;
mod sessions;
mod shared_settings;
mod tab_targets;
mod tabs;
mod target_domain;

use std::{cell::RefCell, rc::Rc};

use serde_json::Value;
use tabtrace_schema::{
    Error,
    cdp::{ClientId, FromClient},
};

use self::{multiplexer::Multiplexer, sessions::TargetRef};
use crate::{platform::RawJson, recorder::TabId, worker::driver::tasks::Caller};

pub use self::reconcile::{handle_page_load, reconcile};

/// The rest of the worker's handle to the clients. Clones share their state.
#[derive(Clone, Default)]
pub struct CdpClients(Rc<RefCell<Multiplexer>>);

impl CdpClients {
    fn with<T>(&self, act: impl FnOnce(&mut Multiplexer) -> T) -> T {
        act(&mut self.0.borrow_mut())
    }

    pub fn is_empty(&self) -> bool {
        self.with(|mux| !mux.sessions.has_clients())
    }

    pub fn is_attached_to(&self, tab: TabId) -> bool {
        self.with(|mux| mux.sessions.is_attached_to(tab))
    }

    pub fn has_screencast_of(&self, tab: TabId) -> bool {
        self.with(|mux| mux.screencasts.includes(&TargetRef::Page(tab, None)))
    }

    /// The caller of the client that attached to the tab last.
    pub fn caller_in(&self, tab: TabId) -> Option<Caller> {
        self.with(|mux| mux.sessions.last_caller_in(tab))
    }

    /// Returns true if a client has used a page since the last call, or is waiting for a reply. Merely being connected
    /// does not count.
    pub fn take_activity(&self) -> bool {
        self.with(|mux| std::mem::take(&mut mux.has_used_page) || mux.sessions.has_unanswered_command())
    }

    /// Queues a message for the task that serves the client.
    pub fn receive(&self, client: ClientId, message: FromClient) {
        self.with(|mux| mux.sessions.receive(client, message));
    }

    /// Ends every connection. Unanswered commands fail with `reason`, and navigations that a client has paused are aborted.
    pub fn disconnect_all(&self, reason: &Error) {
        self.with(|mux| mux.disconnect_all(reason));
    }

    pub fn handle_debugger_attached(&self, tab: TabId, target_info: Value) {
        self.with(|mux| {
            mux.tabs.get_or_add(tab).set_page_info(target_info);
            mux.sync_targets();
        });
    }

    pub fn handle_debugger_detached(&self, tab: TabId) {
        self.with(|mux| mux.forget_tab(tab));
    }

    /// Returns true if the event paused a request, a new frame or a new worker, and resuming it is left to this module.
    pub fn handle_event(&self, tab: TabId, child: Option<String>, method: &str, params: &RawJson) -> bool {
        events::route(self, tab, child, method, params)
    }

    /// Takes the worker's decision on a request for a document. Returns true if continuing the request is left to this
    /// module, because clients may want to intercept it.
    pub fn handle_checked_request(&self, request_id: &str, is_allowed: bool) -> bool {
        self.with(|Multiplexer { interceptor, sessions, tabs, sites, .. }| {
            if !is_allowed {
                interceptor.forget_request(request_id);
            }
            interceptor.offer(request_id, sessions, tabs, sites)
        })
    }

    /// Notes the viewport from `pages open --viewport`, which the page returns to when a client's own is undone.
    pub fn set_viewport(&self, tab: TabId, metrics: Option<Value>) {
        self.with(|mux| mux.settings.set_default_viewport(tab, metrics));
    }

    /// Applies the clients' settings again, after one of Tabtrace's own commands has overwritten them.
    pub fn restore_settings(&self, tab: TabId) {
        self.with(|mux| mux.settings.restore(tab));
    }
}
