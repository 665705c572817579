//! Selects the steps of a plan that a replay performs: all of them, or those up to `--step`.

use std::collections::BTreeSet;

use crate::{
    base::error::{Error, ErrorCode, Result},
    traces::plan::{ReplayPlan, ReplayStep},
};

/// What `--step` means with no value.
pub const FIRST_FAILED: &str = "failed";

pub struct SelectedSteps<'a> {
    pub steps: Vec<&'a ReplayStep>,
    /// True if `--step` chose the last step, which may come before the recording's end.
    pub is_partial: bool,
    /// True if the last step failed in the recording, so the replay tests whether it fails again.
    pub ends_in_failure: bool,
}

impl<'a> SelectedSteps<'a> {
    /// `until` is a step's number, the id of its event, or [`FIRST_FAILED`].
    pub fn of(plan: &'a ReplayPlan, until: Option<&str>) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorCode::InvalidInput, message);
        let last = match until {
            None => None,
            Some(FIRST_FAILED) => match plan.steps.iter().find(|step| step.has_failed()) {
                None if !plan.has_failed_check() => {
                    return Err(invalid(
                        "no step of that recording failed; give --step a number that `tabtrace steps` lists".into(),
                    ));
                }
                first => first,
            },
            Some(name) => {
                let is_it =
                    |step: &&ReplayStep| name == step.number.to_string() || (name == step.event && !name.is_empty());
                let count = plan.steps.len();
                let unknown =
                    || invalid(format!("there is no step {name:?} among the {count} that `tabtrace steps` lists"));
                Some(plan.steps.iter().find(is_it).ok_or_else(unknown)?)
            }
        };
        let before = plan.performed().filter(|step| last.is_none_or(|last| step.number < last.number));
        let steps: Vec<_> = before.chain(last).collect();
        if steps.is_empty() {
            return Err(invalid("that recording has no step that could be done again".into()));
        }
        Ok(Self { steps, is_partial: last.is_some(), ends_in_failure: last.is_some_and(ReplayStep::has_failed) })
    }

    pub fn origins(&self) -> BTreeSet<String> {
        self.steps.iter().flat_map(|step| step.origins()).collect()
    }

    /// The names of the files that the steps attach.
    pub fn uploads(&self) -> BTreeSet<&'a str> {
        self.steps.iter().flat_map(|step| step.uploads()).map(String::as_str).collect()
    }
}
