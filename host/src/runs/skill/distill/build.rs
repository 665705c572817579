//! From an outline to a plan. Whoever made the outline, it is held against the recording here.

use tabtrace_schema::run::{CheckKind, FinalCheck};

use super::{
    bind::{Value, bind, loosen},
    evidence::Evidence,
    merged_steps::Deed,
    outline::{Outline, Supplied},
    prune, rules,
};
use crate::{
    runs::skill::{
        plan::{Action, Check, FORMAT, Kind, Param, Plan, Step, Verb, reading},
        template::{self, placeholder, words},
        validate,
    },
    traces::plan::is_whole,
};

const MAX_NAME_CHARS: usize = 56;

/// `expected` are the recording's own final checks. The faults are for a model to read.
pub fn build(outline: &Outline, deeds: &[Deed], expected: &[FinalCheck]) -> Result<Plan, Vec<String>> {
    let numbers: Vec<_> = outline.intents.iter().flat_map(|intent| intent.steps.iter().copied()).collect();
    let mut faults = of_numbers(outline, &numbers, deeds);
    if !faults.is_empty() {
        return Err(faults);
    }
    faults.extend(of_omissions(&numbers, deeds));
    let mut actions: Vec<_> = deeds.iter().map(|deed| deed.action.clone()).collect();
    let (mut params, mut values) = (Vec::new(), Vec::new());
    for &number in &numbers {
        let (deed, action) = (&deeds[number - 1], &mut actions[number - 1]);
        let (named, secret_names): (Vec<_>, Vec<_>) =
            outline.params.iter().filter(|param| param.step == number).partition(|param| param.example.is_some());
        let earlier = values.clone();
        params.extend(secrets(deed, action, &secret_names, &params));
        if secret_names.len() > deed.secrets.len() {
            faults.push(format!("Step {number} has no secret, so its parameter needs an `example`."));
        }
        for supplied in named {
            let value = Value { name: supplied.name.clone(), text: supplied.example.clone().unwrap_or_default() };
            if !bind(action, &value, true) {
                faults.push(format!("Step {number} does not have {:?}, the example of {}.", value.text, value.name));
            }
            params.push(param(supplied, deed, action));
            values.push(value);
        }
        earlier.iter().for_each(|value| _ = bind(action, value, false));
        loosen(action);
    }
    let mut evidence = Evidence { values: &values, chosen_parts: Vec::new() };
    let mut steps = steps(outline, deeds, &actions, &mut evidence);
    let kept: Vec<_> = numbers.iter().map(|number| &deeds[number - 1]).collect();
    let checks = outcome(outline, &kept, &mut steps, &evidence, expected).unwrap_or_else(|fault| {
        faults.push(fault);
        Vec::new()
    });
    let plan = Plan {
        format: FORMAT,
        name: slug(&outline.name),
        description: outline.description.trim().into(),
        origins: kept.iter().flat_map(|deed| deed.origins.iter().cloned()).collect(),
        preconditions: outline.preconditions.clone(),
        reads: outline.reads.clone(),
        params,
        steps,
        checks,
        ..Plan::default()
    };
    faults.extend(plan.description.is_empty().then(|| "`description` is empty.".into()));
    faults.extend(
        validate::faults(&plan).into_iter().map(|fault| format!("In the plan, where each intent is a step, {fault}.")),
    );
    if faults.is_empty() { Ok(plan) } else { Err(faults) }
}

fn of_numbers(outline: &Outline, numbers: &[usize], deeds: &[Deed]) -> Vec<String> {
    let unknown = numbers.iter().filter(|number| !(1..=deeds.len()).contains(number));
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

/// What the server got has to be what the plan gives it.
fn of_omissions(numbers: &[usize], deeds: &[Deed]) -> Vec<String> {
    let kept = |range: std::ops::Range<usize>| range.filter(|at| numbers.contains(&(at + 1)));
    let fault = |at: usize| {
        let (deed, number) = (&deeds[at], at + 1);
        let sends_it = |later: &Deed| (later.action.once || later.action.submits) && prune::is_on_one_page(deed, later);
        if deed.action.once {
            Some(format!("Step {number} changed something on the server, and cannot be left out."))
        } else if !prune::sets_value(deed) {
            None
        } else if let Some(earlier) = kept(0..at).find(|&earlier| prune::overwrites(deed, &deeds[earlier])) {
            Some(format!("Step {} was corrected by step {number}: keep that one instead.", earlier + 1))
        } else {
            let sender = kept(at..deeds.len()).find(|&later| sends_it(&deeds[later]))?;
            Some(format!("The value of step {number} was sent by step {}, and cannot be left out.", sender + 1))
        }
    };
    let needed = prune::needed(deeds);
    let undone = kept(0..deeds.len()).filter(|at| !needed.contains(at)).filter_map(|at| {
        let later = (at + 1..deeds.len()).rfind(|&later| prune::overwrites(&deeds[later], &deeds[at]))?;
        (!numbers.contains(&(later + 1)) && !needed.contains(&later))
            .then(|| format!("Step {} was undone by step {}: leave out both.", at + 1, later + 1))
    });
    undone.chain(needed.iter().copied().filter(|at| !numbers.contains(&(at + 1))).filter_map(fault)).collect()
}

/// The parameters for a deed's secrets, which are named in its action as they are named here.
fn secrets(deed: &Deed, action: &mut Action, named: &[&Supplied], known: &[Param]) -> Vec<Param> {
    let mut params = Vec::new();
    for (at, secret) in deed.secrets.iter().enumerate() {
        let recorded = secret.name.to_lowercase();
        // A second try at a password has a number, and the first has been dropped.
        let stem =
            recorded.rsplit_once('_').filter(|(_, end)| end.parse::<u8>().is_ok()).map_or(&*recorded, |(stem, _)| stem);
        let is_free = !known.iter().any(|param| param.name == stem);
        let name = named.get(at).map_or(if is_free { stem } else { &recorded }, |supplied| &supplied.name).to_owned();
        action.texts_mut().filter(|text| **text == placeholder(&recorded)).for_each(|text| *text = placeholder(&name));
        let own = || format!("What to enter in {}", rules::quoted(deed.reads()));
        let description = named.get(at).map(|supplied| supplied.description.clone()).filter(|text| !text.is_empty());
        let kind = if rules::is_code(deed) { Kind::Code } else { Kind::Text };
        if !known.iter().any(|param| param.secret && param.name == name) {
            let (description, origin) = (description.unwrap_or_else(own), secret.origin.clone());
            params.push(Param { name, description, secret: true, kind, origin, ..Param::default() });
        }
    }
    params
}

fn param(Supplied { name, description, example, .. }: &Supplied, deed: &Deed, action: &Action) -> Param {
    let is_date_field =
        deed.target().is_some_and(|target| target.attributes.get("type").is_some_and(|kind| kind == "date"));
    let is_listed =
        deed.is(Verb::Select) || deed.target().is_some_and(|target| ["radio", "option"].contains(&&*target.role));
    let kind = match action.verb {
        _ if action.value() != placeholder(name) => Kind::Text,
        Verb::PickDate => Kind::Date,
        Verb::Fill if is_date_field => Kind::Date,
        Verb::Upload => Kind::File,
        _ => Kind::Text,
    };
    let options = if is_listed { deed.before.options.clone() } else { Vec::new() };
    Param {
        name: name.clone(),
        description: description.clone(),
        example: example.clone(),
        kind,
        options,
        ..Param::default()
    }
}

fn steps(outline: &Outline, deeds: &[Deed], actions: &[Action], evidence: &mut Evidence) -> Vec<Step> {
    let sends = |at: &usize| {
        !outline.intents[*at].login && outline.intents[*at].steps.iter().any(|number| actions[number - 1].once)
    };
    let last_sender = (0..outline.intents.len()).rfind(sends);
    let mut steps = Vec::new();
    for (at, intent) in outline.intents.iter().enumerate() {
        let next = outline.intents.get(at + 1);
        let mut checks: Vec<Check> = Vec::new();
        for (place, &number) in intent.steps.iter().enumerate() {
            let (deed, action) = (&deeds[number - 1], &actions[number - 1]);
            let is_picked = |target| {
                template::has_param(reading(target)) || target.item.as_deref().is_some_and(template::has_param)
            };
            let is_chosen = action.verb == Verb::Choose || action.target.as_ref().is_some_and(is_picked);
            let is_decisive = action.risk.is_some() || next.is_none() || last_sender == Some(at);
            let found = evidence.of(deed, is_chosen, is_decisive && place + 1 == intent.steps.len());
            // Only the last address is still there when the step is checked.
            checks.retain(|check| !matches!(check, Check::Url(_)) || deed.arrival.is_none());
            checks.extend(found);
        }
        // A browser that is signed in is not sent to the login, and one that signs in may be sent on to anywhere.
        checks
            .retain(|check| !matches!(check, Check::Url(_)) || !(intent.login || next.is_some_and(|next| next.login)));
        let actions = intent.steps.iter().map(|number| actions[number - 1].clone()).collect();
        steps.push(Step {
            intent: intent.intent.trim().into(),
            login: intent.login,
            actions,
            checks,
            ..Step::default()
        });
    }
    steps
}

/// The last step's checks become the plan's. Where it has none, what has changed since the start has to do.
fn outcome(
    outline: &Outline,
    kept: &[&Deed],
    steps: &mut [Step],
    evidence: &Evidence,
    expected: &[FinalCheck],
) -> Result<Vec<Check>, String> {
    let mut checks = steps.last_mut().map(|last| std::mem::take(&mut last.checks)).unwrap_or_default();
    let (Some(first), Some(last)) = (kept.iter().find(|deed| !deed.before.url.is_empty()), kept.last()) else {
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
