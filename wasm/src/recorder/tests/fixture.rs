//! A recorder to test, and the sensor's messages to send it.

use serde_json::{Value, json};

use crate::{recorder::*, sensor::MessageHeader};

pub const URL: &str = "https://a.test/";
pub const DOCUMENT: &str = "main";

/// A recorder with one page, a sensor that answers probes at once, and a clock.
pub struct Fixture {
    pub recorder: Recorder,
    pub now: i64,
    pub n: u64,
    /// The page never stops changing.
    pub is_restless: bool,
    pub events: Vec<Event>,
}

impl Fixture {
    pub fn new() -> Self {
        let start = SessionStart::default();
        let tab = TabInfo { id: 7, url: URL.into(), ..TabInfo::default() };
        let mut recorder = Recorder::new(&[tab], Some(7));
        let extras = CaptureOptions { network: false, response_bodies: false, video: false };
        recorder.begin(
            Some(Session { id: "s".into(), start, extras, is_automatic: false }),
            false,
            PrivacyRules::default(),
            0,
        );
        let mut fixture = Self { recorder, now: 0, n: 0, is_restless: false, events: Vec::new() };
        fixture.connect();
        fixture.wait(10);
        fixture.events.clear();
        fixture
    }

    pub fn connect(&mut self) {
        self.recorder.sensor_connected(
            DOCUMENT,
            SensorLocation { tab: 7, url: URL.into(), ..SensorLocation::default() },
            self.now,
        );
    }

    pub fn send(&mut self, message: Value) {
        self.n += 1;
        self.resend(message);
    }

    pub fn resend(&mut self, message: Value) {
        let stamp = MessageHeader { n: self.n, ts: self.now, configured: true };
        self.recorder.handle_sensor_message(DOCUMENT, stamp, serde_json::from_value(message).unwrap(), self.now);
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

    pub fn click(&mut self, count: u32) {
        [press(), release(), json!({ "kind": "click", "count": count })]
            .into_iter()
            .for_each(|message| self.send(message));
    }

    pub fn restart(&mut self) {
        self.recorder = serde_json::from_str(&json!(self.recorder).to_string()).unwrap();
        self.recorder.worker_restarted(self.now);
        self.connect();
    }

    pub fn words(&self) -> Vec<String> {
        self.events.iter().map(Event::in_words).collect()
    }

    pub fn finish(mut self) -> Vec<Event> {
        self.events.extend(self.recorder.finish(EndReason::UserStop, self.now).into_iter().map(Redacted::into_inner));
        self.events
    }
}

pub fn spot(id: u32, tag: &str, name: &str) -> Value {
    let node = json!({ "id": id, "tag": tag, "attrs": [["aria-label", name]] });
    json!({ "capture": { "subject": 0, "nodes": [node] }, "page": { "url": URL }, "path": [] })
}

pub fn edit(name: &str, value: &str) -> Value {
    let node = name.len() as u32;
    json!({
        "kind": "edit", "field": { "node": node, "type": "text", "labels": [name], "value": value },
        "spot": spot(node, "input", name), "how": "insertText",
        "trusted": true, "gesture": true, "composing": false, "autofilled": false, "visible": true,
    })
}

pub fn press() -> Value {
    json!({ "kind": "press", "spot": spot(1, "button", "Go"), "at": { "x": 0, "y": 0 }, "button": 0, "modifiers": [], "reveals": [] })
}

pub fn release() -> Value {
    json!({ "kind": "release", "at": { "x": 0, "y": 0 } })
}
