//! What stands in for a video where there is no ffmpeg: its frames as files, named for their times.

use std::{fmt::Write, path::Path};

use super::frame::Frame;
use crate::{error::Result, media::names_in, setup::files::write_whole};

/// 5 frames a second at most, since each takes the room of a whole picture.
pub const FRAME_MS: u64 = 200;
pub const LIST_FILE: &str = "frames.txt";

pub fn keep(folder: &Path, frame: &Frame) -> Result<()> {
    write_whole(&folder.join(name(frame.at)), &frame.jpeg, 0o600)
}

/// Lists the frames with their lengths, as ffmpeg reads them. Gives whether there are any.
pub fn list(folder: &Path, duration: u64) -> Result<bool> {
    let time_of = |name: &String| name.strip_prefix("frame-")?.strip_suffix(".jpg")?.parse().ok();
    let times: Vec<u64> = names_in(folder)?.iter().filter_map(time_of).collect();
    let Some(&last) = times.last() else { return Ok(false) };
    let mut list = String::from("ffconcat version 1.0\n");
    for (&at, until) in times.iter().zip(times.iter().skip(1).chain([&duration])) {
        writeln!(list, "file {}\nduration {}ms", name(at), until.saturating_sub(at)).ok();
    }
    // ffmpeg heeds a length only if another picture follows.
    writeln!(list, "file {}", name(last)).ok();
    write_whole(&folder.join(LIST_FILE), list.as_bytes(), 0o600).map(|()| true)
}

fn name(at: u64) -> String {
    format!("frame-{at:010}.jpg")
}
