//! Records typing, as one step for each burst, and keys that are a step of their own.

use tabtrace_schema::{
    Actor, REDACTED,
    evidence::EditKind,
    payload::{Key, Modifier, Type, TypeSource},
};

use super::{
    Recorder,
    documents::MessageContext,
    timeline::{OpenStep, Phase, StepAction},
};
use crate::{
    capture::{Capture, has_browser_widget},
    driver::text_edit,
    sensor::{self, Edit, SLIDER_INPUT_TYPE},
};

const CARET_KEYS: &[&str] = &["ArrowLeft", "ArrowRight", "Home", "End", "Insert"];
const LINE_KEYS: &[&str] = &["ArrowUp", "ArrowDown", "PageUp", "PageDown"];
/// With Control or Meta, these edit a field's text, and the typing step has the outcome.
const EDITING_LETTERS: &[&str] = &["a", "c", "v", "x", "y", "z"];

impl Recorder {
    pub(super) fn key_pressed(&mut self, at: MessageContext, mut press: sensor::Key) {
        // Moving between a keypad's keys with the keyboard would reveal which ones are pressed.
        if self.is_on_keypad(at, &press.spot) {
            return;
        }
        let is_secret = press.field.as_ref().is_some_and(|field| self.classify(at, field).is_some());
        let resolved = self.resolve_target(at, &mut press.spot, Capture::subject);
        let is_picking =
            resolved.target.role == "combobox" || resolved.target.attributes.contains_key("aria-autocomplete");
        if !is_meaningful(&press, is_secret, is_picking) {
            return;
        }
        let name = if press.key == " " { "Space" } else { &press.key };
        let key: String =
            press.modifiers.iter().map(|modifier| format!("{modifier:?}+")).chain([name.into()]).collect();
        if let Some(step) =
            self.timeline.recent(Actor::Human, 0, at.document).filter(|step| step.is_continued_by(resolved.node, at.ts))
            && let StepAction::Key(last) = &mut step.action
            && last.key == key
        {
            last.count += 1;
            return step.reopen(at.ts);
        }
        self.add_step(at, Actor::Human, resolved, StepAction::Key(Key { key, count: 1 }));
    }

    pub(super) fn edited(&mut self, at: MessageContext, mut edit: Edit) {
        let is_secret = self.classify(at, &edit.field).is_some();
        let (held_text_from_pause, has_text_from_pause) = self.holds_text_from_pause(at, &edit);
        self.learn(at, &edit.field, Some(at.ts));
        if let Some(spot) = &mut edit.spot {
            self.document(at.document).edited = Some(self.resolve_target(at, spot, Capture::subject));
        }
        // The press on the keypad is already the step.
        if !edit.trusted && self.document(at.document).field_memory.is_from_keypad(&edit.field) {
            return;
        }

        let node = edit.field.node;
        let shown = |value: &str, hide: bool| if hide && !value.is_empty() { REDACTED } else { value }.to_owned();
        let source = source_of(&edit);
        let redacted = is_secret || has_text_from_pause;
        let is_typed_only = edit.field.hidden_input.is_some() || edit.is_taken;
        let typing = Type { is_typed_only, ..Type::new(shown(&edit.field.value, redacted), redacted, source) };
        let is_by_client = edit.visible && !edit.is_nested && self.is_in_client_script(at);
        let actor = if source == TypeSource::Script && !is_by_client { Actor::Page } else { Actor::Human };
        if actor == Actor::Page && !edit.visible {
            return;
        }
        if actor == Actor::Human {
            self.withdraw_part_of(at, &edit, source);
        }
        // Where the field does not keep its text, typing into it anew is another step.
        let is_typing = |step: &&mut OpenStep| {
            matches!(&step.action, StepAction::Type(earlier) if !earlier.is_typed_only || edit.previous.as_deref() != Some(""))
                && step.is_continued_by(node, at.ts)
        };
        let step = match self.timeline.recent(actor, 0, at.document).filter(is_typing) {
            Some(step) => Some(step),
            // An editor's value leaves out an empty last line, so a step of its own would only repeat the text.
            None if is_new_line(&edit) && edit.previous.as_ref() == Some(&edit.field.value) => None,
            None => {
                let resolved = self.document(at.document).edited.clone().filter(|resolved| resolved.node == node);
                let Some(mut resolved) = resolved else { return };
                resolved.page.value =
                    edit.previous.as_deref().map(|value| shown(value, is_secret || held_text_from_pause));
                self.add_step(at, actor, resolved, StepAction::Type(typing.clone()))
            }
        };
        let Some(step) = step else { return };
        step.reopen(at.ts);
        if is_secret {
            step.before.value = step.before.value.as_deref().map(|value| shown(value, true));
        }
        if edit.composing {
            step.phase = Phase::Composing;
        }
        let was_replaced = matches!(&step.action, StepAction::Type(earlier) if earlier.edit == Some(EditKind::Replace));
        let kind = match step.before.value.as_deref().filter(|before| !before.is_empty()) {
            _ if edit.field.hidden_input.is_some() => edit.field.hidden_input,
            Some(before) if !was_replaced && !edit.replaces && !redacted => {
                Some(text_edit::kind_of(before, &typing.value))
            }
            before => before.map(|_| EditKind::Replace),
        };
        step.action = StepAction::Type(Type { edit: kind, ..typing });
        if actor == Actor::Human {
            self.make_latest_step_the_cause(at);
        }
    }

    /// Withdraws the last step if it turns out to be how this edit was made: an Enter that began a new line, or the
    /// press or key that moved a slider.
    fn withdraw_part_of(&mut self, at: MessageContext, edit: &Edit, source: TypeSource) {
        // A custom slider is pressed on its track or its thumb, and not on its input.
        let is_on_it = |step: &&mut OpenStep| step.node == edit.field.node || edit.how == SLIDER_INPUT_TYPE;
        let Some(step) = self.timeline.recent(Actor::Human, 0, at.document).filter(is_on_it) else { return };
        let is_part = match &step.action {
            StepAction::Key(key) => (is_new_line(edit) && key.key.ends_with("Enter")) || source == TypeSource::Picker,
            StepAction::Click(_) | StepAction::Drag(_) => source == TypeSource::Picker,
            _ => false,
        };
        if is_part {
            self.withdraw(at);
        }
    }
}

fn is_new_line(edit: &Edit) -> bool {
    matches!(edit.how.as_str(), "insertLineBreak" | "insertParagraph")
}

fn source_of(edit: &Edit) -> TypeSource {
    let how = edit.how.as_str();
    // A hidden field beside an editor only mirrors what is recorded there.
    let is_picked =
        edit.visible && edit.last_gesture.is_some_and(|gesture| !gesture.on_replacement && gesture.is_by_widget());
    match how {
        _ if is_picked => TypeSource::Picker,
        SLIDER_INPUT_TYPE if edit.trusted => TypeSource::Picker,
        // Input masks and components report the user's typing with synthetic input events, so `gesture` counts as
        // trusted.
        _ if !edit.trusted && !edit.gesture => TypeSource::Script,
        _ if edit.composing || how.contains("Composition") => TypeSource::Ime,
        "insertFromPaste" | "insertFromDrop" => TypeSource::Paste,
        _ if edit.gesture => TypeSource::Keyboard,
        _ if edit.autofilled => TypeSource::Autofill,
        "" if has_browser_widget(&edit.field.kind) => TypeSource::Picker,
        "" | "insertReplacementText" => TypeSource::Autofill,
        // `execCommand` fires a trusted input event, but no `beforeinput`.
        _ => TypeSource::Script,
    }
}

/// Whether a key is a step of its own, as opposed to a part of editing a field.
fn is_meaningful(press: &sensor::Key, is_secret: bool, is_picking: bool) -> bool {
    let key = press.key.as_str();
    let is_character = key.chars().count() == 1;
    let is_command = press.modifiers.iter().any(|modifier| matches!(modifier, Modifier::Control | Modifier::Meta));
    let Some(field) = &press.field else { return true };
    match key {
        "Tab" | "Escape" => true,
        _ if field.kind == "select" => false,
        "Enter" => true,
        // A slip of the finger on Control would otherwise put one letter of a password in the trace.
        _ if is_secret => false,
        // The typing step has only what was typed, so whatever moves the caret or changes other text is a step.
        _ if field.hidden_input.is_some() => true,
        _ if CARET_KEYS.contains(&key) => false,
        _ if LINE_KEYS.contains(&key) => is_picking || !field.is_multiline(),
        // Alt with a letter types a character on a Mac, and so does Control with Alt on Windows.
        _ if is_character => {
            is_command
                && !press.modifiers.contains(&Modifier::Alt)
                && !EDITING_LETTERS.contains(&key.to_lowercase().as_str())
        }
        _ => true,
    }
}
