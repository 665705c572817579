//! Tells a label that asks for a secret ("Password") from one that only mentions a secret ("Password hint").

use super::{
    SecretKind,
    field_names::{has_word, secret_kind, words},
};

/// After a secret's name, these words make the label describe metadata, as in "token name" or "password hint".
#[rustfmt::skip]
pub(super) const METADATA_WORDS: &[&str] = &[
    "name", "label", "title", "description", "note", "type", "hint", "question", "expiry", "expiration", "lifetime",
    "length", "policy", "scope", "scopes", "symbol", "amount", "count", "limit", "url", "endpoint", "address",
];
/// Words that continue a secret's name, as in "secret key".
const NAME_CONTINUATIONS: &[&str] =
    &["key", "code", "token", "word", "phrase", "answer", "value", "number", "string", "pin"];
/// Words that may follow the noun "secret". Before any other word it is an adjective, as in "Secret Santa".
#[rustfmt::skip]
const AFTER_A_SECRET: &[&str] = &[
    "for", "from", "of", "to", "in", "on", "or", "and", "with", "here", "below", "again", "that", "which", "you", "we",
    "is", "sent", "shown", "provided", "received", "required", "optional", "confirmation", "client", "api",
    "access", "id", "d", "de", "du",
];
const REQUEST_VERBS: &[&str] = &["enter", "paste", "type", "insert", "please"];
const NON_REQUEST_WORDS: &[&str] =
    &["forgot", "forgotten", "lost", "change", "reset", "never", "not", "no", "don", "without"];

/// A text with more words is a sentence, not a caption.
const CAPTION_WORDS: usize = 4;

/// Returns the kind of secret that a label asks for.
pub fn by_label(label: &str) -> Option<SecretKind> {
    // "CID" is American Express's name for the CVC. Only labels count, since elsewhere it is usually an id.
    let is_cid = || has_word(&words(label), &["cid"]).then_some(SecretKind::Cvc);
    secret_kind(label)
        .and_then(|_| clauses(label).find_map(|clause| requested_kind(&words(clause), true)))
        .or_else(is_cid)
}

/// Like [`by_label`], for a field's name or id, whose words may come in any order.
pub fn by_identifier(identifier: &str) -> Option<SecretKind> {
    requested_kind(&words(identifier), false)
}

/// Like [`by_label`], for text that may be about anything, such as the placeholder of a message box. The text counts
/// only if it is as short as a caption or begins with a request such as "Enter".
pub fn by_prose(text: &str) -> Option<SecretKind> {
    let opening = clauses(text).next()?;
    let words = words(opening);
    let is_request = words.len() <= CAPTION_WORDS || has_word(&words[..1], REQUEST_VERBS);
    by_label(opening).filter(|_| is_request && !has_word(&words, NON_REQUEST_WORDS))
}

fn clauses(text: &str) -> impl Iterator<Item = &str> {
    text.split(['.', ',', ';', ':', '!', '?', '(', ')', '\n', '–', '—']).filter(|clause| !clause.trim().is_empty())
}

fn requested_kind(words: &[String], is_label: bool) -> Option<SecretKind> {
    let kind = secret_kind(&words.join(" "))?;
    let begins_with = |head: &str| matches!(words, [first, link, ..] if first == head && link != "and" && link != "or");
    if is_label && (begins_with("name") || begins_with("description")) {
        return None;
    }
    let named = (1..=words.len()).find(|&end| secret_kind(&words[..end].join(" ")).is_some())?;
    let end = named + words[named..].iter().take_while(|word| NAME_CONTINUATIONS.contains(&word.as_str())).count();
    let Some(next) = words.get(end).map(String::as_str) else { return Some(kind) };
    let is_adjective =
        words[end - 1] == "secret" && (end == 1 || ["my", "your", "the", "a"].contains(&&*words[end - 2]));
    let is_other_noun =
        is_label && is_adjective && !AFTER_A_SECRET.contains(&next) && !next.starts_with(char::is_numeric);
    if METADATA_WORDS.contains(&next) || is_other_noun { requested_kind(&words[end..], is_label) } else { Some(kind) }
}
