//! Limits the screencast's frame rate, and decides when to ask for a frame again (a "retake").
//!
//! Chrome sends a frame only when the screen changes, and skips frames while three are unacknowledged. Delaying the
//! acknowledgements therefore limits the rate. It also means that the last frame of a movement may never arrive, so the
//! screencast is restarted to get it.

use std::collections::VecDeque;

use super::masking::{AHEAD_MS, BEHIND_MS};

/// The minimum time between acknowledgements. A higher rate costs the browser more than it is worth.
const FRAME_INTERVAL_MS: i64 = 80;
/// How long an acknowledgement takes to reach Chrome.
const ACK_LATENCY_MS: i64 = 10;
/// How long the screen must be still before a retake of a frame that may have been skipped.
const AFTER_SKIP_MS: i64 = 150;
/// How long the screen must be still before a retake of a frame that was dropped or had enlarged covers.
const AFTER_INEXACT_MS: i64 = BEHIND_MS + AHEAD_MS;
const MAX_RETAKES: u32 = 4;

#[derive(Default)]
pub struct FramePacer {
    unacknowledged: VecDeque<i64>,
    last_ack: i64,
    last_frame: Option<i64>,
    may_have_skipped: bool,
    is_inexact: bool,
    /// The number of consecutive retakes.
    retakes: u32,
    /// True until the frame for the latest retake arrives.
    awaits_retake: bool,
}

impl FramePacer {
    pub(super) fn retaking(now: i64) -> Self {
        Self { last_frame: Some(now), may_have_skipped: true, ..Self::default() }
    }

    /// Records a frame's arrival, and returns whether Chrome may skip the next one.
    pub(super) fn arrived(&mut self, screencast_session: i64, ts: i64, now: i64) -> bool {
        self.may_have_skipped = self.unacknowledged.len() >= 2 || self.last_ack + ACK_LATENCY_MS > ts;
        self.unacknowledged.push_back(screencast_session);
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

    pub(super) fn set_exact(&mut self, is_exact: bool) {
        self.is_inexact = !is_exact;
    }

    /// Schedules a retake. A video needs a frame even if the screen does not change.
    pub fn want_frame(&mut self) {
        self.may_have_skipped = true;
        self.retakes = 0;
    }

    pub(super) fn take_retake(&mut self, now: i64) -> bool {
        let wait = if self.is_inexact { AFTER_INEXACT_MS << self.retakes.saturating_sub(1) } else { AFTER_SKIP_MS };
        let is_due = self.wants_retake() && self.last_frame.is_some_and(|last| !(0..wait).contains(&(now - last)));
        if is_due {
            // A restarted screencast has no unacknowledged frames.
            *self = Self { retakes: self.retakes + 1, awaits_retake: true, last_frame: Some(now), ..Self::default() };
        }
        is_due
    }

    fn wants_retake(&self) -> bool {
        (self.is_inexact || self.may_have_skipped) && self.retakes < MAX_RETAKES && self.last_frame.is_some()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.wants_retake() || !self.unacknowledged.is_empty()
    }

    /// Whether a requested frame may still arrive. A hidden tab never sends it.
    pub(super) fn expects_frame(&self) -> bool {
        self.is_busy() || self.awaits_retake
    }
}
