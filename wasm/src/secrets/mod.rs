//! Detects secrets and removes them from everything that leaves the worker.
//!
//! A secret is found in one of two ways. It may be recognised where it stands, by its shape or by the name or caption
//! beside it. Or it was seen before, for example in a password field: [`KnownSecrets`] remembers such values, and they are
//! then found anywhere, even when encoded, hashed or only partly typed. The [`Redactor`] (`redactor.rs`) applies both
//! kinds of rule to an event, and replaces each match with a marker.
//!
//! # Where a new kind of secret goes
//!
//! | The secret is recognised by | Change |
//! |---|---|
//! | its shape, such as a service's key prefix | `KEY_PREFIXES` or `find_keys` in `token_shapes.rs` |
//! | the name, id or label of a form field | `PHRASES` or `WORDS` in `field_names.rs`; the rules below use them too |
//! | a field's `autocomplete` or type | `AUTOCOMPLETE` or `Field::secret_kind` in `field.rs` |
//! | the name of a parameter or a JSON key | the word lists and `Sensitivity::of` in `parameter_names.rs` |
//! | the name of a header or a cookie | `parameter_names.rs` too; `headers.rs` for a rule that only headers need |
//! | its position in a URL's path | the word lists in `url_paths.rs` |
//! | a caption or a sentence on the page | the word lists in `captions.rs` |
//! | a name in a syntax that is not scanned yet | `pair_scanner.rs` |
//! | being a known value in another encoding | `encodings.rs`, or `digests.rs` for a hash |
//!
//! `SecretKind` in `field.rs` lists what a form field can hold, such as a password or a card number. It needs a new
//! variant only if values of the new kind must be treated differently from all of those.
//!
//! Add a case to `tests.rs` (fields, known values, URLs), `naming_tests.rs` (names and values), `page_text_tests.rs` or
//! `traffic_tests.rs`, and an ordinary value that resembles the secret and must stay readable.
//!
//! # The other files
//!
//! - Form fields: `field_labels.rs` reads labels, `field_context.rs` reads neighbouring fields and table headers,
//!   `box_row.rs` handles one box for each digit, and `keypad.rs` handles on-screen keypads.
//! - Known values: `known.rs` stores them, `known_search.rs` and `keystrokes.rs` find them in a text, `known_values.rs`
//!   lists them one by one, `embedded.rs` extracts them from a longer text, and `entries.rs` holds private values that
//!   are too common to replace everywhere.
//! - Text: `named_values.rs` judges the pairs that the scanner finds, `urls.rs` redacts URLs, `traffic.rs` redacts
//!   requests and console lines, `streamed_text.rs` follows a text over several messages, and `page_text.rs` decides
//!   which text to mask in pictures.
//! - Helpers: `word_shapes.rs` and `caption_candidates.rs` tell words from generated strings, and `event_fields.rs` lists
//!   the event fields that are never redacted.

mod box_row;
mod caption_candidates;
mod captions;
mod digests;
mod embedded;
mod encodings;
mod entries;
pub mod event_fields;
mod field;
mod field_context;
mod field_labels;
mod field_names;
mod headers;
mod keypad;
mod keystrokes;
mod known;
mod known_search;
mod known_values;
mod named_values;
mod page_text;
mod pair_scanner;
mod parameter_names;
mod redactor;
mod streamed_text;
mod token_shapes;
mod traffic;
mod url_paths;
mod urls;
mod word_shapes;

#[cfg(test)]
mod naming_tests;
#[cfg(test)]
mod page_text_tests;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod traffic_tests;

pub use entries::PrivateEntry;
pub use field::{Field, SecretKind};
pub use field_names::secret_kind;
pub use keypad::Keypad;
pub use known::KnownSecrets;
pub use known_values::{KnownValue, ValueOrigin, is_plain_word};
pub use page_text::{Passage, TextMask, replaced_ranges};
pub use redactor::Redactor;
pub use streamed_text::StreamedText;
pub use traffic::{MAX_BODY_BYTES, MAX_MESSAGE_BYTES, withhold, withhold_message, without_values};
