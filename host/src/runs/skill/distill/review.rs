//! Shows the user a recording's steps and values, so that they can say which values vary before a skill is made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::Screenshot;
use tabtrace_wasm::secrets::{KnownSecrets, Redactor};

use super::{Source, found_values::Standing};
use crate::{
    base::{config::Config, error::Result},
    runs::{call::Call, template},
};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    pub session_id: String,
    pub task: String,
    pub steps: Vec<ReviewStep>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewStep {
    /// What the step does, with the recorded values.
    pub words: String,
    pub screenshot: Option<Screenshot>,
    pub values: Vec<ReviewValue>,
}

/// Something that was typed or chosen.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewValue {
    /// Identifies the value to `skill distill`.
    pub step: usize,
    pub value: String,
    /// The name that the rules give its parameter.
    pub name: String,
    /// Whether the rules make it a parameter.
    pub varies: bool,
}

pub async fn review(call: &Call, id: &str) -> Result<Review> {
    let config = Config::load(&call.daemon.home)?;
    let redactor = Redactor { known: &KnownSecrets::default(), rules: &config.privacy };
    let (session_id, source) = Source::load(call, id, redactor).await?;
    let ((outline, _), found) = (source.by_rules(Some(&[]))?, source.found_values());
    let steps = outline.intents.iter().map(|intent| {
        let merged_steps = intent.steps.iter().map(|number| &source.merged_steps[number - 1]);
        let values = found.iter().filter(|value| intent.steps.contains(&value.step)).map(|value| ReviewValue {
            step: value.step,
            value: value.text.clone(),
            name: value.name.trim_start_matches("fixed_").into(),
            varies: value.standing < Standing::Doubtful,
        });
        ReviewStep {
            words: template::fill(&intent.intent, |name| Some(format!("the {}", name.replace('_', " ")))),
            screenshot: merged_steps
                .flat_map(|merged| [&merged.before, &merged.after])
                .find_map(|state| state.screenshot.clone()),
            values: values.collect(),
        }
    });
    Ok(Review { steps: steps.collect(), session_id, task: source.recorded.task.clone() })
}
