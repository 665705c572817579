use serde_json::{Value, json};

use super::{Kind, Severity};
use crate::traces::report::{
    bodies::ShownBody,
    body_budget::MAX_BYTES,
    cause::Cause,
    details::StepDetails,
    effect::Effect,
    entries::ParsedTrace,
    markdown,
    tests::{click, merged, plain_click, step, trace, typed},
    traffic::MAX_ROWS,
};

fn recorded(events: &[Value]) -> ParsedTrace {
    trace("completed", "user_stop", events)
}

/// A response to `request`, such as `POST /order`. The address is on `a.test` unless it has a scheme.
fn answer(request: &str, status: u16, step: Option<&str>, more: Value) -> Value {
    let (method, address) = request.split_once(' ').unwrap();
    let url = if address.starts_with('/') { format!("https://a.test{address}") } else { address.into() };
    let data = json!({ "request_id": format!("{request} {status} {step:?} {more}"), "method": method, "url": url,
        "resource_type": "fetch", "status": status, "status_text": "", "headers": {}, "mime": "", "protocol": "h2",
        "size": 1, "duration_ms": 1 });
    json!(["network_response", merged(data, more), step])
}

fn exception(message: &str, step: Option<&str>) -> Value {
    json!(["page_error", { "message": message, "stack": "at pay (https://a.test/a.js:1:9)" }, step])
}

fn ranked(trace: &ParsedTrace) -> Vec<(&str, usize)> {
    trace.problems.all.iter().map(|problem| (problem.main().words.as_str(), problem.occurrences.len())).collect()
}

#[test]
fn a_failed_write_and_its_exception_come_before_missing_pictures() {
    let (step, none) = (Some("e1"), || json!({}));
    let mut events = vec![plain_click()];
    events.extend((1..=3).map(|number| answer(&format!("GET /{number}.gif"), 404, step, none())));
    events.push(answer("POST /order", 500, step, json!({ "body": { "text": r#"{"message":"No tea is left"}"# } })));
    events.extend([exception("TypeError: a", step), plain_click(), answer("GET /me", 401, Some("e7"), none())]);
    let trace = recorded(&events);
    assert_eq!(
        ranked(&trace),
        [
            ("POST /order answered 500", 1),
            ("TypeError: a", 1),
            ("GET /me answered 401", 1),
            ("GET /1.gif answered 404", 3)
        ]
    );
    let cause = Cause::of(&trace);
    assert_eq!((cause.headline.as_str(), cause.entry), ("POST /order answered 500: No tea is left.", Some(0)));
    assert_eq!(trace.entries[0].effect, Some(Effect::Error("It led to an error".into())));
    let ticket = markdown::render(&trace, &cause);
    assert!(
        ticket.contains("may be unrelated:\n\n- **Failed request**") && ticket.contains("(3 times in all)"),
        "{ticket}"
    );
}

#[test]
fn a_request_is_as_severe_as_what_depends_on_it() {
    let of_type = |kind| json!({ "resource_type": kind });
    for (request, status, step, more, expected) in [
        ("PUT /tea/1", 422, Some("e1"), json!({}), (Kind::FailedWrite, Severity::Critical)),
        ("POST https://api.b.test/order", 500, Some("e1"), json!({}), (Kind::FailedWrite, Severity::Critical)),
        ("POST /events", 500, Some("e1"), json!({}), (Kind::FailedWrite, Severity::Major)),
        ("POST /analytics/collect", 503, Some("e1"), json!({}), (Kind::FailedRequest, Severity::Minor)),
        ("POST /graphql", 200, Some("e1"), json!({ "reports_error": true }), (Kind::FailedWrite, Severity::Critical)),
        ("POST /search", 500, Some("e1"), json!({}), (Kind::FailedRequest, Severity::Major)),
        ("GET /teas", 404, None, of_type("document"), (Kind::FailedRequest, Severity::Major)),
        ("GET /app.js", 404, None, of_type("script"), (Kind::MissingFile, Severity::Major)),
        ("GET /me", 401, None, json!({}), (Kind::FailedRequest, Severity::Moderate)),
        ("POST /telemetry", 500, None, json!({}), (Kind::FailedRequest, Severity::Minor)),
        ("POST https://ads.b.test/collect", 500, Some("e1"), json!({}), (Kind::FailedRequest, Severity::Minor)),
        ("GET https://ads.b.test/a.js", 404, None, of_type("script"), (Kind::MissingFile, Severity::Minor)),
        ("GET /a", 500, Some("e1"), of_type("image"), (Kind::MissingFile, Severity::Minor)),
    ] {
        let trace = recorded(&[plain_click(), answer(request, status, step, more)]);
        let main = trace.problems.all[0].main();
        assert_eq!((main.kind, main.severity), expected, "{request}");
        assert_eq!(Cause::of(&trace).is_bug_report, expected.1 > Severity::Minor, "{request}");
    }
}

#[test]
fn a_crash_that_a_step_caused_outranks_a_later_refusal_and_a_pages_own_noise() {
    let trace = recorded(&[
        plain_click(),
        answer("POST /order", 500, Some("e1"), json!({})),
        plain_click(),
        answer("POST /coupon", 422, Some("e3"), json!({})),
        exception("Error: from a timer", None),
    ]);
    let order: Vec<_> = ranked(&trace).into_iter().map(|(words, _)| words).collect();
    assert_eq!(order, ["POST /order answered 500", "POST /coupon answered 422", "Error: from a timer"]);
}

#[test]
fn another_sites_script_that_throws_by_itself_ranks_below_a_read_that_failed_in_a_step() {
    for (script, step, is_first) in [
        ("https://ads.b.test/a.js", None, false),
        ("https://cdn.b.test/a.js", Some("e1"), true),
        ("https://static.a.test/a.js", None, true),
        ("http://127.0.0.1:5173/a.js", None, true),
        ("webpack://shop/a.js", None, true),
    ] {
        let error = json!({ "message": "Error: a", "location": { "url": script, "line": 1, "column": 1 } });
        let failed_read = answer("GET /teas", 500, Some("e1"), json!({}));
        let trace = recorded(&[plain_click(), failed_read, json!(["page_error", error, step])]);
        assert_eq!(ranked(&trace)[0].0 == "Error: a", is_first, "{script}");
    }
}

#[test]
fn a_ticket_names_the_switch_for_all_bodies_only_if_that_would_keep_one() {
    for (body, is_named) in [(Value::Null, true), (json!({ "omitted": "too_large" }), false)] {
        let read = answer("GET /teas", 200, Some("e1"), json!({ "body": body }));
        let trace = recorded(&[plain_click(), read, exception("Error: a", Some("e1"))]);
        let ticket = markdown::render(&trace, &Cause::of(&trace));
        assert!(ticket.contains("(body not kept)") && ticket.contains("All response bodies") == is_named, "{ticket}");
    }
}

#[test]
fn repeats_are_folded_whatever_their_ids_but_not_across_statuses_or_reasons() {
    let saying = |reason| json!({ "body": { "text": reason } });
    let trace = recorded(&[
        plain_click(),
        answer("PUT /tea/17?at=a", 500, None, saying("Row 17 is locked")),
        answer("PUT /tea/9f3c-11aa?at=b", 500, None, saying("Row 18 is locked")),
        answer("PUT /tea/17", 503, None, saying("Row 17 is locked")),
        answer("PUT /tea/17", 500, None, saying("The disk is full")),
    ]);
    assert_eq!(ranked(&trace).iter().map(|(_, count)| *count).collect::<Vec<_>>(), [2, 1, 1]);
}

#[test]
fn an_error_message_is_never_a_seen_effect() {
    let said = |words: &str| Some(Effect::Error(format!("The page said “{words}”")));
    let toned = json!({ "alerts": ["Nope"], "messages": [{ "text": "Nope", "tone": "error" }] });
    let refused = || answer("POST /order", 409, Some("e1"), json!({}));
    let alert = json!(["dialog", { "kind": "alert", "message": "Saving failed" }, "e1"]);
    for (events, expected) in [
        (vec![click("ok", toned)], said("Nope")),
        (vec![click("ok", json!({ "alerts": ["Could not save"] }))], said("Could not save")),
        (vec![click("ok", json!({ "alerts": ["No tea is left"] })), refused()], said("No tea is left")),
        (vec![plain_click(), alert], said("Saving failed")),
        (
            vec![click("ok", json!({ "url": "https://a.test/b" })), refused()],
            Some(Effect::Error("Arrived at a.test/b, with an error".into())),
        ),
    ] {
        assert_eq!(recorded(&events).entries[0].effect, expected, "{events:?}");
    }
}

#[test]
fn a_message_that_was_slow_to_come_belongs_to_the_step_before_it() {
    let page = json!({ "url": "https://a.test/", "title": "A", "messages": [{ "text": "Nope", "tone": "error" }] });
    let trace = recorded(&[
        plain_click(),
        json!(["session_end", { "status": "completed", "reason": "user_stop", "page": page }]),
    ]);
    let worst = trace.problems.worst().unwrap();
    assert_eq!((worst.kind, worst.entry, worst.is_caused), (Kind::ErrorMessage, Some(0), false));
}

#[test]
fn a_click_and_its_submission_tell_their_message_once() {
    let toned =
        json!({ "alerts": ["Nope. Try later."], "messages": [{ "text": "Nope. Try later.", "tone": "error" }] });
    let mut submit = step("submit", json!({ "text": "Go" }), toned.clone());
    submit.as_array_mut().unwrap().push("e1".into());
    let refusal = answer("POST /order", 400, Some("e1"), json!({ "body": { "text": "Nope. Try later." } }));
    let trace = recorded(&[click("ok", toned), submit, refusal]);
    assert_eq!(ranked(&trace), [("POST /order answered 400", 1), ("Nope. Try later.", 1)]);
    assert!(trace.entries.iter().all(|entry| matches!(entry.effect, Some(Effect::Error(_)))));
    let ticket = markdown::render(&trace, &Cause::of(&trace));
    assert!(ticket.starts_with("# Buy\n\nPOST `/order` answered 400: Nope.\n"), "{ticket}");
    assert_eq!(ticket.matches("The page said").count(), 1, "{ticket}");
}

#[test]
fn a_run_with_a_verdict_leads_with_that() {
    let check =
        json!(["final_check", { "kind": "url", "expected": "a", "actual": "a", "passed": true, "decides": true }]);
    let events = [plain_click(), exception("Error: a", Some("e1")), check];
    assert!(!Cause::of(&trace("passed", "checks_passed", &events)).is_bug_report);
    assert!(Cause::of(&trace("interrupted", "browser_closed", &events[..2])).is_bug_report);
}

#[test]
fn a_body_says_why_it_is_missing_or_cut() {
    for (status, body, note) in [
        (500, json!({ "text": "a", "truncated": true }), "Cut: the recording has only"),
        (500, json!({ "omitted": "no_debugger" }), "only the debugger"),
        (500, json!({}), "Empty."),
        (500, Value::Null, "Not kept in this recording."),
        (200, Value::Null, "By default"),
    ] {
        let trace = recorded(&[answer("GET /a", status, None, json!({ "body": body }))]);
        assert!(ShownBody::received(&trace.traffic.requests[0]).unwrap().note.contains(note), "{note}");
    }
}

#[test]
fn the_body_of_a_failure_stays_whole_in_a_flood_of_others() {
    let size = MAX_BYTES / 3;
    let with_body = |id: u16| json!({ "request_id": id.to_string(), "body": { "text": "x".repeat(size) } });
    let events = [500, 200, 201, 202, 203].map(|status| answer("GET /a", status, None, with_body(status)));
    let trace = recorded(&events);
    let bodies: Vec<_> = trace.traffic.requests.iter().map(|it| ShownBody::received(it).unwrap()).collect();
    assert_eq!(bodies.iter().map(|body| body.text.len() == size).collect::<Vec<_>>(), [true, false, false, true, true]);
    assert!(bodies[1].note.contains("lack of room"));
}

#[test]
fn a_write_that_fails_after_a_flood_of_requests_keeps_what_it_sent() {
    let mut events: Vec<_> = (0..MAX_ROWS).map(|id| answer(&format!("GET /{id}"), 200, None, json!({}))).collect();
    let sent = json!({ "request_id": "w", "method": "POST", "url": "https://a.test/", "resource_type": "fetch",
        "headers": {}, "body": { "text": "tea" } });
    events.extend([json!(["network_request", sent]), answer("POST /", 500, None, json!({ "request_id": "w" }))]);
    assert_eq!(ShownBody::sent(&recorded(&events).traffic.requests[MAX_ROWS]).unwrap().text, "tea");
}

#[test]
fn the_ticket_has_the_steps_both_bodies_the_stack_and_the_browser() {
    let start =
        json!({ "task": "", "browser": "Chromium 156", "system": "Linux", "window": { "width": 800, "height": 600 } });
    let sent = json!({ "request_id": "1", "method": "POST", "url": "https://a.test/order", "resource_type": "fetch",
        "headers": { "content-type": "application/json" }, "body": { "text": r#"{"tea":"oolong"}"# } });
    let received =
        json!({ "request_id": "1", "headers": { "x-request-id": "r7" }, "body": { "text": r#"{"error":"No tea"}"# } });
    let excerpt = json!({ "file": "cart.ts", "first_line": 3, "line": 3, "text": "return order.id;" });
    let thrown = json!({ "message": "TypeError: no id", "stack": "at t (a.js:1:9)",
        "resolved": { "stack": "at pay (cart.ts:3:14)", "excerpt": excerpt } });
    let mut trace = recorded(&[
        json!(["session_start", start]),
        typed("oolong", json!({ "value": "oolong" })),
        plain_click(),
        json!(["network_request", sent, "e3"]),
        answer("GET /stock", 200, Some("e3"), json!({})),
        answer("GET /stock", 200, None, json!({})),
        answer("GET /prices", 200, Some("e3"), json!({ "body": { "text": "[4]" } })),
        answer("POST /order", 500, Some("e3"), received),
        json!(["page_error", thrown, "e3"]),
    ]);
    trace.session.task.clear();
    assert_eq!(markdown::render(&trace, &Cause::of(&trace)), include_str!("ticket.md"));
}

#[test]
fn a_step_has_what_it_caused_even_after_the_next_step() {
    let message = |is_sent: bool, text| {
        let data = json!({ "request_id": "w", "url": "wss://a.test/live", "is_sent": is_sent, "reports_error": !is_sent,
            "body": { "text": text } });
        json!(["websocket_message", data, "e1"])
    };
    let trace = recorded(&[
        plain_click(),
        plain_click(),
        answer("POST /order", 500, Some("e1"), json!({})),
        message(true, "join"),
        message(false, r#"{"error":"Room is full"}"#),
    ]);
    let details = StepDetails::of(&trace, 2).unwrap();
    assert_eq!(details.problems.iter().map(|it| it.kind).collect::<Vec<_>>(), [Kind::FailedWrite, Kind::StreamError]);
    assert_eq!(details.messages[0].sent_before.as_ref().unwrap().text, "join");
    assert!(StepDetails::of(&trace, 3).unwrap().requests.is_empty());
    assert!(StepDetails::of(&trace, 0).is_none() && StepDetails::of(&trace, 4).is_none());
}
