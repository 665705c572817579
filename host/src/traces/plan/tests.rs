use serde_json::{Value, json};

use super::*;

/// Each line is an id, a type, the envelope's other fields, and the data. They are 100 ms apart.
fn plan(lines: &[(&str, &str, Value, Value)]) -> ReplayPlan {
    let mut planner = Planner::default();
    for (at, (id, kind, envelope, data)) in lines.iter().enumerate() {
        let ts = tabtrace_schema::Timestamp(100 * at as i64);
        let mut event = json!({ "v": 1, "session_id": "s", "id": id, "seq": at, "ts": ts, "type": kind, "actor": "human", "tab": 1, "data": data });
        event.as_object_mut().unwrap().extend(envelope.as_object().cloned().unwrap_or_default());
        let event: Event = serde_json::from_value(event).unwrap();
        assert!(event.payload().is_some(), "{event:?}");
        planner.add(&event);
    }
    planner.finish()
}

fn words(plan: &ReplayPlan) -> Vec<&str> {
    plan.performed().map(|step| step.words.as_str()).collect()
}

fn nav(to: &str, trigger: &str) -> Value {
    json!({ "from": null, "to": format!("https://a.test{to}"), "trigger": trigger })
}

fn start() -> (&'static str, &'static str, Value, Value) {
    ("start", "nav", json!({}), nav("/", "start"))
}

fn target(role: &str, name: &str) -> Value {
    json!({ "role": role, "name": name, "selector": format!("#{name}"), "tag": "input" })
}

fn click(name: &str) -> Value {
    json!({ "target": target("button", name), "text": name, "button": "left", "count": 1 })
}

fn typed(name: &str, value: &str, source: &str) -> Value {
    json!({ "target": target("textbox", name), "value": value, "redacted": value == "[REDACTED]", "source": source })
}

fn command(name: &str, arguments: Value, outcome: &str) -> Value {
    json!({ "command": { "name": name, "arguments": arguments, "duration_ms": 1, "outcome": outcome } })
}

#[test]
fn what_follows_from_a_step_is_not_done_again() {
    let chosen = json!({ "target": target("combobox", "City"), "value": "1", "text": "Oslo", "redacted": false });
    let plan = plan(&[
        start(),
        ("a", "type", json!({}), typed("Name", "Ad", "keyboard")),
        ("b", "type", json!({}), typed("Name", "Ada", "keyboard")),
        ("c", "type", json!({ "actor": "page" }), typed("Slug", "ada", "script")),
        ("d", "click", json!({}), click("14")),
        ("e", "type", json!({}), typed("Date", "14 May", "picker")),
        ("f", "click", json!({}), click("Oslo")),
        ("g", "select", json!({}), chosen.clone()),
        ("h", "click", json!({}), click("More")),
        ("i", "select", json!({}), chosen),
        ("j", "click", json!({}), click("Save")),
        ("k", "submit", json!({ "step": "j" }), json!({ "target": target("form", ""), "text": "Save" })),
        ("l", "nav", json!({ "step": "k" }), nav("/done", "form_submit")),
        ("m", "nav", json!({ "actor": "page" }), nav("/later", "redirect")),
    ]);
    let expected = [
        "Opened https://a.test/",
        "Typed “Ada” into “Name”",
        "Clicked the “14” button",
        "Clicked the “Oslo” button",
        "Clicked the “More” button",
        "Chose “Oslo” in “City”",
        "Clicked the “Save” button",
    ];
    assert_eq!(words(&plan), expected);
    assert_eq!(plan.steps[6].effects.arrival.as_deref(), Some("https://a.test/done"));
}

#[test]
fn a_cancelled_command_is_no_step() {
    let attempt = |outcome| command("click", json!({ "selector": "#pay" }), outcome);
    let steps_with = |outcome| plan(&[start(), ("a", "command", json!({ "actor": "client" }), attempt(outcome))]).steps;
    assert_eq!((steps_with("target_disabled").len(), steps_with("cancelled").len()), (2, 1));
}

#[test]
fn the_page_that_happened_to_be_open_is_left_out() {
    let plan = plan(&[
        start(),
        ("a", "nav", json!({}), nav("/one", "typed")),
        ("b", "nav", json!({}), nav("/two", "typed")),
        ("c", "nav", json!({}), nav("/one", "back_forward")),
        ("d", "nav", json!({}), nav("/two", "back_forward")),
        ("e", "nav", json!({}), nav("/", "back_forward")),
        ("f", "nav", json!({}), nav("/", "reload")),
    ]);
    let acts: Vec<_> = plan.steps.iter().map(|step| &step.act).collect();
    use ReplayAction::*;
    assert!(
        matches!(
            acts[..],
            [Navigate(_), Navigate(_), Traverse { by: -1, .. }, Traverse { by: 1, .. }, Navigate(_), Reload]
        ),
        "{acts:?}"
    );
    assert_eq!(words(&self::plan(&[start()])), ["Opened https://a.test/"]);
}

#[test]
fn tabs_and_dialogs_belong_to_the_step_that_opened_them() {
    let mut elsewhere = click("Pay");
    elsewhere["before"] = json!({ "url": "https://b.test/", "title": "" });
    let plan = plan(&[
        start(),
        ("a", "click", json!({}), click("Lookup")),
        (
            "b",
            "dialog",
            json!({ "actor": "page" }),
            json!({ "kind": "prompt", "message": "PIN?", "accepted": true, "response": "[REDACTED]" }),
        ),
        ("c", "tab_open", json!({ "tab": 2, "step": "a" }), json!({ "url": "", "opener": 1 })),
        ("d", "nav", json!({ "tab": 2, "step": "a" }), nav("/pick", "link")),
        ("e", "click", json!({ "tab": 2 }), click("Pick")),
        ("f", "tab_close", json!({ "tab": 2, "step": "e" }), json!({})),
        ("g", "click", json!({ "tab": 3 }), elsewhere),
        ("h", "tab_close", json!({ "tab": 3 }), json!({})),
    ]);
    let tabs: Vec<_> = plan.steps.iter().map(|step| step.tab).collect();
    assert_eq!(tabs, [1, 1, 2, 3, 3, 3]);
    assert_eq!(words(&plan)[3..], ["Opened https://b.test/", "Clicked the “Pay” button", "Closed tab 3"]);
    let lookup = &plan.steps[1].effects;
    assert_eq!((&lookup.opens, &lookup.arrival), (&vec![2], &None));
    assert_eq!(lookup.dialogs[0].text, Some(Text::Secret("ANSWER".into())));
    assert!(plan.steps[2].effects.closes);
}

#[test]
fn a_secret_is_named_for_its_field_and_anew_after_a_submission() {
    let plan = plan(&[
        start(),
        ("a", "type", json!({}), typed("Password", "[REDACTED]", "keyboard")),
        ("b", "click", json!({}), click("Show")),
        ("c", "type", json!({}), typed("Password", "[REDACTED]", "keyboard")),
        ("d", "submit", json!({}), json!({ "target": target("form", ""), "text": "" })),
        ("e", "click", json!({}), click("Retry")),
        ("f", "type", json!({}), typed("Password", "[REDACTED]", "keyboard")),
        ("g", "type", json!({}), typed("Note", "My key is [REDACTED].", "paste")),
        ("h", "nav", json!({}), nav("/reset?token=[REDACTED]", "typed")),
        ("i", "upload", json!({}), json!({ "target": target("button", "File"), "files": ["../../cv.pdf"] })),
    ]);
    let needed: Vec<_> = plan.steps.iter().flat_map(ReplayStep::secrets).collect();
    assert_eq!(needed, ["PASSWORD", "PASSWORD", "PASSWORD_2", "NOTE", "URL"]);
    assert_eq!(plan.secrets[0].purpose, "the field “Password”");
    assert_eq!(plan.steps.last().unwrap().uploads(), ["cv.pdf"]);
}

#[test]
fn a_callers_failures_are_kept_apart_and_its_code_is_not_run() {
    let client = || json!({ "actor": "client" });
    let plan = plan(&[
        ("a", "command", client(), command("navigate", json!({ "url": "a.test" }), "ok")),
        ("b", "nav", json!({ "step": "a" }), nav("/", "typed")),
        ("c", "command", client(), command("evaluate", json!({ "code": "1" }), "ok")),
        ("d", "command", client(), command("click", json!({ "selector": "#gone" }), "target_not_found")),
        ("e", "command", client(), command("click", json!({ "selector": "e4" }), "stale_ref")),
        ("f", "click", client(), click("Save")),
        ("g", "page_error", json!({ "step": "f" }), json!({ "message": "Oops" })),
    ]);
    assert_eq!(words(&plan), ["Ran navigate “a.test”", "Clicked the “Save” button"]);
    assert!(matches!(&plan.steps[0].act, ReplayAction::Navigate(Text::Plain(url)) if url == "https://a.test/"));
    assert!(matches!(
        [&plan.steps[1].act, &plan.steps[2].act],
        [ReplayAction::Attempt { .. }, ReplayAction::Unknown(_)]
    ));
    assert_eq!(plan.steps.iter().map(ReplayStep::has_failed).collect::<Vec<_>>(), [false, true, true, true]);
    assert_eq!(plan.steps[3].effects.errors, ["Page error: Oops"]);
    assert_eq!(plan.caveats, ["After step 1: A caller ran code, which a replay does not do."]);
}
