//! Limits the frame rate of a stream, and decides when to ask for a frame again (a "retake").
//!
//! Chrome sends a frame whenever the screen changes, and a screencast that has no frames to send costs nothing. So while
//! the page is mostly at rest, the screencast simply runs. Once frames come faster than the stream wants them, it is
//! stopped, and started for one frame in each interval. That goes on until two such frames are the same.

use super::{
    Capture,
    masking::{AHEAD_MS, BEHIND_MS},
};

/// So many frames may come in quick succession. Chrome skips a frame only while three are unacknowledged.
const BURST_FRAMES: i64 = 3;
/// How long the screen must be still before a retake of a frame that was dropped or had enlarged covers.
pub(super) const AFTER_INEXACT_MS: i64 = BEHIND_MS + AHEAD_MS;
pub(super) const MAX_RETAKES: u32 = 4;
/// A tab that is not drawn sends no frame.
pub(super) const FRAME_TIMEOUT_MS: i64 = 1000;

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    /// The screencast has to be started, which makes Chrome send the screen as it is.
    #[default]
    Starting,
    Watching,
    /// The screen is changing quickly, and the screencast has to be stopped.
    Stopping,
    Stopped,
    /// The screencast has been started for one frame.
    Sampling,
}

#[derive(Default)]
pub struct FramePacer {
    phase: Phase,
    /// When the last interval began: the time of the last start, or of the frame that ended a burst.
    since: i64,
    /// The time by which the frames so far would have come, had there been one in each interval.
    paid_until: i64,
    last_frame: i64,
    is_inexact: bool,
    /// A frame from this time on is wanted even if it repeats the last. One that was already on its way does not count: a
    /// video leaves out what was captured before its start.
    wanted_since: Option<i64>,
    /// The number of consecutive retakes.
    retakes: u32,
    /// True until the first frame after a start arrives.
    awaits_frame: bool,
}

impl FramePacer {
    pub(super) fn starting_at(now: i64) -> Self {
        Self { wanted_since: Some(now), ..Self::default() }
    }

    /// Records a frame's arrival. Returns false for one that `is_repeat` of the last and is of no use.
    pub(super) fn arrived(&mut self, ts: i64, is_repeat: bool, interval_ms: i64, now: i64) -> bool {
        let was_asked_for = std::mem::take(&mut self.awaits_frame);
        if !was_asked_for {
            self.retakes = 0;
        }
        self.last_frame = now;
        match self.phase {
            Phase::Sampling if is_repeat => (self.phase, self.paid_until) = (Phase::Starting, 0),
            Phase::Sampling => self.phase = Phase::Stopping,
            Phase::Watching if !(was_asked_for && is_repeat) => {
                self.paid_until = self.paid_until.max(ts) + interval_ms;
                // If frames take that long to arrive, three may have been on their way at once.
                let is_lagging = now - ts > (BURST_FRAMES - 1) * interval_ms;
                if is_lagging || self.paid_until - ts > (BURST_FRAMES - 1) * interval_ms {
                    (self.phase, self.since) = (Phase::Stopping, now);
                }
            }
            _ => {}
        }
        self.wanted_since.take_if(|since| ts >= *since).is_some() || !is_repeat
    }

    /// Whether the screen may have changed since the last frame, with no frame to show it.
    pub(super) fn is_blind(&self) -> bool {
        matches!(self.phase, Phase::Stopping | Phase::Stopped | Phase::Sampling)
    }

    pub(super) fn set_exact(&mut self, is_exact: bool) {
        self.is_inexact = !is_exact;
    }

    /// Schedules a retake. A video needs a frame even if the screen does not change.
    pub(super) fn want_frame(&mut self, now: i64) {
        self.wanted_since = Some(now);
        self.retakes = 0;
        if self.phase == Phase::Watching {
            self.phase = Phase::Starting;
        }
    }

    /// Returns how the screencast has to run from now on, if it has to be started anew or stopped.
    pub(super) fn take_order(&mut self, interval_ms: i64, now: i64) -> Option<Capture> {
        let has_waited = |ms: i64, since: i64| !(0..ms).contains(&(now - since));
        let retake_wait = AFTER_INEXACT_MS << self.retakes.saturating_sub(1);
        let (phase, capture) = match self.phase {
            Phase::Starting => (Phase::Watching, Capture::Continuous),
            Phase::Stopping => {
                self.phase = Phase::Stopped;
                return Some(Capture::Off);
            }
            Phase::Stopped if has_waited(interval_ms, self.since) => (Phase::Sampling, Capture::Single),
            Phase::Sampling if has_waited(FRAME_TIMEOUT_MS, self.since) => (Phase::Watching, Capture::Continuous),
            Phase::Watching if self.wants_retake() && has_waited(retake_wait, self.last_frame.max(self.since)) => {
                self.retakes += 1;
                (self.is_inexact, self.wanted_since) = (false, Some(now));
                (Phase::Watching, Capture::Continuous)
            }
            _ => return None,
        };
        (self.phase, self.since, self.awaits_frame) = (phase, now, true);
        Some(capture)
    }

    /// Handles a screencast that failed to start, by trying again after an interval.
    pub(super) fn refused(&mut self, now: i64) {
        *self = Self { phase: Phase::Stopped, since: now, ..Self::starting_at(now) };
    }

    fn wants_retake(&self) -> bool {
        self.is_inexact && self.retakes < MAX_RETAKES
    }

    pub(super) fn is_busy(&self) -> bool {
        self.phase != Phase::Watching || self.wants_retake()
    }

    /// Whether a requested frame may still arrive. A hidden tab never sends it.
    pub(super) fn expects_frame(&self) -> bool {
        self.is_busy() || self.awaits_frame
    }
}
