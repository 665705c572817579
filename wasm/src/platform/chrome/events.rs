//! Translating the arguments of `chrome.*` events.

use std::rc::Rc;

use tabtrace_chrome as chrome;
use tabtrace_schema::{payload::NavTrigger, rolling_buffer::SAVE_SHORTCUT};
use wasm_bindgen::JsCast;

use super::RawJson;
use crate::platform::{BrowserEvent, PlatformEvent, Port, PortSender, now};

/// An event's name below `chrome`, and a function of the listener's first three arguments.
type Translation<Event> = (&'static str, fn([RawJson; 3]) -> Option<Event>);

const BROWSER_EVENTS: &[Translation<BrowserEvent>] = {
    use BrowserEvent::*;
    &[
        ("tabs.onCreated", |[tab, ..]| {
            Some(TabOpened { tab: tab.read("id")?, opener: tab.read("openerTabId"), ts: now() })
        }),
        ("webNavigation.onCreatedNavigationTarget", |[details, ..]| {
            Some(PageOpenedTab { tab: details.read("tabId")?, opener: details.read("sourceTabId")?, ts: now() })
        }),
        ("tabs.onActivated", |[info, ..]| Some(TabActivated { tab: info.read("tabId")?, ts: now() })),
        // Chrome reports a negative id when all of its windows lose the focus.
        ("windows.onFocusChanged", |[window, ..]| {
            let window = window.parse_small().ok()?;
            Some(if window < 0 { FocusLost } else { WindowFocused { window, ts: now() } })
        }),
        // Chrome reports no change of title when a new page has the title of the last one, as after a reload.
        ("tabs.onUpdated", |[id, change, tab]| {
            let titled = if change.text("status") == "complete" { &tab } else { &change };
            Some(TabRetitled { tab: id.parse_small().ok()?, title: titled.read("title")? })
        }),
        ("tabs.onRemoved", |[tab, ..]| Some(TabClosed { tab: tab.parse_small().ok()?, ts: now() })),
        ("webNavigation.onBeforeNavigate", |[details, ..]| details.parse().ok().map(NavigationBegan)),
        ("webNavigation.onCommitted", |[details, ..]| details.parse().ok().map(NavigationCommitted)),
        ("webNavigation.onErrorOccurred", |[details, ..]| details.parse().ok().map(NavigationFailed)),
        ("webNavigation.onHistoryStateUpdated", |[details, ..]| {
            Some(RouteChanged(details.parse().ok()?, NavTrigger::History))
        }),
        ("webNavigation.onReferenceFragmentUpdated", |[details, ..]| {
            Some(RouteChanged(details.parse().ok()?, NavTrigger::Fragment))
        }),
        ("downloads.onChanged", |[change, ..]| {
            if change.get("filename.current").is_missing() || !change.text("filename.previous").is_empty() {
                return None;
            }
            Some(DownloadNamed { download: change.read("id")?, ts: now() })
        }),
    ]
};

const OTHER_EVENTS: &[Translation<PlatformEvent>] = {
    use PlatformEvent::*;
    &[
        ("commands.onCommand", |[name, ..]| Some(if name.0 == SAVE_SHORTCUT { SaveShortcut } else { Shortcut })),
        ("idle.onStateChanged", |[state, ..]| Some(ScreenLock { is_locked: state.0 == "locked" })),
        ("alarms.onAlarm", |_| Some(Alarm)),
        // Having a listener makes Chrome start the worker, and so the relay, together with the browser.
        ("runtime.onStartup", |_| None),
        ("notifications.onClicked", |[id, ..]| Some(NotificationClicked { id: id.as_string()? })),
        ("runtime.onConnect", |[port, ..]| {
            let sender = sender_of(&port);
            Some(PortOpened(Port::new(port.0.unchecked_into::<chrome::Port>()), sender))
        }),
        ("debugger.onEvent", |[source, method, params]| {
            let session = source.get("sessionId").as_string();
            Some(Cdp { tab: source.read("tabId")?, session, method: method.as_string()?, params })
        }),
        ("debugger.onDetach", |[source, reason, _]| {
            Some(DebuggerDetached { tab: source.read("tabId")?, by_user: reason.0 == "canceled_by_user" })
        }),
    ]
};

pub fn listen(listener: &Rc<dyn Fn(PlatformEvent)>) {
    subscribe(BROWSER_EVENTS, PlatformEvent::Browser, listener);
    subscribe(OTHER_EVENTS, |event| event, listener);
    let listener = listener.clone();
    chrome::listen_on(&chrome::property(&js_sys::global(), "relayPorts"), "onOffer", move |[port, ..]| {
        listener(PlatformEvent::RelayOffered(Port::new(port.unchecked_into::<chrome::Port>())));
    });
}

fn subscribe<Event>(
    translations: &'static [Translation<Event>],
    wrap: fn(Event) -> PlatformEvent,
    listener: &Rc<dyn Fn(PlatformEvent)>,
) {
    for (path, translate) in translations {
        let listener = listener.clone();
        chrome::listen(path, move |arguments| {
            if let Some(event) = translate(arguments.map(RawJson)) {
                listener(wrap(event));
            }
        });
    }
}

fn sender_of(port: &RawJson) -> PortSender {
    let origin = port.text("sender.origin");
    PortSender {
        port_name: port.text("name"),
        is_extension_page: chrome::property(&js_sys::global(), "location.origin") == origin,
        document: port.read("sender.documentId"),
        tab: port.read("sender.tab.id"),
        frame: port.read("sender.frameId"),
        url: port.text("sender.url"),
        tab_url: port.text("sender.tab.url"),
        origin,
    }
}
