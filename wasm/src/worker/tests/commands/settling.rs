//! What a command waits for after its input, and what it reports of the page's reaction.

use serde_json::{Value, json};
use tabtrace_schema::{ErrorCode, drive::Changes};

use super::fixture::{CLICK, Fixture, inputs};
use crate::{
    platform::{
        BrowserEvent, PlatformEvent, failure,
        fake::{emit, reply_after, with_browser},
        now, platform,
    },
    recorder::Navigation,
    worker::tests::harness::cdp_calls,
};

const RECEIPT: &str = "https://shop.test/receipt";

fn changes_of(outcome: &Value) -> Changes {
    serde_json::from_value(outcome.clone()).unwrap()
}

fn commit_navigation(test: &mut Fixture, unreachable_url: Option<&str>) {
    let frame = json!({ "id": test.main_frame(), "unreachableUrl": unreachable_url });
    test.emit("Page.frameNavigated", json!({ "type": "Navigation", "frame": frame }));
    test.harness.load_page(test.tab, RECEIPT);
}

#[test]
fn a_click_waits_for_the_requests_that_it_started_and_for_no_earlier_one() {
    let mut test = Fixture::start();
    test.start_request("long poll");
    test.harness.advance(10);
    let call = test.click_until_pressed("#save");
    test.start_request("save");
    assert!(test.is_running_after(call, 1000));
    test.finish_request("save");
    test.start_request("refresh");
    assert!(test.is_running_after(call, 1000));

    test.finish_request("refresh");
    let (reply, ms) = test.timed_reply(call);
    assert!(!changes_of(&reply.unwrap()).unsettled && ms < 50, "{ms} ms");
}

#[test]
fn a_request_that_starts_during_the_quiet_frame_is_waited_for() {
    let mut test = Fixture::start();
    let call = test.click_until_pressed("#save");
    test.harness.advance(10);
    test.start_request("save");
    assert!(test.is_running_after(call, 1000));
}

#[test]
fn a_request_that_never_ends_is_given_up_on_after_three_seconds() {
    let mut test = Fixture::start();
    let call = test.click_until_pressed("#save");
    test.start_request("stream");
    let (reply, ms) = test.timed_reply(call);
    assert!(changes_of(&reply.unwrap()).unsettled && (3000..3100).contains(&ms), "{ms} ms");
}

#[test]
fn a_page_that_keeps_changing_is_given_up_on_sooner() {
    let mut test = Fixture::start();
    test.page().is_changing = true;
    let call = test.click_until_pressed("#save");
    let (reply, ms) = test.timed_reply(call);
    assert!(changes_of(&reply.unwrap()).unsettled && (700..800).contains(&ms), "{ms} ms");
}

#[test]
fn a_click_waits_until_the_page_that_it_leads_to_is_parsed() {
    let mut test = Fixture::start();
    let call = test.click_until_pressed("#save");
    test.emit("Page.frameRequestedNavigation", json!({ "disposition": "currentTab", "url": RECEIPT }));
    assert!(test.is_running_after(call, 500));
    test.start_request_of_type("document", "Document");
    assert!(test.is_running_after(call, 4000));
    test.emit("Network.responseReceived", json!({ "requestId": "document", "response": { "status": 201 } }));
    commit_navigation(&mut test, None);
    assert!(test.is_running_after(call, 1000));

    test.emit("Page.domContentEventFired", json!({}));
    let outcome = test.reply(call).unwrap();
    let changes = changes_of(&outcome);
    assert!(changes.navigated && !changes.unsettled && changes.status == Some(201));
    assert_eq!(outcome["url"], RECEIPT);
}

#[test]
fn a_click_that_leads_to_an_error_page_fails_with_chromes_code() {
    let mut test = Fixture::start();
    let call = test.click_until_pressed("#save");
    test.start_request_of_type("document", "Document");
    test.emit("Network.loadingFailed", json!({ "requestId": "document", "errorText": "net::ERR_TIMED_OUT" }));
    commit_navigation(&mut test, Some(RECEIPT));
    test.emit("Page.domContentEventFired", json!({}));
    assert_eq!(test.reply(call).unwrap_err().message, "The page could not be loaded (net::ERR_TIMED_OUT).");
}

#[test]
fn the_code_of_a_failure_that_the_debugger_came_too_late_for_is_taken_from_the_browser() {
    let mut test = Fixture::start();
    let call = test.click_until_pressed("#save");
    commit_navigation(&mut test, Some(RECEIPT));
    let error = Some("net::ERR_TIMED_OUT".into());
    let failed = Navigation { tab_id: test.tab, url: RECEIPT.into(), error, ..Navigation::default() };
    emit(PlatformEvent::Browser(BrowserEvent::NavigationFailed(Navigation { time_stamp: now() as f64, ..failed })));
    test.emit("Page.domContentEventFired", json!({}));
    assert_eq!(test.reply(call).unwrap_err().message, "The page could not be loaded (net::ERR_TIMED_OUT).");
}

#[test]
fn a_click_whose_navigation_is_refused_fails_and_the_next_click_does_not() {
    let mut test = Fixture::start();
    test.caller_policy.urls.blocked = serde_json::from_value(json!(["bank.test"])).unwrap();
    let call = test.click_until_pressed("#save");
    let paused = json!({ "requestId": "1", "frameId": test.main_frame(), "request": { "url": "https://bank.test/" } });
    test.emit("Fetch.requestPaused", paused.clone());
    assert_eq!(test.reply(call).unwrap_err().code, ErrorCode::UrlRefused);

    // This time the page navigates by itself, between two commands.
    test.emit("Fetch.requestPaused", paused);
    test.harness.advance(100);
    test.run("click", json!({ "selector": "#save" })).unwrap();
}

#[test]
fn a_navigation_that_times_out_is_stopped() {
    let mut test = Fixture::start();
    with_browser(|browser| browser.slow_calls.insert("Page.navigate", 60_000));
    let error = test.run("navigate", json!({ "url": RECEIPT, "timeout": 1000 })).unwrap_err();
    assert!(error.message.starts_with("The page did not arrive within 1000 ms."), "{error}");
    assert_eq!(cdp_calls("Page.stopLoading").len(), 1);
}

#[test]
fn a_click_waits_for_the_first_page_of_a_tab_that_it_opened() {
    let mut test = Fixture::start();
    let call = test.click_until_pressed("#save");
    let tab = test.open_pop_up();
    assert!(test.is_running_after(call, 2500));

    test.harness.load_page(tab, RECEIPT);
    let new_pages = changes_of(&test.reply(call).unwrap()).new_pages;
    assert_eq!(new_pages.iter().map(|page| &page.url).collect::<Vec<_>>(), [RECEIPT]);
}

#[test]
fn a_window_that_never_becomes_a_tab_is_given_up_on() {
    let mut test = Fixture::start();
    let call = test.click_until_pressed("#save");
    test.emit("Page.windowOpen", json!({ "url": RECEIPT }));
    let (reply, ms) = test.timed_reply(call);
    assert!(changes_of(&reply.unwrap()).new_pages.is_empty() && (2000..2100).contains(&ms), "{ms} ms");
}

#[test]
fn a_dialog_is_the_outcome_of_the_click_that_opened_it_and_an_error_for_the_next() {
    let mut test = Fixture::start();
    // Chrome does not reply to the event that opened a dialog.
    with_browser(|browser| {
        browser.on_cdp(|call| (call.params["type"] == "mouseReleased").then(|| reply_after(60_000, Ok(json!({})))))
    });
    let call = test.click_until_pressed("#save");
    test.open_dialog("Sure?");
    assert_eq!(changes_of(&test.reply(call).unwrap()).dialog.unwrap().message, "Sure?");

    let error = test.run("click", json!({ "selector": "#save" })).unwrap_err();
    assert!(error.code == ErrorCode::DialogOpen && error.message.ends_with(r#"The confirm says "Sure?"."#));
    assert_eq!(test.run("navigate", json!({ "url": RECEIPT })).unwrap_err().code, ErrorCode::DialogOpen);
    assert_eq!(inputs(), CLICK);

    test.run("dialog", json!({ "accept": true })).unwrap();
    assert_eq!(cdp_calls("Page.handleJavaScriptDialog")[0].params, json!({ "accept": true, "promptText": "" }));
}

#[test]
fn a_click_that_closes_its_tab_succeeds() {
    let mut test = Fixture::start();
    let detached = || reply_after(5, Err(failure("Detached while handling command.")));
    with_browser(|browser| browser.on_cdp(move |call| (call.params["clickCount"] == 1).then(detached)));
    let call = test.click_until_pressed("#save");
    test.harness.advance(50);
    drop(platform().close_tab(test.tab));
    assert!(changes_of(&test.reply(call).unwrap()).closed);
}

#[test]
fn input_that_chrome_refuses_is_an_error() {
    let mut test = Fixture::start();
    let refused = || reply_after(1, Err(failure("Debugger is not attached to the tab.")));
    with_browser(|browser| browser.on_cdp(move |call| (call.params["clickCount"] == 1).then(refused)));
    let error = test.run("click", json!({ "selector": "#save" })).unwrap_err();
    assert_eq!(error.message, "The browser did not take the input: Debugger is not attached to the tab.");
}

#[test]
fn losing_the_debugger_after_the_whole_input_is_no_error_that_would_invite_a_second_click() {
    let mut test = Fixture::start();
    let call = test.click_until_pressed("#save");
    test.start_request("save");
    test.harness.advance(100);
    with_browser(|browser| browser.failing_calls.insert("attach_debugger", "Cannot access this page".into()));
    test.detach_debugger();
    let (reply, ms) = test.timed_reply(call);
    let changes = changes_of(&reply.unwrap());
    assert!(changes.unsettled && !changes.closed && ms < 500, "{ms} ms");
    assert_eq!(inputs(), CLICK);
}

#[test]
fn a_crashed_page_takes_no_click_but_can_be_reloaded() {
    let mut test = Fixture::start();
    test.emit("Inspector.targetCrashed", json!({}));
    let error = test.run("click", json!({ "selector": "#save" })).unwrap_err();
    assert!(error.message.starts_with("The page has crashed.") && inputs().is_empty());
    test.run("reload", json!({})).unwrap();
    assert_eq!(cdp_calls("Page.reload").len(), 1);
}

#[test]
fn a_caller_can_ask_not_to_wait_for_the_page_to_settle() {
    let mut test = Fixture::start();
    test.page().is_changing = true;
    let call = test.begin("click", json!({ "selector": "#save", "noSettle": true }));
    test.wait_for_inputs("mousePressed", 1);
    test.start_request("save");
    let (reply, ms) = test.timed_reply(call);
    assert!(reply.is_ok() && ms < 10 && inputs() == CLICK, "{ms} ms");
}
