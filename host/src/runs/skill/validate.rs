//! Validates a plan before any of it is run.

use tabtrace_wasm::driver::origin_of;

use super::{
    control_flow::{Condition, Loop, ROW, ROW_COUNT, Repeat},
    plan::{Kind, SkillAction, SkillPlan, SkillStep, Verb},
};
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
        ("checks in its loop", plan.row_loop.as_ref().map_or(0, |it| it.checks.len()), MAX_CHECKS + 2 * MAX_PARAMS),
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
        } else if param.list && (param.secret || param.kind == Kind::Code || plan.row_loop.is_none()) {
            faults.push(format!("the list {} needs a `loop`, and cannot be a secret", param.name));
        }
    }
    let mut scope = Scope { plan, repeat: None, read: Vec::new() };
    for (step, number) in plan.steps.iter().zip(1..) {
        scope.repeat = step.repeat;
        faults.extend(of_step(&mut scope, step).into_iter().map(|fault| format!("step {number}: {fault}")));
    }
    scope.repeat = None;
    let of_checks = plan.checks.iter().flat_map(|check| of_check(&scope, check));
    faults.extend(of_checks.map(|fault| format!("checks: {fault}")));
    match &plan.row_loop {
        Some(row_loop) => faults.extend(of_loop(scope, row_loop).into_iter().map(|fault| format!("loop: {fault}"))),
        None if plan.loop_steps().is_empty() => {}
        None => faults.push("a step has `repeat`, and there is no `loop`".into()),
    }
    faults
}

/// Decides which placeholders have a value at one place in a plan.
struct Scope<'a> {
    plan: &'a SkillPlan,
    repeat: Option<Repeat>,
    /// The names of the texts that have been read so far, each with the `repeat` of its step.
    read: Vec<(&'a str, Option<Repeat>)>,
}

impl Scope<'_> {
    fn fault_of(&self, name: &str, may_be_secret: bool) -> Option<String> {
        let has_row = matches!(self.repeat, Some(Repeat::EachRow | Repeat::BetweenRows));
        let read = self.read.iter().find(|(own, _)| *own == name);
        let is_in_scope = match (self.plan.params.iter().find(|param| param.name == name), read) {
            (Some(param), _) if param.secret && !may_be_secret => {
                return Some(format!("the secret {name} can only be a whole typed value"));
            }
            (Some(param), _) => has_row || !param.list,
            (None, Some((_, repeat))) => has_row || repeat.is_none() || *repeat == self.repeat,
            _ if self.plan.row_loop.is_some() && name == ROW => self.repeat.is_some(),
            _ if self.plan.row_loop.is_some() && name == ROW_COUNT => self.repeat == Some(Repeat::EachPage),
            _ => return Some(format!("{} is no parameter, and no earlier step reads it", template::placeholder(name))),
        };
        (!is_in_scope).then(|| format!("{} has a value only in other steps of the loop", template::placeholder(name)))
    }
}

fn of_loop(mut scope: Scope, Loop { rows, filter, checks }: &Loop) -> Vec<String> {
    let (plan, mut faults) = (scope.plan, Vec::new());
    let steps = &plan.steps[plan.loop_steps()];
    if plan.steps_repeated(Repeat::EachRow).is_empty() || plan.loop_steps().start == 0 {
        faults.push("it needs a step whose `repeat` is `each_row`, after the first step".into());
    } else if !steps.is_sorted_by_key(|step| step.repeat) || steps.iter().any(|step| step.login) {
        faults.push(
            "its steps must follow each other as `each_row`, `each_page` and `between_rows`, with no login".into(),
        );
    } else if plan.loop_steps().end == plan.steps.len() && !plan.checks.is_empty() {
        faults.push("the plan ends with it, so the plan's `checks` belong in its own".into());
    }
    let is_reserved = |name: &str| (name == ROW && rows.as_deref() != Some(ROW)) || name == ROW_COUNT;
    let taken = plan.params.iter().filter(|param| is_reserved(&param.name));
    faults.extend(taken.map(|param| format!("it needs the name {} itself; rename that parameter", param.name)));
    let needs_row_action = filter.is_some() || !plan.steps_repeated(Repeat::EachPage).is_empty();
    if needs_row_action
        && plan.row_action().is_none_or(|(_, action)| action.target.as_ref().is_none_or(|it| it.row.is_none()))
    {
        faults.push("`where` and `each_page` need a target that has `row`, and {{row}} as its `item`".into());
    }
    match (rows, filter) {
        (Some(name), None) if plan.params.iter().any(|param| param.name == *name && param.list && !param.optional) => {}
        (Some(name), None) => {
            faults.push(format!("`rows` has to name a required parameter with `list`, which {name} is not"))
        }
        (None, Some(_)) if plan.params.iter().any(|param| param.list) => {
            faults.push("with `where`, no parameter can be a list".into())
        }
        (None, Some(filter)) => faults.extend(of_text(&scope, &filter.value, false)),
        _ => faults.push("it needs either `rows` or `where`".into()),
    }
    scope.repeat = Some(Repeat::EachRow);
    faults.extend(checks.iter().flat_map(|check| of_check(&scope, check)));
    faults
}

fn of_condition(scope: &Scope, condition: &Condition) -> Vec<String> {
    match condition {
        Condition::Element(text) | Condition::Shows(text) if !text.contains(char::is_alphanumeric) => {
            vec!["a condition is empty".into()]
        }
        // A value could change the meaning of a selector.
        Condition::Element(selector) if template::has_param(selector) => {
            vec!["the selector of a condition cannot have a parameter; use `shows`".into()]
        }
        Condition::Element(_) => Vec::new(),
        Condition::Shows(text) => of_text(scope, text, false),
        Condition::Given(name) => Vec::from_iter(scope.fault_of(name, true)),
        Condition::Equals(texts) => texts.iter().flat_map(|text| of_text(scope, text, false)).collect(),
    }
}

fn of_reading<'a>(scope: &mut Scope<'a>, action: &'a SkillAction) -> Vec<String> {
    let Some(name) = action.into.as_deref().filter(|_| matches!(action.verb, Verb::Read | Verb::Table)) else {
        return Vec::new();
    };
    let is_taken = scope.plan.param(name).is_some()
        || [ROW, ROW_COUNT].contains(&name)
        || scope.read.iter().any(|(own, _)| *own == name);
    let mut faults = Vec::new();
    if !template::is_name(name) || is_taken {
        faults.push(format!("`into` needs a name of letters, digits and _ that nothing else has, and not {name:?}"));
    } else if action.verb == Verb::Table {
        return faults;
    }
    scope.read.push((name, scope.repeat));
    let pattern = action.pattern.as_deref();
    let literal = pattern.unwrap_or_default().replace(&template::placeholder(name), "");
    if pattern.is_some_and(|pattern| template::names(pattern).iter().filter(|own| *own == name).count() != 1) {
        faults.push(format!("`pattern` needs {} exactly once", template::placeholder(name)));
    } else if action.target.is_none() && !literal.contains(char::is_alphabetic) {
        faults.push("`read` needs a `target`, or a `pattern` with words to look for".into());
    } else if action.cell.is_some() && action.target.as_ref().is_none_or(|target| target.row.is_none()) {
        faults.push("`cell` needs a target that has `row`".into());
    }
    faults.extend(of_text(scope, &literal, false));
    faults
}

fn of_step<'a>(scope: &mut Scope<'a>, step: &'a SkillStep) -> Vec<String> {
    if !(1..=MAX_ACTIONS).contains(&step.actions.len()) || step.checks.len() > MAX_CHECKS {
        return vec![format!("it needs 1 to {MAX_ACTIONS} actions, and at most {MAX_CHECKS} checks")];
    }
    let mut faults: Vec<_> = step.only_if.iter().chain(&step.unless).flat_map(|it| of_condition(scope, it)).collect();
    let is_picture = |name: &str| {
        let stem = name.strip_prefix("screenshots/").and_then(|name| name.strip_suffix(".jpg"));
        stem.is_some_and(is_skill_name)
    };
    if step.screenshot.as_deref().is_some_and(|name| !is_picture(name)) {
        faults.push("`screenshot` must be like screenshots/step-1.jpg".into());
    }
    for action in &step.actions {
        faults.extend(of_action(scope, action));
        faults.extend(of_reading(scope, action));
    }
    faults.extend(of_text(scope, &step.intent, true));
    faults.extend(step.checks.iter().flat_map(|check| of_check(scope, check)));
    faults
}

fn of_action(scope: &Scope, action: &SkillAction) -> Vec<String> {
    use Verb::*;
    let verb = action.verb;
    let needs = [
        (
            "target",
            !matches!(verb, Open | Back | Forward | Reload | Close | PickDate | Read | Table),
            action.target.is_some(),
        ),
        ("into", matches!(verb, Read | Table), action.into.is_some()),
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
        faults.extend(of_text(scope, &text, is_whole));
    }
    faults.extend(rest.texts_mut().flat_map(|text| of_text(scope, text, false)));
    faults
}

fn of_check(scope: &Scope, check: &Check) -> Vec<String> {
    let mut faults = of_text(scope, check.parts().1, false);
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

fn of_text(scope: &Scope, text: &str, may_be_secret: bool) -> Vec<String> {
    template::names(text).iter().filter_map(|name| scope.fault_of(name, may_be_secret)).collect()
}
