//! The fake browser's state, which tests read and change directly.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::{Rc, Weak},
};

use futures_util::{FutureExt, future};
use serde_json::Value;
use tabtrace_schema::Result;

use super::{FakePlatform, FakePort, RawJson, executor};
use crate::{
    buffer::WebRequest,
    platform::{Badge, Channel, Clock, Key, Pending, PlatformEvent, StorageArea, failure},
    recorder::{DocumentId, TabId},
};

const LATENCY_MS: i64 = 1;

thread_local!(static BROWSER: RefCell<FakeBrowser> = RefCell::default());

/// Replies to a call, or returns `None` to leave the call to the handler that was added before.
type Handler<Call> = Rc<dyn Fn(&Call) -> Option<Pending<Value>>>;

#[derive(Default)]
pub struct FakeBrowser {
    pub tabs: BTreeMap<TabId, FakeTab>,
    pub active_tab: Option<TabId>,
    pub has_focus: bool,
    pub parent_documents: BTreeMap<DocumentId, DocumentId>,
    pub storage: BTreeMap<StorageArea, String>,
    pub outbox: BTreeMap<Key, String>,
    /// The values that were overwritten or deleted since the outbox's last rebuild. Chrome's files would still hold them.
    pub outbox_leftovers: Vec<String>,
    pub buffer_files: BTreeMap<String, String>,
    pub(super) request_listeners: BTreeMap<TabId, Weak<dyn Fn(WebRequest)>>,
    pub request_rules: Vec<Value>,
    pub has_sensor_everywhere: bool,
    pub has_sensor_for_origins: bool,
    pub badge: Option<Badge>,
    pub notifications: BTreeMap<String, String>,
    /// The text of each downloaded file, by its name.
    pub downloads: Vec<(String, String)>,
    /// The URL that every download is said to come from.
    pub download_url: String,
    /// The ports that the worker has opened to the host, oldest first.
    pub host_ports: Vec<FakePort>,
    /// The name of every platform method that was called, in order. A CDP request is listed by its CDP method.
    pub calls: Vec<String>,
    pub cdp_calls: Vec<CdpCall>,
    pub sensor_calls: Vec<SensorCall>,
    /// Calls with these names fail with the given message.
    pub failing_calls: BTreeMap<&'static str, String>,
    /// Calls with these names take this many milliseconds to have their replies.
    pub slow_calls: BTreeMap<&'static str, i64>,
    /// The worker is killed once it has made this many more calls and posts. Nothing that it does after that has an effect.
    pub calls_until_kill: Option<u32>,
    pub is_killed: bool,
    pub(super) debugged_tabs: BTreeSet<TabId>,
    pub(super) cdp_handlers: Vec<Handler<CdpCall>>,
    pub(super) sensor_handlers: Vec<Handler<SensorCall>>,
    pub(super) listener: Option<Rc<dyn Fn(PlatformEvent)>>,
    pub(super) ports: Vec<FakePort>,
    pub(super) blob: String,
    pub(super) last_id: i64,
}

#[derive(Clone, Default)]
pub struct FakeTab {
    pub url: String,
    pub title: String,
}

#[derive(Clone, Debug)]
pub struct CdpCall {
    pub tab: TabId,
    pub session: Option<String>,
    pub method: String,
    pub params: Value,
}

#[derive(Clone, Debug)]
pub struct SensorCall {
    pub document: DocumentId,
    pub query: Value,
}

pub fn with_browser<T>(act: impl FnOnce(&mut FakeBrowser) -> T) -> T {
    BROWSER.with_borrow_mut(act)
}

/// Sends an event to the worker, if one is running.
pub fn emit(event: PlatformEvent) {
    if let Some(listener) = with_browser(|browser| browser.listener.clone()) {
        listener(event);
    }
}

pub fn emit_cdp(tab: TabId, session: Option<&str>, method: &str, params: Value) {
    emit(PlatformEvent::Cdp {
        tab,
        session: session.map(String::from),
        method: method.into(),
        params: RawJson(params),
    });
}

/// Ends the worker as Chrome does: its tasks, listeners and ports are gone. Storage, tabs and the debugger stay.
pub fn end_worker() {
    let (listener, ports) = with_browser(|browser| {
        browser.is_killed = true;
        (browser.listener.take(), std::mem::take(&mut browser.ports))
    });
    drop(listener);
    for port in ports {
        port.disconnect();
    }
    executor::drop_all_tasks();
    with_browser(|browser| {
        browser.is_killed = false;
        browser.calls_until_kill = None;
    });
}

pub fn reply_after<T: 'static>(ms: i64, reply: Result<T>) -> Pending<T> {
    FakePlatform.start_timer(ms).map(|()| reply).boxed_local()
}

/// Logs a call, and unless the test has made it fail, applies its `effect`.
pub(super) fn call<T: 'static>(name: &str, effect: impl FnOnce(&mut FakeBrowser) -> Result<T>) -> Pending<T> {
    with_browser(|browser| {
        if !browser.survives_call() {
            return future::pending().boxed_local();
        }
        browser.calls.push(name.into());
        let reply = match browser.failing_calls.get(name) {
            Some(message) => Err(failure(message)),
            None => effect(browser),
        };
        reply_after(browser.slow_calls.get(name).copied().unwrap_or(LATENCY_MS), reply)
    })
}

impl FakeBrowser {
    /// Adds a handler for CDP requests. A request that no handler takes gets an empty reply.
    pub fn on_cdp(&mut self, handler: impl Fn(&CdpCall) -> Option<Pending<Value>> + 'static) {
        self.cdp_handlers.push(Rc::new(handler));
    }

    /// Adds a handler for sensor queries. A query that no handler takes is treated as sent to a document without a sensor.
    pub fn on_sensor_query(&mut self, handler: impl Fn(&SensorCall) -> Option<Pending<Value>> + 'static) {
        self.sensor_handlers.push(Rc::new(handler));
    }

    pub fn is_sensor_registered(&self) -> bool {
        self.has_sensor_everywhere || self.has_sensor_for_origins
    }

    pub fn add_tab(&mut self, url: &str) -> TabId {
        self.last_id += 1;
        self.tabs.insert(self.last_id, FakeTab { url: url.into(), title: String::new() });
        self.last_id
    }

    pub fn has_debugger(&self, tab: TabId) -> bool {
        self.debugged_tabs.contains(&tab)
    }

    /// Detaches the debugger without telling the worker, which is left to the test.
    pub fn remove_debugger(&mut self, tab: TabId) {
        self.debugged_tabs.remove(&tab);
    }

    pub(super) fn survives_call(&mut self) -> bool {
        match &mut self.calls_until_kill {
            Some(0) => self.is_killed = true,
            Some(remaining) => *remaining -= 1,
            None => {}
        }
        !self.is_killed
    }
}
