//! The outline that the rules or a model make of a skill. Its doc comments are sent to the model.
//!
//! An outline refers to merged steps by their position, from 1, and so cannot invent a target. Those positions are not
//! the recording's step numbers, since one recorded step can become two merged steps, and they are never stored.

use std::{collections::BTreeMap, ops::Range};

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outline {
    /// Lowercase words with hyphens, such as search-flights
    pub name: String,
    /// What the skill does and when to use it, with none of the recorded values
    pub description: String,
    /// What has to be so beforehand, such as being signed in
    #[serde(default)]
    pub preconditions: Vec<String>,
    #[serde(default)]
    pub params: Vec<Supplied>,
    pub intents: Vec<Intent>,
    /// Headings or alerts of the last page that prove success, as recorded. By default, those that were new
    #[serde(default)]
    pub expect_text: Vec<String>,
    /// What a run returns: names, each with a CSS selector, text=WORDS, or page
    #[serde(default)]
    pub reads: BTreeMap<String, String>,
    /// The steps whose entered value stays as it is, even where it equals that of a parameter.
    #[serde(skip)]
    pub fixed: Vec<usize>,
    /// The names of the rows for which the recording repeats its steps.
    #[serde(skip)]
    pub row_names: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Supplied {
    /// In snake_case
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// The step in which the person supplied it
    pub step: usize,
    /// The value as that step has it: all or part of its value, address, element, or a cell of its row. Leave out for a secret
    pub example: Option<String>,
    /// The example is also the default.
    #[serde(skip)]
    pub has_default: bool,
    /// A run may leave the value out.
    #[serde(skip)]
    pub is_optional: bool,
    /// The value in each recorded row of a loop, if it is not the same in all.
    #[serde(skip)]
    pub texts_of_rows: Vec<String>,
    /// The step that reads the value from a page, which makes it no parameter of the plan.
    #[serde(skip)]
    pub read_at: Option<usize>,
    /// The steps that can depend on the value, if not all can.
    #[serde(skip)]
    pub scope: Option<Range<usize>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    /// One short order, with {{name}} for a parameter and a page's own words “in these quotes”
    pub intent: String,
    /// The steps that do it
    pub steps: Vec<usize>,
    /// It signs in, and is skipped when that is done already
    #[serde(default)]
    pub login: bool,
}
