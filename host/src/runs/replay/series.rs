//! The runs of one `replay`, each with a recording and a verdict of its own.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, SessionSummary,
    drive::MAX_TIMEOUT_MS,
    run::{CheckKind, FinalCheck, RunKind, RunResult, RunStart, Verdict},
};
use tokio_util::sync::CancellationToken;

use super::{
    Difference, SelectedSteps, Stability, inputs::Inputs, playback::Playback, player::ReplayState,
    repeat_options::Rebase,
};
use crate::{
    base::{
        config::Config,
        error::{Error, ErrorCode, Result},
        text::count,
    },
    daemon::ipc::Shell,
    runs::{
        call::Call,
        lifecycle::{self, Run, RunOptions},
        replay::{Replay, ReplayOutput},
        series::{
            AfterRun, CutShort, GridSessions, Interrupt, Jobs, MAX_JOBS, ProfileSource, Series, SeriesKind,
            SharedProfile, Slot, run_series,
        },
        verify::{Checks, Expect},
    },
    traces::plan::{ReplayPlan, is_whole},
};

/// The limit is low because each run leaves its tab open.
const MAX_RUNS: u32 = 50;
/// How many recorded origins are allowed in advance. The user is asked about any further origin.
const MAX_ORIGINS: usize = 40;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replayed {
    /// The id of the replay's own recording.
    pub session_id: String,
    #[serde(flatten)]
    pub result: RunResult,
    pub checks: Vec<FinalCheck>,
    pub steps_done: usize,
    /// Whether the run ended as the recording did. Null if it errored.
    pub reproduced: Option<bool>,
    pub first_difference: Option<Difference>,
}

impl Replayed {
    /// Whether a stop, a closed browser or a refusal ended the run. None of those says how the page behaves.
    pub fn was_ended_from_outside(&self) -> bool {
        matches!(AfterRun::of(SeriesKind::Replay, &self.result.reason, &self.result.summary), AfterRun::Stop(_))
    }
}

pub async fn series(call: &Call, input: Replay) -> Result<ReplayOutput> {
    let Replay { id, step, runs, jobs, upload, timeout, profile, repeat, expect, mut run_options, grid: _ } = input;
    let (wanted, invalid) = (runs.unwrap_or(1), |message: String| Error::new(ErrorCode::InvalidInput, message));
    if !(1..=MAX_RUNS).contains(&wanted) {
        return Err(invalid(format!("--runs goes from 1 to {MAX_RUNS}")));
    }
    let count = jobs.unwrap_or(1);
    if !(1..=MAX_JOBS).contains(&count) {
        return Err(invalid(format!("--jobs goes from 1 to {MAX_JOBS}")));
    }
    if timeout.is_some_and(|ms| ms > MAX_TIMEOUT_MS) {
        return Err(invalid(format!("the timeout cannot be over {MAX_TIMEOUT_MS} ms")));
    }
    if !expect.expect_data.is_empty() {
        return Err(invalid("a replay extracts no data; check the page with --expect-text".into()));
    }
    let SessionSummary { session_id: source, ended_at, .. } =
        call.daemon.store.with(|store| store.resolve(&id)).await?;
    if ended_at.is_none() {
        let message = format!("{source} is still being recorded; end it with `tabtrace record stop` first");
        return Err(Error::new(ErrorCode::SessionActive, message));
    }
    let mut plan = ReplayPlan::load(&call.daemon.store, &source).await?;
    let first_url = plan.steps.iter().find_map(|step| step.effects.arrival.clone()).unwrap_or_default();
    let rebase = Rebase::new(repeat.base_url.as_deref(), &first_url)?;
    rebase.iter().for_each(|rebase| rebase.plan(&mut plan));
    let selection = SelectedSteps::of(&plan, step.as_deref())?;
    let (shell, policy) = (call.shell.clone().unwrap_or_default(), Config::load(&call.daemon.home)?.policy);
    let inputs = Inputs::gather(&plan, &selection, shell.secrets.clone(), &upload, &policy)?;
    rebase.iter().try_for_each(|rebase| rebase.require_origins_of(&inputs.secrets))?;
    let notices = call.notices.clone();
    let notify = move |text| drop(notices.as_ref().map(|notices| notices.send(text)));
    let profiles: Box<dyn ProfileSource + Send> = match shell.grid.clone() {
        Some(grid) => Box::new(GridSessions::new(&call.daemon.home, grid, shell.proxy_variables(), notify)),
        None => Box::new(SharedProfile(profile)),
    };
    let call = Call {
        shell: Some(Shell { secrets: inputs.secrets.clone(), ..shell }),
        stream_url: call.stream_url.clone(),
        ..Call::new(call.daemon.clone(), call.runs.clone(), call.interface, call.sink.clone())
    };
    let recorded: Vec<_> = plan.checks.iter().filter(|_| expect.is_empty() && !selection.is_partial).collect();
    let checks =
        Checks::new(&call, &if recorded.is_empty() { expect } else { repeated(&recorded) }, &Default::default())?;
    run_options
        .allow
        .extend(selection.origins().into_iter().filter(|origin| origin.starts_with("http")).take(MAX_ORIGINS));

    let series = ReplaySeries {
        call: &call,
        source: &source,
        task: if plan.task.is_empty() { format!("Replay of {source}") } else { plan.task.clone() },
        run_options,
        playback: Playback { plan: &plan, selection: &selection, inputs: &inputs, timeout, is_dry_run: repeat.dry_run },
        checks: &checks,
        recorded: &recorded,
        runs: Mutex::default(),
        stopped: CancellationToken::new(),
    };
    // The caller can also leave while no run is under way, as when a job waits in a Grid's queue.
    let (stopped, sink, is_on_grid) = (series.stopped.clone(), call.sink.clone(), profiles.replaces_lost_profiles());
    let interrupt = &Interrupt::on(async move {
        tokio::select! { () = stopped.cancelled() => {}, () = sink.closed(), if is_on_grid => {} }
    });
    let jobs = Jobs { count, profiles: &*profiles, interrupt };
    let cut_short = run_series(&series, &Vec::from_iter(1..=wanted), jobs).await?.cut_short()?;
    let runs = series.runs.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(summed_up(source, runs.into_values().collect(), wanted, cut_short))
}

struct ReplaySeries<'a> {
    call: &'a Call,
    source: &'a str,
    task: String,
    run_options: RunOptions,
    playback: Playback<'a>,
    checks: &'a Checks,
    /// The recording's own final checks, if the replay repeats them.
    recorded: &'a [&'a FinalCheck],
    /// The runs that have ended, by their numbers.
    runs: Mutex<BTreeMap<u32, Replayed>>,
    /// Fires when a run has been cancelled, or the caller has left.
    stopped: CancellationToken,
}

impl Series for ReplaySeries<'_> {
    type Item = u32;

    async fn run(&self, number: &u32, slot: &Slot) -> Result<AfterRun> {
        let request = lifecycle::RunRequest {
            task: self.task.clone(),
            start: RunStart { kind: RunKind::Replay, model: None, source: Some(self.source.into()) },
            actor: Actor::Replay,
            url: Some(lifecycle::BLANK.into()),
            page: None,
            run_options: self.run_options.clone(),
            profile: slot.profile.clone(),
        };
        let run = match Run::begin(self.call, request).await {
            Ok(run) => run,
            Err(error) => return Ok(AfterRun::NotStarted(error)),
        };
        let mut played = ReplayState::default();
        let work = self.playback.play(&run, &mut played);
        let (result, ended) = tokio::join!(run.clone().carry_out(work, self.checks), run.stream_to(self.call));
        if run.is_cancelled() || self.call.sink.is_closed() {
            self.stopped.cancel();
        }
        let after = slot.after_run(SeriesKind::Replay, &result.reason, &result.summary);
        let replayed = judged(run.id.clone(), result, ended.checks, played, self.playback.selection, self.recorded);
        self.runs.lock().unwrap_or_else(PoisonError::into_inner).insert(*number, replayed);
        Ok(after)
    }
}

/// The recording's checks that a replay can repeat, which excludes those that need a model or extracted data.
fn repeated(checks: &[&FinalCheck]) -> Expect {
    let of = |kind: CheckKind| {
        let usable = checks.iter().filter(|check| check.kind == kind && is_whole(&check.expected));
        usable.map(|check| check.expected.clone()).collect()
    };
    Expect {
        expect_url: of(CheckKind::Url),
        expect_title: of(CheckKind::Title),
        expect_text: of(CheckKind::Text),
        expect_element: of(CheckKind::Element),
        ..Expect::default()
    }
}

fn judged(
    session_id: String,
    result: RunResult,
    checks: Vec<FinalCheck>,
    played: ReplayState,
    selection: &SelectedSteps,
    recorded: &[&FinalCheck],
) -> Replayed {
    let was = |check: &FinalCheck| {
        let same = recorded.iter().find(|was| (&was.kind, &was.expected) == (&check.kind, &check.expected));
        same.map_or(Some(true), |was| was.passed)
    };
    let is_only_doubt = |check: &FinalCheck| check.passed.is_none() && check.kind == CheckKind::Lists;
    let turned = checks.iter().find(|check| check.decides && check.passed != was(check) && !is_only_doubt(check));
    let at_the_end = turned.zip(selection.steps.last()).map(|(check, last)| {
        let outcome = check.passed.map_or("could not be made", |passed| if passed { "passed" } else { "failed" });
        Difference::at(
            last,
            format!("Afterwards the {} check {:?} {outcome}. {}", check.kind, check.expected, check.actual),
        )
    });
    // A run that was stopped from outside has not strayed, so the steps that it did are counted too.
    let is_alike = !played.has_strayed && played.steps_done == selection.steps.len() && turned.is_none();
    Replayed {
        session_id,
        reproduced: (result.status != Verdict::Errored).then_some(is_alike),
        result,
        checks,
        steps_done: played.steps_done,
        first_difference: played.differences.into_iter().next().or(at_the_end),
    }
}

/// `runs` must not be empty. `last_obstacle` is why the series ended early, and is ignored if no run is missing.
fn summed_up(source: String, runs: Vec<Replayed>, wanted: u32, last_obstacle: Option<CutShort>) -> ReplayOutput {
    let order = [Verdict::Errored, Verdict::Failed, Verdict::Unverified, Verdict::Passed];
    let worst = order.iter().find_map(|status| runs.iter().find(|run| run.result.status == *status));
    let mut worst = worst.unwrap_or(&runs[0]).clone();
    let astray = runs.iter().find(|run| run.reproduced == Some(false));
    worst.first_difference = astray.and_then(|run| run.first_difference.clone()).or(worst.first_difference);

    let finished = runs.iter().filter(|run| !run.was_ended_from_outside()).count();
    // A series goes on after a lost browser if it can get another, but that run is missing all the same.
    let lost = runs.iter().find(|run| run.was_ended_from_outside());
    let lost = lost.map(|run| CutShort::new(&run.result.reason, &run.result.summary));
    let cut_short = last_obstacle.or(lost).filter(|_| finished < wanted as usize);
    if let Some(CutShort { reason, summary }) = &cut_short
        && matches!(worst.result.status, Verdict::Passed | Verdict::Unverified)
    {
        worst.result.status = Verdict::Errored;
        worst.result.success = false;
        worst.result.reason.clone_from(reason);
        worst.result.summary = format!("Only {finished} of {} could be made: {summary}", count(wanted.into(), "run"));
        worst.reproduced = None;
        worst.checks.clear();
    }
    let is_whole = cut_short.is_none();
    let reproduced: Vec<_> = runs.iter().map(|run| run.reproduced).collect();
    let stability = Stability::of(&reproduced).filter(|_| wanted > 1 && is_whole);
    ReplayOutput { source, worst, runs, runs_requested: wanted, is_whole, cut_short, stability }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn run(status: Verdict, reason: &str) -> Replayed {
        Replayed {
            session_id: "s".into(),
            result: RunResult {
                status,
                reason: reason.into(),
                success: status != Verdict::Errored,
                ..Default::default()
            },
            checks: Vec::new(),
            steps_done: 1,
            reproduced: (status != Verdict::Errored).then_some(true),
            first_difference: None,
        }
    }

    fn outcome(output: &ReplayOutput) -> serde_json::Value {
        let output = json!(output);
        json!(["status", "reason", "success", "is_whole", "stability"].map(|field| &output[field]))
    }

    #[test]
    fn a_series_with_a_run_missing_is_errored_and_has_no_stability() {
        let passed = || run(Verdict::Passed, "checks_passed");
        for (runs, finished) in [
            (vec![passed()], 1),
            (vec![run(Verdict::Unverified, "replay_done")], 1),
            (vec![passed(), passed(), run(Verdict::Errored, "user_stop")], 2),
        ] {
            let output = summed_up("r".into(), runs, 3, Some(CutShort::stopped()));
            assert_eq!(outcome(&output), json!(["errored", "user_stop", false, false, null]));
            let text = output.in_words();
            assert!(
                text.contains(&format!("Cut short after {finished} of 3 runs")) && !text.contains("PASSED"),
                "{text}"
            );
        }
    }

    #[test]
    fn a_stop_after_the_last_verdict_changes_nothing() {
        let runs = vec![run(Verdict::Passed, "checks_passed"); 2];
        let output = summed_up("r".into(), runs, 2, Some(CutShort::stopped()));
        assert_eq!(outcome(&output), json!(["passed", "checks_passed", true, true, "stable"]));
    }
}
