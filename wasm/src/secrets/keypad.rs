//! Tells an on-screen keypad for entering a secret from a calculator, a calendar or a rating scale.

use serde::Deserialize;

use super::{SecretKind, field::names_a_code, field_labels};

const LETTERS: usize = 26;

/// A group of ten or more elements that each show one character.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Keypad {
    pub node: u32,
    pub keys: String,
    /// The labels of the keypad and its ancestors, and the text before them.
    pub labels: Vec<String>,
    pub headings: Vec<String>,
    /// The ids and classes of the keypad and its ancestors, and the names of the hidden inputs in its form.
    pub identifiers: Vec<String>,
    /// The node ids of the fields in the same document.
    pub fields: Vec<u32>,
}

impl Keypad {
    /// Returns the kind of secret that the keypad enters. `field_kind` is the kind of a secret field in the same
    /// document, if there is one.
    pub fn secret_kind(&self, field_kind: Option<SecretKind>) -> Option<SecretKind> {
        let has_all_keys = ('0'..='9').all(|digit| self.keys.contains(digit))
            || self.keys.chars().filter(|key| key.is_alphabetic()).count() >= LETTERS;
        // Most forms have a hidden token, so that word says nothing about the keypad.
        let identifiers = self.identifiers.iter().filter(|name| !name.to_lowercase().contains("token"));
        field_kind
            .or_else(|| self.labels.iter().chain(&self.headings).find_map(|label| field_labels::by_label(label)))
            .or_else(|| identifiers.into_iter().find_map(|name| field_labels::by_identifier(name)))
            .or_else(|| (names_a_code(&self.labels) || names_a_code(&self.headings)).then_some(SecretKind::Code))
            .filter(|_| has_all_keys)
    }
}
