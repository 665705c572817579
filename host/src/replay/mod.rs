//! Doing again what a recording did, with no model.

mod compare;
mod gestures;
mod inputs;
pub mod plan;
mod player;
mod route;
mod series;

pub use self::{
    compare::{Difference, Stability},
    inputs::Inputs,
    player::{Played, Player},
    route::{FIRST_FAILED, Route},
    series::{Replayed, series},
};
