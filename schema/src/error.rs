//! The error type that crosses process boundaries and is shown to users.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
    TargetNotFound,
    TargetAmbiguous,
    TargetNotVisible,
    TargetCovered,
    TargetDisabled,
    TargetNotEditable,
    ValueRejected,
    StaleRef,
    DialogOpen,
    NoDialog,
    PageNotFound,
    NavigationFailed,
    ScriptFailed,
    DownloadFailed,
    UrlRefused,
    NotGranted,
    NotPermitted,
    Stopped,
    Paused,
    DebuggerUnavailable,
    NotFound,
    Unauthorized,
    PortTaken,
    /// A run has taken the page, or the browser has no room for another run.
    RunActive,
    /// A model gave no usable answer.
    ModelFailed,
    /// A program or package that this needs is missing.
    NotInstalled,
    /// The caller cancelled the command, or disconnected. Only the trace gets this code.
    Cancelled,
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
    /// What was found instead, for a program to act on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Box<Value>>,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), evidence: None }
    }

    pub fn with_evidence(self, evidence: Value) -> Self {
        Self { evidence: Some(Box::new(evidence)), ..self }
    }
}
