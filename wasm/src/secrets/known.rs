//! The secret values that a recording has seen, so that they are recognised wherever they turn up again.

use serde::{Deserialize, Serialize};

use super::{
    Kind, KnownValue, Origin, credentials, embedded,
    entries::{Entries, Entry},
    names::is_credential,
    shapes::{is_distinctive, is_simple},
    tokens,
};

/// These bound what a page can make the worker hold. Past them the oldest go, listed text before anything typed.
const MAX_FIELDS: usize = 500;
const MAX_CREDENTIALS: usize = 300;
const MAX_EARLIER_VALUES: usize = 16;
const MAX_FAMILIAR_WORDS: usize = 32;
const MAX_VALUE_BYTES: usize = 1000;
/// A shorter choice equals too much else to be replaced on sight.
const SHORTEST_CHOICE: usize = 5;
/// The beginning of a value this long may be all that a service's keys have in common.
const SHORTEST_KEY: usize = 20;
const SHORTEST_SHOWN_WORD: usize = 8;
const MAX_LINES: usize = 60;
const SHORTEST_LINE: usize = 5;

/// A slow page's handler of a key can fire a good while before the sensor's clock reading, and its debounce as long after.
const ECHO_BEFORE_MS: i64 = 1500;
const ECHO_AFTER_MS: i64 = 1500;
/// What a page has echoed stays on it while the person thinks.
const SHOWN_MS: i64 = 60_000;

/// Lives in `chrome.storage.session`, which is memory, and nowhere else.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Known {
    fields: Vec<Secret>,
    /// Cookies and tokens that went over the network, the one seen last at the end.
    credentials: Vec<String>,
    #[serde(default)]
    entries: Entries,
    /// What fields hold that the user lists as not secret, by owner. No parameter's name makes these known.
    #[serde(default)]
    exempt: Vec<(String, String)>,
}

/// What one field holds and has held.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Secret {
    owner: String,
    kind: Kind,
    current: String,
    /// What it held before the latest change, which the page may still show.
    previous: String,
    earlier: Vec<String>,
    /// Those of its beginnings that are the page's own words, in lower case.
    familiar: Vec<String>,
    /// `current` came about by deleting from its end, so it is a passing state unless the deleting stops there.
    shrinking: bool,
    /// When its first and its latest change were made.
    edited: Option<(i64, i64)>,
}

impl Known {
    /// Notes what the field called `owner` holds. `edited_at` is absent for a value that was only found there.
    pub fn learn(&mut self, owner: &str, kind: Kind, value: &str, edited_at: Option<i64>) {
        let value = value.trim();
        if kind != Kind::Listed && value.contains('\n') {
            // A page may show each line of a key by itself.
            for (number, line) in
                value.lines().enumerate().skip(1).take(MAX_LINES).filter(|(_, line)| line.len() >= SHORTEST_LINE)
            {
                self.learn(&format!("{owner}/{number}"), kind, line, edited_at);
            }
        }
        let value = &value[..value.floor_char_boundary(MAX_VALUE_BYTES)];
        // A script that masks the field itself leaves only dots in it.
        let value = if value.chars().all(|c| "•●*".contains(c)) { "" } else { value };
        let value = tokens::digits_of(value).unwrap_or_else(|| value.to_owned());
        if let Some(secret) = self.fields.iter_mut().find(|secret| secret.owner == owner) {
            return secret.change(value, edited_at);
        }
        if value.is_empty() {
            return;
        }
        if self.fields.len() == MAX_FIELDS {
            let expendable =
                |secret: &Secret| secret.edited.is_none() && matches!(secret.kind, Kind::Listed | Kind::Shown);
            let oldest = self.fields.iter().position(expendable);
            self.fields.remove(oldest.or_else(|| self.fields.iter().position(|s| s.edited.is_none())).unwrap_or(0));
        }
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

    /// Notes words that the page had before `owner` was edited. Only simple ones count: a page may also have shown a
    /// key or a code for the person to copy.
    pub fn note_familiar<'a>(&mut self, owner: &str, words: impl IntoIterator<Item = &'a str>) {
        let Some(secret) = self.fields.iter_mut().find(|secret| secret.owner == owner) else { return };
        for word in words.into_iter().filter(|word| is_simple(word)).map(str::to_lowercase) {
            if secret.kind != Kind::Listed && secret.familiar.len() < MAX_FAMILIAR_WORDS && !secret.is_familiar(&word) {
                secret.familiar.push(word);
            }
        }
    }

    /// Notes a value that a page says is a secret. A short word is one only where it stands.
    pub fn learn_shown(&mut self, value: &str) {
        if value.len() >= SHORTEST_SHOWN_WORD || !value.starts_with(char::is_alphabetic) {
            let owner = format!("shown/{value}");
            self.learn(&owner, Kind::Shown, value, None);
            self.learn_variants(&owner, Kind::Shown, value);
        }
    }

    /// Notes the card numbers in the value of a field that is not secret as a whole, such as a note.
    pub fn learn_cards_in(&mut self, value: &str) {
        for card in tokens::card_numbers(value) {
            self.learn(card, Kind::Card, card, None);
        }
    }

    /// Notes the cookies or the token in a header, whose name is in lower case.
    pub fn learn_header(&mut self, name: &str, value: &str) {
        self.learn_credentials(credentials::values_in(name, value));
    }

    /// Notes the credentials that a body, an address or a console line names.
    pub fn learn_traffic(&mut self, text: &str) {
        let is_news = |value: &String| {
            !self.exempt.iter().any(|(_, exempt)| exempt == value)
                && !self.fields.iter().flat_map(Secret::values).any(|known| known.starts_with(value))
        };
        self.learn_credentials(embedded::in_traffic(text).into_iter().filter(is_news).collect());
    }

    /// Notes the value of a hidden input, if its name says that it is a credential.
    pub fn learn_hidden(&mut self, name: &str, value: &str) {
        if value.len() <= MAX_VALUE_BYTES && is_distinctive(value) && is_credential(name, value) {
            self.learn_credentials(vec![value.to_owned()]);
        }
    }

    /// Notes the credentials in the value of a field that is not secret as a whole, such as a file of settings.
    pub fn learn_embedded(&mut self, owner: &str, value: &str) {
        for (index, secret) in embedded::in_field(value).iter().enumerate() {
            self.learn(&format!("{owner}/embedded/{index}"), Kind::Password, secret, None);
        }
    }

    /// Notes the key in the value of a field that takes a webhook's address.
    pub fn learn_webhook(&mut self, owner: &str, address: &str) {
        if let Some(key) = embedded::in_webhook(address) {
            self.learn(&format!("{owner}/webhook"), Kind::Password, key, None);
        }
    }

    /// Notes the other forms in which a secret field's value is sent: without its scheme, or without its gaps.
    pub fn learn_variants(&mut self, owner: &str, kind: Kind, value: &str) {
        let token = Some(embedded::without_scheme(value)).filter(|token| *token != value && token.len() >= 8);
        if let Some(variant) = token.map(str::to_owned).or_else(|| embedded::ungrouped(value.trim())) {
            self.learn(&format!("{owner}/variant"), kind, &variant, None);
        }
    }

    /// Notes a value that is chosen or hidden inside a listed element. What the person chose is replaced on sight, as what
    /// they type there is. What the page put there, such as "standard", may be a word of every other page too.
    pub fn learn_choice(&mut self, entry: Entry, is_changed: bool) {
        let value = entry.value.trim();
        let is_telling = is_changed || !(is_simple(value) || value.contains(' '));
        if is_telling && value.len() >= SHORTEST_CHOICE && value != "false" {
            self.learn(value, Kind::Listed, value, None);
        }
        self.entries.add(entry);
    }

    pub fn learn_entry(&mut self, entry: Entry) {
        self.entries.add(entry);
    }

    /// Notes what a field holds that the user lists as not secret, and forgets what it held before it was listed.
    pub fn exempt(&mut self, owner: &str, value: &str) {
        self.fields.retain(|secret| secret.owner != owner);
        self.exempt.retain(|(known, _)| known != owner);
        self.exempt.drain(..(self.exempt.len() + 1).saturating_sub(MAX_FIELDS));
        self.exempt.push((owner.to_owned(), value[..value.floor_char_boundary(MAX_VALUE_BYTES)].to_owned()));
    }

    fn learn_credentials(&mut self, values: Vec<String>) {
        for credential in values {
            self.credentials.retain(|known| *known != credential);
            self.credentials.push(credential);
        }
        self.credentials.drain(..self.credentials.len().saturating_sub(MAX_CREDENTIALS));
    }

    /// The kind of the secret that `value` is, as when a page swaps a password field for a plain one to show it.
    /// A short value says so only of a password, in a field of which nothing else is known.
    pub fn kind_of(&self, value: &str, is_nameless: bool) -> Option<Kind> {
        let is_telling = |secret: &&Secret| value.len() > 4 || (is_nameless && secret.kind == Kind::Password);
        let holds = |secret: &&Secret| secret.kind != Kind::Listed && secret.values().any(|known| known == value);
        let kind = self.fields.iter().filter(is_telling).find(holds)?.kind;
        Some(if kind == Kind::Shown { Kind::Password } else { kind })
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
        of_fields.chain(self.credentials.iter().map(|text| KnownValue { text, origin: Origin::Traffic }))
    }

    /// The values for which `keep` holds, as if nobody were typing them.
    pub fn only(&self, keep: impl Fn(&KnownValue) -> bool) -> Self {
        let part = |secret: &Secret| {
            let kept = secret.values().filter(|text| keep(&KnownValue { text, origin: secret.origin() }));
            let earlier: Vec<String> = kept.map(str::to_owned).collect();
            let is_kept = !earlier.is_empty();
            let is_key = earlier.iter().all(|value| value.len() >= SHORTEST_KEY);
            is_kept.then(|| Secret {
                kind: if is_key { Kind::Shown } else { secret.kind },
                current: String::new(),
                previous: String::new(),
                earlier,
                edited: None,
                ..secret.clone()
            })
        };
        let credentials = self.credentials.iter().filter(|text| keep(&KnownValue { text, origin: Origin::Traffic }));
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
    fn change(&mut self, value: String, edited_at: Option<i64>) {
        if value == self.current {
            return;
        }
        if let Some(ts) = edited_at {
            self.edited = Some((self.edited.map_or(ts, |(first, _)| first), ts));
        }
        let shrinks = !value.is_empty() && self.current.starts_with(&value);
        let passing = value.starts_with(&self.current) || (self.shrinking && shrinks);
        let old = std::mem::replace(&mut self.current, value);
        self.previous.clone_from(&old);
        if !passing && old.len() >= 3 && !self.earlier.contains(&old) {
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

    pub fn is_of(&self, kind: Kind) -> bool {
        self.kind == kind
    }

    fn origin(&self) -> Origin {
        match self.edited {
            Some((_, last_edit)) => Origin::Typed { last_edit },
            None if self.kind == Kind::Listed => Origin::Listed,
            None => Origin::Found,
        }
    }

    pub fn is_familiar(&self, word: &str) -> bool {
        self.familiar.iter().any(|familiar| word.chars().flat_map(char::to_lowercase).eq(familiar.chars()))
    }

    /// The values, however short, that a page whose fields' owners begin with `document` may be showing at `ts`.
    pub fn on_show(&self, document: &str, ts: i64) -> impl Iterator<Item = &str> {
        let is_recent = self.edited.is_some_and(|(first, last)| (first..=last + SHOWN_MS).contains(&ts));
        // A form is emptied when it is sent, and the answer comes after that.
        let has_previous = self.may_echo_at(ts) || self.current.is_empty();
        let values = [self.current.as_str(), if has_previous { &self.previous } else { "" }];
        let is_shown = is_recent && self.owner.starts_with(document);
        values.into_iter().filter(move |value| is_shown && !value.is_empty())
    }

    /// Whether something from the moment `ts` may echo a value that was only partly typed.
    pub fn may_echo_at(&self, ts: i64) -> bool {
        self.edited.is_some_and(|(first, last)| (first - ECHO_BEFORE_MS..=last + ECHO_AFTER_MS).contains(&ts))
    }
}
