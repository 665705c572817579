//! One recording, as a state machine. Sensor messages, browser events and the time go in. Trace events and orders for
//! the sensors come out.
//!
//! The recorder does no I/O and can be serialised as a whole, which is how it survives a killed worker. A video needs
//! the same knowledge of tabs and secrets, so for a video without a recording the recorder runs "untraced", and gives
//! only console events.
//!
//! An event is "released" when it can no longer change and is handed to the worker. A "caller" is a program that drives
//! the browser, through commands or as a CDP client.

mod buffering;
mod causes;
mod client_actions;
mod client_steps;
mod commands;
mod debugger_events;
mod documents;
mod evidence;
mod fields;
mod forms;
mod held_details;
mod held_limits;
mod held_traffic;
mod hover;
mod keyboard;
mod keypad;
mod late_secrets;
mod list_marks;
mod masks;
mod navigation;
mod pictures;
mod pointer;
mod runs;
mod settle;
mod stream_messages;
mod tab_transfer;
mod tabs;
mod targets;
mod timeline;
mod widgets;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, END_ID, EndReason, Event, Payload, PrivacyRules, Redacted, Timestamp,
    payload::{Gap, Pause, PauseReason, SessionEnd, SessionStart, TabPage},
    wire::{CaptureOptions, RecordState, RecordStatus},
};

use self::{
    buffering::BufferScope, commands::RunningCommand, documents::Document, evidence::Watch, held_traffic::HeldItem,
    tabs::Tab, timeline::Timeline,
};
pub use self::{
    client_actions::ClientAction,
    commands::LiveDocument,
    documents::{DocumentId, SensorLocation},
    held_limits::HeldAmount,
    late_secrets::{ExposedScreen, LateSecrets},
    masks::Masks,
    navigation::{DownloadItem, Navigation, is_debuggable},
    pictures::ScreenshotSlot,
    tabs::{TabId, TabInfo},
    timeline::StepAction,
};
use crate::{
    secrets::{KnownSecrets, Redactor},
    sensor::Order,
};

/// The timeout for a sensor's answer at Record and Stop. An open `alert()` blocks a sensor indefinitely.
const SENSOR_WAIT_MS: i64 = 3000;
/// Stop waits longer while the browser is still delivering a flood of traffic, up to this limit.
const FLOOD_WAIT_MS: i64 = 20_000;

/// The settings of a traced recording.
pub struct Session {
    pub id: String,
    pub start: SessionStart,
    pub extras: CaptureOptions,
    /// A command started the recording, because none was running.
    pub is_automatic: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Recorder {
    is_traced: bool,
    is_automatic: bool,
    /// Only the tabs that callers drive are recorded.
    is_scoped: bool,
    /// Set while the events go to the rolling buffer.
    buffer: Option<BufferScope>,
    /// When this worker took over from one that was killed.
    #[serde(skip)]
    restarted: i64,
    /// Who gave the last command.
    last_caller: Option<Actor>,
    running: Vec<RunningCommand>,
    /// Callers have asked for the bodies of responses in their tabs.
    pub wants_bodies: bool,
    /// The origins that callers have been granted, if their recording needs grants. No other origin is recorded.
    pub reach: Option<BTreeSet<String>>,
    /// The outcome that the daemon has set, which replaces the default `session_end`.
    pub ending: Option<SessionEnd>,
    extras: CaptureOptions,
    session_id: String,
    task: String,
    /// The browser's name and major version, as in the trace's `session_start`.
    #[serde(default)]
    browser: String,
    started: i64,
    pause: Option<PauseSpan>,
    /// The total length of the pauses before the last one.
    paused_ms: i64,
    /// The first page's fields have been read. Until then, its URL may hold a secret that is not known yet.
    has_read_first_page: bool,
    stopping: Option<Stopping>,
    rules: PrivacyRules,
    known: KnownSecrets,
    #[serde(default)]
    late: LateSecrets,
    #[serde(with = "crate::numbered_map")]
    tabs: BTreeMap<TabId, Tab>,
    tabs_joined: u32,
    /// The tab that the user is looking at.
    front: Option<TabId>,
    /// The one that they looked at before.
    #[serde(skip)]
    previous_front: Option<TabId>,
    /// The recorded tab that the trace last switched to.
    current: Option<TabId>,
    documents: BTreeMap<DocumentId, Document>,
    timeline: Timeline,
    #[serde(default)]
    watch: Watch,
    held: Vec<HeldItem>,
    #[serde(skip)]
    shared_held_limit: Option<HeldAmount>,
    /// For each tab, how many items were dropped because `held` was full.
    #[serde(with = "crate::numbered_map")]
    overflow: BTreeMap<TabId, u64>,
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
    waits_from: i64,
    /// The sensors that have yet to answer.
    awaited: BTreeSet<DocumentId>,
}

impl Recorder {
    /// `front` is the tab that the user is looking at. Call `begin` next.
    pub fn new(tabs: &[TabInfo], front: Option<TabId>) -> Self {
        Self { tabs: tabs.iter().map(|info| (info.id, Tab::already_open(info))).collect(), front, ..Self::default() }
    }

    /// Starts a new recording, and keeps what is known of pages and secrets. Unless `is_scoped`, it starts in the front
    /// tab.
    pub fn begin(&mut self, session: Option<Session>, is_scoped: bool, rules: PrivacyRules, now: i64) {
        let Self { known, late, mut tabs, front, documents, .. } = std::mem::take(self);
        tabs.values_mut().for_each(Tab::leave_recording);
        let late = late.for_next_recording();
        *self = Self { started: now, is_scoped, rules, known, late, tabs, front, documents, ..Self::default() };
        if let Some(Session { id, start, extras, is_automatic }) = session {
            self.is_automatic = is_automatic;
            self.is_traced = true;
            self.session_id = id;
            self.task = start.task.clone();
            self.browser = start.browser.clone();
            self.extras = extras;
            self.timeline.add_event(now, self.owner(), None, Payload::SessionStart(start));
        }
        self.configure_where(|_| true);
        if let Some(tab) = front.filter(|tab| !is_scoped && self.has_tab(*tab)) {
            self.begin_in(tab, now);
            let first_page = self.tab(tab).document.clone();
            self.orders.extend(first_page.map(|document| (document, Order::Probe { asked: now })));
        }
    }

    /// The actor of the caller that drove a tab last.
    pub fn last_caller(&self) -> Option<Actor> {
        self.last_caller
    }

    fn owner(&self) -> Actor {
        if self.is_scoped { Actor::Client } else { Actor::Human }
    }

    /// None while the recorder runs untraced, or for the rolling buffer.
    pub fn session_id(&self) -> Option<&str> {
        (self.is_traced && !self.is_buffering()).then_some(&self.session_id)
    }

    /// Whether the trace takes requests, console lines and dialogs.
    pub fn takes_traffic(&self) -> bool {
        self.is_traced && self.extras.network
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
            automatic: self.is_automatic,
            driven_tabs_only: self.is_scoped,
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
        self.settle_now(now);
        let actor = if reason == PauseReason::User { Actor::Human } else { Actor::Page };
        self.timeline.add_event(now, actor, None, Payload::Pause(Pause { reason }));
    }

    pub fn resume(&mut self, now: i64) {
        let Some(pause) = self.pause.as_mut().filter(|pause| pause.until.is_none()) else { return };
        pause.until = Some(now);
        let tab = self.current.and_then(|tab| self.recorded(tab));
        let number = tab.and_then(|tab| tab.number);
        let url = tab.map(|tab| tab.url.clone());
        self.timeline.add_event(now, Actor::Human, number, Payload::Resume(TabPage { url }));
        // This makes the sensors report again what was ignored during the pause.
        self.configure_where(|_| true);
    }

    /// The time of the latest event.
    pub fn reached(&self) -> i64 {
        self.timeline.latest()
    }

    /// Whether something that happened at `ts` belongs in the trace. It may be reported after Pause or Stop.
    fn is_recording_at(&self, ts: i64) -> bool {
        !self.was_paused_at(ts) && self.stopping.as_ref().is_none_or(|stopping| ts <= stopping.since)
    }

    fn was_paused_at(&self, ts: i64) -> bool {
        self.pause.is_some_and(|pause| ts > pause.from && pause.until.is_none_or(|until| ts < until))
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
        self.stopping = Some(Stopping { since: now, waits_from: now, awaited });
        self.settle_now(now);
    }

    pub fn is_drained(&self, now: i64) -> bool {
        let Some(stop) = &self.stopping else { return false };
        let is_overdue = now - stop.waits_from >= SENSOR_WAIT_MS || !(0..FLOOD_WAIT_MS).contains(&(now - stop.since));
        let has_screenshots =
            !self.takes_screenshots() || self.timeline.steps().all(|step| step.screenshots.are_taken());
        is_overdue || (stop.awaited.is_empty() && has_screenshots && !self.awaits_body())
    }

    /// Releases every remaining event, followed by the `session_end`.
    pub fn finish(&mut self, reason: EndReason, now: i64) -> Vec<Redacted<Event>> {
        self.end_commands("The recording ended before the command did.", now);
        self.conclude_all(now);
        for tab in self.tabs.keys().copied().collect::<Vec<_>>() {
            self.debugger_detached(tab, now);
        }
        self.decide_now(None, now);
        let mut events = self.release(self.timeline.len());
        events.extend(self.release_held(true));
        // During a pause, antibot reports are ignored, so a wall may have been lifted without the tracker knowing.
        let tab = self.current.and_then(|tab| self.recorded(tab)).filter(|_| self.pause_reason().is_none());
        let wall = tab.and_then(|tab| tab.antibot.blocked_by());
        let reason = wall.map_or(reason, |vendor| EndReason::AntibotBlocked(vendor.to_string()));
        let end = self.ending.take().unwrap_or_else(|| SessionEnd::completed(reason));
        let end = Payload::SessionEnd(SessionEnd { page: self.watch.take_last_page(), ..end });
        let ts = Timestamp(now.max(self.timeline.latest()));
        let event =
            Event { seq: self.timeline.count() + 1, ..Event::new(&self.session_id, END_ID, ts, self.owner(), &end) };
        events.push(self.redactor().event(event));
        events
    }

    /// Releases the events that can no longer change.
    pub fn take_ready(&mut self, now: i64) -> Vec<Redacted<Event>> {
        let most = if self.is_opening(now) {
            usize::from(self.timeline.count() == self.timeline.len() as u64)
        } else {
            usize::MAX
        };
        let mut events = self.release(self.timeline.ready(now, self.takes_screenshots()).min(most));
        events.extend(self.release_held(false));
        events
    }

    /// The events that are still open, as they would stand if the browser ended now.
    pub fn drafts(&self, now: i64) -> Vec<Redacted<Event>> {
        let draft = |entry: &timeline::TimelineEntry| {
            let mut event = self.event_of(entry);
            // A draft has no screenshots, so that a step that is withdrawn leaves no picture behind.
            let states = event.data.values_mut().filter_map(|state| state.as_object_mut());
            for state in states {
                state.shift_remove("screenshot");
            }
            self.redacted(event)
        };
        self.timeline.drafts().filter(|_| self.is_traced && !self.is_opening(now)).map(draft).collect()
    }

    /// Whether the recording still waits for its first page. Until then, only the `session_start` is released.
    pub fn is_opening(&self, now: i64) -> bool {
        !self.has_read_first_page && (0..SENSOR_WAIT_MS).contains(&(now - self.started))
    }

    pub fn take_orders(&mut self) -> Vec<(DocumentId, Order)> {
        std::mem::take(&mut self.orders)
    }

    fn release(&mut self, count: usize) -> Vec<Redacted<Event>> {
        let entries = self.timeline.release(count).into_iter().filter(|_| self.is_traced);
        let events = entries.map(|(seq, entry)| Event { seq, ..self.event_of(&entry) });
        events.map(|event| self.redacted(event)).collect()
    }

    /// A caller's step, and any event that it caused, gets the caller as its actor in place of the user.
    fn event_of(&self, entry: &timeline::TimelineEntry) -> Event {
        let event = entry.to_event(&self.session_id, self.started);
        let is_callers =
            event.actor == Actor::Human && event.step.iter().chain([&event.id]).any(|id| commands::is_command_id(id));
        Event { actor: self.last_caller.filter(|_| is_callers).unwrap_or(event.actor), ..event }
    }

    pub fn redactor(&self) -> Redactor<'_> {
        Redactor { known: &self.known, rules: &self.rules }
    }

    /// Records a gap for something that the daemon could not store.
    pub fn record_host_gap(&mut self, gap: Gap, now: i64) {
        self.timeline.add_event(now, Actor::Page, None, Payload::Gap(gap));
    }

    pub fn gap(&mut self, tab: TabId, ts: i64, cause: &str, detail: &str, lost: Option<u64>) {
        let Some(number) = self.recorded(tab).and_then(|tab| tab.number).filter(|_| self.is_recording_at(ts)) else {
            return;
        };
        let gap = Gap { cause: cause.into(), detail: detail.into(), lost };
        self.timeline.add_event(ts, Actor::Page, Some(number), Payload::Gap(gap));
    }
}
