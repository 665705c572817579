//! Decides whether a step or an action is needed in this run.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::executor::SkillExecutor;
use crate::{
    base::error::Result,
    runs::{
        replay::SHORT_WAIT_MS,
        skill::{
            control_flow::Condition,
            plan::{SkillAction, SkillStep},
        },
        template::is_same,
    },
};

/// How long an optional step's target may take to appear.
const OPTIONAL_WAIT_MS: u64 = 3 * SHORT_WAIT_MS;
/// What a condition asks about is taken to be absent once the page has been without it, and unchanged, for this long.
const STILL_WAIT: Duration = Duration::from_millis(SHORT_WAIT_MS);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) enum Start {
    /// The index of the first action to perform.
    At(usize),
    /// None is performed. Unless that is by a condition, the page does not need the step.
    Skipped { why: String, is_by_condition: bool },
}

impl SkillExecutor<'_> {
    pub(super) async fn start_of(&mut self, step: &SkillStep, next: Option<&SkillStep>) -> Result<Start> {
        self.player.switch_to_tab(step.actions[0].tab);
        let conditions = step.only_if.iter().map(|it| (it, true)).chain(step.unless.iter().map(|it| (it, false)));
        for (condition, must_hold) in conditions {
            if self.holds(condition).await? != must_hold {
                let words = condition.in_words(|text| format!("“{}”", self.values.fill(text)));
                let why = if must_hold { format!("it is done only if {words}") } else { words };
                return Ok(Start::Skipped { why, is_by_condition: true });
            }
        }
        let skipped = |why: &str| Start::Skipped { why: why.into(), is_by_condition: false };
        let omitted: Option<Vec<_>> = step.actions.iter().map(|action| self.omitted_value_of(action)).collect();
        Ok(match omitted {
            Some(names) => Start::Skipped { why: format!("{} has no value", names[0]), is_by_condition: true },
            None if step.login => self.login_begins_at(step, next).await?.map_or(skipped("it is signed in"), Start::At),
            None if step.optional && !self.is_there(&step.actions[0], OPTIONAL_WAIT_MS).await? => {
                skipped("the page does not offer it")
            }
            None => Start::At(0),
        })
    }

    /// Whether the name is that of an optional parameter that was left out, or of a text whose step was skipped.
    pub(super) fn is_omitted(&self, name: &str) -> bool {
        !self.values.has(name, self.player.inputs) && self.plan.param(name).is_none_or(|param| param.optional)
    }

    pub(super) fn omitted_value_of(&self, action: &SkillAction) -> Option<String> {
        action.params().into_iter().find(|name| self.is_omitted(name))
    }

    async fn holds(&mut self, condition: &Condition) -> Result<bool> {
        let (began, mut last_change, mut changes) = (Instant::now(), Instant::now(), None);
        loop {
            let is_there = match condition {
                Condition::Given(name) => return Ok(self.values.has(name, self.player.inputs)),
                Condition::Equals([one, other]) => {
                    return Ok(is_same(&self.values.fill(one), &self.values.fill(other)));
                }
                Condition::Element(selector) => self.run.probe(vec![selector.clone()]).await?.shown == [Some(true)],
                Condition::Shows(pattern) => self.player.shows_anywhere(pattern, &self.values).await,
            };
            if is_there {
                return Ok(true);
            }
            let seen = Some(self.player.read_view().await?.changes);
            if std::mem::replace(&mut changes, seen) != seen {
                last_change = Instant::now();
            }
            if last_change.elapsed() >= STILL_WAIT || began.elapsed() >= Duration::from_millis(self.timeout_ms) {
                return Ok(false);
            }
            sleep(POLL_INTERVAL).await;
        }
    }
}
