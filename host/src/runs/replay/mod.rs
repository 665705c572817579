//! Doing again what a recording did, with no model.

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
    player::{Played, Player},
    series::{Replayed, series},
    step_selection::{FIRST_FAILED, Route},
};
