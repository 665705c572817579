//! Names the columns of a table from the rows of its header.

use super::{
    box_of,
    cell_text::{CellKind, CellText},
    grids::{Line, PlacedCell},
};
use crate::{
    capture::Element,
    target::text::{shorten, visible, within},
};

const MAX_NAME_CHARS: usize = 100;
/// These only show how a column is sorted.
const SORT_MARKS: &[char] = &['▲', '▼', '△', '▽', '▴', '▾', '↑', '↓', '↕', '⇅', '⬆', '⬇', ' '];

pub(super) struct Heading {
    pub column: usize,
    pub name: String,
    pub left: f64,
}

/// The heading of each column, in their order. Under a heading of several columns, a name begins with that one.
pub(super) fn of(lines: &[Line]) -> Vec<Heading> {
    let width =
        lines.iter().filter_map(|line| line.cells.last()).map(|cell| cell.column + cell.span).max().unwrap_or(0);
    let is_title =
        |line: &&Line| lines.len() > 1 && width > 1 && matches!(line.cells[..], [only] if only.span == width);
    let named: Vec<Vec<_>> = (lines.iter().filter(|line| !is_title(line)))
        .map(|line| line.cells.iter().map(|cell| (cell, name_of(cell.element))).collect())
        .collect();
    let heading = |column: usize| {
        let covers = |(cell, _): &&(&PlacedCell, String)| (cell.column..cell.column + cell.span).contains(&column);
        let above: Vec<_> = named.iter().filter_map(|line| line.iter().find(covers)).collect();
        let mut names: Vec<_> = above.iter().map(|(_, name)| name.as_str()).filter(|name| !name.is_empty()).collect();
        names.dedup();
        let left = box_of(above.last()?.0.element).map_or(0.0, |[left, ..]| left);
        Some(Heading { column, name: shorten(&names.join(" "), MAX_NAME_CHARS), left })
    };
    (0..width).filter_map(heading).collect()
}

/// A field in a heading filters or selects the rows, so what it holds is no part of the name.
fn name_of(cell: Element) -> String {
    let has_field = |element: Element| within(element).any(Element::is_field);
    let read = match has_field(cell) {
        true => CellText { text: text_beside_fields(cell), ..CellText::default() },
        false => CellText::of(cell),
    };
    let name = match read.text.trim_matches(SORT_MARKS) {
        _ if read.kind == CellKind::Checkbox => String::new(),
        // A column of icons may have its name only for screen readers, or in a tooltip.
        "" if !has_field(cell) => {
            cell.filled("aria-label").or(cell.filled("title")).map_or_else(|| visible(cell), Into::into)
        }
        name => name.into(),
    };
    name.trim_matches(SORT_MARKS).into()
}

fn text_beside_fields(element: Element) -> String {
    let has_field = |child: Element| within(child).any(Element::is_field);
    let own = CellText::of_content(element, &|child| !has_field(child)).text;
    let inner = element.children().filter(|child| has_field(*child) && !child.is_field()).map(text_beside_fields);
    [own].into_iter().chain(inner).find(|text| !text.is_empty()).unwrap_or_default()
}
