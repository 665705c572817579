//! A copy of what one survey shows of a list, which outlives the survey.

use std::hash::{DefaultHasher, Hash, Hasher};

use tabtrace_schema::{drive::RowTexts, evidence::ListIdentity};

use super::{
    Cells, Column, box_of,
    choice::{Lists, MIN_MAIN_SCORE, WantedList},
    pager::Pager,
    scrolling::{Scrolling, is_busy},
};
use crate::capture::{Capture, NodeId};

#[derive(Clone, Debug, Default)]
pub struct ListView {
    /// Its `frames` is 0, since a survey does not know its document's place.
    pub identity: ListIdentity,
    /// The higher it is, the more likely this is the page's main list.
    pub score: f32,
    /// The page shows that rows are on their way.
    pub is_busy: bool,
    /// The page or the list is too large, and only its start was read.
    pub(super) is_cut: bool,
    pub(super) columns: Vec<Column>,
    pub(super) rows: Vec<ViewedRow>,
    /// The indices of the rows that are no records.
    pub(super) other_indices: Vec<i64>,
    pub(super) stated_rows: Option<usize>,
    pub(super) pager: Pager,
    pub(super) scrolling: Scrolling,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ViewedRow {
    pub node: NodeId,
    pub index: Option<i64>,
    /// Left and top, in the content of the list's scroller. Left is 0 in a grid.
    pub place: [f64; 2],
    pub cells: Cells,
    pub evidence: Option<RowTexts>,
}

impl ListView {
    /// `survey` is a survey for lists whose secret fields have been concealed, and `url` is its document's.
    pub fn read(survey: &Capture, url: &str, wanted: &WantedList) -> Option<Self> {
        let mut lists = Lists::find(survey, wanted);
        let at = lists.pick(wanted)?;
        Some(Self::of(&mut lists, at, url))
    }

    /// The lists that a person may want to read, the main one first. None of them is in or around a better one.
    pub fn read_several(survey: &Capture, url: &str, limit: usize) -> Vec<Self> {
        let mut lists = Lists::find(survey, &WantedList::Main);
        let mut ranked: Vec<_> = lists.all.iter().map(|list| list.score()).enumerate().collect();
        ranked.retain(|(at, score)| {
            *score >= MIN_MAIN_SCORE && (lists.all[*at].has_headings || lists.all[*at].rows.len() > 2)
        });
        ranked.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        let is_in = |inner: usize, outer: usize| {
            let (inner, outer) = (&lists.all[inner], &lists.all[outer]);
            outer.rows.iter().any(|row| row.parts[0].contains(inner.root))
                || (outer.is_grid && outer.root.contains(inner.root))
        };
        let mut chosen: Vec<usize> = Vec::new();
        for (at, _) in ranked {
            if chosen.len() < limit && !chosen.iter().any(|&better| is_in(at, better) || is_in(better, at)) {
                chosen.push(at);
            }
        }
        chosen.into_iter().map(|at| Self::of(&mut lists, at, url)).collect()
    }

    fn of(lists: &mut Lists, at: usize, url: &str) -> Self {
        let identity = lists.identity(at);
        let list = &lists.all[at];
        let scrolling = Scrolling::of(list);
        let has_evidence = !lists.evidence.is_empty();
        let rows = list.rows.iter().map(|row| {
            let [left, top, ..] = box_of(row.parts[0]).unwrap_or_default();
            let texts = row.parts.iter().find_map(|part| lists.evidence.remove(&part.id()));
            ViewedRow {
                node: row.parts[0].id(),
                index: row.index,
                place: [if list.is_grid { 0.0 } else { left }, top - scrolling.origin],
                cells: row.cells.clone(),
                evidence: has_evidence.then(|| texts.unwrap_or_default()),
            }
        });
        let mut rows: Vec<_> = rows.collect();
        let is_page_cut = list.root.line().last().is_some_and(|top| top.node().partial);
        // The survey may have ended in the middle of the last row.
        rows.truncate(rows.len().saturating_sub(is_page_cut.into()));
        // Numbers that do not rise from row to row are ids, or were never kept up to date.
        if !rows.windows(2).all(|pair| pair[0].index.is_some() && pair[0].index < pair[1].index) {
            rows.iter_mut().for_each(|row| row.index = None);
        }
        Self {
            identity,
            score: list.score(),
            is_busy: is_busy(list),
            is_cut: is_page_cut || list.is_cut,
            columns: list.columns.clone(),
            other_indices: list.other_rows.iter().filter_map(|row| super::index_of(*row)).collect(),
            stated_rows: list.stated_rows,
            pager: Pager::of(list, &lists.all, url),
            scrolling,
            rows,
        }
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Whether the list shows that it has rows or columns besides these.
    pub fn has_more(&self) -> bool {
        let Scrolling { has_room: [before, after], is_page, .. } = self.scrolling;
        // Room that is in view and has no rows is only a part of the layout.
        let is_virtual = (before && !is_page) || (after && self.scrolling.is_drawn());
        let states_more = self.stated_rows.is_some_and(|stated| stated > self.rows.len() + self.other_indices.len());
        is_virtual || states_more || self.scrolling.sideways.is_some() || self.pager.leads_elsewhere()
    }

    /// The same for two views that show the same rows.
    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for row in &self.rows {
            row.lasting_texts().collect::<Vec<_>>().hash(&mut hasher);
        }
        hasher.finish()
    }
}

impl ViewedRow {
    pub fn text_bytes(&self) -> usize {
        self.cells.iter().map(|(key, cell)| key.len() + cell.text.len()).sum()
    }

    /// The texts with the keys of their columns. One such as "5 seconds ago" changes while the row stays the same.
    pub fn lasting_texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let changes = |text: &str| {
            ["second ago", "seconds ago", "minute ago", "minutes ago", "just now"].iter().any(|it| text.ends_with(it))
        };
        let texts = self.cells.iter().map(|(key, cell)| (key.as_str(), cell.text.as_str()));
        texts.filter(move |(_, text)| text.len() > 30 || !changes(text))
    }
}
