//! Splits the bytes of a `text/event-stream` into messages. The browser does that only for an `EventSource`, and not for
//! a stream that a page reads with `fetch`. <https://html.spec.whatwg.org/multipage/server-sent-events.html#event-stream-interpretation>

use super::Message;

/// The rest of a longer line or message is skipped. This is far more than is stored, so the message is marked as cut.
const MAX_BYTES: usize = 32 * 1024;

#[derive(Default)]
pub struct EventStreamParser {
    line: Vec<u8>,
    follows_carriage_return: bool,
    event: String,
    data: Option<String>,
}

impl EventStreamParser {
    /// Returns the messages that `bytes` complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Message> {
        let mut messages = Vec::new();
        for &byte in bytes {
            let follows_carriage_return = std::mem::replace(&mut self.follows_carriage_return, byte == b'\r');
            match byte {
                b'\n' if follows_carriage_return => {}
                b'\n' | b'\r' => messages.extend(self.end_line()),
                _ if self.line.len() < MAX_BYTES => self.line.push(byte),
                _ => {}
            }
        }
        messages
    }

    fn end_line(&mut self) -> Option<Message> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        if line.is_empty() {
            let event = std::mem::take(&mut self.event);
            return self.data.take().map(|data| Message::of_event_stream(event, data));
        }
        let (field, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field.trim_start_matches('\u{feff}'), &mut self.data) {
            ("event", _) => self.event = value.into(),
            ("data", None) => self.data = Some(value.into()),
            ("data", Some(data)) if data.len() < MAX_BYTES => data.extend(["\n", value]),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use tabtrace_schema::Payload;

    use super::*;

    #[test]
    fn messages_are_the_same_wherever_the_chunks_end() {
        let stream = "\u{feff}data: één\r\ndata:two\r\n\r\n: ping\n\nevent: error\nid: 4\ndata: No\r\rdata: unfinished";
        let expected = [("", "één\ntwo"), ("error", "No")]
            .map(|(event, data)| Message::of_event_stream(event.into(), data.into()));
        for size in 1..stream.len() {
            let mut parser = EventStreamParser::default();
            let messages: Vec<_> = stream.as_bytes().chunks(size).flat_map(|chunk| parser.feed(chunk)).collect();
            assert_eq!(messages, expected);
        }
        assert!(!expected[0].reports_error && expected[1].reports_error);
    }

    #[test]
    fn an_endless_line_is_cut() {
        let mut parser = EventStreamParser::default();
        assert!(parser.feed(format!("data: {}", "é".repeat(1 << 20)).as_bytes()).is_empty());
        assert_eq!(parser.line.len(), MAX_BYTES);
        let payload = parser.feed(b"\n\n").remove(0).into_payload(String::new(), String::new());
        assert!(matches!(payload, Payload::EventStreamMessage(message) if message.body.truncated));
    }
}
