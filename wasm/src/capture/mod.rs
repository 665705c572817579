//! A capture is the sensor's flat copy of an element, its ancestors and the nearby content. A survey is a capture of a
//! whole document. Both come from a page and are untrusted: building a [`Capture`] drops every reference that would not
//! make a tree.

mod conceal;
mod css_content;
mod element;
mod input_types;
#[cfg(test)]
pub mod markup;
mod node;

use std::collections::HashMap;

use serde::Deserialize;
use tabtrace_schema::payload::Point;

pub(crate) use element::Content;
pub use element::Element;
pub use input_types::{PICKER_INPUT_TYPES, has_browser_widget};
use node::{Child, Node};
pub(crate) use node::{Generated, Layer, SelectorCandidate};

use crate::sensor::MAX_CAPTURED_ANCESTORS;

/// The sensor's id for an element, which stays the same for the life of its document. 0 means no element.
pub type NodeId = u32;

/// The greatest depth of a node. It leaves room for the content that the sensor copies below the deepest subject.
const MAX_DEPTH: usize = MAX_CAPTURED_ANCESTORS + 100;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Unchecked")]
pub struct Capture {
    subject: NodeId,
    nodes: Vec<Node>,
    indices: HashMap<NodeId, usize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Unchecked {
    subject: usize,
    nodes: Vec<Node>,
}

impl From<Unchecked> for Capture {
    fn from(Unchecked { subject, mut nodes }: Unchecked) -> Self {
        let mut depths: Vec<usize> = Vec::with_capacity(nodes.len());
        for (index, node) in nodes.iter_mut().enumerate() {
            node.parent = node.parent.filter(|&parent| parent < index && depths[parent] < MAX_DEPTH);
            node.host = node.host.filter(|&host| node.parent.is_some_and(|parent| host < parent));
            let above = [node.parent, node.host].into_iter().flatten().map(|above| depths[above] + 1).max();
            depths.push(above.unwrap_or(0));
            node.before.iter_mut().chain(&mut node.after).for_each(Generated::decode);
        }
        let mut unclaimed: Vec<_> = nodes.iter().map(|node| node.parent).collect();
        for (index, node) in nodes.iter_mut().enumerate() {
            node.children.retain(|child| match child {
                Child::Element(child) => {
                    unclaimed.get_mut(*child).and_then(|parent| parent.take_if(|parent| *parent == index)).is_some()
                }
                Child::Text(_) => true,
            });
        }
        let indices = nodes.iter().enumerate().map(|(index, node)| (node.id, index)).collect();
        Self { subject: nodes.get(subject).map_or(0, |node| node.id), nodes, indices }
    }
}

impl Capture {
    /// The element of which the capture was taken.
    pub fn subject(&self) -> NodeId {
        self.subject
    }

    pub fn get(&self, id: NodeId) -> Option<Element<'_>> {
        Element::at(self, *self.indices.get(&id)?)
    }

    /// The value of a field.
    pub fn value(&self, id: NodeId) -> Option<&str> {
        self.get(id)?.node().value.as_deref()
    }

    /// The element and its ancestors as they are rendered, through slots and shadow hosts, innermost first.
    pub fn line(&self, id: NodeId) -> Vec<NodeId> {
        self.get(id).into_iter().flat_map(Element::line).map(Element::id).collect()
    }

    /// Converts a point in the viewport to an offset from the top left corner of the element's box.
    pub fn offset_in(&self, id: NodeId, x: f64, y: f64) -> Option<Point> {
        let [left, top, ..] = self.box_of(id)?;
        Some(Point { x: (x - left).round() as i32, y: (y - top).round() as i32 })
    }

    /// The element's box in the viewport: left, top, width and height.
    pub fn box_of(&self, id: NodeId) -> Option<[f64; 4]> {
        self.get(id)?.node().rect
    }

    /// Whether a checkbox, radio button or switch is on. None for other elements, and for the mixed state.
    pub fn checked(&self, id: NodeId) -> Option<bool> {
        let element = self.get(id)?;
        element.node().checked.or_else(|| element.attr("aria-checked")?.trim().to_ascii_lowercase().parse().ok())
    }

    /// In a survey, each frame's element, with its index among the document's frames and its `src`.
    pub fn frames(&self) -> Vec<(NodeId, (i32, String))> {
        self.nodes.iter().filter_map(|node| Some((node.id, node.frame.clone()?))).collect()
    }

    pub(crate) fn elements(&self) -> impl Iterator<Item = Element<'_>> {
        (0..self.nodes.len()).filter_map(|index| Element::at(self, index))
    }

    /// The control of the label that the element is, or is in.
    pub fn control_of(&self, id: NodeId) -> Option<NodeId> {
        let label = self.get(id)?.line().find(|element| element.tag() == "label")?;
        Some(Element::at(self, label.node().control?)?.id())
    }
}
