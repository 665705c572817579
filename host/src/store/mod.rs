//! Stores recordings on disk.
//!
//! `database` is the SQLite database that holds the events. `media` has the paths of the screenshots and videos next to
//! it, and the storage limit. `video` writes video files. `session_id` validates a recording's id.

pub mod database;
pub mod media;
pub mod session_id;
pub(crate) mod video;
