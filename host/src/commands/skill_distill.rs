//! `skill distill`: makes a skill from a recording.

use std::path::{self, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::run::BudgetUsed;

use super::{Command, Effect, HelpSection, SkillShow, SkillView, Spec};
use crate::{
    base::{
        config::{Config, agent::Provider},
        error::{Context, Error, ErrorCode, Result},
        home::Home,
        output,
        text::count,
    },
    commands::{client, terminal},
    runs::{
        call::{Call, Interface},
        model::Model,
        skill::distill::{Distilled, distill},
    },
};

/// Turn a recording into a skill with parameters and checks
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillDistill {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// The skill's new folder, or a folder to make it in [default: skills/ in Tabtrace's home]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Use rules and no model, which is also the default without an API key
    #[arg(long)]
    #[serde(default)]
    pub no_model: bool,
    /// The model's name
    #[arg(long, value_name = "NAME", conflicts_with = "no_model")]
    pub model: Option<String>,
    /// The API that the model's server implements
    #[arg(long, value_enum, conflicts_with = "no_model")]
    pub provider: Option<Provider>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkillDistillOutput {
    #[serde(flatten)]
    pub skill: SkillView,
    pub caveats: Vec<String>,
    pub budget_used: BudgetUsed,
}

impl Command for SkillDistill {
    const SPEC: Spec =
        Spec { name: "skill distill", route: None, effect: Effect::Manage, example: "last -o search-flights" };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = SkillDistillOutput;

    async fn run(self, call: &Call) -> Result<SkillDistillOutput> {
        if self.output.is_some() && call.interface != Interface::Cli {
            return Err(Error::new(ErrorCode::NotPermitted, "only the shell can name a folder"));
        }
        let model = (!self.no_model)
            .then(|| Model::for_call(call, &Config::load(&call.daemon.home)?, self.provider, self.model));
        let model = model.transpose()?.filter(Model::has_key);
        let Distilled { skill, caveats, used } = distill(call, &self.id, self.output.as_deref(), model).await?;
        Ok(SkillDistillOutput { skill: SkillView::of(&call.daemon.home, skill), caveats, budget_used: used })
    }

    fn render(SkillDistillOutput { skill, caveats, budget_used: used }: &SkillDistillOutput) -> String {
        let cost = (used.cycles > 0)
            .then(|| format!("It took {}: {}.", count(used.cycles.into(), "call"), used.cost_in_words()));
        [SkillShow::render(skill)].into_iter().chain(cost).chain(caveats.iter().cloned()).collect::<Vec<_>>().join("\n")
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let output = self.output.as_ref().map(path::absolute).transpose().context(ErrorCode::InvalidInput, "-o")?;
        let made = client::stream_from(home, Self { output, ..self }, terminal::shell(&[])?, |_| Ok(())).await?;
        output::print(json, &made, &Self::render(&made))
    }
}
