//! Converts text to the form in which it is rendered.

/// Trims, and turns each run of white space into one space.
pub(crate) fn collapse(text: &str) -> String {
    let mut collapsed = String::with_capacity(text.len());
    for word in text.split_whitespace() {
        if !collapsed.is_empty() {
            collapsed.push(' ');
        }
        collapsed.push_str(word);
    }
    collapsed
}

/// Applies [`text-transform`](https://drafts.csswg.org/css-text/#text-transform-property).
pub(crate) fn transformed(text: &str, transform: &str) -> String {
    let apply = |text: &str| match transform {
        "uppercase" => text.to_uppercase(),
        "lowercase" => text.to_lowercase(),
        "capitalize" => capitalized(text),
        _ => text.to_owned(),
    };
    let marker = tabtrace_schema::REDACTED;
    text.split(marker).map(apply).collect::<Vec<_>>().join(marker)
}

fn capitalized(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut in_word = false;
    for c in text.chars() {
        if in_word {
            result.push(c);
        } else {
            result.extend(c.to_uppercase());
        }
        in_word = c.is_alphanumeric() || (in_word && matches!(c, '\'' | '’' | '_'));
    }
    result
}
