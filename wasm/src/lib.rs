//! The extension's service worker, and all the logic that it uses.
//!
//! The public modules at the top do no I/O, and the host uses some of them too. `worker` does its I/O through the
//! traits in `platform`, so its tests run natively. Only `platform::chrome` needs a browser.

pub mod antibot;
pub mod aria;
pub mod buffer;
pub mod capture;
pub mod cdp;
pub mod clock;
pub mod driver;
pub mod matching;
mod numbered_map;
pub mod pixels;
pub mod recorder;
pub mod rows;
pub mod secrets;
pub mod sensor;
pub mod snapshot;
pub mod source_maps;
pub mod table;
pub mod target;
pub mod traffic;
pub mod view;

#[cfg(any(target_arch = "wasm32", test))]
pub mod platform;
#[cfg(any(target_arch = "wasm32", test))]
pub mod worker;
