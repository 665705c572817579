//! Listing, showing, approving and installing skills.

use std::{
    collections::BTreeSet,
    path::{self, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tabtrace_schema::run::Need;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::{Home, user_home},
        output,
        text::{clipped, table},
    },
    commands::client,
    runs::{
        call::Call,
        skill::{
            self, approval,
            control_flow::{Loop, Repeat},
            folder::Skill,
            library,
            plan::Param,
        },
    },
};

const LINE_CHARS: usize = 200;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkillView {
    pub name: String,
    pub path: PathBuf,
    pub description: String,
    /// `rules`, or the name of a model.
    pub distiller: String,
    pub params: Vec<Param>,
    /// The parameters that are needed only to sign in.
    pub login_params: Vec<String>,
    pub origins: BTreeSet<String>,
    pub steps: Vec<IntentView>,
    pub checks: Vec<String>,
    /// Which rows the steps that have `repeat` are done for, in words.
    #[serde(default, rename = "loop", skip_serializing_if = "Option::is_none")]
    pub row_loop: Option<String>,
    /// Whether the user has approved this exact plan.
    pub approved: bool,
    /// The hash of the plan. An approval holds only for this hash.
    pub hash: String,
    /// The shell command that runs the skill.
    pub command: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct IntentView {
    pub intent: String,
    /// Set if the step looks like paying, deleting or sending.
    pub risk: Option<Need>,
    /// Set if the step belongs to the loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
    /// When the step is done, in words, if not always.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
}

impl SkillView {
    pub fn of(home: &Home, skill: Skill) -> Self {
        let (approved, hash) = (approval::holds(home, &skill), skill.hash());
        let is_known = library::all(home).is_ok_and(|all| all.contains(&(skill.plan.name.clone(), skill.path.clone())));
        let Skill { path, plan } = skill;
        let intent = |step: &skill::plan::SkillStep| IntentView {
            intent: step.intent.clone(),
            risk: step.actions.iter().find_map(|action| action.likely_risk()),
            repeat: step.repeat,
            condition: step.condition_in_words(),
        };
        let of_loop = plan.row_loop.iter().flat_map(|row_loop| &row_loop.checks);
        Self {
            command: skill::instructions::command(&plan, if is_known { &plan.name } else { "PATH" }),
            login_params: plan
                .params
                .iter()
                .filter(|param| plan.is_for_login(param))
                .map(|param| param.name.clone())
                .collect(),
            steps: plan.steps.iter().map(intent).collect(),
            row_loop: plan.row_loop.as_ref().map(Loop::in_words),
            checks: of_loop
                .chain(&plan.checks)
                .map(|check| check.parts())
                .map(|(kind, pattern)| format!("{kind} {pattern}"))
                .collect(),
            name: plan.name,
            description: plan.description,
            distiller: plan.distiller,
            params: plan.params,
            origins: plan.origins,
            path,
            approved,
            hash,
        }
    }
}

/// Numbers the steps, each of which has its `repeat` and its lines. A loop's are indented under `loop_heading`.
pub(super) fn numbered_steps(
    steps: impl Iterator<Item = (Option<Repeat>, Vec<String>)>,
    loop_heading: &str,
) -> Vec<String> {
    let (mut lines, mut previous) = (Vec::new(), None);
    for ((repeat, own_lines), number) in steps.zip(1..) {
        if let Some(part) = repeat.filter(|_| repeat != previous) {
            lines.push(format!("     {}:", if part == Repeat::EachRow { loop_heading } else { part.in_words() }));
        }
        previous = repeat;
        let indent = if repeat.is_some() { "  " } else { "" };
        for (at, line) in own_lines.iter().enumerate() {
            lines.push(format!("{:>3}  {indent}{line}", if at == 0 { number.to_string() } else { String::new() }));
        }
    }
    lines
}

/// Show a skill's parameters, steps and checks
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillShow {
    /// The skill's name or, on the command line, its folder
    #[arg(value_name = "PATH|NAME")]
    pub skill: String,
}

impl Command for SkillShow {
    const SPEC: Spec = Spec {
        name: "skill show",
        route: Some(("GET", "/skills/{skill}")),
        effect: Effect::Read,
        example: "search-flights",
    };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = SkillView;

    async fn run(self, call: &Call) -> Result<SkillView> {
        Ok(SkillView::of(&call.daemon.home, library::find(call, &self.skill)?))
    }

    fn render(skill: &SkillView) -> String {
        let by = if skill.distiller == "rules" { "rules, with no model" } else { &skill.distiller };
        let mut lines = vec![format!("{}, in {}", skill.name, skill.path.display()), skill.description.clone()];
        lines.push(format!(
            "Distilled by {by}. It works at {}.",
            skill.origins.iter().cloned().collect::<Vec<_>>().join(", ")
        ));
        lines.push(String::new());
        let step = |IntentView { intent, risk, repeat, condition }: &IntentView| {
            let risk = risk.map(|need| format!("looks like {}", need.in_words()));
            let marks: String = condition.iter().chain(&risk).map(|mark| format!("  ({mark})")).collect();
            (*repeat, vec![clipped(intent, LINE_CHARS) + &marks])
        };
        lines.extend(numbered_steps(skill.steps.iter().map(step), skill.row_loop.as_deref().unwrap_or_default()));
        lines.extend(skill.checks.iter().map(|check| format!("     Check: {check}")));
        let mut text = lines.iter().map(|line| clipped(line, 5 * LINE_CHARS)).collect::<Vec<_>>().join("\n");
        if !skill.params.is_empty() {
            let row = |param: &Param| {
                let description = param.description.clone() + if param.optional { " (optional)" } else { "" };
                [param.name.clone(), param.example.clone().unwrap_or("(secret)".into()), description]
            };
            text += &format!("\n\n{}", table(["PARAMETER", "EXAMPLE", "WHAT IT IS"], skill.params.iter().map(row)));
        }
        let approved = if skill.approved { "You have approved it, so its steps are not asked about.\n" } else { "" };
        format!("{text}\n\n{approved}Run it with: {}", skill.command)
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let skill = client::call(home, Self { skill: library::from_here(&self.skill) }).await?;
        output::print(json, &skill, &Self::render(&skill))
    }
}

/// List the skills: recorded tasks
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillList {}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SkillListOutput {
    pub skills: Vec<SkillView>,
    /// An error message for each skill that cannot be read.
    pub faults: Vec<String>,
}

impl Command for SkillList {
    const SPEC: Spec = Spec { name: "skill list", route: Some(("GET", "/skills")), effect: Effect::Read, example: "" };
    const SECTION: HelpSection = HelpSection::Run;
    const TOOL: Option<&'static str> = Some("skill_list");
    type Output = SkillListOutput;

    async fn run(self, call: &Call) -> Result<SkillListOutput> {
        let (mut listed, home) = (SkillListOutput::default(), &call.daemon.home);
        for (name, path) in library::all(home)? {
            match Skill::load(&path) {
                Ok(skill) => listed.skills.push(SkillView { name, ..SkillView::of(home, skill) }),
                Err(error) => listed.faults.push(error.message),
            }
        }
        Ok(listed)
    }

    fn render(SkillListOutput { skills, faults }: &SkillListOutput) -> String {
        let row = |skill: &SkillView| {
            let names: Vec<_> = skill.params.iter().map(|param| param.name.as_str()).collect();
            [
                skill.name.clone(),
                if skill.approved { "yes" } else { "no" }.into(),
                names.join(", "),
                skill.path.display().to_string(),
            ]
        };
        let listed = match skills.is_empty() {
            true => "There is no skill yet. Record a chore, and run `tabtrace skill distill last`.".into(),
            false => table(["NAME", "APPROVED", "PARAMETERS", "FOLDER"], skills.iter().map(row)),
        };
        [listed].into_iter().chain(faults.iter().cloned()).collect::<Vec<_>>().join("\n")
    }

    fn render_tool(SkillListOutput { skills, .. }: &SkillListOutput) -> String {
        let line = |skill: &SkillView| {
            let own = skill.params.iter().filter(|param| !skill.login_params.contains(&param.name));
            let describe = |Param { name, description, example, secret, optional, list, .. }: &Param| {
                let mut param =
                    json!({ "name": name, "description": description, "example": example, "secret": secret });
                let flags = [("optional", optional), ("list", list)].into_iter().filter(|(_, is_set)| **is_set);
                flags.for_each(|(flag, _)| param[flag] = true.into());
                param
            };
            let params: Vec<_> = own.map(describe).collect();
            json!({ "skill": skill.name, "description": skill.description, "params": params }).to_string()
        };
        if skills.is_empty() {
            "There is no skill.".into()
        } else {
            skills.iter().map(line).collect::<Vec<_>>().join("\n")
        }
    }
}

/// Approve a skill's origins and steps for all its runs, until its plan changes
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillApprove {
    /// The skill's name or folder
    #[arg(value_name = "PATH|NAME")]
    pub skill: String,
    /// Revoke the approval
    #[arg(long)]
    #[serde(default)]
    pub revoke: bool,
    /// Approve only if the plan still has this hash, which `skill show --json` prints
    #[arg(long)]
    pub hash: Option<String>,
}

impl Command for SkillApprove {
    const SPEC: Spec = Spec { name: "skill approve", route: None, effect: Effect::Manage, example: "search-flights" };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = SkillView;

    async fn run(self, call: &Call) -> Result<SkillView> {
        let skill = library::find(call, &self.skill)?;
        if self.hash.is_some_and(|hash| hash != skill.hash()) {
            return Err(Error::new(
                ErrorCode::InvalidInput,
                "the skill has changed since you saw it; look at it again",
            ));
        }
        approval::set(&call.daemon.home, &skill, !self.revoke).map(|()| SkillView::of(&call.daemon.home, skill))
    }

    fn render(skill: &SkillView) -> String {
        if skill.approved { SkillShow::render(skill) } else { format!("{} asks again from now on.", skill.name) }
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let skill = client::call(home, Self { skill: library::from_here(&self.skill), ..self }).await?;
        output::print(json, &skill, &Self::render(&skill))
    }
}

/// Copy a skill into an agent's skills folder
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillInstall {
    /// The skill's name or folder
    #[arg(value_name = "PATH|NAME")]
    pub skill: String,
    /// The agent whose skills folder to use
    #[arg(long, value_enum, default_value_t, conflicts_with = "to")]
    #[serde(default)]
    pub agent: Owner,
    /// Any other skills folder, such as a project's .claude/skills
    #[arg(long, value_name = "DIR")]
    pub to: Option<PathBuf>,
    /// Replace an existing skill of the same name
    #[arg(long)]
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// ~/.claude/skills
    #[default]
    Claude,
    /// ~/.agents/skills, which several agents share
    Agents,
    /// Tabtrace's own skills folder, for the side panel, REST and MCP
    Tabtrace,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkillInstallOutput {
    pub name: String,
    pub path: PathBuf,
}

impl Command for SkillInstall {
    const SPEC: Spec = Spec { name: "skill install", route: None, effect: Effect::Manage, example: "search-flights" };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = SkillInstallOutput;

    async fn run(self, call: &Call) -> Result<SkillInstallOutput> {
        let skill = library::find(call, &self.skill)?;
        let path = self.to.unwrap_or_else(|| call.daemon.home.path().join(library::FOLDER)).join(&skill.plan.name);
        let is_inside = |outer: &PathBuf, inner: &PathBuf| {
            outer.canonicalize().is_ok_and(|outer| {
                inner.ancestors().find_map(|up| up.canonicalize().ok()).is_some_and(|up| up.starts_with(outer))
            })
        };
        let fault = match path.exists() {
            _ if is_inside(&skill.path, &path) => "is the skill's own folder, or in it",
            true if !Skill::is_at(&path) => "is there, and is no skill of Tabtrace's; move it away first",
            true if !self.force => "is there already; --force replaces it",
            _ => return skill.copy_to(&path).map(|()| SkillInstallOutput { name: skill.plan.name, path }),
        };
        Err(Error::new(ErrorCode::InvalidInput, format!("{} {fault}", path.display())))
    }

    fn render(SkillInstallOutput { name, path }: &SkillInstallOutput) -> String {
        format!("Installed {name} in {}", path.display())
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let to = match (&self.to, self.agent) {
            (Some(folder), _) => Some(path::absolute(folder).context(ErrorCode::InvalidInput, "--to")?),
            (None, Owner::Claude) => Some(user_home()?.join(".claude/skills")),
            (None, Owner::Agents) => Some(user_home()?.join(".agents/skills")),
            (None, Owner::Tabtrace) => None,
        };
        let installed = client::call(home, Self { skill: library::from_here(&self.skill), to, ..self }).await?;
        output::print(json, &installed, &Self::render(&installed))
    }
}
