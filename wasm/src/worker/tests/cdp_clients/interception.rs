//! Requests that clients pause with the `Fetch` domain.

use serde_json::{Value, json};
use tabtrace_schema::popup::{Consent, Grant};

use super::fixture::{BANK, Fixture, PAGE_URL, TestSession, sent};
use crate::{
    platform::fake::with_browser,
    worker::tests::harness::{ORIGIN, cdp_calls},
};

const API: &str = "https://shop.test/api";
const NONE: [&str; 0] = [];

/// A client that intercepts every request and response of the page.
fn intercepting() -> (Fixture, TestSession) {
    let (mut fixture, page) = Fixture::start();
    fixture.call(&page, "Fetch.enable", json!({ "patterns": [{}, { "requestStage": "Response" }] })).unwrap();
    (fixture, page)
}

/// The same client, holding a navigation to [`BANK`], which the user has granted.
fn holding_navigation() -> (Fixture, TestSession) {
    let (mut fixture, page) = intercepting();
    fixture.answer(BANK, Grant::Always);
    fixture.pause_request(BANK, "Document", json!({}));
    assert_eq!(offered(&fixture, &page), [BANK]);
    (fixture, page)
}

fn offered(fixture: &Fixture, session: &TestSession) -> Vec<Value> {
    fixture.event_fields(session, "Fetch.requestPaused", "/requestId")
}

#[track_caller]
fn assert_continued_and_failed(continued: &[&str], failed: &[&str]) {
    assert_eq!(sent("Fetch.continueRequest", "requestId"), continued);
    assert_eq!(sent("Fetch.failRequest", "requestId"), failed);
}

#[test]
fn documents_stay_intercepted_whatever_a_client_enables_or_disables() {
    let (mut fixture, page) = Fixture::start();
    with_browser(|browser| browser.cdp_calls.clear());
    fixture.call(&page, "Fetch.enable", json!({ "patterns": [{ "resourceType": "Image" }] })).unwrap();
    fixture.call(&page, "Fetch.disable", json!({})).unwrap();
    let pattern = |resource_type| json!({ "resourceType": resource_type, "requestStage": "Request" });
    let expected = [json!([pattern("Image"), pattern("Document")]), json!([pattern("Document")])];
    assert_eq!(sent("Fetch.enable", "patterns"), expected);
    assert!(cdp_calls("Fetch.disable").is_empty());
}

#[test]
fn a_navigation_reaches_the_client_only_after_the_user_has_allowed_it() {
    let (mut fixture, page) = intercepting();
    fixture.pause_request(BANK, "Document", json!({}));
    assert_eq!(offered(&fixture, &page), NONE);
    fixture.assert_refused(&page, "Fetch.continueRequest", json!({ "requestId": BANK }), "invalid_input");

    fixture.answer(BANK, Grant::Once);
    assert_eq!(offered(&fixture, &page), [BANK]);
    assert_continued_and_failed(&[], &[]);
}

#[test]
fn the_documents_responses_and_preflights_of_inaccessible_sites_bypass_the_client() {
    let (mut fixture, page) = intercepting();
    let urls = ["https://bank.test/frame", "https://bank.test/response", "https://bank.test/preflight"];
    fixture.pause_request(urls[0], "Document", json!({ "frameId": "a child frame" }));
    fixture.pause_request(urls[1], "XHR", json!({ "responseStatusCode": 200 }));
    let preflight =
        json!({ "url": urls[2], "method": "OPTIONS", "headers": { "Access-Control-Request-Method": "PUT" } });
    fixture.pause_request(urls[2], "XHR", json!({ "request": preflight }));
    assert_eq!(offered(&fixture, &page), NONE);
    assert_continued_and_failed(&urls, &[]);
}

#[test]
fn a_request_to_an_inaccessible_site_shows_no_credentials_or_body_and_its_answer_sets_no_cookie() {
    let (mut fixture, page) = intercepting();
    let request = json!({ "url": BANK, "headers": { "Cookie": "id=1", "Accept": "*/*" } });
    fixture.pause_request(BANK, "XHR", json!({ "request": request }));
    assert_eq!(fixture.event_fields(&page, "Fetch.requestPaused", "/request/headers"), [json!({ "Accept": "*/*" })]);
    fixture.assert_refused(&page, "Fetch.getResponseBody", json!({ "requestId": BANK }), "not_granted");

    let kept = json!({ "name": "Content-Type", "value": "text/plain" });
    let headers = json!([{ "name": "set-cookie", "value": "id=2" }, kept]);
    let answer = json!({ "requestId": BANK, "responseHeaders": headers, "binaryResponseHeaders": "AAAA" });
    fixture.call(&page, "Fetch.fulfillRequest", answer).unwrap();
    assert_eq!(cdp_calls("Fetch.fulfillRequest")[0].params, json!({ "requestId": BANK, "responseHeaders": [kept] }));
}

#[test]
fn a_request_cannot_be_rewritten_to_an_inaccessible_site() {
    let (mut fixture, page) = intercepting();
    fixture.pause_request(API, "XHR", json!({}));
    for url in [BANK, " HTTPS://bank.test"] {
        fixture.assert_refused(&page, "Fetch.continueRequest", json!({ "requestId": API, "url": url }), "not_granted");
    }
    fixture.call(&page, "Fetch.continueRequest", json!({ "requestId": API, "url": PAGE_URL })).unwrap();
    assert_eq!(sent("Fetch.continueRequest", "url"), [PAGE_URL]);
}

#[test]
fn a_blocked_document_in_a_cross_process_frame_is_aborted() {
    let (mut fixture, page) = intercepting();
    fixture.block(&page, "bank.test");
    fixture.add_frame(None, "child", ORIGIN);
    let frame = fixture.attach(&page, "child").unwrap();
    fixture.enable(&frame, "Fetch");
    let paused = json!({ "requestId": BANK, "resourceType": "Document", "request": { "url": BANK } });
    fixture.emit_from(Some("child"), "Fetch.requestPaused", paused);
    assert_continued_and_failed(&[], &[BANK]);
    assert_eq!(cdp_calls("Fetch.failRequest")[0].session.as_deref(), Some("child"));
}

#[test]
fn a_request_goes_to_the_newest_client_first_and_keeps_the_changes_of_both() {
    let (mut fixture, older) = intercepting();
    let newer = fixture.connect_to_page();
    fixture.enable(&newer, "Fetch");
    fixture.pause_request(API, "XHR", json!({}));
    assert_eq!(offered(&fixture, &older), NONE);
    fixture.assert_refused(&older, "Fetch.failRequest", json!({ "requestId": API }), "invalid_input");

    fixture.call(&newer, "Fetch.continueRequest", json!({ "requestId": API, "method": "PUT" })).unwrap();
    assert_eq!(offered(&fixture, &older), [API]);
    fixture.call(&older, "Fetch.continueRequest", json!({ "requestId": API, "postData": "AAAA" })).unwrap();
    let continued: Vec<_> = cdp_calls("Fetch.continueRequest").into_iter().map(|call| call.params).collect();
    assert_eq!(continued, [json!({ "requestId": API, "method": "PUT", "postData": "AAAA" })]);
}

#[test]
fn a_request_whose_client_leaves_goes_to_the_next_client_and_then_on() {
    let (mut fixture, older) = intercepting();
    let newer = fixture.connect_to_page();
    fixture.enable(&newer, "Fetch");
    fixture.pause_request(API, "XHR", json!({}));
    fixture.leave(&newer);
    assert_eq!(offered(&fixture, &older), [API]);
    assert_continued_and_failed(&[], &[]);
    fixture.leave(&older);
    assert_continued_and_failed(&[API], &[]);
}

#[test]
fn an_auth_challenge_whose_client_leaves_is_left_to_the_browser() {
    let (mut fixture, page) = Fixture::start();
    fixture.call(&page, "Fetch.enable", json!({ "handleAuthRequests": true })).unwrap();
    fixture.emit("Fetch.authRequired", json!({ "requestId": API, "request": { "url": API } }));
    assert_eq!(fixture.events(&page, "Fetch.authRequired").len(), 1);
    fixture.leave(&page);
    assert_eq!(sent("Fetch.continueWithAuth", "authChallengeResponse"), [json!({ "response": "Default" })]);
}

#[test]
fn a_held_navigation_is_aborted_if_the_policy_has_blocked_it_by_the_time_it_is_continued() {
    let (mut fixture, page) = holding_navigation();
    fixture.block(&page, "bank.test");
    fixture.assert_refused(&page, "Fetch.continueRequest", json!({ "requestId": BANK }), "url_refused");
    assert_continued_and_failed(&[], &[BANK]);
}

#[test]
fn a_held_navigation_is_aborted_if_its_grant_was_revoked_before_its_client_left() {
    let (mut fixture, page) = holding_navigation();
    fixture.revoke(BANK);
    fixture.leave(&page);
    assert_continued_and_failed(&[], &[BANK]);
}

#[test]
fn stop_aborts_a_held_navigation() {
    let (mut fixture, _) = holding_navigation();
    fixture.harness.consent(Consent::Stop);
    assert_continued_and_failed(&[], &[BANK]);
}

#[test]
fn a_request_is_failed_if_chrome_rejects_the_clients_answer() {
    let (mut fixture, page) = intercepting();
    fixture.pause_request(API, "XHR", json!({}));
    let error = json!({ "code": -32602, "message": "Invalid header" }).to_string();
    with_browser(|browser| browser.failing_calls.insert("Fetch.fulfillRequest", error));
    assert_eq!(fixture.call(&page, "Fetch.fulfillRequest", json!({ "requestId": API })), Err("Invalid header".into()));
    assert_continued_and_failed(&[], &[API]);
}
