//! Processes that die in the middle of a recording.

use serde_json::{Value, json};

use super::{Recording, Trace, downloaded, parsed};
use crate::support::{Browser, BrowserOptions, Site, is_running, kill, wait_until};

const PAGE: &str = "<input type=password id=pw aria-label=Password><input id=note aria-label=Note>
    <button id=echo onclick='location.hash = pw.dataset.was'>Echo</button><a href='http://b.test:{port}/'>Away</a>
    <script>pw.onblur = () => { pw.dataset.was ??= pw.value; pw.value = '' };
    for (let i = 0; i < 6; i++) document.write(`<button id=b${i}>${i}</button>`)</script>";

fn kill_process(pid: &Value) {
    let pid = pid.as_u64().unwrap() as u32;
    kill(pid);
    wait_until("the process to end", || !is_running(pid));
}

/// Input goes on right before and after each of three kills.
fn survives(kill: impl Fn(&Recording)) {
    let r = Recording::with_video(Site::new().page("/", PAGE));
    r.tab.fill("#pw", "before-the-kill-1");
    r.tab.fill("#note", "half ");
    kill(&r);
    r.tab.type_text("and half");
    for button in 0..6 {
        r.tab.click(&format!("#b{button}"));
        if button % 3 == 1 {
            kill(&r);
        }
    }
    r.tab.click("#echo");
    r.wait_for("Went to");

    let trace = r.stop();
    assert_eq!(trace.each("click", "/text"), json!(["Password", "Note", "0", "1", "2", "3", "4", "5", "Echo"]));
    assert_eq!(trace.each("type", "/value"), json!(["[REDACTED]", "half and half"]));
    assert_eq!(trace.each("nav", "/to"), json!(["/", "/#[REDACTED]"].map(|path| r.site.url_on("a.test", path))));
    assert_eq!(trace.each("session_end", "/status"), json!(["completed"]));
    assert!(trace.all("gap").iter().all(|gap| gap["data"]["cause"] == "video_interrupted"), "{:?}", trace.all("gap"));
    r.assert_nowhere(&["before-the"]);
}

#[test]
fn a_killed_worker_loses_nothing() {
    survives(|r| r.browser.kill_worker());
}

#[test]
fn a_killed_relay_loses_nothing() {
    survives(|r| kill_process(&r.browser.profile()["relay_pid"]));
}

#[test]
fn a_killed_daemon_loses_nothing() {
    survives(|r| kill_process(&r.home.json(&["status"])["daemon_pid"]));
}

#[test]
fn a_click_that_leaves_the_page_while_the_worker_is_down_is_kept_or_its_loss_is_marked() {
    let r = Recording::with_video(Site::new().page("/", PAGE));
    let link = r.tab.point("a");
    r.browser.kill_worker();
    r.tab.click_at(link, crate::support::Click::PLAIN);
    r.wait_for("Went to b.test");

    let trace = r.stop();
    let outcome = (trace.each("click", "/text"), trace.each("gap", "/cause"));
    assert!(outcome.0 == json!(["Away"]) || outcome == (json!([]), json!(["worker_restarted"])), "{outcome:?}");
}

#[test]
fn a_browser_crash_leaves_an_interrupted_trace_that_is_whole() {
    let mut r = Recording::ready_with(Site::new().page("/", PAGE), BrowserOptions::fresh()).begin_with_video();
    r.tab.fill("#note", "kept");
    r.tab.click("#b0");
    // The popup lists a step from the moment it is a draft, before it is final.
    r.browser.popup().wait_for_text("Clicked the “0” button");
    r.browser.crash();
    r.wait_for("Recording interrupted");

    let steps = ["Clicked “Note”", "Typed “kept” into “Note”", "Clicked the “0” button"];
    Trace::checked(r.home.export("last")).assert_steps(&steps);
    r.browser.restart();
    assert_eq!(r.home.json(&["record", "status"])["state"], "idle");
    let trace = Trace::checked(r.home.export("last"));
    trace.assert_steps(&steps);
    assert_eq!(trace.each("session_end", ""), json!([{ "status": "interrupted", "reason": "browser_closed" }]));
}

#[test]
fn a_recording_outlasts_a_shutdown_of_the_daemon() {
    let r = Recording::with_video(Site::new().page("/", PAGE));
    r.tab.click("#b0");
    r.home.json(&["shutdown"]);
    r.tab.click("#b1");
    r.browser.popup().click("#stop");

    let (id, file) = downloaded(&r.browser);
    parsed(&file).assert_steps(&["Clicked the “0” button", "Clicked the “1” button"]);
    wait_until("the daemon to catch up", || r.home.run(&["export", &id]).stdout == file);
}

#[test]
fn after_a_reload_of_the_extension_the_old_sensor_is_silent_and_the_new_one_records_once() {
    let r = Recording::ready_with(Site::new().page("/", PAGE), BrowserOptions::fresh()).begin_with_video();
    r.tab.click("#b0");
    r.wait_for("Clicked");
    r.browser.eval_in_worker("void setTimeout(() => chrome.runtime.reload())");
    r.wait_for("Recording interrupted");
    r.tab.click("#b1");

    let r = r.begin_with_video();
    r.tab.click("#b2");
    r.stop().assert_steps(&["Clicked the “2” button"]);
    assert!(!r.browser.log().contains("Uncaught"), "{}", r.browser.log());
}

#[test]
fn stop_does_not_wait_for_a_page_that_shows_a_dialog() {
    let r =
        Recording::with_video(Site::new().page("/", "<button onclick='setTimeout(alert, 0, `Sure?`)'>Ask</button>"));
    r.tab.call("Page.enable", json!({}));
    let mut events = r.browser.cdp().events();
    r.tab.click("button");
    wait_until("the dialog", || {
        std::iter::from_fn(|| events.try_recv().ok()).any(|e| e.method == "Page.javascriptDialogOpening")
    });
    r.stop().assert_steps(&["Clicked the “Ask” button", "The page showed the alert “Sure?”"]);
}

#[test]
fn two_profiles_record_at_once_and_are_never_guessed_between() {
    let r = Recording::ready(Site::new().page("/", PAGE));
    let other = Browser::start(&r.home);
    let tabs = [r.tab.clone(), other.open(&r.site.url_on("a.test", "/"))];
    let profiles = [&r.browser, &other].map(|browser| browser.profile()["id"].as_str().unwrap().to_owned());
    let refusal = r.home.run(&["record", "start", "--json"]).json();
    assert!(profiles.iter().all(|id| refusal["error"].as_str().unwrap().contains(id)), "{refusal}");

    for profile in &profiles {
        r.home.json(&["record", "start", "--profile", profile]);
    }
    for button in 0..4 {
        tabs[button % 2].click(&format!("#b{button}"));
    }
    for (profile, expected) in profiles.iter().zip([["0", "2"], ["1", "3"]]) {
        let stopped = r.home.json(&["record", "stop", "--profile", profile]);
        let trace = Trace::checked(r.home.export(stopped["session_id"].as_str().unwrap()));
        assert_eq!(trace.each("click", "/text"), json!(expected));
    }
}

#[test]
fn a_trace_past_the_size_of_a_native_message_downloads_whole_and_streams_as_it_is_stored() {
    let r = Recording::ready(Site::new().page("/", "<textarea aria-label=Essay></textarea>").page("/event", ""));
    r.home.write_config(&format!("stream_url = '{}'\n", r.site.url("/event")));
    let r = r.begin_with_video();
    r.tab.click("textarea");
    r.tab.call("Input.insertText", json!({ "text": "\"語\" ".repeat(4500) }));
    for _ in 0..12 {
        r.tab.press("Escape");
        r.tab.type_text("x");
    }
    r.browser.popup().click("#stop");

    let (id, file) = downloaded(&r.browser);
    assert!(file.len() > 1 << 20, "{} bytes", file.len());
    assert!(file == r.home.text(&["export", &id]));
    let streamed =
        || r.site.requests().into_iter().filter(|request| request.path == "/event").map(|request| request.body);
    wait_until("the stream", || streamed().count() == file.lines().count());
    assert!(streamed().all(|body| file.contains(body.trim_end())));
}

#[test]
fn a_clock_that_is_set_back_keeps_the_steps_in_their_order() {
    let r = Recording::with_video(Site::new().page("/", PAGE));
    r.tab.click("#b0");
    r.wait_for("Clicked the “0”");
    // The machine's own clock is not a test's to set. These two are all that the extension reads it through.
    r.browser.eval_in_worker(
        "(async () => {
            const func = () => { const { now } = Date; Date.now = () => now() - 3_600_000 };
            const [{ id }] = await chrome.tabs.query({ url: 'http://a.test/*' });
            func();
            await chrome.scripting.executeScript({ target: { tabId: id }, func });
        })()",
    );
    r.tab.fill("#note", "later");
    r.tab.click("#b1");
    r.wait_for("Clicked the “1”");
    let trace = r.stop();
    trace.assert_steps(&[
        "Clicked the “0” button",
        "Clicked “Note”",
        "Typed “later” into “Note”",
        "Clicked the “1” button",
    ]);
    assert!(trace.0.last().unwrap().ts.0 - trace.0[0].ts.0 < 1_800_000);
}

/// An overflow in the worker's clock, which is a panic in a debug build.
const PANIC: &str = "return -Infinity";

/// Has the worker's next reading of the time go wrong, and waits until it has started again.
fn crash_worker(r: &Recording, fault: &str) {
    let crashes = || r.browser.log().matches("Tabtrace's worker crashed").count();
    let before = crashes();
    r.browser.eval_in_worker(&format!("{{ const {{ now }} = Date; Date.now = () => {{ Date.now = now; {fault} }} }}"));
    wait_until("the crash to be logged", || {
        r.home.run(&["record", "status"]);
        crashes() > before
    });
    wait_until("the worker to answer", || r.home.run(&["record", "status"]).code == 0);
}

#[test]
fn a_worker_that_panics_logs_it_and_starts_again_and_gives_up_a_recording_that_keeps_crashing_it() {
    let r = Recording::with_video(Site::new().page("/", PAGE));
    r.tab.fill("#pw", "before-the-crash-1");
    r.tab.click("#b0");
    crash_worker(&r, PANIC);
    assert!(r.home.files_holding("panic at wasm/src/clock.rs:").contains(&r.home.path().join("daemon.log")));
    assert!(r.browser.log().contains("panic at wasm/src/clock.rs:"), "{}", r.browser.log());
    r.tab.click("#b1");
    crash_worker(&r, "throw new TypeError('before-the-crash-1')");
    r.tab.click("#echo");
    r.wait_for("Went to");
    let trace = r.stop();
    assert_eq!(trace.each("click", "/text"), json!(["Password", "0", "1", "Echo"]));
    assert_eq!(trace.each("nav", "/to")[1], json!(r.site.url_on("a.test", "/#[REDACTED]")));
    assert_eq!(trace.all("gap").iter().filter(|gap| gap["data"]["cause"] == "worker_crashed").count(), 2);
    assert!(!r.browser.log().contains("before-the") && !r.browser.log().contains("Uncaught"), "{}", r.browser.log());
    r.assert_nowhere(&["before-the"]);

    let r = r.begin_with_video();
    wait_until("the recording to be given up", || {
        crash_worker(&r, PANIC);
        r.home.json(&["record", "status"])["state"] == "idle"
    });
    r.wait_for("Recording interrupted");
    r.browser.popup().wait_for_text("crashed again and again");
}
