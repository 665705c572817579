//! Boxes, lists, files and downloads.

use std::fs;

use serde_json::json;

use super::Recording;
use crate::support::{Response, Site};

#[test]
fn each_choice_is_one_step_that_states_its_outcome() {
    let r = Recording::of(
        "<input type=checkbox id=gift><label for=gift>Gift wrap</label>
        <label id=news><input type=checkbox checked hidden>Newsletter</label>
        <label><input type=radio name=s id=post>Post</label><label><input type=radio name=s>Courier</label>
        <label>Size <select><option value=s>Small<option value=l>Large</select></label>
        <div role=switch tabindex=0 aria-checked=false onclick='this.ariaChecked = this.ariaChecked != \"true\"'>Dark</div>
        <input type=range aria-label=Volume max=10 value=0>",
    );
    r.tab.click("label[for=gift]");
    r.tab.press(" ");
    r.tab.click("#news");
    r.tab.click("#post");
    r.tab.press("ArrowDown");
    r.tab.press("Tab");
    r.tab.press("ArrowDown");
    r.tab.click("[role=switch]");
    r.tab.click("[type=range]");

    let trace = r.stop();
    trace.assert_steps(&[
        "Checked “Gift wrap”",
        "Unchecked “Gift wrap”",
        "Unchecked “Newsletter”",
        "Checked “Post”",
        "Checked “Courier”",
        "Pressed Tab",
        "Chose “Large” in “Size”",
        "Checked “Dark”",
        "Typed “5” into “Volume”",
    ]);
    assert_eq!(trace.each("select", "/value"), json!(["l"]));
    assert_eq!(trace.each("select", "/before/options"), json!([["Small", "Large"]]));
    assert_eq!(trace.each("check", "/before/checked"), json!([false, true, true, false, false, false]));
}

#[test]
fn an_upload_is_one_step_on_the_real_input_with_names_only() {
    let r = Recording::with_video(
        Site::new()
            .page("/", "<button onclick='file.click()'>Attach</button><input id=file type=file multiple hidden>"),
    );
    let path = r.home.scratch("tax return.pdf");
    fs::write(&path, "private content").unwrap();
    r.tab.call("Page.enable", json!({}));
    r.tab.call("Page.setInterceptFileChooserDialog", json!({ "enabled": true }));
    r.tab.click("button");
    r.tab.set_files("#file", &[&path]);
    r.wait_for("Attached");

    let trace = r.stop();
    trace.assert_steps(&["Attached “tax return.pdf”"]);
    assert_eq!(trace.each("upload", "/target/selector"), json!(["#file"]));
    assert_eq!(trace.each("upload", "/opened_by/name"), json!(["Attach"]));
    r.assert_nowhere(&["private content", path.to_str().unwrap()]);
}

#[test]
fn a_download_belongs_to_its_click() {
    let csv = Response::new("text/csv", "a,b").header("content-disposition", "attachment; filename=report.csv");
    let site = Site::new().route("/report", csv).page(
        "/",
        "<a href='/report?token=abc123'>Report</a> <a id=made download=notes.txt>Notes</a>
        <script>made.href = URL.createObjectURL(new Blob(['x']))</script>",
    );
    let r = Recording::with_video(site);
    r.tab.click("a");
    r.wait_for("Downloaded “report");
    r.tab.click("#made");
    r.wait_for("Downloaded “notes");

    let trace = r.stop();
    trace.assert_steps(&[
        "Clicked the “Report” link",
        "Downloaded “report.csv”",
        "Clicked the “Notes” link",
        "Downloaded “notes.txt”",
    ]);
    assert_eq!(trace.all("download")[0]["step"], trace.all("click")[0]["id"]);
    r.assert_nowhere(&["abc123"]);
}
