//! Clicks by ref, by selector and by point.

use serde_json::json;

use super::{
    Task,
    episode::{Episode, number, place},
    solve,
};

pub const TASKS: &[Task] = &[
    ("click-button", |e| e.click(&e.named("button", e.quoted(0)))),
    ("click-link", |e| e.click(&e.named("generic", e.quoted(0)))),
    ("click-button-sequence", button_sequence),
    ("click-dialog-2", |e| e.click(&e.named("button", if e.quoted(0) == "x" { "Close" } else { e.quoted(0) }))),
    ("click-tab-2", link_behind_a_tab),
    ("click-collapsible-2", link_behind_a_tab),
    ("click-widget", widget),
    ("focus-text-2", |e| e.click(&e.all("- textbox")[place(&e.instruction)])),
    ("navigate-tree", |e| assert!(search_folder(e, "#tree"), "the name is in no folder")),
    ("grid-coordinate", grid_coordinate),
    ("ascending-numbers", ascending_numbers),
];

#[test]
fn tasks_of_clicking_are_solved() {
    solve(TASKS);
}

fn button_sequence(e: &Episode) {
    e.click(&e.named("button", "ONE"));
    e.click(&e.named("button", "TWO"));
}

fn link_behind_a_tab(e: &Episode) {
    let link = format!("generic \"{}\" [clickable]", e.quoted(0));
    let found = e.all("tab \"").iter().find_map(|tab| {
        e.click(tab);
        e.all(&link).pop()
    });
    e.click(&found.unwrap());
}

fn widget(e: &Episode) {
    e.click(&e.first(&match e.quoted(0) {
        "textarea" => "- textbox [multiline]".into(),
        "text" => "- textbox [ref".into(),
        role => format!("- {role} "),
    }));
}

/// Opens the folders of a list, depth first, until it has clicked the name. A click on another file would lose.
fn search_folder(e: &Episode, list: &str) -> bool {
    if let Some(item) = e.all(&format!("listitem \"{}\"", e.quoted(0))).first() {
        e.click(item);
        return true;
    }
    let items = (1..).map(|n| format!("{list} > li:nth-child({n})")).take_while(|item| e.has(item));
    items.filter(|item| e.has(&format!("{item} > .folder"))).any(|folder| {
        e.click(&format!("{folder} > .folder"));
        search_folder(e, &format!("{folder} > ul"))
    })
}

/// The points lie 30 pixels apart, around the middle of a picture 150 wide.
fn grid_coordinate(e: &Episode) {
    let (x, y) = (number(e.between("(", ",")), number(e.between(",", ")")));
    e.act("click", json!({ "selector": "svg", "x": 75 + 30 * x, "y": 75 - 30 * y }));
}

/// The numbers are in order in the document, as are the blank squares that the first click turns them into.
fn ascending_numbers(e: &Episode) {
    e.click("svg text:first-of-type");
    (2..=5).for_each(|_| e.click("svg rect:first-of-type"));
}
