//! Finding known secrets, whole or begun, in a text.

use std::{collections::BTreeSet, ops::Range};

use super::{
    Kind, Known, digests,
    encodings::{View, base64_readings},
    keystrokes,
    known::Secret,
    names::{has_word, secret_kind, words},
};

/// A secret up to this long, such as a CVC, equals unrelated text too often to be replaced on sight.
const SHORT: usize = 4;
/// A beginning this long gives a secret away, and is replaced at any time.
const TELLING_PREFIX: usize = 8;
/// A beginning this long is replaced in a text that holds a secret anyway.
const SUSPECT_PREFIX: usize = 3;
/// From this length, a match need not be a whole word.
const DISTINCT: usize = 6;
/// How far from a short secret, in bytes, a sentence may say what it is.
const NAMING_REACH: usize = 48;
const MAX_BASE64_LAYERS: usize = 2;

/// A number after one of these words is a quantity or an id, and no CVC.
pub const QUANTITIES: &[&str] = &[
    "id", "page", "qty", "quantity", "count", "total", "amount", "price", "size", "length", "limit", "offset", "order",
    "status", "width", "height", "index", "item", "items", "sku", "step", "port", "line",
];

/// How ready to be to take a few characters for the beginning of a secret.
#[derive(Clone, Copy, Debug)]
pub enum Rigor<'a> {
    /// The text was not made in answer to typing.
    Plain,
    /// Page text from this moment, which may show what has been typed so far.
    Shown(i64),
    /// The same, read while the fields still hold what they held then. Of those in `document`, or in any if that is
    /// empty, even a value of one character counts.
    Live { ts: i64, document: &'a str },
    /// Something sent or logged at this moment, which may carry even the first keystroke.
    Sent(i64),
    /// The same for a title, in which a lone "a" or "-" among other words is no keystroke.
    Title(i64),
}

struct Hit {
    range: Range<usize>,
    /// Which of the known values it is the beginning of, and how much of it.
    value: usize,
    length: usize,
    is_whole: bool,
    proof: Proof,
}

#[derive(PartialEq)]
enum Proof {
    Certain,
    /// The secret was being typed at the time.
    Timing,
    /// It counts only if other hits show that the text is about secrets.
    Company,
}

/// Where `text` holds a known secret, in any encoding.
pub fn find(known: &Known, text: &str, rigor: Rigor) -> Vec<Range<usize>> {
    let mut needles: Vec<Needle> = (known.secrets().iter())
        .flat_map(|secret| {
            let echo_from = match rigor {
                Rigor::Shown(ts) | Rigor::Live { ts, .. } if secret.may_echo_at(ts) => Some(SUSPECT_PREFIX),
                Rigor::Sent(ts) | Rigor::Title(ts) if secret.may_echo_at(ts) => Some(1),
                _ => None,
            };
            let on_show: Vec<&str> = match rigor {
                Rigor::Live { ts, document } => secret.on_show(document, ts).collect(),
                _ => Vec::new(),
            };
            // A longer value that has passed is found as the beginning of another.
            let has_passed = |value: &&str| value.len() <= SHORT && secret.values().all(|known| known != *value);
            let passed = on_show.clone().into_iter().filter(has_passed);
            secret.values().chain(passed).map(move |value| Needle {
                secret: Some(secret).filter(|secret| !secret.is_of(Kind::Shown)),
                is_on_show: on_show.contains(&value),
                ..Needle::new(value, echo_from, rigor)
            })
        })
        .chain(
            known
                .credentials()
                .iter()
                .map(String::as_str)
                .chain(known.entries().long_values())
                .filter(|value| value.len() <= text.len())
                .map(|value| Needle::new(value, None, rigor)),
        )
        .collect();
    if needles.is_empty() {
        return Vec::new();
    }
    needles.sort_by_key(Needle::initial);
    let hits = hits_in(&needles, text, MAX_BASE64_LAYERS);
    let holds_a_secret = hits.iter().any(|hit| hit.proof == Proof::Certain);
    let values_where = |holds: fn(&Hit) -> bool| -> BTreeSet<usize> {
        hits.iter().filter(|hit| hit.length >= SUSPECT_PREFIX && holds(hit)).map(|hit| hit.value).collect()
    };
    let (finished, begun) = (values_where(|hit| hit.is_whole), values_where(|hit| !hit.is_whole));
    let counts = |hit: &&Hit| match hit.proof {
        Proof::Certain => true,
        _ if hit.length >= SUSPECT_PREFIX => hit.proof == Proof::Timing || holds_a_secret,
        _ if hit.is_whole && needles[hit.value].is_on_show => true,
        // A page that saves up keystrokes and sends them at once has the longer beginnings beside this one.
        _ if holds_a_secret && begun.contains(&hit.value) => true,
        // Beside the finished value, a lone first character is chance.
        Proof::Timing => !finished.contains(&hit.value),
        Proof::Company => false,
    };
    let mut found: Vec<_> = hits.iter().filter(counts).map(|hit| hit.range.clone()).collect();
    found.extend(digests::find(known, text));
    if finished.is_empty() {
        let typed = needles.iter().filter(|needle| needle.echo_from == Some(1));
        let keys =
            keystrokes::find(text, &typed.map(|needle| String::from_utf8_lossy(needle.bytes)).collect::<String>());
        let is_among_words = |key: &Range<usize>| text[..key.start].ends_with(' ') && text[key.end..].starts_with(' ');
        found.extend(keys.into_iter().filter(|key| !(matches!(rigor, Rigor::Title(_)) && is_among_words(key))));
    }
    found
}

/// `needles` are in the order of their initials.
fn hits_in(needles: &[Needle], text: &str, base64_layers: usize) -> Vec<Hit> {
    let mut hits = Vec::new();
    // What nobody typed counts only whole, so an ordinary word is too short to be its base64.
    let shortest = needles.iter().map(|needle| needle.secret.map_or(needle.bytes.len(), |_| 0)).min().unwrap_or(0);
    for view in View::all(text) {
        let mut found = Vec::new();
        let mut wholes: Vec<(usize, usize)> = Vec::new();
        for (start, initial) in view.bytes.iter().map(u8::to_ascii_lowercase).enumerate() {
            wholes.retain(|&(_, end)| start < end);
            let first = needles.partition_point(|needle| needle.initial() < initial);
            for (value, needle) in
                (first..).zip(needles[first..].iter().take_while(|needle| needle.initial() == initial))
            {
                // Inside a whole match, a repeated beginning is no hit of its own.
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
            let inner = hits_in(needles, &reading.text, if reading.is_clean { base64_layers - 1 } else { 0 });
            let credible = inner.into_iter().filter(|hit| reading.is_clean || hit.length > SHORT);
            found.extend(credible.map(|hit| Hit { range: reading.range.clone(), ..hit }));
        }
        hits.extend(found.into_iter().map(|hit| Hit { range: view.origin(hit.range.clone()), ..hit }));
    }
    hits
}

struct Needle<'a> {
    bytes: &'a [u8],
    is_number: bool,
    /// Letters alone may be an ordinary word in another case. Anything else is the secret in any case.
    is_word: bool,
    /// The shortest beginning that counts because of when the text was made.
    echo_from: Option<usize>,
    is_on_show: bool,
    /// None for what nobody typed, which has no beginnings to give away and shares its first characters with its like.
    secret: Option<&'a Secret>,
    rigor: Rigor<'a>,
}

impl<'a> Needle<'a> {
    fn new(value: &'a str, echo_from: Option<usize>, rigor: Rigor<'a>) -> Self {
        let bytes = value.as_bytes();
        let (is_number, is_word) = (bytes.iter().all(u8::is_ascii_digit), bytes.iter().all(u8::is_ascii_alphabetic));
        Self { bytes, is_number, is_word, echo_from, is_on_show: false, secret: None, rigor }
    }

    fn initial(&self) -> u8 {
        self.bytes[0].to_ascii_lowercase()
    }

    /// How many of the needle's bytes stand at `start`, and where they end.
    fn match_at(&self, text: &[u8], start: usize) -> (usize, usize) {
        let (mut length, mut end) = (0, start);
        for &wanted in self.bytes {
            let gap =
                if self.is_number && length > 0 && self.bytes.len() > SHORT { separator(&text[end..]) } else { 0 };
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
        // A match that ends inside a character shares only an encoding's lead byte with it.
        if length == 0 || text.get(end).is_some_and(|byte| byte & 0xC0 == 0x80) && length < DISTINCT {
            return None;
        }
        let is_whole = length == self.bytes.len();
        if !is_whole && self.secret.is_none() {
            return None;
        }
        let matched = &text[start..end];
        let fits = if self.is_number {
            length >= 12 || !continues_a_number(text, start..end, length <= SHORT)
        } else {
            (is_whole && length > SHORT) || length >= DISTINCT || !continues_a_word(text, start..end)
        };
        let is_exact = self.is_number || matched.iter().zip(self.bytes).all(|(a, b)| a == b || *b == b' ');
        if !fits || !(is_exact || (is_whole && length > SHORT)) {
            return None;
        }
        let is_familiar = str::from_utf8(matched).is_ok_and(|word| self.secret.is_some_and(|s| s.is_familiar(word)));
        // A hole in the page's own wording would tell what the secret is.
        let is_wording = is_familiar && !stands_as_value(text, start..end, self.rigor);
        if is_wording && !self.is_number {
            return None;
        }
        let is_telling = length >= TELLING_PREFIX && !matched.iter().all(|b| b.is_ascii_alphabetic() || *b == b' ');
        let proof = if (is_whole && length > SHORT) || is_telling {
            Proof::Certain
        } else {
            let before = String::from_utf8_lossy(&text[start.saturating_sub(24)..start]);
            let last_words: Vec<String> = words(&before).into_iter().rev().take(2).collect();
            let is_named = last_words.iter().any(|word| word == "code" || secret_kind(word).is_some());
            let is_parameter = before.ends_with('=') && text.get(end).is_none_or(|byte| b"&#".contains(byte));
            if self.is_number && length <= SHORT && has_word(&last_words[..last_words.len().min(1)], QUANTITIES) {
                return None;
            } else if is_whole && length >= SUSPECT_PREFIX && (is_named || is_parameter) {
                Proof::Certain
            } else if is_wording {
                return None;
            } else if is_whole && length >= SUSPECT_PREFIX && is_spoken_of(text, start..end) {
                Proof::Certain
            } else if (is_whole && self.is_on_show) || self.echo_from.is_some_and(|shortest| length >= shortest) {
                Proof::Timing
            } else {
                Proof::Company
            }
        };
        Some(Hit { range: start..end, value, length, is_whole, proof })
    }
}

/// Whether the sentence around `range` names a secret: "Your PIN was changed to 7391".
fn is_spoken_of(text: &[u8], range: Range<usize>) -> bool {
    let ends = |byte: &u8| b".!?\n\"{}&;".contains(byte);
    let before = text[range.start.saturating_sub(NAMING_REACH)..range.start].rsplit(ends).next();
    let after = text[range.end..text.len().min(range.end + NAMING_REACH)].split(ends).next();
    let mut parts = before.into_iter().chain(after).map(String::from_utf8_lossy);
    parts.any(|part| secret_kind(&part).is_some_and(|kind| kind != Kind::Card))
}

/// Whether `range` is all of a parameter, a quotation or what follows a colon. Ids and selectors come as `Plain`.
fn stands_as_value(text: &[u8], range: Range<usize>, rigor: Rigor) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    match (rigor, before.trim_ascii_end().last(), after) {
        (Rigor::Plain, ..) | (_, _, [b'"' | b'\'', b':', ..]) => false,
        (Rigor::Sent(_) | Rigor::Title(_), None, [])
        | (_, Some(b'=' | b':'), [] | [b'&' | b'#' | b'\n' | b',' | b';' | b'}', ..]) => true,
        (_, Some(quote @ (b'"' | b'\'')), [closing, ..]) => quote == closing,
        _ => false,
    }
}

/// The length of what stands between the groups of a number at the start of `text`.
fn separator(text: &[u8]) -> usize {
    let separators = [" - ", "  ", " ", "-", ".", "+", "_", "\u{a0}", "\u{2009}", "\u{202f}", "\u{2013}"];
    separators.iter().find(|gap| text.starts_with(gap.as_bytes())).map_or(0, |gap| gap.len())
}

fn continues_a_word(text: &[u8], range: Range<usize>) -> bool {
    text[..range.start].last().into_iter().chain(text.get(range.end)).any(u8::is_ascii_alphanumeric)
}

/// Whether the digits in `range` are part of a longer number, or, if they are few, of a price, a time or a word.
fn continues_a_number(text: &[u8], range: Range<usize>, is_short: bool) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let joins = |mark: &u8, digit: &u8| b".:-".contains(mark) && digit.is_ascii_digit();
    let is_decimal = matches!(before, [.., digit, mark] if joins(mark, digit))
        || matches!(after, [mark, digit, ..] if joins(mark, digit))
        || before.ends_with(b"$");
    before.last().into_iter().chain(after.first()).any(u8::is_ascii_digit)
        || (is_short && (is_decimal || continues_a_word(text, range)))
}
