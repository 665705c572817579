//! The message that removes a secret from what the daemon has stored, when the secret was recognised only afterwards.
//! The secret itself never leaves the worker.

use serde::{Deserialize, Serialize};

use crate::{Event, Redacted, Timestamp, video::Video};

/// A purge is idempotent, and the worker resends it until the daemon answers with `Purged`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Purge {
    pub id: String,
    /// `None` if only a video is running, with no recording.
    pub session_id: Option<String>,
    /// Events whose data replaces that of the stored events with the same ids.
    pub events: Vec<Redacted<Event>>,
    /// Screenshot files. Each is deleted unless an event still refers to it.
    pub screenshots: Vec<String>,
    pub footage: Vec<ExposedFootage>,
    /// True if no more events follow, so the old text must now be erased from the database's files.
    pub erases: bool,
}

/// The parts of a video that may contain the secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExposedFootage {
    pub video: Video,
    /// The start and end of the frames to blank.
    pub pictures: Option<[Timestamp; 2]>,
    /// The times of the console lines to remove.
    pub console_lines: Vec<Timestamp>,
}
