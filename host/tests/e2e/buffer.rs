//! The rolling buffer, switched on in the real popup.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use crate::{
    extras::{Hue, shows},
    recording::{BUFFER_FOLDER, Trace, assert_nowhere, downloaded, files_below, parsed, popup::click_on_screen},
    support::{Browser, BrowserOptions, Response, Site, TestHome, poll, wait_until},
};

const PASSWORD: &str = "Mango-Tree-77x";
const COOKIE: &str = "k3J9x0Qm7LwZp2Vt8RbN";

fn shop() -> Site {
    let site = Site::new();
    let page = format!(
        "<body style='background: #0f0'><title>Shop</title><input aria-label=Note id=note><input type=password id=pw>
        <button id=order onclick=placeOrder()>Place order</button> <a href='{other}'>Mail</a>
        <iframe src='{other}' style='display: block; margin-top: 60px'></iframe>
        <script>async function placeOrder() {{
            const form = new FormData(); form.set('w', pw.value); form.set('api_key', 'Zq7x4LmP09vTe2Wd');
            fetch('/form', {{ method: 'POST', body: form }});
            const body = JSON.stringify({{ tea: 'oolong', w: pw.value }});
            const reply = await fetch('/order', {{ method: 'POST', body }});
            (await reply.json()).order.id;
        }}</script>",
        other = site.url_on("mail.test", "/mail"),
    );
    let mail =
        "<body style='background: #f0f'><button onclick=\"fetch('/inbox-item'); null.inbox\">Open inbox</button>";
    let refusal = Response::new("application/json", r#"{"message":"No oolong is left"}"#).status(500);
    site.route("/", Response::html(&page).header("Set-Cookie", &format!("session={COOKIE}; HttpOnly")))
        .page("/mail", mail)
        .page("/form", "")
        .route("/order", refusal)
}

fn switch_on(browser: &Browser, switches: &[&str]) {
    let popup = browser.popup();
    popup.click("#buffer summary");
    for switch in switches {
        popup.click(switch);
    }
    popup.wait_for("document.querySelector('#save-buffer').checkVisibility()");
    popup.save_screenshots("popup-buffer-settings");
    popup.close();
    wait_until("the badge", || browser.eval_in_worker("chrome.action.getBadgeText({})") == "2m");
}

fn buffer_files_with(browser: &Browser, text: &str) -> Vec<PathBuf> {
    let holds = |path: &PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(text);
    let files = files_below(browser.user_data_dir()).into_iter();
    files.filter(|path| path.to_string_lossy().contains(BUFFER_FOLDER) && holds(path)).collect()
}

fn exchange(trace: &Trace, kind: &str, path: &str) -> Value {
    let is_it = |event: &Value| event["data"]["url"].as_str().unwrap().ends_with(path);
    trace.all(kind).into_iter().find(is_it).unwrap_or_else(|| panic!("no {kind} for {path}"))
}

#[test]
fn with_no_host_and_no_debugger_the_shortcut_saves_steps_requests_and_errors_of_that_site_alone() {
    let (home, site) = (TestHome::new(), shop());
    let browser =
        Browser::start_with(&home, BrowserOptions { without_host: true, windowed: true, ..Default::default() });
    let tab = browser.open(&site.url_on("a.test", "/"));
    switch_on(&browser, &["#buffer-sites input"]);

    tab.frame("iframe").click("button");
    tab.click("a");
    tab.wait_for_url("/mail");
    tab.click("button");
    tab.goto(&site.url_on("a.test", "/"));
    tab.fill("#note", PASSWORD);
    wait_until("the mistyped password to be on disk", || !buffer_files_with(&browser, PASSWORD).is_empty());
    browser.kill_worker();
    tab.fill("#pw", PASSWORD);
    wait_until("the purge", || buffer_files_with(&browser, PASSWORD).is_empty());
    tab.click("#order");
    wait_until("the error to be on disk", || !buffer_files_with(&browser, "placeOrder").is_empty());

    click_on_screen(&browser, &tab, "#note");
    tab.wait_for("document.hasFocus() && document.activeElement.id === 'note'");
    let clicks_in = |file: &PathBuf| fs::read_to_string(file).unwrap_or_default().matches(r#""type":"click""#).count();
    wait_until("the last click to settle", || {
        buffer_files_with(&browser, "click").iter().map(clicks_in).sum::<usize>() == 5
    });
    tab.eval("document.body.insertAdjacentHTML('afterbegin', '<p role=alert>The payment failed</p>')");
    browser.display().xdotool(&["key", "alt+shift+l"]);
    let trace = parsed(&downloaded(&browser).1);
    assert_eq!(trace.each("click", "/target/name"), json!(["Mail", "Note", "", "Place order", "Note"]));
    assert_eq!(trace.each("session_end", "/page/messages/0/text"), json!(["The payment failed"]));
    let click = &trace.all("click")[3];
    let (request, response) =
        (exchange(&trace, "network_request", "/order"), exchange(&trace, "network_response", "/order"));
    assert_eq!(request["data"]["body"]["text"], r#"{"tea":"oolong","w":"[REDACTED]"}"#);
    assert_eq!((&response["data"]["status"], &response["step"]), (&json!(500), &click["id"]));
    assert_eq!(exchange(&trace, "network_request", "/form")["data"]["body"]["text"], "api_key=[REDACTED]&w=[REDACTED]");
    let [error] = &trace.all("page_error")[..] else { panic!("{:?}", trace.all("page_error")) };
    assert!(error["data"]["message"].as_str().unwrap().starts_with("Uncaught (in promise) TypeError"), "{error}");
    assert_eq!(error["step"], click["id"]);
    assert_nowhere(&home, &browser, &[PASSWORD, COOKIE, "Zq7x4LmP09vTe2Wd", "Open inbox", "inbox-item", "'inbox'"]);

    let popup = browser.popup();
    popup.click("#buffer summary");
    popup.click("#buffer-sites input");
    wait_until("the files to go", || buffer_files_with(&browser, "a.test").is_empty());
    let registered = || browser.eval_in_worker("chrome.scripting.getRegisteredContentScripts()");
    wait_until("the sensor to go", || registered() == json!([]));
}

#[test]
fn with_the_debugger_it_keeps_bodies_and_masked_pictures_and_outlasts_a_callers_work() {
    let (home, site) = (TestHome::new(), shop());
    let browser = Browser::start_with(&home, BrowserOptions::fresh());
    let tab = browser.open(&site.url_on("a.test", "/"));
    switch_on(&browser, &["#buffer-debugger", "#buffer-sites input"]);
    wait_until("a screenshot", || {
        tab.click("#note");
        !buffer_files_with(&browser, "\"screenshot\"").is_empty()
    });
    tab.fill("#pw", PASSWORD);
    tab.click("#order");
    wait_until("the error to be on disk", || !buffer_files_with(&browser, "placeOrder").is_empty());
    assert_eq!(home.json(&["list"])["sessions"], json!([]));

    home.json(&["record", "start", "--no-video"]);
    tab.click("#note");
    assert_eq!(Trace::checked(home.stop_and_export()).all("click").len(), 1);
    let popup = browser.popup();
    popup.wait_for("document.querySelector('#save-buffer').checkVisibility()");
    popup.save_screenshots("popup-buffer");
    popup.close();

    let saved = home.json(&["record", "save", "--task", "No tea"]);
    let id = saved["session_id"].as_str().unwrap();
    let trace = Trace::checked(home.export(id));
    assert_eq!(home.export("last")[0].session_id, id);
    assert_eq!(trace.each("session_start", "/task"), json!(["No tea"]));
    assert_eq!(
        exchange(&trace, "network_response", "/order")["data"]["body"]["text"],
        r#"{"message":"No oolong is left"}"#
    );
    assert_eq!((trace.all("page_error").len(), trace.all("network_request").len()), (1, 2));
    let pictures = files_below(&home.path().join("recordings").join(id));
    let video = PathBuf::from(saved["video_path"].as_str().unwrap());
    assert!(pictures.len() > 2 && pictures.contains(&video));
    for picture in pictures.into_iter().filter(|file| !file.ends_with("summary.json")) {
        assert!(shows(&picture, Hue::Green) && !shows(&picture, Hue::Magenta), "{}", picture.display());
    }
    assert_nowhere(&home, &browser, &[PASSWORD, COOKIE, "Zq7x4LmP09vTe2Wd"]);

    let popup = browser.popup();
    popup.click("#save-buffer");
    let (second, _) = downloaded(&browser);
    assert_ne!(second, id);
    poll("the second recording", || home.run(&["export", &second]).stdout.contains("No oolong").then_some(()));
}

#[test]
fn a_huge_error_is_kept_cut_and_another_sites_download_is_not_kept() {
    let (home, site) = (TestHome::new(), Site::new());
    let link = |file: &str| format!("<a href=/{file} download referrerpolicy=no-referrer>Save</a>");
    let page = format!(
        "{}<button onclick=\"throw new Error('Huge' + ' tea'.repeat(30000))\">Fail</button><iframe src='{}'></iframe>",
        link("receipt.txt"),
        site.url_on("mail.test", "/mail"),
    );
    let text = || Response::new("text/plain", "text");
    let site = site.page("/", &page).page("/mail", &link("inbox.txt"));
    let site = site.route("/receipt.txt", text()).route("/inbox.txt", text());
    let browser = Browser::start_with(&home, BrowserOptions::fresh());
    let tab = browser.open(&site.url_on("a.test", "/"));
    switch_on(&browser, &["#buffer-sites input"]);

    wait_until("the error to be on disk", || {
        tab.click("button");
        !buffer_files_with(&browser, "Huge tea").is_empty()
    });
    tab.frame("iframe").click("a");
    wait_until("the other site's download", || browser.downloads().join("inbox.txt").exists());
    tab.click("a");
    wait_until("the site's own download", || !buffer_files_with(&browser, r#""filename":"receipt"#).is_empty());

    let saved = home.json(&["record", "save"]);
    let trace = Trace::checked(home.export(saved["session_id"].as_str().unwrap()));
    assert_eq!(trace.each("download", "/filename"), json!(["receipt.txt"]));
    let message = trace.all("page_error")[0]["data"]["message"].as_str().unwrap().to_owned();
    assert!(message.starts_with("Uncaught Error: Huge tea") && message.len() < 10_000, "{}", message.len());
}
