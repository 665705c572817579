//! One recording, as a state machine: sensor messages, browser events and the time go in, events and orders come out.
//!
//! It does no I/O and can be serialised whole, which is how it outlives a killed worker. A video needs the same knowledge
//! of tabs and secrets, so for one without a recording it runs untraced, and gives no events but the console's.

mod causes;
mod clients;
mod commands;
mod debugged;
mod deeds;
mod describe;
mod documents;
mod fields;
mod film;
mod forms;
mod hold;
mod keyboard;
mod keypad;
mod late;
mod masks;
mod navigation;
mod pointer;
mod runs;
mod settle;
mod tabs;
mod timeline;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, END_ID, EndReason, Event, Payload, PrivacyRules, Redacted, Timestamp,
    payload::{Gap, Pause, PauseReason, SessionEnd, SessionStart, TabPage},
    wire::{Extras, RecordState, RecordStatus},
};

use self::{commands::Running, documents::Document, hold::Held, late::LateSecrets, tabs::Tab, timeline::Timeline};
pub use self::{
    commands::Shown,
    deeds::Deed,
    documents::{DocumentId, Source},
    late::ExposedScreen,
    masks::Masks,
    navigation::{DownloadItem, Navigation, is_debuggable},
    tabs::{TabId, TabInfo},
    timeline::Action as StepAction,
};
use crate::{
    secrets::{Known, Redactor},
    sensor::Order,
};

/// How long Record and Stop wait for a sensor's answer. An open `alert()` blocks one for good.
const SENSOR_WAIT_MS: i64 = 3000;
/// Stop waits longer while the browser is still handing over a flood, but not longer than this.
const FLOOD_WAIT_MS: i64 = 20_000;

/// What makes a recording of what the recorder sees.
pub struct Session {
    pub id: String,
    pub start: SessionStart,
    pub extras: Extras,
    /// A command begins it.
    pub is_automatic: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Recorder {
    is_traced: bool,
    is_automatic: bool,
    /// Only the tabs that callers drive are taken in.
    is_scoped: bool,
    /// When this worker took over from one that was killed.
    #[serde(skip)]
    restarted: i64,
    /// Who gave the last command, and the commands that are under way.
    commander: Option<Actor>,
    running: Vec<Running>,
    /// Callers have asked for the bodies of responses in their tabs.
    pub wants_bodies: bool,
    /// The origins that callers have been granted, in a recording of theirs that needs grants. It shows no other.
    pub reach: Option<BTreeSet<String>>,
    /// The verdict that the daemon has given, in place of the usual end.
    pub ending: Option<SessionEnd>,
    extras: Extras,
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
    #[serde(default)]
    late: LateSecrets,
    tabs: BTreeMap<TabId, Tab>,
    tabs_joined: u32,
    /// The tab in front, and the recorded tab that the trace last switched to.
    front: Option<TabId>,
    current: Option<TabId>,
    documents: BTreeMap<DocumentId, Document>,
    timeline: Timeline,
    held: Vec<Held>,
    /// For each tab, how much traffic found no room in `held`.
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
    /// `front` is the tab that the person is looking at. `begin` has to follow.
    pub fn new(tabs: &[TabInfo], front: Option<TabId>) -> Self {
        Self { tabs: tabs.iter().map(|info| (info.id, Tab::already_open(info))).collect(), front, ..Self::default() }
    }

    /// Begins afresh, in the tab in front unless it `is_scoped`, with all that is known of pages and secrets.
    pub fn begin(&mut self, session: Option<Session>, is_scoped: bool, rules: PrivacyRules, now: i64) {
        let Self { known, late, mut tabs, front, documents, .. } = std::mem::take(self);
        tabs.values_mut().for_each(Tab::leave_recording);
        let late = late.for_next_recording();
        *self = Self { started: now, is_scoped, rules, known, late, tabs, front, documents, ..Self::default() };
        if let Some(Session { id, start, extras, is_automatic }) = session {
            self.is_automatic = is_automatic;
            (self.is_traced, self.session_id, self.task, self.extras) = (true, id, start.task.clone(), extras);
            self.timeline.add_fact(now, self.owner(), None, Payload::SessionStart(start));
        }
        self.configure_where(|_| true);
        if let Some(tab) = front.filter(|_| !is_scoped) {
            self.begin_in(tab, now);
            let first_page = self.tab(tab).document.clone();
            self.orders.extend(first_page.map(|document| (document, Order::Probe { asked: now })));
        }
    }

    fn owner(&self) -> Actor {
        if self.is_scoped { Actor::Client } else { Actor::Human }
    }

    /// None while it runs untraced.
    pub fn session_id(&self) -> Option<&str> {
        self.is_traced.then_some(&self.session_id)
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

    /// The time of the latest event.
    pub fn reached(&self) -> i64 {
        self.timeline.latest()
    }

    /// Whether something that happened at `ts` belongs in the trace. It may be reported after Pause or Stop.
    fn is_on_at(&self, ts: i64) -> bool {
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
        self.hurry(now);
    }

    pub fn is_drained(&self, now: i64) -> bool {
        let Some(stop) = &self.stopping else { return false };
        let is_overdue = now - stop.waits_from >= SENSOR_WAIT_MS || !(0..FLOOD_WAIT_MS).contains(&(now - stop.since));
        let has_stills = !self.takes_screenshots() || self.timeline.steps().all(|step| step.stills.are_taken());
        is_overdue || (stop.awaited.is_empty() && has_stills && !self.awaits_body())
    }

    /// Gives all that is left, and the end.
    pub fn finish(&mut self, reason: EndReason, now: i64) -> Vec<Redacted<Event>> {
        self.end_commands("The recording ended before the command did.", now);
        self.conclude_all(now);
        self.tabs.keys().copied().collect::<Vec<_>>().into_iter().for_each(|tab| self.debugger_detached(tab, now));
        self.decide_now(None, now);
        let mut events = self.release(self.timeline.len());
        events.extend(self.release_held(true));
        // During a pause nobody saw whether a wall went away.
        let tab = self.current.and_then(|tab| self.recorded(tab)).filter(|_| self.pause_reason().is_none());
        let wall = tab.and_then(|tab| tab.antibot.blocked_by());
        let reason = wall.map_or(reason, |vendor| EndReason::AntibotBlocked(vendor.to_string()));
        let end = Payload::SessionEnd(self.ending.take().unwrap_or_else(|| SessionEnd::completed(reason)));
        let ts = Timestamp(now.max(self.timeline.latest()));
        let event =
            Event { seq: self.timeline.count() + 1, ..Event::new(&self.session_id, END_ID, ts, self.owner(), &end) };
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
        let mut events = self.release(self.timeline.ready(now, self.takes_screenshots()).min(most));
        events.extend(self.release_held(false));
        events
    }

    /// The events that are still open, as they would stand if the browser ended now.
    pub fn drafts(&self, now: i64) -> Vec<Redacted<Event>> {
        let draft = |entry: &timeline::Entry| {
            let mut event = self.event_of(entry);
            // A step that is taken back must leave no picture behind.
            let states = event.data.values_mut().filter_map(|state| state.as_object_mut());
            states.for_each(|state| drop(state.shift_remove("screenshot")));
            self.redacted(event)
        };
        self.timeline.drafts().filter(|_| self.is_traced && !self.is_opening(now)).map(draft).collect()
    }

    /// Whether all but the `session_start` is still held back.
    fn is_opening(&self, now: i64) -> bool {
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

    /// A client's step, and what follows from a command, is the caller's doing and not the person's.
    fn event_of(&self, entry: &timeline::Entry) -> Event {
        let event = entry.to_event(&self.session_id, self.started);
        let is_callers =
            event.actor == Actor::Human && event.step.iter().chain([&event.id]).any(|id| commands::is_command_id(id));
        Event { actor: self.commander.filter(|_| is_callers).unwrap_or(event.actor), ..event }
    }

    pub fn redactor(&self) -> Redactor<'_> {
        Redactor { known: &self.known, rules: &self.rules }
    }

    /// Something that the daemon could not store.
    pub fn host_trouble(&mut self, gap: Gap, now: i64) {
        self.timeline.add_fact(now, Actor::Page, None, Payload::Gap(gap));
    }

    pub fn gap(&mut self, tab: TabId, ts: i64, cause: &str, detail: &str, lost: Option<u64>) {
        let Some(number) = self.recorded(tab).and_then(|tab| tab.number).filter(|_| self.is_on_at(ts)) else { return };
        let gap = Gap { cause: cause.into(), detail: detail.into(), lost };
        self.timeline.add_fact(ts, Actor::Page, Some(number), Payload::Gap(gap));
    }
}
