//! Repeats the steps of a recording, with no model.

mod compare;
mod gestures;
mod inputs;
mod options;
mod output;
mod player;
mod series;
mod step_selection;

pub use self::{
    compare::{Difference, Stability},
    inputs::Inputs,
    options::Replay,
    output::ReplayOutput,
    player::{Player, ReplayState},
    series::{Replayed, series},
    step_selection::{FIRST_FAILED, SelectedSteps},
};
