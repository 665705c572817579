//! Which recordings become loops, and which values are passed on.

use serde_json::{Value, json};
use tabtrace_schema::evidence::Panel;

use super::{
    Source, Varying,
    merged_steps::MergedStep,
    real_app_tests,
    tests::{fill, link, merged, open, send},
};
use crate::{
    runs::skill::{control_flow::RowFilter, plan::SkillPlan},
    traces::plan::{ReplayPlan, RowChoice, SentRequest},
};

/// A step on a control of the row of this customer, whose account is `AC-` and the length of the name.
fn in_row(verb: &str, role: &str, label: &str, customer: &str, more: Value) -> MergedStep {
    let mut step = merged(verb, role, label, more);
    let cell = |text: String, column: &str, others: [&str; 2]| json!({ "text": text, "tags": "td", "column": column, "others": others });
    let cells = [
        cell(customer.into(), "Name", ["Yew", "Zelkova"]),
        cell(format!("AC-{}", customer.len()), "Account", ["AC-30", "AC-70"]),
        cell("Unpaid".into(), "Status", ["Paid", "Unpaid"]),
    ];
    let row = json!({ "shape": { "kind": "tr", "list": "table tbody", "path": "td:4" }, "cells": cells, "counterparts": [label, label] });
    step.before.rows = vec![serde_json::from_value(row).unwrap()];
    let target = step.action.target.take().unwrap();
    step.action.target = Some(RowChoice::likeliest(&target, &step.before.rows).unwrap().apply(&target));
    step
}

fn press(label: &str, customer: &str) -> MergedStep {
    in_row("click", "button", label, customer, json!({}))
}

fn write(label: &str, customer: &str) -> MergedStep {
    in_row("click", "button", label, customer, json!({ "once": true }))
}

fn tick(customer: &str) -> MergedStep {
    in_row("check", "checkbox", "Select", customer, json!({}))
}

fn button(label: &str) -> MergedStep {
    merged("click", "button", label, json!({ "once": true }))
}

fn source(steps: Vec<MergedStep>) -> Source {
    Source::of_steps(ReplayPlan { task: "Chore".into(), ..ReplayPlan::default() }, [vec![open()], steps].concat())
}

fn distill(source: Source, told: Option<&[(&str, &str)]>, filter: Option<RowFilter>) -> SkillPlan {
    let varying = |(name, value): &(&str, &str)| Varying {
        name: (*name).into(),
        value: (*value).into(),
        step: None,
        optional: false,
    };
    let mut told = told.map(|told| told.iter().map(varying).collect());
    let mut source = source.with_loop(&mut told, filter).unwrap();
    source.leave_out_readings_of(told.as_deref().unwrap_or_default());
    source.by_rules(told.as_deref()).unwrap().1
}

/// The steps after the first, each with its part of the loop, and then the parameters.
fn outline(plan: &SkillPlan) -> String {
    let steps = plan.steps[1..].iter().map(|step| {
        let part = step.repeat.map(|repeat| format!("{repeat:?}: ")).unwrap_or_default();
        format!("{part}{}{}", step.intent, if step.optional { "?" } else { "" })
    });
    let params = plan.params.iter().map(|param| format!("{}={}", param.name, param.example.as_deref().unwrap()));
    steps.chain(params).collect::<Vec<_>>().join(" | ")
}

#[test]
fn the_same_steps_on_like_rows_are_one_loop() {
    let mut asks = press("Remove", "Alder");
    asks.action.effect.opens = Some(Panel::Dialog);
    let search = |text: &str| [fill("Search", text), merged("press", "textbox", "Search", json!({ "value": "Enter" }))];
    let mut next = link("", "?page=2");
    next.action.target.as_mut().unwrap().name = "Next".into();
    for (steps, expected) in [
        (
            vec![write("Remove", "Alder"), next, write("Remove", "Fir"), write("Remove", "Oak")],
            "EachRow: Click “Remove” for {{row}} | rows=Alder; Fir; Oak",
        ),
        (
            vec![
                press("Edit", "Alder"),
                fill("Fee", "5"),
                send("Saved"),
                link("x", ""),
                press("Edit", "Fir"),
                fill("Fee", "7"),
                send("Saved"),
            ],
            "EachRow: Click “Edit” for {{row}} | EachRow: Enter {{fee}} in “Fee” | EachRow: Submit with “Go” | \
             BetweenRows: Click “More” | rows=Alder; Fir | fee=5; 7",
        ),
        (
            [&search("ald")[..], &[write("Remove", "Alder")], &search("fi"), &[write("Remove", "Fir")]].concat(),
            "EachRow: Enter {{row}} in “Search”, and press Enter | EachRow: Click “Remove” for {{row}} | rows=Alder; Fir",
        ),
        (
            vec![asks, button("Remove anyway"), write("Remove", "Fir")],
            "EachRow: Click “Remove” for {{row}} | EachRow: Click “Remove anyway”? | rows=Alder; Fir",
        ),
        (
            vec![write("Add", "Alder"), write("Add", "Fir"), button("Finish")],
            "EachRow: Click “Add” for {{row}} | Click “Finish” | rows=Alder; Fir",
        ),
        (
            vec![tick("Alder"), tick("Fir"), press("Menu", "Fir"), button("Archive 2 accounts")],
            "EachRow: Turn on “Select” for {{row}} | EachPage: Click “Menu” for {{row}} | \
             EachPage: Click “Archive {{row_count}} accounts” | rows=Alder; Fir",
        ),
    ] {
        assert_eq!(outline(&distill(source(steps), None, None)), expected);
    }
}

#[test]
fn steps_that_differ_between_rows_or_change_nothing_are_no_loop() {
    let go = |path: &str| {
        let mut step = open();
        step.action.value = Some(format!("https://shop.test/{path}"));
        step
    };
    let close = merged("click", "button", "Close", json!({}));
    let radio = |customer| in_row("check", "radio", "Pick", customer, json!({}));
    for (what, steps) in [
        ("other commands", vec![write("Approve", "Alder"), write("Reject", "Fir")]),
        ("one row twice", vec![write("Remind", "Alder"), write("Remind", "Alder")]),
        ("more for the first", vec![write("Remind", "Alder"), button("Mark as urgent"), write("Remind", "Fir")]),
        ("other answers", vec![press("Review", "Alder"), button("Accept"), press("Review", "Fir"), button("Decline")]),
        (
            "other numbers",
            vec![press("Plan", "Alder"), button("Extend 7 days"), press("Plan", "Fir"), button("Extend 14 days")],
        ),
        (
            "other pages",
            vec![press("Pick", "Alder"), go("c/17"), button("Save"), press("Pick", "Fir"), go("c/18"), button("Save")],
        ),
        (
            "one is cleared",
            vec![
                press("Edit", "Alder"),
                fill("Note", "Late"),
                send("Saved"),
                press("Edit", "Fir"),
                fill("Note", ""),
                send("Saved"),
            ],
        ),
        (
            "more for the last",
            vec![press("Edit", "Alder"), button("Save"), close, press("Edit", "Fir"), button("Save"), button("Trash")],
        ),
        (
            "a purchase",
            vec![
                tick("Alder"),
                tick("Fir"),
                button("Add to cart"),
                merged("click", "button", "Pay", json!({ "once": true, "risk": "pay" })),
            ],
        ),
        ("only looking", vec![press("Expand", "Alder"), press("Expand", "Fir"), button("Save")]),
        ("no write", vec![tick("Alder"), tick("Fir"), merged("click", "button", "Compare", json!({}))]),
        ("two lists", vec![radio("Alder"), radio("Fir"), button("Transfer")]),
        ("one of them again", vec![write("Add", "Alder"), write("Add", "Fir"), write("Make leader", "Alder")]),
    ] {
        assert!(source(steps).repetition().is_none(), "{what}");
    }
}

#[test]
fn the_user_names_the_list_or_its_column_or_single_rows() {
    let steps = || source(vec![write("Remove", "Alder"), write("Remove", "Fir")]);
    let told = |told: &[(&str, &str)]| outline(&distill(steps(), Some(told), None));
    assert_eq!(told(&[("accounts", "AC-5; AC-3")]), "EachRow: Click “Remove” for {{row}} | accounts=AC-5; AC-3");
    assert_eq!(told(&[("one", "Fir")]), "Click “Remove” | Click “Remove” for {{one}} | one=Fir");

    let filters = steps().with_loop(&mut None, None).unwrap().likely_filters();
    assert_eq!(json!(filters), json!([{ "column": "Status", "value": "Unpaid" }]));
    let plan = distill(steps(), None, filters.into_iter().next());
    assert_eq!(json!(plan.row_loop.unwrap().filter), json!({ "column": "Status", "value": "{{status}}" }));
    assert_eq!(plan.params[0].default.as_deref(), Some("Unpaid"));
}

#[test]
fn a_filter_that_compares_is_refused_and_one_that_may_surprise_has_a_caveat() {
    let row = |name, fee| [press("Edit", name), fill("Fee", fee), send("Saved")];
    let with_filter = |column: &str, value: &str| {
        let filter = RowFilter { column: column.into(), value: value.into() };
        source([row("Alder", "5"), row("Fir", "7")].concat()).with_loop(&mut None, Some(filter))
    };
    for (column, value) in [("Status!", "Paid"), ("Status", "!Paid"), ("Total>", "5"), ("Status", "=Paid")] {
        assert!(with_filter(column, value).err().unwrap().message.contains("no comparison"), "{column}={value}");
    }
    let source = with_filter("State", "Unpaid").unwrap();
    assert_eq!(
        source.filter_caveats(&source.by_rules(None).unwrap().0),
        [
            "The recorded rows show no column “State”, only “Account”, “Name”, “Status”. Runs fail unless `tabtrace table` has it.",
            "The recorded rows got different values for fee. With --where, all rows get the one that a run is given."
        ]
    );
}

#[test]
fn a_callers_clicks_on_empty_boxes_select_rows() {
    let click = |customer| {
        let mut step = in_row("click", "checkbox", "Select", customer, json!({}));
        step.before.checked = Some(false);
        step
    };
    assert_eq!(source(vec![click("Alder"), click("Fir"), button("Archive")]).repetition().unwrap().joint_steps, 1);
}

#[test]
fn a_row_need_not_be_on_the_page_of_the_list_to_which_its_steps_lead_back() {
    let row = |customer: &str| {
        let mut step = write("Remind", customer);
        step.after.shown.push(customer.into());
        (step.after.url, step.before.url) = (step.at.clone(), step.at.clone());
        step
    };
    assert_eq!(distill(source(vec![row("Alder"), row("Birch")]), None, None).row_loop.unwrap().checks, []);
}

#[test]
fn a_write_that_is_final_ends_the_steps_for_the_selected_rows() {
    let mut add = button("Add to cart");
    add.request =
        Some(SentRequest { method: "POST".into(), url: "https://shop.test/cart".into(), ..SentRequest::default() });
    let plan = distill(source(vec![tick("Alder"), tick("Fir"), add, button("Check out")]), None, None);
    assert!(
        outline(&plan).ends_with("EachPage: Click “Add to cart” | Click “Check out” | rows=Alder; Fir"),
        "{}",
        outline(&plan)
    );
}

#[test]
fn a_click_is_left_out_only_if_it_turns_to_another_page_of_the_same_list() {
    for (label, from, to, is_turn) in [
        ("Next ›", "list", "list?page=2", true),
        ("3", "list/page/2?q=tea", "list/page/3?q=tea", true),
        ("Next page", "list?paged=1", "list?paged=2&sort=&state=open", true),
        ("Nächste Seite", "list", "list?page=2", true),
        ("Mehr laden", "list", "list", true),
        ("More", "list", "list", false),
        ("+3 more", "list", "list", false),
        ("더 보기", "list", "list", false),
        ("Show more options", "list", "list", false),
        ("Next week", "list", "list?start=2027-01-11", false),
        ("Next", "list?start=2027-01-04", "list?start=2027-01-11", false),
        ("2026", "list", "list?year=2026&page=1", false),
        ("Next", "signup/1", "signup/2", false),
        ("", "list", "list?page=2", false),
    ] {
        let mut click = link(from, to);
        click.action.target.as_mut().unwrap().name = label.into();
        assert_eq!(source(vec![click, write("Remove", "Fir")]).numbers.len() == 2, is_turn, "{label} to {to}");
    }
}

#[test]
fn a_short_name_that_is_typed_for_each_row_is_that_of_the_row() {
    let row = |name| [press("Edit", name), fill("Order no.", name), send("Saved")];
    let plan = distill(source([row("A7"), row("B2")].concat()), None, None);
    assert_eq!(plan.steps[2].actions[0].value(), "{{row}}");
}

#[test]
fn a_cell_that_a_loop_would_read_can_be_a_list_instead() {
    let row = |name, account| [press("Edit", name), fill("Payer", account), send("Saved")];
    let steps = source([row("Alder", "AC-5"), row("Fir", "AC-3")].concat());
    let plan = distill(steps, Some(&[("rows", "Alder; Fir"), ("payer", "AC-5; AC-3")]), None);
    assert!(
        outline(&plan).starts_with("EachRow: Click “Edit” for {{row}} | EachRow: Enter {{payer}}"),
        "{}",
        outline(&plan)
    );
    assert!(plan.params.iter().all(|param| param.list));
}

#[test]
fn a_row_keeps_only_the_checks_that_held_for_all_rows() {
    let row = |customer: &str, heading: &str| {
        let mut step = write("Remove", customer);
        step.after.alerts.push(heading.into());
        step.after.unshown.push(customer.into());
        (step.after.url, step.before.url) = (step.at.clone(), step.at.clone());
        step
    };
    let checks = |first, second| {
        json!(distill(source(vec![row("Alder", first), row("Fir", second)]), None, None).row_loop.unwrap().checks)
    };
    assert_eq!(checks("Removed Alder", "Removed Fir"), json!([{ "shows": "Removed {{row}}" }, { "gone": "{{row}}" }]));
    assert_eq!(checks("Owed a lot", "Owed little"), json!([{ "gone": "{{row}}" }]));
}

#[test]
fn ticked_rows_of_real_apps_are_a_loop_and_other_choices_are_not() {
    for (chore, rows) in [
        ("airflow-delete-variables", Some("trial_flag unused_path")),
        ("dokuwiki-delete-users", Some("nebula zenith")),
        ("phpmyadmin-drop-tables", Some("import_april old_labels")),
        ("kanboard-move-card", None),
        ("label-studio-annotate-task", None),
        ("phpmyadmin-edit-cell", None),
        ("phpmyadmin-insert-row", None),
        ("roundcube-file-messages", None),
    ] {
        let source = real_app_tests::source(chore);
        assert_eq!(source.repetition().map(|found| found.names.join(" ")).as_deref(), rows, "{chore}");
        let plan = distill(source, None, None);
        assert_eq!(plan.row_loop.is_some_and(|row_loop| !row_loop.checks.is_empty()), rows.is_some(), "{chore}");
    }
}

#[test]
fn a_loop_of_a_real_app_has_no_page_turn_and_no_parameter_for_a_toolbar_or_a_button() {
    for (chore, expected) in [
        (
            "gitea-close-issues",
            "EachRow: Click “{{row}}” | EachRow: Enter {{leave_comment}} in “Leave a comment” | \
             EachRow: Submit with “Close with Comment” | BetweenRows: Click “Issues 53” | \
             rows=Pump was moved; Boiler rattles | leave_comment=This has been mended.",
        ),
        (
            "redmine-delete-issues",
            "EachRow: Click “Actions” for {{row}} | EachRow: Click “Delete issue” | rows=Pump was moved; Boiler rattles",
        ),
        (
            "wordpress-trash-ticked",
            "EachRow: Turn on “Select {{row}}” | EachPage: Choose {{bulk_action}} in “Select bulk action” | \
             EachPage: Submit with “Apply” | rows=Pump was moved; Boiler needs a sign | bulk_action=Move to Trash",
        ),
    ] {
        assert_eq!(outline(&distill(real_app_tests::source(chore), None, None)), expected);
    }
}

#[test]
fn a_value_from_a_row_or_a_message_is_read_unless_the_user_wants_a_parameter() {
    let mut placed = button("Book");
    placed.after.headings.push("Booking BK-2291 is set for 9:30".into());
    let steps = || {
        source(vec![
            press("Edit", "Alder"),
            fill("Payer", "AC-5"),
            placed.clone(),
            fill("Note", "See BK-2291."),
            send("Saved"),
        ])
    };
    let plan = distill(steps(), None, None);
    assert_eq!(
        outline(&plan),
        "Read the value “payer” from “Account” for {{name}} | Click “Edit” for {{name}} | Enter {{payer}} in “Payer” | Click “Book” | \
         Read the value “note” from the page | Enter “See {{note}}.” in “Note” | Submit with “Go” | name=Alder"
    );
    assert_eq!(plan.steps[5].actions[0].pattern.as_deref(), Some("Booking {{note}} is set for *"));
    assert!(
        outline(&distill(steps(), Some(&[("account", "AC-5")]), None)).starts_with("Click “Edit” | Enter {{account}}")
    );
}

#[test]
fn what_the_user_typed_before_a_page_showed_it_is_not_read() {
    let steps = vec![fill("Code", "BK-2291"), send("BK-2291 was saved"), fill("Search", "BK-2291"), send("Found")];
    assert!(source(steps).merged_steps.iter().all(|step| step.read_text.is_none()));
}

#[test]
fn an_optional_choice_takes_the_step_that_opens_its_list_with_it() {
    let mut opener = merged("click", "button", "Priority", json!({}));
    opener.action.effect.opens = Some(Panel::Listbox);
    let mut source =
        source(vec![press("Edit", "Alder"), opener, merged("click", "option", "High", json!({})), send("Saved")]);
    source.optional = vec!["priority".into()];
    assert_eq!(json!(source.by_rules(None).unwrap().1.steps[2].only_if), json!({ "given": "priority" }));
    source.optional = vec!["name".into()];
    assert!(source.by_rules(None).unwrap_err().message.contains("name cannot be optional"));
}
