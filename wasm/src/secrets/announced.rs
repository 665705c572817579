//! Secrets in text that people read, known by the caption before them or by a sentence that announces them. A line of the
//! text is a paragraph, a label or a cell.

use std::ops::Range;

use super::{
    Kind,
    candidates::{self, Candidate, Shape},
    names::{has_word, secret_kind, words},
};

/// How far back, in bytes, a value's caption or announcement is looked for, and the heading of a list of codes.
const REACH: usize = 600;
const LIST_REACH: usize = 1200;
/// How many lines may lie between a value and the caption, or the sentence, that goes with it.
const CAPTION_LINES: usize = 3;
const SENTENCE_LINES: usize = 6;
const CAPTION_WORDS: usize = 5;

/// These go on naming a secret: "secret key", "token value".
const CARRIERS: &[&str] = &["key", "code", "codes", "token", "value", "phrase", "string", "secret", "number"];
/// These may stand between a secret's name and its value.
#[rustfmt::skip]
const LINKS: &[&str] = &[
    "is", "are", "now", "below", "here", "has", "been", "was", "set", "changed", "reset", "to", "generated", "created",
    "successfully", "manually", "follows", "as", "will", "be", "lautet", "ist", "est", "es",
];
const LINK_ENDINGS: &[&str] = &["is", "are", "to", "now", "lautet", "ist", "est", "es"];
/// A caption with one of these is a link or a button, and has no value after it.
const COMMANDS: &[&str] = &[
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
/// A caption that ends in one of these says that its value is no secret, however random.
#[rustfmt::skip]
const ORDINARY: &[&str] = &[
    "id", "uuid", "guid", "commit", "sha", "hash", "parent", "fingerprint", "checksum", "digest", "name", "version", "ref",
    "reference", "revision", "trace", "request", "order", "address", "url", "user", "username", "account", "sid", "build",
];
const SECRET_NOUNS: &[&str] = &["key", "keys", "tokens", "credential", "credentials"];
/// A sentence that names a secret hands it out if it has one of these.
#[rustfmt::skip]
const ANNOUNCEMENTS: &[&str] = &[
    "your new", "copy your", "copy this", "copy it", "copy the", "copy and", "save this", "save your", "save it",
    "store this", "store it", "store your", "keep this", "keep it", "keep your", "here is", "here s", "shown again",
    "it again", "this again", "displayed again", "only once", "shown once", "displayed once", "only time", "been generated",
    "been created", "was generated", "was created", "successfully", "use this", "enter this", "token created",
    "key created", "token generated", "key generated", "kopieren", "copiez", "copia", "copie",
];
const CODE_LISTS: &[&str] = &["recovery code", "backup code", "scratch code", "recovery key", "emergency code"];

/// Where `text` holds a value that it says is a secret.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let candidates = candidates::find(text).into_iter();
    candidates
        .filter(|candidate| Surroundings::of(text, candidate).reveal(candidate))
        .map(|found| found.range)
        .collect()
}

struct Surroundings<'a> {
    /// What stands before and after the value in its own line.
    lead: &'a str,
    rest: &'a str,
    before: &'a str,
    after: &'a str,
}

impl<'a> Surroundings<'a> {
    fn of(text: &'a str, Candidate { range, .. }: &Candidate) -> Self {
        let before = &text[text.floor_char_boundary(range.start.saturating_sub(LIST_REACH))..range.start];
        let after = &text[range.end..text.floor_char_boundary(range.end + REACH)];
        let (before, lead) = before.rsplit_once('\n').unwrap_or(("", before));
        let (rest, after) = after.split_once('\n').unwrap_or((after, ""));
        let lead = lead.trim_end_matches(|c: char| c.is_whitespace() || "\"'“‘([<`".contains(c)).trim_start();
        Self { lead, rest: rest.trim(), before, after }
    }

    fn lines_before(&self) -> impl Iterator<Item = &'a str> {
        let near = &self.before[self.before.floor_char_boundary(self.before.len().saturating_sub(REACH))..];
        near.rsplit('\n').map(str::trim).filter(|line| !line.is_empty())
    }

    fn reveal(&self, candidate: &Candidate) -> bool {
        let is_alone = self.lead.is_empty() && self.rest.split_whitespace().nth(2).is_none();
        let caption = if self.lead.is_empty() { self.lines_before().next().unwrap_or_default() } else { self.lead };
        let is_explicit = leads_on(caption);
        let is_adjacent = is_explicit || self.rest.split_whitespace().nth(2).is_none();
        if candidate.shape == Shape::Digits && self.is_postal_code(caption) {
            return false;
        }
        if is_adjacent && fits(last_sentence(caption), is_explicit, candidate) {
            return true;
        }
        let is_long = candidate.range.len() >= 8;
        match candidate.shape {
            Shape::Random | Shape::Uuid | Shape::Groups if is_ordinary(caption) => false,
            Shape::Random | Shape::Uuid => {
                self.is_announced(is_alone) || (is_alone && self.follows_caption(candidate)) || self.is_listed_code()
            }
            Shape::Groups => (is_alone && self.is_announced(true)) || (is_long && self.is_listed_code()),
            Shape::Mixed if is_alone && is_long && announces(caption) => true,
            Shape::Mixed | Shape::Digits => is_long && self.is_listed_code(),
        }
    }

    /// India's is called a PIN code.
    fn is_postal_code(&self, caption: &str) -> bool {
        let is_address =
            |line: &str| has_word(&words(line), &["address", "city", "state", "district", "india", "delivery"]);
        words(caption).concat().ends_with("pincode")
            && self.lines_before().take(SENTENCE_LINES).chain([self.lead]).any(is_address)
    }

    /// A note or a button may stand between a caption and its value.
    fn follows_caption(&self, candidate: &Candidate) -> bool {
        self.lines_before().take(CAPTION_LINES).any(|line| fits(line, leads_on(line), candidate))
    }

    fn is_announced(&self, is_alone: bool) -> bool {
        let later = self.after.split('\n').filter(|line| !line.trim().is_empty()).take(CAPTION_LINES);
        let others =
            self.lines_before().take(SENTENCE_LINES).chain(later).filter(|_| is_alone || self.lead.ends_with(':'));
        [self.lead, self.rest].into_iter().chain(others).any(announces)
    }

    /// Whether it stands, with nothing but its like and their numbers, below words that introduce recovery codes.
    fn is_listed_code(&self) -> bool {
        let holds_only_codes = |text: &str| text.split_whitespace().all(|word| !word.chars().all(char::is_alphabetic));
        if !holds_only_codes(self.lead) || !holds_only_codes(self.rest) {
            return false;
        }
        let prose = self.before.rsplit('\n').filter(|line| !holds_only_codes(line)).take(SENTENCE_LINES);
        prose.map(str::to_lowercase).any(|line| CODE_LISTS.iter().any(|list| line.contains(list)))
    }
}

/// Whether the text says outright that a value follows.
fn leads_on(text: &str) -> bool {
    let last_word = text.rsplit(' ').next().unwrap_or_default();
    text.ends_with([':', '=', '：']) || LINK_ENDINGS.contains(&last_word)
}

fn last_sentence(text: &str) -> &str {
    let text = text.trim_end_matches([':', '=', '：', ' ']);
    let text = &text[text.floor_char_boundary(text.len().saturating_sub(160))..];
    [". ", "! ", "? ", ": ", ", ", "; "].iter().fold(text, |text, end| text.rsplit(end).next().unwrap_or(text))
}

/// Whether a value of this shape, after this caption, is a secret.
fn fits(caption: &str, is_explicit: bool, candidate: &Candidate) -> bool {
    if !is_explicit && caption.split_whitespace().nth(CAPTION_WORDS).is_some() {
        return false;
    }
    let words = words(caption.split('(').next().unwrap_or(caption));
    let Some(name) = subject(&words).filter(|_| is_explicit || !has_word(&words, COMMANDS)) else { return false };
    let is_key = name.last().is_some_and(|word| word == "key") && !has_word(name, PUBLIC_KEYS);
    let kind = kind_named(name);
    match candidate.shape {
        Shape::Uuid => kind.is_some() || (is_key && name.len() > 1 && !has_word(name, &["primary"])),
        Shape::Random => kind.is_some() || is_key,
        Shape::Groups => kind.is_some() || (is_key && candidate.range.len() >= 16),
        Shape::Mixed => kind.is_some() && (is_explicit || candidate.range.len() >= 8),
        // "Max token: 4096" is a quantity.
        Shape::Digits => {
            matches!(kind, Some(Kind::Code | Kind::Cvc))
                || (kind.is_some() && is_explicit && !has_word(name, &["token", "key"]))
        }
    }
}

/// What a caption is about: "your new password" in "Your new password for Backups is".
fn subject(words: &[String]) -> Option<&[String]> {
    let purpose = words.iter().position(|word| ["for", "für", "pour", "para"].contains(&word.as_str()));
    // In "Password reset for:", what follows is whom it is for.
    if purpose.is_some_and(|at| {
        at + 1 == words.len() || has_word(&words[at + 1..], ORDINARY) && !has_word(words, LINK_ENDINGS)
    }) {
        return None;
    }
    let words = &words[..purpose.unwrap_or(words.len())];
    let is_filler = |word: &String| LINKS.contains(&word.as_str()) || word.starts_with(char::is_numeric);
    words.iter().rposition(|word| !is_filler(word)).map(|last| &words[..=last])
}

/// The kind of secret whose name the words end in. "Token name" and "Password policy" end in none.
fn kind_named(words: &[String]) -> Option<Kind> {
    let tail = &words[words.len().saturating_sub(3)..];
    let (last, others) = tail.split_last()?;
    let is_plural = last.ends_with('s') && !["codes", "pass"].contains(&last.as_str());
    let kind = secret_kind(&tail.join(" ")).filter(|_| !is_plural)?;
    let is_own =
        CARRIERS.contains(&last.as_str()) || secret_kind(last).is_some() || secret_kind(&others.join(" ")).is_none();
    is_own.then_some(kind)
}

fn is_ordinary(caption: &str) -> bool {
    let caption = last_sentence(caption);
    if caption.split_whitespace().nth(CAPTION_WORDS).is_some() {
        return false;
    }
    let words = words(caption);
    let last = words.iter().rfind(|word| !word.starts_with(char::is_numeric) && !LINKS.contains(&word.as_str()));
    last.is_some_and(|word| ORDINARY.contains(&word.as_str())) || has_word(&words, &PUBLIC_KEYS[..2])
}

fn announces(line: &str) -> bool {
    let lower: String = line.to_lowercase().replace(['\'', '’'], " ");
    if !ANNOUNCEMENTS.iter().any(|phrase| lower.contains(phrase)) {
        return false;
    }
    let words = words(line);
    secret_kind(line).is_some_and(|kind| kind != Kind::Card)
        || (has_word(&words, SECRET_NOUNS) && !has_word(&words, PUBLIC_KEYS))
}
