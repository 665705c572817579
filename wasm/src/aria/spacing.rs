//! Where spaces go between the parts of a name. The W3C's rules leave that open, so these are Chromium's rules.

use super::text::transformed;
use crate::capture::{Element, Generated};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Gap {
    /// It runs on with its neighbours.
    None,
    /// If it has text, that stands apart from its siblings, but not from what is outside their parent.
    Siblings,
    /// It starts a new line, even when it is empty.
    Always,
}

impl Gap {
    /// `apart`: the element's text stands for it, rather than being its content.
    pub(super) fn of(element: Element, apart: bool) -> Self {
        let display = element.node().display.as_str();
        match element.tag() {
            "br" | "wbr" => Self::Always,
            _ if !element.is_inline() && !display.starts_with("inline") => Self::Always,
            "input" | "select" | "textarea" => Self::Always,
            _ if apart || !display.is_empty() || element.tag() == "svg" => Self::Siblings,
            _ => Self::None,
        }
    }
}

/// The text of one element's children.
#[derive(Default)]
pub(super) struct Line {
    text: String,
    owes_space: bool,
    holds_block: bool,
}

impl Line {
    pub(super) fn finish(self) -> String {
        if self.holds_block { self.text + " " } else { self.text }
    }

    pub(super) fn add(&mut self, text: &str, gap: Gap) {
        if gap == Gap::Always {
            self.text.extend([" ", text, " "]);
        } else if !text.is_empty() {
            if !self.text.is_empty() && (self.owes_space || gap == Gap::Siblings) {
                self.text.push(' ');
            }
            self.text += text;
            self.owes_space = gap == Gap::Siblings;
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
