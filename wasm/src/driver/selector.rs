//! What a caller may write to name an element, and which of the matches it means.

use serde_json::{Value, json};

use super::answers::Match;
use crate::snapshot::Refs;

#[derive(Debug, PartialEq)]
pub enum Selector<'a> {
    Ref(u32),
    Css(&'a str),
    /// Part of the text in any case, or with `is_exact` all of it as it is.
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

    pub fn query(&self) -> Value {
        match self {
            Self::Text { text, .. } => json!({ "kind": "locate", "text": text }),
            Self::Css(css) => json!({ "kind": "locate", "css": css }),
            Self::Ref(_) => Value::Null,
        }
    }

    /// Visible matches go before hidden ones, and those whose whole text it is before those that only hold it.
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
