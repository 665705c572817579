//! Tests of the real binary, and of the real extension in real Chromium. One binary, since each one is slow to link.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod agent;
mod antibot;
mod api;
mod buffer;
mod cdp;
mod demo;
mod driving;
mod extras;
mod fuzz;
mod harness;
mod host;
mod install;
mod launch;
mod observe;
mod oracle;
mod popup;
mod recording;
mod refresh;
mod remote;
mod replay;
mod report;
mod skills;
mod soak;
mod support;
