//! Telling a page's echo of a secret from its own words.

use serde_json::json;

use super::{Recording, Trace};
use crate::support::{Site, wait_until};

#[test]
fn a_secret_that_is_shown_while_it_is_typed_with_pauses_leaves_no_beginning() {
    let site = Site::new().page("/done", "<p role=alert>Changed to 7391</p><h1>Your PIN is now 7391</h1>").page(
        "/",
        "<ul><li><input id=pw type=password aria-label=Password><span id=echo></span> <button>Check</button></li></ul>
        <p role=alert id=told></p><input id=pin aria-label=PIN><a href=/done>Save</a>
        <script>pw.oninput = () => document.title = echo.textContent = told.textContent = `Typed ${pw.value} so far`</script>",
    );
    let r = Recording::with_video(site);
    for (typed, key) in ["Z", "q", "9", "x"].iter().enumerate() {
        r.tab.fill("#pw", key);
        let steps = || Trace(r.home.export("last")).0.iter().filter(|event| event.kind == "type").count();
        wait_until("the typing to be stored", || steps() > typed);
        r.tab.click("button");
    }
    r.tab.fill("#pin", "7391");
    r.tab.click("a");
    r.tab.wait_for_url("/done");
    r.tab.click("h1");

    let trace = r.stop();
    assert_eq!(trace.each("type", "/target/context"), json!([null, null, null, null, null]));
    assert_eq!(trace.all("type")[0]["data"]["after"]["alerts"], json!(["Typed [REDACTED] so far"]));
    assert_eq!(trace.all("click").last().unwrap()["data"]["before"]["alerts"], json!(["Changed to [REDACTED]"]));
    r.assert_nowhere(&["Typed Z", " 7391"]);
}

#[test]
fn a_weak_password_neither_wrecks_the_trace_nor_shows_in_its_holes() {
    let form = "<title>Site admin</title><h1>Log in to the admin with your password</h1><form action=/admin/home>
        <input id=id_password name=x type=password autocomplete=current-password aria-label='Your password'>
        <input id=other name=y type=password aria-label='The admin key'><button>Go</button></form>";
    let site = Site::new().page("/", "").page("/admin/", form).page("/admin/home", "<a href=#>Change password</a>");
    let r = Recording::with_video(site);
    r.tab.goto(&r.site.url_on("a.test", "/admin/"));
    r.tab.fill("#id_password", "password");
    r.tab.fill("#other", "admin123");
    r.tab.click("button");
    r.tab.wait_for_url("/home");
    r.tab.click("a");

    let trace = r.stop();
    assert_eq!(trace.all("nav")[2]["data"]["to"], r.site.url_on("a.test", "/admin/home?x=[REDACTED]&y=[REDACTED]"));
    let text = json!(trace.0).to_string();
    let rest = ["=[REDACTED]", "\"value\":\"[REDACTED]\""].iter().fold(text, |text, due| text.replace(due, ""));
    assert!(!rest.contains("[REDACTED]"), "{rest}");
    r.assert_nowhere(&["admin123", "x=password"]);
}
