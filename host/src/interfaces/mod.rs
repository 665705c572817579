//! The ways in from outside: the command line, REST, MCP, the CDP WebSocket and the demo. The first three are derived
//! from the registry of commands.

pub mod cdp;
pub mod cli;
pub mod demo;
pub mod mcp;
pub mod rest;
