//! The connection to the host, and who else may open a port to the worker.

use serde_json::json;
use tabtrace_schema::{
    bridge,
    popup::{self, HostState},
    wire::{ToWorker, WorkerRequest},
};

use super::{
    fake_daemon::FakeDaemon,
    harness::{Harness, STEPS_ONLY, count_calls},
};
use crate::platform::{
    PlatformEvent, PortSender,
    fake::{FakePort, emit},
};

#[test]
fn a_closed_port_is_replaced_and_the_new_hello_names_the_recording() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    harness.daemon.port().close(None);
    harness.advance(10);
    let [first, second] = &harness.daemon.hellos[..] else { panic!("{:?}", harness.daemon.hellos) };
    assert_eq!((&first.profile, &first.recording, &*first.browser), (&second.profile, &None, "Chromium 156"));
    assert_eq!(second.recording.as_ref(), Some(&harness.daemon.events[0].session_id));
}

#[test]
fn a_missing_host_is_tried_again_only_by_the_alarm() {
    let mut harness = Harness::start_with(FakeDaemon { is_missing: true, ..FakeDaemon::default() });
    harness.advance(60_000);
    assert_eq!(count_calls("connect_to_host"), 1);
    harness.daemon.is_missing = false;
    emit(PlatformEvent::Alarm);
    harness.advance(10);
    assert_eq!((count_calls("connect_to_host"), &harness.popup().host), (2, &HostState::Connected));
}

/// Offers a port as a relay on another machine does, and returns it with the type of the worker's answer.
fn offer(harness: &mut Harness) -> (FakePort, String) {
    let (port, workers_end) = FakePort::open();
    emit(PlatformEvent::RelayOffered(workers_end));
    harness.advance(10);
    let answer = port.receive()[0]["type"].as_str().unwrap().to_owned();
    assert_eq!(port.is_open(), answer == "hello");
    (port, answer)
}

#[test]
fn a_relay_from_elsewhere_displaces_no_host_even_one_that_is_shut_down() {
    let mut harness = Harness::start();
    assert_eq!(offer(&mut harness).1, "has_native_host");
    harness.daemon.send(ToWorker::Bye);
    assert_eq!(offer(&mut harness).1, "has_native_host");
    assert!(harness.daemon.port().is_open() && harness.daemon.hellos.len() == 1);
}

#[test]
fn a_relay_from_elsewhere_does_not_slip_in_while_the_native_one_is_replaced() {
    let mut harness = Harness::start();
    harness.daemon.port().close(None);
    assert_eq!(offer(&mut harness).1, "undecided");
    assert_eq!((harness.daemon.hellos.len(), &harness.popup().host), (2, &HostState::Connected));
}

#[test]
fn without_a_native_host_the_worker_has_one_relay_from_elsewhere_at_a_time() {
    let mut harness = Harness::start_with(FakeDaemon { is_missing: true, ..FakeDaemon::default() });
    let (first, answer) = offer(&mut harness);
    assert_eq!((&*answer, &*offer(&mut harness).1), ("hello", "has_other_relay"));
    emit(PlatformEvent::Alarm);
    harness.advance(10);
    assert_eq!(count_calls("connect_to_host"), 1);
    first.close(None);
    harness.advance(1000);
    assert_eq!(offer(&mut harness).1, "hello");
}

#[test]
fn a_newer_build_is_loaded_only_after_the_recording() {
    let mut harness = Harness::start();
    harness.start_recording(STEPS_ONLY);
    harness.daemon.send(ToWorker::Refresh);
    harness.advance(60_000);
    assert_eq!(count_calls("reload_extension"), 0);
    harness.stop_recording();
    assert!(count_calls("reload_extension") > 0);
    assert_eq!(harness.daemon.events.last().unwrap().kind, "session_end");
}

#[test]
fn a_web_page_cannot_open_the_port_of_the_popup_or_the_panel() {
    let mut harness = Harness::start();
    for name in [popup::PORT_NAME, bridge::PORT_NAME, bridge::PANEL_PORT_NAME] {
        let (port, workers_end) = FakePort::open();
        emit(PlatformEvent::PortOpened(workers_end, PortSender { port_name: name.into(), ..PortSender::default() }));
        port.send(&json!({ "type": "record", "task": "" }));
        assert!(!port.is_open(), "{name}");
    }
    assert_eq!(harness.call(WorkerRequest::RecordStatus).unwrap()["state"], "idle");
}
