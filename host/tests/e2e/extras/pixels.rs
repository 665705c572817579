//! Secret fields are magenta here, so one pixel of one in any picture shows. What must stay visible is green.

use serde_json::json;

use super::{Hue, Stopped, shares, shares_after, shows};
use crate::{
    recording::Recording,
    support::{BrowserOptions, Point, Site, wait_until},
};

pub const STYLE: &str = "<style>input { background: #f0f; border: 0; outline: 0; width: 300px; height: 40px }
    #mark { background: #0f0; border: 0; width: 160px; height: 60px; color: #0f0 }</style>";
pub const MARK: &str = "<button id=mark style='position: fixed; right: 20px; top: 20px'>.</button>";

fn site(page: &str) -> Site {
    Site::new().page("/", &format!("{STYLE}{MARK}{page}"))
}

#[track_caller]
pub(super) fn assert_covered(stopped: &Stopped) {
    let stills = stopped.stills();
    for file in stills.iter().chain(&stopped.video) {
        let leaks: Vec<_> =
            shares(file, Hue::Magenta).into_iter().enumerate().filter(|(_, share)| *share > 0.0).collect();
        assert!(leaks.is_empty(), "a secret field shows in these frames of {}: {leaks:?}", file.display());
    }
    assert!(shows(stopped.video.as_ref().unwrap_or_else(|| &stills[0]), Hue::Green));
}

#[test]
fn a_step_has_a_picture_before_and_after_with_its_target_and_equal_pictures_are_stored_once() {
    assert_pictures_of_a_step(Recording::begin_with_video);
}

#[test]
fn a_step_has_the_same_pictures_without_a_video() {
    assert_pictures_of_a_step(Recording::begin);
}

fn assert_pictures_of_a_step(begin: fn(Recording) -> Recording) {
    let button = "<button id=go style='margin: 900px 200px; width: 200px; height: 80px; border: 0; background: #0f0'
        aria-label=Go onclick='this.style.background = `#00f`; this.className = `done`'></button><p id=idle>Idle</p>";
    let r = begin(Recording::ready_with(
        Site::new().page("/", &format!("{MARK}{button}")),
        BrowserOptions::full_resolution(),
    ));
    r.tab.point("#go");
    r.wait_for_picture("#mark");
    r.tab.click("#go");
    r.wait_for("Clicked the “Go”");
    r.tab.click("#go");
    let stopped = r.stop_with_files();

    let clicks: Vec<_> =
        stopped.trace.all("click").into_iter().filter(|click| click["data"]["target"]["name"] == "Go").collect();
    for (state, hue) in [(&clicks[0]["data"]["before"], Hue::Green), (&clicks[0]["data"]["after"], Hue::Blue)] {
        let part = |name: &str| state["screenshot"]["box"][name].as_i64().unwrap_or_else(|| panic!("{}", clicks[0]));
        let crop = format!("crop={}:{}:{}:{}", part("width"), part("height"), part("x"), part("y"));
        assert!(shares_after(&crop, &stopped.screenshot(state), hue)[0] > 0.85, "{state}");
    }
    assert_eq!(stopped.screenshot(&clicks[1]["data"]["before"]), stopped.screenshot(&clicks[1]["data"]["after"]));
    let named =
        stopped.trace.0.iter().flat_map(|event| ["before", "after"].map(|state| json!(event.data)[state].clone()));
    let named: Vec<_> =
        named.filter(|state| state["screenshot"].is_object()).map(|state| stopped.screenshot(&state)).collect();
    let stored = crate::recording::files_below(&stopped.folder.join("frames"));
    assert!(named.iter().all(|file| stored.contains(file)) && stored.iter().all(|file| named.contains(file)));
}

#[test]
fn fields_stay_covered_while_the_page_and_a_box_in_it_scroll() {
    let rows = "<p style='height: 260px'><input type=password value=x></p>".repeat(12);
    let r = Recording::for_pixels(site(&format!(
        "<input name=cvc style='position: fixed; right: 20px; top: 200px'>
        <div style='position: sticky; top: 0; margin-left: 320px; width: 300px'><input autocomplete=cc-number></div>
        <div style='position: fixed; right: 20px; bottom: 0; height: 250px; overflow: auto'>{rows}</div>{rows}"
    )));
    let before = r.tab.eval("document.documentElement.outerHTML");
    for (x, y) in [
        (400.0, 300.0),
        (r.tab.eval("innerWidth - 100").as_f64().unwrap(), r.tab.eval("innerHeight - 50").as_f64().unwrap()),
    ] {
        for distance in [700, -400] {
            let gesture = json!({ "x": x, "y": y, "yDistance": -distance, "speed": 900, "gestureSourceType": "mouse" });
            r.tab.call("Input.synthesizeScrollGesture", gesture);
        }
        r.tab.wheel_at(Point { x, y }, 500.0);
    }
    r.tab.eval("new Promise((done) => { addEventListener('scrollend', () => done()); scrollTo({ top: 2000, behavior: 'smooth' }) })");
    assert_eq!(r.tab.eval("document.documentElement.outerHTML"), before);
    r.wait_for_picture("#mark");
    assert_covered(&r.stop_with_files());
}

#[test]
fn fields_stay_covered_in_frames_and_shadow_roots_and_at_any_zoom() {
    let page = "<iframe src='http://b.test:{port}/outer' style='width: 420px; height: 260px; border: 9px solid; padding: 7px'></iframe>
        <iframe src=/inner style='transform: scale(.7)'></iframe><iframe src=/inner style='rotate: 20deg'></iframe><div id=host></div>
        <script>host.attachShadow({ mode: 'closed' }).innerHTML =
            '<input type=password style=\"background: #f0f\"><iframe src=http://c.test:{port}/inner></iframe>'</script>";
    let outer = "<body style='background: #00f'><p style='height: 40px'></p><iframe src='http://c.test:{port}/inner'></iframe><p style='height: 900px'>";
    let r = Recording::for_pixels(
        site(page).page("/outer", outer).page("/inner", &format!("{STYLE}<input name=cardnumber>")),
    );
    r.tab.frame("iframe").frame("iframe").fill("input", "4242");
    r.wait_for_picture("#mark");
    r.tab.wheel_at(Point { x: 400.0, y: 100.0 }, 50.0);
    for zoom in [1.5, 0.67] {
        r.browser.set_zoom(zoom);
        r.tab.wait_for(&format!("Math.abs(devicePixelRatio - {zoom}) < 0.01"));
        r.wait_for_picture("#mark");
    }
    r.tab.call("Input.synthesizePinchGesture", json!({ "x": 100, "y": 100, "scaleFactor": 2 }));
    let stopped = r.stop_with_files();
    assert_covered(&stopped);
    let is_only_the_field_covered = |click: &serde_json::Value| {
        click["data"]["after"]["screenshot"].is_object()
            && shows(&stopped.screenshot(&click["data"]["after"]), Hue::Blue)
    };
    assert!(stopped.trace.all("click").iter().any(is_only_the_field_covered));
}

#[test]
fn fields_stay_covered_as_they_come_move_and_go() {
    let page = "<style>@keyframes slide { to { transform: translate(400px, 300px) } }</style><a href='http://b.test:{port}/next'>Next</a>
        <script>const frames = (count) => new Promise((done) => { const step = () => count-- ? requestAnimationFrame(step) : done(); step() });
        async function play() {
            const field = Object.assign(document.createElement('input'), { type: 'password', value: 'tulip-garden' });
            for (let i = 0; i < 4; i++) { document.body.append(field); await frames(8); field.remove(); await frames(8) }
            document.body.append(field);
            await field.animate({ transform: 'translate(500px, 300px)' }, 900).finished;
            for (let i = 0; i < 6; i++) { field.style.marginTop = (i * 170) % 400 + 'px'; await frames(6) }
            field.type = 'text';
            document.body.insertAdjacentHTML('beforeend', '<p class=salary style=\"background: #f0f\">90,000</p>');
        }</script>";
    let r = Recording::ready_with(
        site(page).page("/next", &format!("{STYLE}{MARK}<p style='height: 200px'></p><input type=password>")),
        BrowserOptions::full_resolution(),
    );
    r.home.write_config("[privacy]\nsecret_selectors = ['.salary']");
    let r = r.begin_with_video();
    r.tab.eval("play()");
    r.wait_for_picture("#mark");
    r.tab.click("a");
    r.tab.wait_for_url("/next");
    r.wait_for_picture("#mark");
    r.tab.go(-1);
    r.wait_for_picture("#mark");
    assert_covered(&r.stop_with_files());
}

/// The page moves the field in ways that no event announces. Without a video, only the steps' stills are measured for.
#[test]
fn a_field_that_moves_unannounced_is_covered_with_and_without_a_video() {
    let page = "<style id=sheet>input { margin-top: 0 }</style><input type=password value=tulip-garden id=field><script>
        const moves = [
            () => field.animate({ transform: 'translate(500px, 300px)' }, 700),
            () => setTimeout(() => (sheet.sheet.cssRules[0].style.marginTop = Math.random() * 400 + 'px'), 40),
            () => { let left = 40; const step = () => { sheet.sheet.cssRules[0].style.marginLeft = left * 12 + 'px'; if (left--) requestAnimationFrame(step) }; step() },
        ];
        let count = 0; mark.onclick = () => moves[count++ % 3]()</script>";
    for begin in [Recording::begin, Recording::begin_with_video] {
        let r = begin(Recording::ready_with(site(page), BrowserOptions::full_resolution()));
        (0..6).for_each(|_| r.wait_for_picture("#mark"));
        assert_covered(&r.stop_with_files());
    }
}

#[test]
fn a_pause_and_listed_sites_are_in_no_picture() {
    let private = "<body style='background: #f0f'><button>Go</button>";
    let site = site("")
        .page("/private", private)
        .page("/framed", &format!("{STYLE}{MARK}<iframe src='http://hidden.test:{{port}}/private'></iframe>"));
    let r = Recording::ready_with(site, BrowserOptions::full_resolution());
    r.home.write_config("[privacy]\nexcluded_sites = ['hidden.test']\nsecret_sites = ['bank.test']");
    let r = r.begin_with_video();
    let paint = |colour: &str| {
        let painted = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))";
        r.tab.eval(&format!("document.body.style.background = '{colour}'; {painted}"));
    };
    r.home.json(&["record", "pause"]);
    paint("#f0f");
    wait_until("the debugger to leave", || !r.is_debugged());
    paint("#fff");
    r.home.json(&["record", "resume"]);
    for host in ["hidden.test", "bank.test"] {
        r.tab.goto(&r.site.url_on(host, "/private"));
        r.tab.click("button");
        r.tab.goto(&r.site.url_on("a.test", "/framed"));
        r.wait_for_picture("#mark");
    }
    assert_covered(&r.stop_with_files());
}
