//! Measures how a list scrolls, and whether it has rows or columns that it draws only once they are in view.

use std::collections::HashSet;

use super::{
    FoundList, box_of,
    cell_text::{is_unseen, says_loading},
    class_words, has_any,
};
use crate::{
    capture::{Content, Element, NodeId},
    target::text::within,
};

const USUAL_ROW_PX: f64 = 30.0;
const MIN_COLUMN_PX: f64 = 30.0;
/// How many elements around a list are searched for a sign that it is loading.
const MAX_BUSY_DISTANCE: usize = 2;

/// A scroller along one direction. Places are measured from the start of its content.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Axis {
    pub scroller: NodeId,
    pub offset: f64,
    pub max_offset: f64,
    /// The length that is in view.
    pub size: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Scrolling {
    pub down: Axis,
    /// Only for a grid that lacks columns.
    pub sideways: Option<Axis>,
    pub is_page: bool,
    /// Where the scroller's content begins in the viewport.
    pub origin: f64,
    pub row_height: f64,
    /// Where the rows that are drawn begin and end.
    pub drawn: [f64; 2],
    /// The list keeps room for rows before and after those.
    pub has_room: [bool; 2],
}

impl Scrolling {
    pub fn of(list: &FoundList) -> Self {
        let rows = list.rows.iter().map(|row| row.parts[0]).chain(list.other_rows.iter().copied());
        let boxes: Vec<_> = rows.filter_map(box_of).collect();
        let inner = list.rows.first().and_then(|row| row.parts[0].parent()).unwrap_or(list.root);
        let scrolls = |element: &Element| element.node().scroll.is_some_and(|[.., max_y]| max_y > 0.0);
        let mut around = inner.line().take_while(|up| up.parent().is_some());
        let own_scroller =
            around.find(scrolls).or_else(|| within(list.root).filter(|_| boxes.is_empty()).find(scrolls));
        let Some(scroller) = own_scroller.or_else(|| inner.line().last()) else { return Self::default() };
        let ([_, offset, _, max_offset], [_, top, _, size]) =
            (scroller.node().scroll.unwrap_or_default(), scroller.node().rect.unwrap_or_default());
        let origin = top - offset;
        let start = boxes.iter().map(|[_, top, ..]| top - origin).reduce(f64::min).unwrap_or(offset);
        let end = boxes.iter().map(|[_, top, _, height]| top + height - origin).reduce(f64::max).unwrap_or(offset);
        let row_height = boxes.iter().map(|[.., height]| *height).filter(|it| *it > 0.0).reduce(f64::min);
        let row_height = row_height.unwrap_or(USUAL_ROW_PX);

        let [room_start, room_end] = room_for_rows(list, inner, scroller, origin, size + max_offset);
        // Scrolling the page would close a pop-up list, and bring no row into it.
        let is_pop_up = own_scroller.is_none() && list.root.line().any(|up| up.node().floats && up.has("role"));
        let max_offset = if is_pop_up { offset } else { max_offset };
        Self {
            down: Axis { scroller: scroller.id(), offset, max_offset, size },
            sideways: sideways(list),
            is_page: own_scroller.is_none(),
            has_room: [
                offset > 0.0 && start - room_start >= row_height,
                offset < max_offset - 1.0 && room_end - end >= 0.9 * row_height,
            ],
            drawn: [start, end],
            origin,
            row_height,
        }
    }

    /// Whether the part of the list that is in view has its rows.
    pub fn is_drawn(&self) -> bool {
        let Axis { offset, size, .. } = self.down;
        let slack = 2.0 * self.row_height;
        !(self.has_room[1] && self.drawn[1] + slack < offset + size)
    }
}

/// Where the elements begin and end that hold the rows and nothing else.
fn room_for_rows(list: &FoundList, inner: Element, scroller: Element, origin: f64, content_height: f64) -> [f64; 2] {
    let has_words = |element: Element| {
        within(element)
            .flat_map(Element::content)
            .any(|it| matches!(it, Content::Text(text) if !text.trim().is_empty()))
    };
    let rows = list.rows.iter().map(|row| row.parts[0]).chain(list.other_rows.iter().copied());
    let listed: HashSet<_> = rows.map(Element::id).collect();
    let is_listed = |child: Element| listed.contains(&child.id());
    let mut room = [f64::INFINITY, f64::NEG_INFINITY];
    let mut came_from = None;
    for holder in inner.line() {
        let is_other = |child: &Element| came_from.map_or_else(|| !is_listed(*child), |own| own != *child);
        let is_in_grid = list.is_grid && list.root.contains(holder) && holder.tag() != "table";
        if !is_in_grid && holder.children().filter(is_other).any(has_words) || holder.parent().is_none() {
            break;
        }
        if holder == scroller {
            return [0.0, content_height];
        }
        // The box of a cards' wrapper may be stretched by what is beside it, so only the nearest one counts.
        if let Some([_, top, _, height]) =
            holder.node().rect.filter(|_| came_from.is_none_or(|own| own == inner || is_in_grid))
        {
            room = [room[0].min(top - origin), room[1].max(top + height - origin)];
        }
        came_from = Some(holder);
    }
    room
}

fn sideways(list: &FoundList) -> Option<Axis> {
    let parts = &list.rows.first().filter(|_| list.lacks_columns)?.parts;
    let scrolls = |element: &Element| element.node().scroll.is_some_and(|[_, _, max_x, _]| max_x > 0.0);
    let in_grid = |part: &'_ Element<'_>| {
        let scroller = part.ancestors().take_while(|up| list.root.contains(*up)).find(scrolls)?;
        let ([offset, _, max_offset, _], [_, _, size, _]) = scroller.node().scroll.zip(scroller.node().rect)?;
        // A grid may also count the columns that its user has hidden, and keeps no room for those.
        let cells = within(*part)
            .filter(|cell| matches!(cell.attr("role"), Some("gridcell" | "cell" | "rowheader")) || cell.tag() == "td");
        let drawn: f64 = cells.filter_map(box_of).map(|[_, _, width, _]| width).sum();
        (drawn + MIN_COLUMN_PX < size + max_offset).then_some(Axis {
            scroller: scroller.id(),
            offset,
            max_offset,
            size,
        })
    };
    parts.iter().find_map(in_grid)
}

/// Whether the list, or an element beside it, shows that rows are on their way.
pub(super) fn is_busy(list: &FoundList) -> bool {
    let region = list.root.line().take(MAX_BUSY_DISTANCE + 1).last().unwrap_or(list.root);
    let records: HashSet<_> = list.rows.iter().flat_map(|row| &row.parts).map(|it| it.id()).collect();
    let mut pending = vec![region];
    while let Some(element) = pending.pop() {
        let has_size = element.node().rect.is_some_and(|[.., width, height]| width > 0.0 && height > 0.0);
        let is_sign = element.is_true("aria-busy")
            || (element.attr("role") == Some("progressbar") && !element.has("aria-valuenow"))
            || has_any(&class_words(element), &["spinner", "skeleton"])
            || element.content().any(|child| matches!(child, Content::Text(text) if says_loading(text.trim())));
        if is_sign && has_size && !element.node().invisible {
            return true;
        }
        pending.extend(element.children().filter(|child| !records.contains(&child.id()) && !is_unseen(*child)));
    }
    false
}
