//! Judging from its new value whether a field took the text that was typed into it.

use super::answers::ReadBack;

impl ReadBack {
    /// True if nothing happened. A field that builds its value from key events ignores text that is inserted at once.
    pub fn has_ignored(&self, before: &str, wanted: &str) -> bool {
        !self.had_input && !self.has_moved_on && self.value == before && self.value != wanted
    }

    /// True if the field kept its old value or became empty, and the page did nothing else with the text.
    pub fn has_rejected(&self, before: &str, wanted: &str) -> bool {
        without_formatting(&self.value) != without_formatting(wanted)
            && (self.value == before || self.value.is_empty())
            && !self.has_moved_on
    }

    pub fn differs_from(&self, wanted: &str) -> bool {
        self.value.split_whitespace().ne(wanted.split_whitespace())
    }
}

/// An input mask adds spaces and brackets, and a rich text editor adds line breaks.
fn without_formatting(text: &str) -> String {
    text.chars().filter(|&c| c.is_alphanumeric() || c == '.').flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_judged_by_what_it_held_and_holds() {
        for (before, wanted, value, had_input, has_moved_on, judgement) in [
            ("", "tea", "tea", true, false, ""),
            ("tea", "tea", "tea", false, false, ""),
            ("", "a\nb", "a\n\nb\n", true, false, ""),
            ("(555) 12", "55512", "(555) 12", true, false, "differs"),
            ("", "abcdef", "abc", true, false, "differs"),
            ("", "tag", "", true, true, "differs"),
            ("7", "seven", "", true, false, "rejected differs"),
            ("15", "1.5", "15", true, false, "rejected differs"),
            ("", "tea", "", false, false, "ignored rejected differs"),
        ] {
            let read = ReadBack { value: value.into(), had_input, has_moved_on };
            let found = [
                read.has_ignored(before, wanted).then_some("ignored"),
                read.has_rejected(before, wanted).then_some("rejected"),
                read.differs_from(wanted).then_some("differs"),
            ];
            assert_eq!(found.into_iter().flatten().collect::<Vec<_>>().join(" "), judgement, "{wanted} gave {value}");
        }
    }
}
