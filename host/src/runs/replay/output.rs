//! The result of `replay`, summed up over its runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::text::{clipped, count},
    runs::{
        replay::{Difference, Replayed, Stability},
        result_text,
        series::CutShort,
    },
};

const LINE_CHARS: usize = 400;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReplayOutput {
    /// The recording that was replayed.
    pub source: String,
    /// The first run with the worst verdict. Its `first_difference` is that of the first run that did not reproduce.
    /// With runs missing, the verdict is never better than `errored`.
    #[serde(flatten)]
    pub worst: Replayed,
    pub runs: Vec<Replayed>,
    pub runs_requested: u32,
    /// True if every requested run was made, and none was ended from outside.
    pub is_whole: bool,
    /// Why runs are missing. Null if none is.
    pub cut_short: Option<CutShort>,
    /// Null unless several runs were requested and made, and the runs that errored could not have changed the answer.
    pub stability: Option<Stability>,
}

impl ReplayOutput {
    pub fn in_words(&self) -> String {
        let Self { worst, runs, runs_requested, cut_short, stability, .. } = self;
        let mut lines = Vec::new();
        for (run, number) in runs.iter().zip(1..).filter(|_| *runs_requested > 1) {
            let how = run.reproduced.map_or("", |is| if is { ", as recorded" } else { ", not as recorded" });
            lines.push(format!("Run {number}, {}: {} ({}){how}", run.session_id, run.result.status, run.result.reason));
        }
        lines.push(result_text::tell(&worst.result, &worst.checks));
        if let Some(stability) = stability {
            let word = match stability {
                Stability::Stable => "Stable",
                Stability::Intermittent => "Intermittent",
                Stability::NotReproduced => "Not reproduced",
            };
            let alike = runs.iter().filter(|run| run.reproduced == Some(true)).count();
            lines.push(format!("{word}: {alike} of {} ended as the recording did.", count(runs.len() as u64, "run")));
            lines.extend(worst.first_difference.iter().map(|Difference { step, words, what }| {
                clipped(&format!("The first difference is at step {step} ({words}). {what}"), LINE_CHARS)
            }));
        } else if *runs_requested > 1 {
            let finished = runs.iter().filter(|run| !run.was_ended_from_outside()).count();
            let errored = runs.iter().filter(|run| run.reproduced.is_none()).count();
            let why = match cut_short {
                Some(cut) => format!("Cut short after {finished} of {runs_requested} runs ({})", cut.reason),
                None => format!("{errored} of {runs_requested} runs errored"),
            };
            lines.push(format!("{why}, so its stability is unknown."));
        }
        lines.push(format!("See its steps with `tabtrace report {}`.", worst.session_id));
        lines.join("\n")
    }
}
