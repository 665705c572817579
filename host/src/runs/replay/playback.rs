//! Takes one replay through its steps, to its verdict.

use std::{ops::ControlFlow, sync::Arc};

use serde_json::json;
use tabtrace_schema::{
    EndReason, Event,
    run::{FinalCheck, RunStep},
};
use tokio::time::{Instant, sleep};

use super::{
    Difference, SelectedSteps,
    compare::is_same_error,
    inputs::Inputs,
    judging::{Judgement, UsualMessages},
    player::{POLL_INTERVAL, Player, ReplayState, StepRules},
    recorded_outcome,
    repeat_options::dry_run_ending,
    step_end::EFFECT_WAIT,
};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        text::count,
    },
    runs::{
        lifecycle::{self, Ending, Run, now},
        outcome::{Check, Values},
        result_text::without_refs,
    },
    traces::plan::{Gesture, Necessity, ReplayAction, ReplayPlan, ReplayStep},
};

/// What the runs of one `replay` share.
pub struct Playback<'a> {
    pub plan: &'a ReplayPlan,
    pub selection: &'a SelectedSteps<'a>,
    pub inputs: &'a Inputs,
    pub timeout: Option<u64>,
    pub is_dry_run: bool,
}

impl Playback<'_> {
    pub async fn play(&self, run: &Arc<Run>, played: &mut ReplayState) -> Ending {
        let SelectedSteps { steps, is_partial, ends_in_failure } = self.selection;
        let mut player = Player::new(run, self.inputs, steps.first().map_or(0, |first| first.tab), played);
        player.timeout = self.timeout;
        player.usual_messages =
            UsualMessages::new(&self.plan.usual_messages, &Values::default(), self.plan.has_evidence);
        let mut checks = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            if self.is_dry_run && may_write(step) {
                let left: Vec<_> = steps[at..].iter().map(|step| step.words.clone()).collect();
                return dry_run_ending(
                    at,
                    &left,
                    recorded_outcome::of_step(step).as_ref().map(|check| check.parts().1),
                );
            }
            run.checkpoint().await;
            let (began, is_last) = (now().0, at + 1 == steps.len());
            let is_to_fail = *ends_in_failure && is_last;
            let mut wanted = Vec::from_iter(recorded_outcome::of_step(step).filter(|_| !is_to_fail));
            if is_last && !is_partial {
                wanted.extend(recorded_outcome::at_end(self.plan, steps));
            }
            let outcome = player.take(step, &wanted, is_last, is_to_fail).await;
            let error = match &outcome {
                Ok(judgement) => judgement.failure.clone(),
                Err(error) => Some(without_refs(&error.message)),
            };
            let (number, words) = (step.number as u32, step.words.clone());
            run.show_step(RunStep { number, words, thought: player.remarks(), error, ..RunStep::default() });
            player.switch_to_last_open_page();
            match outcome {
                outcome if is_to_fail => return player.judge_failure(step, outcome.map(drop), began).await,
                Err(error) => return player.stop(step, error).await,
                Ok(Judgement { checks, failure: Some(what), is_refused }) => {
                    let reason = if is_refused { EndReason::PageRefused } else { EndReason::CheckFailed };
                    return Ending { checks, ..player.give_up(step, reason, what) };
                }
                Ok(judgement) => checks.extend(judgement.checks),
            }
            player.played.steps_done += 1;
        }
        self.ending(player.played, checks)
    }

    fn ending(&self, played: &ReplayState, mut checks: Vec<FinalCheck>) -> Ending {
        let steps = self.selection.steps.len();
        if self.is_dry_run {
            return dry_run_ending(steps, &[], None);
        }
        let done = count(steps as u64, "step");
        let summary = match played.differences.first() {
            Some(Difference { step, what, .. }) => {
                format!("Did {done}. The first difference is at step {step}. {what}")
            }
            None if self.selection.is_partial => {
                format!("Did {done}, and left the page open. The recording shows no failure there.")
            }
            None => format!("Did {done}."),
        };
        // What was sent does not show that the chore was done, if the replay stopped short or went another way.
        if self.selection.is_partial || played.has_strayed {
            checks.clear();
        }
        Ending { checks, ..Ending::new(lifecycle::Outcome::Done, EndReason::ReplayDone, summary) }
    }
}

fn may_write(step: &ReplayStep) -> bool {
    step.risk.is_some() || step.effects.posts_form || step.writes().next().is_some()
}

impl Player<'_> {
    async fn take(
        &mut self,
        step: &ReplayStep,
        wanted: &[Check],
        is_last: bool,
        is_to_fail: bool,
    ) -> Result<Judgement> {
        let began = now().0;
        // What one row reveals reads the same as what another does, so only its own click can be trusted to.
        let is_click = matches!(&step.act, ReplayAction::On(target, Gesture::Click { .. }) if target.row.is_none());
        let sends = may_write(step) || step.effects.submits;
        let rules = StepRules {
            may_be_refused: (sends || is_last) && !is_to_fail && matches!(step.act, ReplayAction::On(..)),
            writes: !is_to_fail && step.writes().any(|write| write.status.is_some_and(|status| status < 400)),
            is_repeatable: is_click
                && !sends
                && !is_last
                && step.effects.arrival.is_none()
                && step.effects.expected.closes.is_none(),
        };
        self.begin(step, rules).await?;
        match (step.necessity, &step.act) {
            // The next step hovers by itself.
            (Necessity::Unneeded, _) | (Necessity::Means, ReplayAction::On(_, Gesture::Hover(_))) => {}
            _ if is_to_fail => self.perform(&step.act).await?,
            _ => self.reach_and_perform(step).await?,
        }
        self.finish(step).await?;
        // A step that was skipped has sent nothing, and had no need to.
        let is_due = |check: &&Check| !(self.has_skipped() && matches!(check, Check::Request(_)));
        self.judge(&wanted.iter().filter(is_due).collect::<Vec<_>>(), &Values::default(), began).await
    }

    fn give_up(&mut self, step: &ReplayStep, reason: EndReason, what: String) -> Ending {
        let summary = format!("Stopped at step {} ({}). {what}", step.number, step.words);
        self.played.has_strayed = true;
        self.played.differences.push(Difference::at(step, what));
        Ending::gave_up(reason, summary)
    }

    async fn stop(&mut self, step: &ReplayStep, error: Error) -> Ending {
        use ErrorCode::*;
        let (what, reason) = (
            without_refs(&error.message),
            match error.code {
                TargetNotFound | TargetAmbiguous | TargetNotVisible | TargetCovered | TargetDisabled
                | TargetNotEditable | StaleRef | PageNotFound | DialogOpen => EndReason::PageChanged,
                ValueRejected | Timeout => EndReason::StepFailed,
                NotGranted => EndReason::ApprovalDenied,
                _ => {
                    let message = self.give_up(step, EndReason::StepFailed, error.message.clone()).summary;
                    return Error { message, ..error }.into();
                }
            },
        );
        let what = if matches!(error.code, DialogOpen | NotGranted) { what } else { self.with_explanation(what).await };
        self.give_up(step, reason, what)
    }

    /// Decides whether the step that failed in the recording has failed again in the same way.
    async fn judge_failure(&mut self, step: &ReplayStep, outcome: Result<()>, began: i64) -> Ending {
        let again = match (outcome, &step.effects.error_code) {
            (Err(error), Some(code)) if json!(error.code) == *code => Some(error.message),
            (Err(error), _) => return self.stop(step, error).await,
            (Ok(()), Some(_)) => None,
            (Ok(()), None) => self.recurring_error(step, began).await,
        };
        self.played.steps_done += 1;
        let which = format!("The failure at step {} ({})", step.number, step.words);
        if let Some(error) = again {
            return Ending::gave_up(EndReason::FailureReproduced, format!("{which} is reproduced. {error}"));
        }
        let was = step.effects.error_code.as_ref().or(step.effects.errors.first()).cloned().unwrap_or_default();
        self.played.has_strayed = true;
        self.differ(step, format!("It went through, where the recording has: {was}"));
        Ending::new(lifecycle::Outcome::Done, EndReason::FailureNotReproduced, format!("{which} is not reproduced."))
    }

    async fn recurring_error(&self, step: &ReplayStep, began: i64) -> Option<String> {
        let (mut errors, deadline) = (self.current.changes.errors.clone(), Instant::now() + EFFECT_WAIT);
        let began = self.run.browser_clock.to_trace_time(began).0;
        loop {
            let found =
                errors.drain(..).find(|error| step.effects.errors.iter().any(|known| is_same_error(known, error)));
            if found.is_some() || Instant::now() >= deadline {
                return found;
            }
            sleep(4 * POLL_INTERVAL).await;
            let visit = |_, line: &str| {
                errors.extend(serde_json::from_str(line).ok().filter(Event::is_error).map(|event| event.in_words()));
                ControlFlow::Continue(())
            };
            self.run.daemon.store.with(|store| store.scan(&self.run.id, Some((began, 0)), visit)).await.ok();
        }
    }
}
