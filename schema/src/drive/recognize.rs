//! The request that finds a recorded target on the current page. Only runs use it; it is not a caller's command.

use serde::{Deserialize, Serialize};

use super::{Candidate, PageOptions};
use crate::{Target, payload::Point};

/// Waits for an element that clearly matches the recorded target. Fails with `target_ambiguous` if the best match is
/// doubtful, and with `target_not_found` if nothing is close. Both errors list the `candidates`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recognize {
    pub target: Target,
    pub purpose: Purpose,
    /// `None` for a replay, which needs exactly the element that was recorded.
    pub intent: Option<Intent>,
    #[serde(flatten)]
    pub on: PageOptions,
}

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
}
