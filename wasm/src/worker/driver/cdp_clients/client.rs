//! The messages to and from one client, which the daemon relays over its WebSocket.

use std::collections::HashMap;

use futures_channel::mpsc::UnboundedSender;
use serde_json::json;
use tabtrace_schema::{
    Error,
    cdp::{ClientId, FromClient, ToClient, cut, fault},
    wire::ToDaemon,
};

use super::sessions::SessionKey;
use crate::worker::{driver::tasks::Caller, errors::cancelled, host_connection::HostLink};

/// Chrome limits a message to the host to 64 MiB, and escaping can double the length of a text.
const PART_BYTES: usize = 8 << 20;

pub struct Client {
    pub browser_session: SessionKey,
    pub caller: Caller,
    id: ClientId,
    link: HostLink,
    /// Leads to the client's `ClientConnection`.
    queue: UnboundedSender<FromClient>,
    /// The `sessionId` of each command that has no reply yet, by the command's id.
    unanswered: HashMap<i64, Option<String>>,
}

/// The body of a reply as JSON text, so that a large result is passed on without being parsed.
pub enum ReplyJson {
    Result(String),
    Error(String),
}

impl Client {
    pub fn new(
        id: ClientId,
        link: HostLink,
        queue: UnboundedSender<FromClient>,
        caller: Caller,
        browser_session: SessionKey,
    ) -> Self {
        Self { browser_session, caller, id, link, queue, unanswered: HashMap::new() }
    }

    pub fn has_unanswered_command(&self) -> bool {
        !self.unanswered.is_empty()
    }

    pub fn receive(&mut self, message: FromClient) {
        match &message {
            FromClient::Command(command) => drop(self.unanswered.insert(command.id, command.session.clone())),
            // Cancelling at once keeps the commands that are still queued from running.
            FromClient::Gone => self.caller.cancellation.cancel(cancelled()),
            FromClient::Part(_) | FromClient::Terms(_) => {}
        }
        self.queue.unbounded_send(message).ok();
    }

    /// Does nothing if the command already has a reply.
    pub fn reply(&mut self, command_id: i64, body: &ReplyJson) {
        if let Some(session) = self.unanswered.remove(&command_id) {
            self.send_text(reply_text(command_id, session.as_deref(), body));
        }
    }

    pub fn send_event(&self, session: SessionKey, method: &str, params_json: &str) {
        let session_field =
            if session == self.browser_session { String::new() } else { format!(r#","sessionId":"{session}""#) };
        self.send_text(format!(r#"{{"method":"{method}","params":{params_json}{session_field}}}"#));
    }

    pub fn fail_commands_and_close(&self, reason: &Error) {
        self.caller.cancellation.cancel(reason.clone());
        let body = ReplyJson::Error(fault(reason).to_string());
        for (&command_id, session) in &self.unanswered {
            self.send_text(reply_text(command_id, session.as_deref(), &body));
        }
        self.send(ToClient::Dismissed(reason.clone()));
    }

    pub fn send(&self, message: ToClient) {
        self.link.send(&ToDaemon::Client { client: self.id, message });
    }

    fn send_text(&self, text: String) {
        if text.len() <= PART_BYTES {
            return self.send(ToClient::Message(text));
        }
        let (parts, last) = cut(&text, PART_BYTES);
        for part in parts {
            self.send(ToClient::Part(part.into()));
        }
        self.send(ToClient::Message(last.into()));
    }
}

fn reply_text(command_id: i64, session: Option<&str>, body: &ReplyJson) -> String {
    let session_field = session.map(|session| format!(r#","sessionId":{}"#, json!(session))).unwrap_or_default();
    match body {
        ReplyJson::Result(result) => format!(r#"{{"id":{command_id},"result":{result}{session_field}}}"#),
        ReplyJson::Error(error) => format!(r#"{{"id":{command_id},"error":{error}{session_field}}}"#),
    }
}
