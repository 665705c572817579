//! Works out the edit that turned one text into another, and where that edit goes in a text that has changed since.

use std::ops::Range;

use tabtrace_schema::evidence::{Edit, EditKind};

/// How much of the text on either side is kept to find the place of an insertion.
const ANCHOR_CHARS: usize = 40;

pub fn kind_of(before: &str, after: &str) -> EditKind {
    between(before, after).0.kind
}

/// Returns the edit, and the text that it typed. Only whole words count as kept, so changing "10" to "15" replaces it.
pub fn between(before: &str, after: &str) -> (Edit, String) {
    let same = |(a, b): &(char, char)| a == b;
    let mut head: usize = before.chars().zip(after.chars()).take_while(same).map(|(c, _)| c.len_utf8()).sum();
    while is_in_word(before, head) || is_in_word(after, head) {
        head = before.floor_char_boundary(head - 1);
    }
    let ends = before[head..].chars().rev().zip(after[head..].chars().rev());
    let mut tail: usize = ends.take_while(same).map(|(c, _)| c.len_utf8()).sum();
    while tail > 0 && (is_in_word(before, before.len() - tail) || is_in_word(after, after.len() - tail)) {
        tail = before.len() - before.ceil_char_boundary(before.len() - tail + 1);
    }
    let (lead, rest) = (&before[..head], &before[before.len() - tail..]);
    let (removed, typed) = (&before[head..before.len() - tail], &after[head..after.len() - tail]);
    let of_kind = |kind| Edit { kind, ..Edit::default() };
    let keeps_words = [lead, rest].iter().any(|kept| kept.contains(char::is_alphanumeric));
    // In a short value, such as a title or an amount, a changed word makes it another value.
    let is_document = before.contains('\n') || before.chars().count() > 2 * ANCHOR_CHARS;
    match () {
        () if !keeps_words || (!removed.trim().is_empty() && !is_document) => {
            (of_kind(EditKind::Replace), after.into())
        }
        () if removed.is_empty() && rest.is_empty() => (of_kind(EditKind::Append), typed.into()),
        () if removed.is_empty() && lead.is_empty() => (of_kind(EditKind::Prepend), typed.into()),
        () => {
            let start = lead.char_indices().rev().nth(ANCHOR_CHARS - 1).map_or(0, |(at, _)| at);
            let (after, before) = (lead[start..].into(), rest.chars().take(ANCHOR_CHARS).collect());
            (Edit { kind: EditKind::Insert, removed: removed.into(), after, before }, typed.into())
        }
    }
}

fn is_in_word(text: &str, at: usize) -> bool {
    text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric)
}

/// The range of `current` that the typed text takes the place of. Returns `None` if the text around an insertion is
/// gone, or is there more than once.
pub fn place_in(edit: &Edit, current: &str) -> Option<Range<usize>> {
    let between = |after: &str, before: &str| {
        let needle = [after, &edit.removed, before].concat();
        let is_between_words = |at: &usize| !is_in_word(current, *at) && !is_in_word(current, at + edit.removed.len());
        let mut starts = current.match_indices(&needle).map(|(at, _)| at + after.len()).filter(is_between_words);
        let start = starts.next().filter(|_| !needle.trim().is_empty() && starts.next().is_none())?;
        Some(start..start + edit.removed.len())
    };
    match edit.kind {
        EditKind::Replace => Some(0..current.len()),
        EditKind::Append | EditKind::AtCaret => Some(current.len()..current.len()),
        EditKind::Prepend => Some(0..0),
        EditKind::Insert if edit.removed.is_empty() && edit.before.trim().is_empty() => {
            let end = current.strip_suffix(&edit.before).unwrap_or(current).len();
            Some(end..end)
        }
        EditKind::Insert => between(&edit.after, &edit.before)
            .or_else(|| between(&edit.after, "").filter(|_| !edit.after.trim().is_empty()))
            .or_else(|| between("", &edit.before).filter(|_| !edit.before.trim().is_empty())),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn apply(before: &str, after: &str, current: &str) -> Option<String> {
        let (edit, typed) = between(before, after);
        let place = place_in(&edit, current)?;
        Some([&current[..place.start], &typed, &current[place.end..]].concat())
    }

    #[test]
    fn an_edit_keeps_what_was_written_since() {
        for (before, after, current, expected) in [
            ("Paper.", "Paper. Toner.", "Paper. Keys.", Some("Paper. Keys. Toner.")),
            ("Paper", "Old: Paper", "Ink", Some("Old: Ink")),
            ("a\nb\n", "a\nb\nc", "a\nb\nz\n", Some("a\nb\nz\nc")),
            ("a\nb\n", "a\nb\nc\n", "z\n", Some("z\nc\n")),
            ("one\ntwo\nsix", "one\ntwo too\nsix", "zero\none\ntwo\nsix\nten", Some("zero\none\ntwo too\nsix\nten")),
            ("port 80\nhost a", "port 81\nhost a", "user b\nport 80\nhost c", Some("user b\nport 81\nhost c")),
            ("port 80\nhost a", "port 81\nhost a", "user b", None),
            ("port 80\nhost a", "port 81\nhost a", "port 8080\nhost a", None),
            ("port 80\nhost a", "port 81\nhost a", "timeout 80", None),
            ("10", "15", "30", Some("15")),
            ("1", "15", "30", Some("15")),
            ("Harbour walk", "Harbour run", "Night trains", Some("Harbour run")),
        ] {
            assert_eq!(apply(before, after, current).as_deref(), expected, "{before:?} to {after:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_edit_of_an_unchanged_text_gives_the_recorded_result(before in "[aé \n.]{0,10}", after in "[aé \n.]{0,10}") {
            prop_assert_eq!(apply(&before, &after, &before), Some(after));
        }
    }
}
