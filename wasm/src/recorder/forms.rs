//! Checkboxes, selects, uploads and submissions. Each is one step that states its outcome, and replaces the clicks that
//! led to it.

use tabtrace_schema::{
    Actor, REDACTED,
    payload::{Check, Choice, Select, Submit, Upload},
};

use super::{Recorder, documents::MessageContext, timeline::StepAction};
use crate::{
    capture::Capture,
    sensor::{self, InputSnapshot, LastGesture},
};

/// A page may validate a form, or fetch a token, between the user's click and the submission or the file dialog.
const GESTURE_MS: i64 = 2000;

fn actor_of(is_trusted: bool) -> Actor {
    if is_trusted { Actor::Human } else { Actor::Page }
}

impl Recorder {
    pub(super) fn checked(&mut self, at: MessageContext, mut spot: InputSnapshot, checked: bool, trusted: bool) {
        let trusted = trusted || self.is_in_client_script(at);
        let mut resolved = self.resolve_target(at, &mut spot, Capture::subject);
        resolved.page.checked = Some(!checked);
        let last = self.timeline.recent(Actor::Human, 0, at.document).filter(|_| trusted);
        let led_here = last.filter(|step| match &step.action {
            StepAction::Click(_) => step.node == resolved.node || step.control == Some(resolved.node),
            StepAction::Key(key) => key.key.starts_with("Arrow") && step.target.role == "radio",
            _ => false,
        });
        match led_here {
            Some(step) => {
                // The target is kept as it was at the press, since a page may word a ticked box differently.
                if step.node != resolved.node {
                    step.target = step.control_target.take().map_or(resolved.target, |control| *control);
                }
                if matches!(step.action, StepAction::Key(_)) {
                    step.before.rows = resolved.page.rows;
                }
                step.node = resolved.node;
                step.control = None;
                step.action = StepAction::Check(Check { checked, modifiers: step.action.modifiers() });
                step.before.checked = resolved.page.checked;
                step.before.options = resolved.page.options;
                step.reopen(at.ts);
            }
            None => {
                self.add_step(
                    at,
                    actor_of(trusted),
                    resolved,
                    StepAction::Check(Check { checked, modifiers: Vec::new() }),
                );
            }
        }
    }

    pub(super) fn selected(&mut self, at: MessageContext, mut select: sensor::Select) {
        let redacted = self.classify(at, &select.field).is_some();
        let mut resolved = self.resolve_target(at, &mut select.spot, Capture::subject);
        if redacted {
            select.chosen = vec![Choice { value: REDACTED.into(), text: REDACTED.into() }];
            resolved.page.options.clear();
        }
        let Choice { value, text } = select.chosen.first().cloned().unwrap_or_default();
        let action =
            StepAction::Select(Select { value, text, redacted, chosen: select.multiple.then_some(select.chosen) });
        let is_by_client = !select.is_nested && self.is_in_client_script(at);
        let actor =
            actor_of(select.trusted || is_by_client || select.last_gesture.is_some_and(LastGesture::is_by_widget));
        // Arrow keys and type-ahead pass through other options on their way.
        match self.timeline.recent(actor, 0, at.document) {
            Some(step)
                if matches!(step.action, StepAction::Select(_)) && step.is_continued_by(resolved.node, at.ts) =>
            {
                step.action = action;
                step.reopen(at.ts);
            }
            _ => {
                self.add_step(at, actor, resolved, action);
            }
        }
    }

    /// The click that opened the dialog becomes part of the upload. If the dialog is cancelled, no step is recorded.
    pub(super) fn file_dialog_opened(&mut self, at: MessageContext) {
        let last = self.timeline.recent(Actor::Human, 0, at.document);
        if last.is_some_and(|step| matches!(step.action, StepAction::Click(_)) && at.ts - step.last_input < GESTURE_MS)
        {
            self.document(at.document).file_opener = self.withdraw(at).map(|step| step.target);
        }
    }

    pub(super) fn uploaded(
        &mut self,
        at: MessageContext,
        mut spot: InputSnapshot,
        mut files: Vec<String>,
        dropped: bool,
    ) {
        let resolved = self.resolve_target(at, &mut spot, Capture::subject);
        let opener = self.document(at.document).file_opener.take();
        let opened_by = opener.filter(|opener| !dropped && opener.selector != resolved.target.selector).map(Box::new);
        if at.is_secret {
            files.fill(REDACTED.into());
        }
        self.add_step(at, Actor::Human, resolved, StepAction::Upload(Upload { files, opened_by, dropped }));
    }

    pub(super) fn submitted(
        &mut self,
        at: MessageContext,
        mut spot: InputSnapshot,
        submitter: Option<Capture>,
        gesture_ms: Option<i64>,
    ) {
        spot.excerpt = None;
        let mut resolved = self.resolve_target(at, &mut spot, Capture::subject);
        resolved.target.text = None;
        resolved.target.context = None;
        resolved.target.item = None;
        let text =
            submitter.map(|mut button| self.describe(at, &mut button, Capture::subject).1.name).unwrap_or_default();
        let actor = actor_of(gesture_ms.is_some_and(|ms| ms < GESTURE_MS) || self.is_in_client_script(at));
        self.add_step(at, actor, resolved, StepAction::Submit(Submit { text }));
    }
}
