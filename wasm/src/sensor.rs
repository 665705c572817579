//! What the sensor in a frame and the worker say to each other. All that a sensor says is untrusted data.

use serde::{Deserialize, Serialize};
use tabtrace_schema::payload::{Choice, Modifier, Point};

use crate::{
    antibot,
    capture::{Capture, NodeId},
    pixels::Report,
    recorder::Masks,
    secrets::{Field, Keypad},
};

pub const PORT_NAME: &str = "sensor";

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Order {
    /// `antibot` is set once the tab is part of the recording. Until then the sensor only waits for input.
    Configure {
        secret_selectors: Vec<String>,
        not_secret_selectors: Vec<String>,
        antibot: Option<Box<antibot::Query>>,
    },
    /// Messages up to `n` have been dealt with for good.
    Ack {
        n: u64,
    },
    /// Asks for an `Input::State`. The port keeps order, so the answer also shows that all earlier input has arrived.
    Probe {
        asked: i64,
    },
    /// Asks for an `Input::Pong`, which shows the same and costs the page less.
    Ping {
        asked: i64,
    },
    Guard(Guard),
    Mask(Masks),
    /// Asks for an `Input::Unannounced`, if there is anything to tell.
    Compare,
    /// Asks for a `Sightings`.
    Sightings {
        from: i64,
    },
    Stop,
}

/// What the sensor needs to know to follow the places that pictures must hide.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Guard {
    pub is_filmed: bool,
    pub secret_fields: Vec<NodeId>,
    /// Some frame in the tab has something to hide, so the frames' movements matter too.
    pub frames_matter: bool,
    /// A CDP client may run scripts in the tab.
    pub has_scripts: bool,
}

/// Has no number and is not acknowledged: one that is lost is asked for again.
#[derive(Deserialize)]
pub struct Sightings {
    pub sightings: Report,
}

/// The fields that every message has, beside those of its `Input`.
#[derive(Clone, Copy, Deserialize)]
pub struct Stamp {
    pub n: u64,
    #[serde(deserialize_with = "crate::clock::millis")]
    pub ts: i64,
    /// The sensor knew the user's secret selectors by then.
    pub configured: bool,
}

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
    /// A key or a paste is about to reach the page's handlers in this field. At most one comes in a second.
    Editing {
        node: NodeId,
    },
    Text(PageText),
    Keypad(Keypad),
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
    Press(Press),
    Release(Release),
    /// The press became a scroll.
    Cancel,
    Click {
        count: u32,
    },
    /// A click without a pointer.
    Activate {
        spot: Spot,
        modifiers: Vec<Modifier>,
    },
    FileDialog,
    Key(Key),
    Edit(Edit),
    Check {
        spot: Spot,
        checked: bool,
        trusted: bool,
    },
    Select(Select),
    Upload {
        spot: Spot,
        files: Vec<String>,
        #[serde(default)]
        dropped: bool,
    },
    Submit {
        spot: Spot,
        submitter: Option<Capture>,
        /// How long ago the person clicked or pressed a key in this form.
        gesture_ms: Option<i64>,
    },
    Scroll {
        spot: Spot,
        to: Point,
    },
    /// A script's click, or its event for a box or for files.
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
    /// The sensor threw while it handled an event.
    Failure,
    /// The sensor's queue was full.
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
    /// Its name and id.
    pub names: Vec<String>,
    pub value: String,
    /// An option's text.
    pub text: String,
    pub listed: bool,
    /// It has changed since the sensor first saw it.
    pub changed: bool,
}

/// Text that has appeared in the document.
#[derive(Deserialize)]
pub struct PageText {
    /// Each as a `secrets::Passage` reads it.
    pub passages: Vec<String>,
    /// When the oldest of it appeared.
    #[serde(deserialize_with = "crate::clock::millis")]
    pub since: i64,
    /// There was more than one message can hold.
    pub is_cut: bool,
}

/// An element and its page, copied before the page reacted.
#[derive(Deserialize)]
pub struct Spot {
    pub capture: Capture,
    pub page: Page,
    /// The position of the frame in each document above it, outermost first.
    pub path: Vec<i32>,
    pub keypad: Option<PadKey>,
}

/// A key of a `Keypad`, which has been reported just before.
#[derive(Deserialize)]
pub struct PadKey {
    pub pad: NodeId,
    pub key: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Page {
    pub url: String,
    pub title: String,
    pub headings: Vec<Text>,
    pub alerts: Vec<Text>,
    pub scroll: [f64; 2],
    pub outcome: Outcome,
}

/// What became of that which was touched last.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Outcome {
    /// A custom checkbox or switch.
    pub toggle: Option<Toggle>,
    /// The subject of the last spot, if it is still where it was.
    pub steady: Option<NodeId>,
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
    pub spot: Spot,
    pub at: Point,
    pub button: i32,
    pub modifiers: Vec<Modifier>,
    pub reveals: Vec<Reveal>,
}

#[derive(Deserialize)]
pub struct Release {
    pub at: Point,
    pub over: Option<Capture>,
    /// The movement selected text.
    #[serde(default)]
    pub selected: bool,
    /// It was the browser's own drag and drop.
    #[serde(default)]
    pub dragged: bool,
}

/// A sign that resting on the captured element made the pressed one appear.
#[derive(Deserialize)]
pub struct Reveal {
    pub capture: Capture,
    #[serde(deserialize_with = "crate::clock::millis")]
    pub ts: i64,
    pub by: RevealedBy,
    /// What appeared lies over the page, as a menu does.
    pub floating: bool,
    /// Pixels between the two.
    pub gap: Option<i32>,
    /// From the pointer's arrival, and from the last press or key, to a script's change.
    pub delay_ms: Option<i64>,
    pub since_action_ms: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RevealedBy {
    StyleSheet,
    Script,
    Layout,
}

#[derive(Deserialize)]
pub struct Key {
    pub spot: Spot,
    pub key: String,
    pub modifiers: Vec<Modifier>,
    pub field: Option<Field>,
}

#[derive(Deserialize)]
pub struct Edit {
    pub field: Field,
    pub previous: Option<String>,
    /// Left out while a burst of edits to one field goes on.
    pub spot: Option<Spot>,
    /// The event's `inputType`, or `slide` for a slider that a press or a key moved with no event.
    pub how: String,
    pub trusted: bool,
    /// A key, a paste or an IME came just before it.
    pub gesture: bool,
    pub composing: bool,
    pub autofilled: bool,
    pub visible: bool,
    /// The page dispatched it while it handled another event.
    #[serde(default)]
    pub answer: bool,
    pub prompt: Option<Prompt>,
}

/// How the person's last press or key stands to a field that a script has changed.
#[derive(Clone, Copy, Deserialize)]
pub struct Prompt {
    pub ms: i64,
    /// It was on the element that is drawn in place of the field.
    pub on_stand_in: bool,
    /// It was in a floating panel, entered straight from the field and this many pixels from it.
    pub popup_gap: Option<i32>,
}

#[derive(Deserialize)]
pub struct Select {
    pub spot: Spot,
    pub field: Field,
    pub chosen: Vec<Choice>,
    pub multiple: bool,
    pub trusted: bool,
    /// The page dispatched it while it handled another event.
    #[serde(default)]
    pub answer: bool,
    pub prompt: Option<Prompt>,
}
