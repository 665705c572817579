//! How a trace describes an element, and the page around it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Timestamp,
    evidence::{Effect, Message, Row, RowLookup},
};

/// An element, with what it takes to find it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    /// The ARIA role; `generic` for an element that has none.
    pub role: String,
    /// The accessible name; may be empty.
    pub name: String,
    /// Finds exactly this element in its own document or shadow root.
    pub selector: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub tag: String,
    /// The visible text, where it differs from the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The text of a form control's label, where it differs from the name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Attributes that are likely to be the same on the next visit.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, String>,
    /// The text of the enclosing row or card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// What that row or card is called: its heading, or else its first piece of text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// Only in the plan of a skill or a replay: how to find the row that `item` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub row: Option<Box<RowLookup>>,
    /// Selectors of the shadow hosts around the element, outermost first, each in its own root.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadow_hosts: Vec<String>,
    /// The frames around the element, outermost first; none in a tab's main document.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<FrameRef>,
}

/// A frame: what it shows, and its element in the parent document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FrameRef {
    pub url: String,
    /// The accessible name of the frame's element.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Absent where the parent document could not tell which of its frames this is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadow_hosts: Vec<String>,
}

/// A small summary of a page, taken before and after each step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PageState {
    /// The address of the tab, also for a step inside a frame.
    pub url: String,
    pub title: String,
    /// The first visible headings of the document in which the step took place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headings: Vec<String>,
    /// Visible alerts, status messages and form errors.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<String>,
    /// What the page tells the user, each with its tone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    /// Only in `before`: the like things that the target is in, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<Row>,
    /// Only in `after`: how the step changed the page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Box<Effect>>,
    /// Only in `after`: the texts that were typed or chosen so far, and that the page shows outside its fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown: Vec<String>,
    /// Only in `after`: the names of the rows that were chosen so far, and that the page does not show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unshown: Vec<String>,
    /// The value of the step's field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Whether the step's box or switch is on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked: Option<bool>,
    /// The options among which the step chose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
    /// The tab had closed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closed: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screenshot: Option<Screenshot>,
}

/// A picture of the tab, with its secret fields covered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Screenshot {
    /// `frames/`, 32 hexadecimal digits of the picture's SHA-256 and `.jpg`: its path in the recording's folder or zip.
    pub file: String,
    pub width: u32,
    pub height: u32,
    /// When the screen looked like this.
    pub ts: Timestamp,
    /// Where the step's target is, in the picture's pixels. In `after`, only if it has not moved or gone.
    #[serde(rename = "box", default, skip_serializing_if = "Option::is_none")]
    pub target_box: Option<Rect>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}
