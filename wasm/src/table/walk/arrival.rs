//! Judges what a walk's move has brought.

use tabtrace_schema::drive::StopReason;

use super::{Purpose, Stage, Walk};
use crate::table::ListView;

/// How long a move may show no effect while the page loads nothing.
const PATIENCE_MS: i64 = 5000;
/// The same for a scroll to the end of a list that may well be complete.
const END_PATIENCE_MS: i64 = 700;

impl Walk {
    /// How long to wait for the effect of the last move, given the latest view.
    pub fn patience_ms(&self, view: Option<&ListView>) -> i64 {
        let may_be_complete = match self.under_way {
            Some(Purpose::EndOfPage | Purpose::ConfirmEnd) => true,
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
                Some(Purpose::ConfirmEnd) => view.pager.next.or(view.pager.more).is_some(),
                _ => has_changed,
            }
    }

    /// Takes the last view after a move, which is `None` if the list was no longer there.
    pub fn arrive(&mut self, view: Option<ListView>) {
        let Some(purpose) = self.under_way else { return };
        let Some(view) = view else {
            return match purpose {
                Purpose::EndOfPage | Purpose::ConfirmEnd => self.finish(),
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
            Purpose::ConfirmEnd => {
                self.collection.extend_by(&self.view);
                self.exhausted.push(purpose);
            }
            Purpose::OtherColumns | Purpose::LaterRows | Purpose::EndOfPage => {
                self.collection.add(&self.view);
                self.sweeps_right ^= purpose != Purpose::OtherColumns;
                let is_stuck = purpose == Purpose::LaterRows && !has_arrived && !self.view.scrolling.is_drawn();
                // The room below any other list is a part of the layout.
                let is_virtual = self.collection.page().len() > self.view.rows.len()
                    || self.view.rows.first().is_some_and(|row| row.index.is_some());
                self.collection.has_gap |= is_stuck && is_virtual && !self.view.scrolling.is_page;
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
            Purpose::MoreRows | Purpose::NextPage => {
                // A "Next" may add to the rows, and a "More" may replace them.
                if self.collection.extend_by(&self.view) {
                    self.pages += 1;
                } else if purpose == Purpose::MoreRows && self.collection.is_continued_by(&self.view) {
                    self.pages += 1;
                    self.collection.add(&self.view);
                } else {
                    self.stage = Stage::Entering;
                }
                self.exhausted.clear();
            }
        }
    }
}
