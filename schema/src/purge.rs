//! Taking a secret that became known late out of what the daemon has stored. The secret itself stays in the worker.

use serde::{Deserialize, Serialize};

use crate::{Event, Redacted, Timestamp, video::Video};

/// Doing one twice does no harm, and the worker sends each until it is answered with `Purged`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Purge {
    pub id: String,
    /// None while only a video is made.
    pub session_id: Option<String>,
    /// Their data replaces that of the stored events with the same ids.
    pub events: Vec<Redacted<Event>>,
    /// The files of screenshots. Each is deleted unless an event still names it.
    pub screenshots: Vec<String>,
    pub footage: Vec<ExposedFootage>,
    /// No more events follow, so the database's files are to be cleared of their earlier text now.
    pub erases: bool,
}

/// What of a video may hold the secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExposedFootage {
    pub video: Video,
    /// The pictures from the one time until the other.
    pub pictures: Option<[Timestamp; 2]>,
    /// The console lines with these times.
    pub console_lines: Vec<Timestamp>,
}
