//! Repeats the steps of a skill's loop for its rows.
//!
//! The rows are fixed before the first is touched, and each is then looked for by its name. So rows may vanish or move
//! while the loop works, and none is done twice. A row that fails does not stop the others.

use serde_json::Map;
use tabtrace_schema::{
    EndReason,
    drive::{GetUrl, Navigate, PageOptions},
    run::{CheckKind, FinalCheck},
};

use super::{
    executor::SkillExecutor,
    row_outcome::{self, RowOutcome, RowStatus},
};
use crate::{
    base::{error::ErrorCode, text::count},
    runs::{
        lifecycle::{Ending, Outcome},
        outcome::{self, Values},
        replay::is_untouched,
        skill::{
            control_flow::{ROW, ROW_COUNT, Repeat, RowFilter},
            plan::SkillAction,
        },
    },
};

/// After this many rows in a row have failed, the fault is unlikely to lie with the rows.
const MAX_FAILURES_IN_A_ROW: usize = 3;

/// How the loop gets to the list for its next row.
#[derive(Clone, Copy, PartialEq)]
enum WayToList {
    /// The page shows the list as the steps before the loop left it.
    AtStart,
    /// Nothing but searching the list has happened since a row was done.
    InList,
    /// By the steps that lead back from a row that was done.
    Back,
    /// By starting over, since the page may be in any state.
    StartOver,
}

struct LoopState {
    /// What each row adds to the values, in the order of the outcomes.
    rows: Vec<Values>,
    /// The values that all rows share.
    shared: Values,
    /// The tabs that were open when the loop began, and the URL of the current one.
    tabs: Vec<u32>,
    list_url: String,
    way_to_list: WayToList,
}

/// Why the work on a row has ended early.
enum RowError {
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
fn is_fault_of_row(ending: &Ending) -> bool {
    use EndReason::*;
    matches!(ending.reason, PageChanged | StepFailed | PageRefused | CheckFailed | RepairUnverified | AgentFailed)
}

impl<'a> SkillExecutor<'a> {
    /// The loop's `where`, and the action that finds a row in the list to which it applies.
    fn filter_and_row_action(&self) -> Option<(&'a RowFilter, &'a SkillAction)> {
        Some((self.plan.row_loop.as_ref()?.filter.as_ref()?, self.plan.row_action()?.1))
    }

    /// Returns a check for each row. The run ends here unless rows have been done and none has failed, so that a step
    /// after the loop, such as a checkout, never acts on a part of them.
    pub(super) async fn repeat_for_rows(&mut self) -> Result<Vec<FinalCheck>, Ending> {
        let (outer_data, loop_began) = (std::mem::take(&mut self.data), self.player.values_since);
        let list_url = self.run.command(GetUrl::default()).await?.url;
        let (shared, tabs) = (self.values.clone(), self.player.open_tabs());
        let mut state =
            LoopState { rows: self.gather_rows().await?, shared, tabs, list_url, way_to_list: WayToList::AtStart };
        state.shared.0.retain(|name, _| self.plan.param(name).is_none_or(|param| !param.list));
        let mut stop = self.take_rows(&mut state).await.err();
        if stop.is_none() {
            stop = self.confirm_skipped_rows(&mut state).await.err();
        }
        self.run.set_loop_rows(None);
        (self.values, self.data, self.player.values_since) = (state.shared, outer_data, loop_began);

        let rows = &self.state.rows;
        let (checks, mut summary) = (row_outcome::checks(rows), row_outcome::in_words(rows));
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
        let (rows, none_in_words) = self.matching_rows(action, filter, true).await?;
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
        let mut failures = 0;
        while let Some(first) = { self.waiting_rows().next().map(|(at, _)| at) } {
            let left = self.waiting_rows().count();
            let names = row_outcome::listed(self.waiting_rows().map(|(_, row)| row.row.as_str()));
            self.run.set_loop_rows(Some(format!("Your answer holds for {}: {names}.", count(left as u64, "row"))));
            self.go_to_list(state).await?;

            // The row and those that are selected along with it.
            let mut group = vec![first];
            let had_committed = std::mem::take(&mut self.state.may_have_committed);
            self.state.has_committed_for_earlier_rows |= had_committed;
            self.state.rows[first].status = RowStatus::Interrupted;
            let outcome = self.take_group(state, &mut group).await;
            self.turns_pages = true;
            let may_have_committed = self.state.may_have_committed && !self.run.ended_at_unapproved_step();
            group.iter().for_each(|at| self.state.rows[*at].may_have_committed = may_have_committed);
            match outcome {
                Ok(()) => failures = 0,
                Err(RowError::Untouched(status, why)) => {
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
        let skipped: Vec<_> =
            (0..state.rows.len()).filter(|at| self.state.rows[*at].status == RowStatus::Skipped).collect();
        let Some((filter, action)) = self.filter_and_row_action().filter(|_| !skipped.is_empty()) else {
            return Ok(());
        };
        skipped.iter().for_each(|at| self.state.rows[*at].status = RowStatus::Missing);
        self.start_over(state).await?;
        let (matching, _) = self.matching_rows(action, filter, true).await?;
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

    async fn go_to_list(&mut self, state: &mut LoopState) -> Result<(), Ending> {
        if state.way_to_list == WayToList::Back {
            // The agent is not paid for what starting over does as well.
            let agent = self.agent.take();
            let back = self.take_steps(self.plan.steps_repeated(Repeat::BetweenRows)).await;
            self.agent = agent;
            state.way_to_list = match back {
                Ok(_) => WayToList::InList,
                Err(ending) if is_fault_of_row(&ending) || ending.reason == EndReason::NetworkError => {
                    WayToList::StartOver
                }
                Err(ending) => return Err(ending),
            };
        }
        if state.way_to_list == WayToList::StartOver {
            self.start_over(state).await?;
        }
        self.skipped_steps.retain(|at| !self.plan.loop_steps().contains(at));
        self.data = Map::new();
        Ok(self.player.begin_row(&state.tabs).await?)
    }

    /// Does the steps before the loop again. If one of them writes, it only opens the URL to which they led.
    async fn start_over(&mut self, state: &mut LoopState) -> Result<(), Ending> {
        let (earlier, values) =
            (0..self.plan.loop_steps().start, std::mem::replace(&mut self.values, state.shared.clone()));
        let writes = self.plan.steps[earlier.clone()].iter().any(|step| self.may_write_in(step));
        self.player.begin_row(if writes { &state.tabs } else { &[0] }).await?;
        self.player.leave_page().await?;
        if writes {
            self.player.act(Navigate { url: state.list_url.clone(), on: PageOptions::default() }).await?;
        } else {
            self.take_steps(earlier).await?;
        }
        (self.values, state.way_to_list) = (values, WayToList::AtStart);
        Ok(())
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
        self.turns_pages = false;
        for row in self.waiting_rows().map(|(at, _)| at).collect::<Vec<_>>() {
            self.use_values_of(state, row);
            if self.is_row_shown().await? {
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
        let found = self.find_row(state).await;
        // The steps that led to the row may have left a search or a dialog behind.
        if row_step > steps.start && (self.is_dry_run || found.is_err()) {
            self.use_values_of(state, row);
            self.start_over(state).await?;
        }
        found?;
        Ok(if self.is_dry_run { Vec::new() } else { self.take_steps(row_step..steps.end).await? })
    }

    /// Brings up the page of the list that has the current row. Any trouble but a missing row is left to the row's step.
    async fn find_row(&mut self, state: &mut LoopState) -> Result<(), RowError> {
        let Some((at, action)) = self.plan.row_action() else { return Ok(()) };
        let Some(target) = action.target.as_ref().filter(|target| target.row.is_some()) else { return Ok(()) };
        let is_filtered = self.filter_and_row_action().is_some();
        self.run.checkpoint().await;
        self.state.step = Some(at + 1);
        self.player.switch_to_tab(action.tab);
        self.player.set_search(self.timeout_ms, true);
        match self.find(target, action).await {
            Err(error) if error.code == ErrorCode::TargetNotFound => {
                let Some(others) = error.evidence.as_ref().and_then(|evidence| evidence["rows"].as_array()) else {
                    return Ok(());
                };
                if others.is_empty() && state.way_to_list != WayToList::AtStart {
                    state.way_to_list = WayToList::StartOver;
                }
                Err(RowError::Untouched(
                    if is_filtered { RowStatus::Skipped } else { RowStatus::Missing },
                    error.message,
                ))
            }
            Err(error) if !is_untouched(&error) => Err(error.into()),
            _ if self.still_has_value().await? => Ok(()),
            _ => Err(RowError::Untouched(RowStatus::Skipped, "It no longer has the value.".into())),
        }
    }

    /// Whether the page of the list that is shown has the current row.
    async fn is_row_shown(&mut self) -> Result<bool, Ending> {
        let Some((_, action)) = self.plan.row_action() else { return Ok(false) };
        let Some(target) = &action.target else { return Ok(false) };
        self.player.set_search(1, false);
        match self.find(target, action).await {
            Ok(_) => self.still_has_value().await,
            Err(error) if is_untouched(&error) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// Someone else may have changed the current row since the loop read the list.
    async fn still_has_value(&mut self) -> Result<bool, Ending> {
        let Some((filter, action)) = self.filter_and_row_action() else { return Ok(true) };
        let (rows, _) = self.matching_rows(action, filter, false).await?;
        Ok(rows.iter().any(|row| row.name == self.values.row_name()))
    }

    fn conclude_row(&mut self, row: usize, checks: &[FinalCheck]) {
        let outcome = &mut self.state.rows[row];
        outcome.data.clone_from(&self.data);
        match checks.iter().find(|check| check.passed.is_none()) {
            Some(doubt) => {
                outcome.end(RowStatus::Unverified, Some(EndReason::CheckImpossible), &outcome::in_words(doubt))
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
