//! Videos of a real browser.

use std::{fs, path::Path, process::Command, time::Instant};

use serde_json::{Value, json};

use super::{Hue, run, shares, shows};
use crate::{
    recording::Recording,
    support::{BrowserOptions, Site, wait_until},
};

const GREEN: &str =
    "<title>Green</title><body style='background: #0f0'><button id=mark>.</button><a href=/blue target=_blank>On</a>";
const BLUE: &str = "<title>Blue</title><body style='background: #00f'><button id=mark>.</button>";

fn probe(video: &Path) -> Value {
    let arguments = ["-v", "error", "-show_format", "-show_streams", "-of", "json"];
    serde_json::from_slice(&run(Command::new("ffprobe").args(arguments).arg(video))).unwrap()
}

fn frames_so_far(r: &Recording) -> u64 {
    r.home.json(&["video", "status"])["frame_count"].as_u64().unwrap()
}

#[test]
fn a_recordings_video_is_as_long_as_the_recording_through_idling_a_resize_and_another_tab() {
    let mut r =
        Recording::ready_with(Site::new().page("/", GREEN).page("/blue", BLUE), BrowserOptions::full_resolution());
    let longest = Instant::now();
    r = r.begin_with_video();
    let shortest = Instant::now();
    // The idle stretch is what is tested.
    r.tab.eval("new Promise((done) => setTimeout(done, 3000))");
    r.browser.do_not_reuse();
    let window = r.browser.call("Browser.getWindowForTarget", json!({ "targetId": r.tab.page().target_id() }));
    r.browser.call(
        "Browser.setWindowBounds",
        json!({ "windowId": window["windowId"], "bounds": { "width": 700, "height": 600 } }),
    );
    r.tab.wait_for("innerWidth <= 700");
    r.wait_for_picture("#mark");
    r.tab.click("a");
    let first = std::mem::replace(&mut r.tab, r.browser.tab("/blue"));
    r.wait_for_picture("#mark");
    assert_eq!(first.eval("document.visibilityState"), "hidden");
    let shortest = shortest.elapsed().as_secs_f64();
    let stopped = r.stop_with_files();
    let longest = longest.elapsed().as_secs_f64();

    let video = stopped.video.unwrap();
    let probed = probe(&video);
    let length: f64 = probed["format"]["duration"].as_str().unwrap().parse().unwrap();
    assert!((shortest * 0.95..longest * 1.05).contains(&length), "{length} is not from {shortest} to {longest}");
    assert_eq!(probed["streams"][0]["codec_name"], "vp9");
    let (green, blue) = (shares(&video, Hue::Green), shares(&video, Hue::Blue));
    assert!(green[0] > 0.9 && green.iter().any(|share| (0.2..0.9).contains(share)) && blue[blue.len() - 1] > 0.2);
    wait_until("the debugger to leave", || !r.is_debugged());
}

#[test]
fn a_video_needs_no_recording_and_takes_its_options() {
    let r = Recording::ready_with(
        Site::new().page("/", &format!("{GREEN}<input type=password style='background: #f0f'>")),
        BrowserOptions::full_resolution(),
    );
    assert_eq!(r.home.run(&["--json", "video", "stop"]).json()["code"], "no_video");
    r.home.json(&["video", "start", "--max-width", "640", "--max-height", "360", "--key-frame-count", "3"]);
    assert_eq!(r.home.run(&["video", "start"]).code, 1);
    assert_eq!(r.home.json(&["record", "status"])["state"], "idle");
    wait_until("a frame", || frames_so_far(&r) > 0);
    r.tab.fill("input", "tulip-garden-9");
    r.tab.eval("console.error('Wrong:', document.querySelector('input').value)");
    let stopped = r.home.json(&["video", "stop"]);

    let video = Path::new(stopped["video_path"].as_str().unwrap());
    let stream = &probe(video)["streams"][0];
    assert!(stream["width"].as_u64() <= Some(640) && stream["height"].as_u64() <= Some(360), "{stream}");
    assert!(shows(video, Hue::Green) && !shows(video, Hue::Magenta));
    assert_eq!(stopped["key_frame_paths"].as_array().unwrap().len(), 3);
    let summary: Value = serde_json::from_slice(&fs::read(stopped["summary_path"].as_str().unwrap()).unwrap()).unwrap();
    assert_eq!(summary["page"], json!({ "url": r.site.url_on("a.test", "/"), "title": "Green" }));
    assert_eq!(
        [&summary["consoleLogs"][0]["level"], &summary["consoleLogs"][0]["text"]],
        ["error", "Wrong: [REDACTED]"]
    );
    assert_eq!(r.home.run(&["show", "last"]).code, 1);
    wait_until("the debugger to leave", || !r.is_debugged());
    assert_eq!(r.browser.eval_in_worker("chrome.scripting.getRegisteredContentScripts()"), json!([]));
    r.assert_nowhere(&["tulip"]);
}

#[test]
fn a_video_goes_on_through_a_recording_and_a_killed_worker_and_the_popup_stops_it() {
    let r = Recording::ready_with(Site::new().page("/", GREEN), BrowserOptions::full_resolution());
    let id = r.home.json(&["video", "start"])["video_id"].clone();
    r.home.json(&["record", "start", "--no-cdp"]);
    r.tab.eval("console.log('only for the video')");
    r.tab.click("#mark");
    let trace = r.stop();
    trace.assert_steps(&["Clicked the “.” button"]);
    assert!(trace.all("console").is_empty());

    r.browser.kill_worker();
    r.tab.click("#mark");
    r.browser.profile();
    let before = frames_so_far(&r);
    wait_until("more frames", || {
        r.tab.eval("document.body.style.background = '#00f'; mark.textContent = Date.now()");
        frames_so_far(&r) > before + 3
    });
    let popup = r.browser.popup();
    popup.click("#stop-video");
    popup.wait_for("filming.hidden");
    let folder = r.home.path().join("videos").join(id.as_str().unwrap());
    wait_until("the summary", || folder.join("summary.json").exists());
    assert!(fs::read_to_string(folder.join("summary.json")).unwrap().contains("only for the video"));
    assert!(shows(&folder.join("video.webm"), Hue::Green) && shows(&folder.join("video.webm"), Hue::Blue));
}

#[test]
fn a_tab_that_the_user_has_left_is_hidden_and_is_filmed_again_on_return() {
    let r = Recording::with_video(Site::new().page("/", "<button id=go>Go</button>"));
    r.wait_for_picture("#go");
    let other = r.browser.new_tab(&r.site.url_on("a.test", "/"));
    other.click("#go");
    r.tab.wait_for("document.hidden");
    r.tab.activate();
    other.wait_for("document.hidden");
    r.wait_for_picture("#go");
}
