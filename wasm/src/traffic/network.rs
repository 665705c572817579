//! Follows each request of one tab from its start to its end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Payload,
    traffic::{Exchange, Failure, Headers, Request, Response, WebSocket},
};

use super::{
    BodyRequest, Connection, TrafficEvent,
    bodies::{body_of, is_data_request},
    cdp::{self, RawHeaders},
    messages::Connections,
    recent_responses::{Caller, RecentResponse, RecentResponses},
    timing::phases,
};
use crate::{driver::origin_of, secrets::MAX_BODY_BYTES};

/// Beyond this many open requests the oldest is forgotten. Some never end, such as those of a page that was left.
const MAX_OPEN: usize = 500;
const MAX_RAW_URL_BYTES: usize = 16 * 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct Network {
    /// The open requests by the debugger's request id, which all hops of a redirect share.
    open: BTreeMap<String, OpenRequest>,
    pub connections: Connections,
    pub recent: RecentResponses,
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
    /// How long after the beginning the response's headers came.
    answered_ms: u64,
    /// The response's body, if it is to be fetched.
    body: Option<BodyRequest>,
    callers: Vec<Caller>,
    document_origin: String,
    error: Option<String>,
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
        open.callers = Caller::all_of(&sent.initiator.stack.unwrap_or_default().call_frames);
        open.document_origin = origin_of(&sent.document_url).unwrap_or_default();

        let must_fetch = has_post_data && post_data.is_none();
        let request_id = sent.request_id;
        let body =
            must_fetch.then_some(BodyRequest { session, request_id, is_response: false, is_for_inspection: false });
        let request = Request { exchange, headers, body: post_data.map(|text| body_of(text, MAX_BODY_BYTES)) };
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

    /// Asks for the body of a response that has just arrived, if that body is of interest. An event stream becomes a
    /// connection instead.
    pub fn plan_body(&mut self, request_id: &str, session: Option<String>, keeps_all: bool, clock: f64) {
        let Some(open) = self.open.get_mut(request_id) else { return };
        open.answered_ms = open.elapsed_ms(clock);
        let Some((response, _)) = &open.response else { return };
        // What a secret site sends is withheld in any case.
        let body = BodyRequest::for_response(response, request_id, session, keeps_all);
        open.body = body.filter(|body| !(body.is_for_inspection && open.is_secret));
        open.note_arrival(&mut self.recent, open.answered_ms, false);
        if response.mime == "text/event-stream" && response.status < 400 {
            let Exchange { request_id: id, url, .. } = response.exchange.clone();
            let (opener, is_secret) = (Some(open.document_origin.clone()), open.is_secret);
            self.connections
                .insert(request_id, Connection { id: Some(id), url, opener, is_secret, ..Connection::default() });
        }
    }

    /// The body of a `fetch` that has been answered and has not ended. If the page does not read the body, the browser
    /// may have all of it and still never say that the request has ended.
    pub fn unfinished_body(&self, request_id: &str) -> Option<&BodyRequest> {
        self.open.get(request_id).filter(|open| open.may_be_unread())?.body.as_ref()
    }

    /// Ends a request whose whole body the browser turned out to have.
    pub fn finished_unread(&mut self, request_id: &str, body: cdp::FetchedBody) -> Option<TrafficEvent> {
        let mut open = self.open.remove(request_id)?;
        let response = &mut open.response.as_mut()?.0;
        response.size += body.body.as_ref().map_or(0, String::len) as u64;
        let mut traffic_event = open.response_at(open.answered_ms)?;
        traffic_event.set_body(Some(body));
        Some(traffic_event)
    }

    /// Ends the requests that [`Self::unfinished_body`] has a body for, while that can still be fetched.
    pub fn cut_off_unread(&mut self, now: i64) -> Vec<TrafficEvent> {
        let unread = self.open.extract_if(.., |_, open| open.may_be_unread());
        unread.filter_map(|(_, mut open)| open.response_at((now - open.began).max(0).unsigned_abs())).collect()
    }

    pub fn finished(
        &mut self,
        request_id: &str,
        session: Option<String>,
        clock: f64,
        size: u64,
    ) -> Option<TrafficEvent> {
        let mut open = self.open.remove(request_id)?;
        open.response.as_mut()?.0.size = size;
        // A frame's document may end in another process than the one that it began in.
        if let Some(body) = &mut open.body {
            body.session = session;
        }
        let duration_ms = open.elapsed_ms(clock);
        if duration_ms > open.answered_ms {
            open.note_arrival(&mut self.recent, duration_ms, false);
        }
        open.response_at(duration_ms)
    }

    pub fn failed(&mut self, failed: cdp::Failed) -> Vec<TrafficEvent> {
        let Some(mut open) = self.open.remove(&failed.request_id) else { return Vec::new() };
        let duration_ms = open.elapsed_ms(failed.timestamp);
        if !failed.canceled {
            open.note_arrival(&mut self.recent, duration_ms, true);
        }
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

    pub fn forget_socket(&mut self, request_id: &str) {
        self.open.remove(request_id);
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

    fn may_be_unread(&self) -> bool {
        let is_fetch =
            |response: &Response| response.exchange.resource_type == "fetch" && response.mime != "text/event-stream";
        self.body.is_some() && self.response.as_ref().is_some_and(|(response, _)| is_fetch(response))
    }

    /// Remembers that the page has got something that its script may throw on.
    fn note_arrival(&self, recent: &mut RecentResponses, after_ms: u64, has_failed: bool) {
        let has_failed = has_failed || self.response.as_ref().is_some_and(|(response, _)| response.is_error());
        let kind = self.exchange.as_ref().map_or("", |exchange| &exchange.resource_type);
        if is_data_request(kind) || (kind == "script" && has_failed) {
            let arrived = self.began + after_ms as i64;
            recent.add(RecentResponse { began: self.began, arrived, has_failed, callers: self.callers.clone() });
        }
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
        let body = self.body.take();
        Some(TrafficEvent { body, ..self.traffic_event(Payload::NetworkResponse(response), duration_ms) })
    }
}

pub fn lowercase_headers(headers: RawHeaders) -> Headers {
    headers.into_iter().map(|(name, value)| (name.to_ascii_lowercase(), value)).collect()
}
