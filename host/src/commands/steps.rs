//! `steps`: lists what a replay would do, and what it needs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::run::Need;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{error::Result, text::clipped},
    runs::{
        call::Call,
        replay::{FIRST_FAILED, SelectedSteps},
    },
    traces::plan::{NeededSecret, ReplayPlan},
};

const LINE_CHARS: usize = 300;

/// List the steps that `replay` would do, and the secrets and files that it needs
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Steps {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// List only what `replay --step` would do
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = FIRST_FAILED)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepsOutput {
    pub session_id: String,
    pub steps: Vec<ListedStep>,
    pub secrets: Vec<NeededSecret>,
    /// The names of the files that the steps attach.
    pub uploads: Vec<String>,
    /// The origins that the replay may use without asking.
    pub origins: Vec<String>,
    /// Warnings that the steps may not cover everything that happened.
    pub caveats: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedStep {
    pub number: usize,
    /// The id of the step's event in the trace.
    pub event: String,
    pub words: String,
    /// False for a command that failed. A replay performs such a step only when `--step` stops at it.
    pub is_replayed: bool,
    /// Set if the step looks like paying, deleting or sending.
    pub risk: Option<Need>,
    /// The console errors, exceptions and failed requests that the step caused.
    pub errors: Vec<String>,
}

impl Command for Steps {
    const SPEC: Spec =
        Spec { name: "steps", route: Some(("GET", "/sessions/{id}/steps")), effect: Effect::Read, example: "last" };
    const SECTION: HelpSection = HelpSection::Inspect;
    type Output = StepsOutput;

    async fn run(self, call: &Call) -> Result<StepsOutput> {
        let session_id = call.daemon.store.with(|store| store.resolve(&self.id)).await?.session_id;
        let plan = ReplayPlan::load(&call.daemon.store, &session_id).await?;
        let selection = SelectedSteps::of(&plan, self.step.as_deref())?;
        let last = selection.steps.last().filter(|_| selection.is_partial).map(|last| last.number);
        let steps = plan.steps.iter().take(last.unwrap_or(usize::MAX)).map(|step| ListedStep {
            number: step.number,
            event: step.event.clone(),
            words: step.words.clone(),
            is_replayed: step.effects.error_code.is_none() || last == Some(step.number),
            risk: step.risk,
            errors: step.effects.errors.clone(),
        });

        Ok(StepsOutput {
            session_id,
            steps: steps.collect(),
            secrets: plan.secrets_of(&selection.steps).into_iter().cloned().collect(),
            uploads: selection.uploads().into_iter().map(String::from).collect(),
            origins: selection.origins().into_iter().collect(),
            caveats: plan.caveats.clone(),
        })
    }

    fn render(output: &StepsOutput) -> String {
        let steps = output.steps.iter().flat_map(|step| {
            let mark = match step.risk {
                _ if !step.is_replayed => "  [left out]".into(),
                Some(need) => format!("  [looks like {}]", need.in_words()),
                None => String::new(),
            };
            [format!("{:>3}  {}{mark}", step.number, step.words)]
                .into_iter()
                .chain(step.errors.iter().map(|error| format!("     {error}")))
        });
        let secrets = output.secrets.iter().map(|NeededSecret { name, purpose, origin }| {
            format!(
                "Needs --secret {name}=ENV_VAR for {purpose}{}",
                origin.as_ref().map(|origin| format!(" at {origin}")).unwrap_or_default()
            )
        });
        let uploads = output.uploads.iter().map(|name| format!("Needs --upload {:?}", format!("{name}=PATH")));
        let lines = steps.chain(secrets).chain(uploads).chain(output.caveats.iter().cloned());
        lines.map(|line| clipped(&line, LINE_CHARS)).collect::<Vec<_>>().join("\n")
    }
}
