//! Repeats the steps of a skill's loop for its rows.
//!
//! The rows are fixed before the first is touched, and each is then looked for by its name. So rows may vanish or move
//! while the loop works, and none is done twice. A row that fails does not stop the others.

use tabtrace_schema::{
    EndReason,
    drive::GetUrl,
    run::{CheckKind, FinalCheck},
};

use super::{
    executor::SkillExecutor,
    row_outcome::{self, RowOutcome, RowStatus},
    row_search::WayToList,
};
use crate::{
    base::text::count,
    runs::{
        lifecycle::{Ending, Outcome},
        outcome::{self, Values},
        skill::{
            control_flow::{ROW, ROW_COUNT, Repeat, RowFilter},
            plan::SkillAction,
        },
    },
};

/// After this many rows in a row have failed, the fault is unlikely to lie with the rows.
const MAX_FAILURES_IN_A_ROW: usize = 3;

pub(super) struct LoopState {
    /// What each row adds to the values, in the order of the outcomes.
    rows: Vec<Values>,
    /// The values that all rows share.
    pub shared: Values,
    /// The tabs that were open when the loop began, and the URL of the current one.
    pub tabs: Vec<u32>,
    pub list_url: String,
    pub way_to_list: WayToList,
    /// The rows that had the value of `where` at first, and that the search has not found so since.
    vanished: Vec<usize>,
}

/// Why the work on a row has ended early.
pub(super) enum RowError {
    /// The row has been left alone, with this status and for this reason.
    Untouched(RowStatus, String),
    /// A step has failed, or the run cannot go on.
    Ended(Ending),
}

impl<E: Into<Ending>> From<E> for RowError {
    fn from(ending: E) -> Self {
        Self::Ended(ending.into())
    }
}

/// Whether the next row may fare better.
pub(super) fn is_fault_of_row(ending: &Ending) -> bool {
    use EndReason::*;
    matches!(ending.reason, PageChanged | StepFailed | PageRefused | CheckFailed | RepairUnverified | AgentFailed)
}

impl<'a> SkillExecutor<'a> {
    /// The loop's `where`, and the action that finds a row in the list to which it applies.
    pub(super) fn filter_and_row_action(&self) -> Option<(&'a RowFilter, &'a SkillAction)> {
        Some((self.plan.row_loop.as_ref()?.filter.as_ref()?, self.plan.row_action()?.1))
    }

    /// Returns a check for each row. The run ends here unless rows have been done and none has failed, so that a step
    /// after the loop, such as a checkout, never acts on a part of them.
    pub(super) async fn repeat_for_rows(&mut self) -> Result<Vec<FinalCheck>, Ending> {
        let (outer_data, loop_began) = (std::mem::take(&mut self.data), self.player.values_since);
        let list_url = self.run.command(GetUrl::default()).await?.url;
        let (shared, tabs) = (self.values.clone(), self.player.open_tabs());
        let mut state = LoopState {
            rows: self.gather_rows().await?,
            shared,
            tabs,
            list_url,
            way_to_list: WayToList::AtStart,
            vanished: Vec::new(),
        };
        state.shared.0.retain(|name, _| self.plan.param(name).is_none_or(|param| !param.list));
        let mut stop = self.take_rows(&mut state).await.err();
        if stop.is_none() {
            stop = self.confirm_skipped_rows(&mut state).await.err();
        }
        self.run.set_loop_rows(None);
        (self.values, self.data, self.player.values_since) = (state.shared, outer_data, loop_began);

        let rows = &self.state.rows;
        let (checks, mut summary) = (row_outcome::checks(rows), row_outcome::in_words(rows, self.is_dry_run));
        summary.extend(stop.iter().map(|stop| format!(" {}", stop.summary)));
        let failed = rows.iter().find(|row| row.status.is_failure());
        let reason = failed.map(|row| row.reason.clone().unwrap_or(EndReason::StepFailed));
        match (stop, reason) {
            (Some(stop), _) if stop.outcome == Outcome::Errored => Err(Ending { summary, ..stop }),
            (Some(stop), _) => {
                Err(Ending { summary, checks: checks.into_iter().filter(|_| failed.is_some()).collect(), ..stop })
            }
            (None, _) if self.is_dry_run => Err(Ending::new(Outcome::Done, EndReason::DryRun, summary)),
            (None, Some(reason)) => Err(Ending { checks, ..Ending::gave_up(reason, summary) }),
            _ if rows.iter().all(|row| row.status == RowStatus::Skipped) => {
                Err(Ending { checks, ..Ending::new(Outcome::Done, EndReason::SkillDone, summary) })
            }
            _ => Ok(checks),
        }
    }

    /// Gives each row its first outcome, and returns the values of each.
    async fn gather_rows(&mut self) -> Result<Vec<Values>, Ending> {
        let outcome = |row: &str| RowOutcome { row: row.into(), ..RowOutcome::default() };
        let Some((filter, action)) = self.filter_and_row_action() else {
            let rows = self.values.of_listed_rows(self.plan)?;
            self.state.rows = rows.iter().map(|row| outcome(row.row_name())).collect();
            return Ok(rows);
        };
        self.state.step = self.plan.row_action().map(|(at, _)| at + 1);
        self.player.switch_to_tab(action.tab);
        let untouched =
            |ending: Ending| Ending { summary: format!("No row was touched. {}", ending.summary), ..ending };
        let content = self.read_rows(action, true).await.map_err(untouched)?;
        let content = content
            .ok_or_else(|| Ending::gave_up(EndReason::PageChanged, "The page does not have the list of the rows."))?;
        let (rows, none_in_words) = self.matching_rows(action, filter, &content)?;
        if rows.is_empty() {
            let expected = "every row with the value".into();
            let check = FinalCheck {
                kind: CheckKind::Row,
                expected,
                actual: "There is none.".into(),
                passed: Some(true),
                decides: true,
            };
            let (reason, checks) =
                if self.is_dry_run { (EndReason::DryRun, Vec::new()) } else { (EndReason::SkillDone, vec![check]) };
            self.state.step = None;
            return Err(Ending { checks, ..Ending::new(Outcome::Done, reason, none_in_words) });
        }
        for row in &rows {
            let mut outcome = outcome(&row.name);
            match row.obstacle {
                Some(obstacle) => outcome.end(RowStatus::Failed, Some(EndReason::PageChanged), obstacle),
                None if self.is_dry_run => outcome.status = RowStatus::WouldDo,
                None => {}
            }
            self.state.rows.push(outcome);
        }
        Ok(rows.into_iter().map(|row| Values([(ROW.into(), row.name)].into())).collect())
    }

    fn waiting_rows(&self) -> impl Iterator<Item = (usize, &RowOutcome)> {
        self.state.rows.iter().enumerate().filter(|(_, row)| row.status == RowStatus::NotStarted)
    }

    /// The error says why the loop has stopped with rows left.
    async fn take_rows(&mut self, state: &mut LoopState) -> Result<(), Ending> {
        let (mut failures, has_unsent_input) = (0, self.has_unsent_input);
        while let Some(first) = { self.waiting_rows().next().map(|(at, _)| at) } {
            let left = self.waiting_rows().count();
            let names = row_outcome::listed(self.waiting_rows().map(|(_, row)| row.row.as_str()));
            self.run.set_loop_rows(Some(format!(
                "Your answer holds for every step of this kind in {}: {names}.",
                count(left as u64, "row")
            )));
            self.go_to_list(state).await?;
            (self.has_unsent_input, self.has_skipped_write) = (has_unsent_input, false);

            // The row and those that are selected along with it.
            let mut group = vec![first];
            let had_committed = std::mem::take(&mut self.state.may_have_committed);
            self.state.has_committed_for_earlier_rows |= had_committed;
            self.state.rows[first].status = RowStatus::Interrupted;
            let outcome = self.take_group(state, &mut group).await;
            let may_have_committed = self.state.may_have_committed && !self.run.ended_at_unapproved_step();
            group.iter().for_each(|at| self.state.rows[*at].may_have_committed = may_have_committed);
            match outcome {
                Ok(()) => failures = 0,
                Err(RowError::Untouched(status, why)) => {
                    state.vanished.extend((status == RowStatus::Skipped).then_some(first));
                    self.state.rows[first].end(status, status.is_failure().then_some(EndReason::PageChanged), &why);
                }
                Err(RowError::Ended(ending)) if is_fault_of_row(&ending) => {
                    for row in group {
                        self.state.rows[row].end(RowStatus::Failed, Some(ending.reason.clone()), &ending.summary);
                    }
                    (state.way_to_list, failures) = (WayToList::StartOver, failures + 1);
                    if failures == MAX_FAILURES_IN_A_ROW && self.waiting_rows().next().is_some() {
                        let summary =
                            format!("The loop gave up after {failures} failures in a row. {}", ending.summary);
                        return Err(Ending::gave_up(ending.reason, summary));
                    }
                }
                Err(RowError::Ended(ending)) => return Err(ending),
            }
        }
        Ok(())
    }

    /// A row that the search has missed must not pass for one that has gone, so the whole list is read once more.
    async fn confirm_skipped_rows(&mut self, state: &mut LoopState) -> Result<(), Ending> {
        let skipped = std::mem::take(&mut state.vanished);
        let Some((filter, action)) = self.filter_and_row_action().filter(|_| !skipped.is_empty()) else {
            return Ok(());
        };
        skipped.iter().for_each(|at| self.state.rows[*at].status = RowStatus::Missing);
        self.start_over(state).await?;
        // A list of cards is gone once it is empty.
        let content = self.read_rows(action, true).await?;
        let matching =
            content.map(|content| self.matching_rows(action, filter, &content)).transpose()?.unwrap_or_default().0;
        for row in skipped {
            let outcome = &mut self.state.rows[row];
            if matching.iter().all(|other| other.name != outcome.row) {
                outcome.status = RowStatus::Skipped;
            }
        }
        Ok(())
    }

    fn use_values_of(&mut self, state: &LoopState, row: usize) {
        self.values = state.shared.clone();
        self.values.0.extend(state.rows[row].0.clone());
    }

    /// Does the group's one row. If the loop only selects rows, it adds the others that are on the same page, and acts
    /// on them together.
    async fn take_group(&mut self, state: &mut LoopState, group: &mut Vec<usize>) -> Result<(), RowError> {
        let (first, together) = (group[0], self.plan.steps_repeated(Repeat::EachPage));
        self.use_values_of(state, first);
        let mut checks = match self.take_row(state, first).await {
            // The way back may have led elsewhere than to the list.
            Err(RowError::Untouched(..)) if state.way_to_list == WayToList::StartOver => {
                self.go_to_list(state).await?;
                self.take_row(state, first).await?
            }
            taken => taken?,
        };
        if self.is_dry_run {
            self.state.rows[first].status = RowStatus::WouldDo;
            return Ok(());
        } else if together.is_empty() {
            self.conclude_row(first, &checks);
            state.way_to_list = WayToList::Back;
            return Ok(());
        }
        self.has_unsent_input = true;
        let shown = self.names_on_page().await?;
        for row in self.waiting_rows().map(|(at, _)| at).collect::<Vec<_>>() {
            self.use_values_of(state, row);
            // A name that only resembles one on this page may be exactly that of a row on another.
            if shown.as_ref().is_none_or(|names| names.contains(self.values.row_name())) && self.is_row_shown().await? {
                self.state.rows[row].status = RowStatus::Interrupted;
                group.push(row);
                self.take_steps(self.plan.steps_repeated(Repeat::EachRow)).await?;
            }
        }
        self.use_values_of(state, group[group.len() - 1]);
        self.values.0.insert(ROW_COUNT.into(), group.len().to_string());
        checks = self.take_steps(together.clone()).await?;
        for &row in group.iter() {
            self.use_values_of(state, row);
            match self.judge_after(&self.checks_of_selected_row(), together.end - 1, self.player.values_since).await {
                Ok(own) => self.conclude_row(row, &[&checks[..], &own].concat()),
                Err(ending) if is_fault_of_row(&ending) => {
                    self.state.rows[row].end(RowStatus::Failed, Some(ending.reason), &ending.summary)
                }
                Err(ending) => return Err(ending.into()),
            }
        }
        // An app may keep the rows selected, and would then act on them again along with those of the next page.
        state.way_to_list = WayToList::StartOver;
        Ok(())
    }

    /// Does the steps of one row, and returns its checks. A dry run only goes as far as finding the row.
    async fn take_row(&mut self, state: &mut LoopState, row: usize) -> Result<Vec<FinalCheck>, RowError> {
        let steps = self.plan.steps_repeated(Repeat::EachRow);
        let Some((row_step, _)) = self.plan.row_action() else {
            return Ok(if self.is_dry_run { Vec::new() } else { self.take_steps(steps).await? });
        };
        if self.is_dry_run && self.plan.steps[steps.start..row_step].iter().any(|step| self.may_write_in(step)) {
            return Ok(Vec::new());
        }
        self.take_steps(steps.start..row_step).await?;
        let found = self.find_row(state, row_step > steps.start).await;
        // The steps that led to the row may have left a search or a dialog behind.
        if row_step > steps.start && (self.is_dry_run || found.is_err()) {
            self.use_values_of(state, row);
            self.start_over(state).await?;
        }
        found?;
        Ok(if self.is_dry_run { Vec::new() } else { self.take_steps(row_step..steps.end).await? })
    }

    fn conclude_row(&mut self, row: usize, checks: &[FinalCheck]) {
        let outcome = &mut self.state.rows[row];
        outcome.data.clone_from(&self.data);
        match checks.iter().find(|check| check.passed.is_none()) {
            Some(doubt) => {
                outcome.end(RowStatus::Unverified, Some(EndReason::CheckImpossible), &outcome::in_words(doubt))
            }
            None if self.has_skipped_write && !self.state.may_have_committed => {
                outcome.end(RowStatus::Skipped, None, "The condition of its step did not hold.")
            }
            None if checks.is_empty() => outcome.end(
                RowStatus::Unverified,
                Some(EndReason::SkillDone),
                "Its steps were done, and it has no check.",
            ),
            None => outcome.status = RowStatus::Passed,
        }
    }
}
