//! The state that all clients share, and the changes that concern several of its components.

use tabtrace_schema::{Error, cdp::ClientId};

use super::{
    access::SiteAccess,
    downloads::DownloadTracker,
    interception::Interceptor,
    screencast::Screencasts,
    sessions::{SessionKey, Sessions},
    shared_settings::SharedSettings,
    tabs::ClientTabs,
    target_domain::{self, TargetSubscriptions},
};
use crate::recorder::TabId;

#[derive(Default)]
pub struct Multiplexer {
    pub sessions: Sessions,
    pub tabs: ClientTabs,
    pub sites: SiteAccess,
    pub availability: Availability,

    // Each of these keeps something for each session, and is told when a session ends.
    pub target_subscriptions: TargetSubscriptions,
    pub settings: SharedSettings,
    pub interceptor: Interceptor,
    pub downloads: DownloadTracker,
    pub screencasts: Screencasts,

    /// True if a client has used a page since the loop last asked.
    pub has_used_page: bool,
    /// When a client's command last renewed the new tab guard.
    pub guard_renewed_at: i64,
}

/// Whether clients can use pages at the moment.
#[derive(Clone, Default, PartialEq)]
pub enum Availability {
    #[default]
    Recording,
    /// The recording has ended. The next use of a page starts another.
    NotRecording,
    /// The recording is paused, and using a page fails with this error.
    Paused(Error),
}

impl Multiplexer {
    /// Ends the sessions whose targets are gone or inaccessible, and tells the others of new and changed targets. Call
    /// this after anything that may have changed a target.
    pub fn sync_targets(&mut self) {
        if !self.sessions.has_clients() {
            return;
        }
        let targets = target_domain::list_targets(&self.tabs, &self.sites);
        for key in self.sessions.keys_where(|session| targets.iter().all(|it| it.target != session.target)) {
            self.end_session(key);
        }
        self.target_subscriptions.notify(&targets, &mut self.sessions, &mut self.tabs);
    }

    /// Ends a session and the sessions that were attached through it, and undoes what they changed in their pages.
    pub fn end_session(&mut self, key: SessionKey) {
        for child in self.sessions.keys_where(|session| session.parent.as_ref().is_some_and(|it| it.session == key)) {
            self.end_session(child);
        }
        let Some(session) = self.sessions.remove(key) else { return };
        self.target_subscriptions.remove_session(key);
        self.interceptor.remove_session(key, &self.sessions, &self.tabs, &self.sites);
        self.settings.remove_session(key);
        self.downloads.unsubscribe(key);
        self.screencasts.stop(key);
        self.tabs.stop_waiting_for(&session.target, key);
        if let Some(parent) = session.parent {
            target_domain::report_detached(key, &parent, &self.sessions);
        }
    }

    pub fn remove_client(&mut self, id: ClientId) {
        if let Some(client) = self.sessions.remove_client(id) {
            self.end_session(client.browser_session);
        }
    }

    pub fn disconnect_all(&mut self, reason: &Error) {
        self.interceptor.abort_navigations();
        for client in self.sessions.remove_all_clients() {
            client.fail_commands_and_close(reason);
            self.end_session(client.browser_session);
        }
    }

    pub fn forget_tab(&mut self, tab: TabId) {
        self.tabs.remove(tab);
        self.interceptor.forget_tab(tab);
        self.downloads.forget_tab(tab);
        self.settings.set_default_viewport(tab, None);
        self.sync_targets();
    }
}
