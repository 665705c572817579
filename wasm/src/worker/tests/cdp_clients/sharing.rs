//! Several clients and the recorder on one tab's debugger session.

use serde_json::{Value, json};

use super::fixture::{Fixture, TestSession, sent, stub_result};
use crate::worker::tests::harness::{ORIGIN, cdp_calls};

fn two_clients() -> (Fixture, TestSession, TestSession) {
    let (mut fixture, first) = Fixture::start();
    let second = fixture.connect_to_page();
    (fixture, first, second)
}

/// Has the client ask that new frames wait for it.
fn pause_new_frames(fixture: &mut Fixture, page: &TestSession) {
    let params = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true });
    fixture.call(page, "Target.setAutoAttach", params).unwrap();
}

fn count_resumes() -> usize {
    cdp_calls("Runtime.runIfWaitingForDebugger").len()
}

#[test]
fn a_setting_falls_back_to_the_other_clients_value_and_then_to_the_default() {
    const METHOD: &str = "Emulation.setTimezoneOverride";
    let (mut fixture, first, second) = two_clients();
    fixture.call(&first, METHOD, json!({ "timezoneId": "Asia/Tokyo" })).unwrap();
    fixture.call(&second, METHOD, json!({ "timezoneId": "" })).unwrap();
    assert_eq!(sent(METHOD, "timezoneId"), ["Asia/Tokyo", "Asia/Tokyo"]);

    fixture.call(&second, METHOD, json!({ "timezoneId": "Europe/Oslo" })).unwrap();
    fixture.leave(&second);
    fixture.leave(&first);
    assert_eq!(sent(METHOD, "timezoneId")[2..], ["Europe/Oslo", "Asia/Tokyo", ""]);
}

#[test]
fn the_viewport_falls_back_to_the_one_that_the_page_was_opened_with() {
    const METHOD: &str = "Emulation.setDeviceMetricsOverride";
    let (mut fixture, page) = Fixture::start();
    let open = json!({ "name": "work", "viewport": { "width": 800, "height": 600 } });
    fixture.harness.command(fixture.harness.caller_policy(true), "open_page", open).unwrap();
    fixture.call(&page, METHOD, json!({ "width": 400, "height": 300 })).unwrap();
    fixture.leave(&page);
    assert_eq!(sent(METHOD, "width"), [800, 400, 800]);
}

#[test]
fn disabling_a_domain_ends_only_the_clients_own_events() {
    let (mut fixture, first, second) = two_clients();
    for domain in ["Log", "Performance"] {
        fixture.enable(&first, domain);
        fixture.enable(&second, domain);
        fixture.call(&first, &format!("{domain}.disable"), json!({})).unwrap();
    }
    fixture.emit("Log.entryAdded", json!({}));
    assert_eq!([&first, &second].map(|session| fixture.events(session, "Log.entryAdded").len()), [0, 1]);
    assert!(cdp_calls("Performance.disable").is_empty());

    fixture.leave(&second);
    assert_eq!(cdp_calls("Performance.disable").len(), 1);
    assert!(cdp_calls("Log.disable").is_empty(), "the recorder still needs it");
}

#[test]
fn a_binding_is_reported_to_the_clients_that_added_it_and_removed_with_the_last() {
    let (mut fixture, first, second) = two_clients();
    for session in [&first, &second] {
        fixture.call(session, "Runtime.addBinding", json!({ "name": "report" })).unwrap();
    }
    fixture.call(&first, "Runtime.removeBinding", json!({ "name": "report" })).unwrap();
    fixture.emit("Runtime.bindingCalled", json!({ "name": "report" }));
    assert_eq!([&first, &second].map(|session| fixture.events(session, "Runtime.bindingCalled").len()), [0, 1]);
    assert!(cdp_calls("Runtime.removeBinding").is_empty());
    fixture.leave(&second);
    assert_eq!(sent("Runtime.removeBinding", "name"), ["report"]);
}

#[test]
fn an_init_script_is_removed_with_its_client_even_if_the_client_left_before_chrome_replied() {
    const ADD: &str = "Page.addScriptToEvaluateOnNewDocument";
    const REMOVE: &str = "Page.removeScriptToEvaluateOnNewDocument";
    let (mut fixture, first, second) = two_clients();
    stub_result(ADD, 1, json!({ "identifier": "early" }));
    fixture.call(&first, ADD, json!({})).unwrap();
    fixture.assert_refused(&second, REMOVE, json!({ "identifier": "early" }), "invalid_input");

    stub_result(ADD, 500, json!({ "identifier": "late" }));
    fixture.send(&first, ADD, json!({}));
    fixture.settle();
    fixture.leave(&first);
    fixture.harness.advance(500);
    assert_eq!(sent(REMOVE, "identifier"), ["early", "late"]);
}

#[test]
fn a_new_frame_runs_once_each_client_has_resumed_it_or_left() {
    let (mut fixture, first, second) = two_clients();
    pause_new_frames(&mut fixture, &first);
    pause_new_frames(&mut fixture, &second);
    fixture.add_frame(None, "child", ORIGIN);
    let attached = fixture.events(&first, "Target.attachedToTarget").remove(0);
    assert_eq!(attached["waitingForDebugger"], true);

    let frame = TestSession { client: first.client, id: attached["sessionId"].as_str().map(String::from) };
    fixture.call(&frame, "Runtime.runIfWaitingForDebugger", json!({})).unwrap();
    assert_eq!(count_resumes(), 0);
    fixture.leave(&second);
    assert_eq!(count_resumes(), 1);
    fixture.harness.advance(20_000);
    assert_eq!(count_resumes(), 1);
}

#[test]
fn a_new_frame_runs_at_once_if_no_client_waits_and_after_a_timeout_if_one_never_resumes_it() {
    let (mut fixture, page) = Fixture::start();
    fixture.add_frame(None, "first", ORIGIN);
    assert_eq!(count_resumes(), 1);
    pause_new_frames(&mut fixture, &page);
    fixture.add_frame(None, "second", ORIGIN);
    fixture.harness.advance(9000);
    assert_eq!(count_resumes(), 1);
    fixture.harness.advance(2000);
    assert_eq!(count_resumes(), 2);
}

#[test]
fn a_slow_clients_screencast_skips_to_the_newest_frame() {
    let (mut fixture, page) = Fixture::start();
    fixture.call(&page, "Page.startScreencast", json!({ "format": "jpeg" })).unwrap();
    for data in ["first", "second", "third"] {
        fixture.emit("Page.screencastFrame", json!({ "data": data }));
    }
    let frames = |fixture: &Fixture| -> Vec<Value> { fixture.event_fields(&page, "Page.screencastFrame", "/data") };
    assert_eq!(frames(&fixture), ["first"]);
    fixture.call(&page, "Page.screencastFrameAck", json!({})).unwrap();
    assert_eq!(frames(&fixture), ["first", "third"]);
}
