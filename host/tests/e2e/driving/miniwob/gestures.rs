//! Keys and chords, hovering, scrolling and dragging.

use serde_json::json;

use super::{
    Task,
    episode::{Episode, exactly, number, place},
    solve,
};

pub const TASKS: &[Task] = &[
    ("use-slider", slider),
    ("copy-paste", copy_and_paste),
    ("highlight-text", highlight),
    ("terminal", terminal),
    ("click-menu", menu),
    ("scroll-text-2", scroll_to_an_end),
    ("sign-agreement", agreement),
    ("drag-box", drag_box),
    ("drag-items", reorder),
];

#[test]
fn tasks_of_keys_and_gestures_are_solved() {
    solve(TASKS);
}

/// Goes past the value a fifth of the range at a time, and back in steps of one.
fn slider(e: &Episode) {
    let (wanted, shown) = (number(&e.instruction), || number(&e.text("#area")));
    e.click(&e.first("- generic [clickable]"));
    let is_below = shown() < wanted;
    for _ in (0..5).take_while(|_| if is_below { shown() < wanted } else { shown() > wanted }) {
        e.press(if is_below { "PageUp" } else { "PageDown" });
    }
    (0..shown().abs_diff(wanted)).for_each(|_| e.press(if is_below { "ArrowLeft" } else { "ArrowRight" }));
    e.submit();
}

fn copy_and_paste(e: &Episode) {
    e.click(&e.first("- textbox [multiline]"));
    e.press("ControlOrMeta+a");
    e.press("ControlOrMeta+c");
    e.click(&e.first("- textbox [ref"));
    e.press("ControlOrMeta+v");
    e.submit();
}

fn highlight(e: &Episode) {
    e.act("click", json!({ "selector": "#randomText", "count": 3 }));
    e.submit();
}

fn terminal(e: &Episode) {
    let run = |command: &str| {
        e.act("keyboard", json!({ "text": command }));
        e.press("Enter");
    };
    e.click("text=Welcome!");
    run("ls");
    let screen = e.text("#terminal");
    let files = screen.lines().skip_while(|line| !line.ends_with("$ ls")).nth(1).unwrap();
    let extension = (!e.says("no file extension")).then(|| e.between("extension .", ""));
    let file = files.split(' ').find(|file| file.split_once('.').map(|(_, extension)| extension) == extension);
    run(&format!("rm {}", file.unwrap()));
}

/// A submenu opens after a timer.
fn menu(e: &Episode) {
    let path: Vec<_> = e.between("Select ", "").split('>').collect();
    for pair in path.windows(2) {
        e.act("hover", json!({ "ref": e.first(&format!("menuitem \"{}\" [submenu]", pair[0])) }));
        e.act("wait", json!({ "selector": exactly(pair[1]) }));
    }
    e.click(&e.named("menuitem", path.last().unwrap()));
}

fn scroll_text(e: &Episode, y: i32) {
    e.act("scroll", json!({ "ref": e.first("[multiline]"), "y": y }));
}

fn scroll_to_an_end(e: &Episode) {
    scroll_text(e, if e.says("bottom") { 5000 } else { -5000 });
    e.submit();
}

fn agreement(e: &Episode) {
    if !e.says("Scroll") {
        return e.click(&e.named("button", "Cancel"));
    }
    scroll_text(e, 5000);
    e.fill(&e.named("textbox", "Name"), e.quoted(0));
    e.click(&e.named("button", e.quoted(1)));
}

fn drag_box(e: &Episode) {
    e.act("drag", json!({ "selector": exactly("s"), "to": exactly("L") }));
    e.submit();
}

/// An item gives way once the pointer is past its middle.
fn reorder(e: &Episode) {
    let items = e.find(&[("role", "listitem")]);
    let name = e.between("Drag ", " ");
    let from = items.iter().position(|item| item["name"] == name).unwrap();
    let to = match e.between(&format!("{name} "), ".") {
        "to the top" => 0,
        "to the bottom" => items.len() - 1,
        "up by one position" => from - 1,
        "down by one position" => from + 1,
        position => place(position),
    };
    let y = if to < from { 4 } else { 18 };
    e.act("drag", json!({ "ref": items[from]["ref"], "to": items[to]["ref"], "toX": 60, "toY": y }));
}
