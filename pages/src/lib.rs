//! The extension's three pages: the popup, the side panel (`panel/`) and the library of recordings (`library/`). Their
//! markup and styles are in `extension/`.
//!
//! The popup starts in `popup_app.rs`, which passes each view from the worker to one file for each part:
//! `recording_controls.rs`, `buffer_controls.rs`, `list_picker.rs`, `recent.rs`,
//! `callers.rs` and `privacy_form.rs`. The pages share `dom.rs`
//! and `bridge.rs`, their connection to the daemon. Only `wording.rs`, `picture_crop.rs` and `privacy_lists.rs` build
//! without a browser.

// Natively, only the tests use the modules that need no browser.
#![cfg(any(target_arch = "wasm32", test))]

mod picture_crop;
mod privacy_lists;
mod wording;

#[cfg(target_arch = "wasm32")]
mod bridge;
#[cfg(target_arch = "wasm32")]
mod buffer_controls;
#[cfg(target_arch = "wasm32")]
mod callers;
#[cfg(target_arch = "wasm32")]
mod dom;
#[cfg(target_arch = "wasm32")]
mod library;
#[cfg(target_arch = "wasm32")]
mod list_picker;
#[cfg(target_arch = "wasm32")]
mod panel;
#[cfg(target_arch = "wasm32")]
mod panel_opener;
#[cfg(target_arch = "wasm32")]
mod popup_app;
#[cfg(target_arch = "wasm32")]
mod privacy_form;
#[cfg(target_arch = "wasm32")]
mod recent;
#[cfg(target_arch = "wasm32")]
mod recording_controls;
