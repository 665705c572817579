//! The lane on which page data may travel to a disk.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// What stands in a trace where a secret was.
pub const REDACTED: &str = "[REDACTED]";

/// What stands in place of text that could not be checked for secrets in time.
pub const WITHHELD: &str = "[WITHHELD]";

/// A value that has been through the redactor. The outbox and the wire to the store take nothing else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted<T>(T);

impl<T> Redacted<T> {
    /// Declares `value` free of secrets. Clippy refuses each call that does not give its reason.
    pub fn vouch(value: T) -> Self {
        Self(value)
    }

    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
