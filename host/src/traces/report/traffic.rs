//! The requests and console lines that a report shows. A page can produce any number of them, so they are capped.

use std::collections::HashMap;

use tabtrace_schema::{
    Event, Payload, Timestamp,
    traffic::{self, Body, Exchange, Location},
};

use super::units::address;
use crate::base::text::count;

/// The limit for requests, and separately for console lines. Beyond it, up to [`MAX_ERRORS`] more errors are kept.
pub const MAX_ROWS: usize = 5000;
pub const MAX_ERRORS: usize = 1000;
const TEXT_CHARS: usize = 2000;

/// The time and tab of an event, and the step that the recorder named as its cause.
#[derive(Clone, Debug, Default)]
pub struct EventContext {
    pub ts: Timestamp,
    pub tab: Option<u32>,
    pub step: Option<String>,
    /// The index of the entry that the event is listed under: its cause, or else the preceding entry.
    pub entry: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Request {
    pub context: EventContext,
    pub sent: traffic::Request,
    pub response: Option<traffic::Response>,
    pub failure: Option<traffic::Failure>,
    pub is_error: bool,
}

#[derive(Debug)]
pub struct Log {
    pub context: EventContext,
    /// The console level, or `exception`.
    pub level: String,
    pub text: String,
    pub stack: String,
    pub location: Option<Location>,
    pub is_error: bool,
}

#[derive(Debug, Default)]
pub struct Traffic {
    pub requests: Vec<Request>,
    pub logs: Vec<Log>,
    places: HashMap<String, usize>,
    requests_left_out: u64,
    logs_left_out: u64,
}

impl EventContext {
    pub fn of(event: &Event) -> Self {
        Self { ts: event.ts, tab: event.tab, step: event.step.clone(), entry: None }
    }
}

impl Request {
    pub fn duration_ms(&self) -> Option<u64> {
        let failed = self.failure.as_ref().map(|failure| failure.duration_ms);
        failed.or(self.response.as_ref().map(|response| response.duration_ms))
    }

    /// The HTTP status code, or why there is none.
    pub fn status(&self) -> String {
        match (&self.failure, &self.response) {
            (Some(failure), _) if failure.cancelled => "cancelled".into(),
            (Some(_), _) => "failed".into(),
            (None, Some(response)) => response.status.to_string(),
            (None, None) if self.sent.exchange.resource_type == "websocket" => "opened".into(),
            (None, None) => "no answer".into(),
        }
    }

    pub fn in_words(&self) -> String {
        let Exchange { method, url, .. } = &self.sent.exchange;
        let outcome = self.failure.as_ref().map_or_else(|| self.status(), |failure| failure.error.clone());
        format!("{method} {}: {outcome}", address(url))
    }

    /// Whether the request loads a page or its data. A task depends on those more than on an image or a beacon.
    pub fn is_essential(&self) -> bool {
        matches!(self.sent.exchange.resource_type.as_str(), "document" | "xhr" | "fetch")
    }
}

impl Traffic {
    pub fn add(&mut self, event: &Event) {
        let (context, is_error) = (EventContext::of(event), event.is_error());
        match event.payload() {
            Some(Payload::NetworkRequest(mut sent)) => {
                clip_body(&mut sent.body);
                match self.request(&sent.exchange, context, false) {
                    Some(request) => request.sent = sent,
                    None => self.requests_left_out += 1,
                }
            }
            Some(Payload::NetworkResponse(mut response)) => {
                clip_body(&mut response.body);
                if let Some(request) = self.request(&response.exchange, context, is_error) {
                    request.response = Some(response);
                }
            }
            Some(Payload::NetworkFailed(failure)) => {
                if let Some(request) = self.request(&failure.exchange, context, is_error) {
                    request.failure = Some(failure);
                }
            }
            Some(Payload::WebsocketOpen(socket) | Payload::WebsocketClose(socket)) => {
                let (method, resource_type) = ("GET".into(), "websocket".into());
                let exchange = Exchange { request_id: socket.request_id, method, url: socket.url, resource_type };
                if let Some(request) = self.request(&exchange, context, socket.error.is_some())
                    && let Some(error) = socket.error
                {
                    request.failure = Some(traffic::Failure { error, ..Default::default() });
                }
            }
            Some(Payload::Console(traffic::Console { level, text, location, .. })) => {
                self.log(Log { context, level, text, stack: String::new(), location, is_error });
            }
            Some(Payload::PageError(traffic::PageError { message, stack, location, .. })) => {
                self.log(Log { context, level: "exception".into(), text: message, stack, location, is_error });
            }
            _ => {}
        }
    }

    pub fn left_out(&self) -> Vec<String> {
        let counts = [(self.requests_left_out, "request"), (self.logs_left_out, "console line")];
        let say = |(number, noun)| {
            format!("No room for {}: after the first {MAX_ROWS}, only errors are kept.", count(number, noun))
        };
        counts.into_iter().filter(|(number, _)| *number > 0).map(say).collect()
    }

    fn request(&mut self, exchange: &Exchange, context: EventContext, is_error: bool) -> Option<&mut Request> {
        if !self.places.contains_key(&exchange.request_id) {
            if !has_room(self.requests.len(), is_error) {
                return None;
            }
            // A request beyond the cap was counted as left out when it was sent. Since it failed, it is kept after all.
            self.requests_left_out -= u64::from(is_error && self.requests_left_out > 0);
            self.places.insert(exchange.request_id.clone(), self.requests.len());
            let sent = traffic::Request { exchange: exchange.clone(), ..Default::default() };
            self.requests.push(Request { context, sent, ..Request::default() });
        }
        let request = &mut self.requests[self.places[&exchange.request_id]];
        request.is_error |= is_error;
        Some(request)
    }

    fn log(&mut self, mut log: Log) {
        if has_room(self.logs.len(), log.is_error) {
            clip(&mut log.text);
            clip(&mut log.stack);
            self.logs.push(log);
        } else {
            self.logs_left_out += 1;
        }
    }
}

fn has_room(kept: usize, is_error: bool) -> bool {
    kept < MAX_ROWS + if is_error { MAX_ERRORS } else { 0 }
}

fn clip_body(body: &mut Option<Body>) {
    if let Some(body) = body {
        clip(&mut body.text);
    }
}

fn clip(text: &mut String) {
    if let Some((end, _)) = text.char_indices().nth(TEXT_CHARS) {
        *text = format!("{}…", &text[..end]);
    }
}
