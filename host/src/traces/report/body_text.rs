//! Makes the text of a body readable: indents JSON, takes the words out of an HTML page, and finds a server's reason.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::traces::export::stacks::error_type;

/// Deeper levels are not indented further, so that a body of brackets alone cannot grow without bound.
const MAX_INDENT: usize = 12;
/// The fields in which servers give their reason, the most telling first.
const REASON_FIELDS: [&str; 10] =
    ["message", "errormessage", "error_description", "detail", "errors", "error", "msg", "reason", "title", "payload"];

/// Whether the text is a JSON object or array, or the beginning of one.
pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<IgnoredAny>(text).map_or_else(|error| error.is_eof(), |_| true)
}

/// Indents JSON without parsing it. That keeps the order of keys and the digits of numbers, and works on a cut text.
pub fn formatted_json(text: &str) -> String {
    let (mut formatted, mut depth, mut is_in_string, mut is_escaped) = (String::new(), 0_usize, false, false);
    let new_line = |formatted: &mut String, depth: usize| {
        formatted.push('\n');
        formatted.push_str(&"  ".repeat(depth.min(MAX_INDENT)));
    };
    let mut has_just_opened = false;
    for character in text.chars() {
        if is_in_string {
            is_in_string = is_escaped || character != '"';
            is_escaped = !is_escaped && character == '\\';
            formatted.push(character);
            continue;
        }
        if character.is_whitespace() {
            continue;
        }
        let closes = matches!(character, '}' | ']');
        depth = depth.saturating_sub(closes.into());
        if closes != has_just_opened {
            new_line(&mut formatted, depth);
        }
        formatted.push(character);
        has_just_opened = matches!(character, '{' | '[');
        depth += usize::from(has_just_opened);
        match character {
            '"' => is_in_string = true,
            ':' => formatted.push(' '),
            ',' => new_line(&mut formatted, depth),
            _ => {}
        }
    }
    formatted
}

pub fn is_html(text: &str) -> bool {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^\s*<(!doctype html|html|head|body|h1|div|p)\b").expect("a valid pattern"));
    START.is_match(text)
}

/// The words of an error page, with a line for each block. A page's menus and footer say nothing about the error.
pub fn text_of_html(page: &str) -> String {
    static PATTERNS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        let unread = ["script", "style", "svg", "nav", "footer", "noscript", "template"];
        let unread = unread.map(|tag| format!(r"<{tag}\b.*?(</{tag}>|$)")).join("|");
        let blocks = r"</?(p|div|h[1-6]|li|tr|br|pre|title|section|table|dt)\b[^>]*>";
        [(unread.as_str(), ""), ("<!--.*?(-->|$)", ""), (blocks, "\n"), ("<[^>]*(>|$)", " ")]
            .map(|(pattern, with)| (Regex::new(&format!("(?is){pattern}")).expect("a valid pattern"), with))
    });
    let text = PATTERNS.iter().fold(page.to_owned(), |text, (pattern, with)| pattern.replace_all(&text, *with).into());
    let text = html_escape::decode_html_entities(&text);
    let mut lines: Vec<_> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    lines.retain(|line| !line.is_empty());
    lines.dedup();
    lines.join("\n")
}

/// The sentence in which a body says what went wrong.
pub fn reason_in(body: &str) -> Option<String> {
    if is_json(body) {
        return reason_in_json(&serde_json::from_str(body).ok()?);
    }
    let text = if is_html(body) { text_of_html(body) } else { body.to_owned() };
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    // A traceback says more with its exception than with its heading.
    lines.clone().find(|line| error_type(line).is_some()).or_else(|| lines.next()).map(String::from)
}

fn reason_in_json(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Array(items) => items.iter().find_map(reason_in_json),
        Value::Object(fields) => REASON_FIELDS
            .iter()
            .find_map(|wanted| reason_in_json(fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?.1)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn json_keeps_its_order_and_digits_and_may_be_cut() {
        let cut = r#"{"z":12345678901234567890123,"a":[],"b":["x\",{"#;
        assert!(is_json(cut) && !is_json("[REDACTED]") && !is_json("42"));
        let formatted = "{\n  \"z\": 12345678901234567890123,\n  \"a\": [],\n  \"b\": [\n    \"x\\\",{";
        assert_eq!(formatted_json(cut), formatted);
        assert!(formatted_json(&"[".repeat(1000)).len() < 30_000);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn formatting_changes_no_value(key in ".*", texts in prop::collection::vec(r#"[\\"{}\[\],: a\n]*"#, 0..4)) {
            let value = json!({ key: texts, "empty": {} });
            prop_assert_eq!(formatted_json(&value.to_string()), format!("{value:#}"));
        }
    }

    #[test]
    fn the_reason_is_found_in_json_pages_and_text() {
        for (body, reason) in [
            (r#"{"code":"gone","message":"No tea is left"}"#, Some("No tea is left")),
            (r#"{"data":null,"errors":[{"message":"Not yours"}]}"#, Some("Not yours")),
            (r#"{"error":{"Message":"Too hot"},"title":"Oops"}"#, Some("Too hot")),
            (r#"{"error":true}"#, None),
            (
                "<!DOCTYPE html><style>a{}</style><title>\n KeyError at /tea &amp; more</title>",
                Some("KeyError at /tea & more"),
            ),
            ("Traceback:\n  File a.py\nKeyError: 'tea'", Some("KeyError: 'tea'")),
            ("\nBad gateway\nnginx", Some("Bad gateway")),
        ] {
            assert_eq!(reason_in(body).as_deref(), reason, "{body}");
        }
    }

    #[test]
    fn a_page_is_read_without_its_code_and_menus() {
        let page = "<html><nav><a>Home</a></nav><h1>Error</h1><p>No <b>tea</b></p><script>let a = '<p>";
        assert_eq!(text_of_html(page), "Error\nNo tea");
    }
}
