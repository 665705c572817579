//! A sensor's side of its port. Like the real one, it keeps each message until that is acknowledged, and reconnects.

use serde_json::{Value, json};

use crate::{
    platform::{
        PlatformEvent, PortSender,
        fake::{FakePort, emit, with_browser},
        platform,
    },
    recorder::{DocumentId, TabId},
    sensor,
};

pub struct FakeSensor {
    pub tab: TabId,
    pub frame: i64,
    pub document: DocumentId,
    pub url: String,
    pub origin: String,
    pub unacknowledged: Vec<Value>,
    port: Option<FakePort>,
    last_number: u64,
    is_stopped: bool,
}

impl FakeSensor {
    pub fn new(tab: TabId, frame: i64, document: DocumentId, url: &str) -> Self {
        let origin = crate::driver::origin_of(url).unwrap_or_default();
        Self {
            tab,
            frame,
            document,
            url: url.into(),
            origin,
            unacknowledged: Vec::new(),
            port: None,
            last_number: 0,
            is_stopped: false,
        }
    }

    /// Posts one `sensor::Input`.
    pub fn post(&mut self, mut message: Value) {
        self.last_number += 1;
        message["n"] = self.last_number.into();
        message["ts"] = platform().system_time_ms().into();
        message["configured"] = true.into();
        if let Some(port) = &self.port {
            port.send(&message);
        }
        self.unacknowledged.push(message);
    }

    pub fn click(&mut self, button_name: &str) {
        let (spot, at) = (self.spot("button", button_name), json!({ "x": 0, "y": 0 }));
        self.post(json!({ "kind": "press", "spot": spot, "at": at, "button": 0, "modifiers": [], "reveals": [] }));
        self.post(json!({ "kind": "release", "at": at }));
        self.post(json!({ "kind": "click", "count": 1 }));
    }

    /// `input_type` is the field's `type` attribute.
    pub fn type_into(&mut self, label: &str, input_type: &str, value: &str) {
        self.post(json!({
            "kind": "edit", "field": { "node": node_id(label), "type": input_type, "labels": [label], "value": value },
            "spot": self.spot("input", label), "how": "insertText",
            "trusted": true, "gesture": true, "composing": false, "autofilled": false, "visible": true,
        }));
    }

    fn spot(&self, tag: &str, name: &str) -> Value {
        let node = json!({ "id": node_id(name), "tag": tag, "attrs": [["aria-label", name]] });
        json!({ "capture": { "subject": 0, "nodes": [node] }, "page": { "url": self.url }, "path": [] })
    }

    pub fn disconnect(&self) {
        if let Some(port) = &self.port {
            port.close(None);
        }
    }

    /// Connects if that is due, and obeys the worker's new orders. Returns false if there was nothing to do.
    pub fn pump(&mut self) -> bool {
        let orders = self.port.as_ref().map(FakePort::receive).unwrap_or_default();
        for order in &orders {
            self.obey(order);
        }
        let is_registered = with_browser(|browser| browser.is_sensor_registered());
        self.is_stopped &= is_registered;
        let should_connect = is_registered && !self.is_stopped && !self.port.as_ref().is_some_and(FakePort::is_open);
        if should_connect {
            self.connect();
        }
        should_connect || !orders.is_empty()
    }

    fn connect(&mut self) {
        let (port, workers_end) = FakePort::open();
        let sender = PortSender {
            port_name: sensor::PORT_NAME.into(),
            is_extension_page: false,
            document: Some(self.document.clone()),
            tab: Some(self.tab),
            frame: Some(self.frame),
            url: self.url.clone(),
            origin: self.origin.clone(),
            tab_url: with_browser(|browser| browser.tabs[&self.tab].url.clone()),
        };
        emit(PlatformEvent::PortOpened(workers_end, sender));
        for message in &self.unacknowledged {
            port.send(message);
        }
        self.port = Some(port);
    }

    fn report_nothing_to_mask(&self) {
        let sighting = json!({
            "ts": 0, "previous": 0, "unsure": false, "viewport": [1000, 500], "scroll": [0, 0], "fields": [], "frames": [],
        });
        let until = platform().system_time_ms();
        if let Some(port) = &self.port {
            port.send(&json!({ "sightings": { "until": until, "index": 0, "sightings": [sighting] } }));
        }
    }

    fn obey(&mut self, order: &Value) {
        let asked = &order["asked"];
        match order["kind"].as_str().unwrap() {
            "ack" => self.unacknowledged.retain(|message| message["n"].as_u64() > order["n"].as_u64()),
            "ping" => self.post(json!({ "kind": "pong", "asked": asked })),
            "probe" => {
                let page = json!({ "url": self.url });
                self.post(json!({ "kind": "state", "page": page, "quiet_ms": 1000, "loading": false, "asked": asked }));
            }
            "sightings" => self.report_nothing_to_mask(),
            "stop" => {
                self.is_stopped = true;
                self.unacknowledged.clear();
                self.disconnect();
            }
            _ => {}
        }
    }
}

/// Elements with different names get different ids.
fn node_id(name: &str) -> u32 {
    name.bytes().map(u32::from).sum()
}
