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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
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

/// A WebSocket connection. Its messages are not recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WebSocket {
    pub request_id: String,
    pub url: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Console {
    /// `debug`, `log`, `info`, `warning` or `error`.
    pub level: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

/// A position in a script. Lines and columns count from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub url: String,
    pub line: u32,
    pub column: u32,
}

/// An uncaught exception or an unhandled rejection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PageError {
    pub message: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stack: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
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
