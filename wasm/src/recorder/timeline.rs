//! The queue of events that have happened but may still change. A click may become a double click, a check or a drag,
//! typing may go on, and every step waits for the page's state after it. Events are released in order of arrival.

use std::{collections::VecDeque, sync::Arc};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Event, PageState, Payload, Target, Timestamp,
    drive::PageView,
    payload::{
        self, Check, Click, CommandNote, CommandStep, Drag, Hover, Key, Nav, Point, Scroll, Select, Submit, Type,
        Upload,
    },
};

use super::{DocumentId, TabId, pictures::StepScreenshots};
use crate::capture::NodeId;

/// The debounce time: typing, scrolling or a repeated key is one step until it has paused for this long.
pub const QUIET_MS: i64 = 400;
/// The usual limit between the two clicks of a double click.
pub const DOUBLE_CLICK_MS: i64 = 500;

#[derive(Default, Serialize, Deserialize)]
pub struct Timeline {
    entries: VecDeque<TimelineEntry>,
    last_id: u64,
    released: u64,
    latest: i64,
}

#[derive(Serialize, Deserialize)]
pub struct TimelineEntry {
    pub id: String,
    pub ts: i64,
    pub actor: Actor,
    tab: Option<u32>,
    /// The id of the step that caused the event.
    pub cause: Option<String>,
    /// The tab whose sensors a change of route waits for. A page can put a keystroke in its URL before the sensor's
    /// report of that keystroke has arrived.
    #[serde(default)]
    pub awaits_keys: Option<TabId>,
    body: Body,
}

#[derive(Serialize, Deserialize)]
enum Body {
    /// An event that is not a step, such as a navigation.
    Event(Box<Payload>),
    Step(Box<OpenStep>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenStep {
    pub tab: TabId,
    pub document: DocumentId,
    pub node: NodeId,
    /// The control whose label the target is.
    pub control: Option<NodeId>,
    /// That control as it was before the press.
    #[serde(default)]
    pub control_target: Option<Box<Target>>,
    pub target: Target,
    pub action: StepAction,
    pub before: PageState,
    /// What the page showed before the step. It is not redacted, and so is never persisted.
    #[serde(skip)]
    pub baseline: Option<Arc<PageView>>,
    pub after: Option<PageState>,
    pub phase: Phase,
    /// When input last joined the step.
    pub last_input: i64,
    /// When the step next needs to be checked.
    pub due: i64,
    pub screenshots: StepScreenshots,
    pub command: Option<CommandNote>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    /// The button is still down, at this point.
    Pressed(Point),
    /// An IME has not committed its text yet.
    Composing,
    /// More input may still join the step.
    Open,
    /// The page has been asked for its state, first at this time.
    Settling(i64),
    Done,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum StepAction {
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

impl StepAction {
    /// The keys that were held during a click.
    pub fn modifiers(&self) -> Vec<payload::Modifier> {
        if let Self::Click(click) = self { click.modifiers.clone() } else { Vec::new() }
    }
}

impl Timeline {
    pub fn add_event(&mut self, ts: i64, actor: Actor, tab: Option<u32>, payload: Payload) -> &mut TimelineEntry {
        self.add(ts, actor, tab, Body::Event(Box::new(payload)))
    }

    pub fn add_step(&mut self, ts: i64, actor: Actor, tab: Option<u32>, step: OpenStep) -> &mut TimelineEntry {
        self.add(ts, actor, tab, Body::Step(Box::new(step)))
    }

    fn add(&mut self, ts: i64, actor: Actor, tab: Option<u32>, body: Body) -> &mut TimelineEntry {
        let id = self.new_id("e");
        let ts = self.note_time(ts);
        self.entries.push_back_mut(TimelineEntry { id, ts, actor, tab, cause: None, awaits_keys: None, body })
    }

    pub fn new_id(&mut self, prefix: &str) -> String {
        self.last_id += 1;
        format!("{prefix}{}", self.last_id)
    }

    /// Raises `latest` to an event's time, and returns that time.
    pub fn note_time(&mut self, ts: i64) -> i64 {
        self.latest = self.latest.max(ts);
        ts
    }

    /// Allocates the `seq` of an event that is released without passing through this queue.
    pub fn next_seq(&mut self) -> u64 {
        self.released += 1;
        self.released
    }

    /// Whether this id is that of a click that may yet be withdrawn.
    pub fn holds_click(&self, id: &str) -> bool {
        let is_click = |step: &OpenStep| matches!(step.action, StepAction::Click(_)) && step.command.is_none();
        self.entries.iter().any(|entry| entry.id == id && entry.step().is_some_and(is_click))
    }

    pub fn holds_until(&self, ts: i64) -> bool {
        self.entries.iter().any(|entry| entry.ts <= ts)
    }

    /// Whether a change of route up to `ts` still waits for the keys that it may carry, and so is not even a draft.
    pub fn holds_route_until(&self, ts: i64) -> bool {
        self.entries.iter().any(|entry| entry.ts <= ts && entry.awaits_keys.is_some())
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The number of events so far, including the released ones.
    pub fn count(&self) -> u64 {
        self.released + self.entries.len() as u64
    }

    pub fn latest(&self) -> i64 {
        self.latest
    }

    pub fn steps(&self) -> impl Iterator<Item = &OpenStep> {
        self.entries.iter().filter_map(TimelineEntry::step)
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut TimelineEntry> {
        self.entries.iter_mut()
    }

    pub fn steps_mut(&mut self) -> impl Iterator<Item = &mut OpenStep> {
        self.entries.iter_mut().filter_map(TimelineEntry::step_mut)
    }

    /// The index of the step of `actor` that is `back` steps before its latest one.
    fn position(&self, actor: Actor, back: usize) -> Option<usize> {
        let positions = self.entries.iter().enumerate().rev();
        positions.filter(|(_, entry)| entry.actor == actor && entry.step().is_some()).map(|(at, _)| at).nth(back)
    }

    /// The step of `actor` that is `back` steps before its latest one, if it took place in `document`.
    pub fn recent(&mut self, actor: Actor, back: usize, document: &str) -> Option<&mut OpenStep> {
        let at = self.position(actor, back)?;
        self.entries[at].step_mut().filter(|step| step.document == document)
    }

    /// Removes the user's latest step, which turned out to be part of another. The step before it inherits its effects.
    pub fn withdraw(&mut self) -> Option<OpenStep> {
        let withdrawn = self.entries.remove(self.position(Actor::Human, 0)?)?;
        let previous_id = self.position(Actor::Human, 0).map(|at| self.entries[at].id.clone());
        for entry in self.entries.iter_mut().filter(|entry| entry.cause.as_ref() == Some(&withdrawn.id)) {
            entry.cause.clone_from(&previous_id);
        }
        withdrawn.step().cloned()
    }

    /// The id of the user's latest step that has not been released.
    pub fn latest_step_id(&self) -> Option<&str> {
        self.position(Actor::Human, 0).map(|at| self.entries[at].id.as_str())
    }

    /// How many entries at the front of the queue can be released.
    pub fn ready(&self, now: i64, awaits_screenshots: bool) -> usize {
        let is_pressed = self.steps().any(|step| matches!(step.phase, Phase::Pressed(_)));
        let is_final = |step: &OpenStep| {
            // A press that is under way may yet make a double click of the click before it.
            let may_double = matches!(step.action, StepAction::Click(_)) && is_pressed;
            step.phase == Phase::Done
                && (!awaits_screenshots || step.screenshots.are_taken())
                && !may_double
                && (step.command.is_some() || !(0..DOUBLE_CLICK_MS).contains(&(now - step.last_input)))
        };
        self.entries.iter().take_while(|entry| entry.step().is_none_or(is_final) && entry.awaits_keys.is_none()).count()
    }

    /// Takes entries off the front, each with its `seq`.
    pub fn release(&mut self, count: usize) -> Vec<(u64, TimelineEntry)> {
        let first = self.released + 1;
        self.released += count as u64;
        (first..).zip(self.entries.drain(..count)).collect()
    }

    /// The entries that may be stored as drafts. Unfinished typing may not: half a card number in an unmarked field
    /// cannot be recognised as a secret yet.
    pub fn drafts(&self) -> impl Iterator<Item = &TimelineEntry> {
        let is_typing = |step: &OpenStep| {
            matches!(step.action, StepAction::Type(_))
                && matches!(step.phase, Phase::Open | Phase::Composing)
                && step.command.is_none()
        };
        self.entries.iter().filter(move |entry| !entry.step().is_some_and(is_typing) && entry.awaits_keys.is_none())
    }
}

impl TimelineEntry {
    pub fn nav_mut(&mut self) -> Option<&mut Nav> {
        let Body::Event(payload) = &mut self.body else { return None };
        if let Payload::Nav(nav) = &mut **payload { Some(nav) } else { None }
    }

    fn step(&self) -> Option<&OpenStep> {
        if let Body::Step(step) = &self.body { Some(step) } else { None }
    }

    fn step_mut(&mut self) -> Option<&mut OpenStep> {
        if let Body::Step(step) = &mut self.body { Some(step) } else { None }
    }

    /// The event's time is never before `started`, even if the clock was set back.
    pub fn to_event(&self, session_id: &str, started: i64) -> Event {
        let payload = match &self.body {
            Body::Event(payload) => payload,
            Body::Step(step) => &step.to_payload(),
        };
        let event = Event::new(session_id, &self.id, Timestamp(self.ts.max(started)), self.actor, payload);
        Event { tab: self.tab, step: self.cause.clone(), ..event }
    }
}

impl OpenStep {
    fn to_payload(&self) -> Payload {
        match self.action.clone() {
            StepAction::Click(click) => Payload::Click(self.with(click)),
            StepAction::Type(typing) => Payload::Type(self.with(typing)),
            StepAction::Select(select) => Payload::Select(self.with(select)),
            StepAction::Check(check) => Payload::Check(self.with(check)),
            StepAction::Submit(submit) => Payload::Submit(self.with(submit)),
            StepAction::Key(key) => Payload::Key(self.with(key)),
            StepAction::Upload(upload) => Payload::Upload(self.with(upload)),
            StepAction::Drag(drag) => Payload::Drag(self.with(drag)),
            StepAction::Scroll(scroll) => Payload::Scroll(self.with(scroll)),
            StepAction::Hover => Payload::Hover(self.with(Hover {})),
            StepAction::Command => {
                let payload::Step { before, after, command, .. } = self.with(());
                Payload::Command(CommandStep { command: command.unwrap_or_default(), before, after })
            }
        }
    }

    fn with<T>(&self, action: T) -> payload::Step<T> {
        let (value, checked) = match &self.action {
            StepAction::Type(typing) => (Some(typing.value.clone()), None),
            StepAction::Select(select) => (Some(select.value.clone()), None),
            StepAction::Check(check) => (None, Some(check.checked)),
            _ => (None, None),
        };
        let before = PageState { screenshot: self.screenshots.before.clone().flatten(), ..self.before.clone() };
        let screenshot = self.screenshots.after.clone().flatten();
        let after = self.after.clone().map(|after| PageState { value, checked, screenshot, ..after });
        payload::Step {
            target: self.target.clone(),
            action,
            before: Some(before),
            after,
            command: self.command.clone(),
        }
    }

    /// Reopens the step because more input has joined it, and discards the state after it.
    pub fn reopen(&mut self, ts: i64) {
        self.phase = Phase::Open;
        self.after = None;
        self.last_input = ts;
        self.due = ts + QUIET_MS;
        self.screenshots.after = None;
    }

    /// Whether input on `node` at `ts` continues this step without a pause.
    pub fn is_continued_by(&self, node: NodeId, ts: i64) -> bool {
        self.node == node && (self.phase == Phase::Composing || ts - self.last_input < QUIET_MS)
    }
}
