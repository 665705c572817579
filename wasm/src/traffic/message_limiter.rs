//! Limits the messages of a tab's WebSockets and event streams, which some pages get by the hundred for hours.

use std::collections::HashMap;

use super::{Message, RateLimiter};

const WINDOW_MS: i64 = 60_000;
/// How many messages of one connection are kept in a window. A busy connection leaves room for the others.
const MAX_PER_WINDOW: u32 = 200;
/// How many more are kept if they report an error.
const MAX_ERRORS_BEYOND: u32 = 20;
const MAX_CONNECTIONS: usize = 200;
/// A steady flood leaves one gap in this time.
const REPORT_MS: i64 = 10_000;

#[derive(Default)]
pub struct MessageLimiter {
    rate: RateLimiter,
    searches: RateLimiter,
    window_began: i64,
    counts: HashMap<String, u32>,
    /// How many messages were dropped since the last report, and when the first of them was.
    dropped: Option<(u64, i64)>,
}

impl MessageLimiter {
    /// Returns the message if it is within the limits. It is read only if that may be so.
    pub fn admit(&mut self, connection: &str, now: i64, read: impl FnOnce() -> Message) -> Option<Message> {
        let message = self.within_limits(connection, now, read);
        if message.is_none() {
            self.dropped.get_or_insert((0, now)).0 += 1;
        }
        message
    }

    fn within_limits(&mut self, connection: &str, now: i64, read: impl FnOnce() -> Message) -> Option<Message> {
        if !(0..WINDOW_MS).contains(&(now - self.window_began)) || self.counts.len() > MAX_CONNECTIONS {
            self.window_began = now;
            self.counts.clear();
        }
        let count = self.counts.entry(connection.into()).or_default();
        // What is only searched for errors must not use up the rate of the other connections.
        let is_within_rate = if *count < MAX_PER_WINDOW { self.rate.admits(now) } else { self.searches.admits(now) };
        if !is_within_rate || *count >= MAX_PER_WINDOW + MAX_ERRORS_BEYOND {
            return None;
        }
        let message = Some(read()).filter(|message| *count < MAX_PER_WINDOW || message.reports_error)?;
        *count += 1;
        Some(message)
    }

    /// Returns how many messages were dropped and since when, if a report is due or this `is_last`.
    pub fn take_report(&mut self, now: i64, is_last: bool) -> Option<(u64, i64)> {
        self.dropped.take_if(|(_, since)| is_last || !(0..REPORT_MS).contains(&(now - *since)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(limiter: &mut MessageLimiter, connection: &str, text: &str, count: usize, now: i64) -> usize {
        (0..count)
            .filter_map(|_| limiter.admit(connection, now, || Message::of_socket(Some(text.into()), false)))
            .count()
    }

    #[test]
    fn a_busy_connection_leaves_room_for_its_errors_and_for_other_connections() {
        let (limiter, now) = (&mut MessageLimiter::default(), 100_000);
        assert_eq!(admitted(limiter, "prices", "tick", 500, now), 200);
        assert_eq!(admitted(limiter, "prices", r#"{"ok":false}"#, 30, now), 20);
        assert_eq!(admitted(limiter, "prices", "tick", 5000, now), 0);
        assert_eq!(admitted(limiter, "chat", "hello", 3, now), 3);
        assert_eq!(limiter.take_report(now + 5000, false), None);
        assert_eq!(limiter.take_report(now + REPORT_MS, false), Some((5310, now)));
        assert_eq!(admitted(limiter, "prices", "tick", 500, now + WINDOW_MS), 200);
    }

    #[test]
    fn many_connections_share_one_rate() {
        let limiter = &mut MessageLimiter::default();
        let kept: usize = (0..5000).map(|number| admitted(limiter, &number.to_string(), "tick", 1, 100_000)).sum();
        assert_eq!(kept, 1000);
        assert!(limiter.counts.len() <= MAX_CONNECTIONS + 1);
    }
}
