//! A skill from its first step to its outcome: each step by matching, then by the person or the agent, or not at all.

use std::{sync::Arc, time::Duration};

use serde_json::{Map, Value};
use tabtrace_schema::{
    EndReason,
    drive::{self, Obstacle, On, Saved},
    run::{CheckKind, FinalCheck, Need, RunStep},
};

use super::{
    actions::{GLANCE_MS, is_untouched},
    checks,
    values::Values,
};
use crate::{
    base::{
        error::{Error, ErrorCode},
        text::{clipped, count},
    },
    runs::{
        agent::Agent,
        lifecycle::{Ending, Outcome, Run, Turn, now},
        replay::Player,
        skill::{
            folder::Skill,
            plan::{Action, Kind, Plan, Step, Verb, WHOLE_PAGE},
        },
    },
};

const MAX_READ_CHARS: usize = 4000;

/// What is known of a run, however it ends.
#[derive(Default)]
pub struct Trail {
    /// The number of the step that it has not got past.
    pub step: Option<usize>,
    /// A step may have changed something on the server, other than by signing in.
    pub may_have_committed: bool,
    pub files: Vec<Saved>,
    /// The plan with the agent's repairs.
    pub mended: Option<Plan>,
    /// While the first such step is under way, the run's count of approved deeds before it.
    deeds_before: Option<u32>,
}

impl Trail {
    /// A run that ends for lack of an approval is dropped in the middle of a step that the page never got.
    pub fn settle(mut self, run: &Run) -> Self {
        self.may_have_committed &= !(run.is_held_at_deed() && self.deeds_before == Some(run.deeds()));
        self
    }
}

pub struct Performer<'a> {
    pub run: &'a Arc<Run>,
    pub skill: &'a Skill,
    pub plan: &'a Plan,
    pub player: Player<'a>,
    pub values: Values,
    pub agent: Option<&'a Agent>,
    pub is_approved: bool,
    pub patience_ms: u64,
    pub refusals: u32,
    pub trail: &'a mut Trail,
}

/// Why a step is not done.
pub(super) struct Trouble {
    /// The place of the action that failed, or past the last for a check.
    pub action: usize,
    /// When that began.
    pub since: i64,
    pub what: String,
    reason: EndReason,
    /// The step may have gone through all the same.
    is_sent: bool,
    checks: Vec<FinalCheck>,
}

enum Stop {
    Trouble(Trouble),
    End(Ending),
}

impl<E: Into<Ending>> From<E> for Stop {
    fn from(ending: E) -> Self {
        Self::End(ending.into())
    }
}

impl Performer<'_> {
    pub async fn perform(&mut self) -> Ending {
        self.take_turn();
        if let Err(error) = self.player.overlook_open_pages().await {
            return error.into();
        }
        let mut checks = Vec::new();
        for (at, step) in self.plan.steps.iter().enumerate() {
            self.run.checkpoint().await;
            self.trail.step = Some(at + 1);
            let words = clipped(&self.values.fill(&step.intent), 200);
            match self.take(at, &words).await {
                Ok(made) => checks = made,
                Err(ending) => {
                    return Ending {
                        summary: format!("Stopped at step {} ({words}). {}", at + 1, ending.summary),
                        ..ending
                    };
                }
            }
        }
        self.trail.step = None;
        let ends_in_file =
            self.plan.steps.last().and_then(|step| step.actions.last()).is_some_and(|last| last.verb == Verb::Download);
        checks.extend(self.trail.files.last().filter(|_| ends_in_file).map(|file| FinalCheck {
            kind: CheckKind::Download,
            expected: "a file".into(),
            actual: file.filename.clone(),
            passed: Some(true),
            decides: true,
        }));
        let helped = if self.trail.mended.is_some() { ", with the agent's help" } else { "" };
        let summary = format!("Did {}{helped}.", count(self.plan.steps.len() as u64, "step"));
        Ending { data: self.data().await, checks, ..Ending::new(Outcome::Done, EndReason::SkillDone, summary) }
    }

    pub(super) fn take_turn(&self) {
        self.run.set_turn(if self.is_approved { Turn::Approved } else { Turn::Own });
    }

    /// Gives the checks that it has passed.
    async fn take(&mut self, at: usize, words: &str) -> Result<Vec<FinalCheck>, Ending> {
        let (step, began, mut remarks) = (&self.plan.steps[at], now().0, Vec::new());
        let mut outcome = self.by_matching(at, None, began, &mut remarks).await;
        if let Err(Stop::Trouble(trouble)) = &outcome
            && self.person_clears_way(step, trouble).await?
        {
            let from = if trouble.is_sent { step.actions.len() } else { trouble.action };
            let was_sent = trouble.is_sent;
            outcome = self.by_matching(at, Some(from), began, &mut remarks).await;
            if let Err(Stop::Trouble(trouble)) = &mut outcome {
                trouble.is_sent |= was_sent;
            }
        }
        let error = outcome.as_ref().err().map(|stop| match stop {
            Stop::Trouble(trouble) => trouble.what.clone(),
            Stop::End(ending) => ending.summary.clone(),
        });
        remarks.retain(|remark: &String| !remark.is_empty());
        self.run.show_step(RunStep { words: words.into(), thought: remarks.join(" "), error, ..RunStep::default() });
        let trouble = match outcome {
            Ok(made) => return Ok(made),
            Err(Stop::End(ending)) => return Err(ending),
            Err(Stop::Trouble(trouble)) => trouble,
        };
        let Some(agent) = self.agent.filter(|_| !trouble.is_sent) else { return Err(trouble.into_ending()) };
        let mended = self.have_repaired(agent, step, &trouble).await?;
        let made = self.check(at, began).await.map_err(Trouble::into_ending)?;
        if mended != *step {
            self.trail.mended.get_or_insert_with(|| self.plan.clone()).steps[at] = mended;
        }
        Ok(made)
    }

    /// `from` is the action to go on with. With none, a step that is not needed is skipped.
    async fn by_matching(
        &mut self,
        at: usize,
        from: Option<usize>,
        began: i64,
        remarks: &mut Vec<String>,
    ) -> Result<Vec<FinalCheck>, Stop> {
        let step = &self.plan.steps[at];
        let first = match from {
            None if step.login => self.login_begins_at(step, self.plan.steps.get(at + 1)).await?,
            None if step.optional => self.is_there(&step.actions[0], 3 * GLANCE_MS).await?.then_some(0),
            from => from.or(Some(0)),
        };
        let Some(first) = first else {
            remarks.push(
                if step.login { "Skipped: it is signed in." } else { "Skipped: the page does not offer it." }.into(),
            );
            let outcome: Vec<_> = self.plan.checks.iter().filter(|_| at + 1 == self.plan.steps.len()).collect();
            return self.hold(&outcome, at, began).await.map_err(Stop::Trouble);
        };
        let (mut is_sent, deeds) = (false, self.run.deeds());
        for (place, action) in step.actions.iter().enumerate().skip(first) {
            if self.person_enters(action).await? {
                if step.login {
                    return Ok(Vec::new());
                }
                continue;
            }
            let (since, had_committed) = (now().0, self.trail.may_have_committed);
            self.trail.may_have_committed |= action.once && !step.login;
            self.trail.deeds_before = (!had_committed).then(|| self.run.deeds());
            let outcome = self.act(action).await;
            self.trail.deeds_before = None;
            remarks.push(self.player.remarks());
            is_sent |= (action.once || self.run.deeds() > deeds) && !outcome.as_ref().is_err_and(is_untouched);
            self.trail.may_have_committed = had_committed || (is_sent && !step.login);
            if let Err(error) = outcome {
                let reason = reason_of(&error).ok_or(error.clone())?;
                return Err(Stop::Trouble(Trouble {
                    action: place,
                    since,
                    what: error.message,
                    reason,
                    is_sent,
                    checks: Vec::new(),
                }));
            }
        }
        self.check(at, began).await.map_err(|trouble| Stop::Trouble(Trouble { is_sent, ..trouble }))
    }

    async fn check(&self, at: usize, began: i64) -> Result<Vec<FinalCheck>, Trouble> {
        let outcome = self.plan.checks.iter().filter(|_| at + 1 == self.plan.steps.len());
        self.hold(&self.plan.steps[at].checks.iter().chain(outcome).collect::<Vec<_>>(), at, began).await
    }

    async fn hold(
        &self,
        wanted: &[&crate::runs::skill::plan::Check],
        at: usize,
        began: i64,
    ) -> Result<Vec<FinalCheck>, Trouble> {
        let checks = checks::made(self.run, wanted, &self.values, began, Duration::from_millis(self.patience_ms)).await;
        let Some(failed) = checks.iter().find(|check| check.passed != Some(true)) else { return Ok(checks) };
        let what = format!("The {} check {:?} failed. {}", failed.kind, failed.expected, failed.actual);
        Err(Trouble {
            action: self.plan.steps[at].actions.len(),
            since: now().0,
            what,
            reason: EndReason::CheckFailed,
            is_sent: false,
            checks,
        })
    }

    /// Whether the action needs a login or a code that was not given, and the person has dealt with it.
    async fn person_enters(&self, action: &Action) -> Result<bool, Ending> {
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

    /// Whether a bot check, or a login that the plan does not have, was in the way and is no more.
    async fn person_clears_way(&self, step: &Step, trouble: &Trouble) -> Result<bool, Ending> {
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
            Some(Obstacle::Login) if !has_own_secrets && !trouble.is_sent => {
                (Need::Login, "Please sign in.".into(), EndReason::LoginRequired)
            }
            _ => return Ok(false),
        };
        self.run.hand_over(need, &text, reason).await.map(|()| true)
    }

    /// A text that is not there is null.
    async fn data(&mut self) -> Option<Value> {
        let mut data = Map::new();
        for (name, selector) in &self.plan.reads {
            let is_page = selector == WHOLE_PAGE;
            let selector = if is_page { "main, [role=main]".into() } else { self.values.fill(selector) };
            let is_shown = self.run.probe(vec![selector.clone()]).await.is_ok_and(|page| page.shown == [Some(true)]);
            let on = On { timeout: Some(GLANCE_MS), ..On::default() };
            let text = drive::Text { selector: is_shown.then_some(selector), offset: None, on };
            let read = if is_shown || is_page { self.player.command(text).await.ok() } else { None };
            data.insert(
                name.clone(),
                read.map(|read| read.text.trim().chars().take(MAX_READ_CHARS).collect::<String>()).into(),
            );
        }
        if !self.trail.files.is_empty() {
            data.insert("files".into(), self.trail.files.iter().map(|file| file.path.as_str()).collect());
        }
        (!data.is_empty()).then_some(data.into())
    }
}

impl Trouble {
    fn into_ending(self) -> Ending {
        let warning = if self.is_sent { " The step may have gone through, so it is not tried again." } else { "" };
        Ending { checks: self.checks, ..Ending::gave_up(self.reason, self.what + warning) }
    }
}

/// None for what is no fault of the page's, and so nothing that the agent could get around.
fn reason_of(error: &Error) -> Option<EndReason> {
    use ErrorCode::*;
    match error.code {
        TargetNotFound | TargetAmbiguous | TargetNotVisible | TargetCovered | TargetDisabled | TargetNotEditable
        | StaleRef | DialogOpen | PageNotFound => Some(EndReason::PageChanged),
        ValueRejected | Timeout | DownloadFailed => Some(EndReason::StepFailed),
        _ => None,
    }
}
