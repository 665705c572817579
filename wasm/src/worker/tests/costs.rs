//! The work that a recording must not do: screencasts that nobody needs, writes for each key, and ticks at rest.

use serde_json::json;
use tabtrace_schema::wire::CaptureOptions;

use super::harness::{Harness, STEPS_ONLY, URL, WITH_NETWORK, count_calls};
use crate::{
    platform::{
        BrowserEvent, PlatformEvent,
        fake::{emit, with_browser},
        now,
    },
    recorder::TabId,
};

/// The `maxWidth` of the screencast that is running in the tab, if one is.
pub fn screencast_width(tab: TabId) -> Option<u64> {
    with_browser(|browser| {
        let is_for_screencast = |method: &str| matches!(method, "Page.startScreencast" | "Page.stopScreencast");
        browser.cdp_calls.iter().rfind(|call| call.tab == tab && is_for_screencast(&call.method))?.params["maxWidth"]
            .as_u64()
    })
}

pub fn activate(harness: &mut Harness, tab: TabId) {
    with_browser(|browser| browser.active_tab = Some(tab));
    emit(PlatformEvent::Browser(BrowserEvent::TabActivated { tab, ts: now() }));
    harness.advance(100);
}

#[test]
fn without_a_video_the_screencast_does_not_run_between_steps_and_nothing_is_called_at_rest() {
    let mut harness = Harness::start();
    harness.start_recording(WITH_NETWORK);
    harness.sensor().click("Save");
    harness.advance(5000);
    assert_eq!((screencast_width(harness.tab), harness.daemon.events_of("click").len()), (None, 1));

    with_browser(|browser| browser.calls.clear());
    harness.advance(60_000);
    let calls = with_browser(|browser| browser.calls.clone());
    assert!(
        calls.iter().all(|call| ["keep_alive", "Runtime.releaseObjectGroup"].contains(&call.as_str())),
        "{calls:?}"
    );
}

#[test]
fn a_video_films_a_tab_only_while_it_is_in_front() {
    let mut harness = Harness::start();
    harness.start_recording(CaptureOptions { video: true, ..WITH_NETWORK });
    let (first, second) = (harness.tab, with_browser(|browser| browser.add_tab(URL)));
    assert_eq!(screencast_width(first), Some(1280));
    activate(&mut harness, second);
    assert_eq!([first, second].map(screencast_width), [None, None]);
    activate(&mut harness, first);
    assert_eq!([first, second].map(screencast_width), [Some(1280), None]);
}

#[test]
fn keys_share_their_writes_and_a_kill_between_two_writes_loses_none() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    let (text, saves_before) = ("Ring the supplier today", count_calls("save_session"));
    for length in 1..=text.len() {
        harness.sensor().type_into("Note", "text", &text[..length]);
        harness.advance(100);
    }
    let saves = count_calls("save_session") - saves_before;
    assert!(saves <= 6 && !harness.sensor().unacknowledged.is_empty(), "{saves} writes");
    harness.restart_worker();
    harness.stop_recording();
    let typed: Vec<_> = harness.daemon.events_of("type").iter().map(|step| step.data["value"].clone()).collect();
    assert_eq!(typed, [json!(text)]);
}

#[test]
fn a_tab_that_keeps_refusing_its_screencast_is_asked_less_and_less_often() {
    let mut harness = Harness::start();
    with_browser(|browser| {
        browser.failing_calls.insert("Page.startScreencast", "Not attached to an active page".into())
    });
    harness.start_recording(WITH_NETWORK);
    harness.advance(30_000);
    let attempts = count_calls("Page.startScreencast");
    assert!((10..100).contains(&attempts), "{attempts}");
}
