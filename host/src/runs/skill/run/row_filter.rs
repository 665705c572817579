//! Finds the rows of a loop that is done for every row with a given value in a column.

use std::collections::HashMap;

use tabtrace_schema::{EndReason, REDACTED, drive::TableContent};

use super::{executor::SkillExecutor, row_outcome::listed, values::may_be_one_row};
use crate::runs::{
    lifecycle::Ending,
    replay::is_untouched,
    skill::{
        control_flow::{OPERATOR_SIGNS, ROW, RowFilter},
        plan::SkillAction,
    },
    template::{self, is_same},
};

/// A row that has the wanted value.
#[derive(Debug, PartialEq)]
pub(super) struct MatchingRow {
    pub name: String,
    /// Why the row cannot be found again by its name, if it cannot.
    pub obstacle: Option<&'static str>,
}

/// The words for a list that lacks the column of the loop's `where`.
pub(super) struct MissingColumn(String);

impl From<MissingColumn> for Ending {
    fn from(MissingColumn(summary): MissingColumn) -> Self {
        Self::gave_up(EndReason::PageChanged, summary)
    }
}

impl SkillExecutor<'_> {
    /// Reads the list in which `action` finds its row. Returns `None` if the page does not have it.
    pub(super) async fn read_rows(
        &mut self,
        action: &SkillAction,
        all_pages: bool,
    ) -> Result<Option<TableContent>, Ending> {
        let content = match self.read_list_of(action, all_pages).await {
            Err(error) if is_untouched(&error) => return Ok(None),
            content => content?,
        };
        match content.stopped_short.as_ref().filter(|_| all_pages) {
            Some(stop) => Err(Ending::gave_up(
                EndReason::StepFailed,
                format!("The list could not be read whole. {}", stop.message),
            )),
            None => Ok(Some(content)),
        }
    }

    /// Also returns the words for the case that no row has the value.
    pub(super) fn matching_rows(
        &self,
        action: &SkillAction,
        filter: &RowFilter,
        content: &TableContent,
    ) -> Result<(Vec<MatchingRow>, String), MissingColumn> {
        let filter = RowFilter { value: self.values.fill(&filter.value), ..filter.clone() };
        let matching = matching(content, &self.row_names(action, content), &filter);
        matching.map_err(MissingColumn)
    }

    /// The value of `{{row}}` for each row of the list. A row that lacks the naming cell has none.
    pub(super) fn row_names(&self, action: &SkillAction, content: &TableContent) -> Vec<Option<String>> {
        let pattern = action.target.as_ref().and_then(|target| target.item.as_deref()).unwrap_or_default();
        let name_in = |item: &String| template::extract(pattern, ROW, item, |part| self.values.fill(part));
        content.evidence.iter().map(|row| row.item.as_ref().and_then(name_in)).collect()
    }
}

fn matching(
    content: &TableContent,
    names: &[Option<String>],
    RowFilter { column, value }: &RowFilter,
) -> Result<(Vec<MatchingRow>, String), String> {
    let exact = content.columns.iter().find(|own| *own == column);
    let alike = content.columns.iter().find(|own| is_same(own, column) && !column.ends_with(OPERATOR_SIGNS));
    let Some(column) = exact.or(alike) else {
        return Err(format!("The list has no column “{column}”. It has {}.", content.columns.join(", ")));
    };
    let cells: Vec<_> =
        content.rows.iter().map(|row| row.get(column).and_then(|cell| cell.as_str()).unwrap_or_default()).collect();
    let mut by_words: HashMap<_, Vec<&str>> = HashMap::new();
    names.iter().flatten().for_each(|name| by_words.entry(template::words(name)).or_default().push(name));
    let has_value = |cell: &str| {
        cell.trim() == value.trim()
            || (may_be_one_row(cell, value)
                && [cell, value].iter().all(|text| !text.trim().starts_with(OPERATOR_SIGNS)))
    };
    let describe = |(at, name): (usize, &Option<String>)| {
        let namesakes =
            |name: &str| by_words[&template::words(name)].iter().filter(|it| may_be_one_row(it, name)).count();
        let obstacle = match name {
            None => Some("It has no name to find it by."),
            Some(name) if name.contains(REDACTED) => Some("Its name has a secret in it."),
            Some(name) if namesakes(name) > 1 => {
                Some("Another row has the same name, so it is not clear which is meant.")
            }
            Some(_) => None,
        };
        MatchingRow { name: name.clone().unwrap_or_else(|| format!("row {} of the list", at + 1)), obstacle }
    };
    let rows = names.iter().enumerate().filter(|(at, _)| cells.get(*at).is_some_and(|cell| has_value(cell)));
    let mut others: Vec<_> = cells.iter().copied().filter(|cell| !cell.is_empty()).collect();
    others.sort_unstable();
    others.dedup();
    let others =
        if others.is_empty() { String::new() } else { format!(" The column has {}.", listed(others.into_iter())) };
    Ok((rows.map(describe).collect(), format!("No row has “{value}” in the column “{column}”.{others}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn matches(rows: &[(&str, &str)], column: &str, value: &str) -> Result<(Vec<MatchingRow>, String), String> {
        let content = TableContent {
            columns: vec!["Invoice".into(), "Status".into()],
            rows: rows
                .iter()
                .map(|(name, status)| json!({ "Invoice": name, "Status": status }).as_object().unwrap().clone())
                .collect(),
            ..TableContent::default()
        };
        let names: Vec<_> =
            rows.iter().map(|(name, _)| Some((*name).to_owned()).filter(|name| !name.is_empty())).collect();
        matching(&content, &names, &RowFilter { column: column.into(), value: value.into() })
    }

    #[test]
    fn only_the_whole_value_matches_and_a_row_with_a_namesake_is_not_touched() {
        let rows =
            [("A", "Unpaid"), ("B", "Paid"), ("C", "unpaid"), ("b", "Unpaid"), ("D", "Partly unpaid"), ("", "Unpaid")];
        let found = matches(&rows, "status", "Unpaid").unwrap().0;
        let found: Vec<_> = found.iter().map(|row| (row.name.as_str(), row.obstacle.is_none())).collect();
        assert_eq!(found, [("A", true), ("C", true), ("b", false), ("row 6 of the list", false)]);
    }

    #[test]
    fn a_sign_is_part_of_a_value() {
        let found = matches(&[("A", "-5"), ("B", "5"), ("C", "")], "Status", "5").unwrap().0;
        assert_eq!(found, [MatchingRow { name: "B".into(), obstacle: None }]);
    }

    #[test]
    fn what_looks_like_a_comparison_is_never_taken_for_its_bare_value() {
        let rows = [("A", "Paid"), ("B", "5"), ("C", "<5")];
        let names = |value| Vec::from_iter(matches(&rows, "Status", value).unwrap().0.into_iter().map(|row| row.name));
        assert_eq!(["!Paid", ">5", "<5", "5"].map(names), [&[][..], &[], &["C"], &["B"]]);
        assert!(matches(&rows, "Status!", "Paid").is_err());
    }

    #[test]
    fn a_column_or_a_value_that_the_list_lacks_is_answered_with_what_it_has() {
        let rows = [("A", "Paid"), ("B", "Due"), ("C", "Paid")];
        assert_eq!(
            matches(&rows, "State", "Paid").unwrap_err(),
            "The list has no column “State”. It has Invoice, Status."
        );
        let (found, words) = matches(&rows, "Status", "Payed").unwrap();
        assert_eq!(
            (found.len(), &*words),
            (0, "No row has “Payed” in the column “Status”. The column has “Due”, “Paid”.")
        );
    }
}
