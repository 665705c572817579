//! Purging a text or a step afterwards.

use std::path::PathBuf;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    zip::{Files, exported, frame, import_files, video},
    *,
};

const NAME: &str = "Zoë Quillfeather";

fn redact(home: &TestHome, input: impl AsRef<[u8]>, arguments: &[&str]) -> Output {
    fs::write(home.scratch("input"), input).unwrap();
    let mut command = home.command(&[&["redact", "s"], arguments].concat());
    Output::of(command.stdin(fs::File::open(home.scratch("input")).unwrap()))
}

#[track_caller]
fn assert_gone(home: &TestHome, texts: &[&str]) {
    for text in texts {
        assert_eq!(home.files_holding(text), Vec::<PathBuf>::new(), "{text}");
    }
}

fn pictured(mut step: Value, before: &str) -> Value {
    let (seq, ts) = (step["seq"].as_u64().unwrap(), step["ts"].clone());
    let screenshot = json!({ "file": frame(seq), "width": 8, "height": 8, "ts": ts });
    step["data"]["before"] =
        json!({ "url": "http://a.test/", "title": "Shop", "value": before, "screenshot": screenshot });
    step
}

fn clicked(seq: u64, name: &str) -> Value {
    let target = json!({ "role": "button", "name": name, "selector": "#go" });
    pictured(event("s", seq, "click", json!({ "target": target, "text": name, "button": "left", "count": 1 })), "")
}

fn sent(seq: u64, query: &str, body: &str) -> Value {
    let data = json!({
        "request_id": format!("r{seq}"), "method": "POST", "url": format!("http://a.test/find?{query}"),
        "resource_type": "fetch", "headers": { "source": NAME }, "body": { "text": body },
    });
    event("s", seq, "network_request", data)
}

/// A name is typed in two bursts, from the fifth second on, into a field that reports each keystroke.
fn shopping(task: &str) -> TestHome {
    let home = TestHome::new();
    let trace = [
        event("s", 1, "session_start", json!({ "task": task, "browser": "Chromium 1" })),
        clicked(2, "Open Zebra"),
        pictured(typed("s", 5, "Zoë Qui"), ""),
        sent(6, "q=Z&page=2", "Zoë Q"),
        pictured(typed("s", 7, NAME), "Zoë Qui"),
        sent(8, "q=Zo%C3%AB+Quillfe", r#"{"q":"Zo\u00eb Quill"}"#),
        clicked(9, "Send"),
        sent(20, "to=Zo%C3%AB%20Quillfeather&size=Z", &BASE64_STANDARD.encode(format!("to:{NAME}"))),
        event("s", 21, "later_type", json!({ NAME: [NAME.to_uppercase()] })),
        end("s", 22),
    ];
    let mut files = Files::from([("trace.jsonl".into(), jsonl(&trace).into())]);
    files.extend([2, 5, 7, 9, 99].map(|number| (frame(number), format!("picture {number}").into())));
    files.extend(video("videos/aa", [1, 3], "Early"));
    files.extend(video("videos/bb", [1, 22], &format!("Hello {NAME}")));
    assert_eq!(import_files(&home, &files)["warnings"], json!([]));
    let alone = [video("videos/cc", [15, 30], &format!("Bye {NAME}")), video("videos/dd", [40, 50], "Later")];
    for (name, content) in alone.into_iter().flatten() {
        fs::create_dir_all(home.path().join(&name).parent().unwrap()).unwrap();
        fs::write(home.path().join(name), content).unwrap();
    }
    fs::write(home.path().join("demo.jsonl"), jsonl(&trace)).unwrap();
    home
}

fn pictures(home: &TestHome) -> Vec<String> {
    exported(home, "s").into_keys().filter(|name| !name.ends_with(".json") && !name.ends_with(".jsonl")).collect()
}

fn earlier_pictures() -> Vec<String> {
    let video = video("videos/aa", [1, 3], "").into_keys().filter(|name| !name.ends_with(".json"));
    [frame(2)].into_iter().chain(video).collect()
}

#[track_caller]
fn assert_name_is_purged(home: &TestHome) {
    assert_gone(home, &["Zoë", "ZOË", "Zo%C3", "Qui", "q=Z", &BASE64_STANDARD.encode("to:Zoë")[..8]]);
    assert_eq!(pictures(home), earlier_pictures());
    assert!(!home.path().join("videos/cc/video.webm").exists() && home.path().join("videos/dd/video.webm").exists());
    let trace = home.text(&["export", "s"]);
    assert!(["Open Zebra", "page=2", "size=Z", &frame(2)].iter().all(|kept| trace.contains(kept)), "{trace}");
    assert_eq!(trace.matches("frames/").count(), 1);
    assert_eq!(home.json(&["stats", "s"])["trace_bytes"], trace.len());
    assert!(home.export("s").iter().all(|event| event.payload().is_some() || event.kind == "later_type"));
}

#[test]
fn a_text_goes_with_its_beginnings_and_the_frames_since_it_was_typed() {
    let home = shopping(&format!("Write to {NAME}"));
    let report = redact(&home, format!("\u{feff}{NAME}\r\n"), &["--json"]).json();
    assert_eq!((&report["events_changed"], &report["videos_removed"]), (&json!(8), &json!(2)), "{report}");
    assert_name_is_purged(&home);
    assert_eq!(home.json(&["list"])["sessions"][0]["task"], "Write to [REDACTED]");
    let again = redact(&home, NAME, &[]).stdout;
    assert!(again.starts_with("Changed 0 events and 0 files") && again.contains("not reached"), "{again}");
}

#[test]
fn a_text_is_read_as_windows_saves_it() {
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        let home = shopping("Write");
        let input: Vec<_> = format!("\u{feff}{NAME}\r\n").encode_utf16().flat_map(bytes_of).collect();
        assert_eq!(redact(&home, input, &[]).code, 0);
        assert_name_is_purged(&home);
    }
}

#[test]
fn a_video_that_is_still_running_has_to_be_stopped_first() {
    let home = shopping("Write");
    let progress = json!({ "video": { "started_at": "2020-01-01T00:00:10.000Z" } });
    fs::create_dir_all(home.path().join("videos/ee/work")).unwrap();
    fs::write(home.path().join("videos/ee/work/progress.json"), progress.to_string()).unwrap();
    let before = exported(&home, "s");
    assert_eq!(redact(&home, NAME, &["--json"]).json()["code"], "video_running");
    assert_eq!(exported(&home, "s"), before);
}

#[test]
fn a_step_goes_with_its_value_and_leaves_a_shell() {
    let home = shopping("Write");
    assert!(failure(&home, &["redact", "s", "--step", "e6"], "invalid_input").contains("no step"));
    home.json(&["redact", "s", "--step", "e7"]);
    assert_name_is_purged(&home);
    let step = home.export("s").into_iter().find(|event| event.id == "e7").unwrap();
    let target = json!({ "role": "textbox", "name": "[REDACTED]", "selector": "[REDACTED]" });
    assert_eq!(
        json!(step.data),
        json!({ "target": target, "value": "[REDACTED]", "redacted": true, "source": "keyboard" })
    );

    home.json(&["redact", "s", "--step", "e2"]);
    assert_gone(&home, &["Zebra", "picture 2"]);
}

#[test]
fn a_text_that_nobody_typed_may_be_in_any_frame() {
    let home = shopping("Write");
    let before = exported(&home, "s");
    assert!(redact(&home, "Only on screen", &[]).stdout.contains("--all-frames"));
    assert_eq!(exported(&home, "s"), before);
    redact(&home, "Only on screen", &["--all-frames"]);
    assert!(pictures(&home).is_empty());
    assert_gone(&home, &["Only on screen"]);

    let home = shopping("Write");
    redact(&home, "Send", &[]);
    assert!(pictures(&home).is_empty());
}

#[test]
fn our_own_words_stay() {
    let home = shopping("Write");
    let before = home.text(&["export", "s"]);
    for word in ["button", "fetch", "keyboard", "frames", "000000", "target", "completed", "POST"] {
        assert_eq!(redact(&home, word, &["--json"]).json()["events_changed"], 0, "{word}");
    }
    assert_eq!(home.text(&["export", "s"]), before);
}

#[test]
fn a_running_recording_is_refused_and_an_interrupted_one_stays_purged() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", Some("s"));
    port.send_batch(&[start("s")], &[typed("s", 2, NAME)]);
    port.expect("ack");
    assert_eq!(redact(&home, NAME, &["--json"]).json()["code"], "session_active");
    drop(port);
    // A browser that is back without its recording has it closed, with the draft as its last step.
    let mut port = Port::open(&home, "p", None);
    wait_until("the recording to be closed", || home.json(&["show", "s"])["session"]["status"] == "interrupted");
    assert_eq!(redact(&home, NAME, &["--json"]).json()["events_changed"], 1);
    port.deliver(&[typed("s", 2, NAME), typed("s", 3, "a lamp")]);
    assert_eq!(ids(&home, "s"), ["e1", "e2", "e3", "end"]);
    assert_gone(&home, &["Quill"]);
}

#[test]
fn a_text_out_of_bounds_is_refused_unquoted() {
    let home = shopping("Write");
    let long = "Quillfeather".repeat(100);
    for (input, code) in [
        (&b""[..], "invalid_input"),
        (b"Qu\n", "invalid_input"),
        (b"Q\0u\0i\0", "invalid_input"),
        (b"Zo\xeb Quill", "invalid_input"),
        (long.as_bytes(), "too_large"),
    ] {
        let error = redact(&home, input, &["--json"]);
        assert!(error.json()["code"] == code && !error.stdout.contains("Qu"), "{error:?}");
    }
}
