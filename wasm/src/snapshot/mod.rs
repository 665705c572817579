//! Presents a page to a caller: as an ARIA outline in YAML, as plain text, or as the elements that match a query.
//!
//! `outline.rs` turns the sensors' surveys (copies of the DOM) into lines, and `render.rs` redacts those and writes
//! them as YAML within a budget. `refs.rs` gives elements short names such as `e12`. `find.rs` searches the lines, and
//! `text.rs` extracts the readable text.

mod find;
mod outline;
mod refs;
mod render;
#[cfg(test)]
mod tests;
mod text;

pub use find::{FindQuery, find, nearest};
pub use outline::{OutlineLine, SurveyedDocument, outline};
pub use refs::{Handle, Refs};
pub use render::{OutlineWriter, SurveyExtent, changes, write};
pub use text::readable;
