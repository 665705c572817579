//! Turns the debugger's events into requests, responses and console lines. Nothing here is redacted: the recorder holds
//! each item until it knows every secret that the item could contain.
//!
//! - `cdp.rs` declares the debugger's events.
//! - `network.rs` follows each request from start to end, and `console.rs` formats console calls and exceptions.
//! - `rate_limiter.rs` drops events when a page floods the worker with them.
//! - `debugger_loss.rs` explains why a tab has no debugger.

pub mod cdp;
pub mod console;
mod debugger_loss;
mod network;
mod rate_limiter;

pub use debugger_loss::DebuggerLoss;
pub use network::{BodyRequest, Network, TrafficEvent, lowercase_headers};
pub use rate_limiter::{RateLimiter, Stream};
