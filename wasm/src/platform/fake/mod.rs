//! An in-memory browser with virtual time, for native tests.
//!
//! Each test thread has its own [`FakeBrowser`]. A call takes effect when it is made and is answered a millisecond of
//! virtual time later, so other events can come in between, as they do in Chrome. A test can script the replies to CDP
//! requests and sensor queries, make calls fail, and kill the worker at any call. `worker/tests/` has the harness that
//! builds on this.

mod browser;
mod buffering;
mod calls;
mod database;
mod executor;
mod port;
mod raw_json;
pub mod web;

pub use self::{
    browser::{CdpCall, FakeBrowser, FakeTab, SensorCall, emit, emit_cdp, end_worker, reply_after, with_browser},
    buffering::emit_web_request,
    executor::{advance_to_next_timer, run_until_stalled, set_system_clock_back},
    port::FakePort,
    raw_json::RawJson,
};

pub struct FakePlatform;

impl super::Platform for FakePlatform {}
