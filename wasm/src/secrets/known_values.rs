//! The known secrets one by one, for finding those that have just become known in what came before.

use std::ops::Range;

use super::{
    Known,
    search::{self, Rigor},
    shapes::is_simple,
    tokens::{is_uuid, looks_random},
};

/// A shorter value equals too much else to be looked for in all that came before it.
const SHORTEST_DISTINCT: usize = 5;
const SHORTEST_TOKEN: usize = 10;
const SHORTEST_PIN: usize = 4;

#[derive(Clone, Copy)]
pub struct KnownValue<'a> {
    pub text: &'a str,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Typed {
        last_edit: i64,
    },
    /// In a field that nobody edited, or in a page's text.
    Found,
    /// A cookie, or a token in a request.
    Traffic,
    Listed,
}

impl KnownValue<'_> {
    /// Whether it would stand in a page or a request for no other reason than being the secret.
    pub fn is_distinct(&self) -> bool {
        self.text.len() >= SHORTEST_DISTINCT && !is_plain_word(self.text) && !self.may_be_ordinary()
    }

    /// Sites put a user's name, a search or a record's id in a cookie too. What was there before the cookie is no secret.
    pub fn may_be_ordinary(&self) -> bool {
        self.origin == Origin::Traffic && (!looks_random(self.text, SHORTEST_TOKEN) || is_uuid(self.text))
    }

    /// Such values come by the hundred.
    pub fn is_bulk(&self) -> bool {
        matches!(self.origin, Origin::Traffic | Origin::Listed)
    }
}

/// Such a password may well be one of the page's own words, and a hole in its place would give it away.
pub fn is_plain_word(text: &str) -> bool {
    is_simple(text) && text.chars().all(char::is_alphabetic)
}

impl Known {
    /// Where `text` holds one of the secrets, in order and with no overlap.
    pub fn ranges_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = search::find(self, text, Rigor::Plain);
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

    /// Whether `text` is a secret that somebody entered, or with `may_be_part` its beginning.
    pub fn was_entered(&self, text: &str, may_be_part: bool) -> bool {
        let matches = |value: &str| value == text || (may_be_part && value.starts_with(text));
        let mut entered = self.values().filter(|value| !value.is_bulk());
        text.len() >= SHORTEST_PIN && entered.any(|value| matches(value.text))
    }
}
