//! Describes a captured element as the `Target` of a step: its role, name, selector, text and attributes.
//!
//! `acted_on.rs` decides which element a click was meant for. `selector.rs` builds the CSS selector, and `stable.rs`
//! keeps generated ids and classes out of it. `text.rs` reads the text in and around the element, and `options.rs`
//! lists the alternatives to a chosen option.

mod acted_on;
mod options;
mod selector;
pub(crate) mod stable;
#[cfg(test)]
mod tests;
pub(crate) mod text;

use std::{collections::BTreeMap, iter};

use tabtrace_schema::{REDACTED, Target};

pub use acted_on::{acted_on, part_hit};
pub(crate) use acted_on::{begins_pointer, has_handler, is_widget};
pub use options::options;
pub(crate) use selector::string as css_string;

use crate::{
    aria,
    capture::{Capture, Element, NodeId},
};
use text::shorten;

/// The maximum length of a target's texts, in characters.
const MAX_TEXT: usize = 200;
const MAX_TAG: usize = 64;
const MAX_ATTRIBUTES: usize = 16;
const MAX_SHADOW_HOSTS: usize = 32;

/// Builds every part of a target except its frames. The selector is guaranteed to be unique only for the capture's
/// subject, the control that the subject labels, and their ancestors.
pub fn describe(capture: &Capture, id: NodeId) -> Target {
    let Some(element) = capture.get(id) else {
        return Target { role: "generic".to_owned(), ..Target::default() };
    };
    let name = shorten(&aria::name_of(element), MAX_TEXT);
    let if_new = |text: String| Some(shorten(&text, MAX_TEXT)).filter(|text| !text.is_empty() && *text != name);
    let hosts = iter::successors(element.shadow_host(), |host| host.shadow_host());
    let mut shadow_hosts: Vec<_> = hosts.take(MAX_SHADOW_HOSTS).map(selector::selector).collect();
    shadow_hosts.reverse();
    let (row, label) = (text::row(element), aria::label_of(element));
    Target {
        role: aria::role_of(element).to_owned(),
        selector: selector::selector(element),
        tag: shorten(element.tag(), MAX_TAG),
        text: if_new(text::own(element)),
        label: if_new(label.clone()),
        attributes: attributes(element),
        context: row.map(text::visible).and_then(if_new),
        item: row.and_then(|row| text::title(row, element)).and_then(if_new).filter(|item| *item != label),
        row: None,
        shadow_hosts,
        frames: Vec::new(),
        name,
    }
}

/// The attributes, other than test ids, that describe an element in its author's words.
const DESCRIPTIVE: &[&str] =
    &["type", "aria-label", "placeholder", "title", "alt", "autocomplete", "href", "action", "method"];

fn attributes(element: Element) -> BTreeMap<String, String> {
    let is_stable = |name: &str, value: &str| match name {
        "id" | "name" | "for" => !stable::looks_generated(value),
        "value" => matches!(element.tag(), "input" | "button" | "option") && !element.is_field(),
        "src" => element.tag() == "iframe",
        _ => DESCRIPTIVE.contains(&name) || (name.starts_with("data-") && name.len() <= MAX_TAG),
    };
    let attrs = element.node().attrs.iter();
    // A truncated value would match nothing, so a long one is omitted.
    attrs
        .filter(|(name, value)| !value.is_empty() && value.chars().count() <= MAX_TEXT && is_stable(name, value))
        .filter(|(_, value)| value != REDACTED && value != "…")
        .take(MAX_ATTRIBUTES)
        .cloned()
        .collect()
}
