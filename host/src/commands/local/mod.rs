//! The commands that run in the user's own process, as clients of the daemon. They start browsers, prompt at the
//! terminal or write files, so they are not in the registry, and have no REST route or MCP tool.
//!
//! Each has a module here, and an entry in `LOCAL_COMMANDS` in `interfaces/cli/local.rs`.

pub mod connect;
pub mod doctor;
pub mod eval;
pub mod grid_session;
pub mod launch;
pub mod observe;
pub mod uninstall;
