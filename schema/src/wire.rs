//! Messages between a profile's service worker and the daemon. The relay carries them without reading them.
//!
//! Each side ignores a message that it cannot parse, so an older extension and a newer daemon keep talking.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Error, Event, Payload, Redacted, Timestamp,
    cdp::{ClientId, FromClient, ToClient},
    drive::{Action, Charter, StartAt, Terms},
    payload::{Gap, PauseReason, SessionEnd},
    purge::Purge,
    run::{Need, Progress},
    video::{VideoMessage, VideoOptions},
};

/// Chrome closes the port on a message from the host that is longer than this.
pub const MAX_BYTES_TO_WORKER: usize = 1024 * 1024;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToDaemon {
    /// The first message on every connection.
    Hello(Hello),
    Events(Batch),
    /// A picture in base64, sent ahead of the first batch that names its `file`, and perhaps again.
    Screenshot {
        session_id: String,
        file: String,
        jpeg: Redacted<String>,
    },
    Video(VideoMessage),
    Purge(Purge),
    Client {
        client: ClientId,
        message: ToClient,
    },
    Call {
        id: u64,
        request: DaemonRequest,
    },
    Reply {
        id: u64,
        result: Result<Value, Error>,
    },
    /// The worker no longer waits for this call. An approval that it asked for is withdrawn.
    Cancel {
        id: u64,
    },
    /// All questions about origins that are open, oldest first. Sent whenever they change.
    GrantQuestions {
        open: Vec<GrantQuestion>,
    },
    /// One of a run's tabs has closed.
    RunPageClosed {
        session_id: String,
        page: String,
        is_last: bool,
    },
}

/// The person is being asked whether callers may use an origin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantQuestion {
    pub origin: String,
    /// The daemon's call that waits for the answer, if one does.
    pub call: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToWorker {
    /// The answer to `Hello`.
    Welcome {
        version: String,
    },
    /// The events of a batch are on disk. `through` is the highest `seq` that the worker gave them.
    Ack {
        session_id: String,
        through: u64,
    },
    /// All of a `Purge` is done.
    Purged {
        id: String,
    },
    /// A batch or a purge could not be stored. The worker keeps it, shows the error and tries again later.
    Refused {
        session_id: String,
        error: Error,
    },
    Call {
        id: u64,
        request: WorkerRequest,
    },
    Reply {
        id: u64,
        result: Result<Value, Error>,
    },
    /// Nobody waits for this call any more. It must give no further input, and its question is withdrawn.
    Cancel {
        id: u64,
    },
    Client {
        client: ClientId,
        message: FromClient,
    },
    /// A video frame has been dealt with. The worker has only a few on their way, so that they never hold up a step.
    FrameTaken,
    /// Pictures or video are not being stored. The worker puts this in the trace, and the popup shows it.
    Trouble(Gap),
    /// A run in this profile has changed.
    Progress(Box<Progress>),
    /// The extension's folder holds another build than the one that is running: reload once idle.
    Refresh,
    /// The daemon was told to shut down. The relay stays, without starting another, and exits once one is there.
    Bye,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    /// Random, and made once for each browser profile.
    pub profile: String,
    /// Its name and version, such as `Chromium 156`.
    pub browser: String,
    pub version: String,
    /// The content of the extension's `build.txt` when it was loaded.
    pub build: String,
    /// The recording that is running in this profile.
    pub recording: Option<String>,
    /// That recording is a run's.
    #[serde(default)]
    pub is_run: bool,
    /// Where the worker crashed, on its first connection after that. It quotes no page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crash: Option<String>,
}

/// News of one recording. Its events may have been sent before; each is stored once, by its id.
#[derive(Debug, Serialize, Deserialize)]
pub struct Batch {
    pub session_id: String,
    pub events: Vec<Redacted<Event>>,
    /// Steps that still wait for the page to settle. They replace the drafts sent earlier, and enter the trace
    /// as they are if the recording is interrupted.
    pub drafts: Vec<Redacted<Event>>,
}

/// What the worker asks of the daemon.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum DaemonRequest {
    /// Gives the `PrivacyRules` of `config.toml` as it is now.
    Privacy,
    /// Gives the `UrlPolicy` of `config.toml` as it is now.
    UrlPolicy,
    /// Gives a list of `SessionSummary`, newest first.
    Recent { limit: u32 },
    /// Gives a `Chunk` of the JSONL export, from the start or from an earlier chunk's `next`.
    Export { session_id: String, from: Option<String> },
    /// Gives a `Chunk` of the HTML report, likewise.
    Report { session_id: String, from: Option<String> },
    /// Runs a command for the person, who asked in one of the extension's pages.
    Command { command: String, input: Value },
    /// Gives a screenshot of a recording in base64.
    Picture { session_id: String, file: String },
    /// Answered once the person has approved, and otherwise with the error for the run's command.
    Approve { session_id: String, kind: Need, text: String, origin: Option<String> },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Chunk {
    pub text: String,
    pub next: Option<String>,
}

/// What the daemon asks of the worker. Those for a recording give a `RecordStatus`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum WorkerRequest {
    RecordStart {
        task: String,
        #[serde(default)]
        extras: Extras,
        /// Takes in only the tabs that callers drive.
        #[serde(default)]
        is_scoped: bool,
    },
    RecordPause,
    RecordResume,
    /// Answered after the recording's last batch has been sent.
    RecordStop,
    RecordStatus,
    /// Gives the `Video`, after its `Start` has been sent.
    VideoStart {
        options: VideoOptions,
    },
    /// Ends the video that was asked for by itself, or else the recording's own. Gives it after its `Stop` has been sent.
    VideoStop,
    /// Gives the list of each `Video` that is running.
    VideoStatus,
    /// As `VideoStop`, for the video of this page.
    PageVideoStop {
        page: String,
    },
    Drive {
        terms: Terms,
        action: Box<Action>,
        /// For a caller that cannot wait long: the command fails this long after it began if a question is still open.
        #[serde(default)]
        answer_within_ms: Option<u32>,
    },
    /// Lets a CDP client in. Its messages follow the answer.
    AdmitClient {
        client: ClientId,
        terms: Terms,
    },
    /// Answered once all that has happened so far has been sent.
    Flush,
    /// Begins a run's recording, and gives `Begun`.
    RunBegin {
        task: String,
        extras: Extras,
        terms: Terms,
        charter: Charter,
        start: StartAt,
        /// The person began it in one of the extension's pages.
        #[serde(default)]
        is_from_extension: bool,
    },
    /// With a page, brings it to the front and lets the person go anywhere in it. Without, takes it back.
    RunHandOver {
        page: Option<String>,
    },
    /// Answered once the page has loaded, or has had some seconds to.
    OpenTab {
        url: String,
    },
    /// Gives whether a side panel is open.
    IsWatched,
    /// Adds an event of the daemon's to a recording, through the redactor.
    Note {
        session_id: String,
        ts: Timestamp,
        step: Option<String>,
        payload: Box<Payload>,
    },
    /// Adds a harness's event, which began `took_ms` ago, to the callers' recording. Gives `Annotated`.
    Annotate {
        terms: Terms,
        is_trusted: bool,
        took_ms: u32,
        payload: Box<Payload>,
    },
    /// Gives `Probed`, of a run's page or else of the tab that the recording is in.
    Probe {
        page: Option<String>,
        selectors: Vec<String>,
    },
    /// Has the recording's last tab probed just before a client closes it, for a later `Probe` with these selectors.
    KeepLastLook {
        selectors: Vec<String>,
    },
    /// As `RecordStop`, with this end.
    Conclude {
        session_id: String,
        end: SessionEnd,
    },
}

/// Where a harness's event has gone.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Annotated {
    pub session_id: String,
    /// The event's.
    pub id: String,
}

/// What a recording takes beside its steps. Each needs Chrome's debugger, and with that come screenshots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    /// Requests, the console, page errors and dialogs.
    pub network: bool,
    pub response_bodies: bool,
    pub video: bool,
}

impl Default for Extras {
    fn default() -> Self {
        Self { network: true, response_bodies: false, video: true }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordStatus {
    pub state: RecordState,
    /// The running recording, or the one that was just stopped.
    pub session_id: Option<String>,
    pub task: Option<String>,
    pub started_at: Option<Timestamp>,
    /// Time spent recording, without the pauses.
    pub elapsed_ms: u64,
    pub events: u64,
    pub pause_reason: Option<PauseReason>,
    /// A command began it, as no recording was running. It ends when commands stop coming.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub automatic: bool,
    /// A caller began it, and it leaves out the person's own tabs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub driven_tabs_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RecordState {
    #[default]
    Idle,
    Recording,
    Paused,
    Stopped,
}
