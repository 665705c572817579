//! The ways to call Tabtrace from outside. Only this layer looks up a command by its name.
//!
//! - `cli`, `rest` and `mcp` expose the commands, and `cdp` is the WebSocket for CDP clients.
//! - `socket` answers the command line and MCP inside the daemon.
//! - `extension` and `report_chunks` answer the extension's calls, and `remote_extension` limits those of a remote one.
//! - `daemon_handlers` plugs these into the daemon.
//! - `demo` is the `demo` command and its sample shop.

pub mod cdp;
pub mod cli;
mod daemon_handlers;
pub mod demo;
mod extension;
pub mod mcp;
mod remote_extension;
mod report_chunks;
pub mod rest;
mod socket;
