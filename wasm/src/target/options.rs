//! Lists the alternatives that were available when the user chose an option.

use super::text::{self, shorten};
use crate::{
    aria::{name_of, role_of},
    capture::{Capture, Element, NodeId},
};

const MAX_OPTIONS: usize = 20;
const MAX_NAME: usize = 100;

/// Returns the names of a select's options, or of the element and its sibling options, menu items, radio buttons or
/// suggestions. The list is empty for any other element, and if the choice is secret.
pub fn options(capture: &Capture, id: NodeId) -> Vec<String> {
    let holder = capture.get(id).and_then(|element| element.line().find(|up| !up.node().peers.is_empty()));
    let Some(holder) = holder.filter(|holder| !holder.node().concealed) else { return Vec::new() };
    let is_choice = holder.tag() == "select"
        || matches!(role_of(holder), "option" | "radio" | "menuitem" | "menuitemcheckbox" | "menuitemradio");
    if !is_choice && !is_suggestion(capture, id, holder) {
        return Vec::new();
    }
    let shown = holder
        .follow(&holder.node().peers)
        .take(MAX_OPTIONS)
        .filter(|peer| peer.tag() == "input" || !peer.is_undisplayed());
    let names =
        shown.map(|peer| Some(name_of(peer)).filter(|name| !name.is_empty()).unwrap_or_else(|| text::own(peer)));
    names.filter(|name| !name.is_empty()).map(|name| shorten(&name, MAX_NAME)).collect()
}

/// Whether a row without a role is a suggestion to choose. The sensor sends peers only for rows in a list that floats
/// or is named as a list of suggestions, but the rows of a form in a dialog also float.
fn is_suggestion(capture: &Capture, id: NodeId, row: Element) -> bool {
    capture.get(id).is_some_and(|element| {
        let is_entry = row.tag() == "li" || row.node().pointer || !row.ancestors().any(|up| role_of(up) == "dialog");
        is_entry && !element.is_field() && !text::own(element).is_empty()
    })
}
