//! What is secret, and keeping it out of everything that leaves the worker.

mod announced;
mod asking;
mod candidates;
mod credentials;
mod digests;
mod embedded;
mod encodings;
mod entries;
mod field;
mod keypad;
mod keystrokes;
mod known;
mod known_values;
mod labelled;
mod names;
mod page_text;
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
mod shown_tests;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod traffic_tests;

pub use entries::Entry;
pub use field::{Field, Kind};
pub use keypad::Keypad;
pub use known::Known;
pub use known_values::{KnownValue, Origin, is_plain_word};
pub use names::secret_kind;
pub use page_text::{Passage, TextMask, replaced_ranges};
pub use redactor::Redactor;
pub use traffic::{MAX_BODY_BYTES, withhold, without_values};
