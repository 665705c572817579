//! Lists the known secrets one by one. The recorder uses this to search earlier events for a value that has only just
//! become known.

use std::ops::Range;

use super::{
    KnownSecrets,
    known_search::{self, TextSource},
    token_shapes::{is_uuid, looks_random},
    word_shapes::is_simple,
};

/// A shorter value would match too much unrelated text in earlier events.
const SHORTEST_DISTINCT: usize = 5;
const SHORTEST_TOKEN: usize = 10;
const SHORTEST_PIN: usize = 4;

#[derive(Clone, Copy)]
pub struct KnownValue<'a> {
    pub text: &'a str,
    pub origin: ValueOrigin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ValueOrigin {
    Typed {
        last_edit: i64,
    },
    /// Found in a field that nobody edited, or in a page's text.
    Found,
    /// A cookie, or a token seen in network traffic.
    Traffic,
    Listed,
}

impl KnownValue<'_> {
    /// Whether the value is unusual enough that any occurrence in a page or a request must be the secret.
    pub fn is_distinct(&self) -> bool {
        self.text.len() >= SHORTEST_DISTINCT && !is_plain_word(self.text) && !self.may_be_ordinary()
    }

    /// Whether the value may be a user name, a search term or a record id, which sites also put in cookies. Occurrences
    /// from before the cookie was seen are then left alone.
    pub fn may_be_ordinary(&self) -> bool {
        self.origin == ValueOrigin::Traffic && (!looks_random(self.text, SHORTEST_TOKEN) || is_uuid(self.text))
    }

    /// Whether another recording in the same profile has to redact the value from now on. The plain words and counters
    /// in cookies would only crowd out those that matter.
    pub fn is_worth_sharing(&self) -> bool {
        self.is_distinct() || !self.is_bulk() || is_uuid(self.text)
    }

    /// Whether the value is of a kind that a page can produce by the hundred.
    pub fn is_bulk(&self) -> bool {
        matches!(self.origin, ValueOrigin::Traffic | ValueOrigin::Listed)
    }
}

/// Whether the text is a plain word. Such a password may also be one of the page's own words, and redacting it there
/// would reveal it through the context.
pub fn is_plain_word(text: &str) -> bool {
    is_simple(text) && text.chars().all(char::is_alphabetic)
}

impl KnownSecrets {
    /// Finds the known secrets in `text`. The ranges are sorted and do not overlap.
    pub fn ranges_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = known_search::find(self, text, TextSource::Plain);
        found.sort_by_key(|range| range.start);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for range in found {
            let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
            match ranges.last_mut().filter(|last| last.end >= range.start) {
                Some(last) => last.end = last.end.max(range.end),
                None => ranges.push(range),
            }
        }
        ranges
    }

    /// Whether `text` equals a secret that was entered or, if `may_be_part` is set, is a prefix of one.
    pub fn was_entered(&self, text: &str, may_be_part: bool) -> bool {
        let matches = |value: &str| value == text || (may_be_part && value.starts_with(text));
        let mut entered = self.values().filter(|value| !value.is_bulk());
        text.len() >= SHORTEST_PIN && entered.any(|value| matches(value.text))
    }
}
