//! Makes a replay's checks from what its recording sent and showed.

use crate::{
    runs::{
        outcome::{Check, CheckDeriver, Supply},
        template::escape_placeholders,
    },
    traces::plan::{Gesture, ReplayAction, ReplayPlan, ReplayStep, Text},
};

pub(super) fn of_step(step: &ReplayStep) -> Option<Check> {
    CheckDeriver::default().request(step.effects.write.as_ref()?)
}

/// The checks after the last step, besides that step's own. With none, and no step that writes, a replay is unverified.
pub(super) fn at_end(plan: &ReplayPlan, steps: &[&ReplayStep]) -> Vec<Check> {
    let (deriver, mut checks) = (CheckDeriver::default(), Vec::new());
    let has_risk = steps.iter().any(|step| step.risk.is_some());
    for (at, step) in steps.iter().enumerate() {
        let (text, supply) = match &step.act {
            ReplayAction::On(_, Gesture::Fill { text: Text::Plain(text), .. } | Gesture::Write(Text::Plain(text))) => {
                (text, Supply::Typed)
            }
            ReplayAction::On(target, _) if target.row.is_some() => match &target.item {
                Some(item) => (item, Supply::Row { page: step.page(), is_deleted: has_risk }),
                None => continue,
            },
            _ => continue,
        };
        let writes = steps[at..].iter().flat_map(|later| later.accepted_writes());
        for check in deriver.fate(text, &escape_placeholders(text), supply, writes, &plan.end) {
            checks.extend((!checks.contains(&check) && !text.contains("{{")).then_some(check));
        }
    }
    let (Some(first), Some(last)) = (steps.first(), steps.last()) else { return checks };
    if !last.effects.closes && !matches!(last.act, ReplayAction::Close) {
        let has_moved = first.effects.arrival.as_ref().is_some_and(|start| *start != plan.end.url);
        checks.extend(deriver.address(&plan.end.url).filter(|_| has_moved && last.effects.arrival.is_some()));
        checks.extend(deriver.success(&last.effects.before, &plan.end));
    }
    checks
}
