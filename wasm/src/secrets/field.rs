//! Decides whether a form field holds a secret. Start at [`Field::secret_kind`].

use serde::{Deserialize, Serialize};
use tabtrace_schema::evidence::EditKind;

use super::{
    box_row::Row,
    field_context::Neighbour,
    field_labels,
    field_names::{CARD_DETAILS, has_word, is_bare_card_name, secret_kind, words},
    parameter_names::{NEUTRAL_WORDS, SECRET_CODES},
    token_shapes::is_card_number,
    word_shapes::is_opaque,
};

/// The kind of a secret, which affects how it is matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SecretKind {
    Password,
    Code,
    Card,
    Cvc,
    /// Secret because the user's privacy rules list its selector or its site.
    Listed,
    /// Displayed by a page. Only the whole value is matched, since its prefix is often common to a service's keys.
    Shown,
}

/// The facts that the sensor reports about an element that takes a value.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Field {
    pub node: u32,
    /// The `type` of an input, or else `textarea`, `select` or `editor`.
    #[serde(rename = "type")]
    pub kind: String,
    pub autocomplete: String,
    /// The field's name and id.
    pub identifiers: Vec<String>,
    pub test_id: String,
    pub labels: Vec<String>,
    /// The field's placeholder and title.
    pub hints: Vec<String>,
    /// The text before the field, or before its label.
    pub text_before: String,
    pub row_header: String,
    pub column_header: String,
    /// The closest preceding fields, followed by the next field.
    pub neighbours: Vec<Neighbour>,
    pub read_only: bool,
    /// The node id of the field's form, or 0 if it has none.
    pub form: u32,
    pub value: String,
    pub max_length: Option<u32>,
    pub was_password: bool,
    /// True if CSS draws the characters as dots.
    pub masked: bool,
    pub listed: bool,
    /// True if the user's privacy rules list the field as not secret.
    pub exempt: bool,
    pub row: Option<Row>,
    /// For a select, the length of each option's text.
    pub option_lengths: Vec<usize>,
    /// For a select, the label of the group that contains it.
    pub group: Vec<String>,
    /// The prefixes of the value that already appeared as words on the page before the field's first edit.
    pub familiar: Vec<String>,
    /// Set for a code editor's hidden input, whose `value` is only what was typed: where that text goes.
    pub hidden_input: Option<EditKind>,
}

const AUTOCOMPLETE: &[(&str, SecretKind)] = &[
    ("current-password", SecretKind::Password),
    ("new-password", SecretKind::Password),
    ("one-time-code", SecretKind::Code),
    ("cc-number", SecretKind::Card),
    ("cc-csc", SecretKind::Cvc),
];

/// A field with one of these `autocomplete` tokens is ordinary, whatever its label mentions.
const ORDINARY_AUTOCOMPLETE: &[&str] = &["username", "email", "postal-code", "cc-name", "cc-exp"];
const ORDINARY_TYPES: &[&str] = &["search", "email", "date", "month", "range", "color"];
#[rustfmt::skip]
const ORDINARY_CODES: &[&str] = &[
    "zip", "post", "postal", "country", "area", "promo", "coupon", "discount", "product", "item", "sort", "tax",
    "airport", "course", "referral", "branch", "bank", "dialing", "dialling", "currency", "language", "project", "cost",
    "error", "status", "tracking", "bar", "color", "colour", "source", "qr",
];
/// Names of numbers that can have the same length and check digit as a card number.
#[rustfmt::skip]
const LONG_NUMBERS: &[&str] = &["imei", "iccid", "isbn", "ean", "gtin", "barcode", "serial", "tracking", "shipment", "parcel"];
/// Labels of fields that turn each word into a chip. Widget libraries call these "token" fields.
#[rustfmt::skip]
const TAG_FIELD_LABELS: &[&str] = &[
    "tag", "tags", "labels", "keyword", "keywords", "category", "categories", "topic", "topics", "recipients", "skills",
];
const CREDENTIAL_HINTS: &[&str] =
    &["key", "code", "auth", "access", "credential", "credentials", "bearer", "api", "bot"];
const CODE_REQUESTS: &[&str] = &["entercode", "enterthecode", "enteryourcode"];
const OTHER_NUMBERS: &[&str] = &["qty", "quantity", "amount", "phone", "tel", "area", "postal", "postcode", "mm", "yy"];
/// Longer text before a field is a paragraph, not a caption.
const MAX_CAPTION_CHARS: usize = 60;
const MAX_CODE_CAPTION_WORDS: usize = 5;

impl Field {
    pub fn is_multiline(&self) -> bool {
        matches!(self.kind.as_str(), "textarea" | "editor")
    }

    pub fn is_password(&self) -> bool {
        self.was_password || self.masked || self.kind.eq_ignore_ascii_case("password")
    }

    /// Whether this is a single-line field for free text or digits.
    pub fn is_text(&self) -> bool {
        matches!(self.kind.as_str(), "" | "text" | "tel" | "number")
    }

    /// The names that identify the field. If the page replaces the element, the new one will have the same names.
    pub fn own_names(&self) -> impl Iterator<Item = &String> {
        let hints = self.hints.iter().filter(|_| self.identifiers.is_empty() && self.labels.is_empty());
        self.identifiers.iter().chain(&self.labels).chain(hints)
    }

    pub fn is_nameless(&self) -> bool {
        self.own_names().next().is_none()
    }

    /// The row of boxes that this field is part of, if the boxes together hold one value.
    pub fn boxes(&self) -> Option<&Row> {
        self.row.as_ref().filter(|row| row.is_one_value(self.max_length))
    }

    /// Words that the page contains regardless of what was typed. The markup of a password field always contains
    /// "password".
    pub fn familiar_words(&self) -> impl Iterator<Item = &str> {
        self.familiar.iter().map(String::as_str).chain(self.is_password().then_some("password"))
    }

    /// Whether the user's exemption applies. Passwords, card numbers and listed fields cannot be exempted.
    pub fn is_exempt(&self) -> bool {
        let is_declared = ["current-password", "new-password", "cc-number"].iter().any(|token| self.declares(token));
        self.exempt && !(self.listed || self.is_password() || is_declared || is_card_number(&self.value))
    }

    pub fn is_for_webhook(&self) -> bool {
        self.value.contains("://") && self.names().any(|name| has_word(&words(name), &["webhook", "hook"]))
    }

    /// Whether the field is named for a long number that is not a card number, such as an IMEI.
    pub fn is_for_other_number(&self) -> bool {
        let words: Vec<String> = self.names().flat_map(|name| words(name)).collect();
        has_word(&words, LONG_NUMBERS) && !has_word(&words, &["card"])
    }

    pub fn secret_kind(&self) -> Option<SecretKind> {
        let is_ordinary = ORDINARY_AUTOCOMPLETE.iter().any(|token| self.declares(token))
            || ORDINARY_TYPES.contains(&self.kind.as_str())
            || (self.kind == "select" && !self.picks_a_character())
            || self.captions().any(|label| words(label).first().is_some_and(|word| word == "search"));

        let by_autocomplete = AUTOCOMPLETE.iter().find(|(token, _)| self.declares(token)).map(|(_, kind)| *kind);
        by_autocomplete
            .or_else(|| if is_ordinary { None } else { self.kind_by_name() })
            .or_else(|| self.is_password().then_some(SecretKind::Password))
            .or_else(|| self.boxes().filter(|_| !is_ordinary)?.secret_kind(self.max_length))
            .or_else(|| self.kind_by_announcement())
            .or_else(|| (is_card_number(&self.value) && !self.is_for_other_number()).then_some(SecretKind::Card))
            .or_else(|| self.listed.then_some(SecretKind::Listed))
    }

    /// Whether the field should be treated as the CVC if it is next to a card number.
    pub fn may_be_cvc(&self) -> bool {
        let names: Vec<String> = self.names().chain([&self.autocomplete]).flat_map(|name| words(name)).collect();
        let is_unlabelled = !self.captions().any(|caption| has_letters(caption));
        let fits = match self.max_length {
            Some(3) => true,
            Some(length) => length == 4 && is_unlabelled,
            None => is_unlabelled && (1..=4).contains(&self.value.len()),
        };
        fits && self.is_text()
            && self.value.bytes().all(|byte| byte.is_ascii_digit())
            && !has_word(&names, CARD_DETAILS)
            && !has_word(&names, OTHER_NUMBERS)
    }

    fn declares(&self, token: &str) -> bool {
        self.autocomplete.split_whitespace().any(|declared| declared.eq_ignore_ascii_case(token))
    }

    /// Whether this select picks one character of a password, as some banks ask. The first option may be a prompt.
    fn picks_a_character(&self) -> bool {
        self.option_lengths.len() >= 10 && self.option_lengths.iter().skip(1).all(|&length| length <= 1)
    }

    fn caption_before(&self) -> Option<&String> {
        Some(&self.text_before).filter(|text| self.labels.is_empty() && text.chars().count() <= MAX_CAPTION_CHARS)
    }

    /// All the visible text that describes the field.
    fn captions(&self) -> impl Iterator<Item = &String> {
        self.labels.iter().chain(&self.hints).chain(self.caption_before())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.identifiers.iter().chain([&self.test_id]).chain(self.captions())
    }

    fn kind_by_name(&self) -> Option<SecretKind> {
        let read = |is_prose: bool| if is_prose { field_labels::by_prose } else { field_labels::by_label };
        let has_hint = self.hints.iter().any(|hint| has_letters(hint));
        // Skip an identifier that only repeats a label, so that the stricter rules for labels decide.
        let labels: Vec<String> = self.captions().map(|label| words(label).concat()).collect();
        let identifiers = self.identifiers.iter().chain([&self.test_id]);
        let is_digits = !self.value.is_empty() && self.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ');
        let is_requested = || labels.iter().any(|label| CODE_REQUESTS.iter().any(|request| label.contains(request)));

        let begins_with_digit = self.value.starts_with(|c: char| c.is_ascii_digit());
        let is_meaningful = |name: &&String| begins_with_digit || !is_bare_card_name(name);

        (identifiers.filter(|name| !labels.contains(&words(name).concat())).filter(is_meaningful))
            .find_map(|name| field_labels::by_identifier(name).filter(|_| !self.is_ordinary_despite(name)))
            .or_else(|| {
                self.labels
                    .iter()
                    .chain(&self.group)
                    .filter(is_meaningful)
                    .find_map(|label| field_labels::by_label(label))
            })
            .or_else(|| self.hints.iter().filter(is_meaningful).find_map(|hint| read(self.is_multiline())(hint)))
            .or_else(|| read(self.is_multiline() || has_hint)(self.caption_before().filter(is_meaningful)?))
            .or_else(|| {
                let is_code = !self.is_multiline() && (is_digits || is_requested()) && names_a_code(self.names());
                (is_code && !self.captions().any(|caption| names_an_ordinary_code(caption))).then_some(SecretKind::Code)
            })
    }

    /// Whether the field's label and value show it to be ordinary, although its identifier contains "token" or "pin".
    fn is_ordinary_despite(&self, identifier: &str) -> bool {
        let mut others = words(identifier);
        others.retain(|word| word != "token" && word != "pin");
        let captions: Vec<String> = self.captions().flat_map(|caption| words(caption)).collect();
        let is_hinted = [&others, &captions].iter().any(|words| has_word(words, CREDENTIAL_HINTS));
        if secret_kind(&others.join(" ")).is_some() || is_hinted || !self.captions().any(|text| has_letters(text)) {
            return false;
        }
        // An identifier with no other word is trusted, since the label may be in a language that we do not know.
        let has_no_other_word = others.iter().all(|word| word.starts_with(char::is_numeric));
        let is_number = !self.value.is_empty() && self.value.bytes().all(|byte| byte.is_ascii_digit());
        has_word(&captions, TAG_FIELD_LABELS) || !(has_no_other_word || is_number || is_opaque(self.value.trim(), 6))
    }
}

/// Whether the names contain "code" and no word that makes it an ordinary code, such as "zip" or "promo".
pub(super) fn names_a_code<'a>(names: impl IntoIterator<Item = &'a String>) -> bool {
    let words: Vec<String> = names.into_iter().flat_map(|name| words(name)).collect();
    has_word(&words, &["code"]) && !has_word(&words, ORDINARY_CODES)
}

/// Whether a caption qualifies "code" with a word that is unrelated to access, as "Account code" does.
fn names_an_ordinary_code(caption: &str) -> bool {
    let words = words(caption);
    let is_qualified = |pair: &[String]| {
        pair[1] == "code" && !NEUTRAL_WORDS.contains(&pair[0].as_str()) && !pair[0].starts_with(char::is_numeric)
    };
    words.len() <= MAX_CODE_CAPTION_WORDS && words.windows(2).any(is_qualified) && !has_word(&words, SECRET_CODES)
}

/// Whether the text has letters other than X. A placeholder such as `XXX` only shows a format.
fn has_letters(text: &str) -> bool {
    text.chars().any(|c| c.is_alphabetic() && !c.eq_ignore_ascii_case(&'x'))
}
