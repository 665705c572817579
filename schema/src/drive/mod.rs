//! Driving a browser: what a caller can ask, on what terms, and what it is told.

mod actions;
mod charter;
mod outcome;
mod policy;
mod recognize;
mod storage;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::{actions::*, charter::*, outcome::*, policy::*, recognize::*, storage::*};
use crate::{Actor, video::VideoOptions};

/// How long a call waits for the person to answer its question.
pub const QUESTION_WAIT_MS: u64 = 120_000;
pub const DEFAULT_TIMEOUT_MS: u64 = 30_000;
pub const MAX_TIMEOUT_MS: u64 = 600_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case")]
pub enum Action {
    Navigate(Navigate),
    Back(Back),
    Forward(Forward),
    Reload(Reload),
    Click(Click),
    Type(Type),
    Select(Select),
    Check(Check),
    Hover(Hover),
    Keyboard(Keyboard),
    Scroll(Scroll),
    Drag(Drag),
    Upload(Upload),
    Download(Download),
    Wait(Wait),
    Dialog(Dialog),
    Screenshot(Screenshot),
    Evaluate(Evaluate),
    Snapshot(Snapshot),
    Find(Find),
    Recognize(Box<Recognize>),
    FindRefusal {
        on: On,
    },
    Describe(Describe),
    Text(Text),
    Content(Content),
    Url(GetUrl),
    Title(GetTitle),
    OpenPage(OpenPage),
    SwitchPage(SwitchPage),
    SwitchLatest(SwitchLatest),
    ClosePage(ClosePage),
    ListPages(ListPages),
    StartVideo {
        on: On,
        options: VideoOptions,
    },
    Observe(Observe),
    SaveState {
        profile: Option<String>,
    },
    /// A part of a storage state, small enough for one message.
    LoadState {
        state: StorageState,
        profile: Option<String>,
    },
    /// Lets go of the browser, as after a while with no command.
    Release {
        profile: Option<String>,
    },
}

impl Action {
    /// None for an action that is not about a page that is there already.
    pub fn on(&self) -> Option<&On> {
        use Action::*;
        Some(match self {
            Navigate(input) => &input.on,
            Back(input) => &input.on,
            Forward(input) => &input.on,
            Reload(input) => &input.on,
            Click(input) => &input.on,
            Type(input) => &input.on,
            Select(input) => &input.on,
            Check(input) => &input.on,
            Hover(input) => &input.on,
            Keyboard(input) => &input.on,
            Scroll(input) => &input.on,
            Drag(input) => &input.on,
            Upload(input) => &input.on,
            Download(input) => &input.on,
            Wait(input) => &input.on,
            Dialog(input) => &input.on,
            Screenshot(input) => &input.on,
            Evaluate(input) => &input.on,
            Snapshot(input) => &input.on,
            Find(input) => &input.on,
            Recognize(input) => &input.on,
            Describe(input) => &input.on,
            Text(input) => &input.on,
            Content(input) => &input.on,
            Url(input) => &input.on,
            Title(input) => &input.on,
            Observe(input) => &input.on,
            StartVideo { on, .. } | FindRefusal { on } => on,
            _ => return None,
        })
    }

    pub fn profile(&self) -> Option<&str> {
        use Action::*;
        match self {
            OpenPage(input) => &input.profile,
            SwitchPage(input) => &input.profile,
            SwitchLatest(input) => &input.profile,
            ClosePage(input) => &input.profile,
            ListPages(input) => &input.profile,
            SaveState { profile } | LoadState { profile, .. } | Release { profile } => profile,
            _ => &self.on()?.profile,
        }
        .as_deref()
    }

    /// Its name and arguments for a trace. What is typed may be a password meant for a field that was never found, so
    /// it is left to the step, which knows the field.
    pub fn to_note(&self) -> (String, Map<String, Value>) {
        let mut tagged = json!(self);
        let mut arguments = tagged["arguments"].as_object_mut().map(std::mem::take).unwrap_or_default();
        let is_entry = !matches!(self, Self::Wait(_));
        arguments.retain(|name, value| {
            let is_private = ["profile", "files"].contains(&name.as_str())
                || (is_entry && ["text", "value", "values", "key"].contains(&name.as_str()));
            !is_private
                && !value.is_null()
                && *value != json!([])
                && (*value != false || name == "checked" || name == "accept")
        });
        (tagged["name"].as_str().unwrap_or_default().to_owned(), arguments)
    }
}

/// What the daemon sends with every action. No caller can set any of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub actor: Actor,
    /// The profile is the person's own, so tabs and origins need their word.
    pub needs_grants: bool,
    pub urls: UrlPolicy,
    pub response_bodies: bool,
    /// The recording of the run that gives the command.
    #[serde(default)]
    pub run: Option<String>,
}
