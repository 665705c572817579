use serde_json::{Value, json};
use tabtrace_schema::{Actor, Event, Payload, Timestamp, traffic::Console};

use crate::{
    recorder::tests::{Fixture, edit, press},
    sensor::Order,
};

const PASSWORD: &str = "MangoTree4278";

impl Fixture {
    /// Types the rest of `text` key by key, with a pause that ends the step after every sixth.
    fn type_on(&mut self, field: &str, held: usize, text: &str) {
        for length in held + 1..=text.len() {
            self.send(edit(field, &text[..length]));
            self.wait(if length % 6 == 0 { 1200 } else { 100 });
        }
        self.wait(1200);
    }

    fn show(&mut self, text: &str) {
        self.send(json!({ "kind": "text", "passages": [text], "since": self.now, "is_cut": false }));
    }

    /// Moves on with a press, and returns the stored events as the sweep that follows leaves them.
    fn purged(&mut self) -> Vec<Event> {
        self.send(press());
        self.wait(10);
        let swept = |event: &Event| self.recorder.swept(event).map_or(event.clone(), |(clean, _)| clean.into_inner());
        self.events.iter().map(swept).collect()
    }

    fn typed_into(&mut self, field: &str) -> Value {
        let steps =
            self.purged().into_iter().filter(|event| event.kind == "type" && event.data["target"]["name"] == field);
        steps.map(|step| step.data["value"].clone()).collect()
    }

    fn exposed_times(&self) -> Vec<(i64, i64)> {
        self.recorder.exposed_screens().iter().map(|screen| screen.time.clone().into_inner()).collect()
    }
}

#[test]
fn a_password_that_went_into_the_user_field_is_purged_with_its_beginnings() {
    let mut fixture = Fixture::new();
    fixture.wait(1000);
    let began = fixture.now;
    fixture.type_on("User", 0, PASSWORD);
    let line = Payload::Console(Console { text: "looking up Man".into(), ..Console::default() });
    fixture.events.push(Event::new("s", "line", Timestamp(began + 300), Actor::Page, &line));
    let wiped = fixture.now;
    fixture.type_on("User", 0, "Max");
    fixture.restart();
    fixture.type_on("Password", 0, PASSWORD);

    assert_eq!(fixture.typed_into("User"), json!(["[REDACTED]", "[REDACTED]", "[REDACTED]", "Max"]));
    let logged = fixture.purged().into_iter().find(|event| event.id == "line").unwrap();
    assert_eq!(logged.data["text"], "looking up [REDACTED]");
    assert_eq!(fixture.exposed_times(), [(began - 100, wiped + 500)]);
}

#[test]
fn a_password_that_ran_on_from_the_users_name_leaves_the_name() {
    let mut fixture = Fixture::new();
    fixture.type_on("User", 0, &format!("ann{PASSWORD}"));
    for length in (3..3 + PASSWORD.len()).rev() {
        fixture.send(edit("User", &format!("ann{PASSWORD}")[..length]));
        fixture.wait(50);
    }
    fixture.wait(1200);
    fixture.type_on("Password", 0, PASSWORD);
    assert_eq!(fixture.typed_into("User"), json!(["ann[REDACTED]", "ann[REDACTED]", "ann[REDACTED]", "ann"]));
}

#[test]
fn half_a_password_that_was_wiped_is_purged() {
    let mut fixture = Fixture::new();
    fixture.type_on("User", 0, "Mango");
    fixture.send(edit("User", ""));
    fixture.wait(1200);
    fixture.type_on("Password", 0, PASSWORD);
    assert_eq!(fixture.typed_into("User"), json!(["[REDACTED]", ""]));
}

#[test]
fn the_beginning_of_a_card_number_is_purged_also_within_a_note() {
    for (field, text, expected) in [
        ("Reference", "4000056655665556", json!(["[REDACTED]", "[REDACTED]", "[REDACTED]"])),
        (
            "Note",
            "Pay by 4000056655665556",
            json!(["Pay by", "Pay by [REDACTED]", "Pay by [REDACTED]", "Pay by [REDACTED]"]),
        ),
    ] {
        let mut fixture = Fixture::new();
        fixture.type_on(field, 0, text);
        assert_eq!(fixture.typed_into(field), expected);
        assert_eq!(fixture.exposed_times().len(), 1);
    }
}

#[test]
fn a_name_that_the_password_begins_with_stays_and_costs_no_picture() {
    let mut fixture = Fixture::new();
    fixture.show("Welcome, admin1");
    fixture.type_on("User", 0, "admin1");
    fixture.type_on("Password", 0, "admin1-and-more");
    assert_eq!(fixture.typed_into("User"), json!(["admin1"]));
    assert_eq!(fixture.exposed_times(), []);
}

#[test]
fn text_that_was_shown_before_it_was_known_is_masked_and_its_pictures_go() {
    let mut fixture = Fixture::new();
    fixture.wait(1000);
    let shown = fixture.now;
    fixture.show(&format!("Remember {PASSWORD}"));
    fixture.wait(3000);
    fixture.send(edit("Password", PASSWORD));
    fixture.wait(100);
    fixture.purged();
    assert_eq!(fixture.exposed_times(), [(shown - 100, fixture.now + 500)]);
    assert!(fixture.recorder.scene(7, shown).is_none());

    fixture.recorder.update_tracking(&[(7, crate::pixels::ScreencastOptions::for_screenshots())]);
    let mask = fixture.recorder.take_orders().into_iter().find(|(_, order)| matches!(order, Order::Mask(_))).unwrap().1;
    assert_eq!(json!(mask)["texts"], json!([{ "before": "", "text": PASSWORD, "after": "" }]));
}

#[test]
fn a_secret_that_is_masked_as_it_appears_needs_no_purge() {
    let mut fixture = Fixture::new();
    fixture.type_on("Password", 0, PASSWORD);
    fixture.show(&format!("Hello {PASSWORD}\u{fdd0}Client secret\u{fdd0}7be41c09d2f85a36c1e7b0a94d62f358"));
    fixture.send(edit("Note", &format!("It is {PASSWORD}")));
    fixture.wait(6000);
    assert_eq!(fixture.purged(), fixture.events);
    assert_eq!(fixture.exposed_times(), []);
    assert_eq!(fixture.recorder.scene(7, fixture.now).unwrap().documents[0].mask_revision, 3);
}

#[test]
fn a_token_that_is_sent_later_is_purged_and_a_name_in_a_cookie_is_not() {
    let mut fixture = Fixture::new();
    for (field, value) in [("User", "ann.lee1987"), ("Value", "c81Kq0ZxT4mW9bLp")] {
        fixture.send(edit(field, value));
        fixture.wait(1200);
    }
    fixture.recorder.known.learn_header("cookie", "last_user=ann.lee1987");
    fixture.recorder.known.learn_header("authorization", "Bearer c81Kq0ZxT4mW9bLp");
    fixture.wait(1200);
    let values: Vec<_> = fixture.purged().iter().filter_map(|event| event.data.get("value").cloned()).collect();
    assert_eq!(values, ["ann.lee1987", "[REDACTED]"]);
}

#[test]
fn a_new_keys_public_prefix_costs_no_earlier_picture() {
    let mut fixture = Fixture::new();
    fixture.show("Keys begin with acme_live_");
    fixture.wait(1000);
    fixture.show("API key: acme_live_c81Kq0ZxT4mW9bLp7Hd2");
    fixture.send(edit("Password", "acme_live_Zz41Kq0ZxT4mW9bLp7H"));
    fixture.wait(6000);
    assert_eq!(fixture.exposed_times(), []);
}
