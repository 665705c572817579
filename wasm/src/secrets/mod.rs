//! What is secret, and keeping it out of everything that leaves the worker.

mod encodings;
mod field;
mod known;
mod names;
mod redactor;
mod search;
mod tokens;
mod urls;

#[cfg(test)]
mod tests;

pub use field::{Field, Kind};
pub use known::Known;
pub use redactor::Redactor;
