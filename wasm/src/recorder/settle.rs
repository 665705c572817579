//! Waits for the page to settle after a step, and records the state that the step left.

use tabtrace_schema::{PageState, payload::Check};

use super::{
    DocumentId, Recorder, TabId,
    documents::MessageContext,
    targets::ResolvedTarget,
    timeline::{DOUBLE_CLICK_MS, OpenStep, Phase, StepAction},
};
use crate::sensor::{Order, Outcome, State, Toggle};

/// A page has settled when its DOM has not changed for this long.
const SETTLED_MS: i64 = 150;
/// A page that never settles is taken as it is after this time, counted from the step or from the page that it led to.
const MAX_SETTLING_MS: i64 = 2000;
/// The longest wait for a page to load, or to answer.
const LONGEST_MS: i64 = 10_000;
/// The longest wait for a pressed button, in case its release is never reported.
const LONGEST_PRESS_MS: i64 = 300_000;

impl Recorder {
    /// Whether anything waits for time to pass, so that `tick` needs calling.
    pub fn is_waiting(&self) -> bool {
        self.timeline.len() > 0 || !self.held.is_empty() || self.stopping.is_some() || self.late.is_waiting()
    }

    /// The time at which `tick` needs calling. That is `poll` while it waits for anything but the end of a pause in the
    /// user's input.
    pub fn next_tick(&self, poll: i64) -> Option<i64> {
        let has_only_steps = self.held.is_empty()
            && self.stopping.is_none()
            && !self.late.is_waiting()
            && self.has_read_first_page
            && self.timeline.steps().count() == self.timeline.len();
        let due_of = |step: &OpenStep| match step.phase {
            _ if self.takes_screenshots() && step.screenshots.before.is_none() => poll,
            Phase::Done if step.command.is_some() => poll,
            Phase::Done => poll.max(step.last_input + DOUBLE_CLICK_MS),
            _ => poll.max(step.due),
        };
        match has_only_steps {
            true => self.timeline.steps().map(due_of).min(),
            false => self.is_waiting().then_some(poll),
        }
    }

    pub fn tick(&mut self, now: i64) {
        self.settle(now);
        if self.stopping.as_ref().is_some_and(|stopping| stopping.awaited.is_empty()) {
            self.conclude_all(now);
        }
        self.review_held(now);
        self.review_new_secrets(now, false);
    }

    fn settle(&mut self, now: i64) {
        let mut asked = Vec::new();
        let mut timeline = std::mem::take(&mut self.timeline);
        // A step from the future means that the clock was set back.
        for step in timeline.steps_mut().filter(|step| now >= step.due || now < step.last_input) {
            let is_overdue = !(0..LONGEST_MS).contains(&(now - step.last_input));
            let is_gone = self.outcome_document(step).is_none_or(|outcome_document| outcome_document != step.document);
            match step.phase {
                Phase::Done => continue,
                Phase::Pressed(_) if (0..LONGEST_PRESS_MS).contains(&(now - step.last_input)) && !is_gone => continue,
                Phase::Composing if !is_gone => continue,
                Phase::Settling(_) => {}
                _ => {
                    step.phase = Phase::Settling(now);
                    if is_overdue {
                        step.last_input = now;
                    }
                }
            }
            let tab = self.tabs.get(&step.tab);
            let is_leaving = tab.is_some_and(|tab| tab.pending_navigation.is_some());
            // A page with a connected sensor is waited for, as it may only be slow.
            let has_no_sensor =
                !is_leaving && self.outcome_document(step).is_none() && self.is_settling_overdue(step, now);
            if has_no_sensor || !(0..LONGEST_MS).contains(&(now - step.last_input)) {
                self.conclude(step, now);
            } else if !is_leaving {
                asked.extend(self.outcome_document(step));
                step.due = now + SETTLED_MS;
            }
        }
        self.timeline = timeline;
        asked.dedup();
        self.orders.extend(asked.into_iter().map(|document| (document, Order::Probe { asked: now })));
    }

    fn is_settling_overdue(&self, step: &OpenStep, ts: i64) -> bool {
        ts - self.tabs.get(&step.tab).map_or(0, |tab| tab.committed).max(step.last_input) >= MAX_SETTLING_MS
    }

    /// The document that shows the step's outcome: the step's own while that exists, and otherwise the tab's main one.
    fn outcome_document(&self, step: &OpenStep) -> Option<DocumentId> {
        let main = self.tabs.get(&step.tab)?.document.as_ref();
        let is_shown = |id: &&DocumentId| {
            !self.is_in_ungranted_origin(id)
                && self
                    .documents
                    .get(*id)
                    .is_some_and(|document| document.connected && (document.source.frame != 0 || main == Some(id)))
        };
        Some(&step.document).filter(is_shown).or(main.filter(is_shown)).cloned()
    }

    /// Ends the wait with what is known: the page's last answer, or else the tab's address and title.
    fn conclude(&self, step: &mut OpenStep, now: i64) {
        step.phase = Phase::Done;
        step.screenshots.end(now, true);
        let tab = self.recorded(step.tab).filter(|_| self.pause_reason().is_none());
        if step.after.as_ref().is_none_or(|after| tab.is_some_and(|tab| tab.url != after.url)) {
            let state = |url: &String, title| PageState {
                title: self.page_text(url, title),
                url: url.clone(),
                ..PageState::default()
            };
            step.after = tab.map(|tab| state(&tab.url, tab.title.clone()));
        }
    }

    pub(super) fn state_arrived(&mut self, at: MessageContext, state: State) {
        if let Some(stopping) = self.stopping.as_mut().filter(|stopping| state.asked >= stopping.since) {
            stopping.awaited.remove(at.document);
        }
        self.has_read_first_page = true;
        self.flushed(at, state.asked);
        let (page, view) = self.page_state(at, &state.page);
        let has_arrived = !state.loading && self.tab(at.tab).pending_navigation.is_none();
        let is_stopping = self.stopping.is_some();
        let is_paused = self.pause_reason().is_some();
        let mut timeline = std::mem::take(&mut self.timeline);
        for step in timeline.steps_mut() {
            if self.outcome_document(step).is_none_or(|outcome_document| outcome_document != at.document) {
                continue;
            }
            let was_asked = matches!(step.phase, Phase::Settling(since) if since <= state.asked);
            if was_asked || (is_stopping && step.phase != Phase::Done) {
                let after = self.state_after(step, at, &page, view.as_deref());
                step.note_after(at, after, &state.page.outcome, true);
                let has_settled =
                    has_arrived && (state.quiet_ms >= SETTLED_MS || self.is_settling_overdue(step, at.ts));
                step.phase = if has_settled || is_paused { Phase::Done } else { step.phase };
            }
        }
        self.timeline = timeline;
        if (self.answers_save(at.document, state.asked) || is_stopping) && !is_paused {
            self.note_last_page(at, page, view.as_deref());
        }
    }

    /// Ends the open steps. The page as the next step finds it is the state that they left.
    pub(super) fn settle_before(&mut self, at: MessageContext, next: &ResolvedTarget) {
        let page = PageState { options: Vec::new(), rows: Vec::new(), ..next.page.clone() };
        let mut timeline = std::mem::take(&mut self.timeline);
        for step in timeline.steps_mut().filter(|step| step.phase != Phase::Done) {
            let is_same_view = step.tab == at.tab && (step.document == at.document || step.before.url != page.url);
            if is_same_view {
                let after = self.state_after(step, at, &page, next.view.as_deref());
                step.note_after(at, after, &next.outcome, false);
                step.phase = Phase::Done;
            } else if !matches!(step.phase, Phase::Settling(_)) {
                step.phase = Phase::Open;
                step.due = at.ts;
            }
        }
        self.timeline = timeline;
    }

    pub(super) fn settle_closed(&mut self, tab: TabId) {
        for step in self.timeline.steps_mut().filter(|step| step.tab == tab && step.phase != Phase::Done) {
            step.after = Some(PageState { url: step.before.url.clone(), closed: true, ..PageState::default() });
            step.phase = Phase::Done;
        }
    }

    /// Makes every open step ask for its page's state at once.
    pub(super) fn settle_now(&mut self, now: i64) {
        for step in self.timeline.steps_mut().filter(|step| step.phase != Phase::Done) {
            step.phase = Phase::Open;
            step.due = now;
        }
        self.settle(now);
    }

    /// Ends every wait, for a recording that is over.
    pub(super) fn conclude_all(&mut self, now: i64) {
        let mut timeline = std::mem::take(&mut self.timeline);
        for step in timeline.steps_mut().filter(|step| step.phase != Phase::Done) {
            self.conclude(step, now);
        }
        self.timeline = timeline;
    }
}

impl OpenStep {
    /// Records the state after the step. A custom checkbox or switch fires no `change`, so a click that turns out to
    /// have toggled one becomes a check here.
    fn note_after(&mut self, at: MessageContext, page: PageState, outcome: &Outcome, has_settled: bool) {
        self.after = Some(page);
        self.screenshots.end(at.ts, has_settled);
        self.screenshots.note_unmoved(if self.document == at.document { &outcome.unmoved } else { &[] });
        let flipped = outcome.toggle.filter(|toggle| {
            self.document == at.document && self.node == toggle.node && self.before.checked == Some(!toggle.checked)
        });
        let is_activation = match &self.action {
            StepAction::Click(_) => true,
            StepAction::Key(key) => matches!(key.key.as_str(), "Space" | "Enter"),
            _ => false,
        };
        if let Some(Toggle { checked, .. }) = flipped.filter(|_| is_activation) {
            self.action = StepAction::Check(Check { checked, modifiers: self.action.modifiers() });
        }
    }
}
