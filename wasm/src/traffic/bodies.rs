//! Which bodies are fetched from the browser, and which of those are kept.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Payload,
    traffic::{Body, Headers, Response},
};

use super::{TrafficEvent, cdp::FetchedBody, error_bodies::reports_error};
use crate::secrets::MAX_BODY_BYTES;

/// A larger body is not fetched from the browser at all.
const MAX_FETCHED_BYTES: u64 = 1 << 20;
/// A larger success is not fetched just to see whether it reports an error.
const MAX_INSPECTED_BYTES: u64 = 64 * 1024;
/// Extra bytes kept until redaction, so that a secret which crosses the truncation point is still recognised.
const BODY_MARGIN: usize = 4096;
const TEXT_TYPES: &[&str] = &["text/", "json", "xml", "urlencoded", "graphql"];
const MEDIA_TYPES: &[&str] = &["image/", "audio/", "video/", "font/"];

#[derive(Clone, Serialize, Deserialize)]
pub struct BodyRequest {
    pub session: Option<String>,
    pub request_id: String,
    pub is_response: bool,
    /// The body is only looked at, and is dropped unless it reports an error.
    #[serde(default)]
    pub is_for_inspection: bool,
}

impl BodyRequest {
    /// `None` if the response's body is of no interest.
    pub fn for_response(
        response: &Response,
        request_id: &str,
        session: Option<String>,
        keeps_all: bool,
    ) -> Option<Self> {
        let is_kept = response.status >= 400
            || (keeps_all && is_page_or_data(response) && TEXT_TYPES.iter().any(|kind| response.mime.contains(kind)));
        // The size of a cached body is unknown, and a server seldom lets an error be cached.
        let is_inspected = may_report_error(response)
            && !response.from_cache
            && content_length(&response.headers).is_none_or(|size| size <= MAX_INSPECTED_BYTES);
        let request =
            || Self { session, request_id: request_id.into(), is_response: true, is_for_inspection: !is_kept };
        (is_kept || is_inspected).then(request)
    }
}

impl TrafficEvent {
    /// Whether the body can be fetched now. A request's size is known only once its final headers have arrived.
    pub fn may_fetch_body(&mut self) -> bool {
        let is_for_inspection = self.body.as_ref().is_some_and(|body| body.is_for_inspection);
        let limit = if is_for_inspection { MAX_INSPECTED_BYTES } else { MAX_FETCHED_BYTES };
        match &self.payload {
            Payload::NetworkRequest(request) => match content_length(&request.headers) {
                None => return false,
                Some(0) => self.body = None,
                Some(size) if size > limit => self.put(omitted("too_large")),
                Some(_) => {}
            },
            Payload::NetworkResponse(response) => {
                let declared = content_length(&response.headers);
                if declared == Some(0) || response.exchange.method == "HEAD" {
                    self.put(Body::default());
                } else if response.size.max(declared.unwrap_or(0)) > limit {
                    self.put(omitted("too_large"));
                } else if is_media(&response.mime) {
                    self.put(omitted("binary"));
                }
            }
            _ => self.body = None,
        }
        self.body.is_some()
    }

    /// Stores the fetched body in the event, or else the reason why there is none.
    pub fn set_body(&mut self, fetched: Option<FetchedBody>) {
        let Some(FetchedBody { post_data, body, base64_encoded }) = fetched else {
            return self.put(omitted("unavailable"));
        };
        let Some(text) = post_data.or(body) else { return self.put(omitted("unavailable")) };
        let Payload::NetworkResponse(response) = &mut self.payload else {
            return self.put(if base64_encoded { omitted("binary") } else { body_of(text, MAX_BODY_BYTES) });
        };
        let body = match if base64_encoded { decoded(&text, response) } else { Some(text) } {
            None => omitted("binary"),
            // A page stops reading a script or a style sheet that has failed, and then has an empty one.
            Some(text) if text.is_empty() && !is_page_or_data(response) => omitted("unavailable"),
            Some(text) => {
                response.reports_error = may_report_error(response) && reports_error(&text);
                body_of(text, MAX_BODY_BYTES)
            }
        };
        self.put(body);
    }

    /// Whether the event is the response for a picture, a script or the like, whose body matters less than others.
    pub fn is_asset(&self) -> bool {
        matches!(&self.payload, Payload::NetworkResponse(response) if !is_page_or_data(response))
    }

    /// Takes back a body that there is no room to hold.
    pub fn give_up_body(&mut self) {
        if self.kept_body().is_some_and(|body| !body.text.is_empty()) {
            self.put(omitted("unavailable"));
        }
    }

    fn put(&mut self, body: Body) {
        let is_for_inspection = self.body.take().is_some_and(|request| request.is_for_inspection);
        match &mut self.payload {
            Payload::NetworkRequest(request) => request.body = Some(body),
            Payload::NetworkResponse(response) if !is_for_inspection || response.reports_error => {
                response.body = Some(body)
            }
            _ => {}
        }
    }
}

pub fn is_data_request(resource_type: &str) -> bool {
    matches!(resource_type, "xhr" | "fetch")
}

fn is_page_or_data(response: &Response) -> bool {
    response.exchange.resource_type == "document" || is_data_request(&response.exchange.resource_type)
}

fn may_report_error(response: &Response) -> bool {
    (200..300).contains(&response.status)
        && is_data_request(&response.exchange.resource_type)
        && response.mime.contains("json")
}

fn is_media(mime: &str) -> bool {
    MEDIA_TYPES.iter().any(|kind| mime.starts_with(kind)) && !mime.contains("xml")
}

fn content_length(headers: &Headers) -> Option<u64> {
    headers.get("content-length")?.parse().ok()
}

/// The browser hands over a body as bytes if it is not UTF-8, or if its type does not say that it is text. Text in any
/// encoding but UTF-8 and Latin-1 counts as binary, since a secret would not be recognised in it.
fn decoded(base64: &str, response: &Response) -> Option<String> {
    let bytes = match String::from_utf8(BASE64_STANDARD.decode(base64).ok()?) {
        Ok(text) => return Some(text),
        Err(error) => error.into_bytes(),
    };
    let content_type = response.headers.get("content-type")?.to_ascii_lowercase().replace('"', "");
    let is_latin = ["=iso-8859-1", "=windows-1252", "=latin1"].iter().any(|name| content_type.ends_with(name));
    is_latin.then(|| bytes.into_iter().map(char::from).collect())
}

pub fn omitted(reason: &str) -> Body {
    Body { omitted: Some(reason.into()), ..Body::default() }
}

/// Makes a body from text, of which `limit` bytes will be stored. Binary data, such as a compressed body, cannot be
/// checked for secrets and is omitted.
pub fn body_of(mut text: String, limit: usize) -> Body {
    let truncated = text.len() > limit + BODY_MARGIN;
    text.truncate(text.floor_char_boundary(limit + BODY_MARGIN));
    text.shrink_to_fit();
    // SignalR ends each of its text messages with a record separator.
    let is_binary = |c: char| c == '\u{fffd}' || (c.is_control() && !c.is_whitespace() && c != '\u{1e}');
    if !text.starts_with("--") && text.contains(is_binary) {
        return omitted("binary");
    }
    Body { text, truncated, omitted: None }
}
