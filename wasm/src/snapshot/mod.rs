//! A page as a caller reads it: an ARIA outline in YAML, its text, and the elements that fit a description.

mod find;
mod outline;
mod refs;
mod render;
#[cfg(test)]
mod tests;
mod text;

pub use find::{Wanted, find, nearest};
pub use outline::{Line, Surveyed, outline};
pub use refs::{Handle, Refs};
pub use render::{Extent, Writer, changes, write};
pub use text::readable;
