//! Remembers the secret values that a recording has seen, so that they are redacted wherever they appear again.

use serde::{Deserialize, Serialize};

use super::{
    KnownValue, SecretKind, ValueOrigin, embedded,
    entries::{Entries, PrivateEntry},
    field_names::is_credential,
    headers, token_shapes,
    word_shapes::{is_distinctive, is_simple},
};
use crate::sensor::MAX_KNOWN_FIELDS;

/// `MAX_KNOWN_FIELDS` and these limits bound the memory that a page can make the worker use. At a limit the oldest value
/// is evicted, and text that nobody typed is evicted before typed text.
const MAX_CREDENTIALS: usize = 300;
/// What other recorders share has limits of its own, so that a long series of runs cannot evict a recorder's own secrets.
const MAX_ADOPTED_CREDENTIALS: usize = 150;
const MAX_ADOPTED_FIELDS: usize = 200;
const ADOPTED_OWNER: &str = "adopted";
const MAX_EARLIER_VALUES: usize = 16;
const MAX_FAMILIAR_WORDS: usize = 32;
const MAX_VALUE_BYTES: usize = 1000;
/// A shorter chosen value would match too much unrelated text to be replaced everywhere.
const SHORTEST_CHOICE: usize = 5;
/// A value of this length may be an API key, whose prefix is common to all of a service's keys.
const SHORTEST_KEY: usize = 20;
const SHORTEST_SHOWN_WORD: usize = 8;
const MAX_LINES: usize = 60;
const SHORTEST_LINE: usize = 5;

/// How long before the first edit, and after the last, a page may echo a partly typed value. On a slow page a key
/// handler can run well before the sensor reads the clock, and a debounced handler as long after.
const ECHO_BEFORE_MS: i64 = 1500;
const ECHO_AFTER_MS: i64 = 1500;
/// How long after the last edit an echoed value is assumed to stay on the page.
const SHOWN_MS: i64 = 60_000;

/// The known secret values. They are persisted only to `chrome.storage.session`, which is held in memory.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KnownSecrets {
    fields: Vec<Secret>,
    /// Cookies and tokens seen in network traffic, with the most recently seen last.
    credentials: Vec<String>,
    /// How many of the first `credentials` only another recorder has seen.
    #[serde(default)]
    adopted_credentials: usize,
    #[serde(default)]
    entries: Entries,
    /// The owner and value of each field that the user lists as not secret. These values are not learned from traffic,
    /// whatever the parameter that carries them is called.
    #[serde(default)]
    exempt: Vec<(String, String)>,
}

/// The current and past values of one secret field.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Secret {
    /// A key that identifies the field. It begins with the id of the field's document.
    owner: String,
    kind: SecretKind,
    current: String,
    /// The value before the latest change, which the page may still show.
    previous: String,
    earlier: Vec<String>,
    /// The prefixes of the value that are also the page's own words, in lower case.
    familiar: Vec<String>,
    /// True if the latest change deleted from the end. If the next one does too, `current` is not worth keeping.
    shrinking: bool,
    /// The times of the first and the latest edit.
    edited: Option<(i64, i64)>,
}

impl KnownSecrets {
    /// Records the value of the field identified by `owner`. `edited_at` is `None` if nobody edited the value.
    pub fn learn(&mut self, owner: &str, kind: SecretKind, value: &str, edited_at: Option<i64>) {
        let value = value.trim();
        if kind != SecretKind::Listed && value.contains('\n') {
            // A page may show each line of a multi-line key separately.
            for (number, line) in
                value.lines().enumerate().skip(1).take(MAX_LINES).filter(|(_, line)| line.len() >= SHORTEST_LINE)
            {
                self.learn(&format!("{owner}/{number}"), kind, line, edited_at);
            }
        }
        let value = &value[..value.floor_char_boundary(MAX_VALUE_BYTES)];
        // A script that does its own masking leaves only dots in the field.
        let value = if value.chars().all(|c| "•●*".contains(c)) { "" } else { value };
        let value = token_shapes::digits_of(value).unwrap_or_else(|| value.to_owned());
        if let Some(secret) = self.fields.iter_mut().find(|secret| secret.owner == owner) {
            return secret.change(value, edited_at);
        }
        if value.is_empty() {
            return;
        }
        self.make_room_for_field();
        let edited = edited_at.map(|ts| (ts, ts));
        self.fields.push(Secret {
            owner: owner.into(),
            kind,
            current: value,
            previous: String::new(),
            earlier: vec![],
            familiar: vec![],
            shrinking: false,
            edited,
        });
    }

    fn make_room_for_field(&mut self) {
        if self.fields.len() == MAX_KNOWN_FIELDS {
            let expendable = |secret: &Secret| {
                secret.edited.is_none() && matches!(secret.kind, SecretKind::Listed | SecretKind::Shown)
            };
            let oldest = self.fields.iter().position(expendable);
            self.fields.remove(oldest.or_else(|| self.fields.iter().position(|s| s.edited.is_none())).unwrap_or(0));
        }
    }

    /// Learns the values that another recorder knows, as if they had been found in a page. Returns whether any was new.
    pub fn adopt(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for secret in &other.fields {
            let is_known = |value: &str| {
                let as_strict = |own: &&Secret| own.kind != SecretKind::Listed || secret.kind == SecretKind::Listed;
                self.fields.iter().filter(as_strict).flat_map(Secret::values).any(|known| known == value)
            };
            if secret.values().all(is_known) {
                continue;
            }
            let mut adopted = (0..self.fields.len()).filter(|&at| self.fields[at].owner == ADOPTED_OWNER);
            match adopted.next().filter(|_| adopted.count() + 1 >= MAX_ADOPTED_FIELDS) {
                Some(oldest) => drop(self.fields.remove(oldest)),
                None => self.make_room_for_field(),
            }
            let (owner, previous) = (ADOPTED_OWNER.into(), String::new());
            self.fields.push(Secret { owner, previous, edited: None, ..secret.clone() });
            has_changed = true;
        }
        for credential in &other.credentials[other.credentials.len().saturating_sub(MAX_ADOPTED_CREDENTIALS)..] {
            if !self.credentials.contains(credential) {
                self.credentials.insert(self.adopted_credentials, credential.clone());
                self.adopted_credentials += 1;
                has_changed = true;
            }
        }
        let excess = self.adopted_credentials.saturating_sub(MAX_ADOPTED_CREDENTIALS);
        self.credentials.drain(..excess);
        self.adopted_credentials -= excess;
        has_changed
    }

    /// Records words that the page contained before `owner` was edited. Only simple words count, because a page may
    /// also have shown a key or a code for the user to copy.
    pub fn note_familiar<'a>(&mut self, owner: &str, words: impl IntoIterator<Item = &'a str>) {
        let Some(secret) = self.fields.iter_mut().find(|secret| secret.owner == owner) else { return };
        for word in words.into_iter().filter(|word| is_simple(word)).map(str::to_lowercase) {
            if secret.kind != SecretKind::Listed
                && secret.familiar.len() < MAX_FAMILIAR_WORDS
                && !secret.is_familiar(&word)
            {
                secret.familiar.push(word);
            }
        }
    }

    /// Records a value that a page describes as a secret. A short word is skipped: it is redacted only in that place.
    pub fn learn_shown(&mut self, value: &str) {
        if value.len() >= SHORTEST_SHOWN_WORD || !value.starts_with(char::is_alphabetic) {
            let owner = format!("shown/{value}");
            self.learn(&owner, SecretKind::Shown, value, None);
            self.learn_variants(&owner, SecretKind::Shown, value);
        }
    }

    /// Records the card numbers inside a field that is not secret as a whole, such as a note.
    pub fn learn_cards_in(&mut self, value: &str) {
        for card in token_shapes::card_numbers(value) {
            self.learn(card, SecretKind::Card, card, None);
        }
    }

    /// Records the cookies or the token in a header. `name` must be in lower case.
    pub fn learn_header(&mut self, name: &str, value: &str) {
        self.learn_credentials(headers::values_in(name, value));
    }

    /// Records the named credentials in a body, a URL or a console line.
    pub fn learn_traffic(&mut self, text: &str) {
        let is_new = |value: &String| {
            !self.exempt.iter().any(|(_, exempt)| exempt == value)
                && !self.fields.iter().flat_map(Secret::values).any(|known| known.starts_with(value))
        };
        self.learn_credentials(embedded::in_traffic(text).into_iter().filter(is_new).collect());
    }

    /// Records the value of a hidden input if its name marks it as a credential.
    pub fn learn_hidden(&mut self, name: &str, value: &str) {
        if value.len() <= MAX_VALUE_BYTES && is_distinctive(value) && is_credential(name, value) {
            self.learn_credentials(vec![value.to_owned()]);
        }
    }

    /// Records the credentials inside a field that is not secret as a whole, such as a pasted configuration file.
    pub fn learn_embedded(&mut self, owner: &str, value: &str) {
        for (index, secret) in embedded::in_field(value).iter().enumerate() {
            self.learn(&format!("{owner}/embedded/{index}"), SecretKind::Password, secret, None);
        }
    }

    /// Records the key in the value of a field that takes a webhook URL.
    pub fn learn_webhook(&mut self, owner: &str, address: &str) {
        if let Some(key) = embedded::in_webhook(address) {
            self.learn(&format!("{owner}/webhook"), SecretKind::Password, key, None);
        }
    }

    /// Records another form in which a secret may be sent: without its scheme (`Bearer`), or without its separators.
    pub fn learn_variants(&mut self, owner: &str, kind: SecretKind, value: &str) {
        let token = Some(embedded::without_scheme(value)).filter(|token| *token != value && token.len() >= 8);
        if let Some(variant) = token.map(str::to_owned).or_else(|| embedded::ungrouped(value.trim())) {
            self.learn(&format!("{owner}/variant"), kind, &variant, None);
        }
    }

    /// Records a value that is chosen or hidden inside an element that the user lists as secret. A value that the user
    /// chose is replaced everywhere, like typed text. A simple default, such as "standard", is not, since other pages
    /// may use the same word.
    pub fn learn_choice(&mut self, entry: PrivateEntry, is_changed: bool) {
        let value = entry.value.trim();
        let is_distinctive_enough = is_changed || !(is_simple(value) || value.contains(' '));
        if is_distinctive_enough && value.len() >= SHORTEST_CHOICE && value != "false" {
            self.learn(value, SecretKind::Listed, value, None);
        }
        self.entries.add(entry);
    }

    pub fn learn_entry(&mut self, entry: PrivateEntry) {
        self.entries.add(entry);
    }

    /// Records the value of a field that the user lists as not secret, and forgets the field's earlier secret values.
    pub fn exempt(&mut self, owner: &str, value: &str) {
        self.fields.retain(|secret| secret.owner != owner);
        self.exempt.retain(|(known, _)| known != owner);
        self.exempt.drain(..(self.exempt.len() + 1).saturating_sub(MAX_KNOWN_FIELDS));
        self.exempt.push((owner.to_owned(), value[..value.floor_char_boundary(MAX_VALUE_BYTES)].to_owned()));
    }

    fn learn_credentials(&mut self, values: Vec<String>) {
        for credential in values {
            if let Some(at) = self.credentials.iter().position(|known| *known == credential) {
                self.credentials.remove(at);
                self.adopted_credentials -= usize::from(at < self.adopted_credentials);
            }
            self.credentials.push(credential);
        }
        let excess = (self.credentials.len() - self.adopted_credentials).saturating_sub(MAX_CREDENTIALS);
        self.credentials.drain(self.adopted_credentials..self.adopted_credentials + excess);
    }

    /// Returns the kind of the known secret that equals `value`. This recognises the plain field that a page swaps in
    /// to reveal a password. A short value matches only a password, and only if its field has no name.
    pub fn kind_of(&self, value: &str, is_nameless: bool) -> Option<SecretKind> {
        let is_distinctive_enough =
            |secret: &&Secret| value.len() > 4 || (is_nameless && secret.kind == SecretKind::Password);
        let holds = |secret: &&Secret| secret.kind != SecretKind::Listed && secret.values().any(|known| known == value);
        let kind = self.fields.iter().filter(is_distinctive_enough).find(holds)?.kind;
        Some(if kind == SecretKind::Shown { SecretKind::Password } else { kind })
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.credentials.is_empty() && self.entries.is_empty()
    }

    pub(super) fn entries(&self) -> &Entries {
        &self.entries
    }

    pub fn values(&self) -> impl Iterator<Item = KnownValue<'_>> {
        let of_fields = self
            .fields
            .iter()
            .flat_map(|secret| secret.values().map(|text| KnownValue { text, origin: secret.origin() }));
        of_fields.chain(self.credentials.iter().map(|text| KnownValue { text, origin: ValueOrigin::Traffic }))
    }

    /// Returns a copy with only the values for which `keep` is true, and without their edit times.
    pub fn only(&self, keep: impl Fn(&KnownValue) -> bool) -> Self {
        let part = |secret: &Secret| {
            let kept = secret.values().filter(|text| keep(&KnownValue { text, origin: secret.origin() }));
            let earlier: Vec<String> = kept.map(str::to_owned).collect();
            let is_kept = !earlier.is_empty();
            let is_key = earlier.iter().all(|value| value.len() >= SHORTEST_KEY);
            is_kept.then(|| Secret {
                kind: if is_key { SecretKind::Shown } else { secret.kind },
                current: String::new(),
                previous: String::new(),
                earlier,
                edited: None,
                ..secret.clone()
            })
        };
        let credentials =
            self.credentials.iter().filter(|text| keep(&KnownValue { text, origin: ValueOrigin::Traffic }));
        Self {
            fields: self.fields.iter().filter_map(part).collect(),
            credentials: credentials.cloned().collect(),
            ..Self::default()
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.fields.extend(other.fields);
        self.credentials.extend(other.credentials);
    }

    pub(super) fn secrets(&self) -> &[Secret] {
        &self.fields
    }

    pub(super) fn credentials(&self) -> &[String] {
        &self.credentials
    }
}

impl Secret {
    pub fn current(&self) -> &str {
        &self.current
    }

    fn change(&mut self, value: String, edited_at: Option<i64>) {
        if value == self.current {
            return;
        }
        if let Some(ts) = edited_at {
            self.edited = Some((self.edited.map_or(ts, |(first, _)| first), ts));
        }
        let shrinks = !value.is_empty() && self.current.starts_with(&value);
        let is_intermediate = value.starts_with(&self.current) || (self.shrinking && shrinks);
        let old = std::mem::replace(&mut self.current, value);
        self.previous.clone_from(&old);
        if !is_intermediate && old.len() >= 3 && !self.earlier.contains(&old) {
            if self.earlier.len() == MAX_EARLIER_VALUES {
                self.earlier.remove(0);
            }
            self.earlier.push(old);
        }
        self.shrinking = shrinks;
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.earlier.iter().chain([&self.current]).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn is_of(&self, kind: SecretKind) -> bool {
        self.kind == kind
    }

    fn origin(&self) -> ValueOrigin {
        match self.edited {
            Some((_, last_edit)) => ValueOrigin::Typed { last_edit },
            None if self.kind == SecretKind::Listed => ValueOrigin::Listed,
            None => ValueOrigin::Found,
        }
    }

    pub fn is_familiar(&self, word: &str) -> bool {
        self.familiar.iter().any(|familiar| word.chars().flat_map(char::to_lowercase).eq(familiar.chars()))
    }

    /// Returns the values, however short, that `document` may be displaying at `ts`.
    pub fn displayed_values(&self, document: &str, ts: i64) -> impl Iterator<Item = &str> {
        let is_recent = self.edited.is_some_and(|(first, last)| (first..=last + SHOWN_MS).contains(&ts));
        // A page clears its form on submit, and may then show the previous value in its response.
        let has_previous = self.may_echo_at(ts) || self.current.is_empty();
        let values = [self.current.as_str(), if has_previous { &self.previous } else { "" }];
        let is_shown = is_recent && self.owner.starts_with(document);
        values.into_iter().filter(move |value| is_shown && !value.is_empty())
    }

    /// Whether text produced at `ts` may echo a partly typed value.
    pub fn may_echo_at(&self, ts: i64) -> bool {
        self.edited.is_some_and(|(first, last)| (first - ECHO_BEFORE_MS..=last + ECHO_AFTER_MS).contains(&ts))
    }
}
