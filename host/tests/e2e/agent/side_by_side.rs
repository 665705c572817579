//! Runs that share a browser with each other and with the user.

use serde_json::json;

use super::{PASSWORD, RunFixture};
use crate::{
    recording::{Trace, assert_nowhere},
    support::{
        Background, BrowserOptions, Site,
        model::{Model, ModelReply, done},
    },
};

const OTHER_PASSWORD: &str = "cold-brew-for-18h";
const DESK: &str = "<title>Front desk</title>
    <input aria-label=PIN oninput='fetch(`/pin`, { method: `POST`, body: this.value })'>
    <button onclick='fetch(`/paid`, { method: `POST` }).then(() => out.append(`Paid`))'>Pay now</button>
    <button onclick='window.open(`/receipt`)'>Receipt</button><p id=out></p>";

#[test]
fn two_runs_and_the_users_recording_keep_their_tabs_secrets_and_questions_apart() {
    let secrets = format!("<button id=note>Note {PASSWORD} {OTHER_PASSWORD}</button>");
    let site = Site::new()
        .page("/", DESK)
        .page("/receipt", &secrets)
        .page("/own", &secrets)
        .page("/pin", "")
        .page("/paid", "");
    let b = RunFixture::start(
        site,
        BrowserOptions { windowed: true, flags: vec!["--test-type".into()], ..Default::default() },
    );
    let model = Model::new(|seen| match seen.turn {
        0 => ModelReply::Calls(vec![seen.typing("PIN", "{{PIN}}")]),
        1 => seen.click("Pay now"),
        2 => seen.click("Receipt"),
        _ => done("Paid"),
    });
    let (own_tab, panel) = (b.browser.open(&b.site.url_on("c.test", "/own")), b.open_panel());
    let start = |host: &str, password: &str| {
        let (task, url) = (format!("Pay the open bill at {host}"), b.site.url_on(host, "/"));
        let mut command = b.command(&model, &["run", &task, "--url", &url, "--secret", "PIN=SHOP_PASSWORD", "--video"]);
        Background::spawn(command.env("SHOP_PASSWORD", password))
    };
    let (approved, stopped) = (start("a.test", PASSWORD), start("b.test", OTHER_PASSWORD));
    panel.wait_for("runs.innerText.match(/Waiting for you/g)?.length === 2");
    assert_eq!(b.home.run(&["--json", "runs", "answer", "yes"]).json()["code"], "session_ambiguous");
    crate::report::assert_accessible(&panel, "the panel");

    let popup = b.browser.popup();
    popup.wait_for("driven.innerText.includes('2 agents are driving 2 tabs')");
    popup.click("#record");
    popup.wait_for("!start.checkVisibility()");
    popup.save_screenshots("popup-two-runs");
    popup.close();
    own_tab.click("#note");

    let choose = |host: &str| {
        let row =
            panel.wait_for(&format!("[...runs.children].findIndex((row) => row.innerText.includes('{host}')) + 1"));
        panel.click(&format!("#runs li:nth-child({row}) button"));
    };
    choose("a.test");
    panel.save_screenshots("panel-two-runs");
    b.answer(&panel, "a.test", "#approve");
    let approved = b.ran(approved.output());
    own_tab.wait_for("document.visibilityState === 'visible'");
    own_tab.click("#note");
    choose("b.test");
    panel.save_screenshots("panel-one-run-ended");
    panel.click("#stop");
    let stopped = b.ran(stopped.output());
    let own = Trace::checked(b.home.stop_and_export());

    approved.assert(3, "agent_done");
    stopped.assert(4, "user_stop");
    let posted = b.site.requests().into_iter().filter(|request| request.method == "POST");
    let mut posted: Vec<_> = posted.map(|it| format!("{} {} {}", &it.host[..6], it.path, it.body)).collect();
    posted.sort();
    assert_eq!(
        posted,
        ["a.test /paid ".into(), format!("a.test /pin {PASSWORD}"), format!("b.test /pin {OTHER_PASSWORD}")]
    );
    for (trace, own_host) in [(&approved.trace, "a.test"), (&stopped.trace, "b.test"), (&own, "c.test")] {
        let events =
            json!(["nav", "network_request", "tab_open", "click", "type"].map(|kind| trace.all(kind))).to_string();
        assert_eq!(
            Vec::from_iter(["a.test", "b.test", "c.test"].into_iter().filter(|it| events.contains(it))),
            [own_host]
        );
        let pictures =
            ["type", "click"].map(|kind| trace.each(kind, "/before/screenshot/file")).map(|it| it.to_string());
        // On a busy machine, a step may come before the picture of its page.
        assert!(pictures.concat().contains(".jpg"), "{own_host}");
    }
    assert_eq!(approved.trace.all("tab_open").len(), 2);
    assert_nowhere(&b.home, &b.browser, &[PASSWORD, OTHER_PASSWORD]);
}

#[test]
fn allow_once_lets_in_one_of_two_runs_that_ask_for_a_site() {
    let (b, model) = (RunFixture::own(Site::new().page("/", "<title>Desk</title>")), Model::new(|_| done("Seen")));
    let runs = [(); 2].map(|()| Background::spawn(&mut b.command(&model, &["run", "Look", "--url", &b.url("/")])));
    let popup = b.browser.tab("popup.html");
    let answer = |grant: &str| {
        // The popup takes no answer within half a second, which was meant for whatever was there before.
        popup.eval("new Promise((read) => setTimeout(read, 510))");
        popup.click(&format!("[data-grant={grant}]"));
    };
    popup.wait_for_text("2 agents are asking.");
    popup.save_screenshots("popup-two-askers");
    answer("once");
    popup.wait_for("question.checkVisibility() && !question.innerText.includes('agents are asking')");
    answer("deny");
    let mut reasons = runs.map(|run| run.output().json()["reason"].as_str().unwrap().to_owned());
    reasons.sort();
    assert_eq!(reasons, ["agent_done", "approval_denied"]);
}
