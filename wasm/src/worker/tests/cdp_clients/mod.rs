//! CDP clients, acting over the wire as the daemon relays them. `fixture.rs` has the helpers.

mod commands;
mod events;
mod fixture;
mod interception;
mod lifecycle;
mod navigation;
mod sharing;
