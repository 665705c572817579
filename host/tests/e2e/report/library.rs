//! The extension's library, and the ways into it.

use tabtrace_schema::EXTENSION_ID;

use super::*;
use crate::{
    host::whole,
    support::{Site, poll},
};

const MARKUP: &str = "<img id=planted src=x>";

fn open(browser: &Browser, rest: &str) -> Tab {
    browser.new_tab(&format!("chrome-extension://{EXTENSION_ID}/library.html{rest}"))
}

/// Waits until all of the report has arrived, and gives its frame.
fn report_in(library: &Tab) -> Tab {
    library.wait_for("document.getElementById('download').checkVisibility()");
    library.frame("#report")
}

#[track_caller]
fn wait_for_rows(library: &Tab, number: usize) {
    library.wait_for(&format!("document.querySelectorAll('#recordings li').length === {number}"));
}

#[test]
fn the_library_lists_searches_renames_and_deletes() {
    let home = TestHome::new();
    let browser = Browser::start(&home);
    let library = open(&browser, "");
    library.wait_for_text("Nothing here yet");

    for number in 0..60 {
        let lines = whole(&format!("lamp{number}")).map(|event| format!("{event}\n"));
        fs::write(home.scratch("lamp.jsonl"), lines.concat()).unwrap();
        home.json(&["import", "lamp.jsonl"]);
    }
    import_run(&home, "run", MARKUP);
    browser.new_tab("about:blank");
    library.wait_for("document.hidden");
    library.activate();
    library.wait_for_text("61 recordings");
    wait_for_rows(&library, 50);
    library.click("#more");
    wait_for_rows(&library, 61);
    assert_eq!(texts(&library, "#more, #planted"), json!([]));
    assert_accessible(&library, "the list");

    library.fill("#search", "KETTLE failed");
    wait_for_rows(&library, 1);
    assert_eq!(texts(&library, ".verdict, .task"), json!(["failed", format!("Open the kettle {MARKUP}")]));

    library.click("[value=rename]");
    assert_accessible(&library, "renaming");
    library.type_text(" ");
    library.press("Enter");
    library.wait_for_text("give a name");
    library.type_text("A teapot is no kettle");
    library.press("Enter");
    library.wait_for("document.activeElement.textContent === 'A teapot is no kettle'");
    assert_eq!(home.export("run")[0].data["task"], "A teapot is no kettle");

    // Enter alone must not delete.
    library.click("[value=delete]");
    assert_accessible(&library, "deleting");
    library.press("Enter");
    library.wait_for("!document.getElementById('delete').open");
    assert_eq!(home.json(&["stats"])["sessions"], 61);
    library.click("[value=delete]");
    library.click("#delete-confirm");
    library.wait_for_text("Nothing matches");
    assert_eq!(home.json(&["stats"])["sessions"], 60);
    assert!(!home.path().join("recordings/run").exists());
}

#[test]
fn a_report_larger_than_a_message_opens_in_a_sandbox_and_downloads_whole() {
    let home = TestHome::new();
    import_run(&home, "run", &format!("{MARKUP} {}", "\u{1}😀\\".repeat(4000)));
    let browser = Browser::start(&home);
    let library = open(&browser, "?report=run#step-3");
    let report = report_in(&library);
    wait_for_entry(&report, "Step 3");
    report.wait_for("document.querySelector('#about img').naturalWidth === 128");
    assert_eq!(report.eval("[origin, !!window.chrome?.runtime, !!window.planted]"), json!(["null", false, false]));
    assert_accessible(&library, "the frame around a report");
    library.save_screenshots("library-report");

    library.press("k");
    wait_for_entry(&report, "Step 2");
    library.wait_for_url("?report=run#step-2");

    library.click("#download");
    let saved = poll("the download", || {
        fs::read_to_string(browser.downloads().join("tabtrace-run.html")).ok().filter(|it| !it.is_empty())
    });
    assert!(saved.len() > 1 << 20 && saved == home.text(&["report", "run", "-o", "-"]));

    open(&browser, "?report=gone").wait_for_text("no recording has the id");
}

#[test]
fn one_click_in_the_popup_opens_a_report_or_the_library() {
    let (home, site) = (TestHome::new(), Site::new().page("/", "<button>Go</button>"));
    let browser = Browser::start(&home);
    let tab = browser.open(&site.url("/"));
    home.json(&["record", "start", "--task", "Press Go"]);
    poll("the page to be in the video", || {
        home.json(&["video", "status"])["frame_count"].as_u64().filter(|frames| *frames > 0)
    });
    tab.click("button");
    home.json(&["record", "stop"]);

    browser.popup().click("#recent .task");
    let library = browser.tab("library.html?report=");
    let report = report_in(&library);
    wait_for_entry(&report, "Clicked the “Go” button");
    report.click("#modes [value=video]");
    report.wait_for("document.querySelector('video').videoWidth > 0");
    library.close();

    home.json(&["rename", "last", "Go on"]);
    let popup = browser.popup();
    popup.wait_for_text("Go on");
    popup.click("#open-library");
    browser.tab("library.html").click("text=Go on");
    assert_eq!(report_in(&browser.tab("?report=")).text("h1"), "Go on");
}

#[test]
fn without_a_host_the_library_says_what_to_do() {
    let browser = Browser::start_with(&TestHome::new(), BrowserOptions { without_host: true, ..Default::default() });
    for rest in ["", "?report=last"] {
        open(&browser, rest).wait_for_text("tabtrace doctor");
    }
}
