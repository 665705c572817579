//! Callers driving real Chromium, through the real extension and daemon.

mod actions;
mod cancelling;
mod consent;
mod failures;
mod feedback;
mod files;
mod interfaces;
mod miniwob;
mod pages;
mod policy;
mod questions;
mod snapshots;
mod tables;
mod visibility;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{
    recording::Trace,
    support::{Browser, BrowserOptions, Process, Reply, Rest, Site, TestHome, wait_until},
};

/// A browser that callers may drive, as after `launch`.
pub struct Driven {
    pub rest: Rest,
    pub browser: Browser,
    pub site: Site,
    pub home: TestHome,
}

/// A command that was typed in a terminal, and is still running.
pub struct TerminalCommand {
    pub process: Process,
    stderr: PathBuf,
}

impl TerminalCommand {
    pub fn start(home: &TestHome, arguments: &[&str]) -> Self {
        Self::of(home, &mut home.command(arguments))
    }

    pub fn of(home: &TestHome, command: &mut Command) -> Self {
        let stderr = home.scratch("stderr");
        Self {
            process: Process::spawn(command.stdout(Stdio::null()).stderr(fs::File::create(&stderr).unwrap())),
            stderr,
        }
    }

    #[track_caller]
    pub fn wait_for_stderr(&self, words: &str) {
        wait_until(words, || fs::read_to_string(&self.stderr).unwrap().contains(words));
    }

    pub fn press_control_c(&self) {
        kill_process(Pid::from_child(&self.process), Signal::INT).unwrap();
    }
}

impl Driven {
    /// Starts the user's own browser, in which callers need grants.
    pub fn own(site: Site) -> Self {
        Self::start(site, BrowserOptions { own: true, ..Default::default() })
    }

    pub fn start(site: Site, options: BrowserOptions) -> Self {
        let home = TestHome::new();
        Self { browser: Browser::start_with(&home, options), rest: Rest::of(&home), site, home }
    }

    /// The current page is the site's `/`.
    pub fn on(site: Site) -> Self {
        Self::on_with(site, BrowserOptions::default())
    }

    pub fn on_with(site: Site, options: BrowserOptions) -> Self {
        let driven = Self::start(site, options);
        driven.go("/");
        driven
    }

    pub fn of(html: &str) -> Self {
        Self::on(Site::new().page("/", html))
    }

    pub fn url(&self, path: &str) -> String {
        self.site.url_on("a.test", path)
    }

    #[track_caller]
    pub fn go(&self, path: &str) -> Value {
        self.act("navigate", json!({ "url": self.url(path) }))
    }

    /// Runs a page command with a long timeout, since other tests share the machine.
    #[track_caller]
    pub fn act(&self, command: &str, mut input: Value) -> Value {
        input["timeout"] = input["timeout"].as_u64().unwrap_or(30_000).into();
        self.rest.post(&format!("/{command}"), input)
    }

    #[track_caller]
    pub fn click(&self, selector: &str) -> Value {
        self.act("click", json!({ "selector": selector }))
    }

    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) -> Value {
        self.act("type", json!({ "selector": selector, "text": text }))
    }

    #[track_caller]
    pub fn eval(&self, code: &str) -> Value {
        self.act("execute/inline", json!({ "code": code }))["result"].take()
    }

    /// The reply of a command that must fail with this code.
    #[track_caller]
    pub fn fails(&self, command: &str, input: Value, code: &str) -> Value {
        let reply = self.rest.call("POST", &format!("/{command}"), input).json();
        assert!(reply["success"] == false && reply["code"] == code, "{reply}");
        reply
    }

    #[track_caller]
    pub fn read(&self, path: &str, query: &[(&str, &str)]) -> Value {
        let query: String = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        Reply::to(self.rest.request("GET", &format!("/{path}?{query}"))).success()
    }

    #[track_caller]
    pub fn snapshot(&self, query: &[(&str, &str)]) -> String {
        self.read("snapshot", query)["snapshot"].as_str().unwrap().to_owned()
    }

    /// Ends the recording that the commands began.
    pub fn trace(&self) -> Trace {
        Trace::checked(self.home.stop_and_export())
    }
}

/// The ref on the first line of a snapshot that holds `part`.
#[track_caller]
pub fn ref_of(snapshot: &str, part: &str) -> String {
    let line = snapshot.lines().find(|line| line.contains(part) && line.contains("[ref="));
    let line = line.unwrap_or_else(|| panic!("no {part} in\n{snapshot}"));
    line.split("[ref=").nth(1).unwrap().split(']').next().unwrap().to_owned()
}
