//! Everything that the extension decides. All but `chrome`, `worker` and `ui` is pure and builds natively too.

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
pub mod secrets;
pub mod sensor;
pub mod snapshot;
pub mod target;
pub mod traffic;

#[cfg(target_arch = "wasm32")]
mod chrome;
#[cfg(any(target_arch = "wasm32", test))]
mod ui;
#[cfg(target_arch = "wasm32")]
mod worker;
