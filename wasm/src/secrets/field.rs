//! Telling a secret field from an ordinary one.

use serde::{Deserialize, Serialize};

use super::{
    asking,
    names::{CARD_DETAILS, has_word, is_bare_card_name, secret_kind, words},
    parameters::{NEUTRAL_WORDS, SECRET_CODES},
    row::Row,
    shapes::is_opaque,
    surroundings::Neighbour,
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
    /// A page has shown it. Only the whole of it counts, as its beginning is often a service's public prefix.
    Shown,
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
    /// The text before it, or before its label.
    pub text_before: String,
    pub row_header: String,
    pub column_header: String,
    /// The closest fields before it, and then the one after it.
    pub neighbours: Vec<Neighbour>,
    pub read_only: bool,
    /// 0 outside a form.
    pub form: u32,
    pub value: String,
    pub max_length: Option<u32>,
    pub was_password: bool,
    /// CSS draws its characters as dots.
    pub masked: bool,
    pub listed: bool,
    /// The user lists it as not secret.
    pub exempt: bool,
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
/// Some of these have the length and the check digit of a card's number.
#[rustfmt::skip]
const LONG_NUMBERS: &[&str] = &["imei", "iccid", "isbn", "ean", "gtin", "barcode", "serial", "tracking", "shipment", "parcel"];
/// A field that turns each word into a chip is called a token field, and has such a label.
#[rustfmt::skip]
const LISTS_OF_WORDS: &[&str] = &[
    "tag", "tags", "labels", "keyword", "keywords", "category", "categories", "topic", "topics", "recipients", "skills",
];
const CREDENTIAL_HINTS: &[&str] =
    &["key", "code", "auth", "access", "credential", "credentials", "bearer", "api", "bot"];
const CODE_REQUESTS: &[&str] = &["entercode", "enterthecode", "enteryourcode"];
const OTHER_NUMBERS: &[&str] = &["qty", "quantity", "amount", "phone", "tel", "area", "postal", "postcode", "mm", "yy"];
/// Longer text before a field is a paragraph.
const MAX_CAPTION_CHARS: usize = 60;
const MAX_CODE_CAPTION_WORDS: usize = 5;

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

    /// Whether the user's word that it is not secret holds.
    pub fn is_exempt(&self) -> bool {
        let is_declared = ["current-password", "new-password", "cc-number"].iter().any(|token| self.declares(token));
        self.exempt && !(self.listed || self.is_password() || is_declared || is_card_number(&self.value))
    }

    pub fn is_for_webhook(&self) -> bool {
        self.value.contains("://") && self.names().any(|name| has_word(&words(name), &["webhook", "hook"]))
    }

    /// Whether a long number in it is something other than a card's.
    pub fn is_for_other_number(&self) -> bool {
        let words: Vec<String> = self.names().flat_map(|name| words(name)).collect();
        has_word(&words, LONG_NUMBERS) && !has_word(&words, &["card"])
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
            .or_else(|| self.kind_by_announcement())
            .or_else(|| (is_card_number(&self.value) && !self.is_for_other_number()).then_some(Kind::Card))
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
        Some(&self.text_before).filter(|text| self.labels.is_empty() && text.chars().count() <= MAX_CAPTION_CHARS)
    }

    /// All that a person can read on it.
    fn captions(&self) -> impl Iterator<Item = &String> {
        self.labels.iter().chain(&self.hints).chain(self.caption_before())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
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

        let begins_with_digit = self.value.starts_with(|c: char| c.is_ascii_digit());
        let is_telling = |name: &&String| begins_with_digit || !is_bare_card_name(name);

        (identifiers.filter(|name| !labels.contains(&words(name).concat())).filter(is_telling))
            .find_map(|name| asking::by_identifier(name).filter(|_| !self.overrules(name)))
            .or_else(|| {
                self.labels.iter().chain(&self.group).filter(is_telling).find_map(|label| asking::by_label(label))
            })
            .or_else(|| self.hints.iter().filter(is_telling).find_map(|hint| read(self.is_multiline())(hint)))
            .or_else(|| read(self.is_multiline() || has_hint)(self.caption_before().filter(is_telling)?))
            .or_else(|| {
                let is_code = !self.is_multiline() && (is_digits || is_requested()) && names_a_code(self.names());
                (is_code && !self.captions().any(|caption| names_an_ordinary_code(caption))).then_some(Kind::Code)
            })
    }

    /// Whether its label and its value outweigh an id whose only sign of a secret is the word "token" or "pin".
    fn overrules(&self, identifier: &str) -> bool {
        let mut others = words(identifier);
        others.retain(|word| word != "token" && word != "pin");
        let captions: Vec<String> = self.captions().flat_map(|caption| words(caption)).collect();
        let is_hinted = [&others, &captions].iter().any(|words| has_word(words, CREDENTIAL_HINTS));
        if secret_kind(&others.join(" ")).is_some() || is_hinted || !self.captions().any(|text| has_letters(text)) {
            return false;
        }
        // A field that is called nothing else is what it says, in whatever language its label is.
        let is_all_it_says = others.iter().all(|word| word.starts_with(char::is_numeric));
        let is_number = !self.value.is_empty() && self.value.bytes().all(|byte| byte.is_ascii_digit());
        has_word(&captions, LISTS_OF_WORDS) || !(is_all_it_says || is_number || is_opaque(self.value.trim(), 6))
    }
}

/// Whether they speak of a code, and nothing says that it is an ordinary one.
pub(super) fn names_a_code<'a>(names: impl IntoIterator<Item = &'a String>) -> bool {
    let words: Vec<String> = names.into_iter().flat_map(|name| words(name)).collect();
    has_word(&words, &["code"]) && !has_word(&words, ORDINARY_CODES)
}

/// Whether a caption says what the code is of, as "Account code" does, and that is nothing that lets somebody in.
fn names_an_ordinary_code(caption: &str) -> bool {
    let words = words(caption);
    let is_qualified = |pair: &[String]| {
        pair[1] == "code" && !NEUTRAL_WORDS.contains(&pair[0].as_str()) && !pair[0].starts_with(char::is_numeric)
    };
    words.len() <= MAX_CODE_CAPTION_WORDS && words.windows(2).any(is_qualified) && !has_word(&words, SECRET_CODES)
}

/// `XXX` shows a shape, and says nothing.
fn has_letters(text: &str) -> bool {
    text.chars().any(|c| c.is_alphabetic() && !c.eq_ignore_ascii_case(&'x'))
}
