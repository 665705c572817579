//! The paths of screenshots and videos in the home. Every name that comes from outside is validated here before it
//! becomes part of a path. `screenshot` writes the screenshots of steps, and `budget` enforces the storage limit.
//!
//! ```text
//! recordings/<session id>/frames/<32 hex digits>.jpg
//! recordings/<session id>/videos/<video id>/
//! videos/<video id>/
//! ```

mod budget;
mod screenshot;

use std::{
    fmt::Display,
    fs, io,
    path::{Path, PathBuf},
};

use tabtrace_schema::payload::Gap;

pub use self::{
    budget::{Budget, MAKE_ROOM, Storage, bytes_under},
    screenshot::{decode_jpeg, store_screenshot},
};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::Home,
    },
    store::session_id::check_session_id,
};

pub const RECORDINGS: &str = "recordings";
pub const FRAMES: &str = "frames";
pub const VIDEOS: &str = "videos";
pub const VIDEO_FILE: &str = "video.webm";
pub const SUMMARY_FILE: &str = "summary.json";
/// The folder in the home where zips are unpacked. It is cleared when the store is opened, in case a killed daemon left
/// files there.
pub const UNPACKING: &str = "unpacking";
/// The file in the home that holds the trace of the latest `demo` tour.
pub const TOUR_FILE: &str = "demo.jsonl";
/// The file in a run's folder that holds a repair to the run's skill, until the repair is saved.
pub const REPAIR_FILE: &str = "repair.json";

const MAX_VIDEO_ID: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct StoredVideo {
    pub id: String,
    pub folder: PathBuf,
}

impl StoredVideo {
    /// The summary is written last, so a folder without one holds an unfinished video.
    pub fn is_finished(&self) -> bool {
        self.folder.join(SUMMARY_FILE).is_file()
    }

    /// The WebM file, if there is one.
    pub fn file(&self) -> Option<PathBuf> {
        Some(self.folder.join(VIDEO_FILE)).filter(|file| file.is_file())
    }
}

/// Returns the folder for a recording's files. The folder may not exist.
pub fn recording_folder(home: &Home, session_id: &str) -> Result<PathBuf> {
    check_session_id(session_id)?;
    Ok(home.path().join(RECORDINGS).join(session_id))
}

/// Returns the full path for the `file` field of a step's screenshot.
pub fn frame_path(home: &Home, session_id: &str, file: &str) -> Result<PathBuf> {
    if !is_frame_file(file) {
        return Err(invalid("a screenshot's `file` must be `frames/`, 32 hexadecimal digits and `.jpg`"));
    }
    Ok(recording_folder(home, session_id)?.join(file))
}

/// Returns a video's folder. `session_id` is `None` for a video that does not belong to a recording.
pub fn video_folder(home: &Home, session_id: Option<&str>, id: &str) -> Result<PathBuf> {
    if !is_video_id(id) {
        return Err(invalid(format!("a video's id must be up to {MAX_VIDEO_ID} hexadecimal digits")));
    }
    Ok(videos_folder(home, session_id)?.join(id))
}

/// Lists a recording's screenshots, named as in a step's `file` field.
pub fn frames(home: &Home, session_id: &str) -> Result<Vec<String>> {
    let names = names_in(&recording_folder(home, session_id)?.join(FRAMES))?;
    Ok(names.iter().map(|name| format!("{FRAMES}/{name}")).filter(|file| is_frame_file(file)).collect())
}

/// Lists a recording's videos, sorted by id. Without a `session_id`, lists the videos that belong to no recording.
pub fn videos(home: &Home, session_id: Option<&str>) -> Result<Vec<StoredVideo>> {
    let parent = videos_folder(home, session_id)?;
    let ids = names_in(&parent)?.into_iter().filter(|id| is_video_id(id));
    Ok(ids.map(|id| StoredVideo { folder: parent.join(&id), id }).collect())
}

pub fn is_frame_file(file: &str) -> bool {
    let digits = file.strip_prefix("frames/").and_then(|name| name.strip_suffix(".jpg"));
    digits.is_some_and(|digits| digits.len() == 32 && is_hex(digits))
}

pub fn is_video_id(id: &str) -> bool {
    (1..=MAX_VIDEO_ID).contains(&id.len()) && is_hex(id)
}

/// Lists the file names in a folder, sorted. A missing folder counts as empty.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect::<io::Result<Vec<_>>>),
    };
    let entries = entries.context(ErrorCode::Io, format!("cannot read {}", folder.display()))?;
    let mut names: Vec<_> = entries.iter().filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

/// Returns the gap that goes into the trace when a screenshot or a video could not be written.
pub fn write_failed(error: impl Display) -> Gap {
    let error = error.to_string();
    // Keep only the cause and drop the path, because traces get shared and a path can contain the user's name.
    let cause = error.split(" at path ").next().and_then(|words| words.rsplit(": ").next()).unwrap_or_default();
    let detail = format!(
        "Screenshots or video could not be written: {cause}. Free some disk space, and check that Tabtrace's folder \
         can be written."
    );
    Gap { cause: "storage_failed".into(), detail, lost: None }
}

fn videos_folder(home: &Home, session_id: Option<&str>) -> Result<PathBuf> {
    Ok(session_id.map_or_else(|| Ok(home.path().to_owned()), |id| recording_folder(home, id))?.join(VIDEOS))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_its_folder() {
        let root = tempfile::tempdir().unwrap();
        let (home, hex) = (Home::at(root.path()).unwrap(), "0123456789abcdef".repeat(2));
        let good = format!("frames/{hex}.jpg");
        assert_eq!(frame_path(&home, "s", &good).unwrap(), root.path().join("recordings/s").join(&good));
        for file in [format!("../{good}"), format!("/{good}"), good.replace(".jpg", "0.jpg"), good.to_uppercase()] {
            assert!(frame_path(&home, "s", &file).is_err(), "{file}");
        }
        assert!(frame_path(&home, "..", &good).is_err());
        assert_eq!(video_folder(&home, None, "ab").unwrap(), root.path().join("videos/ab"));
        assert_eq!(video_folder(&home, Some("s"), "ab").unwrap(), root.path().join("recordings/s/videos/ab"));
        for id in ["", "..", "a/b", &"a".repeat(65)] {
            assert!(video_folder(&home, None, id).is_err(), "{id}");
        }
    }
}
