//! Putting sensors into pages, and the ports to them.

use std::collections::HashMap;

use futures_util::future::join_all;
use serde_json::json;
use tabtrace_schema::Result;
use wasm_bindgen::JsValue;

use super::{
    Worker,
    signals::{Signal, Signals, read},
};
use crate::{
    chrome::{self, Port, from_js, now, property},
    recorder::{DocumentId, Source, TabId, TabInfo},
    sensor::{Input, Order, Sightings, Stamp},
};

const SCRIPT: &str = "sensor.js";
/// How long Record waits for open tabs to get their sensor. One that is busy or shows a dialog gets it later.
const INJECTION_WAIT_MS: i64 = 1500;

pub enum SensorEvent {
    Connected(DocumentId, Port),
    Message(DocumentId, JsValue),
    Closed(DocumentId, Port),
}

#[derive(Default)]
pub struct Sensors {
    ports: HashMap<DocumentId, Port>,
    /// The latest message of each sensor that is yet to be acknowledged.
    owed: HashMap<DocumentId, u64>,
}

pub fn accept(signals: &Signals, port: Port) {
    let Some(document) = read::<DocumentId>(&port, "sender.documentId") else { return port.disconnect() };
    signals.send(Signal::Sensor(SensorEvent::Connected(document.clone(), port.clone())));
    let (on_message, on_close) = ((signals.clone(), document.clone()), (signals.clone(), document, port.clone()));
    port.listen(
        move |message| on_message.0.send(Signal::Sensor(SensorEvent::Message(on_message.1.clone(), message))),
        move |_| on_close.0.send(Signal::Sensor(SensorEvent::Closed(on_close.1.clone(), on_close.2.clone()))),
    );
}

/// Has every new document start with a sensor, and gives one to those that are open.
pub async fn deploy(tabs: &[TabInfo]) -> Result<()> {
    unregister().await?;
    let script = json!({
        "id": "sensor", "js": [SCRIPT], "matches": ["<all_urls>"], "runAt": "document_start",
        "allFrames": true, "matchOriginAsFallback": true, "persistAcrossSessions": false,
    });
    chrome::run("scripting.registerContentScripts", ([script],)).await?;
    let injections: Vec<_> = tabs.iter().map(|tab| (tab.frozen, inject(tab.id))).collect();
    let awake = injections.into_iter().filter(|(frozen, _)| !frozen).map(|(_, injection)| injection);
    chrome::within(INJECTION_WAIT_MS, join_all(awake)).await;
    Ok(())
}

/// Starts at once; the future only tells when it is done. A document that has a sensor keeps it, and one that is
/// closed to extensions gets none.
pub fn inject(tab: TabId) -> impl Future<Output = ()> {
    let injection =
        json!({ "target": { "tabId": tab, "allFrames": true }, "files": [SCRIPT], "injectImmediately": true });
    let done = chrome::begin("scripting.executeScript", (injection,));
    async { drop(done.await) }
}

pub async fn unregister() -> Result<()> {
    chrome::run("scripting.unregisterContentScripts", ()).await
}

impl Sensors {
    pub fn deliver(&self, orders: Vec<(DocumentId, Order)>) {
        for (document, order) in orders {
            self.ports.get(&document).map(|port| port.post(&order));
        }
    }

    pub fn are_owed(&self) -> bool {
        !self.owed.is_empty()
    }

    pub fn acknowledge(&mut self) {
        let acks = self.owed.drain().map(|(document, n)| (document, Order::Ack { n })).collect();
        self.deliver(acks);
    }

    pub fn dismiss_all(&mut self) {
        for (_, port) in self.ports.drain() {
            port.post(&Order::Stop);
        }
    }
}

impl Worker {
    pub(super) async fn sensor_event(&mut self, event: SensorEvent) {
        match (event, &mut self.memory.recorder) {
            (SensorEvent::Connected(document, port), Some(recorder)) => match source_of(&document, &port).await {
                Some(source) => {
                    recorder.sensor_connected(&document, source, now());
                    self.sensors.ports.insert(document, port);
                }
                None => drop(port.post(&Order::Stop)),
            },
            (SensorEvent::Connected(_, port), None) => drop(port.post(&Order::Stop)),
            (SensorEvent::Message(document, message), Some(recorder)) => {
                if !property(&message, "sightings").is_undefined() {
                    let report = recorder.tab_of(&document).zip(from_js::<Sightings>(message).ok());
                    return report
                        .into_iter()
                        .for_each(|(tab, report)| self.camera.reported(tab, document.clone(), report.sightings));
                }
                let Ok(stamp) = from_js::<Stamp>(message.clone()) else { return };
                recorder.sensed(&document, stamp, from_js(message).unwrap_or(Input::Failure), now());
                self.sensors.owed.insert(document, stamp.n);
            }
            // A sensor that reconnects has a new port by the time its old one is reported closed.
            (SensorEvent::Closed(document, port), Some(recorder))
                if self.sensors.ports.get(&document) == Some(&port) =>
            {
                self.sensors.ports.remove(&document);
                recorder.sensor_gone(&document, now());
            }
            (SensorEvent::Message(..) | SensorEvent::Closed(..), _) => {}
        }
    }
}

async fn source_of(document: &str, port: &Port) -> Option<Source> {
    let text = |path| read::<String>(port, path).unwrap_or_default();
    let (tab, frame) = (read(port, "sender.tab.id")?, read(port, "sender.frameId")?);
    let mut parent = None;
    if frame != 0 {
        let details = chrome::invoke(&chrome::chrome(), "webNavigation.getFrame", (json!({ "documentId": document }),));
        parent = chrome::settled(details.ok()?).await.ok().and_then(|details| read(&details, "parentDocumentId"));
    }
    Some(Source {
        tab,
        frame,
        parent,
        url: text("sender.url"),
        origin: text("sender.origin"),
        tab_url: text("sender.tab.url"),
    })
}
