//! A client of Selenium Grid 4. The Grid queues a request for a session, and picks its node.
//!
//! `webdriver` makes the requests, `capabilities` says which browser is wanted, `session` opens and closes one, and
//! `files` copies the extension, uploads and downloads.

mod capabilities;
mod files;
mod session;
mod webdriver;

pub use self::{capabilities::Capabilities, files::GridFiles, session::GridSession};
