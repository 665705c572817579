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
        let is_loose = || words(name) == words(text) && !words(name).is_empty();
        return if is_same(name, text) || is_cut {
            Some(TextMatch::Exact)
        } else {
            is_loose().then_some(TextMatch::Loose)
        };
    };
    let joined = parts.join(REDACTED);
    let is_loose = || is_same(&joined.to_lowercase().replace(&REDACTED.to_lowercase(), REDACTED), &text.to_lowercase());
    if is_same(&joined, text) { Some(TextMatch::Exact) } else { is_loose().then_some(TextMatch::Loose) }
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
