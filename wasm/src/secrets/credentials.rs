//! Headers that carry a credential, and the values in them that are worth recognising elsewhere.

use url::form_urlencoded;

use super::{
    names::{is_credential, words},
    parameters::is_ordinary_key,
};

/// A shorter value equals too much else.
const SHORTEST: usize = 8;
const LONGEST: usize = 4096;

pub fn is_credential_header(name: &str, value: &str) -> bool {
    let words = words(name);
    let is_key = words.last().is_some_and(|word| word == "key") && !is_ordinary_key(&words);
    let is_cookie = matches!(name, "cookie" | "set-cookie");
    // These name headers and policies, and hold no value.
    !name.starts_with("access-control-") && (is_key || is_cookie || is_credential(name, value))
}

/// The cookies' values, or the token, in a header.
pub fn values_in(name: &str, header: &str) -> Vec<String> {
    let values: Vec<&str> = match name {
        "cookie" => header.split(';').filter_map(telling_value).collect(),
        "set-cookie" => header.lines().filter_map(|line| telling_value(line.split(';').next()?)).collect(),
        _ if is_credential_header(name, header) => header.rsplit(' ').take(1).filter(|word| is_opaque(word)).collect(),
        _ => Vec::new(),
    };
    let decoded = |value: &str| {
        let pair = format!("={}", value.trim_end_matches('='));
        form_urlencoded::parse(pair.as_bytes()).next().map(|(_, value)| value.trim().to_owned())
    };
    values.into_iter().filter_map(decoded).filter(|value| (SHORTEST..=LONGEST).contains(&value.len())).collect()
}

/// Sites also keep a language, a time, a zone or the last address in cookies, and those must stay readable elsewhere.
fn telling_value(cookie: &str) -> Option<&str> {
    let (name, value) = cookie.split_once('=')?;
    let value = value.trim().trim_matches('"');
    let is_address = value.starts_with('/') || ["%2F", "http"].iter().any(|start| value.starts_with(start));
    let is_time = matches!(value.len(), 10 | 13) && value.starts_with('1') && value.parse::<u64>().is_ok();
    (!is_address && (is_credential(name.trim(), value) || (is_opaque(value) && !is_time))).then_some(value)
}

fn is_opaque(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) || (value.len() >= 16 && !value.contains(['/', ' ', '@']))
}
