//! The interfaces for programs. REST and MCP are derived from the registry.

pub mod cdp;
pub mod http;
pub mod mcp;
pub mod reply;
