//! Recognises secret fields that have no meaningful name of their own, from their context: a "Value" field beside a
//! "Name" field, a table cell under its header, or a read-only key displayed after a sentence.

use serde::Deserialize;

use super::{
    Field, SecretKind, field_labels,
    field_names::{has_word, is_credential, secret_kind, words},
    word_shapes::{is_distinctive, is_opaque},
};

#[rustfmt::skip]
const NAME_WORDS: &[&str] = &[
    "name", "names", "key", "keys", "k", "header", "variable", "var", "env", "parameter", "param", "property", "attribute",
    "setting", "option", "field", "label", "type", "metakeyinput", "metakeyselect", "nom", "nombre", "clave", "schlüssel", "clé",
];
#[rustfmt::skip]
const VALUE_WORDS: &[&str] = &[
    "value", "values", "val", "v", "content", "contents", "data", "metavalue", "wert", "valeur", "valor", "valore", "waarde",
    "значение", "值", "値",
];
const COMMENT_WORDS: &[&str] = &["comment", "comments", "notes", "expires", "owner", "user", "username"];
/// A text with more words is a title or a sentence, not a setting's name.
const MAX_NAME_WORDS: usize = 6;

/// Another input or select near the field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Neighbour {
    /// The neighbour's name, id, labels, placeholder and column header.
    pub names: Vec<String>,
    /// The neighbour's value. For a select, this is the text of the chosen option.
    pub value: String,
    /// How many levels up the DOM the closest common ancestor is.
    pub distance: u32,
    pub is_after: bool,
}

impl Field {
    /// Returns the kind of secret that the neighbouring "Name" field, a table header or the preceding text indicates.
    pub fn kind_by_surroundings(&self) -> Option<SecretKind> {
        let own: Vec<String> = self.names().chain([&self.column_header]).flat_map(|name| words(name)).collect();
        let captions: Vec<String> =
            self.labels.iter().chain(&self.hints).chain([&self.column_header]).flat_map(|name| words(name)).collect();
        let is_value = has_word(&own, VALUE_WORDS);
        let is_metadata =
            [NAME_WORDS, COMMENT_WORDS, field_labels::METADATA_WORDS].iter().any(|list| has_word(&captions, list));
        if !(self.is_text() || self.is_multiline() || self.kind == "url")
            || (is_metadata && !has_word(&captions, VALUE_WORDS))
        {
            return None;
        }
        let is_generic = is_value || self.labels.is_empty();
        let by_name = |name: &str| {
            // The name may instead be the title of an article or a ticket that mentions a password.
            let is_title = name.contains(' ') && secret_kind(name).is_some() && field_labels::by_prose(name).is_none();
            let is_secret = words(name).len() <= MAX_NAME_WORDS && !is_title && is_credential(name, &self.value);
            is_secret.then(|| secret_kind(name).unwrap_or(SecretKind::Password))
        };
        let is_setting = |name: &str| name.contains(['_', '-']) || !name.contains(char::is_lowercase);
        let beside = self.names_beside(is_value).into_iter();
        let beside = beside.filter(|name| is_value || captions.is_empty() || (is_generic && is_setting(name)));
        let before = [&self.row_header, &self.text_before].into_iter().filter(|_| is_generic).map(String::as_str);
        beside.chain([self.column_header.as_str()]).chain(before).find_map(by_name)
    }

    /// Returns the values of the closest neighbours that hold a name. In a flat grid all are equally close, and those
    /// before the field win. There may be several, since one can be a select for the setting's type.
    fn names_beside(&self, is_value: bool) -> Vec<&str> {
        let is_for_name = |neighbour: &&Neighbour| {
            let names: Vec<String> = neighbour.names.iter().flat_map(|name| words(name)).collect();
            let is_adjacent = !neighbour.is_after && neighbour.distance <= 2;
            !has_word(&names, VALUE_WORDS)
                && (has_word(&names, NAME_WORDS)
                    || (is_adjacent && (is_value || names.iter().all(|word| word.len() <= 2))))
        };
        // Stop at another value field, since the names before it belong to that one.
        let holds_a_value =
            |neighbour: &&Neighbour| neighbour.names.iter().any(|name| has_word(&words(name), VALUE_WORDS));
        let before =
            || self.neighbours.iter().filter(|neighbour| !neighbour.is_after).take_while(|one| !holds_a_value(one));
        let candidates =
            || before().chain(self.neighbours.iter().filter(|neighbour| neighbour.is_after)).filter(is_for_name);
        let closest = candidates().map(|neighbour| (neighbour.distance, neighbour.is_after)).min();
        let names = candidates().filter(|neighbour| Some((neighbour.distance, neighbour.is_after)) == closest);
        names.map(|neighbour| neighbour.value.trim()).collect()
    }

    /// Returns the kind of secret that a read-only field displays for copying, judging by its label or the text before
    /// it.
    pub(super) fn kind_by_announcement(&self) -> Option<SecretKind> {
        let value = self.value.trim();
        if !self.read_only || !(is_opaque(value, 8) || is_distinctive(value)) || self.names_an_identifier() {
            return None;
        }
        let texts = || self.labels.iter().chain([&self.text_before]);
        let names_a_key = || {
            texts()
                .map(|text| words(text))
                .any(|words| has_word(&words, &["key", "credential"]) && !has_word(&words, &["public"]))
        };
        texts().find_map(|text| secret_kind(text)).or_else(|| names_a_key().then_some(SecretKind::Password))
    }

    /// Whether the caption names an identifier or metadata. "Client ID" is often in the same panel as "Client secret".
    fn names_an_identifier(&self) -> bool {
        let last_word = |text: &String| words(text).pop().unwrap_or_default();
        let caption = self.labels.first().unwrap_or(&self.text_before);
        ["id", "fingerprint"].contains(&last_word(caption).as_str())
            || field_labels::METADATA_WORDS.contains(&last_word(caption).as_str())
    }
}
