//! Tracks the documents that have a sensor, and dispatches each sensor message to its handler.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Actor, FrameRef, Payload, Target, payload::AntibotDetected};

use super::{Masks, Recorder, TabId, fields::FieldMemory, targets::ResolvedTarget, widgets};
use crate::{
    antibot,
    capture::NodeId,
    secrets::SecretKind,
    sensor::{Input, MessageHeader, Order, Tracking},
};

/// Chrome's id for a document.
pub type DocumentId = String;

/// Documents whose sensor has gone are remembered for a while, since the back/forward cache may bring them back.
const MAX_GONE: usize = 32;
/// A snapshot may be posted a little after it was taken, so the lines before the latest are kept too.
const MAX_POSTED_LINES: usize = 3;
/// A page that has no sensor this long after its commit, such as an error page, will not get one.
const CONNECTING_MS: i64 = 10_000;

/// Where a sensor runs. This comes from Chrome, and never from the sensor.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SensorLocation {
    pub tab: TabId,
    pub frame: i64,
    pub parent: Option<DocumentId>,
    pub url: String,
    pub origin: String,
    /// The address of the tab's main document when the sensor connected.
    pub tab_url: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Document {
    pub source: SensorLocation,
    pub connected: bool,
    /// The sensor was connected when the last worker was killed.
    #[serde(skip)]
    pub was_cut_off: bool,
    /// The number of the last message that was handled.
    pub last_n: u64,
    has_failed: bool,
    /// A field that was ever secret stays so.
    #[serde(with = "crate::numbered_map")]
    pub secret_fields: BTreeMap<NodeId, SecretKind>,
    pub field_memory: FieldMemory,
    #[serde(default)]
    pub masks: Masks,
    pub frames: Vec<ChildFrame>,
    /// The field of the last edit that came with a spot. The following edits of a burst reuse it.
    pub edited: Option<ResolvedTarget>,
    /// The control that opened the file dialog.
    pub file_opener: Option<Target>,
    /// When the sensor was last pinged.
    pub pinged: i64,
    /// The time up to which all of the sensor's input is known to have arrived.
    pub flushed: i64,
    /// The last `Order::Tracking` that was sent to the sensor.
    #[serde(skip)]
    pub tracking: Option<Tracking>,
    /// The latest lines of the page's view, each with the number of its message. They are not redacted.
    #[serde(skip)]
    posted_lines: Vec<(u64, Vec<Vec<String>>)>,
}

impl Document {
    pub fn lines_posted_in(&self, n: u64) -> Option<&[Vec<String>]> {
        self.posted_lines.iter().find(|(number, _)| *number == n).map(|(_, lines)| &lines[..])
    }

    fn add_lines(&mut self, lines: Vec<Vec<String>>) {
        self.posted_lines.truncate(MAX_POSTED_LINES - 1);
        self.posted_lines.insert(0, (self.last_n, lines));
    }
}

#[derive(Serialize, Deserialize)]
pub struct ChildFrame {
    pub index: i32,
    /// The frame's element, with its `src` as `url`.
    pub element: FrameRef,
}

/// Where and when one message was made.
#[derive(Clone, Copy)]
pub struct MessageContext<'a> {
    pub document: &'a str,
    pub tab: TabId,
    pub ts: i64,
    /// All of the page counts as secret: the user lists the site, or the sensor did not know the user's selectors yet.
    pub is_secret: bool,
}

impl Recorder {
    pub fn sensor_connected(&mut self, id: &str, source: SensorLocation, now: i64) {
        if source.frame == 0 {
            if self.tab(source.tab).document.as_ref().is_some_and(|shown| shown != id) {
                self.page_left(source.tab, now);
            }
            self.set_main_document(source.tab, id, now);
            self.tab(source.tab).awaits_reconnect = false;
        }
        let tab = self.tab(source.tab);
        if tab.url.is_empty() {
            tab.url.clone_from(&source.tab_url);
        }
        let document = self.documents.entry(id.to_owned()).or_default();
        let is_first_page = !self.has_read_first_page && source.frame == 0 && self.current == Some(source.tab);
        document.source = source;
        document.connected = true;
        document.tracking = None;
        document.pinged = 0;
        self.configure(id.to_owned());
        self.orders.extend(is_first_page.then(|| (id.to_owned(), Order::Probe { asked: self.started })));
    }

    pub fn sensor_gone(&mut self, id: &str, now: i64) {
        let Some(document) = self.documents.get_mut(id) else { return };
        document.connected = false;
        document.was_cut_off = false;
        document.posted_lines.clear();
        let SensorLocation { tab, frame, .. } = document.source;
        self.late.document_left(id, now);
        let is_replaced =
            self.documents.values().any(|d| d.connected && (d.source.tab, d.source.frame) == (tab, frame));
        if frame != 0 && !is_replaced {
            let changes = self.tab(tab).antibot.frame_gone(frame);
            self.add_antibot(tab, changes, now);
        }
        let gone = || self.documents.iter().filter(|(_, document)| !document.connected);
        if let Some((oldest, _)) =
            gone().min_by_key(|(_, document)| document.last_n).filter(|_| gone().count() > MAX_GONE)
        {
            self.documents.remove(&oldest.clone());
        }
        self.forget_awaited();
    }

    /// Marks every sensor as disconnected, since the ports closed with the last worker.
    pub fn worker_restarted(&mut self, now: i64) {
        self.restarted = now;
        self.end_commands("The extension was restarted before the command had ended.", now);
        for document in self.documents.values_mut() {
            document.was_cut_off = std::mem::take(&mut document.connected);
            if document.was_cut_off && document.source.frame == 0 {
                self.tabs.entry(document.source.tab).or_default().awaits_reconnect = true;
            }
        }
        // A tab that was between two pages has a sensor that the last worker persisted nothing about.
        let latest = self.timeline.latest();
        for tab in self.tabs.values_mut().filter(|tab| tab.number.is_some() && tab.url.starts_with("http")) {
            let is_known = tab.document.as_ref().is_some_and(|id| self.documents.contains_key(id));
            tab.awaits_reconnect |=
                tab.pending_navigation.is_some() || (!is_known && latest - tab.committed < CONNECTING_MS);
        }
    }

    pub(super) fn forget_awaited(&mut self) {
        if let Some(stopping) = &mut self.stopping {
            stopping.awaited.retain(|id| self.documents.get(id).is_some_and(|document| document.connected));
        }
    }

    pub(super) fn configure_where(&mut self, applies: impl Fn(&Document) -> bool) {
        let ids = self.documents.iter().filter(|(_, document)| document.connected && applies(document));
        for id in ids.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.configure(id);
        }
    }

    /// Cancels each `Order::Stop` for the tab that has not been sent yet. While a sensor is still running, injecting
    /// another does nothing, so the tab would end up with none.
    pub(super) fn keep_sensors(&mut self, tab: TabId) {
        let is_in_tab = |id: &DocumentId| self.documents.get(id).is_some_and(|document| document.source.tab == tab);
        let stops = self.orders.extract_if(.., |(id, order)| matches!(order, Order::Stop) && is_in_tab(id));
        for (id, _) in stops.collect::<Vec<_>>() {
            self.document(&id).connected = true;
            self.configure(id);
        }
    }

    fn configure(&mut self, id: DocumentId) {
        let has_joined = self.documents.get(&id).and_then(|d| self.tabs.get(&d.source.tab)?.number).is_some();
        let is_in_scope = self.tab_of(&id).is_some_and(|tab| self.is_in_scope(tab));
        let order = if !is_in_scope || self.is_within(&id, |url| self.rules.is_excluded(url)) {
            Order::Stop
        } else {
            Order::Configure {
                secret_selectors: self.rules.secret_selectors.clone(),
                not_secret_selectors: self.rules.not_secret_selectors.clone(),
                antibot: has_joined.then(|| Box::new(antibot::query())),
                wants_page_errors: self.is_buffering(),
            }
        };
        self.document(&id).masks.is_sent = false;
        if matches!(order, Order::Stop) {
            // Chrome gives no disconnect event here for a sensor that closes its own port.
            self.document(&id).connected &= is_in_scope;
        }
        self.orders.push((id, order));
    }

    /// The document and those around it, innermost first, as far as they are known.
    pub(super) fn document_and_ancestors(&self, id: &str) -> impl Iterator<Item = &Document> {
        std::iter::successors(self.documents.get(id), |document| self.documents.get(document.source.parent.as_ref()?))
    }

    /// The main document that a document is in, or is.
    pub(super) fn main_document_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.document_and_ancestors(id).filter_map(|document| document.source.parent.as_deref()).last().unwrap_or(id)
    }

    /// Whether `holds` is true for a URL of the document or of a document around it.
    pub(super) fn is_within(&self, id: &str, holds: impl Fn(&str) -> bool) -> bool {
        self.document_and_ancestors(id)
            .any(|Document { source, .. }| [&source.url, &source.origin, &source.tab_url].iter().any(|url| holds(url)))
    }

    pub(super) fn document(&mut self, id: &str) -> &mut Document {
        self.documents.entry(id.to_owned()).or_default()
    }

    /// Handles a sensor's message. One that is sent again is ignored.
    pub fn handle_sensor_message(&mut self, id: &str, stamp: MessageHeader, input: Input, now: i64) {
        let Some(document) = self.documents.get_mut(id).filter(|document| stamp.n > document.last_n) else { return };
        document.last_n = stamp.n;
        let SensorLocation { tab, frame, .. } = document.source;
        if !self.is_in_scope(tab) || self.is_within(id, |url| self.rules.is_excluded(url)) {
            return;
        }
        let is_secret = self.is_within(id, |url| self.rules.is_secret_site(url))
            || (!stamp.configured && !self.rules.secret_selectors.is_empty());
        let at = MessageContext { document: id, tab, ts: stamp.ts.min(now), is_secret };
        let input = widgets::without_false_pick(input);
        let fields = self.late.note_input(&input, at.ts);
        self.dispatch(at, frame, input);
        self.follow_fields(at, fields);
    }

    fn dispatch(&mut self, at: MessageContext, frame: i64, input: Input) {
        let MessageContext { document: id, tab, .. } = at;
        match input {
            // Secrets are learned during a pause too, as they may turn up again after it.
            Input::Fields { fields } => fields.iter().for_each(|field| self.learn(at, field, None)),
            Input::Listed { texts } => {
                texts.iter().for_each(|text| self.known.learn(text, SecretKind::Listed, text, None))
            }
            Input::Controls { controls } => controls.into_iter().for_each(|control| self.learn_control(at, control)),
            Input::Editing { node } => self.document(id).field_memory.note_editing(node, at.ts),
            Input::Lines { lines } => self.document(id).add_lines(lines),
            Input::Text(text) => self.text_shown(at, text),
            Input::Keypad { keypad, press } => self.classify_keypad(at, &keypad, &press),
            Input::Frames { frames } => self.note_frames(at, frames),
            Input::State(state) => self.state_arrived(at, state),
            Input::Pong { asked } => self.flushed(at, asked),
            Input::ScriptedNavigation => self.tab(tab).is_scripting |= frame == 0,
            Input::ScriptedClose if frame == 0 => self.tab(tab).closed_itself = Some(at.ts),
            Input::ScriptedClose => {}
            Input::Edit(edit) if !self.is_recording_at(at.ts) => self.edited_while_paused(at, &edit),
            _ if !self.is_recording_at(at.ts) => {}
            Input::Edit(edit) if self.is_in_ungranted_origin(id) => self.learn(at, &edit.field, Some(at.ts)),
            _ if self.is_in_ungranted_origin(id) => {}
            Input::Antibot { facts } => {
                let changes = self.tab(tab).antibot.observe(frame, &facts);
                self.add_antibot(tab, changes, at.ts);
            }
            Input::PageError { error } => self.error_reported(at, error),
            Input::PageErrorFlood if self.takes_errors_from_sensor(at) => {
                self.gap(tab, at.ts, "console_flood", "The page threw too many errors, and some were left out.", None);
            }
            Input::PageErrorFlood => {}
            Input::Edit(edit) if self.is_from_command(at) => self.edited_by_command(at, &edit.field),
            _ if self.is_from_command(at) && !matches!(input, Input::Lost { .. } | Input::Failure) => {}
            Input::Press(press) => self.pressed(at, press),
            Input::Release(release) => self.released(at, release),
            Input::Cancel => self.press_cancelled(at),
            Input::Click { count } => self.clicked(at, count),
            Input::Activate { spot, modifiers } => self.activated(at, spot, modifiers),
            Input::Scroll { spot, to } => self.scrolled(at, spot, to),
            Input::Copy { spot } => self.copied(at, spot),
            Input::Key(key) => self.key_pressed(at, key),
            Input::Edit(edit) => self.edited(at, edit),
            Input::Check { spot, checked, trusted } => self.checked(at, spot, checked, trusted),
            Input::Select(select) => self.selected(at, select),
            Input::FileDialog => self.file_dialog_opened(at),
            Input::Upload { spot, files, dropped } => self.uploaded(at, spot, files, dropped),
            Input::Submit { spot, submitter, gesture_ms } => self.submitted(at, spot, submitter, gesture_ms),
            Input::Scripted { input } => self.scripted(at, *input),
            Input::Unannounced { changes } => self.unannounced(at, changes),
            Input::Lost { count } => {
                self.gap(tab, at.ts, "sensor_overflow", "The page made input faster than it was taken.", Some(count));
            }
            Input::Failure if std::mem::replace(&mut self.document(id).has_failed, true) => {}
            Input::Failure => {
                let detail = "An input on this page could not be read. Recording goes on, but steps may be missing.";
                self.gap(tab, at.ts, "sensor_error", detail, None);
            }
        }
    }

    pub(super) fn flushed(&mut self, at: MessageContext, asked: i64) {
        let document = self.document(at.document);
        document.flushed = document.flushed.max(asked);
    }

    pub(super) fn add_antibot(&mut self, tab: TabId, changes: Vec<AntibotDetected>, ts: i64) {
        let Some(number) = self.recorded(tab).and_then(|tab| tab.number).filter(|_| self.is_recording_at(ts)) else {
            return;
        };
        for change in changes {
            self.timeline.add_event(ts, Actor::Page, Some(number), Payload::AntibotDetected(change));
        }
    }
}
