//! Losing the debugger, and floods.

use serde_json::json;

use super::{Hue, shows};
use crate::{
    recording::{Recording, Trace},
    support::{Browser, BrowserOptions, Response, Site, TestHome, wait_until},
};

const PAGE: &str = "<button id=go onclick='console.log(`click ${window.n = (window.n ?? 0) + 1}`)'>Go</button>";

/// Logs until a line gets through, which shows that the debugger is back.
fn wait_for_console(r: &Recording, word: &str) {
    wait_until("the debugger", || {
        r.tab.eval(&format!("console.log('{word}')"));
        r.home.text(&["export", "last"]).contains(word)
    });
}

/// Chrome refuses to start a screencast while one page is giving way to the next.
#[test]
fn pictures_go_on_after_a_page_that_was_slow_to_leave() {
    let slow = "<a id=next href=/next>Next</a><p id=clock><script>setInterval(() => clock.append('.'), 10);
        onpagehide = () => { for (const until = Date.now() + 4000; Date.now() < until;); }</script>";
    let next = "<body style='background: #00f'><button id=go>Go</button>";
    let r = Recording::for_pixels(Site::new().page("/", slow).page("/next", next));
    r.wait_for_picture("#clock");
    r.tab.click("#next");
    r.tab.wait_for("window.go");
    r.wait_for_picture("#go");
    let stopped = r.stop_with_files();
    let last = stopped.trace.all("click").pop().unwrap();
    assert!(shows(&stopped.screenshot(&last["data"]["after"]), Hue::Blue));
}

#[test]
fn another_extensions_frame_costs_the_debugger_and_no_step() {
    let r = Recording::ready(Site::new().page("/", PAGE));
    let add_frame = super::foreign_frame_script(&r.home, &r.browser);
    let r = r.begin();
    // Chrome lets the debugger back in for good while the frame is still on its way. That is a gap too, and no block.
    let mut added = 0;
    wait_until("the debugger to be blocked", || {
        let gaps = Trace(r.home.export("last")).each("gap", "/cause");
        let is_blocked = gaps.to_string().contains("debugger_blocked");
        if !is_blocked && gaps.as_array().unwrap().len() >= added {
            added += 1;
            r.tab.eval(&format!("document.querySelector('iframe')?.remove(); {add_frame}"));
        }
        is_blocked
    });
    r.tab.click("#go");
    r.wait_for("Clicked");
    let popup = r.browser.popup();
    popup.wait_for_text("Another extension");
    popup.close();

    r.tab.eval("document.querySelector('iframe').remove()");
    wait_for_console(&r, "back again");
    r.browser.popup().wait_for("running.checkVisibility() && problem.textContent === ''");
    let causes = [vec!["debugger_detached"; added - 1], vec!["debugger_blocked"]].concat();
    assert_eq!(r.stop().each("gap", "/cause"), json!(causes));
}

#[test]
fn cancel_on_the_debugging_bar_is_obeyed_until_resume() {
    let (home, site) = (TestHome::new(), Site::new().page("/", PAGE));
    // The warning about our flags would take the bar's place.
    let flags = vec!["--test-type".into()];
    let browser = Browser::start_with(&home, BrowserOptions { windowed: true, flags, ..Default::default() });
    let tab = browser.open(&site.url_on("a.test", "/"));
    let height = tab.eval("innerHeight");
    let r = Recording { tab, browser, site, home }.begin();
    r.tab.wait_for(&format!("innerHeight <= {height} - 40"));
    // The button's place depends on the font, so the bar is clicked along from the left until it goes.
    let y = r.tab.eval("screenY + outerHeight - innerHeight - 28").to_string();
    let mut places = (200..900).step_by(40).cycle();
    wait_until("Cancel", || {
        r.browser.display().xdotool(&["mousemove", &places.next().unwrap().to_string(), &y, "click", "1"]);
        !r.is_debugged()
    });
    r.wait_for_event("gap", "debugger_cancelled");
    r.tab.wait_for(&format!("innerHeight === {height}"));
    r.tab.click("#go");
    r.wait_for("Clicked the “Go”");
    assert!(!r.is_debugged());
    let popup = r.browser.popup();
    popup.wait_for_text("Cancel was pressed");
    popup.click("#pause");
    popup.click("#resume");
    wait_for_console(&r, "back again");

    let trace = r.stop();
    assert_eq!(trace.each("gap", "/cause"), json!(["debugger_cancelled"]));
    assert!(!trace.each("console", "/text").to_string().contains("click 1"));
}

#[test]
fn a_browser_page_is_one_gap_and_the_debugger_returns_after_it_and_after_a_killed_worker() {
    let r = Recording::of(PAGE);
    r.tab.goto("chrome://version/");
    r.wait_for_event("gap", "page_not_recordable");
    r.tab.goto(&r.site.url_on("a.test", "/"));
    wait_for_console(&r, "after the browser page");
    r.browser.kill_worker();
    wait_for_console(&r, "after the kill");
    r.wait_for_picture("#go");
    let causes = r.stop().each("gap", "/cause");
    assert_eq!(causes, json!(["page_not_recordable"]));
}

#[test]
fn a_flood_is_shed_and_counted_and_costs_no_step() {
    let page = "<button id=lines onclick='for (let i = 0; i < 20000; i++) console.log(`line`, i)'>Lines</button>
        <button id=calls onclick='window.all = Promise.all(Array.from({ length: 1300 }, (_, i) => fetch(`/x?${i}`).catch(() => {})))'>Calls</button>
        <input aria-label=Note><input type=password>";
    let r = Recording::ready(Site::new().page("/", page).page("/x", ""));
    r.home.json(&["record", "start", "--no-video"]);
    r.tab.click("#lines");
    r.tab.click("#calls");
    r.tab.fill("input", "still here");
    r.wait_for_event("gap", "console_flood");
    r.tab.eval("all.then(() => {})");
    wait_for_console(&r, "after the flood");
    let trace = r.stop();

    assert_eq!(trace.each("click", "/target/name"), json!(["Lines", "Calls", "Note"]));
    // Under this load the typing may pause, and a gap may then stand between its steps.
    assert_eq!(trace.all("type").last().unwrap()["data"]["value"], "still here");
    assert!(!json!(trace.0).to_string().contains("[WITHHELD]"), "nobody touched the password field");
    assert!((1000..20_000).contains(&trace.all("console").len()));
    assert!(trace.all("gap").iter().all(|gap| gap["data"]["lost"].as_u64() > Some(0)), "{:#?}", trace.all("gap"));
    let is_ours = |request: &&serde_json::Value| request["data"]["url"].as_str().unwrap().contains("/x?");
    let kept = trace.all("network_request").iter().filter(is_ours).count();
    let gaps = trace.all("gap");
    let shed = gaps
        .iter()
        .filter(|gap| gap["data"]["cause"] != "console_flood")
        .map(|gap| gap["data"]["lost"].as_u64().unwrap());
    assert!(kept as u64 + shed.sum::<u64>() >= 1300, "{kept} {gaps:#?}");
}

#[test]
fn a_pages_service_worker_is_not_held_up() {
    let worker = "oninstall = () => skipWaiting(); onactivate = () => clients.claim();
        onfetch = (event) => event.request.url.endsWith('/made') && event.respondWith(new Response('by the worker'))";
    let r = Recording::on(Site::new().page("/", PAGE).route("/worker.js", Response::script(worker)));
    r.tab.goto(&r.site.url("/"));
    r.tab.eval("navigator.serviceWorker.register('/worker.js').then(() => {})");
    r.tab.wait_for("!!navigator.serviceWorker.controller");
    assert_eq!(r.tab.eval("fetch('/made').then((answer) => answer.text())"), "by the worker");
    assert_eq!(r.wait_for_event("network_response", "/made")["data"]["status"], 200);
}
