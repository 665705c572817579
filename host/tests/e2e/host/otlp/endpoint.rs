//! What the daemon sends to the endpoint, and what it does when that fails.

use opentelemetry_proto::tonic::collector::trace::v1::{ExportTracePartialSuccess, ExportTraceServiceResponse};

use super::*;

const KEY: &str = "dummy-backend-key";

fn wait_until_nothing_waits(home: &TestHome) {
    wait_until("an empty queue", || !home.path().join("otlp.json").exists());
}

fn wait_for_log(home: &TestHome, text: &str) {
    wait_until(text, || fs::read_to_string(home.path().join("daemon.log")).unwrap().contains(text));
}

/// A run in which every text of a page, a user or a model has the word `private`.
fn talkative_run(session: &str) -> Vec<Value> {
    let (url, text) = ("http://a.test/private", "private");
    let page = json!({ "url": url, "title": text });
    let note = json!({ "name": "click", "arguments": { "selector": text }, "duration_ms": 1, "outcome": "timeout", "error": text });
    let request = json!({
        "request_id": "r", "method": text, "url": url, "resource_type": "fetch", "headers": {}, "duration_ms": 1,
        "status": 500, "status_text": text, "mime": "", "protocol": "", "size": 1, "error": text, "body": { "text": text },
    });
    let used = json!({ "cycles": 1, "estimated_tokens": 1, "estimated_cost_usd": null, "duration_ms": 1 });
    let data = [
        ("command", json!({ "command": note, "before": page })),
        ("submit", json!({ "target": { "role": "form", "name": text, "selector": "#private" }, "text": text })),
        ("nav", json!({ "from": url, "to": url, "trigger": "link", "error": text })),
        ("llm_call", json!({ "model": "m", "text": text, "error": text, "url": url })),
        (
            "agent_action",
            json!({ "cycle": 0, "name": "type", "arguments": { "text": text }, "thought": text, "ok": false, "result": text, "duration_ms": 1 }),
        ),
        ("network_response", request.clone()),
        ("network_failed", request),
        ("websocket_close", json!({ "request_id": "w", "url": url, "error": text })),
        ("console", json!({ "level": "error", "text": text })),
        ("page_error", json!({ "message": "privateError: private", "stack": text })),
        ("dialog", json!({ "kind": "alert", "message": text })),
        ("question", json!({ "kind": "answer", "text": text })),
        ("label", json!({ "text": text })),
        ("final_check", json!({ "kind": "text", "expected": text, "actual": text, "passed": false, "decides": true })),
        (
            "run_result",
            json!({ "status": "failed", "reason": "check_failed", "success": false, "summary": text, "cycles": 1, "extracted_data": [text], "budget_used": used }),
        ),
        ("session_end", json!({ "status": "failed", "reason": "check_failed" })),
    ];
    let events = data.into_iter().zip(3..).map(|((kind, data), seq)| event(session, seq, kind, data));
    run(session).into_iter().take(2).chain(events).collect()
}

#[test]
fn only_runs_are_sent_and_without_content_unless_more_is_asked_for() {
    let (home, backend) = (TestHome::new(), Backend::new());
    let mut port = Port::open(&home, "p", None);
    port.deliver(&run("before"));
    backend.serve(&home, "");
    import(&home, AGENT_RUN);
    port.deliver(&whole("own"));
    let mut joined = run("joined");
    joined[0]["actor"] = "human".into();
    port.deliver(&joined);
    port.deliver(&talkative_run("plain"));
    let posted = backend.next().accept();
    assert_eq!((posted.session_id(), posted.spans().len()), (json!("plain"), 14));
    assert!(holds(&posted.body, "Order a lamp") && !holds(&posted.body, "private"));
    wait_until_nothing_waits(&home);

    backend.serve(&home, "content = true\nsend = 'all'");
    port.deliver(&talkative_run("full"));
    let posted = backend.next().accept();
    home.json(&["export", "full", "-o", "full.otlp"]);
    assert!(holds(&posted.body, "private") && posted.body == fs::read(home.scratch("full.otlp")).unwrap());
    port.deliver(&whole("asked"));
    assert_eq!(backend.next().accept().session_id(), "asked");
}

#[test]
fn a_purge_that_follows_the_end_is_waited_for_and_a_lost_browsers_texts_stay_here() {
    let (home, backend) = (TestHome::new(), Backend::new());
    backend.serve(&home, "content = true");
    let mut port = Port::open(&home, "p", None);
    // A worker that has reconnected sends its backlog at once, before it reads any call.
    let backlog = [
        json!({ "type": "events", "session_id": "s", "events": run("s"), "drafts": [] }),
        json!({ "type": "events", "session_id": "long", "drafts": [], "events": (1..2000).map(|seq| typed("long", seq, "a")).collect::<Value>() }),
        json!({
            "type": "purge", "id": "p", "session_id": "s", "events": [typed("s", 3, "[REDACTED]")],
            "screenshots": [], "footage": [], "erases": true,
        }),
    ];
    let frame = |body: String| [&(body.len() as u32).to_ne_bytes(), body.as_bytes()].concat();
    let frames = backlog.map(|message| frame(message.to_string())).concat();
    port.stdin.as_ref().unwrap().lock().unwrap().write_all(&frames).unwrap();
    let posted = backend.next().accept();
    assert!(holds(&posted.body, "[REDACTED]") && !holds(&posted.body, "lamp oil"));

    let mut lost = run("lost");
    lost[3]["data"] = json!({ "status": "interrupted", "reason": "browser_closed" });
    port.send_batch(&lost, &[]);
    let posted = backend.next().accept();
    assert_eq!(root_attributes(&posted.spans())["tabtrace.verdict"], "errored");
    assert!(!holds(&posted.body, "lamp"));
}

#[test]
fn a_failure_is_retried_and_reported_and_the_key_is_kept_nowhere() {
    let (home, backend, elsewhere) = (TestHome::new(), Backend::new(), Backend::new());
    let headers = home.scratch("headers");
    fs::write(&headers, "Authorization: Bearer outdated\n").unwrap();
    backend.serve(&home, &format!("headers_file = {headers:?}\nheaders_variable = 'TEAM_HEADERS'"));
    let mut relay = home.command(&[ORIGIN]);
    let mut port =
        Port::through(relay.env("TEAM_HEADERS", "x-team=a%20b").env("http_proxy", &elsewhere.url), "p", None);
    port.deliver(&run("s"));
    let mut first = backend.next();
    fs::write(&headers, format!("Authorization: Bearer {KEY}\n")).unwrap();
    first.answer_with(&format!("307 Moved\r\nlocation: {}/v1/traces", elsewhere.url), b"");
    let mut second = backend.next();
    assert_eq!([&second.headers["authorization"], &second.headers["x-team"]], [&format!("Bearer {KEY}"), "a b"]);
    second.answer_with("401 Unauthorized", format!("{KEY} is no good").as_bytes());
    let third = backend.next();
    let doctor = home.run(&["doctor"]).stdout;
    assert!(
        doctor.contains("1 recording not sent yet: the endpoint answered 401 Unauthorized; check the key"),
        "{doctor}"
    );
    assert!(home.files_holding(KEY).is_empty() && third.accept().body == first.body);
    wait_until_nothing_waits(&home);

    port.deliver(&run("rejected"));
    let partial_success = Some(ExportTracePartialSuccess { rejected_spans: 2, error_message: KEY.into() });
    backend.next().answer_with("200 OK", &ExportTraceServiceResponse { partial_success }.encode_to_vec());
    port.deliver(&run("malformed"));
    backend.next().answer_with("400 Bad Request", b"");
    port.deliver(&run("next"));
    assert_eq!(backend.next().accept().session_id(), "next");
    let doctor = home.run(&["doctor"]).stdout;
    assert!(doctor.contains("gave up on rejected: the endpoint rejected 2 spans"), "{doctor}");
    assert!(doctor.contains("gave up on malformed: the endpoint answered 400"), "{doctor}");
    assert!(home.files_holding(KEY).is_empty() && elsewhere.requests.try_recv().is_err());
}

#[test]
fn a_hanging_endpoint_blocks_nothing_and_the_next_daemon_sends_what_is_left() {
    let (home, backend) = (TestHome::new(), Backend::new());
    backend.serve(&home, "");
    let mut port = Port::open(&home, "p", None);
    port.deliver(&run("first"));
    let unanswered = backend.next();
    port.deliver(&run("deleted"));
    port.deliver(&run("second"));
    assert_eq!(home.export("second").len(), 4);
    home.json(&["delete", "deleted"]);
    let stopped = home.run(&["shutdown"]);
    assert!(stopped.code == 0 && stopped.stderr.contains("did not reach the OTLP endpoint"), "{stopped:?}");
    wait_for_log(&home, "left for the next daemon");
    assert!(!fs::read_to_string(home.path().join("daemon.log")).unwrap().contains("did not answer in time"));

    home.json(&["status"]);
    let _unanswered_again = backend.next();
    kill_daemon(&home);
    home.json(&["status"]);
    assert!(backend.next().accept().body == unanswered.body);
    assert_eq!(backend.next().accept().session_id(), "second");
    wait_until_nothing_waits(&home);
}

#[test]
fn a_daemon_that_is_ending_tries_once_more() {
    let (home, backend) = (TestHome::new(), Backend::new());
    backend.serve(&home, "");
    Port::open(&home, "p", None).deliver(&run("s"));
    backend.next().answer_with("429 Too Many Requests\r\nretry-after: 500", b"");
    wait_for_log(&home, "429");
    thread::scope(|scope| {
        let stopping = scope.spawn(|| home.run(&["shutdown"]));
        backend.next().accept();
        assert_eq!(stopping.join().unwrap().stderr, "");
    });
}
