//! Extracts credentials from a longer text, so that they are also redacted when they appear later without a name.

use super::{
    named_values, token_shapes, urls,
    word_shapes::{is_distinctive, is_grouped_code, is_wordy},
};

/// Limits the credentials taken from one text, so that a page full of signed links cannot evict the session cookie from
/// the known values.
const MAX_PER_TEXT: usize = 32;
const MAX_BYTES: usize = 4096;

/// Returns the credentials in a body, a URL or a console line.
pub fn in_traffic(text: &str) -> Vec<String> {
    let named = named_values::credentials(text).into_iter().filter(|credential| credential.is_certain);
    collect_distinct(named.map(|credential| credential.value), is_distinctive)
}

/// Returns the credentials in text that the user typed or pasted. Such text is not a page's template or source code, so
/// the rules are less strict than in [`in_traffic`].
pub fn in_field(text: &str) -> Vec<String> {
    let named = named_values::credentials(text).into_iter();
    let named = named.filter(|credential| credential.is_certain || is_distinctive(&credential.value));
    let keys = token_shapes::find_keys(text).into_iter().map(|range| &text[range]);
    let in_addresses = text.split_whitespace().filter(|word| word.contains("://")).flat_map(urls::keys);
    let in_addresses = in_addresses.filter(|key| is_distinctive(key) && !token_shapes::is_uuid(key));
    let values = named.map(|credential| credential.value).chain(keys.chain(in_addresses).map(str::to_owned));
    collect_distinct(values, |value| {
        is_distinctive(value)
            || (value.len() >= 8 && !value.contains(' ') && !is_wordy(value) && !value.contains(['$', '{', '<']))
    })
}

/// Returns the key at the end of a webhook URL. Anyone who has the key can post, whatever the rest of the path says.
pub fn in_webhook(address: &str) -> Option<&str> {
    let (origin, path, _) = urls::split(address.trim());
    path.rsplit('/').take(2).find(|segment| !origin.is_empty() && segment.len() >= 12 && is_distinctive(segment))
}

fn collect_distinct(values: impl Iterator<Item = String>, should_keep: impl Fn(&str) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for value in values {
        let value = without_scheme(&value);
        if found.len() < MAX_PER_TEXT
            && value.len() <= MAX_BYTES
            && should_keep(value)
            && !found.iter().any(|known| known == value)
        {
            found.push(value.to_owned());
            found.extend(ungrouped(value));
        }
    }
    found
}

/// Strips an authorization scheme such as `Bearer ` from a token.
pub fn without_scheme(value: &str) -> &str {
    let is_scheme = |word: &str| ["bearer", "basic", "token", "apikey"].contains(&word.to_ascii_lowercase().as_str());
    value.split_once(' ').filter(|(scheme, _)| is_scheme(scheme)).map_or(value, |(_, token)| token)
}

/// Removes the separators from a code that is shown in groups, since pages often send it that way.
pub fn ungrouped(value: &str) -> Option<String> {
    (is_grouped_code(value) && value.contains(char::is_alphabetic)).then(|| value.replace([' ', '-'], ""))
}
