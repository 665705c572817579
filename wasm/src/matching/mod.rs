//! Which element of a page a recorded target means, if that is clear.

pub mod consent;
mod intent;
mod score;
mod shortlist;
mod standing;
#[cfg(test)]
mod tests;
mod words;

use tabtrace_schema::{Target, drive::Purpose};

use self::score::Fit;
pub use self::{
    intent::{decide_for, head},
    score::Doubt,
    shortlist::{selectors, shortlist},
    standing::{Standing, submitter},
};

/// An element that has changed needs an identity or this many points, and this many more than any other.
const ENOUGH: i32 = 30;
const LEAD: i32 = 20;

/// An element of the page as it is now, described as a recording would describe it.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub target: Target,
    /// The recorded selector finds it.
    pub is_selected: bool,
    /// The places of the other candidates that it is inside.
    pub inside: Vec<usize>,
    /// Known only for an intent.
    pub standing: Standing,
}

/// Candidates are named by their places, the best first.
#[derive(Debug, PartialEq)]
pub enum Decision {
    Clear { winner: usize, changed: Vec<&'static str> },
    Doubtful { doubt: Doubt, candidates: Vec<usize> },
    Missing { candidates: Vec<usize> },
}

pub fn decide(recorded: &Target, purpose: Purpose, seen: &[Seen]) -> Decision {
    pick(&seen.iter().map(|seen| score::fit(recorded, purpose, seen)).collect::<Vec<_>>(), seen)
}

fn pick(fits: &[Fit], seen: &[Seen]) -> Decision {
    // Of several that are alike in all else, the selector's position tells which one was meant.
    let mut unchanged = (0..seen.len()).filter(|&at| fits[at].changed.is_empty());
    if let (Some(winner), None) = (unchanged.next(), unchanged.next()) {
        return Decision::Clear { winner, changed: Vec::new() };
    }
    let mut candidates: Vec<_> = (0..seen.len()).collect();
    candidates.sort_by_key(|&at| -fits[at].points);
    let Some((&best, others)) = candidates.split_first() else { return Decision::Missing { candidates } };
    let fit = &fits[best];
    // A word and the box around it are one thing to a person.
    let is_nested = |other: usize| seen[best].inside.contains(&other) || seen[other].inside.contains(&best);
    let is_rival = |&other: &usize| fit.points - fits[other].points < if is_nested(other) { 1 } else { LEAD };
    let doubt = match fit.doubt {
        Some(Doubt::OtherWords | Doubt::OtherKind) => return Decision::Missing { candidates },
        Some(doubt) => doubt,
        None if fit.points < ENOUGH && !fit.has_identity && !fit.changed.is_empty() => Doubt::Slight,
        None if others.iter().any(is_rival) => Doubt::Rivals,
        None => return Decision::Clear { winner: best, changed: fit.changed.clone() },
    };
    Decision::Doubtful { doubt, candidates }
}
