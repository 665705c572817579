//! What only the user can do: approving, answering, signing in and passing a bot check.

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::{PASSWORD, RunFixture};
use crate::{
    driving::{Driven, TerminalCommand},
    support::{
        BINARY, Output, Process, Site,
        model::{KEY, Model, ModelReply, call, done},
        poll, wait_until,
    },
};

const WALL: &str =
    "<div id=cf-error-details><h1><span>Error</span>\n<span>1015</span></h1></div><a href=/in>I am human</a>";
const LOGIN: &str = "<title>Sign in</title><form action=/in method=post><input type=password id=pw aria-label=Password><button>Enter</button></form>";

fn site() -> Site {
    let code = "<input aria-label=Code autocomplete=one-time-code>";
    Site::new()
        .page("/wall", WALL)
        .page("/login", LOGIN)
        .page("/code", code)
        .page("/in", "<title>Inside</title><h1>Welcome</h1>")
}

fn asks_for_help(seen: &crate::support::model::ModelRequest) -> ModelReply {
    match () {
        _ if seen.has("Password") => call("ask", json!({ "question": "Please sign in.", "need": "login" })),
        _ if seen.has("Code") => call("ask", json!({ "question": "Please enter the code.", "need": "code" })),
        _ => done("Inside"),
    }
}

#[test]
fn with_nobody_there_it_ends_with_the_reason() {
    let (b, model) = (RunFixture::on(site()), Model::new(asks_for_help));
    b.run_at(&model, &b.url("/wall"), &["--yes"]).assert(1, "antibot_blocked_cloudflare_interstitial");
    assert!(model.requests().is_empty());
    b.run_at(&model, &b.url("/login"), &["--yes"]).assert(1, "login_required");
    b.run_at(&model, &b.url("/code"), &[]).assert(1, "second_factor_required");
    b.run_at(&Model::new(|_| call("ask", json!({ "question": "Which?" }))), &b.url("/in"), &["--yes"])
        .assert(1, "question_unanswered");

    b.site.set("/in", crate::support::Response::html(&format!("{LOGIN}<p role=alert>Wrong")));
    let trying = Model::new(|seen| match seen.has("Wrong") {
        true => call("fail", json!({ "reason": "Refused" })),
        false => ModelReply::Calls(vec![seen.typing("Password", "{{PW}}"), seen.clicking("Enter")]),
    });
    b.run_at(&trying, &b.url("/login"), &["--secret", "PW=SHOP_PASSWORD"])
        .assert(1, "login_failed_invalid_credentials");
}

#[test]
fn it_waits_while_the_user_passes_a_wall_or_signs_in_and_goes_on_by_itself() {
    let (b, model) = (RunFixture::on(site()), Model::new(asks_for_help));
    b.log_in(&model);
    let _panel = b.open_panel();
    b.home.json(&["runs", "start", "Get in", "--url", &b.url("/wall"), "--expect-text", "Welcome"]);
    assert!(b.question("challenge").contains("cloudflare"));
    wait_until("the notification", || {
        b.browser.eval_in_worker("chrome.notifications.getAll()") == json!({ "question": true })
    });
    b.browser.tab("/wall").click("a");
    assert_eq!(b.result()["status"], "passed");

    b.home.json(&["runs", "start", "Get in", "--url", &b.url("/login"), "--expect-text", "Welcome"]);
    b.question("login");
    let page = b.browser.tab("/login");
    page.fill("#pw", PASSWORD);
    page.click("button");
    assert_eq!(b.result()["status"], "passed");
    let trace = crate::recording::Trace::checked(b.home.export("last"));
    assert!(trace.all("type")[0]["actor"] == "human" && !model.last().request.to_string().contains(PASSWORD));
}

#[test]
fn questions_are_answered_in_the_terminal() {
    let b = RunFixture::of(
        "<button onclick='document.title = `Paid`'>Pay</button><button onclick='document.title = `Gone`'>Delete</button>",
    );
    let model = Model::new(|seen| match seen.turn {
        0 | 1 => seen.click("Delete"),
        2 => call("ask", json!({ "question": "Which card?" })),
        3 if seen.latest.contains("The person answers: the blue one") => seen.click("Pay"),
        _ => done("Paid"),
    });
    let (shell, log) = (b.command(&model, &[]), b.home.scratch("terminal"));
    let mut terminal = Command::new("script");
    terminal.env_clear().envs(shell.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let line = format!("'{BINARY}' run Pay --url {} --expect-title Paid", b.url("/"));
    let mut process =
        Process::spawn(terminal.args(["-qefc", &line]).arg(&log).stdin(Stdio::piped()).stdout(Stdio::null()));
    for (asked, answer) in [("looks like deleting", ""), ("Which card?", "the blue one"), ("looks like paying", "y")] {
        wait_until(asked, || fs::read_to_string(&log).is_ok_and(|shown| shown.contains(asked)));
        writeln!(process.stdin.as_ref().unwrap(), "{answer}").unwrap();
    }
    assert_eq!(
        poll("the run to end", || process.try_wait().unwrap()).code(),
        Some(0),
        "{}",
        fs::read_to_string(&log).unwrap()
    );
    assert_eq!(model.last().text.matches("The person said no").count(), 2);
}

#[test]
fn a_runs_question_goes_with_its_caller_or_its_tab_and_the_panel_lifts_no_stop() {
    let d = Driven::own(
        Site::new().page("/", "<button onclick='fetch(`/dropped`)'>Drop table</button>").page("/login", LOGIN),
    );
    let model = Model::new(|seen| if seen.has("Password") { asks_for_help(seen) } else { seen.click("Drop table") });
    let mut login = d.home.command(&["login"]);
    assert_eq!(Output::of(login.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", KEY)).code, 0);
    let run =
        |fits: &dyn Fn(&Value) -> bool| poll("the run", || Some(d.rest.get("/runs/last")).filter(|run| fits(run)));
    let wait_for_end = || {
        let ended = run(&|run| run["result"].is_object());
        assert_eq!(
            [&ended["result"]["reason"], &ended["question"], &ended["awaited_grant"]],
            [&json!("user_stop"), &Value::Null, &Value::Null]
        );
        d.wait_for_question(false);
        wait_until("the notification to go", || d.browser.eval_in_worker("chrome.notifications.getAll()") == json!({}));
    };

    let open_panel = || d.browser.new_tab(&format!("chrome-extension://{}/panel.html", tabtrace_schema::EXTENSION_ID));

    let panel = open_panel();
    let mut command = d.home.command(&["run", "Tidy up", "--url", &d.url("/")]);
    let typed =
        TerminalCommand::of(&d.home, command.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", KEY));
    typed.wait_for_stderr("Waiting for permission to use");
    assert_eq!(d.rest.get("/runs/last")["awaited_grant"], d.url(""));
    panel.wait_for_text("Asking in the popup");
    d.answer("a.test", "always");
    panel.close();
    typed.wait_for_stderr("looks like deleting");
    typed.press_control_c();
    wait_for_end();

    for (path, kind) in [("/?closed", "delete"), ("/login", "login")] {
        d.rest.post("/runs", json!({ "task": "Tidy up", "url": d.url(path) }));
        run(&|run| run["question"]["kind"] == kind);
        d.browser.tab(path).close();
        wait_for_end();
    }
    assert!(d.site.requests().iter().all(|request| request.path != "/dropped"));

    d.act("navigate", json!({ "url": d.url("/") }));
    let popup = d.browser.popup();
    popup.click("#stop-callers");
    popup.wait_for_text("Agents are stopped");
    popup.close();
    let panel = open_panel();
    panel.wait_for("start.checkVisibility() && host.dataset.state === 'connected'");
    panel.fill("#task", "Tidy up");
    panel.press("Enter");
    panel.wait_for("problem.textContent.includes('Allow again')");
    d.fails("navigate", json!({ "url": d.url("/") }), "stopped");
}
