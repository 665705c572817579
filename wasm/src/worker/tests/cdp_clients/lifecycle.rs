//! What happens to a connected client when grants, the policy or the recording change.

use serde_json::json;
use tabtrace_schema::{
    EndReason, ErrorCode,
    cdp::{FromClient, ToClient},
    drive::StartAt,
    payload::SessionEnd,
    popup::{Consent, Grant},
    video::VideoOptions,
    wire::WorkerRequest,
};

use super::fixture::{BANK, Fixture, sent, stub_result};
use crate::{
    driver::IDLE_MS,
    platform::fake::with_browser,
    worker::tests::harness::{ORIGIN, cdp_calls},
};

const SESSION_GONE: &str = "Session with given id not found";

#[test]
fn a_page_disappears_when_its_grant_is_revoked_and_returns_when_it_is_granted_again() {
    let (mut fixture, page) = Fixture::start();
    fixture.revoke(ORIGIN);
    fixture.assert_refused(&page, "Runtime.evaluate", json!({}), SESSION_GONE);
    assert!(fixture.target_ids(&page).is_empty());
    fixture.answer(ORIGIN, Grant::Once);
    assert_eq!(fixture.target_ids(&page), [fixture.main_frame()]);
}

#[test]
fn a_new_policy_applies_to_the_command_that_follows_it_at_once() {
    let (mut fixture, page) = Fixture::start();
    fixture.harness.daemon.url_policy.blocked = serde_json::from_value(json!(["shop.test"])).unwrap();
    fixture.post(&page, FromClient::Terms(fixture.harness.caller_policy(true)));
    fixture.assert_refused(&page, "Runtime.evaluate", json!({}), SESSION_GONE);
}

#[test]
fn using_a_page_keeps_a_temporary_grant_alive_and_being_connected_does_not() {
    let (mut fixture, page) = Fixture::start();
    fixture.answer(BANK, Grant::Once);
    fixture.load(BANK);
    for _ in 0..2 {
        fixture.harness.advance(IDLE_MS as i64 * 2 / 3);
        fixture.call(&page, "Runtime.evaluate", json!({})).unwrap();
    }
    fixture.harness.advance(IDLE_MS as i64 + 30_000);
    fixture.assert_refused(&page, "Runtime.evaluate", json!({}), SESSION_GONE);
}

#[test]
fn during_a_pause_a_page_can_be_set_up_but_not_used() {
    let (mut fixture, page) = Fixture::start();
    fixture.harness.call(WorkerRequest::RecordPause).unwrap();
    for method in ["Runtime.evaluate", "Network.getAllCookies", "Target.createTarget", "Page.close"] {
        fixture.assert_refused(&page, method, json!({}), "paused");
    }
    fixture.call(&page, "Page.addScriptToEvaluateOnNewDocument", json!({ "runImmediately": true })).unwrap();
    assert_eq!(sent("Page.addScriptToEvaluateOnNewDocument", "runImmediately"), [false]);

    fixture.harness.call(WorkerRequest::RecordResume).unwrap();
    fixture.call(&page, "Runtime.evaluate", json!({})).unwrap();
}

#[test]
fn a_filmed_page_keeps_its_screencast_in_a_pause_and_is_asked_for_a_frame_after_it() {
    let (mut fixture, _) = Fixture::start();
    let video = json!({ "on": { "page": "work" }, "options": VideoOptions::default() });
    fixture.harness.command(fixture.harness.caller_policy(true), "start_video", video).unwrap();
    let starts = || sent("Page.startScreencast", "format").len();
    let starts_before = starts();
    fixture.harness.call(WorkerRequest::RecordPause).unwrap();
    fixture.harness.advance(10_000);
    assert_eq!(starts(), starts_before);
    fixture.harness.call(WorkerRequest::RecordResume).unwrap();
    fixture.settle();
    assert!(starts() > starts_before);
}

#[test]
fn a_command_that_arrives_while_the_recording_is_stopping_starts_the_next_recording() {
    let (mut fixture, page) = Fixture::start();
    let stop = fixture.harness.daemon.begin_call(WorkerRequest::RecordStop);
    fixture.harness.advance(2);
    assert!(!fixture.harness.daemon.replies.contains_key(&stop));
    fixture.call(&page, "Runtime.evaluate", json!({})).unwrap();
    fixture.harness.call(WorkerRequest::Flush).unwrap();
    assert_eq!(fixture.harness.daemon.events_of("session_start").len(), 2);
}

#[test]
fn during_a_run_a_client_keeps_its_pages_and_does_not_see_the_runs_own() {
    let (mut fixture, page) = Fixture::start();
    fixture.begin_run(StartAt::Blank);
    fixture.call(&page, "Runtime.evaluate", json!({})).unwrap();
    assert_eq!(fixture.target_ids(&page), [fixture.main_frame()]);

    let session_id = fixture.harness.daemon.events_of("session_start").last().unwrap().session_id.clone();
    let end = SessionEnd::errored(EndReason::UserStop);
    fixture.harness.call(WorkerRequest::Conclude { session_id, end, closes_pages: false }).unwrap();
    fixture.settle();
    assert_eq!(fixture.target_ids(&page).len(), 2);
}

#[test]
fn a_runs_limits_apply_to_a_navigation_in_a_page_that_a_client_is_attached_to() {
    let (mut fixture, _) = Fixture::start();
    fixture.answer(BANK, Grant::Always);
    fixture.begin_run(StartAt::Named("work".into()));
    fixture.pause_request(BANK, "Document", json!({}));
    assert!(cdp_calls("Fetch.continueRequest").is_empty());
    assert_eq!(fixture.harness.daemon.open_calls.len(), 1, "the request for approval");
}

#[test]
fn stop_fails_unanswered_commands_ends_the_connection_and_refuses_new_ones() {
    let (mut fixture, page) = Fixture::start();
    stub_result("Runtime.evaluate", 60_000, json!({}));
    let command = fixture.send(&page, "Runtime.evaluate", json!({}));
    fixture.harness.consent(Consent::Stop);
    assert!(fixture.reply_to(command).unwrap_err().starts_with("stopped"));
    let (_, last_message) = fixture.harness.daemon.client_messages.last().unwrap();
    assert!(matches!(last_message, ToClient::Dismissed(error) if error.code == ErrorCode::Stopped));
    assert_eq!(fixture.connect().err().unwrap().code, ErrorCode::Stopped);
}

#[test]
fn the_commands_that_are_still_queued_when_a_client_leaves_do_not_run() {
    let (mut fixture, page) = Fixture::start();
    fixture.send(&page, "Input.insertText", json!({ "text": "order" }));
    fixture.leave(&page);
    assert!(cdp_calls("Input.insertText").is_empty());
}

#[test]
fn closing_a_shared_tab_gives_it_back_to_the_user() {
    let (mut fixture, page) = Fixture::start();
    fixture.harness.consent(Consent::Share);
    let shared = fixture.attach(&page.browser(), &format!("frame-{}", fixture.harness.tab)).unwrap();
    fixture.call(&shared, "Page.close", json!({})).unwrap();
    assert!(cdp_calls("Page.close").is_empty());
    assert_eq!(fixture.target_ids(&page), [fixture.main_frame()]);

    fixture.call(&page, "Target.closeTarget", json!({})).unwrap();
    assert_eq!(sent("Target.closeTarget", "targetId"), [fixture.main_frame()]);
}

#[test]
fn a_command_whose_frame_goes_away_fails_only_after_the_client_has_been_told() {
    let (mut fixture, page) = Fixture::start();
    fixture.add_frame(None, "child", ORIGIN);
    let frame = fixture.attach(&page, "child").unwrap();
    with_browser(|browser| browser.failing_calls.insert("Page.enable", "Detached while handling command.".into()));
    let command = fixture.send(&frame, "Page.enable", json!({}));
    fixture.settle();
    fixture.emit("Target.detachedFromTarget", json!({ "sessionId": "child" }));
    assert!(fixture.has_sent("Target.detachedFromTarget") && !fixture.has_sent(SESSION_GONE));
    assert!(fixture.reply_to(command).unwrap_err().starts_with(SESSION_GONE));
}
