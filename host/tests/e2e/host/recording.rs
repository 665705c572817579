//! Recordings from start to end, and through faults.

use std::io::{BufRead, BufReader};

use super::*;
use crate::support::kill;

/// A relay whose parent stands for a browser, and dies when the port is dropped.
pub fn mortal_browser(home: &TestHome) -> Port {
    let mut shell = Command::new("sh");
    home.isolate(&mut shell);
    shell.env("TABTRACE_HOME", home.path()).args(["-c", r#""$0" "$1"; exit"#, env!("CARGO_BIN_EXE_tabtrace"), ORIGIN]);
    Port::through(&mut shell, "p", None)
}

fn ending(home: &TestHome) -> Value {
    let session = &home.json(&["list"])["sessions"][0];
    json!([session["status"], session["reason"]])
}

#[test]
fn stop_returns_only_when_the_trace_is_stored() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    thread::scope(|scope| {
        let started = scope.spawn(|| home.json(&["record", "start", "--task", "Order a lamp"]));
        let call = port.expect("call");
        assert_eq!([&call["request"]["name"], &call["request"]["task"]], ["record_start", "Order a lamp"]);
        port.deliver(&[start("s")]);
        port.reply(&call, "recording", "s");
        assert_eq!(started.join().unwrap()["session_id"], "s");
        assert!(failure(&home, &["delete", "s"], "session_active").contains("record stop"));

        let stopped = scope.spawn(|| home.json(&["record", "stop"]));
        let call = port.expect("call");
        port.reply(&call, "stopped", "s");
        port.deliver(&[typed("s", 2, "lamp")]);
        port.deliver(&[end("s", 3)]);
        assert_eq!(stopped.join().unwrap()["events"], 3);
    });
    assert_eq!(ending(&home), json!(["completed", "user_stop"]));
}

#[test]
fn two_profiles_record_at_once_and_a_command_must_choose() {
    let home = TestHome::new();
    let (mut work, mut own) = (Port::open(&home, "work", None), Port::open(&home, "own", None));
    work.deliver(&[start("a")]);
    own.deliver(&[start("b")]);
    let message = failure(&home, &["record", "pause"], "profile_ambiguous");
    assert!(message.contains("work") && message.contains("own"), "{message}");
    failure(&home, &["tail"], "session_ambiguous");
    thread::scope(|scope| {
        let paused = scope.spawn(|| home.json(&["--profile", "wo", "record", "pause"]));
        let call = work.expect("call");
        work.reply(&call, "paused", "a");
        assert_eq!(paused.join().unwrap()["state"], "paused");
    });
    own.deliver(&[end("b", 2)]);
    let recordings: Vec<_> = home.profiles().iter().map(|profile| profile["recording"].clone()).collect();
    assert_eq!(recordings, [Value::Null, json!("a")]);
}

#[test]
fn a_command_waits_for_the_browser_to_find_a_new_daemon() {
    let home = TestHome::new();
    thread::scope(|scope| {
        let status = scope.spawn(|| home.json(&["record", "status"]));
        wait_until("the command's daemon", || home.path().join("daemon.sock").exists());
        let mut port = Port::spawn(&mut home.command(&[ORIGIN]), "p", None);
        let call = port.expect("call");
        port.reply(&call, "recording", "s");
        assert_eq!(status.join().unwrap()["state"], "recording");
    });
}

#[test]
fn killing_the_daemon_or_the_relay_loses_and_doubles_nothing() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    port.deliver(&[start("s"), typed("s", 2, "a")]);
    kill_daemon(&home);
    port.wait_for_exit();
    port = Port::open(&home, "p", Some("s"));
    assert_eq!(ids(&home, "s"), ["e1", "e2"]);
    port.send_batch(&[typed("s", 2, "a"), typed("s", 3, "b")], &[]);
    kill(port.process.id());
    port = Port::open(&home, "p", Some("s"));
    assert_eq!(port.deliver(&[typed("s", 3, "b"), end("s", 4)])["through"], 4);
    assert_eq!(home.text(&["export", "s"]), jsonl(&[start("s"), typed("s", 2, "a"), typed("s", 3, "b"), end("s", 4)]));
}

#[test]
fn a_dead_browser_leaves_a_whole_trace_that_its_outbox_can_add_to() {
    let home = TestHome::new();
    let mut port = mortal_browser(&home);
    port.send_batch(&[start("s")], &[typed("s", 3, "draft")]);
    port.expect("ack");
    assert_eq!(ids(&home, "s"), ["e1"]);
    drop(port);
    wait_until("the recording to be closed", || ending(&home) == json!(["interrupted", "browser_closed"]));
    assert_eq!(ids(&home, "s"), ["e1", "e3", "end"]);
    Port::open(&home, "p", None).deliver(&[typed("s", 2, "late")]);
    assert_eq!(ids(&home, "s"), ["e1", "e2", "e3", "end"]);
}

#[test]
fn a_browser_that_died_while_no_daemon_ran_is_noticed_and_a_hello_reopens() {
    let home = TestHome::new();
    let mut port = mortal_browser(&home);
    port.deliver(&[start("s")]);
    kill_daemon(&home);
    port.wait_for_exit();
    assert_eq!(ending(&home), json!(["interrupted", "browser_closed"]));
    let _port = Port::open(&home, "p", Some("s"));
    assert_eq!(ending(&home), json!(["recording", null]));
    assert_eq!(ids(&home, "s"), ["e1"]);
}

#[test]
fn tail_waits_for_a_recording_and_follows_it_to_its_end() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    let mut tail = Process::spawn(home.command(&["tail", "--json"]).stdout(Stdio::piped()).stderr(Stdio::piped()));
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    let note = BufReader::new(tail.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(note.starts_with("Waiting"), "{note}");
    for event in whole("s") {
        port.deliver(std::slice::from_ref(&event));
        let line: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        assert_eq!(line, json!({ "success": true, "event": event }));
    }
    assert!(poll("tail to end", || tail.try_wait().unwrap()).success());
    assert_eq!(home.text(&["tail", "last", "-n", "1"]), "00:00:03          Recording completed (user stop)\n");
}
