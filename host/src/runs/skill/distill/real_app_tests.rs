//! Distills recordings of real apps, from `scripts/bench chores --keep`. Their GET requests, headers, console lines and
//! screenshots were removed.

use serde_json::{Value, json};

use super::{Source, Varying};
use crate::{runs::skill::plan::SkillPlan, traces::plan::ReplayAction};

pub(super) fn source(chore: &str) -> Source {
    let path = format!("{}/tests/fixtures/chores/{chore}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    Source::of(chore, text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()).unwrap()
}

fn told(chore: &str, name: &str, value: &str) -> SkillPlan {
    source(chore)
        .by_rules(Some(&[Varying { name: name.into(), value: value.into(), step: None, optional: false }]))
        .unwrap()
        .1
}

#[test]
fn what_was_typed_or_chosen_among_data_is_found_and_no_command_is() {
    for (chore, expected) in [
        ("airflow-delete-variables", "first_key=trial_flag second_key=unused_path"),
        ("airflow-resize-pool", "item=scanners slots=6"),
        ("dokuwiki-delete-users", "first_user=nebula second_user=zenith"),
        ("gitea-create-repository", "owner=lighthouse repository_name=weather-log description=Readings from the roof"),
        ("jupyterlab-delete-files", "first_item=run-3.log second_item=run-4.log"),
        ("jupyterlab-move-file", "item=counts-june.csv destination=archive"),
        ("kanboard-move-card", "first_item=Orchard second_item=Net the cherry trees destination=Work in progress"),
        ("label-studio-delete-project", "item=Pilot batch"),
        ("label-studio-annotate-task", "first_item=Hotel reviews second_item=Lovely sea view choice=Praise"),
        ("phpmyadmin-drop-tables", "first_table=import_april second_table=old_labels submit_mult=Drop"),
        ("phpmyadmin-edit-cell", "table=shop_items item=Tote bag text=12.50"),
        ("phpmyadmin-insert-row", "table=exhibits code=EX-204 title=Pocket sundial material=wood"),
        ("roundcube-create-folder", "folder_name=Pantomime folder_properties=Productions"),
        (
            "roundcube-file-messages",
            "first_item=Invoice for the posters second_item=Invoice for the stage floor third_item=Invoices",
        ),
        ("wordpress-answer-comment", "author=Sample Visitor comment=In the middle of February."),
    ] {
        let params = source(chore).by_rules(None).unwrap().1.params;
        let found: Vec<_> =
            params.iter().map(|param| format!("{}={}", param.name, param.example.as_ref().unwrap())).collect();
        assert_eq!(found.join(" "), expected, "{chore}");
    }
}

#[test]
fn a_told_value_is_bound_in_the_step_that_chose_it_and_nowhere_else() {
    for (chore, value, intent, item) in [
        ("airflow-resize-pool", "scanners", "Click “Edit Pool” for {{x}}", "{{x}} (*"),
        ("label-studio-annotate-task", "Praise", "Click “{{x}}”", "{{x}}"),
        ("node-red-schedule-timer", "Frost check", "Click “{{x}}”", "{{x}}"),
        ("phpmyadmin-drop-tables", "old_labels", "Turn on the checkbox for {{x}}", "{{x}}"),
    ] {
        let plan = told(chore, "x", value);
        let bound = plan.steps.iter().filter(|step| step.actions.iter().any(|action| !action.params().is_empty()));
        let bound: Vec<_> =
            bound.map(|step| json!([step.intent, step.actions[0].target.as_ref().unwrap().item])).collect();
        assert_eq!(bound, [json!([intent, item])], "{chore}");
    }
}

#[test]
fn the_checks_name_the_write_that_matters_and_what_became_of_the_value() {
    let checks = |chore, value| -> Value { json!(told(chore, "x", value).checks) };
    assert_eq!(
        checks("jupyterlab-move-file", "counts-june.csv"),
        json!([{ "request": "PATCH /api/contents/{{x}}" }, { "used": "{{x}}" }])
    );
    assert_eq!(
        checks("dokuwiki-delete-users", "zenith"),
        json!([{ "request": "POST /doku.php" }, { "shows": "* users deleted." }, { "gone": "{{x}}" }])
    );
    assert_eq!(
        checks("node-red-schedule-timer", "trees/frost"),
        json!([{ "request": "POST /flows" }, { "shows": "Successfully deployed" }, { "sent": "{{x}}" }])
    );
}

#[test]
fn what_a_page_writes_as_it_opens_is_not_expected_of_a_run() {
    let plan = told("label-studio-delete-project", "x", "Pilot batch");
    assert_eq!(json!(plan.steps[1].checks), json!([{ "url": "/projects/*/data" }]));
    let plan = told("jupyterlab-delete-files", "x", "run-3.log");
    assert_eq!(json!(plan.checks[0]), json!({ "request": "DELETE /api/contents/{{x}}" }));
}

#[test]
fn a_target_that_needs_no_row_is_not_held_to_the_times_and_sizes_beside_it() {
    for (chore, role) in [("jupyterlab-rename-file", "textbox"), ("roundcube-discard-message", "link")] {
        let steps = source(chore).recorded.steps;
        let context = steps.iter().find_map(|step| match &step.act {
            ReplayAction::On(target, _) if target.role == role => Some(&target.context),
            _ => None,
        });
        assert_eq!(context, Some(&None), "{chore}");
    }
}

#[test]
fn a_value_that_the_recording_lacks_is_refused_with_the_nearest() {
    let wanted = [Varying { name: "user".into(), value: "zenit".into(), step: None, optional: false }];
    let error = source("dokuwiki-delete-users").by_rules(Some(&wanted)).unwrap_err();
    assert!(error.message.contains("the nearest are “zenith”"), "{error}");
}
