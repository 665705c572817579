//! Makes a skill from a recording. The steps are merged, then rules or a model write an outline of them, and then a
//! plan is built from the outline and saved in a folder.

pub(super) mod bind;
mod build;
mod evidence;
pub(super) mod merged_steps;
mod model_distiller;
mod outline;
pub(super) mod prune;
mod rules;
#[cfg(test)]
mod tests;
pub mod writes;

use std::{
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tabtrace_schema::{
    Event, PageState, SessionSummary,
    run::{BudgetUsed, FinalCheck},
};
use tabtrace_wasm::secrets::{KnownSecrets, Redactor};

use self::{merged_steps::MergedStep, outline::Outline};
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
    runs::{agent::Limits, call::Call, model::Model},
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

struct Source<'a> {
    home: &'a Home,
    id: String,
    task: String,
    events: Vec<Event>,
    merged_steps: Vec<MergedStep>,
    expected: Vec<FinalCheck>,
}

impl Source<'_> {
    fn picture(&self, state: &PageState) -> Option<PathBuf> {
        media::frame_path(self.home, &self.id, &state.screenshot.as_ref()?.file).ok().filter(|file| file.is_file())
    }
}

pub async fn distill(call: &Call, id: &str, output: Option<&Path>, model: Option<Model>) -> Result<Distilled> {
    let (home, config) = (&call.daemon.home, Config::load(&call.daemon.home)?);
    let SessionSummary { session_id: id, ended_at, .. } = call.daemon.store.with(|store| store.resolve(id)).await?;
    if ended_at.is_none() {
        let message = format!("{id} is still being recorded; end it with `tabtrace record stop` first");
        return Err(Error::new(ErrorCode::SessionActive, message));
    }
    // An unusable folder is refused before the model is paid for anything.
    library::new_place(home, output, "skill")?;
    // The trace is redacted again, since the privacy rules may have grown, and someone else redacted an imported trace.
    let redactor = Redactor { known: &KnownSecrets::default(), rules: &config.privacy };
    let events: Vec<_> =
        events_of(&call.daemon, &id).await?.into_iter().map(|event| redactor.event(event).into_inner()).collect();
    let (recorded, merged_steps) = merged_steps::of(&events, i64::MIN)?;
    if prune::needed(&merged_steps).len() < 2 {
        return Err(invalid(format!("nothing was done in {id} but opening a page; record the whole chore")));
    } else if merged_steps.len() > 2 * MAX_STEPS {
        return Err(invalid(format!(
            "{id} has {} steps, and a skill is made from at most {}",
            merged_steps.len(),
            2 * MAX_STEPS
        )));
    }
    let mut caveats = recorded.caveats.clone();
    caveats.extend(recorded.has_failed_check().then(|| "The recording failed its own final check.".into()));
    let source = Source { home, id, task: recorded.task, events, merged_steps, expected: recorded.checks };

    let mut used = BudgetUsed { estimated_cost_usd: Some(0.0), ..BudgetUsed::default() };
    let (outline, plan) = match &model {
        Some(model) => {
            model_distiller::distill(model, &Limits::new(&Options::default(), &config.agent, true)?, &source, &mut used)
                .await?
        }
        None => {
            let outline = rules::outline(&source.task, &source.merged_steps);
            let plan = build::build(&outline, &source.merged_steps, &source.expected);
            (
                outline,
                plan.map_err(|faults| invalid(format!("the rules cannot make a skill of it. {}", faults.join(" "))))?,
            )
        }
    };
    let path = library::new_place(home, output, &plan.name)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let distiller = model.map_or("rules".into(), |model| model.name);
    let mut plan = scrubbed(SkillPlan { name, distiller, source: source.id.clone(), ..plan }, redactor)?;
    let downloads =
        plan.steps.last().and_then(|step| step.actions.last()).is_some_and(|last| last.verb == Verb::Download);
    if plan.checks.is_empty() && !downloads {
        caveats.push("The recording shows nothing that proves success, so runs are unverified until `checks` in plan.json has one.".into());
    }
    let mut files = pictures(&source, &outline, &mut plan);
    files.push((RECORDING_FILE.into(), recording(&source.events)));
    let skill = Skill::create(&path, plan, &files)?;
    library::remember(home, &skill)?;
    Ok(Distilled { skill, caveats, used })
}

/// Reads a recording's events, without HTTP headers and with each body truncated.
pub(super) async fn events_of(daemon: &Daemon, id: &str) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    let visit = |_, line: &str| {
        let mut event: Event = serde_json::from_str(line)?;
        event.data.entry("headers").and_modify(|headers| *headers = json!({}));
        if let Some(Value::String(text)) = event.data.get_mut("body").and_then(|body| body.get_mut("text")) {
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
            Value::String(text) if !super::template::has_param(text) || text.contains(' ') => {
                *text = redactor.text(text)
            }
            Value::Array(items) => items.iter_mut().for_each(|item| scrub(item, redactor)),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(key, _)| !["selector", "source"].contains(&key.as_str()))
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
fn pictures(source: &Source, outline: &Outline, plan: &mut SkillPlan) -> Vec<(String, Vec<u8>)> {
    let (mut files, mut shown): (Vec<(String, Vec<u8>)>, Option<&MergedStep>) = (Vec::new(), None);
    for ((step, intent), number) in plan.steps.iter_mut().zip(&outline.intents).zip(1..) {
        let merged_steps = intent.steps.iter().map(|number| &source.merged_steps[number - 1]);
        let Some((merged, file)) =
            merged_steps.rev().find_map(|merged| Some((merged, source.picture(&merged.before)?)))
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
