//! Decides whether a field that a script has set was the user's choice in a custom widget, such as a date picker.

use super::hover::MENU_GAP_PX;
use crate::sensor::{Input, LastGesture, PickSource};

/// A widget sets its field within this time after the press or key that it reacts to.
const WIDGET_MS: i64 = 500;

impl LastGesture {
    /// Whether the user operated the field's own widget, as opposed to another control that affects the field.
    pub(super) fn is_by_widget(self) -> bool {
        self.ms < WIDGET_MS && (self.on_replacement || self.popup_gap.is_some_and(|gap| gap <= MENU_GAP_PX))
    }
}

/// The sensor reports every field that changes with no event during a press on an option or a day. If the new value
/// cannot be a pick, this turns the edit into a plain report of the field: no step, but any secret in it is learned.
pub(super) fn without_false_pick(input: Input) -> Input {
    match input {
        Input::Edit(edit) if edit.pressed.is_some_and(|source| !is_pick(source, &edit.field.value)) => {
            Input::Fields { fields: vec![edit.field] }
        }
        input => input,
    }
}

fn is_pick(source: PickSource, value: &str) -> bool {
    match source {
        PickSource::Option => !value.is_empty(),
        // A keypad has numbers too, but what it writes is not a date.
        PickSource::Day => is_date(value),
    }
}

/// Whether the text has two or three numbers of up to four digits, as "2031-05-17" and "May 17, 2031" do.
fn is_date(text: &str) -> bool {
    let numbers: Vec<&str> = text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty()).collect();
    matches!(numbers.len(), 2 | 3) && numbers.iter().all(|number| number.len() <= 4)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tabtrace_schema::Actor;

    use crate::recorder::tests::{Fixture, edit};

    fn silent_edit(name: &str, value: &str, pressed: &str) -> Value {
        let mut message = edit(name, value);
        message["how"] = "".into();
        message["trusted"] = false.into();
        message["gesture"] = false.into();
        message["pressed"] = pressed.into();
        message["last_gesture"] = json!({ "ms": 5, "on_replacement": false, "popup_gap": 2 });
        message
    }

    #[test]
    fn a_day_picks_only_a_date_and_an_option_any_text() {
        for (pressed, value, is_step) in [
            ("day", "2031-05-17", true),
            ("day", "May 17, 2031", true),
            ("day", "17.5.", true),
            ("day", "2031年5月17日", true),
            ("day", "17", false),
            ("day", "12345.6", false),
            ("day", "1 2 3 4", false),
            ("day", "", false),
            ("option", "Lisbon", true),
            ("option", "", false),
        ] {
            let mut fixture = Fixture::new();
            fixture.send(silent_edit("Trip", value, pressed));
            fixture.wait(600);
            let steps: Vec<_> = fixture.events.iter().map(|step| [&step.data["value"], &step.data["source"]]).collect();
            assert_eq!(json!(steps), if is_step { json!([[value, "picker"]]) } else { json!([]) }, "{value}");
        }
    }

    #[test]
    fn a_secret_that_is_no_pick_is_still_learned_and_masked() {
        let mut fixture = Fixture::new();
        let message = silent_edit("Password", "48151623", "day");
        let node = message["field"]["node"].clone();
        fixture.send(message);
        assert_eq!(fixture.recorder.redactor().text("sent 48151623"), "sent [REDACTED]");
        assert_eq!(json!(fixture.recorder.scene(7, fixture.now).unwrap().documents[0].secret_fields), json!([node]));
    }

    #[test]
    fn a_pick_is_the_users_only_straight_after_input_in_the_fields_own_pop_up() {
        for (ms, popup_gap, actor) in [
            (499, Some(32), Actor::Human),
            (500, Some(32), Actor::Page),
            (5, Some(33), Actor::Page),
            (5, None, Actor::Page),
        ] {
            let mut fixture = Fixture::new();
            let mut message = silent_edit("Trip", "2031-05-17", "day");
            message["last_gesture"] = json!({ "ms": ms, "on_replacement": false, "popup_gap": popup_gap });
            fixture.send(message);
            fixture.wait(600);
            assert_eq!(fixture.events[0].actor, actor, "{ms} {popup_gap:?}");
        }
    }
}
