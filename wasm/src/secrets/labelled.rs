//! Credentials in structured text, found by the name beside them. The text is scanned and not parsed, so this also works
//! on a body that was cut short, on JSON inside JSON, and on an object as the console prints it.

use std::ops::Range;

use super::{encodings::View, names::is_credential};

const MAX_NAME: usize = 64;
const NO_VALUES: &[&str] = &["true", "false", "null", "undefined"];

/// Where `text` holds the value of a credential-like JSON key, multipart field, HTML input or XML element.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = multipart_values(text);
    for view in View::all(text) {
        let plain = &view.bytes;
        let values = (0..plain.len()).filter_map(|at| match plain[at] {
            b':' => named(key_before(&plain[..at])?, plain, value_after(plain, at + 1)?),
            b'<' => tag_value(plain, at),
            _ => None,
        });
        found.extend(values.filter(|range| !range.is_empty()).map(|range| view.origin(range)));
    }
    found
}

fn named(name: &[u8], text: &[u8], value: Range<usize>) -> Option<Range<usize>> {
    let shown = String::from_utf8_lossy(&text[value.start..value.end.min(value.start + 200)]);
    (!NO_VALUES.contains(&&*shown) && is_credential(&String::from_utf8_lossy(name), &shown)).then_some(value)
}

fn is_quote(byte: &u8) -> bool {
    b"\"'".contains(byte)
}

fn key_before(text: &[u8]) -> Option<&[u8]> {
    let text = text.trim_ascii_end();
    let text = &text[text.len().saturating_sub(MAX_NAME)..];
    match text.split_last()? {
        (quote, rest) if is_quote(quote) => rest.rsplit(|byte| byte == quote).next(),
        _ => text.rsplit(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte)).next(),
    }
}

/// A string's content, a whole array or object, or a bare word.
fn value_after(text: &[u8], from: usize) -> Option<Range<usize>> {
    let start = from + text[from..].iter().position(|byte| !byte.is_ascii_whitespace())?;
    match text[start] {
        b'"' | b'\'' => Some(start + 1..string_end(text, start)),
        b'[' | b'{' => Some(start..bracket_end(text, start)),
        b'/' | b'\\' | b':' => None,
        _ => {
            let scheme = [&b"Bearer "[..], b"Basic "].into_iter().find(|scheme| text[start..].starts_with(scheme));
            let word = start + scheme.map_or(0, <[u8]>::len);
            let length = text[word..].iter().take_while(|byte| !b",;})]\" \t\r\n".contains(byte)).count();
            Some(start..word + length)
        }
    }
}

fn string_end(text: &[u8], opening: usize) -> usize {
    let mut at = opening + 1;
    while at < text.len() && text[at] != text[opening] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

fn bracket_end(text: &[u8], opening: usize) -> usize {
    let (mut at, mut depth) = (opening, 0);
    while let Some(byte) = text.get(at) {
        match byte {
            b'"' => at = string_end(text, at),
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return at + 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    text.len()
}

/// `<input name=… value=…>`, `<meta name=… content=…>` or `<name>value</name>`.
fn tag_value(text: &[u8], opening: usize) -> Option<Range<usize>> {
    let end = opening + text[opening..].iter().take(2000).position(|&byte| byte == b'>')?;
    let attribute = |name: &[u8]| {
        let quote = opening + text[opening..end].windows(name.len()).position(|part| part == name)? + name.len();
        is_quote(&text[quote]).then(|| quote + 1..string_end(text, quote))
    };
    match attribute(b" name=") {
        Some(name) => named(&text[name], text, attribute(b" value=").or_else(|| attribute(b" content="))?),
        None => {
            let name = &text[opening + 1..end];
            let close = end + text[end..].iter().position(|&byte| byte == b'<')?;
            let is_closed = text[close..].strip_prefix(b"</").is_some_and(|rest| rest.starts_with(name));
            is_closed.then(|| named(name, text, end + 1..close))?
        }
    }
}

/// Of a file, as of any upload, only the name is kept.
fn multipart_values(text: &str) -> Vec<Range<usize>> {
    let Some((boundary, _)) = text.split_once("\r\n").filter(|(first, _)| first.starts_with("--")) else {
        return Vec::new();
    };
    let separator = format!("\r\n{boundary}");
    let mut end = 0;
    let values = text.split(&separator).filter_map(|part| {
        let part_end = end + part.len();
        end = part_end + separator.len();
        let (head, value) = part.split_once("\r\n\r\n")?;
        let name = head.split_once(" name=\"")?.1.split('"').next()?;
        let is_secret = head.contains("filename=") || is_credential(name, value);
        (is_secret && !value.is_empty()).then(|| part_end - value.len()..part_end)
    });
    values.collect()
}
