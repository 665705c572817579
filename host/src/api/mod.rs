//! The interfaces for programs, each derived from the registry.

pub mod http;
pub mod mcp;
pub mod reply;
