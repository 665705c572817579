//! The way from a sensor through session storage and the outbox to the daemon.

use tabtrace_schema::{Event, popup::PopupRequest, wire::WorkerRequest};

use super::{
    fake_daemon::FakeDaemon,
    harness::{Harness, STEPS_ONLY, WITH_NETWORK, count_calls},
};
use crate::{
    platform::{
        StorageArea,
        fake::{set_system_clock_back, with_browser},
    },
    worker::Crash,
};

const PASSWORD: &str = "Mango-Tree-77x";

pub fn clicked_names(events: &[Event]) -> Vec<&str> {
    events
        .iter()
        .filter(|event| event.kind == "click")
        .map(|click| click.data["target"]["name"].as_str().unwrap())
        .collect()
}

pub fn click_and_wait(harness: &mut Harness, name: &str) {
    harness.sensor().click(name);
    harness.advance(1000);
}

/// Runs `scenario` once for each call or post that the worker makes in it, with a kill at that point. The scenario gets the
/// number of calls after which to kill the worker, and returns whether it came to that. Returns the number of kills.
pub fn with_a_kill_at_every_call(scenario: fn(u32) -> bool) -> u32 {
    // Each thread has a fresh fake browser.
    let was_killed = |calls: u32| std::thread::spawn(move || scenario(calls)).join().expect("see the panic above");
    (0..).find(|&calls| !was_killed(calls)).unwrap()
}

pub fn restart_if_killed(harness: &mut Harness) -> bool {
    let was_killed = with_browser(|browser| browser.is_killed);
    if was_killed {
        harness.restart_worker();
        harness.advance(3000);
    }
    was_killed
}

#[test]
fn a_kill_at_any_point_loses_and_doubles_no_step() {
    let points = with_a_kill_at_every_call(|calls| {
        let mut harness = Harness::start();
        harness.start_recording(STEPS_ONLY);
        harness.advance(100);
        with_browser(|browser| browser.calls_until_kill = Some(calls));
        let mut was_killed = false;
        for name in ["One", "Two"] {
            click_and_wait(&mut harness, name);
            was_killed |= restart_if_killed(&mut harness);
        }
        with_browser(|browser| browser.calls_until_kill = None);
        harness.stop_recording();

        let events = &harness.daemon.events;
        assert_eq!(clicked_names(events), ["One", "Two"], "killed after {calls} calls");
        assert!(events.iter().map(|event| event.seq).eq(1..=events.len() as u64), "killed after {calls} calls");
        assert!(with_browser(|browser| browser.outbox.is_empty()), "killed after {calls} calls");
        was_killed
    });
    assert!(points > 20, "{points}");
}

#[test]
fn a_kill_at_any_point_of_a_late_purge_leaves_the_secret_nowhere() {
    let points = with_a_kill_at_every_call(|calls| {
        let mut harness = Harness::start();
        harness.start_recording(STEPS_ONLY);
        harness.sensor().type_into("User name", "text", PASSWORD);
        harness.advance(3000);
        assert!(format!("{:?}", harness.daemon.events).contains(PASSWORD));

        with_browser(|browser| browser.calls_until_kill = Some(calls));
        harness.sensor().type_into("Password", "password", PASSWORD);
        harness.advance(5000);
        let was_killed = restart_if_killed(&mut harness);
        with_browser(|browser| browser.calls_until_kill = None);
        harness.stop_recording();

        let on_disk = with_browser(|browser| format!("{:?} {:?}", browser.outbox, browser.outbox_leftovers));
        assert!(!on_disk.contains(PASSWORD), "killed after {calls} calls");
        assert!(!format!("{:?}", harness.daemon.events).contains(PASSWORD), "killed after {calls} calls");
        assert!(harness.daemon.purges.iter().any(|purge| purge.erases), "killed after {calls} calls");
        assert_eq!(harness.daemon.events_of("type").len(), 2, "killed after {calls} calls");
        was_killed
    });
    assert!(points > 5, "{points}");
}

#[test]
fn a_message_is_acknowledged_only_once_the_recorder_is_saved() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    harness.advance(100);
    with_browser(|browser| browser.failing_calls.insert("save_session", "The quota is exceeded.".into()));
    click_and_wait(&mut harness, "One");
    assert!(harness.sensor().unacknowledged.iter().any(|message| message["kind"] == "click"));
    assert_eq!(harness.popup().problem.as_deref(), Some("The quota is exceeded."));

    with_browser(|browser| browser.failing_calls.clear());
    harness.wait_until("the acknowledgement", |harness| harness.sensor().unacknowledged.is_empty());
    harness.stop_recording();
    assert_eq!(clicked_names(&harness.daemon.events), ["One"]);
}

#[test]
fn events_wait_in_session_storage_while_the_outbox_cannot_be_written() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    with_browser(|browser| browser.failing_calls.insert("write_outbox", "The disk is full.".into()));
    click_and_wait(&mut harness, "One");
    assert!(clicked_names(&harness.daemon.events).is_empty());

    with_browser(|browser| browser.failing_calls.clear());
    harness.restart_worker();
    harness.stop_recording();
    assert_eq!(clicked_names(&harness.daemon.events), ["One"]);
}

#[test]
fn a_refused_batch_is_sent_again_although_a_later_one_was_acknowledged() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    harness.daemon.refusals = 1;
    click_and_wait(&mut harness, "One");
    assert!(harness.popup().problem.as_ref().unwrap().contains("The disk is full."));
    let session_id = harness.daemon.events[0].session_id.clone();
    harness.daemon.send(tabtrace_schema::wire::ToWorker::Ack { session_id, through: 100 });

    harness.stop_recording();
    harness.wait_until("the outbox to empty", |_| with_browser(|browser| browser.outbox.is_empty()));
    assert_eq!(clicked_names(&harness.daemon.events), ["One"]);
    assert_eq!(harness.popup().problem, None);
}

#[test]
fn a_step_that_was_still_open_when_the_browser_closed_ends_the_interrupted_trace() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    harness.advance(100);
    harness.sensor().click("Quit");
    harness.advance(40);
    assert_eq!((clicked_names(&harness.daemon.drafts), clicked_names(&harness.daemon.events)), (vec!["Quit"], vec![]));

    with_browser(|browser| browser.storage.remove(&StorageArea::Session));
    harness.restart_worker();
    assert_eq!(clicked_names(&harness.daemon.events), ["Quit"]);
    let end = &harness.daemon.events.last().unwrap().data;
    assert_eq!((&end["status"], &end["reason"]), (&"interrupted".into(), &"browser_closed".into()));
}

#[test]
fn without_a_host_the_trace_is_downloaded_from_the_outbox_and_sent_later() {
    let mut harness = Harness::start_with(FakeDaemon { is_missing: true, ..FakeDaemon::default() });
    harness.press_in_popup(PopupRequest::Record { task: "Test".into() });
    harness.advance(100);
    click_and_wait(&mut harness, "One");
    harness.press_in_popup(PopupRequest::Stop);
    let (_, jsonl) = harness.wait_for("the download", |_| with_browser(|browser| browser.downloads.first().cloned()));
    let downloaded: Vec<Event> = jsonl.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(clicked_names(&downloaded), ["One"]);

    harness.daemon.is_missing = false;
    harness.restart_worker();
    assert_eq!(harness.daemon.events, downloaded);
}

#[test]
fn an_idle_recording_writes_nothing() {
    let mut harness = Harness::start();
    harness.start_recording(WITH_NETWORK);
    harness.advance(10_000);
    let writes = || (count_calls("save_session"), count_calls("write_outbox"));
    let before = writes();
    harness.advance(120_000);
    assert_eq!(writes(), before);
    assert!(count_calls("keep_alive") >= 6);
}

#[test]
fn the_known_secrets_leave_session_storage_when_the_recording_ends() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    harness.sensor().type_into("Password", "password", PASSWORD);
    harness.advance(1000);
    let holds_password = || with_browser(|browser| browser.storage[&StorageArea::Session].contains(PASSWORD));
    assert!(holds_password());
    harness.stop_recording();
    assert!(!holds_password() && !with_browser(|browser| browser.is_sensor_registered()));
}

#[test]
fn steps_keep_their_order_when_the_clock_is_set_back() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    click_and_wait(&mut harness, "One");
    set_system_clock_back(3_600_000);
    harness.advance(100);
    crate::platform::now();
    click_and_wait(&mut harness, "Two");
    harness.stop_recording();
    assert_eq!(clicked_names(&harness.daemon.events), ["One", "Two"]);
    assert!(harness.daemon.events.is_sorted_by_key(|event| event.ts));
}

#[test]
fn a_recording_survives_two_crashes_in_a_minute_and_is_ended_by_the_third() {
    let crashes = |count| (0..count).map(|n| Crash { at: f64::from(n) * 1000.0, cause: "panic".into() }).collect();
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    harness.restart_after_crashes(crashes(2));
    assert_eq!(harness.call(WorkerRequest::RecordStatus).unwrap()["state"], "recording");
    assert_eq!(harness.daemon.hellos.last().unwrap().crash.as_deref(), Some("panic"));
    harness.advance(3000);
    assert!(harness.daemon.events_of("gap").iter().any(|gap| gap.data["cause"] == "worker_crashed"));

    harness.restart_after_crashes(crashes(3));
    assert_eq!(harness.call(WorkerRequest::RecordStatus).unwrap()["state"], "idle");
    assert_eq!(harness.daemon.events.last().unwrap().data["status"], "interrupted");
}
