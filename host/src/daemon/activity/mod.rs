//! An in-memory ring buffer of recently stored events from all recordings, each with an increasing id. Nothing here
//! changes a trace.
//!
//! The buffer has three kinds of reader. `GET /events` follows every event. The `activity` commands read the *polling
//! view*, which has only the types in [`ActivityType`] (see `entry`) and can be turned off or cleared. `pages console`
//! reads the console messages of one tab.

mod entry;

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabtrace_schema::{Event, Timestamp};

pub use self::entry::{ActivityEntry, ActivityType};
use crate::store::video::summary::ConsoleLog;

const MAX_EVENTS: usize = 10_000;
const MAX_BYTES: usize = 8_000_000;
/// How many events a follower takes at a time. This bounds the memory that a stalled follower can hold.
const BATCH: usize = 64;

#[derive(Default)]
pub struct Activity(Mutex<RingBuffer>);

#[derive(Default)]
struct RingBuffer {
    events: VecDeque<BufferedEvent>,
    bytes: usize,
    /// The most recently assigned id.
    watermark: u64,
    /// The id of the newest evicted event. The next field is the same, but counts only events in the polling view.
    dropped_through: u64,
    polled_dropped_through: u64,
    settings: Settings,
    /// The browsers seen so far, by profile and pid, so that a reconnecting worker is not mistaken for a newly started
    /// browser.
    browsers: HashSet<(String, Option<u32>)>,
}

/// The polling view and the console are cleared separately, so each event records which of them still include it.
struct BufferedEvent {
    event: Arc<StoredEvent>,
    is_polled: bool,
    is_in_console: bool,
}

/// A stored trace line, with the fields that readers filter by.
#[derive(Clone)]
pub struct StoredEvent {
    pub id: u64,
    pub profile: String,
    pub session_id: String,
    pub tab: Option<u32>,
    pub ts: Timestamp,
    /// The event's `type` in the trace.
    pub kind: String,
    pub activity: Option<ActivityType>,
    pub is_console_error: bool,
    pub line: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// Whether new events are added to the polling view.
    pub enabled: bool,
    /// Whether `enabled` is turned on whenever a browser starts.
    pub auto_start: bool,
    pub capture_network_bodies: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { enabled: true, auto_start: true, capture_network_bodies: false }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActivityState {
    #[serde(flatten)]
    pub settings: Settings,
    pub entry_count: usize,
    pub watermark: u64,
}

/// The events that follow a given id.
pub struct EventBatch {
    pub events: Vec<Arc<StoredEvent>>,
    /// The id to pass as `since` in the next read.
    pub through: u64,
    /// How many ids were evicted from the buffer before they were read.
    pub dropped: u64,
}

impl Activity {
    /// Adds newly stored lines. Call this in the same `SharedStore::with` call that stored them, so that they cannot be
    /// added after a purge has removed them from the store.
    pub fn add(&self, profile: &str, session_id: &str, lines: &[String]) {
        #[derive(Deserialize)]
        struct Head {
            ts: Timestamp,
            r#type: String,
            tab: Option<u32>,
            data: Data,
        }
        #[derive(Deserialize)]
        struct Data {
            #[serde(default)]
            level: Value,
        }

        let mut buffer = self.buffer();
        for line in lines {
            let Ok(Head { ts, r#type: kind, tab, data }) = serde_json::from_str(line) else { continue };
            let activity = ActivityType::of(&kind);
            let is_console_error = activity == Some(ActivityType::Console) && data.level == "error";
            let (id, profile, session_id, line) =
                (buffer.watermark + 1, profile.into(), session_id.into(), line.clone());
            buffer.push(StoredEvent { id, profile, session_id, tab, ts, kind, activity, is_console_error, line });
        }
    }

    /// Removes the events of a recording that was deleted or redacted.
    pub fn purge(&self, session_id: &str) {
        let mut buffer = self.buffer();
        buffer.events.retain(|buffered| buffered.event.session_id != session_id);
        buffer.bytes = buffer.events.iter().map(|buffered| buffered.event.line.len()).sum();
    }

    /// Replaces the data of some of a recording's events. `replacements` is keyed by the event's id in the trace.
    pub fn replace(&self, session_id: &str, replacements: &HashMap<String, Event>) {
        let mut buffer = self.buffer();
        for buffered in buffer.events.iter_mut().filter(|buffered| buffered.event.session_id == session_id) {
            let Ok(event) = serde_json::from_str::<Event>(&buffered.event.line) else { continue };
            if let Some(replacement) = replacements.get(&event.id) {
                Arc::make_mut(&mut buffered.event).line = Event { data: replacement.data.clone(), ..event }.to_line();
            }
        }
        buffer.bytes = buffer.events.iter().map(|buffered| buffered.event.line.len()).sum();
    }

    /// Returns the id after which a follower starts reading. Without `since`, the follower gets only future events.
    pub fn resume_from(&self, since: Option<u64>) -> u64 {
        let buffer = self.buffer();
        since.map_or(buffer.watermark, |since| buffer.valid_since(since))
    }

    /// Returns the next few events of any type.
    pub fn events_after(&self, since: u64) -> EventBatch {
        let buffer = self.buffer();
        let events: Vec<_> = buffer.after(since).take(BATCH).map(|buffered| buffered.event.clone()).collect();
        let through = events.last().map_or(buffer.watermark, |event| event.id);
        EventBatch { events, through, dropped: buffer.dropped_through.saturating_sub(since) }
    }

    /// Reads the polling view, for one profile or for all of them.
    pub fn poll(&self, since: u64, profile: Option<&str>) -> EventBatch {
        let buffer = self.buffer();
        let since = buffer.valid_since(since);
        let is_wanted = |buffered: &&BufferedEvent| {
            buffered.is_polled && profile.is_none_or(|profile| buffered.event.profile == profile)
        };
        let events = buffer.after(since).filter(is_wanted).map(|buffered| buffered.event.clone()).collect();
        EventBatch { events, through: buffer.watermark, dropped: buffer.polled_dropped_through.saturating_sub(since) }
    }

    /// Empties the polling view. Ids are not reset, so the watermarks that callers hold stay valid.
    pub fn clear(&self) {
        let mut buffer = self.buffer();
        buffer.events.iter_mut().for_each(|buffered| buffered.is_polled = false);
        buffer.polled_dropped_through = 0;
    }

    /// Returns a tab's console messages and page errors. Stopping or clearing the polling view does not affect them.
    pub fn console(&self, session_id: &str, tab: u32) -> Vec<ConsoleLog> {
        let events: Vec<_> = self.buffer().console(session_id, tab).map(|buffered| buffered.event.clone()).collect();
        events.iter().filter_map(|event| ConsoleLog::of(&serde_json::from_str(&event.line).ok()?)).collect()
    }

    pub fn clear_console(&self, session_id: &str, tab: u32) {
        self.buffer().console(session_id, tab).for_each(|buffered| buffered.is_in_console = false);
    }

    pub fn captures_bodies(&self) -> bool {
        self.buffer().settings.capture_network_bodies
    }

    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.buffer().settings);
    }

    pub fn state(&self) -> ActivityState {
        let buffer = self.buffer();
        let entry_count = buffer.events.iter().filter(|buffered| buffered.is_polled).count();
        ActivityState { settings: buffer.settings, entry_count, watermark: buffer.watermark }
    }

    pub fn note_browser(&self, profile: &str, pid: Option<u32>) {
        let mut buffer = self.buffer();
        if buffer.browsers.insert((profile.into(), pid)) && buffer.settings.auto_start {
            buffer.settings.enabled = true;
        }
    }

    fn buffer(&self) -> MutexGuard<'_, RingBuffer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl RingBuffer {
    fn push(&mut self, event: StoredEvent) {
        self.watermark = event.id;
        self.bytes += event.line.len();
        let is_polled = self.settings.enabled && event.activity.is_some();
        let is_in_console = matches!(event.activity, Some(ActivityType::Console | ActivityType::PageError));
        self.events.push_back(BufferedEvent { event: Arc::new(event), is_polled, is_in_console });
        while (self.events.len() > MAX_EVENTS || self.bytes > MAX_BYTES)
            && let Some(BufferedEvent { event, is_polled, .. }) = self.events.pop_front()
        {
            self.bytes -= event.line.len();
            self.dropped_through = event.id;
            if is_polled {
                self.polled_dropped_through = event.id;
            }
        }
    }

    /// An id that was never assigned must come from an earlier daemon, so its reader starts from the beginning.
    fn valid_since(&self, id: u64) -> u64 {
        if id > self.watermark { 0 } else { id }
    }

    fn after(&self, id: u64) -> impl Iterator<Item = &BufferedEvent> {
        self.events.range(self.events.partition_point(|buffered| buffered.event.id <= id)..)
    }

    fn console(&mut self, session_id: &str, tab: u32) -> impl Iterator<Item = &mut BufferedEvent> {
        let is_from_tab = move |event: &StoredEvent| event.session_id == session_id && event.tab == Some(tab);
        self.events.iter_mut().filter(move |buffered| buffered.is_in_console && is_from_tab(&buffered.event))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn logged(tab: u32, text: &str) -> String {
        let data = json!({ "level": "log", "text": text });
        let event = json!({
            "v": 1, "session_id": "s", "id": "e", "seq": 1, "ts": Timestamp(0), "type": "console", "actor": "page",
            "tab": tab, "data": data,
        });
        event.to_string()
    }

    #[test]
    fn the_oldest_make_room_by_number_and_by_size() {
        for (text, added, kept) in [(String::new(), MAX_EVENTS + 5, MAX_EVENTS), ("x".repeat(1_000_000), 12, 7)] {
            let activity = Activity::default();
            activity.add("p", "s", &vec![logged(1, &text); added]);
            let all = activity.poll(0, None);
            assert_eq!((all.events.len(), all.dropped, all.through), (kept, 5, added as u64));
            assert_eq!(activity.poll(5, None).dropped, 0);
            assert_eq!(activity.events_after(3).dropped, 2);
        }
    }

    #[test]
    fn a_console_is_cleared_apart_from_other_tabs_and_from_the_polling_view() {
        let activity = Activity::default();
        let texts = |tab| activity.console("s", tab).into_iter().map(|line| line.text).collect::<Vec<_>>();
        activity.add("p", "s", &[logged(1, "one"), logged(2, "two")]);
        activity.clear_console("s", 1);
        assert_eq!(activity.state().entry_count, 2);
        activity.clear();
        activity.configure(|settings| settings.enabled = false);
        activity.add("p", "s", &[logged(1, "three")]);
        assert_eq!([texts(1), texts(2)], [["three"], ["two"]]);
        assert!(activity.console("other", 1).is_empty());
    }

    #[test]
    fn only_a_new_browser_starts_a_stopped_view() {
        let activity = Activity::default();
        activity.note_browser("p", Some(1));
        for (auto_start, pid, starts) in [(true, 1, false), (false, 2, false), (true, 3, true)] {
            activity.configure(|settings| (settings.enabled, settings.auto_start) = (false, auto_start));
            activity.note_browser("p", Some(pid));
            assert_eq!(activity.state().settings.enabled, starts);
        }
    }
}
