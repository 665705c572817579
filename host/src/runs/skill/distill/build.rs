//! Builds a plan from an outline, and validates the outline against the recording, whether rules or a model made it.

use super::{
    Source,
    bind::{self, Relation, bind, loosen},
    checks::PlanChecks,
    found_values::leads_to,
    loop_plan::draft_with_loop,
    merged_steps::MergedStep,
    outline::{Outline, Supplied},
    prune, record_ids, rules, scoping,
};
use crate::{
    runs::{
        outcome::ParamValue,
        skill::{
            plan::{FORMAT, Kind, Param, SkillAction, SkillPlan, SkillStep, Verb, is_field},
            validate,
        },
        template::{self, placeholder, words},
    },
    traces::plan::{ReplayPlan, RowChoice},
};

const MAX_NAME_CHARS: usize = 56;

/// The error messages are written for a model to read.
pub fn build(outline: &Outline, source: &Source) -> Result<SkillPlan, Vec<String>> {
    let mut plan = match &source.folded {
        Some(folded) => draft_with_loop(outline, &source.merged_steps, folded, &source.recorded)?,
        None => draft(outline, &source.merged_steps, &source.recorded)?,
    };
    scoping::keep_values_in_scope(&mut plan);
    let mut faults = scoping::make_steps_depend_on_optional_values(&mut plan);
    faults.extend(plan.description.is_empty().then(|| "`description` is empty.".into()));
    faults.extend(
        validate::faults(&plan).into_iter().map(|fault| format!("In the plan, where each intent is a step, {fault}.")),
    );
    if faults.is_empty() { Ok(plan) } else { Err(faults) }
}

/// The plan as a straight line, in which any check may still have any value.
pub fn draft(outline: &Outline, merged_steps: &[MergedStep], recorded: &ReplayPlan) -> Result<SkillPlan, Vec<String>> {
    let numbers: Vec<_> = outline.intents.iter().flat_map(|intent| intent.steps.iter().copied()).collect();
    let mut faults = of_numbers(outline, &numbers, merged_steps);
    if !faults.is_empty() {
        return Err(faults);
    }
    faults.extend(of_omissions(&numbers, merged_steps));
    let (mut actions, unbound) = bound_actions(outline, &numbers, merged_steps);
    faults.extend(unbound);
    let mut params = Vec::new();
    for &number in &numbers {
        let (merged, action) = (&merged_steps[number - 1], &mut actions[number - 1]);
        let (named, secret_names): (Vec<_>, Vec<_>) =
            outline.params.iter().filter(|param| param.step == number).partition(|param| param.example.is_some());
        params.extend(secrets(merged, action, &secret_names, &params));
        if secret_names.len() > merged.secrets.len() {
            faults.push(format!("Step {number} has no secret, so its parameter needs an `example`."));
        }
        params.extend(
            named
                .into_iter()
                .filter(|supplied| supplied.read_at.is_none())
                .map(|supplied| param(supplied, merged, action)),
        );
    }
    let values: Vec<_> = values_of(outline).map(|(_, value)| value).collect();
    let mut deriver = PlanChecks::new(outline, merged_steps, &actions, &values, recorded);
    let step = |(at, intent): (usize, &super::outline::Intent)| SkillStep {
        intent: intent.intent.trim().into(),
        login: intent.login,
        optional: intent.steps.iter().all(|number| merged_steps[number - 1].is_optional),
        actions: intent.steps.iter().map(|number| actions[number - 1].clone()).collect(),
        checks: deriver.of_step(at),
        ..SkillStep::default()
    };
    let mut steps: Vec<_> = outline.intents.iter().enumerate().map(step).collect();
    let kept: Vec<_> = numbers.iter().map(|number| &merged_steps[number - 1]).collect();
    let checks = deriver.of_outcome(&kept, &mut steps).unwrap_or_else(|fault| {
        faults.push(fault);
        Vec::new()
    });
    let plan = SkillPlan {
        format: FORMAT,
        name: slug(&outline.name),
        description: outline.description.trim().into(),
        origins: kept.iter().flat_map(|merged| merged.origins.iter().cloned()).collect(),
        preconditions: outline.preconditions.clone(),
        usual_messages: deriver.usual_messages(),
        reads: outline.reads.clone(),
        params,
        steps,
        checks,
        ..SkillPlan::default()
    };
    if faults.is_empty() { Ok(plan) } else { Err(faults) }
}

fn values_of(outline: &Outline) -> impl Iterator<Item = (usize, ParamValue)> {
    outline
        .params
        .iter()
        .filter_map(|param| Some((param.step, ParamValue { name: param.name.clone(), text: param.example.clone()? })))
}

/// The action of each merged step, with every parameter bound wherever a step depends on its value. Also returns a
/// fault for each parameter whose own step lacks its value. `numbers` are the positions of the kept steps.
pub fn bound_actions(
    outline: &Outline,
    numbers: &[usize],
    merged_steps: &[MergedStep],
) -> (Vec<SkillAction>, Vec<String>) {
    let mut actions: Vec<_> = merged_steps.iter().map(|merged| merged.action.clone()).collect();
    let mut values: Vec<_> = values_of(outline).collect();
    // A value may be a part of another, so the longest goes first.
    values.sort_by_key(|(_, value)| std::cmp::Reverse(value.text.len()));
    let mut faults = Vec::new();
    for (own, value) in &values {
        if !bind(&mut actions[own - 1], &merged_steps[own - 1].before.rows, value, Relation::Own) {
            faults.push(format!("Step {own} does not have {:?}, the example of {}.", value.text, value.name));
        }
    }
    for (own, value) in &values {
        let scope = outline.params.iter().find(|param| param.name == value.name).and_then(|param| param.scope.as_ref());
        let may_depend = |number: &usize| number != own && scope.is_none_or(|scope| scope.contains(number));
        for (at, &number) in numbers.iter().enumerate().filter(|(_, number)| may_depend(number)) {
            let (merged, action) = (&merged_steps[number - 1], &mut actions[number - 1]);
            let relation = if number < *own { Relation::Earlier } else { Relation::Later };
            let until_own: Vec<_> =
                numbers[at..].iter().take_while(|later| *later <= own).map(|later| &merged_steps[later - 1]).collect();
            if !template::has_param(action.value())
                && !outline.fixed.contains(&number)
                && leads_to(&until_own, &value.text)
            {
                action.value = Some(placeholder(&value.name));
            } else if !outline.fixed.contains(&number) {
                bind::in_value(action, value, relation);
            }
            bind::in_targets(action, &merged.before.rows, value, relation);
        }
    }
    let start = merged_steps.first().map_or("", |first| first.action.value());
    let (first_own, values): (Vec<_>, Vec<_>) = values.into_iter().unzip();
    for (merged, action) in
        merged_steps.iter().zip(&mut actions).skip(first_own.into_iter().min().unwrap_or(usize::MAX))
    {
        let ids = record_ids::in_page(&merged.at, start, &values);
        action.target.iter_mut().for_each(|target| record_ids::remove(target, &ids));
    }
    // What a chosen row brings up is wherever that row is.
    for pair in numbers.windows(2) {
        let (chooser, name) = (&actions[pair[0] - 1], merged_steps[pair[1] - 1].element_name());
        let is_revealed = !chooser.choosing_params().is_empty() && chooser.effect.shows.iter().any(|text| text == name);
        if let Some(target) = actions[pair[1] - 1].target.as_mut().filter(|_| is_revealed) {
            target.selector = bind::without_places(&target.selector);
        }
    }
    actions.iter_mut().for_each(loosen);
    name_readings(outline, numbers, &mut actions);
    (actions, faults)
}

/// What a later step enters is named for that step's field. Anything else that is read gets a number if it has namesakes.
fn name_readings(outline: &Outline, numbers: &[usize], actions: &mut [SkillAction]) {
    let mut taken: Vec<_> = outline.params.iter().map(|param| param.name.clone()).collect();
    for &number in numbers {
        let action = &mut actions[number - 1];
        let Some(recorded) = action.into.clone() else { continue };
        let passed = outline.params.iter().find(|param| param.read_at == Some(number)).map(|param| param.name.clone());
        let mut numbered = [recorded.clone()].into_iter().chain((2..).map(|number| format!("{recorded}_{number}")));
        let name = passed.or_else(|| numbered.find(|name| !taken.contains(name))).unwrap_or_default();
        action.pattern.iter_mut().for_each(|it| *it = it.replace(&placeholder(&recorded), &placeholder(&name)));
        // The text that is read differs from row to row, so only its place identifies it.
        let is_read_itself = action.cell.is_none() && !action.target.as_ref().is_some_and(is_field);
        action.target.iter_mut().flat_map(|target| &mut target.row).for_each(|row| row.any_name |= is_read_itself);
        action.into = Some(name.clone());
        taken.push(name);
    }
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

fn param(
    Supplied { name, description, example, has_default, is_optional, .. }: &Supplied,
    merged: &MergedStep,
    action: &SkillAction,
) -> Param {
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
    let neighbours = || {
        let choices = merged.target().map(|target| RowChoice::all(target, &merged.before.rows)).unwrap_or_default();
        let cell = choices.into_iter().map(|choice| choice.cell).find(|cell| Some(&cell.text) == example.as_ref());
        let texts = cell.into_iter().flat_map(|cell| [&cell.text].into_iter().chain(&cell.others));
        texts.filter(|text| !text.is_empty() && !text.ends_with('…')).cloned().collect::<Vec<_>>()
    };
    let options = if is_listed {
        merged.before.options.clone()
    } else {
        Some(neighbours()).filter(|texts| texts.len() > 1).unwrap_or_default()
    };
    Param {
        name: name.clone(),
        description: description.clone(),
        example: example.clone(),
        kind,
        options,
        default: example.clone().filter(|_| *has_default && !is_optional),
        optional: *is_optional,
        ..Param::default()
    }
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
