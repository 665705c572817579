//! Secrets that a page shows. Each stands in magenta ink, so one pixel of that in any picture is a leak.

use serde_json::json;

use super::{
    Hue,
    pixels::{MARK, STYLE, assert_covered},
    shows,
};
use crate::{
    driving::Driven,
    recording::Recording,
    support::{BrowserOptions, Point, Response, Site},
};

const INK: &str = "<style>body { font: bold 20px monospace } b, .ink { color: #f0f; font: bold 34px monospace }
    .ink { background: none; width: 900px } .plain { color: #00f; font-size: 60px }</style>";
const PASSWORD: &str = "MangoTree4278";
const TOKEN: &str = "Tz7HarborKm42Nimbus9XwRp3Sienna6";
const CLIENT_SECRET: &str = "7be41c09d2f85a36c1e7b0a94d62f358";
const KEY: &str = "ghp_AlpineRiver2345SiennaBrook6789MapleD";

fn console() -> Site {
    let page = format!(
        "{STYLE}{INK}{MARK}<p class=plain>████</p><table><tr><th>App<td>Tea rota<tr><th>Client secret<td><b>{CLIENT_SECRET}</b>
        <td><button id=copy>Copy</button></table><button id=make>Generate</button><div id=box></div><div id=host></div>
        <input id=field class=ink><script>make.onclick = async () => {{
            const {{ token, key }} = await (await fetch('/new')).json();
            box.innerHTML = `<p>Copy your new token now. It is not shown again.</p><div><b>${{token}}</b> <button id=take>Take</button></div>`;
            host.attachShadow({{ mode: 'open' }}).innerHTML = `<p style='color: #f0f; font: bold 34px monospace'><i>${{key.slice(0, 9)}}</i>${{key.slice(9)}}`;
            host.replaceWith(host);
            await new Promise(requestAnimationFrame);
            field.value = key;
        }}</script>"
    );
    Site::new()
        .page("/", &page)
        .route("/new", Response::new("application/json", json!({ "token": TOKEN, "key": KEY }).to_string()))
}

#[test]
fn a_secret_that_a_page_hands_out_is_in_no_step_or_picture() {
    let r = Recording::for_pixels(console());
    r.tab.click("#copy");
    r.wait_for_picture("#mark");
    r.tab.click("#make");
    r.tab.wait_for("field.value");
    r.tab.click("#take");
    r.wait_for_picture("#mark");
    let stopped = r.stop_with_files();
    assert_covered(&stopped);
    let last = stopped.trace.all("click").pop().unwrap();
    assert!(shows(&stopped.screenshot(&last["data"]["after"]), Hue::Blue), "the rest of the page should stay");
    assert_eq!(stopped.trace.all("click")[0]["data"]["target"]["context"], "Client secret [REDACTED] Copy");
    r.assert_nowhere(&[TOKEN, CLIENT_SECRET, &KEY[4..]]);
}

#[test]
fn a_caller_gets_no_secret_that_a_page_hands_out() {
    let d = Driven::on_with(console(), BrowserOptions::full_resolution());
    d.click("#make");
    d.act("wait", json!({ "selector": "#take" }));
    let told = [d.snapshot(&[]), d.read("text", &[]).to_string(), d.read("content", &[]).to_string()].concat();
    assert!(
        told.contains("Tea rota") && [TOKEN, CLIENT_SECRET, KEY].iter().all(|secret| !told.contains(secret)),
        "{told}"
    );
    let shot = d.act("screenshot", json!({}));
    let file = shot["path"].as_str().unwrap().as_ref();
    assert!(shows(file, Hue::Blue) && !shows(file, Hue::Magenta));
}

#[test]
fn a_known_password_is_masked_in_a_long_log_and_on_a_later_page() {
    let lines = "connecting to the server\n".repeat(300);
    let form = format!(
        "{STYLE}{INK}{MARK}<form action=/made method=post><input id=pw type=password
        onchange='log.insertAdjacentHTML(`beforeend`, `login with <b>${{this.value}}</b>`); log.scrollTop = 1e6'>
        <button id=go>Create</button></form><pre id=log style='height: 200px; overflow: auto'>{lines}</pre>
        <label>Private key <textarea id=key oninput='preview.innerText = this.value'></textarea></label><br><b id=preview></b>"
    );
    let made = format!(
        "{STYLE}{INK}{MARK}<p style='height: 300px'></p><p>Hello <b>{PASSWORD}</b><p class=plain>████<p style='height: 2000px'>"
    );
    let r = Recording::for_pixels(Site::new().page("/", &form).page("/made", &made));
    r.tab.fill("#pw", PASSWORD);
    r.tab.fill("#key", "QuartzTundra2468");
    r.tab.press("Enter");
    r.tab.type_text("AmberMeadow3579");
    r.wait_for_picture("#mark");
    r.tab.click("#go");
    r.tab.wait_for_url("/made");
    r.wait_for_picture("#mark");
    r.tab.wheel_at(Point { x: 400.0, y: 100.0 }, 200.0);
    r.wait_for_picture("#mark");
    let stopped = r.stop_with_files();
    assert_covered(&stopped);
    assert!(shows(stopped.video.as_ref().unwrap(), Hue::Blue), "the later page should be in the video");
    r.assert_nowhere(&["MangoTree", "QuartzTun", "AmberMead"]);
}

#[test]
fn a_secret_that_is_known_late_is_purged_from_all_that_was_stored() {
    let mail = format!("{STYLE}{INK}{MARK}<h1>Note to self: <b>WalnutPond8532</b></h1><a href=/form>Sign in</a>");
    let form = format!(
        "{STYLE}{INK}{MARK}<p><input id=user class=ink oninput='fetch(`/lookup?name=${{this.value}}`); console.log(this.value)'>
        <p><input id=reference class=ink><p><input id=pw type=password><p><input id=old type=password><p class=plain>████"
    );
    let r = Recording::for_pixels(
        Site::new()
            .page("/", &format!("{STYLE}{MARK}<a href=/mail>Mail</a>"))
            .page("/mail", &mail)
            .page("/form", &form),
    );
    for next in ["/mail", "/form"] {
        r.wait_for_picture("#mark");
        r.tab.click("a");
        r.tab.wait_for_url(next);
    }
    r.tab.fill("#user", PASSWORD);
    r.tab.fill("#reference", "40000566");
    r.wait_for_picture("#mark");
    r.wait_for_event("network_request", PASSWORD);
    let folder = r.home.path().join("recordings");
    let pictures =
        crate::recording::files_below(&folder).into_iter().filter(|file| file.to_string_lossy().contains("frames"));
    assert!(pictures.into_iter().any(|file| shows(&file, Hue::Magenta)), "it should have been stored at first");

    r.tab.click("#reference");
    r.tab.type_text("55665556");
    r.tab.click("#user");
    r.wait_until_purged(&["40000566"]);
    r.tab.press("Control+a");
    r.tab.press("Backspace");
    r.tab.eval("user.style.color = 'black'");
    r.tab.type_text("ann");
    r.tab.fill("#pw", PASSWORD);
    r.tab.click("#old");
    r.wait_until_purged(&["Mang"]);
    r.tab.type_text("WalnutPond8532");
    r.wait_for_picture("#mark");
    let needles = ["Mang", "Walnut", "40000566"];
    r.wait_until_purged(&needles);

    let stopped = r.stop_with_files();
    assert_covered(&stopped);
    assert!(shows(stopped.video.as_ref().unwrap(), Hue::Blue), "the video should go on");
    assert!(
        stopped.screenshot(&stopped.trace.all("click")[0]["data"]["before"]).is_file(),
        "earlier pictures should stay"
    );
    assert!(stopped.trace.each("type", "/value").as_array().unwrap().contains(&json!("ann")));
    r.wait_for_event("network_request", "/lookup?name=ann");
    r.assert_nowhere(&needles);
}
