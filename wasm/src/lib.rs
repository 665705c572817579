//! The extension: its service worker, its pages, and all the logic that they use.
//!
//! The public modules at the top do no I/O, and the host uses some of them too. `worker` does its I/O through the
//! traits in `platform`, so its tests run natively. Only `chrome`, `platform::chrome` and `ui` need a browser.

pub mod antibot;
pub mod aria;
pub mod bridge;
pub mod capture;
pub mod cdp;
pub mod clock;
pub mod driver;
pub mod matching;
pub mod pixels;
pub mod popup;
pub mod recorder;
pub mod rows;
pub mod secrets;
pub mod sensor;
pub mod snapshot;
pub mod target;
pub mod traffic;
pub mod view;

#[cfg(target_arch = "wasm32")]
mod chrome;
#[cfg(any(target_arch = "wasm32", test))]
pub mod platform;
#[cfg(any(target_arch = "wasm32", test))]
mod ui;
#[cfg(any(target_arch = "wasm32", test))]
pub mod worker;
