//! Decides each move through a list: back to its start, then along each page and on to the next, until its end or a limit.
//!
//! The worker asks for a move, makes it, and looks at the list until `has_arrived` or the move's patience runs out. It
//! then passes what it saw last to `arrive`. `moves.rs` chooses the move, and `arrival.rs` judges its effect.

mod arrival;
mod moves;

use std::collections::HashSet;

use tabtrace_schema::drive::{StopReason, StoppedShort, TableContent};

use super::{
    MAX_TEXT_BYTES,
    collection::Collection,
    records,
    view::{ListView, ViewedRow},
};
use crate::{capture::NodeId, secrets::Redactor};

const MAX_CELLS: usize = 2_000_000;

#[derive(Clone, Copy)]
pub struct Limits {
    pub pages: usize,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Press(NodeId),
    /// Only looks at the list again.
    Wait,
    Scroll {
        scroller: NodeId,
        is_sideways: bool,
        from: f64,
        to: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Purpose {
    EarlierPage,
    TopOfPage,
    OtherColumns,
    LaterRows,
    /// A scroll to the end, at which the list may load more.
    EndOfPage,
    MoreRows,
    NextPage,
    /// A pager may stay disabled for a moment after its rows have come.
    ConfirmEnd,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// On the way back to the first page.
    Returning,
    /// On a page of which nothing has been collected.
    Entering,
    Reading,
    Ended,
}

pub struct Walk {
    view: ListView,
    limits: Limits,
    stage: Stage,
    under_way: Option<Purpose>,
    collection: Collection,
    /// The fingerprint of each page's first view.
    seen_pages: HashSet<u64>,
    /// The same for the pages on the way back.
    passed_pages: HashSet<u64>,
    /// The walk began in the middle, and ends when it gets there again.
    is_second_lap: bool,
    pages: usize,
    /// The moves of this kind have had no effect on the current page.
    exhausted: Vec<Purpose>,
    sweeps_right: bool,
    /// The number of rows that the pager states, if its range fitted a page.
    stated_total: Option<usize>,
    stopped_short: Option<StoppedShort>,
}

impl Walk {
    /// Reads only this view.
    pub fn of_one_view(view: ListView, limits: Limits) -> Self {
        let has_more = view.has_more();
        let mut walk = Self::from_here(view, limits);
        walk.enter_page();
        let message = "The list goes on beyond what the page shows now. Ask for all pages to read the rest.";
        walk.end(has_more.then(|| StoppedShort::new(StopReason::MoreRows, message)));
        walk
    }

    pub fn from_first_page(view: ListView, limits: Limits) -> Self {
        Self { stage: Stage::Returning, ..Self::from_here(view, limits) }
    }

    pub fn from_here(view: ListView, limits: Limits) -> Self {
        let (collection, seen_pages, passed_pages, exhausted) = Default::default();
        Self {
            view,
            limits,
            stage: Stage::Entering,
            under_way: None,
            collection,
            seen_pages,
            passed_pages,
            is_second_lap: false,
            pages: 0,
            exhausted,
            sweeps_right: true,
            stated_total: None,
            stopped_short: None,
        }
    }

    /// After a walk from the middle has ended, goes on with the pages before that. Returns false if there are none.
    pub fn begin_second_lap(&mut self, first_view: &ListView) -> bool {
        let is_possible = |short: &StoppedShort| {
            !matches!(
                short.reason,
                StopReason::PageLimit | StopReason::RowLimit | StopReason::TimeLimit | StopReason::Interrupted
            )
        };
        let begins = !self.is_second_lap
            && first_view.pager.is_past_first_page()
            && self.stopped_short.as_ref().is_none_or(is_possible);
        if begins {
            (self.is_second_lap, self.stage) = (true, Stage::Returning);
            self.stopped_short.take_if(|short| short.reason == StopReason::RowsMissing);
        }
        begins
    }

    pub fn pages(&self) -> usize {
        self.pages.max(1)
    }

    pub fn stopped_short(&self) -> Option<&StoppedShort> {
        self.stopped_short.as_ref()
    }

    /// Ends the walk. The first reason that is given stays.
    pub fn end(&mut self, reason: Option<StoppedShort>) {
        if self.pages == 0 {
            self.enter_page();
        }
        self.stage = Stage::Ended;
        let message = "The page is too large to be read whole. Have it show fewer rows at a time.";
        let cut = self.collection.is_cut.then(|| StoppedShort::new(StopReason::RowsMissing, message));
        self.stopped_short = self.stopped_short.take().or(cut).or(reason);
    }

    fn stop(&mut self, reason: StopReason, message: impl Into<String>) {
        self.end(Some(StoppedShort::new(reason, message)));
    }

    /// Returns `None` at the end. Asking again without `arrive` gives the same move for the latest view.
    pub fn next_move(&mut self) -> Option<Move> {
        let (purpose, step) = loop {
            let step = match self.stage {
                Stage::Returning => self.move_back(),
                Stage::Entering => self.move_to_top(),
                Stage::Reading => self.move_on(),
                Stage::Ended => return None,
            };
            if let Some(step) = step {
                break step;
            }
        };
        self.under_way = Some(purpose);
        Some(step)
    }

    /// Replaces the view before a move is tried again, because the page has drawn its controls anew.
    pub fn refresh(&mut self, view: ListView) {
        self.view = view;
    }

    fn enter_page(&mut self) {
        self.seen_pages.insert(self.view.fingerprint());
        self.pages += usize::from(self.pages == 0 || !self.view.rows.is_empty());
        self.collection.begin_page();
        self.collection.add(&self.view);
        self.exhausted.clear();
        (self.stage, self.sweeps_right) = (Stage::Reading, true);
    }

    fn max_rows(&self) -> usize {
        self.limits.rows.min(MAX_CELLS / self.collection.columns.len().max(1))
    }

    fn stated_rows(&self) -> Option<(usize, usize)> {
        let by_grid = self.view.stated_rows.map(|stated| (stated, self.collection.numbered_row_count()));
        self.stated_total.map(|total| (total, self.collection.rows.len())).or(by_grid)
    }

    fn has_all_stated_rows(&self) -> bool {
        self.stated_rows().is_some_and(|(stated, read)| stated <= read)
    }

    fn finish(&mut self) {
        let stated = self.stated_rows().filter(|(stated, read)| stated > read);
        if let Some(label) = self.view.pager.unclear.clone().filter(|_| !self.has_all_stated_rows()) {
            let message = format!(
                "“{label}” may lead to more rows. It was not pressed, since nothing shows that it only turns the page."
            );
            self.stop(StopReason::UnclearPager, message);
        } else if let Some((stated, read)) = stated {
            self.stop(StopReason::RowsMissing, format!("The page states {stated} rows, and {read} were found."));
        } else if self.collection.has_gap {
            self.stop(StopReason::RowsMissing, "Some rows or columns were never drawn while the list was scrolled.");
        } else if self.view.is_busy && !self.has_all_stated_rows() {
            self.stop(StopReason::NoNewRows, "The page still shows that it is loading, but no more rows came.");
        }
        self.end(None);
    }

    /// The texts by which the rows of a recorded list can be named.
    pub fn items(&self) -> impl Iterator<Item = &str> {
        self.collection.rows.iter().filter_map(|row| row.evidence.as_ref()?.item.as_deref())
    }

    /// Leaves out the first `offset` rows.
    pub fn into_content(self, offset: usize, redactor: Redactor, now: i64) -> TableContent {
        let Collection { columns, rows, .. } = &self.collection;
        let mut text_bytes = 0;
        let fits = |row: &&ViewedRow| {
            text_bytes += row.text_bytes();
            text_bytes <= MAX_TEXT_BYTES
        };
        let count = rows.iter().take(self.max_rows()).take_while(fits).count();
        let mut content = records::of(columns, &rows[..count], redactor, now);
        content.rows.drain(..offset.min(content.rows.len()));
        content.evidence.drain(..offset.min(content.evidence.len()));
        let stopped_short = if count < rows.len() { Some(row_limit(count)) } else { self.stopped_short };
        TableContent {
            name: redactor.shown(&self.view.identity.name, "", now),
            pages: self.pages.max(1),
            stopped_short: stopped_short.map(|short| StoppedShort { message: redactor.text(&short.message), ..short }),
            ..content
        }
    }
}

fn row_limit(count: usize) -> StoppedShort {
    let message = format!("The list goes on after row {count}. Raise the limit of rows, or go on with that offset.");
    StoppedShort::new(StopReason::RowLimit, message)
}
