//! Puts untrusted text into Markdown, where it must not become markup, a link, a mention or a reference to an issue.

use crate::base::text::{clipped, is_terminal_control};

const LINE_CHARS: usize = 300;

/// A sentence that may have page text in it. Plain words stay as they are, and all else goes into code spans.
pub fn prose(sentence: &str) -> String {
    let mut parts: Vec<(bool, String)> = Vec::new();
    for word in clipped(sentence, LINE_CHARS).split_whitespace() {
        // At the start of a line, a number or a dash would begin a list.
        let is_plain = match parts.is_empty() {
            true => is_plain(word) && !word.starts_with(|c: char| c.is_ascii_digit()),
            false => is_plain(word) || ["-", "–", "—", "·", "&"].contains(&word),
        };
        match parts.last_mut() {
            Some((is_last_plain, text)) if *is_last_plain == is_plain => *text += &format!(" {word}"),
            _ => parts.push((is_plain, word.into())),
        }
    }
    let written = |(is_plain, text): &(bool, String)| {
        let inner = text.trim_start_matches('“').trim_end_matches(['.', ',', ':', '”']);
        match text.split_once(inner).filter(|_| !inner.is_empty()) {
            _ if *is_plain => text.clone(),
            Some((before, after)) => format!("{before}{}{after}", code(inner)),
            None => code(text),
        }
    };
    parts.iter().map(written).collect::<Vec<_>>().join(" ")
}

/// Letters and digits, with the punctuation of a sentence around them.
fn is_plain(word: &str) -> bool {
    let inner = word.trim_start_matches(['“', '(', '\'', '"']);
    let inner = inner.trim_end_matches(['.', ',', ':', ';', '?', '!', '”', ')', '\'', '"', '…']);
    let is_number = inner.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | ','));
    // A tracker links `ABC-12` to an issue, and seven hexadecimal digits to a commit.
    let is_reference = inner.contains(|c: char| c.is_ascii_digit()) && (inner.contains('-') || inner.len() >= 7);
    let is_word = inner.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '\'' | '’'));
    inner.starts_with(char::is_alphanumeric) && (is_number || is_word) && !is_reference
}

pub fn code(text: &str) -> String {
    let text = clipped(text, LINE_CHARS);
    let fence = "`".repeat(longest_run(&text) + 1);
    let pad = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

pub fn block(language: &str, text: &str) -> String {
    let text = text.replace('\r', "").replace(|c| is_terminal_control(c) && !matches!(c, '\n' | '\t'), " ");
    let fence = "`".repeat(longest_run(&text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

fn longest_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_words_stay_outside_code() {
        for (sentence, written) in [
            ("Click the “Place order” button.", "Click the “Place order” button."),
            ("POST /order answered 500: It costs 1.50.", "POST `/order` answered 500: It costs 1.50."),
            ("Type “ada@a.test” into “E-mail”", "Type “`ada@a.test`” into “E-mail”"),
            ("Ask @all about #12 or ABC-12 at www.a.test", "Ask `@all` about `#12` or `ABC-12` at `www.a.test`"),
            ("1. <img src=x> ![a](b) **c**\n# d", "`1. <img src=x> ![a](b) **c** #` d"),
            ("- Tea & cake - Shop", "`-` Tea & cake - Shop"),
            ("a `b` :smile:", "a `` `b` :smile ``:"),
        ] {
            assert_eq!(prose(sentence), written);
        }
    }

    #[test]
    fn no_text_ends_its_block_or_reaches_the_terminal() {
        assert_eq!(block("text", "a\r\n```\n\u{1b}[0m\n"), "````text\na\n```\n [0m\n````");
    }
}
