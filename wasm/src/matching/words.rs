//! Compares a recorded text with one on the page. The recorded text may have been truncated or redacted.

use std::collections::BTreeSet;

use tabtrace_schema::{REDACTED, drive::TextPattern};

#[rustfmt::skip]
const OPPOSITES: &[[&str; 2]] = &[
    ["in", "out"], ["login", "logout"], ["on", "off"], ["start", "stop"], ["play", "pause"], ["show", "hide"],
    ["open", "close"], ["enable", "disable"], ["expand", "collapse"], ["add", "remove"], ["join", "leave"],
    ["accept", "reject"], ["accept", "decline"], ["approve", "reject"], ["allow", "block"], ["next", "back"],
];

/// Whether a recorded text has any content besides redaction markers.
pub(super) fn has_content(text: &str) -> bool {
    !text.replace(REDACTED, "").trim().is_empty()
}

/// Whether the texts are equal, where each redaction marker matches any text. After a marker, a truncated ending is
/// ignored, since the secret's length moves the point of truncation.
pub(super) fn is_same(recorded: &str, seen: &str) -> bool {
    let Some((first, rest)) = recorded.split_once(REDACTED) else { return recorded == seen };
    let (middle, last) = rest.rsplit_once(REDACTED).unwrap_or(("", rest));
    let last = if last.ends_with('…') { "" } else { last };
    let between = seen.strip_prefix(first).and_then(|seen| seen.strip_suffix(last));
    middle.split(REDACTED).fold(between, |left, part| Some(left?.split_once(part)?.1)).is_some()
}

/// Splits a text into lower-case words, without punctuation or relative times such as "5 minutes ago".
pub(super) fn words(text: &str) -> Vec<String> {
    let text = text.replace(REDACTED, " ").to_lowercase();
    let mut words: Vec<String> = Vec::new();
    // Signs and decimal points are part of a number.
    let parts = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '+' | '#' | '.'));
    for word in parts.map(|part| part.trim_end_matches('.')).filter(|part| part.contains(char::is_alphanumeric)) {
        match word {
            "ago" if words.len() >= 2 => words.truncate(words.len() - 2),
            _ => words.push(word.into()),
        }
    }
    words
}

/// Whether two texts differ only in case and punctuation. A sign is part of its word, so "A-" is not "A+".
pub fn read_alike(one: &str, other: &str) -> bool {
    words(one) == words(other) && !words(one).is_empty()
}

/// How a text matches a name, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TextMatch {
    Exact,
    /// Apart from case and punctuation.
    Loose,
}

/// With a `pattern`, `name` is not used.
pub(super) fn match_text(name: &str, pattern: Option<&TextPattern>, text: &str) -> Option<TextMatch> {
    let Some(TextPattern(parts)) = pattern else {
        // A recorded name may have been truncated.
        let is_cut = name.strip_suffix('…').is_some_and(|start| start.len() > 100 && text.starts_with(start));
        return if is_same(name, text) || is_cut {
            Some(TextMatch::Exact)
        } else {
            read_alike(name, text).then_some(TextMatch::Loose)
        };
    };
    if has_words_for_number(parts, text) {
        return None;
    }
    let joined = parts.join(REDACTED);
    let is_loose = || is_same(&joined.to_lowercase().replace(&REDACTED.to_lowercase(), REDACTED), &text.to_lowercase());
    if is_same(&joined, text) { Some(TextMatch::Exact) } else { is_loose().then_some(TextMatch::Loose) }
}

/// A gap that only a space sets off from a word stands for a number, as in "#12 Oven". So "Oven *" is not "Oven lid".
fn has_words_for_number(parts: &[String], text: &str) -> bool {
    let (text, parts) = (text.to_lowercase(), parts.iter().map(|part| part.to_lowercase()).collect::<Vec<_>>());
    let mut rest = text.strip_prefix(parts.first().map_or("", String::as_str)).unwrap_or_default();
    parts.windows(2).enumerate().any(|(at, pair)| {
        let is_last = at + 2 == parts.len();
        let split = if is_last { rest.strip_suffix(&pair[1]).map(|gap| (gap, "")) } else { rest.split_once(&pair[1]) };
        let gap;
        (gap, rest) = split.unwrap_or_default();
        let follows_word = pair[0].strip_suffix(' ').is_some_and(|word| word.ends_with(char::is_alphanumeric));
        let precedes_word = pair[1].strip_prefix(' ').is_some_and(|word| word.starts_with(char::is_alphanumeric));
        (follows_word || precedes_word) && gap.contains(char::is_alphabetic)
    })
}

/// Returns the share of words that two texts have in common, from 0 to 1.
pub(super) fn overlap(a: &[String], b: &[String]) -> f32 {
    let [a, b] = [a, b].map(BTreeSet::from_iter);
    2.0 * a.intersection(&b).count() as f32 / (a.len() + b.len()).max(1) as f32
}

/// Whether two labels are the two states of a toggle, such as "Follow" and "Unfollow" or "Following".
pub(super) fn are_opposed(a: &str, b: &str) -> bool {
    let turns = |from: &str, to: &str| {
        let is_undoing = ["un", "dis", "de"].iter().any(|prefix| to.strip_prefix(prefix) == Some(from));
        let is_state = ["ing", "ed", "d"].iter().any(|suffix| to.strip_suffix(suffix) == Some(from));
        is_undoing || is_state || OPPOSITES.contains(&[from, to])
    };
    let (a, b) = (words(a), words(b));
    let mut gone = a.iter().filter(|word| !b.contains(word));
    gone.any(|was| b.iter().filter(|word| !a.contains(word)).any(|is| turns(was, is) || turns(is, was)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_matches_neither_a_longer_one_nor_one_with_another_sign() {
        for (name, text, is_match) in [
            ("#* kettle", "#7 Kettle", true),
            ("#* kettle", "#7 Glass kettle", false),
            ("Kettle *", "Kettle 12", true),
            ("Kettle *", "Kettle lid", false),
            ("*: Kettle (*", "Bug 7: Kettle (new)", true),
            ("a-", "A-", true),
            ("A-", "A+", false),
            ("C++", "C", false),
        ] {
            let pattern = name.contains('*').then(|| TextPattern(name.split('*').map(String::from).collect()));
            assert_eq!(match_text(name, pattern.as_ref(), text).is_some(), is_match, "{name} in {text}");
        }
    }
}
