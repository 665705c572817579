//! The REST API. `routes` makes a route for each command that declares one, and `openapi` describes those routes.
//!
//! A request passes through `auth` and then `input`, and `status` turns an error into an HTTP response. `events` serves
//! the stream of events.

mod auth;
mod events;
mod input;
mod openapi;
mod routes;
mod status;

pub use self::{routes::router, status::Failure};
