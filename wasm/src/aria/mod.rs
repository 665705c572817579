//! Computes an element's ARIA role and accessible name by the W3C's rules. Where Chromium departs from those, this
//! follows Chromium.
//!
//! `role.rs` has the roles and `name.rs` the name computation. `host_language.rs` has the names that HTML and SVG
//! define, `spacing.rs` the spaces between a name's parts, and `text.rs` white space and `text-transform`.

mod host_language;
mod name;
mod role;
mod spacing;
mod text;

pub(crate) use name::{label_of, name_of};
pub(crate) use role::role_of;
pub(crate) use text::{collapse, transformed};

use crate::capture::{Capture, NodeId};

/// The ARIA role; `generic` for an element that has none.
pub fn role(capture: &Capture, id: NodeId) -> &'static str {
    capture.get(id).map_or("generic", role_of)
}

/// The accessible name, with its white space collapsed. A hidden element is named as if it were shown.
pub fn name(capture: &Capture, id: NodeId) -> String {
    capture.get(id).map(name_of).unwrap_or_default()
}
