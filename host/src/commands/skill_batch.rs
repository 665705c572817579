//! `skill run --each`: one run for each row of a CSV file. This runs in the command line's process, which reads and
//! writes the files.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use encoding_rs::Encoding;
use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use tabtrace_schema::{EndReason, SessionStatus, run::Verdict};

use crate::{
    base::{
        config::Config,
        error::{Context, Error, ErrorCode, Result},
        files::try_lock,
        home::Home,
        output,
        progress_bar::ProgressBar,
        text::clipped,
    },
    commands::{
        SkillRun, SkillRunOutput, SkillShow, client, save_repair,
        terminal::{self, Follower},
    },
    daemon::ipc::{Shell, TabsAfterRun},
    runs::{
        outcome::Values,
        result_text,
        series::{
            AfterRun, CutShort, GridOptions, Interrupt, Jobs, Series, SeriesKind, Slot, is_refusal, jobs_parser,
            profile_source, run_series,
        },
        skill::{
            batch::{
                results_file::{self, ResultsFile, RowResult, RowStatus},
                sheet::{Row, Sheet},
            },
            folder::Skill,
            invalid,
            plan::SkillPlan,
            run::{SkillJob, pairs},
        },
    },
};

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Many rows", mut_arg("grid", |grid| grid.requires("each")))]
pub struct Each {
    /// Run once for each row of this file, whose columns are named after the parameters
    #[arg(long, value_name = "FILE.csv", conflicts_with = "dry_run")]
    pub each: Option<PathBuf>,
    /// The results file, which lets a restart skip finished rows [default: FILE.results.csv]
    #[arg(long, value_name = "FILE", requires = "each")]
    results: Option<PathBuf>,
    /// The file's encoding if it is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME", requires = "each")]
    encoding: Option<String>,
    /// How many rows to run at once, up to 16 [default: 1]
    #[arg(long, value_name = "N", requires = "each", conflicts_with_all = ["dry_run", "table"], value_parser = jobs_parser())]
    jobs: Option<u16>,
    #[command(flatten)]
    grid: GridOptions,
}

#[derive(Default, Serialize)]
struct Totals {
    success: bool,
    /// True if every row has a finished run.
    is_whole: bool,
    cut_short: Option<CutShort>,
    results: PathBuf,
    rows: usize,
    passed: usize,
    unverified: usize,
    failed: usize,
    errored: usize,
    /// The number of rows not run yet.
    left: usize,
    /// The number of rows that an earlier start had already settled.
    skipped: usize,
}

impl Each {
    pub async fn run(
        &self,
        home: &Home,
        file: &Path,
        job: SkillJob,
        saves_repairs: bool,
        json: bool,
    ) -> Result<ExitCode> {
        let shell =
            Shell { tabs_after_run: TabsAfterRun::ClosedUnlessBatchEnds, ..terminal::shell(&job.run_options.secret)? };
        let profiles = profile_source(home, self.grid.resolve(job.profile.as_deref(), &[])?, job.profile.clone())?;
        let skill = Skill::load(&client::call(home, SkillShow { skill: job.skill.clone() }).await?.path)?;
        let (sheet, jobs) = self.read(home, file, &skill, &job, &shell)?;
        let results = path::absolute(self.results.clone().unwrap_or(file.with_extension("results.csv")))
            .context(ErrorCode::InvalidInput, "--results")?;
        let lock = home.folder("locks")?.join(format!("{:x}", Sha256::digest(results.as_os_str().as_encoded_bytes())));
        let _lock = try_lock(&lock)?.ok_or_else(|| invalid(format!("another run is writing {}", results.display())))?;
        let results_file = ResultsFile::open(&results, &sheet, keys(&skill, &jobs))?;
        let mut totals = Totals { rows: jobs.len(), results, ..Totals::default() };
        totals.skipped = (0..jobs.len()).filter(|&at| results_file.entry(at).is_final).count();

        let (interrupt, profiles) = (&Interrupt::on_ctrl_c(), &*profiles);
        let (results_file, bar) = (RefCell::new(results_file), ProgressBar::show(totals.rows - totals.skipped, "rows"));
        let first_step_only_opens = skill.plan.steps.first().is_some_and(|step| step.actions.len() == 1);
        let batch =
            Batch { first_step_only_opens, home, shell, sheet: &sheet, results_file, saves_repairs, interrupt, bar };
        let rows: Vec<_> = jobs.into_iter().enumerate().collect();
        let ended = run_series(&batch, &rows, Jobs { count: self.jobs.unwrap_or(1), profiles, interrupt }).await;
        drop(batch.bar);
        let mut results_file = batch.results_file.into_inner();
        results_file.finish()?;
        totals.cut_short = match ended?.cut_short() {
            Ok(cut_short) => cut_short,
            Err(error) => return terminal::conclude_failed(json, error),
        };
        totals.conclude(&results_file, json)
    }

    /// Reads the sheet and validates every row, so that a bad row is reported before any row is run.
    fn read(
        &self,
        home: &Home,
        file: &Path,
        Skill { plan, .. }: &Skill,
        job: &SkillJob,
        shell: &Shell,
    ) -> Result<(Sheet, Vec<SkillJob>)> {
        let label = self.encoding.as_deref().unwrap_or("utf-8");
        let encoding =
            Encoding::for_label(label.as_bytes()).ok_or_else(|| invalid(format!("{label:?} is no encoding")))?;
        let names: Vec<_> = plan.params.iter().map(|param| param.name.as_str()).collect();
        let sheet = Sheet::read(file, encoding, &names)?;
        let columns: Vec<_> =
            plan.params.iter().filter_map(|param| Some((param, sheet.column(&param.name)?))).collect();
        let at_fault = |why: String| invalid(format!("{}: {why}", file.display()));
        if let Some((param, _)) = columns.iter().find(|(param, _)| param.secret) {
            return Err(at_fault(format!(
                "the column {0} is a secret; remove it, and give --secret {0}=ENV_VAR",
                param.name
            )));
        } else if sheet.header.iter().any(|heading| results_file::is_own_column(heading)) {
            return Err(at_fault("it is a results file; give --each the file that it was made from".into()));
        } else if sheet.rows.is_empty() {
            return Err(at_fault("it has no row below its header".into()));
        }
        let others: Vec<_> = (0..sheet.header.len())
            .filter(|at| columns.iter().all(|(_, own)| own != at))
            .map(|at| &*sheet.header[at])
            .collect();
        if !others.is_empty() {
            output::note(&clipped(
                &format!("These columns are no parameters, and are only copied: {}", others.join(", ")),
                300,
            ));
        }
        let policy = Config::load(home)?.policy;
        let job_of = |row @ Row { line, cells, .. }: &Row| {
            let mut given = pairs(&job.given.params)?;
            for (param, at) in columns.iter().filter(|(param, at)| !cells[*at].is_empty() || param.default.is_none()) {
                let value = sheet.value(row, *at).map_err(|why| invalid(format!("{}, {why}", file.display())))?;
                given.push((param.name.clone(), value.into()));
            }
            let gathered = Values::gather(plan, &given, &shell.secrets, job.given.signed_in, &policy);
            let (values, _) = gathered.map_err(|error| match missing_column(plan, &error).map(String::from) {
                Some(name) => Error {
                    message: format!(
                        "{} has no column {name}; add it, or give all rows one value with --param {name}=VALUE",
                        file.display()
                    ),
                    ..error
                },
                None => Error { message: format!("{}, line {line}: {error}", file.display()), ..error },
            })?;
            let mut job = job.clone();
            job.given.params = values.0.into_iter().map(|(name, value)| (name, value.into())).collect();
            Ok(job)
        };
        let jobs = sheet.rows.iter().map(job_of).collect::<Result<_>>()?;
        Ok((sheet, jobs))
    }
}

/// A parameter that `error` names as missing, and that would be expected to differ from row to row.
fn missing_column<'a>(plan: &SkillPlan, error: &'a Error) -> Option<&'a str> {
    let mut missing = error.evidence.as_ref()?.get("missing")?.as_array()?.iter().filter_map(|name| name.as_str());
    missing.find(|name| plan.param(name).is_some_and(|param| !param.secret && !plan.is_for_login(param)))
}

struct Batch<'a> {
    home: &'a Home,
    shell: Shell,
    sheet: &'a Sheet,
    results_file: RefCell<ResultsFile>,
    saves_repairs: bool,
    first_step_only_opens: bool,
    interrupt: &'a Interrupt,
    bar: ProgressBar,
}

impl Batch<'_> {
    fn heading(&self, index: usize) -> String {
        format!("Row {} of {} (line {})", index + 1, self.sheet.rows.len(), self.sheet.rows[index].line)
    }
}

impl Series for Batch<'_> {
    /// A row's index, and the job with that row's values.
    type Item = (usize, SkillJob);

    /// So a login happens once, and a skill that no longer fits costs one row.
    const STARTS_ALONE: bool = true;

    /// Skips the rows that an earlier start has settled, and warns of those that did not succeed.
    fn skips(&self, (index, _): &Self::Item) -> bool {
        let earlier = self.results_file.borrow().entry(*index).clone();
        let has_succeeded =
            matches!(earlier.status, RowStatus::Ended(SessionStatus::Passed | SessionStatus::Unverified));
        if earlier.is_final && !has_succeeded {
            let heading = self.heading(*index);
            output::note(&format!(
                "{heading} may have gone through, and is skipped. To run it again, set its run_again to yes.{}",
                if earlier.summary.is_empty() {
                    String::new()
                } else {
                    format!(" Last time: {}", clipped(&earlier.summary, 200))
                }
            ));
        }
        earlier.is_final
    }

    async fn run(&self, (index, job): &Self::Item, slot: &Slot) -> Result<AfterRun> {
        let (heading, has_company) = (self.heading(*index), slot.has_company);
        if !has_company {
            output::note(&heading);
        }
        let earlier = self.results_file.borrow().entry(*index).clone();
        let set_result = |result| self.results_file.borrow_mut().set(*index, result);
        set_result(RowResult { status: RowStatus::Started, is_final: true, ..RowResult::default() })?;
        let command =
            SkillRun { job: SkillJob { profile: slot.profile.clone(), ..job.clone() }, ..SkillRun::default() };
        let follower = Follower { has_company, name: Some(&heading), bar: Some(&self.bar) };
        let mut ran = match follower.follow(self.home, command, self.shell.clone()).await {
            Ok(ran) => ran,
            Err(error) => {
                // After any other error, or Ctrl-C, the run may have begun, so the row stays marked as started.
                if is_refusal(&error) || (error.code == ErrorCode::Stopped && !self.interrupt.has_come()) {
                    set_result(earlier)?;
                }
                return Ok(AfterRun::NotStarted(error));
            }
        };
        let after = slot.after_run(SeriesKind::Batch, &ran.result.reason, &ran.result.summary);
        let is_node_lost = matches!(after, AfterRun::ProfileLost);
        // A browser that is lost takes the end of the row's traffic with it, so any step but opening the first page may have written.
        if is_node_lost || ran.result.reason == EndReason::BrowserClosed {
            ran.may_have_committed |= !(self.first_step_only_opens && ran.step == Some(1));
        }
        if is_node_lost {
            explain_lost_node(&mut ran);
        } else if ran.may_have_committed && ran.result.status == Verdict::Errored {
            ran.result.summary += " The row may have gone through.";
        }
        set_result(entry_of(&ran))?;
        if !has_company {
            let status = result_text::verdict_word(ran.result.status, &ran.result.reason);
            output::note(&format!("{status}: {}\n", clipped(&ran.result.summary, 300)));
        }
        if self.saves_repairs && ran.repair.is_some() {
            let saved = save_repair(self.home, &ran.session_id).await;
            output::note(&saved.unwrap_or_else(|error| format!("The repair was not saved: {error}")));
        }
        Ok(after)
    }
}

/// Gives each row a key made of a hash of its values and a count of the equal rows before it. So rows can be sorted,
/// added and removed between starts.
fn keys(Skill { plan, .. }: &Skill, jobs: &[SkillJob]) -> Vec<String> {
    let mut seen = HashMap::new();
    let key = |job: &SkillJob| {
        let mut values = job.given.params.clone();
        values.retain(|name, _| plan.param(name).is_some_and(|param| !plan.is_for_login(param)));
        // A row that was done at one address has not been done at another.
        let parts = [json!(plan.source), json!(values)]
            .into_iter()
            .chain(job.given.repeat.base_url.iter().map(|url| json!(url)));
        let hash = format!("{:x}", Sha256::digest(json!(parts.collect::<Vec<_>>()).to_string()));
        let number = *seen.entry(hash.clone()).and_modify(|number| *number += 1).or_insert(1);
        format!("r{}-{number}", &hash[..16])
    };
    jobs.iter().map(key).collect()
}

fn explain_lost_node(ran: &mut SkillRunOutput) {
    let place = ran.step.map(|step| format!(" at step {step}")).unwrap_or_default();
    let fate = match ran.may_have_committed {
        true => "The row may have gone through, so it is not run again unless you set its run_again to yes.",
        false => "Nothing had been sent, so the next start runs the row again.",
    };
    ran.result.summary = format!("The Grid lost this row's browser{place}. {fate}");
}

fn entry_of(SkillRunOutput { session_id, result, may_have_committed, .. }: &SkillRunOutput) -> RowResult {
    RowResult {
        status: RowStatus::Ended(result.status.into()),
        reason: result.reason.to_string(),
        summary: clipped(&result.summary, 500),
        data: result.extracted_data.as_ref().map(|data| clipped(&data.to_string(), 2000)).unwrap_or_default(),
        session_id: session_id.clone(),
        is_final: result.success || *may_have_committed,
    }
}

impl Totals {
    fn conclude(mut self, results_file: &ResultsFile, json: bool) -> Result<ExitCode> {
        for at in 0..self.rows {
            *match results_file.entry(at).status {
                RowStatus::Ended(SessionStatus::Passed) => &mut self.passed,
                RowStatus::Ended(SessionStatus::Unverified) => &mut self.unverified,
                RowStatus::Ended(SessionStatus::Failed) => &mut self.failed,
                RowStatus::NotRun => &mut self.left,
                _ => &mut self.errored,
            } += 1;
        }
        let has_unknown_end = (0..self.rows).any(|at| results_file.entry(at).status == RowStatus::Started);
        self.is_whole = self.cut_short.is_none() && self.left == 0 && !has_unknown_end;
        self.success = self.passed == self.rows;
        let counts = [
            (self.passed, "passed"),
            (self.unverified, "unverified"),
            (self.failed, "failed"),
            (self.errored, "errored"),
            (self.left, "not run"),
        ];
        let counts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
        let skipped = if self.skipped > 0 {
            format!(" An earlier start had settled {} of them.", self.skipped)
        } else {
            String::new()
        };
        let cut_short = self.cut_short.as_ref().map_or(String::new(), |CutShort { reason, summary }| {
            format!("Cut short ({reason}): {}\nStart it again to go on.\n", clipped(summary, 300))
        });
        let text = format!(
            "{cut_short}{}: {}.{skipped}\nThe results are in {}",
            crate::base::text::count(self.rows as u64, "row"),
            counts.join(", "),
            results_file.path.display()
        );
        output::print(json, &self, &text)?;
        let worst = [
            (self.failed, Verdict::Failed),
            (self.errored + usize::from(!self.is_whole), Verdict::Errored),
            (self.unverified, Verdict::Unverified),
        ];
        Ok(result_text::exit_code(
            worst.into_iter().find(|(count, _)| *count > 0).map_or(Verdict::Passed, |(_, verdict)| verdict),
        ))
    }
}
