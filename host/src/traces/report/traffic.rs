//! The requests, messages and console lines that a report shows. A page can produce any number, so they are capped.

use std::collections::{HashMap, VecDeque};

use tabtrace_schema::{
    Event, Payload, Timestamp,
    traffic::{self, Body, Exchange, Location, ResolvedStack, SourceExcerpt, StreamMessage},
};

use super::{body_budget, units::address};
use crate::base::text::count;

/// The limit for each of requests, messages and console lines. Beyond it, up to [`MAX_ERRORS`] more errors are kept.
pub const MAX_ROWS: usize = 5000;
pub const MAX_ERRORS: usize = 1000;
const MAX_AWAITED: usize = 200;
const TEXT_CHARS: usize = 4000;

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
    /// The messages of a WebSocket or an event stream.
    pub messages: Vec<Message>,
    /// The request failed, or one of its messages reports an error.
    pub is_error: bool,
}

#[derive(Debug)]
pub struct Message {
    pub context: EventContext,
    pub content: StreamMessage,
}

#[derive(Debug)]
pub struct Log {
    pub context: EventContext,
    /// The console level, or `exception`.
    pub level: String,
    pub text: String,
    /// In terms of the page's sources, if it has source maps.
    pub stack: String,
    pub excerpt: Option<SourceExcerpt>,
    pub location: Option<Location>,
    pub is_error: bool,
}

#[derive(Debug, Default)]
pub struct Traffic {
    pub requests: Vec<Request>,
    pub logs: Vec<Log>,
    places: HashMap<String, usize>,
    requests_left_out: u64,
    /// The latest writes that had no room, in case they fail.
    recently_left_out: VecDeque<traffic::Request>,
    logs_left_out: u64,
    message_count: usize,
    messages_left_out: u64,
    /// How much text of bodies has been added since they were last fitted to their budget.
    new_body_bytes: usize,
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

    pub fn response_body(&self) -> Option<&Body> {
        self.response.as_ref()?.body.as_ref()
    }

    /// The HTTP status code, or why there is none.
    pub fn status(&self) -> String {
        match (&self.failure, &self.response) {
            (Some(failure), _) if failure.cancelled => "cancelled".into(),
            (Some(_), _) => "failed".into(),
            (None, Some(response)) => response.status.to_string(),
            (None, None) if self.sent.exchange.resource_type == "websocket" || !self.messages.is_empty() => {
                "opened".into()
            }
            (None, None) => "no answer".into(),
        }
    }

    /// Whether the request itself went wrong, as opposed to one of its messages.
    pub fn has_failed(&self) -> bool {
        let is_broken = self.failure.as_ref().is_some_and(|failure| !failure.cancelled);
        self.is_error && (is_broken || self.response.as_ref().is_some_and(traffic::Response::is_error))
    }

    /// How the request ended, such as `answered 500`.
    pub fn outcome(&self) -> String {
        match (&self.response, &self.failure) {
            (Some(response), _) if response.reports_error => format!("answered {} with an error", response.status),
            (Some(response), failure) if response.status >= 400 || failure.is_none() => {
                format!("answered {}", response.status)
            }
            (_, Some(failure)) if failure.cancelled => "was cancelled".into(),
            (_, Some(failure)) => format!("failed with {}", failure.error),
            _ if self.status() == "opened" => "was opened".into(),
            _ => "got no answer".into(),
        }
    }

    /// Whether the request loads a page or its data. A task depends on those more than on an image or a beacon.
    pub fn is_page_or_data(&self) -> bool {
        is_type_of_page_or_data(&self.sent.exchange.resource_type)
    }
}

pub fn is_type_of_page_or_data(resource_type: &str) -> bool {
    matches!(resource_type, "document" | "xhr" | "fetch")
}

impl Log {
    fn new(context: EventContext, level: String, text: String, location: Option<Location>) -> Self {
        let is_error = level == "error" || level == "exception";
        Self { context, level, text, stack: String::new(), excerpt: None, location, is_error }
    }

    /// The `resolved` stack takes the place of the `recorded` one, and of the frames in a logged error's text.
    fn with_stack(mut self, recorded: String, resolved: Option<ResolvedStack>) -> Self {
        let mut logged = String::new();
        if let Some(start) = self.text.find("\n    at ").filter(|_| self.is_error) {
            let lines = self.text.split_off(start);
            let (frames, rest): (Vec<_>, Vec<_>) = lines.lines().skip(1).partition(|line| line.starts_with("    at "));
            logged = frames.join("\n");
            self.text.extend(rest.iter().flat_map(|line| ["\n", line]));
        }
        let stack = match resolved {
            Some(resolved) => {
                self.excerpt = resolved.excerpt;
                resolved.stack
            }
            None if recorded.is_empty() => logged,
            None => recorded,
        };
        self.stack = stack.lines().map(str::trim).filter(|frame| !frame.is_empty()).collect::<Vec<_>>().join("\n");
        self
    }

    pub fn is_exception(&self) -> bool {
        self.level == "exception"
    }

    /// The stack, or else the one place that the line is known to come from.
    pub fn frames(&self) -> Option<String> {
        if self.stack.is_empty() { self.top_frame() } else { Some(self.stack.clone()) }
    }

    /// Where in the code the line comes from, such as `at total (src/cart.ts:12:9)`.
    pub fn top_frame(&self) -> Option<String> {
        let located = || self.location.as_ref().map(|at| format!("at {}:{}:{}", address(&at.url), at.line, at.column));
        self.stack.lines().find(|frame| frame.starts_with("at ")).map(String::from).or_else(located)
    }
}

impl Traffic {
    pub fn add(&mut self, event: &Event) {
        let (context, is_error) = (EventContext::of(event), event.is_error());
        match event.payload() {
            Some(Payload::NetworkRequest(sent)) => {
                self.count_body(sent.body.as_ref());
                match self.request(&sent.exchange, context, false) {
                    Some(request) => request.sent = sent,
                    None => self.leave_out(sent),
                }
            }
            Some(Payload::NetworkResponse(response)) => {
                self.count_body(response.body.as_ref());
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
            Some(Payload::WebsocketMessage(content)) => self.message("websocket", Message { context, content }),
            Some(Payload::EventStreamMessage(content)) => self.message("eventsource", Message { context, content }),
            Some(Payload::Console(traffic::Console { level, text, location, resolved })) => {
                self.log(Log::new(context, level, text, location).with_stack(String::new(), resolved));
            }
            Some(Payload::PageError(traffic::PageError { message, stack, location, resolved })) => {
                self.log(Log::new(context, "exception".into(), message, location).with_stack(stack, resolved));
            }
            _ => {}
        }
    }

    /// Call this after the last event.
    pub fn fit_bodies(&mut self) {
        body_budget::fit(&mut self.requests);
        self.new_body_bytes = 0;
    }

    fn count_body(&mut self, body: Option<&Body>) {
        self.new_body_bytes += body.map_or(0, |body| body.text.len());
        if self.new_body_bytes > body_budget::MAX_BYTES {
            self.fit_bodies();
        }
    }

    pub fn left_out(&self) -> Vec<String> {
        let counts = [
            (self.requests_left_out, "request"),
            (self.messages_left_out, "message"),
            (self.logs_left_out, "console line"),
        ];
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
            let place = self.recently_left_out.iter().position(|sent| sent.exchange.request_id == exchange.request_id);
            let sent = place.and_then(|place| self.recently_left_out.remove(place));
            let sent = sent.unwrap_or_else(|| traffic::Request { exchange: exchange.clone(), ..Default::default() });
            self.requests.push(Request { context, sent, ..Request::default() });
        }
        let request = &mut self.requests[self.places[&exchange.request_id]];
        request.is_error |= is_error;
        Some(request)
    }

    fn leave_out(&mut self, sent: traffic::Request) {
        self.requests_left_out += 1;
        if sent.exchange.method != "GET" {
            self.recently_left_out.drain(..(self.recently_left_out.len() + 1).saturating_sub(MAX_AWAITED));
            self.recently_left_out.push_back(sent);
        }
    }

    fn message(&mut self, resource_type: &str, message: Message) {
        let StreamMessage { request_id, url, reports_error, body, .. } = &message.content;
        self.count_body(Some(body));
        let (request_id, url, resource_type) = (request_id.clone(), url.clone(), resource_type.into());
        let exchange = Exchange { request_id, method: "GET".into(), url, resource_type };
        if has_room(self.message_count, *reports_error)
            && let Some(request) = self.request(&exchange, message.context.clone(), *reports_error)
        {
            request.messages.push(message);
            self.message_count += 1;
        } else {
            self.messages_left_out += 1;
        }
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

fn clip(text: &mut String) {
    if let Some((end, _)) = text.char_indices().nth(TEXT_CHARS) {
        *text = format!("{}…", &text[..end]);
    }
}
