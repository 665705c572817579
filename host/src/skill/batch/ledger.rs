//! The results file. It is also what a second start goes by, so a row is marked in it before its run begins.

use std::path::{Path, PathBuf};

use super::sheet::{self, Sheet};
use crate::{destination::Destination, error::Result, skill::invalid};

/// After the input's own columns.
const COLUMNS: [&str; 7] = ["run_status", "run_reason", "run_summary", "run_data", "run_id", "run_again", "run_key"];
/// The status of a row whose run has no known end.
pub const STARTED: &str = "started";

#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// Empty until it has been run.
    pub status: String,
    pub reason: String,
    pub summary: String,
    pub data: String,
    pub session_id: String,
    /// Another start leaves it alone.
    pub is_final: bool,
}

pub struct Ledger {
    pub path: PathBuf,
    header: Vec<String>,
    /// Each with its key and the input's cells. Those that the input no longer has come last.
    rows: Vec<(String, Vec<String>, Entry)>,
}

impl Ledger {
    /// `keys` are those of the input's rows.
    pub fn open(path: &Path, input: &Sheet, keys: Vec<String>) -> Result<Self> {
        let rows = keys.into_iter().zip(&input.rows).map(|(key, (_, cells))| (key, cells.clone(), Entry::default()));
        let mut ledger = Self { path: path.into(), header: input.header.clone(), rows: rows.collect() };
        if !path.exists() {
            return Ok(ledger);
        }
        let foreign =
            || invalid(format!("{} is there, and is no results file; name another with --results", path.display()));
        // Only its own columns count, which are plain ASCII in whatever encoding a spreadsheet has saved it again.
        let earlier = Sheet::read(path, encoding_rs::UTF_8, &COLUMNS)
            .or_else(|_| Sheet::read(path, encoding_rs::WINDOWS_1252, &COLUMNS));
        let earlier = earlier.map_err(|_| foreign())?;
        let places = COLUMNS.iter().map(|name| earlier.column(name)).collect::<Option<Vec<_>>>().ok_or_else(foreign)?;
        let known: std::collections::HashMap<_, _> =
            ledger.rows.iter().enumerate().map(|(at, (key, ..))| (key.clone(), at)).collect();
        for (_, cells) in &earlier.rows {
            let [status, reason, summary, data, session_id, again, key] =
                std::array::from_fn(|at| cells[places[at]].clone());
            let entry = Entry {
                is_final: !status.is_empty() && !again.eq_ignore_ascii_case("yes"),
                status,
                reason,
                summary,
                data,
                session_id,
            };
            match known.get(&key) {
                Some(&at) => ledger.rows[at].2 = entry,
                None if entry.status.is_empty() => {}
                None => {
                    let own = ledger
                        .header
                        .iter()
                        .map(|name| earlier.column(name).map(|at| cells[at].clone()).unwrap_or_default());
                    ledger.rows.push((key, own.collect(), entry));
                }
            }
        }
        Ok(ledger)
    }

    pub fn entry(&self, at: usize) -> &Entry {
        &self.rows[at].2
    }

    pub fn set(&mut self, at: usize, entry: Entry) -> Result<()> {
        self.rows[at].2 = entry;
        let line = |(key, cells, entry): &(String, Vec<String>, Entry)| {
            let Entry { status, reason, summary, data, session_id, is_final } = entry.clone();
            let again = if is_final { "no" } else { "yes" }.into();
            [cells.clone(), vec![status, reason, summary, data, session_id, again, key.clone()]].concat()
        };
        let header = [self.header.clone(), COLUMNS.map(String::from).into()].concat();
        let lines: Vec<_> = [header].into_iter().chain(self.rows.iter().map(line)).collect();
        let mut file = Destination::open(&self.path)?;
        file.write(&sheet::written(lines.iter())?)?;
        file.finish().map(drop)
    }
}

pub fn is_own_column(heading: &str) -> bool {
    COLUMNS.iter().any(|name| sheet::key(name) == sheet::key(heading))
}
