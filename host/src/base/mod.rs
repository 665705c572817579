//! What the other layers build on: errors, the home, the user's settings, text for a terminal, files, child processes
//! and the HTTP client. Nothing here reads a recording or talks to a browser.

pub(crate) mod child;
pub mod config;
pub(crate) mod destination;
pub(crate) mod durable;
pub mod error;
pub(crate) mod files;
pub mod home;
pub mod http_client;
pub mod json_reply;
pub mod output;
pub mod signals;
pub mod text;
pub mod tool_schema;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
