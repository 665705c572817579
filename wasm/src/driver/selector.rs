//! The selectors that callers write, and which elements a selector means when several match.

use super::answers::Match;
use crate::snapshot::Refs;

#[derive(Debug, PartialEq)]
pub enum Selector<'a> {
    Ref(u32),
    Css(&'a str),
    /// Matches a part of an element's text in any case, or with `is_exact`, the whole text in the same case.
    Text {
        text: &'a str,
        is_exact: bool,
    },
}

impl<'a> Selector<'a> {
    pub fn parse(selector: &'a str) -> Self {
        let Some(text) = selector.strip_prefix("text=") else {
            return Refs::parse(selector).map_or(Self::Css(selector.trim_start_matches("css=")), Self::Ref);
        };
        let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
        Self::Text { text: quoted.unwrap_or(text).trim(), is_exact: quoted.is_some() }
    }

    pub fn is_ref(&self) -> bool {
        matches!(self, Self::Ref(_))
    }

    /// Keeps the best matches. Visible elements win over hidden ones, and then an element whose whole text is the wanted
    /// one wins over those that only contain it.
    pub fn narrow<T>(&self, mut matches: Vec<(T, Match)>) -> Vec<(T, Match)> {
        let mut prefer = |is_better: &dyn Fn(&Match) -> bool, is_required: bool| {
            if is_required || matches.iter().any(|(_, found)| is_better(found)) {
                matches.retain(|(_, found)| is_better(found));
            }
        };
        let (text, is_exact) = if let Self::Text { text, is_exact } = *self { (text, is_exact) } else { ("", false) };
        if is_exact {
            prefer(&|found| found.text == text, true);
        }
        prefer(&|found| found.visible, false);
        prefer(&|found| found.text.to_lowercase() == text.to_lowercase(), false);
        matches
    }
}
