//! The messages of WebSockets and event streams, and the connections that they belong to.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Payload,
    traffic::{Body, StreamMessage},
};

use super::{
    bodies::{body_of, omitted},
    error_bodies::reports_error,
};
use crate::secrets::{KnownSecrets, MAX_MESSAGE_BYTES, StreamedText};

/// Beyond this many connections in a tab, the one that has been silent for longest is forgotten.
const MAX_CONNECTIONS: usize = 50;
const MAX_EVENT_NAME_BYTES: usize = 1024;
/// A longer message is not checked for an error, since messages can come far more often than responses.
const MAX_INSPECTED_BYTES: usize = 32 * 1024;

/// A message, already cut to size.
#[derive(Debug, PartialEq)]
pub struct Message {
    is_from_socket: bool,
    is_sent: bool,
    event: String,
    body: Body,
    pub reports_error: bool,
}

impl Message {
    /// `text` is `None` for a binary message.
    pub fn of_socket(text: Option<String>, is_sent: bool) -> Self {
        let reports_error = !is_sent && text.as_deref().is_some_and(is_error);
        let body = text.map_or_else(|| omitted("binary"), |text| body_of(text, MAX_MESSAGE_BYTES));
        Self { is_from_socket: true, is_sent, event: String::new(), body, reports_error }
    }

    pub fn of_event_stream(mut event: String, data: String) -> Self {
        event.truncate(event.floor_char_boundary(MAX_EVENT_NAME_BYTES));
        if event == "message" {
            event.clear();
        }
        let reports_error = event == "error" || is_error(&data);
        Self { is_from_socket: false, is_sent: false, event, body: body_of(data, MAX_MESSAGE_BYTES), reports_error }
    }

    pub fn into_payload(self, request_id: String, url: String) -> Payload {
        let Self { is_from_socket, is_sent, event, body, reports_error } = self;
        let message = StreamMessage { request_id, url, is_sent, event, body, reports_error };
        if is_from_socket { Payload::WebsocketMessage(message) } else { Payload::EventStreamMessage(message) }
    }
}

fn is_error(text: &str) -> bool {
    text.len() <= MAX_INSPECTED_BYTES && reports_error(text)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Connection {
    /// The connection's `request_id` in the trace. `None` if nothing of it is recorded.
    pub id: Option<String>,
    /// Empty if the connection was opened before the debugger was attached.
    pub url: String,
    /// The address or the origin of the document that opened the connection, if that is known.
    pub opener: Option<String>,
    pub is_secret: bool,
    /// When a gap last said that its messages are left out.
    pub gap_at: Option<i64>,
    pub received: StreamedText,
    pub sent: StreamedText,
}

impl Connection {
    /// Withholds the parts of a message that continue what may be a secret.
    pub fn follow_text(&mut self, message: &mut Message, known: &KnownSecrets, ts: i64) {
        let text = if message.is_sent { &mut self.sent } else { &mut self.received };
        message.body.text = text.follow(&message.body.text, known, ts);
    }
}

/// A tab's connections by the debugger's request id, the most recently used last.
#[derive(Default, Serialize, Deserialize)]
pub struct Connections(Vec<(String, Connection)>);

impl Connections {
    pub fn insert(&mut self, request_id: &str, connection: Connection) {
        self.take(request_id);
        self.0.drain(..(self.0.len() + 1).saturating_sub(MAX_CONNECTIONS));
        self.0.push((request_id.into(), connection));
    }

    pub fn take(&mut self, request_id: &str) -> Option<Connection> {
        let at = self.0.iter().position(|(id, _)| id == request_id)?;
        Some(self.0.remove(at).1)
    }

    pub fn get_mut(&mut self, request_id: &str) -> Option<&mut Connection> {
        self.0.iter_mut().find(|(id, _)| id == request_id).map(|(_, connection)| connection)
    }
}
