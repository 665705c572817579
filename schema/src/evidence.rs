//! What a trace keeps about a step besides its target: the list that the target is in, and how the page reacted.

use std::{collections::BTreeMap, ops::Not};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One of several like things that holds a step's target, such as a table's row, a card, an option or a tree's node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Row {
    pub shape: RowShape,
    /// The row's pieces of text, in the page's order.
    pub cells: Vec<Cell>,
    /// For each of the nearest other rows, the name of the element in the target's place. Null if it has none.
    pub counterparts: Vec<Option<String>>,
    /// The heading, legend or label of the list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caption: Option<String>,
    /// The role of what the list is in, such as `navigation`, `menu`, `listbox` or `table`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<String>,
    /// The counterparts are links or inputs that differ from the target only in an id or a value.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_uniform: bool,
}

/// The markup of a row, by which its list and its other rows are recognised.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RowShape {
    /// The row's tag, role and classes, as in `tr.issue` or `div[row]`.
    pub kind: String,
    /// The tags, ids and classes of the elements around the row.
    pub list: String,
    /// The way from the row to the target, as tags with their positions: `td:3 a:2`. Empty for the row itself.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// The classes of the target and of its icon.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub classes: String,
    /// The heading of the target's column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
}

/// A piece of a row's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cell {
    pub text: String,
    #[serde(flatten)]
    pub slot: Slot,
    /// `heading`, `link`, `button` or `label`, if the text is in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// What each of the other rows has in the same slot, in the order of `counterparts`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<String>,
    /// The text is the target's own, or its label's.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_own: bool,
}

/// Where in a row a piece of text is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Slot {
    /// The tags from the row down to the text.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tags: String,
    /// The heading of the column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
}

/// How a replay or a skill finds a target by its row. The row is the one that has the target's `item` in `slot`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RowLookup {
    #[serde(flatten)]
    pub shape: RowShape,
    pub slot: Slot,
    /// The list's caption, which decides between lists that are built alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caption: Option<String>,
    /// The target's own text differs from row to row, so its place in the row identifies it.
    #[serde(skip_serializing_if = "Not::not")]
    pub any_name: bool,
}

/// How a whole list is recognised on another visit, or on its next page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListIdentity {
    /// The list's caption, label or heading.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub columns: Vec<String>,
    /// The rows' tag, role and classes. Empty for a table or a grid, which its columns identify.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// The tags, ids and classes of the list and of the elements around it.
    pub list: String,
    /// How many lists that are built alike come before this one in its document.
    pub position: usize,
    /// The document has other lists that are built alike, so only its name tells this one from them.
    #[serde(skip_serializing_if = "Not::not")]
    pub has_twins: bool,
    /// How many frames are around the list.
    pub frames: usize,
}

/// How a step changed the page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Effect {
    /// The panels that the step opened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opened: Vec<Panel>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub closed: Vec<Panel>,
    /// The first lines of text that the page did not show before. Left out if the step loaded another document.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub appeared: Vec<String>,
    /// The first lines of text that the page no longer shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub went: Vec<String>,
    /// Each of the target's states that changed, with its new value: `expanded`, `pressed` or `selected`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub state: BTreeMap<String, bool>,
}

/// Something with text that lies over the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Panel {
    Dialog,
    Menu,
    Listbox,
}

/// Something that the page tells the user, whether or not it has an ARIA role.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub text: String,
    pub tone: Tone,
    /// The label of the field that the message is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Error,
    Warning,
    Success,
    #[default]
    Neutral,
}

/// How typing changed the text that was there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Edit {
    pub kind: EditKind,
    /// For `insert`, the text that was overwritten.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub removed: String,
    /// For `insert`, the text just before the edit.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub after: String,
    /// For `insert`, the text just after the edit.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub before: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EditKind {
    /// The typed text took the place of all that was there.
    #[default]
    Replace,
    Append,
    Prepend,
    /// The text went between two parts of the old text.
    Insert,
    /// The text went in at the caret of a code editor, whose content cannot be read.
    AtCaret,
}
