//! Follows each request of one tab from its start to its end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Payload,
    traffic::{Body, Exchange, Failure, Headers, Request, Response, Timing, WebSocket},
};

use super::cdp::{self, RawHeaders};
use crate::secrets::MAX_BODY_BYTES;

/// Beyond this many open requests the oldest is forgotten. Some never end, such as those of a page that was left.
const MAX_OPEN: usize = 500;
/// A larger body is not fetched from the browser at all.
const MAX_FETCHED_BYTES: u64 = 1 << 20;
/// Extra bytes kept until redaction, so that a secret which crosses the truncation point is still recognised.
const BODY_MARGIN: usize = 4096;
const MAX_RAW_URL_BYTES: usize = 16 * 1024;
const TEXT_TYPES: &[&str] = &["text/", "json", "xml", "urlencoded", "graphql"];
const WITH_BODIES: &[&str] = &["document", "xhr", "fetch"];

#[derive(Default, Serialize, Deserialize)]
pub struct Network {
    /// The open requests by the debugger's request id, which all hops of a redirect share.
    open: BTreeMap<String, OpenRequest>,
}

#[derive(Default, Serialize, Deserialize)]
struct OpenRequest {
    /// `None` while only the headers have been seen, and for a request that is not recorded.
    exchange: Option<Exchange>,
    is_secret: bool,
    is_main_document: bool,
    #[serde(default)]
    frame: String,
    /// When the request began, in milliseconds on the wall clock.
    began: i64,
    /// When the request began, in seconds on the debugger's monotonic clock.
    began_clock: f64,
    early_headers: Headers,
    wire_response: Option<(u16, Headers)>,
    response: Option<(Response, Option<cdp::Timing>)>,
    error: Option<String>,
}

/// A traffic event that has not been redacted yet. The recorder holds it until that is safe.
#[derive(Serialize, Deserialize)]
pub struct TrafficEvent {
    pub payload: Payload,
    pub ts: i64,
    /// When the event's request began.
    pub began: i64,
    /// True if the event belongs to a site that the user lists as secret.
    pub is_secret: bool,
    /// Set while the body still has to be fetched.
    pub body: Option<BodyRequest>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BodyRequest {
    pub session: Option<String>,
    pub request_id: String,
    pub is_response: bool,
}

impl TrafficEvent {
    pub fn new(payload: Payload, ts: i64, is_secret: bool) -> Self {
        Self { payload, ts, began: ts, is_secret, body: None }
    }

    /// Stores the fetched body in the event, or else the reason why there is none.
    pub fn set_body(&mut self, fetched: Option<cdp::FetchedBody>) {
        let body = match fetched {
            Some(fetched) if fetched.base64_encoded => omitted("binary"),
            Some(cdp::FetchedBody { post_data: Some(text), .. } | cdp::FetchedBody { body: Some(text), .. }) => {
                body_of(text)
            }
            _ => omitted("unavailable"),
        };
        self.put(body);
    }

    /// Whether the body can be fetched now. A request's size is known only once its final headers have arrived.
    pub fn may_fetch_body(&mut self) -> bool {
        let size = match &self.payload {
            Payload::NetworkRequest(request) => {
                request.headers.get("content-length").and_then(|size| size.parse().ok())
            }
            // A cached response has a body even though nothing was transferred.
            Payload::NetworkResponse(response) => Some(response.size.max(1)),
            _ => None,
        };
        match size {
            Some(0) => self.body = None,
            Some(size) if size > MAX_FETCHED_BYTES => self.put(omitted("too_large")),
            _ => {}
        }
        size.is_some() && self.body.is_some()
    }

    fn put(&mut self, body: Body) {
        self.body = None;
        match &mut self.payload {
            Payload::NetworkRequest(request) => request.body = Some(body),
            Payload::NetworkResponse(response) => response.body = Some(body),
            _ => {}
        }
    }
}

impl Network {
    /// Returns the request's id in the trace, if the request has begun.
    pub fn id_of(&self, request_id: &str) -> Option<&str> {
        Some(&self.open.get(request_id)?.exchange.as_ref()?.request_id)
    }

    fn entry(&mut self, request_id: &str, now: i64) -> &mut OpenRequest {
        if self.open.len() >= MAX_OPEN && !self.open.contains_key(request_id) {
            let oldest = self.open.iter().min_by_key(|(_, open)| (open.exchange.is_some(), open.began));
            self.open.remove(&oldest.map(|(id, _)| id.clone()).unwrap_or_default());
        }
        self.open.entry(request_id.to_owned()).or_insert_with(|| OpenRequest { began: now, ..OpenRequest::default() })
    }

    /// Ends the hop that `sent` was redirected from, and returns its response.
    pub fn redirected(&mut self, sent: &mut cdp::RequestWillBeSent) -> Option<TrafficEvent> {
        self.responded(&sent.request_id, sent.redirect_response.take()?);
        let mut open = self.open.remove(&sent.request_id)?;
        open.response.as_mut()?.0.redirect_to = Some(sent.request.url.clone());
        // The next hop's headers may have arrived already.
        self.entry(&sent.request_id, open.began).early_headers = std::mem::take(&mut open.early_headers);
        open.response_at(open.elapsed_ms(sent.timestamp))
    }

    pub fn began(
        &mut self,
        sent: cdp::RequestWillBeSent,
        id: String,
        session: Option<String>,
        is_secret: bool,
        is_main_document: bool,
    ) -> TrafficEvent {
        let cdp::Request { mut url, method, headers, post_data, has_post_data } = sent.request;
        url.truncate(url.floor_char_boundary(MAX_RAW_URL_BYTES));
        let exchange = Exchange { request_id: id, method, url, resource_type: sent.kind.to_ascii_lowercase() };
        let ts = (sent.wall_time * 1000.0) as i64;
        let open = self.entry(&sent.request_id, ts);
        let mut headers = lowercase_headers(headers);
        headers.append(&mut open.early_headers);
        open.exchange = Some(exchange.clone());
        open.began = ts;
        open.began_clock = sent.timestamp;
        open.is_secret = is_secret;
        open.is_main_document = is_main_document;
        open.frame = sent.frame_id;

        let must_fetch = has_post_data && post_data.is_none();
        let body = must_fetch.then_some(BodyRequest { session, request_id: sent.request_id, is_response: false });
        let request = Request { exchange, headers, body: post_data.map(body_of) };
        TrafficEvent { body, ..TrafficEvent::new(Payload::NetworkRequest(request), ts, is_secret) }
    }

    /// Stores the sent headers of a request whose `requestWillBeSent` event has not arrived yet.
    pub fn keep_early(&mut self, request_id: &str, headers: Headers, now: i64) {
        self.entry(request_id, now).early_headers = headers;
    }

    pub fn keep_wire_response(&mut self, request_id: &str, status: u16, headers: Headers, now: i64) {
        self.entry(request_id, now).wire_response = Some((status, headers));
    }

    /// Stores a response, and returns the facts about it that the antibot rules need.
    pub fn responded(&mut self, request_id: &str, raw: cdp::Response) -> Option<crate::antibot::Response> {
        let open = self.open.get_mut(request_id)?;
        let response = Response {
            exchange: open.exchange.clone()?,
            status: raw.status,
            status_text: raw.status_text,
            headers: lowercase_headers(raw.headers),
            mime: raw.mime_type,
            protocol: raw.protocol,
            from_cache: raw.from_disk_cache,
            size: raw.encoded_data_length as u64,
            ..Response::default()
        };
        let mut headers = response.headers.clone();
        headers.extend(
            open.wire_response.iter().filter(|(status, _)| *status == raw.status).flat_map(|(_, wire)| wire.clone()),
        );
        let url = response.exchange.url.clone();
        open.response = Some((response, raw.timing));
        Some(crate::antibot::Response { url, status: raw.status, headers, main_document: open.is_main_document })
    }

    /// Ends a request. `bodies_from` is the debugger session to fetch the body from, or `None` if bodies are not
    /// recorded.
    pub fn finished(
        &mut self,
        request_id: String,
        clock: f64,
        size: u64,
        bodies_from: Option<Option<String>>,
    ) -> Option<TrafficEvent> {
        let mut open = self.open.remove(&request_id)?;
        let response = &mut open.response.as_mut()?.0;
        response.size = size;
        let has_text = WITH_BODIES.contains(&response.exchange.resource_type.as_str())
            && TEXT_TYPES.iter().any(|kind| response.mime.contains(kind));
        let body =
            bodies_from.filter(|_| has_text).map(|session| BodyRequest { session, request_id, is_response: true });
        Some(TrafficEvent { body, ..open.response_at(open.elapsed_ms(clock))? })
    }

    pub fn failed(&mut self, failed: cdp::Failed) -> Vec<TrafficEvent> {
        let Some(mut open) = self.open.remove(&failed.request_id) else { return Vec::new() };
        let duration_ms = open.elapsed_ms(failed.timestamp);
        let response = open.response_at(duration_ms);
        // A page aborts a response that it does not read, especially an empty one. That is not a failure.
        if failed.canceled && response.is_some() {
            return response.into_iter().collect();
        }
        let reason =
            failed.cors_error_status.map(|cors| format!("CORS: {}", cors.cors_error)).or(failed.blocked_reason);
        let error =
            reason.map_or_else(|| failed.error_text.clone(), |reason| format!("{} ({reason})", failed.error_text));
        let failure =
            |exchange| Failure { exchange, error: error.trim().into(), cancelled: failed.canceled, duration_ms };
        let failure = open
            .exchange
            .take()
            .map(|exchange| open.traffic_event(Payload::NetworkFailed(failure(exchange)), duration_ms));
        response.into_iter().chain(failure).collect()
    }

    /// If the request is for a document that has been answered, returns the responses that its frame's last document was
    /// still loading. The browser may never say that those have ended.
    pub fn cut_off_by(&mut self, request_id: &str, now: i64) -> Vec<TrafficEvent> {
        let is_page = |open: &&OpenRequest| {
            open.response.as_ref().is_some_and(|(it, _)| {
                it.exchange.resource_type == "document" && it.mime == "text/html" && it.status != 204
            })
        };
        let Some((frame, began)) = self.open.get(request_id).filter(is_page).map(|new| (new.frame.clone(), new.began))
        else {
            return Vec::new();
        };
        let left =
            self.open.extract_if(.., |_, open| open.frame == frame && open.began < began && open.response.is_some());
        left.filter_map(|(_, mut open)| open.response_at((now - open.began).max(0).unsigned_abs())).collect()
    }

    /// Ends all open requests, and returns the responses that were still loading.
    pub fn cut_off(&mut self, now: i64) -> Vec<TrafficEvent> {
        let open = std::mem::take(&mut self.open).into_values();
        open.filter_map(|mut open| open.response_at((now - open.began).max(0).unsigned_abs())).collect()
    }

    pub fn socket_created(&mut self, request_id: &str, id: String, url: String, is_secret: bool, now: i64) {
        let open = self.entry(request_id, now);
        open.exchange = Some(Exchange { request_id: id, url, ..Exchange::default() });
        open.is_secret = is_secret;
    }

    pub fn socket_failed(&mut self, request_id: &str, error: String) {
        self.open.entry(request_id.to_owned()).and_modify(|open| open.error = Some(error));
    }

    pub fn socket_changed(&mut self, request_id: &str, is_open: bool, now: i64) -> Option<TrafficEvent> {
        let open = self.open.get(request_id)?;
        let Exchange { request_id: id, url, .. } = open.exchange.clone()?;
        let socket = WebSocket { request_id: id, url, error: open.error.clone() };
        let payload = if is_open { Payload::WebsocketOpen(socket) } else { Payload::WebsocketClose(socket) };
        let traffic_event = TrafficEvent {
            began: if is_open { open.began } else { now },
            ..TrafficEvent::new(payload, now, open.is_secret)
        };
        if !is_open {
            self.open.remove(request_id);
        }
        Some(traffic_event)
    }
}

impl OpenRequest {
    fn elapsed_ms(&self, clock: f64) -> u64 {
        ((clock - self.began_clock) * 1000.0).round() as u64
    }

    fn traffic_event(&self, payload: Payload, duration_ms: u64) -> TrafficEvent {
        TrafficEvent {
            began: self.began,
            ..TrafficEvent::new(payload, self.began + duration_ms as i64, self.is_secret)
        }
    }

    fn response_at(&mut self, duration_ms: u64) -> Option<TrafficEvent> {
        let (mut response, timing) = self.response.take()?;
        if let Some((_, mut wire)) = self.wire_response.take().filter(|(status, _)| *status == response.status) {
            response.headers.append(&mut wire);
        }
        response.duration_ms = duration_ms;
        response.timing =
            timing.map(|timing| phases(&timing, (timing.request_time - self.began_clock) * 1000.0, duration_ms));
        Some(self.traffic_event(Payload::NetworkResponse(response), duration_ms))
    }
}

/// Splits the duration at the times that the browser reports, so that the phases add up to it exactly.
fn phases(raw: &cdp::Timing, queued_ms: f64, duration_ms: u64) -> Timing {
    let mut last = 0;
    let mut until = |moment: f64| {
        let end = if moment < 0.0 { last } else { ((queued_ms + moment).round() as u64).clamp(last, duration_ms) };
        end - std::mem::replace(&mut last, end)
    };
    let first = [raw.dns_start, raw.connect_start, raw.send_start].into_iter().find(|&moment| moment >= 0.0);
    let (blocked, dns, connect) = (until(first.unwrap_or(0.0)), until(raw.dns_end), until(raw.connect_end));
    let (send, wait) = (until(raw.send_end), until(raw.receive_headers_end));
    let ssl = ((raw.ssl_end - raw.ssl_start).round() as u64).min(connect);
    Timing { blocked, dns, connect, ssl, send, wait, receive: duration_ms - last }
}

pub fn lowercase_headers(headers: RawHeaders) -> Headers {
    headers.into_iter().map(|(name, value)| (name.to_ascii_lowercase(), value)).collect()
}

fn omitted(reason: &str) -> Body {
    Body { omitted: Some(reason.into()), ..Body::default() }
}

/// Makes a body from text. Binary data, such as a compressed body, cannot be checked for secrets and is omitted.
fn body_of(mut text: String) -> Body {
    let truncated = text.len() > MAX_BODY_BYTES + BODY_MARGIN;
    text.truncate(text.floor_char_boundary(MAX_BODY_BYTES + BODY_MARGIN));
    if !text.starts_with("--") && text.contains(|c: char| c == '\u{fffd}' || (c.is_control() && !c.is_whitespace())) {
        return omitted("binary");
    }
    Body { text, truncated, omitted: None }
}
