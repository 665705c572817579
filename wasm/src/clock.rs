//! A recording's time, which goes on when the system's clock is set back. It is then ahead of that clock.

use std::cell::Cell;

use serde::{Deserialize, Deserializer};

/// Anything less is the two clocks' ordinary disagreement.
const JUMP_MS: i64 = 1000;

thread_local!(static CLOCK: Cell<Clock> = Cell::default());

#[derive(Clone, Copy, Default)]
pub struct Clock {
    /// The system's clock less one that is never set, at the last reading.
    drift: Option<i64>,
    /// How far ahead it is, and was before the last jump.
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

    /// A jump forward uses up the lead. The rest of it counts, as a sleep does.
    pub fn read(&mut self, system: i64, monotonic: i64) -> i64 {
        let drift = system - monotonic;
        let jump = drift - self.drift.replace(drift).unwrap_or(drift);
        if jump.abs() > JUMP_MS {
            self.ahead = [(self.ahead[0] - jump).max(0), self.ahead[0]];
        }
        self.last = system + self.ahead[0];
        self.last
    }

    /// For a worker that has started again, and knows only how far its recording had come.
    pub fn catch_up(&mut self, behind: i64) {
        if behind > JUMP_MS {
            (self.ahead, self.last) = ([self.ahead[0] + behind, self.ahead[0]], self.last + behind);
        }
    }

    /// From a recent reading of the system's clock, which may have been taken on either side of the last jump.
    pub fn own(&self, system: i64) -> i64 {
        let [now, before] = self.ahead.map(|ahead| system + ahead);
        if now.abs_diff(self.last) <= before.abs_diff(self.last) { now } else { before }
    }

    pub fn system(&self, own: i64) -> i64 {
        own - self.ahead[0]
    }
}

/// For a field with the system's time in milliseconds.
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
    // The stamp may be the first thing after a jump.
    #[cfg(target_arch = "wasm32")]
    crate::chrome::now();
    CLOCK.get().own(system)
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
                prop_assert_eq!((clock.own(system), clock.system(now)), (now, system));
                if jump < 0 {
                    prop_assert_eq!((clock.own(earlier), now), (last, last + passed));
                }
                last = now;
            }
        }
    }
}
