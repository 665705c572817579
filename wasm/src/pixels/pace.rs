//! When to ask Chrome for screencast frames. It sends one only when the screen changes, and skips those that come while
//! three are unacknowledged. That is how the rate is kept down, and why the last frame of a movement may never come.

use std::collections::VecDeque;

use super::cover::{AHEAD_MS, BEHIND_MS};

/// A faster screencast costs the browser more than it shows.
const FRAME_INTERVAL_MS: i64 = 80;
/// How long an acknowledgement takes to reach Chrome.
const ACK_TRAVEL_MS: i64 = 10;
/// How long the screen has to be still before a skipped frame is asked for, and one that was dropped or blurred by covers.
const AFTER_SKIP_MS: i64 = 150;
const AFTER_FLAW_MS: i64 = BEHIND_MS + AHEAD_MS;
const MAX_RETAKES: u32 = 4;

#[derive(Default)]
pub struct Pace {
    unacknowledged: VecDeque<i64>,
    last_ack: i64,
    last_frame: Option<i64>,
    may_have_skipped: bool,
    is_flawed: bool,
    /// How many there have been in a row, and whether the last one is still to arrive.
    retakes: u32,
    awaits_retake: bool,
}

impl Pace {
    pub(super) fn retaking(now: i64) -> Self {
        Self { last_frame: Some(now), may_have_skipped: true, ..Self::default() }
    }

    /// Gives whether a frame after this one may be skipped.
    pub(super) fn arrived(&mut self, cast_session: i64, ts: i64, now: i64) -> bool {
        self.may_have_skipped = self.unacknowledged.len() >= 2 || self.last_ack + ACK_TRAVEL_MS > ts;
        self.unacknowledged.push_back(cast_session);
        self.last_frame = Some(now);
        if !std::mem::take(&mut self.awaits_retake) {
            self.retakes = 0;
        }
        self.may_have_skipped
    }

    pub(super) fn take_ack(&mut self, now: i64) -> Option<i64> {
        let session = self.unacknowledged.pop_front_if(|_| !(0..FRAME_INTERVAL_MS).contains(&(now - self.last_ack)))?;
        self.last_ack = now;
        Some(session)
    }

    pub(super) fn judged(&mut self, is_exact: bool) {
        self.is_flawed = !is_exact;
    }

    /// A video needs to see the screen even if it stays as it is.
    pub fn want_frame(&mut self) {
        (self.may_have_skipped, self.retakes) = (true, 0);
    }

    pub(super) fn take_retake(&mut self, now: i64) -> bool {
        let wait = if self.is_flawed { AFTER_FLAW_MS << self.retakes.saturating_sub(1) } else { AFTER_SKIP_MS };
        let is_due = self.wants_retake() && self.last_frame.is_some_and(|last| !(0..wait).contains(&(now - last)));
        if is_due {
            // A screencast that is started again has no frame unacknowledged.
            *self = Self { retakes: self.retakes + 1, awaits_retake: true, last_frame: Some(now), ..Self::default() };
        }
        is_due
    }

    fn wants_retake(&self) -> bool {
        (self.is_flawed || self.may_have_skipped) && self.retakes < MAX_RETAKES && self.last_frame.is_some()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.wants_retake() || !self.unacknowledged.is_empty()
    }

    /// Whether a frame that was asked for may still come. A hidden tab never sends it.
    pub(super) fn expects_frame(&self) -> bool {
        self.is_busy() || self.awaits_retake
    }
}
