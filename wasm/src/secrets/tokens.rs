//! Secrets that are known by their shape alone.

use std::ops::Range;

use super::shapes::is_camel_case;

/// How the keys of well-known services begin.
const KEY_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "hf_",
];
const SHORTEST_KEY: usize = 20;

/// The maximal runs of bytes for which `belongs` holds.
pub fn runs(text: &[u8], belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|&byte| belongs(byte))?;
        end = start + text[start..].iter().take_while(|&&byte| belongs(byte)).count();
        Some(start..end)
    })
}

/// Where `text` holds a JWT or a well-known kind of API key.
pub fn find_keys(text: &str) -> Vec<Range<usize>> {
    let is_key_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let mut found = Vec::new();
    for run in runs(text.as_bytes(), is_key_byte).filter(|run| run.len() >= SHORTEST_KEY) {
        let word = &text[run.clone()];
        // A JWT may follow an escape, as in `Bearer%20eyJ…`, so it need not start the run.
        if let Some(start) = word.find("eyJ").filter(|&start| word[start..].matches('.').count() >= 2) {
            found.push(run.start + start..run.end);
        } else if let Some(rest) = KEY_PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix))
            && runs(rest.as_bytes(), |byte| byte.is_ascii_alphanumeric()).any(|part| part.len() >= 16)
        {
            found.push(run);
        }
    }
    found
}

/// Whether `word` is at least `length` long and was made by a random generator, as opposed to a slug or a number.
pub fn looks_random(word: &str, length: usize) -> bool {
    if word.len() < length || !word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~=+/:".contains(&byte)) {
        return false;
    }
    // Words change from lower to upper case or to digits at their edges. Random text does so all the time.
    let changes = word.as_bytes().windows(2).filter(|pair| match (pair[0], pair[1]) {
        (a, b) if !a.is_ascii_alphanumeric() || !b.is_ascii_alphanumeric() => false,
        (a, b) => a.is_ascii_digit() != b.is_ascii_digit() || (a.is_ascii_lowercase() && b.is_ascii_uppercase()),
    });
    let has_long_mix = runs(word.as_bytes(), |byte| byte.is_ascii_alphanumeric()).any(|run| {
        let run = &word.as_bytes()[run];
        run.len() >= length.max(20) && run.iter().any(u8::is_ascii_digit) && run.iter().any(u8::is_ascii_alphabetic)
    });
    (has_long_mix || changes.count() * 5 > word.len()) && !(word.len() >= 20 && is_camel_case(word))
}

pub fn is_uuid(word: &str) -> bool {
    word.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && word.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit())
}

/// Whether `text` is a payment card's number: its length, a first digit in use, and the Luhn check digit.
pub fn is_card_number(text: &str) -> bool {
    let Some(digits) = digits_of(text) else { return false };
    let doubled =
        |(i, digit): (usize, u8)| usize::from(if i % 2 == 0 { digit } else { digit * 2 / 10 + digit * 2 % 10 });
    let sum: usize = digits.bytes().rev().map(|byte| byte - b'0').enumerate().map(doubled).sum();
    (14..=19).contains(&digits.len()) && digits.starts_with(['2', '3', '4', '5', '6']) && sum.is_multiple_of(10)
}

/// The card numbers in a longer text.
pub fn card_numbers(text: &str) -> impl Iterator<Item = &str> {
    runs(text.as_bytes(), |byte| byte.is_ascii_digit() || b" -".contains(&byte)).flat_map(move |run| {
        // Other numbers, such as an expiry date, may stand right beside the card's groups.
        let run = &text[run];
        let groups: Vec<_> = runs(run.as_bytes(), |byte| byte.is_ascii_digit()).collect();
        let spans = groups.iter().enumerate().flat_map(|(i, first)| {
            let whole_groups = groups[i..].iter().take(5).take_while(|group| group.len() >= 3);
            whole_groups.map(|last| &run[first.start..last.end])
        });
        spans.filter(|span| is_card_number(span)).collect::<Vec<_>>()
    })
}

/// The digits of a number that may be written in groups.
pub fn digits_of(text: &str) -> Option<String> {
    let digits: String = text.chars().filter(|&c| c != '-' && !c.is_whitespace()).collect();
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(digits)
}
