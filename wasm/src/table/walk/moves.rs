//! Chooses a walk's next move. Where there is none, each function takes the walk to its next stage.

use tabtrace_schema::drive::{StopReason, StoppedShort};

use super::{Move, Purpose, Stage, Walk, row_limit};
use crate::table::{MAX_TEXT_BYTES, scrolling::Axis};

/// Successive views of a grid's columns overlap by the rest.
const SIDEWAYS_SHARE: f64 = 0.6;

impl Walk {
    pub(super) fn move_back(&mut self) -> Option<(Purpose, Move)> {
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

    pub(super) fn move_to_top(&mut self) -> Option<(Purpose, Move)> {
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

    pub(super) fn move_on(&mut self) -> Option<(Purpose, Move)> {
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
        let is_in_doubt = self.pages > 1 && !self.has_all_stated_rows();
        let step = down.or(press).or(Some((Purpose::ConfirmEnd, Move::Wait)).filter(|it| is_in_doubt && is_open(it)));
        let is_only_check = |purpose| matches!(purpose, Purpose::EndOfPage | Purpose::ConfirmEnd);
        match step {
            None => self.finish(),
            Some((purpose, _))
                if is_full && (!is_only_check(purpose) || self.collection.rows.len() > self.max_rows()) =>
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
}

fn scroll(axis: Axis, is_sideways: bool, to: f64) -> Move {
    Move::Scroll { scroller: axis.scroller, is_sideways, from: axis.offset, to }
}
