//! The listener for CDP events. It does the work that cannot wait for the worker's loop: it resumes new frames, keeps each
//! tab's [`TabActivity`] current, feeds the CDP clients, and rate limits floods before they are parsed or queued.

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use serde_json::json;

use super::{
    DebuggerEvent, Session, TabActivity,
    message_listener::MessageListener,
    requests::{set_auto_attach, set_stream, show_file_input_to_sensors},
    stack_resolver::StackResolver,
};
use crate::{
    cdp::protocol::{fetch, page, runtime},
    clock::Clock,
    pixels::ScreencastFrame,
    platform::{RawJson, cdp_send, now},
    recorder::TabId,
    traffic::{RateLimiter, Stream},
    worker::{
        driver::{CdpClients, DocumentRequest, DriverEvent},
        events::Event,
    },
};

/// In a scratch tab, a request for this path over https is refused. See [`answer_in_scratch_tab`].
pub const HTTP_ONLY_PATH: &str = "/?tabtrace-http-only";
const MAX_ANNOUNCED_DOWNLOADS: usize = 32;

/// Clones share their state, so the listener, the loop and the commands all see the same.
#[derive(Clone, Default)]
pub struct CdpEvents {
    tabs: Rc<RefCell<HashMap<TabId, TabListener>>>,
    pub clients: CdpClients,
    pub stacks: StackResolver,
    /// The tab and the URL of each download that has begun, and that `chrome.downloads` has yet to report. Oldest first.
    announced_downloads: Rc<RefCell<VecDeque<(TabId, String)>>>,
}

#[derive(Default)]
pub struct TabListener {
    pub activity: TabActivity,
    /// Enabling the console makes Chrome repeat old lines. Those from before this time are skipped.
    pub console_from: i64,
    /// A CDP client needs its events, so its tab's domains stay enabled even in a flood.
    pub has_client: bool,
    /// The sessions of the tab's cross-process frames and workers.
    children: Vec<String>,
    pub messages: MessageListener,
    network: StreamLimit,
    console: StreamLimit,
}

#[derive(Default)]
struct StreamLimit {
    limiter: RateLimiter,
    /// True while the stream's CDP domains are disabled because even dropping their events costs too much.
    is_disabled: bool,
}

pub struct Flood {
    pub dropped: u64,
    pub since: i64,
    pub is_disabled: bool,
}

impl CdpEvents {
    /// Starts listening to the tab if that is not the case yet.
    pub fn with_tab<T>(&self, tab: TabId, act: impl FnOnce(&mut TabListener) -> T) -> T {
        act(self.tabs.borrow_mut().entry(tab).or_default())
    }

    /// Returns `None` if the tab has no debugger.
    pub fn if_listening<T>(&self, tab: TabId, act: impl FnOnce(&mut TabListener) -> T) -> Option<T> {
        self.tabs.borrow_mut().get_mut(&tab).map(act)
    }

    pub fn is_listening(&self, tab: TabId) -> bool {
        self.tabs.borrow().contains_key(&tab)
    }

    pub fn forget_tab(&self, tab: TabId) {
        self.tabs.borrow_mut().remove(&tab);
        self.clients.handle_debugger_detached(tab);
        self.stacks.forget_tab(tab);
        self.announced_downloads.borrow_mut().retain(|(source, _)| *source != tab);
    }

    /// The tab that was the first to begin a download from one of these URLs. With `only`, no other tab counts.
    pub fn take_announced_download(&self, urls: [&String; 2], only: Option<TabId>) -> Option<TabId> {
        let mut announced = self.announced_downloads.borrow_mut();
        let at = announced.iter().position(|(tab, url)| urls.contains(&url) && only.is_none_or(|only| only == *tab))?;
        announced.remove(at).map(|(tab, _)| tab)
    }

    /// Returns the event for the loop, if the loop has to know.
    pub fn translate(&self, tab: TabId, session: Session, method: &str, params: RawJson) -> Option<Event> {
        if self.with_tab(tab, |listener| listener.activity.is_scratch) {
            if method == "Fetch.requestPaused" {
                answer_in_scratch_tab(tab, &params);
            }
            return None;
        }
        self.with_tab(tab, |listener| listener.activity.update(&session, method, &params));
        let is_taken_by_client = self.clients.handle_event(tab, session.clone(), method, &params);
        let event = match method {
            "Fetch.requestPaused" if is_taken_by_client => return None,
            "Fetch.requestPaused" => {
                let main_frame = self.with_tab(tab, |listener| listener.activity.main_frame.clone());
                let is_main_frame = main_frame.is_empty() || params.text("frameId") == main_frame;
                let (id, url) = (params.read("requestId")?, params.read("request.url")?);
                return Some(Event::Driver(DriverEvent::DocumentRequested(DocumentRequest {
                    tab,
                    id,
                    url,
                    is_main_frame,
                })));
            }
            "Page.screencastFrame" => {
                let (data, metadata) = (params.get("data").as_large_string()?, params.get("metadata").parse().ok()?);
                DebuggerEvent::Frame {
                    tab,
                    frame: ScreencastFrame { data, metadata },
                    session_id: params.read("sessionId")?,
                }
            }
            "Page.fileChooserOpened" => {
                self.with_tab(tab, |listener| show_file_input_to_sensors(tab, &listener.activity));
                return None;
            }
            "Page.downloadWillBegin" => {
                let mut announced = self.announced_downloads.borrow_mut();
                if announced.len() == MAX_ANNOUNCED_DOWNLOADS {
                    announced.pop_front();
                }
                announced.push_back((tab, params.text("url")));
                return None;
            }
            "Page.screencastVisibilityChanged" => {
                DebuggerEvent::VisibilityChanged { tab, is_visible: params.read("visible")? }
            }
            "Target.attachedToTarget" => {
                self.with_tab(tab, |listener| listener.set_up_child(tab, &params, is_taken_by_client));
                return None;
            }
            "Target.detachedFromTarget" => {
                let detached = params.text("sessionId");
                self.with_tab(tab, |listener| listener.children.retain(|child| *child != detached));
                return None;
            }
            "Debugger.scriptParsed" => {
                self.stacks.note_script(tab, &session, &params);
                return None;
            }
            "Runtime.executionContextsCleared" => {
                self.stacks.forget_tab(tab);
                return None;
            }
            _ if MessageListener::takes(method) => {
                let (request_id, messages) = self.with_tab(tab, |listener| listener.messages.read(method, &params))?;
                DebuggerEvent::Messages { tab, request_id, messages, ts: now() }
            }
            _ if self.with_tab(tab, |listener| listener.admits(tab, method, &params)) => {
                let mut tagged = RawJson::from_value(&json!({ "method": method }));
                tagged.set("params", params);
                DebuggerEvent::Traffic { tab, session, event: tagged.parse().ok()?, ts: now() }
            }
            _ => return None,
        };
        Some(Event::Debugger(event))
    }
}

impl TabListener {
    /// The tab's own session and those of its children.
    pub fn sessions(&self) -> Vec<Session> {
        [None].into_iter().chain(self.children.iter().cloned().map(Some)).collect()
    }

    pub fn is_flooded(&self) -> bool {
        [&self.network, &self.console].iter().any(|limit| limit.is_disabled || limit.limiter.is_busy(now()))
    }

    /// Enables the stream again if its flood is over, and returns what has been dropped if a report is due.
    pub fn take_flood(&mut self, tab: TabId, stream: Stream, is_last_chance: bool) -> Option<Flood> {
        self.disable_while_overwhelmed(tab, stream);
        let limit = self.limit(stream);
        let (dropped, since) = limit.limiter.take_report(now(), is_last_chance)?;
        Some(Flood { dropped, since, is_disabled: limit.is_disabled })
    }

    fn limit(&mut self, stream: Stream) -> &mut StreamLimit {
        match stream {
            Stream::Network => &mut self.network,
            Stream::Console => &mut self.console,
        }
    }

    fn disable_while_overwhelmed(&mut self, tab: TabId, stream: Stream) {
        let should_disable = !self.has_client && self.limit(stream).limiter.is_muted(now());
        if std::mem::replace(&mut self.limit(stream).is_disabled, should_disable) == should_disable {
            return;
        }
        if stream == Stream::Console && !should_disable {
            self.console_from = now();
        }
        for session in self.sessions() {
            set_stream(tab, session.as_deref(), stream, !should_disable);
        }
    }

    /// Returns false for an event that the recorder does not need, or that exceeds the rate limit.
    fn admits(&mut self, tab: TabId, method: &str, params: &RawJson) -> bool {
        let (stream, is_admitted) = match method {
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
                let ts = params.read::<f64>(if method == "Log.entryAdded" { "entry.timestamp" } else { "timestamp" });
                let is_new =
                    ts.is_some_and(|ts| Clock::with(|clock| clock.recording_time(ts as i64)) >= self.console_from);
                (Stream::Console, is_new && self.console.limiter.admits(now()))
            }
            _ if method.starts_with("Network.") => {
                let is_beginning = matches!(method, "Network.requestWillBeSent" | "Network.webSocketCreated");
                (Stream::Network, self.network.limiter.admits_part_of(params.text("requestId"), is_beginning, now()))
            }
            _ => return true,
        };
        if !is_admitted {
            self.disable_while_overwhelmed(tab, stream);
        }
        is_admitted
    }

    /// A new frame or worker is paused until it is told to run, so none of its requests is missed. If a CDP client wants
    /// to set it up first, resuming it is left to that client.
    fn set_up_child(&mut self, tab: TabId, params: &RawJson, is_resumed_by_client: bool) {
        let Some(session) = params.read::<String>("sessionId") else { return };
        // Service workers and shared workers are left out, because they also serve tabs that are not recorded.
        if matches!(params.text("targetInfo.type").as_str(), "iframe" | "worker") {
            for stream in Stream::ALL {
                set_stream(tab, Some(&session), stream, !self.limit(stream).is_disabled);
            }
            set_auto_attach(tab, Some(&session), true);
            cdp_send(tab, Some(&session), page::ENABLE);
            self.children.push(session.clone());
        }
        if !is_resumed_by_client {
            cdp_send(tab, Some(&session), runtime::RunIfWaitingForDebugger {});
        }
    }
}

/// Answers every request with an empty page. Chrome tries an http URL over https first, which is another origin with
/// other storage, and falls back to http only if that fails. So that attempt is refused.
fn answer_in_scratch_tab(tab: TabId, params: &RawJson) {
    let (request_id, url) = (params.text("requestId"), params.text("request.url"));
    if url.starts_with("https:") && url.ends_with(HTTP_ONLY_PATH) {
        cdp_send(tab, None, fetch::FailRequest { request_id, error_reason: fetch::ErrorReason::ConnectionRefused });
    } else {
        // The body is `<p>`.
        cdp_send(tab, None, fetch::FulfillRequest { request_id, response_code: 200, body: "PHA+".into() });
    }
}
