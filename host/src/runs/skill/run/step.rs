//! Performs one step of a skill: by matching first, and then with the help of the user or the agent.

use tabtrace_schema::{
    EndReason,
    drive::Obstacle,
    run::{FinalCheck, Need, RunStep},
};

use super::{conditions::Start, executor::SkillExecutor};
use crate::{
    base::error::{Error, ErrorCode},
    runs::{
        lifecycle::{Ending, now},
        outcome::Check,
        replay::{Judgement, is_untouched},
        result_text::without_refs,
        skill::plan::{Kind, SkillAction, SkillStep},
    },
};

/// Why a step failed.
pub(super) struct StepFailure {
    /// The index of the action that failed, or the number of actions if a check failed.
    pub action: usize,
    /// When the failed action began, or when the check failed.
    pub since: i64,
    pub what: String,
    reason: EndReason,
    /// True if the step may have reached the server despite the failure.
    is_sent: bool,
    checks: Vec<FinalCheck>,
}

enum StepError {
    Failure(StepFailure),
    End(Ending),
}

impl<E: Into<Ending>> From<E> for StepError {
    fn from(ending: E) -> Self {
        Self::End(ending.into())
    }
}

impl SkillExecutor<'_> {
    /// Performs a step, and returns the checks that it passed.
    pub(super) async fn take(&mut self, at: usize, words: &str) -> Result<Vec<FinalCheck>, Ending> {
        let (step, began) = (&self.step_at(at), now().0);
        let mut remarks = Vec::from_iter(self.state.warning.clone().filter(|_| at == 0));
        let mut outcome = self.by_matching(at, None, began, &mut remarks).await;
        if let Err(StepError::Failure(failure)) = &outcome
            && self.user_clears_obstacle(step, failure).await?
        {
            let from = if failure.is_sent { step.actions.len() } else { failure.action };
            let was_sent = failure.is_sent;
            outcome = self.by_matching(at, Some(from), began, &mut remarks).await;
            if let Err(StepError::Failure(failure)) = &mut outcome {
                failure.is_sent |= was_sent;
            }
        }
        let error = outcome.as_ref().err().map(|stop| match stop {
            StepError::Failure(failure) => failure.what.clone(),
            StepError::End(ending) => ending.summary.clone(),
        });
        remarks.retain(|remark: &String| !remark.is_empty());
        self.run.show_next_step(RunStep {
            words: words.into(),
            thought: remarks.join(" "),
            error,
            ..RunStep::default()
        });
        let failure = match outcome {
            Ok(made) => return Ok(made),
            Err(StepError::End(ending)) => return Err(ending),
            Err(StepError::Failure(failure)) => failure,
        };
        let Some(agent) =
            self.agent.filter(|_| !failure.is_sent && !self.is_dry_run && failure.reason != EndReason::PageRefused)
        else {
            return Err(failure.into_ending());
        };
        let repaired = self.repair_with_agent(agent, step, &failure).await?;
        let made = self.judge_after(&self.checks_after(at), at, began).await?;
        if repaired != *step {
            self.state.repaired.get_or_insert_with(|| self.plan.clone()).steps[at] = repaired;
        }
        Ok(made)
    }

    /// Performs a step with no model, starting at the action `from`. Without `from`, a step that is not needed is
    /// skipped.
    async fn by_matching(
        &mut self,
        at: usize,
        from: Option<usize>,
        began: i64,
        remarks: &mut Vec<String>,
    ) -> Result<Vec<FinalCheck>, StepError> {
        let step = &self.step_at(at);
        let start = match from {
            Some(from) => Start::At(from),
            None => self.start_of(step, self.plan.steps.get(at + 1)).await?,
        };
        let first = match start {
            Start::At(first) => first,
            Start::Skipped { why, is_by_condition } => {
                remarks.push(format!("Skipped: {why}."));
                self.skipped_steps.push(at);
                self.has_skipped_write |= is_by_condition && self.is_last_write(at);
                let mut checks = self.checks_after(at);
                checks.retain(|check| !step.checks.contains(check));
                // In a loop, an earlier step for the row has then sent what the outcome asks for.
                let since = if step.repeat.is_some() { self.player.values_since } else { began };
                return self.require_checks(&checks, at, since).await;
            }
        };
        let (mut is_sent, approved_before) = (false, self.run.approved_risky_steps());
        let mut is_all_skipped = first < step.actions.len();
        for (place, action) in step.actions.iter().enumerate().skip(first) {
            if let Some(name) = self.omitted_value_of(action) {
                remarks.push(format!("Skipped: {name} has no value."));
                continue;
            } else if self.user_enters_value(action).await? {
                if step.login {
                    return Ok(Vec::new());
                }
                continue;
            }
            let (since, had_committed) = (now().0, self.state.may_have_committed);
            self.state.may_have_committed |= action.once && !step.login;
            self.state.risky_steps_before = (!had_committed).then(|| self.run.approved_risky_steps());
            let outcome = self.act(action, self.is_last_step(at) && place + 1 == step.actions.len()).await;
            self.state.risky_steps_before = None;
            remarks.push(self.player.remarks());
            is_sent |= (action.once || self.run.approved_risky_steps() > approved_before)
                && !outcome.as_ref().is_err_and(is_untouched)
                && !self.player.has_skipped();
            self.state.may_have_committed = had_committed || (is_sent && !step.login);
            if let Err(error) = outcome {
                let reason = reason_of(&error).ok_or(error.clone())?;
                return Err(StepError::Failure(StepFailure {
                    action: place,
                    since,
                    what: if error.code == ErrorCode::DialogOpen {
                        error.message
                    } else {
                        self.player.with_explanation(without_refs(&error.message)).await
                    },
                    reason,
                    is_sent,
                    checks: Vec::new(),
                }));
            }
            is_all_skipped &= self.player.has_skipped();
            // The next action would wipe out a refusal of this one.
            if place + 1 < step.actions.len() {
                self.require_checks(&[], at, since).await.map_err(|error| error.after_sending(is_sent))?;
            }
        }
        // A step that was skipped has sent nothing, and had no need to.
        let mut checks = self.checks_after(at);
        checks.retain(|check| !(is_all_skipped && matches!(check, Check::Request(_))));
        self.require_checks(&checks, at, began).await.map_err(|error| error.after_sending(is_sent))
    }

    /// Judges the page as it is after the step at this index, which began at the time `began`.
    pub(super) async fn judge_after(
        &mut self,
        wanted: &[Check],
        at: usize,
        began: i64,
    ) -> Result<Vec<FinalCheck>, Ending> {
        self.require_checks(wanted, at, began).await.map_err(StepError::into_ending)
    }

    /// A step that the agent has repaired for one row stays repaired for the next.
    fn step_at(&self, at: usize) -> SkillStep {
        self.state.repaired.as_ref().unwrap_or(self.plan).steps[at].clone()
    }

    async fn require_checks(&mut self, wanted: &[Check], at: usize, began: i64) -> Result<Vec<FinalCheck>, StepError> {
        let Judgement { checks, failure, is_refused } =
            self.player.judge(&wanted.iter().collect::<Vec<_>>(), &self.values, began).await?;
        let Some(what) = failure else { return Ok(checks) };
        let reason = if is_refused { EndReason::PageRefused } else { EndReason::CheckFailed };
        Err(StepError::Failure(StepFailure {
            action: self.plan.steps[at].actions.len(),
            since: now().0,
            what,
            reason,
            is_sent: false,
            checks,
        }))
    }

    /// Hands the page to the user if the action needs a login or a code that was not given. Returns whether it did.
    async fn user_enters_value(&self, action: &SkillAction) -> Result<bool, Ending> {
        let lacking = action.params().into_iter().find(|name| !self.values.has(name, self.player.inputs));
        match lacking.and_then(|name| self.plan.param(&name)) {
            None => return Ok(false),
            Some(param) if param.kind == Kind::Code => {
                self.run.hand_over(Need::Code, "Please enter the code.", EndReason::SecondFactorRequired).await?
            }
            Some(_) => self.run.hand_over(Need::Login, "Please sign in.", EndReason::LoginRequired).await?,
        }
        Ok(true)
    }

    /// Hands the page to the user if a bot check, or a login that the plan lacks, is in the way. Returns whether it
    /// did.
    async fn user_clears_obstacle(&self, step: &SkillStep, failure: &StepFailure) -> Result<bool, Ending> {
        let has_own_secrets =
            self.plan.params.iter().any(|param| param.secret && (step.login || !self.plan.is_for_login(param)));
        let (need, text, reason) = match self.run.probe(Vec::new()).await.ok().and_then(|page| page.obstacle) {
            Some(Obstacle::Wall(vendor)) => (
                Need::Challenge,
                format!("A bot check ({vendor}) is in the way, and only a person may pass it."),
                EndReason::AntibotBlocked(vendor.clone()),
            ),
            Some(Obstacle::Code) if step.login || !has_own_secrets => {
                (Need::Code, "Please enter the code.".into(), EndReason::SecondFactorRequired)
            }
            Some(Obstacle::Login) if !has_own_secrets && !failure.is_sent => {
                (Need::Login, "Please sign in.".into(), EndReason::LoginRequired)
            }
            _ => return Ok(false),
        };
        self.run.hand_over(need, &text, reason).await.map(|()| true)
    }
}

impl StepError {
    fn after_sending(self, is_sent: bool) -> Self {
        match self {
            Self::Failure(failure) => Self::Failure(StepFailure { is_sent, ..failure }),
            end => end,
        }
    }

    fn into_ending(self) -> Ending {
        match self {
            Self::Failure(failure) => failure.into_ending(),
            Self::End(ending) => ending,
        }
    }
}

impl StepFailure {
    fn into_ending(self) -> Ending {
        let warning = if self.is_sent && self.reason != EndReason::PageRefused {
            " The step may have gone through, so it is not tried again."
        } else {
            ""
        };
        Ending { checks: self.checks, ..Ending::gave_up(self.reason, self.what + warning) }
    }
}

/// Returns `None` for an error that the page did not cause, which the agent could not work around either.
fn reason_of(error: &Error) -> Option<EndReason> {
    use ErrorCode::*;
    match error.code {
        TargetNotFound | TargetAmbiguous | TargetNotVisible | TargetCovered | TargetDisabled | TargetNotEditable
        | StaleRef | DialogOpen | PageNotFound => Some(EndReason::PageChanged),
        ValueRejected | Timeout | DownloadFailed => Some(EndReason::StepFailed),
        _ => None,
    }
}
