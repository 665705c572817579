//! Prepares a body for a reader, with a note wherever it was not kept or was cut.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::traffic::Body;

use super::{
    body_budget::NO_ROOM,
    body_text::{formatted_json, is_html, is_json, text_of_html},
    traffic::Request,
    units::spaced,
};
use crate::base::text::size;

const NOT_KEPT: &str = "Not kept. By default a recording keeps the body of a response only if it reports an error.";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ShownBody {
    /// JSON is indented.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Says why the text is missing or not whole.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
}

impl ShownBody {
    pub fn of(body: &Body) -> Self {
        let kept = size(body.text.len() as u64);
        let note = match body.omitted.as_deref() {
            Some(NO_ROOM) => format!("Cut after {kept} for lack of room here. The recording has more."),
            Some("binary") => "Not kept, since it is not text.".into(),
            Some("too_large") => "Not kept, since it is too large.".into(),
            Some("unavailable") => "Not kept, since the browser no longer had it.".into(),
            Some("no_debugger") => "Not kept, since only the debugger can read it, and that was off.".into(),
            Some(cause) => format!("Not kept: {}.", spaced(cause)),
            None if body.truncated => format!("Cut: the recording has only the first {kept}."),
            None if body.text.is_empty() => "Empty.".into(),
            None => String::new(),
        };
        Self { text: if is_json(&body.text) { formatted_json(&body.text) } else { body.text.clone() }, note }
    }

    /// `None` if the request had no body.
    pub fn sent(request: &Request) -> Option<Self> {
        request.sent.body.as_ref().map(Self::of)
    }

    /// `None` if there was no response, or one that has no body by its nature.
    pub fn received(request: &Request) -> Option<Self> {
        let response = request.response.as_ref()?;
        let has_none = matches!(response.status, 101 | 204 | 205 | 300..400) || response.exchange.method == "HEAD";
        let note = |note: &str| Some(Self { note: note.into(), ..Self::default() });
        match &response.body {
            Some(body) => Some(Self::of(body)),
            None if has_none || !request.messages.is_empty() => None,
            None if response.is_error() => note("Not kept in this recording."),
            None => note(NOT_KEPT),
        }
    }

    /// Replaces an HTML page with its words.
    pub fn readable(mut self) -> Self {
        if is_html(&self.text) {
            self.text = text_of_html(&self.text);
            self.add_note("This is the text of an HTML page.");
        }
        self
    }

    /// `hint` says where the rest is.
    pub fn shortened(mut self, chars: usize, hint: &str) -> Self {
        if let Some((end, _)) = self.text.char_indices().nth(chars) {
            self.text.truncate(end);
            self.add_note(&format!("Cut here after {chars} characters. {hint}"));
        }
        self
    }

    fn add_note(&mut self, note: &str) {
        self.note = format!("{} {note}", self.note).trim_start().to_owned();
    }
}
