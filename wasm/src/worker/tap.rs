//! The debugger's events as they come in. What cannot wait for the worker's loop is done here: a new frame is let run,
//! and a flood is shed before any of it is parsed or queued.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use js_sys::{Array, Object};
use serde_json::{Value, json};
use tabtrace_schema::Result;
use wasm_bindgen::JsValue;

use super::{
    debugger::DebuggerEvent,
    driver::{Clients, Watch},
    signals::{Signal, Signals, read},
};
use crate::{
    chrome::{self, from_js, long_text, now, property},
    clock::Clock,
    pixels::CastFrame,
    recorder::TabId,
    secrets::MAX_BODY_BYTES,
    traffic::{Stream, Valve},
};

/// In a scratch tab, a page at this path is never served over https.
pub const HTTP_ONLY_PATH: &str = "/?tabtrace-http-only";

/// Shared by the listener and the loop.
#[derive(Clone, Default)]
pub struct Taps {
    taps: Rc<RefCell<HashMap<TabId, Tap>>>,
    pub clients: Clients,
}

#[derive(Default)]
pub struct Tap {
    /// The sessions of the tab's cross-process frames and workers.
    children: Vec<String>,
    /// Enabling the console repeats its old lines. Those before this time are passed over.
    pub console_from: i64,
    network: Gate,
    console: Gate,
    pub watch: Watch,
    /// A CDP client needs its streams, however they flood.
    pub has_client: bool,
}

#[derive(Default)]
pub struct Gate {
    pub valve: Valve,
    /// The stream has been switched off in the browser.
    pub is_shut: bool,
}

impl Gate {
    pub fn is_busy(&self, now: i64) -> bool {
        self.is_shut || self.valve.is_busy(now)
    }
}

impl Tap {
    pub fn gate(&mut self, stream: Stream) -> &mut Gate {
        match stream {
            Stream::Network => &mut self.network,
            Stream::Console => &mut self.console,
        }
    }

    /// The tab's own session, which has no id, and its children's.
    pub fn sessions(&self) -> impl Iterator<Item = Option<&str>> {
        [None].into_iter().chain(self.children.iter().map(|session| Some(session.as_str())))
    }

    /// Switches the stream off in the browser while it is overwhelming, and on again afterwards.
    pub fn regulate(&mut self, tab: TabId, stream: Stream, now: i64) {
        let has_client = self.has_client;
        let gate = self.gate(stream);
        let is_muted = gate.valve.is_muted(now) && !has_client;
        if std::mem::replace(&mut gate.is_shut, is_muted) != is_muted {
            if stream == Stream::Console && !is_muted {
                self.console_from = now;
            }
            self.sessions().for_each(|session| switch(tab, session, stream, !is_muted));
        }
    }

    fn admits(&mut self, tab: TabId, method: &str, params: &JsValue) -> bool {
        let (stream, is_admitted) = match method {
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
                let ts = read::<f64>(params, if method == "Log.entryAdded" { "entry.timestamp" } else { "timestamp" });
                let is_new = ts.is_some_and(|ts| Clock::with(|clock| clock.own(ts as i64)) >= self.console_from);
                (Stream::Console, is_new && self.console.valve.admits(now()))
            }
            "Network.dataReceived" | "Network.webSocketFrameSent" | "Network.webSocketFrameReceived" => return false,
            _ if method.starts_with("Network.") => {
                let is_beginning = matches!(method, "Network.requestWillBeSent" | "Network.webSocketCreated");
                let request = read(params, "requestId").unwrap_or_default();
                (Stream::Network, self.network.valve.admits_part_of(request, is_beginning, now()))
            }
            _ => return true,
        };
        if !is_admitted {
            self.regulate(tab, stream, now());
        }
        is_admitted
    }

    /// A child waits for the debugger's word before it runs, so none of its requests is missed.
    fn adopt(&mut self, tab: TabId, params: &JsValue, is_awaited: bool) -> Option<()> {
        let session: String = read(params, "sessionId")?;
        // A service worker or a shared one also serves tabs that are not recorded.
        if matches!(read::<String>(params, "targetInfo.type")?.as_str(), "iframe" | "worker") {
            for stream in Stream::ALL {
                switch(tab, Some(&session), stream, !self.gate(stream).is_shut);
            }
            follow_children(tab, Some(&session), true);
            send(tab, Some(&session), "Page.enable", json!({}));
            self.children.push(session.clone());
        }
        if !is_awaited {
            send(tab, Some(&session), "Runtime.runIfWaitingForDebugger", json!({}));
        }
        Some(())
    }
}

impl Taps {
    pub fn listen(signals: &Signals) -> Self {
        let (taps, on_event, on_detach) = (Self::default(), signals.clone(), signals.clone());
        let listening = taps.clone();
        chrome::listen("debugger.onEvent", move |[source, method, params]| {
            let event = listening.translate(&source, &method.as_string().unwrap_or_default(), params);
            event.into_iter().for_each(|event| on_event.send(Signal::Debugger(event)));
        });
        chrome::listen("debugger.onDetach", move |[source, reason, _]| {
            let detached = |tab| DebuggerEvent::Detached { tab, by_person: reason == "canceled_by_user" };
            read(&source, "tabId").into_iter().for_each(|tab| on_detach.send(Signal::Debugger(detached(tab))));
        });
        taps
    }

    pub fn with<T>(&self, tab: TabId, act: impl FnOnce(&mut Tap) -> T) -> T {
        act(self.taps.borrow_mut().entry(tab).or_default())
    }

    pub fn has(&self, tab: TabId) -> bool {
        self.taps.borrow().contains_key(&tab)
    }

    pub fn if_there(&self, tab: TabId, act: impl FnOnce(&mut Tap)) {
        if let Some(tap) = self.taps.borrow_mut().get_mut(&tab) {
            act(tap);
        }
    }

    pub fn remove(&self, tab: TabId) {
        self.taps.borrow_mut().remove(&tab);
        self.clients.debugger_left(tab);
    }

    fn translate(&self, source: &JsValue, method: &str, params: JsValue) -> Option<DebuggerEvent> {
        let tab = read(source, "tabId")?;
        if self.with(tab, |tap| tap.watch.is_scratch) {
            (method == "Fetch.requestPaused").then(|| answer_in_scratch_tab(tab, &params));
            return None;
        }
        self.with(tab, |tap| tap.watch.note(|| read(source, "sessionId"), method, &params));
        let is_with_clients = self.clients.hear(tab, read(source, "sessionId"), method, &params);
        match method {
            "Fetch.requestPaused" if is_with_clients => {}
            "Fetch.requestPaused" => {
                let is_main = self.with(tab, |tap| {
                    read(&params, "frameId").as_ref() == Some(&tap.watch.main_frame) || tap.watch.main_frame.is_empty()
                });
                return Some(DebuggerEvent::Paused {
                    tab,
                    request: read(&params, "requestId")?,
                    url: read(&params, "request.url")?,
                    is_main,
                });
            }
            "Page.screencastFrame" => {
                let (metadata, session_id) = (read(&params, "metadata")?, read(&params, "sessionId")?);
                let data = long_text(&property(&params, "data"))?;
                return Some(DebuggerEvent::Frame(tab, CastFrame { data, metadata, session_id }));
            }
            "Page.screencastVisibilityChanged" => return Some(DebuggerEvent::Visible(tab, read(&params, "visible")?)),
            "Target.attachedToTarget" => self.with(tab, |tap| tap.adopt(tab, &params, is_with_clients))?,
            "Target.detachedFromTarget" => {
                let gone: String = read(&params, "sessionId")?;
                self.with(tab, |tap| tap.children.retain(|session| *session != gone));
            }
            _ if self.with(tab, |tap| tap.admits(tab, method, &params)) => {
                let entries = [Array::of2(&"method".into(), &method.into()), Array::of2(&"params".into(), &params)];
                let event = from_js(Object::from_entries(&Array::from_iter(entries)).ok()?.into()).ok()?;
                return Some(DebuggerEvent::Reported { tab, session: read(source, "sessionId"), event, ts: now() });
            }
            _ => {}
        }
        None
    }
}

/// Chrome tries https first for an http address, which is another origin with other storage. It goes back to http once
/// that has failed.
fn answer_in_scratch_tab(tab: TabId, params: &JsValue) {
    let (request, url) =
        (read::<String>(params, "requestId"), read::<String>(params, "request.url").unwrap_or_default());
    if url.starts_with("https:") && url.ends_with(HTTP_ONLY_PATH) {
        send(tab, None, "Fetch.failRequest", json!({ "requestId": request, "errorReason": "ConnectionRefused" }));
    } else {
        send(tab, None, "Fetch.fulfillRequest", json!({ "requestId": request, "responseCode": 200, "body": "PHA+" }));
    }
}

/// Sends a command at once. Commands reach the browser in the order of the calls.
pub fn command(
    tab: TabId,
    session: Option<&str>,
    method: &str,
    params: Value,
) -> impl Future<Output = Result<JsValue>> + use<> {
    chrome::begin("debugger.sendCommand", (debuggee(tab, session), method, params))
}

/// The same for parameters that are passed on unread.
pub fn command_with(
    tab: TabId,
    session: Option<&str>,
    method: &str,
    params: &JsValue,
) -> impl Future<Output = Result<JsValue>> + use<> {
    let sent = chrome::to_js(&debuggee(tab, session)).and_then(|target| {
        chrome::invoke_with(&chrome::chrome(), "debugger.sendCommand", &Array::of3(&target, &method.into(), params))
    });
    let answer = sent.map(chrome::settled);
    async { answer?.await }
}

fn debuggee(tab: TabId, session: Option<&str>) -> Value {
    session.map_or_else(|| json!({ "tabId": tab }), |id| json!({ "tabId": tab, "sessionId": id }))
}

/// For a command whose failure means only that its frame or the debugger has gone.
pub fn send(tab: TabId, session: Option<&str>, method: &str, params: Value) {
    drop(command(tab, session, method, params));
}

pub fn switch(tab: TabId, session: Option<&str>, stream: Stream, is_on: bool) {
    let (domains, params): (&[&str], _) = match stream {
        Stream::Console => (&["Runtime", "Log"], json!({})),
        // The page's process keeps bodies for the debugger, by default up to 200 MB of them.
        Stream::Network => (
            &["Network"],
            json!({ "maxPostDataSize": 2 * MAX_BODY_BYTES, "maxResourceBufferSize": 2 << 20, "maxTotalBufferSize": 20 << 20 }),
        ),
    };
    for domain in domains {
        let (verb, params) = if is_on { ("enable", params.clone()) } else { ("disable", json!({})) };
        send(tab, session, &format!("{domain}.{verb}"), params);
    }
}

pub fn follow_children(tab: TabId, session: Option<&str>, is_on: bool) {
    send(
        tab,
        session,
        "Target.setAutoAttach",
        json!({ "autoAttach": is_on, "waitForDebuggerOnStart": is_on, "flatten": true }),
    );
}
