//! Makes a skill from a recording. The steps are merged, then rules or a model write an outline of them, and then a
//! plan is built from the outline and saved in a folder. What varies is found by `found_values.rs`, unless the user says
//! it (`told.rs`, `review.rs`).

pub(super) mod bind;
mod build;
mod checks;
mod found_values;
pub(super) mod merged_steps;
mod model_distiller;
mod outline;
pub(super) mod prune;
#[cfg(test)]
mod real_app_tests;
mod record_ids;
pub mod review;
mod rules;
#[cfg(test)]
mod tests;
mod told;

use std::{
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tabtrace_schema::{Event, PageState, SessionSummary, run::BudgetUsed};
use tabtrace_wasm::secrets::{KnownSecrets, Redactor};

pub use self::told::Varying;
use self::{
    found_values::{FoundValue, Standing, found_values},
    merged_steps::MergedStep,
    outline::{Outline, Supplied},
};
use super::{
    folder::{RECORDING_FILE, Skill},
    invalid, library,
    plan::{SkillPlan, Verb},
    validate::MAX_STEPS,
};
use crate::{
    base::{
        config::{Config, agent::Options},
        error::{Context, Error, ErrorCode, Result},
        home::Home,
    },
    daemon::Daemon,
    runs::{agent::Limits, call::Call, model::Model, template},
    store::media,
    traces::plan::ReplayPlan,
};

const MAX_EVENTS: usize = 100_000;
const MAX_PICTURES: usize = 10;
const MAX_BODY_CHARS: usize = 600;

pub struct Distilled {
    pub skill: Skill,
    /// Warnings that the recording may be incomplete, or that the skill's checks prove too little.
    pub caveats: Vec<String>,
    pub used: BudgetUsed,
}

/// What the user says about the skill that is to be made.
#[derive(Default)]
pub struct Wishes<'a> {
    pub output: Option<&'a Path>,
    /// Exactly these values become parameters.
    pub params: Option<Vec<Varying>>,
    /// A recording of the same chore with other values. The values that differ become parameters.
    pub second_id: Option<&'a str>,
    /// If the model fails, the rules make the skill.
    pub falls_back: bool,
}

/// A recording, read for distilling.
struct Source {
    events: Vec<Event>,
    recorded: ReplayPlan,
    merged_steps: Vec<MergedStep>,
    /// The positions of the needed steps, from 1.
    numbers: Vec<usize>,
}

/// The screenshots of a stored recording.
struct Pictures<'a> {
    home: &'a Home,
    id: &'a str,
}

impl Pictures<'_> {
    fn of(&self, state: &PageState) -> Option<PathBuf> {
        media::frame_path(self.home, self.id, &state.screenshot.as_ref()?.file).ok().filter(|file| file.is_file())
    }
}

impl Source {
    /// Returns the recording's whole id too.
    async fn load(call: &Call, id: &str, redactor: Redactor<'_>) -> Result<(String, Self)> {
        let SessionSummary { session_id: id, ended_at, .. } = call.daemon.store.with(|store| store.resolve(id)).await?;
        if ended_at.is_none() {
            let message = format!("{id} is still being recorded; end it with `tabtrace record stop` first");
            return Err(Error::new(ErrorCode::SessionActive, message));
        }
        // The trace is redacted again, since the privacy rules may have grown, and someone else redacted an imported one.
        let events = events_of(&call.daemon, &id).await?.into_iter().map(|event| redactor.event(event).into_inner());
        Self::of(&id, events.collect()).map(|source| (id, source))
    }

    fn of(id: &str, events: Vec<Event>) -> Result<Self> {
        let (recorded, merged_steps) = merged_steps::of(&events, i64::MIN)?;
        let numbers: Vec<_> = prune::needed(&merged_steps).into_iter().map(|at| at + 1).collect();
        if numbers.len() < 2 {
            return Err(invalid(format!("nothing was done in {id} but opening a page; record the whole chore")));
        } else if merged_steps.len() > 2 * MAX_STEPS {
            let (count, most) = (merged_steps.len(), 2 * MAX_STEPS);
            return Err(invalid(format!("{id} has {count} steps, and a skill is made from at most {most}")));
        }
        Ok(Self { events, recorded, merged_steps, numbers })
    }

    fn kept(&self) -> Vec<(usize, &MergedStep)> {
        self.numbers.iter().map(|&number| (number, &self.merged_steps[number - 1])).collect()
    }

    fn found_values(&self) -> Vec<FoundValue> {
        found_values(&self.kept(), &self.recorded.end)
    }

    /// The values that differ in another recording of the same chore.
    fn differing_from(&self, other: &Self) -> Result<Vec<Varying>> {
        let [first, second] = [self, other].map(|source| {
            let found = source.found_values().into_iter();
            found
                .map(|value| (source.merged_steps[value.step - 1].action.verb, value))
                .map(|(verb, value)| (value, verb))
                .collect::<Vec<_>>()
        });
        told::differing(&first, &second)
    }

    /// The parameters, and the steps whose values stay fixed whatever they equal.
    fn params(&self, told: Option<&[Varying]>) -> Result<(Vec<Supplied>, Vec<usize>)> {
        let found = self.found_values();
        let Some(told) = told else {
            let varying = found.into_iter().filter(|value| value.standing < Standing::Doubtful);
            let supplied = |FoundValue { step, text, name, description, standing }| Supplied {
                name,
                description,
                step,
                example: Some(text),
                is_optional: standing == Standing::Likely,
            };
            return Ok((varying.map(supplied).collect(), Vec::new()));
        };
        let params = told::locate(told, &found, &self.kept())?;
        let is_exact = told.iter().all(|varying| varying.step.is_some());
        let fixed = found
            .iter()
            .map(|value| value.step)
            .filter(|step| is_exact && params.iter().all(|param| param.step != *step));
        Ok((params.clone(), fixed.collect()))
    }

    fn by_rules(&self, told: Option<&[Varying]>) -> Result<(Outline, SkillPlan)> {
        let (params, fixed) = self.params(told)?;
        let outline = rules::outline(&self.recorded.task, &self.merged_steps, &self.numbers, params, fixed);
        let plan = build::build(&outline, &self.merged_steps, &self.recorded);
        Ok((
            outline,
            plan.map_err(|faults| invalid(format!("the rules cannot make a skill of it. {}", faults.join(" "))))?,
        ))
    }

    /// A warning for each typed or chosen value that every run of the plan will repeat.
    fn fixed_values(&self, outline: &Outline, plan: &SkillPlan) -> Vec<String> {
        let warning = |value: FoundValue| {
            let (at, place) = outline
                .intents
                .iter()
                .enumerate()
                .find_map(|(at, intent)| Some((at, intent.steps.iter().position(|step| *step == value.step)?)))?;
            let (step, text) = (&plan.steps[at], rules::quoted(&value.text));
            let is_fixed = !step.login && step.actions[place].params().is_empty();
            is_fixed.then(|| format!("{text} stays fixed: step {} uses it in every run.", at + 1))
        };
        self.found_values().into_iter().filter_map(warning).collect()
    }
}

pub async fn distill(call: &Call, id: &str, wishes: Wishes<'_>, model: Option<Model>) -> Result<Distilled> {
    let (home, config, output) = (&call.daemon.home, Config::load(&call.daemon.home)?, wishes.output);
    // An unusable folder is refused before the model is paid for anything.
    library::new_place(home, output, "skill")?;
    let redactor = Redactor { known: &KnownSecrets::default(), rules: &config.privacy };
    let (id, source) = Source::load(call, id, redactor).await?;
    let told = match wishes.second_id {
        Some(second) => Some(source.differing_from(&Source::load(call, second, redactor).await?.1)?),
        None => wishes.params,
    };
    let wanted = told.as_deref().map(|told| source.params(Some(told))).transpose()?;
    let (mut caveats, pictures) = (source.recorded.caveats.clone(), Pictures { home, id: &id });
    caveats.extend(source.recorded.has_failed_check().then(|| "The recording failed its own final check.".into()));

    let mut used = BudgetUsed { estimated_cost_usd: Some(0.0), ..BudgetUsed::default() };
    let mut by_model = None;
    if let Some(model) = model {
        let limits = Limits::new(&Options::default(), &config.agent, true)?;
        match model_distiller::distill(&model, &limits, &source, &pictures, wanted.as_ref(), &mut used).await {
            Ok(made) => by_model = Some((made, model.name)),
            Err(why) if wishes.falls_back => caveats.push(format!("The model made no skill, so the rules did. {why}")),
            Err(why) => {
                return Err(Error::new(
                    ErrorCode::ModelFailed,
                    format!("No skill was made. {why} --no-model makes one by rules."),
                ));
            }
        }
    }
    let ((outline, plan), distiller) =
        by_model.map_or_else(|| source.by_rules(told.as_deref()).map(|made| (made, "rules".into())), Ok)?;
    caveats.extend(source.fixed_values(&outline, &plan));
    let path = library::new_place(home, output, &plan.name)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut plan = scrubbed(SkillPlan { name, distiller, source: id.clone(), ..plan }, redactor)?;
    let downloads =
        plan.steps.last().and_then(|step| step.actions.last()).is_some_and(|last| last.verb == Verb::Download);
    if plan.checks.is_empty() && !downloads {
        caveats.push("The recording shows nothing that proves success, so runs are unverified until `checks` in plan.json has one.".into());
    }
    let mut files = pick_pictures(&source, &pictures, &outline, &mut plan);
    files.push((RECORDING_FILE.into(), recording(&source.events)));
    let skill = Skill::create(&path, plan, &files)?;
    library::remember(home, &skill)?;
    Ok(Distilled { skill, caveats, used })
}

/// Reads a recording's events, without HTTP headers and with each response's body truncated.
pub(super) async fn events_of(daemon: &Daemon, id: &str) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    let visit = |_, line: &str| {
        let mut event: Event = serde_json::from_str(line)?;
        event.data.entry("headers").and_modify(|headers| *headers = json!({}));
        let body = event.data.get_mut("body").filter(|_| event.kind == "network_response");
        if let Some(Value::String(text)) = body.and_then(|body| body.get_mut("text")) {
            *text = crate::base::text::clipped(text, MAX_BODY_CHARS);
        }
        events.push(event);
        Ok(if events.len() > MAX_EVENTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    daemon.store.with(|store| store.try_scan(id, None, visit)).await?;
    if events.len() > MAX_EVENTS {
        return Err(invalid(format!("{id} has over {MAX_EVENTS} events; record the chore by itself")));
    }
    Ok(events)
}

/// Redacts every text of the plan again, since a model may have written some of them.
fn scrubbed(plan: SkillPlan, redactor: Redactor) -> Result<SkillPlan> {
    fn scrub(value: &mut Value, redactor: Redactor) {
        match value {
            Value::String(text) if !template::has_param(text) || text.contains(' ') => *text = redactor.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, redactor)),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(key, _)| {
                    !["selector", "source", "part", "kind", "list", "path", "classes", "tags"].contains(&key.as_str())
                })
                .for_each(|(_, field)| scrub(field, redactor)),
            _ => {}
        }
    }
    let mut value = json!(plan);
    scrub(&mut value, redactor);
    serde_json::from_value(value).context(ErrorCode::Internal, "the plan did not survive its scrub")
}

/// Picks one screenshot for each page, and one for each step that chooses or sends something. Other steps refer to the
/// latest screenshot of their page.
fn pick_pictures(
    source: &Source,
    pictures: &Pictures,
    outline: &Outline,
    plan: &mut SkillPlan,
) -> Vec<(String, Vec<u8>)> {
    let (mut files, mut shown): (Vec<(String, Vec<u8>)>, Option<&MergedStep>) = (Vec::new(), None);
    for ((step, intent), number) in plan.steps.iter_mut().zip(&outline.intents).zip(1..) {
        let merged_steps = intent.steps.iter().map(|number| &source.merged_steps[number - 1]);
        let Some((merged, file)) = merged_steps.rev().find_map(|merged| Some((merged, pictures.of(&merged.before)?)))
        else {
            continue;
        };
        let is_known = shown.is_some_and(|shown| prune::is_on_one_page(shown, merged));
        let is_telling = merged.action.once || matches!(merged.action.verb, Verb::Choose | Verb::PickDate);
        if (is_telling || !is_known)
            && files.len() < MAX_PICTURES
            && let Ok(bytes) = fs::read(file)
        {
            files.push((format!("screenshots/step-{number}.jpg"), bytes));
            shown = Some(merged);
        }
        let is_shown = shown.is_some_and(|shown| prune::is_on_one_page(shown, merged));
        step.screenshot = files.last().filter(|_| is_shown).map(|(name, _)| name.clone());
    }
    files
}

/// The trace to store with the skill. Requests and console lines are left out, since they may hold private data.
fn recording(events: &[Event]) -> Vec<u8> {
    let line = |event: &Event| {
        let mut event = event.clone();
        event.data.shift_remove("screenshot");
        event
            .data
            .values_mut()
            .filter_map(Value::as_object_mut)
            .for_each(|state| drop(state.shift_remove("screenshot")));
        format!("{}\n", json!(event))
    };
    events.iter().filter(|event| !event.is_traffic()).map(line).collect::<String>().into_bytes()
}
