//! Runs a skill. This is an ordinary run, with its own recording, policy and verdict.

mod actions;
mod agent_fallback;
mod calendar;
mod conditions;
mod due_checks;
mod executor;
mod login;
mod masks;
mod reading;
mod row_filter;
mod row_loop;
mod row_outcome;
mod row_search;
mod step;
mod values;
mod written;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabtrace_schema::{
    Actor, EndReason,
    drive::{MAX_TIMEOUT_MS, Secret},
    run::{RunKind, RunStart},
};
use tabtrace_wasm::driver::origin_of;
use tokio::task::JoinHandle;

use self::executor::SkillExecutor;
pub use self::{
    executor::SkillRunState,
    row_outcome::{RowOutcome, RowStatus},
    written::Written,
};
use super::{
    approval,
    folder::Skill,
    invalid, library, list_value,
    plan::{Param, SEPARATOR, SkillPlan, Verb},
    repairs::Repair,
    unfinished,
};
use crate::{
    base::{
        config::{Config, agent::Options},
        error::Result,
        text::clipped,
    },
    daemon::ipc::{Shell, TabsAfterRun},
    runs::{
        agent::Agent,
        call::Call,
        lifecycle::{self, Outcome, Run, RunOptions},
        outcome::{RunTraffic, Values},
        replay::{Player, Rebase, RepeatOptions, ReplayState, UsualMessages},
        verify::{Checks, Expect},
    },
    store::session_id::check_session_id,
};

const DEFAULT_WAIT_MS: u64 = 10_000;

/// The options that only a skill's run takes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Skill")]
pub struct SkillOptions {
    /// A parameter's value
    #[arg(long, value_name = "NAME=VALUE")]
    #[serde(skip)]
    pub param: Vec<String>,
    /// Each parameter's value by its name
    #[arg(skip)]
    pub params: Map<String, Value>,
    /// Each secret's value by its name. None is stored
    #[arg(skip)]
    pub secrets: Map<String, Value>,
    /// Leave out the parameters that only the login needs. If a login is needed after all, you are asked
    #[arg(long)]
    pub signed_in: bool,
    /// Fail if matching fails, without asking the agent to repair the step
    #[arg(long)]
    pub no_model: bool,
    /// How long to wait for each element and check [default: 10000]
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
    #[serde(flatten)]
    #[command(flatten)]
    pub repeat: RepeatOptions,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillJob {
    /// The skill's name
    ///
    /// In a shell, this can also be its folder.
    #[arg(value_name = "PATH|NAME")]
    pub skill: String,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub given: SkillOptions,
    #[serde(flatten)]
    #[command(flatten)]
    pub expect: Expect,
    #[serde(flatten)]
    #[command(flatten)]
    pub options: Options,
    #[serde(flatten)]
    #[command(flatten)]
    pub run_options: RunOptions,
}

pub fn pairs(fields: &Map<String, Value>) -> Result<Vec<(String, String)>> {
    let pair = |(name, value): (&String, &Value)| match value {
        Value::String(text) => Ok((name.clone(), text.clone())),
        Value::Number(number) => Ok((name.clone(), number.to_string())),
        Value::Array(list)
            if list.iter().all(|item| item.as_str().is_some_and(|text| !text.contains(['\n', '\r']))) =>
        {
            Ok((name.clone(), list_value::join(&list.iter().filter_map(Value::as_str).collect::<Vec<_>>())))
        }
        _ => {
            Err(invalid(format!("the value of {:?} has to be a text, or a list of one-line texts", clipped(name, 60))))
        }
    };
    fields.iter().map(pair).collect()
}

impl SkillJob {
    /// Resolves what the daemon cannot: a relative path to the skill, and the `--param` arguments.
    pub fn resolved_in_shell(mut self) -> Result<Self> {
        self.skill = library::from_here(&self.skill);
        for argument in std::mem::take(&mut self.given.param) {
            let (name, value) = argument.split_once('=').ok_or_else(|| invalid("write --param as NAME=VALUE"))?;
            if self.given.params.insert(name.into(), value.into()).is_some() {
                return Err(invalid(format!("the parameter {} is given twice", clipped(name, 60))));
            }
        }
        Ok(self)
    }

    /// Starts the run in the background, and returns once its recording has begun. The returned task ends with the run.
    pub async fn start(self, call: &Call) -> Result<(Arc<Run>, JoinHandle<SkillRunState>)> {
        let Self { skill, profile, given, expect, options, mut run_options } = self;
        let (skill, home) = (library::find(call, &skill)?, &call.daemon.home);
        let timeout_ms = given.timeout.unwrap_or(DEFAULT_WAIT_MS);
        if !(1..=MAX_TIMEOUT_MS).contains(&timeout_ms) {
            return Err(invalid(format!("the timeout goes from 1 to {MAX_TIMEOUT_MS} ms")));
        }
        let mut shell = call.shell.clone().unwrap_or_default();
        let sent = pairs(&given.secrets)?.into_iter().filter(|(_, value)| !value.is_empty());
        shell.secrets.extend(sent.map(|(name, value)| Secret { name, value, origin: None }));
        let policy = Config::load(home)?.policy;
        let (values, inputs) =
            Values::gather(&skill.plan, &pairs(&given.params)?, &shell.secrets, given.signed_in, &policy)?;
        let rebase = Rebase::new(given.repeat.base_url.as_deref(), skill.plan.steps[0].actions[0].value())?;
        rebase.iter().try_for_each(|rebase| rebase.require_origins_of(&inputs.secrets))?;
        let plan = rebase.as_ref().map_or_else(|| skill.plan.clone(), |rebase| rebased(skill.plan.clone(), rebase));
        let shell = Shell { secrets: inputs.secrets.clone(), ..shell };
        let is_row_of_batch = shell.tabs_after_run == TabsAfterRun::ClosedUnlessBatchEnds;
        let task = shell.masked(&task_of(&skill, &values));
        let call = Call {
            shell: Some(shell),
            stream_url: call.stream_url.clone(),
            ..Call::new(call.daemon.clone(), call.runs.clone(), call.interface, call.sink.clone())
        };
        let agent = (!given.no_model)
            .then(|| Agent::new(&call, &options, Default::default()))
            .transpose()?
            .filter(|agent| agent.model.has_key());
        let checks = Checks::new(&call, &expect, &options)?;

        // An approval is for the plan at its own origins.
        let is_approved = approval::holds(home, &skill) && rebase.is_none();
        let first = origin_of(plan.steps[0].actions[0].value());
        run_options
            .allow
            .extend(plan.origins.iter().filter(|origin| is_approved || Some(*origin) == first.as_ref()).cloned());
        let source = Some(skill.plan.source.clone()).filter(|id| check_session_id(id).is_ok());
        let start = RunStart { kind: RunKind::Skill, model: None, source };
        let frame = lifecycle::RunRequest {
            task,
            start,
            actor: Actor::Replay,
            url: Some(lifecycle::BLANK.into()),
            page: None,
            run_options,
            profile,
        };
        let run = Run::begin(&call, frame).await?;
        let own = run.clone();
        let working = tokio::spawn(async move {
            let (run, mut state, mut played) = (&own, SkillRunState::default(), ReplayState::default());
            let (home, is_dry_run) = (&run.daemon.home, given.repeat.dry_run);
            state.warning = unfinished::warning(home, &skill).filter(|_| !is_dry_run && !is_row_of_batch);
            let work = async {
                let mut player = Player::new(run, &inputs, 0, &mut played);
                player.usual_messages = UsualMessages::new(&plan.usual_messages, &values, plan.format > 1);
                let (skill, plan, agent, state) = (&skill, &plan, agent.as_ref(), &mut state);
                let mut executor = SkillExecutor {
                    run,
                    skill,
                    plan,
                    player,
                    values,
                    agent,
                    is_approved,
                    timeout_ms,
                    is_dry_run,
                    data: Map::new(),
                    has_unsent_input: false,
                    has_skipped_write: false,
                    skipped_steps: Vec::new(),
                    state,
                };
                let mut ending = executor.perform().await;
                let SkillRunState { starts, step, warning, .. } = &*executor.state;
                // A loop tells the fate of each row itself.
                if (ending.outcome != Outcome::Done || is_dry_run) && executor.state.rows.is_empty() {
                    let so_far = written::written(&RunTraffic::read(run, 0).await, starts);
                    ending.summary += &written::in_words(&so_far, starts, *step);
                }
                ending.summary.extend(warning.iter().map(|warning| format!(" {warning}")));
                // The repair is stored before the result is published, because the side panel then asks for it.
                let repaired = executor
                    .state
                    .repaired
                    .take()
                    .filter(|plan| rebase.is_none() && super::validate::faults(plan).is_empty());
                if let Some(plan) = repaired.filter(|_| ending.outcome == Outcome::Done)
                    && let Err(error) = Repair::new(skill, plan).keep(&run.daemon.home, &run.id)
                {
                    tracing::warn!("a repair was not kept: {error}");
                }
                ending
            };
            let result = run.clone().carry_out(work, &checks).await;
            state.written = written::written(&RunTraffic::read(run, 0).await, &state.starts);
            let noted = match &written::steps_of(&state.written)[..] {
                // A batch's results file keeps this for each row.
                _ if is_row_of_batch => Ok(()),
                _ if result.success && !is_dry_run => unfinished::forget(home, &skill),
                // The writing step that failed has its own verdict, and the user has been told that.
                [only] if Some(*only) == state.step && result.reason == EndReason::PageRefused => Ok(()),
                steps if !steps.is_empty() && !result.success => unfinished::remember(home, &skill, &run.id, steps),
                _ => Ok(()),
            };
            noted.unwrap_or_else(|error| tracing::warn!("an unfinished run was not noted: {error}"));
            state.settle(run)
        });
        Ok((run, working))
    }
}

fn rebased(mut plan: SkillPlan, rebase: &Rebase) -> SkillPlan {
    rebase.origins(&mut plan.origins);
    for action in plan.steps.iter_mut().flat_map(|step| &mut step.actions) {
        action.value.iter_mut().filter(|_| action.verb == Verb::Open).for_each(|url| rebase.url(url));
        let targets = [&mut action.target, &mut action.choice, &mut action.field].into_iter().flatten();
        targets.chain(&mut action.hover_first).for_each(|target| rebase.target(target));
    }
    plan
}

fn task_of(Skill { plan, .. }: &Skill, values: &Values) -> String {
    let own = plan.params.iter().filter(|param| !plan.is_for_login(param));
    let in_words = |param: &Param| {
        let value = values.0.get(&param.name)?;
        Some(clipped(&if param.list { list_value::split(value).join(SEPARATOR) } else { value.clone() }, 40))
    };
    let given: Vec<_> = own.filter_map(in_words).collect();
    clipped(&if given.is_empty() { plan.name.clone() } else { format!("{}: {}", plan.name, given.join(", ")) }, 300)
}
