//! Compares a replay with its recording, and several replays with each other.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::REDACTED;
use url::Url;

use crate::traces::plan::ReplayStep;

/// A step at which a replay differed from its recording.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    /// The step's number, as `steps` lists it.
    pub step: usize,
    pub words: String,
    /// What happened instead.
    pub what: String,
}

impl Difference {
    pub fn at(step: &ReplayStep, what: String) -> Self {
        Self { step: step.number, words: step.words.clone(), what }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stability {
    /// Every run ended as the recording did.
    Stable,
    Intermittent,
    NotReproduced,
}

impl Stability {
    /// `runs` says whether each run reproduced the recording, with `None` for a run that errored. Such a run could have
    /// gone either way, so the stability is then known only if the other runs disagree.
    pub fn of(runs: &[Option<bool>]) -> Option<Self> {
        match [Some(true), Some(false), None].map(|reproduced| runs.contains(&reproduced)) {
            [true, true, _] => Some(Self::Intermittent),
            [true, false, false] => Some(Self::Stable),
            [false, true, false] => Some(Self::NotReproduced),
            _ => None,
        }
    }
}

/// Compares two URLs by origin and path. Path segments with a digit match each other, since they may be generated ids.
pub(super) fn is_same_page(recorded: &str, now: &str) -> bool {
    let (Ok(was), Ok(is)) = (Url::parse(recorded), Url::parse(now)) else {
        return recorded == REDACTED || recorded == now;
    };
    let is_alike = |(was, is): (&str, &str)| was == is || [was, is].iter().all(|part| may_be_id(part));
    // A single-page app may keep its route in the fragment.
    let [was_path, is_path] = [&was, &is].map(|url| {
        let route = url.fragment().filter(|route| route.starts_with('/')).and_then(|route| route.split('?').next());
        url.path()
            .split('/')
            .chain(route.into_iter().flat_map(|route| route.split('/').filter(|part| !part.is_empty())))
    });
    was.origin().ascii_serialization() == is.origin().ascii_serialization()
        && was_path.clone().count() == is_path.clone().count()
        && was_path.zip(is_path).all(is_alike)
}

fn may_be_id(part: &str) -> bool {
    part.contains(|c: char| c.is_ascii_digit()) || part.contains(REDACTED)
}

/// Compares two error messages, ignoring the queries and ids in their URLs.
pub(super) fn is_same_error(recorded: &str, now: &str) -> bool {
    let gist = |error: &str| -> Vec<String> {
        let address = |word: &str| {
            let parts = word.split('?').next().unwrap_or_default().split('/');
            parts.map(|part| if may_be_id(part) { "*" } else { part }).collect::<Vec<_>>().join("/")
        };
        error.split(' ').map(|word| if word.contains('/') { address(word) } else { word.into() }).collect()
    };
    gist(recorded) == gist(now)
}

/// Whether a dialog asks the recorded question. If part of that was redacted, only the text before that part is
/// compared.
pub(super) fn is_same_question(recorded: &str, now: &str) -> bool {
    let Some((start, rest)) = recorded.split_once(REDACTED) else { return recorded == now };
    // A recorded message may have been cut short.
    let mut parts = rest.trim_end_matches('…').split(REDACTED);
    now.strip_prefix(start).and_then(|left| parts.try_fold(left, |left, part| Some(left.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_queries_make_no_difference() {
        let is_same = |now| is_same_page("https://a.test/user/2/change/?q=1", now);
        assert!(is_same("https://a.test/user/31/change/"));
        assert!(
            !["https://a.test/user/add/change/", "https://a.test/user/2/", "https://b.test/user/2/change/"]
                .into_iter()
                .any(is_same)
        );
        assert!(is_same_error("Got 500 for POST a.test/cart/7?t=1", "Got 500 for POST a.test/cart/8?t=2"));
        assert!(!is_same_error("Got 500 for POST a.test/cart/7", "Got 404 for POST a.test/cart/7"));
    }

    #[test]
    fn an_errored_run_is_no_evidence() {
        assert_eq!(Stability::of(&[Some(true), Some(true)]), Some(Stability::Stable));
        assert_eq!(Stability::of(&[Some(true), None]), None);
        assert_eq!(Stability::of(&[Some(false), None]), None);
        assert_eq!(Stability::of(&[Some(true), None, Some(false)]), Some(Stability::Intermittent));
        assert_eq!(Stability::of(&[Some(false)]), Some(Stability::NotReproduced));
        assert_eq!(Stability::of(&[None]), None);
    }
}
