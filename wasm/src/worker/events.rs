//! Everything that can start a round of the worker's loop.

use futures_channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use tabtrace_schema::Result;

use super::{
    debugger::DebuggerEvent,
    driver::DriverEvent,
    host_connection::HostEvent,
    sensor_ports::SensorEvent,
    state_loan::LoanRequest,
    ui::{ExtensionPageEvent, PopupEvent},
};
use crate::{
    buffer::WebRequest,
    platform::{BrowserEvent, sleep, spawn},
    recorder::TabId,
};

pub enum Event {
    /// Something outside the loop has changed, and the round that this event starts has to notice.
    Reconcile,
    /// Repeats for as long as some component waits for time to pass.
    Tick {
        due: i64,
    },
    Heartbeat,
    /// Time to compare the recorder with the tabs, which may have changed while no worker was running.
    CatchUp {
        restarted: i64,
    },
    Browser(BrowserEvent),
    Shortcut,
    SaveShortcut,
    WebRequest(TabId, Box<WebRequest>),
    ScreenLock {
        is_locked: bool,
    },
    Sensor(SensorEvent),
    Debugger(DebuggerEvent),
    /// The user pressed Cancel on Chrome's debugging bar.
    DebuggerCancelled,
    Host(HostEvent),
    Popup(PopupEvent),
    ExtensionPage(ExtensionPageEvent),
    /// The download of a trace has ended, with the name of the file.
    TraceSaved(Result<String>),
    Driver(DriverEvent),
    LendState(LoanRequest),
}

#[derive(Clone)]
pub struct EventSender(UnboundedSender<Event>);

impl EventSender {
    pub fn channel() -> (Self, UnboundedReceiver<Event>) {
        let (sender, receiver) = unbounded();
        (Self(sender), receiver)
    }

    pub fn send(&self, event: Event) {
        self.0.unbounded_send(event).ok();
    }

    pub fn send_after(&self, ms: i64, event: Event) {
        self.send_when_ready(async move {
            sleep(ms).await;
            event
        });
    }

    /// Runs slow work beside the loop, and queues the event that the work returns.
    pub fn send_when_ready(&self, work: impl Future<Output = Event> + 'static) {
        let sender = self.clone();
        spawn(async move { sender.send(work.await) });
    }
}
