//! The queries that commands send to a document's sensor. Each type names its answer, from `answers.rs`.
//!
//! `extension/sensor/queries.js` has a handler for each query, typed by a declaration file that is generated from this
//! table. To add a query, add a row here and a handler there, and regenerate the declarations:
//!
//! ```sh
//! TABTRACE_UPDATE=1 cargo test -p tabtrace-wasm --lib driver::query_declarations
//! ```

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use tabtrace_schema::drive::Scrolled;

use super::answers::*;
use crate::{
    capture::{Capture, NodeId},
    pixels::PositionReport,
    view::RawView,
};

pub trait Query: Serialize {
    const KIND: &'static str;
    /// True if the answer must not be used until the recorder has handled every message that the sensor posted before
    /// it. Only then does the recorder know which of the fields in the answer are secret.
    const WAITS_FOR_RECORDER: bool;
    type Answer: DeserializeOwned;
}

/// A query as it is sent.
#[derive(Serialize)]
pub struct QueryMessage<Q> {
    kind: &'static str,
    /// The element that the query is about. Without one, the sensor takes the document element.
    node: Option<NodeId>,
    #[serde(flatten)]
    query: Q,
}

impl<Q: Query> QueryMessage<Q> {
    pub fn new(node: Option<NodeId>, query: Q) -> Self {
        Self { kind: Q::KIND, node, query }
    }
}

/// An answer whose content is not read.
type Unread = Value;

macro_rules! queries {
    (@waits) => { false };
    (@waits waits_for_recorder) => { true };
    ($(
        $(#[$attribute:meta])*
        $kind:literal => $name:ident { $($(#[$field_attribute:meta])* $field:ident: $type:ty),* $(,)? }
            -> $answer:ty $(, $flag:ident)?;
    )*) => {
        $(
            $(#[$attribute])*
            #[derive(Clone, Serialize)]
            #[cfg_attr(test, derive(schemars::JsonSchema))]
            pub struct $name {
                $($(#[$field_attribute])* pub $field: $type),*
            }

            impl Query for $name {
                const KIND: &'static str = $kind;
                const WAITS_FOR_RECORDER: bool = queries!(@waits $($flag)?);
                type Answer = $answer;
            }
        )*

        #[cfg(test)]
        pub(super) fn declare_all(declarations: &mut super::query_declarations::Declarations) {
            $(declarations.add::<$name>();)*
        }
    };
}

queries! {
    // Finding elements.

    /// Finds the elements that match a CSS selector, or else the innermost ones that contain a text.
    "locate" => Locate {
        #[serde(skip_serializing_if = "Option::is_none")]
        css: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<String>,
    } -> Matches;
    /// Finds the control that is meant when the element is its label, a part of it, or a wrapper around it.
    "find_control" => FindControl {
        /// A CSS selector for the kinds of control that are wanted.
        kinds: &'static str,
    } -> NodeId;
    /// Finds the element at a point of the viewport, or without a point, the focused element.
    "find_element_at" => FindElementAt { point: Option<[f64; 2]> } -> ElementAtPoint;
    /// Finds what a wheel over the element would scroll, or without an element, the page's main scroller.
    "find_scroller" => FindScroller {} -> Scroller;
    /// Finds the visible part of the element that a relative selector means, or else returns the element.
    "find_part" => FindPart { css: String } -> NodeId;
    /// Finds a point on the element, or if that is hidden, on its nearest visible ancestor.
    "find_hover_point" => FindHoverPoint {} -> HoverPoint;
    /// Brings a scroller into view, and finds a point at which the wheel moves it along the given axis.
    "find_wheel_point" => FindWheelPoint { is_sideways: bool } -> HoverPoint;
    /// Finds a blank point of the page, and for an element, the control that expands or uncovers it.
    "find_way_through" => FindWayThrough {} -> WayThrough;
    /// Returns the document's index among its parent's frames.
    "get_frame_index" => GetFrameIndex {} -> i32;

    // Checking whether an element is ready for input, and whether the page has settled.

    "is_visible" => IsVisible {} -> bool;
    /// Scrolls the element into view if that is needed, and reports its state and the point at which to give it input.
    "inspect" => Inspect {
        /// The wanted point, measured from the element's top left corner.
        offset: Option<[f64; 2]>,
        /// Scrolls the element to this position even if it is in view.
        scroll: Option<ScrollAlignment>,
        /// Waits for the first animation frame after the previous inspection, and reports the pointer's moves since then.
        after_next_frame: bool,
    } -> Inspection;
    /// Converts a point in a child frame's viewport to this document's, and reports what covers the frame there.
    "map_point_from_frame" => MapPointFromFrame {
        index: i32,
        url: String,
        point: [f64; 2],
        /// The width of the frame's viewport.
        width: f64,
    } -> HitTest;
    /// Lets one animation frame pass, and reports what happened in it.
    "watch_frame" => WatchFrame {} -> FrameActivity;

    // Reading.

    /// Copies the element and all that is inside it.
    #[derive(Default)]
    "take_survey" => TakeSurvey {
        /// Each element comes with its position.
        boxes: bool,
        /// The copy has every class, to find a recorded element in it. Otherwise it has what an outline needs.
        for_matching: bool,
        /// The copy also has what it takes to read lists and to find their pagers. This needs `for_matching` and `boxes`.
        for_lists: bool,
        /// In a huge page, only the rows between these distances from the viewport's top and bottom edges are copied.
        reach: Option<[f64; 2]>,
        /// In a huge page, only the rows that have all of these words, which are in lower case, are copied.
        words: Vec<String>,
    } -> Survey, waits_for_recorder;
    "capture_element" => CaptureElement {} -> Capture, waits_for_recorder;
    /// Captures many elements in one message. An element that has gone has no capture.
    "capture_elements" => CaptureElements { nodes: Vec<NodeId> } -> Vec<Option<Capture>>, waits_for_recorder;
    /// Copies the element and the state of its page, for a step.
    "take_spot" => TakeSpot {} -> Spotted, waits_for_recorder;
    "read_field" => ReadField {} -> ReadBack, waits_for_recorder;
    /// Reads the lines that a code editor draws. The element is its hidden input.
    "read_editor" => ReadEditor {} -> EditorText, waits_for_recorder;
    "read_view" => ReadView {} -> RawView, waits_for_recorder;
    "get_markup" => GetMarkup {} -> String, waits_for_recorder;
    /// Measures the elements that a screenshot has to mask at each rendering, until the next report.
    "watch_masks" => WatchMasks {} -> Unread;
    /// Reports where the elements that a screenshot has to mask have been since the time `from`.
    "report_masks" => ReportMasks { from: i64 } -> PositionReport, waits_for_recorder;
    "get_risk_context" => GetRiskContext {} -> RiskContext;
    "get_checked_state" => GetCheckedState {} -> CheckedState;
    "list_options" => ListOptions {} -> OptionList;
    "get_scroll_offset" => GetScrollOffset {} -> Scrolled;
    "get_geometry" => GetGeometry {} -> Geometry;
    "inspect_file_input" => InspectFileInput {} -> FileInputState;
    /// Does nothing. The envelope of the answer is what matters.
    "ping" => Ping {} -> Unread;

    // Changing the page, where real input cannot.

    /// Focuses a field, and selects its text or, with `append`, puts the caret at its end.
    "focus_field" => FocusField { append: bool } -> FocusedField;
    /// Selects a range of the focused field's value, counted in UTF-16 units.
    "select_range" => SelectRange { start: usize, end: usize } -> Unread;
    /// Scrolls the list that this row is in to its start, or else on past the row.
    "page_list" => PageList { from_start: bool } -> Paged;
    /// Inserts text if the field still has the focus. Unlike input from the debugger, it cannot reach another frame.
    "insert_into_field" => InsertIntoField { text: String } -> Unread;
    "set_value" => SetValue { value: String } -> Unread;
    "select_options" => SelectOptions { indices: Vec<usize> } -> Unread;
    "set_scroll_offset" => SetScrollOffset { x: Option<i64>, y: Option<i64> } -> Unread;
    /// Removes the frames of other extensions, and says whether the document has had one in the last seconds.
    "remove_extension_frames" => RemoveExtensionFrames {} -> bool;
    /// Stores the element under `key` in a global of the extension's isolated world, where the debugger can fetch it.
    "expose_element" => ExposeElement { key: String } -> Unread;
}

/// A value of `scrollIntoView`'s `block` option.
#[derive(Clone, Copy, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ScrollAlignment {
    Center,
    End,
    Start,
}

impl Locate {
    pub fn by_css(css: &str) -> Self {
        Self { css: Some(css.into()), text: None }
    }

    pub fn by_text(text: &str) -> Self {
        Self { css: None, text: Some(text.into()) }
    }
}
