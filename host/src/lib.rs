//! The native side of Tabtrace: relay, daemon, store and command line, all in one binary.
//!
//! Its folders are layers. From the lowest to the highest they are [`base`], [`store`], [`traces`], [`daemon`],
//! [`setup`], [`runs`], [`commands`] and [`interfaces`]. Each imports only from those below it, which the test in
//! `layers.rs` checks.

pub mod base;
pub mod commands;
pub mod daemon;
pub mod interfaces;
#[cfg(test)]
mod layers;
pub mod runs;
pub mod setup;
pub mod store;
pub mod traces;
