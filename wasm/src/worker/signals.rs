//! Everything that can wake the worker, as one queue.

use futures_channel::mpsc::UnboundedSender;
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use serde_json::json;
use tabtrace_schema::{Result, payload::NavTrigger};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::spawn_local;

use super::{
    Worker,
    debugger::DebuggerEvent,
    driver::{self, BLOCKED},
    host::HostEvent,
    pages, sensors,
    sensors::SensorEvent,
    surface,
    surface::PopupEvent,
};
use crate::{
    bridge,
    chrome::{self, Port, from_js, now, property},
    pixels::Picture,
    popup,
    recorder::{DownloadItem, Navigation, TabId, TabInfo},
    sensor,
};

const DOWNLOADS_KEPT: usize = 20;

type Errand = Box<dyn FnOnce(&mut Worker) -> LocalBoxFuture<'_, ()>>;

pub enum Signal {
    Tick,
    Heartbeat,
    Reconcile {
        restarted: i64,
    },
    Browser(BrowserEvent),
    Sensor(SensorEvent),
    Debugger(DebuggerEvent),
    /// From a command that is under way.
    Run(Box<dyn FnOnce(&mut Worker)>),
    Await(Errand),
    /// There is no picture if the frame had to be dropped.
    Painted {
        tab: TabId,
        number: u64,
        picture: Option<Picture>,
    },
    Host(HostEvent),
    Popup(PopupEvent),
    Shortcut,
    Screen {
        is_locked: bool,
    },
    Downloaded(Result<String>),
}

pub enum BrowserEvent {
    TabOpened {
        tab: TabId,
        opener: Option<TabId>,
        ts: i64,
    },
    /// By a link or a script, and not by the person through the browser.
    PageOpenedTab {
        tab: TabId,
        opener: TabId,
        ts: i64,
    },
    TabFronted {
        tab: TabId,
        ts: i64,
    },
    WindowFocused {
        window: i64,
        ts: i64,
    },
    TabRetitled {
        tab: TabId,
        title: String,
    },
    TabClosed {
        tab: TabId,
        ts: i64,
    },
    NavigationBegan(Navigation),
    NavigationCommitted(Navigation),
    NavigationFailed(Navigation),
    RouteChanged(Navigation, NavTrigger),
    DownloadNamed {
        download: i64,
        ts: i64,
    },
}

#[derive(Clone)]
pub struct Signals(UnboundedSender<Signal>);

type Translate = fn([JsValue; 3]) -> Option<BrowserEvent>;

const BROWSER_EVENTS: &[(&str, Translate)] = {
    use BrowserEvent::*;
    &[
        ("tabs.onCreated", |[tab, ..]| {
            Some(TabOpened { tab: read(&tab, "id")?, opener: read(&tab, "openerTabId"), ts: now() })
        }),
        ("webNavigation.onCreatedNavigationTarget", |[details, ..]| {
            Some(PageOpenedTab { tab: read(&details, "tabId")?, opener: read(&details, "sourceTabId")?, ts: now() })
        }),
        ("tabs.onActivated", |[info, ..]| Some(TabFronted { tab: read(&info, "tabId")?, ts: now() })),
        ("windows.onFocusChanged", |[window, ..]| Some(WindowFocused { window: from_js(window).ok()?, ts: now() })),
        // A page with the title of the one before it, as after a reload, is no change to Chrome.
        ("tabs.onUpdated", |[id, change, tab]| {
            let titled = if property(&change, "status") == "complete" { &tab } else { &change };
            Some(TabRetitled { tab: from_js(id).ok()?, title: read(titled, "title")? })
        }),
        ("tabs.onRemoved", |[tab, ..]| Some(TabClosed { tab: from_js(tab).ok()?, ts: now() })),
        ("webNavigation.onBeforeNavigate", |[details, ..]| from_js(details).ok().map(NavigationBegan)),
        ("webNavigation.onCommitted", |[details, ..]| from_js(details).ok().map(NavigationCommitted)),
        ("webNavigation.onErrorOccurred", |[details, ..]| from_js(details).ok().map(NavigationFailed)),
        ("webNavigation.onHistoryStateUpdated", |[details, ..]| {
            Some(RouteChanged(from_js(details).ok()?, NavTrigger::History))
        }),
        ("webNavigation.onReferenceFragmentUpdated", |[details, ..]| {
            Some(RouteChanged(from_js(details).ok()?, NavTrigger::Fragment))
        }),
        ("downloads.onChanged", |[change, ..]| {
            let was_unnamed = read::<String>(&change, "filename.previous").is_none_or(|name| name.is_empty());
            read::<String>(&change, "filename.current").filter(|_| was_unnamed)?;
            Some(DownloadNamed { download: read(&change, "id")?, ts: now() })
        }),
    ]
};

pub fn read<T: DeserializeOwned>(object: &JsValue, path: &str) -> Option<T> {
    from_js(property(object, path)).ok()
}

impl Signals {
    pub fn listen(sender: UnboundedSender<Signal>) -> Self {
        let signals = Self(sender);
        for &(path, translate) in BROWSER_EVENTS {
            signals.on(path, move |arguments| translate(arguments).map(Signal::Browser));
        }
        signals.on("commands.onCommand", |_| Some(Signal::Shortcut));
        signals.on("idle.onStateChanged", |[state, ..]| Some(Signal::Screen { is_locked: state == "locked" }));
        signals.on("alarms.onAlarm", |_| Some(Signal::Host(HostEvent::Retry)));
        // Listening is what makes Chrome start the worker, and so the relay, with the browser.
        signals.on("runtime.onStartup", |_| None);
        driver::open_question_on_click(&signals);
        let accepting = signals.clone();
        chrome::listen("runtime.onConnect", move |[port, ..]| accepting.accept(port.unchecked_into()));
        signals
    }

    /// Only the extension's own pages may give commands. A sensor's port can carry nothing but `sensor::Input`.
    fn accept(&self, port: Port) {
        let is_own_page = read::<String>(&port, "sender.origin") == read(&js_sys::global(), "location.origin");
        match read::<String>(&port, "name").as_deref() {
            Some(popup::PORT_NAME) if is_own_page => surface::accept(self, port),
            Some(name @ (bridge::PORT_NAME | bridge::PANEL_PORT_NAME)) if is_own_page => {
                pages::accept(self, port, name == bridge::PANEL_PORT_NAME)
            }
            Some(sensor::PORT_NAME) => sensors::accept(self, port),
            _ => port.disconnect(),
        }
    }

    fn on(&self, path: &str, translate: impl Fn([JsValue; 3]) -> Option<Signal> + 'static) {
        let signals = self.clone();
        chrome::listen(path, move |arguments| translate(arguments).into_iter().for_each(|signal| signals.send(signal)));
    }

    pub fn send(&self, signal: Signal) {
        let _ = self.0.unbounded_send(signal);
    }

    pub fn after(&self, ms: i64, signal: Signal) {
        self.when(async move {
            chrome::sleep(ms).await;
            signal
        });
    }

    /// Runs something slow beside the loop, and hands the loop its outcome.
    pub fn when(&self, outcome: impl Future<Output = Signal> + 'static) {
        let signals = self.clone();
        spawn_local(async move { signals.send(outcome.await) });
    }
}

impl Worker {
    pub(super) async fn browser_event(&mut self, event: BrowserEvent) -> Result<()> {
        match &event {
            BrowserEvent::PageOpenedTab { tab, opener, .. } => self.adopt_page(*tab, *opener),
            BrowserEvent::TabClosed { tab, .. } => self.forget_page(*tab),
            BrowserEvent::NavigationCommitted(navigation) if navigation.frame_id == 0 => {
                self.note_load(navigation.tab_id, None);
                self.exempt_persons_tab(navigation.tab_id);
                self.show_clients_arrival(navigation.tab_id, &navigation.url);
                self.police_arrival(navigation.tab_id, &navigation.url)
            }
            BrowserEvent::NavigationFailed(navigation) if navigation.frame_id == 0 => {
                self.note_load(navigation.tab_id, navigation.error.as_deref());
                if navigation.error.as_deref() == Some(BLOCKED) {
                    self.new_tab_blocked(navigation.tab_id, &navigation.url);
                }
            }
            BrowserEvent::WindowFocused { window: 0.., .. } => self.browser_focused(),
            _ => {}
        }
        let Some(recorder) = &mut self.memory.recorder else { return Ok(()) };
        match event {
            BrowserEvent::TabOpened { tab, opener, ts } => recorder.tab_opened(tab, opener, ts),
            BrowserEvent::PageOpenedTab { tab, opener, ts } => recorder.tab_opened(tab, Some(opener), ts),
            BrowserEvent::TabFronted { tab, ts } => recorder.tab_fronted(tab, ts),
            BrowserEvent::WindowFocused { window: ..0, .. } => {}
            BrowserEvent::WindowFocused { window, ts } => {
                let tabs: Vec<TabInfo> =
                    chrome::call("tabs.query", (json!({ "active": true, "windowId": window }),)).await?;
                tabs.iter().for_each(|tab| recorder.tab_fronted(tab.id, ts));
            }
            BrowserEvent::TabRetitled { tab, title } => recorder.tab_retitled(tab, title),
            BrowserEvent::TabClosed { tab, ts } => recorder.tab_closed(tab, ts),
            BrowserEvent::NavigationBegan(navigation) => recorder.navigation_began(&navigation),
            BrowserEvent::NavigationCommitted(navigation) => {
                recorder.navigation_committed(&navigation);
                if navigation.may_be_restored() {
                    drop(sensors::inject(navigation.tab_id));
                }
            }
            BrowserEvent::NavigationFailed(navigation) => recorder.navigation_failed(&navigation),
            BrowserEvent::RouteChanged(navigation, trigger) => recorder.route_changed(&navigation, trigger),
            BrowserEvent::DownloadNamed { download, ts } => {
                let items: Vec<DownloadItem> = chrome::call("downloads.search", (json!({ "id": download }),)).await?;
                for item in items {
                    let (tab, downloads) = (recorder.download_began(&item, ts), &mut self.driver.downloads);
                    downloads.truncate(DOWNLOADS_KEPT);
                    downloads.push_front((ts, download, item.final_url, tab));
                }
            }
        }
        Ok(())
    }

    pub(super) async fn reconcile(&mut self, restarted: i64) -> Result<()> {
        if let Some(recorder) = &mut self.memory.recorder {
            recorder.reconcile(&all_tabs().await?, restarted, now());
        }
        Ok(())
    }
}

pub async fn all_tabs() -> Result<Vec<TabInfo>> {
    chrome::call("tabs.query", (json!({}),)).await
}
