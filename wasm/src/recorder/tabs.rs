//! Tracks which tabs have joined the recording, and which one the user is in.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Payload,
    payload::{NavTrigger, TabOpen, TabPage, TabSwitch},
};

use super::{
    DocumentId, Recorder,
    causes::{CAUSE_MS, Causes},
    client_actions::ClientActivity,
    debugger_events::DebuggerState,
    navigation::{Navigation, PendingNavigation},
};
use crate::{antibot::Tracker, buffer::WebRequests};

pub type TabId = i64;

/// A `chrome.tabs.Tab`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TabInfo {
    pub id: TabId,
    pub url: String,
    pub title: String,
    pub opener_tab_id: Option<TabId>,
    pub frozen: bool,
    pub active: bool,
    pub window_id: i64,
    pub width: u32,
    pub height: u32,
}

/// The recorder keeps this for every tab of the profile, in memory only. Only tabs with a `number` are in the trace.
#[derive(Default, Serialize, Deserialize)]
pub struct Tab {
    pub number: Option<u32>,
    pub url: String,
    pub title: String,
    /// Set for a tab that was opened during the recording.
    pub creation: Option<TabCreation>,
    /// The main document.
    pub document: Option<DocumentId>,
    /// When the main document was committed.
    pub committed: i64,
    pub pending_navigation: Option<PendingNavigation>,
    /// A script has begun a reload or a move through the history.
    pub is_scripting: bool,
    /// When a script closed the tab. The browser's event for that has no time, and may come after the next step.
    pub closed_itself: Option<i64>,
    /// The recording began in this tab, on a page that is left out. The tab joins once it shows another page.
    pub joins_on_leaving: bool,
    /// The worker was restarted, and the main document's sensor has not come back yet.
    pub awaits_reconnect: bool,
    /// When a page was last left with unreported input. Traffic that began by then may hold a secret that is not known.
    pub input_lost: Option<i64>,
    /// The id and time of the user's last step in this tab.
    pub last_step: Option<(String, i64)>,
    pub causes: Causes,
    pub is_driven: bool,
    /// When the last command that acted here began and ended.
    pub last_command: Option<(i64, i64)>,
    #[serde(default)]
    pub client_activity: ClientActivity,
    pub antibot: Tracker,
    pub debugger_state: DebuggerState,
    /// The requests that the rolling buffer follows without the debugger.
    pub web_requests: WebRequests,
    /// While the buffer has the debugger on this tab, when it began to attach.
    pub debugged_since: Option<i64>,
    /// When the tab last left a page that may have shown a secret.
    pub left_secrets: Option<i64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TabCreation {
    pub ts: i64,
    pub opener: Option<TabId>,
}

impl Tab {
    pub fn already_open(info: &TabInfo) -> Self {
        Self { url: info.url.clone(), title: info.title.clone(), ..Self::default() }
    }

    /// Resets the state that belongs to a recording, and keeps what is known of the page.
    pub fn leave_recording(&mut self) {
        self.number = None;
        self.creation = None;
        self.pending_navigation = None;
        self.last_step = None;
        self.joins_on_leaving = false;
        self.is_driven = false;
        self.causes = Causes::default();
        self.antibot = Tracker::default();
        self.debugger_state.network = Default::default();
        self.web_requests = WebRequests::default();
    }

    /// The id of the step that caused something that began at `ts`.
    pub fn cause_of(&self, ts: i64) -> Option<String> {
        self.last_step.as_ref().filter(|(_, last_input)| ts - last_input < CAUSE_MS).map(|(id, _)| id.clone())
    }
}

impl Recorder {
    /// The tab, if it has joined and is on a site that may be recorded.
    pub(super) fn recorded(&self, id: TabId) -> Option<&Tab> {
        self.tabs.get(&id).filter(|tab| tab.number.is_some() && !self.is_hidden(&tab.url))
    }

    pub(super) fn tab(&mut self, id: TabId) -> &mut Tab {
        self.tabs.entry(id).or_default()
    }

    /// Chrome may report a new tab twice, and name its opener only once.
    pub fn tab_opened(&mut self, id: TabId, opener: Option<TabId>, ts: i64) {
        let opener = opener.filter(|&opener| {
            self.recorded(opener).is_some() && self.is_recording_at(ts) && (!self.is_scoped || self.is_in_scope(id))
        });
        let creation = self.tab(id).creation.get_or_insert(TabCreation { ts, opener });
        creation.opener = opener.or(creation.opener);
    }

    /// Marks a tab as driven because a driven tab has opened it.
    pub fn tab_adopted(&mut self, id: TabId) {
        self.tab(id).is_driven = true;
    }

    /// Notes that a tab came to the front. That alone does not add it to a recording.
    pub fn tab_activated(&mut self, id: TabId, ts: i64) {
        self.previous_front = self.front.replace(id).filter(|front| *front != id).or(self.previous_front);
        if self.is_recording_at(ts) {
            self.join_if_buffered(id, ts);
        }
        if self.recorded(id).is_some() && self.is_recording_at(ts) && !self.is_scoped {
            self.switch_to(id, ts);
        }
    }

    /// The tab that the user was looking at before this one came to the front, which Chrome may have yet to report.
    pub fn front_before(&self, id: TabId) -> Option<TabId> {
        self.front.filter(|front| *front != id).or(self.previous_front)
    }

    pub fn tab_retitled(&mut self, id: TabId, title: String) {
        self.tab(id).title = title;
    }

    pub fn tab_closed(&mut self, id: TabId, ts: i64) {
        self.settle_closed(id);
        self.debugger_detached(id, ts);
        self.decide_now(Some(id), ts);
        if let Some(tab) = self.recorded(id).filter(|_| self.is_recording_at(ts)) {
            let ts = tab.closed_itself.map_or(ts, |then| then.min(ts));
            let cause = tab.cause_of(ts).filter(|_| tab.closed_itself.is_some() || self.acting_in(id).is_some());
            let actor = match cause {
                None if self.is_closed_by_client(id, ts) => Actor::Client,
                None if tab.closed_itself.is_some() => Actor::Page,
                _ => Actor::Human,
            };
            let number = tab.number;
            let page = TabPage { url: Some(tab.url.clone()) };
            self.timeline.add_event(ts, actor, number, Payload::TabClose(page)).cause = cause;
        }
        // When a client's pop-up closes, its work goes on in the page that opened it.
        let closed = self.tabs.remove(&id).filter(|_| self.current == Some(id));
        let is_by_client =
            |opener: &TabId| self.is_scoped && self.tabs.get(opener).is_some_and(|tab| !tab.client_activity.is_empty());
        self.current = closed.and_then(|tab| tab.creation?.opener).filter(is_by_client).or(self.current);
        self.documents.retain(|_, document| document.source.tab != id);
        self.forget_awaited();
    }

    /// Catches up with tab events that went to a worker that died before it could handle them.
    pub fn reconcile(&mut self, open: &[TabInfo], restarted: i64, now: i64) {
        let silent = self.documents.iter().filter(|(_, document)| !document.connected).map(|(id, _)| id.clone());
        for id in silent.collect::<Vec<_>>() {
            self.sensor_gone(&id, now);
        }
        for id in self.tabs.keys().copied().collect::<Vec<_>>() {
            let tab = self.tab(id);
            match open.iter().find(|info| info.id == id) {
                None => self.tab_closed(id, now),
                Some(info) if info.url != tab.url && !info.url.is_empty() && tab.committed < restarted => {
                    self.navigation_committed(&Navigation::unexplained(info, now));
                }
                Some(_) => {}
            }
        }
    }

    /// Makes `document` the tab's main document.
    pub(super) fn set_main_document(&mut self, id: TabId, document: &str, ts: i64) {
        let leaves_secrets = self.may_show_secrets(id);
        let tab = self.tab(id);
        if tab.document.replace(document.to_owned()).is_none_or(|known| known != document) {
            tab.left_secrets = leaves_secrets.then_some(ts).or(tab.left_secrets);
            tab.antibot.navigated();
        }
    }

    pub(super) fn begin_in(&mut self, id: TabId, now: i64) {
        let url = self.tab(id).url.clone();
        if !self.rules.is_excluded(&url) && !is_own_page(&url) {
            self.join(id, now);
            self.current = Some(id);
            self.add_arrival(id, NavTrigger::Start, now);
        } else {
            self.tab(id).joins_on_leaving = true;
        }
    }

    /// Brings the tab into the recording, if it is not in it yet.
    pub(super) fn join(&mut self, id: TabId, ts: i64) {
        if self.tab(id).number.is_some() {
            return;
        }
        self.tabs_joined += 1;
        let number = Some(self.tabs_joined);
        self.tab(id).number = number;
        self.configure_where(|document| document.source.tab == id);
        let Some(creation) = self.tab(id).creation else { return };
        let url = self.tab(id).url.clone();
        let opener = creation.opener.and_then(|opener| self.tabs.get(&opener));
        let cause = opener.and_then(|opener| opener.cause_of(creation.ts));
        // A tab that a page opened with no step before it is attributed to the page.
        let is_unasked = opener.is_some() && cause.is_none() && url.starts_with("http");
        let actor = if is_unasked { Actor::Page } else { Actor::Human };
        let is_by_client =
            self.is_scoped && cause.is_some() && opener.is_some_and(|opener| !opener.client_activity.is_empty());
        if is_by_client {
            self.current = Some(id);
        }
        let open = TabOpen { url, opener: opener.and_then(|opener| opener.number) };
        if let Some(cause) = &cause {
            self.tab(id).causes.add_step(cause.clone(), creation.ts, false);
        }
        self.timeline.add_event(ts, actor, number, Payload::TabOpen(open)).cause = cause;
    }

    /// Records that the user has switched to this tab, which has already joined.
    pub(super) fn switch_to(&mut self, id: TabId, ts: i64) {
        let from = self.current.replace(id);
        if from != Some(id) {
            let from = from.and_then(|from| self.tabs.get(&from)?.number);
            let tab = self.tab(id);
            let number = tab.number;
            let url = tab.url.clone();
            let title = tab.title.clone();
            let switch = TabSwitch { title: self.page_text(&url, title), url, from };
            self.timeline.add_event(ts, Actor::Human, number, Payload::TabSwitch(switch));
        }
    }
}

pub(super) fn is_own_page(url: &str) -> bool {
    url.strip_prefix("chrome-extension://").is_some_and(|rest| rest.starts_with(tabtrace_schema::EXTENSION_ID))
}
