//! The native side of Tabtrace: relay, daemon, store and command line, all in one binary.

pub mod activity;
pub mod api;
pub mod browser;
pub mod cli;
pub mod client;
pub mod commands;
pub mod config;
pub mod daemon;
mod demo;
mod destination;
mod doctor;
pub mod error;
pub mod export;
pub mod home;
pub mod import;
mod install;
pub mod ipc;
mod launch;
pub mod media;
mod policy;
mod redact;
pub mod relay;
pub mod report;
pub mod setup;
pub mod store;
pub mod video;
