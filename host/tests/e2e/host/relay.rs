//! The relay, and what a worker asks of the daemon through it.

use super::*;
use crate::fuzz;
use crate::support::is_running;

#[test]
fn bad_messages_cost_nothing() {
    let home = TestHome::new();
    let mut port = Port::through(&mut home.command(&[ORIGIN, "--parent-window=0"]), "p", None);
    for bad in [&b""[..], b"{\"typed\": hunter2", b"\xff\xfe", br#""\ud83d""#, br#"{"type":"from_the_future"}"#] {
        port.send_bytes(bad);
    }
    assert_eq!(port.ask(json!({ "name": "from_the_future" }))["Err"]["code"], "version_mismatch");
    port.send_batch(&[start("../up")], &[]);
    assert_eq!(port.expect("refused")["error"]["code"], "invalid_trace");
    assert_eq!(port.deliver(&whole("s"))["through"], 3);
    assert_eq!(home.files_holding("hunter2"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn the_download_equals_the_export_also_with_a_huge_line() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    let events = [start("s"), typed("s", 2, &"\"é\\".repeat(500_000)), end("s", 3)];
    port.deliver(&events);
    let (mut download, mut from) = (String::new(), Value::Null);
    loop {
        let mut chunk = port.ask(json!({ "name": "export", "session_id": "s", "from": from }))["Ok"].take();
        download += chunk["text"].as_str().unwrap();
        from = chunk["next"].take();
        if from.is_null() {
            break;
        }
    }
    assert!(download == jsonl(&events) && download == home.text(&["export", "s"]));
    assert!(home.json(&["export", "s"])["events"] == json!(events));
}

#[test]
fn an_answer_too_long_for_chrome_becomes_an_error() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    port.deliver(&[event("s", 1, "session_start", json!({ "task": "x".repeat(MAX_BYTES_TO_WORKER) }))]);
    assert_eq!(port.ask(json!({ "name": "recent", "limit": 5 }))["Err"]["code"], "too_large");
}

#[test]
fn privacy_rules_are_read_fresh_and_a_typo_is_an_error() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    home.write_config("[privacy]\nexcluded_sites = [\"bank.example\"]\n");
    assert_eq!(port.ask(json!({ "name": "privacy" }))["Ok"]["excluded_sites"], json!(["bank.example"]));
    home.write_config("[privacy]\nexclude_sites = [\"bank.example\"]\n");
    assert_eq!(port.ask(json!({ "name": "privacy" }))["Err"]["code"], "invalid_config");
    let message = failure(&home, &["record", "start"], "invalid_config");
    assert!(message.contains("config.toml") && message.contains("exclude_sites"), "{message}");
}

#[test]
fn the_newest_relay_of_a_profile_wins_and_the_old_one_leaves_no_hole() {
    let home = TestHome::new();
    let mut old = Port::open(&home, "p", None);
    old.deliver(&[start("s")]);
    let mut new = Port::open(&home, "p", Some("s"));
    let listed = || home.profiles().iter().map(|profile| json!([profile["relay_pid"], profile["recording"]])).collect();
    let expected = json!([[new.process.id(), "s"]]);
    assert_eq!(Value::Array(listed()), expected);
    old.deliver(&[typed("s", 2, "a")]);
    drop(old.stdin.take());
    old.wait_for_exit();
    new.deliver(&[typed("s", 2, "a")]);
    assert_eq!(Value::Array(listed()), expected);
    assert_eq!(ids(&home, "s"), ["e1", "e2"]);
}

#[test]
fn after_a_shutdown_the_relay_waits_for_another_daemon() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    let daemon = daemon_pid(&home);
    assert_eq!(home.json(&["shutdown"])["was_running"], true);
    port.expect("bye");
    wait_until("the daemon to end", || !is_running(daemon));
    port.send_batch(&[start("s")], &[]);
    assert_eq!(home.json(&["shutdown"])["was_running"], false);
    assert!(is_running(port.process.id()));
    home.json(&["status"]);
    port.wait_for_exit();
}

#[test]
fn a_waiting_relay_leaves_with_its_browser() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    home.json(&["shutdown"]);
    drop(port.stdin.take());
    port.wait_for_exit();
    assert_eq!(home.json(&["shutdown"])["was_running"], false);
}

#[test]
fn an_extension_of_another_build_is_told_to_refresh() {
    let home = TestHome::new();
    tabtrace::setup::extension::unpack(home.home()).unwrap();
    Port::spawn(&mut home.command(&[ORIGIN]), "p", None).expect("refresh");
}

#[test]
fn damaged_messages_leave_the_daemon_and_the_connection_at_work() {
    let home = TestHome::new();
    let (mut port, daemon) = (Port::open(&home, "p", None), daemon_pid(&home));
    let good = [
        json!({ "type": "events", "session_id": "s", "events": whole("s"), "drafts": [typed("s", 9, "a")] }),
        json!({ "type": "screenshot", "session_id": "s", "file": format!("frames/{:032}.jpg", 1), "jpeg": "/9j/4AAQ" }),
        json!({ "type": "call", "id": 1, "request": { "name": "privacy" } }),
        json!({ "type": "client", "client": 1, "message": { "message": "{}" } }),
        json!({ "type": "reply", "id": 1, "result": { "Ok": null } }),
    ];
    for mut random in fuzz::rounds(300) {
        let mut message = good[random.usize(..good.len())].clone();
        fuzz::damage(&mut message, 15, &mut random);
        let text = message.to_string();
        port.send_bytes(if random.u8(..5) == 0 { fuzz::damaged_text(&text, &mut random) } else { text }.as_bytes());
    }
    port.send(&json!({ "type": "call", "id": 424_242, "request": { "name": "privacy" } }));
    while port.messages.recv_timeout(DEADLINE).unwrap()["id"] != 424_242 {}
    assert_eq!(daemon_pid(&home), daemon);
    assert!(!fs::read_to_string(home.path().join("daemon.log")).unwrap().contains("panicked"));
}
