//! Secrets that become known after the recording has taken them in, such as a password that first went into the user
//! field. The recorder finds where each was exposed, and the worker then purges what is stored: see `worker/purge.rs`.

mod exposure;
mod review;
mod shown;
mod typed;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Event, Redacted};

pub use self::exposure::ExposedScreen;
use self::{exposure::ExposedTyping, shown::ShownText, typed::TypedText};
use super::{Recorder, TabId, documents::At};
use crate::{
    capture::NodeId,
    secrets::{Field, Known, Redactor},
    sensor::Input,
};

#[derive(Default, Serialize, Deserialize)]
pub struct LateSecrets {
    /// The hashes of the known values that have been looked for.
    reviewed: BTreeSet<u64>,
    last_review: i64,
    /// When the person last clicked, edited or sent something.
    last_input: i64,
    typed: TypedText,
    /// When a field was last edited that had been ordinary and now holds a secret.
    secret_typed: Option<i64>,
    /// The recorder forgets the number of a tab that has closed.
    tab_numbers: BTreeMap<TabId, u32>,
    #[serde(skip)]
    pub(super) shown: ShownText,
    screens: Vec<ExposedScreen>,
    typings: Vec<ExposedTyping>,
    /// The screens that videos have yet to be purged of.
    unreported: Vec<ExposedScreen>,
    sweep: Option<Sweep>,
    #[serde(skip)]
    has_unreviewed: bool,
}

/// A pass over the stored events that is due, or under way.
#[derive(Default, Serialize, Deserialize)]
pub struct Sweep {
    secrets: Known,
    has_exposures: bool,
    /// An event has changed, or a secret was on screen and so may have been in a draft that is long replaced.
    pub needs_erasing: bool,
    /// The events up to this `seq` are done.
    pub through: u64,
}

/// A field as a sensor's message told of it.
pub(super) struct FieldValue {
    node: NodeId,
    value: String,
    hints: Vec<String>,
    is_editor: bool,
    is_edit: bool,
}

impl LateSecrets {
    pub fn is_waiting(&self) -> bool {
        self.has_unreviewed || self.secret_typed.is_some() || self.sweep.is_some()
    }

    /// A new recording has no events yet, but its pages and videos may be older.
    pub(super) fn for_next_recording(self) -> Self {
        Self { sweep: None, typings: Vec::new(), tab_numbers: BTreeMap::new(), ..self }
    }

    /// Gives the fields that the message tells of.
    pub(super) fn note_input(&mut self, input: &Input, ts: i64) -> Vec<FieldValue> {
        let moves_on = match input {
            Input::Key(press) => matches!(press.key.as_str(), "Enter" | "Tab"),
            _ => matches!(input, Input::Press(_) | Input::Activate { .. } | Input::Submit { .. } | Input::Edit(_)),
        };
        if moves_on {
            self.last_input = ts;
        }
        let fields = match input {
            Input::Fields { fields } => fields.as_slice(),
            Input::Edit(edit) => std::slice::from_ref(&edit.field),
            _ => &[],
        };
        let value = |field: &Field| FieldValue {
            node: field.node,
            value: field.value.clone(),
            hints: field.hints.clone(),
            is_editor: field.kind == "editor",
            is_edit: matches!(input, Input::Edit(_)),
        };
        // A list's options are page text.
        fields.iter().filter(|field| field.kind != "select").map(value).collect()
    }

    pub(super) fn document_left(&mut self, document: &str, ts: i64) {
        self.typed.document_left(document, ts);
        self.shown.document_left(document, ts);
        self.last_input = self.last_input.max(ts);
    }
}

impl Recorder {
    /// Call this once the fields have been classified.
    pub(super) fn follow_fields(&mut self, at: At, fields: Vec<FieldValue>) {
        self.late.tab_numbers.extend(self.number_of(at.tab).map(|number| (at.tab, number)));
        for FieldValue { node, value, hints, is_editor, is_edit } in fields {
            let document = self.document(at.document);
            let is_secret = document.secret_fields.contains_key(&node);
            let edited = document.edited.as_ref().filter(|located| located.node == node);
            let selector = edited.map(|located| located.target.selector.clone());
            if is_secret {
                self.late.typed.turned_secret(at, node, &value);
                if self.late.typed.set_masked(at, node, true) {
                    self.late.secret_typed = Some(at.ts);
                }
                continue;
            }
            let unmasked = self.redactor().text(&value);
            let shows_secret = |hint: &String| value.is_empty() && self.redactor().text(hint) != *hint;
            // An editor's content is page text, of which only the secret itself is masked.
            let is_masked = !is_editor && (unmasked != value || hints.iter().any(shows_secret));
            self.document(at.document).masks.set_field(node, is_masked);
            if !is_edit {
                self.late.typed.found(at, node, &value);
                self.late.shown.add_value(at, node, if is_editor { "" } else { &unmasked });
                continue;
            }
            if let Some(oldest) = self.late.typed.edited(at, node, selector, &value) {
                let at = At { document: &oldest.document, tab: oldest.tab, ..at };
                self.late.shown.add_text(at, oldest.entered(0), &oldest.text);
            }
            if self.late.typed.set_masked(at, node, unmasked != value) && unmasked != value {
                self.late.secret_typed = Some(at.ts);
            }
        }
    }

    /// The times for which no picture of a tab may be kept.
    pub fn exposed_screens(&self) -> &[ExposedScreen] {
        &self.late.screens
    }

    pub fn take_unreported_screens(&mut self) -> Vec<ExposedScreen> {
        std::mem::take(&mut self.late.unreported)
    }

    pub fn has_purge_due(&self) -> bool {
        self.late.sweep.is_some() || !self.late.unreported.is_empty()
    }

    pub fn sweep(&mut self) -> Option<&mut Sweep> {
        self.late.sweep.as_mut()
    }

    /// Notes up to which `seq` the sweep has come, or with none that it is done.
    pub fn advance_sweep(&mut self, through: Option<u64>) {
        self.late.sweep = self.late.sweep.take().zip(through).map(|(sweep, through)| Sweep { through, ..sweep });
    }

    /// Redacts an event with all that is known by now.
    pub(super) fn redacted(&self, event: Event) -> Redacted<Event> {
        self.redacted_with_files(event, &self.known).0
    }

    /// The same, with the files of the screenshots that it lost.
    fn redacted_with_files(&self, mut event: Event, known: &Known) -> (Redacted<Event>, Vec<String>) {
        let files = self.late.screens.iter().flat_map(|screen| screen.remove_screenshots(&mut event)).collect();
        let redactor = Redactor { known, rules: &self.rules };
        let event = self.late.typings.iter().fold(event, |event, typing| typing.redact(event, redactor));
        (redactor.event(event), files)
    }

    /// A stored event as it has to be after the sweep, and the files that it names no longer. None if it stays as it is.
    pub fn swept(&self, event: &Event) -> Option<(Redacted<Event>, Vec<String>)> {
        let sweep = self.late.sweep.as_ref()?;
        let has_picture = || {
            !event.is_traffic()
                && self.late.screens.iter().any(|screen| !screen.remove_screenshots(&mut event.clone()).is_empty())
        };
        let was_exposed =
            sweep.has_exposures && (self.late.typings.iter().any(|typing| typing.concerns(event.ts)) || has_picture());
        let holds_secret = || event.data.values().any(|value| holds(&sweep.secrets, value));
        (was_exposed || holds_secret())
            .then(|| self.redacted_with_files(event.clone(), &sweep.secrets))
            .filter(|(clean, _)| **clean != *event)
    }
}

fn holds(secrets: &Known, value: &serde_json::Value) -> bool {
    use serde_json::Value;
    match value {
        Value::String(text) => !secrets.ranges_in(text).is_empty(),
        Value::Number(number) => !secrets.ranges_in(&number.to_string()).is_empty(),
        Value::Array(items) => items.iter().any(|item| holds(secrets, item)),
        Value::Object(fields) => fields.values().any(|field| holds(secrets, field)),
        Value::Null | Value::Bool(_) => false,
    }
}
