//! Spreads out the beginnings of runs that share a browser.
//!
//! Runs that begin together stay in step: all load their pages at once, and then all wait for the server while the processor
//! is idle. Spread out, one computes while the others wait.

use std::time::{Duration, Instant};

/// A long run mostly waits, so a longer gap would gain nothing.
const MAX_GAP: Duration = Duration::from_secs(1);
/// Runs differ in length. With a wholly even spread, every shorter one would leave its job idle.
const SHARE_OF_EVEN_GAP: f64 = 0.9;

#[derive(Default)]
pub struct Pacing {
    /// Zero until a run has ended.
    gap: Duration,
    last_beginning: Option<Instant>,
}

impl Pacing {
    pub fn note_run(&mut self, length: Duration, jobs: u16) {
        self.gap = length.mul_f64(SHARE_OF_EVEN_GAP / f64::from(jobs)).min(MAX_GAP);
    }

    /// Returns the time at which the caller's run may begin.
    pub fn reserve_beginning(&mut self, now: Instant) -> Instant {
        *self.last_beginning.insert(self.last_beginning.map_or(now, |last| now.max(last + self.gap)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How long each of three jobs that are free at the same time waits, after a run of that length.
    fn waits_ms(length_ms: Option<u64>) -> [u128; 3] {
        let (mut pacing, now) = (Pacing::default(), Instant::now());
        length_ms.into_iter().for_each(|ms| pacing.note_run(Duration::from_millis(ms), 3));
        [(); 3].map(|()| (pacing.reserve_beginning(now) - now).as_millis())
    }

    #[test]
    fn jobs_that_are_free_together_begin_one_after_another_once_a_runs_length_is_known() {
        assert_eq!([None, Some(2000), Some(60_000)].map(waits_ms), [[0; 3], [0, 600, 1200], [0, 1000, 2000]]);
    }

    #[test]
    fn a_job_that_comes_late_begins_at_once() {
        let (mut pacing, now) = (Pacing::default(), Instant::now());
        pacing.note_run(Duration::from_secs(2), 4);
        pacing.reserve_beginning(now);
        let later = now + Duration::from_secs(1);
        assert_eq!(pacing.reserve_beginning(later), later);
    }
}
