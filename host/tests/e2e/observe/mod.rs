//! Third-party agents and scripts in real Chromium, and the traces that they leave.

mod browser_use;
mod command;
mod harness;
mod node_client;
mod scripts;
mod steps;

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};

use crate::{
    agent::{FinishedRun, RunFixture},
    recording::Trace,
    support::{Output, Response, Site, installed},
};

fn program(name: &str) -> PathBuf {
    installed(&format!("host/tests/e2e/observe/programs/{name}"))
}

fn form() -> Site {
    let page = "<title>Order</title><h1>Order</h1><form action=/thanks>
        <label>Name <input id=name name=name></label> <label>Password <input id=password type=password></label>
        <label>Size <select id=size name=size><option value=s>Small<option value=m>Medium<option value=l>Large</select></label>
        <label><input id=gift type=checkbox> Gift</label> <label>Day <input id=day type=date></label>
        <label>Total <input id=total></label> <label>Photo <input id=photo type=file></label>
        <button type=button id=check onclick=\"console.error('Out of stock'); fetch('/stock')\">Check</button>
        <button id=send>Send</button></form><a href=/thanks target=_blank>Terms</a>";
    let stock = Response::html("No").status(500);
    Site::new().page("/", page).route("/stock", stock).page("/thanks", "<title>Thanks</title><h1>Thank you</h1>")
}

impl RunFixture {
    /// `tabtrace --json observe`, with the site's address in `SITE`.
    fn observer(&self, flags: &[&str], command: &[&str]) -> Command {
        let mut observer =
            self.home.command(&[&["--json", "observe", "--task", "Order it"], flags, &["--"], command].concat());
        observer.env("SITE", self.url(""));
        observer
    }

    /// Observes Playwright code, which has `page`, `site` and `report`.
    fn playwright(&self, flags: &[&str], code: &str) -> Command {
        self.observer(flags, &["node", program("playwright.mjs").to_str().unwrap(), code])
    }

    #[track_caller]
    fn observe(&self, flags: &[&str], code: &str) -> FinishedRun {
        self.ran(Output::of(&mut self.playwright(flags, code)))
    }
}

/// Each step in words after its actor, without addresses.
fn steps_of(trace: &Trace) -> Vec<String> {
    let steps = trace.0.iter().filter(|event| event.data.contains_key("target") || event.kind == "command");
    let mut steps: Vec<_> = steps.rev().collect();
    // A loaded machine can end a step in the middle of the typing.
    steps.dedup_by(|a, b| {
        a.kind == "type" && b.kind == "type" && a.data["target"]["selector"] == b.data["target"]["selector"]
    });
    let line = |event: &tabtrace_schema::Event| {
        format!("{}: {}", json!(event.actor).as_str().unwrap(), event.in_words().split(" “http").next().unwrap())
    };
    steps.into_iter().rev().map(line).collect()
}

#[track_caller]
fn assert_no_user_steps(trace: &Trace) {
    let by_user: Vec<_> =
        trace.0.iter().filter(|event| json!(event.actor) == "human").map(|event| event.in_words()).collect();
    assert!(by_user.is_empty(), "{by_user:?} are attributed to the user");
}

fn report_of(result: &Value) -> String {
    fs::read_to_string(result["report_path"].as_str().unwrap()).unwrap()
}
