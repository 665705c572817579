//! Which deeds a skill needs, as far as rules can tell: not what was corrected, undone, or led nowhere.

use tabtrace_wasm::matching::consent;

use super::merged_steps::Deed;
use crate::runs::skill::{
    plan::{Verb, is_field},
    template::has_phrase,
};

/// Clicking one of these does nothing, unless the page shows that it did.
const INERT_ROLES: &[&str] = &["heading", "paragraph", "main", "form", "document"];

/// Their places, in order.
pub fn needed(deeds: &[Deed]) -> Vec<usize> {
    let mut kept: Vec<usize> = Vec::new();
    for (at, deed) in deeds.iter().enumerate() {
        let is_opener = deeds.get(at + 1).and_then(Deed::target).is_some_and(|next| next.role == "option");
        if is_idle(deed) && !is_opener {
            continue;
        }
        drop_refused(deeds, &mut kept, &deeds[at..]);
        if !ends_detour(deeds, &mut kept, deed) && !clears(deeds, &mut kept, deed) && !undoes(deeds, &mut kept, deed) {
            kept.push(at);
        }
    }
    kept
}

fn is_idle(deed: &Deed) -> bool {
    let Some(target) = deed.target() else { return false };
    let around = [Some(&target.name), Some(&target.selector), target.context.as_ref()];
    let is_consent = consent::commitment(deed.reads()).is_some()
        && around.into_iter().flatten().any(|text| consent::is_about_consent(text));
    let is_unchanged = !deed.action.once && deed.arrival.is_none() && deed.before.headings == deed.after.headings;
    let is_inert =
        is_field(target) || INERT_ROLES.contains(&&*target.role) || ["html", "body", "label"].contains(&&*target.tag);
    let shows_password = has_phrase(deed.reads(), &["show password", "hide password", "reveal password"]);
    match deed.action.verb {
        Verb::Click => is_consent || shows_password || (is_unchanged && is_inert),
        Verb::Press => deed.action.value() == "Escape" && is_field(target),
        _ => false,
    }
}

fn page_of(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}

pub fn is_on_one_page(a: &Deed, b: &Deed) -> bool {
    page_of(&a.at) == page_of(&b.at) && a.action.tab == b.action.tab
}

pub fn sets_value(deed: &Deed) -> bool {
    deed.action.verb.sets_value() || is_toggle(deed)
}

fn is_toggle(deed: &Deed) -> bool {
    deed.is(Verb::Click) && deed.before.checked.zip(deed.after.checked).is_some_and(|(was, is)| was != is)
}

/// A search: it only puts the form's values into the address.
fn is_search(deed: &Deed) -> bool {
    !deed.action.once && deed.action.submits && deed.arrival.as_ref().is_some_and(|to| page_of(to) == page_of(&deed.at))
}

/// Where in `kept` the deeds begin whose values nothing has made use of yet.
fn stretch(deeds: &[Deed], kept: &[usize], deed: &Deed) -> usize {
    let is_use = |earlier: &Deed| {
        let takes_item = earlier.is(Verb::Download)
            || earlier.is_enter()
            || earlier.target().is_some_and(|target| target.item.is_some());
        let is_setting = sets_value(earlier) || is_search(earlier);
        earlier.action.once || !is_on_one_page(earlier, deed) || (!is_setting && (takes_item || earlier.action.submits))
    };
    kept.iter().rposition(|&at| is_use(&deeds[at])).map_or(0, |at| at + 1)
}

/// A form that is sent again was refused the first time, if the server or the page said so.
fn drop_refused(deeds: &[Deed], kept: &mut Vec<usize>, later: &[Deed]) {
    let Some(at) = kept.iter().rposition(|&at| !sets_value(&deeds[at])) else { return };
    let earlier = &deeds[kept[at]];
    let has_error = earlier.request.as_ref().is_some_and(|sent| sent.status >= Some(400));
    let complains = |alert: &String| {
        !earlier.before.alerts.contains(alert)
            && has_phrase(alert, &["error", "errors", "invalid", "incorrect", "wrong", "required", "correct"])
    };
    let sends_again =
        |deed: &Deed| deed.action.submits && (deed.reads() == earlier.reads() || deed.is_enter() || earlier.is_enter());
    if earlier.action.submits
        && (has_error || earlier.after.alerts.iter().any(complains))
        && later.iter().take_while(|deed| is_on_one_page(earlier, deed)).any(sends_again)
    {
        kept.remove(at);
    }
}

/// Whether it comes back to a page that was left only to look around. If so, that is dropped.
fn ends_detour(deeds: &[Deed], kept: &mut Vec<usize>, deed: &Deed) -> bool {
    let only_looks = |deed: &Deed| {
        let is_link =
            deed.is(Verb::Click) && deed.target().is_some_and(|target| target.role == "link") && deed.arrival.is_some();
        !deed.action.once
            && (is_link || matches!(deed.action.verb, Verb::Open | Verb::Back | Verb::Forward | Verb::Hover))
    };
    let Some(back) = deed.arrival.as_ref().filter(|to| only_looks(deed) && **to != deed.at) else { return false };
    let is_part = |at: &&usize| only_looks(&deeds[**at]) && deeds[**at].action.tab == deed.action.tab;
    let looks = kept.iter().rev().take_while(is_part).count();
    let leaves = |deed: &Deed| deed.at == *back && deed.arrival.as_ref() != Some(back);
    let left = (kept.len() - looks..kept.len()).find(|&at| leaves(&deeds[kept[at]]));
    left.inspect(|&left| kept.truncate(left)).is_some()
}

/// Whether it is a "Clear filters" for filters that were just set. If so, they are dropped.
fn clears(deeds: &[Deed], kept: &mut Vec<usize>, deed: &Deed) -> bool {
    let is_clear = has_phrase(deed.reads(), &["clear", "reset"]) && has_phrase(deed.reads(), &["filter", "filters"]);
    if !deed.is(Verb::Click) || deed.action.once || !is_clear {
        return false;
    }
    let is_filter = |at: &&usize| {
        matches!(deeds[**at].action.verb, Verb::Check | Verb::Uncheck | Verb::Slide) || is_toggle(&deeds[**at])
    };
    let filters = kept[stretch(deeds, kept, deed)..].iter().rev().take_while(is_filter).count();
    kept.truncate(kept.len() - filters);
    filters > 0
}

/// Drops what the deed overwrites, and gives whether its field is then as it was at first.
fn undoes(deeds: &[Deed], kept: &mut Vec<usize>, deed: &Deed) -> bool {
    if !sets_value(deed) || deed.action.once {
        return false;
    }
    let start = stretch(deeds, kept, deed);
    let Some(at) = (start..kept.len()).find(|&at| overwrites(deed, &deeds[kept[at]])) else { return false };
    let earlier = kept.remove(at);
    let is_its_search = |next: &usize| is_search(&deeds[*next]) && !sets_value(&deeds[*next]);
    if matches!(deed.action.verb, Verb::Fill | Verb::Choose) && kept.get(at).is_some_and(is_its_search) {
        kept.remove(at);
    }
    // The first of several changes tells how the field was found.
    let since = start.checked_sub(1).map_or(0, |last| kept[last] + 1).min(earlier);
    let first = deeds[since..=earlier].iter().find(|first| overwrites(deed, first)).unwrap_or(&deeds[earlier]);
    match deed.action.verb {
        _ if deed.target().is_some_and(|target| target.role == "radio") => false,
        Verb::Check | Verb::Uncheck => first.action.verb != deed.action.verb,
        Verb::Click => first.before.checked == deed.after.checked,
        _ => first.before.value.as_deref() == Some(deed.action.value()) && deed.secrets.is_empty(),
    }
}

pub fn overwrites(deed: &Deed, earlier: &Deed) -> bool {
    let group = |deed: &Deed| deed.target().filter(|target| target.role == "radio")?.attributes.get("name").cloned();
    // A field that takes several suggestions is empty again after each.
    let adds = earlier.is(Verb::Choose) && earlier.action.field.is_none() && deed.before.value.as_deref() == Some("");
    let is_same_field = deed.has_target_of(earlier) || group(deed).is_some_and(|name| Some(name) == group(earlier));
    sets_value(earlier) && !earlier.action.once && is_same_field && !adds
}
