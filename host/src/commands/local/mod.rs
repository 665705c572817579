//! Commands that run in the user's own process and reach the daemon as its clients. They start browsers, ask at the
//! terminal or write files, so they are not in the registry and have no route and no tool.

pub mod doctor;
pub mod eval;
pub mod launch;
pub mod observe;
pub mod uninstall;
