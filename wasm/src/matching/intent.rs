//! Matches a skill's step by its intent: finds the element that serves the same purpose as the recorded one. The
//! element's wording may have changed, but a value that the skill supplies must match.

use tabtrace_schema::{
    Target,
    drive::{Intent, Purpose, TextPattern},
};

use super::{
    CandidateElement, Decision, RejectionReason, pick,
    score::{self, COMMAND_ROLES, FIELD_ROLES, MatchScore, display_name, is_other_action},
    words::{match_text, overlap, words},
};

/// The bonus for a candidate that serves the recorded purpose. Half of it is deducted from other candidates if the form
/// has a submit button.
const PURPOSE_BONUS: i32 = 50;
/// A penalty large enough to rule a candidate out.
const RULED_OUT_PENALTY: i32 = 1000;
/// Words on the button that replaces the usual one when an item is unavailable.
const UNAVAILABLE_WORDS: &[&str] =
    &["sold", "unavailable", "notify", "waitlist", "wishlist", "wish", "preorder", "pre-order", "backorder", "soon"];

/// `patterns` are those of the target's name and of its item.
pub fn decide_for(
    wanted: &Target,
    intent: Intent,
    purpose: Purpose,
    [name_pattern, item_pattern]: [Option<&TextPattern>; 2],
    seen: &[CandidateElement],
) -> Decision {
    let name_match = |wanted, seen| name_match(wanted, name_pattern, seen);
    let best = seen.iter().filter_map(|seen| name_match(wanted, seen)).min();
    let has_submitter = intent.submits && seen.iter().any(|seen| seen.row_position.submits);
    let fit = |seen| {
        let mut fit = match intent.supplies_name {
            true if best.is_some() && name_match(wanted, seen) == best => {
                let target = Target { name: wanted.name.clone(), text: wanted.text.clone(), ..seen.target.clone() };
                let mut fit = score::fit(wanted, purpose, &CandidateElement { target, ..seen.clone() });
                // Report a partial match as changed, since a list that is still loading may yet get a better one.
                fit.changed.extend((best > Some(NameMatch::Whole)).then_some("name"));
                fit
            }
            true => rule_out(score::fit(wanted, purpose, seen), RejectionReason::OtherWords, "name"),
            false => score::fit(wanted, purpose, seen),
        };
        fit.doubt = fit
            .doubt
            .filter(|doubt| *doubt != RejectionReason::OtherRow || (wanted.item.is_none() && !fit.has_identity));
        // An item that is the element's own name has been matched as that.
        let item = wanted.item.as_ref().filter(|item| *item != display_name(wanted));
        let is_in_row =
            item.map(|item| seen.row_position.row.iter().any(|piece| match_text(item, item_pattern, piece).is_some()));
        if is_in_row == Some(false) && (intent.supplies_item || !(fit.has_identity || seen.row_position.row.is_empty()))
        {
            return rule_out(fit, RejectionReason::OtherRow, "item");
        }
        if !intent.supplies_name && serves_same_purpose(wanted, intent, seen, is_in_row == Some(true)) {
            fit.points += PURPOSE_BONUS;
            fit.has_identity = true;
            // A form's labels are part of its submit button's context. Ignore a change there: the fields were already
            // found.
            fit.doubt = fit.doubt.filter(|doubt| *doubt != RejectionReason::OtherRow || !seen.row_position.submits);
            if fit.doubt == Some(RejectionReason::OtherWords) {
                let is_field = FIELD_ROLES.contains(&&*wanted.role);
                fit.doubt = (!is_field && is_other_action(display_name(wanted), display_name(&seen.target)))
                    .then_some(RejectionReason::OtherAction);
            }
        } else if has_submitter && !fit.has_identity {
            fit.points -= PURPOSE_BONUS / 2;
        }
        fit
    };
    pick(&seen.iter().map(fit).collect::<Vec<_>>(), seen)
}

fn rule_out(mut fit: MatchScore, doubt: RejectionReason, changed: &'static str) -> MatchScore {
    fit.changed.push(changed);
    MatchScore { points: fit.points - RULED_OUT_PENALTY, doubt: Some(doubt), ..fit }
}

/// How well an element matches a supplied name, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NameMatch {
    Whole,
    /// The name is followed by a qualifier: "Oslo" matches "Oslo (OSL)", but "Kettle" does not match "Kettle lid".
    Head,
}

fn name_match(
    wanted: &Target,
    pattern: Option<&TextPattern>,
    CandidateElement { target: seen, row_position, .. }: &CandidateElement,
) -> Option<NameMatch> {
    let are_both = |roles: &[&str]| [wanted, seen].iter().all(|one| roles.contains(&&*one.role));
    if wanted.role != seen.role && !are_both(FIELD_ROLES) && !are_both(&["button", "link"]) {
        return None;
    }
    let (name, reads) = (display_name(wanted), display_name(seen));
    let is_same_name = |name, text: &str| match_text(name, pattern, text).is_some();
    if is_same_name(name, reads) || seen.text.as_ref().is_some_and(|text| is_same_name(name, text)) {
        return Some(NameMatch::Whole);
    }
    let is_suggestion = !COMMAND_ROLES.contains(&&*wanted.role) && !FIELD_ROLES.contains(&&*wanted.role);
    let mut heads = row_position.own.first().map(String::as_str).into_iter().chain([without_qualifier(reads)]);
    (is_suggestion && heads.any(|head| is_same_name(name, head))).then_some(NameMatch::Head)
}

/// Returns a suggestion's name without its qualifier: "Oslo" for "Oslo (OSL)".
pub fn without_qualifier(name: &str) -> &str {
    let end = [",", " (", " - ", " – ", " — ", " · ", " | ", " <"].iter().filter_map(|mark| name.find(mark)).min();
    name[..end.unwrap_or(name.len())].trim()
}

fn serves_same_purpose(wanted: &Target, intent: Intent, seen: &CandidateElement, is_in_row: bool) -> bool {
    let attribute = |target: &'_ Target| target.attributes.get("autocomplete").cloned();
    let fills_in_the_same = attribute(wanted).filter(|token| !["on", "off"].contains(&token.as_str()));
    let (was, is) = (words(display_name(wanted)), words(display_name(&seen.target)));
    let is_unavailable = is.iter().any(|word| UNAVAILABLE_WORDS.contains(&word.as_str()) && !was.contains(word));
    let is_like = seen.is_selected || overlap(&was, &is) > 0.0;
    (intent.submits && seen.row_position.submits)
        || fills_in_the_same.is_some_and(|token| Some(token) == attribute(&seen.target))
        || (is_in_row && seen.row_position.is_alone && wanted.role == seen.target.role && is_like && !is_unavailable)
}
