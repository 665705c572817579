//! Telling a secret field from an ordinary one.

use serde::{Deserialize, Serialize};

use super::{
    names::{has_word, secret_kind, words},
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
    /// Its name, id and test id.
    pub identifiers: Vec<String>,
    /// Its labels, placeholder and title.
    pub labels: Vec<String>,
    pub value: String,
    pub max_length: Option<u32>,
    pub was_password: bool,
    /// CSS draws its characters as dots.
    pub masked: bool,
    pub listed: bool,
    /// The values of the row of short boxes of which this is one, as for a code with a box for each digit.
    pub row: Vec<String>,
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
const ORDINARY_TYPES: &[&str] = &["search", "email", "date", "month", "range", "color", "select"];
const ORDINARY_CODES: &[&str] =
    &["zip", "post", "postal", "country", "area", "promo", "coupon", "discount", "product", "item", "sort", "tax"];

impl Field {
    pub fn is_multiline(&self) -> bool {
        matches!(self.kind.as_str(), "textarea" | "editor")
    }

    pub fn secret_kind(&self) -> Option<Kind> {
        let declared = self.autocomplete.to_ascii_lowercase();
        let declares = |token: &str| declared.split_whitespace().any(|declared| declared == token);
        let is_password = self.was_password || self.masked || self.kind.eq_ignore_ascii_case("password");
        let is_ordinary = ORDINARY_AUTOCOMPLETE.iter().any(|token| declares(token))
            || ORDINARY_TYPES.contains(&self.kind.as_str())
            || self.labels.iter().any(|label| words(label).first().is_some_and(|word| word == "search"));

        let by_autocomplete = AUTOCOMPLETE.iter().find(|(token, _)| declares(token)).map(|(_, kind)| *kind);
        by_autocomplete
            .or_else(|| if is_ordinary { None } else { self.kind_by_name() })
            .or_else(|| is_password.then_some(Kind::Password))
            .or_else(|| self.kind_by_shape())
            .or_else(|| self.listed.then_some(Kind::Listed))
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.identifiers.iter().chain(&self.labels)
    }

    fn kind_by_name(&self) -> Option<Kind> {
        self.names().find_map(|name| secret_kind(name)).or_else(|| {
            // A bare "code" is a one-time code if it is made of digits and nothing says what else it would be.
            let words: Vec<String> = self.names().flat_map(|name| words(name)).collect();
            let digits = self.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ');
            (digits && !self.is_multiline() && has_word(&words, &["code"]) && !has_word(&words, ORDINARY_CODES))
                .then_some(Kind::Code)
        })
    }

    fn kind_by_shape(&self) -> Option<Kind> {
        match (self.max_length, self.row.len()) {
            (Some(1), 4..) => Some(Kind::Code),
            (Some(4), 4) => Some(Kind::Card),
            _ => is_card_number(&self.value).then_some(Kind::Card),
        }
    }
}
