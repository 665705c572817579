//! Presses on a secret keypad. They are typing into the pad, and nothing in the step says which key it was.

use tabtrace_schema::{
    Actor, REDACTED,
    payload::{Type, TypeSource},
};

use super::{Recorder, documents::At, timeline::Action};
use crate::{secrets::Kind, sensor::Spot};

impl Recorder {
    pub(super) fn is_on_keypad(&mut self, at: At, spot: &Spot) -> bool {
        let keypads = &self.document(at.document).field_memory.keypads;
        spot.keypad.as_ref().is_some_and(|key| keypads.contains_key(&key.pad))
    }

    /// Records a click if it is on a secret keypad, and tells whether it was.
    pub(super) fn typed_on_keypad(&mut self, at: At, spot: &mut Spot) -> bool {
        let keypads = &mut self.document(at.document).field_memory.keypads;
        let Some((key, entered)) = spot.keypad.take().and_then(|key| keypads.get_mut(&key.pad).map(|e| (key, e)))
        else {
            keypads.values_mut().for_each(String::clear);
            return false;
        };
        if key.key.chars().all(char::is_alphanumeric) {
            entered.extend(key.key.chars().next());
        }
        let entered = entered.clone();
        let owner = format!("{}/{}", at.document, key.pad);
        self.known.learn(&owner, Kind::Code, &entered, Some(at.ts));
        // Each character is on the page as a key.
        self.known.note_familiar(&owner, [key.key.as_str()]);

        let located = self.locate(at, spot, |_| key.pad);
        match self.timeline.recent(Actor::Human, 0, at.document) {
            Some(step) if matches!(step.action, Action::Type(_)) && step.runs_on(key.pad, at.ts) => step.reopen(at.ts),
            _ => {
                let typing = Type { value: REDACTED.into(), redacted: true, source: TypeSource::Picker };
                self.add_step(at, Actor::Human, located, Action::Type(typing));
            }
        }
        self.touch(at);
        true
    }
}
