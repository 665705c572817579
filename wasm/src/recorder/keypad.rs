//! On-screen keypads. Presses on a secret one are recorded as typing into the pad, with no trace of which key it was.

use tabtrace_schema::{
    Actor, REDACTED,
    payload::{Type, TypeSource},
};

use super::{Recorder, documents::MessageContext, timeline::StepAction};
use crate::{
    secrets::{Keypad, SecretKind},
    sensor::{InputSnapshot, PadKey},
};

impl PadKey {
    /// A link to another page is not a key, even among other one-character links such as page numbers or an index.
    fn is_key(&self) -> bool {
        self.href.as_deref().is_none_or(|href| href.starts_with('#') || href.starts_with("javascript:"))
    }
}

impl Recorder {
    /// A secret keypad counts as a secret field, so that pictures do not show which key is down.
    pub(super) fn classify_keypad(&mut self, at: MessageContext, keypad: &Keypad, press: &PadKey) {
        if !press.is_key() {
            return;
        }
        let document = self.document(at.document);
        let mut kinds = keypad.fields.iter().filter_map(|field| document.secret_fields.get(field).copied());
        let of_field = kinds.find(|kind| *kind != SecretKind::Listed);
        if let Some(kind) = keypad.secret_kind(of_field.or(at.is_secret.then_some(SecretKind::Code))) {
            document.secret_fields.insert(keypad.node, kind);
            document.field_memory.keypads.entry(keypad.node).or_default();
        }
    }

    pub(super) fn is_on_keypad(&mut self, at: MessageContext, spot: &InputSnapshot) -> bool {
        let keypads = &self.document(at.document).field_memory.keypads;
        spot.keypad.as_ref().is_some_and(|key| key.is_key() && keypads.contains_key(&key.pad))
    }

    /// Records a click if it is on a secret keypad, and returns whether it was.
    pub(super) fn typed_on_keypad(&mut self, at: MessageContext, spot: &mut InputSnapshot) -> bool {
        let keypads = &mut self.document(at.document).field_memory.keypads;
        let key = spot.keypad.take().filter(PadKey::is_key);
        let Some((key, entered)) = key.and_then(|key| keypads.get_mut(&key.pad).map(|entered| (key, entered))) else {
            keypads.values_mut().for_each(String::clear);
            return false;
        };
        if key.key.chars().all(char::is_alphanumeric) {
            entered.extend(key.key.chars().next());
        }
        let entered = entered.clone();
        let owner = format!("{}/{}", at.document, key.pad);
        self.known.learn(&owner, SecretKind::Code, &entered, Some(at.ts));
        // The page shows each character as a key, which is no echo of the secret and needs no redaction.
        self.known.note_familiar(&owner, [key.key.as_str()]);

        let resolved = self.resolve_target(at, spot, |_| key.pad);
        match self.timeline.recent(Actor::Human, 0, at.document) {
            Some(step) if matches!(step.action, StepAction::Type(_)) && step.is_continued_by(key.pad, at.ts) => {
                step.reopen(at.ts)
            }
            _ => {
                let typing = Type::new(REDACTED.into(), true, TypeSource::Picker);
                self.add_step(at, Actor::Human, resolved, StepAction::Type(typing));
            }
        }
        self.make_latest_step_the_cause(at);
        true
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::recorder::tests::{Fixture, press, release};

    /// The kind of step that a press on a pad's "7" gives, and whether pictures mask the pad.
    fn press_key(label: &str, keys: &str, href: Option<&str>) -> (String, bool) {
        let mut fixture = Fixture::new();
        let key = json!({ "pad": 1, "key": "7", "href": href });
        fixture
            .send(json!({ "kind": "keypad", "keypad": { "node": 1, "keys": keys, "labels": [label] }, "press": key }));
        let mut press = press();
        press["spot"]["keypad"] = key;
        fixture.send(press);
        fixture.send(release());
        fixture.wait(600);
        let is_masked = fixture.recorder.scene(7, fixture.now).unwrap().documents[0].secret_fields.contains(&1);
        (fixture.events[0].kind.clone(), is_masked)
    }

    #[test]
    fn only_a_full_pad_that_asks_for_a_secret_hides_its_keys() {
        assert_eq!(press_key("Enter your PIN", "0123456789", None), ("type".into(), true));
        assert_eq!(press_key("Calculator", "0123456789", None), ("click".into(), false));
        assert_eq!(press_key("Enter your PIN", "123456789A", None), ("click".into(), false));
    }

    #[test]
    fn a_link_is_a_key_only_if_it_stays_on_the_page() {
        for href in ["#", "#seven", "javascript:void(0)"] {
            assert_eq!(press_key("Enter your PIN", "0123456789", Some(href)), ("type".into(), true), "{href}");
        }
        assert_eq!(press_key("Enter your PIN", "0123456789", Some("/page/7")), ("click".into(), false));
    }
}
