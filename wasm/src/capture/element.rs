//! A view of one element of a capture, with navigation to its relatives.

use std::iter;

use super::{
    Capture, NodeId,
    input_types::INPUT_TYPES,
    node::{Child, Node},
};

#[derive(Clone, Copy)]
pub struct Element<'a> {
    capture: &'a Capture,
    node: &'a Node,
}

pub(crate) enum Content<'a> {
    Element(Element<'a>),
    Text(&'a str),
}

impl PartialEq for Element<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.node, other.node)
    }
}

impl<'a> Element<'a> {
    pub(super) fn at(capture: &'a Capture, index: usize) -> Option<Self> {
        Some(Self { capture, node: capture.nodes.get(index)? })
    }

    pub(crate) fn node(self) -> &'a Node {
        self.node
    }

    pub fn id(self) -> NodeId {
        self.node.id
    }

    /// The element's place in a survey, which has its elements in the order of the document.
    pub(crate) fn position(self) -> usize {
        self.capture.indices.get(&self.node.id).copied().unwrap_or_default()
    }

    /// Whether `inner` is this element or is inside it.
    pub(crate) fn contains(self, inner: Self) -> bool {
        inner.line().any(|up| up == self)
    }

    pub fn tag(self) -> &'a str {
        &self.node.tag
    }

    pub fn attr(self, name: &str) -> Option<&'a str> {
        self.node.attrs.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn has(self, name: &str) -> bool {
        self.attr(name).is_some()
    }

    /// The attribute, unless it is blank.
    pub fn filled(self, name: &str) -> Option<&'a str> {
        self.attr(name).filter(|value| !value.trim_ascii().is_empty())
    }

    pub(crate) fn is_true(self, name: &str) -> bool {
        self.attr(name).is_some_and(|value| value.trim_ascii().eq_ignore_ascii_case("true"))
    }

    /// The type of an `<input>`, in lower case.
    pub fn input_type(self) -> Option<&'static str> {
        let given = (self.tag() == "input").then(|| self.attr("type").unwrap_or_default())?;
        Some(INPUT_TYPES.iter().copied().find(|known| known.eq_ignore_ascii_case(given)).unwrap_or("text"))
    }

    /// Whether the user types or picks the element's content.
    pub fn is_field(self) -> bool {
        match self.input_type() {
            Some(kind) => !matches!(kind, "button" | "submit" | "reset" | "image" | "checkbox" | "radio"),
            None => {
                matches!(self.tag(), "textarea" | "select")
                    || self.node.editable
                    || matches!(self.attr("role"), Some("textbox" | "searchbox" | "spinbutton"))
            }
        }
    }

    /// The parent as rendered: a slot, a shadow host or the plain parent.
    pub fn parent(self) -> Option<Self> {
        Self::at(self.capture, self.node.parent?)
    }

    /// The parent in the element's own document or shadow root.
    pub(crate) fn tree_parent(self) -> Option<Self> {
        if self.node.top { None } else { Self::at(self.capture, self.node.host.or(self.node.parent)?) }
    }

    /// The host of the shadow root that the element belongs to.
    pub(crate) fn shadow_host(self) -> Option<Self> {
        iter::successors(Some(self), |element| element.tree_parent()).last()?.parent()
    }

    /// The element and its ancestors as rendered, innermost first.
    pub fn line(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |element| element.parent())
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        self.line().skip(1)
    }

    pub(crate) fn content(self) -> impl Iterator<Item = Content<'a>> {
        self.node.children.iter().filter_map(move |child| match child {
            Child::Element(index) => Self::at(self.capture, *index).map(Content::Element),
            Child::Text(text) => Some(Content::Text(text)),
        })
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        self.content().filter_map(|child| if let Content::Element(child) = child { Some(child) } else { None })
    }

    /// The elements at these indices, which come from one of the node's lists of references.
    pub(crate) fn follow(self, indices: &'a [usize]) -> impl Iterator<Item = Self> {
        indices.iter().filter_map(move |&index| Self::at(self.capture, index))
    }

    pub(crate) fn labels(self) -> impl Iterator<Item = Self> {
        self.follow(&self.node.labels)
    }

    /// Whether the element has `display: none`, which hides all of its content too.
    pub(crate) fn is_undisplayed(self) -> bool {
        self.node.display == "none"
    }

    /// Whether the element's text runs on with the text beside it.
    pub(crate) fn is_inline(self) -> bool {
        matches!(self.node.display.as_str(), "" | "contents" | "ruby")
    }
}
