//! Many attempts at one task, and the demo's samples.

use std::{
    collections::BTreeSet,
    fs,
    process::Command,
    sync::atomic::{AtomicU32, Ordering},
};

use serde_json::{Value, json};

use super::RunFixture;
use crate::{
    recording::Trace,
    support::{
        Background, Browser, Output, TestHome, low_cost_browser,
        model::{Model, ModelReply, call, done},
        wait_until,
    },
};

/// Fails unless the home has the recordings of these evaluations' attempts, and no other.
#[track_caller]
fn assert_only_attempts_are_recorded(home: &TestHome, folders: &[&str]) {
    let ids = |list: &Value| -> Vec<String> {
        list.as_array().unwrap().iter().filter_map(|it| it["session_id"].as_str().map(String::from)).collect()
    };
    let mut attempts = BTreeSet::new();
    for folder in folders {
        let written = fs::read_to_string(home.scratch(folder).join("evaluation.json")).unwrap();
        let evaluation: Value = written.parse().unwrap();
        attempts.extend([ids(&evaluation["attempts"]), ids(&json!([evaluation["stopped_attempt"]]))].concat());
    }
    assert_eq!(home.json(&["record", "status"])["state"], "idle");
    assert_eq!(BTreeSet::from_iter(ids(&home.json(&["list"])["sessions"])), attempts, "{}", home.text(&["list"]));
}

#[test]
fn the_demo_makes_both_samples_from_real_runs_with_no_key() {
    let home = TestHome::new();
    let sample = |arguments: &[&str]| {
        let mut command = home.command(&["--json", "demo", "--sample"]);
        let output = Output::of(command.args(arguments).env("TABTRACE_BROWSER", low_cost_browser(&home)));
        assert_eq!(output.code, 0, "{output:?}");
        output.json()
    };
    let failure = sample(&["failure"]);
    let trace = Trace::checked(home.export("last"));
    let actions = trace.all("agent_action");
    assert!(!actions.is_empty() && actions.iter().all(|action| action["data"]["ok"] == true), "{actions:?}");
    assert_eq!([&failure["status"], &trace.each("final_check", "/actual")[0]], ["failed", "Glass kettle · Simmer"]);
    assert!(fs::read_to_string(failure["report_path"].as_str().unwrap()).unwrap().contains("not a real model"));

    let evaluation = sample(&["evaluation", "-o", "six"]);
    assert_eq!(["passed", "failed", "unverified", "errored"].map(|count| evaluation[count].clone()), [3, 2, 1, 0]);
    let group = &evaluation["failure_groups"][0];
    assert!(
        group["attempts"] == json!([2, 5])
            && group["step"] == 3
            && group["actual"].as_str().unwrap().contains("Glass kettle"),
        "{group}"
    );
    assert_eq!(home.json(&["list"])["sessions"].as_array().unwrap().len(), 7);
    assert_eq!(fs::read_dir(home.path().join("profiles")).unwrap().count(), 0);

    let browser = Browser::start(&home);
    let page = browser.open(&format!("file://{}", evaluation["report_path"].as_str().unwrap()));
    assert!(page.text(".rate").contains("19% to 81%"));
    crate::report::assert_accessible(&page, "the evaluation");
    page.save_screenshots("evaluation");
    page.click("article a");
    page.wait_for_url("attempt-2.html");
    page.click("text=Back to the evaluation");
    page.wait_for_url("report.html");
}

#[test]
fn attempts_in_a_connected_browser_are_counted_compared_and_written_for_ci() {
    let b = RunFixture::of("<button onclick='document.title = `Yes`'>Right</button>");
    let attempts = AtomicU32::new(0);
    let model =
        Model::new(move |seen| match (seen.turn, attempts.fetch_add((seen.turn == 0).into(), Ordering::Relaxed)) {
            (0, 1) => done("<b>Not really</b> & \u{1} \"]]>"),
            (0, 2) => ModelReply::Http(400, Vec::new(), String::new()),
            (0, _) => seen.click("Right"),
            _ => done("Done"),
        });
    let evaluate =
        |flags: &[&str]| Output::of(b.command(&model, &["eval", "Press <it>", "--url", &b.url("/")]).args(flags));
    assert_eq!(evaluate(&[]).code, 2);
    let first = evaluate(&["--runs", "3", "--expect-title", "Yes", "-o", "first"]);
    assert!(
        first.code == 1 && first.stderr.contains("Attempt 3 of 3") && first.json()["previous"].is_null(),
        "{first:?}"
    );
    let written: Value = fs::read_to_string(b.home.scratch("first/evaluation.json")).unwrap().parse().unwrap();
    assert_eq!(written, first.json());
    assert_only_attempts_are_recorded(&b.home, &["first"]);
    assert_eq!(b.home.json(&["pages", "list"])["pages"].as_array().unwrap().len(), 1);

    let xml = json!(fs::read_to_string(b.home.scratch("first/junit.xml")).unwrap());
    let read = format!(
        "{{ const xml = new DOMParser().parseFromString({xml}, 'text/xml'); \
         [['parsererror', 'testcase', 'failure', 'error'].map((tag) => xml.querySelectorAll(tag).length), xml.querySelector('failure').getAttribute('message')] }}"
    );
    assert_eq!(b.browser.open(&b.url("/")).eval(&read), json!([[0, 3, 1, 1], "failed: <b>Not really</b> &   \"]]>"]));

    assert_eq!(evaluate(&["--expect-title", "Yes", "-o", "first"]).code, 2);
    let mut keyless = b.home.command(&[
        "--json",
        "eval",
        "Press <it>",
        "--url",
        &b.url("/"),
        "--expect-title",
        "Yes",
        "-o",
        "keyless",
    ]);
    let keyless = Output::of(&mut keyless);
    assert!(keyless.code == 4 && keyless.json()["runs"] == 1 && keyless.json()["is_whole"] == false, "{keyless:?}");
    assert_only_attempts_are_recorded(&b.home, &["first", "keyless"]);
    let second = evaluate(&["--runs", "1", "--expect-title", "Yes"]);
    assert!(
        second.code == 0
            && second.json()["previous"]["passed"] == 1
            && second.json()["previous"]["change"] == "unclear",
        "{second:?}"
    );
}

#[test]
fn ctrl_c_in_an_attempt_or_between_two_cuts_the_series_short_and_counts_against_nothing() {
    let b = RunFixture::of("<title>Yes</title>");
    let (calls, pipe) = (AtomicU32::new(0), b.home.scratch("between/attempt-1.html"));
    let made_pipe = pipe.clone();
    let model = Model::new(move |_| match calls.fetch_add(1, Ordering::Relaxed) {
        2 => call("wait", json!({ "ms": 30_000 })),
        3 => {
            // Writing the attempt's report to a pipe holds the series between two attempts, until the test reads it.
            fs::create_dir(made_pipe.parent().unwrap()).unwrap();
            assert!(Command::new("mkfifo").arg(&made_pipe).status().unwrap().success());
            done("Done")
        }
        _ => done("Done"),
    });
    let start = |folder: &str| {
        let flags = ["--expect-title", "Yes", "--runs", "5", "-o", folder];
        Background::spawn(b.command(&model, &["eval", "Look", "--url", &b.url("/")]).args(flags))
    };
    let outcome = |series: Background| {
        let output = series.output();
        let result = output.json();
        assert!(output.code == 4 && result["success"] == false && result["is_whole"] == false, "{output:?}");
        json!([result["runs"], result["runs_requested"], result["pass_rate"], result["stopped_attempt"]["number"]])
    };

    let during = start("during");
    wait_until("the third attempt", || model.requests().len() == 3);
    during.interrupt();
    assert_eq!(outcome(during), json!([2, 5, 1.0, 3]));

    let between = start("between");
    wait_until("a third pass", || {
        let sessions = b.home.json(&["list"])["sessions"].take();
        sessions.as_array().unwrap().iter().filter(|session| session["status"] == "passed").count() == 3
    });
    wait_until("its tab to close", || {
        b.home.run(&["--json", "pages", "list"]).json()["pages"].as_array().is_some_and(|pages| pages.len() == 1)
    });
    between.interrupt();
    fs::read(&pipe).unwrap();
    assert_eq!(outcome(between), json!([1, 5, 1.0, null]));
    assert!(
        fs::read_to_string(b.home.scratch("between/junit.xml"))
            .unwrap()
            .contains(r#"tests="5" failures="0" errors="4""#)
    );
    assert!(!b.home.path().join("evaluations").exists());
    assert_only_attempts_are_recorded(&b.home, &["during", "between"]);

    let page = b.browser.open(&format!("file://{}", b.home.scratch("during/report.html").display()));
    assert!(page.text(".notice").starts_with("Cut short after 2 of 5 attempts"));
    assert!(page.text("table").contains("Not counted") && page.text("table").contains("Attempts 4 to 5"));
    crate::report::assert_accessible(&page, "the evaluation");
    page.save_screenshots("evaluation-cut-short");
}
