//! The connected clients and their sessions, and sending replies and events to them.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
};

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    cdp::{ClientId, FromClient, fault},
};

use super::client::{Client, ReplyJson};
use crate::{
    cdp::{methods, protocol::Request},
    platform::{RawJson, cdp_send, platform},
    recorder::TabId,
    worker::driver::tasks::Caller,
};

/// JSON-RPC's code for an unknown method.
const METHOD_NOT_FOUND: i64 = -32601;

/// A newer session has a greater key. The key's `Display` form is the `sessionId` that the client sees.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SessionKey(u64);

/// What a session is attached to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TargetRef {
    Browser,
    /// The target that contains a page. Puppeteer reaches pages only through it.
    Tab(TabId),
    /// The tab's page or, with the id of a debugger session, one of the page's cross-process frames or workers.
    Page(TabId, Option<String>),
}

pub struct ClientSession {
    pub client: ClientId,
    pub target: TargetRef,
    /// `None` for the session that a client begins with.
    pub parent: Option<AttachedThrough>,
}

/// The session that was sent `Target.attachedToTarget` for another, and the `targetId` in that event.
pub struct AttachedThrough {
    pub session: SessionKey,
    pub target_id: String,
}

/// The command that a reply is for.
#[derive(Clone, Copy)]
pub struct ReplyTo {
    pub client: ClientId,
    pub command_id: i64,
}

#[derive(Default)]
pub struct Sessions {
    clients: HashMap<ClientId, Client>,
    sessions: BTreeMap<SessionKey, ClientSession>,
    last_key: SessionKey,
}

impl fmt::Display for SessionKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032X}", self.0)
    }
}

impl TargetRef {
    pub fn tab(&self) -> Option<TabId> {
        match self {
            Self::Browser => None,
            Self::Tab(tab) | Self::Page(tab, _) => Some(*tab),
        }
    }

    /// Sends one of Tabtrace's own requests and ignores the reply. Only a `Page` has a debugger session to send it to.
    pub fn send(&self, request: impl Request) {
        if let Self::Page(tab, child) = self {
            cdp_send(*tab, child.as_deref(), request);
        }
    }

    /// The same for a request whose method or parameters come from a client.
    pub fn send_untyped(&self, method: &str, params: &Value) {
        if let Self::Page(tab, child) = self {
            drop(platform().send_cdp(*tab, child.as_deref(), method, &RawJson::from_value(params)));
        }
    }
}

impl Sessions {
    pub fn add_client(&mut self, id: ClientId, with_browser_session: impl FnOnce(SessionKey) -> Client) {
        let key = self.add(ClientSession { client: id, target: TargetRef::Browser, parent: None });
        self.clients.insert(id, with_browser_session(key));
    }

    /// The client's sessions remain until the caller ends them.
    pub fn remove_client(&mut self, id: ClientId) -> Option<Client> {
        self.clients.remove(&id)
    }

    pub fn remove_all_clients(&mut self) -> Vec<Client> {
        self.clients.drain().map(|(_, client)| client).collect()
    }

    pub fn has_clients(&self) -> bool {
        !self.clients.is_empty()
    }

    pub fn has_unanswered_command(&self) -> bool {
        self.clients.values().any(Client::has_unanswered_command)
    }

    pub fn client(&self, id: ClientId) -> Option<&Client> {
        self.clients.get(&id)
    }

    pub fn client_of(&self, key: SessionKey) -> Option<&Client> {
        self.client(self.get(key)?.client)
    }

    pub fn add(&mut self, session: ClientSession) -> SessionKey {
        self.last_key.0 += 1;
        self.sessions.insert(self.last_key, session);
        self.last_key
    }

    pub fn remove(&mut self, key: SessionKey) -> Option<ClientSession> {
        self.sessions.remove(&key)
    }

    pub fn get(&self, key: SessionKey) -> Option<&ClientSession> {
        self.sessions.get(&key)
    }

    /// Looks up a `sessionId` among the client's own sessions. No id means the client's session with the browser.
    pub fn find(&self, client: ClientId, session_id: Option<&str>) -> Option<(SessionKey, &ClientSession)> {
        let key = match session_id {
            Some(id) => SessionKey(u64::from_str_radix(id, 16).ok()?),
            None => self.client(client)?.browser_session,
        };
        Some((key, self.get(key).filter(|session| session.client == client)?))
    }

    /// Oldest first.
    pub fn keys_where(&self, matches: impl Fn(&ClientSession) -> bool) -> Vec<SessionKey> {
        self.sessions.iter().filter(|(_, session)| matches(session)).map(|(&key, _)| key).collect()
    }

    pub fn is_attached_to(&self, tab: TabId) -> bool {
        self.sessions.values().any(|session| session.target.tab() == Some(tab))
    }

    pub fn last_caller_in(&self, tab: TabId) -> Option<Caller> {
        let session = self.sessions.values().rfind(|session| session.target.tab() == Some(tab))?;
        Some(self.client(session.client)?.caller.clone())
    }

    pub fn receive(&mut self, id: ClientId, message: FromClient) {
        if let Some(client) = self.clients.get_mut(&id) {
            client.receive(message);
        }
    }

    pub fn send_event(&self, key: SessionKey, method: &str, params_json: &str) {
        if let Some(client) = self.client_of(key) {
            client.send_event(key, method, params_json);
        }
    }

    pub fn reply(&mut self, to: ReplyTo, outcome: Result<Value>) {
        match outcome {
            Ok(result) => self.reply_with_json(to, ReplyJson::Result(result.to_string())),
            Err(error) => self.reply_with_json(to, ReplyJson::Error(fault(&error).to_string())),
        }
    }

    /// The error is Chrome's own, word for word, because clients recognise it.
    pub fn reply_session_not_found(&mut self, to: ReplyTo) {
        let error = r#"{"code":-32001,"message":"Session with given id not found."}"#;
        self.reply_with_json(to, ReplyJson::Error(error.into()));
    }

    pub fn reply_unsupported(&mut self, to: ReplyTo, method: &str) {
        let mut error = fault(&Error::new(ErrorCode::NotPermitted, methods::why_unsupported(method)));
        error["code"] = json!(METHOD_NOT_FOUND);
        self.reply_with_json(to, ReplyJson::Error(error.to_string()));
    }

    pub fn reply_with_json(&mut self, to: ReplyTo, body: ReplyJson) {
        if let Some(client) = self.clients.get_mut(&to.client) {
            client.reply(to.command_id, &body);
        }
    }
}
