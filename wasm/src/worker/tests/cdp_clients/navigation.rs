//! A client's navigations and new pages, and what can happen while the user is asked about them.

use serde_json::json;
use tabtrace_schema::{drive::StartAt, popup::Grant, wire::WorkerRequest};

use super::fixture::{BANK, Fixture, PAGE_URL, TestSession, sent, stub_result};
use crate::{
    platform::fake::with_browser,
    worker::tests::harness::{cdp_calls, count_calls},
};

/// Sends a command that needs a grant for [`BANK`], and returns its id once the user has been asked.
fn ask_for_bank(fixture: &mut Fixture, session: &TestSession, method: &str) -> i64 {
    let id = fixture.send(session, method, json!({ "url": BANK }));
    fixture.harness.wait_until("the question", |harness| !harness.daemon.grant_questions.is_empty());
    id
}

#[test]
fn a_navigation_to_a_new_origin_waits_for_its_grant_and_holds_up_no_other_command() {
    let (mut fixture, page) = Fixture::start();
    let navigation = ask_for_bank(&mut fixture, &page, "Page.navigate");
    fixture.call(&page, "Runtime.evaluate", json!({})).unwrap();
    assert!(cdp_calls("Page.navigate").is_empty());
    fixture.answer(BANK, Grant::Once);
    fixture.reply_to(navigation).unwrap();
    assert_eq!(sent("Page.navigate", "url"), [BANK]);
}

#[test]
fn a_navigation_that_the_user_or_the_policy_refuses_is_not_sent() {
    let (mut fixture, page) = Fixture::start();
    let navigation = ask_for_bank(&mut fixture, &page, "Page.navigate");
    fixture.answer(BANK, Grant::Deny);
    assert!(fixture.reply_to(navigation).unwrap_err().starts_with("not_granted"));
    for url in ["chrome://settings", "javascript:read()"] {
        fixture.assert_refused(&page, "Page.navigate", json!({ "url": url }), "url_refused");
    }
    assert!(cdp_calls("Page.navigate").is_empty());
}

#[test]
fn a_navigation_fails_with_the_reason_why_its_redirect_was_refused() {
    let (mut fixture, page) = Fixture::start();
    fixture.block(&page, "bank.test");
    stub_result("Page.navigate", 500, json!({ "errorText": "net::ERR_ABORTED" }));
    let navigation = fixture.send(&page, "Page.navigate", json!({ "url": PAGE_URL }));
    fixture.settle();
    fixture.pause_request(BANK, "Document", json!({}));
    assert!(fixture.reply_to(navigation).unwrap_err().starts_with("url_refused"));
}

#[test]
fn a_navigation_does_not_fail_because_an_earlier_one_by_the_page_was_refused() {
    let (mut fixture, page) = Fixture::start();
    fixture.block(&page, "ads.test");
    fixture.pause_request("https://ads.test/", "Document", json!({}));
    fixture.call(&page, "Page.navigate", json!({ "url": PAGE_URL })).unwrap();

    fixture.pause_request("https://ads.test/", "Document", json!({}));
    let navigation = ask_for_bank(&mut fixture, &page, "Page.navigate");
    fixture.answer(BANK, Grant::Once);
    assert_eq!(fixture.reply_to(navigation), Ok(json!({})));
}

#[test]
fn a_client_that_leaves_takes_its_question_and_its_navigation_with_it() {
    let (mut fixture, page) = Fixture::start();
    ask_for_bank(&mut fixture, &page, "Page.navigate");
    fixture.leave(&page);
    assert!(fixture.harness.daemon.grant_questions.is_empty());
    fixture.answer(BANK, Grant::Once);
    assert!(cdp_calls("Page.navigate").is_empty());
}

#[test]
fn a_navigation_that_is_granted_after_a_run_has_taken_the_page_is_not_sent() {
    let (mut fixture, page) = Fixture::start();
    let navigation = ask_for_bank(&mut fixture, &page, "Page.navigate");
    fixture.begin_run(StartAt::Named("work".into()));
    fixture.answer(BANK, Grant::Once);
    assert!(cdp_calls("Page.navigate").is_empty());
    assert!(fixture.reply_to(navigation).unwrap_err().starts_with("run_active"));
}

#[test]
fn a_new_page_that_is_granted_during_a_pause_is_not_opened() {
    let (mut fixture, page) = Fixture::start();
    let opening = ask_for_bank(&mut fixture, &page.browser(), "Target.createTarget");
    fixture.harness.call(WorkerRequest::RecordPause).unwrap();
    fixture.answer(BANK, Grant::Once);
    assert_eq!(with_browser(|browser| browser.tabs.len()), 2);
    assert!(fixture.reply_to(opening).unwrap_err().starts_with("paused"));
}

#[test]
fn a_new_page_opens_in_the_background_and_navigates_only_once_its_requests_are_checked() {
    let (mut fixture, page) = Fixture::start();
    let result = fixture.call(&page.browser(), "Target.createTarget", json!({ "url": PAGE_URL })).unwrap();
    let tab = with_browser(|browser| *browser.tabs.keys().last().unwrap());
    assert_eq!(result["targetId"], format!("frame-{tab}"));
    let calls = with_browser(|browser| browser.cdp_calls.clone());
    let methods = calls.iter().filter(|call| call.tab == tab).map(|call| call.method.as_str());
    let methods: Vec<_> = methods.filter(|method| ["Fetch.enable", "Page.navigate"].contains(method)).collect();
    assert_eq!(methods, ["Fetch.enable", "Page.navigate"]);
    assert_eq!(count_calls("activate_tab"), 0);
}
