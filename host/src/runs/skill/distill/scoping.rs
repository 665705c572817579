//! Fits a plan to the values that a run may lack: those of a row, those that a step reads, and optional ones.

use crate::runs::{
    outcome::Check,
    skill::{
        control_flow::{Condition, ROW, Repeat},
        plan::{SkillAction, SkillPlan, Verb},
    },
    template,
};

/// A check may have met a value before any step reads it, or after the loop that it belongs to. There it can be anything.
pub fn keep_values_in_scope(plan: &mut SkillPlan) {
    let of_rows: Vec<_> = plan.params.iter().filter(|param| param.list).map(|param| param.name.clone()).collect();
    let mut shared: Vec<_> = plan.params.iter().filter(|param| !param.list).map(|param| param.name.clone()).collect();
    let mut of_rows: Vec<_> = of_rows.into_iter().chain([ROW.to_owned()]).collect();
    for step in &mut plan.steps {
        let read =
            step.actions.iter().filter(|action| action.verb == Verb::Read).filter_map(|action| action.into.clone());
        if step.repeat == Some(Repeat::EachRow) { &mut of_rows } else { &mut shared }.extend(read);
        let has_row = matches!(step.repeat, Some(Repeat::EachRow | Repeat::BetweenRows));
        keep_known(&mut step.checks, |name| shared.contains(name) || (has_row && of_rows.contains(name)));
    }
    keep_known(&mut plan.checks, |name| shared.contains(name));
    // These are filled in once, before the first step.
    let is_given = |name: &str| plan.params.iter().any(|param| param.name == name && !param.list && !param.optional);
    let general = |message: &String| template::fill(message, |name| (!is_given(name)).then(|| "*".into()));
    plan.usual_messages = plan.usual_messages.iter().map(general).collect();
}

fn keep_known(checks: &mut Vec<Check>, is_known: impl Fn(&String) -> bool) {
    let general = |check: &Check| {
        let text = template::fill(check.parts().1, |name| (!is_known(&name.to_owned())).then(|| "*".into()));
        let says_something = matches!(check, Check::Url(_)) || text.contains(char::is_alphanumeric);
        says_something.then(|| check.with_text(text))
    };
    *checks = checks.iter().filter_map(general).collect();
}

/// The step that opens a list is needed only if its option is. Returns a fault for each optional parameter without
/// which the chore cannot go on.
pub fn make_steps_depend_on_optional_values(plan: &mut SkillPlan) -> Vec<String> {
    let mut faults = Vec::new();
    for name in plan.params.iter().filter(|param| param.optional).map(|param| &param.name) {
        for at in 1..plan.steps.len() {
            let opens_list =
                |action: &SkillAction| action.verb == Verb::Click && !action.once && !action.effect.is_empty();
            let is_after_opener =
                matches!(&plan.steps[at - 1].actions[..], [only] if opens_list(only) && only.params().is_empty());
            let Some(action) = plan.steps[at].actions.iter().find(|action| action.params().contains(name)) else {
                continue;
            };
            let is_entered = action.verb.sets_value() || action.verb == Verb::Upload;
            if is_after_opener && action.verb == Verb::Click {
                plan.steps[at - 1].only_if = Some(Condition::Given(name.clone()));
            } else if !is_entered {
                faults.push(format!("{name} cannot be optional, because the chore needs step {}.", at + 1));
            }
        }
    }
    faults
}
