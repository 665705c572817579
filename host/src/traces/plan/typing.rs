//! Turns the `type` events of one field into a step that makes the same edit.

use serde_json::Value;
use tabtrace_schema::{
    evidence::{Edit, EditKind},
    payload::{Step, Type, TypeSource},
};
use tabtrace_wasm::driver::text_edit;

use super::{
    Gesture, Text, TextEdit,
    secrets::{Secrets, is_cut, is_same_element, is_whole},
};

/// A run types text up to this length key by key. It inserts longer text at once, and presses only the last key.
const MAX_KEYED_CHARS: usize = 200;

/// The typing in one field so far. The recorder ends a user's `type` event at each pause.
pub(super) struct TypingRun {
    first: Step<Type>,
    last_value: String,
    is_replaced: bool,
}

impl TypingRun {
    pub fn beginning_with(step: &Step<Type>) -> Self {
        Self { first: step.clone(), last_value: String::new(), is_replaced: false }
    }

    /// Some fields get a new id at each key, and are then known by holding what the last event left.
    pub fn is_continued_by(&self, next: &Step<Type>) -> bool {
        let (was, is) = (&self.first.target, &next.target);
        let holds_last = !self.last_value.is_empty() && value_before(next) == self.last_value;
        match self.first.action.is_typed_only {
            true => holds_last,
            false => {
                is_same_element(was, is)
                    || (holds_last
                        && is_whole(&self.last_value)
                        && (&was.role, &was.tag, &was.frames) == (&is.role, &is.tag, &is.frames))
            }
        }
    }

    /// Adds an event, and returns the gesture for all the typing so far.
    pub fn add(&mut self, step: &Step<Type>, tab: u32, secrets: &mut Secrets) -> Gesture {
        let Type { value, source, edit, is_typed_only, .. } = &step.action;
        let is_set = |name| step.command.as_ref().and_then(|note| note.arguments.get(name)) == Some(&Value::Bool(true));
        let is_by_hand = matches!(source, TypeSource::Keyboard | TypeSource::Paste | TypeSource::Ime);
        let is_whole_command = step.command.is_some() && edit.is_none() && !is_set("append");
        self.is_replaced |= *edit == Some(EditKind::Replace) || value.is_empty() || !is_by_hand || is_whole_command;
        self.last_value.clone_from(value);

        let before = value_before(&self.first);
        // A recording from 0.1.0 does not say whether the old text was kept or typed again.
        self.is_replaced |= self.first.action.edit.is_none() && self.first.command.is_none() && !before.is_empty();
        let whole = |kind| (Edit { kind, ..Edit::default() }, value.clone());
        let (place, typed) = match () {
            () if *is_typed_only => whole(self.first.action.edit.unwrap_or_default()),
            () if self.is_replaced || step.action.redacted || is_cut(before) || is_cut(value) => {
                whole(EditKind::Replace)
            }
            () => Some(text_edit::between(before, value))
                .filter(|(edit, typed)| {
                    [&edit.removed, &edit.after, &edit.before, typed].into_iter().all(|text| is_whole(text))
                })
                .unwrap_or_else(|| whole(EditKind::Replace)),
        };
        let keys = match &step.command {
            Some(_) => is_set("keys"),
            None => *source == TypeSource::Keyboard && is_whole(&typed) && is_keyed(&typed, *is_typed_only),
        };
        let text =
            if is_whole(&typed) { Text::Plain(typed) } else { Text::Secret(secrets.of_field(tab, &self.first.target)) };
        let result = Some(value.clone()).filter(|value| is_whole(value) && !is_typed_only);
        let is_edit = step.command.is_none() || place.kind != EditKind::Replace || *is_typed_only;
        let edit = is_edit.then(|| Box::new(TextEdit { place, result, is_typed_only: *is_typed_only }));
        Gesture::Fill { text, keys, submit: is_set("submit"), edit }
    }
}

/// Whether a text is typed key by key. In a plain field, Enter may send the form. In a code editor it begins a line, and
/// the editor indents that as it did for the user.
pub fn is_keyed(text: &str, is_code_editor: bool) -> bool {
    let is_key = |c: char| !c.is_control() || (is_code_editor && c == '\n');
    let most = if is_code_editor { 10 * MAX_KEYED_CHARS } else { MAX_KEYED_CHARS };
    (1..=most).contains(&text.chars().count()) && text.chars().all(is_key)
}

fn value_before(step: &Step<Type>) -> &str {
    step.before.as_ref().and_then(|before| before.value.as_deref()).unwrap_or_default()
}
