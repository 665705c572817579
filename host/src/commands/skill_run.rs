//! Runs a skill, and saves the repairs that the agent made during a run.

use std::{path::PathBuf, process::ExitCode};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabtrace_schema::{
    EndReason,
    drive::Saved,
    run::{CheckKind, FinalCheck, Progress, RunResult},
};

use super::{Command, Effect, HelpSection, RunsStart, Spec};
use crate::{
    base::{
        error::{Context, ErrorCode, Result},
        home::Home,
        output,
        text::table,
    },
    commands::{client, skill_batch::Each, terminal},
    daemon::ipc::Shell,
    runs::{
        call::Call,
        result_text,
        skill::{
            repairs::Repair,
            run::{RowOutcome, RowStatus, SkillJob, SkillRunState, Written},
            table_file,
        },
    },
};

/// Run a skill with these values, and wait for the result
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillRun {
    /// If the agent had to repair a step and the run passed, save the repair into the skill
    #[arg(long)]
    #[serde(skip)]
    pub save_repair: bool,
    /// Save the list that the skill reads as CSV. For a loop, save what it reads for each row
    #[arg(long, value_name = "FILE", conflicts_with = "each")]
    #[serde(skip)]
    pub table: Option<PathBuf>,
    #[serde(flatten)]
    #[command(flatten)]
    pub job: SkillJob,
    #[serde(skip)]
    #[command(flatten)]
    pub rows: Each,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkillRunOutput {
    pub session_id: String,
    #[serde(flatten)]
    pub result: RunResult,
    pub checks: Vec<FinalCheck>,
    /// The number of the skill's step at which the run stopped. Null if the run completed every step.
    pub step: Option<usize>,
    /// True if a step may have changed something on the server, so that another run could do it twice.
    pub may_have_committed: bool,
    /// The requests of the run that may have done so.
    #[serde(default)]
    pub written: Vec<Written>,
    /// Set if the skill's last run failed after it had written something, which this run may have repeated.
    #[serde(default)]
    pub warning: Option<String>,
    pub files: Vec<Saved>,
    /// What became of each row, if the skill has a loop.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<RowOutcome>,
    /// The agent's repairs, as a diff of the plan.
    pub repair: Option<String>,
    /// The name of the run's page, which stays open.
    pub page: String,
}

impl Command for SkillRun {
    const SPEC: Spec = Spec {
        name: "skill run",
        route: Some(("POST", "/skills/{skill}/run")),
        effect: Effect::StartRun,
        example: "search-flights --param destination=Oslo --secret password=AIRLINE_PASSWORD",
    };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = SkillRunOutput;

    async fn run(self, call: &Call) -> Result<SkillRunOutput> {
        let (run, working) = self.job.start(call).await?;
        let Progress { session_id, result, checks, .. } = run.stream_to(call).await;
        let state = working.await.context(ErrorCode::Internal, "the run crashed; please report this")?;
        let result = result.unwrap_or_default();
        let repair =
            Repair::of_run(&call.daemon.home, &session_id).ok().filter(|_| result.success).map(|repair| repair.diff);
        let SkillRunState { step, may_have_committed, written, warning, files, rows, .. } = state;
        Ok(SkillRunOutput {
            session_id,
            result,
            checks,
            step,
            may_have_committed,
            written,
            warning,
            files,
            rows,
            repair,
            page: run.page(),
        })
    }

    fn render(SkillRunOutput { session_id, result, checks, repair, rows, .. }: &SkillRunOutput) -> String {
        let row = |row: &RowOutcome| {
            let may_be_done = row.may_have_committed && row.status == RowStatus::Interrupted;
            let remark = if may_be_done { "It may have been done." } else { &row.summary };
            [row.row.clone(), row.status.in_words().into(), remark.into()]
        };
        let mut lines = Vec::from_iter(repair.clone());
        lines.extend((!rows.is_empty()).then(|| table(["ROW", "OUTCOME", ""], rows.iter().map(row)) + "\n"));
        let checks: Vec<_> = checks.iter().filter(|check| check.kind != CheckKind::Row).cloned().collect();
        lines.push(result_text::tell(result, &checks));
        lines.push(format!("See its steps with `tabtrace report {session_id}`."));
        lines.join("\n")
    }

    async fn invoke_with_exit_code(self, home: &Home, json: bool) -> Result<ExitCode> {
        let job = self.job.resolved_in_shell()?;
        if let Some(file) = &self.rows.each {
            return self.rows.run(home, file, job, self.save_repair, json).await;
        }
        let secrets = job.run_options.secret.clone();
        let outcome = terminal::follow(home, Self { job, ..Self::default() }, &secrets).await;
        let closing_note = match outcome.as_ref().ok().filter(|ran| ran.repair.is_some()).map(|ran| &ran.session_id) {
            Some(id) if self.save_repair => {
                Some(save_repair(home, id).await.unwrap_or_else(|error| format!("The repair was not saved: {error}")))
            }
            Some(id) => Some(format!(
                "`tabtrace skill repair {id} --save` saves this repair, so that the next run needs no model."
            )),
            None => None,
        };
        let data = outcome
            .as_ref()
            .ok()
            .filter(|ran| ran.result.reason != EndReason::DryRun)
            .map(|ran| &ran.result.extracted_data);
        let saved = self.table.zip(data).map(|(file, data)| table_file::save(&file, data.as_ref()));
        let code = terminal::conclude::<Self>(json, outcome, |output| output.result.status);
        match saved {
            Some(Ok(note)) => output::note(&note),
            Some(Err(error)) if code.as_ref().is_ok_and(|code| *code == ExitCode::SUCCESS) => return Err(error),
            Some(Err(error)) => output::note(&error.message),
            None => {}
        }
        if let Some(line) = closing_note {
            output::note(&line);
        }
        code
    }
}

/// Saves the repair of a run into its skill, and returns the message for the user.
pub async fn save_repair(home: &Home, session_id: &str) -> Result<String> {
    client::call(home, SkillRepair { id: session_id.into(), save: true })
        .await
        .map(|output| output.closing_note().into())
}

/// Start a skill; run_status follows it
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
#[command(about = "Begin a skill without waiting; `runs status` follows it")]
pub struct SkillStart {
    #[serde(flatten)]
    #[command(flatten)]
    pub job: SkillJob,
}

impl Command for SkillStart {
    const SPEC: Spec = Spec {
        name: "skill start",
        route: Some(("POST", "/skills/{skill}/start")),
        effect: Effect::StartRun,
        example: "search-flights --param destination=Oslo --signed-in",
    };
    const SECTION: HelpSection = HelpSection::Run;
    const TOOL: Option<&'static str> = Some("skill_run");
    const TOOL_OMITS: &'static [&'static str] = RunsStart::TOOL_OMITS;
    type Output = Progress;

    async fn run(self, call: &Call) -> Result<Progress> {
        Ok(self.job.start(call).await?.0.progress())
    }

    fn render(progress: &Progress) -> String {
        RunsStart::render(progress)
    }

    /// A model has no passwords to pass, so the tool assumes by default that the browser is signed in.
    fn adapt_tool(input: &mut Map<String, Value>) {
        input.entry("signed_in").or_insert(true.into());
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let shell = Shell { is_attended: false, ..terminal::shell(&self.job.run_options.secret)? };
        let progress =
            client::stream_from(home, Self { job: self.job.resolved_in_shell()? }, shell, |_| Ok(())).await?;
        output::print(json, &progress, &Self::render(&progress))
    }
}

/// Show what the agent repaired in a run of a skill, or save the repair into the skill
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct SkillRepair {
    /// The run's session id, a unique prefix of one, or `last`
    #[arg(default_value = "last")]
    pub id: String,
    /// Write the repair into the skill's plan
    #[arg(long)]
    #[serde(default)]
    pub save: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkillRepairOutput {
    pub path: PathBuf,
    pub diff: String,
    pub saved: bool,
    /// False if the repair was not saved, or if SKILL.md has been edited and so was left alone.
    pub manual_rewritten: bool,
}

impl SkillRepairOutput {
    fn closing_note(&self) -> &'static str {
        match (self.saved, self.manual_rewritten) {
            (false, _) => "--save writes this into the skill.",
            (true, true) => "The repair is saved. An approval of the skill has to be given again.",
            (true, false) => "The repair is saved in plan.json. SKILL.md has been edited, and is left as it is.",
        }
    }
}

impl Command for SkillRepair {
    const SPEC: Spec = Spec { name: "skill repair", route: None, effect: Effect::Manage, example: "last --save" };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = SkillRepairOutput;

    async fn run(self, call: &Call) -> Result<SkillRepairOutput> {
        let session = call.daemon.store.with(|store| store.resolve(&self.id)).await?;
        let repair = Repair::of_run(&call.daemon.home, &session.session_id)?;
        let manual_rewritten = self.save && repair.save()?;
        Ok(SkillRepairOutput { path: repair.path, diff: repair.diff, saved: self.save, manual_rewritten })
    }

    fn render(output: &SkillRepairOutput) -> String {
        format!("{}{}", output.diff, output.closing_note())
    }
}
