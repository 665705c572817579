//! In the user's own browser, a caller has only what the user gives it in the real popup.

use std::thread;

use serde_json::{Value, json};

use super::{Driven, ref_of};
use crate::support::{BrowserOptions, Click, Site, Tab, block_on, wait_until};

fn site() -> Site {
    Site::new()
        .page("/", "<title>Shop</title><button onclick='this.textContent++'>0</button><a href='http://c.test:{port}/mail'>Mail</a><iframe src='http://b.test:{port}/mail'></iframe>")
        .page("/mail", "<title>Inbox</title><h1>Private letter</h1><input aria-label=Reply>")
}

impl Driven {
    /// Gives the reply of a call during which the user is asked about `host`, and answers so.
    pub fn answered(&self, method: &str, path: &str, input: Value, host: &str, grant: &str) -> Value {
        thread::scope(|scope| {
            let call = scope.spawn(|| self.rest.call(method, path, input).json());
            self.answer(host, grant);
            call.join().unwrap()
        })
    }

    /// Waits for the question about `host`.
    pub fn answer(&self, host: &str, grant: &str) {
        self.wait_for_question(true);
        let popup = self.browser.tab("popup.html");
        popup.wait_for(&format!("question.checkVisibility() && question.innerText.includes('{host}')"));
        // It takes no answer within half a second, which was meant for whatever was there before.
        popup.eval("new Promise((read) => setTimeout(read, 510))");
        // An answer can close a tab, and so the popup.
        block_on(popup.page().click_at(popup.point(&format!("[data-grant={grant}]")), Click::PLAIN)).ok();
        self.wait_for_question(false);
        popup.close();
    }

    pub fn access(&self) -> Tab {
        let popup = self.browser.popup();
        popup.click("#access summary");
        popup
    }

    /// Shares the tab in front, and leaves the popup open.
    fn share(&self) -> Tab {
        let popup = self.access();
        popup.click("#share:enabled");
        popup.wait_for_text("Shared tab");
        popup
    }
}

#[test]
fn each_origin_is_asked_for_and_the_users_tabs_are_out_of_reach() {
    let d = Driven::own(site());
    let mine = d.browser.open(&d.site.url_on("c.test", "/mail?mine"));
    assert_eq!(d.rest.get("/pages")["pages"], json!([]));
    assert_eq!(d.rest.call("GET", "/snapshot", Value::Null).json()["code"], "page_not_found");

    let go = json!({ "url": d.url("/") });
    assert_eq!(d.answered("POST", "/navigate", go.clone(), "a.test", "deny")["code"], "not_granted");
    assert!(d.site.requests().iter().all(|request| request.host != "a.test"));
    assert_eq!(d.answered("POST", "/navigate", go, "a.test", "always")["title"], "Shop");
    let snapshot = d.snapshot(&[]);
    assert!(snapshot.contains("is not granted") && !snapshot.contains("Private"), "{snapshot}");
    let frame = format!("/snapshot?selector={}", ref_of(&snapshot, "iframe"));
    assert!(
        d.answered("GET", &frame, Value::Null, "b.test", "once")["snapshot"]
            .as_str()
            .unwrap()
            .contains("Private letter")
    );
    let asked = d.site.requests().len();
    assert_eq!(d.answered("POST", "/click", json!({ "selector": "a" }), "c.test", "deny")["code"], "not_granted");
    assert_eq!(d.site.requests().len(), asked);

    d.fails("execute/inline", json!({ "code": "1" }), "not_permitted");
    d.fails("keyboard", json!({ "key": "Control+v" }), "not_permitted");
    d.fails("video/start", json!({}), "not_permitted");
    d.fails("state/load", json!({ "cookies": [] }), "not_permitted");
    mine.eval("document.cookie = 'mail=1'");
    d.browser.tab("a.test").eval("document.cookie = 'shop=1'");
    let cookies = d.rest.post("/state/save", Value::Null)["cookies"].take();
    assert_eq!((cookies.as_array().unwrap().len(), &cookies[0]["name"]), (1, &json!("shop")));

    d.rest.post("/record/start", json!({}));
    mine.fill("input", "Dear all");
    d.click("button");
    let trace = d.home.text(&["export", d.rest.post("/record/stop", Value::Null)["session_id"].as_str().unwrap()]);
    assert!(trace.contains(r#""type":"click""#) && !trace.contains("?mine") && !trace.contains("Dear all"), "{trace}");

    d.rest.post("/browser/stop", Value::Null);
    let popup = d.access();
    popup.wait_for("grants.children.length === 1 && grants.innerText.includes('a.test')");
    popup.click("#grants button");
    popup.wait_for("grants.children.length === 0");
    popup.close();
    assert!(
        d.answered("GET", "/snapshot", Value::Null, "a.test", "all_sites")["snapshot"]
            .as_str()
            .unwrap()
            .contains("Private letter")
    );
    assert_eq!(mine.eval("document.title"), "Inbox");
}

#[test]
fn a_shared_tab_is_driven_until_stop_which_ends_a_call_at_once_and_outlasts_a_restart() {
    let mut d = Driven::start(site(), BrowserOptions { own: true, ..BrowserOptions::fresh() });
    let tab = d.browser.open(&d.url("/"));
    d.share().close();
    d.rest.post("/record/start", json!({ "no_video": true }));
    d.click("button");
    assert_eq!(tab.text("button"), "1");

    let popup = d.browser.popup();
    popup.wait_for_text("An agent is driving 1 tab");
    thread::scope(|scope| {
        scope.spawn(|| d.fails("wait", json!({ "selector": "#never", "timeout": 50_000 }), "stopped"));
        d.snapshot(&[]);
        popup.click("#stop-callers");
    });
    d.fails("navigate", json!({ "url": d.url("/") }), "stopped");
    d.fails("record/start", json!({}), "stopped");
    wait_until("the recording to end whole", || d.home.json(&["show", "last"])["session"]["status"] == "completed");

    d.browser.restart();
    for command in [&["record", "start"][..], &["video", "start"], &["navigate", &d.url("/")]] {
        assert_eq!(d.home.run(&[&["--json"], command].concat()).json()["code"], "stopped", "{command:?}");
    }
    let popup = d.browser.popup();
    popup.wait_for_text("Agents are stopped");
    popup.click("#allow-callers");
    popup.wait_for("driven.hidden");
    d.fails("click", json!({ "selector": "button" }), "page_not_found");
    assert_eq!(d.browser.eval_in_worker("chrome.scripting.getRegisteredContentScripts()"), json!([]));
}

#[test]
fn a_grant_for_once_ends_with_take_back_and_with_time() {
    let d = Driven::own(site());
    let tab = d.browser.open(&d.url("/mail"));
    // The user's own recording keeps the debugger on the tab, so only the command's own check can end it.
    d.home.json(&["record", "start", "--no-video"]);
    let popup = d.share();
    tab.eval("document.querySelector('input').onkeydown = () => { for (const until = Date.now() + 20; Date.now() < until;); }");
    thread::scope(|scope| {
        let typing = json!({ "selector": "input", "text": "x".repeat(2000), "keys": true });
        scope.spawn(|| d.fails("type", typing, "not_granted"));
        tab.wait_for("document.querySelector('input').value");
        popup.click("#grants [aria-label^='Take back']");
    });
    popup.wait_for("grants.children.length === 0");
    popup.close();
    d.home.json(&["record", "stop"]);

    let go = json!({ "url": d.url("/") });
    assert_eq!(d.answered("POST", "/navigate", go.clone(), "a.test", "once")["title"], "Shop");
    d.home.json(&["record", "stop"]);
    assert_eq!(d.act("navigate", go.clone())["title"], "Shop");
    d.home.json(&["record", "stop"]);
    d.browser.eval_in_worker("const now = Date.now; Date.now = () => now() + 301_000; 0");
    assert_eq!(d.answered("POST", "/navigate", go, "a.test", "deny")["code"], "not_granted");
}

#[test]
fn a_callers_recording_shows_nothing_of_an_origin_that_is_not_granted() {
    let private =
        "<body style='background: #f0f'><input><script>console.error('balance'); fetch('/account?owner=hers');
        onmessage = () => { console.error('balance'); fetch('/account?owner=hers') }</script>";
    let host = "<button onclick='frames[0].postMessage(1, `*`)'>Ask</button><iframe src='http://b.test:{port}/private'></iframe>
        <a target=_blank href='http://d.test:{port}/private'>New</a>";
    let d = Driven::start(
        Site::new().page("/", host).page("/private", private),
        BrowserOptions { own: true, ..BrowserOptions::full_resolution() },
    );
    let tab = d.browser.open(&d.url("/"));
    d.share().close();
    d.rest.post("/pages/page-1/recording/start", Value::Null);
    assert_eq!(d.click("button")["errors"], Value::Null);
    assert_eq!(d.answered("POST", "/click", json!({ "selector": "a" }), "d.test", "deny")["code"], "not_granted");
    assert!(d.site.requests().iter().all(|request| request.host != "d.test"));
    tab.goto(&d.site.url_on("c.test", "/private"));
    tab.fill("input", "my private reply");
    assert_eq!(d.read("url", &[])["url"], d.site.url_on("c.test", ""));
    let video = d.rest.post("/pages/page-1/recording/stop", Value::Null);

    d.trace();
    assert!(!crate::extras::shows(video["videoPath"].as_str().unwrap().as_ref(), crate::extras::Hue::Magenta));
    crate::recording::assert_nowhere(&d.home, &d.browser, &["balance", "owner=", "private reply", "/private"]);

    d.home.json(&["record", "start"]);
    d.fails("record/stop", json!({}), "not_permitted");
}
