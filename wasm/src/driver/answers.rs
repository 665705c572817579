//! What a sensor answers to the driver's queries. As all that a sensor says, it is untrusted data.

use serde::Deserialize;
use tabtrace_schema::{Error, ErrorCode, Result};

use crate::{
    capture::{Capture, NodeId},
    pixels::Area,
    secrets::Field,
    sensor::Spot,
};

#[derive(Deserialize)]
pub struct Reply<T> {
    pub answer: Option<T>,
    /// The element that the query named has left the document.
    #[serde(default)]
    pub gone: bool,
    pub failure: Option<String>,
    /// The recorder knows the document's secret fields once it has had the message with this number.
    #[serde(default)]
    pub posted: u64,
    /// The document's address and title.
    pub page: Option<[String; 2]>,
}

#[derive(Deserialize)]
pub struct Survey {
    pub capture: Capture,
    pub height: f64,
    /// How many rows of long lists were left out, above the viewport and below.
    pub skipped: [usize; 2],
}

#[derive(Deserialize)]
pub struct Matches {
    /// None if the selector is not valid.
    pub matches: Option<Vec<Match>>,
}

#[derive(Deserialize)]
pub struct Match {
    pub node: NodeId,
    pub visible: bool,
    pub text: String,
}

/// A point at which an element can be seen, in a document's viewport.
#[derive(Deserialize)]
pub struct Reach {
    pub point: Option<[f64; 2]>,
    /// What is hit there in its place.
    pub cover: Option<Capture>,
    /// Of the viewport.
    pub width: f64,
}

#[derive(Deserialize)]
pub struct Inspection {
    /// An input's type; otherwise `textarea`, `select`, `editor` or nothing.
    pub kind: String,
    pub disabled: bool,
    pub readonly: bool,
    pub checked: Option<bool>,
    pub href: String,
    pub animated: bool,
    #[serde(flatten)]
    pub reach: Reach,
}

/// The element at a point, or the one with the focus.
#[derive(Deserialize)]
pub struct PickedOut {
    pub node: Option<NodeId>,
    pub frame: Option<IntoFrame>,
}

#[derive(Deserialize)]
pub struct IntoFrame {
    pub place: (i32, String),
    pub point: [f64; 2],
}

#[derive(Deserialize)]
pub struct Spotted {
    pub spot: Spot,
    pub field: Option<Field>,
}

#[derive(Deserialize)]
pub struct Focused {
    pub value: String,
    pub focused: bool,
    pub max_length: Option<usize>,
}

/// A field after text was sent to it.
#[derive(Deserialize)]
pub struct ReadBack {
    pub value: String,
    pub had_input: bool,
    /// The page has moved the focus or changed, as it does when it makes a tag or a chip of the text.
    pub has_moved_on: bool,
}

#[derive(Deserialize)]
pub struct Toggled {
    pub checked: Option<bool>,
}

#[derive(Deserialize)]
pub struct Scroller {
    pub node: NodeId,
    pub point: Option<[f64; 2]>,
}

#[derive(Deserialize)]
pub struct Geometry {
    pub area: Area,
    pub scroll: [f64; 2],
    pub viewport: [f64; 2],
    pub page: [f64; 2],
}

#[derive(Deserialize)]
pub struct Rest {
    pub changed: bool,
    pub animated: bool,
}

#[derive(Deserialize)]
pub struct Options {
    pub multiple: bool,
    pub options: Vec<ListOption>,
}

#[derive(Deserialize)]
pub struct ListOption {
    pub value: String,
    pub text: String,
    pub disabled: bool,
    pub selected: bool,
}

impl Options {
    /// The place of the option with this value, or else this text, or else this text in another case.
    pub fn place_of(&self, wanted: &str) -> Result<Option<usize>> {
        let lowered = wanted.trim().to_lowercase();
        let tests: [&dyn Fn(&ListOption) -> bool; 3] =
            [&|option| option.value == wanted, &|option| option.text == wanted, &|option| {
                option.text.trim().to_lowercase() == lowered
            }];
        match tests.iter().find_map(|fits| self.options.iter().position(fits)) {
            Some(place) if self.options[place].disabled => {
                Err(Error::new(ErrorCode::TargetDisabled, "That option is disabled."))
            }
            place => Ok(place),
        }
    }
}

/// What is around an element that tells what using it would do.
#[derive(Deserialize)]
pub struct Stakes {
    pub dialog: Option<String>,
    pub submitter: Option<Capture>,
}
