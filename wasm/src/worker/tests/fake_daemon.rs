//! The daemon's side of the native port. It stores what it is sent, and answers the routine calls by itself.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Event, PrivacyRules, Result,
    cdp::{ClientId, ToClient},
    drive::UrlPolicy,
    purge::Purge,
    video::VideoMessage,
    wire::{Batch, DaemonRequest, GrantQuestion, Hello, ToDaemon, ToWorker, WorkerRequest},
};

use crate::platform::fake::{FakePort, with_browser};

#[derive(Default)]
pub struct FakeDaemon {
    pub is_missing: bool,
    /// How many more batches to refuse.
    pub refusals: u32,
    pub url_policy: UrlPolicy,
    pub hellos: Vec<Hello>,
    /// Each event once, in the order of arrival.
    pub events: Vec<Event>,
    pub drafts: Vec<Event>,
    pub purges: Vec<Purge>,
    pub grant_questions: Vec<GrantQuestion>,
    /// The worker's replies, by the id of the daemon's call.
    pub replies: BTreeMap<u64, Result<Value>>,
    /// The worker's calls that the test has to answer, such as requests for approval.
    pub open_calls: BTreeMap<u64, DaemonRequest>,
    pub client_messages: Vec<(ClientId, ToClient)>,
    /// The video frames that a saved buffer has sent, in base64.
    pub past_frames: Vec<String>,
    pub last_call: u64,
}

impl FakeDaemon {
    pub fn port(&self) -> FakePort {
        with_browser(|browser| browser.host_ports.last().cloned()).expect("the worker has not connected")
    }

    pub fn send(&self, message: ToWorker) {
        self.port().send(&message);
    }

    /// Returns the id of the call.
    pub fn begin_call(&mut self, request: WorkerRequest) -> u64 {
        self.last_call += 1;
        self.send(ToWorker::Call { id: self.last_call, request });
        self.last_call
    }

    pub fn answer_call(&mut self, id: u64, result: Result<Value>) {
        self.open_calls.remove(&id);
        self.send(ToWorker::Reply { id, result });
    }

    /// The stored events of this type.
    pub fn events_of(&self, kind: &str) -> Vec<&Event> {
        self.events.iter().filter(|event| event.kind == kind).collect()
    }

    /// Handles the worker's new messages. Returns false if there were none.
    pub fn pump(&mut self) -> bool {
        let port = with_browser(|browser| browser.host_ports.last().cloned());
        let Some(port) = port else { return false };
        let messages = port.receive();
        if self.is_missing && port.is_open() {
            port.close(Some("Specified native messaging host not found."));
            return true;
        }
        let has_messages = !messages.is_empty();
        for message in messages {
            self.handle(serde_json::from_value(message).unwrap());
        }
        has_messages
    }

    fn handle(&mut self, message: ToDaemon) {
        match message {
            ToDaemon::Hello(hello) => {
                self.send(ToWorker::Welcome { version: hello.version.clone() });
                self.hellos.push(hello);
            }
            ToDaemon::Events(batch) => self.store(batch),
            ToDaemon::Purge(purge) => {
                for changed in &purge.events {
                    let stored =
                        self.events.iter_mut().find(|it| it.id == changed.id && it.session_id == changed.session_id);
                    *stored.expect("a purge came before its event") = changed.clone().into_inner();
                }
                self.send(ToWorker::Purged { id: purge.id.clone() });
                self.purges.push(purge);
            }
            ToDaemon::Call { id, request } => match request {
                DaemonRequest::Privacy => self.answer_call(id, Ok(json!(PrivacyRules::default()))),
                DaemonRequest::UrlPolicy => self.answer_call(id, Ok(json!(self.url_policy))),
                DaemonRequest::Recent { .. } => self.answer_call(id, Ok(json!([]))),
                request => drop(self.open_calls.insert(id, request)),
            },
            ToDaemon::Reply { id, result } => assert!(self.replies.insert(id, result).is_none(), "a second reply"),
            ToDaemon::Cancel { id } => drop(self.open_calls.remove(&id)),
            ToDaemon::GrantQuestions { open } => self.grant_questions = open,
            ToDaemon::Client { client, message } => self.client_messages.push((client, message)),
            ToDaemon::Video(VideoMessage::PastFrame { jpeg, .. }) => self.past_frames.push(jpeg.into_inner()),
            ToDaemon::Screenshot { .. } | ToDaemon::Video(_) | ToDaemon::RunPageClosed { .. } => {}
        }
    }

    fn store(&mut self, Batch { session_id, events, drafts }: Batch) {
        let Some(through) = events.last().map(|event| event.seq) else {
            return self.drafts = drafts.into_iter().map(|draft| draft.into_inner()).collect();
        };
        if self.refusals > 0 {
            self.refusals -= 1;
            let error = Error::new(ErrorCode::Storage, "The disk is full.");
            return self.send(ToWorker::Refused { session_id, error });
        }
        self.drafts = drafts.into_iter().map(|draft| draft.into_inner()).collect();
        for event in events {
            if !self.events.iter().any(|stored| stored.id == event.id && stored.session_id == session_id) {
                self.events.push(event.into_inner());
            }
        }
        self.send(ToWorker::Ack { session_id, through });
    }
}
