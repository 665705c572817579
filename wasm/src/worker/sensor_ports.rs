//! The ports to the sensors, and putting sensors into pages.

use std::collections::{BTreeSet, HashMap};

use futures_util::future::join_all;
use tabtrace_schema::Result;

use super::{
    events::{Event, EventSender},
    frame_pipeline::FramePipeline,
    session_storage::{BURST_MS, MAX_SAVE_DELAY_MS, SessionState},
};
use crate::{
    platform::{Port, PortSender, RawJson, now, platform, timeout},
    recorder::{DocumentId, SensorLocation, TabId, TabInfo},
    sensor::{Input, MessageHeader, Order, PictureNotice},
};

/// How long Record waits for the open tabs to get their sensors. A tab that is busy or shows a dialog gets one later.
const INJECTION_TIMEOUT_MS: i64 = 1500;

pub enum SensorEvent {
    Connected(DocumentId, Port, PortSender),
    Message(DocumentId, RawJson),
    Closed(DocumentId, Port),
}

#[derive(Default)]
pub struct SensorPorts {
    ports: HashMap<DocumentId, Port>,
    /// For each sensor, the number of the latest message that has not been acknowledged.
    unacknowledged: HashMap<DocumentId, u64>,
}

pub fn accept(events: &EventSender, port: Port, sender: PortSender) {
    let Some(document) = sender.document.clone() else { return port.disconnect() };
    events.send(Event::Sensor(SensorEvent::Connected(document.clone(), port.clone(), sender)));
    let on_message = {
        let (events, document) = (events.clone(), document.clone());
        move |message| events.send(Event::Sensor(SensorEvent::Message(document.clone(), message)))
    };
    let (events, closed) = (events.clone(), port.clone());
    port.listen(on_message, move |_| events.send(Event::Sensor(SensorEvent::Closed(document.clone(), closed.clone()))));
}

/// Makes every new document start with a sensor, and injects one into each of `open_tabs`.
pub async fn deploy(open_tabs: &[TabInfo]) -> Result<()> {
    platform().unregister_sensor().await?;
    platform().register_sensor().await?;
    let mut injections = Vec::new();
    for tab in open_tabs {
        let injection = platform().inject_sensor(tab.id);
        // A frozen tab runs the script only when it wakes.
        if !tab.frozen {
            injections.push(injection);
        }
    }
    timeout(INJECTION_TIMEOUT_MS, join_all(injections)).await;
    Ok(())
}

/// Makes the new documents of these origins, and of no others, start with a sensor.
pub async fn register_for_buffer(origins: &BTreeSet<String>) -> Result<()> {
    platform().unregister_sensor().await?;
    platform().register_sensor_for(origins).await
}

pub fn inject_for_buffer(tab: TabId) {
    drop(platform().inject_sensor(tab));
    drop(platform().inject_error_forwarder(tab));
}

impl SensorPorts {
    pub async fn handle(&mut self, event: SensorEvent, session: &mut SessionState, frames: &mut FramePipeline) {
        match event {
            SensorEvent::Connected(document, port, sender) => {
                let source = if session.recorder.is_some() { source_of(&document, sender).await } else { None };
                let source = source.filter(|source| session.recorder.iter().all(|it| it.admits_sensor(source)));
                let (Some(source), Some(recorder)) = (source, session.recorder.as_mut()) else {
                    port.post(&Order::Stop);
                    return;
                };
                recorder.sensor_connected(&document, source, now());
                self.ports.insert(document, port);
            }
            SensorEvent::Message(document, message) if message.get("n").is_missing() => {
                let Some(tab) = session.recorder.as_ref().and_then(|recorder| recorder.tab_of(&document)) else {
                    return;
                };
                match message.parse() {
                    Ok(PictureNotice::Sightings(report)) => frames.add_mask_report(tab, document, report),
                    Ok(PictureNotice::ScreenChange(change)) => frames.note_change(tab, change),
                    Err(_) => {}
                }
            }
            SensorEvent::Message(document, message) => {
                let Ok(stamp) = message.parse_small::<MessageHeader>() else { return };
                let input = message.parse().unwrap_or(Input::Failure);
                let Some(recorder) = session.recorder_saved_within(save_delay_ms(&input)) else { return };
                recorder.handle_sensor_message(&document, stamp, input, now());
                self.unacknowledged.insert(document, stamp.n);
            }
            SensorEvent::Closed(document, port) => {
                // A sensor that reconnects already has a new port by the time its old one is reported closed.
                if self.ports.get(&document) == Some(&port)
                    && let Some(recorder) = session.recorder.as_mut()
                {
                    self.ports.remove(&document);
                    recorder.sensor_gone(&document, now());
                }
            }
        }
    }

    pub fn deliver(&self, orders: Vec<(DocumentId, Order)>) {
        for (document, order) in orders {
            if let Some(port) = self.ports.get(&document) {
                port.post(&order);
            }
        }
    }

    pub fn have_unacknowledged_messages(&self) -> bool {
        !self.unacknowledged.is_empty()
    }

    /// Call this only once the recorder is saved, because a sensor forgets the messages that are acknowledged.
    pub fn acknowledge(&mut self) {
        let acknowledgements = self.unacknowledged.drain().map(|(document, n)| (document, Order::Ack { n })).collect();
        self.deliver(acknowledgements);
    }

    pub async fn remove_all(&mut self) {
        for (_, port) in self.ports.drain() {
            port.post(&Order::Stop);
        }
        // If this fails, a sensor that starts later is told to stop when it connects.
        platform().unregister_sensor().await.ok();
    }
}

/// How long the recorder may stay unsaved after this input. A step that is complete has to survive a crash of the browser,
/// so it waits only for the events that come with it, such as the change after a click.
fn save_delay_ms(input: &Input) -> i64 {
    match input {
        Input::Editing { .. }
        | Input::Edit(_)
        | Input::Press(_)
        | Input::State(_)
        | Input::Text(_)
        | Input::Lines { .. } => MAX_SAVE_DELAY_MS,
        _ => BURST_MS,
    }
}

async fn source_of(document: &str, sender: PortSender) -> Option<SensorLocation> {
    let (tab, frame) = (sender.tab?, sender.frame?);
    let parent = if frame == 0 { None } else { platform().parent_document(document).await.ok().flatten() };
    Some(SensorLocation { tab, frame, parent, url: sender.url, origin: sender.origin, tab_url: sender.tab_url })
}
