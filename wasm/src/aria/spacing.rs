//! Where spaces go between the parts of a name. The W3C's rules leave that open, so these are Chromium's rules.

use super::text::transformed;
use crate::capture::{Element, Generated};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gap {
    /// The text joins its neighbours with no space.
    None,
    /// Non-empty text is separated from its siblings, but not from text outside their parent.
    Siblings,
    /// The element starts a new line, so it is surrounded by spaces even when it is empty.
    Always,
}

impl Gap {
    /// `is_alternative` is true if the element's text is an alternative, such as a label, rather than its content.
    pub(super) fn of(element: Element, is_alternative: bool) -> Self {
        let display = element.node().display.as_str();
        match element.tag() {
            "br" | "wbr" => Self::Always,
            _ if !element.is_inline() && !display.starts_with("inline") => Self::Always,
            "input" | "select" | "textarea" => Self::Always,
            _ if is_alternative || !display.is_empty() || element.tag() == "svg" => Self::Siblings,
            _ => Self::None,
        }
    }
}

/// Accumulates the text of one element's children.
#[derive(Default)]
pub(super) struct NameBuilder {
    text: String,
    needs_space: bool,
    holds_block: bool,
}

impl NameBuilder {
    pub(super) fn finish(self) -> String {
        if self.holds_block { self.text + " " } else { self.text }
    }

    pub(super) fn add(&mut self, text: &str, gap: Gap) {
        if gap == Gap::Always {
            self.text.extend([" ", text, " "]);
        } else if !text.is_empty() {
            if !self.text.is_empty() && (self.needs_space || gap == Gap::Siblings) {
                self.text.push(' ');
            }
            self.text += text;
            self.needs_space = gap == Gap::Siblings;
        }
    }

    /// <https://w3c.github.io/accname/#comp_name_from_content_pseudo_before>
    pub(super) fn add_generated(&mut self, generated: Option<&Generated>, transform: &str) {
        match generated {
            Some(Generated { display, .. }) if display == "none" => {}
            Some(Generated { text, alternative: true, .. }) => self.add(text, Gap::Siblings),
            Some(Generated { text, display, .. }) => {
                self.holds_block |= !text.is_empty() && !display.starts_with("inline");
                self.add(&transformed(text, transform), if display == "inline" { Gap::None } else { Gap::Siblings });
            }
            None => {}
        }
    }
}
