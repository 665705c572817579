//! Decides which checks have to pass after a step, with the values that this run has.

use super::executor::SkillExecutor;
use crate::runs::{
    outcome::Check,
    skill::{control_flow::Repeat, plan::Verb},
    template,
};

impl SkillExecutor<'_> {
    /// The index of the step after which a row of the loop is judged.
    pub(super) fn last_step_of_row(&self) -> Option<usize> {
        self.plan.steps.iter().rposition(|step| matches!(step.repeat, Some(Repeat::EachRow | Repeat::EachPage)))
    }

    /// Whether the step ends the work on a row, or the whole plan.
    pub(super) fn is_last_step(&self, at: usize) -> bool {
        self.last_step_of_row() == Some(at) || (at + 1 == self.plan.steps.len() && self.plan.steps[at].repeat.is_none())
    }

    /// Whether the step writes, and no later one does before the same outcome is checked.
    pub(super) fn is_last_write(&self, at: usize) -> bool {
        let (step, later) = (&self.plan.steps[at], &self.plan.steps[at + 1..]);
        let mut in_same_part = later.iter().filter(|other| other.repeat.is_some() || step.repeat.is_none());
        self.may_write_in(step) && !in_same_part.any(|other| self.may_write_in(other))
    }

    /// The step's own checks, and after the last step those of the outcome. A step that acts on several rows leaves out
    /// those about one row, which are made for each of them afterwards.
    pub(super) fn checks_after(&self, at: usize) -> Vec<Check> {
        let step = &self.plan.steps[at];
        let mut checks = match step.repeat {
            _ if !self.is_last_step(at) || self.has_skipped_write => step.checks.clone(),
            None => self.with_outcome(&step.checks, &self.plan.checks, false),
            Some(_) => self.with_outcome(&step.checks, self.checks_of_loop(), true),
        };
        checks.retain(|check| step.repeat != Some(Repeat::EachPage) || !self.plan.depends_on_row(check.parts().1));
        checks.retain(|check| self.has_values_for(check));
        checks
    }

    /// The checks about the current row, which has been acted on together with others.
    pub(super) fn checks_of_selected_row(&self) -> Vec<Check> {
        let mut checks = self.with_outcome(&[], self.checks_of_loop(), true);
        checks.retain(|check| {
            !self.has_skipped_write && self.plan.depends_on_row(check.parts().1) && self.has_values_for(check)
        });
        checks
    }

    fn checks_of_loop(&self) -> &[Check] {
        self.plan.row_loop.as_ref().map_or(&[], |row_loop| &row_loop.checks)
    }

    /// An optional parameter that was left out proves nothing either way, and nor does an empty value.
    fn has_values_for(&self, check: &Check) -> bool {
        let pattern = check.parts().1;
        template::names(pattern).iter().all(|name| !self.is_omitted(name))
            && (!check.is_about_value() || self.values.fill(pattern).contains(char::is_alphanumeric))
    }

    /// Each value that was entered in the loop, or outside it, and that no check covers has to have been used too. A row
    /// that a value names needs no such check, since the run has acted on exactly that row. Nor does a picked day, which
    /// was read back from its field and may be sent in any notation.
    fn with_outcome(&self, own: &[Check], outcome: &[Check], is_of_loop: bool) -> Vec<Check> {
        let checks = [own, outcome].concat();
        let steps = self.plan.steps.iter().enumerate().filter(|(at, step)| {
            !step.login && step.repeat.is_some() == is_of_loop && !self.skipped_steps.contains(at)
        });
        let actions = || steps.clone().flat_map(|(_, step)| &step.actions);
        let is_unproven = |name: &&String| {
            let is_entered = actions().any(|action| {
                template::names(action.value()).contains(name)
                    && !matches!(action.verb, Verb::Open | Verb::Upload | Verb::PickDate)
            });
            is_entered
                && !actions().any(|action| action.choosing_params().contains(name))
                && !checks.iter().any(|check| template::names(check.parts().1).contains(name))
        };
        let unproven = self.values.0.keys().filter(|_| !checks.is_empty()).filter(is_unproven);
        let used: Vec<_> = unproven.map(|name| Check::Used(template::placeholder(name))).collect();
        // A value whose every step was skipped has not been entered.
        let was_entered = |name: &String| {
            let mut users = self
                .plan
                .steps
                .iter()
                .enumerate()
                .filter(|(_, step)| step.actions.iter().any(|action| action.params().contains(name)));
            users.clone().next().is_none() || users.any(|(at, _)| !self.skipped_steps.contains(&at))
        };
        let is_due = |check: &Check| template::names(check.parts().1).iter().all(was_entered);
        checks.into_iter().filter(is_due).chain(used).collect()
    }
}
