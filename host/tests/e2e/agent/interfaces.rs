//! Runs over REST and MCP, which have only the stored key.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use super::{RunFixture, find_cheapest_kettle, shop};
use crate::support::{
    BrowserOptions, Mcp, Output, Rest, Site,
    model::{KEY, Model, ModelReply, done},
};

#[test]
fn rest_and_mcp_start_follow_and_cancel() {
    let (b, model) = (
        RunFixture::of(""),
        Model::new(
            |seen| if seen.text.contains("Task: Hang") { ModelReply::Nothing } else { find_cheapest_kettle(seen) },
        ),
    );
    let (rest, mcp) = (Rest::of(&b.home), Mcp::start(&b.home, &[]));
    b.log_in(&model);
    assert_eq!(
        rest.post("/run", json!({ "task": "Find it", "url": shop(), "expect_data": ["price=48"] }))["status"],
        "passed"
    );
    let id = rest.post("/runs", json!({ "task": "Find it", "url": shop() }))["session_id"].as_str().unwrap().to_owned();
    assert_eq!(rest.get(&format!("/runs/{id}?wait=50000"))["result"]["extracted_data"]["price"], 48.0);
    rest.post("/runs", json!({ "task": "Hang" }));
    assert_eq!(rest.post("/runs/last/cancel", Value::Null)["result"]["reason"], "user_stop");

    mcp.text("run_start", json!({ "task": "Find it", "url": shop() }));
    assert!(mcp.text("run_status", json!({ "id": "last" })).contains("Whistling kettle"));
    mcp.text("run_start", json!({ "task": "Hang" }));
    assert!(mcp.text("run_cancel", json!({ "id": "last" })).contains("user_stop"));
}

#[test]
fn a_caller_cannot_approve_raise_a_budget_or_name_a_secret_or_an_endpoint() {
    let b = RunFixture::start(Site::new(), BrowserOptions { own: true, ..Default::default() });
    let rest = Rest::of(&b.home);
    for (field, value, code) in [
        ("yes", json!(true), "not_permitted"),
        ("max_cost_usd", json!(50), "not_permitted"),
        ("secret", json!(["A=HOME"]), "invalid_input"),
        ("shell", json!({ "variables": {} }), "invalid_input"),
        ("audit", json!("folder"), "invalid_input"),
    ] {
        assert_eq!(rest.call("POST", "/runs", json!({ "task": "Go", field: value })).json()["code"], code, "{field}");
    }
    assert_eq!(b.home.json(&["list"])["sessions"], json!([]));
}

#[test]
fn the_stored_key_is_the_owners_and_goes_only_to_its_endpoint() {
    let (b, stored, other) = (RunFixture::of(""), Model::new(|_| done("Stored")), Model::new(|_| done("Other")));
    fs::write(b.home.scratch("key"), format!("\u{feff}{KEY}\r\n")).unwrap();
    let logged_in = Output::of(
        b.home.command(&["login", "--base-url", &stored.url]).stdin(fs::File::open(b.home.scratch("key")).unwrap()),
    );
    assert!(logged_in.code == 0 && !logged_in.stdout.contains(KEY), "{logged_in:?}");
    let files = b.home.files_holding(KEY);
    assert!(files.len() == 1 && files[0].metadata().unwrap().permissions().mode() & 0o777 == 0o600);
    b.ran(b.home.run(&["--json", "run", "Go"])).assert_says("Stored");
    b.ran(Output::of(b.home.command(&["--json", "run", "Go"]).env("ANTHROPIC_BASE_URL", &other.url)))
        .assert(4, "model_key_refused");
    assert_eq!(other.last().key, None);
    b.home.json(&["logout"]);
    assert!(b.home.files_holding(KEY).is_empty() && b.home.run(&["login"]).code == 2);
}
