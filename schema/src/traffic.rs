//! What the browser's debugger reports of a tab: requests, console lines, errors and dialogs.

use std::{collections::BTreeMap, ops::Not};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Names are in lower case. The values of a repeated header are joined by line feeds.
pub type Headers = BTreeMap<String, String>;

/// What each event of one request repeats. Each hop of a redirect is a request of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exchange {
    /// Unique in the recording.
    pub request_id: String,
    pub method: String,
    pub url: String,
    /// Such as `document`, `script`, `image`, `xhr` or `fetch`.
    pub resource_type: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    #[serde(flatten)]
    pub exchange: Exchange,
    pub headers: Headers,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Body {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// `text` is only the beginning.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub truncated: bool,
    /// Why there is no text: `binary`, `too_large` or `unavailable`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Response {
    #[serde(flatten)]
    pub exchange: Exchange,
    pub status: u16,
    pub status_text: String,
    pub headers: Headers,
    pub mime: String,
    /// Such as `http/1.1` or `h2`.
    pub protocol: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirect_to: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub from_cache: bool,
    /// The bytes that were transferred, headers included.
    pub size: u64,
    /// From the request to the response's last byte, or to the recording's end if that came first.
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// Absent for a success, unless it `reports_error` or the recording keeps all bodies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
    /// The status is a success, but the body reports an error, as GraphQL's does.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reports_error: bool,
}

impl Response {
    pub fn is_error(&self) -> bool {
        self.status >= 400 || self.reports_error
    }
}

/// Milliseconds in each phase, as HAR names them. All but `ssl`, which is part of `connect`, add up to the duration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    pub blocked: u64,
    pub dns: u64,
    pub connect: u64,
    pub ssl: u64,
    pub send: u64,
    pub wait: u64,
    pub receive: u64,
}

/// A failed request. It may follow a response whose body was cut short.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    #[serde(flatten)]
    pub exchange: Exchange,
    /// The browser's code, such as `net::ERR_CONNECTION_REFUSED`, with the CORS or blocking reason if there is one.
    pub error: String,
    /// The page or the user cancelled the request.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub cancelled: bool,
    pub duration_ms: u64,
}

/// A WebSocket connection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WebSocket {
    pub request_id: String,
    pub url: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A message of a WebSocket or of an event stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StreamMessage {
    /// The `request_id` of the WebSocket, or of the request that opened the event stream.
    pub request_id: String,
    /// Empty if the connection was opened before the recording could see it.
    pub url: String,
    /// The page sent the message. Otherwise it received it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_sent: bool,
    /// The `event` field of an event stream's message, unless it is the default, `message`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub event: String,
    pub body: Body,
    /// The message reports an error, as a response's body can.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub reports_error: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Console {
    /// `debug`, `log`, `info`, `warning` or `error`.
    pub level: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved: Option<ResolvedStack>,
}

/// A position in a script. Lines and columns count from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub url: String,
    pub line: u32,
    pub column: u32,
}

/// An error's stack in terms of the page's sources, as its source maps give them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ResolvedStack {
    /// A line for each frame, such as `at total (src/cart.ts:12:9)`. A frame that no map covers is left as it was.
    pub stack: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<SourceExcerpt>,
}

/// The few lines of source around the place where an error was thrown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceExcerpt {
    pub file: String,
    /// The number of the first line of `text`, counted from 1.
    pub first_line: u32,
    /// The number of the line that threw.
    pub line: u32,
    pub text: String,
}

/// An uncaught exception or an unhandled rejection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PageError {
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stack: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolved: Option<ResolvedStack>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dialog {
    /// `alert`, `confirm`, `prompt` or `beforeunload`.
    pub kind: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub default_value: String,
    /// Absent if it was still open when the recording ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<bool>,
    /// What was entered at a prompt.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub response: String,
}
