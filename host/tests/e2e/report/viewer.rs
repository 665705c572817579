//! Reading a report.

use super::*;
use crate::{
    recording::Recording,
    support::{Site, wait_until},
};

#[test]
fn it_opens_at_the_likely_cause_with_all_that_belongs_to_that_step() {
    let Opened { tab, .. } = &Opened::with("now");
    assert_eq!(tab.text(".badge"), "Failed");
    assert_eq!(
        texts(tab, "#levels dd"),
        json!(["2 of 3 ran, 1 failed", "1 seen, 1 not known", "No: 0 of 1 check passed"])
    );
    assert_eq!(tab.text("#cause a"), "Step 4: Clicked the “Teapot now” link");
    assert_eq!(texts(tab, ".outcome"), json!(["Failed", "Passed, as evidence only"]));

    wait_for_entry(tab, "Step 4");
    let about = tab.text("#about");
    for words in [
        "This looks like a kettle.",
        "$0.0125",
        "Took 40 ms",
        "Arrived at shop.test/teapot",
        "GET /photo?now answered 404",
        "No photo",
    ] {
        assert!(about.contains(words), "{words} is not in {about}");
    }
    assert_eq!(texts(tab, "#about ins"), json!(["https://shop.test/teapot?now", "teapot now"]));
    tab.wait_for(
        "[...document.querySelectorAll('#about img, #film img')].filter((it) => it.naturalWidth === 128).length === 5",
    );
    let mark = tab.eval(
        "(([picture, mark]) => [(mark.x + mark.width / 2 - picture.x) / picture.width, (mark.y + mark.height / 2 - picture.y) / picture.height]
            .map((part) => Math.round(part * 128)))(['img', '.mark'].map((it) => document.querySelector('.before ' + it).getBoundingClientRect()))",
    );
    assert_eq!(mark, json!([64, 72]));

    tab.click("#film a[href='#step-3']");
    wait_for_entry(tab, "Step 3");
    assert_eq!(texts(tab, ".levels div"), json!(["Did not runA banner is in the way: now"]));
    assert!(tab.text(".lines").contains("datadome"));
}

#[test]
fn keys_and_links_lead_to_each_step() {
    let Opened { tab, url, browser } = &Opened::with("now");
    let walk = |keys: &[(&str, &str)]| {
        for (key, words) in keys {
            tab.press(key);
            wait_for_entry(tab, words);
        }
    };
    walk(&[
        ("k", "Step 3"),
        ("ArrowLeft", "Step 2"),
        ("k", "Step 2"),
        ("n", "Step 3"),
        ("n", "Step 4"),
        ("n", "Step 3"),
    ]);
    assert_eq!(tab.eval("location.hash"), "#step-3");
    wait_until("the Tab key to reach the list", || {
        tab.press("Tab");
        tab.eval("document.activeElement.matches('#entries [aria-current]')") == true
    });
    walk(&[("End", "chose “done”"), ("Home", "Step 2"), ("ArrowDown", "Step 3"), ("j", "Step 4")]);
    assert_eq!(tab.eval("document.activeElement.hash"), "#step-4");
    tab.press("v");
    assert_eq!(texts(tab, "figcaption b"), json!(["Before"]));

    wait_for_entry(&browser.new_tab(&format!("{url}#step-2")), "Step 2");
    wait_for_entry(&browser.new_tab(&format!("{url}#step-99")), "Step 4");
}

#[test]
fn search_and_filters_narrow_the_steps_and_the_tables() {
    let Opened { tab, .. } = &Opened::with("now");
    tab.click(".side [type=checkbox]");
    assert_eq!(texts(tab, "#entries .number, #film span"), json!(["3", "4", "3", "4"]));
    tab.press("/");
    tab.type_text("in the way BANNER");
    assert_eq!((texts(tab, "#entries .number"), tab.text("output")), (json!(["3"]), "1 of 5".into()));
    tab.press("Enter");
    wait_for_entry(tab, "Step 3");

    tab.click("[data-view=network]");
    tab.click("#requests .unfold");
    tab.wait_for_text("x-shop");
    assert_eq!(texts(tab, "#requests .status"), json!(["200", "404"]));
    tab.eval("document.querySelector('#view-network select').focus()");
    tab.press("i");
    tab.wait_for_text("1 of 2");
    assert_eq!(texts(tab, "#requests .status"), json!(["404"]));
    tab.click("#requests .bad a");
    wait_for_entry(tab, "Step 4");

    tab.click("text=1 console line");
    tab.wait_for_text("Show all");
    assert_eq!(texts(tab, "#logs code"), json!(["No photo now"]));
    tab.click("#view-console .scope a");
    tab.wait_for_text("Ready");
}

#[test]
fn axe_has_no_serious_finding_in_any_view() {
    let Opened { tab, .. } = &Opened::with("now");
    assert_accessible(tab, "the cause");
    for (link, shows) in [
        ("#entries [href='#step-3']", "A banner"),
        ("#entries li:last-child a", "It is open."),
        ("[data-view=network]", "Waterfall"),
        ("#requests .unfold", "x-shop"),
        ("[data-view=console]", "Ready"),
    ] {
        tab.click(link);
        tab.wait_for_text(shows);
        assert_accessible(tab, link);
    }
}

#[test]
fn a_users_recording_is_unverified_and_its_video_follows_the_step() {
    let html = "<body style='background: #0f0'><button id=blue onclick=\"document.body.style.background = '#00f'\">Blue</button>
        <label>Name <input id=name></label><label><input type=checkbox id=gift> Gift</label>";
    let r = Recording::for_pixels(Site::new().page("/", html));
    let frames = || r.home.json(&["video", "status"])["frame_count"].as_u64().unwrap();
    wait_until("the green page to be in the video", || frames() > 0);
    r.tab.click("#gift");
    r.wait_for("Checked");
    r.tab.click("#blue");
    r.wait_for("Clicked the “Blue”");
    let frames_before = frames();
    r.tab.click("#name");
    wait_until("the blue page to be in the video", || {
        r.tab.type_text("a");
        frames() > frames_before + 2
    });
    r.tab.click("#gift");
    r.wait_for("Unchecked");
    r.stop();

    let tab = r.browser.new_tab(&report_url(&r.home, "last"));
    assert_eq!(tab.text(".badge"), "Unverified");
    wait_for_entry(&tab, "Checked “Gift”");
    assert!(tab.text(".levels").contains("It is checked"));
    tab.click("#modes [value=video]");
    let shows = |channel: usize| {
        tab.wait_for(&format!(
            "((video, pen) => video.readyState > 1 && !video.seeking && (pen.drawImage(video, 0, 0),
                pen.getImageData(250, 250, 1, 1).data[{channel}] > 200))
             (document.querySelector('video'), new OffscreenCanvas(300, 300).getContext('2d'))"
        ))
    };
    shows(1);
    tab.click("#entries li:last-child a");
    shows(2);
    tab.click("#entries [href='#step-2']");
    shows(1);
    assert_accessible(&tab, "the video");
    tab.eval("document.querySelector('video').play()");
    wait_for_entry(&tab, "Unchecked “Gift”");
}
