//! The extension's library, and the ways into it.

use tabtrace_schema::EXTENSION_ID;

use super::*;
use crate::{
    host::{end, whole},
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

/// Imports a recording with no task, in which a click on “Pay `number`” makes the page throw `number % 3` times.
fn import_untitled(home: &TestHome, number: u64) {
    let (id, url) = (format!("untitled{number}"), "http://localhost:3000/cart");
    let target = json!({ "role": "button", "name": format!("Pay {number}"), "selector": "#pay", "tag": "button" });
    let before = json!({ "url": url, "title": "Checkout" });
    let mut events = vec![
        event(&id, 1, "session_start", json!({ "task": "", "browser": "Chromium 1" })),
        event(&id, 2, "nav", json!({ "from": null, "to": format!("{url}?coupon=50%_off"), "trigger": "start" })),
        event(&id, 3, "click", json!({ "target": target, "text": "", "button": "left", "count": 1, "before": before })),
    ];
    events.extend((0..number % 3).map(|at| event(&id, 4 + at, "page_error", json!({ "message": "No total" }))));
    events.push(end(&id, events.len() as u64 + 1));
    fs::write(home.scratch("untitled.jsonl"), events.iter().map(|event| format!("{event}\n")).collect::<String>())
        .unwrap();
    home.json(&["import", "untitled.jsonl"]);
}

/// What the user gets by pasting into another page.
fn pasted(browser: &Browser) -> String {
    let page = browser.new_tab("about:blank");
    page.eval("document.body.innerHTML = '<textarea></textarea>'");
    page.click("textarea");
    page.press("Control+v");
    let text = page.wait_for("document.querySelector('textarea').value");
    page.close();
    text.as_str().unwrap().into()
}

#[test]
fn list_shows_and_searches_sites_and_steps_until_they_are_redacted() {
    let home = TestHome::new();
    import_untitled(&home, 7001);
    import_run(&home, "run", "now");
    let expected = "ID            STARTED           LENGTH  EVENTS  ERRORS  STATUS     SITE            TASK\n\
        run           2020-01-01 00:00  21s     22      2       failed     shop.test       Open the kettle now\n\
        untitled7001  2020-01-01 00:00  5s      6       2       completed  localhost:3000  \
        (Clicked the “Pay 7001” button on “Checkout”)\n";
    assert_eq!(home.text(&["list"]), expected);
    let search = |words: &str| home.json(&["list", "--search", words]);
    assert_eq!(search("shop.test offers")["total"], 1);
    assert_eq!(search("50%_OFF")["sessions"][0]["matching_step"], "Began on localhost:3000/cart?coupon=50%_off");

    fs::write(home.scratch("text"), "Checkout").unwrap();
    let mut redact = home.command(&["redact", "untitled7001"]);
    let output = crate::support::Output::of(redact.stdin(fs::File::open(home.scratch("text")).unwrap()));
    assert_eq!(output.code, 0, "{output:?}");
    assert_eq!([&search("checkout")["total"], &search("pay")["total"]], [0, 1]);
    assert!(home.files_holding("heckout").is_empty());
}

#[test]
fn the_library_keeps_its_place_and_copies_tickets() {
    let home = TestHome::new();
    (0..56).for_each(|number| import_untitled(&home, number));
    import_run(&home, "run", "now");
    let browser = Browser::start_with(&home, BrowserOptions::full_resolution());
    let library = open(&browser, "");
    wait_for_rows(&library, 50);
    let row = |id: &str, part: &str| format!("[data-session={id}] :is({part})");
    assert_eq!(
        texts(&library, &row("untitled53", ".task, .site, .reason, .errors")),
        json!(["Clicked the “Pay 53” button on “Checkout”", "localhost:3000", "2 errors"])
    );
    assert!(library.text(&row("run", "time")).contains("2020"));

    library.click(&row("run", "[value=ticket]"));
    library.wait_for_text("Ticket copied");
    library.save_screenshots("library-list");
    assert_accessible(&library, "the confirmation");
    assert_eq!(pasted(&browser), home.text(&["report", "run", "--format", "markdown"]));
    library.activate();

    library.fill("#search", "localhost 50%_");
    library.wait_for_text("56 recordings found");
    library.save_screenshots("library-search");
    library.click("#more");
    wait_for_rows(&library, 56);
    let place = || {
        library.wait_for("document.activeElement.closest('#recordings')");
        library.eval(
            "{ const control = document.activeElement, row = control.closest('li');
               [search.value, row.dataset.session, control.className, Math.round(row.getBoundingClientRect().top)] }",
        )
    };
    let leave_by = |control: &str| {
        library.hover(&row("untitled3", control));
        library.eval(&format!("document.querySelector({}).focus()", json!(row("untitled3", control))));
        let before = place();
        library.click(&row("untitled3", control));
        library.wait_for_url("=untitled3");
        before
    };

    let before = leave_by(".task");
    let report = report_in(&library);
    // The frame is allowed to copy, as the report's own buttons do.
    report.eval(
        "document.body.prepend(Object.assign(document.createElement('button'), { id: 'probe', textContent: 'Copy',
            onclick: () => navigator.clipboard.writeText('From the frame').then(() => 'done', String).then((it) => window.copied = it) }))",
    );
    report.click("#probe");
    assert_eq!(report.wait_for("window.copied"), "done");
    library.go(-1);
    assert_eq!(place(), before);
    assert!(library.eval("shelf.scrollTop").as_f64() > Some(2000.0));

    // A recording that is made meanwhile does not move the rows in view.
    let before = leave_by(".make-skill");
    import_untitled(&home, 56);
    library.click("#review nav a");
    assert_eq!(place(), before);
    wait_for_rows(&library, 57);

    let before = leave_by(".task");
    report_in(&library);
    library.click("#reader nav a");
    assert_eq!(place(), before);

    // Each entry of the history has its own search.
    library.click("#search");
    library.press("Control+a");
    library.type_text("kettle");
    wait_for_rows(&library, 1);
    home.json(&["delete", "run"]);
    library.click("[value=ticket]");
    library.wait_for_text("The ticket was not copied: no recording has the id");
    assert!(!library.text("body").contains('`'));
    let narrow = json!({ "width": 480, "height": 500, "deviceScaleFactor": 1, "mobile": false });
    library.call("Emulation.setDeviceMetricsOverride", narrow);
    library.save_screenshots("library-narrow");
    assert_eq!(library.eval("shelf.scrollWidth <= shelf.clientWidth"), true);
    library.call("Emulation.clearDeviceMetricsOverride", json!({}));
    library.go(-2);
    assert_eq!(place(), before);
    assert_eq!(pasted(&browser), "From the frame");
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
