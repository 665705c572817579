//! Handles secrets that become known after they were recorded, such as a password that was first typed into the user
//! name field. The recorder finds where each was exposed, and the worker then purges what is stored.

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
use super::{Recorder, TabId, documents::MessageContext};
use crate::{
    capture::NodeId,
    secrets::{Field, KnownSecrets, Redactor},
    sensor::Input,
};

#[derive(Default, Serialize, Deserialize)]
pub struct LateSecrets {
    /// The hashes of the known values that have been searched for.
    reviewed: BTreeSet<u64>,
    last_review: i64,
    /// When the user last clicked, edited or submitted something.
    last_input: i64,
    typed: TypedText,
    /// The time of the last edit to a field that was ordinary and has come to hold a secret.
    secret_typed: Option<i64>,
    /// Each tab's number in the trace. The recorder itself forgets that when the tab closes.
    #[serde(with = "crate::numbered_map")]
    tab_numbers: BTreeMap<TabId, u32>,
    #[serde(skip)]
    pub(super) shown: ShownText,
    screens: Vec<ExposedScreen>,
    typings: Vec<ExposedTyping>,
    /// The exposures that have yet to be purged from videos.
    unreported: Vec<ExposedScreen>,
    sweep: Option<Sweep>,
    #[serde(skip)]
    has_unreviewed: bool,
    /// The secrets that the last review found, until the profile's other recorders have been told.
    #[serde(skip)]
    unshared: KnownSecrets,
}

/// A pass over the stored events that is due, or under way.
#[derive(Default, Serialize, Deserialize)]
pub struct Sweep {
    secrets: KnownSecrets,
    has_exposures: bool,
    /// An event has changed, or a secret was on screen and so may have been in a draft that has since been replaced.
    pub needs_erasing: bool,
    /// The events up to this `seq` are done.
    pub through: u64,
}

/// A field's value, as a sensor's message reported it.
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

    /// Keeps what outlives a recording. A new one has no events yet, but its pages and videos may be older.
    pub(super) fn for_next_recording(self) -> Self {
        Self { sweep: None, typings: Vec::new(), tab_numbers: BTreeMap::new(), ..self }
    }

    /// Notes the time of the input, and returns the fields that the message reports.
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
        // A select's options are page text.
        fields.iter().filter(|field| field.kind != "select").map(value).collect()
    }

    pub(super) fn document_left(&mut self, document: &str, ts: i64) {
        self.typed.document_left(document, ts);
        self.shown.document_left(document, ts);
        self.last_input = self.last_input.max(ts);
    }
}

impl Recorder {
    /// Tracks the fields' values and masks. Call this after the fields have been classified.
    pub(super) fn follow_fields(&mut self, at: MessageContext, fields: Vec<FieldValue>) {
        self.late.tab_numbers.extend(self.number_of(at.tab).map(|number| (at.tab, number)));
        for FieldValue { node, value, hints, is_editor, is_edit } in fields {
            let document = self.document(at.document);
            let is_secret = document.secret_fields.contains_key(&node);
            let edited = document.edited.as_ref().filter(|resolved| resolved.node == node);
            let selector = edited.map(|resolved| resolved.target.selector.clone());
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
                let at = MessageContext { document: &oldest.document, tab: oldest.tab, ..at };
                self.late.shown.add_text(at, oldest.entered(0), &oldest.text);
            }
            if self.late.typed.set_masked(at, node, unmasked != value) && unmasked != value {
                self.late.secret_typed = Some(at.ts);
            }
        }
    }

    /// For the buffer, which no longer holds any picture of these pages.
    pub fn forget_pages_left_before(&mut self, ts: i64) {
        self.late.shown.forget_left_before(ts);
    }

    /// The new secrets that any other recording has to redact too. A value is among them only once it has been typed in
    /// full.
    pub fn take_unshared_secrets(&mut self) -> Option<KnownSecrets> {
        Some(std::mem::take(&mut self.late.unshared)).filter(|secrets| !secrets.is_empty())
    }

    /// What other recorders have to redact, including the values that have not been reviewed or shared yet.
    pub fn secrets_worth_sharing(&self) -> KnownSecrets {
        self.known.only(|value| value.is_worth_sharing())
    }

    /// Returns whether any was new. Those are then purged like any other secret that becomes known late.
    pub fn adopt_secrets(&mut self, secrets: &KnownSecrets) -> bool {
        self.known.adopt(secrets)
    }

    /// The time ranges for which no picture of a tab may be kept.
    pub fn exposed_screens(&self) -> &[ExposedScreen] {
        &self.late.screens
    }

    pub fn take_unreported_screens(&mut self) -> Vec<ExposedScreen> {
        std::mem::take(&mut self.late.unreported)
    }

    /// The time at which the recorder last searched its history for newly known secrets.
    pub fn last_secret_review(&self) -> i64 {
        self.late.last_review
    }

    pub fn has_purge_due(&self) -> bool {
        self.late.sweep.is_some() || !self.late.unreported.is_empty()
    }

    pub fn sweep(&mut self) -> Option<&mut Sweep> {
        self.late.sweep.as_mut()
    }

    /// Notes the `seq` that the sweep has reached, or with None that it is done.
    pub fn advance_sweep(&mut self, through: Option<u64>) {
        self.late.sweep = self.late.sweep.take().zip(through).map(|(sweep, through)| Sweep { through, ..sweep });
    }

    /// Redacts an event with every secret that is known so far.
    pub(super) fn redacted(&self, event: Event) -> Redacted<Event> {
        self.redacted_with_files(event, &self.known).0
    }

    /// Redacts an event, and also returns the files of the screenshots that were removed from it.
    fn redacted_with_files(&self, mut event: Event, known: &KnownSecrets) -> (Redacted<Event>, Vec<String>) {
        let files = self.late.screens.iter().flat_map(|screen| screen.remove_screenshots(&mut event)).collect();
        let redactor = Redactor { known, rules: &self.rules };
        let event = self.late.typings.iter().fold(event, |event, typing| typing.redact(event, redactor));
        (redactor.event(event), files)
    }

    /// A stored event redacted for the sweep, and the screenshot files that it no longer names. None if it is
    /// unchanged.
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

fn holds(secrets: &KnownSecrets, value: &serde_json::Value) -> bool {
    use serde_json::Value;
    match value {
        Value::String(text) => !secrets.ranges_in(text).is_empty(),
        Value::Number(number) => !secrets.ranges_in(&number.to_string()).is_empty(),
        Value::Array(items) => items.iter().any(|item| holds(secrets, item)),
        Value::Object(fields) => fields.values().any(|field| holds(secrets, field)),
        Value::Null | Value::Bool(_) => false,
    }
}
