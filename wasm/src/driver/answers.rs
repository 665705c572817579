//! The answers to the queries in `queries.rs`. Like everything that a sensor sends, they are untrusted data.

use std::collections::BTreeMap;

use serde::Deserialize;
use tabtrace_schema::{Error, ErrorCode, Result, payload::Choice};

use crate::{
    capture::{Capture, NodeId},
    matching::read_alike,
    pixels::Area,
    secrets::Field,
    sensor::InputSnapshot,
};

/// What the sensor sends back for any query.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct AnswerEnvelope<T> {
    pub answer: Option<T>,
    /// True if the element that the query named has left the document.
    #[serde(default)]
    pub gone: bool,
    /// The name of the exception that the handler threw.
    pub failure: Option<String>,
    /// The number of the last message that the sensor had posted to the recorder when it answered.
    #[serde(default)]
    pub posted: u64,
    /// The document's URL and title.
    pub page: Option<[String; 2]>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Survey {
    pub capture: Capture,
    /// The height of the viewport.
    pub height: f64,
    /// How many rows of long lists were left out above the viewport, and how many below.
    pub skipped: [usize; 2],
    /// True if something is fading in or out.
    #[serde(default)]
    pub fades: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Matches {
    /// `None` if the selector is not valid CSS.
    pub matches: Option<Vec<Match>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Match {
    pub node: NodeId,
    pub visible: bool,
    /// The element's text, for a search by text.
    pub text: String,
}

/// Where in a document's viewport an element can be given input.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct HitTest {
    /// `None` if the element is not visible.
    pub point: Option<[f64; 2]>,
    /// The element that would get the input instead.
    pub cover: Option<Capture>,
    /// The width of the viewport.
    pub width: f64,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Inspection {
    /// An input's type. For other elements it is `textarea`, `select`, `editor`, `hidden_input` or empty.
    pub kind: String,
    /// For an element that is hidden or ignores the pointer, a point at which hovering may change that.
    pub hover_point: Option<[f64; 2]>,
    pub disabled: bool,
    pub readonly: bool,
    /// `None` for an element that is not a checkbox, a radio button or a switch.
    pub checked: Option<bool>,
    /// The URL of the link that the element is in, or an empty string.
    pub href: String,
    pub animated: bool,
    pub pointer: PointerFacts,
    #[serde(flatten)]
    pub hit_test: HitTest,
}

/// What an element's document has seen of the pointer since the first of two inspections.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PointerFacts {
    was_seen: bool,
    /// A move was on the element, and near the wanted point if the caller has named one.
    was_on_target: bool,
    /// The document is a frame or holds one.
    has_frames: bool,
    /// The tag of the innermost element at the target's point.
    tag_at_point: String,
}

impl PointerFacts {
    /// Whether a press at the point that the pointer was moved to would miss the element.
    ///
    /// Chrome chooses the frame for an input by what it has last drawn, which is out of date for a while after a scroll
    /// or a zoom. Without frames a move can go nowhere else, so one that was not seen was only kept from the sensor.
    pub fn has_missed(&self) -> bool {
        match self.tag_at_point.as_str() {
            // A move that arrives in a frame is not seen in the document around it.
            "iframe" | "frame" | "fencedframe" => self.was_seen,
            // These may or may not hold a document.
            "object" | "embed" => self.was_seen && !self.was_on_target,
            _ => !self.was_on_target && (self.was_seen || self.has_frames),
        }
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ElementAtPoint {
    /// `None` for a point outside the viewport.
    pub node: Option<NodeId>,
    /// Set if the element is a frame.
    pub frame: Option<PointInFrame>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PointInFrame {
    /// The frame's index among the document's frames, and its `src`.
    pub place: (i32, String),
    /// The point in the frame's own viewport.
    pub point: [f64; 2],
}

/// What the recorder needs to make an element the target of a step.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Spotted {
    pub spot: InputSnapshot,
    pub field: Option<Field>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FocusedField {
    pub value: String,
    /// False if the field did not take the focus.
    pub focused: bool,
    pub max_length: Option<usize>,
}

/// The state of a field after text was sent to it.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ReadBack {
    pub value: String,
    /// True if the field has had an `input` event since it was focused.
    pub had_input: bool,
    /// True if the page has moved the focus, or has emptied the field and changed, as when it turns the text into a tag.
    pub has_moved_on: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CheckedState {
    pub checked: Option<bool>,
    /// The element's other ARIA states.
    #[serde(default)]
    pub state: BTreeMap<String, bool>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct HoverPoint {
    pub point: Option<[f64; 2]>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WayThrough {
    pub control: Option<NodeId>,
    pub blank: Option<[f64; 2]>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Paged {
    pub moved: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileInputState {
    pub is_file_input: bool,
    pub multiple: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Scroller {
    pub node: NodeId,
    /// For the page's main scroller, a point at which the wheel scrolls it.
    pub point: Option<[f64; 2]>,
    /// True if the document itself scrolls, and not a box in it.
    pub is_page: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct EditorText {
    /// `None` if the editor draws no text in the DOM.
    pub text: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Geometry {
    /// The element's box in the viewport.
    pub area: Area,
    /// The document's scroll offset.
    pub scroll: [f64; 2],
    /// The size of the viewport.
    pub viewport: [f64; 2],
    /// The size of the whole document.
    pub page: [f64; 2],
}

/// What happened during one animation frame.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FrameActivity {
    /// True if the DOM changed or something scrolled.
    pub changed: bool,
    /// True if a short animation is moving or resizing something.
    pub animated: bool,
    /// True if something is fading in or out.
    #[serde(default)]
    pub fades: bool,
}

/// What surrounds an element, as far as it tells what using the element would do.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RiskContext {
    /// The text of the dialog that the element is in.
    pub dialog: Option<String>,
    /// For a field of a form, the button that Enter would press.
    pub submitter: Option<Capture>,
}

/// The options of a `<select>`.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct OptionList {
    pub multiple: bool,
    pub options: Vec<ListOption>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ListOption {
    pub value: String,
    pub text: String,
    pub disabled: bool,
    pub selected: bool,
}

impl OptionList {
    /// Finds the option with this value, or else with this text, or else with this text in another case. Fails if that
    /// option is disabled.
    pub fn index_of(&self, wanted: &str) -> Result<Option<usize>> {
        let lowered = wanted.trim().to_lowercase();
        let options = || self.options.iter();
        let index = options()
            .position(|option| option.value == wanted)
            .or_else(|| options().position(|option| option.text == wanted))
            .or_else(|| options().position(|option| option.text.trim().to_lowercase() == lowered));
        self.unless_disabled(index)
    }

    /// Finds a recorded option by its text, since its value may be an id that has changed. The value decides among
    /// options that read the same, and stands in for a text that was redacted or has been reworded.
    pub fn index_of_choice(&self, Choice { value, text }: &Choice) -> Result<Option<usize>> {
        let having = |fits: &dyn Fn(&ListOption) -> bool| -> Vec<_> {
            (0..self.options.len()).filter(|at| fits(&self.options[*at])).collect()
        };
        let exact = having(&|option| option.text == *text);
        let alike = if exact.is_empty() { having(&|option| read_alike(&option.text, text)) } else { exact };
        let by_value = self.options.iter().position(|option| option.value == *value);
        let is_one = alike.iter().all(|at| self.options[*at].value == self.options[alike[0]].value);
        self.unless_disabled(match by_value {
            _ if !alike.is_empty() && is_one => alike.first().copied(),
            Some(at) if alike.is_empty() || alike.contains(&at) => by_value,
            _ if alike.is_empty() => None,
            _ => return Err(Error::new(ErrorCode::TargetAmbiguous, "Several options of the list read the same.")),
        })
    }

    fn unless_disabled(&self, index: Option<usize>) -> Result<Option<usize>> {
        if index.is_some_and(|index| self.options[index].disabled) {
            return Err(Error::new(ErrorCode::TargetDisabled, "That option is disabled."));
        }
        Ok(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_has_missed_if_it_was_seen_elsewhere_or_may_have_gone_to_another_frame() {
        for (tag, was_seen, was_on_target, has_frames, has_missed) in [
            ("button", true, true, true, false),
            ("button", true, false, false, true),
            ("button", false, false, true, true),
            ("button", false, false, false, false),
            ("iframe", false, false, true, false),
            ("iframe", true, true, true, true),
            ("embed", false, false, true, false),
            ("embed", true, true, true, false),
            ("embed", true, false, true, true),
        ] {
            let facts = PointerFacts { was_seen, was_on_target, has_frames, tag_at_point: tag.into() };
            assert_eq!(facts.has_missed(), has_missed, "{tag} {was_seen} {was_on_target} {has_frames}");
        }
    }
}
