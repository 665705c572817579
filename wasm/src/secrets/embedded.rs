//! The credentials inside a longer text that are worth recognising when they turn up again with no name beside them.

use super::{
    labelled,
    shapes::{is_distinctive, is_grouped_code, is_wordy},
    tokens, urls,
};

/// A page full of signed links must not push a session's cookie out of what is known.
const MAX_IN_A_TEXT: usize = 32;
const MAX_BYTES: usize = 4096;

/// Those in a body, an address or a console line.
pub fn in_traffic(text: &str) -> Vec<String> {
    let named = labelled::credentials(text).into_iter().filter(|credential| credential.is_certain);
    finish(named.map(|credential| credential.value), is_distinctive)
}

/// Those in what a person has typed or pasted. That is sure to be no template or source code, so less is doubted.
pub fn in_field(text: &str) -> Vec<String> {
    let named = labelled::credentials(text).into_iter();
    let named = named.filter(|credential| credential.is_certain || is_distinctive(&credential.value));
    let keys = tokens::find_keys(text).into_iter().map(|range| &text[range]);
    let in_addresses = text.split_whitespace().filter(|word| word.contains("://")).flat_map(urls::keys);
    let in_addresses = in_addresses.filter(|key| is_distinctive(key) && !tokens::is_uuid(key));
    let values = named.map(|credential| credential.value).chain(keys.chain(in_addresses).map(str::to_owned));
    finish(values, |value| {
        is_distinctive(value)
            || (value.len() >= 8 && !value.contains(' ') && !is_wordy(value) && !value.contains(['$', '{', '<']))
    })
}

/// The end of a webhook's address, which lets anybody post to it whatever the words before it are.
pub fn in_webhook(address: &str) -> Option<&str> {
    let (origin, path, _) = urls::split(address.trim());
    path.rsplit('/').take(2).find(|segment| !origin.is_empty() && segment.len() >= 12 && is_distinctive(segment))
}

fn finish(values: impl Iterator<Item = String>, is_worth_it: impl Fn(&str) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    for value in values {
        let value = without_scheme(&value);
        if found.len() < MAX_IN_A_TEXT
            && value.len() <= MAX_BYTES
            && is_worth_it(value)
            && !found.iter().any(|known| known == value)
        {
            found.push(value.to_owned());
            found.extend(ungrouped(value));
        }
    }
    found
}

/// The token of `Bearer …` and its like.
pub fn without_scheme(value: &str) -> &str {
    let is_scheme = |word: &str| ["bearer", "basic", "token", "apikey"].contains(&word.to_ascii_lowercase().as_str());
    value.split_once(' ').filter(|(scheme, _)| is_scheme(scheme)).map_or(value, |(_, token)| token)
}

/// A code that is shown in groups is often sent without the gaps.
pub fn ungrouped(value: &str) -> Option<String> {
    (is_grouped_code(value) && value.contains(char::is_alphabetic)).then(|| value.replace([' ', '-'], ""))
}
