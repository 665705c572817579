//! Reads lists of like things: the rows of a table, cards, options, the nodes of a tree. Each is called a row here.
//!
//! While recording, this file describes the rows that a step's target is in, from an excerpt of the page. During a run,
//! `matching/by_row.rs` finds another row of the same list in a survey. Both rely on `shape.rs` for a row's markup,
//! `cells.rs` for its texts, `tables.rs` for columns and split rows, and `caption.rs` for what the list is called.

pub(crate) mod caption;
pub(crate) mod cells;
pub(crate) mod shape;
pub(crate) mod tables;
#[cfg(test)]
mod tests;

use tabtrace_schema::evidence::{Cell, Row};

use self::{cells::FoundCell, tables::Tables};
use crate::{
    aria::{name_of, role_of},
    capture::{Capture, Element, NodeId},
    target::text::{shorten, visible},
};

const MAX_LEVELS: usize = 3;
const MAX_CELLS: usize = 20;
const MAX_SIBLINGS: usize = 4;
const MAX_CHARS: usize = 200;
/// The other rows' texts only have to show that they differ.
const MAX_OTHER_CHARS: usize = 60;

#[rustfmt::skip]
const CONTAINER_ROLES: &[&str] = &[
    "table", "grid", "treegrid", "tree", "listbox", "radiogroup", "menu", "menubar", "tablist", "toolbar", "navigation",
    "banner", "contentinfo",
];

/// Describes the rows around an element, innermost first.
pub fn around(excerpt: &Capture, id: NodeId) -> Vec<Row> {
    let Some(element) = excerpt.get(id) else { return Vec::new() };
    let tables = Tables::default();
    let line = element.line().take_while(|up| !matches!(up.tag(), "body" | "main") && role_of(*up) != "dialog");
    line.filter_map(|row| describe(row, element, &tables)).take(MAX_LEVELS).collect()
}

fn describe<'a>(row: Element<'a>, element: Element<'a>, tables: &Tables<'a>) -> Option<Row> {
    if !row.node().repeats && !shape::is_marked_as_row(row) {
        return None;
    }
    let is_sibling = |other: &Element| *other != row && !other.is_undisplayed() && shape::are_alike(row, *other);
    let siblings: Vec<_> = row
        .parent()?
        .children()
        .filter(is_sibling)
        .filter(|other| !tables::is_header(*other))
        .take(MAX_SIBLINGS)
        .collect();
    let counterparts: Vec<_> = siblings.iter().map(|sibling| shape::counterpart(row, element, *sibling)).collect();
    let own_cells = cells::of(row, tables);
    if own_cells.is_empty() || tables::is_header(row) {
        return None;
    }
    let sibling_cells: Vec<_> = siblings.iter().map(|sibling| cells::of(*sibling, tables)).collect();
    let cell = |(at, found): (usize, &FoundCell)| {
        let ordinal = own_cells[..at].iter().filter(|earlier| earlier.slot == found.slot).count();
        let in_same_slot = |cells: &Vec<FoundCell>| {
            let mut alike = cells.iter().filter(|other| other.slot == found.slot);
            // A row with one more badge has its texts one place further on, so an equal text is looked for first.
            let other = alike.clone().find(|other| other.text == found.text).or_else(|| alike.nth(ordinal));
            other.map(|other| shorten(&other.text, if other.text == found.text { MAX_CHARS } else { MAX_OTHER_CHARS }))
        };
        Cell {
            text: shorten(&found.text, MAX_CHARS),
            slot: found.slot.clone(),
            role: found.role.map(String::from),
            others: sibling_cells.iter().map(|cells| in_same_slot(cells).unwrap_or_default()).collect(),
            is_own: found.holder.line().any(|up| up == element || element.labels().any(|label| label == up)),
        }
    };
    let found = counterparts.iter().flatten();
    Some(Row {
        shape: shape::of(row, element, tables),
        cells: own_cells.iter().enumerate().take(MAX_CELLS).map(cell).collect(),
        is_uniform: found.clone().count() > 0 && found.clone().all(|other| shape::are_uniform(element, *other)),
        counterparts: counterparts.iter().map(|other| other.map(|other| shorten(&reads(other), MAX_CHARS))).collect(),
        caption: caption::of(row).map(|caption| shorten(&caption, MAX_OTHER_CHARS)),
        within: row.ancestors().map(role_of).find(|role| CONTAINER_ROLES.contains(role)).map(String::from),
    })
}

/// The element's accessible name, or else its text.
pub(crate) fn reads(element: Element) -> String {
    Some(name_of(element)).filter(|name| !name.is_empty()).unwrap_or_else(|| visible(element))
}
