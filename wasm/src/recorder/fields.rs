//! Decides which of a document's fields are secret, from each field's own facts and from what is known of the others.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Recorder, documents::MessageContext};
use crate::{
    capture::NodeId,
    secrets::{Field, PrivateEntry, SecretKind},
    sensor::{Control, EDITING_NOTICE_INTERVAL_MS, Edit},
};

/// Limits how much state a page can make the worker hold.
const MAX_NAMES: usize = 200;

/// What is remembered about a document's fields, to classify other fields or the same field later on.
#[derive(Default, Serialize, Deserialize)]
pub struct FieldMemory {
    /// The ids, names and labels of password fields. A button that shows the password may swap the element.
    password_names: BTreeSet<String>,
    /// The forms that have a card number field, in which a short number may be the CVC.
    card_forms: BTreeSet<NodeId>,
    /// What has been entered on each secret keypad since the last press elsewhere.
    #[serde(with = "crate::numbered_map")]
    pub keypads: BTreeMap<NodeId, String>,
    /// The fields that still hold text that was typed during a pause.
    pub edited_in_pause: BTreeSet<NodeId>,
    /// The fields that are secret only because of the name beside them, each with its last value. A page often reuses
    /// one pair of Name and Value fields for one entry after another.
    #[serde(with = "crate::numbered_map")]
    named_values: BTreeMap<NodeId, String>,
    /// When a key last went into each field.
    #[serde(with = "crate::numbered_map")]
    last_keys: BTreeMap<NodeId, i64>,
    #[serde(default)]
    pub has_listed_controls: bool,
}

impl Recorder {
    /// The field's kind of secret, if any. A field stays secret, unless it was so only for the name beside an earlier
    /// value.
    pub(super) fn classify(&mut self, at: MessageContext, field: &Field) -> Option<SecretKind> {
        let by_value = self.known.kind_of(&field.value, field.is_nameless());
        let document = self.document(at.document);
        let secret_fields = &mut document.secret_fields;
        let memory = &mut document.field_memory;
        let is_exempt = field.is_exempt()
            && !memory.is_password(field)
            && secret_fields.get(&field.node) != Some(&SecretKind::Card);
        if is_exempt || memory.has_new_entry(field) {
            secret_fields.remove(&field.node);
            memory.named_values.remove(&field.node);
        }
        if is_exempt {
            return at.is_secret.then_some(SecretKind::Listed);
        }
        let boxes = || field.boxes().into_iter().flat_map(|row| &row.boxes).map(|one| one.node);
        let is_shared = |kind: &SecretKind| *kind != SecretKind::Listed;
        let kind = (secret_fields.get(&field.node).copied())
            .or_else(|| field.secret_kind())
            .or_else(|| boxes().find_map(|node| secret_fields.get(&node).copied().filter(is_shared)))
            .or_else(|| memory.kind_of(field))
            .or_else(|| {
                field.kind_by_surroundings().inspect(|_| drop(memory.named_values.insert(field.node, String::new())))
            })
            .or(by_value);
        if let Some(kind) = kind {
            secret_fields.insert(field.node, kind);
            secret_fields.extend(boxes().filter(|_| is_shared(&kind)).map(|node| (node, kind)));
            memory.note(field, kind);
        }
        kind.or(at.is_secret.then_some(SecretKind::Listed))
    }

    /// Adds any secret that the field holds to the known secrets.
    pub(super) fn learn(&mut self, at: MessageContext, field: &Field, edited_at: Option<i64>) {
        if !field.is_for_other_number() {
            self.known.learn_cards_in(&field.value);
        }
        if let Some(ts) = edited_at {
            self.document(at.document).field_memory.note_editing(field.node, ts);
        }
        let (node, value) = match field.boxes() {
            Some(row) => (row.boxes.first().map_or(field.node, |first| first.node), row.value()),
            None => (field.node, field.value.clone()),
        };
        let owner = format!("{}/{node}", at.document);
        // A select's values are the page's own text. On a secret site, so is a value that nobody typed.
        let is_ours =
            |kind| field.kind != "select" && (kind != SecretKind::Listed || field.listed || edited_at.is_some());
        match self.classify(at, field) {
            Some(kind) if is_ours(kind) => {
                self.known.learn(&owner, kind, &value, edited_at);
                self.known.note_familiar(&owner, field.familiar_words());
                self.known.learn_variants(&owner, kind, &value);
            }
            Some(_) => {}
            None if field.is_exempt() => self.known.exempt(&owner, &value),
            None => {
                self.known.learn_embedded(&owner, &value);
                if field.is_for_webhook() {
                    self.known.learn_webhook(&owner, &value);
                }
            }
        }
    }

    pub(super) fn learn_control(&mut self, at: MessageContext, control: Control) {
        let Control { node, kind, names, value, text, listed, changed } = control;
        if !listed {
            for name in &names {
                self.known.learn_hidden(name, &value);
            }
            return;
        }
        self.document(at.document).field_memory.has_listed_controls = true;
        for value in [value, text] {
            let owner = format!("{}/{node}/{value}", at.document);
            let is_checkbox = kind == "checkbox";
            self.known.learn_choice(PrivateEntry { owner, names: names.clone(), value, is_checkbox }, changed);
        }
    }

    pub(super) fn edited_while_paused(&mut self, at: MessageContext, edit: &Edit) {
        self.learn(at, &edit.field, Some(at.ts));
        if !edit.trusted && !edit.gesture {
            return;
        }
        let Field { node, identifiers, value, .. } = &edit.field;
        self.document(at.document).field_memory.edited_in_pause.insert(*node);
        if self.was_paused_at(at.ts) && !self.document(at.document).secret_fields.contains_key(node) {
            let owner = format!("{}/{node}", at.document);
            self.known.learn_entry(PrivateEntry {
                owner,
                names: identifiers.clone(),
                value: value.clone(),
                is_checkbox: false,
            });
        }
    }

    /// Whether the field held text from a pause before this edit, and whether it may still do so after it.
    pub(super) fn holds_text_from_pause(&mut self, at: MessageContext, edit: &Edit) -> (bool, bool) {
        let fields = &mut self.document(at.document).field_memory.edited_in_pause;
        let held = fields.contains(&edit.field.node);
        if edit.field.value.chars().count() <= 1 || edit.previous.as_deref() == Some("") {
            fields.remove(&edit.field.node);
        }
        (held, fields.contains(&edit.field.node))
    }
}

impl FieldMemory {
    fn kind_of(&self, field: &Field) -> Option<SecretKind> {
        if self.is_password(field) {
            Some(SecretKind::Password)
        } else if self.is_from_keypad(field) {
            Some(SecretKind::Code)
        } else {
            (self.card_forms.contains(&field.form) && field.may_be_cvc()).then_some(SecretKind::Cvc)
        }
    }

    fn is_password(&self, field: &Field) -> bool {
        field.is_text() && field.own_names().any(|name| self.password_names.contains(name))
    }

    /// Whether a field that was secret because of the name beside it has since been emptied or typed over.
    fn has_new_entry(&self, field: &Field) -> bool {
        let Some(last) = self.named_values.get(&field.node) else { return false };
        let last = last.as_bytes();
        let now = field.value.as_bytes();
        let head = last.iter().zip(now).take_while(|(a, b)| a == b).count();
        let tail = last.iter().rev().zip(now.iter().rev()).take_while(|(a, b)| a == b).count();
        now.is_empty() || last.is_empty() || 2 * (head + tail) < last.len()
    }

    pub fn note_editing(&mut self, node: NodeId, ts: i64) {
        if self.last_keys.len() >= MAX_NAMES {
            let oldest = self.last_keys.iter().min_by_key(|(_, ts)| **ts).map(|(node, _)| *node);
            self.last_keys.remove(&oldest.unwrap_or_default());
        }
        self.last_keys.insert(node, ts);
    }

    /// Whether one of the `secret_fields` may have got a key after `flushed` that has not been reported yet.
    pub fn may_have_unreported_keys(&self, secret_fields: &BTreeMap<NodeId, SecretKind>, flushed: i64) -> bool {
        let is_recent = |(node, ts): (&NodeId, &i64)| {
            secret_fields.contains_key(node) && flushed <= ts + EDITING_NOTICE_INTERVAL_MS
        };
        !self.keypads.is_empty() || self.last_keys.iter().any(is_recent)
    }

    pub fn is_from_keypad(&self, field: &Field) -> bool {
        !field.value.is_empty() && self.keypads.values().any(|entered| *entered == field.value)
    }

    fn note(&mut self, field: &Field, kind: SecretKind) {
        if field.is_password() && self.password_names.len() < MAX_NAMES {
            self.password_names.extend(field.own_names().cloned());
        }
        if let Some(last) = self.named_values.get_mut(&field.node) {
            last.clone_from(&field.value);
        }
        if kind == SecretKind::Card {
            self.card_forms.insert(field.form);
        }
    }
}
