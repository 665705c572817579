//! Records callers' commands as steps. A command records its own step, so the input events that it causes are ignored.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Error, PageState, Payload, REDACTED, Target,
    payload::{CommandNote, NavTrigger, TabOpen},
};

use super::{
    DocumentId, Recorder, TabId,
    documents::MessageContext,
    pictures::StepScreenshots,
    tabs::Tab,
    timeline::{OpenStep, Phase, StepAction},
};
use crate::{
    capture::{Capture, NodeId},
    driver::{answers::Spotted, origin_of},
    secrets::{Field, KnownSecrets, SecretKind},
    sensor::Order,
};

/// The prefix of the id of a caller's step. Events that such a step causes get the caller as their actor.
pub(super) const ID_PREFIX: &str = "c";

/// A command that has not ended. It enters the timeline only at its end, so that a long one delays no other event.
#[derive(Serialize, Deserialize)]
pub struct RunningCommand {
    id: String,
    began: i64,
    /// The command gives the page input or navigates it, as opposed to only reading it.
    acts: bool,
    pub step: OpenStep,
}

/// A document that a tab is showing, and whose sensor is connected.
#[derive(Clone)]
pub struct LiveDocument {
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

    /// Whether the tab may be observed. A recording that a caller began must not see the user's other tabs.
    pub(super) fn is_in_scope(&self, tab: TabId) -> bool {
        !self.is_scoped || self.tabs.get(&tab).is_some_and(|tab| tab.is_driven)
    }

    /// Whether the URL's origin is one that the callers have not been granted, or that the buffer is not on for.
    pub(super) fn is_ungranted(&self, url: &str) -> bool {
        self.reach.as_ref().is_some_and(|reach| origin_of(url).is_some_and(|origin| !reach.contains(&origin)))
            || self.is_outside_buffer(url)
    }

    /// Whether nothing may be recorded of a page at this address.
    pub(super) fn is_hidden(&self, url: &str) -> bool {
        self.rules.is_excluded(url) || self.is_ungranted(url)
    }

    /// Whether the document, or a document around it, is on such an origin.
    pub(super) fn is_in_ungranted_origin(&self, document: &str) -> bool {
        self.document_and_ancestors(document)
            .any(|document| [&document.source.url, &document.source.origin].iter().any(|url| self.is_ungranted(url)))
    }

    /// Handles an edit that a command caused. The page may pass its keys on into a secret field, as from an expiry date
    /// to a CVC, and then the command's step has to be redacted too.
    pub(super) fn edited_by_command(&mut self, at: MessageContext, field: &Field) {
        self.learn(at, field, Some(at.ts));
        let is_secret = self.is_concealed(at.document, field.node);
        for running in self.running.iter_mut().filter(|running| is_secret && running.step.tab == at.tab) {
            if let StepAction::Type(typing) = &mut running.step.action {
                typing.value = REDACTED.into();
                typing.redacted = true;
            }
        }
    }

    /// The known secrets, for the next recorder. What was typed into a driven page is still there when that one begins.
    pub fn into_known(self) -> KnownSecrets {
        self.known
    }

    pub fn known(&self) -> &KnownSecrets {
        &self.known
    }

    pub fn with_known(self, known: KnownSecrets) -> Self {
        Self { known, ..self }
    }

    /// Adds a tab that a caller drives to the recording. Returns false if it was already driven.
    pub fn drive_tab(&mut self, id: TabId, actor: Actor, now: i64) -> bool {
        self.last_caller = Some(actor);
        if std::mem::replace(&mut self.tab(id).is_driven, true) {
            return false;
        }
        self.keep_sensors(id);
        // A tab that a recorded tab opened joins by itself, when its first page arrives.
        if self.tab(id).number.is_none() && self.opened_at(id).is_none() {
            let is_new = self.tab(id).creation.take().is_some();
            self.join(id, now);
            let number = self.tab(id).number;
            let url = self.tab(id).url.clone();
            if is_new {
                self.timeline.add_event(now, actor, number, Payload::TabOpen(TabOpen { url, opener: None }));
            } else if !self.is_hidden(&url) {
                self.add_arrival_by(id, NavTrigger::Start, actor, now);
            }
            let first_page = self.tab(id).document.clone().filter(|_| !self.has_read_first_page && !is_new);
            self.has_read_first_page |= is_new || self.tab(id).url == "about:blank";
            self.orders.extend(first_page.map(|document| (document, Order::Probe { asked: now })));
        }
        self.current = self.current.or(Some(id));
        true
    }

    /// Notes a blank tab that was just opened for a caller. The browser's own event for it comes later.
    pub fn blank_tab_opened(&mut self, id: TabId, now: i64) {
        self.tab_opened(id, None, now);
        self.tab(id).url = "about:blank".into();
    }

    /// Notes that the driver is about to reload a blocked page, so that the reload is not attributed to the user.
    pub fn expect_reload(&mut self, id: TabId) {
        self.tab(id).is_scripting = true;
    }

    /// Notes that the driver is about to close a refused tab, so that the close is not attributed to the user.
    pub fn expect_close(&mut self, id: TabId, now: i64) {
        self.tabs.entry(id).and_modify(|tab| tab.closed_itself = Some(now));
    }

    /// Notes that the user has taken a tab back from the callers.
    pub fn release_tab(&mut self, id: TabId, now: i64) {
        self.tabs.entry(id).and_modify(|tab| tab.is_driven = false);
        if self.is_scoped && self.tabs.contains_key(&id) {
            self.decide_now(Some(id), now);
            self.tab(id).number = None;
            self.configure_where(|document| document.source.tab == id);
        }
    }

    /// Opens a command's step, and returns its id.
    pub fn begin_command(&mut self, id: TabId, note: CommandNote, acts: bool, now: i64) -> String {
        self.join(id, now);
        if self.is_scoped {
            self.current = Some(id);
        }
        let step_id = self.timeline.new_id(ID_PREFIX);
        let url = self.tab(id).url.clone();
        let title = self.tab(id).title.clone();
        let document = self.tab(id).document.clone();
        let (url, title) = if self.is_hidden(&url) { Default::default() } else { (url, title) };
        let step = OpenStep {
            tab: id,
            document: document.unwrap_or_default(),
            node: 0,
            control: None,
            target: Target::default(),
            action: StepAction::Command,
            before: PageState { title: self.page_text(&url, title), url, ..PageState::default() },
            baseline: None,
            control_target: None,
            after: None,
            phase: Phase::Open,
            last_input: now,
            due: now,
            screenshots: StepScreenshots::new(None, now),
            command: Some(note),
        };
        if acts {
            self.tab(id).causes.add_step(step_id.clone(), now, false);
            self.tab(id).last_step = Some((step_id.clone(), now));
        }
        self.running.push(RunningCommand { id: step_id.clone(), began: now, acts, step });
        step_id
    }

    /// Sets the target of a command that has found its element and is about to act. `pick` chooses the element within
    /// the capture. The second argument of `action` says whether it is a secret field.
    pub fn set_command_target(
        &mut self,
        id: &str,
        document: &str,
        spotted: Spotted,
        pick: fn(&Capture) -> NodeId,
        action: impl FnOnce(&Target, bool) -> StepAction,
        now: i64,
    ) {
        let Some(tab) = self.tab_of(document) else { return };
        let at = MessageContext { document, tab, ts: now, is_secret: false };
        let Spotted { mut spot, field } = spotted;
        let is_secret = field.is_some_and(|field| self.classify(at, &field).is_some());
        let resolved = self.resolve_target(at, &mut spot, pick);
        self.settle_before(at, &resolved);
        self.tab(tab).last_step = Some((id.to_owned(), now));
        self.tab(tab).causes.prolong(id, now);
        let Some(step) = self.command_step(id) else { return };
        step.document = document.to_owned();
        step.node = resolved.node;
        step.action = action(&resolved.target, is_secret);
        step.baseline = resolved.baseline();
        step.target = resolved.target;
        step.before = resolved.page;
        step.screenshots = StepScreenshots::new(resolved.place, now);
    }

    pub fn target_of(&self, document: &str, mut capture: Capture, now: i64) -> Option<Target> {
        let at = MessageContext { document, tab: self.tab_of(document)?, ts: now, is_secret: false };
        Some(self.describe(at, &mut capture, Capture::subject).1)
    }

    pub fn command_step(&mut self, id: &str) -> Option<&mut OpenStep> {
        self.running.iter_mut().find(|running| running.id == id).map(|running| &mut running.step)
    }

    pub fn end_command(&mut self, id: &str, error: Option<&Error>, now: i64) {
        let outcome =
            error.map_or("ok".into(), |error| serde_json::json!(error.code).as_str().unwrap_or_default().into());
        self.end_command_as(id, outcome, error.map(|error| error.message.clone()), now);
    }

    pub fn end_command_as(&mut self, id: &str, outcome: String, error: Option<String>, now: i64) {
        let Some(at) = self.running.iter().position(|running| running.id == id) else { return };
        let RunningCommand { id, began, acts, mut step } = self.running.remove(at);
        if let Some(note) = &mut step.command {
            note.duration_ms = (now - began).max(0).unsigned_abs();
            note.outcome = outcome;
            note.error = error;
        }
        step.last_input = now;
        step.due = now;
        let tab = step.tab;
        let number = self.number_of(tab);
        if let Some(tab) = self.tabs.get_mut(&tab).filter(|_| acts) {
            tab.causes.prolong(&id, now);
            tab.last_step = Some((id.clone(), now));
            tab.last_command = Some((began, now));
        }
        self.timeline.add_step(began, self.last_caller.unwrap_or(Actor::Client), number, step).id = id;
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

    /// The step id of the command that is acting in the tab.
    pub fn acting_in(&self, tab: TabId) -> Option<&str> {
        self.running.iter().find(|running| running.acts && running.step.tab == tab).map(|running| running.id.as_str())
    }

    /// Whether input at this time was caused by a command.
    pub(super) fn is_from_command(&self, at: MessageContext) -> bool {
        let is_under_way =
            |running: &RunningCommand| running.acts && running.step.tab == at.tab && at.ts >= running.began;
        let was_under_way = self
            .tabs
            .get(&at.tab)
            .and_then(|tab| tab.last_command)
            .is_some_and(|(from, to)| (from..=to).contains(&at.ts));
        was_under_way || self.running.iter().any(is_under_way)
    }

    /// Marks a field as secret because a caller says so, and learns the text before the page gets it.
    pub fn declare_secret(&mut self, document: &str, node: NodeId, text: &str, now: i64) {
        let kind = *self.document(document).secret_fields.entry(node).or_insert(SecretKind::Password);
        self.known.learn(&format!("{document}/{node}/declared"), kind, text, Some(now));
    }

    /// Redacts the content of secret fields and listed elements. Other text is left for the redactor.
    pub fn conceal(&self, document: &str, capture: &mut Capture) {
        capture.conceal(|node| self.is_concealed(document, node), |text, _| text.to_owned());
    }

    /// Whether the document's messages up to number `n` have been handled, or can no longer arrive.
    pub fn has_handled(&self, document: &str, n: u64) -> bool {
        self.documents.get(document).is_none_or(|document| !document.connected || document.last_n >= n)
    }

    /// The tab's documents, the main one first. None while the main document has no sensor.
    pub fn documents_in(&self, tab: TabId) -> Option<Vec<LiveDocument>> {
        let main = self.tabs.get(&tab)?.document.as_deref()?;
        let live =
            self.documents.iter().filter(|(id, document)| document.connected && self.main_document_of(id) == main);
        let mut shown: Vec<_> = (live.map(|(id, document)| (id, document.source.clone())))
            .map(|(id, source)| LiveDocument {
                id: id.clone(),
                parent: source.parent,
                url: source.url,
                origin: source.origin,
            })
            .collect();
        shown.sort_by_key(|document| document.id != main);
        (shown.first()?.id == main).then_some(shown)
    }

    pub fn number_of(&self, tab: TabId) -> Option<u32> {
        self.tabs.get(&tab)?.number
    }

    /// The tab's URL and title.
    pub fn page_of(&self, tab: TabId) -> Option<[String; 2]> {
        self.tabs.get(&tab).map(|tab| [tab.url.clone(), tab.title.clone()])
    }

    /// Whether a new tab is still on its way to its first page.
    pub fn is_loading_first_page(&self, tab: TabId) -> bool {
        self.tabs
            .get(&tab)
            .is_some_and(|tab| tab.url.is_empty() || (tab.url == "about:blank" && tab.pending_navigation.is_some()))
    }

    /// Whether the tab is a pop-up that is still blank and that no caller has acted in. Its opener may have sent it
    /// elsewhere already, as in `window.open().location = url`, without Chrome having reported that yet.
    pub fn is_unused_blank_pop_up(&self, tab: TabId) -> bool {
        let is_unused = |tab: &Tab| tab.last_command.is_none() && tab.client_activity.is_empty();
        self.opened_at(tab).is_some()
            && self.acting_in(tab).is_none()
            && self.tabs.get(&tab).is_some_and(|tab| tab.url == "about:blank" && is_unused(tab))
    }

    pub fn is_driven(&self, tab: TabId) -> bool {
        self.tabs.get(&tab).is_some_and(|tab| tab.is_driven)
    }

    /// Whether every event up to `ts` has been released.
    pub fn has_released(&self, ts: i64) -> bool {
        !self.holds_traffic_until(ts) && !self.timeline.holds_until(ts)
    }
}
