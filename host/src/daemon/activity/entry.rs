//! Converts trace events to activity entries, in the format that scripts written for Playwright Server expect.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::StoredEvent;
use crate::base::text::clipped;

const TEXT_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum ActivityType {
    NetworkRequest,
    NetworkResponse,
    NetworkFailed,
    Console,
    PageError,
    Navigation,
    Dialog,
    Download,
}

impl ActivityType {
    pub(super) fn of(trace_type: &str) -> Option<Self> {
        Some(match trace_type {
            "network_request" => Self::NetworkRequest,
            "network_response" => Self::NetworkResponse,
            "network_failed" => Self::NetworkFailed,
            "console" => Self::Console,
            "page_error" => Self::PageError,
            "nav" => Self::Navigation,
            "dialog" => Self::Dialog,
            "download" => Self::Download,
            _ => return None,
        })
    }

    /// Converts an event's `data` to an entry's `data`.
    fn translate(self, from: &Value) -> Map<String, Value> {
        // A trace counts lines and columns from 1, and Playwright from 0.
        let place = |key| from["location"][key].as_u64().unwrap_or(0).saturating_sub(1);
        let own = match self {
            Self::NetworkRequest => json!({ "headers": from["headers"], "postData": from["body"]["text"] }),
            Self::NetworkResponse => json!({
                "status": from["status"], "statusText": from["status_text"], "headers": from["headers"],
                "duration": from["duration_ms"], "responseBody": from["body"]["text"],
            }),
            Self::NetworkFailed => json!({ "failure": from["error"], "cancelled": from["cancelled"] }),
            Self::Console => json!({
                "messageType": from["level"], "text": from["text"],
                "location": from["location"].get("url").map(|url| {
                    json!({ "url": url, "lineNumber": place("line"), "columnNumber": place("column") })
                }),
            }),
            Self::PageError => json!({ "message": from["message"], "stack": from["stack"] }),
            Self::Navigation => json!({ "url": from["to"], "eventType": "framenavigated", "failure": from["error"] }),
            Self::Dialog => json!({
                "dialogType": from["kind"], "message": from["message"], "defaultValue": from["default_value"],
                "handled": from["accepted"].is_boolean(), "accepted": from["accepted"], "response": from["response"],
            }),
            Self::Download => json!({ "filename": from["filename"], "mime": from["mime"] }),
        };
        let shared = json!({ "method": from["method"], "url": from["url"], "resourceType": from["resource_type"] });
        let fields = [shared, own].into_iter().filter_map(|part| serde_json::from_value::<Map<_, _>>(part).ok());
        fields.flatten().filter(|(_, value)| !value.is_null()).collect()
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActivityEntry {
    pub id: u64,
    /// Milliseconds since the Unix epoch.
    pub timestamp: i64,
    #[serde(rename = "type")]
    pub kind: ActivityType,
    pub data: Map<String, Value>,
    /// The recording that contains the event.
    pub session_id: String,
    /// The tab's number in that recording.
    pub tab: Option<u32>,
}

impl ActivityEntry {
    pub fn of(stored: &StoredEvent) -> Option<Self> {
        let kind = stored.activity?;
        let event: Value = serde_json::from_str(&stored.line).ok()?;
        let StoredEvent { id, ts, session_id, tab, .. } = stored;
        let data = kind.translate(&event["data"]);
        Some(Self { id: *id, timestamp: ts.0, kind, data, session_id: session_id.clone(), tab: *tab })
    }

    pub fn in_words(&self) -> String {
        let shown_keys =
            ["status", "method", "url", "failure", "messageType", "text", "dialogType", "message", "filename"];
        let kind = json!(self.kind);
        let values = shown_keys.iter().filter_map(|key| self.data.get(*key));
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), |text| clipped(text, TEXT_CHARS));
        [&json!(self.id), &kind].into_iter().chain(values).map(word).collect::<Vec<_>>().join(" ")
    }
}
