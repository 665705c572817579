//! Templates, in which `{{name}}` stands for a parameter, and helpers that compare texts word by word.

use std::ops::Range;

pub fn placeholder(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.len() <= 40
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn places(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices("}}").filter_map(|(end, _)| {
        let start = text[..end].rfind("{{")?;
        Some((start..end + 2, &text[start + 2..end])).filter(|(_, name)| is_name(name))
    })
}

pub fn names(text: &str) -> Vec<String> {
    places(text).map(|(_, name)| name.to_owned()).collect()
}

pub fn has_param(text: &str) -> bool {
    places(text).next().is_some()
}

/// Fills in the placeholders in one pass, so that a value which looks like a placeholder is left alone. A placeholder
/// with no value is kept.
pub fn fill(text: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    let (mut filled, mut done) = (String::new(), 0);
    for (place, value) in places(text).filter_map(|(place, name)| Some((place, value_of(name)?))) {
        filled.extend([&text[done..place.start], &value]);
        done = place.end;
    }
    filled + &text[done..]
}

/// The part of `text` that stands where `pattern` has the placeholder of `name`. The pattern covers the whole text, and a
/// `*` in it matches anything. `fill` fills in its other placeholders.
pub fn extract(pattern: &str, name: &str, text: &str, fill: impl Fn(&str) -> String) -> Option<String> {
    let (before, after) = pattern.split_once(&placeholder(name))?;
    let literal = |part: &str| regex_lite::escape(&fill(part)).split(' ').collect::<Vec<_>>().join(r"\s+");
    let expression = |side: &str| side.split('*').map(literal).collect::<Vec<_>>().join(".*?");
    let whole = regex_lite::Regex::new(&format!("(?s)^{}(.+?){}$", expression(before), expression(after))).ok()?;
    Some(whole.captures(text.trim())?[1].trim().to_owned())
}

/// Escapes page text, so that it cannot contain a placeholder.
pub fn escape_placeholders(text: &str) -> String {
    text.replace("{{", "{ {").replace("{{", "{ {")
}

/// Replaces `old` with `new` wherever it occurs as whole words outside placeholders, ignoring case. Returns `None` if
/// it does not occur.
pub fn replace_words(text: &str, old: &str, new: &str) -> Option<String> {
    let (lower, old) = (text.to_ascii_lowercase(), old.to_ascii_lowercase());
    let taken: Vec<_> = places(text).map(|(place, _)| place).collect();
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, found) in lower.match_indices(&old).filter(|_| !old.is_empty()) {
        let end = start + found.len();
        let is_inside =
            text[..start].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
        if !is_inside && taken.iter().all(|place| place.end <= start || end <= place.start) {
            replaced.extend([&text[done..start], new]);
            done = end;
        }
    }
    (done > 0).then(|| replaced + &text[done..])
}

/// The words of a text, in lower case.
pub fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Whether two texts are equal, ignoring case, spaces and punctuation.
pub fn is_same(a: &str, b: &str) -> bool {
    a == b || (words(a) == words(b) && !words(a).is_empty())
}

pub fn has_phrase(text: &str, phrases: &[&str]) -> bool {
    let text = format!(" {} ", words(text).join(" "));
    phrases.iter().any(|phrase| text.contains(&format!(" {phrase} ")))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_value_is_extracted_from_the_text_around_it() {
        for (pattern, text, value) in [
            ("{{x}}", " Two\nlines ", Some("Two\nlines")),
            ("Order {{x}} of {{who}} was placed*", "Order  A-17 of K. (Lee) was placed at 9.", Some("A-17")),
            ("*: {{x}}", "Bug #1 (New): Oven: too hot", Some("Oven: too hot")),
            ("{{x}} (*", "scanners (3 of 5)", Some("scanners")),
            ("Order {{x}} was placed", "Order 17 was cancelled", None),
        ] {
            let filled = |part: &str| fill(part, |_| Some("K. (Lee)".into()));
            assert_eq!(extract(pattern, "x", text, filled).as_deref(), value, "{pattern}");
        }
    }

    #[test]
    fn only_whole_words_outside_placeholders_are_replaced() {
        let replaced = replace_words("{{oslo}}: OSLO, Oslofjord, “Oslo”", "Oslo", "{{to}}");
        assert_eq!(replaced.as_deref(), Some("{{oslo}}: {{to}}, Oslofjord, “{{to}}”"));
        assert_eq!(replace_words("Oslofjord", "Oslo", ""), None);
    }

    #[test]
    fn a_value_is_never_read_as_a_placeholder() {
        let value_of = |name: &str| (name != "pin").then(|| "{{b}}".to_owned());
        assert_eq!(fill("{{a}} {{{b}} {{pin}} {{not one}}", value_of), "{{b}} {{{b}} {{pin}} {{not one}}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_defused_text_names_no_parameter(text in "[{}aé ]{0,16}") {
            prop_assert!(!has_param(&escape_placeholders(&text)));
            prop_assert_eq!(fill(&text, |name| Some(placeholder(name))), text);
        }
    }
}
