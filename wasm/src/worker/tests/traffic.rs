//! Bodies, messages, the step of an error, and source maps, in orders and at speeds that a test can choose.

use serde_json::{Value, json};
use tabtrace_schema::{WITHHELD, popup::PopupRequest};

use super::harness::{Harness, ORIGIN, URL, WITH_NETWORK, cdp_calls, count_calls};
use crate::platform::{
    failure,
    fake::{emit_cdp, reply_after, web, with_browser},
    now,
};

const SCRIPT: &str = "https://shop.test/app.js";

fn recording() -> Harness {
    let mut harness = Harness::start();
    harness.start_recording(WITH_NETWORK);
    harness.emit("Runtime.executionContextCreated", json!({ "context": { "id": 1, "origin": ORIGIN } }));
    harness.advance(100);
    harness
}

fn seconds() -> f64 {
    now() as f64 / 1000.0
}

/// Makes the browser have this body for a request, or none.
fn set_body(id: &'static str, body: Option<&'static str>) {
    let reply =
        move || reply_after(1, body.map(|body| json!({ "body": body })).ok_or_else(|| failure("No data found")));
    let is_asked = move |method: &str, params: &Value| method == "Network.getResponseBody" && params["requestId"] == id;
    with_browser(|browser| browser.on_cdp(move |call| is_asked(&call.method, &call.params).then(reply)));
}

impl Harness {
    pub(super) fn emit(&mut self, method: &str, params: Value) {
        emit_cdp(self.tab, None, method, params);
        self.settle();
    }

    fn request(&mut self, id: &str, kind: &str) {
        let frames = json!([{ "functionName": "save", "url": SCRIPT, "lineNumber": 0, "columnNumber": 0 }]);
        self.emit("Network.requestWillBeSent", json!({
            "requestId": id, "documentURL": URL, "type": kind, "timestamp": seconds(), "wallTime": seconds(),
            "request": { "url": format!("{URL}{id}"), "method": "POST" }, "initiator": { "stack": { "callFrames": frames } },
        }));
    }

    fn respond(&mut self, id: &str, status: u16, mime: &str) {
        let response = json!({ "status": status, "mimeType": mime });
        self.emit("Network.responseReceived", json!({ "requestId": id, "timestamp": seconds(), "response": response }));
    }

    fn finish(&mut self, id: &str, size: u64) {
        self.emit(
            "Network.loadingFinished",
            json!({ "requestId": id, "timestamp": seconds(), "encodedDataLength": size }),
        );
    }

    fn throw_in(&mut self, function: &str) {
        let exception = json!({ "description": format!("Error: {function}\n    at {function} ({SCRIPT}:1:9)") });
        let details = json!({ "text": "Uncaught", "executionContextId": 1, "exception": exception });
        self.emit("Runtime.exceptionThrown", json!({ "timestamp": now(), "exceptionDetails": details }));
    }

    pub(super) fn open_socket(&mut self, id: &str, url: &str, origin: &str) {
        self.emit("Network.webSocketCreated", json!({ "requestId": id, "url": url }));
        let request = json!({ "headers": { "Origin": origin } });
        self.emit("Network.webSocketWillSendHandshakeRequest", json!({ "requestId": id, "request": request }));
    }

    pub(super) fn send_on(&mut self, id: &str, text: &str) {
        self.emit(
            "Network.webSocketFrameSent",
            json!({ "requestId": id, "response": { "opcode": 1, "payloadData": text } }),
        );
    }

    /// One field of the `data` of each stored event of a type.
    fn each(&self, kind: &str, pointer: &str) -> Value {
        let events = self.daemon.events_of(kind);
        events.iter().map(|event| json!(event.data).pointer(pointer).cloned().unwrap_or_default()).collect()
    }
}

#[test]
fn a_failure_has_its_body_or_the_reason_and_a_plain_success_has_nothing() {
    let mut harness = recording();
    let error = r#"{"errors":[{"message":"No"}]}"#;
    let cases = [
        ("failed", "Script", 404, "text/html", 90, Some("Gone"), json!({ "text": "Gone" })),
        ("lost", "Fetch", 500, "text/html", 90, None, json!({ "omitted": "unavailable" })),
        ("huge", "Fetch", 500, "text/html", 2 << 20, Some("x"), json!({ "omitted": "too_large" })),
        ("picture", "Image", 404, "image/png", 90, Some("x"), json!({ "omitted": "binary" })),
        ("graphql", "XHR", 200, "application/json", 90, Some(error), json!({ "text": error })),
        ("fine", "Fetch", 200, "application/json", 90, Some(r#"{"errors":[]}"#), Value::Null),
        ("fine but lost", "Fetch", 200, "application/json", 90, None, Value::Null),
        ("large", "Fetch", 200, "application/json", 100_000, Some(error), Value::Null),
        ("page", "Fetch", 200, "text/html", 90, Some(error), Value::Null),
    ];
    for &(id, kind, status, mime, size, body, _) in &cases {
        set_body(id, body);
        harness.request(id, kind);
        harness.respond(id, status, mime);
        harness.finish(id, size);
    }
    harness.advance(2000);
    assert_eq!(harness.each("network_response", "/body"), Value::from_iter(cases.map(|case| case.6)));
    let asked: Value =
        cdp_calls("Network.getResponseBody").iter().map(|call| call.params["requestId"].clone()).collect();
    assert_eq!(asked, json!(["failed", "lost", "graphql", "fine", "fine but lost"]));
    let responses = harness.daemon.events_of("network_response");
    assert_eq!(responses.iter().filter(|event| event.is_error()).count(), 5);
}

#[test]
fn a_response_that_never_ends_is_recorded_once_the_browser_has_its_body_or_at_stop() {
    let mut harness = recording();
    set_body("slow", None);
    harness.request("slow", "Fetch");
    harness.respond("slow", 500, "text/plain");
    harness.advance(2000);
    assert_eq!(harness.each("network_response", "/body"), json!([]));
    set_body("slow", Some("At last"));
    harness.advance(4000);
    assert_eq!(harness.each("network_response", "/body/text"), json!(["At last"]));

    set_body("last", Some("Just in time"));
    harness.request("last", "Fetch");
    harness.respond("last", 500, "text/plain");
    harness.stop_recording();
    assert_eq!(harness.each("network_response", "/body/text"), json!(["At last", "Just in time"]));
}

#[test]
fn an_error_belongs_to_the_step_of_a_slow_request_and_the_next_step_keeps_its_own() {
    let mut harness = recording();
    harness.sensor().click("Save");
    harness.advance(10);
    harness.request("save", "Fetch");
    harness.advance(8000);
    harness.sensor().click("Menu");
    harness.advance(5);
    harness.throw_in("openMenu");
    harness.advance(600);
    harness.respond("save", 200, "text/plain");
    harness.finish("save", 90);
    harness.advance(400);
    harness.throw_in("save");
    harness.advance(100);
    harness.throw_in("animateMenu");
    harness.advance(5000);
    harness.throw_in("save");
    harness.stop_recording();

    let clicks: Vec<_> = harness.daemon.events_of("click").iter().map(|click| Some(click.id.clone())).collect();
    let steps: Vec<_> = harness.daemon.events_of("page_error").iter().map(|error| error.step.clone()).collect();
    assert_eq!(steps, [clicks[1].clone(), clicks[0].clone(), clicks[1].clone(), None]);
}

#[test]
fn a_flood_of_messages_is_cut_and_counted() {
    let mut harness = recording();
    harness.open_socket("s", "wss://shop.test/live", ORIGIN);
    harness.send_on("s", &"word ".repeat(5000));
    (0..499).for_each(|_| harness.send_on("s", "tick"));
    harness.advance(1000);
    harness.stop_recording();
    let messages = harness.daemon.events_of("websocket_message");
    let body = &messages[0].data["body"];
    assert_eq!((body["text"].as_str().unwrap().len(), &body["truncated"]), (4096, &json!(true)));
    assert_eq!((messages.len(), harness.each("gap", "/lost")), (200, json!([300])));
    assert_eq!(harness.each("gap", "/cause"), json!(["message_flood"]));
}

#[test]
fn messages_follow_the_site_lists_for_both_ends_of_their_connection() {
    let mut harness = recording();
    harness.send_on("old", "before the lists");
    let rules = serde_json::from_value(json!({ "secret_sites": ["bank.test"], "excluded_sites": ["clinic.test"] }));
    harness.press_in_popup(PopupRequest::SavePrivacy { rules: rules.unwrap() });
    for (id, url, origin) in [
        ("plain", "wss://chat.test/", ORIGIN),
        ("to bank", "wss://bank.test/", ORIGIN),
        ("from bank", "wss://chat.test/", "https://bank.test"),
        ("to clinic", "wss://clinic.test/", ORIGIN),
        ("from clinic", "wss://chat.test/", "https://clinic.test"),
    ] {
        harness.open_socket(id, url, origin);
        harness.send_on(id, id);
    }
    (0..2).for_each(|_| harness.send_on("old", "after the lists"));
    harness.advance(1000);
    harness.stop_recording();
    assert_eq!(
        harness.each("websocket_message", "/body/text"),
        json!(["before the lists", "plain", WITHHELD, WITHHELD])
    );
    assert_eq!(harness.each("gap", "/cause"), json!(["connection_unknown"]));
}

#[test]
fn messages_from_the_time_of_typing_a_secret_are_withheld_even_if_it_is_known_late() {
    let mut harness = recording();
    harness.send_on("s", "hello");
    for (label, kind) in [("User", "text"), ("Password", "password")] {
        harness.advance(5000);
        for length in 1..="marmalade".len() {
            harness.send_on("s", &format!("1{}", &"marmalade"[length - 1..length]));
            harness.sensor().type_into(label, kind, &"marmalade"[..length]);
            harness.advance(100);
        }
    }
    harness.advance(5000);
    harness.send_on("s", "bye");
    harness.advance(1000);
    harness.sensor().click("Sign in");
    harness.advance(1000);
    let outbox = with_browser(|browser| browser.outbox.values().cloned().collect::<String>());
    assert_eq!(outbox.matches(WITHHELD).count(), 18);
    assert!(outbox.contains("hello") && outbox.contains("bye"));
}

/// Makes the page have a script with a map, which takes this long to download.
fn serve_map(harness: &Harness, download_ms: i64) {
    let map = json!({ "sources": ["src/save.ts"], "sourcesContent": ["function saveCart() {\n  fail();\n}"], "mappings": "AACE" });
    web::FILES.with_borrow_mut(|files| files.insert(format!("{SCRIPT}.map"), map.to_string()));
    let tab = harness.tab;
    with_browser(|browser| {
        browser.slow_calls.insert("get_from_web", download_ms);
        browser.on_cdp(move |call| {
            let script = json!({ "url": SCRIPT, "embedderName": SCRIPT, "sourceMapURL": "app.js.map" });
            (call.method == "Debugger.enable")
                .then(|| crate::platform::spawn(async move { emit_cdp(tab, None, "Debugger.scriptParsed", script) }));
            None
        });
    });
}

#[test]
fn a_map_is_fetched_for_the_first_error_and_kept_for_a_short_time() {
    let mut harness = recording();
    serve_map(&harness, 300);
    harness.advance(5000);
    let calls = || ["Debugger.enable", "Debugger.disable", "get_from_web"].map(count_calls);
    assert_eq!(calls(), [0; 3]);
    for pause_ms in [0, 10_000, 200_000] {
        harness.throw_in("a");
        harness.advance(pause_ms);
    }
    assert_eq!(calls(), [1; 3]);
    harness.throw_in("a");
    harness.stop_recording();
    assert_eq!(calls(), [2; 3]);
    assert_eq!(harness.each("page_error", "/resolved/stack"), json!(vec!["    at saveCart (src/save.ts:2:3)"; 4]));
}

#[test]
fn a_slow_map_holds_up_neither_other_events_nor_stop_and_loses_no_error() {
    let mut harness = recording();
    serve_map(&harness, 14_000);
    harness.throw_in("a");
    harness.send_on("s", "behind the error");
    harness.advance(1000);
    assert_eq!(["page_error", "websocket_message"].map(|kind| harness.daemon.events_of(kind).len()), [0, 1]);
    harness.restart_worker();
    harness.advance(3500);
    assert_eq!(harness.daemon.events_of("page_error").len(), 1);

    harness.throw_in("b");
    let stopped = now();
    harness.stop_recording();
    assert!(now() - stopped < 1000, "{}", now() - stopped);
    assert_eq!(harness.each("page_error", "/resolved"), json!([null, null]));
}

#[test]
fn a_page_cannot_make_the_worker_fetch_without_end() {
    let mut harness = recording();
    serve_map(&harness, 1);
    for _ in 0..100 {
        harness.emit("Runtime.executionContextsCleared", json!({}));
        harness.throw_in("a");
        harness.advance(100);
    }
    harness.stop_recording();
    assert_eq!((web::REQUESTS.with_borrow(Vec::len), harness.daemon.events_of("page_error").len()), (30, 100));
}
