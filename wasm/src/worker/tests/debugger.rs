//! The debugger's states: attaching, losing the tab, retrying, and floods.

use serde_json::json;
use tabtrace_schema::wire::WorkerRequest;

use super::harness::{Harness, ORIGIN, STEPS_ONLY, WITH_NETWORK, cdp_calls, count_calls};
use crate::{
    platform::{
        BrowserEvent, PlatformEvent,
        fake::{emit, emit_cdp, with_browser},
        now,
    },
    recorder::Navigation,
};

fn recording() -> Harness {
    let mut harness = Harness::start();
    harness.start_recording(WITH_NETWORK);
    let context = json!({ "context": { "id": 1, "origin": ORIGIN } });
    emit_cdp(harness.tab, None, "Runtime.executionContextCreated", context);
    harness
}

fn has_debugger(harness: &Harness) -> bool {
    with_browser(|browser| browser.has_debugger(harness.tab))
}

fn detach(harness: &Harness, by_user: bool) {
    with_browser(|browser| browser.remove_debugger(harness.tab));
    emit(PlatformEvent::DebuggerDetached { tab: harness.tab, by_user });
}

fn stop_and_list_gaps(harness: &mut Harness) -> Vec<String> {
    harness.stop_recording();
    harness.daemon.events_of("gap").iter().map(|gap| gap.data["cause"].as_str().unwrap().to_owned()).collect()
}

fn log_to_console(harness: &Harness, ts: i64) {
    let line = json!({ "type": "log", "args": [{ "type": "string", "value": "hello" }], "timestamp": ts, "executionContextId": 1 });
    emit_cdp(harness.tab, None, "Runtime.consoleAPICalled", line);
}

#[test]
fn the_debugger_is_attached_only_while_a_recording_needs_it() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    harness.stop_recording();
    assert_eq!(count_calls("attach_debugger"), 0);

    harness.start_recording(WITH_NETWORK);
    assert!(has_debugger(&harness));
    assert_eq!((cdp_calls("Network.enable").len(), cdp_calls("Fetch.enable").len()), (1, 0));
    assert!(stop_and_list_gaps(&mut harness).is_empty());
    assert!(!has_debugger(&harness));
}

#[test]
fn the_reply_to_start_waits_for_the_page_but_not_for_ever() {
    let mut harness = Harness::start();
    with_browser(|browser| browser.slow_calls.insert("Page.enable", 60_000));
    let began = now();
    harness.start_recording(WITH_NETWORK);
    assert!((5000..5200).contains(&(now() - began)), "{}", now() - began);
}

#[test]
fn a_lost_debugger_is_attached_again_and_leaves_one_gap() {
    let mut harness = recording();
    detach(&harness, false);
    harness.advance(250);
    assert!(!has_debugger(&harness));
    harness.advance(150);
    assert!(has_debugger(&harness));
    assert_eq!((cdp_calls("Network.enable").len(), harness.popup().problem.clone()), (2, None));
    assert_eq!(stop_and_list_gaps(&mut harness), ["debugger_detached"]);
}

#[test]
fn a_tab_that_refuses_the_debugger_is_retried_and_reported_once() {
    let mut harness = recording();
    let refusal = "Cannot access a chrome-extension:// URL of different extension";
    with_browser(|browser| browser.failing_calls.insert("attach_debugger", refusal.into()));
    detach(&harness, false);
    harness.advance(10_000);
    assert!((7..=9).contains(&count_calls("attach_debugger")), "{}", count_calls("attach_debugger"));
    assert!(harness.popup().problem.as_ref().unwrap().contains("password manager"));

    with_browser(|browser| browser.failing_calls.clear());
    harness.advance(1600);
    assert!(has_debugger(&harness) && harness.popup().problem.is_none());
    assert_eq!(stop_and_list_gaps(&mut harness), ["debugger_blocked"]);
}

#[test]
fn a_closed_page_that_is_slow_to_arrive_leaves_only_its_own_gap() {
    let mut harness = recording();
    let url = "chrome://version/";
    let navigation =
        Navigation { tab_id: harness.tab, url: url.into(), time_stamp: now() as f64, ..Navigation::default() };
    emit(PlatformEvent::Browser(BrowserEvent::NavigationBegan(navigation)));
    with_browser(|browser| browser.failing_calls.insert("attach_debugger", "Cannot access a chrome:// URL".into()));
    detach(&harness, false);
    harness.advance(3000);
    harness.load_page(harness.tab, url);
    harness.advance(3000);
    assert_eq!(stop_and_list_gaps(&mut harness), ["page_not_recordable"]);
}

#[test]
fn a_detach_that_overtakes_the_reply_to_attaching_is_not_taken_for_success() {
    let mut harness = Harness::start();
    with_browser(|browser| browser.slow_calls.insert("Target.getTargetInfo", 100));
    harness.daemon.begin_call(WorkerRequest::RecordStart {
        task: String::new(),
        extras: WITH_NETWORK,
        is_scoped: false,
    });
    harness.wait_until("the attempt", |harness| has_debugger(harness));
    detach(&harness, false);
    harness.advance(1000);
    assert!(has_debugger(&harness));
    assert_eq!(count_calls("attach_debugger"), 2);
}

#[test]
fn cancel_on_the_debugging_bar_holds_until_resume_even_across_a_restart() {
    let mut harness = recording();
    detach(&harness, true);
    detach(&harness, true);
    harness.advance(5000);
    harness.restart_worker();
    harness.advance(5000);
    assert!(!has_debugger(&harness));

    harness.call(WorkerRequest::RecordPause).unwrap();
    harness.call(WorkerRequest::RecordResume).unwrap();
    harness.advance(100);
    assert!(has_debugger(&harness));
    let gaps = stop_and_list_gaps(&mut harness);
    assert_eq!(gaps.iter().filter(|cause| *cause == "debugger_cancelled").count(), 1, "{gaps:?}");
}

#[test]
fn a_new_worker_takes_over_the_debugger_or_detaches_it() {
    let mut harness = recording();
    harness.restart_worker();
    assert_eq!((count_calls("detach_debugger"), cdp_calls("Network.enable").len()), (0, 2));
    assert_eq!(harness.popup().problem.as_deref().filter(|problem| problem.contains("debugger")), None);

    with_browser(|browser| browser.storage.clear());
    harness.restart_worker();
    assert!(!has_debugger(&harness));
}

#[test]
fn a_screencast_that_was_refused_is_started_again() {
    let mut harness = Harness::start();
    with_browser(|browser| {
        browser.failing_calls.insert("Page.startScreencast", "Not attached to an active page".into())
    });
    harness.start_recording(WITH_NETWORK);
    assert!(cdp_calls("Page.startScreencast").is_empty());
    with_browser(|browser| browser.failing_calls.clear());
    harness.wait_until("the screencast", |_| !cdp_calls("Page.startScreencast").is_empty());
}

#[test]
fn a_new_frame_is_set_up_before_it_is_resumed_and_a_service_worker_is_only_resumed() {
    let mut harness = recording();
    for (session, kind) in [("frame", "iframe"), ("shared", "service_worker")] {
        let attached = json!({ "sessionId": session, "targetInfo": { "type": kind }, "waitingForDebugger": true });
        emit_cdp(harness.tab, None, "Target.attachedToTarget", attached);
    }
    harness.settle();
    let methods_in = |session: &str| {
        let calls = with_browser(|browser| browser.cdp_calls.clone());
        calls
            .into_iter()
            .filter(|call| call.session.as_deref() == Some(session))
            .map(|call| call.method)
            .collect::<Vec<_>>()
    };
    let in_frame = methods_in("frame");
    assert_eq!((&*in_frame[0], &**in_frame.last().unwrap()), ("Network.enable", "Runtime.runIfWaitingForDebugger"));
    assert_eq!(methods_in("shared"), ["Runtime.runIfWaitingForDebugger"]);
}

#[test]
fn console_lines_from_before_the_recording_are_left_out() {
    let mut harness = recording();
    log_to_console(&harness, now() - 60_000);
    log_to_console(&harness, now());
    harness.advance(1000);
    harness.stop_recording();
    assert_eq!(harness.daemon.events_of("console").len(), 1);
}

#[test]
fn a_flood_is_counted_and_its_domain_is_disabled_for_a_while() {
    let mut harness = recording();
    let (enabled, disabled) = (count_calls("Log.enable"), count_calls("Log.disable"));
    for _ in 0..3500 {
        log_to_console(&harness, now());
    }
    assert_eq!((count_calls("Log.enable"), count_calls("Log.disable")), (enabled, disabled + 1));
    harness.advance(3200);
    assert_eq!(count_calls("Log.enable"), enabled + 1);
    harness.stop_recording();
    let lost: u64 = harness.daemon.events_of("gap").iter().filter_map(|gap| gap.data["lost"].as_u64()).sum();
    assert_eq!((harness.daemon.events_of("console").len(), lost), (1000, 2500));
}
