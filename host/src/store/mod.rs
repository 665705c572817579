//! What is kept on disk: the SQLite database of recordings, and the picture and video files beside it.

pub mod database;
pub mod media;
pub mod session_id;
pub(crate) mod video;
