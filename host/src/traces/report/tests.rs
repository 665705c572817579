use serde_json::{Value, json};
use tabtrace_schema::{Event, SessionSummary, Timestamp, run::Verdict};

use super::{
    cause::{Cause, Level},
    changes::{self, Change},
    effect::Effect,
    entries::{ParsedTrace, Reader},
    markdown, reasons,
    traffic::MAX_ROWS,
};

/// Each event is `[type, data]`, or `[type, data, step]`. They get the ids `e1`, `e2` and so on, a second apart.
pub(super) fn trace(status: &str, reason: &str, events: &[Value]) -> ParsedTrace {
    let mut reader = Reader::default();
    for (event, seq) in events.iter().zip(1..) {
        let line = json!({ "v": 1, "session_id": "s", "id": format!("e{seq}"), "seq": seq, "ts": Timestamp(seq * 1000),
            "type": event[0], "actor": "agent", "tab": 1, "step": event[2], "data": event[1] });
        reader.add(serde_json::from_value::<Event>(line).unwrap());
    }
    reader.finish(SessionSummary {
        session_id: "s".into(),
        task: "Buy".into(),
        status: status.into(),
        reason: Some(reason.into()),
        started_at: Timestamp(0),
        ended_at: None,
        events: 0,
    })
}

pub(super) fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

pub(super) fn page(more: Value) -> Value {
    merged(json!({ "url": "https://a.test/", "title": "A" }), more)
}

pub(super) fn step(kind: &str, data: Value, after: Value) -> Value {
    let target = json!({ "role": "button", "name": "Go", "selector": "#go" });
    json!([kind, merged(json!({ "target": target, "before": page(json!({})), "after": page(after) }), data)])
}

pub(super) fn click(outcome: &str, after: Value) -> Value {
    let command = json!({ "name": "click", "arguments": {}, "duration_ms": 5, "outcome": outcome });
    step("click", json!({ "text": "Go", "button": "left", "count": 1, "command": command }), after)
}

pub(super) fn plain_click() -> Value {
    click("ok", json!({}))
}

pub(super) fn typed(value: &str, after: Value) -> Value {
    step("type", json!({ "value": value, "redacted": value == "[REDACTED]", "source": "keyboard" }), after)
}

fn nav(error: Option<&str>, step: Option<&str>) -> Value {
    json!(["nav", { "from": null, "to": "https://a.test/b", "trigger": "link", "error": error }, step])
}

fn response(id: usize, kind: &str, status: u16, step: Option<&str>) -> Value {
    let data = json!({ "request_id": id.to_string(), "method": "GET", "url": "https://a.test/b", "resource_type": kind,
        "status": status, "status_text": "", "headers": {}, "mime": "", "protocol": "h2", "size": 1, "duration_ms": 1 });
    json!(["network_response", data, step])
}

fn bot_check(state: &str) -> Value {
    json!(["antibot_detected", { "vendor": "datadome", "state": state, "confidence": 1.0, "evidence": [] }])
}

fn action(cycle: u32, name: &str, step: Option<&str>) -> Value {
    let data = json!({ "cycle": cycle, "name": name, "arguments": {}, "thought": "why", "ok": true, "result": "",
        "duration_ms": 1 });
    json!(["agent_action", data, step])
}

#[test]
fn an_effect_is_seen_missed_or_not_known() {
    let seen = |words: &str| Some(Effect::Seen(words.into()));
    let missed = |words: &str| Some(Effect::Missed(words.into()));
    let checked = |is_on| step("check", json!({ "checked": true }), json!({ "checked": is_on }));
    let chosen =
        |held| step("select", json!({ "value": "de", "text": "Germany", "redacted": false }), json!({ "value": held }));
    let first = Some("e1");
    for (events, expected) in [
        (vec![typed("tea", json!({ "value": "tea" }))], seen("The field holds “tea”")),
        (vec![typed("tea", json!({ "value": "" }))], missed("The field is empty")),
        (
            vec![typed("[REDACTED]", json!({ "value": "[REDACTED]" }))],
            seen("The field holds a secret, which is not compared"),
        ),
        (vec![checked(true)], seen("It is checked")),
        (vec![checked(false)], missed("It is unchecked")),
        (vec![chosen("de")], seen("“Germany” is chosen")),
        (vec![chosen("fr")], missed("The field holds “fr”")),
        (vec![plain_click(), nav(None, first)], seen("Arrived at a.test/b")),
        (vec![plain_click(), nav(Some("net::ERR_FAILED"), first)], missed("a.test/b did not load: net::ERR_FAILED")),
        (vec![plain_click(), response(1, "document", 404, first), nav(None, first)], missed("a.test/b answered 404")),
        (vec![plain_click(), response(1, "image", 404, first), nav(None, first)], seen("Arrived at a.test/b")),
        (
            vec![plain_click(), json!(["download", { "url": "u", "filename": "a.pdf" }, "e1"])],
            seen("Downloaded “a.pdf”"),
        ),
        (vec![click("ok", json!({ "alerts": ["Added"] }))], seen("The page said “Added”")),
        (vec![click("ok", json!({ "headings": ["Cart"] }))], seen("The page's headings changed")),
        (vec![click("ok", json!({ "closed": true }))], seen("The tab closed")),
        (
            vec![plain_click(), nav(None, None)],
            Some(Effect::Unknown("No change in address, title, headings or alerts".into())),
        ),
        (vec![click("target_covered", json!({ "alerts": ["Added"] }))], None),
        (vec![nav(None, None)], None),
    ] {
        assert_eq!(trace("completed", "user_stop", &events).entries[0].effect, expected, "{events:?}");
    }
}

#[test]
fn only_what_differs_is_a_change() {
    let state = |more| serde_json::from_value(page(more)).unwrap();
    let before = state(json!({ "headings": ["Shop", "Tea"], "value": "x", "checked": true }));
    let found = changes::between(&before, &state(json!({ "headings": ["Shop", "Cart"] })));
    assert_eq!(found, [Change { what: "Headings", gone: vec!["Tea".into()], new: vec!["Cart".into()] }]);
}

#[test]
fn no_recording_passes_without_a_check() {
    for (status, verdict) in [
        ("completed", Verdict::Unverified),
        ("recording", Verdict::Unverified),
        ("later_status", Verdict::Unverified),
        ("interrupted", Verdict::Errored),
        ("passed", Verdict::Passed),
    ] {
        assert_eq!(trace(status, "user_stop", &[plain_click()]).verdict(), verdict, "{status}");
    }
}

#[test]
fn the_levels_stay_apart() {
    let check = |passed, decides| json!(["final_check", { "kind": "url", "expected": "a", "actual": "b", "passed": passed, "decides": decides }]);
    let events =
        [click("ok", json!({ "url": "https://a.test/mug" })), plain_click(), check(false, true), check(true, false)];
    let trace = trace("failed", "check_failed", &events);
    let answers = Level::all(&trace).map(|level| level.answer);
    assert_eq!(answers, ["2 of 2 ran", "1 seen, 1 not known", "No: 0 of 1 check passed"]);
    let cause = Cause::of(&trace);
    assert!(cause.headline.starts_with("Every action ran") && cause.entry == Some(0), "{cause:?}");
}

#[test]
fn the_cause_points_at_the_trouble_that_was_not_got_past() {
    let (failed, other) = (|| click("target_not_found", json!({})), || typed("a", json!({ "value": "a" })));
    let question = json!(["question", { "kind": "pay", "text": "Pay?", "outcome": "no" }]);
    let in_vain = json!(["llm_call", { "model": "m", "error": "401" }]);
    for (reason, events, entry, words) in [
        ("check_failed", vec![failed(), other()], 0, "did not run"),
        ("check_failed", vec![failed(), plain_click(), other()], 2, "The result is not"),
        ("check_failed", vec![plain_click(), response(1, "fetch", 500, Some("e1")), other()], 0, "error in the page"),
        ("check_failed", vec![plain_click(), response(1, "image", 404, Some("e1")), other()], 1, "Every action ran"),
        ("check_failed", vec![plain_click(), bot_check("challenge"), other()], 0, "in the way"),
        ("check_failed", vec![other(), bot_check("challenge"), other(), bot_check("cleared")], 1, "Every action ran"),
        ("antibot_blocked_datadome", vec![plain_click(), bot_check("denied"), other()], 0, "way: datadome."),
        ("approval_required", vec![other(), question], 1, "approval"),
        ("network_error", vec![other(), nav(Some("net::ERR_FAILED"), None)], 1, "could not be loaded"),
        ("model_unauthorized", vec![other(), in_vain], 1, "used: unauthorized."),
        ("budget_cost", vec![other(), other()], 1, "budget of cost."),
        ("solar_flare", vec![failed(), other()], 0, "ended with: solar flare."),
    ] {
        let cause = Cause::of(&trace("failed", reason, &events));
        assert!(cause.entry == Some(entry) && cause.headline.contains(words), "{reason}: {cause:?}");
    }
}

#[test]
fn a_stop_is_a_fault_only_where_it_cut_a_run_short() {
    assert!(reasons::meaning(&"completed".into(), &"user_stop".into()).headline.starts_with("No check was given"));
    assert!(reasons::meaning(&"errored".into(), &"user_stop".into()).headline.contains("stopped"));
    assert!(reasons::meaning(&"completed".into(), &"antibot_blocked_hcaptcha".into()).headline.contains("hcaptcha"));
}

#[test]
fn a_models_actions_join_their_steps_and_its_call_is_paid_for_once() {
    let call =
        |cycle| json!(["llm_call", { "cycle": cycle, "model": "m", "tokens": { "input": 10 }, "cost_usd": 0.25 }]);
    let events = [
        call(0),
        action(0, "click", Some("e3")),
        plain_click(),
        action(0, "read", None),
        call(1),
        action(1, "done", None),
    ];
    let trace = trace("unverified", "agent_done", &events);
    let told: Vec<_> =
        trace.entries.iter().map(|it| (it.number, it.action.as_ref().unwrap().name.as_str(), it.call)).collect();
    assert_eq!(
        told,
        [(Some(2), "click", Some((0, false))), (None, "read", Some((0, true))), (None, "done", Some((1, false)))]
    );
    assert_eq!(trace.spent(), (20, Some(0.5)));
}

#[test]
fn traffic_goes_to_its_step_or_else_to_the_entry_of_its_time() {
    let events = [
        plain_click(),
        plain_click(),
        response(1, "fetch", 200, Some("e1")),
        response(2, "fetch", 200, None).to_string().replace("/b", "/poll").parse().unwrap(),
        response(3, "document", 200, None),
        nav(None, None),
    ];
    let trace = trace("completed", "user_stop", &events);
    assert_eq!(trace.entries.iter().map(|entry| entry.requests.clone()).collect::<Vec<_>>(), [[0], [1], [2]]);
}

#[test]
fn a_flood_is_cut_and_its_errors_are_kept() {
    let line = |level| json!(["console", { "level": level, "text": "x" }]);
    let trace = trace("completed", "user_stop", &[vec![line("log"); MAX_ROWS + 2], vec![line("error")]].concat());
    assert!(trace.traffic.logs.len() == MAX_ROWS + 1 && trace.traffic.logs[MAX_ROWS].is_error);
    assert!(trace.traffic.left_out()[0].contains("2 console lines"));
}

#[test]
fn markdown_is_short_and_page_text_is_no_markup_in_it() {
    let mut events = vec![plain_click(); 500];
    events[250] = click("timeout", json!({}));
    events.push(typed("```\n# Pwned <img src=x>", json!({})));
    events.push(json!(["final_check", { "kind": "<b>", "expected": "`[a](b)", "actual": "", "passed": false, "decides": true }]));
    let trace = trace("failed", "[x](y)", &events);
    let text = markdown::render(&trace, &Cause::of(&trace));
    assert!(
        text.lines().count() < 80 && text.contains("Did not run: timeout") && text.contains("… 241 more steps"),
        "{text}"
    );
    assert!(text.contains("“```` ``` # ````") && text.contains("`<img src=x>`"), "{text}");
    assert!(text.contains("`<b>`: expected `` `[a](b) ``") && text.contains("with: `[x](y)`."), "{text}");
}

#[test]
fn a_picture_from_before_the_page_arrived_is_called_older() {
    let shot = |ms| json!({ "file": "f", "width": 1, "height": 1, "ts": Timestamp(ms) });
    let pictured = |ms| click("ok", json!({ "screenshot": shot(ms) }));
    let events = [pictured(1500), nav(None, Some("e1")), pictured(1500), pictured(2500)];
    let trace = trace("completed", "user_stop", &events);
    assert_eq!(trace.entries.iter().map(|entry| entry.stale_screenshots()[1]).collect::<Vec<_>>(), [true, true, false]);
}
