//! What every other layer needs, and what knows nothing of recordings or browsers: errors, the home, the user's
//! settings, text for a terminal, files, child processes and the HTTP client.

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
pub(crate) mod policy;
pub mod text;
