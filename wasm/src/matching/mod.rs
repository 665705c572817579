//! Finds the element on the current page that a recorded target refers to, or says why that is unclear.
//!
//! `by_row.rs` finds a target that was recorded in a list. For any other, and on a page whose lists have been rebuilt,
//! `shortlist.rs` picks a few candidates from a survey of the page, `score.rs` scores each against the target, and this
//! file picks the winner. For a skill, `intent.rs` adjusts the scores with the step's intent and the candidate's row
//! (`row_position.rs`). `words.rs` compares texts, and `consent.rs` finds the button that dismisses a consent overlay.

mod by_row;
pub mod consent;
mod intent;
mod row_position;
mod score;
mod shortlist;
#[cfg(test)]
mod tests;
mod words;

use tabtrace_schema::{Target, drive::Purpose};

use self::score::MatchScore;
use crate::driver::risk;

pub(crate) use self::by_row::recorded_rows;
pub use self::{
    by_row::{RowMatch, find_by_row, has_exact_row, is_wanted_item},
    intent::{decide_for, without_qualifier},
    row_position::{RowPosition, submitter},
    score::RejectionReason,
    shortlist::{selectors, shortlist},
    words::read_alike,
};

/// An element that has changed needs this many points, unless it has an identifying attribute.
const MIN_POINTS: i32 = 30;
/// The winner needs this many points more than any other candidate.
const MIN_LEAD: i32 = 20;

/// A candidate element on the current page, described in the same way as a recorded target.
#[derive(Clone, Debug, Default)]
pub struct CandidateElement {
    pub target: Target,
    /// True if the recorded selector matches this element.
    pub is_selected: bool,
    /// The indices of the other candidates that contain this element.
    pub inside: Vec<usize>,
    /// Filled in only when matching with an intent.
    pub row_position: RowPosition,
}

/// The result of matching. Candidates are given by their indices, the best first.
#[derive(Debug, PartialEq)]
pub enum Decision {
    Clear { winner: usize, changed: Vec<&'static str> },
    Doubtful { doubt: RejectionReason, candidates: Vec<usize> },
    Missing { candidates: Vec<usize> },
}

/// Whether an element with these changes reads and works as the recorded one did, and differs only in how it is built.
pub fn is_only_markup(changed: &[&str]) -> bool {
    changed.iter().all(|kind| ["id", "selector", "position", "tag", "shadow hosts"].contains(kind))
}

/// Whether a match with these changes may be used without a wait, on a page that is known to be built differently than the
/// recorded one. Waiting for the recorded markup is of no use there, and only a step that looks risky still does so.
pub fn is_expected_on_rebuilt_page(recorded: &Target, changed: &[&str]) -> bool {
    is_only_markup(changed) && risk::of_label(&recorded.name).is_none()
}

pub fn decide(recorded: &Target, purpose: Purpose, seen: &[CandidateElement]) -> Decision {
    pick(&seen.iter().map(|seen| score::fit(recorded, purpose, seen)).collect::<Vec<_>>(), seen)
}

fn pick(fits: &[MatchScore], seen: &[CandidateElement]) -> Decision {
    // If exactly one candidate is unchanged, it wins. Among identical elements, the selector's position decides this.
    let mut unchanged = (0..seen.len()).filter(|&at| fits[at].changed.is_empty());
    if let (Some(winner), None) = (unchanged.next(), unchanged.next()) {
        return Decision::Clear { winner, changed: Vec::new() };
    }
    let mut candidates: Vec<_> = (0..seen.len()).collect();
    candidates.sort_by_key(|&at| -fits[at].points);
    let Some((&best, others)) = candidates.split_first() else { return Decision::Missing { candidates } };
    let fit = &fits[best];
    // To a user, a word and the box around it are the same thing, so they are rivals only in a tie of different texts.
    let is_nested = |other: usize| seen[best].inside.contains(&other) || seen[other].inside.contains(&best);
    let is_same_text = |other: usize| {
        let [one, other] = [best, other].map(|at| &seen[at].target);
        one.role == other.role && one.text.is_some() && one.text == other.text
    };
    let is_rival = |&other: &usize| {
        fit.points - fits[other].points < if is_nested(other) { 1 } else { MIN_LEAD }
            && !(is_nested(other) && is_same_text(other))
            && !score::are_same_link(&seen[best].target, &seen[other].target)
    };
    let doubt = match fit.doubt {
        Some(RejectionReason::OtherWords | RejectionReason::OtherKind) => return Decision::Missing { candidates },
        Some(doubt) => doubt,
        None if fit.points < MIN_POINTS && !fit.has_identity && !fit.changed.is_empty() => {
            RejectionReason::TooLittleEvidence
        }
        None if others.iter().any(is_rival) => RejectionReason::Rivals,
        None => return Decision::Clear { winner: best, changed: fit.changed.clone() },
    };
    Decision::Doubtful { doubt, candidates }
}
