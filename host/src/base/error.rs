//! Turning a library's error into one that names what was being done.

use std::fmt::Display;

pub use tabtrace_schema::{Error, ErrorCode, Result};

pub trait Context<T> {
    /// Fails with `code` and the message "`what`: the cause".
    fn context(self, code: ErrorCode, what: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, code: ErrorCode, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(code, format!("{what}: {cause}")))
    }
}
