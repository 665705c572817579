//! What the popup and the service worker say to each other, over a port.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    PrivacyRules, SessionSummary,
    wire::{Extras, RecordStatus},
};

use crate::driver::Grant;

pub const PORT_NAME: &str = "popup";

/// The most characters that a task may have.
pub const MAX_TASK_CHARS: usize = 2000;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    Record {
        task: String,
    },
    Pause,
    Resume,
    /// Stops, and downloads the trace.
    Stop,
    Download {
        session_id: String,
    },
    /// Sets the switches for the recordings to come.
    SaveExtras {
        extras: Extras,
    },
    /// Stops the video that was asked for by itself.
    StopVideo,
    Consent {
        consent: Consent,
    },
    /// Replaces the lists that were entered in the popup. They apply at once, also to a running recording.
    SavePrivacy {
        rules: PrivacyRules,
    },
}

/// All that the popup shows. The worker sends it on connection and after every change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub status: RecordStatus,
    /// The last few steps of the running recording in plain words, oldest first.
    pub steps: Vec<Line>,
    /// Finished recordings, newest first.
    pub recent: Vec<SessionSummary>,
    pub host: HostState,
    /// The lists that were entered in the popup.
    pub privacy: PrivacyRules,
    pub extras: Extras,
    pub driving: DrivingView,
    /// A video that was asked for by itself is running.
    pub is_filming: bool,
    /// Where the last download went, below the browser's download folder.
    pub saved: Option<String>,
    /// Why the last request failed, or what the recording is missing.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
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
    /// The daemon was shut down, and starts again with the next recording.
    Stopped,
    Failed {
        message: String,
    },
}

/// What the person says about callers.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Consent {
    Answer {
        origin: String,
        grant: Grant,
    },
    /// Without an origin, the grant for all sites.
    Revoke {
        origin: Option<String>,
    },
    /// The tab that the popup is over.
    Share,
    TakeBack {
        page: String,
    },
    Stop,
    /// Undoes Stop.
    Allow,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DrivingView {
    /// The origin that a caller is waiting for.
    pub question: Option<String>,
    pub is_stopped: bool,
    pub pages: Vec<DrivenPage>,
    pub can_share: bool,
    /// Each origin, with whether it is granted for always.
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
}
