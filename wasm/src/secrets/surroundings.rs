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
            // It may also be the title of an article or a ticket that mentions a password.
            let is_title = name.contains(' ') && secret_kind(name).is_some() && asking::by_prose(name).is_none();
            let is_secret = words(name).len() <= MAX_NAME_WORDS && !is_title && is_credential(name, &self.value);
            is_secret.then(|| secret_kind(name).unwrap_or(Kind::Password))
        };
        let is_setting = |name: &str| name.contains(['_', '-']) || !name.contains(char::is_lowercase);
        let beside = self.names_beside(is_value).into_iter();
        let beside = beside.filter(|name| is_value || captions.is_empty() || (says_nothing && is_setting(name)));
        let before = [&self.row_header, &self.text_before].into_iter().filter(|_| says_nothing).map(String::as_str);
        beside.chain([self.column_header.as_str()]).chain(before).find_map(by_name)
    }

    /// What the closest fields for a name hold. In a flat grid all are as close, and those before count. One of them may
    /// be a list for the entry's type.
    fn names_beside(&self, is_value: bool) -> Vec<&str> {
        let is_for_name = |neighbour: &&Neighbour| {
            let names: Vec<String> = neighbour.names.iter().flat_map(|name| words(name)).collect();
            let is_adjacent = !neighbour.is_after && neighbour.distance <= 2;
            !has_word(&names, VALUE_WORDS)
                && (has_word(&names, NAME_WORDS)
                    || (is_adjacent && (is_value || names.iter().all(|word| word.len() <= 2))))
        };
        // What stands before another value belongs to that.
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
