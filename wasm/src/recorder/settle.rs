//! Waiting for the page to come to rest after a step, to note the state that the step left.

use tabtrace_schema::{PageState, payload::Check};

use super::{
    DocumentId, Recorder, TabId,
    describe::Located,
    documents::At,
    timeline::{Action, Phase, Step},
};
use crate::sensor::{Order, Outcome, State, Toggle};

/// A page is at rest when nothing in it has changed for this long.
const REST_MS: i64 = 150;
/// One that never rests is taken as it is after this time, counted from the step or from the page that it led to.
const RESTLESS_MS: i64 = 2000;
/// The longest wait for a page to load, or to answer.
const LONGEST_MS: i64 = 10_000;
/// The longest wait for a held button, in case its release is never heard of.
const LONGEST_PRESS_MS: i64 = 300_000;

impl Recorder {
    /// Whether anything waits for time to pass, so that `tick` needs calling.
    pub fn is_waiting(&self) -> bool {
        self.timeline.len() > 0 || !self.held.is_empty() || self.stopping.is_some() || self.late.is_waiting()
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
        for step in timeline.steps_mut().filter(|step| now >= step.due || now < step.touched) {
            let is_overdue = !(0..LONGEST_MS).contains(&(now - step.touched));
            let is_gone = self.witness(step).is_none_or(|witness| witness != step.document);
            match step.phase {
                Phase::Done => continue,
                Phase::Pressed(_) if (0..LONGEST_PRESS_MS).contains(&(now - step.touched)) && !is_gone => continue,
                Phase::Composing if !is_gone => continue,
                Phase::Settling(_) => {}
                _ => (step.phase, step.touched) = (Phase::Settling(now), if is_overdue { now } else { step.touched }),
            }
            let tab = self.tabs.get(&step.tab);
            let is_leaving = tab.is_some_and(|tab| tab.departure.is_some());
            // A page that can answer is waited for, as it may only be slow.
            let is_mute = !is_leaving && self.witness(step).is_none() && self.is_restless(step, now);
            if is_mute || !(0..LONGEST_MS).contains(&(now - step.touched)) {
                self.conclude(step, now);
            } else if !is_leaving {
                asked.extend(self.witness(step));
                step.due = now + REST_MS;
            }
        }
        self.timeline = timeline;
        asked.dedup();
        self.orders.extend(asked.into_iter().map(|document| (document, Order::Probe { asked: now })));
    }

    fn is_restless(&self, step: &Step, ts: i64) -> bool {
        ts - self.tabs.get(&step.tab).map_or(0, |tab| tab.committed).max(step.touched) >= RESTLESS_MS
    }

    /// The document that shows what the step did: its own while that is there, and otherwise the tab's main one.
    fn witness(&self, step: &Step) -> Option<DocumentId> {
        let main = self.tabs.get(&step.tab)?.document.as_ref();
        let is_shown = |id: &&DocumentId| {
            !self.is_beyond_reach(id)
                && self
                    .documents
                    .get(*id)
                    .is_some_and(|document| document.connected && (document.source.frame != 0 || main == Some(id)))
        };
        Some(&step.document).filter(is_shown).or(main.filter(is_shown)).cloned()
    }

    /// Ends the wait with what is known: the page's last answer, or else the tab's address and title.
    fn conclude(&self, step: &mut Step, now: i64) {
        step.phase = Phase::Done;
        step.stills.end(now, true);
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

    pub(super) fn state_arrived(&mut self, at: At, state: State) {
        if let Some(stopping) = self.stopping.as_mut().filter(|stopping| state.asked >= stopping.since) {
            stopping.awaited.remove(at.document);
        }
        self.has_read_first_page = true;
        self.flushed(at, state.asked);
        let page = self.page_state(at, &state.page);
        let has_arrived = !state.loading && self.tab(at.tab).departure.is_none();
        let (is_stopping, is_paused) = (self.stopping.is_some(), self.pause_reason().is_some());
        let mut timeline = std::mem::take(&mut self.timeline);
        for step in timeline.steps_mut().filter(|step| self.witness(step).is_some_and(|witness| witness == at.document))
        {
            let was_asked = matches!(step.phase, Phase::Settling(since) if since <= state.asked);
            if was_asked || (is_stopping && step.phase != Phase::Done) {
                step.note_after(at, &page, state.page.outcome, true);
                let is_at_rest = has_arrived && (state.quiet_ms >= REST_MS || self.is_restless(step, at.ts));
                step.phase = if is_at_rest || is_paused { Phase::Done } else { step.phase };
            }
        }
        self.timeline = timeline;
    }

    /// The page as the person's next step finds it is what the steps before it left.
    pub(super) fn settle_before(&mut self, at: At, next: &Located) {
        let page = PageState { options: Vec::new(), ..next.page.clone() };
        for step in self.timeline.steps_mut().filter(|step| step.phase != Phase::Done) {
            let is_same_view = step.tab == at.tab && (step.document == at.document || step.before.url != page.url);
            if is_same_view {
                step.note_after(at, &page, next.outcome, false);
                step.phase = Phase::Done;
            } else if !matches!(step.phase, Phase::Settling(_)) {
                (step.phase, step.due) = (Phase::Open, at.ts);
            }
        }
    }

    pub(super) fn settle_closed(&mut self, tab: TabId) {
        for step in self.timeline.steps_mut().filter(|step| step.tab == tab && step.phase != Phase::Done) {
            step.after = Some(PageState { url: step.before.url.clone(), closed: true, ..PageState::default() });
            step.phase = Phase::Done;
        }
    }

    /// Has every open step ask for its page's state at once.
    pub(super) fn hurry(&mut self, now: i64) {
        for step in self.timeline.steps_mut().filter(|step| step.phase != Phase::Done) {
            (step.phase, step.due) = (Phase::Open, now);
        }
        self.settle(now);
    }

    /// Ends every wait, for a recording that is over.
    pub(super) fn conclude_all(&mut self, now: i64) {
        let mut timeline = std::mem::take(&mut self.timeline);
        timeline.steps_mut().filter(|step| step.phase != Phase::Done).for_each(|step| self.conclude(step, now));
        self.timeline = timeline;
    }
}

impl Step {
    /// A custom checkbox or switch fires no `change`. A click that is seen to have flipped one becomes a check here.
    fn note_after(&mut self, at: At, page: &PageState, outcome: Outcome, has_rested: bool) {
        self.after = Some(page.clone());
        self.stills.end(at.ts, has_rested);
        self.stills.note_steady(outcome.steady.filter(|_| self.document == at.document));
        let flipped = outcome.toggle.filter(|toggle| {
            self.document == at.document && self.node == toggle.node && self.before.checked == Some(!toggle.checked)
        });
        let is_activation = match &self.action {
            Action::Click(_) => true,
            Action::Key(key) => matches!(key.key.as_str(), "Space" | "Enter"),
            _ => false,
        };
        if let Some(Toggle { checked, .. }) = flipped.filter(|_| is_activation) {
            self.action = Action::Check(Check { checked });
        }
    }
}
