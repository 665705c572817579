//! `report`, `rename`, searching the list, and the reasons in `stats`.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::{
    host::{Port, failure, start, whole},
    support::Rest,
};

#[test]
fn a_report_goes_to_a_private_file_to_standard_output_or_over_rest() {
    let home = TestHome::new();
    import_run(&home, "run", "now");
    let written = home.json(&["report", "last"]);
    assert_eq!((&written["verdict"], &written["step"]), (&json!("failed"), &json!(4)), "{written}");
    let path = home.scratch("tabtrace-run.html");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let html = fs::read_to_string(&path).unwrap();
    assert!(html.starts_with("<!DOCTYPE html>") && !html.contains(home.path().to_str().unwrap()));
    assert_eq!(home.text(&["report", "run", "-o", "-"]), html);

    let markdown = home.text(&["report", "run", "--format", "markdown"]);
    for words in [
        "# Task failed",
        "| 2 of 3 ran, 1 failed |",
        "reason: This looks like a kettle.",
        "$0.0375",
        "GET `/photo?now` answered 404",
    ] {
        assert!(markdown.contains(words), "{words} is not in {markdown}");
    }
    home.json(&["report", "run", "-o", "ticket.md"]);
    assert_eq!(fs::read_to_string(home.scratch("ticket.md")).unwrap(), markdown);
    assert_eq!(home.json(&["report", "run", "--format", "markdown"])["text"], markdown);

    let rest = Rest::of(&home);
    for (query, mime, text) in [("", "text/html", &html), ("?format=markdown", "text/markdown", &markdown)] {
        let reply = rest.call("GET", &format!("/sessions/run/report{query}"), Value::Null);
        assert!(reply.headers["content-type"].to_str().unwrap().starts_with(mime) && reply.bytes == text.as_bytes());
    }
    rest.call("GET", "/sessions/run/report?output=x", Value::Null).failure(400, "invalid_input");

    failure(&home, &["report", "other", "-o", "tabtrace-run.html"], "session_not_found");
    assert_eq!(fs::read_to_string(&path).unwrap(), html);
    assert!(failure(&home, &["report", "run", "-o", "missing/report.html"], "io").contains("check its folder"));
}

#[test]
fn what_is_too_large_is_left_out_and_named() {
    let home = TestHome::new();
    import_run(&home, "run", "now");
    let folder = home.path().join("recordings/run");
    fs::create_dir_all(folder.join("videos/ab")).unwrap();
    fs::write(folder.join("videos/ab/summary.json"), "{}").unwrap();
    for file in [PICTURE, "videos/ab/video.webm"] {
        fs::File::create(folder.join(file)).unwrap().set_len(31_000_000).unwrap();
    }
    let written = home.json(&["report", "run"]);
    let html = fs::read_to_string(written["path"].as_str().unwrap()).unwrap();
    for (place, words) in ["No room for 1 screenshot", "No room for a video of 31.0 MB"].into_iter().enumerate() {
        assert!(written["left_out"][place].as_str().unwrap().starts_with(words) && html.contains(words), "{written}");
    }
    assert!(html.len() < 200_000);
}

#[test]
fn a_rename_reaches_the_list_and_the_trace() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    port.deliver(&whole("s"));
    assert_eq!(home.json(&["rename", "s", " Order a lämp shade "])["task"], "Order a lämp shade");
    assert_eq!(home.json(&["list"])["sessions"][0]["task"], "Order a lämp shade");
    assert_eq!(home.export("s")[0].data["task"], "Order a lämp shade");
    assert_eq!(home.json(&["stats"])["trace_bytes"], home.text(&["export", "s"]).len());

    for name in [" ", &"a".repeat(2001)] {
        failure(&home, &["rename", "s", name], "invalid_input");
    }
    failure(&home, &["rename", "other", "x"], "session_not_found");
    port.deliver(&[start("running")]);
    failure(&home, &["rename", "running", "x"], "session_active");
    assert_eq!(home.json(&["report", "running"])["cause"], "It is still being recorded.");
}

#[test]
fn stats_groups_recordings_by_their_reason() {
    let home = TestHome::new();
    Port::open(&home, "p", None).deliver(&whole("s"));
    import_run(&home, "one", "now");
    import_run(&home, "two", "now");
    assert_eq!(home.json(&["stats"])["by_reason"], json!({ "check_failed": 2, "user_stop": 1 }));
    assert_eq!(home.json(&["stats", "s"])["by_reason"], json!({ "user_stop": 1 }));
    assert!(home.text(&["stats"]).contains("REASON        RECORDINGS\ncheck_failed  2\n"));
}

#[test]
fn a_search_needs_every_word_and_counts_beyond_its_page() {
    let home = TestHome::new();
    Port::open(&home, "p", None).deliver(&whole("s"));
    import_run(&home, "one", "Über");
    import_run(&home, "two", "Über");
    let found = home.json(&["list", "--search", "check üBER", "--offset", "1", "--limit", "5"]);
    assert_eq!((&found["total"], &found["sessions"][0]["session_id"]), (&json!(2), &json!("one")));
    assert_eq!(home.json(&["list", "--search", "unverified"])["sessions"][0]["session_id"], "s");
    assert_eq!(home.text(&["list", "--search", "lamp failed"]), "No recording matches.\n");
}
