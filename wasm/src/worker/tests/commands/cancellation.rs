//! Ending a command early: the caller cancels, the user presses Stop, or the caller cannot wait for the user.

use serde_json::json;
use tabtrace_schema::{
    ErrorCode,
    popup::{Consent, Grant},
    wire::WorkerRequest,
};

use super::fixture::{Fixture, count_inputs, for_each_case, inputs, pressed_points};
use crate::{
    platform::fake::with_browser,
    worker::tests::harness::{ORIGIN, cdp_calls},
};

const WAYS_TO_END: [fn(&mut Fixture, u64); 2] = [Fixture::cancel, |test, _| test.harness.consent(Consent::Stop)];

fn begin_drag(test: &mut Fixture) -> u64 {
    test.page().add("button", "#bin", "Bin").point = [900.0, 100.0];
    test.begin("drag", json!({ "selector": "#save", "to": "#bin" }))
}

/// The user's own browser, in which only [`ORIGIN`] is granted.
fn start_in_users_browser() -> Fixture {
    let mut test = Fixture::start();
    test.harness.consent(Consent::Answer { origin: ORIGIN.into(), grant: Grant::Once, run: None });
    test.caller_policy = test.harness.caller_policy(true);
    test.run("url", json!({})).unwrap();
    test
}

fn request_page_without_grant(test: &Fixture) {
    test.start_request_of_type("1", "Document");
    let paused = json!({ "requestId": "1", "frameId": test.main_frame(), "request": { "url": "https://bank.test/" } });
    test.emit("Fetch.requestPaused", paused);
}

#[test]
fn a_click_that_is_ended_while_it_waits_is_never_sent() {
    for_each_case(WAYS_TO_END, |end| {
        let mut test = Fixture::start();
        test.page().element("#save").is_disabled = true;
        let call = test.begin_click("#save");
        test.harness.advance(500);
        end(&mut test, call);
        test.page().element("#save").is_disabled = false;
        test.harness.advance(1000);
        assert!(inputs().is_empty());
    });
}

#[test]
fn no_input_follows_a_cancellation_at_any_moment_of_a_click() {
    for_each_case(0..25, |ms| {
        let mut test = Fixture::start();
        let call = test.begin_click("#save");
        test.harness.advance(ms);
        let sent = inputs();
        test.cancel(call);
        assert!(test.is_running_after(call, 1000), "a cancelled call gets no reply");
        assert_eq!(inputs(), sent);
        assert_eq!(count_inputs("mousePressed"), count_inputs("mouseReleased"));
        // The range of moments has to span the press.
        assert!(ms < 24 || pressed_points().len() == 1);
    });
}

#[test]
fn stop_ends_a_wait_at_once() {
    let mut test = Fixture::start();
    let call = test.begin("wait", json!({ "ms": 20_000 }));
    test.harness.advance(500);
    test.harness.consent(Consent::Stop);
    let (reply, ms) = test.timed_reply(call);
    assert!(reply.unwrap_err().code == ErrorCode::Stopped && ms < 50);
}

#[test]
fn a_drag_presses_moves_in_short_steps_and_releases_at_its_destination() {
    let mut test = Fixture::start();
    let call = begin_drag(&mut test);
    test.reply(call).unwrap();
    let release = cdp_calls("Input.dispatchMouseEvent").pop().unwrap().params;
    assert!(release["type"] == "mouseReleased" && release["x"] == 900.0);
    assert_eq!(count_inputs("mouseMoved"), 52);
}

#[test]
fn a_cancelled_drag_is_aborted_instead_of_dropped_halfway() {
    let mut test = Fixture::start();
    let call = begin_drag(&mut test);
    test.wait_for_inputs("mouseMoved", 10);
    test.cancel(call);
    test.harness.advance(1000);
    assert_eq!(inputs().last().unwrap(), "Input.cancelDragging");
    assert!(count_inputs("mouseMoved") == 10 && count_inputs("mouseReleased") == 0);
}

#[test]
fn cancelled_typing_stops_after_the_current_key_and_releases_it() {
    let mut test = Fixture::start();
    test.page().add("input", "#name", "Name");
    let call = test.begin("type", json!({ "selector": "#name", "text": "Lovelace", "keys": true }));
    test.wait_for_inputs("keyDown", 4);
    test.cancel(call);
    test.harness.advance(1000);
    assert_eq!(test.page().element("#name").value, "Love");
    assert_eq!(count_inputs("keyUp"), 4);
}

#[test]
fn a_chord_that_is_ended_after_its_first_key_leaves_no_key_held() {
    for_each_case(WAYS_TO_END, |end| {
        let mut test = Fixture::start();
        test.page().focus("#save");
        with_browser(|browser| browser.slow_calls.insert("Input.dispatchKeyEvent", 500));
        let call = test.begin("keyboard", json!({ "key": "Control+Shift+k" }));
        test.wait_for_inputs("rawKeyDown", 1);
        end(&mut test, call);
        test.harness.advance(1000);
        assert_eq!([count_inputs("rawKeyDown"), count_inputs("keyUp")], [3, 3]);
    });
}

#[test]
fn a_cancelled_navigation_is_stopped() {
    let mut test = Fixture::start();
    with_browser(|browser| browser.slow_calls.insert("Page.navigate", 10_000));
    let call = test.begin("navigate", json!({ "url": ORIGIN }));
    test.harness.advance(500);
    test.cancel(call);
    test.harness.advance(50);
    assert_eq!(cdp_calls("Page.stopLoading").len(), 1);
}

#[test]
fn the_deadline_does_not_run_while_the_user_is_asked_about_a_navigation() {
    let mut test = start_in_users_browser();
    let call = test.begin("click", json!({ "selector": "#save", "timeout": 500 }));
    test.wait_for_inputs("mousePressed", 1);
    request_page_without_grant(&test);
    assert!(test.is_running_after(call, 5000));
    test.harness.consent(Consent::Answer { origin: "https://bank.test".into(), grant: Grant::Deny, run: None });
    test.emit("Network.loadingFailed", json!({ "requestId": "1", "canceled": true }));
    assert_eq!(test.reply(call).unwrap_err().code, ErrorCode::NotGranted);
}

#[test]
fn a_caller_that_cannot_wait_is_told_of_a_question_that_the_page_raised_by_itself() {
    let mut test = start_in_users_browser();
    request_page_without_grant(&test);
    let action = serde_json::from_value(json!({ "name": "wait", "arguments": { "ms": 20_000 } })).unwrap();
    let request = WorkerRequest::Drive {
        caller_policy: test.caller_policy.clone(),
        action,
        answer_within_ms: Some(1000),
        wants_outline: false,
    };
    let call = test.harness.daemon.begin_call(request);
    let (reply, ms) = test.timed_reply(call);
    assert!(reply.unwrap_err().code == ErrorCode::NotGranted && (4000..4100).contains(&ms), "{ms} ms");
    assert_eq!(test.harness.daemon.grant_questions.len(), 1);
}
