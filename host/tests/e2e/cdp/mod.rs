//! The real playwright-core and puppeteer-core, through the daemon's CDP endpoint.

mod access;
mod parity;
mod policy;
mod sharing;

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use serde_json::{Value, json};

use crate::{
    driving::Driven,
    support::{DEADLINE, Process, TestHome, installed},
};

/// A Node process with `chromium` and `puppeteer`, and the address in `endpoint`.
pub struct Client {
    process: Process,
    answers: Receiver<String>,
}

pub fn endpoint(home: &TestHome) -> String {
    home.json(&["token", "--cdp"])["cdp_url"].as_str().unwrap().to_owned()
}

impl Client {
    #[track_caller]
    pub fn start(home: &TestHome, endpoint: &str) -> Self {
        let mut node = Command::new("node");
        home.isolate(&mut node);
        node.arg(installed("host/tests/e2e/cdp/client.mjs")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Process::spawn(&mut node);
        let (lines, (sender, answers)) = (BufReader::new(process.stdout.take().unwrap()).lines(), mpsc::channel());
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let client = Self { process, answers };
        client.run(&format!("endpoint = {}", json!(endpoint)));
        client
    }

    /// With `url(path, host)` for the site's addresses.
    #[track_caller]
    pub fn beside(d: &Driven) -> Self {
        let client = Self::start(&d.home, &endpoint(&d.home));
        client.run(&format!("url = (path, host = 'a.test') => `http://${{host}}:{}${{path}}`", d.site.port()));
        client
    }

    /// Connected, with `browser` and `context`.
    #[track_caller]
    pub fn playwright(d: &Driven) -> Self {
        let client = Self::beside(d);
        client.run("browser = await chromium.connectOverCDP(endpoint); context = browser.contexts()[0]");
        client
    }

    /// Connected, with `browser`.
    #[track_caller]
    pub fn puppeteer(d: &Driven) -> Self {
        let client = Self::beside(d);
        client.run("browser = await puppeteer.connect({ browserWSEndpoint: endpoint, defaultViewport: null })");
        client
    }

    /// `outcome` waits for it.
    pub fn begin(&self, code: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{}", json!(code)).unwrap();
    }

    /// What the code returned, or the message of what it threw.
    #[track_caller]
    pub fn outcome(&self) -> Result<Value, String> {
        let mut answer: Value = serde_json::from_str(&self.answers.recv_timeout(DEADLINE).unwrap()).unwrap();
        answer["thrown"].as_str().map(String::from).map_or_else(|| Ok(answer["value"].take()), Err)
    }

    #[track_caller]
    pub fn run(&self, code: &str) -> Value {
        self.begin(code);
        match self.outcome() {
            Ok(value) => value,
            Err(message) => panic!("{code}\nthrew {message}"),
        }
    }

    #[track_caller]
    pub fn fails(&self, code: &str, words: &str) {
        self.begin(code);
        self.has_failed(words);
    }

    /// For what was begun.
    #[track_caller]
    pub fn has_failed(&self, words: &str) {
        let outcome = self.outcome();
        assert!(outcome.as_ref().is_err_and(|message| message.contains(words)), "no {words} in {outcome:?}");
    }
}
