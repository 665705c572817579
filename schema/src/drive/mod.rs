//! The types for driving a browser, which the host and the extension share.
//!
//! `actions/` has the input of each page command, `outcome.rs` its result, and [`Action`] lists them all. `policy.rs`
//! limits the URLs that any caller may visit, and `run_policy.rs` adds the limits of a run. `recognize.rs` is for
//! finding a recorded element again, and `storage.rs` for cookies and localStorage.

mod actions;
mod outcome;
mod policy;
mod recognize;
mod run_policy;
mod storage;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::{actions::*, outcome::*, policy::*, recognize::*, run_policy::*, storage::*};
use crate::{Actor, video::VideoOptions};

/// How long a call waits for the user to answer its question.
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
    Table(Table),
    Recognize(Box<Recognize>),
    /// Turns the pages of a list until it shows the target's row. The worker gives this to itself during a `Recognize`,
    /// so that only a search which gives input takes the page's lock and makes a step.
    FindRow(Box<Recognize>),
    ReadView(ReadView),
    FindWayThrough(FindWayThrough),
    FindRefusal {
        on: PageOptions,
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
        on: PageOptions,
        options: VideoOptions,
    },
    Observe(Observe),
    SaveState {
        profile: Option<String>,
    },
    /// Loads one part of a storage state, small enough for one message.
    LoadState {
        state: StorageState,
        profile: Option<String>,
    },
    /// Releases the browser, as happens anyway after a while with no command.
    Release {
        profile: Option<String>,
    },
}

impl Action {
    /// Returns the page options, or `None` for an action that is not about an existing page.
    pub fn page_options(&self) -> Option<&PageOptions> {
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
            Table(input) => &input.on,
            Recognize(input) | FindRow(input) => &input.on,
            ReadView(input) => &input.on,
            FindWayThrough(input) => &input.on,
            Describe(input) => &input.on,
            Text(input) => &input.on,
            Content(input) => &input.on,
            Url(input) => &input.on,
            Title(input) => &input.on,
            Observe(input) => &input.on,
            StartVideo { on, .. } | FindRefusal { on } => on,
            OpenPage(_) | SwitchPage(_) | SwitchLatest(_) | ClosePage(_) | ListPages(_) => return None,
            SaveState { .. } | LoadState { .. } | Release { .. } => return None,
        })
    }

    /// False if the caller has asked not to wait for the page to settle after the input.
    pub fn settles(&self) -> bool {
        !matches!(self, Self::Click(Click { no_settle: true, .. }) | Self::Type(Type { no_settle: true, .. }))
    }

    /// Keeps an action that turns the pages of a list from pressing anything.
    pub fn make_read_only(&mut self) {
        match self {
            Self::Table(input) => input.is_read_only = true,
            Self::Recognize(input) | Self::FindRow(input) => input.is_read_only = true,
            _ => {}
        }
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
            _ => &self.page_options()?.profile,
        }
        .as_deref()
    }

    /// Returns the action's name and arguments for a trace. Typed text is left out, because it may be a password meant
    /// for a field that was never found. The step records the text instead, once the field is known.
    pub fn to_note(&self) -> (String, Map<String, Value>) {
        let mut tagged = json!(self);
        let mut arguments = tagged["arguments"].as_object_mut().map(std::mem::take).unwrap_or_default();
        let is_entry = !matches!(self, Self::Wait(_));
        arguments.retain(|name, value| {
            let is_private = ["profile", "files"].contains(&name.as_str())
                || (is_entry && ["text", "value", "values", "key", "edit", "choices"].contains(&name.as_str()));
            !is_private
                && !value.is_null()
                && *value != json!([])
                && (*value != false || name == "checked" || name == "accept")
        });
        (tagged["name"].as_str().unwrap_or_default().to_owned(), arguments)
    }
}

/// The policy that the daemon sends with every action. A caller cannot set any of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallerPolicy {
    pub actor: Actor,
    /// True in the user's own browser profile, where the user must grant each tab and origin.
    pub needs_grants: bool,
    pub urls: UrlPolicy,
    pub response_bodies: bool,
    /// The id of the run's recording, if the command comes from a run.
    #[serde(default)]
    pub run: Option<String>,
}
