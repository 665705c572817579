//! The text to redact (the *phrase*), and how to remove it from one string.

use std::ops::Range;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use tabtrace_schema::{Event, PrivacyRules, REDACTED, WITHHELD};
use tabtrace_wasm::secrets::{KnownSecrets, Redactor, SecretKind};

/// A shorter text would match by chance all over a trace.
pub const MIN_CHARS: usize = 3;
/// The worker's redactor, which this module reuses, matches only this many bytes of a secret.
pub const MAX_BYTES: usize = 1000;
/// A phrase with at least this many characters is also removed from inside longer words.
const DISTINCT_CHARS: usize = 5;

/// This type has no `Debug`, so that the phrase cannot end up in a log.
pub struct Phrase {
    /// Each value, and the variants in case, white space and Unicode form that a page is likely to produce.
    forms: Vec<String>,
    known: KnownSecrets,
}

impl Phrase {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut forms: Vec<String> = Vec::new();
        for value in values.into_iter().map(str::trim).filter(|value| !["", REDACTED, WITHHELD].contains(value)) {
            let lines = value.replace("\r\n", "\n");
            let one_line = value.split_whitespace().collect::<Vec<_>>().join(" ");
            let (lower, upper) = (value.to_lowercase(), value.to_uppercase());
            forms.extend([value.to_owned(), lines.replace('\n', "\r\n"), lines, one_line, lower, upper]);
        }
        // An accented letter can be one code point or two, depending on where the text was typed or copied.
        let (nfc, nfd) = (ComposingNormalizerBorrowed::new_nfc(), DecomposingNormalizerBorrowed::new_nfd());
        let accented = forms.iter().flat_map(|form| [nfc.normalize(form), nfd.normalize(form)].map(String::from));
        forms.extend(accented.collect::<Vec<_>>());
        // Sort longest first, so that replacing a short value does not break up a longer value that contains it.
        forms.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        forms.dedup();
        let known = known_secrets(forms.iter().filter(|form| is_searchable(form)), None);
        Self { forms, known }
    }

    pub fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    /// Whether any value is too short to search for outside the field in which it was typed.
    pub fn has_short_value(&self) -> bool {
        !self.forms.iter().all(|form| is_searchable(form))
    }

    /// Returns `text` with the phrase removed in any encoding. A prefix of the phrase is removed too if the text was
    /// truncated there.
    pub fn purge(&self, text: &str) -> String {
        let rules = PrivacyRules::default();
        let mut clean = Redactor { known: &self.known, rules: &rules }.text(text);
        // The redactor also applies its built-in rules, which an imported trace may never have been through. If only
        // those rules matched, leave the text unchanged.
        if clean != text && clean == (Redactor { known: &KnownSecrets::default(), rules: &rules }).text(text) {
            clean = text.to_owned();
        }
        // The redactor skips a match that might be part of a number by chance. Here the user has asked to remove every
        // match.
        for form in self.forms.iter().filter(|form| is_searchable(form)) {
            let is_distinct = form.chars().count() >= DISTINCT_CHARS;
            clean = replace(&clean, form, |text, range| {
                let is_cut = &text[range.end..] == "…" && starts_word(text, range.start);
                (range.len() == form.len() && (is_distinct || is_word(text, range)))
                    || (is_cut && text[range.clone()].chars().count() >= DISTINCT_CHARS)
            });
        }
        clean
    }

    /// Removes the phrase and its prefixes, even a prefix followed by a typo. Use this for what a field held or
    /// reported while the phrase was being typed.
    pub fn purge_prefixes(&self, value: &str) -> String {
        self.forms.iter().fold(self.purge(value), |clean, form| {
            replace(&clean, form, |text, range| {
                let is_last = text[range.end..].trim().is_empty();
                starts_word(text, range.start) && (is_last || text[range.clone()].chars().count() >= MIN_CHARS)
            })
        })
    }

    /// Whether all of `value` is a prefix of the phrase.
    pub fn begins_with(&self, value: &str) -> bool {
        let value = value.trim();
        is_searchable(value) && self.forms.iter().any(|form| common_prefix_len(value, form) == value.len())
    }

    /// Redacts the event twice, as the worker would: once knowing that the phrase is being typed, and once not knowing
    /// it. The differences show where the page repeated the phrase.
    pub fn redact_with_and_without(&self, event: &Event) -> [Event; 2] {
        [known_secrets(self.forms.iter(), Some(event.ts.0)), KnownSecrets::default()]
            .map(|known| Redactor { known: &known, rules: &PrivacyRules::default() }.event(event.clone()).into_inner())
    }
}

fn is_searchable(text: &str) -> bool {
    text.chars().count() >= MIN_CHARS
}

fn known_secrets<'a>(forms: impl Iterator<Item = &'a String>, edited_at: Option<i64>) -> KnownSecrets {
    let mut known = KnownSecrets::default();
    for (number, form) in forms.enumerate() {
        let mut start = 0;
        while start < form.len() {
            let end = form.floor_char_boundary(start + MAX_BYTES);
            // The last piece of a long value overlaps the previous piece, so that it is not short enough to be a common
            // word.
            let piece = &form[form.ceil_char_boundary(end.saturating_sub(MAX_BYTES)).min(start)..end];
            known.learn(&format!("{number} {start}"), SecretKind::Listed, piece, edited_at);
            start = end;
        }
    }
    known
}

/// Replaces each prefix of `form` that `should_replace` accepts with the redaction marker. Existing markers are left
/// unchanged.
fn replace(text: &str, form: &str, should_replace: impl Fn(&str, &Range<usize>) -> bool) -> String {
    let (mut clean, mut at) = (String::with_capacity(text.len()), 0);
    while let Some(character) = text[at..].chars().next() {
        let found = at..at + common_prefix_len(&text[at..], form);
        let marker = [REDACTED, WITHHELD].into_iter().find(|marker| text[at..].starts_with(marker));
        if let Some(marker) = marker.filter(|marker| found.len() <= marker.len()) {
            clean.push_str(marker);
            at += marker.len();
        } else if !found.is_empty() && should_replace(text, &found) {
            clean.push_str(REDACTED);
            at = found.end;
        } else {
            clean.push(character);
            at += character.len_utf8();
        }
    }
    clean
}

/// Returns the length in bytes of the common prefix of `text` and `form`, ignoring ASCII case.
fn common_prefix_len(text: &str, form: &str) -> usize {
    text.floor_char_boundary(text.bytes().zip(form.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count())
}

/// Only ASCII letters and digits continue a word, because many writing systems put no spaces between words.
fn starts_word(text: &str, at: usize) -> bool {
    !text[..at].ends_with(|before: char| before.is_ascii_alphanumeric())
}

fn is_word(text: &str, range: &Range<usize>) -> bool {
    starts_word(text, range.start) && !text[range.end..].starts_with(|after: char| after.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_phrase_goes_in_every_spelling_and_little_else_does() {
        for (phrase, text, expected) in [
            ("Ada Quill", "to ADA QUILL, ada+quill, Ada%20Quill", "to #, #, #"),
            ("Ada Quill", "QWRhIFF1aWxs", "#"),
            ("Ada Quill", "Letters of Ada Qu…", "Letters of #…"),
            ("Ada Quill", "Ada Lovelace", "Ada Lovelace"),
            ("Ada Quill", "http://a.test/?password=1", "http://a.test/?password=1"),
            ("Zoë Öst", r#"ZOË ÖST {"n":"Zo\u00eb \u00d6st"}"#, r##"# {"n":"#"}"##),
            ("Zoe\u{308} Öst", "Zoë Öst, Zoe\u{308} O\u{308}st, Zo%C3%AB+%C3%96st", "#, #, #"),
            ("one\ntwo", "one two, one%0D%0Atwo", "#, #"),
            ("48213", "no. 9948213", "no. 99#"),
            ("482", "room 482 of 14820", "room # of 14820"),
            ("山田太", "私は山田太です", "私は#です"),
            ("redact", "[REDACTED] redact", "# #"),
            ("*****", "a ***** b", "a # b"),
        ] {
            assert_eq!(Phrase::new([phrase]).purge(text), expected.replace('#', REDACTED), "{text}");
        }
    }

    #[test]
    fn a_field_loses_what_was_typed_so_far() {
        let phrase = Phrase::new(["Ada Quill"]);
        for (value, expected) in [("A", "#"), ("Dear Ada Q", "Dear #"), ("Ada Qiull", "#iull"), ("a lamp", "a lamp")] {
            assert_eq!(phrase.purge_prefixes(value), expected.replace('#', REDACTED));
        }
    }

    #[test]
    fn the_end_of_a_long_value_goes_too() {
        let value: String = (0..400).map(|number| format!("é{number} ")).collect();
        let clean = Phrase::new([value.as_str()]).purge(&value.trim().replace(' ', "%20"));
        assert_eq!(clean.replace(REDACTED, "").replace("%20", ""), "");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn no_phrase_survives(phrase in "[a-z0-9é%&\\\\\"😀][ -~é😀]{4,12}[a-z0-9]", around in "\\PC{0,12}") {
            let phrase_ = Phrase::new([phrase.as_str()]);
            let text = format!("{around}{phrase}{around}");
            prop_assert!(!phrase_.purge(&text).contains(&phrase));
            prop_assert!(!phrase_.purge_prefixes(&text).contains(&phrase));
        }
    }
}
