//! The native side of Tabtrace: relay, daemon, store and command line, all in one binary.

pub mod error;
pub mod home;
pub mod setup;
