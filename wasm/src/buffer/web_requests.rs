//! Follows one tab's requests through `chrome.webRequest`, which needs no debugger. It tells nothing of a response's body.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Payload,
    traffic::{Body, Exchange, Failure, Headers, Request, Response},
};
use url::form_urlencoded;

use crate::traffic::{TrafficEvent, cdp::FetchedBody, console::bounded};

/// Beyond this many unanswered requests the oldest is forgotten.
const MAX_OPEN: usize = 200;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum RequestStage {
    #[default]
    Began,
    Sent,
    /// The response's headers have arrived. The page may never read further, so this counts as the request's end.
    Answered,
    Failed,
}

/// The details of a `chrome.webRequest` event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WebRequest {
    #[serde(skip)]
    pub stage: RequestStage,
    /// The bytes of `requestBody.raw`, which JSON cannot carry.
    #[serde(skip)]
    pub raw_body: Option<String>,
    pub request_id: String,
    pub method: String,
    pub url: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// The origin of the document that made the request.
    pub initiator: String,
    #[serde(deserialize_with = "crate::clock::fractional_millis")]
    pub time_stamp: f64,
    request_body: RequestBody,
    request_headers: Vec<Header>,
    response_headers: Vec<Header>,
    status_code: u16,
    status_line: String,
    redirect_url: Option<String>,
    from_cache: bool,
    error: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RequestBody {
    /// Chrome parses a form, also a multipart one, of whose files it gives only the names.
    form_data: BTreeMap<String, Vec<serde_json::Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    name: String,
    value: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct WebRequests {
    open: BTreeMap<String, OpenRequest>,
}

#[derive(Serialize, Deserialize)]
struct OpenRequest {
    exchange: Exchange,
    began: i64,
    is_secret: bool,
    /// Its body is a form that Chrome has parsed.
    is_form: bool,
    /// The request's event, until its headers are known.
    unsent: Option<TrafficEvent>,
}

impl WebRequest {
    pub fn is_main_document(&self) -> bool {
        self.kind == "main_frame"
    }

    /// The request's headers or the response's, whichever this event has.
    pub fn headers(&self) -> Headers {
        let mut headers = Headers::new();
        for Header { name, value } in self.request_headers.iter().chain(&self.response_headers) {
            let values = headers.entry(name.to_ascii_lowercase()).or_default();
            values.extend([if values.is_empty() { "" } else { "\n" }, value]);
        }
        headers
    }

    /// The type under the debugger's name for it.
    fn resource_type(&self) -> &str {
        match self.kind.as_str() {
            "main_frame" | "sub_frame" => "document",
            "xmlhttprequest" => "xhr",
            "image" if self.url.ends_with("/favicon.ico") => "other",
            kind => kind,
        }
    }

    fn body_text(&self) -> Option<String> {
        let mut form = form_urlencoded::Serializer::new(String::new());
        for (name, values) in &self.request_body.form_data {
            form.extend_pairs(values.iter().filter_map(|value| Some((name, value.as_str()?))));
        }
        Some(form.finish()).filter(|form| !form.is_empty()).or_else(|| self.raw_body.clone())
    }
}

impl WebRequests {
    pub fn is_open(&self, request_id: &str) -> bool {
        self.open.contains_key(request_id)
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// `id` is the request's id in the trace.
    pub fn begin(&mut self, request: &WebRequest, id: String, is_secret: bool) {
        if self.open.len() >= MAX_OPEN {
            let oldest = self.open.iter().min_by_key(|(_, open)| open.began).map(|(id, _)| id.clone());
            self.open.remove(&oldest.unwrap_or_default());
        }
        let exchange = Exchange {
            request_id: id,
            method: request.method.clone(),
            url: bounded(request.url.clone()),
            resource_type: request.resource_type().into(),
        };
        let began = request.time_stamp as i64;
        let sent = Request { exchange: exchange.clone(), ..Request::default() };
        let mut unsent = TrafficEvent::new(Payload::NetworkRequest(sent), began, is_secret);
        if let Some(text) = request.body_text() {
            unsent.set_body(Some(FetchedBody { post_data: Some(text), ..FetchedBody::default() }));
        }
        let is_form = !request.request_body.form_data.is_empty();
        let open = OpenRequest { exchange, began, is_secret, is_form, unsent: Some(unsent) };
        self.open.insert(request.request_id.clone(), open);
    }

    /// Returns the events that this stage of an open request completes.
    pub fn advance(&mut self, request: &WebRequest) -> Vec<TrafficEvent> {
        let Some(open) = self.open.get_mut(&request.request_id) else { return Vec::new() };
        let duration_ms = (request.time_stamp as i64 - open.began).max(0).unsigned_abs();
        let exchange = open.exchange.clone();
        let outcome = match request.stage {
            RequestStage::Began => return Vec::new(),
            RequestStage::Sent => {
                if let Some(TrafficEvent { payload: Payload::NetworkRequest(sent), .. }) = &mut open.unsent {
                    sent.headers = request.headers();
                    describe_body(sent, open.is_form);
                }
                return Vec::from_iter(open.unsent.take());
            }
            RequestStage::Answered => Payload::NetworkResponse(response_of(request, exchange, duration_ms)),
            RequestStage::Failed => {
                let cancelled = request.error == "net::ERR_ABORTED";
                Payload::NetworkFailed(Failure { exchange, error: request.error.clone(), cancelled, duration_ms })
            }
        };
        let mut outcome = TrafficEvent::new(outcome, open.began + duration_ms as i64, open.is_secret);
        outcome.began = open.began;
        let events = open.unsent.take().into_iter().chain([outcome]).collect();
        self.open.remove(&request.request_id);
        events
    }
}

/// Makes the content type agree with a form that was encoded anew, and marks a body that Chrome did not give, such as a file.
fn describe_body(sent: &mut Request, is_form: bool) {
    let Some(content_type) = sent.headers.get_mut("content-type") else { return };
    if is_form && content_type.starts_with("multipart/") {
        *content_type = "application/x-www-form-urlencoded".into();
    }
    if sent.body.is_none() && matches!(sent.exchange.method.as_str(), "POST" | "PUT" | "PATCH") {
        sent.body = Some(Body { omitted: Some("no_debugger".into()), ..Body::default() });
    }
}

fn response_of(request: &WebRequest, exchange: Exchange, duration_ms: u64) -> Response {
    let headers = request.headers();
    let mime = headers.get("content-type").and_then(|value| value.split(';').next());
    let missing_body = || Body { omitted: Some("no_debugger".into()), ..Body::default() };
    Response {
        exchange,
        status: request.status_code,
        status_text: request.status_line.splitn(3, ' ').nth(2).unwrap_or_default().into(),
        mime: mime.unwrap_or_default().trim().into(),
        redirect_to: request.redirect_url.clone().map(bounded),
        from_cache: request.from_cache,
        size: headers.get("content-length").and_then(|size| size.parse().ok()).unwrap_or(0),
        duration_ms,
        body: (request.status_code >= 400).then(missing_body),
        headers,
        ..Response::default()
    }
}
