//! Replaying a recording, once or several times.

use std::{path, process::ExitCode};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_wasm::driver::risk;

use super::{Call, Command, Effect, Spec, Steps, StepsOutput};
use crate::{
    base::{
        error::Result,
        home::Home,
        output,
        text::{clipped, count},
    },
    commands::{client, terminal},
    runs::{
        lifecycle::Guard,
        replay::{self, Difference, FIRST_FAILED, Replayed, Stability},
        series::CutShort,
        verify::Expect,
    },
};

const LINE_CHARS: usize = 400;

/// Do a recording's steps again in a fresh tab, with no model
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Replay {
    /// A session id, a unique prefix of one, or `last`
    pub id: String,
    /// Stop after this step, by default the first that failed, and say whether it fails again
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = FIRST_FAILED)]
    pub step: Option<String>,
    /// Replay this many times, and say whether the outcome is stable
    #[arg(long, value_name = "N")]
    pub runs: Option<u32>,
    /// A file for a step that attaches one, inside the configured upload folders
    #[arg(long, value_name = "[NAME=]PATH")]
    #[serde(default)]
    pub upload: Vec<String>,
    /// How long to wait for each element [default: twice the recorded pause, from 5000 to 60000]
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub expect: Expect,
    #[serde(flatten)]
    #[command(flatten)]
    pub guard: Guard,
}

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
    /// Every run that was asked for was made, and none was ended from outside.
    pub is_whole: bool,
    /// Null if it is whole.
    pub cut_short: Option<CutShort>,
    /// Null unless several runs were asked for and made, and those that errored could not have changed it.
    pub stability: Option<Stability>,
}

impl Command for Replay {
    const SPEC: Spec = Spec {
        name: "replay",
        route: Some(("POST", "/sessions/{id}/replay")),
        effect: Effect::Browse,
        example: "last --secret PASSWORD=SHOP_PASSWORD --expect-text \"Thank you\"",
    };
    type Output = ReplayOutput;

    async fn run(self, call: &Call) -> Result<ReplayOutput> {
        replay::series(call, self).await
    }

    fn render(ReplayOutput { worst, runs, runs_requested, cut_short, stability, .. }: &ReplayOutput) -> String {
        let mut lines = Vec::new();
        for (run, number) in runs.iter().zip(1..).filter(|_| *runs_requested > 1) {
            let how = run.reproduced.map_or("", |is| if is { ", as recorded" } else { ", not as recorded" });
            lines.push(format!("Run {number}, {}: {} ({}){how}", run.session_id, run.result.status, run.result.reason));
        }
        lines.push(terminal::tell(&worst.result, &worst.checks));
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

    async fn conclude(mut self, home: &Home, json: bool) -> Result<ExitCode> {
        let outcome = async {
            let listed = client::call(home, Steps { id: self.id.clone(), step: self.step.clone() }).await?;
            forewarnings(&listed, self.runs.unwrap_or(1)).for_each(|line| output::note(&clipped(&line, LINE_CHARS)));
            self.upload.iter_mut().for_each(|upload| *upload = from_here(upload));
            let secrets = self.guard.secret.clone();
            terminal::follow(home, Self { id: listed.session_id, ..self }, &secrets).await
        };
        terminal::conclude::<Self>(json, outcome.await, |output| output.worst.result.status)
    }
}

fn forewarnings(listed: &StepsOutput, runs: u32) -> impl Iterator<Item = String> {
    let risky = listed.steps.iter().filter(move |step| step.is_replayed && runs > 1).filter_map(move |step| {
        let deed = risk::in_words(step.risk?);
        Some(format!("Step {} looks like {deed}, and will be done {runs} times: {}", step.number, step.words))
    });
    risky.chain(listed.caveats.iter().cloned())
}

/// In a shell, a relative path begins where the person stands.
fn from_here(upload: &str) -> String {
    let starts = [0].into_iter().chain(upload.match_indices('=').map(|(at, _)| at + 1));
    let whole = |start| Some((start, path::absolute(&upload[start..]).ok().filter(|path| path.is_file())?));
    let found = starts.into_iter().find_map(whole);
    found.map_or_else(|| upload.into(), |(start, path)| format!("{}{}", &upload[..start], path.display()))
}
