//! Works out, once all steps are known, what a run has to see after each, and which steps are only a means to another.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Target,
    evidence::{EditKind, Effect, Panel},
    payload::Button,
};
use tabtrace_wasm::view::words_of;

use super::{
    Gesture, Necessity, ReplayAction, ReplayStep, Text, command_words::is_dismissal, is_whole, writes::SentRequest,
};

/// A request that begins within this time of a step is its direct result. A later one may be a timer's.
const PROMPT_MS: i64 = 1000;
const MAX_SHOWN_TEXTS: usize = 3;
const MAX_SHOWN_CHARS: usize = 60;
/// A click on an element with one of these roles does nothing of its own.
const INERT_ROLES: &[&str] =
    &["generic", "heading", "paragraph", "main", "form", "document", "dialog", "region", "group"];

/// The part of a step's recorded effect that holds for any values. A skill's `plan.json` stores this type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectedEffect {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opens: Option<Panel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closes: Option<Panel>,
    /// The target's `expanded`, `pressed` or `selected` afterwards.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<String, bool>,
    /// Some of the texts that appeared. On a reworded page, any new text will do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shows: Vec<String>,
}

impl ExpectedEffect {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// `routine` has the endpoints that the page called with no step before.
pub(super) fn add_to(steps: &mut [ReplayStep], routine: &HashSet<String>) {
    for request in steps.iter_mut().flat_map(|step| &mut step.effects.requests) {
        request.is_routine = !request.is_document && routine.contains(&request.endpoint());
    }
    let last_writer = steps.iter().rposition(|step| step.writes().any(|request| request.is_checkable(step.page())));
    for at in 0..steps.len() {
        let (step, later) = (&steps[at], &steps[at + 1..]);
        let next = later.iter().find(|later| !is_means(later));
        let (expected, write) = (expected_effect(step, next), decisive_write(step, last_writer == Some(at)).cloned());
        let necessity = necessity(at.checked_sub(1).map(|at| &steps[at]), step, next);
        let hovers =
            steps[..at].iter().rev().take_while(|earlier| is_means(earlier)).filter_map(|earlier| match &earlier.act {
                ReplayAction::On(target, Gesture::Hover(_)) if !is_means(step) && earlier.tab == step.tab => {
                    Some((**target).clone())
                }
                _ => None,
            });
        let mut hover_first: Vec<_> = hovers.collect();
        hover_first.reverse();
        let step = &mut steps[at];
        (step.effects.expected, step.effects.write) = (expected, write);
        (step.necessity, step.hover_first) = (necessity, hover_first);
    }
}

fn is_means(step: &ReplayStep) -> bool {
    matches!(step.act, ReplayAction::On(_, Gesture::Hover(_) | Gesture::Scroll(_))) && !step.has_failed()
}

fn effect_of(step: &ReplayStep) -> Effect {
    step.effects.after.effect.as_deref().cloned().unwrap_or_default()
}

fn reads(target: &Target) -> &str {
    target.text.as_ref().filter(|_| target.name.is_empty()).unwrap_or(&target.name)
}

fn necessity(previous: Option<&ReplayStep>, step: &ReplayStep, next: Option<&ReplayStep>) -> Necessity {
    let ReplayAction::On(target, gesture) = &step.act else { return Necessity::Required };
    let effect = effect_of(step);
    let only_closes = effect.opened.is_empty() && effect.state.is_empty() && step.effects.arrival.is_none();
    let next_edit = next.and_then(|next| match &next.act {
        ReplayAction::On(_, Gesture::Fill { edit: Some(edit), .. }) if edit.is_typed_only => Some(edit.place.kind),
        _ => None,
    });
    let follows_typing =
        previous.is_some_and(|previous| matches!(previous.act, ReplayAction::On(_, Gesture::Fill { .. })));
    match gesture {
        _ if is_means(step) && next.is_some() => Necessity::Means,
        // The typing that follows puts the caret in its place by itself.
        Gesture::Click { is_in_editor: true, .. } if next_edit.is_some_and(|kind| kind != EditKind::AtCaret) => {
            Necessity::Unneeded
        }
        Gesture::Click { button: Button::Left, count: 1, is_in_editor: false, .. } if only_closes => {
            let is_inert = INERT_ROLES.contains(&target.role.as_str()) && target.tag != "label";
            let is_harmless = step.writes().next().is_none()
                && target.row.is_none()
                && step.effects.after.messages == step.effects.before.messages;
            let is_among_others = step.effects.before.rows.iter().any(|row| row.cells.iter().any(|cell| cell.is_own));
            let has_closed = !effect.went.is_empty() || !effect.closed.is_empty();
            match () {
                () if is_dismissal(reads(target))
                    && has_closed
                    && is_harmless
                    && step.risk.is_none()
                    && next.is_some() =>
                {
                    Necessity::Optional
                }
                () if is_inert
                    && is_harmless
                    && !(is_among_others && target.role == "generic")
                    && !super::actions::is_drawing(target)
                    && (follows_typing || has_closed) =>
                {
                    if effect.appeared.is_empty() && !effect.closed.contains(&Panel::Dialog) {
                        Necessity::ClickAway
                    } else {
                        Necessity::Required
                    }
                }
                () => Necessity::Required,
            }
        }
        _ => Necessity::Required,
    }
}

/// A page may do other things at the same time as a step. So only what opens the way for the next step is expected, and
/// what the last step showed.
fn expected_effect(step: &ReplayStep, next: Option<&ReplayStep>) -> ExpectedEffect {
    let ReplayAction::On(target, gesture @ (Gesture::Click { .. } | Gesture::Press { .. } | Gesture::Check { .. })) =
        &step.act
    else {
        return ExpectedEffect::default();
    };
    let Effect { opened, closed, appeared, mut state, .. } = effect_of(step);
    let is_field = ["textbox", "searchbox", "spinbutton"].contains(&target.role.as_str());
    if step.effects.arrival.is_some() || step.effects.closes || step.has_failed() || is_field {
        return ExpectedEffect::default();
    }
    state.retain(|name, _| {
        matches!(step.act, ReplayAction::On(_, Gesture::Click { .. })) && (name != "selected" || target.role == "tab")
    });
    let next_name = next.and_then(|next| match &next.act {
        ReplayAction::On(target, _) => Some(words_of(target.item.as_deref().unwrap_or(reads(target)))),
        _ => None,
    });
    let has_next = |line: &String| {
        next_name
            .as_ref()
            .is_some_and(|name| !name.is_empty() && words_of(line).windows(name.len()).any(|words| words == name))
    };
    let is_needed = matches!(gesture, Gesture::Check { .. })
        || next.is_none()
        || !opened.is_empty()
        || appeared.iter().any(has_next);
    let mut shows: Vec<_> = appeared
        .iter()
        .filter(|line| is_needed && is_whole(line) && line.chars().count() <= MAX_SHOWN_CHARS)
        .cloned()
        .collect();
    shows.sort_by_key(|line| !has_next(line));
    shows.truncate(MAX_SHOWN_TEXTS);
    let closes = closed.into_iter().find(|panel| *panel == Panel::Dialog);
    ExpectedEffect { opens: opened.into_iter().next(), closes, state, shows }
}

/// The request that is the step's purpose, as opposed to an autosave or a preliminary one.
fn decisive_write(step: &ReplayStep, is_last_writer: bool) -> Option<&SentRequest> {
    let sends = match &step.act {
        ReplayAction::On(_, Gesture::Click { .. } | Gesture::Press { .. } | Gesture::Drag { .. }) => true,
        ReplayAction::On(_, Gesture::Fill { submit, text, .. }) => {
            *submit || (is_last_writer && matches!(text, Text::Plain(_)))
        }
        ReplayAction::On(_, Gesture::Hover(_) | Gesture::Scroll(_)) => false,
        act => is_last_writer && matches!(act, ReplayAction::On(..)),
    };
    let is_prompt = |request: &SentRequest| request.ts - step.effects.last_input < PROMPT_MS;
    let is_its_own = |request: &&SentRequest| match (is_prompt(request), request.is_routine) {
        _ if request.is_document => true,
        (true, true) => is_last_writer || step.effects.submits || step.risk.is_some(),
        (false, false) => is_last_writer,
        (is_prompt, _) => is_prompt,
    };
    let candidates = step.writes().filter(|request| sends && request.is_checkable(step.page())).filter(is_its_own);
    // A request that follows the main one, such as a reload of the list, is usually the smaller.
    candidates.rev().max_by_key(|request| {
        (
            request.is_document,
            !request.is_routine,
            !request.is_preliminary(),
            is_prompt(request),
            request.method != "GET",
            request.body.len() / 64,
        )
    })
}
