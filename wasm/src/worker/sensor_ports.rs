//! The ports to the sensors, and putting sensors into pages.

use std::collections::{BTreeSet, HashMap};

use futures_util::future::join_all;
use tabtrace_schema::Result;

use super::{
    events::{Event, EventSender},
    partition::Partition,
    session_storage::{BURST_MS, MAX_SAVE_DELAY_MS, SessionState},
};
use crate::{
    driver::Owner,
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
    /// Whether every new document starts with a sensor. `None` if that is not known, as after a restart of the worker.
    is_everywhere: Option<bool>,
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

/// Injects a sensor into each of `open_tabs`.
pub async fn inject(open_tabs: &[TabInfo]) {
    let mut injections = Vec::new();
    for tab in open_tabs {
        let injection = platform().inject_sensor(tab.id);
        // A frozen tab runs the script only when it wakes.
        if !tab.frozen {
            injections.push(injection);
        }
    }
    timeout(INJECTION_TIMEOUT_MS, join_all(injections)).await;
}

/// Makes the new documents of these origins start with a sensor, in place of the origins before.
pub async fn register_for_buffer(origins: &BTreeSet<String>) -> Result<()> {
    unregister_for_buffer().await;
    platform().register_sensor_for(origins).await
}

/// If this fails, a sensor that starts later is told to stop when it connects.
pub async fn unregister_for_buffer() {
    platform().unregister_sensor_for_origins().await.ok();
}

pub fn inject_for_buffer(tab: TabId) {
    drop(platform().inject_sensor(tab));
    drop(platform().inject_error_forwarder(tab));
}

impl SensorPorts {
    /// Makes every new document start with a sensor.
    pub async fn register_everywhere(&mut self) -> Result<()> {
        match self.is_everywhere.take() {
            Some(true) => {}
            Some(false) => platform().register_sensor().await?,
            None => {
                platform().unregister_sensor().await.ok();
                platform().register_sensor().await?;
            }
        }
        self.is_everywhere = Some(true);
        Ok(())
    }

    /// Undoes that once only the buffer, or nothing, needs sensors.
    pub async fn unregister_if_unneeded(&mut self, session: &SessionState) {
        let is_needed = session.recorders().any(|recorder| !recorder.is_buffering());
        if !is_needed && self.is_everywhere.replace(false) != Some(false) {
            platform().unregister_sensor().await.ok();
        }
    }

    pub async fn handle(&mut self, event: SensorEvent, session: &mut SessionState) {
        match event {
            SensorEvent::Connected(document, port, sender) => {
                let has_recorder = sender.tab.is_some_and(|tab| session.recorder_in(tab).is_some());
                let source = if has_recorder { source_of(&document, sender).await } else { None };
                let source = source.filter(|it| session.recorder_in(it.tab).iter().all(|its| its.admits_sensor(it)));
                let Some((recorder, source)) = source.and_then(|it| Some((session.recorder_in_mut(it.tab)?, it)))
                else {
                    port.post(&Order::Stop);
                    return;
                };
                recorder.sensor_connected(&document, source, now());
                self.ports.insert(document, port);
            }
            SensorEvent::Message(document, message) if message.get("n").is_missing() => {
                let Some((_, tab)) = find_document(session, &document) else { return };
                let frames = &mut session.partition_of_mut(tab).frames;
                match message.parse() {
                    Ok(PictureNotice::Sightings(report)) => frames.add_mask_report(tab, document, report),
                    Ok(PictureNotice::ScreenChange(change)) => frames.note_change(tab, change),
                    Err(_) => {}
                }
            }
            SensorEvent::Message(document, message) => {
                let Ok(stamp) = message.parse_small::<MessageHeader>() else { return };
                let input = message.parse().unwrap_or(Input::Failure);
                let Some((owner, _)) = find_document(session, &document) else { return };
                let Some(recorder) = session.recorder_saved_within(owner, save_delay_ms(&input)) else { return };
                recorder.handle_sensor_message(&document, stamp, input, now());
                self.unacknowledged.insert(document, stamp.n);
            }
            // A sensor that reconnects already has a new port by the time its old one is reported closed.
            SensorEvent::Closed(document, port) if self.ports.get(&document) == Some(&port) => {
                self.ports.remove(&document);
                let found = find_document(session, &document);
                if let Some(recorder) = found.and_then(|(owner, _)| session.recorder_mut(owner)) {
                    recorder.sensor_gone(&document, now());
                }
            }
            SensorEvent::Closed(..) => {}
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

    /// Stops the sensors that no recorder knows any more.
    pub fn stop_unneeded(&mut self, session: &SessionState) {
        for (_, port) in self.ports.extract_if(|document, _| find_document(session, document).is_none()) {
            port.post(&Order::Stop);
        }
    }
}

fn find_document(session: &SessionState, document: &str) -> Option<(Owner, TabId)> {
    let find = |partition: &Partition| Some((partition.owner(), partition.recorder.as_ref()?.tab_of(document)?));
    session.partitions().find_map(find)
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
