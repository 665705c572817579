//! What depends on exact timing, which a browser test cannot control.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tabtrace_schema::traffic::Console;

use super::*;
use crate::{
    sensor::Stamp,
    traffic::{Sighted, cdp},
};

const URL: &str = "https://a.test/";
const DOCUMENT: &str = "main";

/// A recorder with one page, a sensor that answers probes at once, and a clock.
pub(super) struct Bench {
    pub recorder: Recorder,
    pub now: i64,
    n: u64,
    /// The page never stops changing.
    is_restless: bool,
    pub events: Vec<Event>,
}

impl Bench {
    pub fn new() -> Self {
        let start = SessionStart { task: String::new(), browser: String::new(), recorder: String::new() };
        let tab = TabInfo { id: 7, url: URL.into(), ..TabInfo::default() };
        let mut recorder = Recorder::new(&[tab], Some(7));
        let extras = Extras { network: false, response_bodies: false, video: false };
        recorder.begin(
            Some(Session { id: "s".into(), start, extras, is_automatic: false }),
            false,
            PrivacyRules::default(),
            0,
        );
        let mut bench = Self { recorder, now: 0, n: 0, is_restless: false, events: Vec::new() };
        bench.connect();
        bench.wait(10);
        bench.events.clear();
        bench
    }

    fn connect(&mut self) {
        self.recorder.sensor_connected(DOCUMENT, Source { tab: 7, url: URL.into(), ..Source::default() }, self.now);
    }

    pub fn send(&mut self, message: Value) {
        self.n += 1;
        self.resend(message);
    }

    fn resend(&mut self, message: Value) {
        let stamp = Stamp { n: self.n, ts: self.now, configured: true };
        self.recorder.sensed(DOCUMENT, stamp, serde_json::from_value(message).unwrap(), self.now);
    }

    pub fn wait(&mut self, ms: i64) {
        for _ in 0..ms / 10 {
            self.now += 10;
            self.recorder.tick(self.now);
            for (_, order) in self.recorder.take_orders() {
                if let Order::Probe { asked } = order {
                    let quiet_ms = if self.is_restless { 0 } else { 1000 };
                    self.send(json!({ "kind": "state", "page": { "url": URL }, "quiet_ms": quiet_ms, "loading": false, "asked": asked }));
                }
            }
            self.events.extend(self.recorder.take_ready(self.now).into_iter().map(Redacted::into_inner));
        }
    }

    fn click(&mut self, count: u32) {
        [press(), release(), json!({ "kind": "click", "count": count })]
            .into_iter()
            .for_each(|message| self.send(message));
    }

    pub fn restart(&mut self) {
        self.recorder = serde_json::from_str(&json!(self.recorder).to_string()).unwrap();
        self.recorder.worker_restarted(self.now);
        self.connect();
    }

    fn words(&self) -> Vec<String> {
        self.events.iter().map(Event::in_words).collect()
    }

    fn finish(mut self) -> Vec<Event> {
        self.events.extend(self.recorder.finish(EndReason::UserStop, self.now).into_iter().map(Redacted::into_inner));
        self.events
    }
}

fn spot(id: u32, tag: &str, name: &str) -> Value {
    let node = json!({ "id": id, "tag": tag, "attrs": [["aria-label", name]] });
    json!({ "capture": { "subject": 0, "nodes": [node] }, "page": { "url": URL }, "path": [] })
}

pub(super) fn edit(name: &str, value: &str) -> Value {
    let node = name.len() as u32;
    json!({
        "kind": "edit", "field": { "node": node, "type": "text", "labels": [name], "value": value },
        "spot": spot(node, "input", name), "how": "insertText",
        "trusted": true, "gesture": true, "composing": false, "autofilled": false, "visible": true,
    })
}

pub(super) fn press() -> Value {
    json!({ "kind": "press", "spot": spot(1, "button", "Go"), "at": { "x": 0, "y": 0 }, "button": 0, "modifiers": [], "reveals": [] })
}

fn release() -> Value {
    json!({ "kind": "release", "at": { "x": 0, "y": 0 } })
}

#[test]
fn typing_is_one_step_until_400_ms_of_quiet() {
    let mut bench = Bench::new();
    for (value, pause) in [("k", 390), ("ke", 390), ("ket", 400), ("kett", 0)] {
        bench.send(edit("Search", value));
        bench.wait(pause);
    }
    bench.wait(500);
    assert_eq!(bench.words(), ["Typed “ket” into “Search”", "Typed “kett” into “Search”"]);
}

#[test]
fn an_ime_may_pause_for_as_long_as_it_likes() {
    let mut bench = Bench::new();
    let mut composing = edit("City", "とう");
    composing["composing"] = true.into();
    bench.send(composing);
    bench.wait(30_000);
    bench.send(edit("City", "東京"));
    bench.wait(500);
    assert_eq!(bench.words(), ["Typed “東京” into “City”"]);
}

#[test]
fn a_card_number_in_an_unmarked_field_is_never_a_draft() {
    let mut bench = Bench::new();
    let card = "4000056655665556";
    for length in 1..=card.len() {
        bench.send(edit("Reference", &card[..length]));
        bench.wait(100);
        assert!(bench.recorder.drafts(bench.now).is_empty());
    }
    bench.wait(500);
    assert_eq!(bench.words(), ["Typed a secret into “Reference”"]);
}

#[test]
fn a_slow_double_click_is_one_step() {
    let mut bench = Bench::new();
    bench.click(1);
    bench.wait(480);
    bench.send(press());
    bench.wait(200);
    bench.send(release());
    bench.send(json!({ "kind": "click", "count": 2 }));
    bench.wait(600);
    assert_eq!(bench.words(), ["Double-clicked the “Go” button"]);
}

#[test]
fn a_step_is_a_draft_at_once_and_a_restless_page_holds_it_for_two_seconds_at_most() {
    let mut bench = Bench::new();
    bench.is_restless = true;
    bench.click(1);
    assert_eq!(bench.recorder.drafts(bench.now).len(), 1);
    bench.wait(1900);
    assert!(bench.events.is_empty());
    bench.wait(300);
    assert_eq!(bench.events[0].data["after"]["url"], URL);
}

#[test]
fn a_page_that_is_slow_to_answer_or_to_load_is_waited_for() {
    let mut bench = Bench::new();
    bench.click(1);
    for (now, loading) in [(1000, None), (3000, None), (4000, Some(true)), (7000, Some(false))] {
        bench.now = now;
        bench.recorder.tick(now);
        if let Some(loading) = loading {
            let page = json!({ "url": URL, "title": if loading { "" } else { "Saved" } });
            bench.send(json!({ "kind": "state", "page": page, "quiet_ms": 0, "loading": loading, "asked": now }));
        }
    }
    bench.wait(10);
    assert_eq!(bench.events[0].data["after"]["title"], "Saved");
}

#[test]
fn a_line_that_may_hold_input_which_never_arrived_is_withheld() {
    let source = |frame| Source { tab: 7, frame, url: URL.into(), ..Source::default() };
    let leave = |bench: &mut Bench| {
        let (document_id, time_stamp) = (Some("next".into()), bench.now as f64);
        let navigation = Navigation { tab_id: 7, document_id, url: URL.into(), time_stamp, ..Default::default() };
        bench.recorder.navigation_committed(&navigation);
    };
    for mishap in ["left", "replaced", "frame gone", "backlog", "crashed", "none"] {
        let mut bench = Bench::new();
        bench.recorder.extras.network = true;
        match mishap {
            "frame gone" => {
                bench.recorder.sensor_connected("frame", source(1), bench.now);
                bench.recorder.document("frame").secret_fields.insert(1, crate::secrets::Kind::Password);
            }
            "crashed" => bench.send(edit("Password", "h")),
            _ => {}
        }
        bench.wait(1000);
        if mishap != "crashed" {
            bench.recorder.worker_restarted(bench.now);
        }
        let line = Console { level: "log".into(), text: "Signing in with hunter2".into(), location: None };
        bench.recorder.hold(7, Sighted::new(Payload::Console(line), bench.now, false), bench.now);
        match mishap {
            "left" => leave(&mut bench),
            "replaced" => bench.recorder.sensor_connected("next", source(0), bench.now),
            "crashed" => {
                bench.recorder.debugger_reported(7, None, cdp::Event::Crashed {}, bench.now);
                bench.recorder.sensor_gone(DOCUMENT, bench.now);
            }
            _ => bench.connect(),
        }
        bench.wait(200);
        if mishap != "backlog" {
            bench.send(json!({ "kind": "pong", "asked": bench.now }));
            bench.recorder.document("next").flushed = bench.now;
        }
        bench.wait(4000);
        let line = bench.events.iter().find(|event| event.kind == "console").unwrap();
        assert_eq!(line.data["text"] == "[WITHHELD]", mishap != "none", "{mishap}");
    }
}

#[test]
fn each_page_that_was_left_while_the_worker_was_down_has_a_gap() {
    let mut bench = Bench::new();
    bench.recorder.worker_restarted(5000);
    for (document, time_stamp) in [("second", 1000.0), ("third", 2000.0), ("fourth", 6000.0), ("fifth", 7000.0)] {
        let (document_id, url) = (Some(document.into()), format!("{URL}{document}"));
        bench.recorder.navigation_committed(&Navigation {
            tab_id: 7,
            document_id,
            url,
            time_stamp,
            ..Default::default()
        });
    }
    let gaps = bench.finish().into_iter().filter(|event| event.kind == "gap");
    assert_eq!(gaps.map(|gap| gap.ts.0).collect::<Vec<_>>(), [1000, 2000, 6000]);
}

#[test]
fn a_page_that_was_only_coming_when_the_worker_died_has_a_gap_if_it_is_left_unheard() {
    let to = |document: &str, time_stamp| {
        let (document_id, url) = (Some(document.into()), format!("{URL}{document}"));
        Navigation { tab_id: 7, document_id, url, time_stamp, ..Default::default() }
    };
    for has_arrived in [false, true] {
        let mut bench = Bench::new();
        bench.recorder.navigation_began(&to("second", 900.0));
        bench.recorder.sensor_gone(DOCUMENT, 950);
        has_arrived.then(|| bench.recorder.navigation_committed(&to("second", 1000.0)));
        bench.recorder.worker_restarted(2000);
        bench.recorder.navigation_committed(&to("third", 2100.0));
        let gaps = bench.finish().into_iter().filter(|event| event.kind == "gap");
        assert_eq!(gaps.map(|gap| gap.ts.0).collect::<Vec<_>>(), [2100], "{has_arrived}");
    }
}

#[test]
fn a_clock_that_is_set_back_holds_nothing_up_and_the_end_stays_last() {
    let mut bench = Bench::new();
    bench.wait(5000);
    bench.click(1);
    bench.now -= 3_600_000;
    bench.wait(600);
    assert_eq!(bench.words(), ["Clicked the “Go” button"]);
    let events = bench.finish();
    assert!(events.is_sorted_by_key(|event| (event.ts, event.seq)));
}

#[test]
fn input_from_just_before_a_pause_counts_and_time_in_it_does_not() {
    let mut bench = Bench::new();
    bench.recorder.pause(PauseReason::User, bench.now + 5);
    bench.click(1);
    bench.wait(1000);
    bench.click(1);
    bench.wait(1000);
    bench.recorder.resume(bench.now);
    bench.wait(1000);
    assert_eq!(bench.words(), ["Paused", "Clicked the “Go” button", "Resumed"]);
    assert_eq!(bench.recorder.status(bench.now).elapsed_ms, 1015);
}

#[test]
fn text_from_a_pause_stays_out_until_the_field_is_emptied() {
    let mut bench = Bench::new();
    bench.recorder.pause(PauseReason::User, bench.now);
    bench.wait(10);
    bench.send(edit("Note", "private"));
    bench.wait(10);
    bench.recorder.resume(bench.now);
    for (previous, value) in [("private", "private!"), ("private!", "n"), ("n", "new")] {
        let mut message = edit("Note", value);
        message["previous"] = previous.into();
        bench.send(message);
        bench.wait(600);
    }
    let typed = bench.events.iter().filter(|event| event.kind == "type");
    let values: Vec<_> = typed.map(|event| [&event.data["before"]["value"], &event.data["value"]]).collect();
    assert_eq!(json!(values), json!([["[REDACTED]", "[REDACTED]"], ["[REDACTED]", "n"], ["n", "new"]]));
}

#[test]
fn pictures_cover_a_secret_keypad_and_every_box_of_a_secret_row() {
    let mut bench = Bench::new();
    let row = json!({ "boxes": [{ "node": 2 }, { "node": 3 }, { "node": 4 }, { "node": 5 }] });
    bench.send(json!({ "kind": "fields", "fields": [{ "node": 5, "autocomplete": "one-time-code", "row": row }] }));
    bench.send(json!({ "kind": "keypad", "node": 9, "keys": "0123456789", "fields": [2] }));
    let scene = bench.recorder.scene(7, bench.now).unwrap();
    assert_eq!(scene.documents[0].secret_fields, [2, 3, 4, 5, 9].into());
}

#[test]
fn a_drag_may_take_its_time() {
    let mut bench = Bench::new();
    bench.send(press());
    bench.wait(30_000);
    bench.send(json!({ "kind": "release", "at": { "x": 0, "y": 90 } }));
    bench.wait(600);
    assert_eq!(bench.events.iter().map(|event| &event.kind).collect::<Vec<_>>(), ["drag"]);
}

#[test]
fn a_tab_that_is_opened_or_closed_by_hand_has_no_cause() {
    for (url, has_cause) in [("chrome://newtab/", false), ("https://a.test/next", true)] {
        let mut bench = Bench::new();
        bench.click(1);
        bench.recorder.tab_opened(8, Some(7), bench.now);
        let (time_stamp, transition_type) = (bench.now as f64, "link".into());
        let navigation = Navigation { tab_id: 8, url: url.into(), time_stamp, transition_type, ..Default::default() };
        bench.recorder.navigation_committed(&navigation);
        if has_cause {
            bench.send(json!({ "kind": "scripted_close" }));
        }
        bench.recorder.tab_closed(7, bench.now);
        bench.wait(600);
        let causes: Vec<_> = bench.events[1..].iter().map(|e| (e.kind.as_str(), e.actor, e.step.is_some())).collect();
        assert_eq!(causes, ["tab_open", "nav", "tab_close"].map(|kind| (kind, Actor::Human, has_cause)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn restarts_and_repeated_messages_change_nothing(script in prop::collection::vec((0..4usize, 0..60i64, any::<bool>()), 1..25)) {
        let run = |has_faults: bool| {
            let mut bench = Bench::new();
            for (at, &(input, pause, is_killed)) in script.iter().enumerate() {
                let message = [press(), release(), edit("Note", &"n".repeat(at)), edit("Password", &format!("hunter-{at}"))][input].clone();
                bench.send(message.clone());
                if has_faults && is_killed {
                    bench.restart();
                    bench.resend(message);
                }
                bench.wait(pause * 10);
            }
            bench.finish()
        };
        let events = run(true);
        prop_assert_eq!(&events, &run(false));
        prop_assert!(!json!(events).to_string().contains("hunter"));
    }
}

#[test]
fn a_key_in_a_route_is_not_stored_however_late_its_report_comes() {
    for (late_ms, stored) in [(10, "?v=[REDACTED]"), (1200, "?v=[REDACTED]"), (12_000, "?v=[WITHHELD]")] {
        let mut bench = Bench::new();
        bench.recorder.document(DOCUMENT).secret_fields.insert(8, crate::secrets::Kind::Password);
        let (url, time_stamp) = (format!("{URL}?v=Z"), bench.now as f64);
        let navigation = Navigation { tab_id: 7, url, time_stamp, ..Default::default() };
        bench.recorder.route_changed(&navigation, tabtrace_schema::payload::NavTrigger::History);
        bench.wait(late_ms);
        assert!(bench.recorder.drafts(bench.now).is_empty());
        bench.send(edit("Password", "Z"));
        bench.wait(1000);
        assert_eq!(bench.events[0].data["to"], format!("{URL}{stored}"), "{late_ms}");
    }
}

#[test]
fn a_tab_that_closes_itself_has_the_pages_time_however_late_the_browser_tells() {
    let mut bench = Bench::new();
    bench.click(1);
    bench.wait(20);
    let closed = bench.now;
    bench.send(json!({ "kind": "scripted_close" }));
    bench.wait(4000);
    bench.recorder.tab_closed(7, bench.now);
    let events = bench.finish();
    let close = events.iter().find(|event| event.kind == "tab_close").unwrap();
    assert_eq!((close.ts.0, close.step.as_ref()), (closed, Some(&events[0].id)));
}

#[test]
fn a_busy_page_has_its_lines_withheld_only_while_a_secret_is_being_typed() {
    for (key_ms_ago, is_withheld) in [(None, false), (Some(0), true), (Some(5000), false)] {
        let mut bench = Bench::new();
        bench.recorder.extras.network = true;
        bench.send(json!({ "kind": "fields", "fields": [{ "node": 8, "type": "password" }] }));
        if let Some(ms) = key_ms_ago {
            bench.send(json!({ "kind": "editing", "node": 8 }));
            bench.wait(ms);
            bench.send(json!({ "kind": "pong", "asked": bench.now }));
        }
        let line = Console { level: "log".into(), text: "busy".into(), location: None };
        bench.recorder.hold(7, Sighted::new(Payload::Console(line), bench.now, false), bench.now);
        bench.wait(4000);
        assert_eq!(bench.events[0].data["text"] == "[WITHHELD]", is_withheld, "{key_ms_ago:?}");
    }
}

#[test]
fn a_value_field_that_serves_one_entry_after_another_is_judged_for_each() {
    let mut bench = Bench::new();
    for (name, value) in [("DB_PASSWORD", "Quince4"), ("DB", "Quince4!"), ("REGION", "europe"), ("TOKEN", "abc")] {
        let mut message = edit("Value", value);
        message["field"]["neighbours"] = json!([{ "names": ["Name"], "value": name, "distance": 1 }]);
        bench.send(message);
        bench.wait(600);
    }
    let values: Vec<_> = bench.events.iter().map(|event| &event.data["value"]).collect();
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
        let mut bench = Bench::new();
        let mut message = edit("PIN code", "560001");
        message["field"][fact] = value;
        // The user may add it to the list after it was first seen.
        bench.send(json!({ "kind": "fields", "fields": [message["field"]] }));
        message["field"]["exempt"] = true.into();
        bench.send(message);
        bench.wait(600);
        assert_eq!(bench.events[0].data["value"], if is_redacted { "[REDACTED]" } else { "560001" }, "{fact}");
    }
}

#[test]
fn text_from_a_pause_stays_out_of_what_the_page_sends_afterwards() {
    let mut bench = Bench::new();
    bench.recorder.pause(PauseReason::User, bench.now);
    bench.wait(10);
    bench.send(edit("Note", "private"));
    bench.recorder.resume(bench.now + 10);
    let url = bench.recorder.redactor().url("/private/save?n=private", bench.now);
    assert_eq!(url, "/private/save?n=[REDACTED]");
}
