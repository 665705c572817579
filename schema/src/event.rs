//! The fields that every line of a trace has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Payload, Timestamp, buffered};

/// The `v` of the lines that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// The id of every `session_end`, so that a recording has only one end, whichever process writes it.
pub const END_ID: &str = "end";

/// Who caused an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    Human,
    Agent,
    /// A caller of the API or of the CDP endpoint.
    Client,
    Replay,
    /// The page's own script, or the browser.
    Page,
}

/// One line of a trace. Types and fields that this release does not know are kept as they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// The format version.
    pub v: u32,
    pub session_id: String,
    /// Given at the event's source, and unique in its session.
    pub id: String,
    /// The order of arrival in the session, from 1.
    pub seq: u64,
    /// When it happened. A trace is ordered by this, then by `seq`.
    pub ts: Timestamp,
    #[serde(rename = "type")]
    pub kind: String,
    pub actor: Actor,
    /// The tab, numbered from 1 in the order that tabs joined the recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tab: Option<u32>,
    /// The id of the step that caused this event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    pub data: Map<String, Value>,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Event {
    /// Makes an event that belongs to no tab. The writer assigns `seq` later.
    pub fn new(session_id: &str, id: &str, ts: Timestamp, actor: Actor, payload: &Payload) -> Self {
        let (kind, data) = payload.to_parts();
        Self {
            v: FORMAT_VERSION,
            session_id: session_id.to_owned(),
            id: id.to_owned(),
            seq: 0,
            ts,
            kind,
            actor,
            tab: None,
            step: None,
            data,
            extra: Map::new(),
        }
    }

    /// The typed view of `data`, if this release knows the type and the shape fits.
    pub fn payload(&self) -> Option<Payload> {
        let data = serde_json::to_string(&self.data).ok()?;
        buffered::from_text(&format!(r#"{{"type":{},"data":{data}}}"#, json!(self.kind))).ok()
    }

    /// The event as a line of a trace file, with its line feed.
    pub fn to_line(&self) -> String {
        format!("{}\n", json!(self))
    }
}

/// A whole trace file, in the order things happened.
pub fn to_jsonl(mut events: Vec<Event>) -> String {
    events.sort_by_key(|event| (event.ts, event.seq));
    events.iter().map(Event::to_line).collect()
}
