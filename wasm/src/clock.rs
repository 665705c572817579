//! The recording's clock, which never goes backwards. If the system clock is set back, this clock keeps going and is
//! ahead of the system clock from then on.

use std::cell::Cell;

use serde::{Deserialize, Deserializer};

/// A smaller change is ordinary drift between the system clock and the monotonic clock.
const JUMP_MS: i64 = 1000;

thread_local!(static CLOCK: Cell<Clock> = Cell::default());

#[derive(Clone, Copy, Default)]
pub struct Clock {
    /// The system clock minus the monotonic clock, at the last reading.
    drift: Option<i64>,
    /// How far this clock is ahead of the system clock: now, and before the last jump.
    ahead: [i64; 2],
    last: i64,
}

impl Clock {
    pub fn with<T>(act: impl FnOnce(&mut Self) -> T) -> T {
        let mut clock = CLOCK.get();
        let outcome = act(&mut clock);
        CLOCK.set(clock);
        outcome
    }

    /// Returns the current time. A forward jump of the system clock first cancels the lead, and the remainder counts as
    /// elapsed time, as after a sleep.
    pub fn read(&mut self, system: i64, monotonic: i64) -> i64 {
        let drift = system - monotonic;
        let jump = drift - self.drift.replace(drift).unwrap_or(drift);
        if jump.abs() > JUMP_MS {
            self.ahead = [(self.ahead[0] - jump).max(0), self.ahead[0]];
        }
        self.last = system + self.ahead[0];
        self.last
    }

    /// Moves the clock forward by `behind`. A restarted worker has lost its lead, and knows only the last time that its
    /// recording reached.
    pub fn catch_up(&mut self, behind: i64) {
        if behind > JUMP_MS {
            self.ahead = [self.ahead[0] + behind, self.ahead[0]];
            self.last += behind;
        }
    }

    /// Converts a recent system timestamp, from before or after the last jump, to this clock's time.
    pub fn recording_time(&self, system: i64) -> i64 {
        let [now, before] = self.ahead.map(|ahead| system + ahead);
        if now.abs_diff(self.last) <= before.abs_diff(self.last) { now } else { before }
    }

    /// Converts a time on this clock to the system clock's time.
    pub fn system_time(&self, own: i64) -> i64 {
        own - self.ahead[0]
    }
}

/// Deserialises a system timestamp in milliseconds, and converts it to the recording's clock.
pub fn millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    i64::deserialize(deserializer).map(own)
}

pub fn optional_millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    Ok(Option::deserialize(deserializer)?.map(own))
}

pub fn fractional_millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    f64::deserialize(deserializer).map(|ts| ts + lead_at(ts))
}

pub fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    f64::deserialize(deserializer).map(|ts| ts + lead_at(ts * 1000.0) / 1000.0)
}

fn own(system: i64) -> i64 {
    // Read the clock first, in case it has jumped since the last reading.
    #[cfg(target_arch = "wasm32")]
    crate::platform::now();
    CLOCK.get().recording_time(system)
}

fn lead_at(system: f64) -> f64 {
    (own(system as i64) - system as i64) as f64
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_never_goes_back_and_knows_stamps_from_both_sides_of_a_jump(
            moves in prop::collection::vec((0..400i64, prop_oneof![Just(0i64), -9_000_000..-2000i64, 2000..9_000_000i64]), 1..20),
        ) {
            let (mut clock, mut system, mut monotonic) = (Clock::default(), 1_800_000_000_000, 0);
            let mut last = clock.read(system, monotonic);
            for (passed, jump) in moves {
                let earlier = system;
                (system, monotonic) = (system + passed + jump, monotonic + passed);
                let now = clock.read(system, monotonic);
                prop_assert!(now >= last + passed && now >= system);
                prop_assert_eq!((clock.recording_time(system), clock.system_time(now)), (now, system));
                if jump < 0 {
                    prop_assert_eq!((clock.recording_time(earlier), now), (last, last + passed));
                }
                last = now;
            }
        }
    }
}
