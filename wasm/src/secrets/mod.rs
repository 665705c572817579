//! What is secret, and keeping it out of everything that leaves the worker.

mod asking;
mod credentials;
mod encodings;
mod field;
mod keypad;
mod keystrokes;
mod known;
mod labelled;
mod names;
mod redactor;
mod row;
mod search;
mod shapes;
mod tokens;
mod traffic;
mod urls;

#[cfg(test)]
mod tests;
#[cfg(test)]
mod traffic_tests;

pub use field::{Field, Kind};
pub use keypad::Keypad;
pub use known::Known;
pub use names::secret_kind;
pub use redactor::Redactor;
pub use traffic::{MAX_BODY_BYTES, withhold, without_values};
