//! Tests of the whole worker against the fake platform. Time is virtual, so they take milliseconds, and they can order
//! events in ways that a real browser produces only now and then. `harness.rs` shows how to write one.

mod buffer;
mod cdp_clients;
mod commands;
mod costs;
mod debugger;
mod delivery;
mod fake_daemon;
mod fake_sensor;
mod grants;
mod harness;
mod host_connection;
mod runs;
mod traffic;
