//! `demo`, with and without a display.

use std::{fs, path::PathBuf, process::Stdio};

use serde_json::Value;
use tabtrace::setup::browser::find_browser;
use tabtrace_schema::Event;

use crate::support::{Display, OFFLINE_FLAGS, Output, Process, TestHome, is_running, low_cost_browser, poll};

/// Chromium, kept from the network, which notes its pid in `browser.pid`.
fn watched_browser(home: &TestHome) -> PathBuf {
    let (program, flags) = (find_browser().unwrap(), OFFLINE_FLAGS.join("' '"));
    home.script("browser", &format!("echo $$ > \"$0.pid\"\nexec '{}' '{flags}' \"$@\"", program.display()))
}

fn assert_no_browser_is_left(home: &TestHome) {
    assert!(!is_running(fs::read_to_string(home.scratch("browser.pid")).unwrap().trim().parse().unwrap()));
    assert_eq!(fs::read_dir(home.path().join("profiles")).unwrap().count(), 0);
}

#[test]
fn the_tour_prints_its_steps_and_keeps_its_secrets() {
    let home = TestHome::new();
    let output = Output::of(home.command(&["demo", "--headless"]).env("TABTRACE_BROWSER", watched_browser(&home)));
    assert_eq!(output.code, 0, "{output:?}");
    assert_no_browser_is_left(&home);

    let mut steps = output.stdout.lines();
    for step in [
        "Started recording “Buy a gooseneck kettle”",
        "Clicked the “Sign in” link",
        "Typed “demo@shop.example”",
        "Typed a secret into “Password”",
        "Checked “In stock only”",
        "Typed “kettle”",
        "Clicked the “Gooseneck kettle” option",
        "Clicked the “Add to cart” button",
        "/cart.html",
        "Typed “Demo Customer”",
        "Chose “Germany”",
        "Typed a secret into “Card number”",
        "Typed a secret into “CVC”",
        "/confirmation.html",
        "Recording completed",
    ] {
        assert!(steps.any(|line| line.contains(step)), "no “{step}” in its place in:\n{}", output.stdout);
    }
    assert_eq!(fs::read_to_string(steps.last().unwrap().trim()).unwrap(), home.text(&["export", "last"]));
    // One of the shop's pictures is as many bytes long as the CVC says.
    assert!(!home.text(&["export", "last"]).replace("\"content-length\":\"737\"", "").contains("\"737\""));
    for secret in ["pour-over-at-93C", "4242 4242", "4242424242424242", "\"value\":\"737\""] {
        assert!(!output.stdout.contains(secret));
        assert_eq!(home.files_holding(secret), [] as [PathBuf; 0], "{secret}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_display_the_tour_runs_by_itself_and_prints_one_json_object() {
    let home = TestHome::new();
    let toured = Output::of(home.command(&["demo", "--json"]).env("TABTRACE_BROWSER", low_cost_browser(&home))).json();
    let events: Vec<Event> = serde_json::from_value(toured["events"].clone()).unwrap();
    assert_eq!(events, home.export(toured["session_id"].as_str().unwrap()));
    assert_eq!(events.last().unwrap().kind, "session_end");
}

#[test]
fn with_a_display_the_shop_stays_open_until_the_demo_is_ended() {
    let (home, display) = (TestHome::new(), Display::start());
    let printed = home.scratch("printed");
    let mut command = home.command(&["demo", "--json"]);
    command.env("DISPLAY", display.name()).env("TABTRACE_BROWSER", watched_browser(&home));
    let mut demo = Process::spawn(command.stdout(fs::File::create(&printed).unwrap()).stderr(Stdio::inherit()));
    let opened: Value = poll("the demo to open", || serde_json::from_slice(&fs::read(&printed).ok()?).ok());

    poll("a recording that starts in the shop", || {
        home.json(&["record", "start"]);
        let trace = home.stop_and_export();
        trace.into_iter().find(|event| event.kind == "nav" && event.data["to"] == opened["url"])
    });
    rustix::process::kill_process(rustix::process::Pid::from_child(&demo), rustix::process::Signal::INT).unwrap();
    assert!(poll("the demo to end", || demo.try_wait().unwrap()).success());
    assert_no_browser_is_left(&home);
}
