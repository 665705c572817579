//! Starts a browser with the extension loaded, and keeps it running. The `launch` command itself is in
//! `commands::local`.
//!
//! `browser_process` starts and closes the browser. `owner_process` is the background process that stays the browser's
//! parent after the command has exited. `state_files` lets other processes find the browser and ask for it to be
//! closed.

mod owned;
mod owner_process;
mod state_files;

pub use self::{
    owned::{OwnedBrowser, Plan},
    owner_process::Keeper,
    state_files::{Note, Slot, close_launched_browsers},
};
