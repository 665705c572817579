//! The real popup, worked by keyboard alone.

use serde_json::json;

use crate::{
    recording::Trace,
    support::{Browser, BrowserOptions, Site, Tab, TestHome},
};

fn without_host(options: BrowserOptions) -> Browser {
    Browser::start_with(&TestHome::new(), BrowserOptions { without_host: true, ..options })
}

#[track_caller]
fn wait_for_focus(popup: &Tab, selector: &str) {
    popup.wait_for(&format!("document.activeElement.matches({})", json!(selector)));
}

#[track_caller]
fn wait_for_text_in(popup: &Tab, id: &str, text: &str) {
    popup.wait_for(&format!("document.getElementById({}).innerText.includes({})", json!(id), json!(text)));
}

/// Presses Tab once for each selector, and expects the focus there.
#[track_caller]
fn tab_through(popup: &Tab, selectors: &[&str]) {
    for selector in selectors {
        popup.press("Tab");
        wait_for_focus(popup, selector);
    }
}

/// Opens the popup of a browser that has no recordings, and goes to the first privacy list.
#[track_caller]
fn open_privacy(browser: &Browser) -> Tab {
    let popup = browser.popup();
    wait_for_focus(&popup, "#task");
    tab_through(
        &popup,
        &[
            "#network",
            "#video",
            "#response-bodies",
            "#record",
            "#open-panel",
            "#open-library",
            "#buffer summary",
            "#access summary",
            "#privacy summary",
        ],
    );
    popup.press("Enter");
    tab_through(&popup, &["#secret-selectors"]);
    popup
}

const LISTS: &str = "[...document.querySelectorAll('#privacy textarea')].map((list) => list.value)";

#[test]
fn a_recording_is_made_by_keyboard_and_markup_in_its_task_and_steps_stays_text() {
    let task = "<i id=planted>Tea</i> &amp; `cake`";
    let home = TestHome::new();
    let browser = Browser::start(&home);
    let site = Site::new().page("/", "<button>&lt;b id=planted>Buy</button>");
    let tab = browser.open(&site.url("/"));
    let popup = browser.popup();
    wait_for_focus(&popup, "#task");
    assert_eq!(popup.eval("document.getElementById('no-recent').checkVisibility()"), true);

    popup.type_text(task);
    popup.press("Enter");
    wait_for_focus(&popup, "#pause");
    assert_eq!(popup.text("#running-task"), task);
    popup.close();
    tab.click("button");

    let popup = browser.popup();
    wait_for_focus(&popup, "#pause");
    wait_for_text_in(&popup, "steps", "Clicked the “<b id=planted>Buy” button");
    let elapsed = json!(popup.text("#elapsed"));
    popup.wait_for(&format!("document.getElementById('elapsed').innerText !== {elapsed}"));
    // The headless screen is too low for the popup's full height.
    popup.wait_for("Math.round(document.querySelector('footer').getBoundingClientRect().bottom) === innerHeight");

    popup.press("Space");
    wait_for_focus(&popup, "#resume");
    assert_eq!(popup.text("#state"), "Paused");
    popup.press("Space");
    wait_for_focus(&popup, "#pause");
    tab_through(&popup, &["#stop"]);
    popup.press("Enter");

    wait_for_focus(&popup, "#task");
    assert_eq!(popup.text("#recent .task"), task);
    let id = home.export("last")[0].session_id.clone();
    wait_for_text_in(&popup, "saved", &format!("tabtrace/{id}.jsonl"));
    tab_through(
        &popup,
        &[
            "#network",
            "#video",
            "#response-bodies",
            "#record",
            "#open-panel",
            "#make-skill",
            "#open-library",
            "#recent .task",
        ],
    );
    tab_through(&popup, &[&format!("#recent button[data-session='{id}']")]);

    // A recording made elsewhere rebuilds the list under the focus.
    home.json(&["record", "start", "--task", "Another"]);
    home.json(&["record", "stop"]);
    wait_for_text_in(&popup, "recent", "Another");
    assert_eq!(popup.eval("document.activeElement.dataset.session"), json!(id));
    assert_eq!(popup.eval("document.getElementById('planted')"), json!(null));
}

#[test]
fn a_bad_privacy_entry_is_refused_by_name_and_good_ones_are_remembered() {
    let mut browser = without_host(BrowserOptions::fresh());
    let popup = open_privacy(&browser);
    let to_save = ["#not-secret-selectors", "#secret-sites", "#excluded-sites", "#save-privacy"];
    for bad in ["##pin", "input[name=pin", "[name='pin"] {
        popup.type_text(&format!("#iban\n{bad}"));
        tab_through(&popup, &to_save);
        popup.press("Enter");
        wait_for_focus(&popup, "#secret-selectors[aria-invalid]");
        wait_for_text_in(&popup, "privacy-result", &format!("“{bad}” is not a CSS selector"));
        popup.press("Control+a");
    }
    popup.type_text("#iban");
    tab_through(&popup, &to_save[..3]);
    popup.type_text("my bank");
    tab_through(&popup, &to_save[3..]);
    popup.press("Enter");
    wait_for_focus(&popup, "#excluded-sites[aria-invalid]");
    wait_for_text_in(&popup, "privacy-result", "“my bank” is not a site");
    assert_eq!(popup.text("#privacy-count"), "");

    popup.press("Control+a");
    popup.type_text("https://www.Bank.example/login");
    tab_through(&popup, &to_save[3..]);
    popup.press("Enter");
    wait_for_text_in(&popup, "privacy-result", "Saved.");

    popup.close();
    browser.restart();
    assert_eq!(open_privacy(&browser).eval(LISTS), json!(["#iban", "", "", "bank.example"]));
}

#[test]
fn without_a_host_the_popup_names_the_remedy_and_outlives_its_worker() {
    let browser = without_host(BrowserOptions::default());
    let popup = open_privacy(&browser);
    wait_for_text_in(&popup, "host", "tabtrace install");
    popup.type_text("#unsaved");

    browser.kill_worker();
    for _ in ["#privacy summary", "#access summary", "#record"] {
        popup.press("Shift+Tab");
    }
    wait_for_focus(&popup, "#record");
    browser.eval_in_worker("true");
    popup.press("Enter");
    wait_for_focus(&popup, "#pause");
    assert_eq!(popup.eval(LISTS), json!(["#unsaved", "", "", ""]));
}

#[test]
fn edits_outlast_the_popup_and_an_entry_that_can_match_nothing_is_warned_of() {
    let home = TestHome::new();
    let browser = Browser::start(&home);
    let is_unsaved = "document.getElementById('privacy-unsaved').checkVisibility()";
    let popup = open_privacy(&browser);
    popup.save_screenshots("popup-privacy");
    for entries in ["salary", "#tag-token", "localhost", "amazon"] {
        popup.type_text(entries);
        popup.press("Tab");
    }
    popup.close();

    let popup = open_privacy(&browser);
    let entered = json!(["salary", "#tag-token", "localhost", "amazon"]);
    assert_eq!(
        json!([popup.eval(LISTS), popup.eval(is_unsaved), popup.text("#privacy-count")]),
        json!([entered, true, ""])
    );
    popup.save_screenshots("popup-privacy-unsaved");
    popup.click("#save-privacy");
    wait_for_text_in(&popup, "privacy-result", "Saved, with a warning");
    popup.save_screenshots("popup-privacy-warnings");
    popup.close();

    let popup = open_privacy(&browser);
    let warnings = popup.eval("[...document.querySelectorAll('.warnings')].map((it) => it.innerText.split('. ')[0])");
    assert_eq!(warnings, json!(["“salary” names no HTML element", "", "", "“amazon” does not match amazon.com"]));
    assert_eq!([popup.text("#privacy-count"), popup.text("#privacy-warnings")], ["4 rules", "2 warnings"]);
    crate::report::assert_accessible(&popup, "the privacy lists");
    popup.type_text("#");
    popup.wait_for(is_unsaved);
    popup.click("#discard-privacy");
    assert_eq!(json!([popup.eval(LISTS), popup.eval(is_unsaved)]), json!([entered, false]));

    home.write_config("[privacy]\nexcluded_sites = ['amazon', 'localhost']\nnot_secret_selectors = ['tag', '#tag']");
    let started = home.run(&["record", "start", "--no-cdp"]);
    let checks = home.run(&["doctor", "--json"]).json()["checks"].take();
    let check = checks.as_array().unwrap().iter().find(|check| check["name"] == "config").unwrap();
    assert!(started.code == 0 && check["status"] == "warning", "{started:?} {check}");
    for told in [started.stderr.as_str(), check["detail"].as_str().unwrap()] {
        let names = ["privacy.excluded_sites: “amazon”", "privacy.not_secret_selectors: “tag”"];
        assert!(told.lines().count() == 2 && names.iter().all(|name| told.contains(name)), "{told}");
    }
}

#[test]
fn a_list_is_marked_in_the_popup_without_touching_the_page_and_is_then_in_the_trace() {
    let page = "<h1>Invoices</h1><table style='width: 100%'><tr><th>Number<th>Customer<th>Due<th>Amount<th>State
        <tr><td>17<td>Harbour Café<td>3 May<td>€120<td>Unpaid<tr><td>18<td>North Mill<td>9 May<td>€80<td>Paid</table>
        <a href=?page=2>Next</a><h2>&lt;i id=planted>Reminders</h2><table><tr><th>Sent<th>To<tr><td>1 May<td>North Mill</table>
        <script>touched = 0; new MutationObserver(() => touched++).observe(document, { subtree: true, attributes: true })</script>";
    let (home, site) = (TestHome::new(), Site::new().page("/", page));
    let browser = Browser::start_with(&home, BrowserOptions::full_resolution());
    let tab = browser.open(&site.url("/"));
    home.json(&["record", "start"]);
    let popup = browser.popup();
    popup.click("#read-list");
    wait_for_focus(&popup, "#offered-lists li:first-child .all");
    wait_for_text_in(&popup, "offered-lists", "Number · Customer · Due · Amount · State");
    wait_for_text_in(&popup, "offered-lists", "<i id=planted>Reminders");
    popup.save_screenshots("popup-lists");
    popup.press("Enter");
    wait_for_text_in(&popup, "steps", "Marked the list “Invoices” to be read, with all its pages");
    wait_for_focus(&popup, "#read-list");
    popup.save_screenshots("popup-list-marked");
    assert_eq!(
        (tab.eval("touched"), site.requests().iter().any(|request| request.query == "page=2")),
        (json!(0), false)
    );
    let trace = Trace::checked(home.stop_and_export());
    assert_eq!(
        [trace.each("table", "/list/name"), trace.each("table", "/all_pages")],
        [json!(["Invoices"]), json!([true])]
    );
}
