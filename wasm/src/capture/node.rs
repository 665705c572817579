//! The format in which the sensor copies an element. Every link is a place in the capture's list of nodes.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

use super::NodeId;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Node {
    pub id: NodeId,
    pub tag: String,
    /// The parent as rendered: a slot, a shadow host or the plain parent.
    pub parent: Option<usize>,
    /// The plain parent of an element that is shown in a slot.
    pub host: Option<usize>,
    /// It is a child of its parent's shadow root.
    pub top: bool,
    /// As rendered. Empty also where the content was not copied.
    pub children: Vec<Child>,
    /// Some of the content was left out.
    pub partial: bool,
    pub attrs: Vec<(String, String)>,
    /// It is, or is inside, something that the user listed as secret.
    pub listed: bool,
    pub svg: bool,
    /// It is an editing host.
    pub editable: bool,
    /// What a field holds; for a select, the text of its chosen options.
    pub value: Option<String>,
    pub checked: Option<bool>,
    /// It is an input with a `<datalist>`.
    pub suggests: bool,

    /// Empty for `inline`.
    pub display: String,
    /// Its `visibility` hides it.
    pub invisible: bool,
    /// Its `text-transform`.
    pub transform: String,
    pub before: Option<Generated>,
    pub after: Option<Generated>,

    pub labelledby: Vec<usize>,
    pub owns: Vec<usize>,
    pub labels: Vec<usize>,
    /// The control of a label.
    pub control: Option<usize>,
    /// A select's options, or the options or rows among which this one stands, in their order.
    pub peers: Vec<usize>,

    // The rest is only known for the subject, the control of its label, and their ancestors.
    /// Its cursor is `pointer`.
    pub pointer: bool,
    /// Its position is `absolute` or `fixed`.
    pub floats: bool,
    /// A sibling next to it has its tag and first class.
    pub repeats: bool,
    /// Left, top, width and height, in the viewport.
    pub rect: Option<[f64; 4]>,
    /// Its place among its parent's elements, from 1.
    pub nth: u32,
    pub clues: Vec<Clue>,

    // The rest is only known in a survey, which has `pointer` for every element and may have `rect`.
    pub focused: bool,
    pub disabled: bool,
    /// It is a checkbox that is neither on nor off.
    pub mixed: bool,
    /// It has more content than it shows, and can be scrolled.
    pub scrolls: bool,
    /// The texts of a select's options.
    pub options: Vec<String>,
    /// It is the label of a hidden input of this type, and has its `checked`.
    pub stands_for: String,
    /// For a frame, its position among the document's frames and its `src`.
    pub frame: Option<(i32, String)>,

    #[serde(skip)]
    pub concealed: bool,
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
    /// It arrives as the computed `content`, and is plain text once the capture is built.
    pub text: String,
    pub display: String,
    /// The text is an alternative for what is drawn.
    #[serde(skip)]
    pub alternative: bool,
}

/// A simple selector that tells the element from its siblings at least.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Clue {
    /// The attributes that it tests, beside the tag. An id stands without the tag.
    pub by: Vec<String>,
    /// Which of the classes it tests.
    pub token: usize,
    /// Inside how many of the element's ancestors nothing else matches.
    pub reach: u8,
}

impl Clue {
    /// The reach of a clue that nothing else in the document or shadow root matches.
    pub const WHOLE_ROOT: u8 = 255;
}

// By hand, as an untagged enum would buffer each value before it looks at it.
impl<'de> Deserialize<'de> for Child {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Child;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a text or the place of a node")
            }

            fn visit_str<E>(self, text: &str) -> Result<Child, E> {
                Ok(Child::Text(text.to_owned()))
            }

            fn visit_u64<E>(self, place: u64) -> Result<Child, E> {
                Ok(Child::Element(usize::try_from(place).unwrap_or(usize::MAX)))
            }

            fn visit_i64<E>(self, place: i64) -> Result<Child, E> {
                Ok(Child::Element(usize::try_from(place).unwrap_or(usize::MAX)))
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
