//! From the toolbar button to the downloaded file.

use serde_json::json;

use super::{Recording, downloaded, parsed};
use crate::support::{Browser, BrowserOptions, Site, Tab, TestHome, wait_until};

const FLOW: [&str; 5] = [
    "Clicked “Search”",
    "Typed “kettle” into “Search”",
    "Pressed Enter",
    "Submitted the form",
    "Went to a.test/found?q=kettle",
];

fn shop() -> Site {
    Site::new()
        .page("/", "<title>Shop</title><h1>Shop</h1><form action=/found><input name=q aria-label=Search></form>")
        .page("/found", "<title>Found</title><h1>Kettles</h1>")
}

fn search(tab: &Tab) {
    tab.fill("input", "kettle");
    tab.press("Enter");
    tab.wait_for_url("/found");
}

fn badge(browser: &Browser) -> String {
    browser.eval_in_worker("chrome.action.getBadgeText({})").as_str().unwrap().to_owned()
}

fn record_through_popup(browser: &Browser, tab: &Tab) -> (String, String) {
    let popup = browser.popup();
    popup.fill("#task", "Find a kettle");
    popup.click("#record");
    popup.wait_for("document.querySelector('#stop').checkVisibility()");
    popup.close();
    search(tab);
    assert_eq!(badge(browser), "REC");

    let popup = browser.popup();
    popup.wait_for_text("Pressed Enter");
    popup.wait_for("parseInt(document.querySelector('#count').textContent) >= 7");
    popup.save_screenshots("popup");
    popup.click("#stop");
    let download = downloaded(browser);
    wait_until("the badge to go", || badge(browser).is_empty());
    assert_eq!(browser.eval_in_worker("chrome.scripting.getRegisteredContentScripts()"), json!([]));
    download
}

#[test]
fn the_download_is_the_export() {
    let Recording { home, browser, tab, site: _site } = Recording::ready(shop());
    let (id, file) = record_through_popup(&browser, &tab);

    assert_eq!(file, home.text(&["export", &id]));
    let trace = parsed(&file);
    trace.assert_steps(&FLOW);
    assert_eq!(trace.each("session_start", "/task"), json!(["Find a kettle"]));
    assert_eq!(trace.each("session_end", ""), json!([{ "status": "completed", "reason": "user_stop" }]));
    assert_eq!(trace.each("key", "/before/headings"), json!([["Shop"]]));
    assert_eq!(trace.each("key", "/after/headings"), json!([["Kettles"]]));
    assert_eq!(trace.all("nav")[1]["step"], trace.all("submit")[0]["id"]);
}

#[test]
fn without_the_host_it_records_and_downloads_and_a_host_that_comes_later_gets_it_all() {
    let (home, site) = (TestHome::new(), shop());
    let mut browser = Browser::start_with(&home, BrowserOptions { without_host: true, ..BrowserOptions::fresh() });
    let tab = browser.open(&site.url_on("a.test", "/"));
    browser.popup().wait_for_text("tabtrace install");
    let (id, file) = record_through_popup(&browser, &tab);
    parsed(&file).assert_steps(&FLOW);

    browser.quit();
    let user_data_dir = Some(browser.user_data_dir().to_owned());
    let _browser = Browser::start_with(&home, BrowserOptions { user_data_dir, ..Default::default() });
    wait_until("the recording to reach the host", || home.run(&["export", &id]).stdout == file);
}

/// Clicks as the X server does, at the place on the screen where the element is.
pub fn click_on_screen(browser: &Browser, tab: &Tab, selector: &str) {
    let point = tab.point(selector);
    let corner = tab.eval("[screenX + (outerWidth - innerWidth) / 2, screenY + outerHeight - innerHeight]");
    let [x, y] =
        [(0, point.x), (1, point.y)].map(|(axis, at)| (corner[axis].as_f64().unwrap() + at).round().to_string());
    browser.display().xdotool(&["mousemove", "--sync", &x, &y, "click", "1"]);
}

fn windowed(home: &TestHome, site: &Site) -> (Browser, Tab) {
    let browser = Browser::start_with(home, BrowserOptions { windowed: true, ..Default::default() });
    let tab = browser.open(&site.url_on("a.test", "/"));
    (browser, tab)
}

#[test]
fn in_a_window_with_the_real_mouse_and_keyboard() {
    let (home, site) = (TestHome::new(), shop());
    let (browser, tab) = windowed(&home, &site);
    let popup = browser.popup();
    click_on_screen(&browser, &popup, "#record");
    popup.wait_for("document.querySelector('#stop').checkVisibility()");
    popup.close();

    click_on_screen(&browser, &tab, "input");
    tab.wait_for("document.activeElement.name === 'q' && document.hasFocus()");
    browser.display().xdotool(&["type", "kettle\n"]);
    tab.wait_for_url("/found");

    let popup = browser.popup();
    popup.wait_for_text("Pressed Enter");
    click_on_screen(&browser, &popup, "#stop");
    let (id, file) = downloaded(&browser);
    assert_eq!(file, home.text(&["export", &id]));
    parsed(&file).assert_steps(&FLOW);
}

#[test]
fn the_shortcut_starts_and_stops_and_a_locked_screen_pauses() {
    let (home, site) = (TestHome::new(), shop());
    let (browser, tab) = windowed(&home, &site);
    let wait_for = |state: &str| wait_until(state, || home.json(&["record", "status"])["state"] == state);
    click_on_screen(&browser, &tab, "input");
    tab.wait_for("document.hasFocus()");
    browser.display().xdotool(&["key", "alt+shift+s"]);
    wait_for("recording");

    browser.display().screen_saver("activate");
    wait_for("paused");
    assert_eq!(badge(&browser), "II");
    browser.display().screen_saver("reset");
    wait_for("recording");

    browser.display().xdotool(&["key", "alt+shift+s"]);
    parsed(&downloaded(&browser).1).assert_steps(&["Paused: the screen locked", "Resumed"]);
}

#[test]
fn nothing_done_in_a_pause_is_kept_and_a_password_from_it_is_still_known() {
    let r = Recording::with_video(Site::new().page(
        "/",
        "<input type=password><button onclick='location.hash = pw.value' id=go>Go</button><input id=pw type=password>",
    ));
    let popup = r.browser.popup();
    popup.click("#pause");
    popup.wait_for("document.querySelector('#resume').checkVisibility()");
    popup.close();
    r.tab.fill("#pw", "tulip-garden-9");
    r.home.json(&["record", "resume"]);
    r.tab.click("#go");
    r.wait_for("Went to");

    r.stop().assert_steps(&["Paused", "Resumed", "Clicked the “Go” button", "Went to a.test/#[REDACTED]"]);
    r.assert_nowhere(&["tulip"]);
}
