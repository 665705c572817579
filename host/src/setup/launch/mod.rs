//! Starting a browser with the extension, and keeping it running. The `launch` command is in `commands::local`.

mod owned;
mod owner_process;
mod state_files;

pub use self::{
    owned::{OwnedBrowser, Plan},
    owner_process::Keeper,
    state_files::{Note, Slot, close_launched_browsers},
};
