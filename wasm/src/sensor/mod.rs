//! The messages between the sensor in a frame and the worker. Everything that a sensor sends is untrusted data.
//!
//! The user can list sites and selectors as secret. An element that matches such a selector is called "listed".

mod constants;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabtrace_schema::payload::{Choice, Modifier, Point};

use crate::{
    antibot,
    capture::{Capture, NodeId},
    pixels::{PositionReport, ScreenChange},
    recorder::Masks,
    secrets::{Field, Keypad},
    view::RawView,
};

pub use self::constants::*;

/// A message from the worker to a sensor.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Order {
    /// `antibot` is set once the tab is part of the recording. Until then the sensor only waits for input.
    Configure {
        secret_selectors: Vec<String>,
        not_secret_selectors: Vec<String>,
        antibot: Option<Box<antibot::Query>>,
        wants_page_errors: bool,
    },
    /// The messages up to `n` have been handled and persisted, so the sensor can drop them from its queue.
    Ack {
        n: u64,
    },
    /// Asks for an `Input::State`. The port keeps messages in order, so the answer also proves that all earlier input
    /// has arrived. `asked` is the time of the request, and is echoed in the answer.
    Probe {
        asked: i64,
    },
    /// Asks for an `Input::Pong`, which proves the same and costs the page less.
    Ping {
        asked: i64,
    },
    Tracking(Tracking),
    Mask(Masks),
    /// Asks for an `Input::Unannounced`, if any control has changed with no event.
    Compare,
    /// Asks for the `Sightings` since `from`.
    Sightings {
        from: i64,
    },
    /// The tab's screencast is being started, so a frame is about to be taken.
    Capture,
    Stop,
}

/// Tells a sensor what to track for masking pictures, and whether to report what scripts do.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Tracking {
    /// Pictures are being taken of the tab.
    pub is_captured: bool,
    /// The pictures are stills, so the worker has to be told when the page changes.
    pub reports_changes: bool,
    pub secret_fields: Vec<NodeId>,
    /// Some frame in the tab has something to mask, so the positions of frames are tracked too.
    pub tracks_frames: bool,
    /// A CDP client may run scripts in the tab.
    pub has_scripts: bool,
}

/// A message about pictures. It has no number and is not acknowledged: if it is lost, the worker asks again.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PictureNotice {
    /// Where the masked elements have been.
    Sightings(PositionReport),
    ScreenChange(ScreenChange),
}

/// The fields that every numbered message has, beside those of its `Input`.
#[derive(Clone, Copy, Deserialize)]
pub struct MessageHeader {
    pub n: u64,
    #[serde(deserialize_with = "crate::clock::millis")]
    pub ts: i64,
    /// The sensor had the user's secret selectors when it made the message.
    pub configured: bool,
}

/// What the page's own `error` or `unhandledrejection` event tells.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct UncaughtError {
    pub message: String,
    pub stack: String,
    pub url: String,
    pub line: u32,
    pub column: u32,
}

/// A numbered message from a sensor to the worker.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Input {
    Fields {
        fields: Vec<Field>,
    },
    /// The text of elements that match the user's secret selectors.
    Listed {
        texts: Vec<String>,
    },
    /// Hidden inputs, and what is chosen inside elements that match those selectors.
    Controls {
        controls: Vec<Control>,
    },
    /// A key or a paste is about to reach the page's handlers in this field. The sensor sends at most one for a field
    /// in each `EDITING_NOTICE_INTERVAL_MS`.
    Editing {
        node: NodeId,
    },
    Text(PageText),
    /// The lines of the page's view, to which later messages refer by this one's number.
    Lines {
        lines: Vec<Vec<String>>,
    },
    /// An element that looks like a key of this keypad is about to get input.
    Keypad {
        keypad: Keypad,
        press: PadKey,
    },
    Frames {
        frames: Vec<Frame>,
    },
    State(State),
    Pong {
        asked: i64,
    },
    Antibot {
        facts: antibot::Facts,
    },
    PageError {
        error: UncaughtError,
    },
    /// The page throws so many errors that the sensor leaves some out.
    PageErrorFlood,
    Press(Press),
    Release(Release),
    /// The browser has taken the press over, as for scrolling by touch.
    Cancel,
    Click {
        count: u32,
    },
    /// A click without a pointer.
    Activate {
        spot: InputSnapshot,
        modifiers: Vec<Modifier>,
    },
    FileDialog,
    Key(Key),
    /// The user copies from this element.
    Copy {
        spot: InputSnapshot,
    },
    Edit(Edit),
    Check {
        spot: InputSnapshot,
        checked: bool,
        trusted: bool,
    },
    Select(Select),
    Upload {
        spot: InputSnapshot,
        files: Vec<String>,
        #[serde(default)]
        dropped: bool,
    },
    Submit {
        spot: InputSnapshot,
        submitter: Option<Capture>,
        /// How long ago the user clicked or pressed a key in this form.
        gesture_ms: Option<i64>,
    },
    Scroll {
        spot: InputSnapshot,
        to: Point,
    },
    /// A click that a script dispatched, or its event for a checkbox, a radio button or a file input.
    Scripted {
        input: Box<Input>,
    },
    /// The controls that have been set with no event.
    Unannounced {
        changes: Vec<Input>,
    },
    /// A script is reloading the page or going through its history.
    ScriptedNavigation,
    /// A script is closing the tab.
    ScriptedClose,
    /// The sensor threw an exception while it handled an event.
    Failure,
    /// The sensor's queue was full, and it dropped this many messages.
    Lost {
        count: u64,
    },
}

/// A hidden input, a checkbox, a checked radio button or a chosen option.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Control {
    pub node: NodeId,
    /// An input's type, or `select`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The `name` and `id` attributes.
    pub names: Vec<String>,
    pub value: String,
    /// An option's text.
    pub text: String,
    pub listed: bool,
    /// The control has changed since the sensor first saw it.
    pub changed: bool,
}

/// Text that has appeared in the document.
#[derive(Deserialize)]
pub struct PageText {
    /// Each passage is in the format that `secrets::Passage` parses.
    pub passages: Vec<String>,
    /// When the oldest of this text appeared.
    #[serde(deserialize_with = "crate::clock::millis")]
    pub since: i64,
    /// Some text was left out, because there was more than one message can hold.
    pub is_cut: bool,
}

/// The snapshot that goes with an input: its target and its page, taken before the page reacted.
#[derive(Deserialize)]
pub struct InputSnapshot {
    pub capture: Capture,
    pub page: Page,
    /// The index of the frame in each document above it, outermost first.
    pub path: Vec<i32>,
    pub keypad: Option<PadKey>,
    /// The rows around the target, with their neighbours.
    pub excerpt: Option<Capture>,
    /// The target's ARIA states.
    #[serde(default)]
    pub state: BTreeMap<String, bool>,
}

/// A key of the `Keypad` that was reported just before.
#[derive(Deserialize)]
pub struct PadKey {
    pub pad: NodeId,
    pub key: String,
    /// The start of the `href` of the link that the key is in.
    pub href: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Page {
    pub url: String,
    pub title: String,
    pub headings: Vec<Text>,
    pub alerts: Vec<Text>,
    pub scroll: [f64; 2],
    pub view: Option<RawView>,
    pub outcome: Outcome,
}

/// What became of the target of the previous input.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The state of the custom checkbox or switch that was used last.
    pub toggle: Option<Toggle>,
    /// The subjects of that input's spots that are still where they were.
    pub unmoved: Vec<NodeId>,
}

#[derive(Deserialize)]
pub struct Text {
    pub text: String,
    pub listed: bool,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Toggle {
    pub node: NodeId,
    pub checked: bool,
}

#[derive(Deserialize)]
pub struct State {
    pub page: Page,
    pub quiet_ms: i64,
    pub loading: bool,
    pub asked: i64,
}

#[derive(Deserialize)]
pub struct Frame {
    pub index: i32,
    pub src: String,
    pub capture: Capture,
}

#[derive(Deserialize)]
pub struct Press {
    pub spot: InputSnapshot,
    pub at: Point,
    pub button: i32,
    pub modifiers: Vec<Modifier>,
    pub reveals: Vec<HoverEvidence>,
    /// The press is in the text of a code editor that has a hidden input.
    #[serde(default)]
    pub is_in_editor: bool,
    /// The press is on a select whose own list the page has suppressed.
    #[serde(default)]
    pub is_taken_over: bool,
}

#[derive(Deserialize)]
pub struct Release {
    pub at: Point,
    pub over: Option<Capture>,
    /// The rows around `over`.
    #[serde(default)]
    pub excerpt: Option<Capture>,
    /// The movement selected text.
    #[serde(default)]
    pub selected: bool,
    /// The movement was the browser's own drag and drop.
    #[serde(default)]
    pub dragged: bool,
}

/// Evidence that hovering over the captured element made the pressed element, or an ancestor of it, appear.
#[derive(Deserialize)]
pub struct HoverEvidence {
    pub capture: Capture,
    /// The rows around the hovered element.
    pub excerpt: Option<Capture>,
    /// When the pointer entered the hovered element.
    #[serde(deserialize_with = "crate::clock::millis")]
    pub ts: i64,
    #[serde(flatten)]
    pub by: RevealedBy,
    /// The element that appeared lies over the page, as a menu does.
    pub floating: bool,
    /// The distance between the two elements in pixels. None if the hovered one is the page's background.
    pub gap: Option<i32>,
}

#[derive(Deserialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum RevealedBy {
    /// A `:hover` rule overrides a rule that hides the element.
    StyleSheet,
    /// A script changed the element after the pointer had arrived.
    Script {
        /// The time from the pointer's arrival to the change.
        delay_ms: i64,
        /// The time from the last press or key to the change.
        #[serde(default)]
        since_action_ms: i64,
    },
    /// A style sheet cannot be read, and the element is a floating panel whose parent was hovered.
    Layout {
        panel: Edges,
        parent: Edges,
        /// The last press or key was inside the parent.
        follows_action_in_parent: bool,
    },
}

/// A box in the viewport.
#[derive(Deserialize)]
pub struct Edges {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

#[derive(Deserialize)]
pub struct Key {
    pub spot: InputSnapshot,
    pub key: String,
    pub modifiers: Vec<Modifier>,
    pub field: Option<Field>,
}

#[derive(Deserialize)]
pub struct Edit {
    pub field: Field,
    pub previous: Option<String>,
    /// Left out while a burst of edits to one field goes on.
    pub spot: Option<InputSnapshot>,
    /// The event's `inputType`, or `SLIDER_INPUT_TYPE`.
    pub how: String,
    pub trusted: bool,
    /// A key, a paste or an IME came just before the edit.
    pub gesture: bool,
    /// All of the field's text was selected when the key came.
    #[serde(default)]
    pub replaces: bool,
    /// The page emptied the field at this key. The field's value is then what had been typed.
    #[serde(default)]
    pub is_taken: bool,
    pub composing: bool,
    pub autofilled: bool,
    pub visible: bool,
    /// The page dispatched the event from a handler of another event.
    #[serde(default)]
    pub is_nested: bool,
    pub last_gesture: Option<LastGesture>,
    /// Set if the field changed with no event, during a press on such an element.
    pub pressed: Option<PickSource>,
}

/// An element that a user may press to fill a field in.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PickSource {
    /// A number of one or two digits, as a day in a calendar is.
    Day,
    /// An element with the role `option`.
    Option,
}

/// How the user's last press or key relates to a field that a script has changed.
#[derive(Clone, Copy, Deserialize)]
pub struct LastGesture {
    /// How long ago the press or key was.
    pub ms: i64,
    /// The target was the element that a widget draws in place of the hidden field.
    pub on_replacement: bool,
    /// Set if the target was in a floating panel that was entered straight from the field: the panel's distance from
    /// the field in pixels.
    pub popup_gap: Option<i32>,
}

#[derive(Deserialize)]
pub struct Select {
    pub spot: InputSnapshot,
    pub field: Field,
    pub chosen: Vec<Choice>,
    pub multiple: bool,
    pub trusted: bool,
    /// The page dispatched the event from a handler of another event.
    #[serde(default)]
    pub is_nested: bool,
    pub last_gesture: Option<LastGesture>,
}
