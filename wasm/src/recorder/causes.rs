//! Attributes a request or a console line to the step that caused it. The browser does not say, so this goes by time.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::tabs::Tab;
use crate::traffic::{OtherStep, TrafficEvent};

/// Traffic that begins within this time after a step is attributed to that step.
pub const CAUSE_MS: i64 = 3000;
/// A key's first handlers run before the edit that begins its step.
const KEY_LEAD_MS: i64 = 50;
const MAX_CAUSES: usize = 64;

/// One tab's recent steps. Traffic is held back for a while, so the last step alone would not be enough.
#[derive(Default, Serialize, Deserialize)]
pub struct Causes(VecDeque<Cause>);

#[derive(Serialize, Deserialize)]
struct Cause {
    /// The step's id and time. None for an action that is not a step, such as entering an address.
    step: Option<(String, i64)>,
    from: i64,
    until: i64,
}

impl Causes {
    pub fn add_step(&mut self, id: String, ts: i64, is_typing: bool) {
        let from = ts - if is_typing { KEY_LEAD_MS } else { 0 };
        self.add(Cause { step: Some((id, ts)), from, until: ts + CAUSE_MS });
    }

    /// Attributes nothing from `ts` on to an earlier step.
    pub fn cut(&mut self, ts: i64) {
        self.add(Cause { step: None, from: ts, until: ts });
    }

    fn add(&mut self, cause: Cause) {
        self.0.drain(..(self.0.len() + 1).saturating_sub(MAX_CAUSES));
        self.0.push_back(cause);
    }

    /// Extends a step's window, because it went on until `ts`, or the page that it led to arrived then.
    pub fn prolong(&mut self, id: &str, ts: i64) {
        for cause in self.0.iter_mut().filter(|cause| cause.is(id)) {
            cause.until = ts + CAUSE_MS;
        }
    }

    pub fn forget(&mut self, id: &str) {
        self.0.retain(|cause| !cause.is(id));
    }

    /// The id and time of the step that caused something that began at `ts`.
    pub fn of(&self, ts: i64) -> Option<&(String, i64)> {
        self.at(ts)?.step.as_ref()
    }

    fn at(&self, ts: i64) -> Option<&Cause> {
        self.0.iter().rfind(|cause| cause.from <= ts).filter(|cause| ts < cause.until)
    }
}

impl Tab {
    /// The id and time of the step that caused a traffic event. An error that follows from a response belongs to the
    /// step of that request.
    pub(super) fn cause_of_traffic(&self, event: &TrafficEvent) -> Option<&(String, i64)> {
        let origin = || {
            let cause = self.causes.at(event.ts).filter(|cause| cause.step.is_some());
            let other = cause.map(|cause| OtherStep { last_input: cause.until - CAUSE_MS });
            let has_step = |began| self.causes.of(began).is_some();
            self.debugger_state.network.recent.origin_of(event.ts, &event.stack, other, has_step)
        };
        self.causes.of(event.is_script_error().then(origin).flatten().unwrap_or(event.began))
    }
}

impl Cause {
    fn is(&self, id: &str) -> bool {
        self.step.as_ref().is_some_and(|(step, _)| step == id)
    }
}
