//! Decides whether a notice is a message to the user, and whether it reports an error.

use tabtrace_schema::evidence::Tone;

use super::{Notice, words_of};

/// A longer text is a section of the page that only has a message's class, such as a field group with an error.
const MAX_CHARS: usize = 600;

const ERROR_HINTS: &[&str] = &["error", "errors", "errornote", "errorlist", "danger", "invalid", "negative", "failure"];
const WARNING_HINTS: &[&str] = &["warning", "warn"];
const SUCCESS_HINTS: &[&str] = &["success", "positive", "confirmation", "updated"];
const MESSAGE_HINTS: &[&str] =
    &["alert", "status", "live", "flash", "notice", "toast", "snackbar", "notification", "msg"];

#[rustfmt::skip]
const ERROR_PHRASES: &[&str] = &[
    "error", "failed", "invalid", "cannot", "can t", "could not", "couldn t", "unable", "not allowed", "not permitted",
    "denied", "forbidden", "already exists", "already taken", "already in use", "is taken", "does not exist",
    "is required", "must be", "went wrong", "not valid", "not saved",
];
const SUCCESS_WORDS: &[&str] = &["success", "successful", "successfully"];
/// These contain an error's word, and report none.
const HARMLESS_PHRASES: &[&str] =
    &["no error", "0 failed", "cannot be undone", "can t be undone", "cannot be restored"];

/// Whether the words alone report an error.
pub fn reads_as_error(text: &str) -> bool {
    is_complaint(&sentence_of(&words_of(text)))
}

/// The words with a space on either side of each, so that a phrase matches only whole words.
fn sentence_of(words: &[String]) -> String {
    format!(" {} ", words.join(" "))
}

fn is_complaint(sentence: &str) -> bool {
    has_phrase(sentence, ERROR_PHRASES) && !has_phrase(sentence, HARMLESS_PHRASES)
}

fn has_phrase(sentence: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| sentence.contains(&format!(" {phrase} ")))
}

/// Returns `None` for a notice that is no message.
pub(super) fn of(notice: &Notice, text: &str) -> Option<Tone> {
    let (hints, words) = (hint_words(&notice.hints), words_of(text));
    let has_hint = |wanted: &[&str]| hints.iter().any(|hint| wanted.contains(&hint.as_str()));
    let sentence = sentence_of(&words);
    let says = |phrases: &[&str]| has_phrase(&sentence, phrases);
    let complains = is_complaint(&sentence);
    let is_red = notice.colors.iter().any(|color| is_red(color));
    // A badge such as "Failed" in a list is data. Scripts without spaces have one long word.
    let is_sentence = words.len() >= 2 || text.chars().filter(|c| !c.is_ascii()).count() >= 4;
    let is_date = text.contains(|c: char| c.is_ascii_digit()) && (!says(&["updated"]) || says(&["ago", "last"]));
    match () {
        () if words.is_empty() || text.chars().count() > MAX_CHARS => None,
        () if notice.field.is_some() => Some(Tone::Error),
        // One list may hold the messages of every kind, and be named for its errors.
        () if has_hint(&["success"]) && !complains && !is_red && is_sentence => Some(Tone::Success),
        () if has_hint(ERROR_HINTS) && (is_sentence || has_hint(MESSAGE_HINTS)) => {
            Some(if says(HARMLESS_PHRASES) { Tone::Warning } else { Tone::Error })
        }
        // The cell that says when a record was last updated is named like a message that it has been.
        () if is_date && has_hint(&["updated"]) && !has_hint(MESSAGE_HINTS) => None,
        () if has_hint(SUCCESS_HINTS) && (is_sentence || has_hint(MESSAGE_HINTS)) => Some(Tone::Success),
        () if has_hint(WARNING_HINTS) && is_sentence => Some(if complains { Tone::Error } else { Tone::Warning }),
        () if has_hint(MESSAGE_HINTS) && is_sentence && (complains || is_red) => Some(Tone::Error),
        () if has_hint(MESSAGE_HINTS) && is_sentence && says(SUCCESS_WORDS) => Some(Tone::Success),
        () if has_hint(MESSAGE_HINTS) => Some(Tone::Neutral),
        () if is_red && is_sentence => Some(if complains { Tone::Error } else { Tone::Warning }),
        () => None,
    }
}

/// Splits names such as `flash-error` and `MuiAlert-filledError` into their words.
fn hint_words(hints: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (c, previous) in hints.chars().zip(" ".chars().chain(hints.chars())) {
        spaced.extend((c.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(c);
    }
    words_of(&spaced)
}

/// Whether a computed colour such as `rgb(220, 53, 69)` is a strong red.
fn is_red(color: &str) -> bool {
    let parts = color.strip_prefix("rgb").unwrap_or_default().split(|c: char| !c.is_ascii_digit() && c != '.');
    match parts.filter_map(|part| part.parse::<f32>().ok()).collect::<Vec<_>>()[..] {
        [red, green, blue] | [red, green, blue, 0.5..=1.0] => {
            red >= 130.0 && green.max(blue) <= 0.5 * red && green - blue < 0.2 * red
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::{Tone::*, *};

    #[test]
    fn a_message_is_told_by_its_markup_its_colour_and_its_words() {
        let (red, orange) = ("rgb(220, 53, 69)", "rgb(230, 120, 0)");
        for (hints, color, text, tone) in [
            ("flash error", "", "It is still in use.", Some(Error)),
            ("MuiAlert-filledError alert", "", "Nope", Some(Error)),
            ("alert", "", "The name already exists", Some(Error)),
            ("status", red, "Der Name ist vergeben", Some(Error)),
            ("", red, "The date must be in the future", Some(Error)),
            ("flash warning", "", "2 files could not be saved", Some(Error)),
            ("", red, "Overdue by 3 days", Some(Warning)),
            ("text-danger", red, "This cannot be undone.", Some(Warning)),
            ("notice notice-success", "", "Saved, with no error", Some(Success)),
            ("notice-success settings-error", "", "Settings saved.", Some(Success)),
            ("flash notice", "", "Successful update.", Some(Success)),
            ("toast", "", "Saved. No action required", Some(Neutral)),
            ("updated", "", "2 posts updated.", Some(Success)),
            ("updated", "", "3 days ago", None),
            ("updated_on", "", "12/31/2026 10:15 PM", None),
            ("badge-danger", red, "Failed", None),
            ("", orange, "Three are left", None),
            ("", "rgba(220, 53, 69, 0.1)", "Three are left", None),
        ] {
            let notice = Notice { hints: hints.into(), colors: vec![color.into()], ..Notice::default() };
            assert_eq!(of(&notice, text), tone, "{hints}: {text}");
        }
    }
}
