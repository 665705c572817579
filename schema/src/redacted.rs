//! A wrapper type that marks page data as redacted, and therefore safe to write to disk.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// The marker that replaces a secret in a trace.
pub const REDACTED: &str = "[REDACTED]";

/// The marker that replaces text which could not be checked for secrets in time.
pub const WITHHELD: &str = "[WITHHELD]";

/// A value that has been through the redactor. The outbox and the messages to the store accept nothing else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Redacted<T>(T);

impl<T> Redacted<T> {
    /// Declares `value` free of secrets. Clippy rejects any call that has no `#[expect]` with a reason.
    pub fn assume_redacted(value: T) -> Self {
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
