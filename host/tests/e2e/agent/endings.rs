//! Each budget, each way of being stuck or stopped, and each failure of the model's API.

use std::{
    process::Stdio,
    sync::atomic::{AtomicU32, Ordering},
    thread,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{RunFixture, perception::COUNTER};
use crate::{
    recording::Trace,
    support::{
        BrowserOptions, Output, Process, Site, kill,
        model::{Model, ModelReply, call, done},
        poll, wait_until,
    },
};

#[test]
fn each_budget_is_checked_before_each_call() {
    let b = RunFixture::of(COUNTER);
    for (flags, reason, calls) in [
        (&["--max-cycles", "2"][..], "budget_cycles", 2),
        (&["--max-cycles", "9", "--budget-cycles", "1"], "budget_cycles", 1),
        (&["--max-tokens", "2000"], "budget_tokens", 2),
        (&["--max-cost", "0.001"], "budget_cost", 1),
        (&["--max-duration", "1"], "budget_time", 0),
    ] {
        let model = Model::new(|seen| seen.click("Add"));
        b.run(&model, flags).assert(1, reason);
        assert_eq!(model.requests().len(), calls, "{flags:?}");
    }
    let silent = Model::new(|_| ModelReply::Nothing);
    b.run(&silent, &["--max-duration", "3000"]).assert(1, "budget_time");
    let idling = Model::new(|_| {
        ModelReply::Calls(vec![
            ("wait", json!({ "ms": 30_000 })),
            ("done", json!({ "success": true, "summary": "Late" })),
        ])
    });
    b.run(&idling, &["--max-duration", "3000"]).assert(1, "budget_time");
    b.home.write_config("[agent]\nmax_cycles = 1\nmodel = 'claude-opus-5-6'");
    let model = Model::new(|seen| seen.click("Add"));
    b.run(&model, &[]).assert(1, "budget_cycles");
    assert_eq!(model.last().request["model"], "claude-opus-5-6");
    assert_eq!(Output::of(&mut b.command(&model, &["run", "Go", "--max-cycles", "0"])).code, 2);
}

#[test]
fn it_is_told_when_it_is_stuck_and_then_stopped() {
    let b = RunFixture::on(
        Site::new().page("/", &format!("{COUNTER}<a href=/b>Over</a>")).page("/b", "<a href=/>Over</a>"),
    );
    for target in ["Idle", "Over"] {
        let model = Model::new(move |seen| seen.click(target));
        b.run(&model, &[]).assert(1, "agent_loop");
        assert!(model.last().latest.contains("You are stuck") && model.requests().len() <= 12);
    }
    let heeding = Model::new(|seen| {
        if seen.latest.contains("You are stuck") {
            call("fail", json!({ "reason": "It does nothing." }))
        } else {
            seen.click("Idle")
        }
    });
    b.run(&heeding, &[]).assert(1, "agent_failed").assert_says("It does nothing.");
    let clumsy = Model::new(|_| call("click", json!({ "ref": "e999" })));
    assert_eq!(b.run(&clumsy, &[]).assert(1, "too_many_errors").result["cycles"], 5);
    let closing = Model::new(|_| call("tab", json!({ "action": "close" })));
    b.run(&closing, &[]).assert(1, "page_closed");
    assert_eq!(b.run(&closing, &["--expect-text", "Add"]).assert(3, "page_closed").result["success"], false);
    b.site.set("/", crate::support::Response::redirect("/"));
    b.run(&closing, &[]).assert(4, "network_error");
}

#[test]
fn each_failure_of_the_api_ends_with_its_reason_after_the_retries_that_it_deserves() {
    let b = RunFixture::of(COUNTER);
    const SOON: (&str, &str) = ("retry-after-ms", "1");
    let spent = json!({ "error": { "message": "cap", "details": { "error_code": "enforced_spend_limit_reached" } } });
    for (status, headers, body, reason, requests) in [
        (200, vec![SOON], json!({ "error": { "code": 502 } }).to_string(), "model_unavailable", 3),
        (429, vec![("retry-after", "86400")], String::new(), "model_rate_limited", 1),
        (429, vec![], spent.to_string(), "model_spend_limit", 1),
        (500, vec![SOON], String::new(), "model_unavailable", 3),
        (500, vec![("x-should-retry", "false")], String::new(), "model_unavailable", 1),
        (400, vec![("x-should-retry", "true"), SOON], String::new(), "model_request_refused", 3),
        (404, vec![], String::new(), "model_not_found", 1),
        (307, vec![("location", "/v1/messages")], String::new(), "model_request_refused", 1),
        (200, vec![], "<html>Sign in to the Wi-Fi".into(), "model_reply_malformed", 1),
        (200, vec![], r#"{"content": 5}"#.into(), "model_reply_malformed", 1),
    ] {
        let model = Model::new(move |_| ModelReply::Http(status, headers.clone(), body.clone()));
        let ran = b.run(&model, &[]);
        assert_eq!(ran.assert(4, reason).trace.each("llm_call", "/attempts"), json!([requests]));
        assert_eq!(model.requests().len(), requests, "{status}");
    }
    let tries = AtomicU32::new(0);
    let recovering = Model::new(move |_| match tries.fetch_add(1, Ordering::Relaxed) {
        0 | 1 => ModelReply::Http(529, vec![SOON], String::new()),
        2 => ModelReply::Http(429, vec![], String::new()),
        _ => done("At last"),
    });
    let ran = b.run(&recovering, &[]);
    assert_eq!(ran.assert(3, "agent_done").trace.each("llm_call", "/attempts"), json!([4]));
    assert!(ran.stderr.contains("is limiting the rate of requests (HTTP 429). Trying again in 2 s."), "{}", ran.stderr);
    b.run(&Model::new(|_| ModelReply::Nothing), &["--api-timeout", "200"]).assert(4, "model_timeout");

    let mut wrong_key = b.command(&recovering, &["run", "Go"]);
    let refused = b.ran(Output::of(wrong_key.env("ANTHROPIC_API_KEY", "dummy-wrong-key")));
    refused.assert(4, "model_key_refused").assert_says("invalid key [REDACTED]");
    // It speaks no TLS, so no connection comes about.
    b.ran(Output::of(wrong_key.env("ANTHROPIC_BASE_URL", recovering.url.replace("http", "https"))))
        .assert(4, "model_unreachable");

    let (recordings, keyless) = (b.home.json(&["list"]), b.home.run(&["--json", "run", "Go"]));
    assert!(
        keyless.code == 4 && keyless.json()["reason"] == "model_no_key" && keyless.stdout.contains("tabtrace login")
    );
    assert_eq!(b.home.run(&["--json", "runs", "start", "Go"]).json()["evidence"]["reason"], "model_no_key");
    assert_eq!(b.home.json(&["list"]), recordings);
}

#[test]
fn no_call_of_a_refused_or_broken_reply_is_run() {
    let b = RunFixture::of(COUNTER);
    for (stop, reason) in [
        ("refusal", "model_refused"),
        ("max_tokens", "model_reply_cut_off"),
        ("schema_enforcement_failed", "model_reply_malformed"),
    ] {
        let model = Model::new(move |seen| ModelReply::Stopping(stop, vec![seen.clicking("Add")]));
        assert!(b.run(&model, &["--max-consecutive-errors", "2"]).assert(4, reason).trace.all("click").is_empty());
    }
    b.run(&Model::new(|_| ModelReply::Calls(Vec::new())), &["--max-consecutive-errors", "2"])
        .assert(4, "model_reply_malformed");
    let mending = Model::new(|seen| match () {
        _ if seen.latest.contains("cut off") => ModelReply::Calls(Vec::new()),
        _ if seen.latest.contains("no tool call") => ModelReply::Stopping(
            "a_reason_of_tomorrow",
            vec![("done", json!({ "success": true, "summary": "Mended" }))],
        ),
        _ => ModelReply::Stopping("max_tokens", Vec::new()),
    });
    b.run(&mending, &[]).assert(3, "agent_done");
}

impl RunFixture {
    /// Begins a run, and does `act` with its process id once the model has been asked.
    fn interrupted(&self, model: &Model, act: impl FnOnce(u32)) -> Output {
        let out = tempfile::NamedTempFile::new().unwrap();
        let mut command = self.command(model, &["run", "Go", "--url", &self.url("/")]);
        let asked = model.requests().len();
        let mut process = Process::spawn(command.stdout(out.reopen().unwrap()).stderr(Stdio::null()));
        wait_until("the model to be asked", || model.requests().len() > asked);
        act(process.id());
        let code = poll("the run to end", || process.try_wait().unwrap()).code().unwrap_or(-1);
        Output { code, stdout: std::fs::read_to_string(out.path()).unwrap(), stderr: String::new() }
    }

    fn last_end(&self) -> serde_json::Value {
        wait_until("the trace's end", || self.home.json(&["list"])["sessions"][0]["status"] != "recording");
        Trace::checked(self.home.export("last")).all("session_end").remove(0)["data"].take()
    }
}

#[test]
fn it_is_stopped_at_once_from_anywhere() {
    let b = RunFixture::of(COUNTER);
    let (silent, waiting) =
        (Model::new(|_| ModelReply::Nothing), Model::new(|_| call("wait", json!({ "ms": 30_000 }))));
    let ctrl_c = |pid: u32| kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::INT).unwrap();
    assert_eq!(b.ran(b.interrupted(&silent, ctrl_c)).assert(4, "user_stop").trace.all("llm_call").len(), 1);
    let limited = Model::new(|_| ModelReply::Http(429, vec![("retry-after", "300")], String::new()));
    let stop_waiting = |pid| {
        b.when("the wait to show", |run| run["model_wait"].as_str().is_some_and(|cause| cause.contains("300 s")));
        ctrl_c(pid);
    };
    b.ran(b.interrupted(&limited, stop_waiting)).assert(4, "user_stop");
    for (command, word) in [
        (&["runs", "status"][..], "STOPPED"),
        (&["list"], "stopped"),
        (&["report", "last", "-o", "-"], "</span>stopped<"),
    ] {
        let shown = b.home.run(command);
        assert!(shown.stdout.contains(word), "{shown:?}");
    }
    let stop_recording = |_| {
        b.home.json(&["record", "stop"]);
    };
    let ran = b.ran(b.interrupted(&waiting, stop_recording));
    assert!(
        ran.assert(4, "user_stop")
            .trace
            .each("command", "/command/outcome")
            .as_array()
            .unwrap()
            .iter()
            .skip(1)
            .all(|outcome| outcome == "stopped")
    );
    b.interrupted(&silent, kill);
    assert_eq!(b.last_end()["reason"], "user_stop");
    b.home.json(&["snapshot"]);
    b.ran(b.interrupted(&silent, |_| b.browser.popup().click("#stop-callers"))).assert(4, "user_stop");
}

#[test]
fn cancel_on_the_debugging_bar_ends_the_run() {
    let options = BrowserOptions { windowed: true, flags: vec!["--test-type".into()], ..Default::default() };
    let (b, silent) = (RunFixture::start(Site::new().page("/", COUNTER), options), Model::new(|_| ModelReply::Nothing));
    let front = b.browser.open(&b.site.url_on("b.test", "/"));
    let height = front.eval("innerHeight");
    let cancel = |_| {
        front.wait_for(&format!("innerHeight <= {height} - 40"));
        let (y, mut places) =
            (front.eval("screenY + outerHeight - innerHeight - 28").to_string(), (200..900).step_by(40).cycle());
        wait_until("Cancel", || {
            b.browser.display().xdotool(&["mousemove", &places.next().unwrap().to_string(), &y, "click", "1"]);
            b.home.json(&["runs", "status"])["state"] == "ended"
        });
    };
    b.ran(b.interrupted(&silent, cancel)).assert(4, "user_stop");
}

#[test]
fn it_outlives_the_worker_and_ends_with_the_daemon_or_the_browser() {
    let mut b = RunFixture::of(COUNTER);
    let (go_on, may_go_on) = std::sync::mpsc::channel::<()>();
    let may_go_on = std::sync::Mutex::new(may_go_on);
    let model = Model::new(move |seen| {
        may_go_on.lock().unwrap().recv().ok();
        if seen.has("heading \"1\"") { done("One") } else { seen.click("Add") }
    });
    let kill_worker = |_| {
        b.browser.kill_worker();
        drop(go_on);
    };
    b.ran(b.interrupted(&model, kill_worker)).assert(3, "agent_done");

    let silent = Model::new(|_| ModelReply::Nothing);
    assert_eq!(
        b.interrupted(&silent, |_| kill(b.home.json(&["status"])["daemon_pid"].as_u64().unwrap() as u32)).code,
        4
    );
    assert_eq!(b.last_end()["reason"], "connection_lost");

    let (asked, mut command) = (silent.requests().len(), b.command(&silent, &["run", "Go", "--url", &b.url("/")]));
    let running = thread::spawn(move || Output::of(&mut command));
    wait_until("the model to be asked", || silent.requests().len() > asked);
    b.browser.crash();
    let output = running.join().unwrap();
    assert!(
        output.code == 4 && output.json()["reason"] == "browser_closed" && b.last_end()["reason"] == "browser_closed",
        "{output:?}"
    );
}
