//! Sums up many attempts at one task, and writes the reports on them. `eval` and `observe --runs` make the attempts.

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

pub use self::attempt::{Attempt, PathReader};
use self::summary::Totals;
pub use self::{series::Attempts, summary::Evaluation};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        files::write_atomically,
        home::{Home, create_private_dir},
    },
    runs::result_text,
    store::media,
};

/// The folder in the home that keeps the totals of each task's latest evaluation, named by the task's hash.
const FOLDER: &str = "evaluations";
pub const REPORT_FILE: &str = "report.html";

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
pub fn conclude(
    home: &Home,
    task: String,
    started_at: Timestamp,
    series: Attempts,
    folder: &Path,
) -> Result<Evaluation> {
    let latest = home.path().join(FOLDER).join(format!("{:.32x}.json", Sha256::digest(&task)));
    let previous = fs::read(&latest).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let evaluation = Evaluation::of(task, started_at, series, previous, folder);
    write_files(&evaluation, folder)?;
    // An evaluation that was cut short, or in which every attempt errored, is not kept as a baseline.
    if evaluation.is_whole && evaluation.totals.errored < evaluation.totals.runs {
        write_atomically(&latest, json!(evaluation.totals).to_string().as_bytes(), 0o600)?;
    }
    Ok(evaluation)
}

impl Evaluation {
    pub fn exit_code(&self) -> ExitCode {
        let Totals { failed, errored, unverified, .. } = self.totals;
        result_text::exit_code(match () {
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
    files.iter().try_for_each(|(name, text)| write_atomically(&folder.join(name), text.as_bytes(), 0o600))
}
