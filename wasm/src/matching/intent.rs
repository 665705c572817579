//! Which element plays a recorded one's part, for a skill. Its words may change, but never a value that was supplied.

use tabtrace_schema::{
    Target,
    drive::{Intent, Purpose},
};

use super::{
    Decision, Doubt, Seen, pick,
    score::{self, COMMAND_ROLES, FIELD_ROLES, Fit, is_other_deed, reading},
    words::{is_same, overlap, words},
};

/// For an element with other words whose part says that it is the one, and against one with no such part.
const PART: i32 = 50;
/// Takes a candidate out of the running.
const OUT: i32 = 1000;
/// What stands in a button's place when the thing cannot be had.
const STAND_INS: &[&str] =
    &["sold", "unavailable", "notify", "waitlist", "wishlist", "wish", "preorder", "pre-order", "backorder", "soon"];

pub fn decide_for(wanted: &Target, intent: Intent, purpose: Purpose, seen: &[Seen]) -> Decision {
    let best = seen.iter().filter_map(|seen| naming(wanted, seen)).min();
    let has_submitter = intent.submits && seen.iter().any(|seen| seen.standing.submits);
    let fit = |seen: &Seen| {
        let mut fit = match intent.supplies_name {
            true if best.is_some() && naming(wanted, seen) == best => {
                let target = Target { name: wanted.name.clone(), text: wanted.text.clone(), ..seen.target.clone() };
                let mut fit = score::fit(wanted, purpose, &Seen { target, ..seen.clone() });
                // A list that is still being filled may yet get a better one.
                fit.changed.extend((best > Some(Naming::Whole)).then_some("name"));
                fit
            }
            true => out(score::fit(wanted, purpose, seen), Doubt::OtherWords, "name"),
            false => score::fit(wanted, purpose, seen),
        };
        fit.doubt = fit.doubt.filter(|doubt| *doubt != Doubt::OtherRow || (wanted.item.is_none() && !fit.has_identity));
        let is_in_row = wanted.item.as_ref().map(|item| seen.standing.row.iter().any(|piece| is_called(item, piece)));
        if is_in_row == Some(false) && (intent.supplies_item || !(fit.has_identity || seen.standing.row.is_empty())) {
            return out(fit, Doubt::OtherRow, "item");
        }
        if !intent.supplies_name && plays_part(wanted, intent, seen, is_in_row == Some(true)) {
            (fit.points, fit.has_identity) = (fit.points + PART, true);
            // The card around a form has the form's labels in it, and its fields have been found already.
            fit.doubt = fit.doubt.filter(|doubt| *doubt != Doubt::OtherRow || !seen.standing.submits);
            if fit.doubt == Some(Doubt::OtherWords) {
                let is_field = FIELD_ROLES.contains(&&*wanted.role);
                fit.doubt =
                    (!is_field && is_other_deed(reading(wanted), reading(&seen.target))).then_some(Doubt::OtherDeed);
            }
        } else if has_submitter && !fit.has_identity {
            fit.points -= PART / 2;
        }
        fit
    };
    pick(&seen.iter().map(fit).collect::<Vec<_>>(), seen)
}

fn out(mut fit: Fit, doubt: Doubt, changed: &'static str) -> Fit {
    fit.changed.push(changed);
    Fit { points: fit.points - OUT, doubt: Some(doubt), ..fit }
}

fn is_called(wanted: &str, text: &str) -> bool {
    is_same(wanted, text) || (words(wanted) == words(text) && !words(wanted).is_empty())
}

/// How an element goes by a supplied name, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    Whole,
    /// "Oslo" for "Oslo (OSL)", but never "Kettle" for "Kettle lid".
    Head,
}

fn naming(wanted: &Target, Seen { target: seen, standing, .. }: &Seen) -> Option<Naming> {
    let are_both = |roles: &[&str]| [wanted, seen].iter().all(|one| roles.contains(&&*one.role));
    if wanted.role != seen.role && !are_both(FIELD_ROLES) && !are_both(&["button", "link"]) {
        return None;
    }
    let (name, reads) = (reading(wanted), reading(seen));
    if is_called(name, reads) || seen.text.as_ref().is_some_and(|text| is_called(name, text)) {
        return Some(Naming::Whole);
    }
    let is_suggestion = !COMMAND_ROLES.contains(&&*wanted.role) && !FIELD_ROLES.contains(&&*wanted.role);
    let mut heads = standing.own.first().map(String::as_str).into_iter().chain([head(reads)]);
    (is_suggestion && heads.any(|head| is_called(name, head))).then_some(Naming::Head)
}

/// A suggestion's name without what tells it from others of that name.
pub fn head(name: &str) -> &str {
    let end = [",", " (", " - ", " – ", " — ", " · ", " | ", " <"].iter().filter_map(|mark| name.find(mark)).min();
    name[..end.unwrap_or(name.len())].trim()
}

fn plays_part(wanted: &Target, intent: Intent, seen: &Seen, is_in_row: bool) -> bool {
    let attribute = |target: &'_ Target| target.attributes.get("autocomplete").cloned();
    let fills_in_the_same = attribute(wanted).filter(|token| !["on", "off"].contains(&token.as_str()));
    let (was, is) = (words(reading(wanted)), words(reading(&seen.target)));
    let is_stand_in = is.iter().any(|word| STAND_INS.contains(&word.as_str()) && !was.contains(word));
    let is_like = seen.is_selected || overlap(&was, &is) > 0.0;
    (intent.submits && seen.standing.submits)
        || fills_in_the_same.is_some_and(|token| Some(token) == attribute(&seen.target))
        || (is_in_row && seen.standing.is_alone && wanted.role == seen.target.role && is_like && !is_stand_in)
}
