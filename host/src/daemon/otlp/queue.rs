//! The recordings that wait to be sent. The list is in a file, so that the next daemon sends what this one could not.
//! It holds only ids: the spans are made from the store when they are sent.

use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tabtrace_schema::Timestamp;

use crate::base::{
    error::Result,
    files::{remove, write_atomically},
    home::Home,
};

const FILE: &str = "otlp.json";
const MAX_WAITING: usize = 1000;
const MAX_ABANDONED: usize = 20;
const DAY_MS: i64 = 24 * 3_600_000;
/// How long a recording is tried.
const PATIENCE_MS: i64 = DAY_MS;
/// How long `doctor` reports a recording that was given up.
const REPORTED_MS: i64 = 7 * DAY_MS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Queue {
    pub waiting: Vec<Waiting>,
    /// Why the latest attempt failed, as long as recordings are waiting.
    pub failure: Option<String>,
    /// The latest recordings that were given up.
    abandoned: Vec<Abandoned>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub session_id: String,
    since: Timestamp,
    /// Whether the browser is known to have delivered every purge. If not, the recording's texts are not sent.
    pub is_purged: bool,
    /// The browser has been asked about its purges, and has not answered yet.
    #[serde(skip)]
    pub is_held: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Abandoned {
    pub session_id: String,
    pub cause: String,
    at: Timestamp,
}

pub fn now() -> Timestamp {
    Timestamp(jiff::Timestamp::now().as_millisecond())
}

impl Queue {
    pub fn load(home: &Home) -> Self {
        let read = match fs::read(home.path().join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Self::default(),
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        read.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot read {FILE}, so the runs that it lists will not be sent");
            Self::default()
        })
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let path = home.path().join(FILE);
        if *self == Self::default() {
            return remove(&path).map(drop);
        }
        write_atomically(&path, json!(self).to_string().as_bytes(), 0o600)
    }

    pub fn add(&mut self, session_id: &str, is_purged: bool, is_held: bool, now: Timestamp) {
        self.waiting.retain(|waiting| waiting.session_id != session_id);
        self.waiting.push(Waiting { session_id: session_id.into(), since: now, is_purged, is_held });
        if self.waiting.len() > MAX_WAITING
            && let Some(oldest) = self.waiting.iter().min_by_key(|waiting| waiting.since).cloned()
        {
            self.abandon(&oldest, format!("over {MAX_WAITING} recordings were waiting"), now);
        }
    }

    pub fn release(&mut self, session_id: &str, is_purged: bool) {
        if let Some(waiting) = self.waiting.iter_mut().find(|waiting| waiting.session_id == session_id) {
            (waiting.is_purged, waiting.is_held) = (is_purged, false);
        }
    }

    pub fn next(&self) -> Option<Waiting> {
        self.waiting.iter().find(|waiting| !waiting.is_held).cloned()
    }

    /// Returns false, and removes nothing, if the recording has been added anew since `done` was taken.
    pub fn remove(&mut self, done: &Waiting) -> bool {
        let count = self.waiting.len();
        self.waiting.retain(|waiting| waiting != done);
        if self.waiting.is_empty() {
            self.failure = None;
        }
        self.waiting.len() < count
    }

    /// Moves the recording to the back, so that one which is always refused does not hold up the others.
    pub fn postpone(&mut self, failed: &Waiting, cause: String, now: Timestamp) {
        if now.0.saturating_sub(failed.since.0) > PATIENCE_MS {
            return self.abandon(failed, cause, now);
        }
        if self.remove(failed) {
            self.waiting.push(failed.clone());
        }
        self.failure = Some(cause);
    }

    pub fn abandon(&mut self, failed: &Waiting, cause: String, now: Timestamp) {
        tracing::warn!(session = failed.session_id, cause, "gave up sending a recording to the OTLP endpoint");
        self.remove(failed);
        self.abandoned.insert(0, Abandoned { session_id: failed.session_id.clone(), cause, at: now });
        self.abandoned.truncate(MAX_ABANDONED);
    }

    /// The latest comes first.
    pub fn recently_abandoned(&self) -> impl Iterator<Item = &Abandoned> {
        self.abandoned.iter().filter(|abandoned| now().0.saturating_sub(abandoned.at.0) < REPORTED_MS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(queue: &Queue) -> Vec<&str> {
        queue.waiting.iter().map(|waiting| waiting.session_id.as_str()).collect()
    }

    #[test]
    fn a_failed_recording_goes_to_the_back_and_is_given_up_after_a_day() {
        let (mut queue, start) = (Queue::default(), now());
        queue.add("a", true, false, start);
        queue.add("b", true, false, start);
        queue.postpone(&queue.next().unwrap(), "503".into(), Timestamp(start.0 + PATIENCE_MS));
        assert_eq!((ids(&queue), queue.failure.as_deref()), (vec!["b", "a"], Some("503")));
        queue.postpone(&queue.next().unwrap(), "502".into(), Timestamp(start.0 + PATIENCE_MS + 1));
        assert_eq!(ids(&queue), ["a"]);
        assert_eq!(queue.recently_abandoned().map(|lost| lost.cause.as_str()).collect::<Vec<_>>(), ["502"]);
    }

    #[test]
    fn a_full_queue_gives_up_its_oldest() {
        let (mut queue, start) = (Queue::default(), now());
        (0..=MAX_WAITING).for_each(|n| queue.add(&n.to_string(), true, false, Timestamp(start.0 + n as i64)));
        assert_eq!((queue.waiting.len(), ids(&queue)[0]), (MAX_WAITING, "1"));
        assert_eq!(queue.recently_abandoned().next().unwrap().session_id, "0");
    }

    #[test]
    fn a_recording_that_ends_again_while_it_is_sent_is_sent_again() {
        let mut queue = Queue::default();
        queue.add("a", false, false, Timestamp(1));
        let sent = queue.next().unwrap();
        queue.add("a", false, true, Timestamp(2));
        assert!(!queue.remove(&sent));
        assert_eq!(queue.next(), None);
        queue.release("a", true);
        assert!(queue.next().unwrap().is_purged);
    }
}
