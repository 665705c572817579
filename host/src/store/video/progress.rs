//! What a running video keeps in its `work/` folder, so that the next daemon can go on with it.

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
use crate::base::{error::Result, files::write_whole, home::private_file};

pub const WORK: &str = "work";
pub const LAST_FRAME: &str = "last.jpg";
const FILE: &str = "progress.json";
const LOGS: &str = "console.jsonl";

/// Times are milliseconds from the video's start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub video: Video,
    pub profile: String,
    pub browser_pid: Option<u32>,
    /// Set by the first frame.
    pub size: Option<Size>,
    /// It began without ffmpeg.
    pub as_stills: bool,
    /// It went on after it had lost its daemon or its browser.
    pub was_resumed: bool,
    /// How far the browser has filmed.
    pub position: u64,
    /// How far frames have been written.
    pub written: u64,
    /// Since when the last frame has been on screen.
    pub last_since: u64,
    pub frame_count: u64,
    pub logs_dropped: u64,
    /// The times of which no picture is kept.
    #[serde(default)]
    pub blanked: Vec<Range<u64>>,
    /// What has cut the video short.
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

    /// For a video that was finished as interrupted, and whose browser is back.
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
        write_whole(&work.join(FILE), json!(self).to_string().as_bytes(), 0o600)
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

/// Each begins a line, in case the one before was cut off.
pub fn append_logs(work: &Path, logs: &[ConsoleLog]) -> io::Result<()> {
    let lines: String = logs.iter().map(|log| format!("\n{}", json!(log))).collect();
    private_file().append(true).open(work.join(LOGS))?.write_all(lines.as_bytes())
}
