//! What became of each row of a loop, as a record, as checks and in words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabtrace_schema::{
    EndReason,
    run::{CheckKind, FinalCheck},
};

use crate::base::text::{clipped, count};

const MAX_NAMED_ROWS: usize = 5;
const MAX_NAME_CHARS: usize = 60;
const MAX_SUMMARY_CHARS: usize = 700;
/// The checks travel with every update of a run's progress, so a long loop has none for most of the rows that passed.
const MAX_ROW_CHECKS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RowOutcome {
    /// The row's name.
    pub row: String,
    pub status: RowStatus,
    /// Why it has not passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<EndReason>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    /// True if something may have been changed on the server for this row.
    pub may_have_committed: bool,
    /// The texts and tables that were read for this row, by name.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub data: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RowStatus {
    Passed,
    /// Every step was done, and nothing proves the outcome.
    Unverified,
    /// The row was left alone, because it has gone or changed since the loop began, or because of a step's condition.
    Skipped,
    /// A dry run has found the row.
    WouldDo,
    /// The list has no such row.
    Missing,
    Failed,
    /// The run ended while it worked on the row.
    Interrupted,
    #[default]
    NotStarted,
}

impl RowStatus {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Unverified => "unverified",
            Self::Skipped => "skipped",
            Self::WouldDo => "would be done",
            Self::Missing => "missing",
            Self::Failed => "failed",
            Self::Interrupted => "interrupted",
            Self::NotStarted => "not started",
        }
    }

    pub(super) fn is_failure(self) -> bool {
        matches!(self, Self::Missing | Self::Failed | Self::Interrupted | Self::NotStarted)
    }
}

impl RowOutcome {
    pub(super) fn end(&mut self, status: RowStatus, reason: Option<EndReason>, summary: &str) {
        (self.status, self.reason, self.summary) = (status, reason, clipped(summary, MAX_SUMMARY_CHARS));
    }

    fn check(&self) -> FinalCheck {
        let passed = (self.status != RowStatus::Unverified).then_some(!self.status.is_failure());
        let actual = match self.status {
            RowStatus::Passed => "It was done.".into(),
            RowStatus::NotStarted => "It was not started.".into(),
            RowStatus::Interrupted => "The run ended while it worked on this row.".into(),
            _ => self.summary.clone(),
        };
        FinalCheck {
            kind: CheckKind::Row,
            expected: clipped(&self.row, MAX_SUMMARY_CHARS),
            actual,
            passed,
            decides: true,
        }
    }
}

/// A check for each row. Of too many, those that have fared worst are kept.
pub(super) fn checks(rows: &[RowOutcome]) -> Vec<FinalCheck> {
    let mut checks: Vec<_> = rows.iter().map(RowOutcome::check).collect();
    if checks.len() > MAX_ROW_CHECKS {
        checks.sort_by_key(|check| check.passed.map_or(1, |passed| 2 * u8::from(passed)));
        checks.truncate(MAX_ROW_CHECKS);
    }
    checks
}

/// The first of the names, each in quotes, and how many more there are.
pub(super) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.collect();
    // A name is page text, and must not pass for a part of the sentence.
    let quoted = |name: &&str| format!("“{}”", clipped(&name.replace(['“', '”', '\n'], " "), MAX_NAME_CHARS));
    let first = names.iter().take(MAX_NAMED_ROWS).map(quoted).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAMED_ROWS) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// Says how many rows were done, and names the others.
pub(super) fn in_words(rows: &[RowOutcome], is_dry_run: bool) -> String {
    use RowStatus::*;
    let with = |status| rows.iter().filter(move |row| row.status == status).map(|row| row.row.as_str());
    let (done, all) = (with(Passed).count() + with(Unverified).count(), count(rows.len() as u64, "row"));
    let mut sentences = vec![match with(WouldDo).count() {
        0 if is_dry_run => "Dry run: it would do no row.".into(),
        0 if done == rows.len() => format!("Did {all}."),
        0 => format!("Did {done} of {all}."),
        some => format!("Dry run: it would do {}: {}.", count(some as u64, "row"), listed(with(WouldDo))),
    }];
    for (status, heading) in [
        (Failed, "Failed"),
        (Interrupted, "Interrupted"),
        (Missing, "Missing"),
        (NotStarted, "Not started"),
        (Skipped, "Left alone"),
        (Unverified, "Unverified"),
    ] {
        sentences.extend(with(status).next().map(|_| format!("{heading}: {}.", listed(with(status)))));
    }
    if matches!(rows, [only] if only.status == Missing && only.row.contains(',')) {
        sentences.push("Put semicolons between several rows.".into());
    }
    sentences.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(statuses: impl IntoIterator<Item = RowStatus>) -> Vec<RowOutcome> {
        let row = |(status, number)| RowOutcome { row: format!("R{number}"), status, ..RowOutcome::default() };
        statuses.into_iter().zip(1..).map(row).collect()
    }

    #[test]
    fn the_summary_names_every_kind_of_row_that_was_not_done() {
        use RowStatus::*;
        assert_eq!(in_words(&rows([Passed, Passed]), false), "Did 2 rows.");
        assert_eq!(in_words(&rows([Passed, Missing, Failed]), false), "Did 1 of 3 rows. Failed: “R3”. Missing: “R2”.");
        assert_eq!(
            in_words(&rows([WouldDo; 7]), true),
            "Dry run: it would do 7 rows: “R1”, “R2”, “R3”, “R4”, “R5” and 2 more."
        );
        let with_commas = RowOutcome { row: "A, B".into(), status: Missing, ..RowOutcome::default() };
        assert_eq!(
            in_words(&[with_commas], true),
            "Dry run: it would do no row. Missing: “A, B”. Put semicolons between several rows."
        );
    }

    #[test]
    fn a_long_loop_keeps_the_checks_that_decide_its_verdict() {
        let last = [RowStatus::Unverified, RowStatus::Missing];
        let checks = checks(&rows([RowStatus::Passed; 500].into_iter().chain(last)));
        assert_eq!((checks.len(), checks[0].passed, checks[1].passed), (MAX_ROW_CHECKS, Some(false), None));
    }
}
