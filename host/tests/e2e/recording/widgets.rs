//! Widget libraries, which set their fields by script.

use std::path::Path;

use serde_json::json;

use super::Recording;
use crate::support::{Point, Site, installed};

fn recording() -> Recording {
    let pages = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/oracle/pages");
    Recording::on(Site::new().page("/", "").folder("/pages/", pages).folder("/lib/", installed("node_modules")))
}

fn open(r: &Recording, page: &str) {
    r.tab.goto(&r.site.url_on("a.test", &format!("/pages/{page}.html")));
    r.tab.wait_for("window.ready === true");
}

#[test]
fn what_a_widget_sets_for_the_user_is_theirs_and_its_side_effects_are_not() {
    let r = recording();
    open(&r, "flatpickr");
    r.tab.click("#when");
    r.tab.click("[aria-label='February 12, 2025']");
    open(&r, "tom-select");
    r.tab.eval("one.onchange = () => many.tomselect.setValue(['Blue']); 0");
    r.tab.click("#one + .ts-wrapper");
    r.tab.click(".option[data-value=Peru]");
    open(&r, "mui");
    r.tab.eval("root.style.width = '400px'");
    let thumb = r.tab.point(".MuiSlider-thumb");
    r.tab.drag_between(thumb, Point { x: thumb.x + 80.0, ..thumb });
    r.wait_for("Typed “50”");
    r.tab.press("ArrowRight");
    r.wait_for("Typed “51”");

    let trace = r.stop();
    let outcomes = trace.0.iter().filter(|event| ["type", "select", "drag", "key"].contains(&event.kind.as_str()));
    let outcomes: Vec<_> = outcomes.map(|event| json!([event.actor, event.data.get("value")])).collect();
    let expected =
        [["human", "2025-02-12 09:30"], ["human", "Peru"], ["page", "Blue"], ["human", "50"], ["human", "51"]];
    assert_eq!(json!(outcomes), json!(expected));
    assert_eq!(trace.each("type", "/source"), json!(["picker", "picker"]));
}

#[test]
fn a_new_line_in_an_editor_is_part_of_the_typing() {
    let r = recording();
    for (page, editor) in [("quill", ".ql-editor"), ("trix", "trix-editor")] {
        open(&r, page);
        r.tab.click(editor);
        r.tab.press("Control+a");
        r.tab.type_text("one");
        r.tab.press("Enter");
        // Trix redraws its text in the next frame.
        r.tab.eval("new Promise(requestAnimationFrame)");
        r.tab.type_text("two");
        r.tab.eval("new Promise(requestAnimationFrame)");
        r.tab.wait_for_text("two");
    }

    let trace = r.stop();
    assert_eq!(trace.each("key", "/key"), json!([]));
    assert_eq!(trace.each("type", "/value"), json!(["one\n\ntwo", "one\ntwo"]));
}

#[test]
fn an_aria_slider_gives_its_value_unless_it_moved_by_itself() {
    let r = Recording::of(
        "<section><div id=film style='height: 100px' onpointerdown='seek.ariaValueNow = 1'>Play</div>
        <div id=seek role=slider aria-label=Position aria-valuenow=0 style='height: 9px' onclick='this.ariaValueNow = 40'></div></section>",
    );
    r.tab.click("#film");
    r.tab.click("#seek");
    r.wait_for("Typed");
    r.stop().assert_steps(&["Clicked “Play”", "Typed “40” into “Position”"]);
}
