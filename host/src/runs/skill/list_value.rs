//! The text of a list parameter, which holds a value for each row of a loop.

use super::plan::SEPARATOR;

/// A text of several lines has a value on each, so that a value can contain a semicolon. Any other text has its values
/// between semicolons. Blank values at the end are left out.
pub fn split(text: &str) -> Vec<&str> {
    let separator = if text.contains(['\n', '\r']) { &['\n', '\r'][..] } else { &[';'] };
    let pieces = text.split("\r\n").flat_map(|piece| piece.split(separator));
    let mut values: Vec<_> = pieces.map(str::trim).collect();
    while values.pop_if(|last| last.is_empty()).is_some() {}
    values
}

/// Whether the text is one value and nothing else, as opposed to a list whose other places are blank.
pub fn is_single(text: &str) -> bool {
    let separator = if text.contains(['\n', '\r']) { '\n' } else { ';' };
    split(text).len() == 1 && text.matches(separator).count() <= usize::from(separator == '\n')
}

/// The text that [`split`] takes apart into these values, none of which may have a line break.
pub fn join<T: AsRef<str>>(values: &[T]) -> String {
    let values: Vec<_> = values.iter().map(AsRef::as_ref).collect();
    if values.iter().any(|value| value.contains(';')) { values.join("\n") + "\n" } else { values.join(SEPARATOR) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_has_its_values_between_semicolons_or_on_lines() {
        for (text, values) in [
            ("A; B;C ;", &["A", "B", "C"][..]),
            ("Salt; pepper\r\nOil\r\n\r\n", &["Salt; pepper", "Oil"]),
            ("5; ; 7", &["5", "", "7"]),
            ("A, B", &["A, B"]),
            (" ", &[]),
        ] {
            assert_eq!(split(text), values, "{text:?}");
            assert_eq!(split(&join(values)), values, "{text:?}");
        }
        assert_eq!(split(&join(&["Salt; pepper"])), ["Salt; pepper"]);
    }
}
