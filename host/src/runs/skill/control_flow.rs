//! The parts of `plan.json` that make a skill more than a straight line: its loop, and the conditions of its steps.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::{SkillAction, SkillPlan, SkillStep};
use crate::runs::{outcome::Check, template};

/// In a loop, the name of the row that is being done, or that was selected last.
pub const ROW: &str = "row";
/// In a step that is done for each page, the number of the rows that have been selected on that page.
pub const ROW_COUNT: &str = "row_count";
/// Punctuation does not count in a [`RowFilter`], except for these signs. Without them, `Status!=Paid` would mean the opposite.
pub const OPERATOR_SIGNS: [char; 10] = ['!', '<', '>', '=', '~', '^', '*', '≠', '≤', '≥'];

/// Says which rows the steps that have `repeat` are done for. It has either `rows` or `where`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Loop {
    /// The list parameter that names the rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<String>,
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<RowFilter>,
    /// The checks that must pass for each row.
    pub checks: Vec<Check>,
}

/// Every row that has this value in this column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RowFilter {
    /// The column's name, as the `table` command gives it.
    pub column: String,
    pub value: String,
}

/// When a step of the loop is done. A loop's steps are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    EachRow,
    /// The step acts on the rows that the steps before it have selected. A selection is lost when the list's page is
    /// turned, so it is done once for each page that has such rows.
    EachPage,
    /// The step leads back to the list, and is not done after the last row.
    BetweenRows,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// The page shows an element that has this selector.
    Element(String),
    /// The page shows this text, in which `*` matches anything.
    Shows(String),
    /// The optional parameter, or the value that a step reads, has a value.
    Given(String),
    /// The two texts are the same, apart from case and punctuation.
    Equals([String; 2]),
}

impl Loop {
    pub fn in_words(&self) -> String {
        match &self.filter {
            Some(RowFilter { column, value }) => format!("For every row whose “{column}” is {value}"),
            None => format!("For each row of {}", template::placeholder(self.rows.as_deref().unwrap_or_default())),
        }
    }
}

impl SkillStep {
    /// When the step is done, if not always.
    pub fn condition_in_words(&self) -> Option<String> {
        let words = |condition: &Condition| condition.in_words(|text| format!("“{text}”"));
        let parts = [
            self.optional.then(|| "if the page offers it".to_owned()),
            self.only_if.as_ref().map(|condition| format!("if {}", words(condition))),
            self.unless.as_ref().map(|condition| format!("unless {}", words(condition))),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|words| !words.is_empty())
    }
}

impl Repeat {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::EachRow => "For each row",
            Self::EachPage => "For the selected rows of each page",
            Self::BetweenRows => "Before the next row",
        }
    }
}

impl Condition {
    /// `quote` marks up a text that comes from the plan.
    pub fn in_words(&self, quote: impl Fn(&str) -> String) -> String {
        match self {
            Self::Element(selector) => format!("the page has the element {}", quote(selector)),
            Self::Shows(text) => format!("the page shows {}", quote(text)),
            Self::Given(name) => format!("{} has a value", quote(name)),
            Self::Equals([one, other]) => format!("{} is {}", quote(one), quote(other)),
        }
    }
}

impl SkillPlan {
    /// The indices of the steps that are repeated in this way. They follow each other in a valid plan.
    pub fn steps_repeated(&self, repeat: Repeat) -> Range<usize> {
        self.span(|own| own == Some(repeat))
    }

    /// The indices of all steps of the loop. Without a loop, the range is empty and lies after the last step.
    pub fn loop_steps(&self) -> Range<usize> {
        self.span(|own| own.is_some())
    }

    fn span(&self, is_in: impl Fn(Option<Repeat>) -> bool) -> Range<usize> {
        let start = self.steps.iter().position(|step| is_in(step.repeat)).unwrap_or(self.steps.len());
        start..self.steps.iter().rposition(|step| is_in(step.repeat)).map_or(start, |last| last + 1)
    }

    /// The first action of the loop that finds its target by the row's name, and the index of its step.
    pub fn row_action(&self) -> Option<(usize, &SkillAction)> {
        let chooses_row = |action: &&SkillAction| action.choosing_params().iter().any(|name| name == ROW);
        self.steps_repeated(Repeat::EachRow).find_map(|at| Some((at, self.steps[at].actions.iter().find(chooses_row)?)))
    }

    /// Whether the text has a placeholder whose value differs from row to row.
    pub fn depends_on_row(&self, text: &str) -> bool {
        let is_read_for_row = |name: &str| {
            let mut actions = self.steps_repeated(Repeat::EachRow).flat_map(|at| &self.steps[at].actions);
            actions.any(|action| action.into.as_deref() == Some(name))
        };
        template::names(text)
            .iter()
            .any(|name| name == ROW || self.param(name).is_some_and(|param| param.list) || is_read_for_row(name))
    }
}
