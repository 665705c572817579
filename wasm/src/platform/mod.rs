//! Everything that the worker needs from the browser, as traits.
//!
//! The worker reaches the outside only through [`platform()`]. In the extension that is `chrome/`, a thin layer over
//! `chrome.*` that decides nothing. In native tests it is `fake/`, an in-memory browser with virtual time. To use a new
//! browser API, add a method to the trait for its area and implement the method in both folders.

mod cdp;
mod clock;
mod desktop;
mod downloads;
mod event;
mod files;
mod port;
mod raw_json;
mod runtime;
mod sensors;
mod storage;
mod tabs;
mod web;
mod web_requests;

#[cfg(target_arch = "wasm32")]
mod chrome;
#[cfg(not(target_arch = "wasm32"))]
pub mod fake;

use std::fmt::Display;

use futures_util::future::LocalBoxFuture;
use tabtrace_schema::{Error, ErrorCode, Result};

pub use self::{cdp::*, clock::*, desktop::*, downloads::*, event::*, port::*, raw_json::*, runtime::*, sensors::*};
pub use self::{files::*, storage::*, tabs::*, web::*, web_requests::*};

pub trait Platform:
    Clock + Cdp + Sensors + Tabs + Storage + BufferFolder + RequestEvents + Downloads + Desktop + Runtime + Web
{
}

/// The reply to a call that has already been sent. Calls reach the browser in the order in which they are made, and
/// dropping the reply does not cancel the call.
pub type Pending<T> = LocalBoxFuture<'static, Result<T>>;

#[cfg(target_arch = "wasm32")]
pub fn platform() -> &'static dyn Platform {
    &chrome::ChromePlatform
}

#[cfg(not(target_arch = "wasm32"))]
pub fn platform() -> &'static dyn Platform {
    &fake::FakePlatform
}

/// The error for an unexpected failure of the browser.
pub fn failure(cause: impl Display) -> Error {
    Error::new(ErrorCode::BrowserFailed, cause.to_string())
}
