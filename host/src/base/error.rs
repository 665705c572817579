//! The host's error type, and a way to convert a library's error into one that says which operation failed.

use std::fmt::Display;

pub use tabtrace_schema::{Error, ErrorCode, Result};

pub trait Context<T> {
    /// Converts the error into one with this `code`, and with the message "`what`: the original error".
    fn context(self, code: ErrorCode, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, code: ErrorCode, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(code, format!("{what}: {cause}")))
    }
}
