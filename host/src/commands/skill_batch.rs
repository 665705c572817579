//! `skill run --each`: one run for each row of a sheet. The command line does it, since it reads and writes the files.

use std::{
    collections::HashMap,
    path::{self, Path, PathBuf},
    process::ExitCode,
};

use encoding_rs::Encoding;
use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use tabtrace_schema::{
    EndReason, SessionStatus,
    drive::ClosePage,
    run::{RunResult, Verdict},
};

use crate::{
    base::{
        config::Config,
        error::{Context, Error, ErrorCode, Result},
        files::try_lock,
        home::Home,
        output,
        text::clipped,
    },
    commands::{SkillRun, SkillRunOutput, SkillShow, client, save_repair, terminal},
    daemon::ipc::Shell,
    runs::{
        result_text,
        series::{CutShort, Interrupt, is_refusal},
        skill::{
            batch::{
                results_file::{self, Entry, Ledger, RowStatus},
                sheet::{Row, Sheet},
            },
            folder::Skill,
            invalid,
            run::{Job, Values, pairs},
        },
    },
};

/// These end a row from outside, and the series with it.
const STOP_REASONS: &[EndReason] = &[EndReason::UserStop, EndReason::BrowserClosed];

/// Whether the next row would only end for the same reason.
fn would_recur(reason: &EndReason) -> bool {
    reason.is_missing_approval()
        || reason.is_blocked_by_site()
        || reason.is_model_failure()
        || *reason == EndReason::NotPermitted
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Many rows")]
pub struct Each {
    /// Run once for each row, whose columns are named for the parameters
    #[arg(long, value_name = "FILE.csv")]
    pub each: Option<PathBuf>,
    /// The results, by which a second start skips what is done [default: FILE.results.csv]
    #[arg(long, value_name = "FILE", requires = "each")]
    results: Option<PathBuf>,
    /// That of a file which is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME", requires = "each")]
    encoding: Option<String>,
}

#[derive(Default, Serialize)]
struct Totals {
    success: bool,
    /// Every row has a run that came to its end.
    is_whole: bool,
    cut_short: Option<CutShort>,
    results: PathBuf,
    rows: usize,
    passed: usize,
    unverified: usize,
    failed: usize,
    errored: usize,
    /// Not run yet.
    left: usize,
    /// Of all rows, those that an earlier start had settled.
    skipped: usize,
}

impl Each {
    pub async fn run(&self, home: &Home, file: &Path, job: Job, saves_repairs: bool, json: bool) -> Result<ExitCode> {
        let shell = terminal::shell(&job.guard.secret)?;
        let skill = Skill::load(&client::call(home, SkillShow { skill: job.skill.clone() }).await?.path)?;
        let (sheet, jobs) = self.read(home, file, &skill, &job, &shell)?;
        let results = path::absolute(self.results.clone().unwrap_or(file.with_extension("results.csv")))
            .context(ErrorCode::InvalidInput, "--results")?;
        let lock = home.folder("locks")?.join(format!("{:x}", Sha256::digest(results.as_os_str().as_encoded_bytes())));
        let _lock = try_lock(&lock)?.ok_or_else(|| invalid(format!("another run is writing {}", results.display())))?;
        let mut ledger = Ledger::open(&results, &sheet, keys(&skill, &jobs))?;
        let mut totals = Totals { rows: jobs.len(), results, ..Totals::default() };
        totals.skipped = (0..jobs.len()).filter(|&at| ledger.entry(at).is_final).count();

        let (interrupt, mut has_run_a_row) = (Interrupt::on_ctrl_c(), false);
        // What keeps a further row from being run.
        let mut obstacle = None;
        for (at, job) in jobs.into_iter().enumerate() {
            let (earlier, heading) =
                (ledger.entry(at).clone(), format!("Row {} of {} (line {})", at + 1, totals.rows, sheet.rows[at].line));
            if earlier.is_final {
                if !matches!(earlier.status, RowStatus::Ended(SessionStatus::Passed | SessionStatus::Unverified)) {
                    output::note(&format!(
                        "{heading} may have gone through, and is skipped. To run it again, set its run_again to yes."
                    ));
                }
                continue;
            }
            totals.cut_short = obstacle.take().or_else(|| interrupt.has_come().then(CutShort::stopped));
            if totals.cut_short.is_some() {
                break;
            }
            output::note(&heading);
            ledger.set(at, Entry { status: RowStatus::Started, is_final: true, ..Entry::default() })?;
            let profile = job.profile.clone();
            let ran = match terminal::follow_from(home, SkillRun { job, ..SkillRun::default() }, shell.clone()).await {
                Ok(ran) => ran,
                Err(error) => {
                    // Any other error, or Ctrl-C, leaves it unknown whether the run began.
                    if is_refusal(&error) || (error.code == ErrorCode::Stopped && !interrupt.has_come()) {
                        ledger.set(at, earlier)?;
                    }
                    if !has_run_a_row {
                        return terminal::conclude_failed(json, error);
                    }
                    totals.cut_short = Some(error.into());
                    break;
                }
            };
            has_run_a_row = true;
            ledger.set(at, entry_of(&ran))?;
            output::note(&format!(
                "{}: {}\n",
                ran.result.status.to_string().to_uppercase(),
                clipped(&ran.result.summary, 300)
            ));
            if saves_repairs && ran.repair.is_some() {
                let saved = save_repair(home, &ran.session_id).await;
                output::note(&saved.unwrap_or_else(|error| format!("The repair was not saved: {error}")));
            }
            let RunResult { reason, summary, .. } = &ran.result;
            if STOP_REASONS.contains(reason) {
                totals.cut_short = Some(CutShort::new(reason, summary));
                break;
            } else if would_recur(reason) {
                obstacle = Some(CutShort::new(reason, summary));
            } else {
                client::call(home, ClosePage { name: ran.page, profile }).await.ok();
            }
        }
        totals.conclude(&ledger, json)
    }

    /// Every row is checked before the first is run.
    fn read(
        &self,
        home: &Home,
        file: &Path,
        Skill { plan, .. }: &Skill,
        job: &Job,
        shell: &Shell,
    ) -> Result<(Sheet, Vec<Job>)> {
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
            let (values, _) = gathered
                .map_err(|error| Error { message: format!("{}, line {line}: {error}", file.display()), ..error })?;
            let mut job = job.clone();
            job.given.params = values.0.into_iter().map(|(name, value)| (name, value.into())).collect();
            Ok(job)
        };
        let jobs = sheet.rows.iter().map(job_of).collect::<Result<_>>()?;
        Ok((sheet, jobs))
    }
}

/// By a row's values and by how many like it came before, so that rows can be sorted, added and removed between starts.
fn keys(Skill { plan, .. }: &Skill, jobs: &[Job]) -> Vec<String> {
    let mut seen = HashMap::new();
    let key = |job: &Job| {
        let mut values = job.given.params.clone();
        values.retain(|name, _| plan.param(name).is_some_and(|param| !plan.is_for_login(param)));
        let hash = format!("{:x}", Sha256::digest(json!([plan.source, values]).to_string()));
        let number = *seen.entry(hash.clone()).and_modify(|number| *number += 1).or_insert(1);
        format!("r{}-{number}", &hash[..16])
    };
    jobs.iter().map(key).collect()
}

fn entry_of(SkillRunOutput { session_id, result, may_have_committed, .. }: &SkillRunOutput) -> Entry {
    Entry {
        status: RowStatus::Ended(result.status.into()),
        reason: result.reason.to_string(),
        summary: clipped(&result.summary, 500),
        data: result.extracted_data.as_ref().map(|data| clipped(&data.to_string(), 2000)).unwrap_or_default(),
        session_id: session_id.clone(),
        is_final: result.success || *may_have_committed,
    }
}

impl Totals {
    fn conclude(mut self, ledger: &Ledger, json: bool) -> Result<ExitCode> {
        for at in 0..self.rows {
            *match ledger.entry(at).status {
                RowStatus::Ended(SessionStatus::Passed) => &mut self.passed,
                RowStatus::Ended(SessionStatus::Unverified) => &mut self.unverified,
                RowStatus::Ended(SessionStatus::Failed) => &mut self.failed,
                RowStatus::NotRun => &mut self.left,
                _ => &mut self.errored,
            } += 1;
        }
        let has_unknown_end = (0..self.rows).any(|at| ledger.entry(at).status == RowStatus::Started);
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
            ledger.path.display()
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
