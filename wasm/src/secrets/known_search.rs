//! Finds known secrets in a text, either whole or as a prefix that was typed so far.
//!
//! A long match is always a secret. A short one may be chance, so it needs more [`Evidence`]: a name beside it, the
//! time at which the text was produced, or another secret in the same text.

use std::{collections::BTreeSet, ops::Range};

use super::{
    KnownSecrets, SecretKind, digests,
    encodings::{UnescapedView, base64_readings},
    field_names::{has_word, secret_kind, words},
    keystrokes,
    known::Secret,
};
use crate::sensor::MAX_SHORT_SECRET_LENGTH;

/// A prefix of this length reveals too much of a secret, and is replaced whenever it appears.
const REVEALING_PREFIX: usize = 8;
/// A prefix of this length is replaced if there is other evidence, such as another secret in the text.
const SUSPECT_PREFIX: usize = 3;
/// A match of at least this length need not be a whole word.
const MIN_MATCH_INSIDE_WORD: usize = 6;
/// How many bytes away from a short secret a sentence may name it.
const MAX_NAME_DISTANCE: usize = 48;
const MAX_BASE64_LAYERS: usize = 2;

/// A number after one of these words is a quantity or an id, not a CVC.
pub const QUANTITIES: &[&str] = &[
    "id", "page", "qty", "quantity", "count", "total", "amount", "price", "size", "length", "limit", "offset", "order",
    "status", "width", "height", "index", "item", "items", "sku", "step", "port", "line",
];

/// Where and when a text was produced, which decides how short a prefix of a secret is redacted in it.
#[derive(Clone, Copy, Debug)]
pub enum TextSource<'a> {
    /// Text that was not produced in response to typing.
    Plain,
    /// Page text from this time, which may show what had been typed so far.
    Shown(i64),
    /// Like `Shown`, but read while the fields still hold their values from that time. Even a one-character value is
    /// redacted if its field is in `document`. An empty `document` means all documents.
    Live { ts: i64, document: &'a str },
    /// Text that was sent or logged at this time, which may carry even the first keystroke.
    Sent(i64),
    /// Like `Sent`, for a page title, where a lone "a" or "-" among other words is not a keystroke.
    Title(i64),
}

struct Hit {
    range: Range<usize>,
    /// The index of the needle that matched.
    value: usize,
    /// How many of the needle's bytes matched.
    length: usize,
    is_whole: bool,
    evidence: Evidence,
}

/// Why a match is believed to be the secret.
#[derive(PartialEq)]
enum Evidence {
    Certain,
    /// The secret was being typed when the text was produced.
    Timing,
    /// The match counts only if other matches show that the text contains secrets.
    NeedsOtherMatches,
}

/// Finds the known secrets in `text`, in any encoding.
pub fn find(known: &KnownSecrets, text: &str, source: TextSource) -> Vec<Range<usize>> {
    let mut needles: Vec<Needle> = (known.secrets().iter())
        .flat_map(|secret| {
            let min_echoed_prefix = match source {
                TextSource::Shown(ts) | TextSource::Live { ts, .. } if secret.may_echo_at(ts) => Some(SUSPECT_PREFIX),
                TextSource::Sent(ts) | TextSource::Title(ts) if secret.may_echo_at(ts) => Some(1),
                _ => None,
            };
            let displayed_values: Vec<&str> = match source {
                TextSource::Live { ts, document } => secret.displayed_values(document, ts).collect(),
                _ => Vec::new(),
            };
            // Only short previous values need a needle. A longer one is found as a prefix of another value.
            let is_short_past_value =
                |value: &&str| value.len() <= MAX_SHORT_SECRET_LENGTH && secret.values().all(|known| known != *value);
            let past_values = displayed_values.clone().into_iter().filter(is_short_past_value);
            secret.values().chain(past_values).map(move |value| Needle {
                secret: Some(secret).filter(|secret| !secret.is_of(SecretKind::Shown)),
                is_displayed: displayed_values.contains(&value),
                ..Needle::new(value, min_echoed_prefix, source)
            })
        })
        .chain(
            known
                .credentials()
                .iter()
                .map(String::as_str)
                .chain(known.entries().long_values())
                .filter(|value| value.len() <= text.len())
                .map(|value| Needle::new(value, None, source)),
        )
        .collect();
    if needles.is_empty() {
        return Vec::new();
    }
    needles.sort_by_key(Needle::initial);
    let hits = hits_in(&needles, text, MAX_BASE64_LAYERS);
    let holds_a_secret = hits.iter().any(|hit| hit.evidence == Evidence::Certain);
    let values_where = |holds: fn(&Hit) -> bool| -> BTreeSet<usize> {
        hits.iter().filter(|hit| hit.length >= SUSPECT_PREFIX && holds(hit)).map(|hit| hit.value).collect()
    };
    let (finished, begun) = (values_where(|hit| hit.is_whole), values_where(|hit| !hit.is_whole));
    let counts = |hit: &&Hit| match hit.evidence {
        Evidence::Certain => true,
        _ if hit.length >= SUSPECT_PREFIX => hit.evidence == Evidence::Timing || holds_a_secret,
        _ if hit.is_whole && needles[hit.value].is_displayed => true,
        // A page that batches keystrokes sends the longer prefixes in the same text as this one.
        _ if holds_a_secret && begun.contains(&hit.value) => true,
        // If the text holds the whole value, a lone first character elsewhere is a coincidence.
        Evidence::Timing => !finished.contains(&hit.value),
        Evidence::NeedsOtherMatches => false,
    };
    let mut found: Vec<_> = hits.iter().filter(counts).map(|hit| hit.range.clone()).collect();
    found.extend(digests::find(known, text));
    if finished.is_empty() {
        let typed = needles.iter().filter(|needle| needle.min_echoed_prefix == Some(1));
        let keys =
            keystrokes::find(text, &typed.map(|needle| String::from_utf8_lossy(needle.bytes)).collect::<String>());
        let is_among_words = |key: &Range<usize>| text[..key.start].ends_with(' ') && text[key.end..].starts_with(' ');
        found.extend(keys.into_iter().filter(|key| !(matches!(source, TextSource::Title(_)) && is_among_words(key))));
    }
    found
}

/// Finds all matches of `needles`, which must be sorted by their first byte.
fn hits_in(needles: &[Needle], text: &str, base64_layers: usize) -> Vec<Hit> {
    let mut hits = Vec::new();
    // A value that nobody typed matches only whole, so shorter runs cannot be its base64.
    let shortest = needles.iter().map(|needle| needle.secret.map_or(needle.bytes.len(), |_| 0)).min().unwrap_or(0);
    for view in UnescapedView::all(text) {
        let mut found = Vec::new();
        let mut wholes: Vec<(usize, usize)> = Vec::new();
        for (start, initial) in view.bytes.iter().map(u8::to_ascii_lowercase).enumerate() {
            wholes.retain(|&(_, end)| start < end);
            let first = needles.partition_point(|needle| needle.initial() < initial);
            for (value, needle) in
                (first..).zip(needles[first..].iter().take_while(|needle| needle.initial() == initial))
            {
                // Skip a prefix that repeats inside a whole match of the same value.
                let hit = wholes
                    .iter()
                    .all(|&(whole, _)| whole != value)
                    .then(|| needle.hit_at(&view.bytes, start, value))
                    .flatten();
                wholes.extend(hit.iter().filter(|hit| hit.is_whole).map(|hit| (value, hit.range.end)));
                found.extend(hit);
            }
        }
        for reading in base64_readings(&view.bytes, shortest).take_while(|_| base64_layers > 0) {
            let inner = hits_in(needles, &reading.text, if reading.is_printable { base64_layers - 1 } else { 0 });
            let credible = inner.into_iter().filter(|hit| reading.is_printable || hit.length > MAX_SHORT_SECRET_LENGTH);
            found.extend(credible.map(|hit| Hit { range: reading.range.clone(), ..hit }));
        }
        hits.extend(found.into_iter().map(|hit| Hit { range: view.origin(hit.range.clone()), ..hit }));
    }
    hits
}

/// A value to search for.
struct Needle<'a> {
    bytes: &'a [u8],
    is_number: bool,
    /// True if the value has only letters. It is then matched case-sensitively, since in another case it may be an
    /// ordinary word. Other values match in any case.
    is_word: bool,
    /// The shortest prefix that counts as a match because the value was being typed at the time.
    min_echoed_prefix: Option<usize>,
    is_displayed: bool,
    /// `None` for a value that nobody typed. Its prefixes are not matched, since similar values share them.
    secret: Option<&'a Secret>,
    source: TextSource<'a>,
}

impl<'a> Needle<'a> {
    fn new(value: &'a str, min_echoed_prefix: Option<usize>, source: TextSource<'a>) -> Self {
        let bytes = value.as_bytes();
        let (is_number, is_word) = (bytes.iter().all(u8::is_ascii_digit), bytes.iter().all(u8::is_ascii_alphabetic));
        Self { bytes, is_number, is_word, min_echoed_prefix, is_displayed: false, secret: None, source }
    }

    fn initial(&self) -> u8 {
        self.bytes[0].to_ascii_lowercase()
    }

    /// Returns how many of the needle's bytes match at `start`, and where the match ends in `text`.
    fn match_at(&self, text: &[u8], start: usize) -> (usize, usize) {
        let (mut length, mut end) = (0, start);
        for &wanted in self.bytes {
            let gap = if self.is_number && length > 0 && self.bytes.len() > MAX_SHORT_SECRET_LENGTH {
                separator(&text[end..])
            } else {
                0
            };
            match text.get(end + gap) {
                Some(&byte) if byte == wanted || (wanted == b' ' && byte == b'+') => {}
                Some(byte) if !self.is_word && byte.eq_ignore_ascii_case(&wanted) => {}
                _ => break,
            }
            (length, end) = (length + 1, end + gap + 1);
        }
        (length, end)
    }

    fn hit_at(&self, text: &[u8], start: usize, value: usize) -> Option<Hit> {
        let (length, end) = self.match_at(text, start);
        // Ignore a short match that ends inside a UTF-8 character, with which it shares only the lead byte.
        if length == 0 || text.get(end).is_some_and(|byte| byte & 0xC0 == 0x80) && length < MIN_MATCH_INSIDE_WORD {
            return None;
        }
        let is_whole = length == self.bytes.len();
        if !is_whole && self.secret.is_none() {
            return None;
        }
        let matched = &text[start..end];
        let fits = if self.is_number {
            length >= 12 || !continues_a_number(text, start..end, length <= MAX_SHORT_SECRET_LENGTH)
        } else {
            (is_whole && length > MAX_SHORT_SECRET_LENGTH)
                || length >= MIN_MATCH_INSIDE_WORD
                || !continues_a_word(text, start..end)
        };
        let is_exact = self.is_number || matched.iter().zip(self.bytes).all(|(a, b)| a == b || *b == b' ');
        if !fits || !(is_exact || (is_whole && length > MAX_SHORT_SECRET_LENGTH)) {
            return None;
        }
        let is_familiar = str::from_utf8(matched).is_ok_and(|word| self.secret.is_some_and(|s| s.is_familiar(word)));
        // Redacting one of the page's own words would reveal the secret through the context.
        let is_page_wording = is_familiar && !stands_as_value(text, start..end, self.source);
        if is_page_wording && !self.is_number {
            return None;
        }
        let is_revealing = length >= REVEALING_PREFIX && !matched.iter().all(|b| b.is_ascii_alphabetic() || *b == b' ');
        let evidence = if (is_whole && length > MAX_SHORT_SECRET_LENGTH) || is_revealing {
            Evidence::Certain
        } else {
            let before = String::from_utf8_lossy(&text[start.saturating_sub(24)..start]);
            let last_words: Vec<String> = words(&before).into_iter().rev().take(2).collect();
            let is_named = last_words.iter().any(|word| word == "code" || secret_kind(word).is_some());
            let is_parameter = before.ends_with('=') && text.get(end).is_none_or(|byte| b"&#".contains(byte));
            if self.is_number
                && length <= MAX_SHORT_SECRET_LENGTH
                && has_word(&last_words[..last_words.len().min(1)], QUANTITIES)
            {
                return None;
            } else if is_whole && length >= SUSPECT_PREFIX && (is_named || is_parameter) {
                Evidence::Certain
            } else if is_page_wording {
                return None;
            } else if is_whole && length >= SUSPECT_PREFIX && is_named_in_sentence(text, start..end) {
                Evidence::Certain
            } else if (is_whole && self.is_displayed)
                || self.min_echoed_prefix.is_some_and(|shortest| length >= shortest)
            {
                Evidence::Timing
            } else {
                Evidence::NeedsOtherMatches
            }
        };
        Some(Hit { range: start..end, value, length, is_whole, evidence })
    }
}

/// Whether the sentence around `range` names a secret, as in "Your PIN was changed to 7391".
fn is_named_in_sentence(text: &[u8], range: Range<usize>) -> bool {
    let ends = |byte: &u8| b".!?\n\"{}&;".contains(byte);
    let before = text[range.start.saturating_sub(MAX_NAME_DISTANCE)..range.start].rsplit(ends).next();
    let after = text[range.end..text.len().min(range.end + MAX_NAME_DISTANCE)].split(ends).next();
    let mut parts = before.into_iter().chain(after).map(String::from_utf8_lossy);
    parts.any(|part| secret_kind(&part).is_some_and(|kind| kind != SecretKind::Card))
}

/// Whether `range` is a whole parameter value, a whole quoted string, or all that follows a colon. Always false for
/// `Plain` text, which includes ids and selectors.
fn stands_as_value(text: &[u8], range: Range<usize>, source: TextSource) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    match (source, before.trim_ascii_end().last(), after) {
        (TextSource::Plain, ..) | (_, _, [b'"' | b'\'', b':', ..]) => false,
        (TextSource::Sent(_) | TextSource::Title(_), None, [])
        | (_, Some(b'=' | b':'), [] | [b'&' | b'#' | b'\n' | b',' | b';' | b'}', ..]) => true,
        (_, Some(quote @ (b'"' | b'\'')), [closing, ..]) => quote == closing,
        _ => false,
    }
}

/// Returns the length of the separator between digit groups at the start of `text`.
fn separator(text: &[u8]) -> usize {
    let separators = [" - ", "  ", " ", "-", ".", "+", "_", "\u{a0}", "\u{2009}", "\u{202f}", "\u{2013}"];
    separators.iter().find(|gap| text.starts_with(gap.as_bytes())).map_or(0, |gap| gap.len())
}

fn continues_a_word(text: &[u8], range: Range<usize>) -> bool {
    text[..range.start].last().into_iter().chain(text.get(range.end)).any(u8::is_ascii_alphanumeric)
}

/// Whether the digits in `range` are part of a longer number or, if `is_short`, of a price, a time or a word.
fn continues_a_number(text: &[u8], range: Range<usize>, is_short: bool) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let joins = |mark: &u8, digit: &u8| b".:-".contains(mark) && digit.is_ascii_digit();
    let is_decimal = matches!(before, [.., digit, mark] if joins(mark, digit))
        || matches!(after, [mark, digit, ..] if joins(mark, digit))
        || before.ends_with(b"$");
    before.last().into_iter().chain(after.first()).any(u8::is_ascii_digit)
        || (is_short && (is_decimal || continues_a_word(text, range)))
}
