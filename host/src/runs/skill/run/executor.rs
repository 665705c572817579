//! Runs a skill's steps in their order. `step.rs` performs one of them, and `row_loop.rs` repeats those of a loop.

use std::{ops::Range, sync::Arc};

use serde_json::{Map, Value, json};
use tabtrace_schema::{
    EndReason,
    drive::{self, PageOptions, Saved},
    run::{CheckKind, FinalCheck},
};

use super::{
    row_outcome::{self, RowOutcome, RowStatus},
    written::{StepStart, Written},
};
use crate::{
    base::text::{clipped, count},
    runs::{
        agent::Agent,
        lifecycle::{Ending, Outcome, Run, StepAuthority, now},
        outcome::{self, Check, Values},
        replay::{Player, SHORT_WAIT_MS, dry_run_ending},
        skill::{
            control_flow::ROW,
            folder::Skill,
            plan::{SkillAction, SkillPlan, SkillStep, Verb, WHOLE_PAGE},
        },
        template,
    },
};

const MAX_READ_CHARS: usize = 4000;

/// The progress of a skill's run, which is still needed if the run is stopped midway.
#[derive(Default)]
pub struct SkillRunState {
    /// The number of the step in progress, or of the step at which the run stopped.
    pub step: Option<usize>,
    /// True if a step may have changed something on the server, other than by signing in.
    pub may_have_committed: bool,
    /// The same for the earlier rows of a loop, which judges each row by `may_have_committed` alone.
    pub(super) has_committed_for_earlier_rows: bool,
    /// The writes in the run's own traffic.
    pub written: Vec<Written>,
    /// Set if the skill's last run failed after it had written something.
    pub warning: Option<String>,
    pub starts: Vec<StepStart>,
    pub files: Vec<Saved>,
    /// The rows of the skill's loop, in the order in which they were named or listed.
    pub rows: Vec<RowOutcome>,
    /// The plan with the agent's repairs.
    pub repaired: Option<SkillPlan>,
    /// The run's count of approved risky steps before the current action. Set only while nothing earlier may have
    /// committed.
    pub(super) risky_steps_before: Option<u32>,
}

impl SkillRunState {
    /// Clears `may_have_committed` if the run ended while its first such action waited for approval, since the page
    /// never got that action. Sets it if the run's traffic has a write.
    pub fn settle(mut self, run: &Run) -> Self {
        self.may_have_committed &=
            !(run.ended_at_unapproved_step() && self.risky_steps_before == Some(run.approved_risky_steps()));
        for row in self.rows.iter_mut().filter(|row| row.status == RowStatus::Interrupted) {
            row.may_have_committed = self.may_have_committed;
            row.status = if row.may_have_committed { row.status } else { RowStatus::NotStarted };
        }
        self.may_have_committed |= self.has_committed_for_earlier_rows || !self.written.is_empty();
        self
    }
}

pub struct SkillExecutor<'a> {
    pub run: &'a Arc<Run>,
    pub skill: &'a Skill,
    pub plan: &'a SkillPlan,
    pub player: Player<'a>,
    pub values: Values,
    pub agent: Option<&'a Agent>,
    pub is_approved: bool,
    pub timeout_ms: u64,
    pub is_dry_run: bool,
    /// The texts and tables that have been read, by name. In a loop, only those of the current row.
    pub data: Map<String, Value>,
    /// The page holds a selection or a value that turning to another page of its list would lose.
    pub has_unsent_input: bool,
    /// A condition has kept the last write from being made, so there is no outcome to check. In a loop, for the current row.
    pub has_skipped_write: bool,
    /// The indices of the steps that were skipped. In a loop, for the current row.
    pub skipped_steps: Vec<usize>,
    pub state: &'a mut SkillRunState,
}

impl SkillExecutor<'_> {
    pub async fn perform(&mut self) -> Ending {
        self.act_as_plan();
        let checks = match self.take_all().await {
            Ok(checks) => checks,
            Err(ending) => return Ending { data: self.data_of_rows().map(|rows| json!({ "rows": rows })), ..ending },
        };
        self.state.step = None;
        if self.is_dry_run {
            return self.dry_run_ending(self.plan.steps.len());
        }
        let helped = if self.state.repaired.is_some() { ", with the agent's help" } else { "" };
        let doubt = checks.iter().find(|check| check.passed.is_none() && check.kind != CheckKind::Row);
        let doubt = doubt.map(|check| format!(" {}", outcome::in_words(check))).unwrap_or_default();
        let summary = match self.plan.row_loop {
            Some(_) => row_outcome::in_words(&self.state.rows, self.is_dry_run),
            None => format!("Did {}{helped}.", count(self.plan.steps.len() as u64, "step")),
        };
        Ending { data: self.data().await, checks, ..Ending::new(Outcome::Done, EndReason::SkillDone, summary + &doubt) }
    }

    /// Returns the checks of the outcome.
    async fn take_all(&mut self) -> Result<Vec<FinalCheck>, Ending> {
        self.player.ignore_open_pages().await?;
        let repeated = self.plan.loop_steps();
        let checks = self.take_steps(0..repeated.start).await?;
        if repeated.is_empty() {
            return Ok(checks);
        }
        let mut checks = self.repeat_for_rows().await?;
        let with_rows = |ending: Ending, rows: &[RowOutcome]| Ending {
            summary: format!("{} {}", row_outcome::in_words(rows, false), ending.summary),
            ..ending
        };
        self.has_skipped_write = false;
        let later = self.take_steps(repeated.end..self.plan.steps.len()).await;
        let later = later.map_err(|ending| with_rows(ending, &self.state.rows))?;
        // The rows' checks say nothing about what comes after them.
        if later.is_empty() && self.plan.steps[repeated.end..].iter().any(|step| self.may_write_in(step)) {
            let (expected, actual) =
                ("the steps after the loop".into(), "The steps after the loop have no check.".into());
            checks.push(FinalCheck { kind: CheckKind::Request, expected, actual, passed: None, decides: true });
        }
        checks.extend(later);
        Ok(checks)
    }

    /// Performs the steps with these indices, and returns the checks that the last one passed.
    pub(super) async fn take_steps(&mut self, steps: Range<usize>) -> Result<Vec<FinalCheck>, Ending> {
        let (mut checks, files_before) = (Vec::new(), self.state.files.len());
        for at in steps.clone() {
            let step = &self.plan.steps[at];
            self.run.checkpoint().await;
            self.state.step = Some(at + 1);
            if self.is_dry_run && self.may_write_in(step) {
                return Err(self.dry_run_ending(at));
            }
            let words = self.words_of(step);
            let counts = at > 0 && !step.login;
            self.state.starts.push(StepStart { number: at + 1, ts: now().0, words: words.clone(), counts });
            checks = self.take(at, &words).await.map_err(|ending| Ending {
                summary: format!("Stopped at step {} ({words}). {}", at + 1, ending.summary),
                ..ending
            })?;
        }
        let last_action = self.plan.steps[steps].last().and_then(|step| step.actions.last());
        let proof = |kind, expected: &str, actual| FinalCheck {
            kind,
            expected: expected.into(),
            actual,
            passed: Some(true),
            decides: true,
        };
        checks.extend(last_action.and_then(|last| match last.verb {
            Verb::Download => {
                Some(proof(CheckKind::Download, "a file", self.state.files[files_before..].last()?.filename.clone()))
            }
            Verb::Table => {
                let rows = self.data.get(last.into.as_ref()?)?.as_array()?;
                Some(proof(CheckKind::Data, "the list", format!("It has {}.", count(rows.len() as u64, "row"))))
            }
            _ => None,
        }));
        Ok(checks)
    }

    pub(super) fn may_write_in(&self, step: &SkillStep) -> bool {
        !step.login && step.actions.iter().any(|action| self.may_write(action))
    }

    /// A plan of the first format does not say which lists and boxes save their own value.
    fn may_write(&self, action: &SkillAction) -> bool {
        let may_save = self.plan.format == 1 && matches!(action.verb, Verb::Select | Verb::Check | Verb::Uncheck);
        action.once || action.saves || may_save || action.likely_risk().is_some()
    }

    /// The step's intent with this run's values. A secret is called by its name.
    fn words_of(&self, step: &SkillStep) -> String {
        let value_of = |name: &str| {
            Some(self.values.0.get(name).map_or(format!("the {}", name.replace('_', " ")), |value| clipped(value, 80)))
        };
        clipped(&template::fill(&step.intent, value_of), 200)
    }

    pub(super) fn dry_run_ending(&self, done: usize) -> Ending {
        let left: Vec<_> = self.plan.steps[done..].iter().map(|step| self.words_of(step)).collect();
        let checks = self.plan.steps.get(done).into_iter().flat_map(|_| self.checks_after(done));
        let request = checks.into_iter().find(|check| matches!(check, Check::Request(_)));
        dry_run_ending(done, &left, request.map(|check| self.values.fill(check.parts().1)).as_deref())
    }

    pub(super) fn act_as_plan(&self) {
        self.run.set_step_authority(if self.is_approved { StepAuthority::ApprovedPlan } else { StepAuthority::Plan });
    }

    /// What has been read for the rows of the loop, each with its name.
    fn data_of_rows(&self) -> Option<Value> {
        let rows = self.state.rows.iter().filter(|row| !row.data.is_empty());
        let named = |row: &RowOutcome| [(ROW.to_owned(), json!(row.row))].into_iter().chain(row.data.clone()).collect();
        Some(rows.map(|row| Value::Object(named(row))).collect::<Vec<_>>())
            .filter(|rows| !rows.is_empty())
            .map(Value::Array)
    }

    /// Reads the texts that the skill returns. A missing text is null.
    async fn data(&mut self) -> Option<Value> {
        let mut data = std::mem::take(&mut self.data);
        for (name, selector) in &self.plan.reads {
            let is_page = selector == WHOLE_PAGE;
            let selector = if is_page { "main, [role=main]".into() } else { self.values.fill(selector) };
            let is_shown = self.run.probe(vec![selector.clone()]).await.is_ok_and(|page| page.shown == [Some(true)]);
            let on = PageOptions { timeout: Some(SHORT_WAIT_MS), ..PageOptions::default() };
            let text = drive::Text { selector: is_shown.then_some(selector), on, ..drive::Text::default() };
            let read = if is_shown || is_page { self.player.command(text).await.ok() } else { None };
            data.insert(
                name.clone(),
                read.map(|read| read.text.trim().chars().take(MAX_READ_CHARS).collect::<String>()).into(),
            );
        }
        data.extend(self.data_of_rows().map(|rows| ("rows".into(), rows)));
        if !self.state.files.is_empty() {
            data.insert("files".into(), self.state.files.iter().map(|file| file.path.as_str()).collect());
        }
        (!data.is_empty()).then_some(data.into())
    }
}
