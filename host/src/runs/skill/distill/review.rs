//! Shows the user a recording's steps and values, so that they can say which values vary before a skill is made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::Screenshot;
use tabtrace_wasm::secrets::{KnownSecrets, Redactor};

use super::{
    Source,
    folding::DEFAULT_LIST_NAME,
    found_values::{FoundValue, Standing},
    outline::Intent,
};
use crate::{
    base::{config::Config, error::Result},
    runs::{
        call::Call,
        skill::{
            control_flow::{Repeat, RowFilter},
            list_value,
            plan::Verb,
        },
        template,
    },
};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub session_id: String,
    pub task: String,
    /// The steps as they were recorded, with no loop.
    pub steps: Vec<ReviewStep>,
    /// Set if steps were repeated for several rows.
    #[serde(default, rename = "loop", skip_serializing_if = "Option::is_none")]
    pub row_loop: Option<ReviewLoop>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewLoop {
    /// What has become a loop, and the flags that choose otherwise.
    pub in_words: String,
    /// For how many rows the steps were recorded.
    pub row_count: usize,
    /// What the recorded rows have in common, and other rows lack.
    pub filters: Vec<RowFilter>,
    /// All steps, with those of the loop only once.
    pub steps: Vec<ReviewStep>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewStep {
    /// What the step does, with the recorded values.
    pub words: String,
    pub screenshot: Option<Screenshot>,
    pub values: Vec<ReviewValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Repeat>,
}

/// Something that was typed or chosen.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewValue {
    /// Identifies the value to `skill distill`.
    pub step: usize,
    pub value: String,
    /// The name that the rules give its parameter.
    pub name: String,
    /// Whether the rules make it a parameter.
    pub varies: bool,
    pub kind: ValueKind,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValueKind {
    /// It was put into a field, so its parameter can be optional.
    Entered,
    Chosen,
    /// It lists the rows of the loop.
    Rows,
    /// An earlier step reads it from a page, unless it is made a parameter.
    Passed,
}

pub async fn review(call: &Call, id: &str) -> Result<Review> {
    let config = Config::load(&call.daemon.home)?;
    let redactor = Redactor { known: &KnownSecrets::default(), rules: &config.privacy };
    let (session_id, source) = Source::load(call, id, redactor).await?;
    let (task, steps) = (source.recorded.task.clone(), steps_of(&source)?);
    let source = source.with_loop(&mut None, None)?;
    let row_loop = source.loop_caveat().map(|in_words| -> Result<_> {
        let row_count = source.folded.as_ref().map_or(0, |folded| folded.names.len());
        Ok(ReviewLoop { in_words, row_count, filters: source.likely_filters(), steps: steps_of(&source)? })
    });
    Ok(Review { session_id, task, steps, row_loop: row_loop.transpose()? })
}

fn steps_of(source: &Source) -> Result<Vec<ReviewStep>> {
    let ((outline, _), found) = (source.by_rules(Some(&[]))?, source.found_values());
    let rows = source.row_param().map(|param| ReviewValue {
        step: param.step,
        value: list_value::join(&param.texts_of_rows),
        name: DEFAULT_LIST_NAME.into(),
        varies: true,
        kind: ValueKind::Rows,
    });
    let value = |value: &FoundValue| ReviewValue {
        step: value.step,
        value: match value.texts_of_rows.is_empty() || value.text.contains('\n') {
            true => value.text.clone(),
            false => list_value::join(&value.texts_of_rows),
        },
        name: value.name.trim_start_matches("fixed_").into(),
        varies: value.standing < Standing::Doubtful && value.read_at.is_none(),
        kind: match source.merged_steps[value.step - 1].action.verb {
            _ if value.read_at.is_some() => ValueKind::Passed,
            verb if !value.is_record && (verb.sets_value() || verb == Verb::Upload) => ValueKind::Entered,
            _ => ValueKind::Chosen,
        },
    };
    let values: Vec<_> = rows.into_iter().chain(found.iter().map(value)).collect();
    let step = |intent: &Intent| {
        let merged_steps = intent.steps.iter().map(|number| &source.merged_steps[number - 1]);
        ReviewStep {
            words: template::fill(&intent.intent, |name| Some(format!("the {}", name.replace('_', " ")))),
            screenshot: merged_steps
                .flat_map(|merged| [&merged.before, &merged.after])
                .find_map(|state| state.screenshot.clone()),
            values: values.iter().filter(|value| intent.steps.contains(&value.step)).cloned().collect(),
            repeat: source.folded.as_ref().and_then(|folded| folded.repeat_of(intent.steps[0])),
        }
    };
    Ok(outline.intents.iter().map(step).collect())
}
