//! A harness's own events in the live trace.

use serde_json::json;

use super::{form, report_of};
use crate::{
    agent::{PASSWORD, RunFixture},
    driving::Driven,
    recording::{Trace, assert_nowhere},
    support::BrowserOptions,
};

#[test]
fn an_observed_harness_adds_labels_calls_failures_and_checks_that_decide() {
    let b = RunFixture::on(form());
    b.home.write_config("[prices.mine]\ninput = 2\noutput = 10");
    let code = format!(
        "await page.goto(site);
         await report('label', {{ text: 'Sign in <b>now</b>' }});
         await page.fill('#password', '{PASSWORD}');
         await page.click('#gift');
         await report('llm-call', {{ model: 'mine', input_tokens: 1000, output_tokens: 100, text: 'I typed {PASSWORD}' }});
         await page.click('#pay', {{ timeout: 1 }}).catch((error) => report('failure', {{ action: 'click', target: '#pay', error: error.message }}));
         await report('check', {{ expected: 'The order is stored', passed: false, actual: 'No row' }});"
    );
    let ran = b.observe(&["--expect-title", "Order"], &code);
    ran.assert(1, "check_failed");
    assert_eq!(ran.trace.each("final_check", "/kind"), json!(["harness", "title"]));
    assert_eq!(ran.trace.each("final_check", "/passed"), json!([false, true]));
    assert_eq!(ran.trace.each("llm_call", "/text"), json!(["I typed [REDACTED]"]));
    let used = &ran.result["budget_used"];
    assert_eq!([&used["estimated_tokens"], &used["estimated_cost_usd"]], [&json!(1100), &json!(0.003)]);
    let failed = ran.trace.all("command").pop().unwrap();
    assert_eq!([&failed["data"]["command"]["outcome"], &failed["data"]["before"]["title"]], ["action_failed", "Order"]);
    let report = report_of(&ran.result);
    for words in ["Sign in &lt;b&gt;now", "after an action that did not run", "The order is stored", "1 model call"] {
        assert!(report.contains(words), "{words}");
    }
    assert_nowhere(&b.home, &b.browser, &[PASSWORD]);
}

#[test]
fn events_join_the_callers_recording_and_bad_ones_are_refused() {
    let d = Driven::start(form(), BrowserOptions::default());
    let first = d.rest.post("/record/label", json!({ "text": "Begin" }));
    assert_eq!(d.go("/")["session_id"], first["session_id"]);
    for (route, input, words) in [
        ("label", json!({ "text": " " }), "`text` is empty"),
        ("label", json!({ "text": "x".repeat(201) }), "200 characters"),
        ("check", json!({ "expected": "It works" }), "passed"),
        ("llm-call", json!({ "model": "m", "input_tokens": -1 }), "input_tokens"),
        ("llm-call", json!({ "model": "m", "cost_usd": -1 }), "cost_usd"),
        ("failure", json!({ "action": "click", "error": "No", "duration_ms": 2_000_000_000 }), "duration_ms"),
    ] {
        let message = d.rest.call("POST", &format!("/record/{route}"), input).failure(400, "invalid_input");
        assert!(message.contains(words), "{message}");
    }
    d.home.json(&["record", "failure", "navigate", "It hung"]);
    d.home.json(&["record", "check", "It is fast", "false", "--evidence-only"]);
    d.home.json(&["record", "check", "It is there", "true"]);
    let stopped = d.home.json(&["record", "stop"]);
    assert_eq!([&stopped["status"], &stopped["reason"]], ["passed", "checks_passed"]);
    let trace = Trace::checked(d.home.export("last"));
    assert_eq!(trace.each("final_check", "/decides"), json!([false, true]));
    assert_eq!([&trace.all("label")[0]["id"], &trace.all("label")[0]["actor"]], [&first["id"], &json!("client")]);
    assert_eq!(d.home.json(&["steps", "last"])["steps"].as_array().unwrap().len(), 1);
}

#[test]
fn a_caller_cannot_write_into_the_users_own_recording() {
    let d = Driven::start(form(), BrowserOptions { own: true, ..Default::default() });
    d.home.json(&["record", "start", "--no-cdp"]);
    d.rest
        .call("POST", "/record/check", json!({ "expected": "All is well", "passed": true }))
        .failure(403, "not_permitted");
    d.home.json(&["record", "label", "By the person's shell"]);
    let trace = d.trace();
    assert!(trace.all("final_check").is_empty() && trace.all("label").len() == 1);
}
