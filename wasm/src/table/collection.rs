//! Joins the views of a list into its rows. Views of one page overlap, and each row is kept once. Rows are never told
//! apart by their text alone, so two that read the same are both kept.

use std::collections::BTreeSet;

use super::{
    Column, merge_columns,
    view::{ListView, ViewedRow},
};

/// A row that has moved less than this is in the same place.
const MAX_DRIFT_PX: f64 = 3.0;

#[derive(Default)]
pub(super) struct Collection {
    pub columns: Vec<Column>,
    pub rows: Vec<ViewedRow>,
    /// Where the rows of the current page begin.
    page_start: usize,
    other_indices: BTreeSet<i64>,
    /// The rows of earlier pages that were no records.
    earlier_others: usize,
    /// A scroll has passed over rows that were never drawn.
    pub has_gap: bool,
    /// A page was too large to be read whole.
    pub is_cut: bool,
    pub text_bytes: usize,
}

impl Collection {
    pub fn begin_page(&mut self) {
        self.page_start = self.rows.len();
        self.earlier_others += std::mem::take(&mut self.other_indices).len();
    }

    pub fn page(&self) -> &[ViewedRow] {
        &self.rows[self.page_start..]
    }

    /// The records, and the numbered rows between them, which `aria-rowcount` counts too.
    pub fn numbered_row_count(&self) -> usize {
        self.rows.len() + self.earlier_others + self.other_indices.len()
    }

    /// Adds the view's further rows, if it begins as the page does and goes on. Returns false if it does not.
    pub fn extend_by(&mut self, view: &ListView) -> bool {
        let extends = view.rows.len() > self.page().len() && self.has_rows_of(view, 0);
        if extends {
            self.add_at(view, Some(0));
        }
        extends
    }

    /// Whether the view has some of the page's rows. A list that is drawn anew may have other rows in the same
    /// elements and places, so their texts decide.
    pub fn is_continued_by(&self, view: &ListView) -> bool {
        self.offset_of(view).is_some_and(|offset| self.has_rows_of(view, offset))
    }

    fn has_rows_of(&self, view: &ListView, offset: usize) -> bool {
        let overlap = self.page()[offset..].iter().zip(&view.rows);
        2 * overlap.clone().filter(|(known, seen)| are_similar(known, seen)).count() > overlap.len()
    }

    pub fn add(&mut self, view: &ListView) {
        self.add_at(view, self.offset_of(view));
    }

    fn add_at(&mut self, view: &ListView, offset: Option<usize>) {
        self.is_cut |= view.is_cut;
        merge_columns(&mut self.columns, &view.columns);
        self.other_indices.extend(&view.other_indices);
        let Some(first) = view.rows.first() else { return };
        if let (None, Some(last)) = (offset, self.page().last()) {
            let heights = (first.place[1] - last.place[1]) / view.scrolling.row_height;
            self.has_gap |= match last.index.zip(first.index) {
                Some((last, first)) => (last + 1..first).any(|index| !self.other_indices.contains(&index)),
                None => heights > 1.5 && view.scrolling.drawn[0] >= first.place[1],
            };
        }
        let start = offset.map_or(self.rows.len(), |offset| self.page_start + offset);
        for (at, seen) in (start..).zip(&view.rows) {
            match self.rows.get_mut(at) {
                Some(known) => update(known, seen),
                None => {
                    self.text_bytes += seen.text_bytes();
                    self.rows.push(seen.clone());
                }
            }
        }
    }

    /// Where among the rows of the page the view's first row is. Of several places at which the rows agree, as in a
    /// run of equal rows, the nearest is meant.
    fn offset_of(&self, view: &ListView) -> Option<usize> {
        let (page, first) = (self.page(), view.rows.first()?);
        let is_same = |(known, seen): (&ViewedRow, &ViewedRow)| {
            agree(known, seen) || (known.node == seen.node && distance(known, seen) < MAX_DRIFT_PX)
        };
        let is_at = |offset: &usize| {
            let overlap = page[*offset..].iter().zip(&view.rows);
            let mut sample = overlap.take(8).map(is_same);
            let (count, first_agrees) = (sample.len(), sample.next() == Some(true));
            let is_in_place = distance(&page[*offset], first) < MAX_DRIFT_PX;
            let agreeing = usize::from(first_agrees) + sample.filter(|is_same| *is_same).count();
            agreeing == count || (is_in_place && 2 * agreeing >= count)
        };
        let by_index = page.iter().position(|known| known.index.is_some() && known.index == first.index);
        // Some lists number only the rows that they draw, each time from the start.
        if let Some(offset) =
            by_index.filter(|offset| distance(&page[*offset], first) < view.scrolling.row_height || is_at(offset))
        {
            return Some(offset).filter(|offset| is_at(offset) || view.scrolling.sideways.is_some());
        }
        let last = page.last()?;
        let follows_last = first.place[1] >= last.place[1] + view.scrolling.row_height - MAX_DRIFT_PX;
        let is_plausible = |offset: &usize| match page[*offset].index.zip(first.index) {
            Some((known, seen)) if seen > known && last.index < first.index => false,
            // Rows that read like the last ones, and lie just below them, are further rows.
            _ => {
                !follows_last || page.len() - offset > 1 && !page[*offset..].windows(2).all(|it| agree(&it[0], &it[1]))
            }
        };
        let offsets = (0..page.len()).filter(is_at).filter(is_plausible);
        offsets.min_by(|one, other| distance(&page[*one], first).total_cmp(&distance(&page[*other], first)))
    }
}

fn distance(one: &ViewedRow, other: &ViewedRow) -> f64 {
    (one.place[0] - other.place[0]).abs() + (one.place[1] - other.place[1]).abs()
}

/// Whether the rows have the same text in each column that both show. With none in common, their places decide.
fn agree(known: &ViewedRow, seen: &ViewedRow) -> bool {
    let mut has_common_column = false;
    for (key, text) in seen.lasting_texts() {
        match known.lasting_texts().find(|(other, _)| *other == key) {
            Some((_, other)) if other != text => return false,
            common => has_common_column |= common.is_some(),
        }
    }
    has_common_column || distance(known, seen) < MAX_DRIFT_PX
}

/// A row stays the same while a count or a time in it changes, which is seldom its longest text.
fn are_similar(known: &ViewedRow, seen: &ViewedRow) -> bool {
    let is_kept = |text: &(&str, &str)| seen.lasting_texts().any(|other| other == *text);
    let longest = known.lasting_texts().max_by_key(|(_, text)| text.len());
    agree(known, seen)
        || (known.node == seen.node
            && longest.as_ref().is_some_and(is_kept)
            && 2 * known.lasting_texts().filter(is_kept).count() >= known.cells.len())
}

/// The cells that are known stay as they are, since the pointer may have brought a row's controls into view.
fn update(known: &mut ViewedRow, seen: &ViewedRow) {
    let new = seen.cells.iter().filter(|(key, _)| known.cells.iter().all(|(other, _)| other != key));
    known.cells.extend(new.cloned().collect::<Vec<_>>());
    (known.node, known.place, known.index) = (seen.node, seen.place, seen.index);
    if known.evidence.as_ref().is_none_or(|texts| texts.item.is_none()) {
        known.evidence.clone_from(&seen.evidence);
    }
}
