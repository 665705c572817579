//! From the debugger's events to requests, responses and console lines. Nothing here is redacted yet: the recorder
//! holds each item until it is safe to do that.

pub mod cdp;
pub mod console;
mod loss;
mod network;
mod valve;

pub use loss::Loss;
pub use network::{BodyRequest, Network, Sighted, lowered};
pub use valve::{Stream, Valve};
