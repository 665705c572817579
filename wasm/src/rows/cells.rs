//! Splits a row's visible text into the pieces by which a user could name the row.

use tabtrace_schema::evidence::Slot;

use super::{shape, tables::Tables};
use crate::{
    aria::{collapse, name_of, role_of, transformed},
    capture::{Content, Element},
    target::text::visible,
};

const MAX_DEPTH: usize = 40;
/// Ends the slot of the text that is directly in an element, beside its formatted parts.
const DIRECT_TEXT: &str = "#text";

const SECTION_HEADING: &str = "#heading";
/// How many elements may lie between a heading and its section's controls. `excerpt.js` looks as far.
const MAX_SECTION_ELEMENTS: usize = 12;

pub(crate) struct FoundCell<'a> {
    pub text: String,
    pub slot: Slot,
    pub role: Option<&'static str>,
    pub holder: Element<'a>,
}

/// A row with no text, such as a bare checkbox or a picture, has its accessible name as its only cell. A table's
/// cell that is taken for a row has only its column's heading.
pub(crate) fn of<'a>(row: Element<'a>, tables: &Tables<'a>) -> Vec<FoundCell<'a>> {
    if row.tag() == "td" {
        let heading = row.parent().and_then(|line| tables.column_of(line, row));
        let slot = Slot { tags: SECTION_HEADING.into(), column: None };
        return Vec::from_iter(heading.map(|text| FoundCell { text, slot, role: Some("heading"), holder: row }));
    }
    let mut cells = Vec::new();
    for part in tables.parts_of(row) {
        collect(part, part, tables, 0, &mut cells);
    }
    if cells.iter().all(|cell| matches!(cell.role, Some("button" | "link"))) && !shape::is_marked_as_row(row) {
        cells.extend(section_heading(row));
    }
    if cells.is_empty() {
        let name = Some(name_of(row)).filter(|name| !name.is_empty());
        cells.extend(name.map(|text| FoundCell { text, slot: Slot::default(), role: Some("label"), holder: row }));
    }
    cells
}

/// In a document without a box around each section, a section's controls belong to the heading before them.
fn section_heading(row: Element) -> Option<FoundCell> {
    let earlier: Vec<_> = row.parent()?.children().take_while(|other| *other != row).collect();
    let mut own =
        earlier.into_iter().rev().take(MAX_SECTION_ELEMENTS).take_while(|other| !shape::are_alike(row, *other));
    let holder =
        own.find_map(|other| [other].into_iter().chain(other.children().next()).find(|it| role_of(*it) == "heading"))?;
    let slot = Slot { tags: SECTION_HEADING.into(), column: None };
    Some(FoundCell { text: visible(holder), slot, role: Some("heading"), holder }).filter(|cell| !cell.text.is_empty())
}

fn collect<'a>(
    row: Element<'a>,
    element: Element<'a>,
    tables: &Tables<'a>,
    depth: usize,
    cells: &mut Vec<FoundCell<'a>>,
) {
    let is_drawing = element.node().svg && matches!(element.tag(), "title" | "desc");
    if depth > MAX_DEPTH || element.is_undisplayed() || element.is_field() || is_drawing {
        return;
    }
    let mut add = |text: String, suffix: Option<&str>| {
        let is_known = cells.iter().any(|cell| cell.text == text && element.line().any(|up| up == cell.holder));
        if text.contains(char::is_alphanumeric) && !is_known {
            let way = shape::way_down(row, element);
            let tags = way.iter().map(|step| step.tag()).chain(suffix).collect::<Vec<_>>().join(" ");
            let slot = Slot { tags, column: tables.column_of(row, element) };
            cells.push(FoundCell { text, slot, role: role_around(row, element), holder: element });
        }
    };
    let (whole, direct) = (collapse(&run_of(element, true, 0)), collapse(&run_of(element, false, 0)));
    if element == row || !is_formatting(element) || !is_inside_word(element) {
        add(whole.clone(), None);
    }
    if direct != whole && !element.children().any(|child| is_formatting(child) && is_inside_word(child)) {
        // "Inbox" with a count beside it is still the folder "Inbox".
        let has_only_count = !whole.replacen(&direct, "", 1).contains(char::is_alphabetic);
        add(direct, (!has_only_count).then_some(DIRECT_TEXT));
    }
    for child in element.children().filter(|child| !shape::is_nested_row(row, *child)) {
        collect(row, child, tables, depth + 1, cells);
    }
}

/// Whether the element only styles a part of the text around it.
fn is_formatting(element: Element) -> bool {
    element.is_inline()
        && !element.is_field()
        && !element.node().svg
        && !matches!(element.tag(), "a" | "button" | "label" | "br")
        && !matches!(role_of(element), "link" | "button")
}

/// The text that is directly in the element, and with `has_formatted` also that of its formatted parts.
fn run_of(element: Element, has_formatted: bool, depth: usize) -> String {
    let part = |child| match child {
        Content::Text(text) if !element.node().invisible => transformed(text, &element.node().transform),
        Content::Element(child) if has_formatted && is_formatting(child) && depth < MAX_DEPTH => {
            run_of(child, true, depth + 1)
        }
        _ => " ".into(),
    };
    element.content().map(part).collect()
}

/// Whether the element's text runs on with a word beside it, as the highlighted start of a suggestion does.
fn is_inside_word(element: Element) -> bool {
    let Some(parent) = element.parent() else { return false };
    let content: Vec<_> = parent.content().collect();
    let Some(at) = content.iter().position(|child| matches!(child, Content::Element(child) if *child == element))
    else {
        return false;
    };
    let own = run_of(element, true, 0);
    let text_at = |at: Option<usize>| match at.and_then(|at| content.get(at)) {
        Some(Content::Text(text)) => *text,
        _ => "",
    };
    (text_at(at.checked_sub(1)).ends_with(char::is_alphabetic) && own.starts_with(char::is_alphabetic))
        || (text_at(Some(at + 1)).starts_with(char::is_alphabetic) && own.ends_with(char::is_alphabetic))
}

fn role_around(row: Element, element: Element) -> Option<&'static str> {
    let roles: Vec<_> = shape::way_down(row, element)
        .into_iter()
        .chain([row])
        .map(|up| if up.tag() == "label" { "label" } else { role_of(up) })
        .collect();
    ["heading", "link", "button", "label"].into_iter().find(|role| roles.contains(role))
}
