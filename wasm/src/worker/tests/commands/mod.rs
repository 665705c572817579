//! Tests of page commands against a scripted page. `fixture.rs` shows how to write one.

mod actionability;
mod approval;
mod cancellation;
mod concurrency;
mod fake_page;
mod fixture;
mod managed_browser;
mod pop_ups;
mod saving;
mod settling;
mod video;
