//! The errors that several of the worker's components give.

use tabtrace_schema::{Error, ErrorCode};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}

pub fn cancelled() -> Error {
    Error::new(ErrorCode::Cancelled, "The caller cancelled the command, or disconnected.")
}

pub fn host_unavailable() -> Error {
    Error::new(ErrorCode::DaemonUnavailable, "The Tabtrace host does not answer. Run `tabtrace doctor`.")
}

pub fn callers_are_stopped() -> Error {
    Error::new(
        ErrorCode::Stopped,
        "The person has stopped all callers. That lasts until they press “Allow again” in Tabtrace's popup.",
    )
}

pub fn page_is_taken() -> Error {
    Error::new(ErrorCode::RunActive, "A run has taken that page. Use another, wait for the run's end, or stop it.")
}

pub fn run_has_ended() -> Error {
    Error::new(ErrorCode::Stopped, "The run was stopped.")
}

pub fn page_has_closed() -> Error {
    Error::new(ErrorCode::PageNotFound, "The page has been closed.")
}
