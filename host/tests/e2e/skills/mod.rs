//! Skills: recorded with real input, distilled, and run again in real Chromium.

mod changes;
mod flights;
mod folders;
mod interfaces;
mod jobs;
mod loops;
mod means;
mod repairs;
mod rows;
mod safety;
mod values;

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    agent::{FinishedRun, PASSWORD, RunFixture},
    support::{BrowserOptions, Output, Response, Site, Tab, installed},
};

const STORE: &str = include_str!("pages/store.html");

impl RunFixture {
    /// What `chore` does in a tab at this address, which is closed afterwards.
    fn record(&self, task: &str, url: &str, chore: impl FnOnce(&Tab)) {
        let tab = self.browser.new_tab(url);
        self.home.json(&["record", "start", "--no-video", "--task", task]);
        chore(&tab);
        self.home.json(&["record", "stop"]);
        tab.close();
    }

    fn last_recording(&self) -> String {
        self.home.json(&["skill", "review", "last"])["session_id"].as_str().unwrap().into()
    }

    #[track_caller]
    fn replay(&self, id: &str, flags: &[&str]) -> FinishedRun {
        self.ran(self.home.run(&[&["--json", "replay", id], flags].concat()))
    }

    /// From the last recording, with no key.
    #[track_caller]
    fn distill(&self) -> Value {
        self.home.json(&["skill", "distill", "last"])
    }

    /// With no key. Passwords and card details are in variables.
    fn skill_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.command(&[&["--json", "skill", "run"], arguments].concat());
        command.envs([("SHOP_PASSWORD", PASSWORD), ("CARD", "5555 5555 5555 4444"), ("CVC", "9182")]);
        command
    }

    #[track_caller]
    fn run_skill(&self, arguments: &[&str]) -> FinishedRun {
        self.ran(Output::of(&mut self.skill_command(arguments)))
    }

    /// The small store, with the skill `order`: a `note`, and the `item` to buy.
    fn store(options: BrowserOptions) -> Self {
        let b = Self::start(
            Site::new().page("/", STORE).route("/orders", Response::new("application/json", "{}")),
            options,
        );
        b.record("Order", &b.url("/"), order_green_tea);
        b.distill();
        b
    }

    /// What the store was sent since the recording.
    fn orders(&self) -> Vec<String> {
        self.site
            .requests()
            .into_iter()
            .filter(|request| request.path == "/orders")
            .skip(1)
            .map(|request| request.body)
            .collect()
    }

    fn change_store(&self, changes: &[(&str, &str)]) {
        let page = changes.iter().fold(STORE.to_owned(), |page, (old, new)| page.replace(old, new));
        self.site.set("/", Response::html(&page));
    }

    fn sign_out(&self, origin: &str) {
        let tab = self.browser.new_tab("about:blank");
        tab.call("Storage.clearDataForOrigin", json!({ "origin": origin, "storageTypes": "cookies,local_storage" }));
        tab.close();
    }

    fn plan_file(&self, skill: &str) -> std::path::PathBuf {
        self.home.path().join("skills").join(skill).join("plan.json")
    }

    fn edit_plan(&self, skill: &str, edit: impl FnOnce(&mut Value)) {
        let mut plan = serde_json::from_slice(&fs::read(self.plan_file(skill)).unwrap()).unwrap();
        edit(&mut plan);
        fs::write(self.plan_file(skill), plan.to_string()).unwrap();
    }
}

fn order_green_tea(tab: &Tab) {
    tab.fill("[name=note]", "Ring twice");
    tab.click("li:nth-child(2) button");
    tab.wait_for_text("Ordered Green tea");
}

/// This field of each of a skill's steps or parameters.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|one| one[field].as_str().unwrap_or("(secret)")).collect()
}

/// By the reference validator of the Agent Skills format.
#[track_caller]
fn assert_valid(folder: &Path) {
    let output = Output::of(Command::new(installed("target/django/bin/agentskills")).arg("validate").arg(folder));
    assert_eq!(output.code, 0, "{output:?}");
}
