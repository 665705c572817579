//! The agent takes the one step that matching cannot.

use std::fs;

use serde_json::json;

use crate::{
    agent::{FinishedRun, RunFixture},
    support::{
        BrowserOptions, Output, Response,
        model::{Model, ModelReply, ModelRequest, call, done},
    },
};

pub const NEW_FIELD: (&str, &str) = ("Note <input name=\"note\" />", "Message for the courier <input name=\"msg\" />");
const ORDER: [&str; 7] =
    ["skill", "run", "order", "--param=item=White tea", "--param=note=At the door", "--yes", "--timeout=1500"];

pub fn fill_in_the_note(seen: &ModelRequest) -> ModelReply {
    let note = seen.text.split("Enter ").nth(1).and_then(|rest| rest.split(" in ").next()).unwrap();
    if seen.turn == 0 { ModelReply::Calls(vec![seen.typing("textbox \"Message", note)]) } else { done("Entered") }
}

fn run(b: &RunFixture, model: &Model, flags: &[&str]) -> FinishedRun {
    b.ran(Output::of(&mut b.command(model, &[&ORDER, flags].concat())))
}

#[test]
fn a_repair_is_shown_and_saved_and_the_next_run_calls_no_model() {
    let (b, model) = (RunFixture::store(BrowserOptions::default()), Model::new(fill_in_the_note));
    b.change_store(&[NEW_FIELD]);
    let stopped = run(&b, &model, &["--no-model"]);
    assert_eq!(
        (&stopped.assert(1, "page_changed").result["step"], b.orders().len(), model.requests().len()),
        (&json!(2), 0, 0)
    );

    let plan = fs::read(b.plan_file("order")).unwrap();
    let repaired = run(&b, &model, &[]);
    let diff = repaired.assert(0, "checks_passed").result["repair"].as_str().unwrap();
    assert!(
        diff.lines().any(|line| line.starts_with('+') && line.contains("Message for the courier"))
            && !diff.contains("At the door"),
        "{diff}"
    );
    assert_eq!(model.requests()[0].request.to_string().matches("\"type\":\"image\"").count(), 2);
    assert_eq!((fs::read(b.plan_file("order")).unwrap(), repaired.trace.all("llm_call").len()), (plan, 2));

    assert_eq!(b.home.json(&["skill", "repair", "last", "--save"])["manual_rewritten"], true);
    assert!(
        fs::read_to_string(b.plan_file("order").with_file_name("SKILL.md"))
            .unwrap()
            .contains("Message for the courier")
    );
    let again = b.ran(Output::of(
        &mut b.command(&model, &["skill", "run", "order", "--param=item=Black tea", "--param=note=Later", "--yes"]),
    ));
    assert!(again.assert(0, "checks_passed").result["repair"].is_null());
    assert_eq!(
        (b.orders(), model.requests().len()),
        (vec!["White tea: At the door".into(), "Black tea: Later".into()], 2)
    );
}

#[test]
fn the_agents_word_proves_nothing_and_an_order_is_never_sent_twice() {
    let b = RunFixture::store(BrowserOptions::default());
    b.change_store(&[NEW_FIELD]);
    run(&b, &Model::new(|_| done("All is well")), &[]).assert(1, "repair_unverified");
    let careless = Model::new(|seen| {
        if seen.turn == 0 { ModelReply::Calls(vec![seen.typing("textbox", "Other words")]) } else { done("Entered") }
    });
    run(&b, &careless, &[]).assert(1, "repair_unverified");
    let eager =
        Model::new(
            |seen| if seen.turn == 0 { seen.click("Buy now") } else { call("fail", json!({ "reason": "Not let" })) },
        );
    assert_ne!(run(&b, &eager, &[]).code, 0);
    assert_eq!(b.orders(), [] as [&str; 0]);

    b.change_store(&[("<h2>White tea</h2>", "<h2>Oolong</h2>")]);
    let obliging = Model::new(|seen| if seen.turn == 0 { seen.click("Buy now") } else { done("Bought one like it") });
    assert_eq!(run(&b, &obliging, &[]).assert(1, "repair_unverified").result["may_have_committed"], true);

    b.change_store(&[]);
    b.site.set("/orders", Response::html("").status(500));
    let (unasked, before) = (Model::new(|seen| seen.click("Buy now")), b.orders().len());
    run(&b, &unasked, &[]).assert(1, "check_failed").assert_says("not tried again");
    assert_eq!((b.orders().len() - before, unasked.requests().len()), (1, 0));
}
