//! The native side of Tabtrace: relay, daemon, store and command line, all in one binary.

pub mod base;
pub mod commands;
pub mod daemon;
pub mod interfaces;
pub mod runs;
pub mod setup;
pub mod store;
pub mod traces;
