//! Finds the button that dismisses a consent overlay while agreeing to as little as possible.

use super::words::words;
use crate::{
    aria::{name_of, role_of},
    capture::{Capture, Element, NodeId},
    target::text::{visible, within},
};

/// Button labels in order of preference: reject, then close, then accept. Each is matched as whole words.
#[rustfmt::skip]
const CHOICES: &[&[&str]] = &[
    &[
        "reject", "decline", "refuse", "deny", "disagree", "necessary", "essential", "required", "without accepting",
        "do not accept", "no thanks", "ablehnen", "notwendige", "refuser", "sans accepter", "rechazar", "rifiuta",
        "weigeren", "rejeitar",
    ],
    &["close", "dismiss", "not now", "schließen", "fermer", "cerrar", "chiudi", "sluiten"],
    &["ok", "okay", "got it", "understand", "accept", "agree", "allow", "akzeptieren", "accepter", "aceptar", "accetta"],
];
/// The index of "accept" in `CHOICES`, which is used only if the overlay has no other button.
const ACCEPT: usize = CHOICES.len() - 1;
const TOPICS: &[&str] = &["cookie", "consent", "tracking", "your privacy", "datenschutz", "traceurs"];
const MAX_LABEL_WORDS: usize = 6;
const MAX_ANCESTORS: usize = 6;
/// An element with more text than this is a page, not a notice.
const MAX_NOTICE_BYTES: usize = 4000;

/// Ranks how much a button with this label agrees to, from 0 for the least. `None` if the label is not an answer.
pub fn commitment(label: &str) -> Option<usize> {
    let label = if ["×", "✕", "x", "X"].contains(&label.trim()) { vec!["close".into()] } else { words(label) };
    let has = |phrase: &&str| label.windows(phrase.split(' ').count()).any(|run| run.join(" ") == *phrase);
    CHOICES.iter().position(|phrases| phrases.iter().any(has)).filter(|_| label.len() <= MAX_LABEL_WORDS)
}

pub fn is_about_consent(text: &str) -> bool {
    let text = text.to_lowercase();
    TOPICS.iter().any(|topic| text.contains(topic))
}

/// Returns the buttons in a survey that answer a consent notice, the best first, each with its notice.
pub fn answers(survey: &Capture) -> Vec<(NodeId, NodeId)> {
    let is_button = |element: &Element| !element.node().invisible && role_of(*element) == "button";
    let answer = |button: Element| {
        let rank = commitment(&name_of(button))?;
        let around = button.ancestors().take(MAX_ANCESTORS).take_while(|up| !matches!(up.tag(), "body" | "main"));
        let mut texts = around.map(|up| (up, visible(up))).take_while(|(_, text)| text.len() <= MAX_NOTICE_BYTES);
        let (notice, _) = texts.find(|(_, text)| is_about_consent(text))?;
        (rank < ACCEPT || within(notice).filter(is_button).count() == 1).then_some((rank, button.id(), notice.id()))
    };
    let is_pressed = |element: &Element| is_button(element) || role_of(*element) == "link";
    let mut found: Vec<_> =
        survey.get(survey.subject()).into_iter().flat_map(within).filter(is_pressed).filter_map(answer).collect();
    found.sort_by_key(|(rank, ..)| *rank);
    found.into_iter().map(|(_, button, notice)| (button, notice)).collect()
}

/// Whether the notice floats over the page. A "Decline" button in the page's own content must not be pressed.
pub fn is_overlay(capture: &Capture, notice: NodeId) -> bool {
    let lies_over = |up: Element| up.node().floats || matches!(role_of(up), "dialog" | "alertdialog");
    capture.get(notice).is_some_and(|notice| notice.line().any(lies_over))
}
