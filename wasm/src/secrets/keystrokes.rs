//! Finds single characters of a secret, which a page may log or send one by one as the keys are pressed.

use std::ops::Range;

use super::{
    encodings::UnescapedView,
    field_names::{has_word, words},
    known_search::QUANTITIES,
};

/// Text that may precede a key: the start of a value, or the prefix of a `KeyboardEvent.code`.
const OPENINGS: &[&str] = &[" ", "=", "\"", "'", ":", "Key", "Digit", "Numpad"];

/// Finds each character of `typed` that stands alone in `text`, as a value or as a word.
pub fn find(text: &str, typed: &str) -> Vec<Range<usize>> {
    let typed = typed.to_lowercase();
    let mut found = Vec::new();
    for view in if typed.is_empty() { Vec::new() } else { UnescapedView::all(text) } {
        let Ok(plain) = str::from_utf8(&view.bytes) else { continue };
        let keys = plain.char_indices().filter(|(_, c)| c.to_lowercase().all(|c| c != ' ' && typed.contains(c)));
        let places = keys.map(|(start, c)| start..start + c.len_utf8());
        found.extend(
            places.filter(|key| stands_alone(&plain[..key.start], &plain[key.end..])).map(|key| view.origin(key)),
        );
    }
    // Unescaped quotation marks that come in pairs are syntax. A typed one would be escaped.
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
    // In JSON, the comma or colon between two strings also lies between quotation marks, and is not a key.
    let is_syntax =
        before.strip_suffix('"').is_some_and(|rest| !rest.is_empty() && !rest.ends_with([':', ' ', '[', ',', '=']));
    opens && closes && !is_syntax && !is_quantity()
}
