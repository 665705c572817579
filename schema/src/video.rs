//! Videos. The worker captures their frames, and the daemon encodes them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Redacted, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct VideoOptions {
    pub max_width: u32,
    pub max_height: u32,
    /// The JPEG quality, from 0 to 100.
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

/// A running video. A profile can have one for its recording, one standalone video, and one for each page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Video {
    /// Random hexadecimal digits.
    pub id: String,
    /// The recording that was running when the video started.
    pub session_id: Option<String>,
    /// True if the video started with that recording, and ends with it.
    pub is_recordings_own: bool,
    /// The only page that the video shows. With `None`, it follows the user from tab to tab.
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
    /// The screen from `ts` until the next frame. Frames arrive in order, up to two seconds late and in any size. None
    /// arrive while the screen is unchanged or must not be captured. The daemon answers each with `FrameTaken`.
    Frame {
        videos: Vec<String>,
        ts: Timestamp,
        jpeg: Redacted<String>,
    },
    /// A frame from the rolling buffer. These come all at once, so the daemon neither drops nor answers them.
    PastFrame {
        video: String,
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

/// The last tab in the video. Both fields are empty if the tab may not be recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FilmedPage {
    pub url: String,
    pub title: String,
}
