//! Carrying out page commands. Each command runs as a task beside the worker's loop.
//!
//! - `lifecycle.rs` is the sequence that every command follows, and `outcome.rs` builds the reply at its end, with
//!   what `feedback.rs` tells of the page.
//! - `action_table.rs` maps each `Action` to its function in `actions/`. A new page command is a file there and a row in
//!   the table.
//! - `context/` has what a command works with: its deadline and cancellation, the tab's debugger and sensors, the
//!   worker's state, and its step in the trace.
//! - The other modules are the stages that actions share. A click, for example, waits for a readable page
//!   (`documents.rs`), finds its element (`locate.rs`), waits until that can take input (`actionability.rs`), asks the
//!   user if the step is risky (`approval.rs`), and waits for the page to react (`settling.rs`).

mod action_table;
mod actionability;
mod actions;
mod approval;
mod context;
mod documents;
mod errors;
mod feedback;
mod lifecycle;
mod locate;
mod outcome;
mod probe;
mod scratch_tab;
mod settling;
mod storage_state;
mod survey;

pub use self::{
    actions::paging::survey_for_lists,
    context::DrivenTab,
    lifecycle::run_command,
    probe::probe,
    scratch_tab::Scratch,
    storage_state::{load_state, save_state},
};
