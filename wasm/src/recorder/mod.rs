//! One recording, as a state machine: sensor messages, browser events and the time go in, events and orders come out.
//!
//! It does no I/O and can be serialised whole, which is how it outlives a killed worker.

mod describe;
mod documents;
mod forms;
mod keyboard;
mod navigation;
mod pointer;
mod settle;
mod tabs;
mod timeline;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, END_ID, Event, Payload, PrivacyRules, Redacted, Timestamp,
    payload::{Gap, Pause, PauseReason, SessionEnd, SessionStart, TabPage},
    wire::{RecordState, RecordStatus},
};

use self::{documents::Document, tabs::Tab, timeline::Timeline};
pub use self::{
    documents::{DocumentId, Source},
    navigation::{DownloadItem, Navigation},
    tabs::{TabId, TabInfo},
};
use crate::{
    secrets::{Known, Redactor},
    sensor::Order,
};

/// How long Record and Stop wait for a sensor's answer. An open `alert()` blocks one for good.
const SENSOR_WAIT_MS: i64 = 3000;

#[derive(Serialize, Deserialize)]
pub struct Recorder {
    session_id: String,
    task: String,
    started: i64,
    pause: Option<PauseSpan>,
    /// The length of the pauses before the last one.
    paused_ms: i64,
    /// The first page's fields have been read. Until then, its address may hold a secret that is not known yet.
    has_read_first_page: bool,
    stopping: Option<Stopping>,
    rules: PrivacyRules,
    known: Known,
    tabs: BTreeMap<TabId, Tab>,
    tabs_joined: u32,
    /// The tab in front, and the recorded tab that the trace last switched to.
    front: Option<TabId>,
    current: Option<TabId>,
    documents: BTreeMap<DocumentId, Document>,
    timeline: Timeline,
    #[serde(skip)]
    orders: Vec<(DocumentId, Order)>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct PauseSpan {
    reason: PauseReason,
    from: i64,
    until: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct Stopping {
    since: i64,
    /// The sensors that have yet to answer.
    awaited: BTreeSet<DocumentId>,
}

impl Recorder {
    /// Begins a recording in `front`, the tab that the person is looking at.
    pub fn start(
        session_id: String,
        start: SessionStart,
        rules: PrivacyRules,
        tabs: &[TabInfo],
        front: Option<TabId>,
        now: i64,
    ) -> Self {
        let mut recorder = Self {
            session_id,
            task: start.task.clone(),
            started: now,
            pause: None,
            paused_ms: 0,
            has_read_first_page: false,
            stopping: None,
            rules,
            known: Known::default(),
            tabs: tabs.iter().map(|info| (info.id, Tab::already_open(info))).collect(),
            tabs_joined: 0,
            front,
            current: None,
            documents: BTreeMap::new(),
            timeline: Timeline::default(),
            orders: Vec::new(),
        };
        recorder.timeline.add_fact(now, Actor::Human, None, Payload::SessionStart(start));
        if let Some(tab) = front {
            recorder.begin_in(tab, now);
        }
        recorder
    }

    pub fn session_id(&self) -> &str {
        &self.session_id
    }

    pub fn status(&self, now: i64) -> RecordStatus {
        let last_pause = self.pause.map_or(0, |pause| pause.until.unwrap_or(now) - pause.from);
        RecordStatus {
            state: if self.pause_reason().is_some() { RecordState::Paused } else { RecordState::Recording },
            session_id: Some(self.session_id.clone()),
            task: Some(self.redactor().text(&self.task)),
            started_at: Some(Timestamp(self.started)),
            elapsed_ms: (now - self.started - self.paused_ms - last_pause).max(0).unsigned_abs(),
            events: self.timeline.count(),
            pause_reason: self.pause_reason(),
        }
    }

    pub fn pause_reason(&self) -> Option<PauseReason> {
        self.pause.filter(|pause| pause.until.is_none()).map(|pause| pause.reason)
    }

    pub fn pause(&mut self, reason: PauseReason, now: i64) {
        if self.pause_reason().is_some() {
            return;
        }
        self.paused_ms += self.pause.and_then(|pause| Some(pause.until? - pause.from)).unwrap_or(0);
        self.pause = Some(PauseSpan { reason, from: now, until: None });
        self.hurry(now);
        let actor = if reason == PauseReason::User { Actor::Human } else { Actor::Page };
        self.timeline.add_fact(now, actor, None, Payload::Pause(Pause { reason }));
    }

    pub fn resume(&mut self, now: i64) {
        let Some(pause) = self.pause.as_mut().filter(|pause| pause.until.is_none()) else { return };
        pause.until = Some(now);
        let tab = self.current.and_then(|tab| self.recorded(tab));
        let (number, url) = (tab.and_then(|tab| tab.number), tab.map(|tab| tab.url.clone()));
        self.timeline.add_fact(now, Actor::Human, number, Payload::Resume(TabPage { url }));
        // The sensors then report afresh what they reported in vain during the pause.
        self.configure_where(|_| true);
    }

    /// Whether something that happened at `ts` belongs in the trace. It may be reported after Pause or Stop.
    fn is_on_at(&self, ts: i64) -> bool {
        self.pause.is_none_or(|pause| ts <= pause.from || pause.until.is_some_and(|until| ts >= until))
            && self.stopping.as_ref().is_none_or(|stopping| ts <= stopping.since)
    }

    pub fn set_rules(&mut self, rules: PrivacyRules) {
        self.rules = rules;
        self.configure_where(|_| true);
    }

    /// Asks every sensor of a recorded tab for its last input. `is_drained` tells when they have answered.
    pub fn begin_stop(&mut self, now: i64) {
        if self.stopping.is_some() {
            return;
        }
        let is_recorded = |document: &Document| document.connected && self.recorded(document.source.tab).is_some();
        let awaited: BTreeSet<_> =
            self.documents.iter().filter(|(_, d)| is_recorded(d)).map(|(id, _)| id.clone()).collect();
        self.orders.extend(awaited.iter().map(|id| (id.clone(), Order::Probe { asked: now })));
        self.stopping = Some(Stopping { since: now, awaited });
        self.hurry(now);
    }

    pub fn is_drained(&self, now: i64) -> bool {
        self.stopping
            .as_ref()
            .is_some_and(|stop| stop.awaited.is_empty() || !(0..SENSOR_WAIT_MS).contains(&(now - stop.since)))
    }

    /// Gives all that is left, and the end.
    pub fn finish(mut self, now: i64) -> Vec<Redacted<Event>> {
        self.conclude_all();
        let mut events = self.release(self.timeline.len());
        // During a pause nobody saw whether a wall went away.
        let tab = self.current.and_then(|tab| self.recorded(tab)).filter(|_| self.pause_reason().is_none());
        let wall = tab.and_then(|tab| tab.antibot.blocked_by());
        let reason = wall.map_or_else(|| "user_stop".to_owned(), |vendor| format!("antibot_blocked_{vendor}"));
        let end = Payload::SessionEnd(SessionEnd::completed(&reason));
        let ts = Timestamp(now.max(self.timeline.latest()));
        let event =
            Event { seq: self.timeline.count() + 1, ..Event::new(&self.session_id, END_ID, ts, Actor::Human, &end) };
        events.push(self.redactor().event(event));
        events
    }

    /// The events that nothing can change any more.
    pub fn take_ready(&mut self, now: i64) -> Vec<Redacted<Event>> {
        let most = if self.is_opening(now) {
            usize::from(self.timeline.count() == self.timeline.len() as u64)
        } else {
            usize::MAX
        };
        self.release(self.timeline.ready(now).min(most))
    }

    /// The events that are still open, as they would stand if the browser ended now.
    pub fn drafts(&self, now: i64) -> Vec<Redacted<Event>> {
        self.timeline.drafts(now).filter(|_| !self.is_opening(now)).map(|entry| self.redact(entry, 0)).collect()
    }

    /// Whether all but the `session_start` is still held back.
    fn is_opening(&self, now: i64) -> bool {
        !self.has_read_first_page && (0..SENSOR_WAIT_MS).contains(&(now - self.started))
    }

    pub fn take_orders(&mut self) -> Vec<(DocumentId, Order)> {
        std::mem::take(&mut self.orders)
    }

    fn release(&mut self, count: usize) -> Vec<Redacted<Event>> {
        self.timeline.release(count).iter().map(|(seq, entry)| self.redact(entry, *seq)).collect()
    }

    fn redact(&self, entry: &timeline::Entry, seq: u64) -> Redacted<Event> {
        self.redactor().event(Event { seq, ..entry.to_event(&self.session_id, self.started) })
    }

    fn redactor(&self) -> Redactor<'_> {
        Redactor { known: &self.known, rules: &self.rules }
    }

    fn gap(&mut self, tab: TabId, ts: i64, cause: &str, detail: &str, lost: Option<u64>) {
        let Some(number) = self.recorded(tab).and_then(|tab| tab.number).filter(|_| self.is_on_at(ts)) else { return };
        let gap = Gap { cause: cause.into(), detail: detail.into(), lost };
        self.timeline.add_fact(ts, Actor::Page, Some(number), Payload::Gap(gap));
    }
}
