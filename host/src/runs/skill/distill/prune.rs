//! Finds the merged steps that a skill needs, by dropping those that were corrected, undone or led nowhere.

use tabtrace_schema::evidence::{Message, Tone};
use tabtrace_wasm::matching::consent;

use super::merged_steps::MergedStep;
use crate::{
    runs::{
        skill::plan::{Verb, is_field},
        template::has_phrase,
    },
    traces::plan::is_box_row,
};

/// A click on an element with one of these roles is assumed to do nothing, unless the page changed.
const INERT_ROLES: &[&str] = &["heading", "paragraph", "main", "form", "document"];

/// The indices of the needed steps, in order.
pub fn needed(merged_steps: &[MergedStep]) -> Vec<usize> {
    let mut kept: Vec<usize> = Vec::new();
    for (at, merged) in merged_steps.iter().enumerate() {
        let is_opener = merged_steps.get(at + 1).and_then(MergedStep::target).is_some_and(|next| next.role == "option");
        let previous = kept.last().map(|at| &merged_steps[*at]);
        if is_idle(merged, previous) && !is_opener {
            continue;
        }
        drop_refused(merged_steps, &mut kept, &merged_steps[at..]);
        if !ends_detour(merged_steps, &mut kept, merged)
            && !clears(merged_steps, &mut kept, merged)
            && !undoes(merged_steps, &mut kept, merged)
        {
            kept.push(at);
        }
    }
    kept
}

fn is_idle(merged: &MergedStep, previous: Option<&MergedStep>) -> bool {
    let Some(target) = merged.target() else { return false };
    let around = [Some(&target.name), Some(&target.selector), target.context.as_ref()];
    let is_consent = consent::commitment(merged.element_name()).is_some()
        && around.into_iter().flatten().any(|text| consent::is_about_consent(text));
    let is_unchanged =
        !merged.action.once && merged.arrival.is_none() && merged.before.headings == merged.after.headings;
    // A page that keeps a box's state itself may never tell the browser that it has changed.
    let is_plain_label = target.tag == "label" && !merged.before.rows.first().is_some_and(is_box_row);
    let is_inert = is_plain_label
        || is_field(target)
        || INERT_ROLES.contains(&&*target.role)
        || ["html", "body"].contains(&&*target.tag);
    // A click beside a field or a list leaves it, and a page may save or apply it only then.
    let leaves = previous.is_some_and(|previous| match previous.action.verb {
        Verb::Fill => !is_field(target) && previous.secrets.is_empty(),
        Verb::Open => false,
        _ => merged.has_closed_something(),
    });
    let reveals = !merged.action.effect.is_empty();
    let shows_password = has_phrase(merged.element_name(), &["show password", "hide password", "reveal password"]);
    match merged.action.verb {
        Verb::Click => is_consent || shows_password || (is_unchanged && is_inert && !leaves && !reveals),
        Verb::Press => merged.action.value() == "Escape" && is_field(target) && !merged.has_closed_something(),
        _ => false,
    }
}

pub fn page_of(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}

pub fn is_on_one_page(a: &MergedStep, b: &MergedStep) -> bool {
    page_of(&a.at) == page_of(&b.at) && a.action.tab == b.action.tab
}

pub fn sets_value(merged: &MergedStep) -> bool {
    merged.action.verb.sets_value() || is_toggle(merged)
}

fn is_toggle(merged: &MergedStep) -> bool {
    merged.is(Verb::Click) && merged.before.checked.zip(merged.after.checked).is_some_and(|(was, is)| was != is)
}

/// Whether the step submits a search, which only puts the form's values into the URL.
fn is_search(merged: &MergedStep) -> bool {
    !merged.action.once
        && merged.action.submits
        && merged.arrival.as_ref().is_some_and(|to| page_of(to) == page_of(&merged.at))
}

/// The index in `kept` of the first of the trailing steps whose values no later step has used yet.
fn first_unused(merged_steps: &[MergedStep], kept: &[usize], merged: &MergedStep) -> usize {
    let is_use = |earlier: &MergedStep| {
        let takes_item = earlier.is(Verb::Download)
            || earlier.is_enter()
            || earlier.target().is_some_and(|target| target.item.is_some());
        let is_setting = sets_value(earlier) || is_search(earlier);
        earlier.action.once
            || !is_on_one_page(earlier, merged)
            || (!is_setting && (takes_item || earlier.action.submits))
    };
    kept.iter().rposition(|&at| is_use(&merged_steps[at])).map_or(0, |at| at + 1)
}

/// Drops a submission that is repeated later, if the server or the page reported an error for it.
fn drop_refused(merged_steps: &[MergedStep], kept: &mut Vec<usize>, later: &[MergedStep]) {
    let Some(at) = kept.iter().rposition(|&at| !sets_value(&merged_steps[at])) else { return };
    let earlier = &merged_steps[kept[at]];
    let is_new_error = |message: &Message| message.tone == Tone::Error && !earlier.before.messages.contains(message);
    let has_error = earlier.was_refused || earlier.after.messages.iter().any(is_new_error);
    let complains = |alert: &String| {
        !earlier.before.alerts.contains(alert)
            && has_phrase(alert, &["error", "errors", "invalid", "incorrect", "wrong", "required", "correct"])
    };
    let sends_again = |merged: &MergedStep| {
        merged.action.submits
            && (merged.element_name() == earlier.element_name() || merged.is_enter() || earlier.is_enter())
    };
    if earlier.action.submits
        && (has_error || earlier.after.alerts.iter().any(complains))
        && later.iter().take_while(|merged| is_on_one_page(earlier, merged)).any(sends_again)
    {
        kept.remove(at);
    }
}

/// Whether the step returns to a page that the user left only to look around. If so, the detour is dropped.
fn ends_detour(merged_steps: &[MergedStep], kept: &mut Vec<usize>, merged: &MergedStep) -> bool {
    let only_looks = |merged: &MergedStep| {
        let is_link = merged.is(Verb::Click)
            && merged.target().is_some_and(|target| target.role == "link")
            && merged.arrival.is_some();
        !merged.action.once
            && (is_link || matches!(merged.action.verb, Verb::Open | Verb::Back | Verb::Forward | Verb::Hover))
    };
    let Some(back) = merged.arrival.as_ref().filter(|to| only_looks(merged) && **to != merged.at) else { return false };
    let is_part = |at: &&usize| only_looks(&merged_steps[**at]) && merged_steps[**at].action.tab == merged.action.tab;
    let looks = kept.iter().rev().take_while(is_part).count();
    let leaves = |merged: &MergedStep| merged.at == *back && merged.arrival.as_ref() != Some(back);
    let left = (kept.len() - looks..kept.len()).find(|&at| leaves(&merged_steps[kept[at]]));
    left.inspect(|&left| kept.truncate(left)).is_some()
}

/// Whether the step is a "Clear filters" for filters that were just set. If so, those steps are dropped.
fn clears(merged_steps: &[MergedStep], kept: &mut Vec<usize>, merged: &MergedStep) -> bool {
    let is_clear = has_phrase(merged.element_name(), &["clear", "reset"])
        && has_phrase(merged.element_name(), &["filter", "filters"]);
    if !merged.is(Verb::Click) || merged.action.once || !is_clear {
        return false;
    }
    let is_filter = |at: &&usize| {
        matches!(merged_steps[**at].action.verb, Verb::Check | Verb::Uncheck | Verb::Slide)
            || is_toggle(&merged_steps[**at])
    };
    let filters = kept[first_unused(merged_steps, kept, merged)..].iter().rev().take_while(is_filter).count();
    kept.truncate(kept.len() - filters);
    filters > 0
}

/// Drops the earlier step that this step overwrites, and returns whether the field is back at its initial value.
fn undoes(merged_steps: &[MergedStep], kept: &mut Vec<usize>, merged: &MergedStep) -> bool {
    if !sets_value(merged) || merged.action.once {
        return false;
    }
    let start = first_unused(merged_steps, kept, merged);
    let Some(at) = (start..kept.len()).find(|&at| overwrites(merged, &merged_steps[kept[at]])) else { return false };
    let earlier = kept.remove(at);
    let is_its_search = |next: &usize| is_search(&merged_steps[*next]) && !sets_value(&merged_steps[*next]);
    if matches!(merged.action.verb, Verb::Fill | Verb::Choose) && kept.get(at).is_some_and(is_its_search) {
        kept.remove(at);
    }
    // The first of several changes has the field's initial state.
    let since = start.checked_sub(1).map_or(0, |last| kept[last] + 1).min(earlier);
    let first =
        merged_steps[since..=earlier].iter().find(|first| overwrites(merged, first)).unwrap_or(&merged_steps[earlier]);
    match merged.action.verb {
        _ if merged.target().is_some_and(|target| target.role == "radio") => false,
        Verb::Check | Verb::Uncheck => first.action.verb != merged.action.verb,
        Verb::Click => first.before.checked == merged.after.checked,
        _ => first.before.value.as_deref() == Some(merged.action.value()) && merged.secrets.is_empty(),
    }
}

pub fn overwrites(merged: &MergedStep, earlier: &MergedStep) -> bool {
    let group =
        |merged: &MergedStep| merged.target().filter(|target| target.role == "radio")?.attributes.get("name").cloned();
    // A field that takes several suggestions is empty again after each.
    let adds = earlier.is(Verb::Choose) && earlier.action.field.is_none() && merged.before.value.as_deref() == Some("");
    // An edit builds on the text before it, and a field that does not keep its text has nothing to overwrite.
    let adds = adds || merged.action.edit.is_some() || earlier.action.typed_only;
    let is_same_field = merged.has_target_of(earlier) || group(merged).is_some_and(|name| Some(name) == group(earlier));
    sets_value(earlier) && !earlier.action.once && is_same_field && !adds
}
