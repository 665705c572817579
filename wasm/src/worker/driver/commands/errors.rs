//! The errors that several commands give.

use tabtrace_schema::{Error, ErrorCode, Result};

pub const TRY_AGAIN: &str = "Give the command again.";

pub fn stale_ref() -> Error {
    Error::new(
        ErrorCode::StaleRef,
        "That element is not in the page, or no longer. Take a new snapshot, and use a ref from it.",
    )
}

/// True if the element or the document that a query was about has gone.
pub fn is_stale<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(|error| error.code == ErrorCode::StaleRef)
}

pub fn debugger_detached() -> Error {
    Error::new(ErrorCode::DebuggerUnavailable, format!("The debugger was detached from the page. {TRY_AGAIN}"))
}

pub fn blank_page() -> Error {
    Error::new(ErrorCode::TargetNotFound, "The page is blank. Navigate first.")
}

pub fn not_loaded(code: &str) -> Error {
    Error::new(ErrorCode::NavigationFailed, format!("The page could not be loaded ({code})."))
}

pub fn not_editable(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::TargetNotEditable, message)
}
