//! Finds the heading of a cell's column, and the parts of a row that a grid splits across containers.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crate::{
    aria::{name_of, role_of},
    capture::{Element, NodeId},
    target::text::{pieces, shorten, within},
};

const MAX_HEADING_CHARS: usize = 60;

/// Remembers what has been found out about each table of one capture.
#[derive(Default)]
pub(crate) struct Tables<'a>(RefCell<HashMap<NodeId, Rc<Table<'a>>>>);

#[derive(Default)]
struct Table<'a> {
    /// Each column's heading by its number, from 1.
    headings: HashMap<usize, String>,
    parts_by_index: HashMap<&'a str, Vec<Element<'a>>>,
}

impl<'a> Tables<'a> {
    pub fn column_of(&self, row: Element<'a>, element: Element<'a>) -> Option<String> {
        let cell = element.line().take_while(|up| *up != row).filter(|up| is_cell(*up)).last()?;
        self.around(row)?.headings.get(&column_number(cell)).cloned()
    }

    pub fn has_column(&self, row: Element<'a>, heading: &str) -> bool {
        self.around(row).is_some_and(|table| table.headings.values().any(|own| own == heading))
    }

    /// A grid with pinned columns has one element for each part of a row, all with the same `aria-rowindex`.
    pub fn parts_of(&self, row: Element<'a>) -> Vec<Element<'a>> {
        let parts = row.filled("aria-rowindex").and_then(|index| self.around(row)?.parts_by_index.get(index).cloned());
        parts.unwrap_or(vec![row])
    }

    fn around(&self, row: Element<'a>) -> Option<Rc<Table<'a>>> {
        let table = table_of(row)?;
        Some(self.0.borrow_mut().entry(table.id()).or_insert_with(|| Rc::new(Table::read(table))).clone())
    }
}

impl<'a> Table<'a> {
    fn read(table: Element<'a>) -> Self {
        let mut read = Self::default();
        for row in within(table).filter(|row| is_row(*row) && table_of(*row) == Some(table)) {
            if is_header(row) {
                for cell in cells_in(row) {
                    let heading = pieces(cell).next().unwrap_or_else(|| name_of(cell));
                    if !heading.is_empty() {
                        read.headings.entry(column_number(cell)).or_insert(shorten(&heading, MAX_HEADING_CHARS));
                    }
                }
            } else if let Some(index) = row.filled("aria-rowindex") {
                read.parts_by_index.entry(index).or_default().push(row);
            }
        }
        read
    }
}

fn table_of(row: Element) -> Option<Element> {
    row.ancestors().find(|up| up.tag() == "table" || matches!(up.attr("role"), Some("table" | "grid" | "treegrid")))
}

fn is_row(element: Element) -> bool {
    element.tag() == "tr" || element.attr("role") == Some("row")
}

fn is_cell(element: Element) -> bool {
    matches!(element.tag(), "td" | "th")
        || matches!(element.attr("role"), Some("cell" | "gridcell" | "rowheader" | "columnheader"))
}

fn cells_in(row: Element) -> impl Iterator<Item = Element> {
    row.children().filter(|cell| is_cell(*cell) && !cell.is_undisplayed())
}

pub(crate) fn is_header(row: Element) -> bool {
    let is_heading = |cell: Element| cell.tag() == "th" || role_of(cell) == "columnheader";
    is_row(row)
        && (row.parent().is_some_and(|group| group.tag() == "thead")
            || (cells_in(row).next().is_some() && cells_in(row).all(is_heading)))
}

fn column_number(cell: Element) -> usize {
    let number = |cell: Element, name| cell.attr(name).and_then(|number| number.trim().parse::<u16>().ok());
    number(cell, "aria-colindex").map(usize::from).unwrap_or_else(|| {
        let earlier = cell.parent().into_iter().flat_map(cells_in).take_while(|other| *other != cell);
        1 + earlier.map(|other| usize::from(number(other, "colspan").unwrap_or(1))).sum::<usize>()
    })
}
