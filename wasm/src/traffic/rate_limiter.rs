//! A token-bucket rate limiter that drops a flood of requests or console lines before any work is spent on them.

use std::collections::HashSet;

/// How many events may arrive at once.
const BURST: f64 = 1000.0;
/// How many events are allowed each second after a burst.
const RATE_PER_SECOND: f64 = 100.0;
/// Even dropping an event takes time. Once this many are dropped in one report, the stream is muted for `MUTE_MS`.
const MUTE_THRESHOLD: u64 = 2000;
const MUTE_MS: i64 = 3000;
const REPORT_MS: i64 = 1000;
const MAX_REMEMBERED: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    Network,
    Console,
}

impl Stream {
    pub const ALL: [Self; 2] = [Self::Network, Self::Console];
}

/// Limits one stream of one tab.
#[derive(Default)]
pub struct RateLimiter {
    spent: f64,
    last: i64,
    /// How many events were dropped since the last report, and when the first of them was.
    dropped: Option<(u64, i64)>,
    dropped_requests: HashSet<String>,
    muted_until: i64,
}

impl RateLimiter {
    pub fn admits(&mut self, now: i64) -> bool {
        self.spent = (self.spent - (now - self.last).abs() as f64 * RATE_PER_SECOND / 1000.0).max(0.0);
        self.last = now;
        if self.spent + 1.0 <= BURST {
            self.spent += 1.0;
            return true;
        }
        let (count, _) = self.dropped.get_or_insert((0, now));
        *count += 1;
        if *count >= MUTE_THRESHOLD {
            self.muted_until = now + MUTE_MS;
        }
        false
    }

    /// Like [`Self::admits`] for the events of a request. Only its first event counts, and the rest share that result.
    pub fn admits_part_of(&mut self, request_id: String, is_beginning: bool, now: i64) -> bool {
        if self.dropped_requests.contains(&request_id) {
            return false;
        }
        let is_admitted = !is_beginning || self.admits(now);
        if !is_admitted {
            if self.dropped_requests.len() == MAX_REMEMBERED {
                self.dropped_requests.clear();
            }
            self.dropped_requests.insert(request_id);
        }
        is_admitted
    }

    pub fn is_muted(&self, now: i64) -> bool {
        (1..=MUTE_MS).contains(&(self.muted_until - now))
    }

    pub fn is_busy(&self, now: i64) -> bool {
        self.dropped.is_some() || self.is_muted(now)
    }

    /// Returns how many events were dropped and since when. It reports at most once a second, unless `is_last` is set.
    pub fn take_report(&mut self, now: i64, is_last: bool) -> Option<(u64, i64)> {
        self.dropped.take_if(|(_, since)| is_last || !(0..REPORT_MS).contains(&(now - *since)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_that_is_not_admitted_is_counted() {
        let mut limiter = RateLimiter::default();
        let admitted = (0..1500).filter(|_| limiter.admits(10_000)).count();
        assert_eq!((admitted, limiter.take_report(10_500, false)), (1000, None));
        assert_eq!(limiter.take_report(11_000, false), Some((500, 10_000)));
        assert_eq!((0..5000).filter(|_| limiter.admits(11_000)).count(), 100);
        assert!(limiter.is_muted(11_000) && !limiter.is_muted(14_000));
    }
}
