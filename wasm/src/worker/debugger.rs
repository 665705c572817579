//! The one owner of the debugger: it is on each tab that needs it, with the domains and the screencast that are needed.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::json;
use tabtrace_schema::{Result, drive::Viewport};
use wasm_bindgen_futures::spawn_local;

use super::{
    Worker,
    driver::Clients,
    signals::{Signal, Signals, read},
    tap::{Taps, command, follow_children, send, switch},
};
use crate::{
    cdp::RequestPattern,
    chrome::{self, from_js, now, property},
    pixels::{Cast, CastFrame},
    recorder::TabId,
    traffic::{
        Loss, Stream,
        cdp::{Event, FetchedBody},
    },
};

/// A tab that closes or goes to a `chrome://` page loses its debugger first. By then the recorder knows why.
const FIRST_RETRY_MS: i64 = 300;
const RETRY_MS: i64 = 1500;
/// A tab that is no older than this has its console taken from the beginning.
const YOUNG_MS: i64 = 5000;

pub enum DebuggerEvent {
    /// With the id of the tab's main frame.
    Attached(TabId, Result<String>),
    /// The page has carried out the commands that followed attaching.
    Ready(TabId),
    Detached {
        tab: TabId,
        by_person: bool,
    },
    Reported {
        tab: TabId,
        session: Option<String>,
        event: Event,
        ts: i64,
    },
    Body(String, Option<FetchedBody>),
    Frame(TabId, CastFrame),
    /// Chrome starts no screencast while one page is giving way to the next.
    CastRefused(TabId),
    Visible(TabId, bool),
    /// A request for a document waits for our word.
    Paused {
        tab: TabId,
        request: String,
        url: String,
        is_main: bool,
    },
}

pub struct Debugger {
    taps: Taps,
    tabs: HashMap<TabId, Hold>,
}

#[derive(Default)]
struct Hold {
    state: State,
    takes_traffic: bool,
    cast: Option<Cast>,
    is_hidden: bool,
    /// Set while callers drive the tab, with the viewport that they asked for.
    driven: Option<Option<Viewport>>,
    emulates_focus: bool,
    /// Since when it has been off against our will, and the cause that the trace was given.
    lost: Option<(i64, Option<Loss>)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    New,
    Attaching,
    Attached,
    Ready,
    RetryAt(i64),
}

impl Debugger {
    pub fn listen(signals: &Signals) -> Self {
        Self { taps: Taps::listen(signals), tabs: HashMap::new() }
    }

    pub fn is_busy(&self) -> bool {
        let is_flooded = |tab| Stream::ALL.map(|stream| self.taps.with(tab, |tap| tap.gate(stream).is_busy(now())));
        self.tabs.iter().any(|(&tab, hold)| matches!(hold.state, State::RetryAt(_)) || is_flooded(tab).contains(&true))
    }

    /// Why some tab has no debugger.
    pub fn problem(&self) -> Option<Loss> {
        self.tabs.values().find_map(|hold| hold.lost.as_ref()?.1.clone())
    }

    pub fn taps(&self) -> Taps {
        self.taps.clone()
    }

    pub fn clients(&self) -> Clients {
        self.taps.clients.clone()
    }

    pub fn is_attaching(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|hold| hold.state == State::Attaching)
    }

    pub fn is_ready(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|hold| hold.state == State::Ready)
    }

    pub fn loss_of(&self, tab: TabId) -> Option<Loss> {
        self.tabs.get(&tab)?.lost.as_ref()?.1.clone()
    }

    pub fn is_getting_ready(&self) -> bool {
        self.tabs.values().any(|hold| matches!(hold.state, State::Attaching | State::Attached) && hold.lost.is_none())
    }

    pub fn casting(&self) -> Vec<TabId> {
        self.tabs.iter().filter(|(_, hold)| hold.cast.is_some()).map(|(&tab, _)| tab).collect()
    }

    pub fn sends_frames_of(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|hold| hold.cast.is_some() && !hold.is_hidden && hold.lost.is_none())
    }

    /// A screencast that is started again sends the screen as it is.
    pub fn retake(&self, tab: TabId, signals: &Signals) {
        self.tabs.get(&tab).into_iter().for_each(|hold| set_cast(tab, hold.cast, signals));
    }

    /// The page keeps all that it has logged alive for the debugger's sake. A CDP client may still want to read it.
    pub fn release_logged_objects(&self) {
        for (&tab, _) in self.tabs.iter().filter(|(tab, hold)| hold.takes_traffic && !self.taps.clients.is_in(**tab)) {
            let release = |session: Option<&str>| {
                send(tab, session, "Runtime.releaseObjectGroup", json!({ "objectGroup": "console" }))
            };
            self.taps.with(tab, |tap| tap.sessions().for_each(release));
        }
    }
}

impl Worker {
    /// The debugger outlives a killed worker. This finds the tabs that it may have been left on.
    pub(super) async fn release_stray_debuggers(&self) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Target {
            attached: bool,
            tab_id: Option<TabId>,
        }
        let (targets, wanted): (Vec<Target>, _) = (chrome::call("debugger.getTargets", ()).await?, self.wanted_tabs());
        let attached = targets.into_iter().filter(|target| target.attached).filter_map(|target| target.tab_id);
        attached.filter(|tab| !wanted.contains(tab)).for_each(detach);
        Ok(())
    }

    /// What the clients of a killed worker had set in their tabs ends only with the debugger's session.
    pub(super) fn shed_lost_clients(&mut self) {
        self.abort_held_requests(&[]);
        std::mem::take(&mut self.memory.driving.client_tabs).into_iter().for_each(detach);
    }

    fn wanted_tabs(&self) -> Vec<TabId> {
        let Some(recorder) = self.memory.recorder.as_ref().filter(|_| !self.memory.is_debugger_cancelled) else {
            return Vec::new();
        };
        let is_needed = self.memory.videos.cast(recorder.takes_screenshots()).is_some();
        let driving = &self.memory.driving;
        let mut recorded = BTreeSet::from_iter(recorder.debugged_tabs());
        recorded.extend(self.driver.reloading_tabs());
        let recorded = recorded.into_iter().filter(|&tab| is_needed || driving.active().any(|page| page.tab == tab));
        // A client's pages outlast a pause and a run.
        recorded.filter(|tab| !driving.client_tabs.contains(tab)).chain(driving.client_tabs.iter().copied()).collect()
    }

    /// Brings the debugger in line with what the recorder and the videos need now.
    pub(super) fn tend_debugger(&mut self) {
        let wanted = self.wanted_tabs();
        self.abort_held_requests(&wanted);
        for tab in self.debugger.tabs.keys().copied().filter(|tab| !wanted.contains(tab)).collect::<Vec<_>>() {
            detach(tab);
            self.debugger_left(tab);
            self.debugger.tabs.remove(&tab);
        }
        let Some(recorder) = &mut self.memory.recorder else { return };
        for tab in wanted {
            let has_client = self.memory.driving.client_tabs.contains(&tab);
            let driven =
                self.memory.driving.page(tab).filter(|page| page.is_active || has_client).map(|page| page.viewport);
            // A command has to see the page's requests, and a tab in the background renders only while it is cast.
            let takes_traffic = recorder.takes_traffic() || self.memory.videos.want_console() || driven.is_some();
            let cast = self.memory.videos.cast(recorder.takes_screenshots() || driven.is_some());
            let hold = self.debugger.tabs.entry(tab).or_default();
            let is_due = match hold.state {
                State::New => true,
                State::RetryAt(at) if (1..=RETRY_MS).contains(&(at - now())) => continue,
                State::RetryAt(_) => true,
                _ => false,
            };
            if is_due {
                attach(tab, &self.signals, &self.debugger.taps);
            }
            self.debugger.taps.with(tab, |tap| tap.has_client = has_client);
            let was_driven = std::mem::replace(&mut hold.driven, driven);
            if was_driven.is_some() != driven.is_some() || (is_due && driven.is_some()) {
                hold_documents(tab, driven.is_some());
            }
            // Chromium can crash a pop-up's process, and its opener with it, if the pop-up leaves that process with an
            // emulated focus just after the debugger has come.
            let has_focus = hold.emulates_focus && !is_due;
            hold.emulates_focus = driven.is_some() && (has_focus || !recorder.is_arriving(tab));
            if hold.emulates_focus != has_focus {
                emulate_focus(tab, hold.emulates_focus);
            }
            if was_driven != driven || (is_due && driven.is_some()) {
                set_viewport(tab, driven.flatten(), &self.debugger.taps.clients);
            }
            if is_due || hold.takes_traffic != takes_traffic {
                let is_young = |opened: &i64| hold.state == State::New && now() - opened < YOUNG_MS;
                let console_from = recorder.opened_at(tab).filter(is_young).unwrap_or_else(now);
                self.debugger.taps.with(tab, |tap| tap.console_from = console_from);
                set_traffic(tab, takes_traffic, &self.signals);
                (hold.takes_traffic, hold.state) = (takes_traffic, if is_due { State::Attaching } else { hold.state });
            }
            let cast = cast.filter(|_| recorder.may_film(tab));
            if hold.cast != cast {
                set_cast(tab, cast, &self.signals);
                if std::mem::replace(&mut hold.cast, cast).is_some() && cast.is_none() {
                    self.camera.cut(tab);
                }
            }
        }
        for (id, tab, body) in recorder.take_body_requests() {
            let method = if body.is_response { "Network.getResponseBody" } else { "Network.getRequestPostData" };
            let answer = command(tab, body.session.as_deref(), method, json!({ "requestId": body.request_id }));
            self.signals.when(async { Signal::Debugger(DebuggerEvent::Body(id, answer.await.and_then(from_js).ok())) });
        }
        self.report_floods(false);
    }

    pub(super) fn report_floods(&mut self, is_last: bool) {
        let Some(recorder) = &mut self.memory.recorder else { return };
        for (&tab, stream) in self.debugger.tabs.keys().flat_map(|tab| Stream::ALL.map(|stream| (tab, stream))) {
            self.debugger.taps.with(tab, |tap| {
                tap.regulate(tab, stream, now());
                let gate = tap.gate(stream);
                if let Some((count, since)) = gate.valve.take_report(now(), is_last) {
                    recorder.flood_shed(tab, stream, count, gate.is_shut, since);
                }
            });
        }
    }

    fn debugger_left(&mut self, tab: TabId) {
        self.report_floods(true);
        self.debugger.taps.remove(tab);
        self.memory.recorder.iter_mut().for_each(|recorder| recorder.debugger_detached(tab, now()));
        if self.debugger.tabs.get_mut(&tab).and_then(|hold| hold.cast.take()).is_some() {
            self.camera.cut(tab);
        }
    }

    /// Puts the cause in the trace, once for each time that the debugger is lost.
    fn tell_loss(&mut self, tab: TabId, loss: Loss) {
        let (Some(hold), Some(recorder)) = (self.debugger.tabs.get_mut(&tab), &mut self.memory.recorder) else {
            return;
        };
        let (since, told @ None) = hold.lost.get_or_insert((now(), None)) else { return };
        if recorder.is_recorded(tab) {
            recorder.gap(tab, *since, loss.cause(), &loss.detail(), None);
            *told = Some(loss);
        }
    }

    pub(super) fn debugger_event(&mut self, event: DebuggerEvent) {
        if let DebuggerEvent::Paused { tab, request, url, is_main } = event {
            return self.request_paused(tab, request, &url, is_main);
        }
        let Some(recorder) = &mut self.memory.recorder else { return };
        let tabs = &mut self.debugger.tabs;
        match event {
            DebuggerEvent::Reported { tab, session, event, ts } => recorder.debugger_reported(tab, session, event, ts),
            DebuggerEvent::Body(id, body) => recorder.body_fetched(&id, body),
            DebuggerEvent::Frame(tab, frame) if tabs.get(&tab).is_some_and(|hold| hold.cast.is_some()) => {
                self.camera.add(tab, frame);
            }
            DebuggerEvent::CastRefused(tab) if tabs.get(&tab).is_some_and(|hold| hold.cast.is_some()) => {
                self.camera.cast_refused(tab);
            }
            DebuggerEvent::Frame(..) | DebuggerEvent::CastRefused(_) | DebuggerEvent::Paused { .. } => {}
            DebuggerEvent::Visible(tab, is_visible) => {
                tabs.entry(tab).and_modify(|hold| hold.is_hidden = !is_visible);
            }
            DebuggerEvent::Ready(tab) => {
                tabs.get_mut(&tab)
                    .filter(|hold| hold.state == State::Attached)
                    .into_iter()
                    .for_each(|hold| hold.state = State::Ready);
            }
            DebuggerEvent::Attached(tab, _) if tabs.get(&tab).is_none_or(|hold| hold.state != State::Attaching) => {}
            DebuggerEvent::Attached(tab, Ok(main_frame)) => {
                recorder.debugger_attached(tab, main_frame);
                if tabs[&tab].lost.is_some() {
                    self.tell_loss(tab, Loss::Interrupted);
                }
                self.debugger.tabs.entry(tab).and_modify(|hold| (hold.state, hold.lost) = (State::Attached, None));
            }
            DebuggerEvent::Attached(tab, Err(error)) => {
                // The first failure may come of a page that the tab is leaving for, and that has a gap of its own.
                let is_first = tabs[&tab].lost.is_none();
                self.lose(tab, if is_first { FIRST_RETRY_MS } else { RETRY_MS });
                if !is_first {
                    self.tell_loss(tab, Loss::of(error.message));
                }
            }
            DebuggerEvent::Detached { tab, by_person: false } => self.lose(tab, FIRST_RETRY_MS),
            DebuggerEvent::Detached { by_person: true, .. } if self.memory.is_debugger_cancelled => {}
            DebuggerEvent::Detached { by_person: true, .. } => {
                let loss = Loss::Cancelled;
                recorder
                    .debugged_tabs()
                    .into_iter()
                    .for_each(|tab| recorder.gap(tab, now(), loss.cause(), &loss.detail(), None));
                self.memory.is_debugger_cancelled = true;
                if self.memory.driving.active().next().is_some() {
                    self.stop_callers();
                }
            }
        }
    }

    fn lose(&mut self, tab: TabId, retry_ms: i64) {
        self.debugger_left(tab);
        let hold = self.debugger.tabs.entry(tab).or_default();
        hold.state = State::RetryAt(now() + retry_ms);
        hold.lost.get_or_insert((now(), None));
    }
}

/// It fails if this extension is attached already, and then commands work. So the first command tells the outcome.
fn attach(tab: TabId, signals: &Signals, taps: &Taps) {
    let taps = taps.clone();
    let attached = chrome::begin("debugger.attach", (json!({ "tabId": tab }), "1.3"));
    let info = command(tab, None, "Target.getTargetInfo", json!({}));
    // Where a killed worker had left it on, switching it on again would not list the script contexts.
    send(tab, None, "Runtime.disable", json!({}));
    signals.when(async move {
        let outcome = match info.await {
            Ok(info) => {
                taps.clients.debugger_attached(tab, &property(&info, "targetInfo"));
                Ok(read(&info, "targetInfo.targetId").unwrap_or_default())
            }
            Err(error) => Err(attached.await.err().unwrap_or(error)),
        };
        outcome
            .iter()
            .for_each(|main_frame: &String| taps.with(tab, |tap| tap.watch.main_frame.clone_from(main_frame)));
        Signal::Debugger(DebuggerEvent::Attached(tab, outcome))
    });
}

fn detach(tab: TabId) {
    drop(chrome::begin("debugger.detach", (json!({ "tabId": tab }),)));
}

fn set_traffic(tab: TabId, is_on: bool, signals: &Signals) {
    Stream::ALL.into_iter().for_each(|stream| switch(tab, None, stream, is_on));
    // Letting go first releases any child that a killed worker left waiting, and has all of them announced again.
    follow_children(tab, None, false);
    if is_on {
        follow_children(tab, None, true);
    }
    let last = command(tab, None, "Page.enable", json!({}));
    signals.when(async move {
        drop(last.await);
        Signal::Debugger(DebuggerEvent::Ready(tab))
    });
}

/// The page then behaves as if it were in front, wherever the person is.
fn emulate_focus(tab: TabId, is_on: bool) {
    send(tab, None, "Emulation.setFocusEmulationEnabled", json!({ "enabled": is_on }));
}

fn hold_documents(tab: TabId, is_driven: bool) {
    // Switching it off first lets go of any request that a killed worker left waiting.
    send(tab, None, "Fetch.disable", json!({}));
    if is_driven {
        send(tab, None, "Fetch.enable", json!({ "patterns": [RequestPattern::documents()] }));
    }
}

fn set_viewport(tab: TabId, viewport: Option<Viewport>, clients: &Clients) {
    let metrics = viewport.map(|Viewport { width, height }| json!({ "width": width, "height": height, "deviceScaleFactor": 0, "mobile": false }));
    clients.set_viewport(tab, metrics.clone());
    match metrics {
        Some(metrics) => send(tab, None, "Emulation.setDeviceMetricsOverride", metrics),
        None => send(tab, None, "Emulation.clearDeviceMetricsOverride", json!({})),
    }
}

fn set_cast(tab: TabId, cast: Option<Cast>, signals: &Signals) {
    send(tab, None, "Page.stopScreencast", json!({}));
    if let Some(cast) = cast {
        let mut params = json!(cast);
        params["format"] = "jpeg".into();
        let (started, signals) = (command(tab, None, "Page.startScreencast", params), signals.clone());
        spawn_local(async move {
            if started.await.is_err() {
                signals.send(Signal::Debugger(DebuggerEvent::CastRefused(tab)));
            }
        });
    }
}
