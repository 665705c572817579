//! Which of a document's fields are secret, by what each says of itself and by what is known of the others.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Recorder, documents::At};
use crate::{
    capture::NodeId,
    secrets::{Field, Keypad, Kind},
    sensor::Edit,
};

/// Bounds what a page can make the worker hold.
const MAX_NAMES: usize = 200;

/// What one of a document's fields tells about another, or about itself later on.
#[derive(Default, Serialize, Deserialize)]
pub struct FieldMemory {
    /// The ids, names and labels of password fields. A button that shows the password may swap the element.
    password_names: BTreeSet<String>,
    card_forms: BTreeSet<NodeId>,
    /// What has been entered on each secret keypad since the last press elsewhere.
    pub keypads: BTreeMap<NodeId, String>,
    /// The fields that still hold text from a pause.
    pub off_record: BTreeSet<NodeId>,
}

impl Recorder {
    /// Whether the field is secret. If it is, it stays so.
    pub(super) fn classify(&mut self, at: At, field: &Field) -> Option<Kind> {
        let by_value = self.known.kind_of(&field.value, field.is_nameless());
        let document = self.document(at.document);
        let (secret_fields, memory) = (&mut document.secret_fields, &mut document.field_memory);
        let boxes = || field.boxes().into_iter().flat_map(|row| &row.boxes).map(|one| one.node);
        let is_shared = |kind: &Kind| *kind != Kind::Listed;
        let kind = (secret_fields.get(&field.node).copied())
            .or_else(|| field.secret_kind())
            .or_else(|| boxes().find_map(|node| secret_fields.get(&node).copied().filter(is_shared)))
            .or_else(|| memory.kind_of(field))
            .or(by_value);
        if let Some(kind) = kind {
            secret_fields.insert(field.node, kind);
            secret_fields.extend(boxes().filter(|_| is_shared(&kind)).map(|node| (node, kind)));
            memory.note(field, kind);
        }
        kind.or(at.is_secret.then_some(Kind::Listed))
    }

    /// Remembers whatever secret the field holds.
    pub(super) fn learn(&mut self, at: At, field: &Field, edited_at: Option<i64>) {
        self.known.learn_cards_in(&field.value);
        // A list's values are the page's own, and on a secret site so is what nobody typed.
        let is_ours =
            |kind: &Kind| field.kind != "select" && (*kind != Kind::Listed || field.listed || edited_at.is_some());
        let Some(kind) = self.classify(at, field).filter(is_ours) else { return };
        let (node, value) = match field.boxes() {
            Some(row) => (row.boxes.first().map_or(field.node, |first| first.node), row.value()),
            None => (field.node, field.value.clone()),
        };
        let owner = format!("{}/{node}", at.document);
        self.known.learn(&owner, kind, &value, edited_at);
        self.known.note_familiar(&owner, field.familiar_words());
    }

    pub(super) fn edited_off_record(&mut self, at: At, edit: &Edit) {
        self.learn(at, &edit.field, Some(at.ts));
        if edit.trusted || edit.gesture {
            self.document(at.document).field_memory.off_record.insert(edit.field.node);
        }
    }

    /// Whether the field held text from a pause before this edit, and whether it may still do so.
    pub(super) fn holds_off_record(&mut self, at: At, edit: &Edit) -> (bool, bool) {
        let fields = &mut self.document(at.document).field_memory.off_record;
        let held = fields.contains(&edit.field.node);
        if edit.field.value.chars().count() <= 1 || edit.previous.as_deref() == Some("") {
            fields.remove(&edit.field.node);
        }
        (held, fields.contains(&edit.field.node))
    }

    /// A secret keypad counts as a secret field, so that pictures do not show which key is down.
    pub(super) fn judge_keypad(&mut self, at: At, keypad: &Keypad) {
        let document = self.document(at.document);
        let kinds = keypad.fields.iter().filter_map(|field| document.secret_fields.get(field).copied());
        let of_field = kinds.into_iter().find(|kind| *kind != Kind::Listed);
        if let Some(kind) = keypad.secret_kind(of_field.or(at.is_secret.then_some(Kind::Code))) {
            document.secret_fields.insert(keypad.node, kind);
            document.field_memory.keypads.entry(keypad.node).or_default();
        }
    }
}

impl FieldMemory {
    fn kind_of(&self, field: &Field) -> Option<Kind> {
        if field.is_text() && field.own_names().any(|name| self.password_names.contains(name)) {
            Some(Kind::Password)
        } else if self.is_from_keypad(field) {
            Some(Kind::Code)
        } else {
            (self.card_forms.contains(&field.form) && field.may_be_cvc()).then_some(Kind::Cvc)
        }
    }

    pub fn is_from_keypad(&self, field: &Field) -> bool {
        !field.value.is_empty() && self.keypads.values().any(|entered| *entered == field.value)
    }

    fn note(&mut self, field: &Field, kind: Kind) {
        if field.is_password() && self.password_names.len() < MAX_NAMES {
            self.password_names.extend(field.own_names().cloned());
        }
        if kind == Kind::Card {
            self.card_forms.insert(field.form);
        }
    }
}
