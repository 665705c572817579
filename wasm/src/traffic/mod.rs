//! Turns the debugger's events into requests, responses, messages and console lines. Nothing here is redacted: the
//! recorder holds each item until it knows every secret that the item could contain.
//!
//! - `cdp.rs` declares the debugger's events, and `event.rs` what the recorder holds.
//! - `network.rs` follows each request from start to end, and `console.rs` formats console calls and exceptions.
//! - `bodies.rs` decides which bodies are kept, with `error_bodies.rs` for a success that reports an error.
//! - `messages.rs` has the messages of WebSockets and event streams, and `event_stream.rs` parses the latter.
//! - `stack.rs` reads an error's stack, and `recent_responses.rs` finds the response that an error follows from.
//! - `rate_limiter.rs` and `message_limiter.rs` drop events when a page floods the worker with them.
//! - `debugger_loss.rs` explains why a tab has no debugger.

mod bodies;
pub mod cdp;
pub mod console;
mod debugger_loss;
mod error_bodies;
mod event;
mod event_stream;
mod message_limiter;
mod messages;
mod network;
mod rate_limiter;
mod recent_responses;
pub mod stack;
mod timing;

pub use bodies::BodyRequest;
pub use debugger_loss::DebuggerLoss;
pub use event::{StackRequest, TrafficEvent};
pub use event_stream::EventStreamParser;
pub use message_limiter::MessageLimiter;
pub use messages::{Connection, Message};
pub use network::{Network, lowercase_headers};
pub use rate_limiter::{RateLimiter, Stream};
pub use recent_responses::OtherStep;
