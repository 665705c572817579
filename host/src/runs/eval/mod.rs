//! `eval`: the same task again and again, to learn how often it works and where it goes wrong.
//!
//! It runs in the caller's process, since it starts browsers and writes files. Each attempt is an ordinary run.

mod attempt;
mod html;
mod junit;
mod series;
mod summary;

use std::{
    fs,
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use serde_json::json;
use sha2::{Digest, Sha256};
use tabtrace_schema::{Timestamp, run::Verdict};

pub use self::attempt::{Attempt, in_new_browser, in_new_tabs};
use self::{attempt::Stage, summary::Totals};
pub use self::{series::Series, summary::Evaluation};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        files::write_whole,
        home::{Home, create_private_dir},
        output,
    },
    commands::{Status, Task, client, terminal},
    daemon::ipc::Shell,
    runs::{
        lifecycle::now,
        series::Interrupt,
        skill::{
            folder::Skill,
            library,
            run::{Given, Job},
        },
    },
    store::media,
};

/// In the home: the totals of each task's latest evaluation, under the task's hash.
const FOLDER: &str = "evaluations";
pub const REPORT_FILE: &str = "report.html";

#[derive(Debug, clap::Args)]
pub struct Eval {
    /// How many attempts to make
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub runs: u16,
    /// A new folder for the reports [default: tabtrace-eval-DATE-TIME]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// Give each attempt a headless browser with a new profile, as happens when no browser is connected
    #[arg(long)]
    pub launch: bool,
    #[command(flatten)]
    pub task: Task,
    #[command(flatten)]
    pub given: Given,
    /// For the browsers that it launches
    #[arg(last = true, value_name = "CHROME_FLAGS")]
    pub flags: Vec<String>,
}

impl Eval {
    pub async fn run(self, home: &Home, json: bool) -> Result<ExitCode> {
        let shell = terminal::shell(&self.task.guard.secret)?;
        let evaluation = match self.evaluate(home, shell).await {
            Ok(evaluation) => evaluation,
            Err(error) => return terminal::conclude_failed(json, error),
        };
        output::print(json, &evaluation, &evaluation.tell())?;
        Ok(evaluation.exit_code())
    }

    /// If the task is a skill's folder, or a skill's name.
    fn skill(&self, home: &Home) -> Result<Option<Job>> {
        let Task { task, url, profile, expect, options, guard, .. } = self.task.clone();
        let job = Job { skill: task, profile, given: self.given.clone(), expect, options, guard }.settled_here()?;
        let is_named = url.is_none() && library::all(home)?.iter().any(|(name, _)| *name == job.skill);
        let is_skill = is_named || Skill::is_at(Path::new(&job.skill));
        let fault = match &job.given {
            _ if is_skill && url.is_some() => "a skill opens its own first page; leave out --url",
            Given { params, signed_in, no_model, timeout, .. }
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
        let started_at = now();
        let folder = new_folder(self.output)?;
        let launches =
            self.launch || (self.task.profile.is_none() && client::call(home, Status {}).await?.profiles.is_empty());
        let interrupt = Interrupt::on_ctrl_c();
        let flags = launches.then_some(&self.flags);
        let stage = Stage {
            home,
            folder: &folder,
            shell: &shell,
            task: &self.task,
            skill: skill.as_ref(),
            flags,
            interrupt: &interrupt,
        };
        let series = Series::make(self.runs, launches, &interrupt, async |number| stage.attempt(number).await).await?;
        let with_values = |job: &Job| format!("{} {}", job.skill, json!(job.given.params));
        let task = shell.masked(&skill.as_ref().map_or(self.task.task.trim().into(), with_values));
        conclude(home, task, started_at, series, &folder)
    }
}

pub fn new_folder(output: Option<PathBuf>) -> Result<PathBuf> {
    let named = || format!("tabtrace-eval-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S")).into();
    let folder = path::absolute(output.unwrap_or_else(named)).context(ErrorCode::InvalidInput, "-o")?;
    if !media::names_in(&folder)?.is_empty() {
        return Err(Error::new(
            ErrorCode::InvalidInput,
            format!("{} is not empty; name a new folder", folder.display()),
        ));
    }
    Ok(folder)
}

/// Sums up the attempts, and writes the files.
pub fn conclude(home: &Home, task: String, started_at: Timestamp, series: Series, folder: &Path) -> Result<Evaluation> {
    let latest = home.path().join(FOLDER).join(format!("{:.32x}.json", Sha256::digest(&task)));
    let previous = fs::read(&latest).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let evaluation = Evaluation::of(task, started_at, series, previous, folder);
    write_files(&evaluation, folder)?;
    // One that was cut short is nothing to compare with.
    if evaluation.is_whole && evaluation.totals.errored < evaluation.totals.runs {
        write_whole(&latest, json!(evaluation.totals).to_string().as_bytes(), 0o600)?;
    }
    Ok(evaluation)
}

impl Evaluation {
    pub fn exit_code(&self) -> ExitCode {
        let Totals { failed, errored, unverified, .. } = self.totals;
        terminal::exit_code(match () {
            _ if failed > 0 => Verdict::Failed,
            _ if errored > 0 || !self.is_whole => Verdict::Errored,
            _ if unverified > 0 => Verdict::Unverified,
            _ => Verdict::Passed,
        })
    }
}

fn write_files(evaluation: &Evaluation, folder: &Path) -> Result<()> {
    create_private_dir(folder)?;
    let files = [
        ("evaluation.json", format!("{:#}\n", json!(evaluation))),
        ("junit.xml", junit::render(evaluation)),
        (REPORT_FILE, html::render(evaluation)),
    ];
    files.iter().try_for_each(|(name, text)| write_whole(&folder.join(name), text.as_bytes(), 0o600))
}
