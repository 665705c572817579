//! Where a driven tab may go: held requests, the user's answers, and the races between them.

use serde_json::json;
use tabtrace_schema::{
    ErrorCode,
    popup::{Consent, Grant},
    wire::ToWorker,
};

use super::harness::{Harness, ORIGIN, cdp_calls};
use crate::{
    driver::IDLE_MS,
    platform::{
        BrowserEvent, PlatformEvent,
        fake::{emit, emit_cdp, with_browser},
        now,
    },
    recorder::{Navigation, TabId},
};

const BANK: &str = "https://bank.test";

/// The user's own browser, in which a caller has opened a page at [`ORIGIN`], which is granted once.
fn driving() -> (Harness, TabId) {
    let mut harness = Harness::start();
    harness.consent(Consent::Answer { origin: ORIGIN.into(), grant: Grant::Once, run: None });
    harness.command(harness.caller_policy(true), "open_page", json!({ "name": "work" })).unwrap();
    let tab = with_browser(|browser| *browser.tabs.keys().last().unwrap());
    harness.load_page(tab, &format!("{ORIGIN}/cart"));
    harness.advance(100);
    (harness, tab)
}

fn request_document(harness: &mut Harness, tab: TabId, frame: &str, url: &str) {
    emit_cdp(
        tab,
        None,
        "Fetch.requestPaused",
        json!({ "requestId": url, "frameId": frame, "request": { "url": url } }),
    );
    harness.advance(20);
}

fn navigate(harness: &mut Harness, tab: TabId, url: &str) {
    request_document(harness, tab, &format!("frame-{tab}"), url);
}

/// The URLs of the requests that were sent on, and of those that were aborted.
fn continued_and_failed() -> [Vec<String>; 2] {
    let id = |call: crate::platform::fake::CdpCall| call.params["requestId"].as_str().unwrap().to_owned();
    ["Fetch.continueRequest", "Fetch.failRequest"].map(|method| cdp_calls(method).into_iter().map(id).collect())
}

fn open_tab_from_page(harness: &mut Harness, opener: TabId, url: &str) -> TabId {
    let tab = with_browser(|browser| browser.add_tab(""));
    emit(PlatformEvent::Browser(BrowserEvent::PageOpenedTab { tab, opener, ts: now() }));
    let error = Some("net::ERR_BLOCKED_BY_CLIENT".into());
    let blocked = Navigation { tab_id: tab, url: url.into(), time_stamp: now() as f64, error, ..Navigation::default() };
    emit(PlatformEvent::Browser(BrowserEvent::NavigationFailed(blocked)));
    harness.advance(50);
    tab
}

#[test]
fn a_request_to_an_origin_without_a_grant_is_held_until_the_user_answers() {
    for (grant, expected) in [(Grant::Once, [vec![ORIGIN, BANK], vec![]]), (Grant::Deny, [vec![ORIGIN], vec![BANK]])] {
        std::thread::spawn(move || {
            let (mut harness, tab) = driving();
            navigate(&mut harness, tab, ORIGIN);
            navigate(&mut harness, tab, BANK);
            assert_eq!(continued_and_failed(), [vec![ORIGIN], vec![]]);
            assert_eq!(harness.popup().driving.question.as_deref(), Some(BANK));
            assert_eq!(with_browser(|browser| browser.badge.clone().unwrap().text), "?");

            harness.consent(Consent::Answer { origin: BANK.into(), grant, run: None });
            assert_eq!(continued_and_failed(), expected);
            assert!(harness.popup().driving.question.is_none() && harness.daemon.grant_questions.is_empty());
        })
        .join()
        .unwrap();
    }
}

#[test]
fn a_frame_of_an_origin_without_a_grant_loads_without_a_question() {
    let (mut harness, tab) = driving();
    request_document(&mut harness, tab, "a child frame", BANK);
    assert_eq!(continued_and_failed(), [vec![BANK], vec![]]);
}

#[test]
fn a_url_that_was_blocked_while_the_user_was_asked_is_refused_despite_the_grant() {
    let (mut harness, tab) = driving();
    navigate(&mut harness, tab, BANK);
    harness.daemon.url_policy.blocked = serde_json::from_value(json!(["bank.test"])).unwrap();
    harness.consent(Consent::Answer { origin: BANK.into(), grant: Grant::Always, run: None });
    assert_eq!(continued_and_failed(), [vec![], vec![BANK]]);
}

#[test]
fn stop_aborts_a_held_request_before_the_debugger_detaches() {
    let (mut harness, tab) = driving();
    navigate(&mut harness, tab, BANK);
    harness.consent(Consent::Stop);
    harness.wait_until("the debugger to detach", |_| !with_browser(|browser| browser.has_debugger(tab)));
    // The fake browser lists only the requests that arrived while the debugger was attached.
    assert_eq!(continued_and_failed(), [vec![], vec![BANK]]);
    assert_eq!(harness.command(harness.caller_policy(true), "url", json!({})).unwrap_err().code, ErrorCode::Stopped);

    harness.restart_worker();
    assert!(harness.popup().driving.is_stopped);
}

#[test]
fn a_new_worker_aborts_a_held_request_before_it_resets_interception() {
    let (mut harness, tab) = driving();
    navigate(&mut harness, tab, BANK);
    with_browser(|browser| browser.cdp_calls.clear());
    harness.restart_worker();
    let calls = with_browser(|browser| browser.cdp_calls.clone());
    let fetch_methods: Vec<_> = calls.iter().map(|call| &*call.method).filter(|it| it.starts_with("Fetch.")).collect();
    assert_eq!(fetch_methods, ["Fetch.failRequest", "Fetch.disable", "Fetch.enable"]);
    assert!(with_browser(|browser| browser.notifications.is_empty()));
}

#[test]
fn a_question_is_withdrawn_when_its_page_closes() {
    let (mut harness, tab) = driving();
    navigate(&mut harness, tab, BANK);
    assert!(with_browser(|browser| browser.notifications["grant"].contains(BANK)));
    drop(crate::platform::platform().close_tab(tab));
    harness.advance(50);
    assert!(harness.daemon.grant_questions.is_empty() && with_browser(|browser| browser.notifications.is_empty()));
}

#[test]
fn a_notification_that_is_cleared_before_chrome_has_shown_it_does_not_stay() {
    let (mut harness, tab) = driving();
    with_browser(|browser| browser.slow_calls.insert("show_notification", 500));
    navigate(&mut harness, tab, BANK);
    harness.consent(Consent::Answer { origin: BANK.into(), grant: Grant::Deny, run: None });
    harness.advance(1000);
    assert_eq!(super::harness::count_calls("show_notification"), 1);
    assert!(with_browser(|browser| browser.notifications.is_empty()));
}

#[test]
fn a_cancelled_command_takes_its_question_with_it_and_gets_no_reply() {
    let (mut harness, _) = driving();
    let call = harness.begin_command(harness.caller_policy(true), "navigate", json!({ "url": BANK }));
    harness.wait_until("the question", |harness| !harness.daemon.grant_questions.is_empty());
    assert_eq!(harness.daemon.grant_questions[0].call, Some(call));
    harness.daemon.send(ToWorker::Cancel { id: call });
    harness.advance(50);
    assert!(harness.daemon.grant_questions.is_empty());

    harness.consent(Consent::Answer { origin: BANK.into(), grant: Grant::Once, run: None });
    harness.advance(1000);
    assert!(cdp_calls("Page.navigate").is_empty() && !harness.daemon.replies.contains_key(&call));
}

#[test]
fn revoking_a_grant_ends_the_command_that_is_running_in_its_page() {
    let (mut harness, _) = driving();
    let call = harness.begin_command(harness.caller_policy(true), "wait", json!({ "ms": 20_000 }));
    harness.advance(500);
    let revoked_at = now();
    harness.consent(Consent::Revoke { origin: Some(ORIGIN.into()) });
    assert_eq!(harness.reply_to(call).unwrap_err().code, ErrorCode::NotGranted);
    assert!(now() - revoked_at < 200);
}

#[test]
fn idle_driving_ends_its_recording_and_its_temporary_grants() {
    let (mut harness, tab) = driving();
    harness.advance(IDLE_MS as i64 - 1000);
    assert_eq!(harness.popup().driving.grants, [(ORIGIN.into(), false)]);
    harness.advance(25_000);
    assert!(harness.popup().driving.grants.is_empty() && !with_browser(|browser| browser.has_debugger(tab)));
    assert_eq!(harness.daemon.events.last().unwrap().data["reason"], "idle");
}

#[test]
fn request_rules_guard_new_tabs_for_as_long_as_an_input_could_open_one() {
    let (mut harness, _) = driving();
    let has_rules = || with_browser(|browser| !browser.request_rules.is_empty());
    harness.advance(5000);
    assert!(has_rules());
    harness.advance(2000);
    assert!(!has_rules());
}

#[test]
fn a_blocked_new_tab_is_closed_if_the_user_refuses() {
    let (mut harness, opener) = driving();
    let tab = open_tab_from_page(&mut harness, opener, BANK);
    assert_eq!(harness.popup().driving.question.as_deref(), Some(BANK));
    harness.consent(Consent::Answer { origin: BANK.into(), grant: Grant::Deny, run: None });
    assert!(!with_browser(|browser| browser.tabs.contains_key(&tab)) && cdp_calls("Page.reload").is_empty());
}

#[test]
fn a_blocked_new_tab_is_reloaded_under_the_debugger_if_the_user_allows_it() {
    let (mut harness, opener) = driving();
    let tab = open_tab_from_page(&mut harness, opener, BANK);
    harness.consent(Consent::Answer { origin: BANK.into(), grant: Grant::Once, run: None });
    harness.wait_until("the reload", |_| cdp_calls("Page.reload").iter().any(|call| call.tab == tab));
    assert!(cdp_calls("Fetch.enable").iter().any(|call| call.tab == tab));
}

#[test]
fn the_user_can_go_anywhere_in_a_shared_tab_while_no_caller_acts_there() {
    let mut harness = Harness::start();
    harness.consent(Consent::Share);
    harness.command(harness.caller_policy(true), "wait", json!({ "ms": 1 })).unwrap();
    harness.advance(5000);
    let tab = harness.tab;
    navigate(&mut harness, tab, BANK);
    assert_eq!(continued_and_failed(), [vec![BANK], vec![]]);
}
