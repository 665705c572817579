//! What pages and callers can put into the extension's logic, where a panic would end the worker.

use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, PrivacyRules, Timestamp, drive::complete_url, payload::SessionStart, wire::CaptureOptions,
};
use tabtrace_wasm::{
    driver::{Chord, Selector},
    recorder::{Recorder, SensorLocation, Session, TabInfo},
    secrets::{KnownSecrets, Redactor, SecretKind},
    sensor::{Input, MessageHeader},
    snapshot::{SurveyedDocument, outline},
};

use super::{damage, damaged_text, rounds};

const URL: &str = "https://a.test/";
const SECRET: &str = "Tr0ub4dor&3 é";

fn capture(subject: usize) -> Value {
    json!({ "subject": subject, "nodes": [
        { "id": 1, "tag": "form", "children": [1, 2, 3, 4], "attrs": [["aria-label", "Sign in"], ["id", "f"]], "nth": 1 },
        { "id": 2, "tag": "label", "parent": 0, "children": ["Password"], "control": 2, "before": { "text": "\"\\2605\" / \"a\"" } },
        { "id": 3, "tag": "input", "parent": 0, "attrs": [["type", "password"], ["name", "pw"]], "labels": [1], "value": SECRET },
        { "id": 4, "tag": "button", "parent": 0, "children": ["Go"], "labelledby": [3, 1], "owns": [0], "rect": [1, 2, 30, 9],
          "attrs": [["class", "a b"]], "clues": [{ "by": ["class"], "token": 1, "reach": 2 }], "pointer": true },
        { "id": 5, "tag": "select", "parent": 0, "children": [5], "peers": [5], "value": "Large", "transform": "capitalize" },
        { "id": 6, "tag": "option", "parent": 4, "host": 0, "children": ["Large"], "peers": [5, 3] },
    ] })
}

fn messages() -> Vec<Value> {
    let page =
        json!({ "url": URL, "title": "Shop", "headings": [{ "text": "Sign in", "listed": false }], "scroll": [0, 9] });
    let spot = |subject| json!({ "capture": capture(subject), "page": page, "path": [0] });
    let (field, at) =
        (json!({ "node": 3, "type": "password", "labels": ["Password"], "value": SECRET }), json!({ "x": 3, "y": 4 }));
    let reveal = json!({ "capture": capture(0), "ts": 5, "by": "script", "floating": true, "gap": 2, "delay_ms": 9 });
    vec![
        json!({ "kind": "fields", "fields": [field] }),
        json!({ "kind": "frames", "frames": [{ "index": 0, "src": URL, "capture": capture(0) }] }),
        json!({ "kind": "edit", "field": field, "spot": spot(2), "previous": "", "how": "insertText", "trusted": true,
                "gesture": true, "composing": false, "autofilled": false, "visible": true }),
        json!({ "kind": "key", "spot": spot(2), "key": "Enter", "modifiers": [], "field": field }),
        json!({ "kind": "press", "spot": spot(3), "at": at, "button": 0, "modifiers": [], "reveals": [reveal] }),
        json!({ "kind": "release", "at": at, "over": capture(5) }),
        json!({ "kind": "click", "count": 1 }),
        json!({ "kind": "check", "spot": spot(1), "checked": true, "trusted": true }),
        json!({ "kind": "select", "spot": spot(4), "field": { "node": 5, "value": "l" }, "multiple": false, "trusted": true,
                "chosen": [{ "value": "l", "text": "Large" }] }),
        json!({ "kind": "scroll", "spot": spot(0), "to": at }),
        json!({ "kind": "submit", "spot": spot(0), "submitter": capture(3), "gesture_ms": 3 }),
        json!({ "kind": "state", "page": page, "quiet_ms": 500, "loading": false, "asked": 90 }),
    ]
}

#[test]
fn a_sensors_damaged_messages_make_a_valid_trace() {
    let good = messages();
    good.iter().for_each(|message| drop(serde_json::from_value::<Input>(message.clone()).unwrap()));
    for mut random in rounds(300) {
        let mut recorder = Recorder::new(&[TabInfo { id: 7, url: URL.into(), ..TabInfo::default() }], Some(7));
        let start = SessionStart::default();
        let session = Session { id: "s".into(), start, extras: CaptureOptions::default(), is_automatic: false };
        recorder.begin(Some(session), false, PrivacyRules::default(), 0);
        recorder.sensor_connected("main", SensorLocation { tab: 7, url: URL.into(), ..SensorLocation::default() }, 0);
        let (mut events, mut now, mut messages) = (Vec::new(), 0, good.clone());
        if random.bool() {
            random.shuffle(&mut messages);
        }
        for (mut message, n) in messages.into_iter().zip(1..) {
            damage(&mut message, 30, &mut random);
            now += random.i64(0..500);
            let input = serde_json::from_value(message).unwrap_or(Input::Failure);
            recorder.handle_sensor_message("main", MessageHeader { n, ts: now, configured: true }, input, now);
            recorder.tick(now);
            events.extend(recorder.take_ready(now));
        }
        events.extend(recorder.finish(EndReason::UserStop, now));
        assert!(events.iter().all(|event| event.payload().is_some() && !event.in_words().is_empty()), "{events:?}");
    }
}

#[test]
fn a_damaged_survey_makes_a_tree() {
    let mut outlined = 0;
    for mut random in rounds(500) {
        let mut capture = capture(0);
        damage(&mut capture, 12, &mut random);
        let Ok(capture) = serde_json::from_value(capture) else { continue };
        let lines = outline(&SurveyedDocument { document: "main".into(), capture, frames: Default::default() }).lines;
        assert!(lines.iter().enumerate().all(|(at, line)| line.parent.is_none_or(|parent| parent < at)));
        outlined += usize::from(!lines.is_empty());
    }
    assert!(outlined >= 100, "only {outlined} damaged surveys were still readable and gave an outline");
}

#[test]
fn the_redactor_finds_a_secret_in_any_surroundings() {
    let (mut known, rules) = (KnownSecrets::default(), PrivacyRules::default());
    known.learn("field", SecretKind::Password, SECRET, Some(0));
    let redactor = Redactor { known: &known, rules: &rules };
    let surroundings = [
        "https://me:pw@a.test:81/p;x=1?token=abc&q=%7B%22a%22%3A1%7D#access_token=eyJhbGciOiJIUzI1NiJ9.e30.c2ln",
        r#"<a href="?k=&#x41;" title='x'>{"password":"a\u00e9\"b","n":[4242424242424242]}</a> Bearer YWJjOmRlZg=="#,
    ];
    for mut random in rounds(1000) {
        let [before, after] = [(); 2].map(|()| damaged_text(surroundings[random.usize(..2)], &mut random));
        let text = format!("{before} {SECRET} {after}");
        for clean in [redactor.text(&text), redactor.markup(&text), redactor.url(&text, 0), redactor.link(&text)] {
            assert!(!clean.contains("Tr0ub4dor"), "{text:?} became {clean:?}");
        }
    }
}

#[test]
fn what_a_parser_accepts_it_accepts_again_as_it_would_write_it() {
    let (mut chords, mut urls, mut timestamps) = (0, 0, 0);
    for mut random in rounds(2000) {
        let mut damaged = |text| damaged_text(text, &mut random);
        if let Ok(chord) = Chord::parse(&damaged("Control+Shift+a"), false) {
            assert!(Chord::parse(&chord.name(), false).is_ok(), "{}", chord.name());
            chords += 1;
        }
        if let Ok(url) = complete_url(&damaged("shop.example:81/a?b#c")) {
            assert_eq!(complete_url(&url).as_ref(), Ok(&url));
            urls += 1;
        }
        if let Ok(ts) = damaged("2026-12-25T17:00:01.234Z").parse::<Timestamp>() {
            assert_eq!(ts.to_string().parse::<Timestamp>().ok(), Some(ts));
            timestamps += 1;
        }
        let selector = damaged("text=\"Add to cart\"");
        assert_eq!(Selector::parse(&selector).is_ref(), tabtrace_wasm::snapshot::Refs::parse(&selector).is_some());
    }
    assert!(
        chords >= 50 && urls >= 1000 && timestamps >= 10,
        "accepted: {chords} chords, {urls} URLs, {timestamps} times"
    );
}
