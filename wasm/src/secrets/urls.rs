//! Credentials in addresses, found by where they stand. The rest of an address stays exactly as it was written.

use tabtrace_schema::{PrivacyRules, REDACTED};
use url::form_urlencoded;

use super::{
    names::words,
    pairs::begins_pair,
    parameters::Sensitivity,
    paths::{self, Topic},
    tokens::{is_uuid, looks_random},
};

/// How deep addresses may be nested in each other's parameters. Anything deeper is replaced unseen.
const MAX_NESTING: usize = 4;
/// From this length, a random value is a key whatever its name, unless that says otherwise.
const SHORTEST_TOKEN: usize = 24;

/// Parameters that hold what a person searched for, which may well be a serial or tracking number.
const SEARCH_PARAMETERS: &[&str] = &["q", "query", "search", "term", "keywords"];
/// A parameter whose name ends in one of these identifies a record, a revision or a place in a list.
#[rustfmt::skip]
const IDENTIFIERS: &[&str] = &[
    "id", "ids", "uuid", "guid", "oid", "ref", "sha", "commit", "commits", "rev", "revision", "version", "ver", "base",
    "head", "from", "to", "before", "after", "since", "until", "cursor", "etag", "digest", "checksum", "hash", "branch",
    "tag", "tree", "parent", "build", "release", "trace", "span", "traceparent", "request", "order", "customer", "invoice",
    "product", "item", "sku", "project", "doc", "document", "file", "folder", "record", "number", "boundary",
];

/// `url` may be absolute or relative.
pub fn scrub(url: &str, rules: &PrivacyRules) -> String {
    scrub_nested(url, rules, 0)
}

/// The same for `a=1&b=2`, as in a form's body.
pub fn scrub_parameters(parameters: &str, rules: &PrivacyRules) -> String {
    scrub_pairs(parameters, Topic::Other, rules, 0)
}

/// The password before the host, and the segments of the path that are keys.
pub fn keys(url: &str) -> Vec<&str> {
    let (origin, path, _) = split(url);
    let login = origin.split_once("//").and_then(|(_, authority)| authority.rsplit_once('@'));
    let password = login.and_then(|(login, _)| login.split_once(':')).map(|(_, password)| password);
    let segments = path.split('/').zip(paths::keys(path)).filter(|(_, is_key)| *is_key);
    segments.map(|(segment, _)| segment).chain(password).collect()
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
    let topic = if tail.is_empty() { Topic::Other } else { paths::topic(path) };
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
    let segments = path.split('/').zip(paths::keys(path)).map(|(segment, is_key)| match segment.split_once(';') {
        _ if is_key => REDACTED.to_owned(),
        Some((name, parameters)) => format!("{name};{}", scrub_pairs(parameters, Topic::Other, rules, depth)),
        None => segment.to_owned(),
    });
    segments.collect::<Vec<_>>().join("/")
}

/// `&` ends a pair, and so does any of `;,|` that another pair follows.
fn scrub_pairs(pairs: &str, topic: Topic, rules: &PrivacyRules, depth: usize) -> String {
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

fn scrub_pair(pair: &str, topic: Topic, rules: &PrivacyRules, depth: usize) -> String {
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
        (Sensitivity::Code, Topic::Error) => Sensitivity::Ordinary,
        (Sensitivity::Ambiguous(_), Topic::Revision) if name == "hash" => Sensitivity::Ordinary,
        (sensitivity, _) => sensitivity,
    };
    // Base64 may have a plus of its own, and a sentence may go on after the value.
    let readings = [plain.trim_end_matches([',', ';', '.']), &plain.replace(' ', "+")];
    if sensitivity.covers(readings[0])
        || (matches!(sensitivity, Sensitivity::Ambiguous(_)) && sensitivity.covers(readings[1]))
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

/// A fragment such as `#diff-9fce…`, which names a file of a commit.
fn is_anchor(fragment: &str, topic: Topic) -> bool {
    let word = fragment.split_once('-').map_or("", |(word, _)| word);
    word == "diff" || (topic == Topic::Revision && IDENTIFIERS.contains(&word))
}

/// Whether a random value under this name says which thing is meant, and lets nobody in.
fn is_identifier(name: &str, value: &str, topic: Topic) -> bool {
    let mut words = words(name);
    words.retain(|word| !word.starts_with(char::is_numeric));
    let is_named = words.last().is_some_and(|word| IDENTIFIERS.contains(&word.as_str()));
    // A name such as `t` or `k` says too little.
    let is_shaped = name.len() >= 3
        && (paths::is_record_id(value)
            || paths::record_prefix(value).is_some_and(|prefix| name.starts_with(&prefix[..1])));
    // The boundary of a multipart body may have a `=` in it.
    SEARCH_PARAMETERS.contains(&name) || name.starts_with("----") || (topic != Topic::Link && (is_named || is_shaped))
}

fn encode_around_markers(text: &str) -> String {
    let parts = text.split(REDACTED).map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
    parts.collect::<Vec<_>>().join(REDACTED)
}
