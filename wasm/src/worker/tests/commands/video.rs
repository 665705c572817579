//! Starting a page's video. The fake browser sends no frames.

use serde_json::json;
use tabtrace_schema::{
    video::VideoOptions,
    wire::{ToWorker, WorkerRequest},
};

use super::fixture::{Fixture, for_each_case};
use crate::worker::tests::harness::cdp_calls;

fn begin_video(test: &mut Fixture) -> u64 {
    test.begin("start_video", json!({ "on": {}, "options": VideoOptions::default() }))
}

fn switch_to_blank_page(test: &mut Fixture) {
    for command in ["open_page", "switch_page"] {
        test.run(command, json!({ "name": "blank" })).unwrap();
    }
}

fn count_videos(test: &mut Fixture) -> usize {
    test.harness.call(WorkerRequest::VideoStatus).unwrap().as_array().unwrap().len()
}

#[test]
fn the_start_waits_five_seconds_for_a_frame_and_then_succeeds() {
    let mut test = Fixture::start();
    let call = begin_video(&mut test);
    assert!(test.is_running_after(call, 4900) && !test.is_running_after(call, 200));
    assert!(test.reply(call).is_ok() && count_videos(&mut test) == 1);
}

#[test]
fn the_start_does_not_wait_on_a_page_that_cannot_be_filmed() {
    let obstacles: [fn(&mut Fixture); 2] = [|test| test.open_dialog("Leave?"), switch_to_blank_page];
    for_each_case(obstacles, |obstruct| {
        let mut test = Fixture::start();
        obstruct(&mut test);
        let call = begin_video(&mut test);
        let (reply, took_ms) = test.timed_reply(call);
        assert!(reply.is_ok() && took_ms < 200, "{reply:?} after {took_ms} ms");
    });
}

#[test]
fn a_start_that_is_cancelled_leaves_no_video_running() {
    let mut test = Fixture::start();
    let call = begin_video(&mut test);
    test.harness.advance(500);
    test.cancel(call);
    test.harness.advance(1000);
    assert_eq!(count_videos(&mut test), 0);
}

#[test]
fn a_filmed_page_that_is_not_in_front_is_asked_for_a_frame_when_the_daemon_is_back() {
    let mut test = Fixture::start();
    let call = begin_video(&mut test);
    test.reply(call).unwrap();
    switch_to_blank_page(&mut test);
    test.harness.advance(10_000);
    let starts = |test: &Fixture| cdp_calls("Page.startScreencast").iter().filter(|call| call.tab == test.tab).count();
    let starts_before = starts(&test);
    test.harness.daemon.send(ToWorker::Welcome { version: String::new() });
    test.harness.advance(100);
    assert_eq!(starts(&test), starts_before + 1);
}
