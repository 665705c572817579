//! Typing, gathered into one step for each burst, and keys that mean something by themselves.

use tabtrace_schema::{
    Actor, REDACTED,
    payload::{Key, Modifier, Type, TypeSource},
};

use super::{
    Recorder,
    documents::At,
    timeline::{Action, Phase, Step},
};
use crate::{
    capture::Capture,
    sensor::{self, Edit},
};

const CARET_KEYS: &[&str] = &["ArrowLeft", "ArrowRight", "Home", "End", "Insert"];
const LINE_KEYS: &[&str] = &["ArrowUp", "ArrowDown", "PageUp", "PageDown"];
/// With Control or Meta, these edit a field's text, and the typing step has the outcome.
const EDITING_LETTERS: &[&str] = &["a", "c", "v", "x", "y", "z"];
const SLIDE: &str = "slide";
const PICKERS: &[&str] = &["range", "color", "date", "datetime-local", "month", "week", "time", "number"];

impl Recorder {
    pub(super) fn key_pressed(&mut self, at: At, mut press: sensor::Key) {
        // The way from key to key would tell which they are.
        if self.is_on_keypad(at, &press.spot) {
            return;
        }
        let is_secret = press.field.as_ref().is_some_and(|field| self.classify(at, field).is_some());
        let located = self.locate(at, &mut press.spot, Capture::subject);
        let is_picking =
            located.target.role == "combobox" || located.target.attributes.contains_key("aria-autocomplete");
        if !is_meaningful(&press, is_secret, is_picking) {
            return;
        }
        let name = if press.key == " " { "Space" } else { &press.key };
        let key: String =
            press.modifiers.iter().map(|modifier| format!("{modifier:?}+")).chain([name.into()]).collect();
        if let Some(step) =
            self.timeline.recent(Actor::Human, 0, at.document).filter(|step| step.runs_on(located.node, at.ts))
            && let Action::Key(last) = &mut step.action
            && last.key == key
        {
            last.count += 1;
            return step.reopen(at.ts);
        }
        self.add_step(at, Actor::Human, located, Action::Key(Key { key, count: 1 }));
    }

    pub(super) fn edited(&mut self, at: At, mut edit: Edit) {
        let is_secret = self.classify(at, &edit.field).is_some();
        let (was_off_record, is_off_record) = self.holds_off_record(at, &edit);
        self.learn(at, &edit.field, Some(at.ts));
        if let Some(spot) = &mut edit.spot {
            self.document(at.document).edited = Some(self.locate(at, spot, Capture::subject));
        }
        // The press on the keypad is the step.
        if !edit.trusted && self.document(at.document).field_memory.is_from_keypad(&edit.field) {
            return;
        }

        let node = edit.field.node;
        let shown = |value: &str, hide: bool| if hide && !value.is_empty() { REDACTED } else { value }.to_owned();
        let (source, redacted) = (source_of(&edit), is_secret || is_off_record);
        let typing = Type { value: shown(&edit.field.value, redacted), redacted, source };
        let is_clients = edit.visible && !edit.answer && self.is_clients_script(at);
        let actor = if source == TypeSource::Script && !is_clients { Actor::Page } else { Actor::Human };
        if actor == Actor::Page && !edit.visible {
            return;
        }
        if actor == Actor::Human {
            self.withdraw_part_of(at, &edit, source);
        }
        let is_typing = |step: &&mut Step| matches!(step.action, Action::Type(_)) && step.runs_on(node, at.ts);
        let step = match self.timeline.recent(actor, 0, at.document).filter(is_typing) {
            Some(step) => Some(step),
            None => {
                let located = self.document(at.document).edited.clone().filter(|located| located.node == node);
                let Some(mut located) = located else { return };
                located.page.value = edit.previous.as_deref().map(|value| shown(value, is_secret || was_off_record));
                self.add_step(at, actor, located, Action::Type(typing.clone()))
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
        step.action = Action::Type(typing);
        if actor == Actor::Human {
            self.touch(at);
        }
    }

    /// Takes back a step that turns out to be the way in which this edit was made: Enter that began a new line, or
    /// the press or key that moved a slider.
    fn withdraw_part_of(&mut self, at: At, edit: &Edit, source: TypeSource) {
        // A page's own slider is pressed on its track or its thumb, and not on its input.
        let is_on_it = |step: &&mut Step| step.node == edit.field.node || edit.how == SLIDE;
        let Some(step) = self.timeline.recent(Actor::Human, 0, at.document).filter(is_on_it) else { return };
        let is_new_line = matches!(edit.how.as_str(), "insertLineBreak" | "insertParagraph");
        let is_part = match &step.action {
            Action::Key(key) => (is_new_line && key.key.ends_with("Enter")) || source == TypeSource::Picker,
            Action::Click(_) | Action::Drag(_) => source == TypeSource::Picker,
            _ => false,
        };
        if is_part {
            self.withdraw(at);
        }
    }
}

fn source_of(edit: &Edit) -> TypeSource {
    let how = edit.how.as_str();
    // A hidden field beside an editor only mirrors what is recorded there.
    let is_picked = edit.visible && edit.prompt.is_some_and(|prompt| !prompt.on_stand_in && prompt.is_by_widget());
    match how {
        _ if is_picked => TypeSource::Picker,
        SLIDE if edit.trusted => TypeSource::Picker,
        // Masks and components announce the person's typing with input events of their own making.
        _ if !edit.trusted && !edit.gesture => TypeSource::Script,
        _ if edit.composing || how.contains("Composition") => TypeSource::Ime,
        "insertFromPaste" | "insertFromDrop" => TypeSource::Paste,
        _ if edit.gesture => TypeSource::Keyboard,
        _ if edit.autofilled => TypeSource::Autofill,
        "" if PICKERS.contains(&edit.field.kind.as_str()) => TypeSource::Picker,
        "" | "insertReplacementText" => TypeSource::Autofill,
        // `execCommand` fires a trusted input event, but no `beforeinput`.
        _ => TypeSource::Script,
    }
}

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
        _ if is_secret || CARET_KEYS.contains(&key) => false,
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
