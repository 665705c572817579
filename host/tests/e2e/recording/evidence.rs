//! What a trace keeps about a step besides its target.

use std::fs;

use serde_json::json;

use super::Recording;
use crate::support::Site;

/// An editor that takes its keys through a hidden input, and draws each as `DRAW` says.
const EDITOR: &str = "<div id=editor style='width:300px;height:80px' onmouseup='keys.focus()'>
    <textarea id=keys aria-label=Code style='opacity:0;width:1px;height:1px'></textarea><pre id=text>one</pre></div>
    <script>keys.oninput = () => { text.append(DRAW); keys.value = ''; };</script><button>Done</button>";

#[test]
fn a_step_has_its_row_as_it_was_before_the_press_and_its_effect() {
    let row = |name: &str, town: &str| format!("<tr><td>{name}<td>{town}<td><button>Remove</button>");
    let r = Recording::of(&format!(
        "<table onclick=\"event.target.closest('tr').remove(); note.innerHTML = '<p class=flash-error>It is not saved'\">
        <thead><tr><th>Name<th>Town<th></thead>{}{}{}</table><div id=note></div>",
        row("Ada", "Bern"),
        row("Ben", "Bern"),
        row("Cy", "Oslo")
    ));
    r.tab.click("tbody tr:nth-child(2) button");
    r.wait_for("Clicked");

    let click = &r.stop().all("click")[0]["data"];
    let row = &click["before"]["rows"][0];
    assert_eq!(row["cells"][0], json!({ "text": "Ben", "tags": "td", "column": "Name", "others": ["Ada", "Cy"] }));
    assert_eq!(row["counterparts"], json!(["Remove", "Remove"]));
    assert_eq!(click["after"]["effect"], json!({ "went": ["Ben"] }));
    assert_eq!(click["after"]["messages"], json!([{ "text": "It is not saved", "tone": "error" }]));
    assert_eq!(click["after"]["unshown"], json!(["Ben"]));
}

#[test]
fn typing_in_a_code_editor_is_kept_only_if_the_editor_draws_it() {
    let site =
        Site::new().page("/", &EDITOR.replace("DRAW", "keys.value")).page("/terminal", &EDITOR.replace("DRAW", "'*'"));
    let r = Recording::on(site);
    for (path, text) in [("/", " and two"), ("/terminal", "quiet harbour")] {
        r.tab.goto(&r.site.url(path));
        r.tab.click("#editor");
        r.tab.press("Control+End");
        r.tab.type_text(text);
        r.tab.click("button");
    }
    let trace = r.stop();
    assert_eq!(trace.each("type", "/value"), json!([" and two", "[REDACTED]"]));
    assert_eq!(trace.all("type")[0]["data"]["edit"], "append");
    r.assert_nowhere(&["quiet harbour"]);
}

#[test]
fn an_upload_through_an_input_outside_the_document_is_one_step() {
    let r = Recording::with_video(Site::new().page(
        "/",
        "<button onclick=\"(window.input = Object.assign(document.createElement('input'), { type: 'file' })).click()\">Attach</button>",
    ));
    let path = r.home.scratch("receipt.txt");
    fs::write(&path, "tea").unwrap();
    r.tab.call("Page.enable", json!({}));
    r.tab.call("Page.setInterceptFileChooserDialog", json!({ "enabled": true }));
    r.tab.click("button");
    let input = r.tab.call("Runtime.evaluate", json!({ "expression": "input" }))["result"]["objectId"].take();
    r.tab.call("DOM.setFileInputFiles", json!({ "objectId": input, "files": [path] }));
    r.wait_for("Attached");

    let trace = r.stop();
    trace.assert_steps(&["Attached “receipt.txt”"]);
    assert_eq!(trace.each("upload", "/opened_by/name"), json!(["Attach"]));
    assert_eq!(trace.each("upload", "/target/selector"), json!([":root"]));
}

#[test]
fn evidence_has_no_captioned_secret_and_a_redacted_step_leaves_its_row_nowhere() {
    let row = |name: &str, value: &str| {
        format!("<tr><td>{name}<td>{value}<td><button onclick='more.hidden = false'>Show</button>")
    };
    let r = Recording::of(&format!(
        "<table>{}{}</table><dl id=more hidden><dt>PIN<dd>90417</dl><p><a href=#end>End</a>",
        row("Name", "Marigold"),
        row("PIN", "47118")
    ));
    r.tab.click("button");
    r.tab.click("a");
    r.wait_for("Clicked the “End”");
    let trace = r.stop();
    let text = || json!(r.home.export("last")).to_string();
    assert!(!text().contains("47118") && !text().contains("90417") && text().contains("Marigold"));
    r.home.json(&["redact", "last", "--step", trace.all("click")[0]["id"].as_str().unwrap()]);
    assert!(!text().contains("Marigold"));
}

#[test]
fn what_a_style_rule_or_a_popover_shows_is_an_effect() {
    let r = Recording::of(
        "<style>#gift:not(:checked) ~ p { display: none }</style><input type=checkbox id=gift aria-label=Gift><p>Wrapping is free</p>
        <button popovertarget=help>Help</button><div id=help popover>Ring us</div>",
    );
    r.tab.click("#gift");
    r.wait_for("Checked");
    r.tab.click("button");
    r.wait_for("Clicked");
    let trace = r.stop();
    assert_eq!(trace.each("check", "/after/effect/appeared"), json!([["Wrapping is free"]]));
    assert_eq!(trace.each("click", "/after/effect/appeared"), json!([["Ring us"]]));
}
