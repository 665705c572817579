//! Telling a label that asks for a secret from one that only mentions it.

use super::{
    Kind,
    names::{has_word, secret_kind, words},
};

/// After the name of a secret, these make it the name of something about the secret.
#[rustfmt::skip]
pub(super) const ABOUT: &[&str] = &[
    "name", "label", "title", "description", "note", "type", "hint", "question", "expiry", "expiration", "lifetime",
    "length", "policy", "scope", "scopes", "symbol", "amount", "count", "limit", "url", "endpoint", "address",
];
/// These go on naming the secret: a "secret key".
const CARRIERS: &[&str] = &["key", "code", "token", "word", "phrase", "answer", "value", "number", "string", "pin"];
/// Before any other word, "secret" only describes it: "Secret Santa".
#[rustfmt::skip]
const AFTER_A_SECRET: &[&str] = &[
    "for", "from", "of", "to", "in", "on", "or", "and", "with", "here", "below", "again", "that", "which", "you", "we",
    "is", "sent", "shown", "provided", "received", "required", "optional", "confirmation", "client", "api",
    "access", "id", "d", "de", "du",
];
const REQUESTS: &[&str] = &["enter", "paste", "type", "insert", "please"];
const ASIDES: &[&str] = &["forgot", "forgotten", "lost", "change", "reset", "never", "not", "no", "don", "without"];

/// A longer text is a sentence, and no caption.
const CAPTION_WORDS: usize = 4;

/// The secret that a label asks for.
pub fn by_label(label: &str) -> Option<Kind> {
    // American Express's name for the CVC. In a name or a parameter it is more often some id.
    let is_cid = || has_word(&words(label), &["cid"]).then_some(Kind::Cvc);
    secret_kind(label).and_then(|_| clauses(label).find_map(|clause| asked(&words(clause), true))).or_else(is_cid)
}

/// The same for a name or an id, whose words may come in any order.
pub fn by_identifier(identifier: &str) -> Option<Kind> {
    asked(&words(identifier), false)
}

/// The same for text that may be about anything, as the placeholder of a message box is. It has to be a caption, or
/// begin with a request.
pub fn by_prose(text: &str) -> Option<Kind> {
    let opening = clauses(text).next()?;
    let words = words(opening);
    let is_request = words.len() <= CAPTION_WORDS || has_word(&words[..1], REQUESTS);
    by_label(opening).filter(|_| is_request && !has_word(&words, ASIDES))
}

fn clauses(text: &str) -> impl Iterator<Item = &str> {
    text.split(['.', ',', ';', ':', '!', '?', '(', ')', '\n', '–', '—']).filter(|clause| !clause.trim().is_empty())
}

fn asked(words: &[String], is_label: bool) -> Option<Kind> {
    let kind = secret_kind(&words.join(" "))?;
    let begins_with = |head: &str| matches!(words, [first, link, ..] if first == head && link != "and" && link != "or");
    if is_label && (begins_with("name") || begins_with("description")) {
        return None;
    }
    let named = (1..=words.len()).find(|&end| secret_kind(&words[..end].join(" ")).is_some())?;
    let end = named + words[named..].iter().take_while(|word| CARRIERS.contains(&word.as_str())).count();
    let Some(next) = words.get(end).map(String::as_str) else { return Some(kind) };
    let is_adjective =
        words[end - 1] == "secret" && (end == 1 || ["my", "your", "the", "a"].contains(&&*words[end - 2]));
    let is_other_noun =
        is_label && is_adjective && !AFTER_A_SECRET.contains(&next) && !next.starts_with(char::is_numeric);
    if ABOUT.contains(&next) || is_other_noun { asked(&words[end..], is_label) } else { Some(kind) }
}
