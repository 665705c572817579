//! Utilities that all other layers use. Nothing here reads a recording or talks to a browser.
//!
//! - `home` is the data folder, and `config` reads the user's settings from it.
//! - `error` has the error type. `output`, `text`, `csv_text` and `json_reply` format and print results, and
//!   `progress_bar` shows how far a series is.
//! - `files`, `durable` and `destination` write files atomically and flush them to disk.
//! - `child`, `background` and `signals` deal with processes, and `http_client` configures outgoing requests.
//! - `tool_schema` shortens the JSON Schemas that are sent to a model.

pub(crate) mod background;
pub(crate) mod child;
pub mod config;
pub(crate) mod csv_text;
pub(crate) mod destination;
pub(crate) mod durable;
pub mod error;
pub(crate) mod files;
pub mod home;
pub mod http_client;
pub mod json_reply;
pub mod output;
pub(crate) mod progress_bar;
pub mod signals;
pub mod text;
pub mod tool_schema;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
