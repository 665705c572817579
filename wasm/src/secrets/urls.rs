//! Redacts credentials in URLs: in the user info, the path, the query and the fragment. The rest of a URL stays exactly
//! as it was written.

use tabtrace_schema::{PrivacyRules, REDACTED};
use url::form_urlencoded;

use super::{
    field_names::words,
    pair_scanner::begins_pair,
    parameter_names::Sensitivity,
    token_shapes::{is_uuid, looks_random},
    url_paths::{self, PathTopic},
};

/// How deeply URLs may be nested in each other's parameters. Anything deeper is redacted whole.
const MAX_NESTING: usize = 4;
/// A random value of at least this length is a key, unless its name marks it as an identifier.
const SHORTEST_TOKEN: usize = 24;

/// Parameters that hold a search query, which may well be a serial or tracking number.
const SEARCH_PARAMETERS: &[&str] = &["q", "query", "search", "term", "keywords"];
/// A parameter whose name ends in one of these words identifies a record, a revision or a position in a list.
#[rustfmt::skip]
const IDENTIFIERS: &[&str] = &[
    "id", "ids", "uuid", "guid", "oid", "ref", "sha", "commit", "commits", "rev", "revision", "version", "ver", "base",
    "head", "from", "to", "before", "after", "since", "until", "cursor", "etag", "digest", "checksum", "hash", "branch",
    "tag", "tree", "parent", "build", "release", "trace", "span", "traceparent", "request", "order", "customer", "invoice",
    "product", "item", "sku", "project", "doc", "document", "file", "folder", "record", "number", "boundary",
];

/// Redacts an absolute or relative URL.
pub fn scrub(url: &str, rules: &PrivacyRules) -> String {
    scrub_nested(url, rules, 0)
}

/// Redacts parameters of the form `a=1&b=2`, as in a form's body.
pub fn scrub_parameters(parameters: &str, rules: &PrivacyRules) -> String {
    scrub_pairs(parameters, PathTopic::Other, rules, 0)
}

/// Returns the path segments that are keys, and the password in the user info.
pub fn keys(url: &str) -> Vec<&str> {
    let (origin, path, _) = split(url);
    let login = origin.split_once("//").and_then(|(_, authority)| authority.rsplit_once('@'));
    let password = login.and_then(|(login, _)| login.split_once(':')).map(|(_, password)| password);
    let segments = path.split('/').zip(url_paths::keys(path)).filter(|(_, is_key)| *is_key);
    segments.map(|(segment, _)| segment).chain(password).collect()
}

/// Splits a URL into its origin, its path, and its query with the fragment.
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
    let topic = if tail.is_empty() { PathTopic::Other } else { url_paths::topic(path) };
    if let Some(query) = query.strip_prefix('?') {
        clean = format!("{clean}?{}", scrub_pairs(query, topic, rules, depth));
    }
    match fragment {
        Some(route) if route.starts_with(['/', '!']) || route.split('=').next().is_some_and(|r| r.contains('?')) => {
            format!("{clean}#{}", scrub_nested(route, rules, depth + 1))
        }
        Some(fragment) => format!("{clean}#{}", scrub_pairs(fragment, topic, rules, depth)),
        None => clean,
    }
}

fn scrub_path(path: &str, rules: &PrivacyRules, depth: usize) -> String {
    let segments = path.split('/').zip(url_paths::keys(path)).map(|(segment, is_key)| match segment.split_once(';') {
        _ if is_key => REDACTED.to_owned(),
        Some((name, parameters)) => format!("{name};{}", scrub_pairs(parameters, PathTopic::Other, rules, depth)),
        None => segment.to_owned(),
    });
    segments.collect::<Vec<_>>().join("/")
}

/// Redacts a list of pairs. `&` ends a pair, and so does any of `;,|` if another pair follows it.
fn scrub_pairs(pairs: &str, topic: PathTopic, rules: &PrivacyRules, depth: usize) -> String {
    let separators = pairs.match_indices(['&', ';', ',', '|']);
    let separators =
        separators.filter(|&(at, mark)| mark == "&" || begins_pair(&pairs.as_bytes()[at + 1..], b'=', false));
    let mut clean = String::new();
    let mut start = 0;
    for (end, mark) in separators.chain([(pairs.len(), "")]) {
        clean += &scrub_pair(&pairs[start..end], topic, rules, depth);
        clean += mark;
        start = end + mark.len();
    }
    clean
}

fn scrub_pair(pair: &str, topic: PathTopic, rules: &PrivacyRules, depth: usize) -> String {
    let Some((name, value)) = pair.split_once('=').filter(|(_, value)| !value.trim_matches('=').is_empty()) else {
        let is_token = looks_random(pair, SHORTEST_TOKEN) && !is_uuid(pair) && !is_anchor(pair, topic);
        return if is_token { REDACTED.into() } else { pair.to_owned() };
    };
    if value.strip_prefix(REDACTED).is_some_and(|rest| !rest.contains(char::is_alphanumeric)) {
        return pair.to_owned();
    }
    let (plain_name, plain) = form_urlencoded::parse(pair.as_bytes()).next().unwrap_or_default();
    let is_address = plain.starts_with('/') || plain.contains("://") || plain.contains(['?', '&', '#']);
    let is_token = || looks_random(value, SHORTEST_TOKEN) || looks_random(&plain, SHORTEST_TOKEN);
    let sensitivity = match (Sensitivity::of(&plain_name), topic) {
        (Sensitivity::Code, PathTopic::Error) => Sensitivity::Ordinary,
        (Sensitivity::Ambiguous(_), PathTopic::Revision) if name == "hash" => Sensitivity::Ordinary,
        (sensitivity, _) => sensitivity,
    };
    // Try two readings: a sentence may continue after the value, and a plus may be base64 rather than a space.
    let readings = [plain.trim_end_matches([',', ';', '.']), &plain.replace(' ', "+")];
    if sensitivity.is_secret_value(readings[0])
        || (matches!(sensitivity, Sensitivity::Ambiguous(_)) && sensitivity.is_secret_value(readings[1]))
    {
        format!("{name}={REDACTED}")
    } else if is_address {
        match scrub_nested(&plain, rules, depth + 1) {
            nested if nested == plain => pair.to_owned(),
            nested if value == plain => format!("{name}={nested}"),
            nested => format!("{name}={}", encode_around_markers(&nested)),
        }
    } else if is_token() && !is_uuid(&plain) && !is_identifier(&plain_name, &plain, topic) {
        format!("{name}={REDACTED}")
    } else {
        pair.to_owned()
    }
}

/// Whether the fragment is an anchor such as `#diff-9fce…`, which names a file in a commit.
fn is_anchor(fragment: &str, topic: PathTopic) -> bool {
    let word = fragment.split_once('-').map_or("", |(word, _)| word);
    word == "diff" || (topic == PathTopic::Revision && IDENTIFIERS.contains(&word))
}

/// Whether a random value under this name only identifies something, and grants no access.
fn is_identifier(name: &str, value: &str, topic: PathTopic) -> bool {
    let mut words = words(name);
    words.retain(|word| !word.starts_with(char::is_numeric));
    let is_named = words.last().is_some_and(|word| IDENTIFIERS.contains(&word.as_str()));
    // A very short name, such as `t` or `k`, is not enough evidence.
    let is_shaped = name.len() >= 3
        && (url_paths::is_record_id(value)
            || url_paths::record_prefix(value).is_some_and(|prefix| name.starts_with(&prefix[..1])));
    // A name that starts with dashes is a multipart boundary, which may contain `=`.
    SEARCH_PARAMETERS.contains(&name)
        || name.starts_with("----")
        || (topic != PathTopic::Link && (is_named || is_shaped))
}

fn encode_around_markers(text: &str) -> String {
    let parts = text.split(REDACTED).map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
    parts.collect::<Vec<_>>().join(REDACTED)
}
