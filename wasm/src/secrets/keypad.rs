//! Telling a keypad for a secret from a calculator, a calendar or a scale.

use serde::Deserialize;

use super::{Kind, asking, field::names_a_code};

const LETTERS: usize = 26;

/// Ten or more elements that stand together and show one character each.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Keypad {
    pub node: u32,
    pub keys: String,
    /// The labels of it and of what is around it, and the text before those.
    pub labels: Vec<String>,
    pub headings: Vec<String>,
    /// Their ids and classes, and the names of the hidden inputs in its form.
    pub identifiers: Vec<String>,
    /// The fields that are in the document.
    pub fields: Vec<u32>,
}

impl Keypad {
    /// `of_field` is the kind of a secret field in its document, if there is one.
    pub fn secret_kind(&self, of_field: Option<Kind>) -> Option<Kind> {
        let has_all_keys = ('0'..='9').all(|digit| self.keys.contains(digit))
            || self.keys.chars().filter(|key| key.is_alphabetic()).count() >= LETTERS;
        // Most forms have a hidden token.
        let identifiers = self.identifiers.iter().filter(|name| !name.to_lowercase().contains("token"));
        of_field
            .or_else(|| self.labels.iter().chain(&self.headings).find_map(|label| asking::by_label(label)))
            .or_else(|| identifiers.into_iter().find_map(|name| asking::by_identifier(name)))
            .or_else(|| (names_a_code(&self.labels) || names_a_code(&self.headings)).then_some(Kind::Code))
            .filter(|_| has_all_keys)
    }
}
