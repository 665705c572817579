//! Makes a skill from a recording. The steps are merged, then rules or a model write an outline of them, and then a
//! plan is built from the outline and saved in a folder. What varies is found by `found_values.rs`, unless the user says
//! it (`told.rs`, `review.rs`). Steps that were shown on several rows (`repetition.rs`) are folded into one pass before
//! the outline is written (`folding.rs`), and become the plan's loop (`loop_plan.rs`).

pub(super) mod bind;
mod build;
mod checks;
mod common_parts;
mod folding;
mod found_values;
mod loop_plan;
#[cfg(test)]
mod loop_tests;
pub(super) mod merged_steps;
mod model_distiller;
mod outline;
mod page_turns;
mod passed_values;
pub(super) mod prune;
mod readings;
#[cfg(test)]
mod real_app_tests;
mod record_ids;
mod repetition;
pub mod review;
mod rules;
mod scoping;
mod source;
#[cfg(test)]
mod tests;
mod told;

use std::{
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tabtrace_schema::{Event, PageState, run::BudgetUsed};
use tabtrace_wasm::secrets::{KnownSecrets, Redactor};

pub use self::told::Varying;
use self::{merged_steps::MergedStep, outline::Outline, source::Source};
use super::{
    control_flow::{Repeat, RowFilter},
    folder::{RECORDING_FILE, Skill},
    invalid, library,
    plan::{SkillPlan, Verb},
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
    /// The names of the parameters that a run may leave out.
    pub optional: &'a [String],
    /// The steps stay as they were recorded, even if they were repeated for several rows.
    pub no_loop: bool,
    /// The loop is for every row that has this value, and not for a list of names.
    pub filter: Option<RowFilter>,
    /// If the model fails, the rules make the skill.
    pub falls_back: bool,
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

pub async fn distill(call: &Call, id: &str, wishes: Wishes<'_>, model: Option<Model>) -> Result<Distilled> {
    let (home, config, output) = (&call.daemon.home, Config::load(&call.daemon.home)?, wishes.output);
    // An unusable folder is refused before the model is paid for anything.
    library::new_place(home, output, "skill")?;
    let redactor = Redactor { known: &KnownSecrets::default(), rules: &config.privacy };
    let (id, source) = Source::load(call, id, redactor).await?;
    let mut told = match wishes.second_id {
        Some(second) => Some(source.differing_from(&Source::load(call, second, redactor).await?.1)?),
        None => wishes.params,
    };
    let mut source = if wishes.no_loop { source } else { source.with_loop(&mut told, wishes.filter)? };
    source.optional = wishes.optional.to_vec();
    source.leave_out_readings_of(told.as_deref().unwrap_or_default());
    // A model cannot tell from one row what differs in the others, nor that a value is read.
    let params = source.params(told.as_deref())?;
    let is_settled = params.0.iter().any(|param| param.scope.is_some() || param.is_optional);
    let wanted = (told.is_some() || is_settled).then_some(params);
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
    caveats.extend(source.loop_caveat());
    caveats.extend(source.filter_caveats(&outline));
    let path = library::new_place(home, output, &plan.name)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut plan = scrubbed(SkillPlan { name, distiller, source: id.clone(), ..plan }, redactor)?;
    let judged = plan.steps.iter().rfind(|step| step.repeat != Some(Repeat::BetweenRows));
    let last_verb = judged.and_then(|step| step.actions.last()).map(|last| last.verb);
    let has_checks = !plan.checks.is_empty() || plan.row_loop.as_ref().is_some_and(|it| !it.checks.is_empty());
    if !has_checks && !matches!(last_verb, Some(Verb::Download | Verb::Table)) {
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
