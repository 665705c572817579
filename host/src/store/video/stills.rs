//! The fallback when ffmpeg is not installed: each frame is saved as a JPEG file that is named after its time.

use std::{fmt::Write, ops::Range, path::Path};

use super::frame::Frame;
use crate::{
    base::{
        error::Result,
        files::{self, write_atomically},
    },
    store::media::names_in,
};

/// The shortest time between two frames. This gives at most 5 frames per second, since each one is stored in full.
pub const FRAME_MS: u64 = 200;
pub const LIST_FILE: &str = "frames.txt";

pub fn keep(folder: &Path, frame: &Frame) -> Result<()> {
    write_atomically(&folder.join(name(frame.at)), &frame.jpeg, 0o600)
}

/// Writes an ffconcat list of the frames and their durations. Returns whether there are any frames.
pub fn list(folder: &Path, duration: u64) -> Result<bool> {
    let times = times(folder)?;
    let Some(&last) = times.last() else { return Ok(false) };
    let mut list = String::from("ffconcat version 1.0\n");
    for (&at, until) in times.iter().zip(times.iter().skip(1).chain([&duration])) {
        writeln!(list, "file {}\nduration {}ms", name(at), until.saturating_sub(at)).ok();
    }
    // ffmpeg ignores a duration unless another file follows it, so the last frame is listed twice.
    writeln!(list, "file {}", name(last)).ok();
    write_atomically(&folder.join(LIST_FILE), list.as_bytes(), 0o600).map(|()| true)
}

pub fn remove(folder: &Path, time: &Range<u64>) -> Result<()> {
    times(folder)?
        .into_iter()
        .filter(|at| time.contains(at))
        .try_for_each(|at| files::remove(&folder.join(name(at))).map(drop))
}

fn times(folder: &Path) -> Result<Vec<u64>> {
    let time_of = |name: &String| name.strip_prefix("frame-")?.strip_suffix(".jpg")?.parse().ok();
    Ok(names_in(folder)?.iter().filter_map(time_of).collect())
}

fn name(at: u64) -> String {
    format!("frame-{at:010}.jpg")
}
