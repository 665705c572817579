//! Validates a plan before any of it is run.

use tabtrace_wasm::driver::origin_of;

use super::plan::{SkillAction, SkillPlan, SkillStep, Verb};
use crate::runs::{outcome::Check, template};

pub const MAX_STEPS: usize = 200;
const MAX_ACTIONS: usize = 50;
const MAX_PARAMS: usize = 50;
const MAX_ORIGINS: usize = 40;
const MAX_CHECKS: usize = 50;

/// Follows the Agent Skills specification, and refuses Anthropic's two reserved words.
pub fn is_skill_name(name: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    name.len() <= 64 && name.split('-').all(is_word) && !name.contains("claude") && !name.contains("anthropic")
}

pub fn faults(plan: &SkillPlan) -> Vec<String> {
    let mut faults = Vec::new();
    for (what, count, most) in [
        ("steps", plan.steps.len(), MAX_STEPS),
        ("params", plan.params.len(), MAX_PARAMS),
        ("origins", plan.origins.len(), MAX_ORIGINS),
        ("checks", plan.checks.len(), MAX_CHECKS + 2 * MAX_PARAMS),
        ("reads", plan.reads.len(), MAX_CHECKS),
    ] {
        faults.extend((count > most).then(|| format!("it has {count} {what}, and the limit is {most}")));
    }
    if !faults.is_empty() {
        return faults;
    }
    if !is_skill_name(&plan.name) {
        faults.push("`name` must be up to 64 lowercase letters, digits and single hyphens".into());
    }
    if plan.steps.first().and_then(|step| step.actions.first()).is_none_or(|action| action.verb != Verb::Open) {
        faults.push("its first action must be `open`".into());
    }
    let origins = plan.origins.iter().chain(plan.params.iter().filter_map(|param| param.origin.as_ref()));
    let misspelt = origins.filter(|origin| origin_of(origin).as_ref() != Some(origin));
    faults.extend(misspelt.map(|origin| format!("{origin:?} is no origin such as https://shop.example")));
    for (at, param) in plan.params.iter().enumerate() {
        if !template::is_name(&param.name) {
            faults.push(format!("the parameter {:?} needs a name of letters, digits and _", param.name));
        } else if plan.params[..at].iter().any(|other| other.name.eq_ignore_ascii_case(&param.name)) {
            faults.push(format!("the parameter {} is there twice", param.name));
        } else if param.secret && (param.default.is_some() || param.example.is_some()) {
            faults.push(format!("the secret {} cannot have a default or an example", param.name));
        }
    }
    for (step, number) in plan.steps.iter().zip(1..) {
        faults.extend(of_step(plan, step).into_iter().map(|fault| format!("step {number}: {fault}")));
    }
    faults.extend(plan.checks.iter().flat_map(|check| of_check(plan, check)).map(|fault| format!("checks: {fault}")));
    faults
}

fn of_step(plan: &SkillPlan, step: &SkillStep) -> Vec<String> {
    if !(1..=MAX_ACTIONS).contains(&step.actions.len()) || step.checks.len() > MAX_CHECKS {
        return vec![format!("it needs 1 to {MAX_ACTIONS} actions, and at most {MAX_CHECKS} checks")];
    }
    let mut faults = of_text(plan, &step.intent, true);
    let is_picture = |name: &str| {
        let stem = name.strip_prefix("screenshots/").and_then(|name| name.strip_suffix(".jpg"));
        stem.is_some_and(is_skill_name)
    };
    if step.screenshot.as_deref().is_some_and(|name| !is_picture(name)) {
        faults.push("`screenshot` must be like screenshots/step-1.jpg".into());
    }
    faults.extend(step.actions.iter().flat_map(|action| of_action(plan, action)));
    faults.extend(step.checks.iter().flat_map(|check| of_check(plan, check)));
    faults
}

fn of_action(plan: &SkillPlan, action: &SkillAction) -> Vec<String> {
    use Verb::*;
    let verb = action.verb;
    let needs = [
        ("target", !matches!(verb, Open | Back | Forward | Reload | Close | PickDate), action.target.is_some()),
        (
            "value",
            matches!(verb, Open | Fill | Choose | PickDate | Select | Press | Slide | Upload),
            action.value.is_some(),
        ),
        ("choice", matches!(verb, Choose | PickDate) || (verb == Drag && action.by.is_none()), action.choice.is_some()),
    ];
    let lacking = needs.into_iter().filter(|(_, is_needed, is_there)| *is_needed && !is_there);
    let mut faults: Vec<_> = lacking.map(|(key, ..)| format!("{} needs `{key}`", serde_json::json!(verb))).collect();
    let mut rest = action.clone();
    let typed = rest.value.take_if(|_| matches!(verb, Open | Fill | Select));
    for text in typed.into_iter().chain(rest.dialogs.iter_mut().filter_map(|answer| answer.text.take())) {
        let is_whole = template::names(&text).first().is_some_and(|name| template::placeholder(name) == text);
        faults.extend(of_text(plan, &text, is_whole));
    }
    faults.extend(rest.texts_mut().flat_map(|text| of_text(plan, text, false)));
    faults
}

fn of_check(plan: &SkillPlan, check: &Check) -> Vec<String> {
    let mut faults = of_text(plan, check.parts().1, false);
    faults.extend(match check {
        Check::Url(path) if !path.starts_with('/') => Some("a `url` check is a path, and begins with /".into()),
        Check::Request(line) if !line.contains(" /") => Some("a `request` check is like POST /orders".into()),
        Check::Shows(text) | Check::Sent(text) | Check::Gone(text) | Check::Lists(text) | Check::Used(text)
            if !text.contains(char::is_alphanumeric) =>
        {
            Some("an empty check would always pass".into())
        }
        _ => None,
    });
    faults
}

fn of_text(plan: &SkillPlan, text: &str, may_be_secret: bool) -> Vec<String> {
    let fault = |name: String| match plan.params.iter().find(|param| param.name == name) {
        None => Some(format!("{} is no parameter", template::placeholder(&name))),
        Some(param) if param.secret && !may_be_secret => {
            Some(format!("the secret {name} can only be a whole typed value"))
        }
        Some(_) => None,
    };
    template::names(text).into_iter().filter_map(fault).collect()
}
