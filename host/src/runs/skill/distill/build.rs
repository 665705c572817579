//! Builds a plan from an outline, and validates the outline against the recording, whether rules or a model made it.

use tabtrace_schema::run::{CheckKind, FinalCheck};

use super::{
    bind::{ParamValue, bind, loosen},
    evidence::Evidence,
    merged_steps::MergedStep,
    outline::{Outline, Supplied},
    prune, rules,
};
use crate::{
    runs::skill::{
        plan::{Check, FORMAT, Kind, Param, SkillAction, SkillPlan, SkillStep, Verb, element_name},
        template::{self, placeholder, words},
        validate,
    },
    traces::plan::is_whole,
};

const MAX_NAME_CHARS: usize = 56;

/// `expected` are the recording's own final checks. The error messages are written for a model to read.
pub fn build(
    outline: &Outline,
    merged_steps: &[MergedStep],
    expected: &[FinalCheck],
) -> Result<SkillPlan, Vec<String>> {
    let numbers: Vec<_> = outline.intents.iter().flat_map(|intent| intent.steps.iter().copied()).collect();
    let mut faults = of_numbers(outline, &numbers, merged_steps);
    if !faults.is_empty() {
        return Err(faults);
    }
    faults.extend(of_omissions(&numbers, merged_steps));
    let mut actions: Vec<_> = merged_steps.iter().map(|merged| merged.action.clone()).collect();
    let (mut params, mut values) = (Vec::new(), Vec::new());
    for &number in &numbers {
        let (merged, action) = (&merged_steps[number - 1], &mut actions[number - 1]);
        let (named, secret_names): (Vec<_>, Vec<_>) =
            outline.params.iter().filter(|param| param.step == number).partition(|param| param.example.is_some());
        let earlier = values.clone();
        params.extend(secrets(merged, action, &secret_names, &params));
        if secret_names.len() > merged.secrets.len() {
            faults.push(format!("Step {number} has no secret, so its parameter needs an `example`."));
        }
        for supplied in named {
            let value = ParamValue { name: supplied.name.clone(), text: supplied.example.clone().unwrap_or_default() };
            if !bind(action, &value, true) {
                faults.push(format!("Step {number} does not have {:?}, the example of {}.", value.text, value.name));
            }
            params.push(param(supplied, merged, action));
            values.push(value);
        }
        earlier.iter().for_each(|value| _ = bind(action, value, false));
        loosen(action);
    }
    let mut evidence = Evidence { values: &values, chosen_parts: Vec::new() };
    let mut steps = steps(outline, merged_steps, &actions, &mut evidence);
    let kept: Vec<_> = numbers.iter().map(|number| &merged_steps[number - 1]).collect();
    let checks = outcome(outline, &kept, &mut steps, &evidence, expected).unwrap_or_else(|fault| {
        faults.push(fault);
        Vec::new()
    });
    let plan = SkillPlan {
        format: FORMAT,
        name: slug(&outline.name),
        description: outline.description.trim().into(),
        origins: kept.iter().flat_map(|merged| merged.origins.iter().cloned()).collect(),
        preconditions: outline.preconditions.clone(),
        reads: outline.reads.clone(),
        params,
        steps,
        checks,
        ..SkillPlan::default()
    };
    faults.extend(plan.description.is_empty().then(|| "`description` is empty.".into()));
    faults.extend(
        validate::faults(&plan).into_iter().map(|fault| format!("In the plan, where each intent is a step, {fault}.")),
    );
    if faults.is_empty() { Ok(plan) } else { Err(faults) }
}

fn of_numbers(outline: &Outline, numbers: &[usize], merged_steps: &[MergedStep]) -> Vec<String> {
    let unknown = numbers.iter().filter(|number| !(1..=merged_steps.len()).contains(number));
    let mut faults: Vec<_> = unknown.map(|number| format!("There is no step {number}.")).collect();
    if numbers.is_empty() || outline.intents.iter().any(|intent| intent.steps.is_empty()) {
        faults.push("Each intent needs at least one step, and there has to be one.".into());
    }
    faults
        .extend((!numbers.is_sorted_by(|a, b| a < b)).then(|| "Steps must be in their order, each only once.".into()));
    let astray = outline.params.iter().filter(|param| !numbers.contains(&param.step));
    faults.extend(astray.map(|param| format!("The step of {} is in no intent.", param.name)));
    faults
}

/// Finds the steps that the outline must not omit, so that the plan sends the server what the recording did.
fn of_omissions(numbers: &[usize], merged_steps: &[MergedStep]) -> Vec<String> {
    let kept = |range: std::ops::Range<usize>| range.filter(|at| numbers.contains(&(at + 1)));
    let fault = |at: usize| {
        let (merged, number) = (&merged_steps[at], at + 1);
        let sends_it =
            |later: &MergedStep| (later.action.once || later.action.submits) && prune::is_on_one_page(merged, later);
        if merged.action.once {
            Some(format!("Step {number} changed something on the server, and cannot be left out."))
        } else if !prune::sets_value(merged) {
            None
        } else if let Some(earlier) = kept(0..at).find(|&earlier| prune::overwrites(merged, &merged_steps[earlier])) {
            Some(format!("Step {} was corrected by step {number}: keep that one instead.", earlier + 1))
        } else {
            let sender = kept(at..merged_steps.len()).find(|&later| sends_it(&merged_steps[later]))?;
            Some(format!("The value of step {number} was sent by step {}, and cannot be left out.", sender + 1))
        }
    };
    let needed = prune::needed(merged_steps);
    let undone = kept(0..merged_steps.len()).filter(|at| !needed.contains(at)).filter_map(|at| {
        let later =
            (at + 1..merged_steps.len()).rfind(|&later| prune::overwrites(&merged_steps[later], &merged_steps[at]))?;
        (!numbers.contains(&(later + 1)) && !needed.contains(&later))
            .then(|| format!("Step {} was undone by step {}: leave out both.", at + 1, later + 1))
    });
    undone.chain(needed.iter().copied().filter(|at| !numbers.contains(&(at + 1))).filter_map(fault)).collect()
}

/// Makes a parameter for each secret of a step, and renames the placeholders in its action to match.
fn secrets(merged: &MergedStep, action: &mut SkillAction, named: &[&Supplied], known: &[Param]) -> Vec<Param> {
    let mut params = Vec::new();
    for (at, secret) in merged.secrets.iter().enumerate() {
        let recorded = secret.name.to_lowercase();
        // A second try at a password has a numbered name. The first try has been pruned, so the number is dropped.
        let stem =
            recorded.rsplit_once('_').filter(|(_, end)| end.parse::<u8>().is_ok()).map_or(&*recorded, |(stem, _)| stem);
        let is_free = !known.iter().any(|param| param.name == stem);
        let name = named.get(at).map_or(if is_free { stem } else { &recorded }, |supplied| &supplied.name).to_owned();
        action.texts_mut().filter(|text| **text == placeholder(&recorded)).for_each(|text| *text = placeholder(&name));
        let own = || format!("What to enter in {}", rules::quoted(merged.element_name()));
        let description = named.get(at).map(|supplied| supplied.description.clone()).filter(|text| !text.is_empty());
        let kind = if rules::is_code(merged) { Kind::Code } else { Kind::Text };
        if !known.iter().any(|param| param.secret && param.name == name) {
            let (description, origin) = (description.unwrap_or_else(own), secret.origin.clone());
            params.push(Param { name, description, secret: true, kind, origin, ..Param::default() });
        }
    }
    params
}

fn param(Supplied { name, description, example, .. }: &Supplied, merged: &MergedStep, action: &SkillAction) -> Param {
    let is_date_field =
        merged.target().is_some_and(|target| target.attributes.get("type").is_some_and(|kind| kind == "date"));
    let is_listed =
        merged.is(Verb::Select) || merged.target().is_some_and(|target| ["radio", "option"].contains(&&*target.role));
    let kind = match action.verb {
        _ if action.value() != placeholder(name) => Kind::Text,
        Verb::PickDate => Kind::Date,
        Verb::Fill if is_date_field => Kind::Date,
        Verb::Upload => Kind::File,
        _ => Kind::Text,
    };
    let options = if is_listed { merged.before.options.clone() } else { Vec::new() };
    Param {
        name: name.clone(),
        description: description.clone(),
        example: example.clone(),
        kind,
        options,
        ..Param::default()
    }
}

fn steps(
    outline: &Outline,
    merged_steps: &[MergedStep],
    actions: &[SkillAction],
    evidence: &mut Evidence,
) -> Vec<SkillStep> {
    let sends = |at: &usize| {
        !outline.intents[*at].login && outline.intents[*at].steps.iter().any(|number| actions[number - 1].once)
    };
    let last_sender = (0..outline.intents.len()).rfind(sends);
    let mut steps = Vec::new();
    for (at, intent) in outline.intents.iter().enumerate() {
        let next = outline.intents.get(at + 1);
        let mut checks: Vec<Check> = Vec::new();
        for (place, &number) in intent.steps.iter().enumerate() {
            let (merged, action) = (&merged_steps[number - 1], &actions[number - 1]);
            let is_picked = |target| {
                template::has_param(element_name(target)) || target.item.as_deref().is_some_and(template::has_param)
            };
            let is_chosen = action.verb == Verb::Choose || action.target.as_ref().is_some_and(is_picked);
            let is_decisive = action.risk.is_some() || next.is_none() || last_sender == Some(at);
            let found = evidence.of(merged, is_chosen, is_decisive && place + 1 == intent.steps.len());
            // A step is checked after all its actions, when only the last URL still holds.
            checks.retain(|check| !matches!(check, Check::Url(_)) || merged.arrival.is_none());
            checks.extend(found);
        }
        // URLs around a login are not checked. A signed-in browser skips the login, and a login may redirect anywhere.
        checks
            .retain(|check| !matches!(check, Check::Url(_)) || !(intent.login || next.is_some_and(|next| next.login)));
        let actions = intent.steps.iter().map(|number| actions[number - 1].clone()).collect();
        steps.push(SkillStep {
            intent: intent.intent.trim().into(),
            login: intent.login,
            actions,
            checks,
            ..SkillStep::default()
        });
    }
    steps
}

/// Moves the last step's checks to the plan. If there are none, checks are made from what has changed since the start.
fn outcome(
    outline: &Outline,
    kept: &[&MergedStep],
    steps: &mut [SkillStep],
    evidence: &Evidence,
    expected: &[FinalCheck],
) -> Result<Vec<Check>, String> {
    let mut checks = steps.last_mut().map(|last| std::mem::take(&mut last.checks)).unwrap_or_default();
    let (Some(first), Some(last)) = (kept.iter().find(|merged| !merged.before.url.is_empty()), kept.last()) else {
        return Ok(checks);
    };
    if checks.is_empty() && !last.is(Verb::Download) && !last.after.closed {
        checks.extend(evidence.address(&last.after.url).filter(|_| last.after.url != first.before.url));
        checks.extend(
            evidence.news(&first.before, &tabtrace_schema::PageState { alerts: Vec::new(), ..last.after.clone() }),
        );
    }
    if !outline.expect_text.is_empty() {
        checks.retain(|check| !matches!(check, Check::Shows(_)));
    }
    for text in &outline.expect_text {
        let example =
            |name: &str| evidence.values.iter().find(|value| value.name == name).map(|value| value.text.clone());
        let text = template::fill(text, example);
        let mut shown = last.after.alerts.iter().chain(&last.after.headings);
        let check =
            evidence.text(&text).filter(|_| shown.any(|shown| shown.to_lowercase().contains(&text.to_lowercase())));
        checks
            .push(check.ok_or(format!("{text:?} is in no heading or alert after the last step, or says too little."))?);
    }
    let passed = expected
        .iter()
        .filter(|check| check.kind == CheckKind::Text && check.passed == Some(true) && is_whole(&check.expected));
    for check in passed.filter_map(|check| evidence.text(&check.expected)) {
        checks.extend((!checks.contains(&check)).then_some(check));
    }
    Ok(checks)
}

fn slug(text: &str) -> String {
    let plain =
        icu_normalizer::DecomposingNormalizerBorrowed::new_nfkd().normalize(text).replace(|c: char| !c.is_ascii(), "");
    let mut name = String::new();
    for word in words(&plain).into_iter().filter(|word| validate::is_skill_name(word)) {
        if name.len() + word.len() < MAX_NAME_CHARS {
            name = if name.is_empty() { word } else { format!("{name}-{word}") };
        }
    }
    if name.is_empty() { "chore".into() } else { name }
}
