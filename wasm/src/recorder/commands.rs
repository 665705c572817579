//! Callers' commands as steps. The driver says what it does, so the sensor's echo of that input is no step of its own.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Error, PageState, Payload, REDACTED, Target,
    payload::{CommandNote, NavTrigger, TabOpen},
};

use super::{
    DocumentId, Recorder, TabId,
    documents::At,
    film::Stills,
    timeline::{Action, Phase, Step},
};
use crate::{
    capture::{Capture, NodeId},
    driver::{answers::Spotted, origin_of},
    secrets::{Field, Kind, Known},
    sensor::Order,
};

/// Begins the id of a command's step, so that what it causes can be given its actor.
pub(super) const ID_PREFIX: &str = "c";

/// A command that has not ended. It enters the timeline only then, so that a long one holds nothing else up.
#[derive(Serialize, Deserialize)]
pub struct Running {
    id: String,
    began: i64,
    /// It gives the page input, or navigates it.
    acts: bool,
    pub step: Step,
}

/// A document that a tab shows, and that has a sensor.
#[derive(Clone)]
pub struct Shown {
    pub id: DocumentId,
    pub parent: Option<DocumentId>,
    pub url: String,
    pub origin: String,
}

pub fn is_command_id(id: &str) -> bool {
    id.starts_with(ID_PREFIX)
}

impl Recorder {
    /// Whether a command began the recording.
    pub fn is_automatic(&self) -> bool {
        self.is_automatic
    }

    pub fn is_scoped(&self) -> bool {
        self.is_scoped
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_some()
    }

    /// Whether the tab may be looked at. A recording that a caller began has no business in the person's other tabs.
    pub(super) fn is_in_scope(&self, tab: TabId) -> bool {
        !self.is_scoped || self.tabs.get(&tab).is_some_and(|tab| tab.is_driven)
    }

    pub(super) fn is_out_of_reach(&self, url: &str) -> bool {
        self.reach.as_ref().is_some_and(|reach| origin_of(url).is_some_and(|origin| !reach.contains(&origin)))
    }

    /// Whether nothing may be recorded of a page at this address.
    pub(super) fn is_hidden(&self, url: &str) -> bool {
        self.rules.is_excluded(url) || self.is_out_of_reach(url)
    }

    pub(super) fn is_beyond_reach(&self, document: &str) -> bool {
        self.lineage(document)
            .any(|document| [&document.source.url, &document.source.origin].iter().any(|url| self.is_out_of_reach(url)))
    }

    /// Keys that a command sends may be carried on into a secret field, as from an expiry date to a CVC.
    pub(super) fn edit_echoed(&mut self, at: At, field: &Field) {
        self.learn(at, field, Some(at.ts));
        let is_secret = self.is_concealed(at.document, field.node);
        for running in self.running.iter_mut().filter(|running| is_secret && running.step.tab == at.tab) {
            if let Action::Type(typing) = &mut running.step.action {
                (typing.value, typing.redacted) = (REDACTED.into(), true);
            }
        }
    }

    /// What has been typed into a driven page is still in it when the next recording begins.
    pub fn into_known(self) -> Known {
        self.known
    }

    pub fn with_known(self, known: Known) -> Self {
        Self { known, ..self }
    }

    /// Brings a tab that callers drive into the recording. Gives whether that is new.
    pub fn drive_tab(&mut self, id: TabId, actor: Actor, now: i64) -> bool {
        self.commander = Some(actor);
        if std::mem::replace(&mut self.tab(id).is_driven, true) {
            return false;
        }
        self.keep_sensors(id);
        // One that a recorded tab opened joins by itself, with its first page.
        if self.tab(id).number.is_none() && self.opened_at(id).is_none() {
            let is_new = self.tab(id).birth.take().is_some();
            self.join(id, now);
            let (number, url) = (self.tab(id).number, self.tab(id).url.clone());
            if is_new {
                self.timeline.add_fact(now, actor, number, Payload::TabOpen(TabOpen { url, opener: None }));
            } else if !self.is_hidden(&url) {
                self.arrive_by(id, NavTrigger::Start, actor, now);
            }
            let first_page = self.tab(id).document.clone().filter(|_| !self.has_read_first_page && !is_new);
            self.has_read_first_page |= is_new || self.tab(id).url == "about:blank";
            self.orders.extend(first_page.map(|document| (document, Order::Probe { asked: now })));
        }
        self.current = self.current.or(Some(id));
        true
    }

    /// A blank tab that a caller has just had opened. The browser's own report of it comes later.
    pub fn tab_made(&mut self, id: TabId, now: i64) {
        self.tab_opened(id, None, now);
        self.tab(id).url = "about:blank".into();
    }

    /// The driver is about to load a tab's blocked page again, which must not pass for the person's reload.
    pub fn expect_reload(&mut self, id: TabId) {
        self.tab(id).is_scripting = true;
    }

    /// Likewise for closing a tab that was refused.
    pub fn expect_close(&mut self, id: TabId, now: i64) {
        self.tabs.entry(id).and_modify(|tab| tab.closed_itself = Some(now));
    }

    /// For a tab that the person takes back.
    pub fn release_tab(&mut self, id: TabId, now: i64) {
        self.tabs.entry(id).and_modify(|tab| tab.is_driven = false);
        if self.is_scoped && self.tabs.contains_key(&id) {
            self.decide_now(Some(id), now);
            self.tab(id).number = None;
            self.configure_where(|document| document.source.tab == id);
        }
    }

    /// Gives the id of its step.
    pub fn begin_command(&mut self, id: TabId, note: CommandNote, acts: bool, now: i64) -> String {
        self.join(id, now);
        if self.is_scoped {
            self.current = Some(id);
        }
        let step_id = self.timeline.new_id(ID_PREFIX);
        let (url, title, document) =
            (self.tab(id).url.clone(), self.tab(id).title.clone(), self.tab(id).document.clone());
        let (url, title) = if self.is_hidden(&url) { Default::default() } else { (url, title) };
        let step = Step {
            tab: id,
            document: document.unwrap_or_default(),
            node: 0,
            control: None,
            target: Target::default(),
            action: Action::Command,
            before: PageState { title: self.page_text(&url, title), url, ..PageState::default() },
            after: None,
            phase: Phase::Open,
            touched: now,
            due: now,
            stills: Stills::new(None, now),
            command: Some(note),
        };
        if acts {
            self.tab(id).causes.add_step(step_id.clone(), now, false);
            self.tab(id).last_step = Some((step_id.clone(), now));
        }
        self.running.push(Running { id: step_id.clone(), began: now, acts, step });
        step_id
    }

    /// The command has found its element, and is about to act. `action` is told whether that is a secret field.
    pub fn aim_command(
        &mut self,
        id: &str,
        document: &str,
        spotted: Spotted,
        pick: fn(&Capture) -> NodeId,
        action: impl FnOnce(&Target, bool) -> Action,
        now: i64,
    ) {
        let Some(tab) = self.tab_of(document) else { return };
        let (at, Spotted { mut spot, field }) = (At { document, tab, ts: now, is_secret: false }, spotted);
        let is_secret = field.is_some_and(|field| self.classify(at, &field).is_some());
        let located = self.locate(at, &mut spot, pick);
        self.settle_before(at, &located);
        self.tab(tab).last_step = Some((id.to_owned(), now));
        self.tab(tab).causes.prolong(id, now);
        let Some(step) = self.command_step(id) else { return };
        (step.document, step.node, step.action) =
            (document.to_owned(), located.node, action(&located.target, is_secret));
        (step.target, step.before, step.stills) = (located.target, located.page, Stills::new(located.place, now));
    }

    pub fn target_of(&self, document: &str, mut capture: Capture, now: i64) -> Option<Target> {
        let at = At { document, tab: self.tab_of(document)?, ts: now, is_secret: false };
        Some(self.describe(at, &mut capture, Capture::subject).1)
    }

    pub fn command_step(&mut self, id: &str) -> Option<&mut Step> {
        self.running.iter_mut().find(|running| running.id == id).map(|running| &mut running.step)
    }

    pub fn end_command(&mut self, id: &str, error: Option<&Error>, now: i64) {
        let outcome =
            error.map_or("ok".into(), |error| serde_json::json!(error.code).as_str().unwrap_or_default().into());
        self.end_command_as(id, outcome, error.map(|error| error.message.clone()), now);
    }

    pub fn end_command_as(&mut self, id: &str, outcome: String, error: Option<String>, now: i64) {
        let Some(at) = self.running.iter().position(|running| running.id == id) else { return };
        let Running { id, began, acts, mut step } = self.running.remove(at);
        if let Some(note) = &mut step.command {
            note.duration_ms = (now - began).max(0).unsigned_abs();
            (note.outcome, note.error) = (outcome, error);
        }
        (step.touched, step.due) = (now, now);
        let (tab, number) = (step.tab, self.tabs.get(&step.tab).and_then(|tab| tab.number));
        if let Some(tab) = self.tabs.get_mut(&tab).filter(|_| acts) {
            tab.causes.prolong(&id, now);
            (tab.last_step, tab.commanded) = (Some((id.clone(), now)), Some((began, now)));
        }
        self.timeline.add_step(began, self.commander.unwrap_or(Actor::Client), number, step).id = id;
        if number.is_none() {
            self.settle_closed(tab);
        }
    }

    pub(super) fn end_commands(&mut self, why: &str, now: i64) {
        let error = Error::new(tabtrace_schema::ErrorCode::Stopped, why);
        while let Some(id) = self.running.first().map(|running| running.id.clone()) {
            self.end_command(&id, Some(&error), now);
        }
    }

    /// The step of the command that is acting in the tab.
    pub fn acting_in(&self, tab: TabId) -> Option<&str> {
        self.running.iter().find(|running| running.acts && running.step.tab == tab).map(|running| running.id.as_str())
    }

    /// Whether input at this moment was a command's.
    pub(super) fn is_echo(&self, at: At) -> bool {
        let is_under_way = |running: &Running| running.acts && running.step.tab == at.tab && at.ts >= running.began;
        let was_under_way =
            self.tabs.get(&at.tab).and_then(|tab| tab.commanded).is_some_and(|(from, to)| (from..=to).contains(&at.ts));
        was_under_way || self.running.iter().any(is_under_way)
    }

    /// Makes a field secret on a caller's word, and knows its text before the page does.
    pub fn declare_secret(&mut self, document: &str, node: NodeId, text: &str, now: i64) {
        let kind = *self.document(document).secret_fields.entry(node).or_insert(Kind::Password);
        self.known.learn(&format!("{document}/{node}/declared"), kind, text, Some(now));
    }

    /// Blanks what secret fields and listed elements hold. Other text is left for the redactor.
    pub fn conceal(&self, document: &str, capture: &mut Capture) {
        capture.conceal(|node| self.is_concealed(document, node), |text, _| text.to_owned());
    }

    pub fn has_heard(&self, document: &str, n: u64) -> bool {
        self.documents.get(document).is_none_or(|document| !document.connected || document.last_n >= n)
    }

    /// The main document first. None while that has no sensor.
    pub fn shown_in(&self, tab: TabId) -> Option<Vec<Shown>> {
        let main = self.tabs.get(&tab)?.document.as_deref()?;
        let live = self.documents.iter().filter(|(id, document)| document.connected && self.top_of(id) == main);
        let mut shown: Vec<_> = (live.map(|(id, document)| (id, document.source.clone())))
            .map(|(id, source)| Shown { id: id.clone(), parent: source.parent, url: source.url, origin: source.origin })
            .collect();
        shown.sort_by_key(|document| document.id != main);
        (shown.first()?.id == main).then_some(shown)
    }

    pub fn number_of(&self, tab: TabId) -> Option<u32> {
        self.tabs.get(&tab)?.number
    }

    /// Its address and title.
    pub fn page_of(&self, tab: TabId) -> Option<[String; 2]> {
        self.tabs.get(&tab).map(|tab| [tab.url.clone(), tab.title.clone()])
    }

    /// Whether a new tab is still on its way to its first page.
    pub fn is_arriving(&self, tab: TabId) -> bool {
        self.tabs
            .get(&tab)
            .is_some_and(|tab| tab.url.is_empty() || (tab.url == "about:blank" && tab.departure.is_some()))
    }

    pub fn is_driven(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|tab| tab.is_driven)
    }

    /// Whether all that happened up to `ts` has left.
    pub fn has_released(&self, ts: i64) -> bool {
        !self.holds_traffic_until(ts) && !self.timeline.holds_until(ts)
    }
}
