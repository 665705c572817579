//! Which of a plan's steps one replay does: all, or those up to the one that is in question.

use std::collections::BTreeSet;

use crate::{
    base::error::{Error, ErrorCode, Result},
    traces::plan::{Plan, Step},
};

/// What `--step` means with no value.
pub const FIRST_FAILED: &str = "failed";

pub struct Route<'a> {
    pub steps: Vec<&'a Step>,
    /// It ends where it was asked to, which may be before the recording's end.
    pub is_partial: bool,
    /// The question is whether its last step fails as it did.
    pub ends_in_failure: bool,
}

impl<'a> Route<'a> {
    /// `until` is a step's number, the id of its event, or [`FIRST_FAILED`].
    pub fn of(plan: &'a Plan, until: Option<&str>) -> Result<Self> {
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
                let is_it = |step: &&Step| name == step.number.to_string() || (name == step.event && !name.is_empty());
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
        Ok(Self { steps, is_partial: last.is_some(), ends_in_failure: last.is_some_and(Step::has_failed) })
    }

    pub fn origins(&self) -> BTreeSet<String> {
        self.steps.iter().flat_map(|step| step.origins()).collect()
    }

    /// The names of the files that it attaches, each once.
    pub fn uploads(&self) -> BTreeSet<&'a str> {
        self.steps.iter().flat_map(|step| step.uploads()).map(String::as_str).collect()
    }
}
