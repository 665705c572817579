//! CDP clients. The browser gives an extension one debugger session for each tab and none for itself, so this plays the
//! browser's part, and gives each client sessions of its own on top of the shared one.
//!
//! Messages pass beside the worker's loop, which only hands over what the access rule needs.

mod admission;
mod browser;
mod cookies;
mod downloads;
mod events;
mod fetch;
mod forward;
mod mirror;
mod screencast;
mod session;
mod targets;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use futures_channel::mpsc::{UnboundedReceiver, UnboundedSender};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tabtrace_schema::{
    Error, Result,
    cdp::{ClientId, Command, FromClient, ToClient, cut, fault},
    wire::ToDaemon,
};

pub use self::admission::{handle_page_load, reconcile};
use self::{
    fetch::Held,
    mirror::Mirror,
    session::{Aim, Key, Session},
};
use crate::{cdp::Reach, recorder::TabId};
use crate::{
    platform::RawJson,
    worker::driver::DriverEvent,
    worker::driver::tasks::{Caller, TaskHandle},
    worker::errors::{cancelled, invalid},
    worker::host_connection::HostLink,
};

/// Chrome takes 64 MiB in a message to the host, and escaping can double a text.
const PART_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub struct CdpClients(Rc<RefCell<Hub>>);

#[derive(Default)]
struct Hub {
    clients: HashMap<ClientId, Client>,
    /// Oldest first.
    sessions: BTreeMap<Key, Session>,
    last_key: Key,
    /// Of every tab that has the debugger, since a client may come at any time.
    mirrors: BTreeMap<TabId, Mirror>,
    /// The tabs that callers may have.
    pages: BTreeSet<TabId>,
    /// Those that a client has told to close.
    closing: BTreeSet<TabId>,
    reach: Reach,
    standing: Standing,
    held: HashMap<String, Held>,
    /// The requests whose response a session has asked to be shown as well.
    awaited_responses: HashMap<String, Key>,
    /// Each with its address, its start and its last event, until its file is looked for.
    ended_downloads: Vec<(String, i64, Value)>,
    /// The browser's ids of the downloads that have been handed over.
    downloads_taken: BTreeSet<i64>,
    /// A client has used a page since the loop last asked.
    was_used: bool,
    /// When a client's command last had new tabs guarded.
    guarded_at: i64,
}

/// Whether pages can be used now.
#[derive(Clone, Default, PartialEq)]
enum Standing {
    #[default]
    Recorded,
    /// The recording has ended. The next use begins one.
    Unrecorded,
    /// A run has the profile to itself.
    Displaced,
    Paused(Error),
}

struct Client {
    link: HostLink,
    /// Its session with the browser itself.
    root: Key,
    queue: UnboundedSender<FromClient>,
    caller: Caller,
    /// The session of each command that has no answer yet.
    unanswered: HashMap<i64, Option<String>>,
}

/// Where an answer goes.
#[derive(Clone, Copy)]
struct Asker {
    client: ClientId,
    id: i64,
    key: Key,
}

impl CdpClients {
    fn with<T>(&self, act: impl FnOnce(&mut Hub) -> T) -> T {
        act(&mut self.0.borrow_mut())
    }

    pub fn is_empty(&self) -> bool {
        self.with(|hub| hub.clients.is_empty())
    }

    pub fn receive(&self, client: ClientId, message: FromClient) {
        self.with(|hub| {
            let Some(client) = hub.clients.get_mut(&client) else { return };
            match &message {
                FromClient::Command(command) => drop(client.unanswered.insert(command.id, command.session.clone())),
                FromClient::Gone => client.caller.cancellation.cancel(cancelled()),
                _ => {}
            }
            client.queue.unbounded_send(message).ok();
        });
    }

    /// Whether a client has used a page since this was last asked, or waits for one. Being connected is no activity.
    pub fn take_activity(&self) -> bool {
        self.with(|hub| {
            std::mem::take(&mut hub.was_used) || hub.clients.values().any(|client| !client.unanswered.is_empty())
        })
    }

    /// The client that attached to the tab last.
    pub fn caller_in(&self, tab: TabId) -> Option<Caller> {
        self.with(|hub| {
            let session = hub.sessions.values().rfind(|session| session.aim.tab() == Some(tab))?;
            Some(hub.clients.get(&session.client)?.caller.clone())
        })
    }

    /// Ends every connection. What is unanswered fails with the reason, and no navigation that a client holds goes on.
    pub fn dismiss(&self, reason: &Error) {
        self.with(|hub| {
            hub.abort_departures();
            for (id, client) in std::mem::take(&mut hub.clients) {
                client.caller.cancellation.cancel(reason.clone());
                for (call, session) in &client.unanswered {
                    client.post(id, reply_text(*call, session.as_deref(), "error", &fault(reason).to_string()));
                }
                client.link.send(&ToDaemon::Client { client: id, message: ToClient::Dismissed(reason.clone()) });
                hub.end_session(client.root);
            }
        });
    }
}

impl TaskHandle {
    fn hub<T>(&self, act: impl FnOnce(&mut Hub) -> T) -> T {
        self.cdp_events.clients.with(act)
    }

    /// Takes one client's commands in order, until it has gone. Driving does not fall idle meanwhile.
    async fn serve_client(self, client: ClientId, mut messages: UnboundedReceiver<FromClient>) {
        let mut begun = String::new();
        while let Some(message) = messages.next().await {
            match message {
                FromClient::Part(text) => begun.push_str(&text),
                FromClient::Command(mut command) => {
                    command.params.insert_str(0, &std::mem::take(&mut begun));
                    self.take_command(client, command).await;
                }
                FromClient::Terms(terms) => {
                    drop(self.with_state(|state| admission::renew_terms(&mut state.recording, terms)).await)
                }
                FromClient::Gone => break,
            }
        }
        self.hub(|hub| hub.clients.remove(&client).into_iter().for_each(|client| hub.end_session(client.root)));
        self.send(DriverEvent::ClientLeft);
    }

    async fn take_command(&self, client: ClientId, Command { id, session, method, params }: Command) {
        let Some((key, aim)) = self.hub(|hub| hub.session_named(client, session.as_deref())) else {
            return self.hub(|hub| hub.answer_gone(Asker { client, id, key: 0 }));
        };
        if self.caller.cancellation.check().is_err() {
            return;
        }
        let asker = Asker { client, id, key };
        let outcome = match (RawJson::from_json_text(&params).filter(RawJson::is_object), aim) {
            (None, _) => Err(invalid("A command's `params` are an object.")),
            (Some(params), Aim::Page(tab, child)) if !browser::is_answered_here(&method) => {
                self.page_command(forward::Call { asker, tab, child, method, params }).await
            }
            (Some(params), aim) => self.browser_command(asker, aim, method, params),
        };
        outcome.unwrap_or_else(|error| self.hub(|hub| hub.answer(asker, Err(error))));
    }
}

impl Client {
    fn post(&self, client: ClientId, text: String) {
        let send = |message| self.link.send(&ToDaemon::Client { client, message });
        if text.len() <= PART_BYTES {
            return send(ToClient::Message(text));
        }
        let (parts, last) = cut(&text, PART_BYTES);
        parts.into_iter().for_each(|part| send(ToClient::Part(part.into())));
        send(ToClient::Message(last.into()));
    }
}

impl Hub {
    fn answer(&mut self, asker: Asker, outcome: Result<Value>) {
        match outcome {
            Ok(result) => self.answer_with(asker, "result", &result.to_string()),
            Err(error) => self.answer_with(asker, "error", &fault(&error).to_string()),
        }
    }

    /// In Chrome's words, which clients know.
    fn answer_gone(&mut self, asker: Asker) {
        self.answer_with(asker, "error", r#"{"code":-32001,"message":"Session with given id not found."}"#);
    }

    fn answer_with(&mut self, asker: Asker, field: &str, json: &str) {
        let Some(client) = self.clients.get_mut(&asker.client) else { return };
        let Some(session) = client.unanswered.remove(&asker.id) else { return };
        client.post(asker.client, reply_text(asker.id, session.as_deref(), field, json));
    }

    /// Sends a session an event, whose parameters are JSON text.
    fn emit(&self, key: Key, method: &str, params: &str) {
        let Some(session) = self.sessions.get(&key) else { return };
        let Some(client) = self.clients.get(&session.client) else { return };
        let to = if key == client.root { String::new() } else { format!(r#","sessionId":"{}""#, session::name(key)) };
        client.post(session.client, format!(r#"{{"method":"{method}","params":{params}{to}}}"#));
    }
}

fn reply_text(id: i64, session: Option<&str>, field: &str, json: &str) -> String {
    let to = session.map(|session| format!(r#","sessionId":{}"#, json!(session))).unwrap_or_default();
    format!(r#"{{"id":{id},"{field}":{json}{to}}}"#)
}

fn text_of(object: &RawJson) -> String {
    object.to_json_text()
}

fn value_of(object: &RawJson) -> Value {
    object.parse_large().unwrap_or_default()
}
