//! Polling by watermark.

use super::*;

fn exchange(seq: u64, kind: &str, mut data: Value) -> Value {
    let shared = json!({ "request_id": "1", "method": "POST", "url": "https://shop.test/a", "resource_type": "xhr" });
    data.as_object_mut().unwrap().extend(shared.as_object().unwrap().clone());
    event("s", seq, kind, data)
}

#[test]
fn events_come_in_the_shapes_that_scripts_expect() {
    let home = TestHome::new();
    let (mut port, rest) = (Port::open(&home, "p", None), Rest::of(&home));
    let (url, headers) = ("https://shop.test/a", json!({ "accept": "*/*" }));
    let response =
        json!({ "status": 201, "status_text": "Created", "headers": {}, "duration_ms": 7, "body": { "text": "ok" } });
    let location = json!({ "url": url, "line": 3, "column": 1 });
    port.deliver(&[
        start("s"),
        exchange(2, "network_request", json!({ "headers": headers, "body": { "text": "q=1" } })),
        exchange(3, "network_response", response),
        exchange(4, "network_failed", json!({ "error": "net::ERR_FAILED" })),
        event("s", 5, "console", json!({ "level": "warning", "text": "Low", "location": location })),
        event("s", 6, "page_error", json!({ "message": "Boom", "stack": "at a" })),
        event("s", 7, "nav", json!({ "from": null, "to": url, "trigger": "link" })),
        event("s", 8, "dialog", json!({ "kind": "prompt", "message": "Name?", "accepted": true, "response": "Al" })),
        event("s", 9, "download", json!({ "url": url, "filename": "a.csv" })),
    ]);
    let all = rest.get("/activity/poll?since=0");
    let expected = json!([
        { "method": "POST", "url": url, "resourceType": "xhr", "headers": headers, "postData": "q=1" },
        { "method": "POST", "url": url, "resourceType": "xhr", "status": 201, "statusText": "Created", "headers": {},
          "duration": 7, "responseBody": "ok" },
        { "method": "POST", "url": url, "resourceType": "xhr", "failure": "net::ERR_FAILED" },
        { "messageType": "warning", "text": "Low", "location": { "url": url, "lineNumber": 2, "columnNumber": 0 } },
        { "message": "Boom", "stack": "at a" },
        { "url": url, "eventType": "framenavigated" },
        { "dialogType": "prompt", "message": "Name?", "handled": true, "accepted": true, "response": "Al" },
        { "url": url, "filename": "a.csv" },
    ]);
    assert_eq!(each(&all["entries"], "data"), expected);
    assert_eq!((&all["entries"][0]["timestamp"], &all["watermark"]), (&json!(1_577_836_802_000_i64), &json!(9)));
    assert_eq!(rest.get("/activity/summary")["summary"], all["summary"]);

    let some = rest.get("/activity/poll?since=4&types=network-failed,page-error,download");
    assert_eq!(some["summary"], json!({ "page-error": 1, "download": 1 }));
    assert_eq!(each(&rest.get("/activity/log?limit=2")["entries"], "id"), json!([8, 9]));
    let found = json!({
        "success": true, "newEntries": 5, "watermark": 9, "hasConsoleErrors": false, "hasPageErrors": true,
        "hasNetworkFailures": false, "lastActivityTime": 1_577_836_809_000_i64, "dropped": false,
    });
    assert_eq!(rest.get("/activity/check?since=4"), found);
    port.deliver(&[logged("s", 10, "error", "Out\nof stock")]);
    assert_eq!(rest.get("/activity/check?since=9")["hasConsoleErrors"], true);
    assert_eq!(home.text(&["activity", "poll", "--since", "9"]), "10 console error Out of stock\nWatermark: 10\n");
}

#[test]
fn stopping_and_clearing_change_the_view_and_not_the_trace() {
    let home = TestHome::new();
    let (mut port, rest) = (Port::open(&home, "p", None), Rest::of(&home));
    let ids = |since: u64| each(&rest.get(&format!("/activity/poll?since={since}"))["entries"], "id");
    port.deliver(&[start("s"), logged("s", 2, "log", "a")]);
    rest.post("/activity/stop", Value::Null);
    port.deliver(&[logged("s", 3, "log", "b")]);
    let state =
        json!({ "enabled": true, "autoStart": true, "captureNetworkBodies": true, "entryCount": 1, "watermark": 3 });
    assert_eq!(rest.post("/activity/start", json!({ "captureNetworkBodies": true }))["state"], state);
    // The second delivery of an event is not news.
    port.deliver(&[logged("s", 3, "log", "b"), logged("s", 4, "log", "c")]);
    assert_eq!([ids(0), ids(2), ids(4), ids(900)], [json!([2, 4]), json!([4]), json!([]), json!([2, 4])]);

    rest.call("DELETE", "/activity/log", Value::Null).success();
    port.deliver(&[logged("s", 5, "log", "d")]);
    assert_eq!((ids(0), home.export("s").len()), (json!([5]), 5));
}

#[test]
fn a_profile_is_chosen_among_several() {
    let home = TestHome::new();
    let rest = Rest::of(&home);
    assert_eq!(rest.get("/activity/poll")["entries"], json!([]));
    let _ports = ["home", "work"].map(|name| {
        let mut port = Port::open(&home, name, None);
        port.deliver(&[start(name), logged(name, 2, "log", "a")]);
        port
    });
    rest.call("GET", "/activity/poll", Value::Null).failure(409, "profile_ambiguous");
    assert_eq!(each(&rest.get("/activity/poll?profile=w")["entries"], "sessionId"), json!(["work"]));
}

#[test]
fn what_is_deleted_or_redacted_cannot_be_polled() {
    let home = TestHome::new();
    let (mut port, rest) = (Port::open(&home, "p", None), Rest::of(&home));
    for id in ["pruned", "deleted", "redacted", "kept"] {
        port.deliver(&[start(id), logged(id, 2, "log", "hunter22"), end(id, 3)]);
    }
    home.json(&["prune", "--keep", "3"]);
    home.json(&["delete", "deleted"]);
    std::fs::write(home.scratch("text"), "hunter22").unwrap();
    let text = std::fs::File::open(home.scratch("text")).unwrap();
    assert_eq!(crate::support::Output::of(home.command(&["redact", "redacted"]).stdin(text)).code, 0);
    assert_eq!(each(&rest.get("/activity/poll")["entries"], "sessionId"), json!(["kept"]));
}
