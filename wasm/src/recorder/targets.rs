//! Builds a step's target and page state from a sensor's snapshot, after redacting that.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Actor, FrameRef, PageState, REDACTED, Target, drive::PageView};

use super::{
    Recorder,
    commands::ID_PREFIX,
    documents::{ChildFrame, Document, MessageContext},
    pictures::{StepScreenshots, TargetBox},
    timeline::{OpenStep, Phase, QUIET_MS, StepAction},
};
use crate::{
    aria,
    capture::{Capture, NodeId},
    sensor::{Frame, InputSnapshot, MAX_PAGE_STATE_TEXTS, Outcome, Page, Text},
    target,
};

/// On a secret site, only these roles keep their names, which say what a control is for and not what the account holds.
const NAMED_ON_SECRET_SITES: &[&str] = &["button", "textbox", "searchbox", "spinbutton", "slider", "switch"];

const CHOICES: &[&str] = &["radio", "checkbox", "switch", "option", "menuitemradio", "menuitemcheckbox"];

/// An element that is described and redacted, ready to be the target of a step.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResolvedTarget {
    pub node: NodeId,
    pub control: Option<NodeId>,
    pub target: Target,
    pub page: PageState,
    pub place: Option<TargetBox>,
    /// What became of the target of the previous input.
    #[serde(skip)]
    pub outcome: Outcome,
    /// What the page showed. None where nothing of it may be recorded.
    #[serde(skip)]
    pub view: Option<Arc<PageView>>,
    /// The states of this target, where `view` has those of the previous one.
    #[serde(skip)]
    pub state: BTreeMap<String, bool>,
}

impl ResolvedTarget {
    /// The view from which the effect of a step on this target is measured.
    pub fn baseline(&self) -> Option<Arc<PageView>> {
        self.view.as_ref().map(|view| Arc::new(PageView { state: Some(self.state.clone()), ..(**view).clone() }))
    }
}

impl Recorder {
    /// `pick` chooses the element that the step is about, as `Capture::subject` and `target::acted_on` do.
    pub(super) fn resolve_target(
        &self,
        at: MessageContext,
        spot: &mut InputSnapshot,
        pick: impl Fn(&Capture) -> NodeId,
    ) -> ResolvedTarget {
        let (node, mut target) = self.describe(at, &mut spot.capture, pick);
        target.frames = self.frames_around(at, &spot.path);
        let options = if at.is_secret { Vec::new() } else { target::options(&spot.capture, node) };
        let (page, view) = self.page_state(at, &spot.page);
        let mut page = PageState { options, checked: spot.capture.checked(node), ..page };
        let (mut place, control) =
            (TargetBox::of(&spot.capture, node, spot.page.scroll), spot.capture.control_of(node));
        if is_listed_choice(&spot.capture, node) {
            target = without_identity(target);
            place = None;
        } else if !at.is_secret && !self.is_on_secret(at, &spot.capture, node) {
            page.rows =
                spot.excerpt.as_mut().map(|excerpt| self.rows_around(at, excerpt, control, node)).unwrap_or_default();
        }
        let (outcome, state) = (spot.page.outcome.clone(), spot.state.clone());
        ResolvedTarget { node, control, target, page, place, outcome, view, state }
    }

    /// Whether the element's content has to be redacted. A keypad's keys are not secret, only which of them are
    /// pressed.
    pub fn is_concealed(&self, document: &str, node: NodeId) -> bool {
        self.documents.get(document).is_some_and(|Document { secret_fields, field_memory, .. }| {
            (secret_fields.contains_key(&node) && !field_memory.keypads.contains_key(&node))
                || field_memory.edited_in_pause.contains(&node)
        })
    }

    /// Whether the element is, or is in, a secret field or keypad.
    fn is_on_secret(&self, at: MessageContext, capture: &Capture, node: NodeId) -> bool {
        let document = self.documents.get(at.document);
        document.is_some_and(|document| capture.line(node).iter().any(|id| document.secret_fields.contains_key(id)))
    }

    /// Redacts a capture for the trace.
    pub(super) fn scrub_capture(&self, at: MessageContext, capture: &mut Capture) {
        let redactor = self.redactor();
        capture.conceal(
            |node| self.is_concealed(at.document, node),
            |text, is_read| if is_read { redactor.shown(text, at.document, at.ts) } else { redactor.text(text) },
        );
    }

    pub(super) fn describe(
        &self,
        at: MessageContext,
        capture: &mut Capture,
        pick: impl Fn(&Capture) -> NodeId,
    ) -> (NodeId, Target) {
        let document = self.documents.get(at.document);
        let is_secret = |node| document.is_some_and(|document| document.secret_fields.contains_key(&node));
        let is_keypad = |node| document.is_some_and(|document| document.field_memory.keypads.contains_key(&node));
        self.scrub_capture(at, capture);
        let node = pick(capture);
        let mut target = target::describe(capture, node);
        // Beside a secret field, a page may show text derived from the value, which no search for the value would find.
        if is_secret(node) {
            target.text = None;
            target.context = None;
            target.item = None;
        } else if capture.line(node).into_iter().any(is_keypad) {
            target.context = None;
            target.item = None;
        }
        (node, if at.is_secret { without_page_text(target) } else { target })
    }

    /// Text is redacted here as well as on release, because a half-typed secret that it shows is known only at this
    /// time.
    pub(super) fn page_state(&self, at: MessageContext, page: &Page) -> (PageState, Option<Arc<PageView>>) {
        let texts = |texts: &[Text], document: &str| {
            let shown = |Text { text, listed }: &Text| match at.is_secret || *listed {
                true => REDACTED.into(),
                false => {
                    let text = self.redactor().shown(text, document, at.ts);
                    text.split_whitespace().collect::<Vec<_>>().join(" ")
                }
            };
            let mut texts: Vec<String> = texts.iter().take(MAX_PAGE_STATE_TEXTS).map(shown).collect();
            texts.dedup();
            texts
        };
        let is_main = self.documents.get(at.document).is_none_or(|document| document.source.frame == 0);
        let tab = self.tabs.get(&at.tab).filter(|_| !is_main);
        let (url, title) = tab.map_or((&page.url, &page.title), |tab| (&tab.url, &tab.title));
        let title = self.redactor().shown(title, at.document, at.ts);
        let title = if is_main && at.is_secret { REDACTED.into() } else { self.page_text(url, title) };
        let view = page.view.as_ref().filter(|_| !at.is_secret);
        let view = view.and_then(|view| {
            let lines = match view.lines_from {
                Some(n) => self.documents.get(at.document)?.lines_posted_in(n)?,
                None => &view.lines,
            };
            Some(Arc::new(view.read_with(lines, |text| self.redactor().shown(text, "", at.ts))))
        });
        let state = PageState {
            url: url.clone(),
            title,
            headings: texts(&page.headings, at.document),
            // An alert may be about a form on the previous page, so it is not redacted as this document's text.
            alerts: texts(&page.alerts, ""),
            messages: view.iter().flat_map(|view| view.messages.clone()).collect(),
            ..PageState::default()
        };
        (state, view)
    }

    /// Returns `text`, or the redaction marker if `url` is on a secret site.
    pub(super) fn page_text(&self, url: &str, text: String) -> String {
        if self.rules.is_secret_site(url) { REDACTED.into() } else { text }
    }

    pub(super) fn note_frames(&mut self, at: MessageContext, frames: Vec<Frame>) {
        let describe = |mut frame: Frame| {
            let (_, Target { name, selector, shadow_hosts, .. }) =
                self.describe(at, &mut frame.capture, Capture::subject);
            ChildFrame {
                index: frame.index,
                element: FrameRef { url: frame.src, name, selector: Some(selector), shadow_hosts },
            }
        };
        self.document(at.document).frames = frames.into_iter().map(describe).collect();
    }

    /// A frame knows its index among its parent's frames, and the parent has reported the element at that index.
    pub(super) fn frames_around(&self, at: MessageContext, path: &[i32]) -> Vec<FrameRef> {
        let frames = self.document_and_ancestors(at.document).take_while(|document| document.source.frame != 0);
        let mut refs: Vec<FrameRef> = (frames.zip(path.iter().rev()))
            .map(|(document, &index)| {
                let url = &document.source.url;
                let parent = document.source.parent.as_ref().and_then(|parent| self.documents.get(parent));
                let placed: Vec<_> =
                    parent.iter().flat_map(|p| &p.frames).filter(|frame| frame.index == index).collect();
                // Frames in shadow trees all have the index -1, and are told apart by their URL.
                let found = placed.iter().find(|frame| placed.len() == 1 || frame.element.url == *url);
                FrameRef { url: url.clone(), ..found.map(|frame| frame.element.clone()).unwrap_or_default() }
            })
            .collect();
        refs.reverse();
        refs
    }

    /// The frames around a document, given its frame's index in each document above it.
    pub fn frames_of(&self, document: &str, path: &[i32], now: i64) -> Vec<FrameRef> {
        let at = self.tab_of(document).map(|tab| MessageContext { document, tab, ts: now, is_secret: false });
        at.map(|at| self.frames_around(at, path)).unwrap_or_default()
    }

    /// Opens a step. A step by the user also adds its tab to the recording, and ends the steps before it.
    pub(super) fn add_step(
        &mut self,
        at: MessageContext,
        actor: Actor,
        resolved: ResolvedTarget,
        action: StepAction,
    ) -> Option<&mut OpenStep> {
        let is_gesture = actor == Actor::Human && !matches!(action, StepAction::Submit(_));
        // A client's step is built like the user's. Its id's prefix gives it the client as actor when it is released.
        let client_step_id =
            (actor == Actor::Human && self.is_by_client(at, &action)).then(|| self.timeline.new_id(ID_PREFIX));
        if is_gesture {
            self.join(at.tab, at.ts);
            match client_step_id {
                None => self.switch_to(at.tab, at.ts),
                Some(_) if self.is_scoped => self.current = Some(at.tab),
                Some(_) => {}
            }
            self.settle_before(at, &resolved);
        }
        let tab = self.tabs.get_mut(&at.tab).filter(|tab| tab.number.is_some())?;
        let cause = tab.cause_of(at.ts).filter(|_| !is_gesture);
        let baseline = resolved.baseline().filter(|_| is_gesture);
        let ResolvedTarget { node, control, target, page: before, place, .. } = resolved;
        let is_typing = matches!(action, StepAction::Type(_));
        let document = at.document.to_owned();
        let last_input = at.ts;
        let due = at.ts + QUIET_MS;
        let step = OpenStep {
            tab: at.tab,
            document,
            node,
            control,
            target,
            action,
            before,
            baseline,
            control_target: None,
            after: None,
            phase: Phase::Open,
            last_input,
            due,
            screenshots: StepScreenshots::new(place, at.ts),
            command: None,
        };
        let entry = self.timeline.add_step(at.ts, actor, tab.number, step);
        entry.cause = cause;
        entry.id = client_step_id.unwrap_or_else(|| entry.id.clone());
        if actor == Actor::Human {
            tab.last_step = Some((entry.id.clone(), at.ts));
            tab.causes.add_step(entry.id.clone(), at.ts, is_typing);
        }
        self.timeline.recent(actor, 0, at.document)
    }

    /// Makes the user's latest step, which may have replaced another, the cause of what follows.
    pub(super) fn make_latest_step_the_cause(&mut self, at: MessageContext) {
        let id = self.timeline.latest_step_id();
        let tab = self.tabs.entry(at.tab).or_default();
        tab.last_step = id.map(|id| (id.to_owned(), at.ts));
        if let Some(id) = id {
            tab.causes.prolong(id, at.ts);
        }
    }
}

/// Whether the element is, is in or labels one of the choices inside a listed element.
fn is_listed_choice(capture: &Capture, node: NodeId) -> bool {
    let elements = capture.line(node).into_iter().chain(capture.control_of(node)).filter_map(|id| capture.get(id));
    elements.into_iter().any(|element| {
        element.node().listed && (CHOICES.contains(&aria::role_of(element)) || element.has("aria-pressed"))
    })
}

/// Strips the target of a listed choice. Its id, its position among its siblings or its box would reveal the choice.
fn without_identity(target: Target) -> Target {
    let Target { role, tag, frames, mut attributes, .. } = target;
    attributes.retain(|name, _| name == "type");
    Target { role, tag, frames, attributes, name: REDACTED.into(), selector: REDACTED.into(), ..Target::default() }
}

fn without_page_text(target: Target) -> Target {
    let is_named = NAMED_ON_SECRET_SITES.contains(&target.role.as_str()) || target.name.is_empty();
    let name = if is_named { target.name } else { REDACTED.into() };
    let attributes = target.attributes.into_iter().filter(|(name, _)| matches!(name.as_str(), "type" | "name"));
    // A selector that quotes an attribute's value would reveal the page's content.
    let selector = if target.selector.contains("href") || (!is_named && target.selector.contains('"')) {
        REDACTED.into()
    } else {
        target.selector
    };
    let attributes = attributes.collect();
    Target { name, selector, text: None, label: None, context: None, item: None, attributes, ..target }
}
