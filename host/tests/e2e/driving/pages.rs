//! Named pages, in the background and side by side.

use std::{path::Path, thread};

use serde_json::{Value, json};

use super::Driven;
use crate::{
    extras::{Hue, shares},
    support::{BrowserOptions, Site},
};

const COUNTER: &str = "<title>Counter</title><body style='background: #00f; height: 3000px'><input aria-label=Note>
    <button onclick='console.log(++this.textContent)'>0</button>";

#[test]
fn two_callers_work_on_two_pages_behind_the_users_tab() {
    let site = Site::new().page("/", COUNTER).page("/mine", "<body style='background: #f0f'><input autofocus>");
    let d = Driven::start(site, BrowserOptions { windowed: true, ..Default::default() });
    let mine = d.browser.open(&d.site.url_on("c.test", "/mine"));
    for name in ["left", "right"] {
        d.rest.post("/pages", json!({ "name": name, "url": d.url("/"), "viewport": { "width": 500, "height": 400 } }));
    }
    d.rest.post("/pages/left/recording/start", json!({ "keyFrameCount": 1 }));
    thread::scope(|scope| {
        for (page, clicks) in [("left", 4), ("right", 6)] {
            let d = &d;
            scope.spawn(move || {
                for n in 0..clicks {
                    d.act("type", json!({ "page": page, "selector": "input", "text": format!("{page} {n}") }));
                    d.act("click", json!({ "page": page, "selector": "button" }));
                }
                assert_eq!(d.act("scroll", json!({ "page": page, "y": 300 }))["y"], 300);
            });
        }
        mine.fill("input", "typed meanwhile");
    });
    let state = |page| {
        d.act("execute/inline", json!({ "page": page, "code": "[...document.querySelectorAll('input, button')].map((e) => e.value || e.textContent)" }))["result"].take()
    };
    assert_eq!([state("left"), state("right")], [json!(["left 3", "4"]), json!(["right 5", "6"])]);
    assert_eq!(
        mine.eval("[document.querySelector('input').value, document.visibilityState]"),
        json!(["typed meanwhile", "visible"])
    );
    let tabs = d.browser.eval_in_worker("chrome.tabs.query({}).then((tabs) => Promise.all(tabs.map(async (tab) => [tab.active, tab.groupId > 0 && (await chrome.tabGroups.get(tab.groupId)).title])))");
    assert_eq!(tabs, json!([[true, false], [false, "Tabtrace"], [false, "Tabtrace"]]));

    let shot = d.act("screenshot", json!({ "page": "right", "fullPage": false }));
    assert_eq!([&shot["width"], &shot["height"]], [500, 400]);
    assert!(shares(Path::new(shot["path"].as_str().unwrap()), Hue::Blue)[0] > 0.9);
    assert_eq!(d.rest.get("/pages/left/recording/status")["isRecording"], true);
    let video = d.rest.post("/pages/left/recording/stop", Value::Null);
    let blue = shares(Path::new(video["videoPath"].as_str().unwrap()), Hue::Blue);
    assert!(!blue.is_empty() && blue.iter().all(|share| *share > 0.8), "{blue:?}");
    assert_eq!([&video["consoleLogs"], &video["keyFramePaths"]].map(|list| list.as_array().unwrap().len()), [4, 1]);
    assert_eq!(d.rest.get("/pages/right/console")["logs"].as_array().unwrap().len(), 6);
    d.rest.call("DELETE", "/pages/right/console", Value::Null).success();
    assert_eq!(d.rest.get("/pages/right/console")["logs"], json!([]));
    assert!(!d.home.text(&["export", "last"]).contains("c.test"), "the user's tab is in the trace");
}

#[test]
fn pages_are_listed_switched_and_closed_and_a_pop_up_hands_back() {
    let site =
        Site::new().page("/", "<title>Home</title><button onclick='open(`/pick`, ``, `width=400`)'>Pick</button>");
    let d = Driven::on(site.page(
        "/pick",
        "<title>Pick</title><button onclick='opener.document.title = `Picked`; window.close()'>This</button>",
    ));
    let names = || {
        d.rest.get("/pages")["pages"].as_array().unwrap().iter().map(|page| page["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(d.click("button")["new_pages"][0]["name"], "page-2");
    assert_eq!(d.rest.post("/pages/switch-latest", Value::Null)["page"], "page-2");
    assert_eq!(d.click("button")["closed"], true);
    assert_eq!(d.read("title", &[])["title"], "Picked");

    for _ in 0..2 {
        d.rest.post("/pages", json!({ "name": "docs" }));
    }
    assert_eq!(names(), ["page-1", "docs"]);
    assert_eq!(d.rest.post("/pages/switch", json!({ "index": 1 }))["url"], "about:blank");
    assert_eq!(d.snapshot(&[]), "# The page is blank.");
    d.fails("pages", json!({ "name": "../up" }), "invalid_input");
    d.rest.call("DELETE", "/pages/docs", Value::Null).success();
    assert_eq!(names(), ["page-1"]);
    assert_eq!(d.rest.get("/status")["currentUrl"], d.url("/"));
}

#[test]
fn a_pop_up_that_has_changed_its_process_keeps_the_focus_behind_another_tab() {
    let home = "<button onclick='window.open(`http://b.test:{port}/far`)'>Open</button>";
    let d = Driven::on(Site::new().page("/", home).page("/far", "<title>Far</title>"));
    let name = d.click("button")["new_pages"][0]["name"].take();
    d.rest.post("/pages/switch", json!({ "name": name }));
    d.browser.new_tab(&d.url("/")).wait_for("document.hasFocus()");
    assert_eq!(d.eval("[document.title, document.hasFocus()]"), json!(["Far", true]));
}

#[test]
fn a_command_joins_the_running_recording_and_record_takes_over_from_an_automatic_one() {
    let d = Driven::of(COUNTER);
    let automatic = d.click("button")["session_id"].take();
    assert_eq!(d.home.json(&["record", "status"])["automatic"], true);
    let own = d.home.json(&["record", "start", "--no-cdp", "--task", "Mine"])["session_id"].take();
    assert_eq!(d.click("button")["session_id"], own);
    d.browser.tab("a.test").fill("input", "by hand");
    d.home.json(&["record", "pause"]);
    d.fails("click", json!({ "selector": "button" }), "paused");

    let trace = d.trace();
    let actors = |kind| trace.all(kind).iter().map(|event| event["actor"].clone()).collect::<Vec<_>>();
    assert_eq!([actors("click"), actors("type")], [vec!["client", "human"], vec!["human"]]);
    assert!(trace.0.iter().all(|event| !event.is_traffic()));
    let earlier = d.home.export(automatic.as_str().unwrap());
    assert_eq!(earlier.last().unwrap().data["reason"], "superseded");
}
