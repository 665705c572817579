//! Requests that the worker makes itself. The only ones are for a failing script and its source map.

use super::Pending;

pub trait Web {
    /// Gets a body with `GET`. It fails on any redirect, and leaves nothing in the browser's cache.
    fn get_from_web(&self, request: FetchRequest) -> Pending<Vec<u8>>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct FetchRequest {
    pub url: String,
    pub sends_cookies: bool,
    pub max_bytes: usize,
    pub timeout_ms: i64,
}
