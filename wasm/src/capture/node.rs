//! The format in which the sensor copies an element. Nodes refer to each other by their index in the capture.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

use super::NodeId;
use crate::sensor::UNIQUE_IN_ROOT;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Node {
    pub id: NodeId,
    pub tag: String,
    /// The parent as rendered: a slot, a shadow host or the plain parent.
    pub parent: Option<usize>,
    /// The plain parent of an element that is shown in a slot.
    pub host: Option<usize>,
    /// The element is a direct child of its parent's shadow root.
    pub top: bool,
    /// The children as rendered. Also empty if the content was not copied.
    pub children: Vec<Child>,
    /// Some of the content was left out.
    pub partial: bool,
    pub attrs: Vec<(String, String)>,
    /// The element is, or is inside, one that the user listed as secret.
    pub listed: bool,
    pub svg: bool,
    /// The element is an editing host.
    pub editable: bool,
    /// A field's value. For a select, this is the text of its chosen options.
    pub value: Option<String>,
    pub checked: Option<bool>,
    /// The element is an input with a `<datalist>`.
    pub suggests: bool,

    /// Empty for `inline`.
    pub display: String,
    /// The computed `visibility` hides the element.
    pub invisible: bool,
    /// The computed `position` is `absolute` or `fixed`. Only a survey for lists has this.
    pub floats: bool,
    /// The computed `text-transform`.
    pub transform: String,
    pub before: Option<Generated>,
    pub after: Option<Generated>,

    pub labelledby: Vec<usize>,
    pub owns: Vec<usize>,
    pub labels: Vec<usize>,
    /// The control of a label.
    pub control: Option<usize>,
    /// A select's options, or the group of options or rows that this element is in, in document order.
    pub peers: Vec<usize>,

    // The rest is only known for the subject, the control of its label, and their ancestors.
    /// The computed `cursor` is `pointer`.
    pub pointer: bool,
    /// An adjacent sibling has the same tag and first class.
    pub repeats: bool,
    /// Left, top, width and height, in the viewport.
    pub rect: Option<[f64; 4]>,
    /// The element's position among its parent's child elements, from 1.
    pub nth: u32,
    pub clues: Vec<SelectorCandidate>,

    // The rest is only known in a survey, which has `pointer` for every element and may have `rect`.
    pub focused: bool,
    pub disabled: bool,
    /// The element is a checkbox that is neither on nor off.
    pub mixed: bool,
    /// The element has more content than it shows, and can be scrolled.
    pub scrolls: bool,
    /// The texts of a select's options.
    pub options: Vec<String>,
    /// If the element is the label of a hidden input, that input's type. `checked` is then the input's state.
    pub stands_for: String,
    /// For a frame, its index among the document's frames and its `src`.
    pub frame: Option<(i32, String)>,
    /// The element has `aria-hidden`, and yet draws content where a person can see it.
    pub drawn: bool,
    /// The element is the hidden input of a code editor, and `value` is the text that the editor draws.
    pub is_editor_input: bool,
    /// The element is hidden, and a style rule shows it when the pointer is near.
    pub on_hover: bool,
    /// The computed `opacity` is 0. Except in a survey for lists, this is only known for an element without text.
    pub transparent: bool,
    /// Only set while an element lies over the whole page.
    pub layer: Option<Layer>,

    // The rest is only known in a survey for lists, in which every element has `rect`. The root's is the viewport.
    /// The element does not draw what overflows it.
    pub clips: bool,
    /// The element's own text has no size, or is indented out of sight.
    pub hides_text: bool,
    /// For the root and for an element that has more content than it shows: the offsets x and y, and their limits.
    pub scroll: Option<[f64; 4]>,

    #[serde(skip)]
    pub concealed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Layer {
    /// The element lies over the whole page.
    Cover,
    /// The same, and the page shows through it.
    DimmingCover,
    /// The element is outside the cover, and drawn above it.
    Above,
}

#[derive(Clone, Debug)]
pub(crate) enum Child {
    Element(usize),
    Text(String),
}

/// What `::before` or `::after` shows.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Generated {
    /// The sensor sends the computed `content`. Building the capture decodes it to plain text.
    pub text: String,
    pub display: String,
    /// The text is the alternative text, and not what is drawn.
    #[serde(skip)]
    pub alternative: bool,
}

/// A simple selector that at least distinguishes the element from its siblings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct SelectorCandidate {
    /// The attributes that the selector tests, beside the tag. An id is tested without the tag.
    pub by: Vec<String>,
    /// The index of the class that the selector tests.
    pub token: usize,
    /// The number of ancestors inside which nothing else matches.
    pub reach: u8,
}

impl SelectorCandidate {
    /// The reach of a clue that nothing else in the document or shadow root matches.
    pub const WHOLE_ROOT: u8 = UNIQUE_IN_ROOT;
}

// Written by hand for speed: an untagged enum would buffer each value before looking at it.
impl<'de> Deserialize<'de> for Child {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Child;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a text or the index of a node")
            }

            fn visit_str<E>(self, text: &str) -> Result<Child, E> {
                Ok(Child::Text(text.to_owned()))
            }

            fn visit_u64<E>(self, index: u64) -> Result<Child, E> {
                Ok(Child::Element(usize::try_from(index).unwrap_or(usize::MAX)))
            }

            fn visit_i64<E>(self, index: i64) -> Result<Child, E> {
                Ok(Child::Element(usize::try_from(index).unwrap_or(usize::MAX)))
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
