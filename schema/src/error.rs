//! The one error that crosses process boundaries and reaches people.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, for programs. A code keeps its name and meaning in every later release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    InvalidInput,
    InvalidConfig,
    InvalidTrace,
    TooLarge,
    SessionNotFound,
    SessionAmbiguous,
    SessionExists,
    SessionActive,
    AlreadyRecording,
    NotRecording,
    VideoRunning,
    NoVideo,
    NoBrowser,
    ProfileNotFound,
    ProfileAmbiguous,
    BrowserNotFound,
    BrowserFailed,
    DaemonUnavailable,
    VersionMismatch,
    Timeout,
    Storage,
    Io,
    /// A fault of Tabtrace's own, or a code from a newer release.
    #[serde(other)]
    Internal,
}

/// An error with a stable code, and a message that names the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}
