//! Converts a recording's steps to skill actions, and merges the steps that a user sees as one: typing and choosing a
//! suggestion, or paging through a calendar and clicking a day. `prune` later decides which of them are needed.

use std::collections::{BTreeSet, HashMap};

use tabtrace_schema::{
    Event, PageState, Payload, Target,
    evidence::EditKind,
    payload::{Button, Point},
};

use super::readings;
use crate::{
    base::error::Result,
    runs::{
        dates::Day,
        skill::{
            invalid,
            plan::{SEPARATOR, SkillAction, Verb, element_name, is_field},
        },
        template::{self, has_phrase, is_same},
    },
    traces::plan::{
        Destination, Gesture, Necessity, NeededSecret, Place, Planner, Reading, ReplayAction, ReplayPlan, ReplayStep,
        SentRequest, Text, is_same_element, is_whole,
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
    pub request: Option<SentRequest>,
    /// That request, and the others that the server accepted from the step.
    pub writes: Vec<SentRequest>,
    /// The server answered a write of the step with an error.
    pub was_refused: bool,
    /// The step closes a pop-up that may not be there.
    pub is_optional: bool,
    /// Why an agent took the step, in its own words.
    pub reason: Option<String>,
    /// The text that the step reads for a later one.
    pub read_text: Option<String>,
    /// The part of the entered value that an earlier step reads.
    pub passed_text: Option<String>,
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

    pub fn has_closed_something(&self) -> bool {
        self.after.effect.as_ref().is_some_and(|effect| !effect.went.is_empty() || !effect.closed.is_empty())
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
        let SkillAction { submits, once, saves, risk, dialogs, closes, .. } = self.action;
        let action = SkillAction { submits, once, saves, risk, dialogs, closes, tab: first.action.tab, ..action };
        Self { action, before, at: first.at, traffic: [first.traffic, self.traffic].concat(), ..self }
    }
}

/// Returns the recording's plan, and the merged steps that began at `since` or later.
pub fn of(events: &[Event], since: i64) -> Result<(ReplayPlan, Vec<MergedStep>)> {
    let mut planner = Planner::default();
    events.iter().for_each(|event| planner.add(event));
    let plan = planner.finish();
    let places: HashMap<_, _> = events.iter().enumerate().map(|(at, event)| (event.id.as_str(), at)).collect();
    let reader = Reader { events, plan: &plan };
    let starts: Vec<_> = plan.steps.iter().map(|step| places.get(step.event.as_str()).copied()).collect();
    let mut merged_steps = Vec::new();
    for (at, step) in plan.steps.iter().enumerate() {
        let end = starts[at + 1..].iter().flatten().next().copied().unwrap_or(events.len());
        let start = starts[at].unwrap_or(end).min(end);
        if step.effects.error_code.is_none() && events.get(start).is_none_or(|event| event.ts.0 >= since) {
            reader.read(step, start..end)?.into_iter().for_each(|merged| add(&mut merged_steps, merged));
        }
        for Reading { event, .. } in
            plan.readings.iter().filter(|it| it.steps_before == at + 1 && it.event.ts.0 >= since)
        {
            readings::add(&mut merged_steps, event, reader.tab_of(event.tab.unwrap_or(1)));
        }
    }
    Ok((plan, merged_steps))
}

struct Reader<'a> {
    events: &'a [Event],
    plan: &'a ReplayPlan,
}

impl Reader<'_> {
    /// `span` is the range of events from this step's event to the next step's.
    fn read(&self, step: &ReplayStep, span: std::ops::Range<usize>) -> Result<Vec<MergedStep>> {
        let Some(mut action) = action_of(step)?.filter(|_| self.is_a_step(step)) else { return Ok(Vec::new()) };
        let events = &self.events[span.clone()];
        let at = step.at.clone().unwrap_or_default();
        let has = |kind: &str| events.iter().any(|event| event.kind == kind);
        let may_send = matches!(action.verb, Verb::Click | Verb::Press | Verb::Drag | Verb::Upload)
            || step.effects.submits
            || is_entered(step);
        let has_written = step.writes().any(|request| !request.is_routine) || step.effects.write.is_some();
        action.submits = step.effects.submits;
        action.risk = step.risk;
        action.once = (may_send && has_written) || step.effects.posts_form || step.risk.is_some();
        action.saves = !action.once && step.writes().next().is_some();
        action.away = step.necessity == Necessity::ClickAway;
        action.effect = step.effects.expected.clone();
        action.effect.shows.iter_mut().for_each(|text| *text = template::escape_placeholders(text));
        // A run hovers a target's own row by itself, and the recorded row may not be the one that it wants.
        action.hover_first =
            step.hover_first.iter().filter(|hovered| hovered.row.is_none()).map(escape_placeholders).collect();
        action.closes = step.effects.closes;
        action.tab = self.tab_of(step.tab);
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
            before: step.effects.before.clone(),
            after: step.effects.after.clone(),
            filled: filled.next_back(),
            traffic: span.filter(|at| self.events[*at].is_traffic()).collect(),
            request: step.effects.write.clone(),
            writes: step.accepted_writes().cloned().collect(),
            was_refused: step.writes().any(|request| request.status >= Some(400)),
            is_optional: step.necessity == Necessity::Optional,
            reason: events.iter().find_map(|event| match event.payload()? {
                Payload::AgentAction(action) => Some(action.thought).filter(|thought| !thought.is_empty()),
                _ => None,
            }),
            at,
            read_text: None,
            passed_text: None,
        };
        if !is_entered(step) {
            return Ok(vec![merged]);
        }
        let SkillAction { verb, value, target, tab, keys, edit, .. } = merged.action.clone();
        let action = SkillAction { verb, value, target, tab, keys, edit, ..SkillAction::default() };
        let typing = MergedStep { action, arrival: None, request: None, traffic: Vec::new(), ..merged.clone() };
        let action =
            SkillAction { verb: Verb::Press, value: Some("Enter".into()), keys: false, edit: None, ..merged.action };
        Ok(vec![typing, MergedStep { action, secrets: Vec::new(), ..merged }])
    }

    fn tab_of(&self, recorded: u32) -> u32 {
        if self.plan.steps.first().is_some_and(|first| first.tab == recorded) { 0 } else { recorded }
    }

    /// A hover is a step only if nothing else says which row is meant, as with a toolbar that all rows share.
    fn is_a_step(&self, step: &ReplayStep) -> bool {
        let row_of = |step: &ReplayStep| matches!(&step.act, ReplayAction::On(target, _) if target.row.is_some());
        let mut later = self.plan.steps.iter().skip(step.number).filter(|later| later.necessity != Necessity::Means);
        match step.necessity {
            Necessity::Means => row_of(step) && later.next().is_some_and(|next| !row_of(next)),
            necessity => necessity != Necessity::Unneeded,
        }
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
        ReplayAction::On(_, Gesture::Press { key, count }) => SkillAction {
            count: u8::try_from(*count).ok().filter(|count| *count > 1),
            ..with(Verb::Press, key.clone())
        },
        ReplayAction::On(_, Gesture::Click { button, count, modifiers, place, part, is_in_editor }) => SkillAction {
            part: part.clone(),
            in_editor: *is_in_editor,
            button: Some(*button).filter(|button| *button != Button::Left),
            count: Some(*count).filter(|count| *count > 1),
            modifiers: modifiers.clone(),
            offset: offset(place),
            ..plain(Verb::Click)
        },
        ReplayAction::On(_, Gesture::Hover(place)) => SkillAction { offset: offset(place), ..plain(Verb::Hover) },
        ReplayAction::On(_, Gesture::Fill { text, edit, .. }) => SkillAction {
            edit: edit.as_ref().map(|edit| edit.place.clone()).filter(|place| place.kind != EditKind::Replace),
            typed_only: edit.as_ref().is_some_and(|edit| edit.is_typed_only),
            ..with(Verb::Fill, written(text))
        },
        ReplayAction::On(_, Gesture::Write(text)) => SkillAction { keys: true, ..with(Verb::Fill, written(text)) },
        ReplayAction::On(_, Gesture::Slide(level)) => with(Verb::Slide, level.to_string()),
        ReplayAction::On(_, Gesture::Select(chosen)) => SkillAction {
            option: chosen
                .first()
                .filter(|only| chosen.len() == 1 && only.value != only.text && is_whole(&only.value))
                .map(|only| only.value.clone()),
            ..listed(Verb::Select, chosen.iter().map(|choice| choice.text.as_str()).collect())
        },
        ReplayAction::On(_, Gesture::SelectSecret(name)) => with(Verb::Select, written(&Text::Secret(name.clone()))),
        ReplayAction::On(_, Gesture::Check { checked, modifiers, .. }) => {
            SkillAction { modifiers: modifiers.clone(), ..plain(if *checked { Verb::Check } else { Verb::Uncheck }) }
        }
        ReplayAction::On(_, Gesture::Upload(names)) => listed(Verb::Upload, names.iter().map(String::as_str).collect()),
        ReplayAction::On(_, Gesture::Drag { from, to: Destination::By(by) }) => {
            SkillAction { offset: offset(from), by: Some(*by), ..plain(Verb::Drag) }
        }
        ReplayAction::On(_, Gesture::Drag { from, to: Destination::Element(to, place) }) => SkillAction {
            offset: offset(from),
            drop: offset(place),
            choice: Some(escape_placeholders(to)),
            ..plain(Verb::Drag)
        },
    };
    if let ReplayAction::On(target, _) = &step.act {
        action.target = Some(escape_placeholders(target));
    }
    action.dialogs.extend(step.effects.dialogs.iter().map(|answer| answer.map(template::escape_placeholders, written)));
    Ok(Some(action))
}

pub(super) fn escape_placeholders(target: &Target) -> Target {
    let mut action = SkillAction { target: Some(target.clone()), ..SkillAction::default() };
    action.texts_mut().for_each(|text| *text = template::escape_placeholders(text));
    action.target.unwrap_or_default()
}

fn add(merged_steps: &mut Vec<MergedStep>, mut merged: MergedStep) {
    if merged.is(Verb::Press) && merged.action.value().ends_with("Tab") && !is_in_code_editor(merged_steps, &merged) {
        return add_tab(merged_steps, merged);
    }
    // The click that puts the caret in a field may also close a list, which then has to be closed in a run too.
    let closes_list = merged_steps.len() >= 2
        && merged_steps[merged_steps.len() - 2].is(Verb::Click)
        && merged_steps.last().is_some_and(MergedStep::has_closed_something);
    if matches!(merged.action.verb, Verb::Fill | Verb::Select | Verb::Upload)
        && let Some(focus) =
            merged_steps.pop_if(|last| last.is_plain_click() && last.has_target_of(&merged) && !closes_list)
    {
        merged.before.value = focus.before.value.or(merged.before.value);
    }
    let merged = suggestion(merged_steps, &merged).or_else(|| day(merged_steps, &merged)).unwrap_or(merged);
    merged_steps.push(merged);
}

/// In a code editor, Tab indents or completes.
fn is_in_code_editor(merged_steps: &[MergedStep], tab: &MergedStep) -> bool {
    merged_steps
        .last()
        .is_some_and(|last| last.has_target_of(tab) && last.action.typed_only && last.action.edit.is_some())
}

/// A run focuses each field by itself, so a Tab matters only as the way in which the user left one. A page may save or
/// complete the field then.
fn add_tab(merged_steps: &mut [MergedStep], tab: MergedStep) {
    let Some(typing) = merged_steps.last_mut().filter(|last| last.is(Verb::Fill) && last.has_target_of(&tab)) else {
        return;
    };
    typing.action.leave = tab.action.value() == "Tab" && typing.secrets.is_empty();
    typing.action.saves |= tab.action.once || tab.action.saves;
    typing.request = tab.request.or(typing.request.take());
    typing.writes.extend(tab.writes);
    typing.traffic.extend(tab.traffic);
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
