//! Makes a browser on another machine a profile of this machine's daemon. The commands are in `commands::local`.
//!
//! - `address` keeps the key in an address out of every message, and `devtools` opens a CDP connection to one.
//! - `extension_worker` finds, loads and wakes the extension there. `worker_port` is the port to its worker, whose other
//!   end is `extension/relay-ports.js`, and `handshake` gets the worker to accept one.
//! - `relay` forwards messages between that port and the daemon, as `daemon::relay` does for a browser on this machine.
//! - `grid` gets a browser from a Selenium Grid, and copies files to and from it.

mod address;
mod devtools;
mod extension_worker;
pub mod grid;
mod handshake;
mod relay;
mod worker_port;

pub use self::{
    address::Address,
    relay::{RelayNews, RemoteRelay},
};
