//! Lists what a run has written, from its own traffic.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{base::text::clipped, runs::outcome::RunTraffic};

const MAX_LISTED: usize = 5;

/// A request of the run that may have changed something on the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Written {
    /// The number of the skill's step during which it was sent.
    pub step: usize,
    /// Its method and path.
    pub request: String,
    /// Null if no answer came.
    pub status: Option<u16>,
}

/// When a step began.
pub struct StepStart {
    pub number: usize,
    pub ts: i64,
    pub words: String,
    /// False for signing in, and for opening the first page.
    pub counts: bool,
}

/// A request that the server has refused with a status from 400 to 499 has written nothing.
pub fn written(traffic: &RunTraffic, starts: &[StepStart]) -> Vec<Written> {
    let writes = traffic.writes().filter(|request| !matches!(request.status, Some(400..500)));
    let listed = writes.filter_map(|request| {
        let step = starts.iter().rfind(|start| start.ts <= request.ts).filter(|start| start.counts)?;
        let path = url::Url::parse(&request.url).map(|url| clipped(url.path(), 200)).unwrap_or_default();
        Some(Written { step: step.number, request: format!("{} {path}", request.method), status: request.status })
    });
    listed.collect()
}

pub fn steps_of(written: &[Written]) -> Vec<usize> {
    let mut steps: Vec<_> = written.iter().map(|one| one.step).collect();
    steps.sort_unstable();
    steps.dedup();
    steps
}

/// A sentence for the summary of a run that failed at the step `failed`. That step's own fate is told with its failure.
pub fn in_words(written: &[Written], starts: &[StepStart], failed: Option<usize>) -> String {
    let earlier = steps_of(written).into_iter().filter(|step| Some(*step) != failed);
    let words = earlier.filter_map(|step| starts.iter().find(|start| start.number == step));
    let mut steps: Vec<_> =
        words.map(|start| format!("step {} ({})", start.number, clipped(&start.words, 80))).collect();
    let more = steps.len().saturating_sub(MAX_LISTED);
    steps.truncate(MAX_LISTED);
    steps.extend((more > 0).then(|| format!("{more} more")));
    if steps.is_empty() { String::new() } else { format!(" It had already written in {}.", steps.join(", ")) }
}
