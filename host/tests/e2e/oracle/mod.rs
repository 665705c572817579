//! Role, name and selector in real Chromium, whose accessibility tree is the oracle. `--nocapture` shows the figures.

mod clicks;
mod probe;
mod tally;

use std::path::Path;

use probe::Probe;
use tally::Tally;

use crate::support::{Browser, BrowserOptions, Django, Site, Tab, TestHome, installed};

/// A thing to click, and a thing that is there once the page has answered.
type Opener = (&'static str, &'static str);

const DJANGO_PAGES: &[(&str, &[Opener])] = &[
    ("", &[]),
    ("auth/user/", &[]),
    ("auth/user/add/", &[]),
    ("auth/user/1/change/", &[("#calendarlink0", "#calendarbox0 td a")]),
    ("auth/group/?_popup=1", &[]),
    ("auth/group/1/change/", &[]),
    ("auth/group/1/delete/", &[]),
    ("password_change/", &[]),
];

const LIBRARY_PAGES: &[(&str, &[Opener])] = &[
    ("bootstrap", &[("#actions", ".dropdown-menu.show"), ("#launch", ".modal.show .btn-close")]),
    (
        "jquery-ui",
        &[("#speed-button", "#speed-menu li"), ("#suggest", ".ui-autocomplete li"), ("#launch", ".ui-dialog")],
    ),
    ("select2", &[("#one + .select2", ".select2-results__option--highlighted")]),
    ("shoelace", &[("#size", "#size[open]"), ("#edit", "sl-dropdown[open]"), ("#launch", "sl-dialog[open] sl-button")]),
    ("tom-select", &[("#one + .ts-wrapper", ".ts-dropdown .option")]),
    ("flatpickr", &[("#when", ".flatpickr-calendar.open")]),
    ("quill", &[(".ql-header .ql-picker-label", ".ql-expanded")]),
    ("mui", &[("#fruit", "#fruit-listbox"), ("#age", "[role=listbox] [data-value='20']")]),
    ("choices", &[(".choices", ".choices.is-open")]),
    ("trix", &[("[data-trix-action=link]", ".trix-dialog.trix-active")]),
    ("tabulator", &[(".tabulator-cell[tabulator-field=item]", ".tabulator-edit-list-item")]),
    ("fullcalendar", &[(".fc-listWeek-button", ".fc-list-event")]),
    ("datatables", &[("[data-dt-idx=next]", "[data-dt-idx='1'].current")]),
    ("leaflet", &[(".leaflet-marker-icon", ".leaflet-popup-close-button")]),
    ("sweetalert2", &[]),
];

fn start_browser() -> Browser {
    let flags = vec!["--window-size=1280,900".to_owned(), "--lang=en-US".to_owned()];
    Browser::start_with(&TestHome::new(), BrowserOptions { without_host: true, flags, ..BrowserOptions::default() })
}

fn site() -> Site {
    Site::new().folder("/pages/", Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/oracle/pages"))
}

fn measure(browser: &Browser, tab: &Tab, page: &str, openers: &[Opener]) -> Tally {
    let probe = Probe::inject(browser, tab);
    let mut tally = Tally::default();
    tally.add(tab, &probe);
    for (opener, opened) in openers {
        tab.click(opener);
        tab.point(opened);
        let is_over = "(a) => a.playState !== 'running' || a.effect.getComputedTiming().endTime === Infinity";
        tab.wait_for(&format!("document.getAnimations().every({is_over})"));
        tally.add(tab, &probe);
    }
    println!("{page:<32} {:>4} of {:>4}", tally.elements() - tally.misses.len(), tally.elements());
    tally.misses.iter().for_each(|miss| println!("    {miss}"));
    tally
}

fn assert_agreement(tallies: &[Tally], at_least: usize) {
    let elements: usize = tallies.iter().map(Tally::elements).sum();
    let agreed = elements - tallies.iter().map(|tally| tally.misses.len()).sum::<usize>();
    println!("{:<32} {agreed:>4} of {elements:>4}", "in all");
    assert!(elements >= at_least, "only {elements} elements: a page did not come up");
    assert!(agreed * 100 >= elements * 98, "{agreed} of {elements} agree, which is under 98%");
}

#[test]
fn role_and_name_agree_with_chromium_in_djangos_admin() {
    let (user, password) = ("admin", "only-for-this-test");
    let django = Django::start(user, password);
    let browser = start_browser();
    let tab = browser.open(&django.url("/admin/login/?next=/admin/"));
    let mut tallies = vec![measure(&browser, &tab, "/admin/login/", &[])];
    Django::log_in(&tab, user, password);
    for (page, openers) in DJANGO_PAGES {
        let path = format!("/admin/{page}");
        tab.goto(&django.url(&path));
        tallies.push(measure(&browser, &tab, &path, openers));
    }
    assert_agreement(&tallies, 200);
}

#[test]
fn role_and_name_agree_with_chromium_in_widget_libraries() {
    let site = site().folder("/lib/", installed("node_modules"));
    let browser = start_browser();
    let tab = browser.open(&site.url("/"));
    let measure_page = |(page, openers): &(&str, &[Opener])| {
        tab.goto(&site.url(&format!("/pages/{page}.html")));
        tab.wait_for("window.ready === true");
        measure(&browser, &tab, page, openers)
    };
    assert_agreement(&LIBRARY_PAGES.iter().map(measure_page).collect::<Vec<_>>(), 400);
}

#[test]
fn role_and_name_agree_with_chromium_in_hard_cases() {
    let site = site();
    let browser = start_browser();
    let tally = measure(&browser, &browser.open(&site.url("/pages/hard-cases.html")), "hard-cases", &[]);
    assert!(tally.elements() >= 150);
    // docs/targets.md says why we differ in these.
    let on_purpose = [
        r#"#unlabelled: Chromium textbox "", we textbox "Title""#,
        r#"#emptied: Chromium textbox "", we textbox "Placeholder""#,
        r#"#lone-option: Chromium generic "", we option "Orphan""#,
        r#"#lone-treeitem: Chromium generic "", we treeitem "Orphan""#,
        r#"#lone-listitem: Chromium generic "", we listitem """#,
    ];
    assert_eq!(tally.misses, on_purpose);
}
