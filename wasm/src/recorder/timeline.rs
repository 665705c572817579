//! Events that have happened but may still change: a click may become a double click, a check or a drag, typing may
//! go on, and every step waits for the page's state after it. They leave in the order in which they came.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Event, PageState, Payload, Target, Timestamp,
    payload::{
        self, Check, Click, CommandNote, CommandStep, Drag, Hover, Key, Nav, Point, Scroll, Select, Submit, Type,
        Upload,
    },
};

use super::{DocumentId, TabId, film::Stills};
use crate::capture::NodeId;

/// Typing, scrolling or a repeated key is one step until it has paused for this long.
pub const QUIET_MS: i64 = 400;
/// The usual limit between the two clicks of a double click.
pub const DOUBLE_CLICK_MS: i64 = 500;

#[derive(Default, Serialize, Deserialize)]
pub struct Timeline {
    entries: VecDeque<Entry>,
    last_id: u64,
    released: u64,
    latest: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub ts: i64,
    pub actor: Actor,
    tab: Option<u32>,
    /// The step that caused it.
    pub cause: Option<String>,
    /// A page can put a keystroke in its address before the sensor's report of that keystroke has arrived. So a change
    /// of route waits for the sensors of this tab.
    #[serde(default)]
    pub awaits_keys: Option<TabId>,
    body: Body,
}

#[derive(Serialize, Deserialize)]
enum Body {
    Fact(Box<Payload>),
    Step(Box<Step>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub tab: TabId,
    pub document: DocumentId,
    pub node: NodeId,
    /// The control whose label the target is.
    pub control: Option<NodeId>,
    pub target: Target,
    pub action: Action,
    pub before: PageState,
    pub after: Option<PageState>,
    pub phase: Phase,
    /// When the person last added to it.
    pub touched: i64,
    /// When it next needs looking at.
    pub due: i64,
    pub stills: Stills,
    pub command: Option<CommandNote>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    /// The button is still down, at this point.
    Pressed(Point),
    /// An IME has not committed its text yet.
    Composing,
    /// More input may join it.
    Open,
    /// The page has been asked for its state, first at this time.
    Settling(i64),
    Done,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Action {
    Click(Click),
    Type(Type),
    Select(Select),
    Check(Check),
    Submit(Submit),
    Key(Key),
    Upload(Upload),
    Drag(Drag),
    Scroll(Scroll),
    Hover,
    /// A command that has no element.
    Command,
}

impl Timeline {
    pub fn add_fact(&mut self, ts: i64, actor: Actor, tab: Option<u32>, payload: Payload) -> &mut Entry {
        self.add(ts, actor, tab, Body::Fact(Box::new(payload)))
    }

    pub fn add_step(&mut self, ts: i64, actor: Actor, tab: Option<u32>, step: Step) -> &mut Entry {
        self.add(ts, actor, tab, Body::Step(Box::new(step)))
    }

    fn add(&mut self, ts: i64, actor: Actor, tab: Option<u32>, body: Body) -> &mut Entry {
        let (id, ts) = (self.new_id("e"), self.note_time(ts));
        self.entries.push_back_mut(Entry { id, ts, actor, tab, cause: None, awaits_keys: None, body })
    }

    pub fn new_id(&mut self, prefix: &str) -> String {
        self.last_id += 1;
        format!("{prefix}{}", self.last_id)
    }

    /// Has `latest` take in an event's time.
    pub fn note_time(&mut self, ts: i64) -> i64 {
        self.latest = self.latest.max(ts);
        ts
    }

    /// The `seq` of an event that leaves without having waited in here.
    pub fn next_seq(&mut self) -> u64 {
        self.released += 1;
        self.released
    }

    /// Whether this is a click that may yet be taken back.
    pub fn holds_click(&self, id: &str) -> bool {
        let is_click = |step: &Step| matches!(step.action, Action::Click(_)) && step.command.is_none();
        self.entries.iter().any(|entry| entry.id == id && entry.step().is_some_and(is_click))
    }

    pub fn holds_until(&self, ts: i64) -> bool {
        self.entries.iter().any(|entry| entry.ts <= ts)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// All events so far, those that have left included.
    pub fn count(&self) -> u64 {
        self.released + self.entries.len() as u64
    }

    pub fn latest(&self) -> i64 {
        self.latest
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.entries.iter().filter_map(Entry::step)
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.iter_mut()
    }

    pub fn steps_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.entries.iter_mut().filter_map(Entry::step_mut)
    }

    /// Where the step of `actor` that is `back` steps before its latest one stands.
    fn position(&self, actor: Actor, back: usize) -> Option<usize> {
        let positions = self.entries.iter().enumerate().rev();
        positions.filter(|(_, entry)| entry.actor == actor && entry.step().is_some()).map(|(at, _)| at).nth(back)
    }

    /// The step of `actor` that is `back` steps before its latest one, if it took place in `document`.
    pub fn recent(&mut self, actor: Actor, back: usize, document: &str) -> Option<&mut Step> {
        let at = self.position(actor, back)?;
        self.entries[at].step_mut().filter(|step| step.document == document)
    }

    /// Takes back the person's latest step, which turned out to be part of another.
    pub fn withdraw(&mut self) -> Option<Step> {
        let withdrawn = self.entries.remove(self.position(Actor::Human, 0)?)?;
        let heir = self.position(Actor::Human, 0).map(|at| self.entries[at].id.clone());
        for entry in self.entries.iter_mut().filter(|entry| entry.cause.as_ref() == Some(&withdrawn.id)) {
            entry.cause.clone_from(&heir);
        }
        withdrawn.step().cloned()
    }

    /// The id of the person's latest step that has not left yet.
    pub fn latest_step_id(&self) -> Option<&str> {
        self.position(Actor::Human, 0).map(|at| self.entries[at].id.as_str())
    }

    /// How many entries at the front can leave.
    pub fn ready(&self, now: i64, awaits_stills: bool) -> usize {
        let is_pressed = self.steps().any(|step| matches!(step.phase, Phase::Pressed(_)));
        let is_final = |step: &Step| {
            // A press that is under way may yet make a double click of the click before it.
            let may_double = matches!(step.action, Action::Click(_)) && is_pressed;
            step.phase == Phase::Done
                && (!awaits_stills || step.stills.are_taken())
                && !may_double
                && (step.command.is_some() || !(0..DOUBLE_CLICK_MS).contains(&(now - step.touched)))
        };
        self.entries.iter().take_while(|entry| entry.step().is_none_or(is_final) && entry.awaits_keys.is_none()).count()
    }

    /// Takes entries off the front, each with its `seq`.
    pub fn release(&mut self, count: usize) -> Vec<(u64, Entry)> {
        let first = self.released + 1;
        self.released += count as u64;
        (first..).zip(self.entries.drain(..count)).collect()
    }

    /// Typing that is under way is no draft: half a card number in an unmarked field cannot be told for a secret yet.
    pub fn drafts(&self) -> impl Iterator<Item = &Entry> {
        let is_typing = |step: &Step| {
            matches!(step.action, Action::Type(_))
                && matches!(step.phase, Phase::Open | Phase::Composing)
                && step.command.is_none()
        };
        self.entries.iter().filter(move |entry| !entry.step().is_some_and(is_typing) && entry.awaits_keys.is_none())
    }
}

impl Entry {
    pub fn nav_mut(&mut self) -> Option<&mut Nav> {
        let Body::Fact(payload) = &mut self.body else { return None };
        if let Payload::Nav(nav) = &mut **payload { Some(nav) } else { None }
    }

    fn step(&self) -> Option<&Step> {
        if let Body::Step(step) = &self.body { Some(step) } else { None }
    }

    fn step_mut(&mut self) -> Option<&mut Step> {
        if let Body::Step(step) = &mut self.body { Some(step) } else { None }
    }

    /// Nothing stands before the `session_start`, whatever a clock said.
    pub fn to_event(&self, session_id: &str, started: i64) -> Event {
        let payload = match &self.body {
            Body::Fact(payload) => payload,
            Body::Step(step) => &step.to_payload(),
        };
        let event = Event::new(session_id, &self.id, Timestamp(self.ts.max(started)), self.actor, payload);
        Event { tab: self.tab, step: self.cause.clone(), ..event }
    }
}

impl Step {
    fn to_payload(&self) -> Payload {
        match self.action.clone() {
            Action::Click(click) => Payload::Click(self.with(click)),
            Action::Type(typing) => Payload::Type(self.with(typing)),
            Action::Select(select) => Payload::Select(self.with(select)),
            Action::Check(check) => Payload::Check(self.with(check)),
            Action::Submit(submit) => Payload::Submit(self.with(submit)),
            Action::Key(key) => Payload::Key(self.with(key)),
            Action::Upload(upload) => Payload::Upload(self.with(upload)),
            Action::Drag(drag) => Payload::Drag(self.with(drag)),
            Action::Scroll(scroll) => Payload::Scroll(self.with(scroll)),
            Action::Hover => Payload::Hover(self.with(Hover {})),
            Action::Command => {
                let payload::Step { before, after, command, .. } = self.with(());
                Payload::Command(CommandStep { command: command.unwrap_or_default(), before, after })
            }
        }
    }

    fn with<T>(&self, action: T) -> payload::Step<T> {
        let (value, checked) = match &self.action {
            Action::Type(typing) => (Some(typing.value.clone()), None),
            Action::Select(select) => (Some(select.value.clone()), None),
            Action::Check(check) => (None, Some(check.checked)),
            _ => (None, None),
        };
        let before = PageState { screenshot: self.stills.before.clone().flatten(), ..self.before.clone() };
        let screenshot = self.stills.after.clone().flatten();
        let after = self.after.clone().map(|after| PageState { value, checked, screenshot, ..after });
        payload::Step {
            target: self.target.clone(),
            action,
            before: Some(before),
            after,
            command: self.command.clone(),
        }
    }

    /// More input has joined the step, so it stays open, and what came after it is no longer known.
    pub fn reopen(&mut self, ts: i64) {
        (self.phase, self.after, self.touched, self.due) = (Phase::Open, None, ts, ts + QUIET_MS);
        self.stills.after = None;
    }

    /// Whether input at `ts` on `node` follows on without a pause.
    pub fn runs_on(&self, node: NodeId, ts: i64) -> bool {
        self.node == node && (self.phase == Phase::Composing || ts - self.touched < QUIET_MS)
    }
}
