//! `replay`: repeats a recording, once or several times.

use std::{path, process::ExitCode};

use super::{Command, Effect, HelpSection, Spec, Steps, StepsOutput};
use crate::{
    base::{error::Result, home::Home, output, progress_bar::ProgressBar, text::clipped},
    commands::{
        client,
        terminal::{self, Follower},
    },
    daemon::ipc::Shell,
    runs::{
        call::Call,
        replay::{self, Replay, ReplayOutput},
    },
};

const LINE_CHARS: usize = 400;

impl Command for Replay {
    const SPEC: Spec = Spec {
        name: "replay",
        route: Some(("POST", "/sessions/{id}/replay")),
        effect: Effect::StartRun,
        example: "last --secret PASSWORD=SHOP_PASSWORD --expect-text \"Thank you\"",
    };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = ReplayOutput;

    async fn run(self, call: &Call) -> Result<ReplayOutput> {
        replay::series(call, self).await
    }

    fn render(output: &ReplayOutput) -> String {
        output.in_words()
    }

    async fn invoke_with_exit_code(mut self, home: &Home, json: bool) -> Result<ExitCode> {
        let outcome = async {
            let listed = client::call(home, Steps { id: self.id.clone(), step: self.step.clone() }).await?;
            forewarnings(&listed, self.runs.unwrap_or(1)).for_each(|line| output::note(&clipped(&line, LINE_CHARS)));
            self.upload.iter_mut().for_each(|upload| *upload = from_here(upload));
            let grid = self.grid.resolve(self.profile.as_deref(), &[])?.map(|grid| grid.to_json()).transpose()?;
            let shell = Shell { grid, ..terminal::shell(&self.run_options.secret)? };
            let bar = self.runs.filter(|runs| *runs > 1).map(|runs| ProgressBar::show(runs as usize, "runs"));
            let follower = Follower { has_company: self.jobs > Some(1), name: None, bar: bar.as_ref() };
            follower.follow(home, Self { id: listed.session_id, ..self }, shell).await
        };
        terminal::conclude::<Self>(json, outcome.await, |output| output.worst.result.status)
    }
}

fn forewarnings(listed: &StepsOutput, runs: u32) -> impl Iterator<Item = String> {
    let risky = listed.steps.iter().filter(move |step| step.is_replayed && runs > 1).filter_map(move |step| {
        let looks_like = step.risk?.in_words();
        Some(format!("Step {} looks like {looks_like}, and will be done {runs} times: {}", step.number, step.words))
    });
    risky.chain(listed.caveats.iter().cloned())
}

/// Makes the path in an `--upload` argument absolute, since the daemon has a different working directory.
fn from_here(upload: &str) -> String {
    let starts = [0].into_iter().chain(upload.match_indices('=').map(|(at, _)| at + 1));
    let whole = |start| Some((start, path::absolute(&upload[start..]).ok().filter(|path| path.is_file())?));
    let found = starts.into_iter().find_map(whole);
    found.map_or_else(|| upload.into(), |(start, path)| format!("{}{}", &upload[..start], path.display()))
}
