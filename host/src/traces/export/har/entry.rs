//! Combines the events of one request into a HAR entry. Any of the events may be missing.

use serde::Serialize;
use serde_json::{Value, json};
use tabtrace_schema::{
    Event, Payload, Timestamp,
    traffic::{Body, Exchange, Headers, Request, Response, Timing},
};
use url::{Url, form_urlencoded};

use super::messages::{Messages, seconds};
use crate::store::database::{RequestIndex, Store, StoreResult};

/// HAR's value for both "unknown" and "does not apply".
const UNKNOWN: i64 = -1;
/// Durations are capped at a year, so that their sums cannot overflow. Only an edited trace has longer ones.
const MAX_MS: u64 = 365 * 86_400_000;
const WEBSOCKET: &str = "websocket";

#[derive(Default)]
pub struct Entry {
    exchange: Exchange,
    start: Option<Timestamp>,
    /// The start time calculated from the events' durations, for when the request's own event is missing.
    inferred_start: Option<Timestamp>,
    duration_ms: u64,
    tab: Option<u32>,
    step: Option<String>,
    request: Request,
    response: Option<Response>,
    error: Option<String>,
    socket_opened: bool,
    socket_closed: Option<Timestamp>,
    messages: Messages,
}

pub fn request_id(payload: &Payload) -> Option<&str> {
    match payload {
        Payload::NetworkRequest(request) => Some(&request.exchange.request_id),
        Payload::NetworkResponse(response) => Some(&response.exchange.request_id),
        Payload::NetworkFailed(failure) => Some(&failure.exchange.request_id),
        Payload::WebsocketOpen(socket) | Payload::WebsocketClose(socket) => Some(&socket.request_id),
        Payload::WebsocketMessage(message) | Payload::EventStreamMessage(message) => Some(&message.request_id),
        _ => None,
    }
}

impl Entry {
    /// Reads all events of the request that `event` is part of. Returns `None` if that was done before.
    pub fn take(store: &Store, requests: &RequestIndex, event: &Event) -> StoreResult<Option<Self>> {
        let Some(request_id) = event.data.get("request_id").and_then(Value::as_str) else { return Ok(None) };
        let mut seqs = requests.take(request_id)?;
        seqs.sort_unstable();
        let mut entry: Option<Self> = None;
        for seq in seqs {
            if let Some(line) = store.line(&event.session_id, seq)? {
                entry.get_or_insert_default().add(&serde_json::from_str(&line)?);
            }
        }
        Ok(entry)
    }

    fn add(&mut self, event: &Event) {
        let Some(payload) = event.payload() else { return };
        let is_first = matches!(payload, Payload::NetworkRequest(_) | Payload::WebsocketOpen(_));
        let (exchange, duration_ms) = match payload {
            Payload::NetworkRequest(request) => {
                self.request = request;
                (self.request.exchange.clone(), 0)
            }
            Payload::NetworkResponse(response) => {
                let response = self.response.insert(response);
                (response.exchange.clone(), response.duration_ms)
            }
            Payload::NetworkFailed(failure) => {
                self.error = Some(failure.error);
                (failure.exchange, failure.duration_ms)
            }
            Payload::WebsocketOpen(socket) | Payload::WebsocketClose(socket) => {
                if is_first {
                    self.socket_opened = socket.error.is_none();
                } else {
                    self.socket_closed = Some(event.ts);
                }
                self.error = socket.error.or(self.error.take());
                let (method, resource_type) = ("GET".into(), WEBSOCKET.into());
                (Exchange { request_id: socket.request_id, method, url: socket.url, resource_type }, 0)
            }
            Payload::WebsocketMessage(message) | Payload::EventStreamMessage(message) => {
                let is_socket = event.kind == "websocket_message";
                self.socket_opened |= is_socket;
                let (request_id, url) = (message.request_id.clone(), message.url.clone());
                self.messages.add(event.ts, message);
                // A message stands for its request only if the stream was opened before the recording began.
                if self.inferred_start.is_some() {
                    return;
                }
                let resource_type = if is_socket { WEBSOCKET } else { "eventsource" }.into();
                (Exchange { request_id, method: "GET".into(), url, resource_type }, 0)
            }
            _ => return,
        };
        let duration_ms = duration_ms.min(MAX_MS);
        self.duration_ms = self.duration_ms.max(duration_ms);
        let began = Timestamp(event.ts.0 - duration_ms as i64);
        self.inferred_start = Some(self.inferred_start.map_or(began, |earlier| earlier.min(began)));
        if is_first || self.start.is_none() {
            self.exchange = exchange;
            self.tab = event.tab;
            self.step = event.step.clone();
        }
        if is_first {
            self.start = Some(event.ts);
        }
    }

    pub fn start(&self) -> Timestamp {
        self.start.or(self.inferred_start).unwrap_or_default()
    }

    pub fn tab(&self) -> Option<u32> {
        self.tab
    }

    pub fn is_websocket(&self) -> bool {
        self.exchange.resource_type == WEBSOCKET
    }

    pub fn messages(&self) -> &Messages {
        &self.messages
    }

    pub fn to_har(&self, page: Option<String>) -> Value {
        let (time, timings) = self.timings();
        let mut entry = json!({
            "startedDateTime": self.start(),
            "time": time,
            "request": self.request(),
            "response": self.response(),
            "cache": {},
            "timings": timings,
            "_requestId": self.exchange.request_id,
            "_resourceType": self.exchange.resource_type,
        });
        set(&mut entry, "pageref", page);
        set(&mut entry, "_tab", self.tab);
        set(&mut entry, "_step", self.step.as_ref());
        set(&mut entry, "_closedDateTime", self.socket_closed);
        if self.is_websocket() {
            entry["_webSocketMessages"] = self.messages.of_websocket(seconds);
        } else if !self.messages.is_empty() {
            entry["_eventSourceMessages"] = self.messages.of_event_stream();
        }
        set(&mut entry, "_messagesLeftOut", self.messages.left_out());
        entry
    }

    fn request(&self) -> Value {
        let url = without_fragment(&self.exchange.url);
        let body = self.request.body.as_ref();
        let mut request = json!({
            "method": self.exchange.method,
            "url": absolute(url),
            "httpVersion": self.http_version(),
            "cookies": [],
            "headers": headers(&self.request.headers),
            "queryString": parameters(url.split_once('?').map_or("", |(_, query)| query)),
            "headersSize": UNKNOWN,
            "bodySize": body.map_or(if self.start.is_some() { 0 } else { UNKNOWN }, |body| {
                whole_size(body).unwrap_or(UNKNOWN)
            }),
        });
        if let Some(body) = body {
            let mime = self.request.headers.get("content-type").map_or("", String::as_str);
            let mut data = json!({ "mimeType": mime, "text": body.text });
            let is_form = mime.to_ascii_lowercase().starts_with("application/x-www-form-urlencoded");
            set(&mut data, "params", is_form.then(|| parameters(&body.text)));
            note_missing(&mut data, body);
            request["postData"] = data;
        }
        request
    }

    fn response(&self) -> Value {
        let mut none = Response::default();
        if self.socket_opened {
            none.status = 101;
            none.status_text = "Switching Protocols".into();
        }
        let response = self.response.as_ref().unwrap_or(&none);
        let body = response.body.as_ref();
        let mime = response.headers.get("content-type").unwrap_or(&response.mime);
        let mut content = json!({
            "size": body.and_then(whole_size).unwrap_or(0),
            "mimeType": if mime.is_empty() { "x-unknown" } else { mime },
        });
        if let Some(body) = body {
            set(&mut content, "text", body.omitted.is_none().then_some(&body.text));
            note_missing(&mut content, body);
        }
        let mut har = json!({
            "status": response.status,
            "statusText": response.status_text,
            "httpVersion": self.http_version(),
            "cookies": [],
            "headers": headers(&response.headers),
            "content": content,
            "redirectURL": response.redirect_to.as_deref().unwrap_or_default(),
            "headersSize": UNKNOWN,
            "bodySize": if response.from_cache { 0 } else { UNKNOWN },
        });
        set(&mut har, "_transferSize", self.response.as_ref().map(|response| response.size));
        set(&mut har, "_fromCache", response.from_cache.then_some(true));
        set(&mut har, "_error", self.error.as_ref());
        let is_unanswered = response.status == 0 && self.error.is_none();
        set(&mut har, "comment", is_unanswered.then_some("The recording holds no response."));
        har
    }

    fn http_version(&self) -> String {
        match self.response.as_ref().map_or("", |response| &response.protocol) {
            "h2" => "HTTP/2".into(),
            "h3" => "HTTP/3".into(),
            protocol => protocol.to_ascii_uppercase(),
        }
    }

    /// Returns the total time, and the phases that add up to it.
    fn timings(&self) -> (u64, Value) {
        let Some(timing) = self.response.as_ref().and_then(|response| response.timing.as_ref()) else {
            let timings = json!({
                "blocked": UNKNOWN, "dns": UNKNOWN, "connect": UNKNOWN, "ssl": UNKNOWN,
                "send": 0, "wait": self.duration_ms, "receive": 0,
            });
            return (self.duration_ms, timings);
        };
        let &Timing { blocked, dns, connect, ssl, send, wait, receive } = timing;
        let [blocked, dns, connect, send, wait, receive] =
            [blocked, dns, connect, send, wait, receive].map(|ms| ms.min(MAX_MS));
        let until_headers = blocked + dns + connect + send + wait;
        // If the body was cut off, count the time until the failure as receiving.
        let receive = receive.max(self.duration_ms.saturating_sub(until_headers));
        let if_any = |ms: u64| if ms == 0 { UNKNOWN } else { ms as i64 };
        let timings = json!({
            "blocked": blocked, "dns": if_any(dns), "connect": if_any(connect), "ssl": if_any(ssl.min(connect)),
            "send": send, "wait": wait, "receive": receive,
        });
        (until_headers + receive, timings)
    }
}

pub fn set(object: &mut Value, key: &str, value: Option<impl Serialize>) {
    if let Some(value) = value {
        object[key] = json!(value);
    }
}

pub fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(before, _)| before)
}

/// HAR requires a URL to have a scheme and no white space. A redacted URL or a `data:` URL may not meet that.
fn absolute(url: &str) -> String {
    let has_scheme = url.starts_with(|first: char| first.is_ascii_alphabetic())
        && url.split_once(':').is_some_and(|(scheme, _)| Url::parse(&format!("{scheme}://a")).is_ok());
    let mut absolute = String::from(if has_scheme { "" } else { "about:" });
    for character in url.chars() {
        if character.is_whitespace() || character == '\u{feff}' {
            absolute.extend(character.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            absolute.push(character);
        }
    }
    absolute
}

fn headers(headers: &Headers) -> Value {
    let each = headers.iter().flat_map(|(name, values)| values.split('\n').map(move |value| (name, value)));
    each.map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

fn parameters(query: &str) -> Value {
    form_urlencoded::parse(query.as_bytes()).map(|(name, value)| json!({ "name": name, "value": value })).collect()
}

fn whole_size(body: &Body) -> Option<i64> {
    (!body.truncated && body.omitted.is_none()).then_some(body.text.len() as i64)
}

pub fn note_missing(object: &mut Value, body: &Body) {
    set(object, "_truncated", body.truncated.then_some(true));
    set(object, "_omitted", body.omitted.as_ref());
}
