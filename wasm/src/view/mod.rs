//! Reads what a page shows outside its fields: its lines of text, its messages and its open panels.
//!
//! The recorder compares two such views to get a step's effect (`effect.rs`), and a run compares its own with those.
//! `tone.rs` decides whether a message is an error, and `search.rs` finds a value among the lines.

mod effect;
mod search;
mod tone;

use std::collections::BTreeMap;

use serde::Deserialize;
use tabtrace_schema::{
    drive::PageView,
    evidence::{Message, Panel},
};

pub use self::{
    effect::effect_between,
    search::{count_pieces, has_piece, has_words, words_of},
    tone::reads_as_error,
};
use crate::aria::collapse;

const MAX_MESSAGES: usize = 8;
const MAX_MESSAGE_CHARS: usize = 300;

/// A view as the sensor reports it, not yet redacted.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RawView {
    /// Each block of text, as the texts of its nodes.
    pub lines: Vec<Vec<String>>,
    /// The number of the message that has the lines, if they are not in `lines`.
    pub lines_from: Option<u64>,
    pub is_partial: bool,
    pub notices: Vec<Notice>,
    pub panels: Vec<Panel>,
    /// The ARIA states of the element that got the last input, if it is still in the document.
    pub state: Option<BTreeMap<String, bool>>,
    pub changes: u64,
}

/// Lines that may be a message, because of the role, the classes or the colour of their element.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Notice {
    /// The range of `RawView::lines` that the element holds.
    pub lines: (usize, usize),
    /// The text of a message that the browser draws itself.
    pub text: String,
    /// The roles, ids and classes of the element and of the notices around it and in it.
    pub hints: String,
    /// The computed colours of the text and of its background.
    pub colors: Vec<String>,
    /// The label of the invalid field that it is about.
    pub field: Option<String>,
}

impl RawView {
    /// Separates the messages from the other lines. Only the messages are redacted, with `redact`.
    pub fn read(&self, redact: impl Fn(&str) -> String) -> PageView {
        self.read_with(&self.lines, redact)
    }

    /// The same for a view whose lines came in another message.
    pub fn read_with(&self, all_lines: &[Vec<String>], redact: impl Fn(&str) -> String) -> PageView {
        let (mut messages, mut is_message) = (Vec::new(), vec![false; all_lines.len()]);
        for notice in &self.notices {
            let range = notice.lines.0..notice.lines.1;
            let lines = all_lines.get(range.clone()).unwrap_or_default().iter().map(|line| line.concat());
            let text = collapse(&lines.chain([notice.text.clone()]).collect::<Vec<_>>().join(" "));
            let Some(tone) = tone::of(notice, &text) else { continue };
            is_message.get_mut(range).unwrap_or_default().fill(true);
            let text = crate::target::text::shorten(&redact(&text), MAX_MESSAGE_CHARS);
            let message = Message { text, tone, field: notice.field.as_deref().map(|label| redact(&collapse(label))) };
            if !messages.contains(&message) {
                messages.push(message);
            }
        }
        // Errors come first, so that a page with many notices cannot crowd one out.
        messages.sort_by_key(|message| message.tone as u8);
        messages.truncate(MAX_MESSAGES);
        let lines = all_lines.iter().zip(is_message).filter(|(_, is_message)| !is_message);
        PageView {
            lines: lines.map(|(line, _)| line.clone()).collect(),
            is_partial: self.is_partial,
            messages,
            panels: self.panels.clone(),
            state: self.state.clone().map(|mut state| {
                state.retain(|name, _| crate::sensor::WATCHED_STATES.contains(&name.as_str()));
                state
            }),
            changes: self.changes,
        }
    }
}

/// A line's text, with its white space collapsed.
pub fn text_of(line: &[String]) -> String {
    collapse(&line.concat())
}
