//! The state that a running video persists in its `work/` folder, so that the next daemon can resume it.

use std::{
    fs,
    io::{self, Write},
    ops::Range,
    path::Path,
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tabtrace_schema::{payload::Gap, video::Video};

use super::{
    ffmpeg,
    frame::Size,
    stills,
    summary::{ConsoleLog, Summary},
};
use crate::base::{error::Result, files::write_atomically, home::private_file};

pub const WORK: &str = "work";
pub const LAST_FRAME: &str = "last.jpg";
const FILE: &str = "progress.json";
const LOGS: &str = "console.jsonl";

/// All times are in milliseconds from the start of the video.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub video: Video,
    pub profile: String,
    pub browser_pid: Option<u32>,
    /// The video's dimensions, which the first frame determines.
    pub size: Option<Size>,
    /// Whether frames are saved as JPEG files, because ffmpeg was not found.
    pub as_stills: bool,
    /// Whether the video was resumed after it lost its daemon or its browser.
    pub was_resumed: bool,
    /// The time up to which the browser has captured the video.
    pub position: u64,
    /// The time up to which frames have been written.
    pub written: u64,
    /// The time at which the latest frame came on screen.
    pub last_since: u64,
    pub frame_count: u64,
    pub logs_dropped: u64,
    /// The time ranges whose frames were removed.
    #[serde(default)]
    pub blanked: Vec<Range<u64>>,
    /// The first failure, which cut the video short.
    pub failure: Option<Gap>,
}

impl Progress {
    pub fn new(video: Video, profile: String, browser_pid: Option<u32>) -> Self {
        Self {
            video,
            profile,
            browser_pid,
            size: None,
            as_stills: false,
            was_resumed: false,
            position: 0,
            written: 0,
            last_since: 0,
            frame_count: 0,
            logs_dropped: 0,
            blanked: Vec::new(),
            failure: None,
        }
    }

    /// Restores the progress from the summary of a finished video, for example because its browser has reconnected.
    pub fn after(self, summary: &Summary, folder: &Path) -> Self {
        let (size, position) = (summary.recording.size, summary.recording.duration_ms);
        let written = size.map_or(0, |_| position.next_multiple_of(ffmpeg::FRAME_MS));
        Self {
            size,
            as_stills: folder.join(stills::LIST_FILE).exists(),
            position,
            written,
            last_since: written,
            frame_count: summary.recording.frame_count,
            logs_dropped: summary.console_logs_dropped,
            blanked: summary.blanked.clone(),
            ..self
        }
    }

    pub fn load(work: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(work.join(FILE)).ok()?).ok()
    }

    pub fn save(&self, work: &Path) -> Result<()> {
        write_atomically(&work.join(FILE), json!(self).to_string().as_bytes(), 0o600)
    }
}

pub fn load_logs(work: &Path) -> Vec<ConsoleLog> {
    let lines = fs::read(work.join(LOGS)).unwrap_or_default();
    lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub fn replace_logs(work: &Path, logs: &[ConsoleLog]) -> io::Result<()> {
    private_file().truncate(true).open(work.join(LOGS))?;
    append_logs(work, logs)
}

/// Each entry starts with a newline, in case the previous write was cut off.
pub fn append_logs(work: &Path, logs: &[ConsoleLog]) -> io::Result<()> {
    let lines: String = logs.iter().map(|log| format!("\n{}", json!(log))).collect();
    private_file().append(true).open(work.join(LOGS))?.write_all(lines.as_bytes())
}
