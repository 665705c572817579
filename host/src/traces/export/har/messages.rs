//! The messages of one WebSocket or event stream, in the fields that Chrome's own HAR export has for them.

use serde_json::{Value, json};
use tabtrace_schema::{Timestamp, traffic::StreamMessage};

use super::entry::note_missing;

/// An entry is held in memory, and a socket can stay open for hours.
const MAX_BYTES: usize = 16 << 20;
/// What a message takes besides its text.
const OVERHEAD_BYTES: usize = 256;

/// <https://www.rfc-editor.org/rfc/rfc6455#section-11.8>
const TEXT_OPCODE: u8 = 1;
const BINARY_OPCODE: u8 = 2;

#[derive(Default)]
pub struct Messages {
    kept: Vec<(Timestamp, StreamMessage)>,
    bytes: usize,
    left_out: u64,
}

/// Chrome gives a message's time in seconds since the Unix epoch.
pub fn seconds(ts: Timestamp) -> f64 {
    ts.0 as f64 / 1000.0
}

impl Messages {
    pub fn add(&mut self, ts: Timestamp, message: StreamMessage) {
        self.bytes = self.bytes.saturating_add(message.body.text.len() + message.event.len() + OVERHEAD_BYTES);
        if self.bytes > MAX_BYTES {
            self.left_out += 1;
            return;
        }
        let place = self.kept.partition_point(|(earlier, _)| *earlier <= ts);
        self.kept.insert(place, (ts, StreamMessage { url: String::new(), ..message }));
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub fn left_out(&self) -> Option<u64> {
        (self.left_out > 0).then_some(self.left_out)
    }

    pub fn of_websocket(&self, time: fn(Timestamp) -> f64) -> Value {
        self.list(|ts, message| {
            let is_binary = message.body.omitted.as_deref() == Some("binary");
            json!({
                "type": if message.is_sent { "send" } else { "receive" },
                "time": time(ts),
                "opcode": if is_binary { BINARY_OPCODE } else { TEXT_OPCODE },
                "data": message.body.text,
            })
        })
    }

    pub fn of_event_stream(&self) -> Value {
        self.list(|ts, message| {
            json!({ "time": seconds(ts), "eventName": event_name(message), "eventId": "", "data": message.body.text })
        })
    }

    /// The messages as the `text/event-stream` that a server would send.
    pub fn event_stream_text(&self) -> String {
        let block = |(_, message): &(Timestamp, StreamMessage)| {
            format!("event: {}\ndata: {}\n\n", event_name(message), message.body.text.replace('\n', "\ndata: "))
        };
        self.kept.iter().map(block).collect()
    }

    fn list(&self, fields: impl Fn(Timestamp, &StreamMessage) -> Value) -> Value {
        let item = |(ts, message): &(Timestamp, StreamMessage)| {
            let mut item = fields(*ts, message);
            note_missing(&mut item, &message.body);
            item
        };
        self.kept.iter().map(item).collect()
    }
}

fn event_name(message: &StreamMessage) -> &str {
    if message.event.is_empty() { "message" } else { &message.event }
}

#[cfg(test)]
mod tests {
    use tabtrace_schema::traffic::Body;

    use super::*;

    #[test]
    fn messages_beyond_the_limit_are_counted() {
        let mut messages = Messages::default();
        for ts in 0..5 {
            let body = Body { text: "x".repeat(MAX_BYTES / 3), ..Body::default() };
            messages.add(Timestamp(ts), StreamMessage { body, ..StreamMessage::default() });
        }
        assert_eq!((messages.kept.len(), messages.left_out()), (2, Some(3)));
    }
}
