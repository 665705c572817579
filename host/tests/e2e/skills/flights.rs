//! One untidy flight search, distilled by rules and by a model.

use std::{fs, path::Path};

use serde_json::{Value, json};

use super::{assert_valid, each};
use crate::{
    agent::{PASSWORD, RunFixture},
    support::{
        Output, Site,
        model::{Model, ModelReply, ModelRequest, call},
    },
};

const RESULTS: &str = "<meta charset=utf-8><main><h1></h1><p>From €89</p></main><script>
    const asked = new URLSearchParams(location.search);
    document.querySelector('h1').textContent = `Flights from ${asked.get('from')} to ${asked.get('to')}`</script>";

fn recorded() -> RunFixture {
    let site = Site::new().page("/", include_str!("pages/flights.html")).page("/flights", RESULTS);
    let b = RunFixture::on(site.page("/session", "").page("/help", "<h1>Help</h1>"));
    b.record("Search flights", &b.url("/"), |tab| {
        tab.click("text=Help");
        tab.wait_for_url("/help");
        tab.go(-1);
        tab.fill("[name=email]", "pilot@air.example");
        tab.fill("[name=password]", PASSWORD);
        tab.click("#login button");
        tab.wait_for("!trip.hidden");
        tab.fill("[name=from]", "ber");
        tab.click("text=Bern (BRN)");
        tab.fill("[name=to]", "lis");
        tab.click("text=Lisbon (LIS)");
        tab.click("[name=direct]");
        tab.click("[name=from]");
        tab.press("Control+a");
        tab.type_text("berl");
        tab.click("text=Berlin (BER)");
        tab.click("[name=day]");
        tab.click("[data-by='1']");
        tab.click("#days :nth-child(14)");
        tab.click("[name=direct]");
        tab.click("text=Search flights");
        tab.wait_for_text("Flights from Berlin");
    });
    b
}

fn last_search(b: &RunFixture) -> String {
    b.site.requests().into_iter().rfind(|request| request.path == "/flights").unwrap().query
}

#[test]
fn the_rules_keep_what_was_meant_and_the_skill_runs_with_other_values() {
    let b = recorded();
    let skill = b.distill();
    assert_eq!(
        each(&skill["steps"], "intent")[1..],
        [
            "Sign in",
            "Choose {{to}} in “To”",
            "Choose {{from}} in “From”",
            "Pick the date {{departure}} in “Departure”",
            "Submit with “Search flights”"
        ]
    );
    assert_eq!(each(&skill["params"], "name"), ["email", "password", "to", "from", "departure"]);
    assert_eq!(
        each(&skill["params"], "example"),
        ["pilot@air.example", "(secret)", "Lisbon (LIS)", "Berlin (BER)", "2031-02-14"]
    );
    assert_eq!(
        skill["checks"],
        json!(["url /flights?from={{from}}&to={{to}}&day={{departure}}", "text Flights from {{from}} to {{to}}"])
    );
    assert_eq!(skill["distiller"], "rules");
    let folder = Path::new(skill["path"].as_str().unwrap());
    assert_valid(folder);
    let manual = fs::read_to_string(folder.join("SKILL.md")).unwrap();
    let pictures: Vec<_> =
        fs::read_dir(folder.join("screenshots")).unwrap().map(|file| file.unwrap().file_name()).collect();
    assert!(
        (2..=6).contains(&pictures.len()) && pictures.iter().all(|name| manual.contains(name.to_str().unwrap())),
        "{manual}"
    );
    assert!(!manual.contains("Bern") && !manual.contains("Direct") && !manual.contains("Help"), "{manual}");

    let run = |from: &str, flags: &[&str]| {
        b.run_skill(
            &[&["search-flights", "--param", from, "--param", "to=Oslo", "--param", "departure=3 April 2031"], flags]
                .concat(),
        )
    };
    let logins = || {
        b.site
            .requests()
            .into_iter()
            .filter(|request| request.path == "/session")
            .map(|request| request.body)
            .collect::<Vec<_>>()
    };
    let ran = run("from=Paris", &["--signed-in"]);
    assert_eq!(
        ran.assert(0, "checks_passed").result["extracted_data"]["result"],
        "# Flights from Paris (CDG) to Oslo (OSL)\nFrom €89"
    );
    assert_eq!(
        (last_search(&b).as_str(), logins().len()),
        ("from=Paris+%28CDG%29&to=Oslo+%28OSL%29&day=2031-04-03", 1)
    );

    b.sign_out(&b.url(""));
    run("from=London", &["--signed-in"]).assert(1, "login_required");
    run("from=London", &["--param", "email=crew@air.example", "--secret", "password=SHOP_PASSWORD"])
        .assert(0, "checks_passed");
    assert_eq!(logins()[1..], [format!("email=crew%40air.example&password={PASSWORD}")]);
    run("from=Ber", &["--signed-in", "--timeout", "1000"])
        .assert(1, "page_changed")
        .assert_says("The suggestion \"Ber\"");
    assert!(last_search(&b).starts_with("from=London"));
    assert!(b.home.files_holding(PASSWORD).is_empty());
}

/// Looks at a picture and at the login's requests, leaves out the corrected city's correction, and mends that when told.
fn write_plan_after_a_correction(seen: &ModelRequest) -> ModelReply {
    let lines = seen.text.split_once("<steps>\n").unwrap().1.split_once("\n</steps>").unwrap().0.lines();
    let steps: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let step = |key: &str, text: &str| steps.iter().rfind(|step| step[key] == text).unwrap()["step"].clone();
    let [user, password, button] = ["E-mail", "Password", "Sign in"].map(|element| step("element", element));
    let [wrong, to, from, day] =
        ["Bern (BRN)", "Lisbon (LIS)", "Berlin (BER)", "2031-02-14"].map(|value| step("value", value));
    let (cities, origin) = match seen.turn {
        0 => {
            return ModelReply::Calls(vec![
                ("screenshot", json!({ "step": day })),
                ("traffic", json!({ "step": button })),
            ]);
        }
        1 => (json!([wrong, to]), json!({ "name": "origin", "step": wrong, "example": "Bern (BRN)" })),
        _ => (json!([to, from]), json!({ "name": "origin", "step": from, "example": "Berlin (BER)" })),
    };
    call(
        "write_plan",
        json!({
            "name": "find-flights",
            "description": "Searches Skylark for flights. Use it when asked for a flight between two cities on a day.",
            "preconditions": ["A Skylark account"],
            "params": [
                { "name": "account", "step": user, "example": "pilot@air.example" },
                { "name": "account_password", "step": password },
                origin,
                { "name": "destination", "step": to, "example": "Lisbon (LIS)" },
                { "name": "day", "step": day, "example": "2031-02-14" },
            ],
            "intents": [
                { "intent": "Open Skylark", "steps": [1] },
                { "intent": "Sign in", "steps": [user, password, button], "login": true },
                { "intent": "Fly from {{origin}} to {{destination}}", "steps": cities },
                { "intent": "Search for {{day}}", "steps": [day, step("element", "Search flights")] },
            ],
            "reads": { "fare": "main p" },
        }),
    )
}

#[test]
fn a_model_looks_closer_is_told_its_fault_and_names_the_parameters() {
    let (b, model) = (recorded(), Model::new(write_plan_after_a_correction));
    let source = b.home.json(&["show", "last"])["session"]["session_id"].as_str().unwrap().to_owned();
    let skill = Output::of(&mut b.command(&model, &["skill", "distill", "last", "-o", "find-flights"])).json();
    let asked = model.requests();
    assert!(asked.len() == 3 && !asked[0].text.contains("/session"), "{skill}");
    assert!(asked[1].has_new_picture && asked[1].latest.contains("/session"), "{}", asked[1].latest);
    assert!(asked[2].latest.contains("was corrected by step"), "{}", asked[2].latest);
    assert!(asked.iter().all(|seen| !seen.request.to_string().contains(PASSWORD)));
    assert_eq!(each(&skill["params"], "name"), ["account", "account_password", "destination", "origin", "day"]);
    assert_eq!(
        each(&skill["steps"], "intent"),
        ["Open Skylark", "Sign in", "Fly from {{origin}} to {{destination}}", "Search for {{day}}"]
    );
    assert_eq!(skill["distiller"], "claude-sonnet-5-6");
    assert_valid(Path::new(skill["path"].as_str().unwrap()));

    let values = ["--param", "origin=Bern", "--param", "destination=Oslo Torp", "--param", "day=2030-12-01"];
    let ran = b.run_skill(&[&["./find-flights", "--signed-in"], &values[..]].concat());
    assert_eq!(ran.assert(0, "checks_passed").result["extracted_data"], json!({ "fare": "From €89" }));
    assert_eq!(last_search(&b), "from=Bern+%28BRN%29&to=Oslo+Torp+%28TRF%29&day=2030-12-01");

    let stubborn = Model::new(|_| {
        call("write_plan", json!({ "name": "x", "description": "X", "intents": [{ "intent": "X", "steps": [99] }] }))
    });
    let refused = Output::of(&mut b.command(&stubborn, &["skill", "distill", &source])).json();
    assert!(
        refused["code"] == "model_failed" && refused["error"].as_str().unwrap().contains("no step 99"),
        "{refused}"
    );
    assert_eq!(each(&b.home.json(&["skill", "list"])["skills"], "name"), ["find-flights"]);
}
