//! The exported scripts, run by the tools that they are for.

use std::{fs, os::unix::fs::symlink, process::Command};

use serde_json::json;
use tabtrace::setup::browser::find_browser;

use super::order::{self, PASSWORD};
use crate::support::{OFFLINE_FLAGS, Output, Rest, TestHome, installed};

/// Node in the home's scratch folder, which is given the checkout's packages. `LAUNCH` says how to start the browser.
fn node(home: &TestHome) -> Command {
    symlink(installed("node_modules"), home.scratch("node_modules")).ok();
    let arguments = [&OFFLINE_FLAGS[..], &["--no-sandbox", "--disable-gpu"]].concat();
    let mut command = Command::new("node");
    home.isolate(&mut command);
    command.env("LAUNCH", json!({ "executablePath": find_browser().unwrap(), "args": arguments }).to_string());
    command
}

#[test]
fn the_playwright_test_passes_and_sends_the_same_order() {
    let (recording, id) = order::record(true);
    let home = &recording.home;
    fs::create_dir(home.scratch("specs")).unwrap();
    home.text(&["export", &id, "--format", "playwright", "-o", "specs/order.spec.js"]);
    let script = fs::read_to_string(home.scratch("specs/order.spec.js")).unwrap();
    assert!(!script.contains("pa55"), "{script}");
    assert_eq!(home.json(&["export", &id, "--format", "playwright"])["script"], script);

    let config = "export default { testDir: 'specs', timeout: 120_000, expect: { timeout: 30_000 }, use: { launchOptions: JSON.parse(process.env.LAUNCH) } }";
    fs::write(home.scratch("playwright.config.mjs"), config).unwrap();
    let test = |secret: Option<&str>| {
        let mut command = node(home);
        command
            .args(["node_modules/@playwright/test/cli.js", "test"])
            .envs(secret.map(|secret| ("SECRET_PASSWORD", secret)));
        Output::of(&mut command)
    };
    let without = test(None);
    assert!(
        without.code == 1 && without.stdout.contains("Set the environment variable SECRET_PASSWORD."),
        "{without:?}"
    );
    let with = test(Some(PASSWORD));
    assert!(with.code == 0 && with.stdout.contains("1 passed"), "{}{}{script}", with.stdout, with.stderr);
    order::assert_repeated(&recording.site);
}

#[test]
fn puppeteer_replay_runs_the_recorder_flow_and_sends_the_same_order() {
    let (recording, id) = order::record(false);
    let home = &recording.home;
    let flow = home.text(&["export", &id, "--format", "recorder"]);
    assert!(flow.contains("\"{{PASSWORD}}\"") && !flow.contains("pa55"), "{flow}");
    let served = Rest::of(home).call("GET", &format!("/sessions/{id}/export?format=recorder"), json!(null)).json();
    assert_eq!(served, serde_json::from_str::<serde_json::Value>(&flow).unwrap());
    fs::write(home.scratch("flow.json"), flow.replace("\"{{PASSWORD}}\"", &json!(PASSWORD).to_string())).unwrap();

    // `parse` drops what it does not know without a word.
    let run = "import assert from 'node:assert'; import fs from 'node:fs'; import puppeteer from 'puppeteer-core';
        import { createRunner, parse, PuppeteerRunnerExtension } from '@puppeteer/replay';
        const flow = JSON.parse(fs.readFileSync('flow.json', 'utf8'));
        assert.deepStrictEqual(JSON.parse(JSON.stringify(parse(flow))), flow);
        const browser = await puppeteer.launch(JSON.parse(process.env.LAUNCH));
        const runner = await createRunner(parse(flow), new PuppeteerRunnerExtension(browser, await browser.newPage()));
        await runner.run().finally(() => browser.close());";
    let output = Output::of(node(home).args(["--input-type=module", "-e", run]));
    assert_eq!(output.code, 0, "{}{flow}", output.stderr);
    order::assert_repeated(&recording.site);
}
