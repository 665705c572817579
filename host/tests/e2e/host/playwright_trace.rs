//! `export --format playwright-trace`, judged by Playwright's own `trace` command.

use super::{
    har::{failed, in_tab, merged, nav, request, response},
    *,
};
use crate::support::{Rest, files_in_zip, installed};

pub fn playwright(home: &TestHome, arguments: &[&str]) -> Command {
    let mut command = Command::new("node");
    home.isolate(&mut command);
    command.arg(installed("node_modules/playwright-core/cli.js")).args(arguments).current_dir(home.scratch(""));
    command
}

/// Gives what `playwright trace ARGUMENTS` prints.
#[track_caller]
pub fn trace_command(home: &TestHome, arguments: &[&str]) -> String {
    let output = Output::of(&mut playwright(home, &[&["trace"], arguments].concat()));
    assert_eq!(output.code, 0, "{output:?}");
    output.stdout
}

/// Gives the named fields of each row that a subcommand lists.
#[track_caller]
pub fn listed(home: &TestHome, subcommand: &str, fields: &[&str]) -> Value {
    let rows: Vec<Value> = serde_json::from_str(&trace_command(home, &[subcommand, "--json"])).unwrap();
    rows.iter().map(|row| fields.iter().map(|field| row[field].clone()).collect::<Value>()).collect()
}

#[test]
fn playwright_lists_the_steps_with_their_failures_the_requests_and_the_console() {
    let (home, url) = (TestHome::new(), "http://a.test/order");
    let of_click = |event: Value| merged(event, json!({ "step": "e4" }));
    let outside = json!({ "file": "../../tabtrace.db", "width": 8, "height": 8, "ts": "2020-01-01T00:00:04.000Z" });
    let click = json!({
        "target": { "role": "button", "name": "Pay {selector}", "selector": "#pay" }, "text": "", "button": "left", "count": 1,
        "before": { "url": "http://a.test/", "title": "", "screenshot": outside },
    });
    let thrown = json!({
        "message": "Uncaught TypeError: no total", "stack": "at t (a.min.js:1:9)",
        "resolved": { "stack": "at total (src/cart.ts:12:9)" },
    });
    let note =
        json!({ "name": "navigate", "arguments": {}, "duration_ms": 5, "outcome": "timeout", "error": "Too slow" });
    let message =
        json!({ "request_id": "feed", "url": "http://a.test/feed", "event": "price", "body": { "text": "4\n2" } });
    let trace = [
        start("s"),
        nav(2, "http://a.test/", "start"),
        typed("s", 3, "lämp"),
        in_tab(4, "click", click),
        of_click(request(5, "order", "POST", url, json!({ "body": { "text": "item=lamp" } }))),
        of_click(response(6, "order", url, 500, json!({ "body": { "text": "Out of oil", "truncated": true } }))),
        of_click(in_tab(7, "page_error", thrown)),
        in_tab(8, "console", json!({ "level": "warning", "text": "Low" })),
        failed(9, "lost", "http://a.test/lost", json!({})),
        in_tab(10, "event_stream_message", message),
        in_tab(11, "command", json!({ "command": note })),
        in_tab(12, "from_the_future", json!({})),
        end("s", 13),
    ];
    assert_eq!(import(&home, jsonl(&trace)).code, 0);
    let exported = home.json(&["export", "s", "--format", "playwright-trace", "-o", "trace.zip"]);
    assert_eq!(exported["format"], "playwright-trace");
    assert!(trace_command(&home, &["open", "trace.zip"]).contains("Order a lamp"));

    let error = "GET http://a.test/order answered 500\nOut of oil\n\nUncaught TypeError: no total\n    at total (src/cart.ts:12:9)";
    assert_eq!(
        listed(&home, "actions", &["title", "error"]),
        json!([
            ["Began on a.test/", null],
            ["Typed “lämp” into “Search”", null],
            ["Clicked the “Pay {selector}” button", error],
            ["Ran navigate (failed: timeout)", "Too slow"],
        ])
    );
    assert_eq!(
        listed(&home, "requests", &["url", "status", "failure"]),
        json!([[url, 500, null], ["http://a.test/lost", -1, "net::ERR_FAILED"], ["http://a.test/feed", -1, null]])
    );
    let order = trace_command(&home, &["request", "1"]);
    assert!(order.contains("POST http://a.test/order") && order.contains("item=lamp"), "{order}");
    let body = fs::read_to_string(home.scratch(order.split_whitespace().last().unwrap())).unwrap();
    assert_eq!(body, "Out of oil\n[The rest of the body was not kept]");
    assert_eq!(
        listed(&home, "console", &["type", "text"]),
        json!([["error", "Uncaught TypeError: no total"], ["warning", "Low"]])
    );
    let files = files_in_zip(&home.scratch("trace.zip"));
    assert_eq!(files["resources/response-10.txt"], b"event: price\ndata: 4\ndata: 2\n\n");
    assert!(!String::from_utf8_lossy(&files["trace.trace"]).contains("base64"), "a file outside `frames/` was read");

    let reply = Rest::of(&home).call("GET", "/sessions/s/export?format=playwright-trace", Value::Null);
    assert!(
        reply.headers["content-type"] == "application/zip"
            && reply.bytes == fs::read(home.scratch("trace.zip")).unwrap()
    );
    assert!(failure(&home, &["export", "s", "--format", "playwright-trace"], "invalid_input").contains("-o FILE"));
}
