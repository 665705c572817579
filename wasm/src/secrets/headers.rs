//! Recognises headers that carry a credential, and extracts the values to redact wherever else they appear.

use url::form_urlencoded;

use super::{
    field_names::{is_credential, words},
    parameter_names::is_ordinary_key,
};

/// A shorter value would match too much unrelated text.
const MIN_VALUE_BYTES: usize = 8;
const MAX_VALUE_BYTES: usize = 4096;

pub fn is_credential_header(name: &str, value: &str) -> bool {
    let words = words(name);
    let is_key = words.last().is_some_and(|word| word == "key") && !is_ordinary_key(&words);
    let is_cookie = matches!(name, "cookie" | "set-cookie");
    // CORS headers list header names and policies, and never hold a credential.
    !name.starts_with("access-control-") && (is_key || is_cookie || is_credential(name, value))
}

/// Returns the cookie values or the token in a header.
pub fn values_in(name: &str, header: &str) -> Vec<String> {
    let values: Vec<&str> = match name {
        "cookie" => header.split(';').filter_map(credential_in_cookie).collect(),
        "set-cookie" => header.lines().filter_map(|line| credential_in_cookie(line.split(';').next()?)).collect(),
        _ if is_credential_header(name, header) => header.rsplit(' ').take(1).filter(|word| is_opaque(word)).collect(),
        _ => Vec::new(),
    };
    let decoded = |value: &str| {
        let pair = format!("={}", value.trim_end_matches('='));
        form_urlencoded::parse(pair.as_bytes()).next().map(|(_, value)| value.trim().to_owned())
    };
    values
        .into_iter()
        .filter_map(decoded)
        .filter(|value| (MIN_VALUE_BYTES..=MAX_VALUE_BYTES).contains(&value.len()))
        .collect()
}

/// Returns a cookie's value if it looks like a credential. Sites also keep a language, a timestamp, a time zone or the
/// last URL in cookies, and those must stay readable elsewhere in the trace.
fn credential_in_cookie(cookie: &str) -> Option<&str> {
    let (name, value) = cookie.split_once('=')?;
    let value = value.trim().trim_matches('"');
    let is_address = value.starts_with('/') || ["%2F", "http"].iter().any(|start| value.starts_with(start));
    let is_time = matches!(value.len(), 10 | 13) && value.starts_with('1') && value.parse::<u64>().is_ok();
    (!is_address && (is_credential(name.trim(), value) || (is_opaque(value) && !is_time))).then_some(value)
}

fn is_opaque(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit()) || (value.len() >= 16 && !value.contains(['/', ' ', '@']))
}
