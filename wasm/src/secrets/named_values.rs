//! Finds credentials in a text by the name beside them, as in `password=…` or `"token": "…"`. `pair_scanner.rs` finds
//! the pairs, and `parameter_names.rs` judges each name.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use super::{
    encodings::UnescapedView,
    field_names::words,
    pair_scanner::{self, Pair, Syntax},
    parameter_names::Sensitivity,
    word_shapes::{is_opaque, is_wordy},
};

const NON_VALUES: &[&str] = &["true", "false", "null", "undefined"];
/// Words that follow "Password:" in a message about a password, such as a validation error.
#[rustfmt::skip]
const MESSAGE_WORDS: &[&str] = &[
    "required", "invalid", "incorrect", "wrong", "missing", "expired", "revoked", "must", "should", "cannot", "blank",
    "forgot", "forgotten", "failed",
];
const COMPLAINTS: &[&str] = &["too short", "too long", "too weak", "too common"];
#[rustfmt::skip]
const STATES: &[&str] = &[
    "none", "nil", "empty", "not", "set", "unset", "hidden", "ok", "valid", "yes", "no", "on", "off", "enabled", "disabled",
    "active", "optional", "present", "changed", "saved", "never", "string",
];
/// The keys that hold the name in a setting such as `{"name": "DB_PASSWORD", "value": "…"}`.
#[rustfmt::skip]
const NAME_KEYS: &[&str] = &[
    "name", "key", "k", "n", "header", "field", "variable", "var", "param", "parameter", "property", "attribute", "setting",
    "label", "id", "type",
];
/// The keys that hold the value in such a setting.
const VALUE_KEYS: &[&str] = &["value", "values", "val", "v", "content", "data"];
/// One of these keys with one of `PAYLOAD_KEYS`, as in `{"type": "token", "content": "…"}`, is a typed message and not
/// a setting.
const KIND_KEYS: &[&[u8]] = &[b"type", b"id", b"label"];
const PAYLOAD_KEYS: &[&[u8]] = &[b"content", b"data"];
const SECRET_FLAGS: &[&str] = &["secret", "sensitive", "masked", "secure", "secured"];
const MAX_NAME_WORDS: usize = 8;

/// The kind of text being scanned, which decides whether "Password: Change" contains a password.
#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    Data,
    Prose,
}

pub struct Credential {
    pub range: Range<usize>,
    /// The value, unescaped if it was found in an unescaped view of the text.
    pub value: String,
    /// True if the name alone marks the value as secret, whatever the value looks like.
    pub is_certain: bool,
}

/// Finds the values with a credential's name in a body, a console line or typed text.
pub fn find(text: &str) -> Vec<Range<usize>> {
    credentials(text).into_iter().map(|credential| credential.range).collect()
}

/// Like [`find`], for text that a page shows. There, plain words after a colon are read as a sentence.
pub fn find_in_prose(text: &str) -> Vec<Range<usize>> {
    read(text, TextKind::Prose).into_iter().map(|credential| credential.range).collect()
}

pub fn credentials(text: &str) -> Vec<Credential> {
    read(text, TextKind::Data)
}

fn read(text: &str, text_kind: TextKind) -> Vec<Credential> {
    if !text.contains([':', '=', '<', '[', '(', '%', '\\', '&']) && !text.contains("--") {
        return Vec::new();
    }
    let mut found = Vec::new();
    for view in UnescapedView::all(text) {
        let text = &view.bytes[..];
        let pairs = pair_scanner::scan(text);
        let mut names = HashMap::new();
        let mut settings = Settings::default();
        let mut in_view = Vec::new();
        for pair in &pairs {
            let name = &text[pair.name.clone()];
            let (sensitivity, role) = names.entry(name).or_insert_with(|| {
                let name = String::from_utf8_lossy(name);
                (Sensitivity::of(&name), KeyRole::of(&name))
            });
            settings.add(pair, role, text);
            let is_inside = in_view.last().is_some_and(|last: &Credential| last.range.contains(&pair.start()));
            if !is_inside && !is_left_to_context(pair, *sensitivity, text) {
                in_view.extend(credential_in(pair, *sensitivity, text, text_kind));
            }
        }
        for (name, value) in settings.matched(text) {
            in_view.extend(credential_in(value, Sensitivity::of(name), text, text_kind));
        }
        found.extend(in_view.into_iter().map(|one| Credential { range: view.origin(one.range.clone()), ..one }));
    }
    found
}

/// Whether to skip a `code` or `hash` pair. In a URL, `urls.rs` judges both with the help of the path. The code of an
/// error and HTML's `<code>` element are not secrets.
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

fn credential_in(pair: &Pair, sensitivity: Sensitivity, text: &[u8], text_kind: TextKind) -> Option<Credential> {
    let is_file = pair.syntax == Syntax::Part { is_file: true };
    if sensitivity == Sensitivity::Ordinary && !is_file {
        return None;
    }
    let range = Some(pair.value(text)).filter(|range| !range.is_empty())?;
    let value = String::from_utf8_lossy(&text[range.clone()]);
    // An uploaded file's content is always removed, and only its name is kept.
    let is_secret = is_file
        || (!NON_VALUES.contains(&&*value)
            && sensitivity.is_secret_value(&value)
            && match pair.syntax {
                // In prose these words have other meanings: a conference has sessions, and a contract a signature.
                Syntax::Spaced if text_kind == TextKind::Prose && sensitivity == Sensitivity::Session => {
                    is_opaque(&value, 8)
                }
                Syntax::Spaced => !is_sentence(pair, &value, &text[range.end..], text, text_kind),
                Syntax::Call => is_opaque(&value, 8),
                // `["password", "email"]` is a list of names, not a name and its value.
                Syntax::Tuple => {
                    !(is_identifier(&text[pair.name.clone()]) && is_identifier(value.as_bytes()))
                        || is_in_list(pair, text)
                }
                Syntax::Quoted => !(value.contains(' ') && is_message(&value)),
                _ => true,
            });
    is_secret.then(|| Credential { range, value: value.into_owned(), is_certain: sensitivity == Sensitivity::Secret })
}

fn is_identifier(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'_')
}

/// Whether the tuple is an item in a list of tuples.
fn is_in_list(pair: &Pair, text: &[u8]) -> bool {
    let mut before = text[..pair.name.start].iter().rev().filter(|byte| !byte.is_ascii_whitespace()).skip(2);
    matches!((before.next(), before.next()), (Some(b'['), _) | (Some(b','), Some(b']')))
}

fn is_message(value: &str) -> bool {
    let value = if value.len() <= 200 && !value.starts_with('{') { value.to_lowercase() } else { String::new() };
    value.split(' ').any(|word| MESSAGE_WORDS.contains(&word.trim_end_matches(['.', ',', '!', '?'])))
        || COMPLAINTS.iter().any(|complaint| value.contains(complaint))
}

/// Whether the text after a colon continues a sentence, as in "Invalid token: please sign in".
fn is_sentence(pair: &Pair, value: &str, after: &[u8], text: &[u8], text_kind: TextKind) -> bool {
    let bare = value.trim_end_matches(['.', '!', '?', ':', '…']);
    let is_words = is_wordy(&bare.replace(['\'', '’', '(', ')', '?', '!'], "")) && !bare.contains(char::is_numeric);
    let is_mask = value.chars().all(|c| "•●*·.…-–—_ ".contains(c));
    let is_state = STATES.contains(&bare.split(' ').next().unwrap_or_default().to_lowercase().as_str());
    if is_mask || (is_words && (is_message(bare) || is_state)) {
        return true;
    }
    let name = &text[pair.name.clone()];
    let is_flag = text[..pair.name.start].ends_with(b"--");
    let continues = matches!(after, [b' ' | b'+', next, ..] if next.is_ascii_alphabetic()) && !is_flag;
    let is_variable = name.contains(&b'_') || is_flag;
    match text_kind {
        TextKind::Data => is_words && continues && !is_variable && !value.contains(' '),
        // No space after the colon suggests a CSS pseudo-class, as in `#password:focus`.
        TextKind::Prose if text[pair.start() - 1] == b':' => !is_opaque(value, 8),
        TextKind::Prose if value.starts_with(['[', '{']) || value.len() < 4 => true,
        TextKind::Prose if is_variable => false,
        TextKind::Prose if value.contains(' ') => {
            !value.split(' ').take(2).any(|word| is_opaque(word, 6)) && !is_opaque(value, 6)
        }
        TextKind::Prose => is_words && (continues || bare != value || !value.starts_with(char::is_lowercase)),
    }
}

/// The role of a key in a setting such as `{"name": "DB_PASSWORD", "value": "…"}`. The string is the rest of the key,
/// which tells `headers[0][name]` from `headers[1][name]`.
enum KeyRole {
    None,
    Name(String),
    Value(String),
    SecretFlag,
}

impl KeyRole {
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

/// The names and values of settings, indexed by their pair's group and the rest of their key.
#[derive(Default)]
struct Settings<'a> {
    names: BTreeMap<(usize, String), Vec<SettingName<'a>>>,
    values: BTreeMap<(usize, String), Vec<&'a Pair>>,
}

struct SettingName<'a> {
    at: usize,
    key: &'a [u8],
    name: Cow<'a, str>,
}

impl<'a> Settings<'a> {
    fn add(&mut self, pair: &'a Pair, role: &KeyRole, text: &'a [u8]) {
        let is_nested = matches!(text.get(pair.start()), Some(b'{')) && !matches!(text[pair.start() - 1], b'"' | b'\'');
        let (rest, name) = match role {
            _ if is_nested || pair.syntax == Syntax::Call => return,
            KeyRole::None => return,
            KeyRole::Value(rest) => return self.values.entry((pair.group, rest.clone())).or_default().push(pair),
            KeyRole::Name(_) if text.get(pair.start()) == Some(&b'[') => return,
            KeyRole::Name(rest) => (rest.clone(), String::from_utf8_lossy(&text[pair.value(text)])),
            KeyRole::SecretFlag if text[pair.start()..].starts_with(b"true") => (String::new(), "secret".into()),
            KeyRole::SecretFlag => return,
        };
        let name = SettingName { at: pair.start(), key: &text[pair.name.clone()], name };
        self.names.entry((pair.group, rest)).or_default().push(name);
    }

    /// Pairs each value with every name that may belong to it.
    fn matched(&self, text: &[u8]) -> Vec<(&str, &'a Pair)> {
        let mut matched = Vec::new();
        for (place @ (group, _), values) in &self.values {
            // Fall back to a name with no qualifier, so that `currentValue` is paired with `key`.
            let Some(names) = self.names.get(place).or_else(|| self.names.get(&(*group, String::new()))) else {
                continue;
            };
            let mut by_key: BTreeMap<&[u8], Vec<&SettingName>> = BTreeMap::new();
            for name in names {
                by_key.entry(name.key).or_default().push(name);
            }
            for (key, names) in by_key.iter().take(NAME_KEYS.len()) {
                for (index, value) in values.iter().enumerate() {
                    if KIND_KEYS.contains(key) && PAYLOAD_KEYS.contains(&&text[value.name.clone()]) {
                        continue;
                    }
                    // If some settings have no value, pair each value with the closest name before it.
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
