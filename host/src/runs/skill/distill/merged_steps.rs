//! From a recording to what was done in it. Steps that are one thing to a person become one deed: typing and its
//! suggestion, or a calendar's pages and its day. Nothing is judged here.

use std::collections::{BTreeSet, HashMap};

use tabtrace_schema::{
    Event, PageState, Payload, Target,
    payload::{Button, Point},
};

use super::writes::{Sent, Writes};
use crate::{
    base::error::Result,
    runs::skill::{
        dates::Day,
        invalid,
        plan::{Action, Answer, SEPARATOR, Verb, is_field, reading},
        template::{self, has_phrase, is_same},
    },
    traces::{
        plan as replay,
        plan::{Act, Destination, Gesture, Place, Planner, Secret, Text, is_one},
    },
};

#[derive(Clone, Debug, Default)]
pub struct Deed {
    /// With the values that the recording has. A secret is its placeholder.
    pub action: Action,
    pub secrets: Vec<Secret>,
    /// The address at which it began, and the one that it led to.
    pub at: String,
    pub arrival: Option<String>,
    pub origins: BTreeSet<String>,
    pub before: PageState,
    pub after: PageState,
    /// The request by which it changed something on the server.
    pub request: Option<Sent>,
    /// The field that the page filled in for it, and with what.
    filled: Option<(Target, String)>,
    /// Its requests and console lines, by their places among the events.
    pub traffic: Vec<usize>,
}

impl Deed {
    pub fn target(&self) -> Option<&Target> {
        self.action.target.as_ref()
    }

    pub fn is(&self, verb: Verb) -> bool {
        self.action.verb == verb
    }

    pub fn reads(&self) -> &str {
        self.target().map_or("", reading)
    }

    pub fn has_target_of(&self, other: &Self) -> bool {
        self.target().zip(other.target()).is_some_and(|(a, b)| is_one(a, b) && a.item == b.item)
    }

    pub fn is_enter(&self) -> bool {
        self.is(Verb::Press) && self.action.value() == "Enter"
    }

    fn is_plain_click(&self) -> bool {
        self.is(Verb::Click) && !self.action.once && self.arrival.is_none()
    }

    fn is_arrow(&self) -> bool {
        self.is(Verb::Press) && ["ArrowDown", "ArrowUp"].contains(&self.action.value())
    }

    /// As the last part of something that `first` began.
    fn ending(self, first: Self, action: Action) -> Self {
        let before = PageState { value: first.before.value, ..self.before };
        let Action { submits, once, risk, dialogs, closes, .. } = self.action;
        let action = Action { submits, once, risk, dialogs, closes, tab: first.action.tab, ..action };
        Self { action, before, at: first.at, traffic: [first.traffic, self.traffic].concat(), ..self }
    }
}

/// Those that began at `since` or later.
pub fn of(events: &[Event], since: i64) -> Result<(replay::Plan, Vec<Deed>)> {
    let mut planner = Planner::default();
    events.iter().for_each(|event| planner.add(event));
    let plan = planner.finish();
    let places: HashMap<_, _> = events.iter().enumerate().map(|(at, event)| (event.id.as_str(), at)).collect();
    let reader = Reader { events, plan: &plan, writes: Writes::among(events) };
    let starts: Vec<_> = plan.steps.iter().map(|step| places.get(step.event.as_str()).copied()).collect();
    let mut deeds = Vec::new();
    for (at, step) in plan.steps.iter().enumerate().filter(|(_, step)| step.effects.refusal.is_none()) {
        let end = starts[at + 1..].iter().flatten().next().copied().unwrap_or(events.len());
        let start = starts[at].unwrap_or(end).min(end);
        if events.get(start).is_some_and(|event| event.ts.0 >= since) {
            reader.read(step, start..end)?.into_iter().for_each(|deed| add(&mut deeds, deed));
        }
    }
    Ok((plan, deeds))
}

struct Reader<'a> {
    events: &'a [Event],
    plan: &'a replay::Plan,
    writes: Writes<'a>,
}

impl Reader<'_> {
    /// `span` runs from the step's event to that of the next.
    fn read(&self, step: &replay::Step, span: std::ops::Range<usize>) -> Result<Vec<Deed>> {
        let Some(mut action) = action_of(step)? else { return Ok(Vec::new()) };
        let events = &self.events[span.clone()];
        let state = |event: &Event, key| serde_json::from_value::<PageState>(event.data.get(key)?.clone()).ok();
        let at = step.at.clone().unwrap_or_default();
        let has = |kind: &str| events.iter().any(|event| event.kind == kind);
        let may_send = matches!(action.verb, Verb::Click | Verb::Press | Verb::Drag) || is_entered(step);
        let request = self.writes.own(events, &at).filter(|_| may_send);
        let is_write = (may_send || has("submit") || action.verb == Verb::Upload) && self.writes.is_any(events, &at);
        (action.submits, action.risk) = (has("submit"), step.risk);
        (action.once, action.closes) = (is_write || step.risk.is_some(), step.effects.closes);
        action.tab = if self.plan.steps.first().is_some_and(|first| first.tab == step.tab) { 0 } else { step.tab };
        if action.verb == Verb::Click && has("download") {
            action.verb = Verb::Download;
        }
        let mut filled = events.iter().skip(1).filter_map(|event| match event.payload()? {
            Payload::Type(typed) if !typed.action.redacted => Some((typed.target, typed.action.value)),
            _ => None,
        });
        let deed = Deed {
            action,
            secrets: self.plan.secrets_of(&[step]).into_iter().cloned().collect(),
            arrival: step.effects.arrival.clone(),
            origins: step.origins().filter(|origin| origin.starts_with("http")).collect(),
            before: events.iter().find_map(|event| state(event, "before")).unwrap_or_default(),
            after: events.iter().rev().find_map(|event| state(event, "after")).unwrap_or_default(),
            filled: filled.next_back(),
            traffic: span.filter(|at| self.events[*at].is_traffic()).collect(),
            request,
            at,
        };
        if !is_entered(step) {
            return Ok(vec![deed]);
        }
        let Action { verb, value, target, tab, keys, .. } = deed.action.clone();
        let action = Action { verb, value, target, tab, keys, ..Action::default() };
        let typing = Deed { action, arrival: None, request: None, traffic: Vec::new(), ..deed.clone() };
        let action = Action { verb: Verb::Press, value: Some("Enter".into()), keys: false, ..deed.action };
        Ok(vec![typing, Deed { action, secrets: Vec::new(), ..deed }])
    }
}

/// A caller's typing that ends in Enter.
fn is_entered(step: &replay::Step) -> bool {
    matches!(step.act, Act::On(_, Gesture::Fill { submit: true, .. }))
}

/// None for what a skill has no use for: it scrolls and waits by itself.
fn action_of(step: &replay::Step) -> Result<Option<Action>> {
    let written = |text: &Text| match text {
        Text::Plain(text) => template::defused(text),
        Text::Secret(name) => template::placeholder(&name.to_lowercase()),
    };
    let plain = |verb| Action { verb, ..Action::default() };
    let with = |verb, value: String| Action { value: Some(value), ..plain(verb) };
    let listed = |verb, values: Vec<&str>| Action {
        several: values.len() > 1,
        ..with(verb, template::defused(&values.join(SEPARATOR)))
    };
    let offset =
        |place: &Place| -> Option<Point> { if let Place::Offset(point) = place { Some(*point) } else { None } };
    let mut action = match &step.act {
        Act::Navigate(url) => with(Verb::Open, written(url)),
        Act::Traverse { by, .. } => plain(if *by < 0 { Verb::Back } else { Verb::Forward }),
        Act::Reload => plain(Verb::Reload),
        Act::Close => plain(Verb::Close),
        Act::Resize(_) | Act::Wait(_) | Act::Attempt { .. } | Act::On(_, Gesture::Scroll(_)) => return Ok(None),
        Act::Unknown(why) => {
            return Err(invalid(format!("step {} ({}) cannot be part of a skill: {why}", step.number, step.words)));
        }
        Act::On(_, Gesture::Press { key, .. }) if key.ends_with("Tab") => return Ok(None),
        Act::On(_, Gesture::Press { key, count }) => {
            Action { count: u8::try_from(*count).ok().filter(|count| *count > 1), ..with(Verb::Press, key.clone()) }
        }
        Act::On(_, Gesture::Click { button, count, modifiers, place }) => Action {
            button: Some(*button).filter(|button| *button != Button::Left),
            count: Some(*count).filter(|count| *count > 1),
            modifiers: modifiers.clone(),
            offset: offset(place),
            ..plain(Verb::Click)
        },
        Act::On(_, Gesture::Hover(place)) => Action { offset: offset(place), ..plain(Verb::Hover) },
        Act::On(target, Gesture::Fill { text, keys, .. }) => {
            Action { keys: *keys && target.role == "combobox", ..with(Verb::Fill, written(text)) }
        }
        Act::On(_, Gesture::Write(text)) => Action { keys: true, ..with(Verb::Fill, written(text)) },
        Act::On(_, Gesture::Slide(level)) => with(Verb::Slide, level.to_string()),
        Act::On(_, Gesture::Select(chosen)) => {
            listed(Verb::Select, chosen.iter().map(|choice| choice.text.as_str()).collect())
        }
        Act::On(_, Gesture::SelectSecret(name)) => with(Verb::Select, written(&Text::Secret(name.clone()))),
        Act::On(_, Gesture::Check { checked, .. }) => plain(if *checked { Verb::Check } else { Verb::Uncheck }),
        Act::On(_, Gesture::Upload(names)) => listed(Verb::Upload, names.iter().map(String::as_str).collect()),
        Act::On(_, Gesture::Drag { from, to: Destination::By(by) }) => {
            Action { offset: offset(from), by: Some(*by), ..plain(Verb::Drag) }
        }
        Act::On(_, Gesture::Drag { from, to: Destination::Element(to, _) }) => {
            Action { offset: offset(from), choice: Some(defused(to)), ..plain(Verb::Drag) }
        }
    };
    if let Act::On(target, _) = &step.act {
        action.target = Some(defused(target));
    }
    action.dialogs.extend(step.effects.dialogs.iter().map(|replay::Answer { kind, message, accept, text }| Answer {
        kind: kind.clone(),
        message: template::defused(message),
        accept: *accept,
        text: text.as_ref().map(written),
    }));
    Ok(Some(action))
}

fn defused(target: &Target) -> Target {
    let mut action = Action { target: Some(target.clone()), ..Action::default() };
    action.texts_mut().for_each(|text| *text = template::defused(text));
    action.target.unwrap_or_default()
}

fn add(deeds: &mut Vec<Deed>, mut deed: Deed) {
    if matches!(deed.action.verb, Verb::Fill | Verb::Select | Verb::Upload)
        && let Some(focus) = deeds.pop_if(|last| last.is_plain_click() && last.has_target_of(&deed))
    {
        deed.before.value = focus.before.value.or(deed.before.value);
    }
    let deed = suggestion(deeds, &deed).or_else(|| day(deeds, &deed)).unwrap_or(deed);
    deeds.push(deed);
}

/// Takes the typing that led to it off `deeds`.
fn suggestion(deeds: &mut Vec<Deed>, deed: &Deed) -> Option<Deed> {
    let at = deeds.iter().rposition(|earlier| !earlier.is_arrow() && !earlier.is(Verb::Hover))?;
    let typing = Some(&deeds[at]).filter(|typing| typing.is(Verb::Fill) && typing.secrets.is_empty())?;
    let (field, target) = (typing.target()?, deed.target()?);
    let held = deed.filled.as_ref().filter(|(filled, _)| is_one(filled, field)).map(|(_, value)| value);
    let is_listed =
        target.role == "option" || (!deed.before.options.is_empty() && field.role == "combobox" && !is_field(target));
    let (name, choice) = if deed.is(Verb::Click) && (is_listed || held.is_some_and(|held| is_same(held, deed.reads())))
    {
        (
            deed.reads().to_owned(),
            Target {
                role: target.role.clone(),
                tag: target.tag.clone(),
                frames: target.frames.clone(),
                ..Target::default()
            },
        )
    } else if deed.is_enter() && deed.has_target_of(typing) && deeds[at..].iter().any(Deed::is_arrow) {
        let name = held.or(deed.after.value.as_ref()).filter(|name| !name.is_empty())?;
        (template::defused(name), Target { role: "option".into(), frames: field.frames.clone(), ..Target::default() })
    } else {
        return None;
    };
    let is_kept = held.or(deed.after.value.as_ref()).is_some_and(|held| is_same(held, &name));
    let (target, field) = (Some(field.clone()), is_kept.then(|| field.clone()));
    let action =
        Action { verb: Verb::Choose, value: Some(name), target, choice: Some(choice), field, ..Action::default() };
    Some(deed.clone().ending(deeds.drain(at..).next()?, action))
}

/// Takes the turning of the calendar's pages, and the click that opened it, off `deeds`.
fn day(deeds: &mut Vec<Deed>, deed: &Deed) -> Option<Deed> {
    let cell = deed.target().filter(|cell| deed.is(Verb::Click) && deed.arrival.is_none() && !is_field(cell))?;
    let named = Day::readings(deed.reads()).into_iter().find(|_| template::words(deed.reads()).len() <= 6);
    let filled = deed.filled.as_ref().map(|(_, value)| Day::readings(value)).unwrap_or_default();
    let day = named.or(filled.into_iter().find(|day| day.day.to_string() == deed.reads()))?;
    while deeds.pop_if(|last| last.is_plain_click() && pager(last.reads()).is_some()).is_some() {}
    let opener = deeds.pop_if(|last| last.is_plain_click());
    let Target { role, tag, frames, .. } = cell.clone();
    let action = Action {
        verb: Verb::PickDate,
        value: Some(day.to_string()),
        target: opener.as_ref().and_then(|opener| opener.action.target.clone()),
        choice: Some(Target { role, name: deed.reads().into(), tag, frames, ..Target::default() }),
        field: deed.filled.as_ref().filter(|(_, value)| day.is_shown_as(value)).map(|(field, _)| defused(field)),
        ..Action::default()
    };
    Some(deed.clone().ending(opener.unwrap_or_else(|| deed.clone()), action))
}

/// 1 for a calendar's button that goes to the next month, and -1 for the other.
pub fn pager(label: &str) -> Option<i32> {
    let is = |words: &[&str], signs: &[&str]| has_phrase(label, words) || signs.contains(&label.trim());
    match () {
        () if has_phrase(label, &["year"]) => None,
        () if is(&["next", "forward"], &[">", "›", "→", "❯"]) => Some(1),
        () if is(&["previous", "prev", "backward"], &["<", "‹", "←", "❮"]) => Some(-1),
        () => None,
    }
}
