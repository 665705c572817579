//! A page that echoes its secrets everywhere.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{ffmpeg, run};
use crate::{
    recording::{Recording, files_below},
    support::{BrowserOptions, Response, Site, files_in_zip, valid_har},
};

const PASSWORD: &str = r#"Zq7&wX "k/+%e9Vm"#;
const CARD: &str = "5425 2334 3010 9903";
const CODE: &str = "846291";
const COOKIE: &str = "c00kie5ecretValue77";

fn percent_encoded(text: &str) -> String {
    text.bytes().map(|b| if b.is_ascii_alphanumeric() { char::from(b).into() } else { format!("%{b:02X}") }).collect()
}

/// Each long enough not to turn up by chance in a picture, a time or an id.
fn needles() -> Vec<String> {
    let mut needles = vec![COOKIE[..8].to_owned(), "plain-words".into(), "header-words".into(), "served-words".into()];
    for secret in [PASSWORD, CARD, &CARD.replace(' ', ""), &CARD.replace(' ', "-"), CODE] {
        let json = json!(secret).to_string();
        let escaped: String = secret.chars().map(|c| format!("u{:04x}", c as u32)).collect::<Vec<_>>().join("\\\\");
        let base64 = |text: &str, from: usize| BASE64_STANDARD.encode(text)[from..from + 8].to_owned();
        let (head, tail) = (&secret[..6], &secret[secret.len() - 6..]);
        needles.extend([head.into(), tail.into(), percent_encoded(head), json[1..7].into(), escaped[..19].into()]);
        needles.extend([base64(secret, 0), base64(&format!("ada:{secret}"), 4)]);
    }
    needles
}

fn read_by_ocr(picture: &Path) -> String {
    let mut command = Command::new("tesseract");
    String::from_utf8(run(command.arg(picture).args(["-", "--psm", "11"]).env("OMP_THREAD_LIMIT", "1"))).unwrap()
}

#[test]
fn a_login_and_checkout_leave_no_secret_and_no_prefix_in_any_byte_or_picture() {
    let page = Response::html(include_str!("pages/checkout.html")).header("set-cookie", &format!("sid={COOKIE}"));
    let token =
        Response::new("application/json", json!({ "access_token": "served-words", "was": PASSWORD }).to_string());
    let events = Response::new("text/event-stream", format!("event: error\ndata: Not {PASSWORD} or {CARD}\n\n"));
    let refused = Response::html(&format!("No card {CARD}")).status(402);
    let r = Recording::ready_with(
        Site::new()
            .route("/events", events)
            .route("/refused", refused)
            .route("/", page)
            .route("/json", token)
            .page("/paid", "<h1>Paid</h1>"),
        BrowserOptions::full_resolution(),
    );
    r.home.json(&["record", "start", "--response-bodies"]);
    r.tab.fill("#who", "Grace Plainview");
    r.tab.fill("#pw", PASSWORD);
    r.tab.click("#reveal");
    for (field, value) in [("#card", CARD), ("#cvc", "739"), ("#otp", CODE)] {
        r.tab.fill(field, value);
    }
    r.wait_for_picture("#reveal");
    r.tab.click("#pay");
    r.wait_for_event("network_response", "/paid");
    let stopped = r.stop_with_files();

    let (har, zip) = (r.home.scratch("out.har"), r.home.scratch("out.zip"));
    r.home.text(&["export", "last", "--format", "har", "-o", "out.har"]);
    r.home.text(&["export", "last", "--format", "zip", "-o", "out.zip"]);
    let (jsonl, needles) = (r.home.text(&["export", "last"]), needles());
    let zipped = files_in_zip(&zip).into_values().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    for text in zipped.chain([jsonl.clone(), valid_har(&har).to_string()]) {
        for needle in &needles {
            assert_eq!(text.lines().find(|line| line.contains(needle)), None, "{needle}");
        }
    }
    r.assert_nowhere(&needles.iter().map(String::as_str).collect::<Vec<_>>());

    // The shortest prefixes are looked for where the page put them.
    let requests = stopped.trace.all("network_request");
    let spied = requests.iter().filter(|request| request["data"]["url"].as_str().unwrap().contains("/spy"));
    let said = |request: &Value| {
        let (url, body) = (request["data"]["url"].as_str().unwrap(), &request["data"]["body"]["text"]);
        body.as_str().unwrap_or(url.rsplit('/').next().unwrap()).to_owned()
    };
    let logged = stopped.trace.each("console", "/text");
    let logged = logged.as_array().unwrap().iter().filter_map(|text| text.as_str()?.strip_prefix("typing "));
    let keys = PASSWORD.len() + CARD.len() + 3 + CODE.len();
    assert_eq!((spied.clone().count(), logged.clone().count()), (2 * keys, keys));
    let echoes: BTreeSet<_> = spied.map(said).chain(logged.map(str::to_owned)).collect();
    let markers = ["spy?v=[REDACTED]", "{v:[REDACTED]}", "[REDACTED]", "spy?v=[WITHHELD]", "[WITHHELD]"];
    assert!(
        echoes.iter().all(|echo| markers.contains(&echo.replace("%20", "").replace([' ', '"'], "").as_str())),
        "{echoes:#?}"
    );

    // Each key went over the socket and came back, in a form that no rule finds. The last message is a server's error.
    let messages = stopped.trace.all("websocket_message");
    let shown: Vec<_> = messages.iter().filter(|message| message["data"]["body"]["text"] != "[WITHHELD]").collect();
    assert!(messages.len() > 2 * keys, "{}", messages.len());
    assert!(
        shown.iter().all(|message| message["data"]["body"]["text"].as_str().unwrap().contains("forms")),
        "{shown:#?}"
    );
    assert_eq!(stopped.trace.each("event_stream_message", "/event").as_array().unwrap().len(), 1);

    let body = |path: &str| r.wait_for_event("network_request", path)["data"]["body"]["text"].clone();
    assert_eq!(body("/order"), r#"{"total":739,"id":17391}"#);
    assert_eq!(body("/json"), r#"{"w":"[REDACTED]","n":"[REDACTED]","c":"[REDACTED]","apiKey":"[REDACTED]"}"#);
    assert_eq!(body("/paid"), "who=Grace+Plainview&w=[REDACTED]&n=[REDACTED]&c=[REDACTED]&o=[REDACTED]");
    assert_eq!(r.wait_for_event("network_request", "/order")["data"]["headers"]["cookie"], "[REDACTED]");

    let frames = r.home.scratch("frames");
    fs::create_dir(&frames).unwrap();
    run(ffmpeg(stopped.video.as_ref().unwrap()).args(["-vf", "mpdecimate"]).arg(frames.join("%d.png")));
    let read: Vec<_> =
        stopped.stills().iter().chain(&files_below(&frames)).map(|picture| read_by_ocr(picture)).collect();
    assert!(read.iter().filter(|text| text.contains("Grace Plainview")).count() >= 3, "{read:#?}");
    for part in ["Zq7", "e9Vm", "5425", "2334", "9903", "739", "846"] {
        assert_eq!(read.iter().find(|text| text.contains(part)), None, "{part}");
    }
}

#[test]
fn what_a_page_sends_while_its_sensor_cannot_answer_is_withheld() {
    let r = Recording::ready(Site::new().page(
        "/",
        "<input type=password id=pw><script>pw.onkeydown = ({ key }) => {
            if (key !== '9') return;
            const ask = () => { const x = new XMLHttpRequest(); x.open('GET', '/release', false); x.send(); return x.status };
            console.log('got ' + pw.value + key);
            fetch('/spy?first=' + pw.value + key, { method: 'POST', body: pw.value + key });
            for (let next = 0; Date.now() < next || ask() !== 200; ) if (Date.now() >= next) next = Date.now() + 500;
        }</script>",
    ));
    // So the key on which the page blocks is the first that the sensor sees.
    r.tab.fill("#pw", "tulip-");
    let r = r.begin_with_video();
    std::thread::scope(|scope| {
        scope.spawn(|| r.tab.type_text("9"));
        let request = r.wait_for_event("network_request", "/spy");
        assert_eq!(request["data"]["url"], r.site.url_on("a.test", "/spy?first=[WITHHELD]"));
        assert_eq!(request["data"]["body"]["text"], "[WITHHELD]");
        r.site.set("/release", Response::html(""));
    });
    assert!(r.stop().each("console", "/text").as_array().unwrap().contains(&json!("[WITHHELD]")));
    r.assert_nowhere(&["tulip"]);
}
