//! Describes a row as a recording does, and finds another row of its list as a run does.

use serde_json::{Value, json};
use tabtrace_schema::{
    Target,
    drive::{Intent, Recognize},
    evidence::{Row, RowLookup},
};

use super::around;
use crate::{
    aria::{name_of, role_of},
    capture::{Capture, Element, markup::page},
    matching::{RowMatch, find_by_row},
    target::text::within,
};

fn titled<'a>(page: &'a Capture, title: &str) -> Element<'a> {
    within(page.get(0).unwrap()).find(|element| element.attr("lang") == Some(title)).unwrap()
}

/// The innermost row around the element whose `lang` is `it`.
fn recorded_row(page: &Capture) -> Row {
    around(page, titled(page, "it").id()).remove(0)
}

/// Looks in `now` for the element of the row `item`, which is named in the cell in which the recorded row had `was`.
fn find(recorded: &str, was: &str, now: &str, item: &str) -> Value {
    let (recorded, now) = (page(recorded), page(now));
    let (element, row) = (titled(&recorded, "it"), recorded_row(&recorded));
    let cell = row.cells.iter().find(|cell| cell.text == was).unwrap();
    let lookup = RowLookup { shape: row.shape.clone(), slot: cell.slot.clone(), caption: None, any_name: false };
    let (role, name, tag) = (role_of(element).into(), name_of(element), element.tag().into());
    let target = Target { role, name, tag, item: Some(item.into()), ..Target::default() };
    let wanted: Recognize = serde_json::from_value(
        json!({ "target": target, "purpose": "use", "is_thorough": true, "intent": Intent::default() }),
    )
    .unwrap();
    match find_by_row(&wanted, &lookup, &now) {
        RowMatch::Found(node) => json!(now.get(node).unwrap().attr("lang")),
        RowMatch::NoSuchRow { names, .. } => json!(names),
        RowMatch::SeveralRows(nodes) => json!(nodes.len()),
        other => json!(format!("{other:?}").split(' ').next()),
    }
}

fn table(headings: [&str; 4], rows: &[(&str, &str, &str)]) -> String {
    let headings: String = headings.iter().map(|heading| format!("<th>{heading}</>")).collect();
    let row = |(name, owner, mark): &(&str, &str, &str)| {
        let button = |mark: String| format!("<td><button lang={mark}>Set</></>");
        format!("<tr><td>{name}</><td>{owner}</>{}{}</>", button(format!("first-{mark}")), button((*mark).into()))
    };
    format!("<table><thead><tr>{headings}</></><tbody>{}</></>", rows.iter().map(row).collect::<String>())
}

const HEADINGS: [&str; 4] = ["Name", "Owner", "Read", "Write"];
const ROWS: &[(&str, &str, &str)] = &[("Notes", "Ada", "it"), ("Ada", "Ben", "ada"), ("Notes old", "Ada", "old")];

#[test]
fn a_row_has_its_cells_with_their_columns_and_what_its_neighbours_have_there() {
    let row = recorded_row(&page(&table(HEADINGS, ROWS)));
    assert_eq!(row.shape.column.as_deref(), Some("Write"));
    assert_eq!(
        json!(row.cells[..2]),
        json!([
            { "text": "Notes", "tags": "td", "column": "Name", "others": ["Ada", "Notes old"] },
            { "text": "Ada", "tags": "td", "column": "Owner", "others": ["Ben", "Ada"] },
        ])
    );
    assert_eq!(json!([row.counterparts, [row.within]]), json!([["Set", "Set"], ["table"]]));
}

#[test]
fn a_row_is_named_only_by_the_whole_text_of_the_recorded_column() {
    let recorded = table(HEADINGS, ROWS);
    for (headings, was, item, found) in [
        (HEADINGS, "Notes", "Ada", json!("ada")),
        (HEADINGS, "Notes", "notes OLD", json!("old")),
        (HEADINGS, "Notes", "Ben", json!(["Notes", "Ada", "Notes old"])),
        (HEADINGS, "Ada", "Ada", json!(2)),
        (["Name", "Owner", "Write", "Read"], "Notes", "Ada", json!("first-ada")),
        (["Name", "Owner", "View", "Edit"], "Notes", "Ada", json!("ada")),
        (["Title", "Owner", "Read", "Write"], "Notes", "Ada", json!("NoSuchList")),
    ] {
        assert_eq!(find(&recorded, was, &table(headings, ROWS), item), found, "{item} in {headings:?}");
    }
}

#[test]
fn the_control_of_a_tree_node_is_not_that_of_its_child() {
    let node = |name: &str, mark: &str, children: &str| {
        format!("<li><b>{name}</><button lang={mark}>Open</><ul>{children}</></>")
    };
    let tree = format!(
        "<ul>{}{}</>",
        node("Work", "it", &node("Taxes", "taxes", "")),
        node("Home", "home", &node("Garden", "garden", ""))
    );
    assert!(recorded_row(&page(&tree)).cells.iter().all(|cell| cell.text != "Taxes"));
    for item in ["Home", "Garden"] {
        assert_eq!(find(&tree, "Work", &tree, item), item.to_lowercase());
    }
}

#[test]
fn a_nameless_control_is_known_by_its_icon_and_a_card_that_lacks_it_has_no_other_in_its_place() {
    let icon = |class: &str, mark: &str| format!("<button lang={mark}><i class={class}></></>");
    let card = |name: &str, icons: String| format!("<div class=card><h3>{name}</>{icons}</>");
    let cards = [
        card("Rye", icon("pencil", "a") + &icon("trash", "it")),
        card("Oat", icon("trash", "oat") + &icon("pencil", "b")),
        card("Corn", icon("pencil", "c")),
    ];
    let cards = format!("<div id=grains>{}</>", cards.concat());
    assert_eq!(find(&cards, "Rye", &cards, "Oat"), "oat");
    assert_eq!(find(&cards, "Rye", &cards, "Corn"), "RowWithoutTarget");
}

#[test]
fn a_highlighted_start_and_a_count_do_not_split_or_lengthen_a_name() {
    let list = page("<ul><li><a href=/1 lang=it><b>Os</>lo</></><li><a href=/2>Inbox <b>3</></></></>");
    let row = recorded_row(&list);
    assert_eq!(json!([&row.cells[0].text, &row.cells[0].is_own, &row.is_uniform]), json!(["Oslo", true, true]));
    let inbox = around(&list, list.get(0).unwrap().children().flat_map(within).last().unwrap().id());
    assert!(inbox[0].cells.iter().any(|cell| cell.text == "Inbox"));
}

#[test]
fn the_controls_of_a_section_without_a_box_belong_to_the_heading_before_them() {
    let section =
        |name: &str, mark: &str| format!("<h2>{name}</><p>Text</><div class=card><button lang={mark}>Edit</></>");
    let article = format!("<div id=text>{}{}</>", section("Lenses", "it"), section("Mirrors", "mirrors"));
    assert_eq!(find(&article, "Lenses", &article, "Mirrors"), "mirrors");
}

#[test]
fn a_row_without_a_class_is_found_once_among_the_boxes_around_it() {
    let card = |name: &str, mark: &str| format!("<div title=card><div><p>{name}</></><button lang={mark}>Edit</></>");
    let cards = format!("<div class=css-1x9k><div class=css-2x9k>{}{}</></>", card("Rye", "rye"), card("Oat", "it"));
    assert_eq!(find(&cards, "Oat", &cards, "Rye"), "rye");
}
