//! A client's session with one target: what it has switched on there, and taking that back without harm to the others.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tabtrace_schema::cdp::ClientId;

use super::{CdpClients, Hub, downloads::Wish, screencast::Viewer};
use crate::{
    cdp::{Interception, TargetFilter, settings},
    recorder::TabId,
    traffic::Stream,
};
use crate::{worker::debugger::set_stream, worker::driver::commands::send};

/// The recorder has these on in every tab, so a client's `disable` ends only its own events.
const RECORDERS_DOMAINS: &[&str] = &["Runtime", "Log", "Network", "Page"];

pub type Key = u64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aim {
    Browser,
    /// What holds a page. Puppeteer reaches pages only through it.
    Tab(TabId),
    /// With the debugger's session, a cross-process frame or a worker of that page.
    Page(TabId, Option<String>),
}

pub struct Session {
    pub client: ClientId,
    pub aim: Aim,
    /// The session that was told of this one, and the id of the target.
    pub parent: Option<(Key, String)>,
    /// With what it has been told of each target, by id.
    pub discovery: Option<(TargetFilter, BTreeMap<String, Value>)>,
    pub auto_attach: Option<AutoAttach>,
    pub domains: BTreeSet<String>,
    /// The last parameters of each of `cdp::settings`.
    pub settings: BTreeMap<&'static str, Value>,
    pub scripts: Vec<String>,
    pub bindings: BTreeSet<String>,
    pub interception: Option<Interception>,
    pub viewer: Option<Viewer>,
    pub downloads: Option<Wish>,
}

pub struct AutoAttach {
    pub filter: TargetFilter,
    /// A new frame or worker waits for the client's word before it runs.
    pub waits: bool,
    /// A target that the client has let go of is not attached again.
    pub done: BTreeSet<Aim>,
}

pub fn name(key: Key) -> String {
    format!("{key:032X}")
}

impl Aim {
    pub fn tab(&self) -> Option<TabId> {
        match self {
            Self::Browser => None,
            Self::Tab(tab) | Self::Page(tab, _) => Some(*tab),
        }
    }

    pub fn send(&self, method: &str, params: Value) {
        if let Self::Page(tab, child) = self {
            send(*tab, child.as_deref(), method, params);
        }
    }
}

impl CdpClients {
    pub fn is_in(&self, tab: TabId) -> bool {
        self.with(|hub| hub.is_in(tab))
    }

    /// After a command of Tabtrace's own has overwritten them.
    pub fn restore_settings(&self, tab: TabId) {
        self.with(|hub| {
            for session in hub.sessions.values().filter(|session| session.aim.tab() == Some(tab)) {
                session.settings.iter().for_each(|(method, params)| session.aim.send(method, params.clone()));
            }
        });
    }
}

impl Hub {
    pub(super) fn is_in(&self, tab: TabId) -> bool {
        self.sessions.values().any(|session| session.aim.tab() == Some(tab))
    }

    pub(super) fn add_session(&mut self, client: ClientId, aim: Aim, parent: Option<(Key, String)>) -> Key {
        let (discovery, auto_attach, domains, settings, scripts, bindings, interception, viewer, downloads) =
            Default::default();
        self.last_key += 1;
        let session = Session {
            client,
            aim,
            parent,
            discovery,
            auto_attach,
            domains,
            settings,
            scripts,
            bindings,
            interception,
            viewer,
            downloads,
        };
        self.sessions.insert(self.last_key, session);
        self.last_key
    }

    /// With no name, the client's session with the browser.
    pub(super) fn session_named(&self, client: ClientId, name: Option<&str>) -> Option<(Key, Aim)> {
        let key = name.map_or(Some(self.clients.get(&client)?.root), |name| Key::from_str_radix(name, 16).ok())?;
        self.sessions.get(&key).filter(|session| session.client == client).map(|session| (key, session.aim.clone()))
    }

    pub(super) fn sessions_at<'a>(&'a self, aim: &'a Aim) -> impl DoubleEndedIterator<Item = (Key, &'a Session)> {
        self.sessions.iter().filter(move |(_, session)| session.aim == *aim).map(|(&key, session)| (key, session))
    }

    pub(super) fn change<T>(&mut self, key: Key, act: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.sessions.get_mut(&key).map(act)
    }

    /// Ends it with those below it, and leaves the page as if it had never been.
    pub(super) fn end_session(&mut self, key: Key) {
        let is_below = |session: &Session| session.parent.as_ref().is_some_and(|(parent, _)| *parent == key);
        let below: Vec<_> =
            self.sessions.iter().filter(|(_, session)| is_below(session)).map(|(&key, _)| key).collect();
        below.into_iter().for_each(|key| self.end_session(key));
        let Some(session) = self.sessions.remove(&key) else { return };
        let aim = &session.aim;
        if session.interception.is_some() {
            self.release_requests(key);
            let (method, params) = self.interception_at(aim);
            aim.send(method, params);
        }
        session.settings.keys().for_each(|setting| self.fall_back(aim, setting));
        session.domains.iter().for_each(|domain| self.release_domain(aim, domain));
        session.bindings.iter().for_each(|name| self.release_binding(aim, name));
        for identifier in &session.scripts {
            aim.send("Page.removeScriptToEvaluateOnNewDocument", json!({ "identifier": identifier }));
        }
        self.let_run(aim, Some(key));
        if let Some((parent, target)) = session.parent {
            let params = json!({ "sessionId": name(key), "targetId": target });
            self.emit(parent, "Target.detachedFromTarget", &params.to_string());
        }
    }

    /// What some user of the target still wants of a setting.
    pub(super) fn standing_value<'a>(&'a self, aim: &'a Aim, setting: &str) -> Option<&'a Value> {
        let wanted = self.sessions_at(aim).rev().find_map(|(_, other)| other.settings.get(setting));
        let named = aim.tab().and_then(|tab| self.mirrors.get(&tab)?.viewport.as_ref());
        wanted.or(named.filter(|_| setting == "Emulation.setDeviceMetricsOverride"))
    }

    /// Gives a setting that value, or else the browser's own.
    pub(super) fn fall_back(&self, aim: &Aim, setting: &str) {
        match self.standing_value(aim, setting) {
            Some(params) => aim.send(setting, params.clone()),
            None => settings::undo(setting).into_iter().for_each(|(method, params)| aim.send(method, params)),
        }
    }

    pub(super) fn release_domain(&self, aim: &Aim, domain: &str) {
        match aim {
            _ if self.sessions_at(aim).any(|(_, other)| other.domains.contains(domain)) => {}
            // With the recorder's bounds on what the page keeps of bodies.
            Aim::Page(tab, child) if domain == "Network" => set_stream(*tab, child.as_deref(), Stream::Network, true),
            _ if RECORDERS_DOMAINS.contains(&domain) => {}
            _ => aim.send(&format!("{domain}.disable"), json!({})),
        }
    }

    pub(super) fn release_binding(&self, aim: &Aim, name: &str) {
        if !self.sessions_at(aim).any(|(_, other)| other.bindings.contains(name)) {
            aim.send("Runtime.removeBinding", json!({ "name": name }));
        }
    }
}
