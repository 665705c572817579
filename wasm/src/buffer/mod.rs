//! The logic of the rolling buffer, which keeps the last minutes of the sites that the user has switched on.
//!
//! The recorder fills the buffer whenever it is not needed for anything else. Each such period is a "stretch", with a
//! session id, event ids and tab numbers of its own.
//!
//! - `files.rs` names the buffer's files, and decides which of them have fallen out.
//! - `saved_trace.rs` turns the buffered events into one ordinary trace.
//! - `web_requests.rs` follows requests in a tab that has no debugger.

mod files;
mod saved_trace;
mod web_requests;

pub use self::{
    files::{BufferFile, BufferIndex, FileContent},
    saved_trace::{SavedTrace, TabKey},
    web_requests::{RequestStage, WebRequest, WebRequests},
};

const STRETCH_PREFIX: &str = "buffer-";

pub fn stretch_id(random: &str) -> String {
    format!("{STRETCH_PREFIX}{random}")
}

pub fn is_stretch_id(session_id: &str) -> bool {
    session_id.starts_with(STRETCH_PREFIX)
}
