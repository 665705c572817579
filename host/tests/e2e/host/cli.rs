//! Reading and removing recordings, and the manners of the command line.

use super::*;

fn with_recordings(ids: &[&str]) -> TestHome {
    let home = TestHome::new();
    for id in ids {
        assert_eq!(import(&home, jsonl(&whole(id))).code, 0);
    }
    home
}

#[test]
fn an_id_is_whole_a_unique_prefix_or_last() {
    let home = with_recordings(&["ab", "abc", "xyz"]);
    for (given, meant) in [("ab", "ab"), ("x", "xyz"), ("last", "xyz")] {
        assert_eq!(home.json(&["show", given])["session"]["session_id"], meant);
    }
    assert!(failure(&home, &["show", "a"], "session_ambiguous").contains("ab, abc"));
    for id in ["q", "%", ""] {
        failure(&home, &["delete", id], "session_not_found");
    }
}

#[test]
fn json_goes_anywhere_and_covers_wrong_usage() {
    let home = TestHome::new();
    for arguments in [["--json", "list"], ["list", "--json"]] {
        assert_eq!(home.run(&arguments).json(), json!({ "success": true, "sessions": [] }));
    }
    for wrong in [&["lst"][..], &["show"], &["record"], &[], &["prune"], &["delete", "last", "--profile", "p"]] {
        failure(&home, wrong, "invalid_input");
        assert_eq!(home.run(wrong).code, 2, "{wrong:?}");
    }
    assert!(home.text(&["record", "start", "--help"]).contains("tabtrace record start --task"));
}

#[test]
fn show_and_stats_tell_a_recording() {
    let home = with_recordings(&["a", "b"]);
    let page = home.text(&["show", "a", "--offset", "1", "--limit", "1"]);
    let expected = "ID  STARTED           LENGTH  EVENTS  STATUS     TASK\n\
                    a   2020-01-01 00:00  2s      3       completed  Order a lamp\n\n\
                    00:00:02          Typed “lämp 😀” into “Search”  [e2]\n\
                    … and 1 more: `tabtrace show a --offset 2`\n";
    assert_eq!(page, expected);
    let stats = home.json(&["stats"]);
    assert_eq!(stats["by_type"], json!({ "session_end": 2, "session_start": 2, "type": 2 }));
    assert_eq!((&stats["by_status"], &stats["duration_ms"]), (&json!({ "completed": 2 }), &json!(4000)));
    assert_eq!(home.json(&["stats", "a"])["trace_bytes"], jsonl(&whole("a")).len());
}

#[test]
fn page_text_cannot_steer_the_terminal() {
    let home = TestHome::new();
    let text = "a\u{1b}[2J\u{9b}2J\u{202e}\r\nforged";
    let start = event("s", 1, "session_start", json!({ "task": text, "browser": text }));
    import(&home, jsonl(&[start, typed("s", 2, text), event("s", 3, text, json!({}))]));
    for command in [&["list"][..], &["show", "s"], &["tail", "s"], &["stats"], &["show", "s", "--json"]] {
        let printed = home.text(command);
        assert!(printed.contains("forged") && !printed.contains("\nforged"), "{printed:?}");
        assert!(!printed.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']), "{printed:?}");
    }
    assert_eq!(home.json(&["list"])["sessions"][0]["task"], text);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = with_recordings(&["s"]);
    for command in [&["export", "s"][..], &["list"], &["tail", "s"], &["schema"], &["--help"]] {
        let writer = std::io::pipe().unwrap().1;
        let output = home.command(command).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    }
}

#[test]
fn a_failed_export_leaves_the_earlier_file() {
    let home = with_recordings(&["s"]);
    assert_eq!(home.json(&["export", "s", "-o", "out.jsonl"])["event_count"], 3);
    failure(&home, &["export", "missing", "-o", "out.jsonl"], "session_not_found");
    assert_eq!(fs::read_to_string(home.scratch("out.jsonl")).unwrap(), jsonl(&whole("s")));
    assert!(failure(&home, &["export", "s", "-o", "nowhere/out.jsonl"], "io").contains("nowhere/out.jsonl"));
}

#[test]
fn prune_goes_by_age_and_count_and_spares_what_runs() {
    let home = with_recordings(&["a", "b", "c"]);
    let mut port = Port::open(&home, "p", None);
    port.deliver(&[start("running")]);
    assert_eq!(sessions(&home.json(&["prune", "--older-than", "30d", "--dry-run"])), ["c", "b", "a"]);
    assert_eq!(home.json(&["prune", "--older-than", "9999w"])["sessions"], json!([]));
    for age in ["30", "1M", "1.5d"] {
        failure(&home, &["prune", "--older-than", age], "invalid_input");
    }
    assert_eq!(sessions(&home.json(&["prune", "--older-than", "1d", "--keep", "2"])), ["a"]);
    assert_eq!(sessions(&home.json(&["prune", "--keep", "0"])), ["c", "b"]);
    port.deliver(&whole("a"));
    assert_eq!(sessions(&home.json(&["list"])), ["running"]);
    assert!(home.files_holding("lämp").is_empty());
}
