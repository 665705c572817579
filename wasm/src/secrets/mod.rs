//! What is secret, and keeping it out of everything that leaves the worker.

mod asking;
mod credentials;
mod digests;
mod embedded;
mod encodings;
mod entries;
mod field;
mod keypad;
mod keystrokes;
mod known;
mod labelled;
mod names;
mod pairs;
mod parameters;
mod paths;
mod redactor;
mod row;
mod search;
mod shapes;
mod surroundings;
mod tokens;
mod traffic;
mod urls;
pub mod vocabulary;

#[cfg(test)]
mod naming_tests;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod traffic_tests;

pub use entries::Entry;
pub use field::{Field, Kind};
pub use keypad::Keypad;
pub use known::Known;
pub use names::secret_kind;
pub use redactor::Redactor;
pub use traffic::{MAX_BODY_BYTES, withhold, without_values};
