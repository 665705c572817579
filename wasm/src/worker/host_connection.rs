//! The port that leads, through a relay, to the daemon, and calls over that port. It is a native messaging port, or one
//! that a relay on another machine has offered over CDP.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use futures_channel::oneshot;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tabtrace_schema::{
    Result, SessionSummary, buffered,
    popup::HostState,
    remote::OfferRefusal,
    wire::{DaemonRequest, Hello, ToDaemon, ToWorker, WorkerRequest},
};

use super::{
    driver::CdpClients,
    errors::{cancelled, host_unavailable},
    events::{Event, EventSender},
};
use crate::{
    driver::Cancellation,
    platform::{Port, browser_name, failure, platform, timeout},
};

pub const RECENT_RECORDINGS: usize = 5;
const CALL_TIMEOUT_MS: i64 = 5000;
const COMMAND_TIMEOUT_MS: i64 = 120_000;
/// Connecting fails once or twice while a relay is being replaced. Only further failures are shown to the user.
const SILENT_FAILURES: u32 = 3;
const MAX_QUICK_RETRIES: u32 = 8;

#[allow(clippy::large_enum_variant, reason = "nearly every host event is a message")]
pub enum HostEvent {
    Message(ToWorker),
    Closed(Port, Option<String>),
    /// A relay on another machine offers this port.
    Offered(Port),
    /// Time to connect, if there is no connection.
    Reconnect,
    /// Time to send again what the daemon refused to store.
    Resend,
    RecentRecordings(Result<Vec<SessionSummary>>),
}

pub struct HostConnection {
    events: EventSender,
    clients: CdpClients,
    link: Option<HostLink>,
    /// The offered port that the next connection uses.
    accepted_offer: Option<Port>,
    failures: u32,
    /// The id of the extension's build that is running.
    pub build: String,
    pub state: HostState,
    /// The cause of a crash, which the next connection passes to the daemon's log.
    pub unreported_crash: Option<String>,
    /// The daemon's latest recordings, for the popup.
    pub recent_recordings: Vec<SessionSummary>,
    /// Why the daemon refuses to store the recording.
    pub refusal: Option<String>,
    /// True if the daemon has put a newer build of the extension on disk.
    pub has_newer_extension: bool,
}

/// One connection. Replies are delivered without passing through the worker's loop, so the loop can await a call.
#[derive(Clone)]
pub struct HostLink {
    port: Port,
    is_remote: bool,
    calls: Rc<RefCell<Calls>>,
}

#[derive(Default)]
struct Calls {
    last_id: u64,
    /// The worker's calls that have no reply yet.
    outgoing: HashMap<u64, oneshot::Sender<Result<Value>>>,
    /// The daemon's page commands that have no reply yet.
    commands: HashMap<u64, Cancellation>,
}

/// Cancels the call in the daemon if it is dropped before the reply has arrived.
struct PendingCall<'a> {
    link: &'a HostLink,
    id: u64,
}

impl HostConnection {
    pub fn new(build: String, events: EventSender, clients: CdpClients) -> Self {
        Self {
            events,
            clients,
            link: None,
            accepted_offer: None,
            failures: 0,
            build,
            state: HostState::Connecting,
            unreported_crash: None,
            recent_recordings: Vec::new(),
            refusal: None,
            has_newer_extension: false,
        }
    }

    /// The link, unless the daemon has been shut down.
    pub fn link(&self) -> Option<&HostLink> {
        self.link.as_ref().filter(|_| self.state != HostState::Stopped)
    }

    /// The link, once the daemon has answered the `Hello`.
    pub fn ready_link(&self) -> Option<&HostLink> {
        self.link.as_ref().filter(|_| self.state == HostState::Connected)
    }

    pub fn has_port(&self) -> bool {
        self.link.is_some()
    }

    /// Replaces the connection, if there is one. `recording` and `runs` are the ids of the running recordings.
    pub fn connect(&mut self, profile: String, recording: Option<String>, runs: Vec<String>) {
        let crash = self.unreported_crash.take();
        if let Some(old) = self.link.take() {
            self.clients.disconnect_all(&host_unavailable());
            old.cancel_commands();
            old.port.disconnect();
        }
        let is_remote = self.accepted_offer.is_some();
        let Some(port) = self.accepted_offer.take().or_else(|| platform().connect_to_host()) else {
            self.state = HostState::Missing;
            return;
        };
        let link = HostLink { port, is_remote, calls: Rc::default() };
        link.listen(&self.events, self.clients.clone());
        let (version, build) = (env!("CARGO_PKG_VERSION").into(), self.build.clone());
        let browser = browser_name();
        link.send(&ToDaemon::Hello(Hello { profile, browser, version, build, recording, runs, crash }));
        self.link = Some(link);
        if self.state == HostState::Stopped {
            self.state = HostState::Connecting;
        }
    }

    /// Returns true if the offer is accepted, in which case the caller has to connect. A relay from elsewhere never
    /// displaces a host, since a recording would then be split between two stores.
    pub fn handle_offer(&mut self, port: Port) -> bool {
        let refusal = match (&self.link, &self.state) {
            (None, HostState::Missing | HostState::Failed { .. }) => {
                self.accepted_offer = Some(port);
                self.state = HostState::Connecting;
                return true;
            }
            (Some(link), _) if link.is_remote => OfferRefusal::HasOtherRelay,
            (Some(_), HostState::Connected | HostState::Stopped) => OfferRefusal::HasNativeHost,
            _ => OfferRefusal::Undecided,
        };
        port.post(&refusal);
        port.disconnect();
        false
    }

    pub fn handle_welcome(&mut self) {
        self.state = HostState::Connected;
        self.failures = 0;
        self.fetch_recent_recordings();
    }

    /// Retries with exponential backoff. A host that is missing, or keeps failing, is tried again only when the alarm
    /// fires or the popup opens.
    pub fn handle_close(&mut self, port: &Port, reason: Option<String>) {
        if self.link.take_if(|link| link.port == *port).is_none() {
            return;
        }
        self.clients.disconnect_all(&host_unavailable());
        self.failures += 1;
        let message = reason.unwrap_or_else(|| "The host ended.".into());
        self.state = match self.failures {
            _ if message.contains("not found") => HostState::Missing,
            ..=SILENT_FAILURES => HostState::Connecting,
            _ => HostState::Failed { message },
        };
        if self.state != HostState::Missing && self.failures <= MAX_QUICK_RETRIES {
            let delay = if self.failures == 1 { 0 } else { 25 << self.failures };
            self.events.send_after(delay, Event::Host(HostEvent::Reconnect));
        }
    }

    pub fn reply(&self, call: u64, result: Result<Value>) {
        if let Some(link) = self.link() {
            link.calls.borrow_mut().commands.remove(&call);
            link.send(&ToDaemon::Reply { id: call, result });
        }
    }

    pub fn fetch_recent_recordings(&self) {
        let Some(link) = self.link().cloned() else { return };
        // One more than is shown, since the newest may be the running recording.
        let request = DaemonRequest::Recent { limit: RECENT_RECORDINGS as u32 + 1 };
        self.events.send_when_ready(async move { Event::Host(HostEvent::RecentRecordings(link.call(request).await)) });
    }

    /// Waits until the port's queue is empty, since Chrome drops queued messages when a port closes. The reply to any
    /// call shows that everything before that call has been delivered.
    pub async fn drain(&self) {
        if let Some(link) = self.ready_link() {
            link.call::<Value>(DaemonRequest::Privacy).await.ok();
        }
    }
}

impl HostLink {
    fn listen(&self, events: &EventSender, clients: CdpClients) {
        let (link, sender) = (self.clone(), events.clone());
        let on_message = move |message: crate::platform::RawJson| match message.parse() {
            Ok(ToWorker::Reply { id, result }) => {
                if let Some(caller) = link.calls.borrow_mut().outgoing.remove(&id) {
                    caller.send(result).ok();
                }
            }
            Ok(ToWorker::Client { client, message }) => clients.receive(client, message),
            Ok(message) => {
                link.track_commands(&message);
                sender.send(Event::Host(HostEvent::Message(message)));
            }
            // A newer daemon may send messages that this build does not know.
            Err(_) => {}
        };
        let (link, sender) = (self.clone(), events.clone());
        self.port.listen(on_message, move |reason| {
            link.calls.borrow_mut().outgoing.clear();
            link.cancel_commands();
            sender.send(Event::Host(HostEvent::Closed(link.port.clone(), reason)));
        });
    }

    pub fn send(&self, message: &ToDaemon) {
        self.port.post(message);
    }

    /// Runs as each message arrives and not in the loop, because a command keeps sending input while the loop is busy.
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

    /// When the daemon is gone, the callers have been told that their commands failed, so none may go on.
    fn cancel_commands(&self) {
        for (_, command) in self.calls.borrow_mut().commands.drain() {
            command.cancel(cancelled());
        }
    }

    /// Returns `None` if the command has been cancelled already.
    pub fn cancellation_of(&self, call: u64) -> Option<Cancellation> {
        self.calls.borrow().commands.get(&call).cloned()
    }

    pub async fn call<T: DeserializeOwned>(&self, request: DaemonRequest) -> Result<T> {
        self.call_with_timeout(CALL_TIMEOUT_MS, request).await
    }

    /// Calls one of the host's commands. Such a command may call this worker back, so the loop must not await this.
    pub async fn call_command<T: DeserializeOwned>(&self, request: DaemonRequest) -> Result<T> {
        self.call_with_timeout(COMMAND_TIMEOUT_MS, request).await
    }

    pub async fn call_with_timeout<T: DeserializeOwned>(&self, ms: i64, request: DaemonRequest) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let id = {
            let mut calls = self.calls.borrow_mut();
            calls.last_id += 1;
            let id = calls.last_id;
            calls.outgoing.insert(id, sender);
            id
        };
        let _pending = PendingCall { link: self, id };
        if !self.port.post(&ToDaemon::Call { id, request }) {
            return Err(host_unavailable());
        }
        let Some(Ok(reply)) = timeout(ms, receiver).await else { return Err(host_unavailable()) };
        buffered::from_value(&reply?).map_err(failure)
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        if self.link.calls.borrow_mut().outgoing.remove(&self.id).is_some() {
            self.link.send(&ToDaemon::Cancel { id: self.id });
        }
    }
}
