//! Redacts a capture, before any name, text or selector is derived from it.

use tabtrace_schema::REDACTED;

use super::{
    Capture, Element, NodeId,
    node::{Child, Node},
};
use crate::sensor::MAX_CAPTURED_STRING;

/// Attributes that say what kind of element this is. A secret element keeps them.
#[rustfmt::skip]
const STRUCTURAL: &[&str] = &[
    "id", "class", "role", "name", "type", "for", "autocomplete", "inputmode", "multiple", "size", "scope",
    "tabindex", "draggable", "contenteditable", "method", "aria-hidden", "aria-checked", "aria-pressed",
    "aria-selected", "aria-expanded", "aria-haspopup", "aria-labelledby",
];

/// These attributes take their values from HTML's vocabulary, so a password that equals one does so by chance.
const ENUMERATED: &[&str] = &["type", "autocomplete", "role", "inputmode", "method"];

/// Attributes whose text the user can read.
const READABLE: &[&str] = &["aria-label", "aria-placeholder", "placeholder", "title", "alt", "label", "value"];

/// A control's name says what it asks for, not what it holds, so a secret control keeps these, and its test ids.
const NAMING: &[&str] = &["aria-label", "aria-placeholder", "placeholder", "title"];

impl Capture {
    /// Replaces the content of listed elements, of password inputs and of elements for which `is_secret` is true. Every
    /// other text and attribute goes through `scrub`, whose second argument says whether the user can read it.
    pub fn conceal(&mut self, is_secret: impl Fn(NodeId) -> bool, scrub: impl Fn(&str, bool) -> String) {
        for index in 0..self.nodes.len() {
            let Some(element) = Element::at(self, index) else { continue };
            let secret = element.node().listed
                || element.input_type() == Some("password")
                || element.parent().is_some_and(|parent| parent.node().concealed)
                || is_secret(element.id());
            let keeps_name = !element.node().listed || element.is_field() || element.node().checked.is_some();
            let is_inside_field = secret && element.ancestors().any(|up| up.node().concealed && up.is_field());
            let node = &mut self.nodes[index];
            node.concealed |= secret;
            conceal_node(node, keeps_name && !is_inside_field, &scrub);
        }
    }
}

fn conceal_node(node: &mut Node, keeps_name: bool, scrub: &impl Fn(&str, bool) -> String) {
    let secret = node.concealed;
    let clean = |text: &str, hide: bool, is_read: bool| match text.trim() {
        "" => text.to_owned(),
        _ if hide => REDACTED.to_owned(),
        _ => scrub_truncated(text, &|text| scrub(text, is_read)),
    };
    for (name, value) in node.attrs.iter_mut().filter(|(name, _)| !ENUMERATED.contains(&name.as_str())) {
        let name = name.as_str();
        let kept = STRUCTURAL.contains(&name) || (keeps_name && (NAMING.contains(&name) || name.starts_with("data-")));
        let cleaned = clean(value, secret && !kept, READABLE.contains(&name));
        if cleaned != *value {
            // The selector would no longer find the element.
            node.clues.retain(|clue| !clue.by.iter().any(|by| by == name));
            *value = cleaned;
        }
    }
    let texts =
        node.children.iter_mut().filter_map(|child| if let Child::Text(text) = child { Some(text) } else { None });
    let generated = node.before.iter_mut().chain(&mut node.after).map(|generated| &mut generated.text);
    for text in texts.chain(generated).chain(&mut node.value) {
        *text = clean(text, secret, true);
    }
}

/// Also drops the last word of a truncated string. It may be the first half of a secret, which `scrub` would not match.
fn scrub_truncated(text: &str, scrub: &impl Fn(&str) -> String) -> String {
    let scrubbed = scrub(text);
    if text.ends_with('…') && text.encode_utf16().count() > MAX_CAPTURED_STRING {
        let whole = scrubbed.trim_end_matches(['…', char::REPLACEMENT_CHARACTER]);
        if !whole.ends_with(REDACTED) {
            return format!("{}…", whole.trim_end_matches(|c: char| c.is_ascii_graphic()));
        }
    }
    scrubbed
}
