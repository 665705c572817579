//! The question about an origin: how it reaches the user and the caller, and what withdraws it.

use std::thread;

use serde_json::{Value, json};
use tabtrace_schema::Actor;

use super::{Driven, TerminalCommand};
use crate::support::{
    BrowserOptions, Mcp, Site, Tab,
    model::{KEY, Model, call},
    poll, wait_until,
};

/// None of these is a link, so its request is made before anything can ask about it.
fn site() -> Site {
    let shop = "<title>Shop</title><button id=away onclick='location = `http://b.test:{port}/other`'>Away</button>
        <button id=open onclick='window.open(`http://c.test:{port}/other`)'>Open</button>
        <form method=post target=_blank rel=opener action='http://d.test:{port}/other'>
            <input name=item value=tea><button id=pay>Pay</button></form>";
    Site::new().page("/", shop).page("/other", "<title>Other</title>")
}

impl Driven {
    #[track_caller]
    pub fn wait_for_question(&self, is_open: bool) {
        wait_until(if is_open { "a question" } else { "the question to go" }, || self.has_question() == is_open);
    }

    /// The popup opens by itself, and a click on the toolbar button meanwhile would close it again.
    fn asking_popup(&self) -> Tab {
        let popup = self.browser.tab("popup.html");
        popup.wait_for("question.checkVisibility()");
        popup
    }

    fn has_question(&self) -> bool {
        self.browser.eval_in_worker("chrome.action.getBadgeText({})") == "?"
    }

    fn notifications(&self) -> Value {
        self.browser.eval_in_worker("chrome.notifications.getAll()")
    }

    pub fn requests_to(&self, host: &str) -> Vec<String> {
        let requests = self.site.requests().into_iter().filter(|it| it.host == host && it.path != "/favicon.ico");
        requests.map(|request| format!("{} {} {}", request.method, request.path, request.body)).collect()
    }

    /// The reply of a click that raises a question, during which `meanwhile` happens.
    fn click_asking(&self, selector: &str, meanwhile: impl FnOnce()) -> Value {
        thread::scope(|scope| {
            let click = scope.spawn(|| self.rest.call("POST", "/click", json!({ "selector": selector })).json());
            wait_until("a question", || click.is_finished() || self.has_question());
            if click.is_finished() {
                panic!("nothing was asked: {}", click.join().unwrap());
            }
            meanwhile();
            click.join().unwrap()
        })
    }

    fn enter_shop(&self) {
        assert_eq!(
            self.answered("POST", "/navigate", json!({ "url": self.url("/") }), "a.test", "always")["title"],
            "Shop"
        );
    }
}

#[test]
fn with_another_window_focused_a_notification_leads_to_the_question_and_the_caller_is_told() {
    let options = BrowserOptions { own: true, windowed: true, flags: vec!["--test-type".into()], ..Default::default() };
    let d = Driven::start(site(), options);
    let display = d.browser.display();
    let _manager = display.window_manager(&d.home);
    let _terminal = display.other_window(&d.home);
    let has_popup = || d.browser.targets().iter().any(|target| target.url.ends_with("popup.html"));
    let leave_browser = || {
        display.focus(&["--classname", "other-program"]);
        wait_until("the browser to lose the focus", || {
            d.browser.eval_in_worker("chrome.windows.getLastFocused().then((it) => it.focused)") == false
        });
    };
    let wait_for_notification = || wait_until("the notification", || d.notifications() == json!({ "grant": true }));
    // With no notification server, Chromium shows its own in the screen's lower right corner.
    let click_notification = || {
        let window_there = || display.xdotool(&["mousemove", "1000", "850", "getmouselocation"]);
        let browser = display.find_windows(&["--name", "Chromium$"]);
        wait_until("the notification's window", || !window_there().contains(&format!("window:{}", browser.trim())));
        display.xdotool(&["click", "1"]);
    };

    leave_browser();
    let mut typed = TerminalCommand::start(&d.home, &["navigate", &d.url("/")]);
    typed.wait_for_stderr(&format!("Waiting for permission to use {}.", d.url("")));
    wait_for_notification();
    assert!(!has_popup());
    click_notification();
    d.answer("a.test", "once");
    assert!(poll("the command to end", || typed.process.try_wait().unwrap()).success());

    // The 45 s for which an MCP call waits pass at once.
    d.browser.eval_in_worker(
        "const wait = setTimeout; setTimeout = (then, ms) => wait(then, ms > 30_000 && ms <= 45_000 ? 1000 : ms); 0",
    );
    leave_browser();
    let (mcp, other) = (Mcp::start(&d.home, &[]), json!({ "url": d.site.url_on("b.test", "/other") }));
    mcp.begin("navigate", other.clone());
    let result = mcp.ask("toolResult", json!(null));
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(
        result["isError"] == true && text.starts_with("not_granted") && text.contains("give the command again"),
        "{text}"
    );
    assert!(mcp.ask("toolProgress", json!(null))[0].as_str().unwrap().contains("Waiting for permission"));
    // The question stays for the user whom the model tells of it, and opens when they turn to the browser.
    wait_for_notification();
    display.focus(&["--name", "Chromium$"]);
    d.answer("b.test", "once");
    assert_eq!(d.read("url", &[])["url"], d.url("/"));
    assert!(d.requests_to("b.test").is_empty() && d.notifications() == json!({}));
    assert!(mcp.text("navigate", other).contains("Other"));

    // A run's own question is in the side panel.
    let model = Model::new(|_| call("ask", json!({ "question": "Which one?" })));
    leave_browser();
    let mut run = d.home.command(&["run", "Choose", "--url", &d.url("/")]);
    let typed = TerminalCommand::of(&d.home, run.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", KEY));
    typed.wait_for_stderr("Which one?");
    wait_until("the run's notification", || d.notifications() == json!({ "question": true }));
    click_notification();
    d.browser.tab("panel.html").wait_for_text("Which one?");
}

#[test]
fn a_withdrawn_question_goes_and_the_request_that_waited_for_it_is_never_sent() {
    let d = Driven::own(site());
    let typed = TerminalCommand::start(&d.home, &["navigate", &d.site.url_on("b.test", "/other")]);
    d.wait_for_question(true);
    let popup = d.asking_popup();
    typed.press_control_c();
    popup.wait_for("question.hidden");
    popup.close();
    d.enter_shop();

    let connection = d.rest.begin("/click", json!({ "selector": "#away" }));
    d.wait_for_question(true);
    let popup = d.asking_popup();
    drop(connection);
    popup.wait_for("question.hidden");
    popup.close();

    let blocked_meanwhile = d.click_asking("#away", || {
        d.home.write_config("[policy]\nblocked_urls = ['b.test']");
        d.answer("b.test", "once");
    });
    assert_eq!(blocked_meanwhile["code"], "url_refused");
    d.home.write_config("");
    d.rest.post("/browser/stop", Value::Null);
    let wait_until_idle = || wait_until("the recording to end", || d.rest.get("/record")["state"] == "idle");
    wait_until_idle();

    // Each of these takes the debugger off the tab, at which the browser would let the request go.
    assert_eq!(d.click_asking("#away", || drop(d.home.json(&["record", "stop"])))["success"], false);
    d.wait_for_question(false);
    let relay = d.browser.profile()["relay_pid"].take();
    let killed = d.click_asking("#away", || d.browser.kill_worker());
    assert_eq!(killed["code"], "no_browser");
    wait_until("a new worker", || d.home.profiles().first().is_some_and(|profile| profile["relay_pid"] != relay));
    let stopped = d.click_asking("#away", || d.asking_popup().click("#stop-callers"));
    assert_eq!(stopped["success"], false);
    let popup = d.browser.popup();
    popup.wait_for("question.hidden && driven.innerText.includes('Agents are stopped')");
    popup.click("#allow-callers");
    popup.wait_for("driven.hidden");
    wait_until_idle();

    assert_eq!(d.read("title", &[])["title"], "Shop");
    let tab = d.browser.tab("a.test");
    d.click_asking("#away", || tab.close());
    d.wait_for_question(false);
    assert_eq!(d.requests_to("b.test"), [""; 0]);
}

#[test]
fn a_tab_that_a_page_opens_sends_nothing_until_its_origin_is_granted() {
    let d = Driven::own(site());
    d.enter_shop();
    assert_eq!(d.click_asking("#open", || d.answer("c.test", "deny"))["code"], "not_granted");
    assert_eq!(d.requests_to("c.test"), [""; 0]);
    assert_eq!(d.rest.get("/pages")["pages"].as_array().unwrap().len(), 1);

    let paid = d.click_asking("#pay", || {
        assert_eq!(d.requests_to("d.test"), [""; 0]);
        d.answer("d.test", "once");
    });
    assert_eq!(paid["new_pages"][0]["url"], d.site.url_on("d.test", "/other"), "{paid}");
    assert_eq!(d.requests_to("d.test"), ["POST /other item=tea"]);
    assert_eq!(d.browser.tab("d.test").eval("opener !== null"), true);

    d.home.write_config("[policy]\nblocked_urls = ['d.test/oth']");
    d.fails("click", json!({ "selector": "#pay" }), "url_refused");
    assert_eq!(d.requests_to("d.test").len(), 1);
    let by_user: Vec<_> = d.trace().0.into_iter().filter(|event| event.actor == Actor::Human).collect();
    assert!(by_user.is_empty(), "{by_user:?}");
    wait_until("the rules to go", || {
        d.browser.eval_in_worker("chrome.declarativeNetRequest.getSessionRules()") == json!([])
    });
}

#[test]
fn a_caller_is_told_of_a_question_that_the_page_has_raised_by_itself() {
    let d = Driven::own(site());
    d.enter_shop();
    d.browser.tab(&d.url("/")).eval("setTimeout(() => away.click()); 0");
    d.wait_for_question(true);
    let mut typed = TerminalCommand::start(&d.home, &["snapshot"]);
    typed.wait_for_stderr(&format!("Waiting for permission to use {}.", d.site.url_on("b.test", "")));
    d.answer("b.test", "once");
    assert!(poll("the command to end", || typed.process.try_wait().unwrap()).success());
}
