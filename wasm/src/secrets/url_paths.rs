//! Decides which segments of a URL's path are secret keys, and which are only the ids of records.

use url::form_urlencoded;

use super::{
    field_names::{has_word, words},
    parameter_names::Sensitivity,
    token_shapes::{is_uuid, looks_random, runs},
    word_shapes::{is_opaque, is_pronounceable, is_wordy},
};

/// Words that mark a link that grants access, such as a password reset. Even a number after one may be the key.
#[rustfmt::skip]
const ACCESS_LINK_WORDS: &[&str] = &[
    "reset", "password", "verify", "verification", "confirm", "confirmation", "activate", "activation", "invite",
    "invitation", "invitations", "magic", "recover", "recovery", "unsubscribe", "otp",
];
/// Words that affect later segments as `ACCESS_LINK_WORDS` do, but leave the rules for query parameters unchanged.
const SIGN_IN_WORDS: &[&str] =
    &["token", "tokens", "login", "signin", "auth", "session", "key", "apikey", "secret", "nonce"];
/// After one of these words, a random segment is a key but a number is not.
#[rustfmt::skip]
const ENDPOINT_WORDS: &[&str] = &[
    "webhook", "webhooks", "webhookb", "hook", "hooks", "trigger", "ingest", "ping", "push", "notify", "bot", "bots", "share",
    "private", "ical", "feed",
];
/// In a path with one of these words, the number after "confirmation" is an order number.
const PURCHASE_WORDS: &[&str] =
    &["order", "orders", "booking", "bookings", "reservation", "purchase", "checkout", "invoice"];
/// The segment after one of these words, or after a plural, is a record's id.
#[rustfmt::skip]
const RECORD_WORDS: &[&str] = &[
    "id", "d", "p", "u", "doc", "document", "file", "folder", "user", "profile", "track", "album", "artist", "playlist",
    "channel", "item", "product", "order", "customer", "project", "board", "page", "post", "issue", "commit", "blob", "tree",
    "edit", "view", "design", "static", "media", "image", "video", "data", "people", "message",
];
const NON_RECORD_WORDS: &[&str] =
    &["services", "keys", "secrets", "sessions", "links", "feeds", "rss", "ws", "wss", "s"];
/// Prefixes that mark a key. Other prefixes, such as `cus_`, mark a record's id.
const KEY_PREFIXES: &[&str] =
    &["sk", "rk", "ak", "key", "api", "tok", "token", "pat", "secret", "sess", "whsec", "live", "hook"];
const SHORTEST_BARE_KEY: usize = 20;
/// Few records have a longer mixed-case id.
const LONGEST_MIXED_ID: usize = 30;
/// A longer segment is encoded data, not a key.
const LONGEST_BARE_KEY: usize = 200;

/// What a URL's path implies about its query parameters.
#[derive(Clone, Copy, PartialEq)]
pub enum PathTopic {
    Other,
    /// A `code` parameter is an error code.
    Error,
    /// A `hash` parameter is a commit hash.
    Revision,
    /// The link grants access, so even an `id` parameter may be its key.
    Link,
}

pub fn topic(path: &str) -> PathTopic {
    let words = words(path);
    match () {
        () if has_word(&words, ACCESS_LINK_WORDS) && !is_receipt(&words) => PathTopic::Link,
        () if has_word(&words, &["error", "errors", "failed", "failure"]) => PathTopic::Error,
        () if has_word(&words, &["commit", "commits", "tree", "blob", "diff", "compare", "log", "builds"]) => {
            PathTopic::Revision
        }
        () => PathTopic::Other,
    }
}

fn is_receipt(words: &[String]) -> bool {
    let others: Vec<String> = words.iter().filter(|word| !word.starts_with("confirm")).cloned().collect();
    has_word(&others, PURCHASE_WORDS) && !has_word(&others, ACCESS_LINK_WORDS) && !has_word(&others, SIGN_IN_WORDS)
}

/// Returns, for each segment of the path, whether it is a key.
pub fn keys(path: &str) -> Vec<bool> {
    let takes_numbers = !is_receipt(&words(path));
    // Base64 also contains slashes, so check that this looks like a path.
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
            is_keyed |= has_word(&words, ACCESS_LINK_WORDS) || has_word(&words, SIGN_IN_WORDS);
            is_endpoint |= has_word(&words, ENDPOINT_WORDS);
        }
        previous = written;
        is_key
    });
    segments.collect()
}

/// Whether the segment is a static asset's file name, in which bundlers put a hash.
fn is_asset(segment: &str) -> bool {
    let extensions = ["js", "mjs", "css", "map", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "woff", "woff2"];
    segment.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension))
}

fn names_records(segment: &str) -> bool {
    let word = words(segment).pop().filter(|_| is_wordy(segment)).unwrap_or_default();
    let is_keyed =
        [ACCESS_LINK_WORDS, SIGN_IN_WORDS, NON_RECORD_WORDS].iter().any(|list| list.contains(&word.as_str()));
    !is_keyed && (word.ends_with('s') || RECORD_WORDS.contains(&word.as_str()))
}

/// Whether a random segment is a key even though no word in the path says so.
fn is_bare_key(segment: &str, previous: &str) -> bool {
    let longest_run = runs(segment.as_bytes(), |byte| byte.is_ascii_alphanumeric()).map(|run| run.len()).max();
    let is_long = (SHORTEST_BARE_KEY..=LONGEST_BARE_KEY).contains(&segment.len());
    let is_mixed_case = segment.contains(char::is_lowercase) && segment.contains(char::is_uppercase);
    // A title followed by an id, as in `Meeting-notes-3f2b…`, is not a key.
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
        let is_known_kind = RECORD_WORDS.contains(&previous.trim_end_matches('s'));
        return !(names_records(previous) && (is_known_kind || segment.len() <= LONGEST_MIXED_ID));
    }
    // After a word, a hash probably names a commit, a file or a build. After `v3` or another id, it is a key.
    let follows_word =
        previous.is_empty() || (is_wordy(previous) && previous != "api" && !previous.contains(char::is_numeric));
    !follows_word && longest_run >= Some(SHORTEST_BARE_KEY)
}

/// Whether the text is a MongoDB ObjectId or a ULID. Both begin with a timestamp.
pub fn is_record_id(text: &str) -> bool {
    let is_object_id =
        text.len() == 24 && text.starts_with(['5', '6', '7']) && text.bytes().all(|b| b.is_ascii_hexdigit());
    let is_ulid = text.len() == 26
        && text.starts_with("01")
        && text.bytes().all(|b| b.is_ascii_digit() || b.is_ascii_uppercase());
    is_object_id || is_ulid
}

/// Returns the type prefix of a record id, such as `cus` in `cus_NffrFeUfNV2Hib`.
pub fn record_prefix(text: &str) -> Option<&str> {
    let (prefix, id) = text.split_once('_')?;
    let is_prefix = (2..=8).contains(&prefix.len()) && prefix.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_id = id.len() <= 32 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_prefix && is_id && !KEY_PREFIXES.contains(&prefix)).then_some(prefix)
}
