//! Credentials in addresses, found by where they stand. The rest of an address stays exactly as it was written.

use tabtrace_schema::{PrivacyRules, REDACTED};
use url::form_urlencoded;

use super::{
    names::{has_word, is_credential, words},
    tokens::{is_uuid, looks_random},
};

/// How deep addresses may be nested in each other's parameters. Anything deeper is replaced unseen.
const MAX_NESTING: usize = 4;

/// After a path segment with one of these words, a random segment is the link's key.
const KEYED_PATHS: &[&str] = &[
    "reset",
    "password",
    "token",
    "tokens",
    "verify",
    "verification",
    "confirm",
    "confirmation",
    "activate",
    "activation",
    "invite",
    "invitation",
    "invitations",
    "magic",
    "login",
    "signin",
    "auth",
    "recover",
    "recovery",
    "unsubscribe",
    "session",
    "webhook",
    "webhooks",
    "key",
    "otp",
];

/// In a path with one of these, the number after "confirmation" is that of the purchase.
const PURCHASES: &[&str] =
    &["order", "orders", "booking", "bookings", "reservation", "purchase", "checkout", "invoice"];

/// Parameters that hold what a person searched for, which may well be a serial or tracking number.
const SEARCH_PARAMETERS: &[&str] = &["q", "query", "search", "term", "keywords"];

/// `url` may be absolute or relative.
pub fn scrub(url: &str, rules: &PrivacyRules) -> String {
    scrub_nested(url, rules, 0)
}

/// The same for `a=1&b=2`, as in a form's body.
pub fn scrub_parameters(parameters: &str, rules: &PrivacyRules) -> String {
    scrub_pairs(parameters, '&', rules, 0)
}

/// Where the path begins, and where the query or fragment does.
pub fn split(url: &str) -> (&str, &str, &str) {
    let (head, tail) = url.split_at(url.find(['?', '#']).unwrap_or(url.len()));
    let authority = head.find("//").filter(|&at| !head[..at].contains('/'));
    let path = authority.map_or(0, |at| head[at + 2..].find('/').map_or(head.len(), |path| at + 2 + path));
    (&head[..path], &head[path..], tail)
}

fn scrub_nested(url: &str, rules: &PrivacyRules, depth: usize) -> String {
    let absolute = if url.starts_with("//") { &format!("https:{url}") } else { url };
    if depth > MAX_NESTING || rules.is_excluded(absolute) {
        return REDACTED.into();
    }
    if let Some((media_type, _)) = url.split_once(',').filter(|_| url.starts_with("data:")) {
        return format!("{media_type},…");
    }
    let (origin, path, tail) = split(url);
    let origin = match (origin.split_once("//"), origin.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, host))) => format!("{scheme}//{REDACTED}@{host}"),
        _ => origin.to_owned(),
    };
    if rules.is_secret_site(absolute) && path.len() + tail.len() > 1 {
        return format!("{origin}/{REDACTED}");
    }
    let (query, fragment) = tail.split_once('#').map_or((tail, None), |(query, fragment)| (query, Some(fragment)));
    let mut clean = origin + &scrub_path(path, rules, depth);
    if let Some(query) = query.strip_prefix('?') {
        clean = format!("{clean}?{}", scrub_pairs(query, '&', rules, depth));
    }
    match fragment {
        Some(route) if route.starts_with(['/', '!']) || route.split('=').next().is_some_and(|r| r.contains('?')) => {
            format!("{clean}#{}", scrub_nested(route, rules, depth + 1))
        }
        Some(fragment) => format!("{clean}#{}", scrub_pairs(fragment, '&', rules, depth)),
        None => clean,
    }
}

fn scrub_path(path: &str, rules: &PrivacyRules, depth: usize) -> String {
    let mut keyed = false;
    let others: Vec<String> = words(path).into_iter().filter(|word| !word.starts_with("confirm")).collect();
    let is_receipt = has_word(&others, PURCHASES) && !has_word(&others, KEYED_PATHS);
    let segments = path.split('/').map(|segment| {
        let is_code = !is_receipt && segment.len() >= 6 && segment.bytes().all(|byte| byte.is_ascii_digit());
        if keyed && (is_code || is_uuid(segment) || looks_random(segment, 10)) {
            return REDACTED.to_owned();
        }
        keyed |= has_word(&words(segment), KEYED_PATHS);
        match segment.split_once(';') {
            Some((name, parameters)) => format!("{name};{}", scrub_pairs(parameters, ';', rules, depth)),
            None => segment.to_owned(),
        }
    });
    segments.collect::<Vec<_>>().join("/")
}

fn scrub_pairs(pairs: &str, separator: char, rules: &PrivacyRules, depth: usize) -> String {
    let clean = pairs.split(separator).map(|pair| {
        let Some((name, value)) = pair.split_once('=').filter(|(_, value)| !value.trim_matches('=').is_empty()) else {
            return if looks_random(pair, 24) && !is_uuid(pair) { REDACTED.into() } else { pair.to_owned() };
        };
        let (plain_name, plain) = form_urlencoded::parse(pair.as_bytes()).next().unwrap_or_default();
        let is_address = plain.starts_with('/') || plain.contains("://") || plain.contains(['?', '&', '#']);
        let is_token = || looks_random(value, 24) || looks_random(&plain, 24);
        if is_credential(&plain_name, &plain) {
            format!("{name}={REDACTED}")
        } else if is_address {
            match scrub_nested(&plain, rules, depth + 1) {
                nested if nested == plain => pair.to_owned(),
                nested if value == plain => format!("{name}={nested}"),
                nested => format!("{name}={}", encode_around_markers(&nested)),
            }
        } else if is_token() && !is_uuid(&plain) && !SEARCH_PARAMETERS.contains(&name) {
            format!("{name}={REDACTED}")
        } else {
            pair.to_owned()
        }
    });
    clean.collect::<Vec<_>>().join(&separator.to_string())
}

fn encode_around_markers(text: &str) -> String {
    let parts = text.split(REDACTED).map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
    parts.collect::<Vec<_>>().join(REDACTED)
}
