use serde_json::{Value, json};
use tabtrace_schema::AUTOMATIC_TASK;

use super::{Source, build::build, merged_steps::MergedStep, prune};
use crate::{
    runs::skill::plan::SkillPlan,
    traces::plan::{NeededSecret, ReplayPlan},
};

const HOME: &str = "https://shop.test/";

/// `more` are further keys of its action, and its target's `item`.
pub(super) fn merged(verb: &str, role: &str, name: &str, mut more: Value) -> MergedStep {
    let item = more.as_object_mut().unwrap().shift_remove("item");
    more["do"] = verb.into();
    more["target"] = json!({ "role": role, "name": name, "selector": format!("[title='{name}']"), "item": item });
    let mut merged = MergedStep::default();
    (merged.action, merged.at) = (serde_json::from_value(more).unwrap(), HOME.into());
    merged
}

pub(super) fn open() -> MergedStep {
    let mut open = merged("open", "", "", json!({ "value": HOME }));
    (open.action.target, open.arrival) = (None, Some(HOME.into()));
    open
}

pub(super) fn fill(name: &str, value: &str) -> MergedStep {
    merged("fill", "textbox", name, json!({ "value": value }))
}

fn tick(verb: &str, name: &str) -> MergedStep {
    merged(verb, "checkbox", name, json!({}))
}

pub(super) fn send(alert: &str) -> MergedStep {
    let mut send = merged("click", "button", "Go", json!({ "submits": true, "once": true }));
    send.after.alerts.push(alert.into());
    send
}

pub(super) fn link(from: &str, to: &str) -> MergedStep {
    let mut link = merged("click", "link", "More", json!({}));
    (link.at, link.arrival) = (format!("{HOME}{from}"), Some(format!("{HOME}{to}")));
    link
}

fn source(task: &str, merged_steps: &[MergedStep]) -> Source {
    let numbers = prune::needed(merged_steps).into_iter().map(|at| at + 1).collect();
    let recorded = ReplayPlan { task: task.into(), ..ReplayPlan::default() };
    Source { recorded, merged_steps: merged_steps.to_vec(), numbers, ..Source::default() }
}

fn by_rules(merged_steps: &[MergedStep]) -> SkillPlan {
    source("Chore", merged_steps).by_rules(None).unwrap().1
}

#[test]
fn what_was_corrected_undone_or_led_nowhere_is_dropped() {
    let clear = merged("click", "button", "Clear filters", json!({}));
    for (what, merged_steps, needed) in [
        ("a correction", vec![fill("City", "Bern"), fill("Name", "Kim"), fill("City", "Oslo")], vec![1, 2]),
        ("a toggle and back", vec![tick("check", "Sale"), fill("City", "Oslo"), tick("uncheck", "Sale")], vec![1]),
        ("three toggles", vec![tick("check", "Sale"), tick("uncheck", "Sale"), tick("check", "Sale")], vec![2]),
        ("cleared filters", vec![fill("City", "Oslo"), tick("check", "Sale"), tick("check", "New"), clear], vec![0]),
        (
            "a detour",
            vec![open(), link("", "help"), link("help", "faq"), link("faq", ""), link("", "cart")],
            vec![0, 4],
        ),
        ("a refusal", vec![fill("Code", "1"), send("Invalid code"), fill("Code", "2"), send("Saved")], vec![2, 3]),
        ("a success", vec![fill("Code", "1"), send("Saved. No action required"), link("", "list")], vec![0, 1, 2]),
        ("two uses", vec![fill("Code", "1"), send("Saved"), fill("Code", "2"), send("Saved")], vec![0, 1, 2, 3]),
    ] {
        assert_eq!(prune::needed(&merged_steps), needed, "{what}");
    }
}

#[test]
fn a_supplied_value_is_a_parameter_in_later_rows_addresses_and_checks() {
    let mut cancel = merged("click", "button", "Archive", json!({ "item": "AB-1234", "once": true }));
    cancel.arrival = Some(format!("{HOME}orders/AB-1234/log/77?page=2"));
    cancel.after.alerts.push("Order AB-1234 was archived at 12:30".into());
    let plan = json!(by_rules(&[open(), fill("Order number", "AB-1234"), cancel]));
    assert_eq!(plan["params"].as_array().unwrap().len(), 1);
    assert_eq!(plan["steps"][2]["actions"][0]["target"]["item"], "{{order_number}}");
    assert_eq!(
        plan["checks"],
        json!([{ "url": "/orders/{{order_number}}/log/*" }, { "shows": "Order {{order_number}} was archived at *" }])
    );
}

#[test]
fn a_recording_with_no_title_is_described_by_its_last_click() {
    let merged_steps = [open(), link("", "cart"), merged("click", "button", "Place order", json!({}))];
    for (task, merged_steps, chore) in [
        ("Buy tea.", &merged_steps[..], "Buy tea"),
        ("", &merged_steps[..], "A recorded chore whose main click is on “Place order”"),
        (AUTOMATIC_TASK, &merged_steps[..], "A recorded chore whose main click is on “Place order”"),
        (AUTOMATIC_TASK, &merged_steps[..1], "A recorded chore"),
    ] {
        assert_eq!(
            source(task, merged_steps).by_rules(None).unwrap().1.description,
            format!("{chore}, in a web browser at shop.test. Use it when asked to do that there.")
        );
    }
}

#[test]
fn a_value_is_not_seen_where_it_stands_by_chance() {
    for (field, value, button, intent) in [
        ("Quantity", "2", "Step 2", "Click “Step 2”"),
        ("First name", "First", "First class", "Click “First class”"),
        ("Subject", "Order", "Place order", "Click “Place order”"),
        ("Guest", "Kim Lee", "Invite Kim Lee", "Click “Invite {{guest}}”"),
    ] {
        let plan = by_rules(&[open(), fill(field, value), merged("click", "button", button, json!({}))]);
        assert_eq!([&plan.steps[1].actions[0].target.as_ref().unwrap().name, &plan.steps[2].intent], [field, intent]);
    }
}

#[test]
fn an_outline_that_does_not_fit_the_recording_is_told_why() {
    let merged_steps = [open(), fill("City", "Bern"), fill("City", "Oslo"), send("Saved")];
    for (steps, example, fault) in [
        (json!([1, 2, 4]), "Bern", "Step 2 was corrected by step 3"),
        (json!([1, 4]), "", "The value of step 3 was sent by step 4"),
        (json!([1, 3]), "Oslo", "Step 4 changed something on the server"),
        (json!([1, 4, 3]), "", "in their order"),
        (json!([1, 3, 4]), "Rome", "Step 3 does not have \"Rome\""),
        (json!([3, 4]), "", "first action must be `open`"),
    ] {
        let param = json!({ "name": "city", "step": steps[1], "example": example });
        let params = if example.is_empty() { vec![] } else { vec![param] };
        let outline = json!({ "name": "x", "description": "X", "params": params, "intents": [{ "intent": "X", "steps": steps }] });
        let faults = build(&serde_json::from_value(outline).unwrap(), &source("", &merged_steps)).unwrap_err();
        assert!(faults.iter().any(|one| one.contains(fault)), "{faults:?}");
    }
}

#[test]
fn a_password_that_confirms_a_change_is_no_login() {
    for (before, button, is_login) in
        [("Nickname", "Apply", false), ("Nickname", "Sign in", true), ("Email", "Next", true), ("Email", "Save", false)]
    {
        let mut password = fill("Your password", "{{password}}");
        password.secrets.push(NeededSecret { name: "PASSWORD".into(), purpose: String::new(), origin: None });
        let button = merged("click", "button", button, json!({ "submits": true, "once": true }));
        let plan = by_rules(&[open(), fill(before, "Kim"), password, button, link("", "list")]);
        assert_eq!(plan.steps.iter().any(|step| step.login), is_login, "{before}");
    }
}
