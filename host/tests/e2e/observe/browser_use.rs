//! The real Browser Use in the sample shop, with a script in place of its model.

use std::net::TcpListener;

use axum::{Json, Router, extract::DefaultBodyLimit, routing::post};
use serde_json::{Value, json};

use super::{assert_no_user_steps, program, report_of, steps_of};
use crate::{
    agent::PASSWORD,
    recording::Trace,
    support::{Output, TestHome, block_on, installed},
};

/// Each is an action, a part of its element's line, or of one before it, in Browser Use's view of the page, and a text.
const PLAN: &[(&str, &str, &str)] = &[
    ("click", "id=sign-in", ""),
    ("input", "id=email", "ada@shop.example"),
    ("input", "type=password", PASSWORD),
    ("click", "id=login-button", ""),
    ("click", "Whistling kettle", ""),
    ("click", "id=cart-link", ""),
    ("click", "id=checkout-link", ""),
    ("input", "id=name", "Ada"),
    ("input", "id=address", "1 Way"),
    ("select_dropdown", "id=country", "Japan"),
    ("input", "id=card-number", "4242424242424242"),
    ("input", "id=expiry", "08/30"),
    ("input", "id=cvc", "737"),
    ("click", "id=place-order", ""),
];
const MEMORY: &str = "Actions taken: ";

/// The line of the first element from that part on.
fn element<'a>(page: &'a str, part: &str) -> Option<&'a str> {
    page.lines().skip_while(|line| !line.contains(part)).find(|line| line.contains("]<"))
}

/// The model keeps no state: how far it has come is in the memory that Browser Use shows it again.
fn decide(prompt: &str) -> Value {
    let (history, page) = prompt.rsplit_once("<browser_state>").unwrap();
    let taken = history.rsplit_once(MEMORY).map_or(0, |(_, rest)| rest[..2].parse().unwrap());
    let action = match PLAN.get(taken) {
        None => page.contains("Thank you").then(|| json!({ "done": { "text": "Ordered", "success": true } })),
        Some(&(name, part, text)) => element(page, part).map(|line| {
            let index: u64 = line.split("]<").next().unwrap().rsplit('[').next().unwrap().parse().unwrap();
            json!({ name: if text.is_empty() { json!({ "index": index }) } else { json!({ "index": index, "text": text }) } })
        }),
    };
    let memory = format!("{MEMORY}{:02}", taken + usize::from(action.is_some()));
    let action = action.unwrap_or(json!({ "wait": { "seconds": 1 } }));
    json!({ "thinking": "", "evaluation_previous_goal": "", "memory": memory, "next_goal": "", "action": [action] })
}

async fn complete(Json(request): Json<Value>) -> Json<Value> {
    let mut prompt = String::new();
    for content in request["messages"].as_array().unwrap()[1..].iter().map(|message| &message["content"]) {
        let parts = content.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str());
        prompt.extend(parts.chain(content.as_str()));
    }
    let message = json!({ "role": "assistant", "content": decide(&prompt).to_string() });
    let choice = json!({ "index": 0, "message": message, "finish_reason": "stop" });
    Json(json!({ "id": "1", "object": "chat.completion", "created": 0, "model": "scripted", "choices": [choice] }))
}

#[test]
fn browser_use_buys_a_kettle_and_a_wrong_check_fails_beside_its_actions() {
    let (home, shop) = (TestHome::new(), block_on(tabtrace::interfaces::demo::shop::serve()).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let model = format!("http://{}/v1", listener.local_addr().unwrap());
    let router = Router::new().route("/v1/chat/completions", post(complete)).layer(DefaultBodyLimit::max(32 << 20));
    block_on(async {
        drop(tokio::spawn(axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).into_future()))
    });

    let task = format!("Buy the whistling kettle at {shop}");
    let mut observer =
        home.command(&["--json", "observe", "--task", &task, "--expect-text", "Thank you", "--expect-title", "Refund"]);
    // Browser Use draws its logo, from its own server, on a blank tab.
    observer.args([
        "--chrome-flag",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--chrome-flag",
        "--no-proxy-server",
    ]);
    observer.args(["--chrome-flag", "--window-size=1280,1400", "--chrome-flag", "--allow-pre-commit-input"]);
    observer.arg("--").arg(installed("target/browser-use/bin/python")).arg(program("shopper.py")).arg(&task);
    observer.envs(
        ["ANONYMIZED_TELEMETRY", "BROWSER_USE_CLOUD_SYNC", "BROWSER_USE_VERSION_CHECK"].map(|name| (name, "false")),
    );
    let output = Output::of(observer.env("MODEL_URL", model).env("MODEL_KEY", "dummy"));
    let result = output.json();
    assert!(
        output.code == 1 && result["reason"] == "check_failed" && result["exit_code"] == 0,
        "{}\n{result}",
        output.stderr
    );

    let trace = Trace::checked(home.export("last"));
    assert_eq!(trace.each("final_check", "/kind"), json!(["title", "text"]));
    assert_eq!(trace.each("final_check", "/passed"), json!([false, true]));
    let (steps, report) = (steps_of(&trace), report_of(&result));
    let mut rest = steps.iter();
    for words in [
        "Ran navigate",
        "Clicked the “Sign in” link",
        "Typed “ada@shop.example” into “E-mail”",
        "Typed a secret into “Password”",
        "Clicked the “Add to cart” button",
        "Typed “Ada” into “Full name”",
        "Chose “Japan” in “Country”",
        "Typed a secret into “Card number”",
        "Clicked the “Place order” button",
    ] {
        assert!(
            rest.any(|step| *step == format!("client: {words}")) && report.contains(words),
            "no {words} in {steps:#?}"
        );
    }
    assert!(report.contains("Every action ran, but the result is not the one that was asked for."));
    assert_no_user_steps(&trace);
    assert!(
        [PASSWORD, "4242424242424242"]
            .iter()
            .all(|secret| home.files_holding(secret).is_empty() && !report.contains(secret))
    );
}
