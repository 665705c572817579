//! Reads the messages of one tab's WebSockets and event streams from CDP events, within the limits.

use std::collections::VecDeque;

use base64::{Engine, prelude::BASE64_STANDARD};

use crate::{
    platform::{RawJson, now},
    traffic::{EventStreamParser, Message, MessageLimiter},
};

const TEXT_OPCODE: u8 = 1;
/// Beyond this many streams that a page reads with `fetch`, the oldest is no longer followed.
const MAX_FETCHED_STREAMS: usize = 20;
const MAX_EARLY_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct MessageListener {
    limiter: MessageLimiter,
    /// The most recently used is last.
    fetched_streams: VecDeque<FetchedStream>,
}

struct FetchedStream {
    request_id: String,
    parser: EventStreamParser,
    /// The chunks that have overtaken the stream's beginning. `None` once that has been parsed.
    early: Option<Vec<u8>>,
}

impl MessageListener {
    pub fn takes(method: &str) -> bool {
        matches!(
            method,
            "Network.webSocketFrameSent"
                | "Network.webSocketFrameReceived"
                | "Network.eventSourceMessageReceived"
                | "Network.dataReceived"
        )
    }

    /// Returns the debugger's request id and the event's messages, if it has any that are kept.
    pub fn read(&mut self, method: &str, params: &RawJson) -> Option<(String, Vec<Message>)> {
        if method == "Network.dataReceived" && self.fetched_streams.is_empty() {
            return None;
        }
        let request_id = params.text("requestId");
        let text = |path: &str| params.get(path).as_large_string().unwrap_or_default();
        let messages = match method {
            "Network.dataReceived" => self.add_chunk(&request_id, || text("data")),
            "Network.eventSourceMessageReceived" => {
                let read = || Message::of_event_stream(text("eventName"), text("data"));
                Vec::from_iter(self.limiter.admit(&request_id, now(), read))
            }
            _ => {
                let payload =
                    || (params.read("response.opcode") == Some(TEXT_OPCODE)).then(|| text("response.payloadData"));
                let read = || Message::of_socket(payload(), method == "Network.webSocketFrameSent");
                Vec::from_iter(self.limiter.admit(&request_id, now(), read))
            }
        };
        (!messages.is_empty()).then_some((request_id, messages))
    }

    /// Collects the chunks of a response from now on. Call `begin_stream` with what came before them.
    pub fn follow_stream(&mut self, request_id: String) {
        self.fetched_streams.drain(..(self.fetched_streams.len() + 1).saturating_sub(MAX_FETCHED_STREAMS));
        self.fetched_streams.push_back(FetchedStream {
            request_id,
            parser: EventStreamParser::default(),
            early: Some(Vec::new()),
        });
    }

    pub fn begin_stream(&mut self, request_id: &str, beginning: &[u8]) -> Vec<Message> {
        let Some(stream) = self.stream(request_id) else { return Vec::new() };
        let early = stream.early.take().unwrap_or_default();
        let messages = stream.parser.feed(&[beginning, &early].concat());
        self.admitted(request_id, messages)
    }

    fn add_chunk(&mut self, request_id: &str, base64: impl FnOnce() -> String) -> Vec<Message> {
        let Some(stream) = self.stream(request_id) else { return Vec::new() };
        let bytes = BASE64_STANDARD.decode(base64()).unwrap_or_default();
        let messages = match &mut stream.early {
            Some(early) if early.len() < MAX_EARLY_BYTES => {
                early.extend(bytes);
                Vec::new()
            }
            Some(_) => Vec::new(),
            None => stream.parser.feed(&bytes),
        };
        self.admitted(request_id, messages)
    }

    fn stream(&mut self, request_id: &str) -> Option<&mut FetchedStream> {
        let at = self.fetched_streams.iter().position(|stream| stream.request_id == request_id)?;
        let stream = self.fetched_streams.remove(at)?;
        Some(self.fetched_streams.push_back_mut(stream))
    }

    fn admitted(&mut self, request_id: &str, messages: Vec<Message>) -> Vec<Message> {
        messages.into_iter().filter_map(|message| self.limiter.admit(request_id, now(), || message)).collect()
    }

    /// How many messages were dropped and since when, if that is due to be reported.
    pub fn take_dropped(&mut self, is_last_chance: bool) -> Option<(u64, i64)> {
        self.limiter.take_report(now(), is_last_chance)
    }
}
