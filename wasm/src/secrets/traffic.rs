//! Redacts requests, responses and console text.

use serde_json::{Map, Value};
use tabtrace_schema::{Event, REDACTED, WITHHELD};

use super::{Redactor, headers::is_credential_header, known_search::TextSource, redactor::truncated, urls};

/// How much of a body is stored, measured after redaction.
pub const MAX_BODY_BYTES: usize = 64 * 1024;
/// The same for a message of a WebSocket or an event stream.
pub const MAX_MESSAGE_BYTES: usize = 4 * 1024;
/// A message has the time at which the worker got it, which may be this much after the page sent it.
const MESSAGE_DELAY_MS: i64 = 1500;
const MAX_SOURCE_LINE_CHARS: usize = 200;
/// A line of source that is nothing but this much base64 may be from a key whose beginning lies outside the excerpt.
const MIN_KEY_LINE_BYTES: usize = 40;
const MAX_LINE_CHARS: usize = 4000;
const MAX_HEADER_CHARS: usize = 2000;

/// Prefixes of headers whose values come from the browser or the server, so a short word in one is not a keystroke.
const STANDARD_HEADERS: &[&str] = &[
    "accept",
    "access-control-",
    "age",
    "cache-control",
    "connection",
    "content-",
    "date",
    "expires",
    "host",
    "keep-alive",
    "last-modified",
    "origin",
    "pragma",
    "priority",
    "sec-ch-",
    "sec-fetch-",
    "server",
    "transfer-encoding",
    "upgrade",
    "user-agent",
    "vary",
    ":authority",
    ":method",
    ":scheme",
    ":status",
];
const ADDRESS_HEADERS: &[&str] = &["referer", "location", ":path"];

impl Redactor<'_> {
    /// Redacts the data of a traffic event. `ts` is when the page made the request or logged the line.
    pub(super) fn traffic(&self, kind: &str, data: &mut Map<String, Value>, ts: i64) {
        for (key, value) in data {
            match (key.as_str(), value) {
                ("headers", Value::Object(headers)) => {
                    for (name, value) in headers.iter_mut() {
                        *value = self.header(name, value.as_str().unwrap_or_default(), ts).into();
                    }
                    self.keys(headers, |name| !is_standard(name));
                }
                ("body", Value::Object(body)) if is_message(kind) => self.body(body, ts, MAX_MESSAGE_BYTES),
                ("body", Value::Object(body)) => self.body(body, ts, MAX_BODY_BYTES),
                ("resolved", Value::Object(resolved)) => self.resolved_stack(resolved, ts),
                ("text" | "message" | "stack" | "default_value" | "response" | "event", Value::String(text)) => {
                    *text = truncated(self.structured(text, ts), MAX_LINE_CHARS);
                }
                (key, value) => self.value(kind, &[key], value, ts),
            }
        }
    }

    fn header(&self, name: &str, value: &str, ts: i64) -> String {
        let clean = match name {
            _ if is_credential_header(name, value) => REDACTED.into(),
            _ if ADDRESS_HEADERS.contains(&name) => self.url(value, ts),
            _ if is_standard(name) => self.text(value),
            _ => self.structured(value, ts),
        };
        truncated(clean, MAX_HEADER_CHARS)
    }

    fn body(&self, body: &mut Map<String, Value>, ts: i64, limit: usize) {
        let Some(Value::String(text)) = body.get_mut("text") else { return };
        *text = self.structured(text, ts);
        if text.starts_with(['{', '[']) && !text.starts_with(REDACTED) {
            *text = with_quoted_markers(text);
        }
        if text.len() > limit {
            text.truncate(text.floor_char_boundary(limit));
            body.insert("truncated".into(), true.into());
        }
    }

    fn resolved_stack(&self, resolved: &mut Map<String, Value>, ts: i64) {
        if let Some(Value::String(stack)) = resolved.get_mut("stack") {
            *stack = truncated(self.structured(stack, ts), MAX_LINE_CHARS);
        }
        let Some(Value::Object(excerpt)) = resolved.get_mut("excerpt") else { return };
        if let Some(Value::String(file)) = excerpt.get_mut("file") {
            *file = truncated(self.text(file), MAX_HEADER_CHARS);
        }
        let Some(Value::String(text)) = excerpt.get_mut("text") else { return };
        let clean = self.markup(text);
        // A secret of several lines has become one marker, so the line numbers would be wrong.
        if clean.split('\n').count() != text.split('\n').count() {
            resolved.shift_remove("excerpt");
            return;
        }
        let line = |line: &str| {
            if is_key_line(line) { REDACTED.into() } else { truncated(line.into(), MAX_SOURCE_LINE_CHARS) }
        };
        *text = clean.split('\n').map(line).collect::<Vec<_>>().join("\n");
    }

    pub(super) fn is_near_secret_typing(&self, ts: i64) -> bool {
        self.known.secrets().iter().any(|secret| secret.may_echo_at(ts) || secret.may_echo_at(ts - MESSAGE_DELAY_MS))
    }

    fn structured(&self, text: &str, ts: i64) -> String {
        self.scrub_also(text, TextSource::Sent(ts), self.named_in(text))
    }
}

/// Replaces every part of a traffic event that a page's script controls with the `WITHHELD` marker.
pub fn withhold(event: &mut Event) {
    event.data.shift_remove("resolved");
    withhold_in(&mut event.data);
}

/// Withholds the text of a message from the time when a secret was typed. A socket's protocol is the page's own, and may
/// carry a keystroke in a form that no rule finds, such as `1k` or a key code. A server's error is not such an echo.
pub fn withhold_message(event: &mut Event) {
    if is_message(&event.kind)
        && !event.data.contains_key("reports_error")
        && let Some(Value::Object(body)) = event.data.get_mut("body")
    {
        withhold_in(body);
    }
}

fn is_message(kind: &str) -> bool {
    matches!(kind, "websocket_message" | "event_stream_message")
}

fn is_key_line(line: &str) -> bool {
    let content = line.trim_matches(|c: char| c.is_whitespace() || "\"'`+,;".contains(c)).trim_end_matches("\\n");
    content.len() >= MIN_KEY_LINE_BYTES
        && content.contains(|c: char| c.is_ascii_digit())
        && content.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
}

fn withhold_in(data: &mut Map<String, Value>) {
    for (key, value) in data {
        match (key.as_str(), value) {
            ("headers", Value::Object(headers)) => {
                headers
                    .iter_mut()
                    .filter(|(name, _)| !is_standard(name))
                    .for_each(|(_, value)| *value = WITHHELD.into());
            }
            (_, Value::Object(inner)) => withhold_in(inner),
            ("url" | "redirect_to", Value::String(url)) => *url = without_values(url),
            ("text" | "message" | "stack" | "default_value" | "response" | "event", Value::String(text)) => {
                *text = WITHHELD.into()
            }
            _ => {}
        }
    }
}

/// Withholds the values of a URL's query parameters, and drops its fragment.
pub fn without_values(url: &str) -> String {
    let (origin, path, tail) = urls::split(url);
    let Some(query) = tail.split('#').next().and_then(|query| query.strip_prefix('?')) else {
        return format!("{origin}{path}");
    };
    let pairs = query
        .split('&')
        .map(|pair| pair.split_once('=').map_or(WITHHELD.into(), |(name, _)| format!("{name}={WITHHELD}")));
    format!("{origin}{path}?{}", pairs.collect::<Vec<_>>().join("&"))
}

fn is_standard(header: &str) -> bool {
    STANDARD_HEADERS.iter().any(|start| header.starts_with(start))
}

/// Quotes the markers that replaced a number, an array or an object, so that the JSON stays valid.
fn with_quoted_markers(json: &str) -> String {
    let mut quoted = String::with_capacity(json.len());
    let (mut in_string, mut is_escaped) = (false, false);
    for (index, part) in json.split(REDACTED).enumerate() {
        if index > 0 {
            quoted += &if in_string { REDACTED.to_owned() } else { format!("\"{REDACTED}\"") };
            is_escaped = false;
        }
        for byte in part.bytes() {
            in_string ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
        }
        quoted += part;
    }
    quoted
}
