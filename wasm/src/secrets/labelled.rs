//! Credentials in a text, found by the name beside them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use super::{
    encodings::View,
    names::words,
    pairs::{self, Pair, Syntax},
    parameters::Sensitivity,
    shapes::{is_opaque, is_wordy},
};

const NO_VALUES: &[&str] = &["true", "false", "null", "undefined"];
/// What follows "Password:" when that is a message about one.
#[rustfmt::skip]
const REMARKS: &[&str] = &[
    "required", "invalid", "incorrect", "wrong", "missing", "expired", "revoked", "must", "should", "cannot", "blank",
    "forgot", "forgotten", "failed",
];
const COMPLAINTS: &[&str] = &["too short", "too long", "too weak", "too common"];
#[rustfmt::skip]
const STATES: &[&str] = &[
    "none", "nil", "empty", "not", "set", "unset", "hidden", "ok", "valid", "yes", "no", "on", "off", "enabled", "disabled",
    "active", "optional", "present", "changed", "saved", "never", "string",
];
/// The keys under which a list of settings gives an entry's name, and those under which it gives its value.
#[rustfmt::skip]
const NAME_KEYS: &[&str] = &[
    "name", "key", "k", "n", "header", "field", "variable", "var", "param", "parameter", "property", "attribute", "setting",
    "label", "id", "type",
];
const VALUE_KEYS: &[&str] = &["value", "values", "val", "v", "content", "data"];
/// `{"type": "token", "content": "…"}` is a message of that type, and no entry.
const KIND_KEYS: &[&[u8]] = &[b"type", b"id", b"label"];
const PAYLOAD_KEYS: &[&[u8]] = &[b"content", b"data"];
const SECRET_FLAGS: &[&str] = &["secret", "sensitive", "masked", "secure", "secured"];
const MAX_NAME_WORDS: usize = 8;

/// What kind of text it is, which decides whether "Password: Change" gives a password.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Data,
    Prose,
}

pub struct Credential {
    pub range: Range<usize>,
    /// With its escapes undone, if it was found that way.
    pub value: String,
    /// Its name alone says that it is secret.
    pub is_certain: bool,
}

/// Where a body, a console line or a typed text holds the value of something that is named like a credential.
pub fn find(text: &str) -> Vec<Range<usize>> {
    credentials(text).into_iter().map(|credential| credential.range).collect()
}

/// The same for what a page shows, where plain words after a colon are taken for a sentence.
pub fn find_in_prose(text: &str) -> Vec<Range<usize>> {
    read(text, Reading::Prose).into_iter().map(|credential| credential.range).collect()
}

pub fn credentials(text: &str) -> Vec<Credential> {
    read(text, Reading::Data)
}

fn read(text: &str, reading: Reading) -> Vec<Credential> {
    if !text.contains([':', '=', '<', '[', '(', '%', '\\', '&']) && !text.contains("--") {
        return Vec::new();
    }
    let mut found = Vec::new();
    for view in View::all(text) {
        let text = &view.bytes[..];
        let pairs = pairs::scan(text);
        let mut names = HashMap::new();
        let mut entries = Entries::default();
        let mut in_view = Vec::new();
        for pair in &pairs {
            let name = &text[pair.name.clone()];
            let (sensitivity, role) = names.entry(name).or_insert_with(|| {
                let name = String::from_utf8_lossy(name);
                (Sensitivity::of(&name), Role::of(&name))
            });
            entries.add(pair, role, text);
            let is_inside = in_view.last().is_some_and(|last: &Credential| last.range.contains(&pair.start()));
            if !is_inside && !is_left_to_context(pair, *sensitivity, text) {
                in_view.extend(judge(pair, *sensitivity, text, reading));
            }
        }
        for (name, value) in entries.matched(text) {
            in_view.extend(judge(value, Sensitivity::of(name), text, reading));
        }
        found.extend(in_view.into_iter().map(|one| Credential { range: view.origin(one.range.clone()), ..one }));
    }
    found
}

/// In an address the path has a say about `code` and `hash`. A `code` is also no secret in an error, or as HTML's element.
fn is_left_to_context(pair: &Pair, sensitivity: Sensitivity, text: &[u8]) -> bool {
    if sensitivity != Sensitivity::Code {
        return pair.syntax == Syntax::Query && &text[pair.name.clone()] == b"hash";
    }
    let lowered = |range: Range<usize>| String::from_utf8_lossy(&text[range]).to_lowercase();
    let before = lowered(pair.name.start.saturating_sub(16)..pair.name.start);
    let after = lowered(pair.start()..text.len().min(pair.start() + 32));
    let is_number = after.starts_with(char::is_numeric) && text[pair.start() - 1] != b'"';
    matches!(pair.syntax, Syntax::Query | Syntax::Element)
        || (before.contains("error") && !before.contains([',', '&', ';']))
        || (is_number && (after.contains("\"message\"") || after.contains("\"msg\"")))
}

fn judge(pair: &Pair, sensitivity: Sensitivity, text: &[u8], reading: Reading) -> Option<Credential> {
    let is_file = pair.syntax == Syntax::Part { is_file: true };
    if sensitivity == Sensitivity::Ordinary && !is_file {
        return None;
    }
    let range = Some(pair.value(text)).filter(|range| !range.is_empty())?;
    let value = String::from_utf8_lossy(&text[range.clone()]);
    // Of a file, as of any upload, only the name is kept.
    let is_secret = is_file
        || (!NO_VALUES.contains(&&*value)
            && sensitivity.covers(&value)
            && match pair.syntax {
                // A conference has sessions, and a contract has a signature.
                Syntax::Spaced if reading == Reading::Prose && sensitivity == Sensitivity::Session => {
                    is_opaque(&value, 8)
                }
                Syntax::Spaced => !is_sentence(pair, &value, &text[range.end..], text, reading),
                Syntax::Call => is_opaque(&value, 8),
                // `["password", "email"]` is a list of names.
                Syntax::Tuple => {
                    !(is_identifier(&text[pair.name.clone()]) && is_identifier(value.as_bytes()))
                        || is_in_list(pair, text)
                }
                Syntax::Quoted => !(value.contains(' ') && is_remark(&value)),
                _ => true,
            });
    is_secret.then(|| Credential { range, value: value.into_owned(), is_certain: sensitivity == Sensitivity::Secret })
}

fn is_identifier(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'_')
}

/// Whether a tuple stands in a list of tuples.
fn is_in_list(pair: &Pair, text: &[u8]) -> bool {
    let mut before = text[..pair.name.start].iter().rev().filter(|byte| !byte.is_ascii_whitespace()).skip(2);
    matches!((before.next(), before.next()), (Some(b'['), _) | (Some(b','), Some(b']')))
}

fn is_remark(value: &str) -> bool {
    let value = if value.len() <= 200 && !value.starts_with('{') { value.to_lowercase() } else { String::new() };
    value.split(' ').any(|word| REMARKS.contains(&word.trim_end_matches(['.', ',', '!', '?'])))
        || COMPLAINTS.iter().any(|complaint| value.contains(complaint))
}

/// Whether what follows a colon goes on talking, as in "Invalid token: please sign in" or "Password: Forgot it?".
fn is_sentence(pair: &Pair, value: &str, after: &[u8], text: &[u8], reading: Reading) -> bool {
    let bare = value.trim_end_matches(['.', '!', '?', ':', '…']);
    let is_words = is_wordy(&bare.replace(['\'', '’', '(', ')', '?', '!'], "")) && !bare.contains(char::is_numeric);
    let is_mask = value.chars().all(|c| "•●*·.…-–—_ ".contains(c));
    let is_state = STATES.contains(&bare.split(' ').next().unwrap_or_default().to_lowercase().as_str());
    if is_mask || (is_words && (is_remark(bare) || is_state)) {
        return true;
    }
    let name = &text[pair.name.clone()];
    let is_flag = text[..pair.name.start].ends_with(b"--");
    let goes_on = matches!(after, [b' ' | b'+', next, ..] if next.is_ascii_alphabetic()) && !is_flag;
    let is_variable = name.contains(&b'_') || is_flag;
    match reading {
        Reading::Data => is_words && goes_on && !is_variable && !value.contains(' '),
        // A selector's pseudo-class has no space before it.
        Reading::Prose if text[pair.start() - 1] == b':' => !is_opaque(value, 8),
        Reading::Prose if value.starts_with(['[', '{']) || value.len() < 4 => true,
        Reading::Prose if is_variable => false,
        Reading::Prose if value.contains(' ') => {
            !value.split(' ').take(2).any(|word| is_opaque(word, 6)) && !is_opaque(value, 6)
        }
        Reading::Prose => is_words && (goes_on || bare != value || !value.starts_with(char::is_lowercase)),
    }
}

/// The part that a key plays in an entry such as `{"name": "DB_PASSWORD", "value": "…"}`. Each comes with the rest of
/// the key, which tells `headers[0][name]` from `headers[1][name]`.
enum Role {
    None,
    Name(String),
    Value(String),
    SecretFlag,
}

impl Role {
    fn of(key: &str) -> Self {
        let mut words = words(key.rsplit(' ').next().unwrap_or_default());
        let Some(last) = words.iter().rposition(|word| !word.starts_with(char::is_numeric)) else { return Self::None };
        let word = words.remove(last);
        match word.as_str() {
            word if NAME_KEYS.contains(&word) => Self::Name(words.concat()),
            word if VALUE_KEYS.contains(&word) => Self::Value(words.concat()),
            word if SECRET_FLAGS.contains(&word) => Self::SecretFlag,
            _ => Self::None,
        }
    }
}

/// The names and the values of entries, by their group and the rest of their keys.
#[derive(Default)]
struct Entries<'a> {
    names: BTreeMap<(usize, String), Vec<EntryName<'a>>>,
    values: BTreeMap<(usize, String), Vec<&'a Pair>>,
}

struct EntryName<'a> {
    at: usize,
    key: &'a [u8],
    name: Cow<'a, str>,
}

impl<'a> Entries<'a> {
    fn add(&mut self, pair: &'a Pair, role: &Role, text: &'a [u8]) {
        let is_nested = matches!(text.get(pair.start()), Some(b'{')) && !matches!(text[pair.start() - 1], b'"' | b'\'');
        let (rest, name) = match role {
            _ if is_nested || pair.syntax == Syntax::Call => return,
            Role::None => return,
            Role::Value(rest) => return self.values.entry((pair.group, rest.clone())).or_default().push(pair),
            Role::Name(_) if text.get(pair.start()) == Some(&b'[') => return,
            Role::Name(rest) => (rest.clone(), String::from_utf8_lossy(&text[pair.value(text)])),
            Role::SecretFlag if text[pair.start()..].starts_with(b"true") => (String::new(), "secret".into()),
            Role::SecretFlag => return,
        };
        let name = EntryName { at: pair.start(), key: &text[pair.name.clone()], name };
        self.names.entry((pair.group, rest)).or_default().push(name);
    }

    /// Each value with each name that it may have.
    fn matched(&self, text: &[u8]) -> Vec<(&str, &'a Pair)> {
        let mut matched = Vec::new();
        for (place @ (group, _), values) in &self.values {
            // `currentValue` belongs to `key`.
            let Some(names) = self.names.get(place).or_else(|| self.names.get(&(*group, String::new()))) else {
                continue;
            };
            let mut by_key: BTreeMap<&[u8], Vec<&EntryName>> = BTreeMap::new();
            for name in names {
                by_key.entry(name.key).or_default().push(name);
            }
            for (key, names) in by_key.iter().take(NAME_KEYS.len()) {
                for (index, value) in values.iter().enumerate() {
                    if KIND_KEYS.contains(key) && PAYLOAD_KEYS.contains(&&text[value.name.clone()]) {
                        continue;
                    }
                    // Where some entries have no value, each value goes with the name before it.
                    let before = names.partition_point(|name| name.at < value.start()).saturating_sub(1);
                    let name = &names[if names.len() == values.len() { index } else { before }].name;
                    if name.len() <= 100 && words(name).len() <= MAX_NAME_WORDS {
                        matched.push((&**name, *value));
                    }
                }
            }
        }
        matched
    }
}
