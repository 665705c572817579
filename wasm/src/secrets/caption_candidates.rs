//! Finds the words in prose that could be a secret's value. `captions.rs` then decides from the surrounding text.

use std::ops::Range;

use super::token_shapes::{is_uuid, looks_random, runs};

const SHORTEST_RANDOM: usize = 16;
const LONGEST: usize = 4096;
/// Technical terms that look like passwords and often appear in text about secrets.
const TECHNICAL_TERMS: &[&str] = &[
    "base32", "base58", "base64", "oauth", "argon2", "pbkdf2", "sha1", "sha2", "sha3", "sha5", "ed25519", "x509",
    "utf8",
];
const OPENING: &[char] = &['"', '\'', '(', '[', '<', '`'];
const CLOSING: &[char] = &['"', '\'', ')', ']', '>', '`', '.', ',', ';', ':'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A long, randomly generated string.
    Random,
    Uuid,
    /// Groups of equal length, as in `x7Kd 92mQ pLw3 c8Rt` or `4f9a1-07bc3`.
    Groups,
    /// Letters mixed with digits or symbols, like a password that a user chose.
    Mixed,
    Digits,
}

#[derive(Debug)]
pub struct Candidate {
    pub range: Range<usize>,
    pub shape: Shape,
}

pub fn find(text: &str) -> Vec<Candidate> {
    let mut found: Vec<Candidate> = Vec::new();
    for run in runs(text.as_bytes(), |byte| byte.is_ascii_graphic()).filter(|run| (3..=LONGEST).contains(&run.len())) {
        if found.last().is_some_and(|last| last.range.end > run.start) {
            continue;
        }
        let start = run.end - text[run.clone()].trim_start_matches(OPENING).len();
        let word = text[start..run.end].trim_end_matches(CLOSING);
        if let Some(length) = spaced_groups(&text[start..], word.len()) {
            found.push(Candidate { range: start..start + length, shape: Shape::Groups });
        } else if let Some(shape) = shape_of(word) {
            found.push(Candidate { range: start..start + word.len(), shape });
        }
    }
    found
}

fn shape_of(word: &str) -> Option<Shape> {
    let is_plain = |c: char| c.is_ascii_alphabetic();
    if word.len() < 4 || (word.len() < SHORTEST_RANDOM && word.chars().all(is_plain)) || is_address_or_markup(word) {
        None
    } else if word.contains(['<', '>', '{', '}']) || word.trim_end_matches('=').contains('=') {
        is_generated_password(word).then_some(Shape::Mixed)
    } else if word.bytes().all(|byte| byte.is_ascii_digit()) {
        (word.len() <= 10).then_some(Shape::Digits)
    } else if is_uuid(word) {
        Some(Shape::Uuid)
    } else if looks_random(word, SHORTEST_RANDOM) {
        Some(Shape::Random)
    } else if are_groups(&word.split('-').collect::<Vec<_>>()) {
        Some(Shape::Groups)
    } else {
        (is_mixed(word) || is_generated_password(word)).then_some(Shape::Mixed)
    }
}

/// Email addresses, paths, URLs and markup are not candidates, because other rules examine them.
fn is_address_or_markup(word: &str) -> bool {
    let is_email = word.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    is_email
        || word.starts_with("/") && word.matches('/').count() > 1
        || word.contains("://")
        || word.contains('"')
        || word.contains("</")
}

/// Recognises a password generator's output, whose symbols can make it resemble markup or an assignment.
fn is_generated_password(word: &str) -> bool {
    let classes = [char::is_ascii_lowercase, char::is_ascii_uppercase, char::is_ascii_digit];
    let has_odd_symbol = word.contains(|c: char| c.is_ascii_punctuation() && !"-_.:/=,&*".contains(c));
    (8..=64).contains(&word.len()) && has_odd_symbol && classes.iter().all(|class| word.chars().any(|c| class(&c)))
}

fn is_mixed(word: &str) -> bool {
    let has = |holds: fn(char) -> bool| word.contains(holds);
    let is_one_kind = |part: &str| {
        part.bytes().all(|byte| byte.is_ascii_alphabetic()) || part.bytes().all(|byte| byte.is_ascii_digit())
    };
    let parts = || word.trim_end_matches(['!', '?']).split(['-', '_', '.', ':', '/', ',', '\'']);
    // Exclude names, dates and versions, such as `deploy-2024`, `12-character`, `v1.25.0` and `SHA256`.
    let is_name = parts().all(is_one_kind)
        || word.matches(['.', ':']).count() >= 2
        || (word.len() < 8 && !has(|c| c.is_ascii_lowercase()));
    let is_term = TECHNICAL_TERMS.iter().any(|term| word.to_ascii_lowercase().starts_with(term));
    let is_partly_hidden = word.contains("***") || word.contains("xxxx") || word.contains("XXXX");
    word.len() >= 6
        && has(|c| c.is_ascii_alphabetic())
        && has(|c| c.is_ascii_digit() || "!#$%&*+@^~".contains(c))
        && !is_name
        && !is_term
        && !is_partly_hidden
}

/// If `text` begins with groups of `size` characters separated by single spaces, returns their total length.
fn spaced_groups(text: &str, size: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let is_group = |index: &usize| {
        let start = index * (size + 1);
        bytes.get(start..start + size).is_some_and(|group| group.iter().all(u8::is_ascii_alphanumeric))
            && (start == 0 || bytes[start - 1] == b' ')
            && !bytes.get(start + size).is_some_and(u8::is_ascii_alphanumeric)
    };
    let count = (0..16).take_while(|_| (3..=6).contains(&size)).take_while(is_group).count();
    let length = (count * (size + 1)).checked_sub(1).filter(|_| count >= 2)?;
    are_groups(&text[..length].split(' ').collect::<Vec<_>>()).then_some(length)
}

fn are_groups(groups: &[&str]) -> bool {
    let size = groups[0].len();
    let is_even = groups.iter().all(|group| group.len() == size && group.bytes().all(|b| b.is_ascii_alphanumeric()));
    let is_word = |group: &&&str| super::word_shapes::is_pronounceable(group);
    let words = groups.iter().filter(is_word).count();
    let has_digits = groups.iter().all(|group| group.contains(|c: char| c.is_ascii_digit()));
    is_even
        && (3..=8).contains(&size)
        && groups.len() >= 2
        && (has_digits || (groups.len() >= 3 && words * 2 <= groups.len()))
}
