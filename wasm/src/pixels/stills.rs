//! Decides when to take a single frame, called a *still*, of a tab that no video shows.
//!
//! A step needs a picture from before it and one from after it. The one after is taken when the page has settled, and
//! serves as the next step's picture before for as long as the page does not change. If the page does change, a new
//! still is taken while the user is at work in it, or at the latest when the next step begins. A page that nobody
//! attends to is never captured.

use std::collections::VecDeque;

use serde::Deserialize;

use super::{
    Capture,
    pacing::{AFTER_INEXACT_MS, FRAME_TIMEOUT_MS, MAX_RETAKES},
};

/// A change is taken to be on screen after this time.
const DRAWING_MS: i64 = 30;
/// The minimum time between two stills that steps have asked for. The tabs that are busy share this rate.
const STEP_INTERVAL_MS: i64 = 200;
pub(super) const MAX_STEP_INTERVAL_MS: i64 = 800;
/// The minimum time between a still and one that only keeps the picture up to date.
const REFRESH_INTERVAL_MS: i64 = 1000;
/// Such a still waits until the page has not changed for this long, but no longer than its interval.
const QUIET_MS: i64 = 200;
const MAX_CHANGES: usize = 200;

/// A sensor's notice that its document may look different.
#[derive(Clone, Copy, Deserialize)]
pub struct ScreenChange {
    /// The time of the first of the changes that the notice stands for. `ts` is that of the last.
    #[serde(deserialize_with = "crate::clock::millis")]
    pub since: i64,
    #[serde(deserialize_with = "crate::clock::millis")]
    pub ts: i64,
    /// The user is at work in the document, or it has only just loaded.
    pub is_attended: bool,
}

impl ScreenChange {
    pub fn at(ts: i64, is_attended: bool) -> Self {
        Self { since: ts, ts, is_attended }
    }
}

/// What the recorder is doing, as far as that bears on a tab's stills.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// A step in this tab will ask for a still, so there is no need to keep the picture up to date.
    pub has_open_step: bool,
    /// How many tabs have such a step.
    pub busy_tabs: usize,
}

#[derive(Default)]
pub struct StillSchedule {
    /// The times of the latest changes.
    changes: VecDeque<i64>,
    /// The time of the first change that the user attended to and that no still shows.
    outdated_since: Option<i64>,
    is_wanted: bool,
    retake_at: Option<i64>,
    retakes: u32,
    last_request: i64,
    /// The requested still has yet to arrive.
    is_in_flight: bool,
    /// The screencast has yet to be stopped again.
    is_capturing: bool,
}

impl StillSchedule {
    pub fn note_change(&mut self, ScreenChange { since, ts, is_attended }: ScreenChange) {
        self.changes.drain(..self.changes.len().saturating_sub(MAX_CHANGES));
        self.changes.extend([since, ts]);
        if is_attended && ts + DRAWING_MS > self.last_request {
            self.outdated_since.get_or_insert(ts);
        }
    }

    /// The time of the first change that a frame from `ts` may not show.
    pub fn first_change_missing_from(&self, ts: i64) -> Option<i64> {
        self.changes.iter().copied().filter(|&change| change + DRAWING_MS > ts).min()
    }

    pub fn has_change_between(&self, from: i64, until: i64) -> bool {
        self.changes.iter().any(|&change| from < change && change < until)
    }

    pub fn was_requested_since(&self, ts: i64) -> bool {
        self.last_request >= ts
    }

    pub fn want(&mut self) {
        self.is_wanted = true;
    }

    /// Returns how the screencast has to run from now on, if that has changed.
    pub fn take_order(&mut self, demand: Demand, now: i64) -> Option<Capture> {
        let is_within = |ms: i64, since: i64| (0..ms).contains(&(now - since));
        if self.is_capturing {
            self.is_in_flight &= is_within(FRAME_TIMEOUT_MS, self.last_request);
            self.is_capturing = self.is_in_flight;
            return (!self.is_capturing).then_some(Capture::Off);
        }
        let step_interval = (STEP_INTERVAL_MS * demand.busy_tabs.max(1) as i64).min(MAX_STEP_INTERVAL_MS);
        let is_quiet_for = |ms: i64| !self.changes.back().is_some_and(|&last| is_within(ms, last));
        let is_quiet = is_quiet_for(QUIET_MS);
        let needs_refresh = self.outdated_since.is_some_and(|since| is_quiet || !is_within(REFRESH_INTERVAL_MS, since));
        let is_retake = self.retake_at.is_some_and(|due| now >= due);
        let is_due = is_retake
            || (self.is_wanted && is_quiet_for(DRAWING_MS) && !is_within(step_interval, self.last_request))
            || (needs_refresh && !demand.has_open_step && !is_within(REFRESH_INTERVAL_MS, self.last_request));
        if !is_due {
            return None;
        }
        let retakes = if is_retake { self.retakes + 1 } else { 0 };
        let changes = std::mem::take(&mut self.changes);
        *self = Self { changes, retakes, last_request: now, is_in_flight: true, is_capturing: true, ..Self::default() };
        Some(Capture::Single)
    }

    /// Notes that the still has arrived, or that Chrome has refused to take it.
    pub fn end_request(&mut self) {
        self.is_in_flight = false;
    }

    /// Forgets every still that is due.
    pub fn cancel(&mut self) {
        *self = Self { changes: std::mem::take(&mut self.changes), ..Self::default() };
    }

    /// A still that was dropped or has enlarged covers is taken again, each time after a longer wait.
    pub fn set_exact(&mut self, is_exact: bool) {
        let needs_retake = !is_exact && self.retakes < MAX_RETAKES;
        self.retake_at = needs_retake.then(|| self.last_request + (AFTER_INEXACT_MS << self.retakes.saturating_sub(1)));
    }

    pub fn expects_frame(&self) -> bool {
        self.is_wanted || self.is_in_flight || self.retake_at.is_some()
    }

    pub fn is_busy(&self) -> bool {
        self.expects_frame() || self.is_capturing || self.outdated_since.is_some()
    }
}
