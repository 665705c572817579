//! Adds the evidence to a step: the rows around its target, its effect, and which of the texts that were typed or
//! chosen so far the page shows afterwards. It also records the elements from which the user copies.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, PageState, Payload, REDACTED,
    drive::PageView,
    evidence::{Effect, Message, Row},
    payload::Copied,
};

use super::{
    DocumentId, Recorder,
    documents::MessageContext,
    targets::ResolvedTarget,
    timeline::{OpenStep, StepAction},
};
use crate::{
    capture::{Capture, NodeId},
    rows,
    sensor::InputSnapshot,
    view::{effect_between, has_piece, text_of},
};

/// The recorder is persisted after each input, so these limits are small.
const MAX_WATCHED: usize = 40;
const MAX_WATCHED_CHARS: usize = 200;
const MAX_CELLS_WATCHED: usize = 8;

/// The texts that the recording has typed or chosen, by which a later run can tell what became of its own.
#[derive(Default, Serialize, Deserialize)]
pub struct Watch {
    /// Each text, and whether it is a row's.
    texts: VecDeque<(String, bool)>,
    /// The document, the messages and the shown texts after the last step.
    #[serde(skip)]
    last_after: Option<(DocumentId, Vec<Message>, Vec<String>)>,
    #[serde(skip)]
    last_page: Option<Box<PageState>>,
}

impl Watch {
    pub fn take_last_page(&mut self) -> Option<Box<PageState>> {
        self.last_page.take()
    }

    fn add_texts_of(&mut self, step: &OpenStep) {
        let cells = step.before.rows.iter().flat_map(|row| &row.cells).filter(|cell| !cell.others.contains(&cell.text));
        let entered = match &step.action {
            StepAction::Type(typing) => Some(&typing.value),
            StepAction::Select(select) => Some(&select.text),
            _ => None,
        };
        let is_usable = |text: &str| (1..MAX_WATCHED_CHARS).contains(&text.chars().count()) && !text.contains(REDACTED);
        let cells = cells.map(|cell| (&cell.text, true)).take(MAX_CELLS_WATCHED);
        for (text, is_row) in cells.chain(entered.map(|text| (text, false))).filter(|(text, _)| is_usable(text)) {
            let was_row = self.texts.iter().any(|(known, is_row)| known == text && *is_row);
            self.texts.retain(|(known, _)| known != text);
            self.texts.push_back((text.clone(), is_row || was_row));
        }
        self.texts.drain(..self.texts.len().saturating_sub(MAX_WATCHED));
    }

    /// Adds to the page's state which of the texts its view has.
    fn look_at(&self, mut page: PageState, view: Option<&PageView>) -> PageState {
        for ((text, is_row), view) in self.texts.iter().filter_map(|watched| Some((watched, view?))) {
            if has_piece(view, text) {
                page.shown.push(text.clone());
            } else if *is_row && !view.is_partial && !view.lines.is_empty() {
                page.unshown.push(text.clone());
            }
        }
        page
    }
}

impl Recorder {
    /// For a label, the rows are described from its `control`.
    pub(super) fn rows_around(
        &self,
        at: MessageContext,
        excerpt: &mut Capture,
        control: Option<NodeId>,
        node: NodeId,
    ) -> Vec<Row> {
        self.scrub_capture(at, excerpt);
        let is_box = |control: &NodeId| excerpt.checked(*control).is_some();
        let mut rows = rows::around(excerpt, control.filter(is_box).unwrap_or(node));
        for row in &mut rows {
            // A cell may be a secret only because of the cell before it, as in "PIN" and "4711".
            for (at, counterpart) in row.counterparts.iter_mut().enumerate() {
                let texts = row.cells.iter().filter_map(|cell| cell.others.get(at).map(String::as_str));
                let whole = self.redactor().text(&texts.collect::<Vec<_>>().join(" "));
                for text in row.cells.iter_mut().filter_map(|cell| cell.others.get_mut(at)) {
                    if !whole.contains(&*text) {
                        counterpart.take_if(|name| name.contains(&*text));
                        *text = REDACTED.into();
                    }
                }
            }
            let cells = row.cells.iter().map(|cell| cell.text.as_str());
            let whole = self.redactor().text(&cells.collect::<Vec<_>>().join(" "));
            row.cells.retain(|cell| whole.contains(&cell.text));
        }
        rows
    }

    /// The state that a step has left, given the state and the view of the page that now shows its outcome.
    pub(super) fn state_after(
        &mut self,
        step: &OpenStep,
        at: MessageContext,
        page: &PageState,
        view: Option<&PageView>,
    ) -> PageState {
        // A page may show text that it derives from a secret, which no search for the secret would find.
        let is_on_secret = step.target.selector == REDACTED
            || self
                .documents
                .get(&step.document)
                .is_some_and(|document| document.secret_fields.contains_key(&step.node))
            || matches!(&step.action, StepAction::Type(typing) if typing.redacted);
        if is_on_secret {
            return page.clone();
        }
        self.watch.add_texts_of(step);
        let views = step.baseline.as_deref().zip(view).filter(|_| step.document == at.document);
        let effect = views.map(|(before, after)| {
            let mut effect = effect_between(before, after);
            for (lines, view) in [(&mut effect.appeared, after), (&mut effect.went, before)] {
                lines.retain(|line| !self.is_captioned_as_secret(line, view));
                lines.iter_mut().for_each(|line| *line = self.redactor().shown(line, at.document, at.ts));
            }
            Box::new(effect)
        });
        let effect = effect.filter(|effect| **effect != Effect::default());
        let after = self.watch.look_at(PageState { effect, ..page.clone() }, view);
        self.watch.last_after = Some((at.document.to_owned(), after.messages.clone(), after.shown.clone()));
        after
    }

    /// Records where the user has copied from. Nothing is recorded of a secret, not even its place.
    pub(super) fn copied(&mut self, at: MessageContext, mut spot: InputSnapshot) {
        let ResolvedTarget { node, target, page, view, .. } = self.resolve_target(at, &mut spot, Capture::subject);
        let Some(view) = view.filter(|_| !at.is_secret && !self.is_concealed(at.document, node)) else { return };
        let shown = target.text.as_ref().unwrap_or(&target.name);
        let lines: Vec<_> = view.lines.iter().map(|line| text_of(line)).collect();
        let mut places = (0..lines.len()).filter(|place| !shown.is_empty() && lines[*place].ends_with(shown));
        let place = places.next();
        let around =
            place.map(|place| lines[place - usize::from(place > 0 && lines[place] == *shown)..=place].join("\n"));
        let is_secret = |text: &String| {
            text.contains(REDACTED) || self.redactor().text(&text.replace('\n', " ")).contains(REDACTED)
        };
        if [Some(shown), around.as_ref()].into_iter().flatten().any(is_secret) {
            return;
        }
        let around = around.filter(|around| places.next().is_none() && around.chars().count() <= MAX_WATCHED_CHARS);
        self.join(at.tab, at.ts);
        self.switch_to(at.tab, at.ts);
        if let Some(tab) = self.tabs.get(&at.tab).and_then(|tab| tab.number) {
            let copy = Copied {
                target,
                around,
                before: PageState {
                    value: spot.capture.get(node).and_then(|field| field.node().value.clone()),
                    ..page
                },
            };
            self.timeline.add_event(at.ts, Actor::Human, Some(tab), Payload::Copy(Box::new(copy)));
        }
    }

    /// Whether the line is a secret only because of the line before it.
    fn is_captioned_as_secret(&self, line: &str, view: &PageView) -> bool {
        let caption = view.lines.windows(2).find(|pair| text_of(&pair[1]) == line).map(|pair| text_of(&pair[0]));
        let redact = |text: &str| self.redactor().text(text);
        caption.is_some_and(|caption| !redact(&format!("{caption} {line}")).ends_with(&redact(line)))
    }

    /// Keeps the page as it is at Stop, if the outcome of the last step has come only after that step had settled.
    pub(super) fn note_last_page(&mut self, at: MessageContext, page: PageState, view: Option<&PageView>) {
        let Some((document, messages, shown_before)) = &self.watch.last_after else { return };
        let tab = self.current.and_then(|tab| self.tabs.get(&tab));
        let is_current = match self.documents.get(document).is_some_and(|document| document.connected) {
            true => document == at.document,
            false => tab.is_some_and(|tab| tab.document.as_deref() == Some(at.document)),
        };
        let page = self.watch.look_at(page, view);
        if is_current
            && !self.is_in_ungranted_origin(at.document)
            && (*messages != page.messages || *shown_before != page.shown)
        {
            self.watch.last_page = Some(Box::new(page));
        }
    }
}
