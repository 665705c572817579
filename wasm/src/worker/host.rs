//! The native port to the relay, and calls over it.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use futures_channel::oneshot;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tabtrace_schema::{
    Error, ErrorCode, HOST_NAME, Result, SessionSummary,
    wire::{DaemonRequest, Hello, ToDaemon, ToWorker, WorkerRequest},
};
use wasm_bindgen::JsCast;

use super::{
    driver::Clients,
    signals::{Signal, Signals},
};
use crate::{
    chrome::{self, Port, failure, from_js},
    driver::Cancellation,
    popup::HostState,
};

const CALL_WAIT_MS: i64 = 5000;
const COMMAND_WAIT_MS: i64 = 120_000;
/// A relay that is replaced fails once or twice. More than that is worth telling.
const QUIET_FAILURES: u32 = 3;

pub enum HostEvent {
    Message(ToWorker),
    Closed(Port, Option<String>),
    /// Time to connect, if there is no connection.
    Retry,
    /// Time to send again what the daemon refused.
    Resend,
    Recent(Result<Vec<SessionSummary>>),
}

pub struct Host {
    signals: Signals,
    clients: Clients,
    link: Option<Link>,
    pub state: HostState,
    failures: u32,
}

/// One connection. Its calls are answered beside the worker's loop, so the loop can wait for them.
#[derive(Clone)]
pub struct Link {
    port: Port,
    calls: Rc<RefCell<Calls>>,
}

#[derive(Default)]
struct Calls {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Value>>>,
    /// The daemon's page commands that have not been answered.
    commands: HashMap<u64, Cancellation>,
}

/// Tells the daemon if a call is given up before its reply.
struct PendingCall<'a> {
    link: &'a Link,
    id: u64,
}

impl Host {
    pub fn new(signals: Signals, clients: Clients) -> Self {
        Self { signals, clients, link: None, state: HostState::Connecting, failures: 0 }
    }

    pub fn link(&self) -> Option<&Link> {
        self.link.as_ref().filter(|_| self.state != HostState::Stopped)
    }

    /// The link, once the daemon has answered on it.
    pub fn welcomed_link(&self) -> Option<&Link> {
        self.link.as_ref().filter(|_| self.state == HostState::Connected)
    }

    pub fn has_port(&self) -> bool {
        self.link.is_some()
    }

    pub fn connect(&mut self, hello: Hello) {
        if let Some(old) = self.link.take() {
            self.clients.dismiss(&unavailable());
            old.cancel_commands();
            old.port.disconnect();
        }
        let Ok(port) = chrome::invoke(&chrome::chrome(), "runtime.connectNative", (HOST_NAME,)) else { return };
        let link = Link { port: port.unchecked_into(), calls: Rc::default() };
        let (receiving, closing) = ((self.signals.clone(), link.clone()), (self.signals.clone(), link.clone()));
        let clients = self.clients.clone();
        link.port.listen(
            move |message| match from_js(message) {
                Ok(ToWorker::Reply { id, result }) => {
                    receiving.1.calls.borrow_mut().waiting.remove(&id).map(|caller| caller.send(result));
                }
                Ok(ToWorker::Client { client, message }) => clients.receive(client, message),
                Ok(message) => {
                    receiving.1.track_commands(&message);
                    receiving.0.send(Signal::Host(HostEvent::Message(message)));
                }
                Err(_) => {}
            },
            move |reason| {
                closing.1.calls.borrow_mut().waiting.clear();
                closing.1.cancel_commands();
                closing.0.send(Signal::Host(HostEvent::Closed(closing.1.port.clone(), reason)));
            },
        );
        link.send(&ToDaemon::Hello(hello));
        self.link = Some(link);
        if self.state == HostState::Stopped {
            self.state = HostState::Connecting;
        }
    }

    pub fn welcomed(&mut self) {
        (self.state, self.failures) = (HostState::Connected, 0);
    }

    /// A host that is not installed, or keeps failing, is tried again by the alarm and when the popup opens.
    pub fn closed(&mut self, port: &Port, reason: Option<String>) {
        if self.link.take_if(|link| link.port == *port).is_none() {
            return;
        }
        self.clients.dismiss(&unavailable());
        self.failures += 1;
        let message = reason.unwrap_or_else(|| "The host ended.".into());
        self.state = match self.failures {
            _ if message.contains("not found") => HostState::Missing,
            ..=QUIET_FAILURES => HostState::Connecting,
            _ => HostState::Failed { message },
        };
        if self.state != HostState::Missing && self.failures <= 8 {
            self.signals
                .after(if self.failures == 1 { 0 } else { 25 << self.failures }, Signal::Host(HostEvent::Retry));
        }
    }
}

impl Link {
    pub fn send(&self, message: &ToDaemon) {
        self.port.post(message);
    }

    /// Done as a message arrives, since a command goes on giving input while the worker's loop is busy.
    fn track_commands(&self, message: &ToWorker) {
        match message {
            ToWorker::Call { id, request: WorkerRequest::Drive { .. } } => {
                self.calls.borrow_mut().commands.insert(*id, Cancellation::default());
            }
            ToWorker::Cancel { id } => {
                if let Some(command) = self.calls.borrow_mut().commands.remove(id) {
                    command.cancel(cancelled());
                }
            }
            ToWorker::Bye => self.cancel_commands(),
            _ => {}
        }
    }

    /// With the daemon gone, their callers have been told that they failed.
    fn cancel_commands(&self) {
        for (_, command) in self.calls.borrow_mut().commands.drain() {
            command.cancel(cancelled());
        }
    }

    /// None for a command that has been cancelled already.
    pub fn cancellation_of(&self, id: u64) -> Option<Cancellation> {
        self.calls.borrow().commands.get(&id).cloned()
    }

    pub fn reply(&self, id: u64, result: Result<Value>) {
        self.calls.borrow_mut().commands.remove(&id);
        self.send(&ToDaemon::Reply { id, result });
    }

    pub async fn call<T: DeserializeOwned>(&self, request: DaemonRequest) -> Result<T> {
        self.call_within(CALL_WAIT_MS, request).await
    }

    /// For a command, which may itself wait for this worker. So its loop must not wait for this.
    pub async fn call_patiently<T: DeserializeOwned>(&self, request: DaemonRequest) -> Result<T> {
        self.call_within(COMMAND_WAIT_MS, request).await
    }

    pub async fn call_within<T: DeserializeOwned>(&self, ms: i64, request: DaemonRequest) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let id = {
            let mut calls = self.calls.borrow_mut();
            calls.last_id += 1;
            let id = calls.last_id;
            calls.waiting.insert(id, sender);
            id
        };
        let _pending = PendingCall { link: self, id };
        let is_sent = self.port.post(&ToDaemon::Call { id, request });
        let answer = if is_sent { chrome::within(ms, receiver).await } else { None };
        serde_json::from_value(answer.and_then(|answer| answer.ok()).ok_or_else(unavailable)??).map_err(failure)
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        if self.link.calls.borrow_mut().waiting.remove(&self.id).is_some() {
            self.link.send(&ToDaemon::Cancel { id: self.id });
        }
    }
}

pub fn cancelled() -> Error {
    Error::new(ErrorCode::Cancelled, "The caller cancelled the command, or disconnected.")
}

pub fn unavailable() -> Error {
    Error::new(ErrorCode::DaemonUnavailable, "The Tabtrace host does not answer. Run `tabtrace doctor`.")
}
