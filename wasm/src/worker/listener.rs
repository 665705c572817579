//! Turning the browser's events into the loop's, and doing at once what cannot wait for the loop.

use std::rc::Rc;

use tabtrace_schema::{bridge, popup};

use super::{
    debugger::{CdpEvents, DebuggerEvent},
    driver::DriverEvent,
    events::{Event, EventSender},
    host_connection::HostEvent,
    notifications::Notification,
    sensor_ports, ui,
};
use crate::{
    platform::{PlatformEvent, Port, PortSender, platform},
    sensor,
};

pub fn listen(events: EventSender, cdp_events: CdpEvents) {
    // The question behind a notification was lost with the worker that showed it.
    Notification::GrantQuestion.clear();
    platform().listen(Rc::new(move |event| {
        if let Some(event) = translate(event, &events, &cdp_events) {
            events.send(event);
        }
    }));
}

fn translate(event: PlatformEvent, events: &EventSender, cdp_events: &CdpEvents) -> Option<Event> {
    Some(match event {
        PlatformEvent::Browser(event) => Event::Browser(event),
        PlatformEvent::Shortcut => Event::Shortcut,
        PlatformEvent::SaveShortcut => Event::SaveShortcut,
        PlatformEvent::ScreenLock { is_locked } => Event::ScreenLock { is_locked },
        PlatformEvent::Alarm => Event::Host(HostEvent::Reconnect),
        PlatformEvent::RelayOffered(port) => Event::Host(HostEvent::Offered(port)),
        PlatformEvent::NotificationClicked { id } => match Notification::from_id(&id)? {
            Notification::GrantQuestion => Event::Driver(DriverEvent::GrantNotificationClicked),
            Notification::RunQuestion => {
                ui::open_panel_for_question();
                return None;
            }
        },
        PlatformEvent::PortOpened(port, sender) => {
            accept(port, sender, events);
            return None;
        }
        PlatformEvent::Cdp { tab, session, method, params } => cdp_events.translate(tab, session, &method, params)?,
        PlatformEvent::DebuggerDetached { by_user: true, .. } => Event::DebuggerCancelled,
        PlatformEvent::DebuggerDetached { tab, .. } => Event::Debugger(DebuggerEvent::Detached(tab)),
    })
}

/// Only the extension's own pages may give commands. A port from a web page can only be a sensor's.
fn accept(port: Port, sender: PortSender, events: &EventSender) {
    match sender.port_name.as_str() {
        popup::PORT_NAME if sender.is_extension_page => ui::accept_popup(events, port),
        bridge::PORT_NAME if sender.is_extension_page => ui::accept_extension_page(events, port, false),
        bridge::PANEL_PORT_NAME if sender.is_extension_page => ui::accept_extension_page(events, port, true),
        sensor::PORT_NAME => sensor_ports::accept(events, port, sender),
        _ => port.disconnect(),
    }
}
