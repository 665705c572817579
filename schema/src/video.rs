//! Videos, which the worker films and the daemon encodes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Redacted, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct VideoOptions {
    pub max_width: u32,
    pub max_height: u32,
    /// Of the JPEG frames, from 0 to 100.
    pub quality: u8,
    pub every_nth_frame: u32,
    pub capture_console_logs: bool,
    pub extract_key_frames: bool,
    pub key_frame_count: u32,
}

impl Default for VideoOptions {
    fn default() -> Self {
        Self {
            max_width: 1280,
            max_height: 720,
            quality: 80,
            every_nth_frame: 1,
            capture_console_logs: true,
            extract_key_frames: true,
            key_frame_count: 5,
        }
    }
}

/// A video that is running. A profile can have its recording's own, one that was asked for by itself, and one for each page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Video {
    /// Random hexadecimal digits.
    pub id: String,
    /// The recording that was running when it began.
    pub session_id: Option<String>,
    /// It began with that recording, and ends with it.
    pub is_recordings_own: bool,
    /// The one page that it shows. Without one it follows the person from tab to tab.
    #[serde(default)]
    pub page: Option<String>,
    pub options: VideoOptions,
    pub started_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum VideoMessage {
    /// Sent again on every new connection for as long as the video runs.
    Start(Video),
    /// What the screen shows from `ts` until the next frame. Frames come in order, up to two seconds late, in any size,
    /// and not at all while nothing changes or nothing may be shown. The daemon answers each with `FrameTaken`.
    Frame {
        videos: Vec<String>,
        ts: Timestamp,
        jpeg: Redacted<String>,
    },
    /// A `console` or `page_error` event.
    Console {
        videos: Vec<String>,
        event: Box<Redacted<Event>>,
    },
    Stop {
        id: String,
        stopped_at: Timestamp,
        page: Redacted<FilmedPage>,
    },
}

/// The tab that was filmed last. Both are empty if it may not be named.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FilmedPage {
    pub url: String,
    pub title: String,
}
