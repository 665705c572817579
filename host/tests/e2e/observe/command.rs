//! `observe` itself: its verdicts, its reports, and commands that go wrong.

use std::{fs, process::Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{form, program, report_of, steps_of};
use crate::{
    agent::RunFixture,
    recording::Trace,
    support::{Background, BrowserOptions, OFFLINE_FLAGS, Output, Process, TestHome, is_running, poll, wait_until},
};

#[test]
fn the_checks_see_a_page_that_the_script_has_closed() {
    let b = RunFixture::on(form());
    let code = "await page.goto(`${site}/thanks`); console.log('Its own words'); await page.close();";
    let ran = b.observe(&["--expect-text", "Thank you", "--expect-element", "h1", "-o", "run.html"], code);
    ran.assert(0, "checks_passed");
    assert!(ran.stderr.contains("Its own words") && ran.result["exit_code"] == 0);
    assert_eq!(ran.result["report_path"], json!(b.home.scratch("run.html").canonicalize().unwrap()));
    assert!(report_of(&ran.result).contains("Every check passed"));
    b.observe(&["--expect-text", "Sorry"], code).assert(1, "check_failed");
}

#[test]
fn a_command_that_crashes_is_errored_and_its_trace_is_whole() {
    let b = RunFixture::on(form());
    for (end, summary, exit_code) in [
        ("throw new Error('Oh no')", "exited with code 1", json!(1)),
        ("process.kill(process.pid, 'SIGKILL')", "SIGKILL", Value::Null),
    ] {
        let ran = b.observe(
            &["--expect-title", "Order"],
            &format!("await page.goto(site); await page.fill('#name', 'Ada'); {end}"),
        );
        ran.assert(4, "command_failed");
        assert!(
            ran.result["summary"].as_str().unwrap().contains(summary) && ran.result["exit_code"] == exit_code,
            "{}",
            ran.result
        );
        assert_eq!(steps_of(&ran.trace), ["client: Ran navigate", "client: Typed “Ada” into “Name”"]);
        assert!(ran.trace.all("final_check").is_empty() && report_of(&ran.result).contains("The command failed"));
    }
}

#[test]
fn a_command_does_not_outlive_its_time_or_an_interruption() {
    let b = RunFixture::on(form());
    let sleeper = ["sh", "-c", "sleep 600 & echo $! > sleeper; wait"];
    let started = || {
        let pid = poll("the command", || {
            fs::read_to_string(b.home.scratch("sleeper")).ok()?.strip_suffix('\n')?.parse::<u32>().ok()
        });
        fs::remove_file(b.home.scratch("sleeper")).unwrap();
        pid
    };
    b.ran(Output::of(&mut b.observer(&["--max-duration", "200"], &["sleep", "600"]))).assert(1, "budget_time");

    let mut observer = Process::spawn(b.observer(&[], &sleeper).stdout(Stdio::null()).stderr(Stdio::null()));
    let pid = started();
    kill_process(Pid::from_child(&observer), Signal::INT).unwrap();
    assert_eq!(poll("its end", || observer.try_wait().unwrap()).code(), Some(4));
    wait_until("what the command started to end", || !is_running(pid));
    assert_eq!(Trace::checked(b.home.export("last")).each("session_end", "/reason"), json!(["user_stop"]));

    // `cat` ends with the pipe that this test holds.
    let mut observer = b.observer(&[], &["sh", "-c", "echo $$ > sleeper; cat"]);
    let mut observer = Process::spawn(observer.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
    started();
    observer.kill().unwrap();
    wait_until("the daemon to end the recording", || b.home.json(&["list"])["sessions"][0]["status"] == "errored");
}

#[test]
fn mistakes_are_told_before_the_command_runs() {
    let b = RunFixture::on(form());
    let refused = |b: &RunFixture, flags: &[&str], program: &str, exit_code: i32, words: &str| {
        let output = Output::of(&mut b.observer(flags, &[program, "ran"]));
        assert!(output.code == exit_code && output.json()["error"].as_str().unwrap().contains(words), "{output:?}");
        assert!(!b.home.scratch("ran").exists());
    };
    refused(&b, &[], "no-such-program", 2, "no-such-program");
    refused(&b, &["--expect-element", "a["], "touch", 2, "not a CSS selector");
    refused(&b, &["--expect-data", "price"], "touch", 2, "only the agent");
    refused(&b, &["-o", "nowhere/report.html"], "touch", 2, "nowhere");
    refused(&b, &["--runs", "0"], "touch", 2, "--runs");
    b.home.json(&["record", "start", "--no-cdp"]);
    refused(&b, &[], "touch", 4, "recording already");
    b.home.write_config("[policy]\nread_only = true");
    refused(&b, &[], "touch", 4, "read_only");
    refused(
        &RunFixture::start(form(), BrowserOptions { own: true, ..Default::default() }),
        &[],
        "touch",
        4,
        "run_code",
    );
}

#[test]
fn runs_make_a_stability_report() {
    let b = RunFixture::on(form());
    let code = "await page.goto(site);
        await page.fill('#name', 'Ada');
        if (process.env.TABTRACE_ATTEMPT === '2') return page.click('#check');
        await page.click('#send');
        await page.waitForURL('**/thanks*');";
    let output = Output::of(&mut b.playwright(&["--runs", "3", "--expect-title", "Thanks", "-o", "three"], code));
    let evaluation = output.json();
    assert!(output.code == 1 && evaluation["passed"] == 2 && evaluation["failed"] == 1, "{output:?}");
    let group = &evaluation["failure_groups"][0];
    let says = |field: &str, words: &str| group[field].as_str().unwrap().starts_with(words);
    assert!(
        group["attempts"] == json!([2])
            && says("actual", "Clicked the “Check”")
            && says("expected", "Clicked the “Send”"),
        "{group}"
    );
    assert!(report_of(&evaluation).contains("attempt-3.html") && b.home.scratch("three/attempt-3.html").exists());
    assert_eq!(b.home.json(&["pages", "list"])["pages"].as_array().unwrap().len(), 1);

    // Writing the attempt's report to a pipe holds the series between two attempts, until the test reads it.
    let command = ["sh", "-c", "mkdir -p cut && mkfifo cut/attempt-$TABTRACE_ATTEMPT.html"];
    let series = Background::spawn(&mut b.observer(&["--runs", "3", "-o", "cut"], &command));
    wait_until("a verdict", || b.home.json(&["list"])["sessions"][0]["status"] == "unverified");
    series.interrupt();
    fs::read(b.home.scratch("cut/attempt-1.html")).unwrap();
    let output = series.output();
    let fields = ["is_whole", "runs", "unverified", "errored"].map(|field| output.json()[field].take());
    assert_eq!(json!([output.code, fields]), json!([4, [false, 1, 1, 0]]), "{output:?}");
    assert!(!b.home.scratch("cut/attempt-2.html").exists());
}

#[test]
fn with_no_browser_it_launches_one_for_each_run() {
    let (home, site) = (TestHome::new(), form());
    let mut observer = home.command(&["observe", "--task", "Look", "--expect-title", "Order"]);
    observer.args(OFFLINE_FLAGS.iter().flat_map(|flag| ["--chrome-flag", flag])).env("SITE", site.url("/"));
    let output = Output::of(observer.args(["--", "node"]).arg(program("playwright.mjs")).arg("await page.goto(site)"));
    assert!(output.code == 0 && output.stdout.contains("PASSED") && output.stdout.contains("Report: "), "{output:?}");

    let mut series =
        home.command(&["--json", "observe", "--launch", "--runs=2", "--jobs=2", "--expect-title", "Order"]);
    series.args(OFFLINE_FLAGS.iter().flat_map(|flag| ["--chrome-flag", flag])).env("SITE", site.url("/"));
    let output = Output::of(
        series.args(["--task", "Look", "--", "node"]).arg(program("playwright.mjs")).arg("await page.goto(site)"),
    );
    assert!(output.code == 0 && output.json()["passed"] == 2, "{output:?}");
    assert_eq!(fs::read_dir(home.path().join("profiles")).unwrap().count(), 0);
}
