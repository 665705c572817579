//! Redacts requests, responses and console text.

use serde_json::{Map, Value};
use tabtrace_schema::{Event, REDACTED, WITHHELD};

use super::{Redactor, headers::is_credential_header, known_search::TextSource, redactor::truncated, urls};

/// How much of a body is stored, measured after redaction.
pub const MAX_BODY_BYTES: usize = 64 * 1024;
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
                ("body", Value::Object(body)) => self.body(body, ts),
                ("text" | "message" | "stack" | "default_value" | "response", Value::String(text)) => {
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

    fn body(&self, body: &mut Map<String, Value>, ts: i64) {
        let Some(Value::String(text)) = body.get_mut("text") else { return };
        *text = self.structured(text, ts);
        if text.starts_with(['{', '[']) && !text.starts_with(REDACTED) {
            *text = with_quoted_markers(text);
        }
        if text.len() > MAX_BODY_BYTES {
            text.truncate(text.floor_char_boundary(MAX_BODY_BYTES));
            body.insert("truncated".into(), true.into());
        }
    }

    fn structured(&self, text: &str, ts: i64) -> String {
        self.scrub_also(text, TextSource::Sent(ts), self.named_in(text))
    }
}

/// Replaces every part of a traffic event that a page's script controls with the `WITHHELD` marker.
pub fn withhold(event: &mut Event) {
    withhold_in(&mut event.data);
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
            ("text" | "message" | "stack" | "default_value" | "response", Value::String(text)) => {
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
