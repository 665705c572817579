//! The rolling buffer: what it keeps, what falls out, and how it shares the recorder.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tabtrace_schema::{
    ErrorCode, Event, WITHHELD,
    popup::PopupRequest,
    rolling_buffer::BufferChange,
    wire::{RecordState, WorkerRequest},
};

use super::{
    delivery::{click_and_wait, clicked_names, restart_if_killed, with_a_kill_at_every_call},
    fake_daemon::FakeDaemon,
    harness::{Harness, ORIGIN, STEPS_ONLY, URL, count_calls},
};
use crate::{
    buffer::RequestStage,
    platform::{
        PlatformEvent, StorageArea,
        fake::{emit, emit_web_request, web, with_browser},
        now, platform,
    },
};

const MINUTE_MS: i64 = 60_000;
const PASSWORD: &str = "Mango-Tree-77x";

fn change(harness: &mut Harness, change: BufferChange) {
    harness.press_in_popup(PopupRequest::ChangeBuffer { change });
    harness.advance(1000);
}

fn buffering(mut harness: Harness) -> Harness {
    change(&mut harness, BufferChange::Site { origin: ORIGIN.into(), is_on: true });
    harness
}

#[track_caller]
fn save(harness: &mut Harness) -> Vec<Event> {
    let status = harness.call(WorkerRequest::RecordSave { task: "A bug".into() }).unwrap();
    harness.daemon.events.iter().filter(|event| event.session_id == status["session_id"]).cloned().collect()
}

fn on_disk() -> String {
    with_browser(|browser| browser.buffer_files.values().chain(browser.outbox.values()).cloned().collect())
}

fn badge() -> String {
    with_browser(|browser| browser.badge.clone().unwrap().text)
}

fn of_kind<'a>(events: &'a [Event], kind: &str) -> Vec<&'a Event> {
    events.iter().filter(|event| event.kind == kind).collect()
}

/// Returns false if the worker is not listening to the tab.
fn request(harness: &mut Harness, initiator: &str, url: &str, status: u16, extra: Value) -> bool {
    let mut details = json!({
        "requestId": format!("{}{url}", now()), "method": "POST", "url": url, "type": "xmlhttprequest",
        "initiator": initiator, "timeStamp": now(), "statusCode": status,
    });
    details.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
    let stages = [RequestStage::Began, RequestStage::Sent, RequestStage::Answered];
    let is_heard = stages.map(|stage| emit_web_request(harness.tab, stage, details.clone())) == [true; 3];
    harness.advance(1000);
    is_heard
}

#[test]
fn nothing_leaves_the_browser_until_a_save_makes_a_recording_of_the_last_minutes() {
    let mut harness = buffering(Harness::start());
    assert_eq!(badge(), "2m");
    click_and_wait(&mut harness, "Long ago");
    harness.advance(MINUTE_MS);
    assert!(on_disk().contains("Long ago"));
    harness.advance(MINUTE_MS + 10_000);
    assert_eq!(on_disk(), "");

    click_and_wait(&mut harness, "Order");
    request(&mut harness, ORIGIN, "https://api.test/order", 500, json!({}));
    harness
        .sensor()
        .post(json!({ "kind": "page_error", "error": { "message": "Boom", "stack": "Boom\n    at pay (a.js:1:2)" } }));
    harness.sensor().click("Just now");
    assert!(harness.daemon.events.is_empty() && harness.daemon.drafts.is_empty());
    assert_eq!(harness.call(WorkerRequest::RecordStatus).unwrap()["state"], "idle");

    let events = save(&mut harness);
    assert_eq!(clicked_names(&events), ["Order", "Just now"]);
    assert_eq!((&events[0].data["task"], &events[1].data["to"]), (&json!("A bug"), &json!(URL)));
    assert_eq!(events.last().unwrap().data["reason"], "buffer_saved");
    let (response, error) = (of_kind(&events, "network_response")[0], of_kind(&events, "page_error")[0]);
    assert_eq!(response.step.as_ref(), Some(&of_kind(&events, "click")[0].id));
    assert_eq!(response.data["body"]["omitted"], "no_debugger");
    assert_eq!(error.data["stack"], "    at pay (a.js:1:2)");
    assert_eq!(count_calls("attach_debugger"), 0);

    click_and_wait(&mut harness, "Later");
    assert_eq!(clicked_names(&save(&mut harness)), ["Order", "Just now", "Later"]);
}

#[test]
fn other_sites_leave_nothing_and_get_neither_the_debugger_nor_a_listener() {
    let mut harness = buffering(Harness::start());
    change(&mut harness, BufferChange::Debugger { is_on: true });
    assert!(with_browser(|browser| browser.has_debugger(harness.tab)));
    for other in
        ["https://mail.test/inbox", "https://admin.shop.test/inbox", "https://shop.test:8443/inbox", "file:///inbox"]
    {
        harness.load_page(harness.tab, other);
        harness.advance(100);
        click_and_wait(&mut harness, "Open the inbox");
        assert!(!request(&mut harness, ORIGIN, other, 200, json!({})), "{other}");
        assert!(!with_browser(|browser| browser.has_debugger(harness.tab)), "{other}");
    }
    change(&mut harness, BufferChange::Debugger { is_on: false });
    harness.load_page(harness.tab, URL);
    harness.advance(100);
    assert!(request(&mut harness, "https://frame.test", "https://frame.test/inbox", 200, json!({})));
    click_and_wait(&mut harness, "Order");
    let events = save(&mut harness);
    assert_eq!(clicked_names(&events), ["Order"]);
    assert!(!json!(events).to_string().contains("inbox"));
}

#[test]
fn a_saved_video_ends_with_the_frame_that_was_still_waiting_to_be_written() {
    let mut harness = buffering(Harness::start());
    change(&mut harness, BufferChange::Debugger { is_on: true });
    click_and_wait(&mut harness, "Order");
    let frames = [1, 2].map(|content| {
        let data = BASE64_STANDARD.encode([0xFF, 0xD8, 0xFF, 0xC0, 0, 17, 8, 1, 244, 3, 232, content]);
        let timestamp = platform().system_time_ms() as f64 / 1000.0;
        let metadata = json!({ "timestamp": timestamp, "deviceWidth": 1000, "pageScaleFactor": 1 });
        harness.emit("Page.screencastFrame", json!({ "data": data, "metadata": metadata, "sessionId": 1 }));
        harness.advance(300);
        data
    });
    save(&mut harness);
    assert_eq!(harness.daemon.past_frames, frames);
}

fn check_late_secret_leaves_the_files(records_meanwhile: bool) {
    let mut harness = buffering(Harness::start());
    harness.sensor().type_into("User name", "text", PASSWORD);
    harness.advance(10_000);
    assert!(on_disk().contains(PASSWORD));
    if records_meanwhile {
        harness.start_recording(STEPS_ONLY);
    }
    harness.sensor().type_into("Password", "password", PASSWORD);
    harness.advance(1000);
    click_and_wait(&mut harness, "Sign in");
    assert!(!on_disk().contains(PASSWORD));
    assert!(!json!(save(&mut harness)).to_string().contains(PASSWORD));
}

#[test]
fn a_secret_that_becomes_known_late_leaves_the_files() {
    check_late_secret_leaves_the_files(false);
}

#[test]
fn a_secret_that_becomes_known_during_a_recording_leaves_the_files_too() {
    check_late_secret_leaves_the_files(true);
}

#[test]
fn a_form_and_its_cookies_are_redacted_without_the_debugger() {
    let mut harness = buffering(Harness::start());
    let form = json!({
        "requestBody": { "formData": { "user": ["ada"], "password": [PASSWORD] } },
        "requestHeaders": [{ "name": "Cookie", "value": "sid=k3j4h5g6f7d8s9a0q1" }],
    });
    request(&mut harness, ORIGIN, "https://shop.test/in?echo=k3j4h5g6f7d8s9a0q1", 200, form);
    let events = save(&mut harness);
    assert_eq!(of_kind(&events, "network_request")[0].data["body"]["text"], "password=[REDACTED]&user=ada");
    assert!(!json!(events).to_string().contains("k3j4h5g6"));
}

#[test]
fn without_the_debugger_an_error_has_the_step_of_its_request_and_a_stack_from_the_sites_own_maps() {
    let mut harness = buffering(Harness::start());
    let map = json!({ "sources": ["save.ts"], "sourcesContent": ["function saveCart() {\n  fail();\n}"], "mappings": "AACE" });
    let files = [("app.js", "a()\n//# sourceMappingURL=app.map\n".into()), ("app.map", map.to_string())];
    web::FILES.with_borrow_mut(|served| served.extend(files.map(|(name, text)| (format!("{ORIGIN}/{name}"), text))));
    let request = || {
        json!({ "requestId": "1", "method": "POST", "url": URL, "type": "xmlhttprequest", "initiator": ORIGIN,
            "timeStamp": now(), "statusCode": 500 })
    };
    harness.sensor().click("Save");
    harness.advance(10);
    emit_web_request(harness.tab, RequestStage::Sent, request());
    harness.advance(5000);
    harness.sensor().click("Menu");
    harness.advance(600);
    emit_web_request(harness.tab, RequestStage::Answered, request());
    harness.advance(20);
    let stack = format!(
        "Error\n    at a ({ORIGIN}/app.js:1:9)\n    at b (https://cdn.test/b.js:1:1)\n    at {ORIGIN}/once:1:1"
    );
    let error = json!({ "message": "Error", "stack": stack, "url": "", "line": 0, "column": 0 });
    harness.sensor().post(json!({ "kind": "page_error", "error": error }));
    harness.advance(3000);

    let saved = save(&mut harness);
    let error = of_kind(&saved, "page_error")[0];
    assert_eq!(error.step.as_ref(), Some(&of_kind(&saved, "click")[0].id));
    assert!(
        error.data["resolved"]["stack"].as_str().unwrap().starts_with("    at saveCart (save.ts:2:3)"),
        "{error:?}"
    );
    let asked = web::REQUESTS.with_borrow(|requests| Vec::from_iter(requests.iter().map(|it| it.url.clone())));
    assert_eq!(asked, ["app.js", "app.map"].map(|name| format!("{ORIGIN}/{name}")));
}

#[test]
fn a_socket_is_kept_by_the_site_that_opened_it() {
    let mut harness = buffering(Harness::start());
    change(&mut harness, BufferChange::Debugger { is_on: true });
    for (id, opener) in [("own", ORIGIN), ("framed", "https://other.test")] {
        harness.open_socket(id, &format!("wss://live.test/{id}"), opener);
        harness.emit("Network.webSocketHandshakeResponseReceived", json!({ "requestId": id }));
        harness.send_on(id, id);
    }
    harness.send_on("unknown", "unknown");
    harness.advance(2000);
    let saved = save(&mut harness);
    let sockets = saved.iter().filter(|event| event.kind.starts_with("websocket_"));
    assert_eq!(Vec::from_iter(sockets.map(|event| event.data["url"].clone())), ["wss://live.test/own"; 2]);

    harness.advance(5 * MINUTE_MS);
    harness.send_on("unknown", "unknown");
    for piece in ["sk-ant-", "api03-Zq", "7x4LmP09", "vTe2Wd"] {
        harness.send_on("own", piece);
    }
    let saved = save(&mut harness);
    assert_eq!(of_kind(&saved, "gap")[0].data["cause"], "connection_unknown");
    let texts = of_kind(&saved, "websocket_message").into_iter().map(|message| &message.data["body"]["text"]);
    assert_eq!(Vec::from_iter(texts), ["sk-ant-", WITHHELD, WITHHELD, WITHHELD]);
}

#[test]
fn the_buffer_makes_way_for_a_recording_and_then_goes_on() {
    let mut harness = buffering(Harness::start());
    click_and_wait(&mut harness, "Before");
    harness.start_recording(STEPS_ONLY);
    click_and_wait(&mut harness, "During");
    assert_eq!((badge(), harness.popup().status.state), ("REC".into(), RecordState::Recording));
    harness.stop_recording();
    assert_eq!(clicked_names(&harness.daemon.events), ["During"]);
    harness.advance(1000);
    click_and_wait(&mut harness, "After");

    let events = save(&mut harness);
    assert_eq!(clicked_names(&events), ["Before", "After"]);
    let causes: Vec<_> = of_kind(&events, "gap").iter().map(|gap| &gap.data["cause"]).collect();
    assert_eq!(causes, ["without_debugger", "buffer_interrupted"]);
}

#[test]
fn switching_the_site_off_deletes_all_and_takes_the_sensor_out() {
    let mut harness = buffering(Harness::start());
    click_and_wait(&mut harness, "Old click");
    harness.advance(10_000);
    harness.sensor().click("New click");
    change(&mut harness, BufferChange::Site { origin: ORIGIN.into(), is_on: false });
    let session = with_browser(|browser| browser.storage[&StorageArea::Session].clone());
    assert!(on_disk().is_empty() && !session.contains(" click") && badge().is_empty());
    assert!(!with_browser(|browser| browser.is_sensor_registered()));
    let refusal = harness.call(WorkerRequest::RecordSave { task: String::new() }).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::NotRecording);
}

#[test]
fn a_form_that_another_site_posts_here_is_withheld_with_or_without_the_debugger() {
    let mut harness = buffering(Harness::start());
    click_and_wait(&mut harness, "Sign in");
    let form = json!({ "type": "main_frame", "requestBody": { "formData": { "p": [PASSWORD] } } });
    request(&mut harness, "https://login.test", URL, 200, form);
    change(&mut harness, BufferChange::Debugger { is_on: true });
    let sent = json!({ "url": URL, "method": "POST", "postData": format!("p={PASSWORD}"), "hasPostData": true,
        "headers": { "Origin": "https://login.test" } });
    let frame = format!("frame-{}", harness.tab);
    harness.emit(
        "Network.requestWillBeSent",
        json!({ "requestId": "1", "documentURL": URL, "type": "Document",
        "frameId": frame, "timestamp": 1, "wallTime": now() as f64 / 1000.0, "request": sent }),
    );
    harness.advance(5000);
    let saved = save(&mut harness);
    let bodies = of_kind(&saved, "network_request").into_iter().map(|request| &request.data["body"]["text"]);
    assert_eq!(Vec::from_iter(bodies), [WITHHELD; 2]);
}

#[test]
fn a_body_that_chrome_keeps_back_is_marked() {
    let mut harness = buffering(Harness::start());
    let typed = |kind| json!([{ "name": "Content-Type", "value": kind }]);
    request(&mut harness, ORIGIN, URL, 500, json!({ "requestHeaders": typed("image/png") }));
    let form = json!({ "formData": { "tea": ["green"] } });
    request(
        &mut harness,
        ORIGIN,
        URL,
        500,
        json!({ "requestHeaders": typed("multipart/form-data"), "requestBody": form }),
    );
    let saved = save(&mut harness);
    let [file, form] = of_kind(&saved, "network_request")[..] else { panic!("{saved:?}") };
    assert_eq!(file.data["body"]["omitted"], "no_debugger");
    assert_eq!(form.data["headers"]["content-type"], "application/x-www-form-urlencoded");
}

#[test]
fn a_change_of_the_privacy_lists_deletes_what_they_may_rule_out() {
    let mut harness = buffering(Harness::start());
    click_and_wait(&mut harness, "Salary");
    harness.advance(6000);
    let rules = serde_json::from_value(json!({ "secret_sites": ["other.test"] })).unwrap();
    harness.press_in_popup(PopupRequest::SavePrivacy { rules });
    harness.advance(1000);
    click_and_wait(&mut harness, "Later");
    assert_eq!(clicked_names(&save(&mut harness)), ["Later"]);
}

#[test]
fn a_stretch_that_begins_behind_a_locked_screen_waits() {
    let mut harness = buffering(Harness::start());
    harness.start_recording(STEPS_ONLY);
    emit(PlatformEvent::ScreenLock { is_locked: true });
    harness.stop_recording();
    harness.advance(1000);
    click_and_wait(&mut harness, "Locked");
    emit(PlatformEvent::ScreenLock { is_locked: false });
    harness.advance(1000);
    click_and_wait(&mut harness, "Unlocked");
    assert_eq!(clicked_names(&save(&mut harness)), ["Unlocked"]);
}

#[test]
fn a_secret_that_was_typed_in_an_earlier_stretch_loses_its_beginnings_too() {
    let mut harness = buffering(Harness::start());
    harness.sensor().type_into("User name", "text", &PASSWORD[..7]);
    request(&mut harness, ORIGIN, &format!("{URL}?q={}", &PASSWORD[..7]), 200, json!({}));
    harness.sensor().type_into("User name", "text", PASSWORD);
    harness.advance(10_000);
    assert!(on_disk().contains("q=Mango-T"));
    change(&mut harness, BufferChange::Site { origin: "https://second.test".into(), is_on: true });
    harness.sensor().type_into("Password", "password", PASSWORD);
    click_and_wait(&mut harness, "Sign in");
    let saved = json!(save(&mut harness)).to_string();
    assert!(!saved.contains("Mango"), "{saved}");
}

#[test]
fn the_shortcut_downloads_the_last_minutes_without_a_host() {
    let mut harness = buffering(Harness::start_with(FakeDaemon { is_missing: true, ..FakeDaemon::default() }));
    click_and_wait(&mut harness, "Order");
    emit(PlatformEvent::SaveShortcut);
    let jsonl = harness.wait_for("the download", |_| with_browser(|browser| browser.downloads.pop())).1;
    let events: Vec<Event> = jsonl.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(clicked_names(&events), ["Order"]);
    assert_eq!((&*events[0].kind, &*events[events.len() - 1].kind), ("session_start", "session_end"));
}

#[test]
fn a_kill_at_any_point_loses_and_doubles_no_buffered_step() {
    let points = with_a_kill_at_every_call(|calls| {
        let mut harness = buffering(Harness::start());
        with_browser(|browser| browser.calls_until_kill = Some(calls));
        let mut was_killed = false;
        for name in ["One", "Two"] {
            click_and_wait(&mut harness, name);
            harness.advance(6000);
            was_killed |= restart_if_killed(&mut harness);
        }
        with_browser(|browser| browser.calls_until_kill = None);
        assert_eq!(clicked_names(&save(&mut harness)), ["One", "Two"], "killed after {calls} calls");
        was_killed
    });
    assert!(points > 10, "{points}");
}

#[test]
fn a_full_disk_is_reported_and_the_saved_recording_says_what_it_lacks() {
    let mut harness = buffering(Harness::start());
    with_browser(|browser| browser.failing_calls.insert("write_buffer_file", "quota".into()));
    click_and_wait(&mut harness, "Lost");
    harness.advance(6000);
    assert!(harness.popup().problem.as_ref().unwrap().contains("Is the disk full?"));
    with_browser(|browser| browser.failing_calls.clear());
    click_and_wait(&mut harness, "Kept");
    let events = save(&mut harness);
    assert_eq!(clicked_names(&events), ["Kept"]);
    assert!(of_kind(&events, "gap").iter().any(|gap| gap.data["cause"] == "buffer_full"));
}

#[test]
fn the_state_and_the_files_stay_flat_and_secrets_are_forgotten_once_nothing_is_left() {
    let mut harness = buffering(Harness::start());
    let mut sizes = Vec::new();
    for minute in 0..120 {
        harness.load_page(harness.tab, &format!("{URL}{minute}"));
        harness.advance(100);
        click_and_wait(&mut harness, "Next");
        request(&mut harness, ORIGIN, "https://shop.test/next", 200, json!({}));
        harness.advance(MINUTE_MS);
        sizes.push(on_disk().len() + with_browser(|browser| browser.storage[&StorageArea::Session].len()));
    }
    assert!(sizes[119] <= sizes[80] + 400, "{sizes:?}");

    harness.sensor().type_into("Password", "password", PASSWORD);
    harness.advance(1000);
    harness.load_page(harness.tab, "https://mail.test/");
    harness.advance(3 * MINUTE_MS);
    assert!(!with_browser(|browser| browser.storage[&StorageArea::Session].contains(PASSWORD)));
    assert_eq!(badge(), "");
}
