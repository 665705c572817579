//! Gets a loop from one row to the next: back to the list, and then to the row in it.

use std::collections::HashSet;

use tabtrace_schema::{
    EndReason,
    drive::{Navigate, PageOptions},
};

use super::{
    executor::SkillExecutor,
    row_loop::{LoopState, RowError, is_fault_of_row},
    row_outcome::RowStatus,
};
use crate::{
    base::error::ErrorCode,
    runs::{lifecycle::Ending, replay::is_untouched, skill::control_flow::Repeat},
};

/// How the loop gets to the list for its next row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WayToList {
    /// The page shows the list as the steps before the loop left it.
    AtStart,
    /// Nothing but searching the list has happened since a row was done.
    InList,
    /// By the steps that lead back from a row that was done.
    Back,
    /// By starting over, since the page may be in any state.
    StartOver,
}

impl SkillExecutor<'_> {
    pub(super) async fn go_to_list(&mut self, state: &mut LoopState) -> Result<(), Ending> {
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
        self.data.clear();
        Ok(self.player.begin_row(&state.tabs).await?)
    }

    /// Does the steps before the loop again. If one of them writes, it only opens the URL to which they led.
    pub(super) async fn start_over(&mut self, state: &mut LoopState) -> Result<(), Ending> {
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

    /// Brings up the page of the list that has the current row. `has_searched` says that steps have led to this row
    /// alone, so that a page with no list means that there is no such row.
    pub(super) async fn find_row(&mut self, state: &mut LoopState, has_searched: bool) -> Result<(), RowError> {
        let Some((at, action)) = self.plan.row_action() else { return Ok(()) };
        let Some(target) = &action.target else { return Ok(()) };
        self.run.checkpoint().await;
        self.state.step = Some(at + 1);
        self.player.switch_to_tab(action.tab);
        self.player.set_search(self.timeout_ms, true);
        let error = match self.find(target, action).await {
            Err(error) if !is_untouched(&error) => return Err(error.into()),
            found => found.err(),
        };
        let absent = if self.filter_and_row_action().is_some() { RowStatus::Skipped } else { RowStatus::Missing };
        if let Some(error) = error {
            let evidence = |name: &str| error.evidence.as_ref().and_then(|evidence| evidence.get(name));
            // The row's own step hovers and expands what hides its target.
            let may_be_hidden = evidence("hidden").is_some() || !action.hover_first.is_empty();
            let is_missing = error.code == ErrorCode::TargetNotFound && !may_be_hidden;
            let others = evidence("rows").and_then(|rows| rows.as_array());
            let may_be_astray =
                is_missing && others.is_none_or(Vec::is_empty) && state.way_to_list != WayToList::AtStart;
            state.way_to_list = if may_be_astray { WayToList::StartOver } else { state.way_to_list };
            if others.is_some() || may_be_astray || (is_missing && (has_searched || self.is_dry_run)) {
                return Err(RowError::Untouched(absent, error.message));
            } else if error.code == ErrorCode::TargetAmbiguous {
                return Err(RowError::Untouched(RowStatus::Failed, error.message));
            }
        }
        match self.still_has_value().await? {
            true => Ok(()),
            false => Err(RowError::Untouched(RowStatus::Skipped, "It no longer has the value.".into())),
        }
    }

    /// The names of the rows that the list shows. Returns `None` if it cannot be read as a table.
    pub(super) async fn names_on_page(&mut self) -> Result<Option<HashSet<String>>, Ending> {
        let Some((_, action)) = self.plan.row_action() else { return Ok(None) };
        let content = self.read_rows(action, false).await?;
        Ok(content.map(|content| self.row_names(action, &content).into_iter().flatten().collect()))
    }

    /// Whether the page of the list that is shown has the current row.
    pub(super) async fn is_row_shown(&mut self) -> Result<bool, Ending> {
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
        let Some(content) = self.read_rows(action, false).await? else { return Ok(false) };
        Ok(self.matching_rows(action, filter, &content)?.0.iter().any(|row| row.name == self.values.row_name()))
    }
}
