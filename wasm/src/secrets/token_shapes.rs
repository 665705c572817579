//! Recognises secrets by their shape alone: API keys with a known prefix, JWTs, private keys and card numbers.

use std::ops::Range;

use super::word_shapes::{is_camel_case, is_opaque};

/// The prefixes of well-known services' API keys. Add a new service here.
#[rustfmt::skip]
const KEY_PREFIXES: &[&str] = &[
    "sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_",
    "glpat-", "glrt-", "xoxb-", "xoxp-", "xapp-", "AKIA", "ASIA", "AIza", "ya29.", "GOCSPX-", "npm_", "pypi-", "hf_", "SG.",
    "shpat_", "dop_v1_", "dckr_pat_", "lin_api_", "hvs.",
];
const SHORTEST_KEY: usize = 20;
/// No shorter text holds any kind of key, and most of a page's texts are shorter.
const SHORTEST_BEARER_HEADER: usize = "Bearer 12345678".len();

/// Returns the maximal runs of bytes for which `belongs` is true.
pub fn runs(text: &[u8], belongs: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|&byte| belongs(byte))?;
        end = start + text[start..].iter().take_while(|&&byte| belongs(byte)).count();
        Some(start..end)
    })
}

/// Finds JWTs, bearer tokens, private keys and well-known kinds of API key in `text`.
pub fn find_keys(text: &str) -> Vec<Range<usize>> {
    if text.len() < SHORTEST_BEARER_HEADER {
        return Vec::new();
    }
    let is_key_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    let mut found: Vec<_> = private_keys(text).chain(bearer_tokens(text)).collect();
    for run in runs(text.as_bytes(), is_key_byte).filter(|run| run.len() >= SHORTEST_KEY) {
        let word = &text[run.clone()];
        // A JWT may follow an escape, as in `Bearer%20eyJ…`, so it need not start the run.
        if let Some(start) = word.find("eyJ").filter(|&start| word[start..].matches('.').count() >= 2) {
            found.push(run.start + start..run.end);
        } else if let Some(rest) = KEY_PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix))
            && runs(rest.as_bytes(), |byte| byte.is_ascii_alphanumeric()).any(|part| part.len() >= 16)
        {
            found.push(run);
        } else if follows_account_number(&text[..run.start]) && word.len() >= 30 && is_opaque(word, 30) {
            found.push(run);
        }
    }
    found
}

/// Whether `before` ends in a long number and a colon, which is how a chat bot's token begins.
fn follows_account_number(before: &str) -> bool {
    before.strip_suffix(':').is_some_and(|rest| rest.bytes().rev().take_while(u8::is_ascii_digit).count() >= 8)
}

fn bearer_tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("Bearer ").filter_map(|(at, scheme)| {
        let start = at + scheme.len();
        let length = text[start..].bytes().take_while(|b| b.is_ascii_alphanumeric() || b"-_.~+/=".contains(b)).count();
        let token = text[start..start + length].trim_end_matches('.');
        is_opaque(token, 8).then_some(start..start + token.len())
    })
}

/// Finds the body of each PEM private key. If the closing line is missing, the body extends to the end.
fn private_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("-----BEGIN ").filter_map(|(at, opening)| {
        let (label, rest) = text[at + opening.len()..].split_once("-----")?;
        let body = rest.split("-----END").next()?.split('"').next()?;
        let start = text.len() - rest.len();
        (label.contains("PRIVATE KEY") && body.trim().len() >= SHORTEST_KEY).then_some(start..start + body.len())
    })
}

/// Whether `word` has at least `length` characters and looks randomly generated, unlike a slug or a number.
pub fn looks_random(word: &str, length: usize) -> bool {
    if word.len() < length || !word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~=+/:".contains(&byte)) {
        return false;
    }
    // Ordinary text switches to upper case or to digits only between words, while random text does so constantly.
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

/// Whether `text` is a payment card number: its length fits its issuer, and its Luhn check digit is right.
pub fn is_card_number(text: &str) -> bool {
    let Some(digits) = digits_of(text) else { return false };
    let doubled =
        |(i, digit): (usize, u8)| usize::from(if i % 2 == 0 { digit } else { digit * 2 / 10 + digit * 2 % 10 });
    let sum: usize = digits.bytes().rev().map(|byte| byte - b'0').enumerate().map(doubled).sum();
    let issuers: &[&str] = match digits.len() {
        14 => &["30", "36", "38", "39"],
        15 => &["34", "37"],
        16 => &["2", "3", "4", "5", "6"],
        17 | 18 => &["220", "35", "50", "56", "57", "58", "6"],
        19 => &["220", "35", "4", "50", "56", "57", "58", "6"],
        _ => &[],
    };
    issuers.iter().any(|issuer| digits.starts_with(issuer)) && sum.is_multiple_of(10)
}

/// Finds the card numbers in a longer text.
pub fn card_numbers(text: &str) -> impl Iterator<Item = &str> {
    runs(text.as_bytes(), |byte| byte.is_ascii_digit() || b" -".contains(&byte)).flat_map(move |run| {
        // Try every span of groups, since another number, such as an expiry date, may directly follow the card's.
        let run = &text[run];
        let groups: Vec<_> = runs(run.as_bytes(), |byte| byte.is_ascii_digit()).collect();
        let spans = groups.iter().enumerate().flat_map(|(i, first)| {
            let whole_groups = groups[i..].iter().take(5).take_while(|group| group.len() >= 3);
            whole_groups.map(|last| &run[first.start..last.end])
        });
        spans.filter(|span| is_card_number(span)).collect::<Vec<_>>()
    })
}

/// Returns the digits of a number that may be written in groups, or `None` if the text is not a number.
pub fn digits_of(text: &str) -> Option<String> {
    let digits: String = text.chars().filter(|&c| c != '-' && !c.is_whitespace()).collect();
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(digits)
}
