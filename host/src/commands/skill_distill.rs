//! `skill distill` makes a skill from a recording, and `skill review` shows beforehand which values could vary.

use std::path::{self, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::run::BudgetUsed;

use super::{Command, Effect, HelpSection, SkillShow, SkillView, Spec, skills::numbered_steps};
use crate::{
    base::{
        config::{
            Config,
            agent::{Options, Provider},
        },
        error::{Context, Error, ErrorCode, Result},
        home::Home,
        output,
        text::{clipped, count},
    },
    commands::{client, terminal},
    runs::{
        call::{Call, Interface},
        model::Model,
        skill::{
            control_flow::RowFilter,
            distill::{
                Distilled, Varying, Wishes, distill,
                review::{Review, ReviewStep, ReviewValue, ValueKind, review},
            },
            invalid,
        },
    },
};

/// Turn a recording into a skill with parameters and checks
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillDistill {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// A second recording of the chore. The values that differ in it become the parameters
    #[arg(value_name = "ID2", conflicts_with = "param")]
    pub second_id: Option<String>,
    /// A recorded value that varies, and its name. Exactly these become parameters
    #[arg(long, value_name = "NAME=VALUE")]
    #[serde(skip)]
    pub param: Vec<String>,
    /// The values that vary. Exactly these become parameters
    #[arg(skip)]
    pub params: Option<Vec<Varying>>,
    /// A parameter that a run may leave out
    #[arg(long, value_name = "NAME")]
    #[serde(default)]
    pub optional: Vec<String>,
    /// Do the repeated steps for every row that has this value in this column, and not for a list of names
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = row_filter, conflicts_with = "second_id")]
    #[serde(default, rename = "where")]
    pub filter: Option<RowFilter>,
    /// Keep steps that were repeated for several rows as they are, and make no loop of them
    #[arg(long, conflicts_with = "filter")]
    #[serde(default)]
    pub no_loop: bool,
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

fn row_filter(argument: &str) -> std::result::Result<RowFilter, &'static str> {
    let parts =
        argument.split_once('=').filter(|(column, value)| !column.trim().is_empty() && !value.trim().is_empty());
    let (column, value) = parts.ok_or("write it as COLUMN=VALUE, such as Status=Unpaid")?;
    Ok(RowFilter { column: column.trim().into(), value: value.trim().into() })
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
        let options = Options { provider: self.provider, model: self.model, ..Options::default() };
        let model = (!self.no_model).then(|| Model::for_call(call, &Config::load(&call.daemon.home)?, &options));
        let model = model.transpose()?.filter(Model::has_key);
        let wishes = Wishes {
            output: self.output.as_deref(),
            params: self.params,
            second_id: self.second_id.as_deref(),
            optional: &self.optional,
            no_loop: self.no_loop,
            filter: self.filter,
            // The extension has no way to ask for the rules.
            falls_back: call.interface == Interface::Extension,
        };
        let Distilled { skill, caveats, used } = distill(call, &self.id, wishes, model).await?;
        Ok(SkillDistillOutput { skill: SkillView::of(&call.daemon.home, skill), caveats, budget_used: used })
    }

    fn render(SkillDistillOutput { skill, caveats, budget_used: used }: &SkillDistillOutput) -> String {
        let cost = (used.cycles > 0)
            .then(|| format!("It took {}: {}.", count(used.cycles.into(), "call"), used.cost_in_words()));
        [SkillShow::render(skill)].into_iter().chain(cost).chain(caveats.iter().cloned()).collect::<Vec<_>>().join("\n")
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let output = self.output.as_ref().map(path::absolute).transpose().context(ErrorCode::InvalidInput, "-o")?;
        let varying = |argument: &String| {
            let (name, value) = argument.split_once('=').ok_or_else(|| invalid("write --param as NAME=VALUE"))?;
            Ok(Varying { name: name.into(), value: value.into(), step: None, optional: false })
        };
        let params =
            Some(self.param.iter().map(varying).collect::<Result<Vec<_>>>()?).filter(|params| !params.is_empty());
        let made =
            client::stream_from(home, Self { output, params, ..self }, terminal::shell(&[])?, |_| Ok(())).await?;
        output::print(json, &made, &Self::render(&made))
    }
}

/// Show the steps that a skill would have, and the values that could vary
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillReview {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
}

impl Command for SkillReview {
    const SPEC: Spec = Spec { name: "skill review", route: None, effect: Effect::Read, example: "last" };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = Review;

    async fn run(self, call: &Call) -> Result<Review> {
        review(call, &self.id).await
    }

    fn render(Review { session_id, steps, row_loop, .. }: &Review) -> String {
        let value = |value: &ReviewValue| {
            let fate = match value.kind {
                ValueKind::Passed => "is read in an earlier step".into(),
                _ if value.varies => format!("varies as {}", value.name),
                _ => "stays fixed".into(),
            };
            format!("“{}” {fate}", clipped(&value.value.trim().replace('\n', "; "), 100))
        };
        let step = |step: &ReviewStep| {
            (step.repeat, [clipped(&step.words, 200)].into_iter().chain(step.values.iter().map(value)).collect())
        };
        let steps = row_loop.as_ref().map_or(steps, |row_loop| &row_loop.steps);
        let mut lines = numbered_steps(steps.iter().map(step), "For each row");
        lines.extend(row_loop.iter().map(|row_loop| format!("\n{}", row_loop.in_words)));
        lines.push(format!("\nTo choose for yourself: tabtrace skill distill {session_id} --param NAME=VALUE"));
        lines.join("\n")
    }
}
