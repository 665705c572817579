//! Requests, console lines and dialogs, and the steps that they belong to.

use serde_json::{Value, json};

use crate::{
    recording::Recording,
    support::{BrowserOptions, Response, Site, valid_har, wait_until},
};

#[test]
fn requests_redirects_failures_and_sockets_belong_to_the_click_that_made_them() {
    let page = "<button id=go>Go</button><script>go.onclick = () => {
        fetch('/old', { method: 'POST', body: JSON.stringify({ item: 'kettle' }), headers: { 'X-Shop': 'north' } });
        fetch('http://b.test:{port}/foreign');
        fetch('/big', { method: 'POST', body: 'word '.repeat(40000) });
        fetch('/blob', { method: 'POST', body: new Blob(['from a blob']) });
        fetch('/bytes', { method: 'POST', body: new Uint8Array([0, 1, 2, 200]) });
        new WebSocket('ws://a.test:{port}/socket').onopen = ({ target }) => target.close();
    }</script>";
    let site = Site::new().page("/", page).route("/old", Response::redirect("/new")).page("/new", "Moved here");
    let r = Recording::on(site);
    r.tab.click("#go");
    let arrived = r.wait_for_event("network_response", r#"/new","resource_type"#);
    let failed = r.wait_for_event("network_failed", "/foreign");
    let closed = r.wait_for_event("websocket_close", "/socket");
    let body = |path| r.wait_for_event("network_request", path)["data"]["body"].clone();
    let (big, blob, bytes) = (body("/big"), body("/blob"), body("/bytes"));
    let (sent, moved) =
        (r.wait_for_event("network_request", "/old"), r.wait_for_event("network_response", "redirect_to"));
    let trace = r.stop();

    assert_eq!(sent["data"]["body"], json!({ "text": r#"{"item":"kettle"}"# }));
    assert_eq!([&sent["data"]["method"], &sent["data"]["headers"]["x-shop"]], ["POST", "north"]);
    assert_eq!((&moved["data"]["status"], &moved["data"]["request_id"]), (&json!(302), &sent["data"]["request_id"]));
    assert_eq!(moved["data"]["redirect_to"], r.site.url_on("a.test", "/new"));
    assert_eq!((&arrived["data"]["status"], &arrived["data"]["body"]), (&json!(200), &Value::Null));
    let timing = arrived["data"]["timing"].as_object().unwrap();
    let phases = timing.iter().filter(|(phase, _)| *phase != "ssl").map(|(_, ms)| ms.as_u64().unwrap());
    assert_eq!(arrived["data"]["duration_ms"], phases.sum::<u64>());
    assert_eq!(failed["data"]["error"], "net::ERR_FAILED (CORS: MissingAllowOriginHeader)");
    assert_eq!((big["text"].as_str().unwrap().len(), &big["truncated"]), (64 * 1024, &json!(true)));
    assert_eq!([blob, bytes], [json!({ "text": "from a blob" }), json!({ "omitted": "binary" })]);
    let opened = &trace.all("websocket_open")[0];
    assert_eq!(opened["data"]["request_id"], closed["data"]["request_id"]);
    for event in [&sent, &moved, &failed, opened] {
        assert_eq!(event["step"], trace.all("click")[0]["id"], "{event}");
    }

    r.home.text(&["export", "last", "--format", "har", "-o", "out.har"]);
    let har = valid_har(&r.home.scratch("out.har"));
    let entries = har["entries"].as_array().unwrap();
    assert!(entries.iter().any(|entry| entry["response"]["redirectURL"] == moved["data"]["redirect_to"]));
}

#[test]
fn console_errors_and_dialogs_come_from_the_page_its_frames_and_its_workers() {
    let page = "<button id=go>Go</button><button id=ask onclick='setTimeout(() => prompt(`Your PIN?`))'>Ask</button><script>
        console.log('before Record');
        go.onclick = () => {
            console.warn('%s costs %d', 'Kettle', 20, { colour: 'red' }, [1, 2]);
            document.body.append(Object.assign(document.createElement('iframe'), { src: 'http://b.test:{port}/frame' }));
            new Worker('/worker.js');
            Promise.reject(new RangeError('Out of stock'));
        }</script>";
    let site =
        Site::new().page("/", page).page("/frame", "<script>console.log('in frame'); fetch('/from-frame')</script>");
    let r = Recording::with_video(
        site.route("/worker.js", Response::script("console.log('in worker'); fetch('/from-worker')")),
    );
    r.tab.click("#go");
    for (kind, text) in [("console", "in frame"), ("console", "in worker"), ("network_response", "/from-frame")] {
        r.wait_for_event(kind, text);
    }
    r.wait_for_event("network_response", "/from-worker");
    r.wait_for_event("network_response", r#"/frame","resource_type":"document"#);
    r.tab.call("Page.enable", json!({}));
    let mut events = r.browser.cdp().events();
    r.tab.click("#ask");
    wait_until("the dialog", || {
        std::iter::from_fn(|| events.try_recv().ok()).any(|e| e.method == "Page.javascriptDialogOpening")
    });
    r.tab.call("Page.handleJavaScriptDialog", json!({ "accept": true, "promptText": "tulip-4471" }));
    let dialog = r.wait_for_event("dialog", "PIN");
    let trace = r.stop();

    let (clicks, lines) = (trace.all("click"), trace.all("console"));
    assert_eq!(lines.len(), 3, "{lines:#?}");
    assert_eq!(
        [&lines[0]["data"]["level"], &lines[0]["data"]["text"]],
        ["warning", r#"Kettle costs 20 {colour: "red"} [1, 2]"#]
    );
    assert_eq!(lines[0]["data"]["location"]["line"], 4);
    assert_eq!(trace.each("page_error", "/message"), json!(["Uncaught (in promise) RangeError: Out of stock"]));
    assert_eq!([&lines[0]["step"], &trace.all("page_error")[0]["step"]], [&clicks[0]["id"]; 2]);
    let expected = json!({ "kind": "prompt", "message": "Your PIN?", "accepted": true, "response": "[REDACTED]" });
    assert_eq!((&dialog["data"], &dialog["step"]), (&expected, &clicks[1]["id"]));
    r.assert_nowhere(&["tulip", "before Record"]);
}

#[test]
fn response_bodies_are_kept_on_request_and_headers_tell_of_a_wall() {
    let wall = Response::html("Wait").status(403).header("cf-mitigated", "challenge");
    let site = Site::new().page("/", "<a href=/wall>On</a>").route("/wall", wall);
    let r = Recording::ready(site.route("/stock", Response::new("application/json", r#"{"left":12}"#)));
    r.home.json(&["record", "start", "--response-bodies", "--no-video"]);
    r.tab.eval("fetch('/stock').then((answer) => answer.text())");
    assert_eq!(r.wait_for_event("network_response", "/stock")["data"]["body"], json!({ "text": r#"{"left":12}"# }));
    r.tab.click("a");
    assert_eq!(r.wait_for_event("antibot_detected", "cloudflare")["data"]["state"], "challenge");
    assert_eq!(r.stop_with_files().video, None);
}

#[test]
fn a_pause_an_excluded_site_and_an_untouched_tab_yield_no_traffic() {
    let page = "<h1>Page</h1><a href='http://hidden.test:{port}/'>Away</a>
        <script>const say = (word) => { console.log(word); return fetch('/said?' + word).then(() => {}) }</script>";
    let framed = "<iframe src='http://hidden.test:{port}/talker'></iframe>";
    let talker = "<script>console.log('framedword'); fetch('http://a.test:{port}/said?framedword')</script>";
    let r = Recording::ready(Site::new().page("/", page).page("/framed", framed).page("/talker", talker));
    r.home.write_config("[privacy]\nexcluded_sites = ['hidden.test']");
    let other = r.browser.new_tab(&r.site.url_on("b.test", "/"));
    r.tab.activate();
    let r = r.begin_with_video();
    other.eval("say('untouchedword')");
    r.home.json(&["record", "pause"]);
    r.tab.eval("say('pausedword')");
    r.home.json(&["record", "resume"]);
    r.tab.eval("say('resumedword')");
    r.wait_for_event("console", "resumedword");
    r.tab.click("a");
    r.tab.wait_for_url("hidden.test");
    r.tab.eval("say('excludedword')");
    r.tab.goto(&r.site.url_on("a.test", "/framed"));
    wait_until("the frame's request", || r.site.requests().iter().any(|request| request.query == "framedword"));

    assert_eq!(r.stop().each("console", "/text"), json!(["resumedword"]));
    assert!(!r.home.text(&["export", "last"]).contains("hidden.test"));
    r.assert_nowhere(&["untouchedword", "pausedword", "excludedword", "framedword"]);
}

#[test]
fn the_switches_are_remembered_and_with_both_off_there_is_no_debugger() {
    let mut r = Recording::ready_with(
        Site::new().page("/", "<button onclick='console.log(1); fetch(`/x`)'>Go</button>"),
        BrowserOptions::fresh(),
    );
    let switches = "[network.checked, video.checked]";
    let popup = r.browser.popup();
    popup.wait_for_text("debugging");
    assert_eq!(popup.eval(switches), json!([true, true]));
    popup.click("#network");
    popup.click("#video");
    popup.click("#record");
    popup.wait_for("document.querySelector('#stop').checkVisibility()");
    popup.close();
    r.tab.click("button");
    r.wait_for("Clicked");
    assert!(!r.is_debugged());
    let stopped = r.stop_with_files();
    assert!(stopped.trace.0.iter().all(|event| !event.is_traffic()) && !stopped.folder.exists());

    r.browser.restart();
    let popup = r.browser.popup();
    popup.wait_for_text("debugging");
    assert_eq!(popup.eval(switches), json!([false, false]));
}
