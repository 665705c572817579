//! Finds name-value pairs in any text: JSON, forms, `key=value` lists, headers, markup and command lines.
//!
//! The text is scanned rather than parsed, so this also works on a truncated body, on JSON inside JSON, and on an
//! object as the console prints it.

use std::ops::Range;

const MAX_NAME: usize = 64;
/// Limits the length of an unquoted value, which bounds the work on a text that consists only of names.
const MAX_BARE_VALUE: usize = 8192;
/// When a name is one of these words, the preceding word is part of it, as in "API key" or "error code".
const SECOND_WORDS: &[&str] = &["key", "code", "number", "phrase", "answer"];
const SCHEMES: &[&str] = &["bearer", "basic", "token"];

pub struct Pair {
    pub name: Range<usize>,
    pub syntax: Syntax,
    /// An id shared by all pairs of one object, tag or multipart body.
    pub group: usize,
    start: usize,
    /// `None` for an unquoted value, whose end is computed only when needed.
    end: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// A quoted string, or any value whose name is quoted.
    Quoted,
    /// `?name=value` or `&name=value`.
    Query,
    /// `name=value` elsewhere.
    Equals,
    /// `name=value` in a tag.
    Attribute,
    /// `name: value`, `name = value` or `--name value`, any of which may also be part of a sentence.
    Spaced,
    /// `<name>value</name>`.
    Element,
    /// `["name", "value"]` or `("name", "value")`.
    Tuple,
    /// `name("value")`.
    Call,
    /// A part of a multipart body.
    Part { is_file: bool },
}

pub fn scan(text: &[u8]) -> Vec<Pair> {
    let mut pairs = multipart(text);
    let mut groups = Groups::default();
    let mut string_end = 0;
    for (at, byte) in text.iter().enumerate() {
        let pair = match byte {
            b':' | b'=' => assignment(text, at, groups.is_in_tag() && at >= string_end),
            b'<' => element(text, at),
            b'[' | b'(' => tuple(text, at).or_else(|| call(text, at)),
            b'-' => flag(text, at),
            _ => None,
        };
        if let Some(pair) = pair {
            if let Some(end) = pair.end.filter(|_| at >= string_end && is_quote(&text[pair.start - 1])) {
                string_end = end;
            }
            pairs.push(Pair { group: groups.current(), ..pair });
        }
        if at >= string_end {
            groups.follow(text, at);
        }
    }
    pairs
}

/// Tracks the open objects and tags. Each is identified by its offset, and flagged if it is a tag.
#[derive(Default)]
struct Groups {
    open: Vec<(usize, bool)>,
    outermost: usize,
}

impl Groups {
    fn current(&self) -> usize {
        self.open.last().map_or(self.outermost, |(group, _)| *group)
    }

    fn is_in_tag(&self) -> bool {
        self.open.last().is_some_and(|(_, is_tag)| *is_tag)
    }

    fn follow(&mut self, text: &[u8], at: usize) {
        match text[at] {
            b'{' => self.open.push((at + 1, false)),
            b'<' if text.get(at + 1).is_some_and(u8::is_ascii_alphabetic) => self.open.push((at + 1, true)),
            b'>' if self.is_in_tag() => drop(self.open.pop()),
            b'}' if self.open.is_empty() => self.outermost = at + 1,
            b'}' => drop(self.open.pop()),
            _ => {}
        }
    }
}

impl Pair {
    fn new(name: Range<usize>, syntax: Syntax, start: usize, end: Option<usize>) -> Self {
        Self { name, syntax, group: 0, start, end }
    }

    pub fn start(&self) -> usize {
        self.start
    }

    /// Returns the value's range: a string's content, a whole array or object, or an unquoted value.
    pub fn value(&self, text: &[u8]) -> Range<usize> {
        let end = self.end.unwrap_or_else(|| match (text.get(self.start), self.syntax) {
            (Some(b'[' | b'{'), Syntax::Quoted | Syntax::Spaced) => bracket_end(text, self.start),
            (_, Syntax::Quoted) => self.length_until(text, |at| b",;})]\" \t\r\n".contains(&text[at])),
            (_, Syntax::Attribute) => self.length_until(text, |at| text[at] == b'>' || text[at].is_ascii_whitespace()),
            _ => self.bare_end(text),
        });
        self.start..end
    }

    fn length_until(&self, text: &[u8], ends: impl Fn(usize) -> bool) -> usize {
        let limit = text.len().min(self.start + MAX_BARE_VALUE);
        (self.start..limit).find(|&at| ends(at)).unwrap_or(limit)
    }

    /// Whether the pair is a line of a configuration file, where a value may contain spaces and any punctuation.
    pub fn is_line(&self, text: &[u8]) -> bool {
        let before = &text[self.name.start.saturating_sub(MAX_NAME)..self.name.start];
        let indent = before.iter().rev().take_while(|byte| b" \t-".contains(byte)).count();
        let before = &before[..before.len() - indent];
        let before = before.strip_suffix(b"export").unwrap_or(before);
        let is_variable = !text[self.name.clone()].iter().any(u8::is_ascii_lowercase);
        match before.last() {
            Some(b'\n') => true,
            None => is_variable || text[self.start..].iter().take(MAX_BARE_VALUE).any(|&byte| byte == b'\n'),
            Some(_) => false,
        }
    }

    fn bare_end(&self, text: &[u8]) -> usize {
        let name = text[self.name.clone()].to_ascii_lowercase();
        let is_query = self.syntax == Syntax::Query;
        let is_line = !is_query && self.is_line(text);
        let is_in_list = self.name.start > 0 && text[self.name.start - 1] == b';';
        let takes_spaces = is_line || is_in_list || (name.ends_with(b"cookie") && self.syntax == Syntax::Spaced);
        let is_assigned = text[self.name.end..self.start].contains(&b'=');
        // A form encodes a space as a plus.
        let space = if text[self.start - 1] == b'+' { b'+' } else { b' ' };
        let word = self.start + if is_query { 0 } else { scheme_length(&text[self.start..], &name, space) };
        let end = self.length_until(text, |at| {
            let rest = &text[at + 1..];
            let ends_word = !rest.first().is_some_and(u8::is_ascii_alphanumeric);
            match text[at] {
                _ if at < word => false,
                b'\r' | b'\n' => true,
                b'&' | b'#' | b'"' | b'\'' | b'<' if is_query => true,
                b'&' => begins_pair(rest, b'=', false),
                b';' | b',' | b'|' => begins_pair(rest, if is_assigned { b'=' } else { b':' }, true),
                b' ' | b'\t' => !takes_spaces || (is_assigned && begins_pair(rest, b'=', false)),
                b'\\' => matches!(rest.first(), Some(b'n' | b'r' | b'"')),
                b'<' => rest.starts_with(b"/") || rest.starts_with(b"br"),
                b'"' => ends_word,
                b'\'' | b'`' | b')' | b']' | b'}' => {
                    ends_word && !is_line && !closes_inner_bracket(&text[self.start..=at])
                }
                byte => byte == space && !takes_spaces,
            }
        });
        end - text[self.start..end].iter().rev().take_while(|byte| b" \t,;|".contains(byte)).count()
    }
}

/// Whether the bracket at the end of `value` closes one that was opened inside it.
fn closes_inner_bracket(value: &[u8]) -> bool {
    let brackets = [(b'(', b')'), (b'[', b']'), (b'{', b'}')];
    let count = |wanted: u8| value.iter().filter(|&&byte| byte == wanted).count();
    brackets.iter().any(|&(open, close)| value.last() == Some(&close) && count(open) >= count(close))
}

/// Returns the length of an authorization scheme such as "Bearer " at the start of a value.
fn scheme_length(value: &[u8], name: &[u8], space: u8) -> usize {
    let length = value.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let is_scheme = SCHEMES.iter().any(|scheme| value[..length].eq_ignore_ascii_case(scheme.as_bytes()))
        || (length > 0 && name.ends_with(b"authorization"));
    if is_scheme && value.get(length) == Some(&space) { length + 1 } else { 0 }
}

/// Whether `text` begins with another pair. In a connection string a name may contain a space, as `User Id` does.
pub fn begins_pair(text: &[u8], sign: u8, takes_spaces: bool) -> bool {
    let is_part = |byte: &&u8| is_name_byte(byte) || b".[]%\"'".contains(byte) || (takes_spaces && **byte == b' ');
    let length = text.iter().take(MAX_NAME).take_while(is_part).count();
    text[..length].iter().any(u8::is_ascii_alphabetic) && text.get(length) == Some(&sign)
}

fn is_quote(byte: &u8) -> bool {
    b"\"'".contains(byte)
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(byte) || !byte.is_ascii()
}

fn skip_blanks(text: &[u8], from: usize) -> usize {
    from + text[from..].iter().take_while(|byte| b" \t".contains(byte)).count()
}

/// Finds a quote after any white space. A formatter moves a long string to the line after its name.
fn opening_quote(text: &[u8], from: usize) -> Option<usize> {
    let at = from + text[from..].iter().take(MAX_NAME).position(|byte| !byte.is_ascii_whitespace())?;
    is_quote(&text[at]).then_some(at)
}

/// Parses the pair whose `:`, `=`, `=>` or `:=` begins at `at`.
fn assignment(text: &[u8], at: usize, is_in_tag: bool) -> Option<Pair> {
    let after_sign = match &text[at..] {
        [b'=', b'>', ..] if !is_in_tag => at + 2,
        [b':', b'=', ..] => at + 2,
        [b'=', b'=', ..] | [b':', b':' | b'/' | b'\\', ..] => return None,
        [b':', b'+', ..] => at + 2,
        _ => at + 1,
    };
    let name_end = at - text[..at].iter().rev().take(MAX_NAME).take_while(|byte| b" \t".contains(byte)).count();
    let (name, is_quoted) = name_before(text, name_end, text[at] == b'=')?;
    let before = name.start.checked_sub(1).map(|at| text[at]);
    let is_tight = text[at] == b'=' && name_end == at && after_sign == at + 1;
    let start = match () {
        () if is_quoted => after_sign + text[after_sign..].iter().take_while(|b| b.is_ascii_whitespace()).count(),
        () if is_tight => after_sign,
        () => opening_quote(text, after_sign).unwrap_or_else(|| skip_blanks(text, after_sign)),
    };
    let syntax = match before {
        Some(b'?' | b'&' | b'#') if is_tight => return Some(Pair::new(name, Syntax::Query, start, None)),
        Some(b';') if is_tight && text[..name.start].ends_with(b"&amp;") => {
            return Some(Pair::new(name, Syntax::Query, start, None));
        }
        // This is `host:port` or `file:line`, not a pair.
        Some(b'/' | b'@') if text[at] == b':' && start == at + 1 => return None,
        _ if text.get(start).is_some_and(is_quote) => {
            return Some(Pair::new(name, Syntax::Quoted, start + 1, Some(string_end(text, start))));
        }
        _ if is_tight && is_in_tag => Syntax::Attribute,
        _ if is_tight => Syntax::Equals,
        _ if is_quoted && !text.get(start).is_some_and(u8::is_ascii_alphabetic) => Syntax::Quoted,
        _ => Syntax::Spaced,
    };
    Some(Pair::new(name, syntax, start, None))
}

/// Returns the name that ends at `end`, and whether it is quoted. Before `=` it may be a path, such as `user[api.key]`.
fn name_before(text: &[u8], end: usize, takes_paths: bool) -> Option<(Range<usize>, bool)> {
    let from = end.saturating_sub(MAX_NAME);
    let (last, rest) = text[from..end].split_last()?;
    if is_quote(last) {
        return Some((from + rest.iter().rposition(|byte| byte == last)? + 1..end - 1, true));
    }
    let is_part = |byte: &&u8| is_name_byte(byte) || (takes_paths && b".[]".contains(byte));
    let word_start = |end: usize| end - text[from..end].iter().rev().take_while(is_part).count();
    let mut start = word_start(end);
    let is_second = SECOND_WORDS.iter().any(|word| text[start..end].eq_ignore_ascii_case(word.as_bytes()));
    if is_second && start > from && text[start - 1] == b' ' {
        let first = word_start(start - 1);
        // In `type=error code=5`, the preceding word is a value and not part of the name.
        if first < start - 1 && (first == 0 || text[first - 1] != b'=') {
            start = first;
        }
    }
    (start < end).then_some((start..end, false))
}

fn string_end(text: &[u8], opening: usize) -> usize {
    let mut at = opening + 1;
    while at < text.len() && text[at] != text[opening] {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

/// Returns the content of the string that opens at `at`, after any white space.
fn string_at(text: &[u8], at: usize) -> Option<Range<usize>> {
    let opening = at + text.get(at..)?.iter().position(|byte| !byte.is_ascii_whitespace())?;
    is_quote(&text[opening]).then(|| opening + 1..string_end(text, opening))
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

fn is_closed(text: &[u8], string: &Range<usize>) -> bool {
    matches!(text.get(string.end + 1..).and_then(|rest| rest.trim_ascii_start().first()), Some(b']' | b')'))
}

fn tuple(text: &[u8], opening: usize) -> Option<Pair> {
    let name = string_at(text, opening + 1).filter(|name| name.len() <= MAX_NAME)?;
    let comma = Some(name.end + 1).filter(|&at| text.get(at) == Some(&b','))?;
    let value = string_at(text, comma + 1).filter(|value| is_closed(text, value))?;
    Some(Pair::new(name, Syntax::Tuple, value.start, Some(value.end)))
}

fn call(text: &[u8], opening: usize) -> Option<Pair> {
    let value = string_at(text, opening + 1).filter(|value| text[opening] == b'(' && is_closed(text, value))?;
    let (name, _) = name_before(text, opening, false)?;
    Some(Pair::new(name, Syntax::Call, value.start, Some(value.end)))
}

fn flag(text: &[u8], at: usize) -> Option<Pair> {
    if !text[at..].starts_with(b"--") || (at > 0 && !text[at - 1].is_ascii_whitespace()) {
        return None;
    }
    let name = at + 2..at + text[at..].iter().take(MAX_NAME).take_while(|byte| is_name_byte(byte)).count();
    let start = skip_blanks(text, name.end);
    match text.get(start).filter(|_| start > name.end && !name.is_empty())? {
        b'-' | b'=' | b':' => None,
        b'"' | b'\'' => Some(Pair::new(name, Syntax::Quoted, start + 1, Some(string_end(text, start)))),
        _ => {
            let length = text[start..].iter().take_while(|b| !b.is_ascii_whitespace() && **b != b'"').count();
            Some(Pair::new(name, Syntax::Spaced, start, Some(start + length)))
        }
    }
}

fn element(text: &[u8], opening: usize) -> Option<Pair> {
    let length = text[opening + 1..].iter().take(MAX_NAME).take_while(|b| is_name_byte(b) || **b == b':').count();
    let name = Some(opening + 1..opening + 1 + length).filter(|name| !name.is_empty())?;
    let start = name.end + text[name.end..].iter().take(2000).position(|&byte| byte == b'>')? + 1;
    let end = start + text[start..].iter().position(|&byte| byte == b'<')?;
    let is_closed = text[end..].strip_prefix(b"</").is_some_and(|rest| rest.starts_with(&text[name.clone()]));
    is_closed.then(|| Pair::new(name, Syntax::Element, start, Some(end)))
}

fn multipart(text: &[u8]) -> Vec<Pair> {
    let text = if text.starts_with(b"--") { str::from_utf8(text).unwrap_or_default() } else { "" };
    let Some((boundary, _)) = text.split_once("\r\n") else { return Vec::new() };
    let separator = format!("\r\n{boundary}");
    let mut next = 0;
    let parts = text.split(&separator).filter_map(|part| {
        let (start, end) = (next, next + part.len());
        next = end + separator.len();
        let (head, value) = part.split_once("\r\n\r\n")?;
        let (_, rest) = head.split_once(" name=\"")?;
        let name_start = start + head.len() - rest.len();
        let syntax = Syntax::Part { is_file: head.contains("filename=") };
        let pair = Pair::new(name_start..name_start + rest.find('"')?, syntax, end - value.len(), Some(end));
        Some(Pair { group: usize::MAX, ..pair })
    });
    parts.collect()
}
