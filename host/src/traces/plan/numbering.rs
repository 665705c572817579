//! The numbering of a recording's steps, shared by `show`, `steps`, `replay`, reports, evaluations, exported scripts
//! and the errors of `skill distill`.
//!
//! Steps are counted from 1, in the order of the [`ReplayPlan`](super::ReplayPlan):
//!
//! - Opening a page, going back or forward, reloading, resizing and closing a tab are steps, as is each input by the
//!   user or a caller. A command that failed keeps its number, although a replay skips it.
//! - An event that only continues a step has that step's number. Examples are more typing in the same field, the
//!   submission that a click causes, and the value that a date picker fills in.
//! - Whatever a replay would not repeat has no number, such as input by the page, `evaluate` and a cancelled command.
//!
//! One event can stand for two steps, such as an `open_page` that also sets the viewport, and then has the later
//! number. A step that opens a tab for the first input in it may have no event at all.

use std::collections::HashMap;

/// The step number of each event that is a step or continues one.
#[derive(Debug, Default)]
pub struct StepNumbers {
    by_event_id: HashMap<String, usize>,
}

impl StepNumbers {
    /// Adds the event to the step at this index of the plan's steps.
    pub(super) fn insert(&mut self, event_id: &str, index: usize) {
        self.by_event_id.insert(event_id.to_owned(), Self::of_index(index));
    }

    pub(super) fn of_index(index: usize) -> usize {
        index + 1
    }

    /// The index among the plan's steps of the step that the event belongs to.
    pub(super) fn index_of(&self, event_id: &str) -> Option<usize> {
        self.of(event_id).map(|number| number - 1)
    }

    pub fn of(&self, event_id: &str) -> Option<usize> {
        self.by_event_id.get(event_id).copied()
    }
}
