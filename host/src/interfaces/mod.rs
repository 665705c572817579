//! The ways in from outside: the command line, REST, MCP, the CDP WebSocket, the daemon's socket, the extension's calls
//! and the demo. Only this layer calls a command by its name.

pub mod cdp;
pub mod cli;
mod daemon_handlers;
pub mod demo;
mod extension;
pub mod mcp;
mod report_chunks;
pub mod rest;
mod socket;
