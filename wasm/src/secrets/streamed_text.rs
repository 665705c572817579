//! Finds a secret that arrives in pieces, as in a chat's reply or a terminal's output, where no single message has it.
//!
//! The earlier pieces are stored already. So a piece is withheld as soon as the text so far may be a secret: it begins
//! like a known one, or it runs on without a break like a key.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{PrivacyRules, WITHHELD};

use super::{
    KnownSecrets, Redactor,
    pair_scanner::{self, Syntax},
    replaced_ranges,
};

/// The fields in which streaming protocols send the next piece of a text.
#[rustfmt::skip]
const PIECE_NAMES: &[&str] = &[
    "answer", "arguments", "chunk", "completion", "content", "data", "delta", "output", "partial_json", "response",
    "text", "textDelta", "thinking", "token", "v",
];
/// After a longer silence, a message does not continue the last one.
const MAX_PAUSE_MS: i64 = 3000;
const TAIL_BYTES: usize = 128;
/// A shorter beginning of a known secret matches too much ordinary text.
const MIN_PREFIX_BYTES: usize = 4;
/// A word looks like a key from this length if it has letters and digits, and from the second length in any case.
const MIN_MIXED_BYTES: usize = 8;
const MIN_UNBROKEN_BYTES: usize = 24;

/// The end of the text that one direction of a connection has carried.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StreamedText {
    tail: String,
    ts: i64,
}

impl StreamedText {
    /// Adds a message to the text, and returns it without the parts that may belong to a secret.
    pub fn follow(&mut self, message: &str, known: &KnownSecrets, ts: i64) -> String {
        if !(0..MAX_PAUSE_MS).contains(&(ts - std::mem::replace(&mut self.ts, ts))) {
            self.tail.clear();
        }
        let (mut kept, mut done) = (String::new(), 0);
        for piece in pieces_of(message) {
            let start = self.tail.len();
            let text = std::mem::take(&mut self.tail) + &message[piece.clone()];
            let mut suspect: Vec<_> = known_parts(&text, start, known).chain(key_across(&text, start)).collect();
            // What is withheld may be the name by which the redactor would have recognised a value after it.
            if !suspect.is_empty() {
                let redacted = Redactor { known, rules: &PrivacyRules::default() }.markup(&text[start..]);
                let named = replaced_ranges(&text[start..], &redacted);
                suspect.extend(named.into_iter().map(|range| start + range.start..start + range.end));
            }
            suspect.sort_by_key(|range| range.start);
            for range in suspect {
                let [from, to] = [range.start.max(start), range.end].map(|at| piece.start + at - start);
                if from >= done {
                    kept.extend([&message[done..from], WITHHELD]);
                }
                done = done.max(to);
            }
            self.tail = text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES))..].into();
        }
        kept + &message[done..]
    }
}

/// The values of the fields that carry a text, or all of a message that has no fields.
fn pieces_of(message: &str) -> Vec<Range<usize>> {
    let bytes = message.as_bytes();
    if !message.contains("{\"") {
        return std::iter::once(0..message.len()).collect();
    }
    let pairs = pair_scanner::scan(bytes).into_iter().filter(|pair| {
        pair.syntax == Syntax::Quoted
            && bytes[pair.start() - 1] == b'"'
            && PIECE_NAMES.iter().any(|name| name.as_bytes() == &bytes[pair.name.clone()])
    });
    let mut pieces: Vec<_> = pairs.map(|pair| pair.value(bytes)).collect();
    pieces.dedup_by(|inner, outer| inner.start < outer.end);
    pieces
}

/// The known secrets that reach into the last piece from an earlier one, and those whose beginning ends the text.
fn known_parts<'a>(text: &'a str, start: usize, known: &'a KnownSecrets) -> impl Iterator<Item = Range<usize>> + 'a {
    let secrets = known.secrets().iter().map(|secret| secret.current()).filter(|it| it.len() > MIN_PREFIX_BYTES);
    secrets.flat_map(move |secret| {
        text.match_indices(&secret[..secret.ceil_char_boundary(MIN_PREFIX_BYTES)]).filter_map(move |(at, _)| {
            let end = at + secret.len();
            match text[at..].starts_with(secret) {
                true => (at < start && start < end).then_some(at..end),
                false => (secret.starts_with(&text[at..]) && start < text.len()).then_some(at..text.len()),
            }
        })
    })
}

/// The word that runs from an earlier piece into the last one, if it looks like a key.
fn key_across(text: &str, start: usize) -> Option<Range<usize>> {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "-_+=/.".contains(c);
    let from = text[..start].trim_end_matches(is_in_word).len();
    let end = text.len() - text[start..].trim_start_matches(is_in_word).len();
    let word = &text[from..end];
    let has = |is_of_class: fn(&u8) -> bool| word.as_bytes().iter().any(is_of_class);
    let length = if has(u8::is_ascii_digit) { MIN_MIXED_BYTES } else { MIN_UNBROKEN_BYTES };
    (from < start && start < end && has(u8::is_ascii_alphabetic) && word.len() >= length).then_some(from..end)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::secrets::SecretKind;

    const PASSWORD: &str = "Mango tree, ripe!";

    fn stored<'a>(messages: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let (mut text, mut known) = (StreamedText::default(), KnownSecrets::default());
        known.learn("field", SecretKind::Password, PASSWORD, None);
        messages.into_iter().map(|message| text.follow(message, &known, 0)).collect()
    }

    #[test]
    fn ordinary_messages_stay_whole() {
        let words = ["Inter", "national", "isation of 20", "27 is", " 茶"]
            .map(|piece| json!({ "id": "a81f9c", "text": piece }));
        let words = words.map(|message| message.to_string());
        for messages in [words.each_ref().map(String::as_str), ["2"; 5], [r#"{"id":"c3a10e81fb3f"}"#; 5]] {
            assert_eq!(stored(messages), messages);
        }
    }

    #[test]
    fn a_value_goes_with_the_name_that_would_have_given_it_away() {
        assert_eq!(stored(["row1", "password: plain-words-4471"]), ["row1", "[WITHHELD]: [WITHHELD]"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn only_the_beginning_of_a_secret_in_pieces_is_kept(size in 1_usize..6, lead in "[a-z ]{0,9}", is_json: bool) {
            for (secret, most_kept) in [(PASSWORD, "Mang"), ("sk-ant-api03-Zq7x4LmP09vTe2WdHb", "sk-ant-api0")] {
                let text = format!("{lead} {secret} ok");
                let pieces = text.as_bytes().chunks(size).map(|piece| str::from_utf8(piece).unwrap());
                let wrap = |piece: &str| if is_json { json!({ "delta": { "content": piece } }).to_string() } else { piece.into() };
                let messages: Vec<String> = pieces.map(wrap).collect();
                let kept = stored(messages.iter().map(String::as_str)).concat();
                let kept = kept.replace(r#"{"delta":{"content":""#, "").replace(r#""}}"#, "").replace(WITHHELD, "");
                let rest = kept[lead.len() + 1..].strip_suffix(" ok").unwrap();
                prop_assert!(most_kept.starts_with(rest), "{kept}");
            }
        }

        #[test]
        fn no_message_makes_it_panic(messages in prop::collection::vec(r#"(\{"text":"|\\|"|Man|go t|é|a1|\}){0,8}"#, 0..6)) {
            prop_assert_eq!(stored(messages.iter().map(String::as_str)).len(), messages.len());
        }
    }
}
