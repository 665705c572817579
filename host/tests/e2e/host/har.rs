//! Requests as HAR, and in the terminal.

use super::*;
use crate::support::valid_har;

pub fn in_tab(seq: u64, kind: &str, data: Value) -> Value {
    let mut event = event("s", seq, kind, data);
    event["tab"] = 1.into();
    event
}

pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn exchange(id: &str, method: &str, url: &str, more: Value) -> Value {
    let kind = if id.starts_with("doc") { "document" } else { "fetch" };
    merged(json!({ "request_id": id, "method": method, "url": url, "resource_type": kind, "headers": {} }), more)
}

pub fn request(seq: u64, id: &str, method: &str, url: &str, more: Value) -> Value {
    in_tab(seq, "network_request", exchange(id, method, url, more))
}

pub fn response(seq: u64, id: &str, url: &str, status: u16, more: Value) -> Value {
    let base = json!({ "status": status, "status_text": "", "mime": "text/html", "protocol": "h2", "size": 90 });
    in_tab(seq, "network_response", exchange(id, "GET", url, merged(merged(base, json!({ "duration_ms": 40 })), more)))
}

pub fn failed(seq: u64, id: &str, url: &str, more: Value) -> Value {
    let base = json!({ "error": "net::ERR_FAILED", "duration_ms": 900 });
    in_tab(seq, "network_failed", exchange(id, "GET", url, merged(base, more)))
}

pub fn nav(seq: u64, to: &str, trigger: &str) -> Value {
    in_tab(seq, "nav", json!({ "from": null, "to": to, "trigger": trigger }))
}

fn with_traffic() -> TestHome {
    let (home, none) = (TestHome::new(), || json!({}));
    let form = json!({
        "headers": { "content-type": "application/x-www-form-urlencoded", "accept": "a\nb" },
        "body": { "text": "q=l%C3%A4mp+oil" },
    });
    let timing = json!({ "blocked": 1, "dns": 2, "connect": 9, "ssl": 4, "send": 0, "wait": 20, "receive": 8 });
    let socket = |id: &str| json!({ "request_id": id, "url": "ws://a.test/live" });
    let trace = [
        start("s"),
        nav(2, "http://a.test/", "start"),
        request(3, "slow", "GET", "http://a.test/slow", none()),
        typed("s", 4, "lämp oil"),
        merged(request(5, "doc1", "POST", "http://a.test/find?a=1&a=b%20c#top", form), json!({ "step": "e4" })),
        response(6, "doc1", "http://a.test/find", 302, json!({ "redirect_to": "http://a.test/found" })),
        request(7, "doc2", "GET", "http://a.test/found", none()),
        nav(8, "http://a.test/found#first", "form_submit"),
        response(9, "doc2", "http://a.test/found", 200, json!({ "timing": timing, "body": { "text": "<p>é" } })),
        nav(10, "http://a.test/found#second", "fragment"),
        request(11, "broke", "GET", "http://a.test/big", none()),
        response(12, "broke", "http://a.test/big", 200, json!({ "timing": timing, "body": { "omitted": "binary" } })),
        failed(13, "broke", "http://a.test/big", none()),
        request(14, "unanswered", "GET", "[REDACTED]", none()),
        response(15, "unasked", "data:text/plain; charset=x,…", 404, none()),
        in_tab(16, "websocket_open", socket("open")),
        in_tab(17, "websocket_close", socket("open")),
        in_tab(18, "websocket_close", merged(socket("refused"), json!({ "error": "refused" }))),
        failed(19, "slow", "http://a.test/slow", json!({ "cancelled": true })),
        in_tab(20, "console", json!({ "level": "error", "text": "Out of oil" })),
        in_tab(21, "console", json!({ "level": "log", "text": "Chatter" })),
        end("s", 22),
    ];
    assert_eq!(import(&home, jsonl(&trace)).code, 0);
    home
}

#[test]
fn each_request_is_one_entry_on_its_page() {
    let home = with_traffic();
    assert_eq!(home.json(&["export", "s", "-o", "out.HAR"])["format"], "har");
    let log = valid_har(&home.scratch("out.HAR"));
    assert_eq!(log["browser"], json!({ "name": "Chromium", "version": "1" }));
    let pages: Vec<_> = log["pages"].as_array().unwrap().iter().map(|page| &page["startedDateTime"]).collect();
    assert_eq!(pages, ["2020-01-01T00:00:02.000Z", "2020-01-01T00:00:05.000Z"]);
    let entries = log["entries"].as_array().unwrap();
    let row =
        |e: &Value| json!([e["_requestId"], e["pageref"], e["response"]["status"], e["time"], e["response"]["_error"]]);
    assert_eq!(
        entries.iter().map(row).collect::<Value>(),
        json!([
            ["slow", "page_2", 0, 900, "net::ERR_FAILED"],
            ["doc1", "page_8", 302, 40, null],
            ["doc2", "page_8", 200, 40, null],
            ["broke", "page_8", 200, 900, "net::ERR_FAILED"],
            ["unanswered", "page_8", 0, 0, null],
            ["unasked", "page_8", 404, 40, null],
            ["open", "page_8", 101, 0, null],
            ["refused", "page_8", 0, 0, "refused"],
        ])
    );
    let (post, pair) = (&entries[1], |name, value| json!({ "name": name, "value": value }));
    assert_eq!((&post["_step"], &post["response"]["redirectURL"]), (&json!("e4"), &json!("http://a.test/found")));
    assert_eq!(post["request"]["url"], "http://a.test/find?a=1&a=b%20c");
    assert_eq!(post["request"]["queryString"], json!([pair("a", "1"), pair("a", "b c")]));
    assert_eq!(post["request"]["postData"]["params"], json!([pair("q", "lämp oil")]));
    assert_eq!(post["request"]["headers"].as_array().unwrap()[..2], [pair("accept", "a"), pair("accept", "b")]);
    assert_eq!(entries[2]["response"]["content"], json!({ "size": 5, "mimeType": "text/html", "text": "<p>é" }));
    assert_eq!(entries[5]["startedDateTime"], "2020-01-01T00:00:14.960Z");
    assert_eq!(home.json(&["export", "s", "--format", "har"])["har"]["log"], log);
}

#[test]
fn a_streams_messages_are_in_its_entry_as_chrome_writes_them() {
    let (home, socket) = (TestHome::new(), json!({ "request_id": "socket", "url": "ws://a.test/live" }));
    let message = |seq, more| in_tab(seq, "websocket_message", merged(socket.clone(), more));
    let feed = json!({ "request_id": "feed", "url": "http://a.test/feed" });
    let trace = [
        start("s"),
        in_tab(2, "websocket_open", socket.clone()),
        request(3, "feed", "GET", "http://a.test/feed", json!({})),
        message(4, json!({ "is_sent": true, "body": { "text": "ping" } })),
        in_tab(5, "event_stream_message", merged(feed.clone(), json!({ "event": "price", "body": { "text": "4" } }))),
        message(6, json!({ "body": { "omitted": "binary" } })),
        message(7, json!({ "request_id": "older", "body": { "text": "po", "truncated": true } })),
        in_tab(8, "event_stream_message", merged(feed, json!({ "body": { "text": "2" } }))),
        response(9, "feed", "http://a.test/feed", 200, json!({})),
        end("s", 10),
    ];
    import(&home, jsonl(&trace));
    home.json(&["export", "s", "-o", "out.har"]);
    let entries = valid_har(&home.scratch("out.har"))["entries"].take();
    let time = |second: f64| 1_577_836_800.0 + second;
    assert_eq!(
        entries[0]["_webSocketMessages"],
        json!([
            { "type": "send", "time": time(4.0), "opcode": 1, "data": "ping" },
            { "type": "receive", "time": time(6.0), "opcode": 2, "data": "", "_omitted": "binary" },
        ])
    );
    assert_eq!(
        entries[1]["_eventSourceMessages"],
        json!([
            { "time": time(5.0), "eventName": "price", "eventId": "", "data": "4" },
            { "time": time(8.0), "eventName": "message", "eventId": "", "data": "2" },
        ])
    );
    let older = &entries[2];
    assert!(older["response"]["status"] == 101 && older["_webSocketMessages"][0]["_truncated"] == true, "{older}");
    assert_eq!((entries.as_array().unwrap().len(), &older["_resourceType"]), (3, &json!("websocket")));
}

#[test]
fn a_response_finds_its_request_across_a_long_trace() {
    let (home, url) = (TestHome::new(), format!("http://a.test/{}", "x".repeat(1500)));
    let requests = (0..400).map(|n| request(2 + n, &format!("r{n}"), "GET", &url, json!({})));
    let responses = (0..400).map(|n| response(900 - n, &format!("r{n}"), &url, 200 + n as u16, json!({})));
    import(&home, jsonl(&requests.chain(responses).collect::<Vec<_>>()));
    import(&home, jsonl(&whole("quiet")));
    for (id, statuses) in [("s", 200..600), ("quiet", 0..0)] {
        home.json(&["export", id, "--format", "har", "-o", "out"]);
        let log = valid_har(&home.scratch("out"));
        let found: Vec<_> =
            log["entries"].as_array().unwrap().iter().map(|e| e["response"]["status"].clone()).collect();
        assert_eq!(found, statuses.collect::<Vec<_>>());
    }
}

#[test]
fn traffic_is_told_only_when_asked_for() {
    let home = with_traffic();
    let traffic = ["Failed: GET http://a.test/big", "Got 404", "Out of oil", "Chatter"];
    for command in [&["show", "s"][..], &["tail", "s"]] {
        let told = home.text(command);
        assert!(told.contains("Typed “lämp oil”") && !traffic.iter().any(|words| told.contains(words)), "{told}");
        let told = home.text(&[command, &["--all"]].concat());
        assert!(traffic.iter().all(|words| told.contains(words)), "{told}");
        assert!(home.text(&[command, &["--json"]].concat()).contains("Chatter"));
    }
    let page = home.text(&["show", "s", "--limit", "4"]);
    assert!(page.contains("Left out 4 events") && page.contains("--offset 8`"), "{page}");
    let page = home.json(&["show", "s"]);
    assert_eq!(
        page.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["success", "session", "events", "step_numbers", "next_offset"]
    );
    assert_eq!(page["events"].as_array().unwrap().len(), 22);
}
