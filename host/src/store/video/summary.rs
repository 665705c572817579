//! `summary.json`, which describes a finished video. Its paths are relative to the video's folder, so that the folder
//! can be moved.

use std::{fs, ops::Range, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{Event, Payload, Timestamp, video::FilmedPage};

use super::frame::Size;
use crate::store::media::SUMMARY_FILE;

pub const MAX_LOGS: usize = 1000;
const MAX_LOG_CHARS: usize = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    pub recording: VideoInfo,
    pub console_logs: Vec<ConsoleLog>,
    pub console_logs_dropped: u64,
    pub key_frames: Vec<String>,
    pub page: FilmedPage,
    /// The time ranges, in milliseconds from the start, whose frames were removed because they may have shown a secret.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blanked: Vec<Range<u64>>,
    /// Why the video ended without being stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interrupted: Option<String>,
    /// Why there is no file although nothing failed, or why the video freezes for a while.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The failure that cut the video short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VideoInfo {
    pub video_path: Option<String>,
    pub duration_ms: u64,
    pub frame_count: u64,
    pub started_at: Timestamp,
    pub stopped_at: Timestamp,
    pub size: Option<Size>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConsoleLog {
    pub timestamp: Timestamp,
    /// `debug`, `log`, `info`, `warn` or `error`.
    pub level: String,
    pub text: String,
    /// The URL of the script that logged the message, if known.
    pub url: String,
}

impl Summary {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(SUMMARY_FILE)).ok()?).ok()
    }
}

impl ConsoleLog {
    pub(crate) fn of(event: &Event) -> Option<Self> {
        let (level, text, location) = match event.payload()? {
            Payload::Console(line) if line.level == "warning" => ("warn".into(), line.text, line.location),
            Payload::Console(line) => (line.level, line.text, line.location),
            Payload::PageError(error) => ("error".into(), error.message, error.location),
            _ => return None,
        };
        let url = location.map(|location| location.url).unwrap_or_default();
        Some(Self { timestamp: event.ts, level: clipped(&level), text: clipped(&text), url: clipped(&url) })
    }
}

fn clipped(text: &str) -> String {
    text.char_indices().nth(MAX_LOG_CHARS).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
