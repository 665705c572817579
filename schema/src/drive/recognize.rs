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
    #[serde(flatten)]
    pub on: On,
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
}
