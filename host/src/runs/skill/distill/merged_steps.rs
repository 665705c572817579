//! Converts a recording's steps to skill actions, and merges the steps that a user sees as one: typing and choosing a
//! suggestion, or paging through a calendar and clicking a day. `prune` later decides which of them are needed.

use std::collections::{BTreeSet, HashMap};

use tabtrace_schema::{
    Event, PageState, Payload, Target,
    payload::{Button, Point},
};

use super::writes::{WriteRequest, Writes};
use crate::{
    base::error::Result,
    runs::skill::{
        dates::Day,
        invalid,
        plan::{SEPARATOR, SkillAction, Verb, element_name, is_field},
        template::{self, has_phrase, is_same},
    },
    traces::plan::{
        Destination, Gesture, NeededSecret, Place, Planner, ReplayAction, ReplayPlan, ReplayStep, Text, is_same_element,
    },
};

#[derive(Clone, Debug, Default)]
pub struct MergedStep {
    /// The action with its recorded values. A secret appears as its placeholder.
    pub action: SkillAction,
    pub secrets: Vec<NeededSecret>,
    /// The URL at which the step began. `arrival` is the URL that it led to.
    pub at: String,
    pub arrival: Option<String>,
    pub origins: BTreeSet<String>,
    pub before: PageState,
    pub after: PageState,
    /// The request by which the step changed something on the server.
    pub request: Option<WriteRequest>,
    /// The field that the page filled in as a result of the step, and its value.
    filled: Option<(Target, String)>,
    /// The indices of the step's requests and console lines among the events.
    pub traffic: Vec<usize>,
}

impl MergedStep {
    pub fn target(&self) -> Option<&Target> {
        self.action.target.as_ref()
    }

    pub fn is(&self, verb: Verb) -> bool {
        self.action.verb == verb
    }

    pub fn element_name(&self) -> &str {
        self.target().map_or("", element_name)
    }

    pub fn has_target_of(&self, other: &Self) -> bool {
        self.target().zip(other.target()).is_some_and(|(a, b)| is_same_element(a, b) && a.item == b.item)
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

    /// Merges this step with the steps since `first`, into one step that performs `action`.
    fn ending(self, first: Self, action: SkillAction) -> Self {
        let before = PageState { value: first.before.value, ..self.before };
        let SkillAction { submits, once, risk, dialogs, closes, .. } = self.action;
        let action = SkillAction { submits, once, risk, dialogs, closes, tab: first.action.tab, ..action };
        Self { action, before, at: first.at, traffic: [first.traffic, self.traffic].concat(), ..self }
    }
}

/// Returns the recording's plan, and the merged steps that began at `since` or later.
pub fn of(events: &[Event], since: i64) -> Result<(ReplayPlan, Vec<MergedStep>)> {
    let mut planner = Planner::default();
    events.iter().for_each(|event| planner.add(event));
    let plan = planner.finish();
    let places: HashMap<_, _> = events.iter().enumerate().map(|(at, event)| (event.id.as_str(), at)).collect();
    let reader = Reader { events, plan: &plan, writes: Writes::among(events) };
    let starts: Vec<_> = plan.steps.iter().map(|step| places.get(step.event.as_str()).copied()).collect();
    let mut merged_steps = Vec::new();
    for (at, step) in plan.steps.iter().enumerate().filter(|(_, step)| step.effects.error_code.is_none()) {
        let end = starts[at + 1..].iter().flatten().next().copied().unwrap_or(events.len());
        let start = starts[at].unwrap_or(end).min(end);
        if events.get(start).is_some_and(|event| event.ts.0 >= since) {
            reader.read(step, start..end)?.into_iter().for_each(|merged| add(&mut merged_steps, merged));
        }
    }
    Ok((plan, merged_steps))
}

struct Reader<'a> {
    events: &'a [Event],
    plan: &'a ReplayPlan,
    writes: Writes<'a>,
}

impl Reader<'_> {
    /// `span` is the range of events from this step's event to the next step's.
    fn read(&self, step: &ReplayStep, span: std::ops::Range<usize>) -> Result<Vec<MergedStep>> {
        let Some(mut action) = action_of(step)? else { return Ok(Vec::new()) };
        let events = &self.events[span.clone()];
        let state = |event: &Event, key| serde_json::from_value::<PageState>(event.data.get(key)?.clone()).ok();
        let at = step.at.clone().unwrap_or_default();
        let has = |kind: &str| events.iter().any(|event| event.kind == kind);
        let may_send = matches!(action.verb, Verb::Click | Verb::Press | Verb::Drag) || is_entered(step);
        let request = self.writes.own(events, &at).filter(|_| may_send);
        let is_write = (may_send || has("submit") || action.verb == Verb::Upload) && self.writes.is_any(events, &at);
        action.submits = has("submit");
        action.risk = step.risk;
        action.once = is_write || step.risk.is_some();
        action.closes = step.effects.closes;
        action.tab = if self.plan.steps.first().is_some_and(|first| first.tab == step.tab) { 0 } else { step.tab };
        if action.verb == Verb::Click && has("download") {
            action.verb = Verb::Download;
        }
        let mut filled = events.iter().skip(1).filter_map(|event| match event.payload()? {
            Payload::Type(typed) if !typed.action.redacted => Some((typed.target, typed.action.value)),
            _ => None,
        });
        let merged = MergedStep {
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
            return Ok(vec![merged]);
        }
        let SkillAction { verb, value, target, tab, keys, .. } = merged.action.clone();
        let action = SkillAction { verb, value, target, tab, keys, ..SkillAction::default() };
        let typing = MergedStep { action, arrival: None, request: None, traffic: Vec::new(), ..merged.clone() };
        let action = SkillAction { verb: Verb::Press, value: Some("Enter".into()), keys: false, ..merged.action };
        Ok(vec![typing, MergedStep { action, secrets: Vec::new(), ..merged }])
    }
}

/// Whether the step is a caller's typing that ends with Enter.
fn is_entered(step: &ReplayStep) -> bool {
    matches!(step.act, ReplayAction::On(_, Gesture::Fill { submit: true, .. }))
}

/// Returns `None` for a step that a skill does not need, since a skill scrolls and waits by itself.
fn action_of(step: &ReplayStep) -> Result<Option<SkillAction>> {
    let written = |text: &Text| match text {
        Text::Plain(text) => template::escape_placeholders(text),
        Text::Secret(name) => template::placeholder(&name.to_lowercase()),
    };
    let plain = |verb| SkillAction { verb, ..SkillAction::default() };
    let with = |verb, value: String| SkillAction { value: Some(value), ..plain(verb) };
    let listed = |verb, values: Vec<&str>| SkillAction {
        several: values.len() > 1,
        ..with(verb, template::escape_placeholders(&values.join(SEPARATOR)))
    };
    let offset =
        |place: &Place| -> Option<Point> { if let Place::Offset(point) = place { Some(*point) } else { None } };
    let mut action = match &step.act {
        ReplayAction::Navigate(url) => with(Verb::Open, written(url)),
        ReplayAction::Traverse { by, .. } => plain(if *by < 0 { Verb::Back } else { Verb::Forward }),
        ReplayAction::Reload => plain(Verb::Reload),
        ReplayAction::Close => plain(Verb::Close),
        ReplayAction::Resize(_)
        | ReplayAction::Wait(_)
        | ReplayAction::Attempt { .. }
        | ReplayAction::On(_, Gesture::Scroll(_)) => return Ok(None),
        ReplayAction::Unknown(why) => {
            return Err(invalid(format!("step {} ({}) cannot be part of a skill: {why}", step.number, step.words)));
        }
        ReplayAction::On(_, Gesture::Press { key, .. }) if key.ends_with("Tab") => return Ok(None),
        ReplayAction::On(_, Gesture::Press { key, count }) => SkillAction {
            count: u8::try_from(*count).ok().filter(|count| *count > 1),
            ..with(Verb::Press, key.clone())
        },
        ReplayAction::On(_, Gesture::Click { button, count, modifiers, place }) => SkillAction {
            button: Some(*button).filter(|button| *button != Button::Left),
            count: Some(*count).filter(|count| *count > 1),
            modifiers: modifiers.clone(),
            offset: offset(place),
            ..plain(Verb::Click)
        },
        ReplayAction::On(_, Gesture::Hover(place)) => SkillAction { offset: offset(place), ..plain(Verb::Hover) },
        ReplayAction::On(target, Gesture::Fill { text, keys, .. }) => {
            SkillAction { keys: *keys && target.role == "combobox", ..with(Verb::Fill, written(text)) }
        }
        ReplayAction::On(_, Gesture::Write(text)) => SkillAction { keys: true, ..with(Verb::Fill, written(text)) },
        ReplayAction::On(_, Gesture::Slide(level)) => with(Verb::Slide, level.to_string()),
        ReplayAction::On(_, Gesture::Select(chosen)) => {
            listed(Verb::Select, chosen.iter().map(|choice| choice.text.as_str()).collect())
        }
        ReplayAction::On(_, Gesture::SelectSecret(name)) => with(Verb::Select, written(&Text::Secret(name.clone()))),
        ReplayAction::On(_, Gesture::Check { checked, .. }) => {
            plain(if *checked { Verb::Check } else { Verb::Uncheck })
        }
        ReplayAction::On(_, Gesture::Upload(names)) => listed(Verb::Upload, names.iter().map(String::as_str).collect()),
        ReplayAction::On(_, Gesture::Drag { from, to: Destination::By(by) }) => {
            SkillAction { offset: offset(from), by: Some(*by), ..plain(Verb::Drag) }
        }
        ReplayAction::On(_, Gesture::Drag { from, to: Destination::Element(to, _) }) => {
            SkillAction { offset: offset(from), choice: Some(escape_placeholders(to)), ..plain(Verb::Drag) }
        }
    };
    if let ReplayAction::On(target, _) = &step.act {
        action.target = Some(escape_placeholders(target));
    }
    action.dialogs.extend(step.effects.dialogs.iter().map(|answer| answer.map(template::escape_placeholders, written)));
    Ok(Some(action))
}

fn escape_placeholders(target: &Target) -> Target {
    let mut action = SkillAction { target: Some(target.clone()), ..SkillAction::default() };
    action.texts_mut().for_each(|text| *text = template::escape_placeholders(text));
    action.target.unwrap_or_default()
}

fn add(merged_steps: &mut Vec<MergedStep>, mut merged: MergedStep) {
    if matches!(merged.action.verb, Verb::Fill | Verb::Select | Verb::Upload)
        && let Some(focus) = merged_steps.pop_if(|last| last.is_plain_click() && last.has_target_of(&merged))
    {
        merged.before.value = focus.before.value.or(merged.before.value);
    }
    let merged = suggestion(merged_steps, &merged).or_else(|| day(merged_steps, &merged)).unwrap_or(merged);
    merged_steps.push(merged);
}

/// If the step chooses a suggestion, merges it with the typing before it, which is removed from `merged_steps`.
fn suggestion(merged_steps: &mut Vec<MergedStep>, merged: &MergedStep) -> Option<MergedStep> {
    let at = merged_steps.iter().rposition(|earlier| !earlier.is_arrow() && !earlier.is(Verb::Hover))?;
    let typing = Some(&merged_steps[at]).filter(|typing| typing.is(Verb::Fill) && typing.secrets.is_empty())?;
    let (field, target) = (typing.target()?, merged.target()?);
    let held = merged.filled.as_ref().filter(|(filled, _)| is_same_element(filled, field)).map(|(_, value)| value);
    let is_listed =
        target.role == "option" || (!merged.before.options.is_empty() && field.role == "combobox" && !is_field(target));
    let (name, choice) = if merged.is(Verb::Click)
        && (is_listed || held.is_some_and(|held| is_same(held, merged.element_name())))
    {
        (
            merged.element_name().to_owned(),
            Target {
                role: target.role.clone(),
                tag: target.tag.clone(),
                frames: target.frames.clone(),
                ..Target::default()
            },
        )
    } else if merged.is_enter() && merged.has_target_of(typing) && merged_steps[at..].iter().any(MergedStep::is_arrow) {
        let name = held.or(merged.after.value.as_ref()).filter(|name| !name.is_empty())?;
        (
            template::escape_placeholders(name),
            Target { role: "option".into(), frames: field.frames.clone(), ..Target::default() },
        )
    } else {
        return None;
    };
    let is_kept = held.or(merged.after.value.as_ref()).is_some_and(|held| is_same(held, &name));
    let (target, field) = (Some(field.clone()), is_kept.then(|| field.clone()));
    let action = SkillAction {
        verb: Verb::Choose,
        value: Some(name),
        target,
        choice: Some(choice),
        field,
        ..SkillAction::default()
    };
    Some(merged.clone().ending(merged_steps.drain(at..).next()?, action))
}

/// If the step clicks a day in a calendar, merges it with the clicks that opened and paged the calendar, which are
/// removed from `merged_steps`.
fn day(merged_steps: &mut Vec<MergedStep>, merged: &MergedStep) -> Option<MergedStep> {
    let cell = merged.target().filter(|cell| merged.is(Verb::Click) && merged.arrival.is_none() && !is_field(cell))?;
    let named =
        Day::readings(merged.element_name()).into_iter().find(|_| template::words(merged.element_name()).len() <= 6);
    let filled = merged.filled.as_ref().map(|(_, value)| Day::readings(value)).unwrap_or_default();
    let day = named.or(filled.into_iter().find(|day| day.day.to_string() == merged.element_name()))?;
    while merged_steps.pop_if(|last| last.is_plain_click() && pager(last.element_name()).is_some()).is_some() {}
    let opener = merged_steps.pop_if(|last| last.is_plain_click());
    let Target { role, tag, frames, .. } = cell.clone();
    let action = SkillAction {
        verb: Verb::PickDate,
        value: Some(day.to_string()),
        target: opener.as_ref().and_then(|opener| opener.action.target.clone()),
        choice: Some(Target { role, name: merged.element_name().into(), tag, frames, ..Target::default() }),
        field: merged
            .filled
            .as_ref()
            .filter(|(_, value)| day.is_shown_as(value))
            .map(|(field, _)| escape_placeholders(field)),
        ..SkillAction::default()
    };
    Some(merged.clone().ending(opener.unwrap_or_else(|| merged.clone()), action))
}

/// Returns 1 for the label of a calendar's button to the next month, and -1 for the previous month.
pub fn pager(label: &str) -> Option<i32> {
    let is = |words: &[&str], signs: &[&str]| has_phrase(label, words) || signs.contains(&label.trim());
    match () {
        () if has_phrase(label, &["year"]) => None,
        () if is(&["next", "forward"], &[">", "›", "→", "❯"]) => Some(1),
        () if is(&["previous", "prev", "backward"], &["<", "‹", "←", "❮"]) => Some(-1),
        () => None,
    }
}
