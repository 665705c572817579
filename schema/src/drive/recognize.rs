//! Finding a recorded target again. Only a run asks for this; it is no caller's command.

use serde::{Deserialize, Serialize};

use super::{Candidate, On};
use crate::{Target, payload::Point};

/// Waits for the element that is clearly the recorded one. Fails with `target_ambiguous` if the best is doubtful and
/// with `target_not_found` if nothing comes near, each with the `candidates`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recognize {
    pub target: Target,
    pub purpose: Purpose,
    /// None for a replay, which wants the very element that was recorded.
    pub intent: Option<Intent>,
    #[serde(flatten)]
    pub on: On,
}

/// A skill wants the element that plays the recorded one's part. Its row has to be the target's `item`, and may say
/// anything beside that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    /// A parameter is in the target's name, so no other words will do.
    pub supplies_name: bool,
    /// A parameter is its `item`, so no other row will do.
    pub supplies_item: bool,
    /// It submits the form that is being filled in.
    pub submits: bool,
}

/// The least committing button of a consent overlay, if the page has one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WayOut {
    pub button: Option<Candidate>,
}

/// What is to be done with the element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// It has to be seen.
    #[default]
    Use,
    /// A box or a file input, which a page may hide behind its label.
    Set,
    /// It has to have the focus.
    Key,
    /// It is scrolled or dropped on, so the text inside it does not say which one it is.
    Contain,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recognized {
    pub element: Candidate,
    /// The kinds of evidence, such as `name` or `selector`, that are not as they were recorded.
    pub changed: Vec<String>,
    /// Left, top, width and height, in the viewport of its document.
    pub area: [f64; 4],
    /// How far its content is scrolled.
    pub scrolled: Point,
    /// The value of a slider that the page draws.
    pub level: Option<f64>,
    /// For an intent: what the field holds, redacted.
    pub value: Option<String>,
}
