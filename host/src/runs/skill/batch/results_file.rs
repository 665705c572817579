//! The results file of `skill run --each`. A restart reads it to skip finished rows, so each row is marked as started
//! before its run begins.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    path::{Path, PathBuf},
};

use tabtrace_schema::SessionStatus;

use super::{
    journal::Journal,
    sheet::{self, Sheet},
};
use crate::{
    base::{destination::Destination, error::Result},
    runs::skill::invalid,
};

/// The columns that are appended to those of the input.
const COLUMNS: [&str; 7] = ["run_status", "run_reason", "run_summary", "run_data", "run_id", "run_again", "run_key"];
/// The file is written again when the rows have had one change for every so many of them. So it is written about 200
/// times at most, and a file with fewer rows than this is always up to date.
const ROWS_PER_UNWRITTEN_CHANGE: usize = 100;

/// A row's `run_status` cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum RowStatus {
    #[default]
    NotRun,
    /// The row's run has begun, and has no known end.
    Started,
    /// The run's verdict, or whatever else the user has written into the cell.
    Ended(SessionStatus),
}

impl RowStatus {
    fn from_cell(cell: &str) -> Self {
        match cell {
            "" => Self::NotRun,
            "started" => Self::Started,
            status => Self::Ended(status.into()),
        }
    }

    fn to_cell(&self) -> String {
        match self {
            Self::NotRun => String::new(),
            Self::Started => "started".into(),
            Self::Ended(status) => status.to_string(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct RowResult {
    pub status: RowStatus,
    pub reason: String,
    pub summary: String,
    pub data: String,
    pub session_id: String,
    /// True if a restart skips the row.
    pub is_final: bool,
}

impl RowResult {
    /// Reads the cells of [`COLUMNS`], and returns the row's key too.
    fn from_cells([status, reason, summary, data, session_id, again, key]: [String; 7]) -> (String, Self) {
        let status = RowStatus::from_cell(&status);
        let is_final = status != RowStatus::NotRun && !again.eq_ignore_ascii_case("yes");
        (key, Self { status, reason, summary, data, session_id, is_final })
    }

    fn to_cells(&self, key: &str) -> [String; 7] {
        let Self { status, reason, summary, data, session_id, is_final } = self.clone();
        [status.to_cell(), reason, summary, data, session_id, if is_final { "no" } else { "yes" }.into(), key.into()]
    }
}

/// A row's key, its cells from the input, and its result.
type Row = (String, Vec<String>, RowResult);

pub struct ResultsFile {
    pub path: PathBuf,
    header: Vec<String>,
    /// The input's rows, followed by earlier results whose rows are no longer in the input.
    rows: Vec<Row>,
    journal: Journal,
    /// How many changes only the journal has, or `None` until this process has written the file.
    unwritten: Option<usize>,
}

impl ResultsFile {
    fn new(path: &Path, header: Vec<String>, rows: Vec<Row>) -> Self {
        Self { path: path.into(), header, rows, journal: Journal::beside(path), unwritten: None }
    }

    /// Loads the earlier results, if the file exists. `keys` has the key of each input row.
    pub fn open(path: &Path, input: &Sheet, keys: Vec<String>) -> Result<Self> {
        let rows = keys.into_iter().zip(&input.rows).map(|(key, row)| (key, row.cells.clone(), RowResult::default()));
        let mut results_file = Self::new(path, input.header.clone(), rows.collect());
        if !path.exists() {
            return results_file.journal.remove().map(|()| results_file);
        }
        let foreign =
            || invalid(format!("{} is there, and is no results file; name another with --results", path.display()));
        // A spreadsheet may have saved the file in another encoding. Only our own columns matter, and those are ASCII.
        let earlier = Sheet::read(path, encoding_rs::UTF_8, &COLUMNS)
            .or_else(|_| Sheet::read(path, encoding_rs::WINDOWS_1252, &COLUMNS));
        let earlier = earlier.map_err(|_| foreign())?;
        let places = COLUMNS.iter().map(|name| earlier.column(name)).collect::<Option<Vec<_>>>().ok_or_else(foreign)?;
        let row = |sheet::Row { cells, .. }: &sheet::Row| {
            let (key, result) = RowResult::from_cells(std::array::from_fn(|at| cells[places[at]].clone()));
            let own =
                input.header.iter().map(|name| earlier.column(name).map(|at| cells[at].clone()).unwrap_or_default());
            (key, own.collect(), result)
        };
        let mut earlier_rows = earlier.rows.iter().map(row).collect();
        apply_changes(&mut earlier_rows, results_file.journal.read()?);
        results_file.take_over(earlier_rows).map_err(|at| {
            invalid(format!(
                "line {} is finished in {}, but by another recording or with other parameters. To go on, remove the finished \
                 rows from the sheet; to do all again, name another file with --results",
                input.rows[at].line,
                path.display()
            ))
        })?;
        Ok(results_file)
    }

    /// Matches each row with its earlier result. Fails with the index of a row whose cells match a finished row but
    /// whose key does not.
    fn take_over(&mut self, mut earlier: Vec<Row>) -> std::result::Result<(), usize> {
        // Cells are normalised, since a spreadsheet may have reformatted them.
        let cells = |(_, cells, _): &Row| cells.iter().map(|cell| sheet::key(cell)).collect::<Vec<_>>().join(",");
        let values = |(key, ..): &Row| key.split('-').next().unwrap_or_default().to_owned();
        let mut unmatched: Vec<_> = (0..self.rows.len()).collect();
        // Rows are matched first by their values and all their cells, and then by their values alone.
        for mark in [&(|row: &Row| values(row) + &cells(row)) as &dyn Fn(&Row) -> String, &values] {
            let mut free: HashMap<_, VecDeque<_>> = HashMap::new();
            unmatched.iter().for_each(|&at| free.entry(mark(&self.rows[at])).or_default().push_back(at));
            earlier.retain(|row| {
                let at = free.get_mut(&mark(row)).and_then(VecDeque::pop_front);
                at.map(|at| self.rows[at].2 = row.2.clone()).is_none()
            });
            unmatched = free.into_values().flatten().collect();
            unmatched.sort_unstable();
        }
        let finished: HashSet<_> = earlier.iter().filter(|(.., entry)| entry.is_final).map(cells).collect();
        if let Some(at) = unmatched.into_iter().find(|&at| finished.contains(&cells(&self.rows[at]))) {
            return Err(at);
        }
        self.rows.extend(earlier.into_iter().filter(|(.., entry)| entry.status != RowStatus::NotRun));
        Ok(())
    }

    pub fn entry(&self, at: usize) -> &RowResult {
        &self.rows[at].2
    }

    /// The change survives a crash once this has returned.
    pub fn set(&mut self, at: usize, entry: RowResult) -> Result<()> {
        let most_unwritten = self.rows.len() / ROWS_PER_UNWRITTEN_CHANGE;
        // The journal may be an earlier start's, and its rows have to be those of the file.
        if self.unwritten.is_none() {
            self.write()?;
        }
        self.rows[at].2 = entry;
        // A change that is written at once goes to the journal too, or a crash could leave an older one there.
        if most_unwritten > 0 {
            self.journal.append(&line_of(&self.rows[at]))?;
        }
        self.unwritten = self.unwritten.map(|count| count + 1);
        if self.unwritten > Some(most_unwritten) { self.write() } else { Ok(()) }
    }

    /// Brings the file up to date.
    pub fn finish(&mut self) -> Result<()> {
        let is_behind = match self.unwritten {
            Some(count) => count > 0,
            None => !self.journal.read()?.is_empty(),
        };
        if is_behind { self.write() } else { Ok(()) }
    }

    fn write(&mut self) -> Result<()> {
        let header = [self.header.clone(), COLUMNS.map(String::from).into()].concat();
        let lines: Vec<_> = [header].into_iter().chain(self.rows.iter().map(line_of)).collect();
        let mut file = Destination::open(&self.path)?;
        file.write(&sheet::written(lines.iter())?)?;
        file.finish()?;
        self.unwritten = Some(0);
        self.journal.remove()
    }
}

fn line_of((key, cells, entry): &Row) -> Vec<String> {
    cells.iter().cloned().chain(entry.to_cells(key)).collect()
}

/// Applies the journal's lines to the rows of the file. Two rows share a key only if one has left the input, and then
/// their cells tell them apart.
fn apply_changes(rows: &mut Vec<Row>, lines: Vec<Vec<String>>) {
    for line in lines {
        let Some((cells, own)) = line.split_last_chunk() else { continue };
        let (key, result) = RowResult::from_cells(own.clone());
        let has_other_cells =
            |own: &[String]| !own.iter().map(|it| sheet::key(it)).eq(cells.iter().map(|it| sheet::key(it)));
        match rows.iter_mut().filter(|row| row.0 == key).min_by_key(|row| has_other_cells(&row.1)) {
            Some(row) => row.2 = result,
            None => rows.push((key, cells.to_vec(), result)),
        }
    }
}

pub fn is_own_column(heading: &str) -> bool {
    COLUMNS.iter().any(|name| sheet::key(name) == sheet::key(heading))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is its key, a cell and its status, as in `r1-1 A passed`.
    fn rows(text: &str) -> Vec<Row> {
        let row = |row: &str| {
            let words: Vec<_> = row.split(' ').collect();
            let status = words.get(2).copied().unwrap_or_default();
            (
                words[0].into(),
                vec![words[1].into()],
                RowResult {
                    is_final: status == "passed",
                    status: RowStatus::from_cell(status),
                    ..RowResult::default()
                },
            )
        };
        text.split(", ").map(row).collect()
    }

    #[test]
    fn a_row_gets_its_own_entry_and_no_twins() {
        for (what, now, earlier, statuses) in [
            ("a finished twin was removed", "r1-1 B", "r1-1 A passed, r1-2 B", Ok(",passed")),
            ("twins were sorted", "r1-1 B, r1-2 A", "r1-1 A passed, r1-2 B failed", Ok("failed,passed")),
            ("an equal row was added", "r1-1 A, r1-2 A", "r1-1 A passed", Ok("passed,")),
            ("a note was edited", "r1-1 done", "r1-1 A passed", Ok("passed")),
            ("it was recorded again", "r3-1 B, r4-1 A", "r1-1 A passed, r2-1 B failed", Err(1)),
            ("and the finished row removed", "r3-1 B", "r1-1 A passed, r2-1 B failed", Ok(",passed,failed")),
        ] {
            let mut results_file = ResultsFile::new(Path::new(""), Vec::new(), rows(now));
            let found = results_file.take_over(rows(earlier));
            let found = found
                .map(|()| results_file.rows.iter().map(|row| row.2.status.to_cell()).collect::<Vec<_>>().join(","));
            assert_eq!(found, statuses.map(String::from), "{what}");
        }
    }

    #[test]
    fn a_large_file_is_seldom_written_and_loses_no_change_to_a_crash() {
        let folder = tempfile::tempdir().unwrap();
        let (input, path) = (folder.path().join("rows.csv"), folder.path().join("rows.results.csv"));
        let numbers = || (0..1000).map(|number| number.to_string());
        std::fs::write(&input, format!("item\n{}", numbers().collect::<Vec<_>>().join("\n"))).unwrap();
        let sheet = Sheet::read(&input, encoding_rs::UTF_8, &["item"]).unwrap();
        let open =
            || ResultsFile::open(&path, &sheet, numbers().map(|number| format!("r{number}-1")).collect()).unwrap();
        let marked =
            |status| RowResult { status: RowStatus::from_cell(status), is_final: true, ..RowResult::default() };
        let in_file = |status| std::fs::read_to_string(&path).unwrap().matches(status).count();

        let mut crashed = open();
        for at in 0..8 {
            crashed.set(at, marked("started")).unwrap();
            crashed.set(at, marked("passed")).unwrap();
        }
        crashed.set(8, marked("started")).unwrap();
        assert_eq!(in_file("passed"), 5);
        drop(crashed);

        let mut resumed = open();
        let statuses: Vec<_> = (6..10).map(|at| resumed.entry(at).status.to_cell()).collect();
        assert_eq!(statuses, ["passed", "passed", "started", ""]);
        resumed.finish().unwrap();
        assert_eq!([in_file("passed"), in_file("started"), folder.path().read_dir().unwrap().count()], [8, 1, 2]);
    }
}
