//! Finds secrets in text that people read, by the caption before a value ("API key: …") or by a sentence that announces
//! it ("Copy your new token"). Each line of the text is one paragraph, label or table cell.

use std::ops::Range;

use super::{
    SecretKind,
    caption_candidates::{self, Candidate, Shape},
    field_names::{has_word, secret_kind, words},
};

/// How many bytes away from a value its caption or announcing sentence may be.
const MAX_CAPTION_DISTANCE: usize = 600;
/// How many bytes before a recovery code the heading of its list may be.
const MAX_HEADING_DISTANCE: usize = 1200;
/// How many lines may separate a value from its caption.
const CAPTION_LINES: usize = 3;
/// How many lines may separate a value from the sentence that announces it.
const SENTENCE_LINES: usize = 6;
/// A text with more words is a sentence, not a caption.
const CAPTION_WORDS: usize = 5;

/// Words that continue a secret's name, as in "secret key" or "token value".
const NAME_CONTINUATIONS: &[&str] = &["key", "code", "codes", "token", "value", "phrase", "string", "secret", "number"];
/// Words that may come between a secret's name and its value, as in "Your password has been reset to".
#[rustfmt::skip]
const LINKING_WORDS: &[&str] = &[
    "is", "are", "now", "below", "here", "has", "been", "was", "set", "changed", "reset", "to", "generated", "created",
    "successfully", "manually", "follows", "as", "will", "be", "lautet", "ist", "est", "es",
];
/// A text that ends in one of these words says that a value follows.
const VALUE_INTRODUCERS: &[&str] = &["is", "are", "to", "now", "lautet", "ist", "est", "es"];
/// A caption with one of these words is a link or a button ("Forgot password"), so no value follows it.
const BUTTON_VERBS: &[&str] = &[
    "forgot",
    "forgotten",
    "lost",
    "change",
    "reset",
    "show",
    "hide",
    "add",
    "delete",
    "revoke",
    "generate",
    "regenerate",
    "create",
    "rotate",
];
/// Words that make a "key" something other than a secret, as in "public key" or "sort key".
const PUBLIC_KEYS: &[&str] = &[
    "public",
    "publishable",
    "idempotency",
    "cache",
    "ssh",
    "gpg",
    "project",
    "issue",
    "site",
    "object",
    "partition",
    "sort",
    "kms",
    "foreign",
    "row",
];
/// A caption that ends in one of these words labels an ordinary value, however random the value looks.
#[rustfmt::skip]
const ORDINARY_CAPTIONS: &[&str] = &[
    "id", "uuid", "guid", "commit", "sha", "hash", "parent", "fingerprint", "checksum", "digest", "name", "version", "ref",
    "reference", "revision", "trace", "request", "order", "address", "url", "user", "username", "account", "sid", "build",
];
const SECRET_NOUNS: &[&str] = &["key", "keys", "tokens", "credential", "credentials"];
/// A sentence that names a secret and contains one of these phrases is showing that secret to the user.
#[rustfmt::skip]
const ANNOUNCEMENTS: &[&str] = &[
    "your new", "copy your", "copy this", "copy it", "copy the", "copy and", "save this", "save your", "save it",
    "store this", "store it", "store your", "keep this", "keep it", "keep your", "here is", "here s", "shown again",
    "it again", "this again", "displayed again", "only once", "shown once", "displayed once", "only time", "been generated",
    "been created", "was generated", "was created", "successfully", "use this", "enter this", "token created",
    "key created", "token generated", "key generated", "kopieren", "copiez", "copia", "copie",
];
const CODE_LISTS: &[&str] = &["recovery code", "backup code", "scratch code", "recovery key", "emergency code"];

/// Finds the values that `text` itself describes as secrets.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let candidates = caption_candidates::find(text).into_iter();
    candidates
        .filter(|candidate| CandidateContext::of(text, candidate).marks_as_secret(candidate))
        .map(|found| found.range)
        .collect()
}

/// The text around a candidate value.
struct CandidateContext<'a> {
    /// The text before the value on the same line.
    line_before: &'a str,
    /// The text after the value on the same line.
    line_after: &'a str,
    /// The preceding lines.
    before: &'a str,
    /// The following lines.
    after: &'a str,
}

impl<'a> CandidateContext<'a> {
    fn of(text: &'a str, Candidate { range, .. }: &Candidate) -> Self {
        let before = &text[text.floor_char_boundary(range.start.saturating_sub(MAX_HEADING_DISTANCE))..range.start];
        let after = &text[range.end..text.floor_char_boundary(range.end + MAX_CAPTION_DISTANCE)];
        let (before, line_before) = before.rsplit_once('\n').unwrap_or(("", before));
        let (line_after, after) = after.split_once('\n').unwrap_or((after, ""));
        let line_before =
            line_before.trim_end_matches(|c: char| c.is_whitespace() || "\"'“‘([<`".contains(c)).trim_start();
        Self { line_before, line_after: line_after.trim(), before, after }
    }

    fn lines_before(&self) -> impl Iterator<Item = &'a str> {
        let near =
            &self.before[self.before.floor_char_boundary(self.before.len().saturating_sub(MAX_CAPTION_DISTANCE))..];
        near.rsplit('\n').map(str::trim).filter(|line| !line.is_empty())
    }

    fn marks_as_secret(&self, candidate: &Candidate) -> bool {
        let is_alone = self.line_before.is_empty() && self.line_after.split_whitespace().nth(2).is_none();
        let caption =
            if self.line_before.is_empty() { self.lines_before().next().unwrap_or_default() } else { self.line_before };
        let is_explicit = introduces_value(caption);
        let is_adjacent = is_explicit || self.line_after.split_whitespace().nth(2).is_none();
        let is_postal_code = || candidate.shape == Shape::Digits && self.is_postal_code(caption);
        if is_adjacent && is_secret_caption(last_sentence(caption), is_explicit, candidate) {
            return !is_postal_code();
        }
        let is_long = candidate.range.len() >= 8;
        match candidate.shape {
            Shape::Random | Shape::Uuid | Shape::Groups if is_ordinary(caption) => false,
            Shape::Random | Shape::Uuid => {
                self.is_announced(is_alone) || (is_alone && self.follows_caption(candidate)) || self.is_listed_code()
            }
            Shape::Groups => (is_alone && self.is_announced(true)) || (is_long && self.is_listed_code()),
            Shape::Mixed if is_alone && is_long && announces(caption) => true,
            Shape::Mixed | Shape::Digits => is_long && self.is_listed_code() && !is_postal_code(),
        }
    }

    /// India's postal code is called a "PIN code", and is not a secret.
    fn is_postal_code(&self, caption: &str) -> bool {
        let is_address =
            |line: &str| has_word(&words(line), &["address", "city", "state", "district", "india", "delivery"]);
        words(caption).concat().ends_with("pincode")
            && self.lines_before().take(SENTENCE_LINES).chain([self.line_before]).any(is_address)
    }

    /// Whether one of the preceding lines is a secret's caption. A note or a button may come between the two.
    fn follows_caption(&self, candidate: &Candidate) -> bool {
        self.lines_before().take(CAPTION_LINES).any(|line| is_secret_caption(line, introduces_value(line), candidate))
    }

    fn is_announced(&self, is_alone: bool) -> bool {
        let later = self.after.split('\n').filter(|line| !line.trim().is_empty()).take(CAPTION_LINES);
        let others = self
            .lines_before()
            .take(SENTENCE_LINES)
            .chain(later)
            .filter(|_| is_alone || self.line_before.ends_with(':'));
        [self.line_before, self.line_after].into_iter().chain(others).any(announces)
    }

    /// Whether the value is in a list of recovery codes: its line holds only codes and their numbering, and a heading
    /// such as "Backup codes" precedes it.
    fn is_listed_code(&self) -> bool {
        let holds_only_codes = |text: &str| text.split_whitespace().all(|word| !word.chars().all(char::is_alphabetic));
        if !holds_only_codes(self.line_before) || !holds_only_codes(self.line_after) {
            return false;
        }
        let prose = self.before.rsplit('\n').filter(|line| !holds_only_codes(line)).take(SENTENCE_LINES);
        prose.map(str::to_lowercase).any(|line| CODE_LISTS.iter().any(|list| line.contains(list)))
    }
}

/// Whether the text says explicitly that a value follows, for example by ending in a colon or in "is".
fn introduces_value(text: &str) -> bool {
    let last_word = text.rsplit(' ').next().unwrap_or_default();
    text.ends_with([':', '=', '：']) || VALUE_INTRODUCERS.contains(&last_word)
}

fn last_sentence(text: &str) -> &str {
    let text = text.trim_end_matches([':', '=', '：', ' ']);
    let text = &text[text.floor_char_boundary(text.len().saturating_sub(160))..];
    let end =
        text.as_bytes().windows(2).rposition(|pair| matches!(pair, [b'.' | b'!' | b'?' | b':' | b',' | b';', b' ']));
    &text[end.map_or(0, |end| end + 2)..]
}

/// Whether `caption` marks a value of the candidate's shape as a secret.
fn is_secret_caption(caption: &str, is_explicit: bool, candidate: &Candidate) -> bool {
    if !is_explicit && caption.split_whitespace().nth(CAPTION_WORDS).is_some() {
        return false;
    }
    let words = words(caption.split('(').next().unwrap_or(caption));
    let Some(name) = subject(&words).filter(|_| is_explicit || !has_word(&words, BUTTON_VERBS)) else { return false };
    let is_key = name.last().is_some_and(|word| word == "key") && !has_word(name, PUBLIC_KEYS);
    let kind = kind_named(name);
    match candidate.shape {
        Shape::Uuid => kind.is_some() || (is_key && name.len() > 1 && !has_word(name, &["primary"])),
        Shape::Random => kind.is_some() || is_key,
        Shape::Groups => kind.is_some() || (is_key && candidate.range.len() >= 16),
        Shape::Mixed => kind.is_some() && (is_explicit || candidate.range.len() >= 8),
        // "Max token: 4096" is a quantity, not a secret.
        Shape::Digits => {
            matches!(kind, Some(SecretKind::Code | SecretKind::Cvc))
                || (kind.is_some() && is_explicit && !has_word(name, &["token", "key"]))
        }
    }
}

/// Returns the subject of a caption: "your new password" in "Your new password for Backups is".
fn subject(words: &[String]) -> Option<&[String]> {
    let purpose = words.iter().position(|word| ["for", "für", "pour", "para"].contains(&word.as_str()));
    // In "Password reset for:", the value that follows is an account, not the password.
    if purpose.is_some_and(|at| {
        at + 1 == words.len() || has_word(&words[at + 1..], ORDINARY_CAPTIONS) && !has_word(words, VALUE_INTRODUCERS)
    }) {
        return None;
    }
    let words = &words[..purpose.unwrap_or(words.len())];
    let is_filler = |word: &String| LINKING_WORDS.contains(&word.as_str()) || word.starts_with(char::is_numeric);
    words.iter().rposition(|word| !is_filler(word)).map(|last| &words[..=last])
}

/// Returns the kind of secret whose name ends the words. "Token name" and "Password policy" give `None`.
fn kind_named(words: &[String]) -> Option<SecretKind> {
    let tail = &words[words.len().saturating_sub(3)..];
    let (last, others) = tail.split_last()?;
    let is_plural = last.ends_with('s') && !["codes", "pass"].contains(&last.as_str());
    let kind = secret_kind(&tail.join(" ")).filter(|_| !is_plural)?;
    let ends_the_name = NAME_CONTINUATIONS.contains(&last.as_str())
        || secret_kind(last).is_some()
        || secret_kind(&others.join(" ")).is_none();
    ends_the_name.then_some(kind)
}

fn is_ordinary(caption: &str) -> bool {
    let caption = last_sentence(caption);
    if caption.split_whitespace().nth(CAPTION_WORDS).is_some() {
        return false;
    }
    let words = words(caption);
    let last =
        words.iter().rfind(|word| !word.starts_with(char::is_numeric) && !LINKING_WORDS.contains(&word.as_str()));
    last.is_some_and(|word| ORDINARY_CAPTIONS.contains(&word.as_str())) || has_word(&words, &PUBLIC_KEYS[..2])
}

fn announces(line: &str) -> bool {
    let lower: String = line.to_lowercase().replace(['\'', '’'], " ");
    if !ANNOUNCEMENTS.iter().any(|phrase| lower.contains(phrase)) {
        return false;
    }
    let words = words(line);
    secret_kind(line).is_some_and(|kind| kind != SecretKind::Card)
        || (has_word(&words, SECRET_NOUNS) && !has_word(&words, PUBLIC_KEYS))
}
