//! Which tabs are part of the recording, and which one the person is in.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Payload,
    payload::{NavTrigger, TabOpen, TabPage, TabSwitch},
};

use super::{
    DocumentId, Recorder,
    causes::{CAUSE_MS, Causes},
    debugged::Debugged,
    deeds::Deeds,
    navigation::{Departure, Navigation},
};
use crate::antibot::Tracker;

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
}

/// Every tab of the profile has one of these, in memory. Only those with a number are in the trace.
#[derive(Default, Serialize, Deserialize)]
pub struct Tab {
    pub number: Option<u32>,
    pub url: String,
    pub title: String,
    /// Set for a tab that was opened during the recording.
    pub birth: Option<Birth>,
    /// Its main document, and when that was committed.
    pub document: Option<DocumentId>,
    pub committed: i64,
    pub departure: Option<Departure>,
    /// A script has begun a reload or a move through the history.
    pub is_scripting: bool,
    /// When a script closed it. The browser's word of that has no time, and may come after the next step.
    pub closed_itself: Option<i64>,
    /// The recording began here, on a page that is left out. It joins once it shows another.
    pub joins_on_leaving: bool,
    /// The worker was restarted, and the main document's sensor has not come back yet.
    pub unheard: bool,
    /// When a page last went with input untold. Traffic that began by then may hold a secret that is not known.
    pub input_lost: Option<i64>,
    /// The id and the time of the person's last step here.
    pub last_step: Option<(String, i64)>,
    pub causes: Causes,
    pub is_driven: bool,
    /// When the last command that acted here began and ended.
    pub commanded: Option<(i64, i64)>,
    #[serde(default)]
    pub deeds: Deeds,
    pub antibot: Tracker,
    pub debugged: Debugged,
    /// When it last left a page that may have shown a secret.
    pub left_secrets: Option<i64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Birth {
    pub ts: i64,
    pub opener: Option<TabId>,
}

impl Tab {
    pub fn already_open(info: &TabInfo) -> Self {
        Self { url: info.url.clone(), title: info.title.clone(), ..Self::default() }
    }

    /// Forgets its part in a recording, and keeps what is known of its page.
    pub fn leave_recording(&mut self) {
        (self.number, self.birth, self.departure, self.last_step) = (None, None, None, None);
        (self.joins_on_leaving, self.is_driven) = (false, false);
        (self.causes, self.antibot, self.debugged.network) = Default::default();
    }

    /// The step that something which began at `ts` came from.
    pub fn cause_of(&self, ts: i64) -> Option<String> {
        self.last_step.as_ref().filter(|(_, touched)| ts - touched < CAUSE_MS).map(|(id, _)| id.clone())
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
            self.recorded(opener).is_some() && self.is_on_at(ts) && (!self.is_scoped || self.is_in_scope(id))
        });
        let birth = self.tab(id).birth.get_or_insert(Birth { ts, opener });
        birth.opener = opener.or(birth.opener);
    }

    /// A tab that a driven one has opened is driven too.
    pub fn tab_adopted(&mut self, id: TabId) {
        self.tab(id).is_driven = true;
    }

    /// Only passing through a tab does not bring it into the recording.
    pub fn tab_fronted(&mut self, id: TabId, ts: i64) {
        self.front = Some(id);
        if self.recorded(id).is_some() && self.is_on_at(ts) && !self.is_scoped {
            self.switch_to(id, ts);
        }
    }

    pub fn tab_retitled(&mut self, id: TabId, title: String) {
        self.tab(id).title = title;
    }

    pub fn tab_closed(&mut self, id: TabId, ts: i64) {
        self.settle_closed(id);
        self.debugger_detached(id, ts);
        self.decide_now(Some(id), ts);
        if let Some(tab) = self.recorded(id).filter(|_| self.is_on_at(ts)) {
            let ts = tab.closed_itself.map_or(ts, |then| then.min(ts));
            let cause = tab.cause_of(ts).filter(|_| tab.closed_itself.is_some() || self.acting_in(id).is_some());
            let actor = match cause {
                None if self.is_closed_by_client(id, ts) => Actor::Client,
                None if tab.closed_itself.is_some() => Actor::Page,
                _ => Actor::Human,
            };
            let (number, page) = (tab.number, TabPage { url: Some(tab.url.clone()) });
            self.timeline.add_fact(ts, actor, number, Payload::TabClose(page)).cause = cause;
        }
        // When a client's pop-up closes, its work goes on in the page that opened it.
        let closed = self.tabs.remove(&id).filter(|_| self.current == Some(id));
        let is_clients =
            |opener: &TabId| self.is_scoped && self.tabs.get(opener).is_some_and(|tab| !tab.deeds.is_empty());
        self.current = closed.and_then(|tab| tab.birth?.opener).filter(is_clients).or(self.current);
        self.documents.retain(|_, document| document.source.tab != id);
        self.forget_awaited();
    }

    /// Catches up with what the browser reported to a worker that died before it could act on it.
    pub fn reconcile(&mut self, open: &[TabInfo], restarted: i64, now: i64) {
        let silent = self.documents.iter().filter(|(_, document)| !document.connected).map(|(id, _)| id.clone());
        silent.collect::<Vec<_>>().iter().for_each(|id| self.sensor_gone(id, now));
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

    /// The tab's main document is `document` from now on.
    pub(super) fn turn_page(&mut self, id: TabId, document: &str, ts: i64) {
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
            self.arrive(id, NavTrigger::Start, now);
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
        let (url, Some(birth)) = (self.tab(id).url.clone(), self.tab(id).birth) else { return };
        let opener = birth.opener.and_then(|opener| self.tabs.get(&opener));
        let cause = opener.and_then(|opener| opener.cause_of(birth.ts));
        // A tab that a page opened unasked is not the person's doing.
        let is_unasked = opener.is_some() && cause.is_none() && url.starts_with("http");
        let actor = if is_unasked { Actor::Page } else { Actor::Human };
        let is_clients = self.is_scoped && cause.is_some() && opener.is_some_and(|opener| !opener.deeds.is_empty());
        self.current = is_clients.then_some(id).or(self.current);
        let open = TabOpen { url, opener: opener.and_then(|opener| opener.number) };
        cause.iter().for_each(|cause| self.tab(id).causes.add_step(cause.clone(), birth.ts, false));
        self.timeline.add_fact(ts, actor, number, Payload::TabOpen(open)).cause = cause;
    }

    /// Notes that the person is in this tab now, which has joined.
    pub(super) fn switch_to(&mut self, id: TabId, ts: i64) {
        let from = self.current.replace(id);
        if from != Some(id) {
            let from = from.and_then(|from| self.tabs.get(&from)?.number);
            let tab = self.tab(id);
            let (number, url, title) = (tab.number, tab.url.clone(), tab.title.clone());
            let switch = TabSwitch { title: self.page_text(&url, title), url, from };
            self.timeline.add_fact(ts, Actor::Human, number, Payload::TabSwitch(switch));
        }
    }
}

pub(super) fn is_own_page(url: &str) -> bool {
    url.strip_prefix("chrome-extension://").is_some_and(|rest| rest.starts_with(tabtrace_schema::EXTENSION_ID))
}
