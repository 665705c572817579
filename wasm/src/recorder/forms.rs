//! Boxes, lists, files and submissions. Each is one step that states its outcome, in place of the clicks behind it.

use tabtrace_schema::{
    Actor, REDACTED,
    payload::{Check, Choice, Select, Submit, Upload},
};

use super::{Recorder, documents::At, pointer::MENU_GAP_PX, timeline::Action};
use crate::{
    capture::Capture,
    sensor::{self, Prompt, Spot},
};

/// A page may validate a form, or fetch a token, between the person's click and the submission or the file dialog.
const GESTURE_MS: i64 = 2000;

/// A widget sets its field this soon after the press or key that it answers.
const WIDGET_MS: i64 = 500;

impl Prompt {
    /// Whether the person used the field's own widget, as opposed to something that has an effect on the field.
    pub(super) fn is_by_widget(self) -> bool {
        self.ms < WIDGET_MS && (self.on_stand_in || self.popup_gap.is_some_and(|gap| gap <= MENU_GAP_PX))
    }
}

fn actor_of(is_trusted: bool) -> Actor {
    if is_trusted { Actor::Human } else { Actor::Page }
}

impl Recorder {
    pub(super) fn checked(&mut self, at: At, mut spot: Spot, checked: bool, trusted: bool) {
        let trusted = trusted || self.is_clients_script(at);
        let mut located = self.locate(at, &mut spot, Capture::subject);
        located.page.checked = Some(!checked);
        let check = Action::Check(Check { checked });
        let last = self.timeline.recent(Actor::Human, 0, at.document).filter(|_| trusted);
        let led_here = last.filter(|step| match &step.action {
            Action::Click(_) => step.node == located.node || step.control == Some(located.node),
            Action::Key(key) => key.key.starts_with("Arrow") && step.target.role == "radio",
            _ => false,
        });
        match led_here {
            Some(step) => {
                (step.node, step.control, step.target, step.action) = (located.node, None, located.target, check);
                (step.before.checked, step.before.options) = (located.page.checked, located.page.options);
                step.reopen(at.ts);
            }
            None => drop(self.add_step(at, actor_of(trusted), located, check)),
        }
    }

    pub(super) fn selected(&mut self, at: At, mut select: sensor::Select) {
        let redacted = self.classify(at, &select.field).is_some();
        let mut located = self.locate(at, &mut select.spot, Capture::subject);
        if redacted {
            select.chosen = vec![Choice { value: REDACTED.into(), text: REDACTED.into() }];
            located.page.options.clear();
        }
        let Choice { value, text } = select.chosen.first().cloned().unwrap_or_default();
        let action = Action::Select(Select { value, text, redacted, chosen: select.multiple.then_some(select.chosen) });
        let is_clients = !select.answer && self.is_clients_script(at);
        let actor = actor_of(select.trusted || is_clients || select.prompt.is_some_and(Prompt::is_by_widget));
        // Arrow keys and type-ahead pass through other options on their way.
        match self.timeline.recent(actor, 0, at.document) {
            Some(step) if matches!(step.action, Action::Select(_)) && step.runs_on(located.node, at.ts) => {
                step.action = action;
                step.reopen(at.ts);
            }
            _ => drop(self.add_step(at, actor, located, action)),
        }
    }

    /// The click that opened the dialog becomes part of the upload. If the dialog is cancelled, nothing happened.
    pub(super) fn file_dialog_opened(&mut self, at: At) {
        let last = self.timeline.recent(Actor::Human, 0, at.document);
        if last.is_some_and(|step| matches!(step.action, Action::Click(_)) && at.ts - step.touched < GESTURE_MS) {
            self.document(at.document).file_opener = self.withdraw(at).map(|step| step.target);
        }
    }

    pub(super) fn uploaded(&mut self, at: At, mut spot: Spot, mut files: Vec<String>, dropped: bool) {
        let located = self.locate(at, &mut spot, Capture::subject);
        let opener = self.document(at.document).file_opener.take();
        let opened_by = opener.filter(|opener| !dropped && opener.selector != located.target.selector).map(Box::new);
        if at.is_secret {
            files.fill(REDACTED.into());
        }
        self.add_step(at, Actor::Human, located, Action::Upload(Upload { files, opened_by, dropped }));
    }

    pub(super) fn submitted(&mut self, at: At, mut spot: Spot, submitter: Option<Capture>, gesture_ms: Option<i64>) {
        let mut located = self.locate(at, &mut spot, Capture::subject);
        (located.target.text, located.target.context, located.target.item) = (None, None, None);
        let text =
            submitter.map(|mut button| self.describe(at, &mut button, Capture::subject).1.name).unwrap_or_default();
        let actor = actor_of(gesture_ms.is_some_and(|ms| ms < GESTURE_MS) || self.is_clients_script(at));
        self.add_step(at, actor, located, Action::Submit(Submit { text }));
    }
}
