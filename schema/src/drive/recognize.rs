//! The requests that find a recorded target on the current page, and that read how the page reacted. Only runs use
//! them; they are not a caller's commands.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Candidate, PageOptions};
use crate::{
    Target,
    evidence::{Message, Panel},
    payload::Point,
};

/// Waits for an element that clearly matches the recorded target. Fails with `target_ambiguous` if the best match is
/// doubtful, and with `target_not_found` if nothing is close. Both errors list the `candidates`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recognize {
    pub target: Target,
    pub purpose: Purpose,
    /// `None` for a replay, which needs exactly the element that was recorded.
    pub intent: Option<Intent>,
    /// The name of the target's row, if more than `item` may be in its cell.
    pub item_pattern: Option<TextPattern>,
    /// The target's name, if a part of it is unknown.
    pub name_pattern: Option<TextPattern>,
    /// A selector for the part of the element that is wanted.
    pub part: Option<String>,
    /// The page has had time to load. So the search may scroll through a list, and look outside the recorded one.
    pub is_thorough: bool,
    /// A row that the list does not show is looked for on its other pages. That does not count against the timeout.
    #[serde(default)]
    pub turns_pages: bool,
    /// Set by the daemon where input is forbidden. Paging then only scrolls and opens the addresses of links.
    #[serde(default)]
    pub is_read_only: bool,
    #[serde(flatten)]
    pub on: PageOptions,
}

/// The literal parts of a text, with anything between them. A first or last part that is empty leaves that end open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TextPattern(pub Vec<String>);

/// Makes a skill's step match the element that serves the same purpose as the recorded one. The element's row must
/// contain the target's `item`, and may contain any other text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    /// True if the target's name contains a parameter, so the name must match.
    pub supplies_name: bool,
    /// True if the target's `item` is a parameter, so the row must match.
    pub supplies_item: bool,
    /// True if the element submits the form that is being filled in.
    pub submits: bool,
}

/// The button that dismisses a consent overlay while agreeing to the least, if the page has one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ConsentButton {
    pub button: Option<Candidate>,
}

/// What the step will do with the element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// An ordinary interaction, for which the element must be visible.
    #[default]
    Use,
    /// Setting a checkbox or a file input, which a page may hide behind its label.
    Set,
    /// Pressing a key, for which the element must have the focus.
    Key,
    /// Scrolling or dropping on a container, whose text does not identify it.
    Contain,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recognized {
    pub element: Candidate,
    /// The kinds of evidence, such as `name` or `selector`, that differ from the recording.
    pub changed: Vec<String>,
    /// The element's left, top, width and height, in its document's viewport.
    pub area: [f64; 4],
    /// The scroll offset of the element's content.
    pub scrolled: Point,
    /// The value of a custom slider.
    pub level: Option<f64>,
    /// The field's redacted value. Filled in only when matching with an intent.
    pub value: Option<String>,
    /// The ref of the wanted part of the element, if it has that.
    pub part: Option<String>,
    pub checked: Option<bool>,
    /// The element's `expanded`, `pressed` and `selected`, as far as it has them.
    pub state: BTreeMap<String, bool>,
}

/// Reads what the page shows, in all of its documents.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReadView {
    #[serde(flatten)]
    pub on: PageOptions,
}

/// What a page shows outside its fields, redacted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PageView {
    /// Each block of text, as the texts of its nodes. Messages are left out.
    pub lines: Vec<Vec<String>>,
    /// The page has more text than was read.
    pub is_partial: bool,
    pub messages: Vec<Message>,
    pub panels: Vec<Panel>,
    /// The states of the element that got the last input, if it is still in the page.
    pub state: Option<BTreeMap<String, bool>>,
    /// Rises whenever the page's DOM changes.
    pub changes: u64,
}

/// What a run can click to get at an element that is hidden or covered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FindWayThrough {
    /// The ref of the element, or `None` for only a blank point.
    pub element: Option<String>,
    #[serde(flatten)]
    pub on: PageOptions,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WayThrough {
    /// The control that expands the section around the element, or that closes the dialog over it.
    pub control: Option<Candidate>,
    /// A point of the viewport at which a click only closes pop-ups and leaves the field.
    pub blank: Option<[f64; 2]>,
}
