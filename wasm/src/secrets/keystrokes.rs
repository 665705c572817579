//! Single keys of a secret, which a page logs or sends one by one as they are pressed.

use std::ops::Range;

use super::{
    encodings::View,
    names::{has_word, words},
    search::QUANTITIES,
};

/// What stands before a key: the start of a value, or of a `KeyboardEvent.code`.
const OPENINGS: &[&str] = &[" ", "=", "\"", "'", ":", "Key", "Digit", "Numpad"];

/// Where a character of `typed` stands alone in `text`, as a value or a word.
pub fn find(text: &str, typed: &str) -> Vec<Range<usize>> {
    let typed = typed.to_lowercase();
    let mut found = Vec::new();
    for view in if typed.is_empty() { Vec::new() } else { View::all(text) } {
        let Ok(plain) = str::from_utf8(&view.bytes) else { continue };
        let keys = plain.char_indices().filter(|(_, c)| c.to_lowercase().all(|c| c != ' ' && typed.contains(c)));
        let places = keys.map(|(start, c)| start..start + c.len_utf8());
        found.extend(
            places.filter(|key| stands_alone(&plain[..key.start], &plain[key.end..])).map(|key| view.origin(key)),
        );
    }
    // Bare quotation marks that come in pairs are syntax. One that was typed is escaped between them.
    let are_paired = text.matches('"').count() > 1;
    found.retain(|key| !(are_paired && &text[key.clone()] == "\""));
    found
}

fn stands_alone(before: &str, after: &str) -> bool {
    let opens = before.is_empty() || OPENINGS.iter().any(|opening| before.ends_with(opening));
    let closes = after.is_empty() || (after.starts_with([' ', '&', '"', '\'', ',', '}']) && !after.starts_with("\":"));
    let is_quantity = || {
        let last_word = words(&before[before.floor_char_boundary(before.len().saturating_sub(24))..]).pop();
        has_word(last_word.as_slice(), QUANTITIES)
    };
    // Between two quotation marks of JSON there may be a comma or a colon that is no string.
    let is_syntax =
        before.strip_suffix('"').is_some_and(|rest| !rest.is_empty() && !rest.ends_with([':', ' ', '[', ',', '=']));
    opens && closes && !is_syntax && !is_quantity()
}
