//! Decides each move through a list: back to its start, then along each page and on to the next, until its end or a limit.
//!
//! The worker asks for a move, makes it, and looks at the list until `has_arrived` or the move's patience runs out. It
//! then passes what it saw last to `arrive`.

use std::collections::HashSet;

use tabtrace_schema::drive::{StopReason, StoppedShort, TableContent};

use super::{collection::Collection, records, scrolling::Axis, view::ListView};
use crate::{capture::NodeId, secrets::Redactor};

/// The most text that is collected.
const MAX_TEXT_BYTES: usize = 8 << 20;
const MAX_CELLS: usize = 2_000_000;
/// How long a move may show no effect while the page loads nothing.
const PATIENCE_MS: i64 = 5000;
/// The same for a scroll to the end of a list that may well be complete.
const END_PATIENCE_MS: i64 = 700;
/// Successive views of a grid's columns overlap by the rest.
const SIDEWAYS_SHARE: f64 = 0.6;

#[derive(Clone, Copy)]
pub struct Limits {
    pub pages: usize,
    pub rows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Press(NodeId),
    Scroll { scroller: NodeId, is_sideways: bool, from: f64, to: f64 },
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
        self.stopped_short = self.stopped_short.take().or(reason);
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

    fn move_back(&mut self) -> Option<(Purpose, Move)> {
        let pager = &self.view.pager;
        let is_new =
            !self.passed_pages.contains(&self.view.fingerprint()) && self.passed_pages.len() < self.limits.pages;
        if let Some(control) = pager.earlier.filter(|_| is_new) {
            return Some((Purpose::EarlierPage, Move::Press(control)));
        }
        if pager.is_known_past_first_page() || self.passed_pages.len() >= self.limits.pages {
            let message = "The list did not go back to its first page, so the rows before this one are missing.";
            self.stopped_short.get_or_insert(StoppedShort::new(StopReason::RowsMissing, message));
        }
        self.stage = Stage::Entering;
        self.exhausted.clear();
        None
    }

    fn move_to_top(&mut self) -> Option<(Purpose, Move)> {
        let scrolling = self.view.scrolling;
        let sideways = scrolling.sideways.filter(|axis| axis.offset > 0.0).map(|axis| scroll(axis, true, 0.0));
        let step = sideways.or(scrolling.has_room[0].then(|| scroll(scrolling.down, false, 0.0)));
        if let Some(step) = step.filter(|_| !self.exhausted.contains(&Purpose::TopOfPage)) {
            return Some((Purpose::TopOfPage, step));
        }
        // A page whose rows all read the same may well be followed by one more of that kind.
        let rows = &self.view.rows;
        let is_telling =
            rows.windows(2).any(|pair| pair[0].cells != pair[1].cells) || self.view.pager.position.is_none();
        match self.seen_pages.contains(&self.view.fingerprint()) && is_telling {
            true if self.is_second_lap || self.has_all_stated_rows() => self.end(None),
            true => self.stop(
                StopReason::RepeatedPage,
                format!("Page {} has the same rows as an earlier one.", self.pages + 1),
            ),
            false => self.enter_page(),
        }
        None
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

    fn move_on(&mut self) -> Option<(Purpose, Move)> {
        let is_open = |(purpose, _): &(Purpose, Move)| !self.exhausted.contains(purpose);
        if let Some(sideways) = self.move_sideways().filter(is_open) {
            return Some(sideways);
        }
        let pager = &self.view.pager;
        let down = self.move_down().filter(is_open);
        if let Some(range) =
            pager.range.filter(|range| (range.to - range.from).checked_add(1) == Some(self.collection.page().len()))
        {
            self.stated_total = range.total;
        }
        let press = pager
            .more
            .map(|it| (Purpose::MoreRows, Move::Press(it)))
            .or(pager.next.map(|it| (Purpose::NextPage, Move::Press(it))));
        let is_full = self.collection.rows.len() >= self.max_rows() || self.collection.text_bytes > MAX_TEXT_BYTES;
        let step = down.or(press);
        match step {
            None => self.finish(),
            Some((purpose, _))
                if is_full && (purpose != Purpose::EndOfPage || self.collection.rows.len() > self.max_rows()) =>
            {
                self.end(Some(row_limit(self.collection.rows.len().min(self.max_rows()))));
            }
            Some((_, Move::Press(_))) if self.pages >= self.limits.pages => {
                self.stop(
                    StopReason::PageLimit,
                    format!("The list has more pages than the limit of {}.", self.limits.pages),
                );
            }
            step => return step,
        }
        None
    }

    /// The columns are swept to the right and to the left in turn, with a scroll down between two sweeps.
    fn move_sideways(&self) -> Option<(Purpose, Move)> {
        let axis = self.view.scrolling.sideways?;
        let by = SIDEWAYS_SHARE * axis.size * if self.sweeps_right { 1.0 } else { -1.0 };
        let to = (axis.offset + by).clamp(0.0, axis.max_offset);
        ((to - axis.offset).abs() > 1.0).then(|| (Purpose::OtherColumns, scroll(axis, true, to)))
    }

    fn move_down(&self) -> Option<(Purpose, Move)> {
        let scrolling = self.view.scrolling;
        let (axis, end) = (scrolling.down, scrolling.drawn[1]);
        // The last rows stay in view, so that the next view overlaps this one.
        let past_drawn = (end - 3.0 * scrolling.row_height).max(axis.offset + axis.size / 2.0).min(axis.max_offset);
        let (purpose, to) = match () {
            () if axis.offset >= axis.max_offset - 1.0 || self.view.rows.is_empty() => return None,
            () if scrolling.has_room[1] && !self.exhausted.contains(&Purpose::LaterRows) => {
                (Purpose::LaterRows, past_drawn)
            }
            () if self.view.pager.is_present => return None,
            () if end > axis.offset + axis.size => (Purpose::EndOfPage, past_drawn),
            () => (Purpose::EndOfPage, axis.max_offset),
        };
        Some((purpose, scroll(axis, false, to)))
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

    /// How long to wait for the effect of the last move, given the latest view.
    pub fn patience_ms(&self, view: Option<&ListView>) -> i64 {
        let may_be_complete = match self.under_way {
            Some(Purpose::EndOfPage) => true,
            Some(Purpose::LaterRows) => self.view.scrolling.is_page,
            _ => false,
        };
        if may_be_complete && !view.is_some_and(|view| view.is_busy) { END_PATIENCE_MS } else { PATIENCE_MS }
    }

    pub fn has_arrived(&self, view: &ListView) -> bool {
        let has_changed = view.fingerprint() != self.view.fingerprint();
        let (before, now) = (self.view.scrolling, view.scrolling);
        // A sign of loading that was there before the move may be there for good.
        let is_ready = !view.rows.is_empty() && (!view.is_busy || self.view.is_busy);
        is_ready
            && match self.under_way {
                Some(Purpose::TopOfPage) => has_changed || !now.has_room[0],
                Some(Purpose::OtherColumns) => true,
                Some(Purpose::LaterRows) => now.is_drawn() && (now.drawn[1] > before.drawn[1] || has_changed),
                Some(Purpose::EndOfPage) => {
                    now.drawn[1] > before.drawn[1] + 1.0 || view.rows.len() > self.view.rows.len()
                }
                Some(Purpose::MoreRows) => {
                    has_changed || now.down.max_offset > before.down.max_offset && now.has_room[1]
                }
                _ => has_changed,
            }
    }

    /// Takes the last view after a move, which is `None` if the list was no longer there.
    pub fn arrive(&mut self, view: Option<ListView>) {
        let Some(purpose) = self.under_way else { return };
        let Some(view) = view else {
            return match purpose {
                Purpose::EndOfPage => self.finish(),
                _ if self.has_all_stated_rows() => self.end(None),
                _ => self.stop(
                    StopReason::ListGone,
                    format!("The list was not there any more after page {}.", self.pages()),
                ),
            };
        };
        let has_arrived = self.has_arrived(&view);
        let before = std::mem::replace(&mut self.view, view);
        let offsets = |view: &ListView| (view.scrolling.down.offset, view.scrolling.sideways.map(|axis| axis.offset));
        let has_scrolled = offsets(&before) != offsets(&self.view);
        let has_turned = has_arrived
            || before.fingerprint() != self.view.fingerprint()
            || before.pager.position != self.view.pager.position;
        match purpose {
            Purpose::EarlierPage => _ = self.passed_pages.insert(before.fingerprint()),
            Purpose::TopOfPage => self.exhausted.extend((!has_scrolled).then_some(purpose)),
            Purpose::OtherColumns | Purpose::LaterRows | Purpose::EndOfPage => {
                self.collection.add(&self.view);
                self.sweeps_right ^= purpose != Purpose::OtherColumns;
                let is_stuck = purpose == Purpose::LaterRows && !has_arrived && !self.view.scrolling.is_drawn();
                if is_stuck
                    && !self.view.scrolling.is_page
                    && self.view.rows.first().is_some_and(|row| row.index.is_some())
                {
                    self.collection.has_gap = true;
                }
                self.collection.has_gap |= purpose == Purpose::OtherColumns && !has_scrolled;
                self.exhausted.extend((is_stuck || !has_scrolled).then_some(purpose));
            }
            _ if !has_turned && self.has_all_stated_rows() => self.end(None),
            _ if !has_turned => {
                self.stop(
                    StopReason::NoNewRows,
                    format!("Pressing the pager after page {} brought no new rows.", self.pages),
                );
            }
            // A "Next" may add to the rows, and a "More" may replace them.
            _ if self.collection.is_extended_by(&self.view)
                || (purpose == Purpose::MoreRows && self.collection.overlaps(&self.view)) =>
            {
                self.pages += 1;
                self.collection.add(&self.view);
                self.exhausted.clear();
            }
            _ => {
                self.stage = Stage::Entering;
                self.exhausted.clear();
            }
        }
    }

    /// The texts by which the rows of a recorded list can be named.
    pub fn items(&self) -> impl Iterator<Item = &str> {
        self.collection.rows.iter().filter_map(|row| row.evidence.as_ref()?.item.as_deref())
    }

    /// Leaves out the first `offset` rows.
    pub fn into_content(self, offset: usize, redactor: Redactor, now: i64) -> TableContent {
        let Collection { columns, rows, .. } = &self.collection;
        let mut content = records::of(columns, &rows[..rows.len().min(self.max_rows())], redactor, now);
        content.rows.drain(..offset.min(content.rows.len()));
        content.evidence.drain(..offset.min(content.evidence.len()));
        let is_cut = rows.len() > self.max_rows();
        let stopped_short = if is_cut { Some(row_limit(self.max_rows())) } else { self.stopped_short };
        TableContent {
            name: redactor.shown(&self.view.identity.name, "", now),
            pages: self.pages.max(1),
            stopped_short: stopped_short.map(|short| StoppedShort { message: redactor.text(&short.message), ..short }),
            ..content
        }
    }
}

fn scroll(axis: Axis, is_sideways: bool, to: f64) -> Move {
    Move::Scroll { scroller: axis.scroller, is_sideways, from: axis.offset, to }
}

fn row_limit(count: usize) -> StoppedShort {
    let message = format!("The list goes on after row {count}. Raise the limit of rows, or go on with that offset.");
    StoppedShort::new(StopReason::RowLimit, message)
}
