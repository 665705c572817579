//! Turns an error's stack into one in terms of the page's sources. <https://tc39.es/ecma426/>
//!
//! - `access.rs` decides where a map may come from.
//! - `map.rs` reads a map, and `mappings.rs` its positions.
//! - `function_names.rs` finds the function around a position in a source.
//! - `resolve.rs` writes the resolved stack and its excerpt.
//!
//! `worker/debugger/stack_resolver.rs` gets the maps.

mod access;
mod function_names;
mod map;
mod mappings;
mod resolve;

#[cfg(test)]
mod tests;

pub use access::{MAX_MAP_BYTES, MapAccess, MapSource, Script};
pub use map::SourceMap;
pub use resolve::{MappedScript, resolve};

use crate::recorder::TabId;

/// A stack to resolve.
pub struct StackJob {
    pub tab: TabId,
    /// The debugger's session for the frame or the worker that threw.
    pub session: Option<String>,
    pub stack: String,
    pub access: MapAccess,
    /// Otherwise a script has to be downloaded again to learn where its map is.
    pub has_debugger: bool,
}
