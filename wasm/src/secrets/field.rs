//! Telling a secret field from an ordinary one.

use serde::{Deserialize, Serialize};

use super::{
    asking,
    names::{CARD_DETAILS, has_word, words},
    row::Row,
    tokens::is_card_number,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Password,
    Code,
    Card,
    Cvc,
    /// Secret because the user lists its selector or its site.
    Listed,
}

/// What the sensor copies of anything that takes a value.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Field {
    pub node: u32,
    /// An input's type; otherwise `textarea`, `select` or `editor`.
    #[serde(rename = "type")]
    pub kind: String,
    pub autocomplete: String,
    /// Its name and id.
    pub identifiers: Vec<String>,
    pub test_id: String,
    pub labels: Vec<String>,
    /// Its placeholder and title.
    pub hints: Vec<String>,
    /// Given for a field that has no label.
    pub text_before: String,
    /// 0 outside a form.
    pub form: u32,
    pub value: String,
    pub max_length: Option<u32>,
    pub was_password: bool,
    /// CSS draws its characters as dots.
    pub masked: bool,
    pub listed: bool,
    pub row: Option<Row>,
    /// Of a select: the lengths of its options' texts, and the label of the group that it is in.
    pub option_lengths: Vec<usize>,
    pub group: Vec<String>,
    /// The beginnings of its value that were words of the page before its first edit.
    pub familiar: Vec<String>,
}

const AUTOCOMPLETE: &[(&str, Kind)] = &[
    ("current-password", Kind::Password),
    ("new-password", Kind::Password),
    ("one-time-code", Kind::Code),
    ("cc-number", Kind::Card),
    ("cc-csc", Kind::Cvc),
];

/// A field that declares one of these is ordinary, whatever its label mentions.
const ORDINARY_AUTOCOMPLETE: &[&str] = &["username", "email", "postal-code", "cc-name", "cc-exp"];
const ORDINARY_TYPES: &[&str] = &["search", "email", "date", "month", "range", "color"];
#[rustfmt::skip]
const ORDINARY_CODES: &[&str] = &[
    "zip", "post", "postal", "country", "area", "promo", "coupon", "discount", "product", "item", "sort", "tax",
    "airport", "course", "referral", "branch", "bank", "dialing", "dialling", "currency", "language", "project", "cost",
    "error", "status", "tracking", "bar", "color", "colour", "source", "qr",
];
const CODE_REQUESTS: &[&str] = &["entercode", "enterthecode", "enteryourcode"];
const OTHER_NUMBERS: &[&str] = &["qty", "quantity", "amount", "phone", "tel", "area", "postal", "postcode", "mm", "yy"];
/// Longer text before a field is a paragraph.
const MAX_CAPTION_CHARS: usize = 60;

impl Field {
    pub fn is_multiline(&self) -> bool {
        matches!(self.kind.as_str(), "textarea" | "editor")
    }

    pub fn is_password(&self) -> bool {
        self.was_password || self.masked || self.kind.eq_ignore_ascii_case("password")
    }

    /// Whether it is one line that takes any characters or digits.
    pub fn is_text(&self) -> bool {
        matches!(self.kind.as_str(), "" | "text" | "tel" | "number")
    }

    /// What it is known by, which an element that takes its place will share.
    pub fn own_names(&self) -> impl Iterator<Item = &String> {
        let hints = self.hints.iter().filter(|_| self.identifiers.is_empty() && self.labels.is_empty());
        self.identifiers.iter().chain(&self.labels).chain(hints)
    }

    pub fn is_nameless(&self) -> bool {
        self.own_names().next().is_none()
    }

    /// The row of boxes with which it shares one value.
    pub fn boxes(&self) -> Option<&Row> {
        self.row.as_ref().filter(|row| row.is_one_value(self.max_length))
    }

    /// Words that the page has of its own accord. Its markup has "password" whenever the field was filled.
    pub fn familiar_words(&self) -> impl Iterator<Item = &str> {
        self.familiar.iter().map(String::as_str).chain(self.is_password().then_some("password"))
    }

    pub fn secret_kind(&self) -> Option<Kind> {
        let is_ordinary = ORDINARY_AUTOCOMPLETE.iter().any(|token| self.declares(token))
            || ORDINARY_TYPES.contains(&self.kind.as_str())
            || (self.kind == "select" && !self.picks_a_character())
            || self.captions().any(|label| words(label).first().is_some_and(|word| word == "search"));

        let by_autocomplete = AUTOCOMPLETE.iter().find(|(token, _)| self.declares(token)).map(|(_, kind)| *kind);
        by_autocomplete
            .or_else(|| if is_ordinary { None } else { self.kind_by_name() })
            .or_else(|| self.is_password().then_some(Kind::Password))
            .or_else(|| self.boxes().filter(|_| !is_ordinary)?.secret_kind(self.max_length))
            .or_else(|| is_card_number(&self.value).then_some(Kind::Card))
            .or_else(|| self.listed.then_some(Kind::Listed))
    }

    /// Whether it would be the CVC if it stood beside a card number.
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

    /// Banks ask for single characters of a password through lists, whose first option may be a prompt.
    fn picks_a_character(&self) -> bool {
        self.option_lengths.len() >= 10 && self.option_lengths.iter().skip(1).all(|&length| length <= 1)
    }

    fn caption_before(&self) -> Option<&String> {
        Some(&self.text_before).filter(|text| text.chars().count() <= MAX_CAPTION_CHARS)
    }

    /// All that a person can read on it.
    fn captions(&self) -> impl Iterator<Item = &String> {
        self.labels.iter().chain(&self.hints).chain(self.caption_before())
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.identifiers.iter().chain([&self.test_id]).chain(self.captions())
    }

    fn kind_by_name(&self) -> Option<Kind> {
        let read = |is_prose: bool| if is_prose { asking::by_prose } else { asking::by_label };
        let has_hint = self.hints.iter().any(|hint| has_letters(hint));
        // A name that repeats a label says no more than the label does.
        let labels: Vec<String> = self.captions().map(|label| words(label).concat()).collect();
        let identifiers = self.identifiers.iter().chain([&self.test_id]);
        let is_digits = !self.value.is_empty() && self.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ');
        let is_requested = || labels.iter().any(|label| CODE_REQUESTS.iter().any(|request| label.contains(request)));

        (identifiers.filter(|name| !labels.contains(&words(name).concat())))
            .find_map(|name| asking::by_identifier(name))
            .or_else(|| self.labels.iter().chain(&self.group).find_map(|label| asking::by_label(label)))
            .or_else(|| self.hints.iter().find_map(|hint| read(self.is_multiline())(hint)))
            .or_else(|| read(self.is_multiline() || has_hint)(self.caption_before()?))
            .or_else(|| {
                let is_code = !self.is_multiline() && (is_digits || is_requested()) && names_a_code(self.names());
                is_code.then_some(Kind::Code)
            })
    }
}

/// Whether they speak of a code, and nothing says that it is an ordinary one.
pub(super) fn names_a_code<'a>(names: impl IntoIterator<Item = &'a String>) -> bool {
    let words: Vec<String> = names.into_iter().flat_map(|name| words(name)).collect();
    has_word(&words, &["code"]) && !has_word(&words, ORDINARY_CODES)
}

/// `XXX` shows a shape, and says nothing.
fn has_letters(text: &str) -> bool {
    text.chars().any(|c| c.is_alphabetic() && !c.eq_ignore_ascii_case(&'x'))
}
