//! The other tests prove nothing unless their input really arrives, and their browser has nothing from an earlier test.

use serde_json::json;

use crate::{
    recording::Recording,
    support::{Browser, BrowserOptions, Modifiers, Site, TestHome, wait_until},
};

fn without_host(windowed: bool) -> BrowserOptions {
    BrowserOptions { without_host: true, windowed, ..BrowserOptions::fresh() }
}

#[test]
fn input_is_trusted_and_reaches_frames_and_shadow_roots() {
    let page = r#"<input id=field><button id=go>Go</button><div id=host></div>
        <p id=from draggable=true>From</p><p id=to ondragover="event.preventDefault()">To</p>
        <iframe id=near src=/frame></iframe><iframe id=far src="http://b.test:{port}/frame"></iframe>
        <div style="height: 3000px"></div>
        <script>
          host.attachShadow({ mode: "open" }).innerHTML = "<button id=inner>Inner</button>";
          const seen = [];
          for (const type of ["click", "dblclick", "drop"]) addEventListener(type, (event) => {
            if (event.isTrusted) seen.push(`${event.shiftKey ? "shift " : ""}${type} ${event.composedPath()[0].id}`);
          });
        </script>"#;
    let site = Site::new().page("/", page).page("/frame", "<input>");
    let browser = Browser::start_with(&TestHome::new(), without_host(false));
    let tab = browser.open(&site.url_on("a.test", "/"));

    tab.fill("#field", "old");
    tab.press("Control+a");
    tab.type_text("Né w@1.");
    assert_eq!(tab.eval("field.value"), "Né w@1.");
    tab.double_click("text=Go");
    tab.click_with("#host >>> button", Modifiers::SHIFT);
    tab.drag("#from", "#to");
    tab.wait_for("seen.length === 6");
    assert_eq!(
        tab.eval("seen"),
        json!(["click field", "click go", "click go", "dblclick go", "shift click inner", "drop to"])
    );
    for (selector, host) in [("#near", "a.test"), ("#far", "b.test")] {
        let frame = tab.frame(selector);
        frame.fill("input", host);
        frame.wait_for("document.querySelector('input').value === location.hostname");
    }
    tab.wheel("#go", 500.0);
    tab.wait_for("scrollY > 0");
}

#[test]
fn the_popup_opens_and_the_worker_can_be_killed_with_and_without_a_window() {
    for windowed in [false, true] {
        let mut browser = Browser::start_with(&TestHome::new(), without_host(windowed));
        browser.eval_in_worker("chrome.storage.local.set({ kept: 7 })");
        browser.kill_worker();
        let popup = browser.popup();
        assert_eq!(popup.eval("chrome.extension.getViews({ type: 'popup' }).length"), 1);
        popup.close();
        browser.restart();
        assert_eq!(browser.popup().eval("chrome.storage.local.get('kept')"), json!({ "kept": 7 }));
    }
}

#[test]
fn a_reused_browser_has_nothing_from_the_test_before() {
    let site = || Site::new().page("/", "<input aria-label=Note>");
    // Another test may take the browser in between, and then this one tries again.
    wait_until("the same browser to come back", || {
        let earlier = Recording::on(site());
        earlier.tab.eval("document.cookie = 'left=over'");
        earlier.tab.fill("input", "left-over-text");
        earlier.wait_for("Typed");
        earlier.browser.new_tab(&earlier.site.url("/"));
        let folder = earlier.browser.user_data_dir().to_owned();
        let profile_id = earlier.browser.profile()["id"].take();
        drop(earlier);

        let later = Recording::ready(site());
        assert_ne!(later.browser.profile()["id"], profile_id);
        assert_eq!(later.home.json(&["record", "status"])["state"], "idle");
        assert_eq!(later.home.json(&["list"])["sessions"], json!([]));
        assert_eq!(later.browser.eval_in_worker("chrome.tabs.query({}).then((tabs) => tabs.length)"), 1);
        assert_eq!(later.browser.eval_in_worker("chrome.scripting.getRegisteredContentScripts()"), json!([]));
        assert_eq!(later.tab.eval("document.cookie"), "");
        later.assert_nowhere(&["left-over-text"]);
        later.browser.user_data_dir() == folder
    });
}
