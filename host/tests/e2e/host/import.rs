//! Trace files as users have them.

use super::*;

#[test]
fn an_export_equals_what_was_imported() {
    let home = TestHome::new();
    let unknown = r#"{"type":"llm_call","v":1,"session_id":"s","id":"x","seq":9,"ts":"2020-01-01T00:00:02.500123Z","actor":"agent","data":{"n":123456789012345678901234,"cost":0.10},"later":null}"#;
    let trace = format!("{}{unknown}\n{}\n", jsonl(&whole("s")[..2]), end("s", 3));
    let saved_on_windows = format!("\u{feff}\r\n{}  ", trace.replace('\n', "\r\n\r\n"));
    for file in [trace.as_str(), &saved_on_windows, trace.trim_end()] {
        assert_eq!(import(&home, file).json()["warnings"], json!([]));
        assert_eq!(home.text(&["export", "s"]), trace);
        assert_eq!(import(&home, file).json()["code"], "session_exists");
        home.json(&["delete", "s"]);
    }
}

#[test]
fn a_cut_off_last_line_is_left_out_with_a_warning() {
    let home = TestHome::new();
    let trace = jsonl(&whole("s")[..2]);
    for cut in [
        trace.find('\n').unwrap() + 2,
        trace.find('😀').unwrap() + 2,
        trace.rfind("false").unwrap() + 2,
        trace.len() - 2,
    ] {
        let output = import(&home, &trace.as_bytes()[..cut]);
        assert!(output.stderr.contains("line 2 is cut off"), "{output:?}");
        assert_eq!(output.json()["reason"], "trace_truncated");
        assert_eq!(ids(&home, "s"), ["e1", "end"]);
        home.json(&["delete", "s"]);
    }
}

#[test]
fn any_other_bad_line_is_refused_by_number_and_nothing_stays() {
    let home = TestHome::new();
    let good = typed("s", 3, "b").to_string();
    // Long enough that a piece is in the database before the bad line is read.
    let head = jsonl(&[start("s"), typed("s", 2, &"a".repeat(600_000))]);
    for (line, code, cause) in [
        (good[..40].to_owned(), "invalid_trace", "mid-event"),
        ("not json".into(), "invalid_trace", "JSON object"),
        (good.replace(r#""actor":"human","#, ""), "invalid_trace", "actor"),
        (good.replace("2020-01-01T", "01/01/2020 "), "invalid_trace", "a time such as"),
        (good.replace("e3", "e1"), "invalid_trace", "same `id`"),
        (good.replace(r#""seq":3"#, r#""seq":2"#), "invalid_trace", "same `seq`"),
        (typed("other", 3, "b").to_string(), "invalid_trace", "belongs to other"),
        (r#"{"v":2}"#.into(), "version_mismatch", "update"),
        (typed("s", 3, &"b".repeat(9 << 20)).to_string(), "too_large", "8 MiB"),
    ] {
        let error = import(&home, format!("{head}{line}\n{}\n", end("s", 4))).json();
        let message = error["error"].as_str().unwrap();
        assert!(error["code"] == code && message.contains("line 3:") && message.contains(cause), "{error}");
        assert_eq!(home.json(&["stats"])["events"], 0);
    }
    assert_eq!(import(&home, head + "garbage").json()["code"], "invalid_trace");
}

#[test]
fn what_cannot_be_a_trace_is_refused() {
    let home = TestHome::new();
    for id in ["", "../x", "a/b", "a\\b", ".hidden", "-o", "nul.txt", "last", &"a".repeat(101)] {
        assert!(import(&home, jsonl(&whole(id))).stdout.contains("safe as a file name"), "{id}");
    }
    assert!(import(&home, "\n").stdout.contains("no whole event"));
    assert!(import(&home, b"\xff\xfe{\0").stdout.contains("UTF-8"));
    failure(&home, &["import", "missing.jsonl"], "io");
    failure(&home, &["import", "."], "io");
    fs::File::create(home.scratch("huge")).unwrap().set_len(5 << 30).unwrap();
    failure(&home, &["import", "huge"], "too_large");
}
