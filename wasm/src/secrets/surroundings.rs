//! Fields that say nothing of what they hold, and are named by what stands around them: the Value beside a Name, a cell
//! under its headers, a key that is displayed after a sentence.

use serde::Deserialize;

use super::{
    Field, Kind, asking,
    names::{has_word, is_credential, secret_kind, words},
    shapes::{is_distinctive, is_opaque},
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
/// A longer text is a title or a sentence, and no setting's name.
const MAX_NAME_WORDS: usize = 6;

/// Another field, or a list, close to this one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Neighbour {
    /// Its name, id, labels, placeholder and column header.
    pub names: Vec<String>,
    /// What it holds; of a list, the text of what is chosen.
    pub value: String,
    /// How many elements up the two have a common ancestor.
    pub distance: u32,
    pub is_after: bool,
}

impl Field {
    /// The kind of secret that the Name field beside it, or a header, says that it holds.
    pub fn kind_by_surroundings(&self) -> Option<Kind> {
        let own: Vec<String> = self.names().chain([&self.column_header]).flat_map(|name| words(name)).collect();
        let captions: Vec<String> =
            self.labels.iter().chain(&self.hints).chain([&self.column_header]).flat_map(|name| words(name)).collect();
        let is_value = has_word(&own, VALUE_WORDS);
        let is_about = [NAME_WORDS, COMMENT_WORDS, asking::ABOUT].iter().any(|list| has_word(&captions, list));
        if !(self.is_text() || self.is_multiline() || self.kind == "url")
            || (is_about && !has_word(&captions, VALUE_WORDS))
        {
            return None;
        }
        let says_nothing = is_value || self.labels.is_empty();
        let by_name = |name: &str| {
            let is_secret = words(name).len() <= MAX_NAME_WORDS && is_credential(name, &self.value);
            is_secret.then(|| secret_kind(name).unwrap_or(Kind::Password))
        };
        // A row may also be an article or a ticket whose title mentions a password.
        let by_header =
            |header: &str| by_name(header).filter(|_| !header.contains(' ') || asking::by_prose(header).is_some());
        let name = self.name_beside(is_value).filter(|_| is_value || captions.is_empty());
        (name.and_then(by_name)).or_else(|| by_header(&self.column_header)).or_else(|| {
            [&self.row_header, &self.text_before].into_iter().filter(|_| says_nothing).find_map(|text| by_header(text))
        })
    }

    /// What the closest field for a name holds. In a flat grid all are as close, and the one before counts.
    fn name_beside(&self, is_value: bool) -> Option<&str> {
        let is_for_name = |neighbour: &&Neighbour| {
            let names: Vec<String> = neighbour.names.iter().flat_map(|name| words(name)).collect();
            let is_adjacent = !neighbour.is_after && neighbour.distance <= 2;
            !has_word(&names, VALUE_WORDS)
                && (has_word(&names, NAME_WORDS)
                    || (is_adjacent && (is_value || names.iter().all(|word| word.len() <= 2))))
        };
        let candidates = || self.neighbours.iter().filter(is_for_name);
        let closest = candidates().map(|neighbour| (neighbour.distance, neighbour.is_after)).min()?;
        // A list for the type may stand between the name and the value.
        let names = candidates().filter(|neighbour| (neighbour.distance, neighbour.is_after) == closest);
        let names = names.map(|neighbour| neighbour.value.trim());
        names.into_iter().find(|name| is_credential(name, &self.value))
    }

    /// The kind of secret that a field displays for copying, by any sentence before it.
    pub(super) fn kind_by_announcement(&self) -> Option<Kind> {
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
        texts().find_map(|text| secret_kind(text)).or_else(|| names_a_key().then_some(Kind::Password))
    }

    /// "Client ID" stands in the same panel as "Client secret".
    fn names_an_identifier(&self) -> bool {
        let last_word = |text: &String| words(text).pop().unwrap_or_default();
        let caption = self.labels.first().unwrap_or(&self.text_before);
        ["id", "fingerprint"].contains(&last_word(caption).as_str())
            || asking::ABOUT.contains(&last_word(caption).as_str())
    }
}
