//! `eval`: repeats a task to measure how often it passes and where it goes wrong.
//!
//! Each attempt is an ordinary run. `runs::eval` sums the attempts up and writes the reports.

mod attempt;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use serde_json::json;

use self::attempt::AttemptRunner;
pub use self::attempt::{in_new_browser, in_new_tabs, read_attempt};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        home::Home,
        output,
    },
    commands::{Status, Task, client, terminal},
    daemon::ipc::Shell,
    runs::{
        eval::{Attempts, Evaluation, conclude, new_folder},
        lifecycle::now,
        series::{GridOptions, Interrupt, Jobs, Slot, jobs_parser, profile_source},
        skill::{
            folder::Skill,
            library,
            run::{SkillJob, SkillOptions},
        },
    },
};

#[derive(Debug, clap::Args)]
pub struct Eval {
    /// How many attempts to make
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub runs: u16,
    /// How many attempts to make at once, up to 16
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = jobs_parser())]
    pub jobs: u16,
    /// A new folder for the reports [default: tabtrace-eval-DATE-TIME]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Give each attempt a headless browser with a new profile, as happens when no browser is connected
    #[arg(long, conflicts_with = "grid")]
    pub launch: bool,
    #[command(flatten)]
    pub task: Task,
    #[command(flatten)]
    pub given: SkillOptions,
    /// Flags for each browser that is launched, here or on the Grid
    #[arg(last = true, value_name = "CHROME_FLAGS")]
    pub flags: Vec<String>,
    #[command(flatten)]
    pub grid: GridOptions,
}

impl Eval {
    pub async fn run(self, home: &Home, json: bool) -> Result<ExitCode> {
        let shell = terminal::shell(&self.task.run_options.secret)?;
        let evaluation = match self.evaluate(home, shell).await {
            Ok(evaluation) => evaluation,
            Err(error) => return terminal::conclude_failed(json, error),
        };
        output::print(json, &evaluation, &evaluation.tell())?;
        Ok(evaluation.exit_code())
    }

    /// The job to run, if the task argument is a skill's folder or name.
    fn skill(&self, home: &Home) -> Result<Option<SkillJob>> {
        let Task { task, url, profile, expect, options, run_options, .. } = self.task.clone();
        let job = SkillJob { skill: task, profile, given: self.given.clone(), expect, options, run_options }
            .resolved_in_shell()?;
        let is_named = url.is_none() && library::all(home)?.iter().any(|(name, _)| *name == job.skill);
        let is_skill = is_named || Skill::is_at(Path::new(&job.skill));
        let fault = match &job.given {
            _ if is_skill && url.is_some() => "a skill opens its own first page; leave out --url",
            SkillOptions { params, signed_in, no_model, timeout, .. }
                if !is_skill && (!params.is_empty() || *signed_in || *no_model || timeout.is_some()) =>
            {
                "that is no skill's folder or name, and only a skill takes --param, --signed-in, --no-model and --timeout"
            }
            _ => return Ok(is_skill.then_some(job)),
        };
        Err(Error::new(ErrorCode::InvalidInput, fault))
    }

    pub async fn evaluate(self, home: &Home, shell: Shell) -> Result<Evaluation> {
        let invalid = |message: &str| Err(Error::new(ErrorCode::InvalidInput, message));
        let skill = self.skill(home)?;
        if skill.is_none() && self.task.url.is_none() {
            return invalid("each attempt begins afresh, so give its first address with --url");
        }
        if skill.is_none() && self.task.expect.is_empty() {
            return invalid("with no check, no attempt could pass; give one such as --expect-text, or --judge");
        }
        let grid = self.grid.resolve(self.task.profile.as_deref(), &self.flags)?;
        let started_at = now();
        let folder = new_folder(self.output)?;
        let has_place = grid.is_some() || self.task.profile.is_some();
        let launches = self.launch || !(has_place || client::call(home, Status {}).await?.has_browser());
        let profiles = profile_source(home, grid, self.task.profile.clone())?;
        let interrupt = Interrupt::on_ctrl_c();
        let flags = launches.then_some(&self.flags);
        let runner = AttemptRunner {
            home,
            folder: &folder,
            shell: &shell,
            task: &self.task,
            skill: skill.as_ref(),
            flags,
            interrupt: &interrupt,
        };
        let jobs = Jobs { count: self.jobs, profiles: &*profiles, interrupt: &interrupt };
        let attempt = async |number, slot: &Slot| runner.attempt(number, slot).await;
        let series = Attempts::make(self.runs, launches, jobs, attempt).await?;
        let with_values = |job: &SkillJob| format!("{} {}", job.skill, json!(job.given.params));
        let task = shell.masked(&skill.as_ref().map_or(self.task.task.trim().into(), with_values));
        conclude(home, task, started_at, series, &folder)
    }
}
