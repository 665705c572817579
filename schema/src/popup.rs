//! The messages between the popup and the service worker, which travel over a port.

use serde::{Deserialize, Serialize};

use crate::{
    PrivacyRules, SessionSummary,
    rolling_buffer::{BufferChange, BufferView},
    wire::{CaptureOptions, RecordStatus},
};

pub const PORT_NAME: &str = "popup";

/// The maximum length of a task, in characters.
pub const MAX_TASK_CHARS: usize = 2000;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PopupRequest {
    Record {
        task: String,
    },
    Pause,
    Resume,
    /// Stops the recording and downloads its trace.
    Stop,
    Download {
        session_id: String,
    },
    /// Saves the options for future recordings.
    SaveExtras {
        extras: CaptureOptions,
    },
    ChangeBuffer {
        change: BufferChange,
    },
    /// Makes a recording of the rolling buffer, and downloads its trace.
    SaveBuffer {
        task: String,
    },
    /// Offers the lists of the active tab's page.
    FindLists,
    CloseLists,
    /// Records that the list with this index among those offered is to be read.
    MarkList {
        index: usize,
        all_pages: bool,
    },
    /// Stops the standalone video.
    StopVideo,
    Consent {
        consent: Consent,
    },
    /// Replaces the privacy lists that were entered in the popup. They apply at once, even to a running recording.
    SavePrivacy {
        rules: PrivacyRules,
    },
}

/// Everything that the popup shows. The worker sends it on connection and after every change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PopupView {
    pub status: RecordStatus,
    /// The last few steps of the running recording in plain words, oldest first.
    pub steps: Vec<StepLine>,
    /// Finished recordings, newest first.
    pub recent: Vec<SessionSummary>,
    pub host: HostState,
    /// The privacy lists that were entered in the popup.
    pub privacy: PrivacyRules,
    pub extras: CaptureOptions,
    pub driving: DrivingView,
    pub buffer: BufferView,
    pub lists: ListPicker,
    /// True while a standalone video is running.
    pub is_filming: bool,
    /// The path of the last download, relative to the browser's download folder.
    pub saved: Option<String>,
    /// Why the last request failed, or what the recording is missing.
    pub problem: Option<String>,
}

/// The lists of the page that the user may mark during a recording.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum ListPicker {
    #[default]
    Closed,
    Searching,
    /// The main list is the first.
    Found {
        lists: Vec<OfferedList>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OfferedList {
    pub name: String,
    pub columns: Vec<String>,
    /// How many rows the page shows now.
    pub rows: usize,
    pub has_more: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepLine {
    /// The event's type.
    pub kind: String,
    pub words: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum HostState {
    #[default]
    Connecting,
    Connected,
    /// No host is registered with this browser.
    Missing,
    /// The daemon was shut down. The next recording starts it again.
    Stopped,
    Failed {
        message: String,
    },
}

/// The user's answer to the question whether callers may use an origin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Deny,
    Once,
    Always,
    AllSites,
}

/// The user's decisions about programs that drive the browser.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Consent {
    Answer {
        origin: String,
        grant: Grant,
        /// The run whose question was shown, which alone gets a grant for once. Without one, that grant is the callers'.
        run: Option<String>,
    },
    /// Revokes an origin's grant or, with no origin, the grant for all sites.
    Revoke {
        origin: Option<String>,
    },
    /// Shares the active tab with callers.
    Share,
    TakeBack {
        page: String,
    },
    /// Stops one run, and leaves the others and the callers alone.
    StopRun {
        session_id: String,
    },
    Stop,
    /// Lets callers drive again after `Stop`.
    Allow,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DrivingView {
    /// The origin for which a caller is waiting to be granted access.
    pub question: Option<String>,
    /// The id of the run that asks, if a run does.
    pub asking_run: Option<String>,
    /// How many other agents are waiting for the same origin. The callers count as one, and each run as another.
    pub other_askers: usize,
    pub is_stopped: bool,
    pub pages: Vec<DrivenPage>,
    pub can_share: bool,
    /// Each granted origin, with whether the grant is permanent.
    pub grants: Vec<(String, bool)>,
    pub all_sites: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DrivenPage {
    pub name: String,
    pub origin: String,
    pub title: String,
    pub is_active: bool,
    pub is_shared: bool,
    /// The id of the run that has the page.
    pub run: Option<String>,
}
