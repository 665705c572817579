//! The REST routes, their OpenAPI document, and the stream of events.

mod auth;
mod events;
mod input;
mod openapi;
mod routes;
mod status;

pub use self::{routes::router, status::Failure};
