//! Telling the keys among the segments of a path from the ids of records.

use url::form_urlencoded;

use super::{
    names::{has_word, words},
    parameters::Sensitivity,
    shapes::{is_opaque, is_pronounceable, is_wordy},
    tokens::{is_uuid, looks_random, runs},
};

/// A path with one of these words is that of a link which lets its holder in, and even a number in it may be the key.
#[rustfmt::skip]
const LINKS: &[&str] = &[
    "reset", "password", "verify", "verification", "confirm", "confirmation", "activate", "activation", "invite",
    "invitation", "invitations", "magic", "recover", "recovery", "unsubscribe", "otp",
];
/// The same holds after one of these, though the parameters of such an address are judged as any others.
const SIGN_INS: &[&str] =
    &["token", "tokens", "login", "signin", "auth", "session", "key", "apikey", "secret", "nonce"];
/// After one of these, a random segment is a key and a number is not.
#[rustfmt::skip]
const ENDPOINTS: &[&str] = &[
    "webhook", "webhooks", "webhookb", "hook", "hooks", "trigger", "ingest", "ping", "push", "notify", "bot", "bots", "share",
    "private", "ical", "feed",
];
/// In a path with one of these, the number after "confirmation" is that of the purchase.
const PURCHASES: &[&str] =
    &["order", "orders", "booking", "bookings", "reservation", "purchase", "checkout", "invoice"];
/// The segment after one of these is a record's id, as is that after a plural.
#[rustfmt::skip]
const RECORDS: &[&str] = &[
    "id", "d", "p", "u", "doc", "document", "file", "folder", "user", "profile", "track", "album", "artist", "playlist",
    "channel", "item", "product", "order", "customer", "project", "board", "page", "post", "issue", "commit", "blob", "tree",
    "edit", "view", "design", "static", "media", "image", "video", "data", "people", "message",
];
const NO_RECORDS: &[&str] = &["services", "keys", "secrets", "sessions", "links", "feeds", "rss", "ws", "wss", "s"];
/// Prefixes that mark a key, where others, such as `cus_`, mark a record.
const KEY_PREFIXES: &[&str] =
    &["sk", "rk", "ak", "key", "api", "tok", "token", "pat", "secret", "sess", "whsec", "live", "hook"];
const SHORTEST_BARE_KEY: usize = 20;
/// Few records have a longer id in both cases.
const LONGEST_MIXED_ID: usize = 30;
/// A longer segment is data.
const LONGEST_BARE_KEY: usize = 200;

/// What a path says about its parameters.
#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Other,
    /// A `code` is an error's.
    Error,
    /// A `hash` is a commit's.
    Revision,
    /// Even an `id` may be the link's key.
    Link,
}

pub fn topic(path: &str) -> Topic {
    let words = words(path);
    match () {
        () if has_word(&words, LINKS) && !is_receipt(&words) => Topic::Link,
        () if has_word(&words, &["error", "errors", "failed", "failure"]) => Topic::Error,
        () if has_word(&words, &["commit", "commits", "tree", "blob", "diff", "compare", "log", "builds"]) => {
            Topic::Revision
        }
        () => Topic::Other,
    }
}

fn is_receipt(words: &[String]) -> bool {
    let others: Vec<String> = words.iter().filter(|word| !word.starts_with("confirm")).cloned().collect();
    has_word(&others, PURCHASES) && !has_word(&others, LINKS) && !has_word(&others, SIGN_INS)
}

/// For each segment of the path, whether it is a key.
pub fn keys(path: &str) -> Vec<bool> {
    let takes_numbers = !is_receipt(&words(path));
    // Base64 has slashes too.
    let is_address = path.starts_with('/') && !path.contains('+');
    let (mut is_keyed, mut is_endpoint, mut previous) = (false, false, "");
    let segments = path.split('/').map(|written| {
        let written = written.split(';').next().unwrap_or_default();
        let decoded = form_urlencoded::parse(written.as_bytes()).next().filter(|_| written.contains('%'));
        let segment = &*decoded.map_or(written.into(), |(decoded, _)| decoded);
        let has_digit = segment.contains(|c: char| c.is_ascii_digit());
        let is_generated = (looks_random(segment, 10) && !is_wordy(segment)) || (has_digit && is_opaque(segment, 12));
        let is_random = is_uuid(segment) || (is_generated && !is_asset(segment));
        let is_number = segment.len() >= 6 && segment.bytes().all(|byte| byte.is_ascii_digit());
        let is_value = has_digit && segment.len() >= 6 && segment.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let is_key = ((is_keyed || is_endpoint) && is_random)
            || (is_keyed && is_number && takes_numbers && !names_records(previous))
            || ((is_value || is_random)
                && Sensitivity::of(previous) == Sensitivity::Secret
                && !previous.ends_with('s'))
            || (is_address && is_random && is_bare_key(segment, previous));
        if !is_random {
            let words = words(segment);
            is_keyed |= has_word(&words, LINKS) || has_word(&words, SIGN_INS);
            is_endpoint |= has_word(&words, ENDPOINTS);
        }
        previous = written;
        is_key
    });
    segments.collect()
}

/// A bundler puts a hash in the name of each file.
fn is_asset(segment: &str) -> bool {
    let extensions = ["js", "mjs", "css", "map", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "woff", "woff2"];
    segment.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

fn names_records(segment: &str) -> bool {
    let word = words(segment).pop().filter(|_| is_wordy(segment)).unwrap_or_default();
    let is_keyed = [LINKS, SIGN_INS, NO_RECORDS].iter().any(|list| list.contains(&word.as_str()));
    !is_keyed && (word.ends_with('s') || RECORDS.contains(&word.as_str()))
}

/// Whether a random segment is a key though no word of the path says so.
fn is_bare_key(segment: &str, previous: &str) -> bool {
    let longest_run = runs(segment.as_bytes(), |byte| byte.is_ascii_alphanumeric()).map(|run| run.len()).max();
    let is_long = (SHORTEST_BARE_KEY..=LONGEST_BARE_KEY).contains(&segment.len());
    let is_mixed_case = segment.contains(char::is_lowercase) && segment.contains(char::is_uppercase);
    // A title and an id, as in `Meeting-notes-3f2b…`.
    let has_title = segment.rsplit_once('-').is_some_and(|(title, _)| title.len() > 5 && is_wordy(title));
    let is_slug = longest_run < Some(SHORTEST_BARE_KEY)
        && segment.split(['-', '_', '.']).any(|part| part.len() >= 4 && is_pronounceable(part));
    if !is_long
        || !looks_random(segment, SHORTEST_BARE_KEY)
        || has_title
        || is_slug
        || is_uuid(segment)
        || is_record_id(segment)
        || record_prefix(segment).is_some()
    {
        return false;
    }
    if is_mixed_case {
        let is_known_kind = RECORDS.contains(&previous.trim_end_matches('s'));
        return !(names_records(previous) && (is_known_kind || segment.len() <= LONGEST_MIXED_ID));
    }
    // Hashes name commits, files and builds under any word. After `v3` or another id they name nothing.
    let follows_word =
        previous.is_empty() || (is_wordy(previous) && previous != "api" && !previous.contains(char::is_numeric));
    !follows_word && longest_run >= Some(SHORTEST_BARE_KEY)
}

/// A MongoDB ObjectId or a ULID, both of which begin with the time at which they were made.
pub fn is_record_id(text: &str) -> bool {
    let is_object_id =
        text.len() == 24 && text.starts_with(['5', '6', '7']) && text.bytes().all(|b| b.is_ascii_hexdigit());
    let is_ulid = text.len() == 26
        && text.starts_with("01")
        && text.bytes().all(|b| b.is_ascii_digit() || b.is_ascii_uppercase());
    is_object_id || is_ulid
}

/// The kind of record that an id such as `cus_NffrFeUfNV2Hib` begins with.
pub fn record_prefix(text: &str) -> Option<&str> {
    let (prefix, id) = text.split_once('_')?;
    let is_prefix = (2..=8).contains(&prefix.len()) && prefix.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_id = id.len() <= 32 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_prefix && is_id && !KEY_PREFIXES.contains(&prefix)).then_some(prefix)
}
