//! Telling what a replay would do, and what it needs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::run::Need;
use tabtrace_wasm::driver::risk;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{error::Result, text::clipped},
    runs::{
        call::Call,
        replay::{FIRST_FAILED, Route},
    },
    traces::plan::Plan,
};

const LINE_CHARS: usize = 300;

/// List the steps that `replay` would do, and the secrets and files that it needs
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Steps {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// Only what `replay --step` would do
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
    /// Those that the replay may use without asking.
    pub origins: Vec<String>,
    /// Where the steps may not be all that happened.
    pub caveats: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedStep {
    pub number: usize,
    /// The id of its event in the trace.
    pub event: String,
    pub words: String,
    /// False for a command that failed, which is done only as the last step of `--step`.
    pub is_replayed: bool,
    /// What it looks like, if that is paying, deleting or sending.
    pub risk: Option<Need>,
    /// The console errors, exceptions and failed requests that it had.
    pub errors: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NeededSecret {
    pub name: String,
    pub purpose: String,
    /// The one at which it will be typed.
    pub origin: Option<String>,
}

impl Command for Steps {
    const SPEC: Spec =
        Spec { name: "steps", route: Some(("GET", "/sessions/{id}/steps")), effect: Effect::Read, example: "last" };
    const SECTION: HelpSection = HelpSection::Inspect;
    type Output = StepsOutput;

    async fn run(self, call: &Call) -> Result<StepsOutput> {
        let session_id = call.daemon.store.with(|store| store.resolve(&self.id)).await?.session_id;
        let plan = Plan::load(&call.daemon.store, &session_id).await?;
        let route = Route::of(&plan, self.step.as_deref())?;
        let last = route.steps.last().filter(|_| route.is_partial).map(|last| last.number);
        let steps = plan.steps.iter().take(last.unwrap_or(usize::MAX)).map(|step| ListedStep {
            number: step.number,
            event: step.event.clone(),
            words: step.words.clone(),
            is_replayed: step.effects.refusal.is_none() || last == Some(step.number),
            risk: step.risk,
            errors: step.effects.errors.clone(),
        });
        let secrets = plan.secrets_of(&route.steps).into_iter().cloned();
        Ok(StepsOutput {
            session_id,
            steps: steps.collect(),
            secrets: secrets
                .map(|secret| NeededSecret { name: secret.name, purpose: secret.purpose, origin: secret.origin })
                .collect(),
            uploads: route.uploads().into_iter().map(String::from).collect(),
            origins: route.origins().into_iter().collect(),
            caveats: plan.caveats.clone(),
        })
    }

    fn render(output: &StepsOutput) -> String {
        let steps = output.steps.iter().flat_map(|step| {
            let mark = match step.risk {
                _ if !step.is_replayed => "  [left out]".into(),
                Some(need) => format!("  [looks like {}]", risk::in_words(need)),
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
