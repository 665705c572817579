//! Finds the lists that are made of repeated elements: cards, list items, and boxes that are laid out as a table.

use std::collections::HashMap;

use super::{
    FoundList, FoundRow, box_of, card_fields,
    cell_text::{is_unseen, says_loading},
    class_words, grids, has_any, index_of, merge_columns,
    pager::is_more_label,
};
use crate::{
    capture::{Capture, Element},
    rows::shape,
    target::text::within,
};

/// An element with more descendants than this is a section of the page, and no row.
const MAX_ROW_ELEMENTS: usize = 600;
/// Children of more kinds than this are a document's content, and no list.
const MAX_KINDS: usize = 40;
const MAX_MISALIGNMENT_PX: f64 = 12.0;

#[rustfmt::skip]
const NEVER_ROWS: &[&str] = &[
    "tr", "td", "th", "tbody", "thead", "tfoot", "table", "p", "h1", "h2", "h3", "h4", "h5", "h6", "br", "dt", "dd", "pre",
    "ul", "ol", "nav", "header", "footer", "main", "aside", "fieldset", "input", "button", "select", "textarea",
];

/// `skips` is true for an element in which no list is wanted.
pub(super) fn find<'a>(survey: &'a Capture, skips: &dyn Fn(Element) -> bool) -> Vec<FoundList<'a>> {
    let mut lists = Vec::new();
    let mut pending = Vec::from_iter(survey.get(survey.subject()));
    while let Some(parent) = pending.pop() {
        let groups = like_children(parent).into_iter().filter(|rows| rows.len() > 1 || is_marked(rows[0]));
        lists.extend(groups.filter_map(|rows| of_group(parent, rows)));
        pending.extend(parent.children().filter(|child| !child.node().svg && !skips(*child)));
    }
    lists
}

fn is_marked(row: Element) -> bool {
    matches!(row.tag(), "li" | "article") || matches!(row.attr("role"), Some("listitem" | "article"))
}

fn can_be_row(element: Element) -> bool {
    let is_run_of_text = element.is_inline() && element.children().all(Element::is_inline);
    !NEVER_ROWS.contains(&element.tag())
        && !matches!(element.attr("role"), Some("row" | "rowgroup" | "cell" | "gridcell" | "columnheader"))
        && !element.node().svg
        && !element.node().invisible
        && !is_run_of_text
        && within(element).nth(MAX_ROW_ELEMENTS).is_none()
}

fn like_children(parent: Element) -> Vec<Vec<Element>> {
    let mut groups: Vec<(String, Vec<Element>)> = Vec::new();
    let is_only_child = parent.children().nth(1).is_none();
    for child in parent.children().filter(|child| (!is_only_child || is_marked(*child)) && can_be_row(*child)) {
        match groups.iter().position(|(kind, _)| shape::is_of_kind(child, kind)) {
            Some(at) => groups[at].1.push(child),
            None if groups.len() < MAX_KINDS => groups.push((shape::kind_of(child), vec![child])),
            None => {}
        }
    }
    groups.into_iter().map(|(_, rows)| rows).collect()
}

fn of_group<'a>(parent: Element<'a>, mut rows: Vec<Element<'a>>) -> Option<FoundList<'a>> {
    if let Some(header) = header_of(&rows) {
        rows.retain(|row| *row != header);
        return grids::of_boxes(parent, header, &rows).map(|list| FoundList { is_grid: false, ..list });
    }
    let side_by_side = cards_in_lines(parent, &rows);
    side_by_side.or_else(|| of_rows(parent, rows))
}

/// A page may wrap each line of cards in an element of its own.
fn cards_in_lines<'a>(parent: Element<'a>, lines: &[Element<'a>]) -> Option<FoundList<'a>> {
    let cards: Vec<_> = lines.iter().flat_map(|line| line.children()).collect();
    let kind = shape::kind_of(*cards.first()?);
    if cards.len() <= lines.len() || !cards.iter().all(|card| can_be_row(*card) && shape::kind_of(*card) == kind) {
        return None;
    }
    let list = of_rows(parent, cards)?;
    (list.regularity > 0.8 && list.rows.iter().all(|row| row.cells.len() > 1)).then_some(list)
}

/// Reads these elements as the rows of one list.
pub(super) fn of_rows<'a>(root: Element<'a>, mut elements: Vec<Element<'a>>) -> Option<FoundList<'a>> {
    // A virtual list places its elements itself, and has them in any order.
    if elements.iter().all(|row| row.node().floats) {
        elements.sort_by_key(|row| box_of(*row).map(|[left, top, ..]| (top as i64, left as i64)));
    }
    let (mut columns, mut rows, mut other_rows) = (Vec::new(), Vec::new(), Vec::new());
    for element in elements {
        let (own, cells) = card_fields::of(element);
        match &cells[..] {
            [] => {}
            [(_, only)] if says_loading(&only.text) => {}
            [(_, only)] if is_more_label(&only.text) => other_rows.push(element),
            _ => {
                merge_columns(&mut columns, &own);
                rows.push(FoundRow { parts: vec![element], index: index_of(element), cells });
            }
        }
    }
    let stated_rows = rows.first()?.parts[0].attr("aria-setsize").and_then(|size| size.trim().parse().ok());
    let regularity = regularity(&rows);
    let (is_grid, has_headings, lacks_columns, is_cut) = (false, false, false, false);
    Some(FoundList {
        root,
        columns,
        rows,
        other_rows,
        is_grid,
        has_headings,
        regularity,
        stated_rows,
        lacks_columns,
        is_cut,
    })
}

/// The share of the other rows that have a cell's column too, on average. A form's labelled fields repeat without
/// being a list.
fn regularity(rows: &[FoundRow]) -> f32 {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for (key, _) in rows.iter().flat_map(|row| &row.cells) {
        *counts.entry(key).or_default() += 1;
    }
    let cells: usize = counts.values().sum();
    let shared: usize = counts.values().map(|count| count * (count - 1)).sum();
    let is_form_field = |row: &FoundRow| {
        row.cells.len() <= 3
            && within(row.parts[0]).any(Element::is_field)
            && within(row.parts[0]).any(|inner| inner.tag() == "label")
    };
    match rows.len() {
        _ if rows.iter().all(is_form_field) => 0.1,
        1 => 0.6,
        count => shared as f32 / (cells * (count - 1)) as f32,
    }
}

/// The element before or among the rows that has a heading above each of their children.
fn header_of<'a>(rows: &[Element<'a>]) -> Option<Element<'a>> {
    let (first, last) = (*rows.first()?, *rows.last()?);
    let before = |element: Element<'a>| element.parent()?.children().take_while(|other| *other != element).last();
    let is_named = |element: &Element| {
        element.tag() == "header"
            || has_any(&class_words(*element), &["head", "header", "heading", "headings", "thead"])
    };
    let lefts = |row: Element| -> Vec<f64> {
        row.children().filter(|cell| !is_unseen(*cell)).filter_map(box_of).map(|[left, ..]| left).collect()
    };
    let is_above_cells = |header: &Element| {
        let (above, below) = (lefts(*header), lefts(last));
        above.len() == below.len()
            && above.len() > 1
            && above.windows(2).all(|pair| pair[0] != pair[1])
            && above.iter().zip(&below).all(|(above, below)| (above - below).abs() <= MAX_MISALIGNMENT_PX)
    };
    let near = [Some(first).filter(|_| !is_named(&last)), before(first), first.parent().and_then(before)];
    let with_only_child = |outer: Element<'a>| [Some(outer), outer.children().next()].into_iter().flatten();
    near.into_iter().flatten().filter(is_named).flat_map(with_only_child).find(is_above_cells)
}
