//! The `table` command, and the list that it gives.

use std::ops::Not;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::PageOptions;
use crate::{
    Target,
    evidence::{ListIdentity, Slot},
};

pub const DEFAULT_MAX_PAGES: usize = 100;
pub const MAX_PAGES: usize = 1000;
pub const DEFAULT_MAX_ROWS: usize = 10_000;
pub const MAX_ROWS: usize = 100_000;
/// How long the pages of one list are turned, unless the command's timeout is longer.
pub const PAGING_TIMEOUT_MS: u64 = 180_000;

/// Read the main table, grid or cards as records
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, Args)]
#[serde(rename_all = "camelCase")]
pub struct Table {
    /// Another list, or anything in it
    #[serde(alias = "ref")]
    #[arg(value_name = "TARGET")]
    pub selector: Option<String>,
    /// Turn pages, press "more" and scroll
    #[serde(default)]
    #[arg(long)]
    pub all_pages: bool,
    /// How to print the rows
    #[serde(skip)]
    #[arg(long, value_enum, default_value_t)]
    pub format: TableFormat,
    /// Rows to skip
    #[arg(long, value_name = "N")]
    pub offset: Option<usize>,
    /// The most rows to give
    ///
    /// By default 10000, or 200 over MCP. At most 100000.
    #[arg(long, value_name = "N")]
    pub max_rows: Option<usize>,
    /// The most pages to read
    ///
    /// By default 100, and at most 1000. Each press of a "more" button counts as a page.
    #[arg(long, value_name = "N", requires = "all_pages")]
    pub max_pages: Option<usize>,
    /// Only for runs: a recorded target with a `row`. The list is the one that this row belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    #[arg(skip)]
    pub target: Option<Box<Target>>,
    /// Only for runs: a list that the user marked while recording.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    #[arg(skip)]
    pub list: Option<Box<ListIdentity>>,
    /// Set by the daemon where input is forbidden. Paging then only scrolls and opens the addresses of links.
    #[serde(default, skip_serializing_if = "Not::not")]
    #[schemars(skip)]
    #[arg(skip)]
    pub is_read_only: bool,
    #[serde(flatten)]
    #[command(flatten)]
    pub on: PageOptions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum TableFormat {
    #[default]
    Csv,
    Json,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TableContent {
    /// The list's caption, label or heading.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub columns: Vec<String>,
    /// Each row has a text for every column.
    pub rows: Vec<Map<String, Value>>,
    /// How many pages were read.
    pub pages: usize,
    /// Present if the list has, or may have, rows that were not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped_short: Option<StoppedShort>,
    /// Only for a recorded target: each row's texts, in the order of `rows`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub evidence: Vec<RowTexts>,
}

impl TableContent {
    /// The name of the table's column that a step's row evidence means by `slot`. The evidence has only the first line
    /// of a heading, in the case in which the page shows it.
    pub fn column_of(&self, slot: &Slot) -> Option<&str> {
        let wanted = slot.column.as_ref()?.trim_end_matches('…').to_lowercase();
        let names = || self.columns.iter().map(|name| (name.as_str(), name.to_lowercase()));
        let mut longer = names().filter(|(_, lower)| lower.starts_with(&wanted));
        let only_longer = longer.next().filter(|_| longer.next().is_none());
        names().find(|(_, lower)| *lower == wanted).or(only_longer).map(|(name, _)| name)
    }

    /// The column names, and then the cells of each row.
    pub fn lines(&self) -> impl Iterator<Item = Vec<String>> {
        let text = |row: &Map<String, Value>, name| row.get(name).and_then(Value::as_str).unwrap_or_default().into();
        let rows = self.rows.iter().map(move |row| self.columns.iter().map(|name| text(row, name)).collect());
        [self.columns.clone()].into_iter().chain(rows)
    }
}

/// A row's pieces of text, split as in the row evidence of a step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowTexts {
    /// The text by which `Recognize` finds this row, as its target's `item`.
    pub item: Option<String>,
    pub cells: Vec<SlotText>,
}

impl RowTexts {
    /// The row's text in `slot`, or else its first text in the slot's column.
    pub fn text_in(&self, slot: &Slot) -> Option<&str> {
        let in_column = || self.cells.iter().find(|cell| slot.column.is_some() && cell.slot.column == slot.column);
        self.cells.iter().find(|cell| cell.slot == *slot).or_else(in_column).map(|cell| cell.text.as_str())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SlotText {
    pub text: String,
    pub slot: Slot,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StoppedShort {
    pub reason: StopReason,
    /// The cause and the remedy, for people.
    pub message: String,
}

impl StoppedShort {
    pub fn new(reason: StopReason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// The list goes on, and all pages were not asked for.
    MoreRows,
    PageLimit,
    RowLimit,
    TimeLimit,
    /// A control may lead to more rows, but nothing shows that it does only that.
    UnclearPager,
    /// A press or a scroll brought no new rows.
    NoNewRows,
    /// A page has the same rows as an earlier one.
    RepeatedPage,
    /// The next page does not have the list.
    ListGone,
    /// The page states more rows than were read, or rows between two that were read are missing.
    RowsMissing,
    /// A page could not be turned, for example because of a policy, a dialog or a page that failed to load.
    Interrupted,
}
