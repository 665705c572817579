//! Tests of behaviour that depends on exact timing, which a browser test cannot control.

mod fixture;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use tabtrace_schema::traffic::Console;

use self::fixture::{DOCUMENT, URL};
pub(super) use self::fixture::{Fixture, edit, press, release, spot};
use super::*;
use crate::traffic::{TrafficEvent, cdp};

#[test]
fn typing_is_one_step_until_400_ms_of_quiet() {
    let mut fixture = Fixture::new();
    for (value, pause) in [("k", 390), ("ke", 390), ("ket", 400), ("kett", 0)] {
        fixture.send(edit("Search", value));
        fixture.wait(pause);
    }
    fixture.wait(500);
    assert_eq!(fixture.words(), ["Typed “ket” into “Search”", "Typed “kett” into “Search”"]);
}

#[test]
fn an_empty_line_between_two_pauses_is_no_step() {
    let mut fixture = Fixture::new();
    fixture.send(edit("Note", "one"));
    fixture.wait(1000);
    let mut new_line = edit("Note", "one");
    fixture.send(
        json!({ "kind": "key", "key": "Enter", "modifiers": [], "spot": new_line["spot"], "field": new_line["field"] }),
    );
    (new_line["how"], new_line["previous"]) = ("insertParagraph".into(), "one".into());
    fixture.send(new_line);
    fixture.wait(1000);
    fixture.send(edit("Note", "one\ntwo"));
    fixture.wait(1000);
    let steps: Vec<_> = fixture.events.iter().map(|event| json!([event.kind, event.data.get("value")])).collect();
    assert_eq!(json!(steps), json!([["type", "one"], ["type", "one\ntwo"]]));
}

#[test]
fn an_ime_may_pause_for_as_long_as_it_likes() {
    let mut fixture = Fixture::new();
    let mut composing = edit("City", "とう");
    composing["composing"] = true.into();
    fixture.send(composing);
    fixture.wait(30_000);
    fixture.send(edit("City", "東京"));
    fixture.wait(500);
    assert_eq!(fixture.words(), ["Typed “東京” into “City”"]);
}

#[test]
fn a_card_number_in_an_unmarked_field_is_never_a_draft() {
    let mut fixture = Fixture::new();
    let card = "4000056655665556";
    for length in 1..=card.len() {
        fixture.send(edit("Reference", &card[..length]));
        fixture.wait(100);
        assert!(fixture.recorder.drafts(fixture.now).is_empty());
    }
    fixture.wait(500);
    assert_eq!(fixture.words(), ["Typed a secret into “Reference”"]);
}

#[test]
fn a_slow_double_click_is_one_step() {
    let mut fixture = Fixture::new();
    fixture.click(1);
    fixture.wait(480);
    fixture.send(press());
    fixture.wait(200);
    fixture.send(release());
    fixture.send(json!({ "kind": "click", "count": 2 }));
    fixture.wait(600);
    assert_eq!(fixture.words(), ["Double-clicked the “Go” button"]);
}

#[test]
fn a_step_is_a_draft_at_once_and_a_restless_page_holds_it_for_two_seconds_at_most() {
    let mut fixture = Fixture::new();
    fixture.is_restless = true;
    fixture.click(1);
    assert_eq!(fixture.recorder.drafts(fixture.now).len(), 1);
    fixture.wait(1900);
    assert!(fixture.events.is_empty());
    fixture.wait(300);
    assert_eq!(fixture.events[0].data["after"]["url"], URL);
}

#[test]
fn a_page_that_is_slow_to_answer_or_to_load_is_waited_for() {
    let mut fixture = Fixture::new();
    fixture.click(1);
    for (now, loading) in [(1000, None), (3000, None), (4000, Some(true)), (7000, Some(false))] {
        fixture.now = now;
        fixture.recorder.tick(now);
        if let Some(loading) = loading {
            let page = json!({ "url": URL, "title": if loading { "" } else { "Saved" } });
            fixture.send(json!({ "kind": "state", "page": page, "quiet_ms": 0, "loading": loading, "asked": now }));
        }
    }
    fixture.wait(10);
    assert_eq!(fixture.events[0].data["after"]["title"], "Saved");
}

#[test]
fn a_line_that_may_hold_input_which_never_arrived_is_withheld() {
    let source = |frame| SensorLocation { tab: 7, frame, url: URL.into(), ..SensorLocation::default() };
    let leave = |fixture: &mut Fixture| {
        let document_id = Some("next".into());
        let time_stamp = fixture.now as f64;
        let navigation = Navigation { tab_id: 7, document_id, url: URL.into(), time_stamp, ..Default::default() };
        fixture.recorder.navigation_committed(&navigation);
    };
    for fault in ["left", "replaced", "frame gone", "backlog", "crashed", "none"] {
        let mut fixture = Fixture::new();
        fixture.recorder.extras.network = true;
        match fault {
            "frame gone" => {
                fixture.recorder.sensor_connected("frame", source(1), fixture.now);
                fixture.recorder.document("frame").secret_fields.insert(1, crate::secrets::SecretKind::Password);
            }
            "crashed" => fixture.send(edit("Password", "h")),
            _ => {}
        }
        fixture.wait(1000);
        if fault != "crashed" {
            fixture.recorder.worker_restarted(fixture.now);
        }
        let line = Console { level: "log".into(), text: "Signing in with hunter2".into(), ..Console::default() };
        fixture.recorder.hold(7, TrafficEvent::new(Payload::Console(line), fixture.now, false), fixture.now);
        match fault {
            "left" => leave(&mut fixture),
            "replaced" => fixture.recorder.sensor_connected("next", source(0), fixture.now),
            "crashed" => {
                fixture.recorder.debugger_reported(7, None, cdp::Event::Crashed {}, fixture.now);
                fixture.recorder.sensor_gone(DOCUMENT, fixture.now);
            }
            _ => fixture.connect(),
        }
        fixture.wait(200);
        if fault != "backlog" {
            fixture.send(json!({ "kind": "pong", "asked": fixture.now }));
            fixture.recorder.document("next").flushed = fixture.now;
        }
        fixture.wait(4000);
        let line = fixture.events.iter().find(|event| event.kind == "console").unwrap();
        assert_eq!(line.data["text"] == "[WITHHELD]", fault != "none", "{fault}");
    }
}

#[test]
fn each_page_that_was_left_while_the_worker_was_down_has_a_gap() {
    let mut fixture = Fixture::new();
    fixture.recorder.worker_restarted(5000);
    for (document, time_stamp) in [("second", 1000.0), ("third", 2000.0), ("fourth", 6000.0), ("fifth", 7000.0)] {
        let document_id = Some(document.into());
        let url = format!("{URL}{document}");
        fixture.recorder.navigation_committed(&Navigation {
            tab_id: 7,
            document_id,
            url,
            time_stamp,
            ..Default::default()
        });
    }
    let gaps = fixture.finish().into_iter().filter(|event| event.kind == "gap");
    assert_eq!(gaps.map(|gap| gap.ts.0).collect::<Vec<_>>(), [1000, 2000, 6000]);
}

#[test]
fn a_page_that_was_only_coming_when_the_worker_died_has_a_gap_if_it_is_left_unheard() {
    let to = |document: &str, time_stamp| {
        let document_id = Some(document.into());
        let url = format!("{URL}{document}");
        Navigation { tab_id: 7, document_id, url, time_stamp, ..Default::default() }
    };
    for has_arrived in [false, true] {
        let mut fixture = Fixture::new();
        fixture.recorder.navigation_began(&to("second", 900.0));
        fixture.recorder.sensor_gone(DOCUMENT, 950);
        has_arrived.then(|| fixture.recorder.navigation_committed(&to("second", 1000.0)));
        fixture.recorder.worker_restarted(2000);
        fixture.recorder.navigation_committed(&to("third", 2100.0));
        let gaps = fixture.finish().into_iter().filter(|event| event.kind == "gap");
        assert_eq!(gaps.map(|gap| gap.ts.0).collect::<Vec<_>>(), [2100], "{has_arrived}");
    }
}

#[test]
fn a_clock_that_is_set_back_holds_nothing_up_and_the_end_stays_last() {
    let mut fixture = Fixture::new();
    fixture.wait(5000);
    fixture.click(1);
    fixture.now -= 3_600_000;
    fixture.wait(600);
    assert_eq!(fixture.words(), ["Clicked the “Go” button"]);
    let events = fixture.finish();
    assert!(events.is_sorted_by_key(|event| (event.ts, event.seq)));
}

#[test]
fn input_from_just_before_a_pause_counts_and_time_in_it_does_not() {
    let mut fixture = Fixture::new();
    fixture.recorder.pause(PauseReason::User, fixture.now + 5);
    fixture.click(1);
    fixture.wait(1000);
    fixture.click(1);
    fixture.wait(1000);
    fixture.recorder.resume(fixture.now);
    fixture.wait(1000);
    assert_eq!(fixture.words(), ["Paused", "Clicked the “Go” button", "Resumed"]);
    assert_eq!(fixture.recorder.status(fixture.now).elapsed_ms, 1015);
}

#[test]
fn text_from_a_pause_stays_out_until_the_field_is_emptied() {
    let mut fixture = Fixture::new();
    fixture.recorder.pause(PauseReason::User, fixture.now);
    fixture.wait(10);
    fixture.send(edit("Note", "private"));
    fixture.wait(10);
    fixture.recorder.resume(fixture.now);
    for (previous, value) in [("private", "private!"), ("private!", "n"), ("n", "new")] {
        let mut message = edit("Note", value);
        message["previous"] = previous.into();
        fixture.send(message);
        fixture.wait(600);
    }
    let typed = fixture.events.iter().filter(|event| event.kind == "type");
    let values: Vec<_> = typed.map(|event| [&event.data["before"]["value"], &event.data["value"]]).collect();
    assert_eq!(json!(values), json!([["[REDACTED]", "[REDACTED]"], ["[REDACTED]", "n"], ["n", "new"]]));
}

#[test]
fn pictures_cover_a_secret_keypad_and_every_box_of_a_secret_row() {
    let mut fixture = Fixture::new();
    let row = json!({ "boxes": [{ "node": 2 }, { "node": 3 }, { "node": 4 }, { "node": 5 }] });
    fixture.send(json!({ "kind": "fields", "fields": [{ "node": 5, "autocomplete": "one-time-code", "row": row }] }));
    let keypad = json!({ "node": 9, "keys": "0123456789", "fields": [2] });
    fixture.send(json!({ "kind": "keypad", "keypad": keypad, "press": { "pad": 9, "key": "1" } }));
    let scene = fixture.recorder.scene(7, fixture.now).unwrap();
    assert_eq!(scene.documents[0].secret_fields, [2, 3, 4, 5, 9].into());
}

#[test]
fn a_drag_may_take_its_time() {
    let mut fixture = Fixture::new();
    fixture.send(press());
    fixture.wait(30_000);
    fixture.send(json!({ "kind": "release", "at": { "x": 0, "y": 90 } }));
    fixture.wait(600);
    assert_eq!(fixture.events.iter().map(|event| &event.kind).collect::<Vec<_>>(), ["drag"]);
}

#[test]
fn a_tab_that_is_opened_or_closed_by_hand_has_no_cause() {
    for (url, has_cause) in [("chrome://newtab/", false), ("https://a.test/next", true)] {
        let mut fixture = Fixture::new();
        fixture.click(1);
        fixture.recorder.tab_opened(8, Some(7), fixture.now);
        let time_stamp = fixture.now as f64;
        let transition_type = "link".into();
        let navigation = Navigation { tab_id: 8, url: url.into(), time_stamp, transition_type, ..Default::default() };
        fixture.recorder.navigation_committed(&navigation);
        if has_cause {
            fixture.send(json!({ "kind": "scripted_close" }));
        }
        fixture.recorder.tab_closed(7, fixture.now);
        fixture.wait(600);
        let causes: Vec<_> = fixture.events[1..].iter().map(|e| (e.kind.as_str(), e.actor, e.step.is_some())).collect();
        assert_eq!(causes, ["tab_open", "nav", "tab_close"].map(|kind| (kind, Actor::Human, has_cause)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn restarts_and_repeated_messages_change_nothing(script in prop::collection::vec((0..4usize, 0..60i64, any::<bool>()), 1..25)) {
        let run = |has_faults: bool| {
            let mut fixture = Fixture::new();
            for (at, &(input, pause, is_killed)) in script.iter().enumerate() {
                let message = [press(), release(), edit("Note", &"n".repeat(at)), edit("Password", &format!("hunter-{at}"))][input].clone();
                fixture.send(message.clone());
                if has_faults && is_killed {
                    fixture.restart();
                    fixture.resend(message);
                }
                fixture.wait(pause * 10);
            }
            fixture.finish()
        };
        let events = run(true);
        prop_assert_eq!(&events, &run(false));
        prop_assert!(!json!(events).to_string().contains("hunter"));
    }
}

#[test]
fn a_key_in_a_route_is_not_stored_however_late_its_report_comes() {
    for (late_ms, stored) in [(10, "?v=[REDACTED]"), (1200, "?v=[REDACTED]"), (12_000, "?v=[WITHHELD]")] {
        let mut fixture = Fixture::new();
        fixture.recorder.document(DOCUMENT).secret_fields.insert(8, crate::secrets::SecretKind::Password);
        let url = format!("{URL}?v=Z");
        let time_stamp = fixture.now as f64;
        let navigation = Navigation { tab_id: 7, url, time_stamp, ..Default::default() };
        fixture.recorder.route_changed(&navigation, tabtrace_schema::payload::NavTrigger::History);
        fixture.wait(late_ms);
        assert!(fixture.recorder.drafts(fixture.now).is_empty());
        fixture.send(edit("Password", "Z"));
        fixture.wait(1000);
        assert_eq!(fixture.events[0].data["to"], format!("{URL}{stored}"), "{late_ms}");
    }
}

#[test]
fn a_tab_that_closes_itself_has_the_pages_time_however_late_the_browser_tells() {
    let mut fixture = Fixture::new();
    fixture.click(1);
    fixture.wait(20);
    let closed = fixture.now;
    fixture.send(json!({ "kind": "scripted_close" }));
    fixture.wait(4000);
    fixture.recorder.tab_closed(7, fixture.now);
    let events = fixture.finish();
    let close = events.iter().find(|event| event.kind == "tab_close").unwrap();
    assert_eq!((close.ts.0, close.step.as_ref()), (closed, Some(&events[0].id)));
}

#[test]
fn a_busy_page_has_its_lines_withheld_only_while_a_secret_is_being_typed() {
    for (key_ms_ago, is_withheld) in [(None, false), (Some(0), true), (Some(5000), false)] {
        let mut fixture = Fixture::new();
        fixture.recorder.extras.network = true;
        fixture.send(json!({ "kind": "fields", "fields": [{ "node": 8, "type": "password" }] }));
        if let Some(ms) = key_ms_ago {
            fixture.send(json!({ "kind": "editing", "node": 8 }));
            fixture.wait(ms);
            fixture.send(json!({ "kind": "pong", "asked": fixture.now }));
        }
        let line = Console { level: "log".into(), text: "busy".into(), ..Console::default() };
        fixture.recorder.hold(7, TrafficEvent::new(Payload::Console(line), fixture.now, false), fixture.now);
        fixture.wait(4000);
        assert_eq!(fixture.events[0].data["text"] == "[WITHHELD]", is_withheld, "{key_ms_ago:?}");
    }
}

#[test]
fn a_value_field_that_serves_one_entry_after_another_is_judged_for_each() {
    let mut fixture = Fixture::new();
    for (name, value) in [("DB_PASSWORD", "Quince4"), ("DB", "Quince4!"), ("REGION", "europe"), ("TOKEN", "abc")] {
        let mut message = edit("Value", value);
        message["field"]["neighbours"] = json!([{ "names": ["Name"], "value": name, "distance": 1 }]);
        fixture.send(message);
        fixture.wait(600);
    }
    let values: Vec<_> = fixture.events.iter().map(|event| &event.data["value"]).collect();
    assert_eq!(json!(values), json!(["[REDACTED]", "[REDACTED]", "europe", "[REDACTED]"]));
}

#[test]
fn a_field_listed_as_not_secret_is_kept_unless_it_is_a_password_a_card_or_listed_as_secret() {
    let cases = [
        ("type", json!("text"), false),
        ("type", json!("password"), true),
        ("was_password", json!(true), true),
        ("listed", json!(true), true),
        ("value", json!("4242 4242 4242 4242"), true),
    ];
    for (fact, value, is_redacted) in cases {
        let mut fixture = Fixture::new();
        let mut message = edit("PIN code", "560001");
        message["field"][fact] = value;
        // The user may add it to the list after it was first seen.
        fixture.send(json!({ "kind": "fields", "fields": [message["field"]] }));
        message["field"]["exempt"] = true.into();
        fixture.send(message);
        fixture.wait(600);
        assert_eq!(fixture.events[0].data["value"], if is_redacted { "[REDACTED]" } else { "560001" }, "{fact}");
    }
}

#[test]
fn text_from_a_pause_stays_out_of_what_the_page_sends_afterwards() {
    let mut fixture = Fixture::new();
    fixture.recorder.pause(PauseReason::User, fixture.now);
    fixture.wait(10);
    fixture.send(edit("Note", "private"));
    fixture.recorder.resume(fixture.now + 10);
    let url = fixture.recorder.redactor().url("/private/save?n=private", fixture.now);
    assert_eq!(url, "/private/save?n=[REDACTED]");
}
