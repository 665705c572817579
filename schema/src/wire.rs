//! Messages between a profile's service worker and the daemon. The relay carries them without reading them.
//!
//! Each side ignores a message that it cannot parse, so an older extension and a newer daemon keep talking.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Error, Event, Payload, Redacted, Timestamp,
    bridge::ModelForm,
    cdp::{ClientId, FromClient, ToClient},
    drive::{Action, CallerPolicy, RunPolicy, StartAt},
    payload::{Gap, PauseReason, SessionEnd},
    purge::Purge,
    run::{Need, Progress},
    video::{VideoMessage, VideoOptions},
};

/// Chrome closes the port on a message from the host that is longer than this.
pub const MAX_BYTES_TO_WORKER: usize = 1024 * 1024;
/// The most runs that one profile has under way.
pub const MAX_RUNS_AT_ONCE: u16 = 16;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToDaemon {
    /// The first message on every connection.
    Hello(Hello),
    Events(Batch),
    /// A picture in base64. It is sent before the first batch that refers to its `file`, and may be sent again.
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
    /// The worker has stopped waiting for this call, so any approval that the call asked for is withdrawn.
    Cancel {
        id: u64,
    },
    /// All open questions about origins, oldest first. Sent whenever they change.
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

/// A question to the user about whether callers may use an origin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantQuestion {
    pub origin: String,
    /// The id of the daemon's call that is waiting for the answer, if any.
    pub call: Option<u64>,
    /// The id of the recording of the run that asks, if a run does.
    #[serde(default)]
    pub run: Option<String>,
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
    /// The `Purge` with this id is complete.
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
    /// Nobody is waiting for this call any more. The worker must send no further input for it, and withdraws its
    /// question.
    Cancel {
        id: u64,
    },
    Client {
        client: ClientId,
        message: FromClient,
    },
    /// Acknowledges a video frame. The worker keeps only a few in flight, so that they never delay a step.
    FrameTaken,
    /// Pictures or video are not being stored. The worker records this gap in the trace, and the popup shows it.
    Trouble(Gap),
    /// A run in this profile has changed.
    Progress(Box<Progress>),
    /// The extension's folder holds a different build from the running one, so the worker should reload when it is
    /// idle.
    Refresh,
    /// The daemon was told to shut down. The relay keeps running without starting another daemon, and exits once one is
    /// running again.
    Bye,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    /// A random id, generated once for each browser profile.
    pub profile: String,
    /// The browser's name and version, such as `Chromium 156`.
    pub browser: String,
    pub version: String,
    /// The content of the extension's `build.txt` when it was loaded.
    pub build: String,
    /// The recording of the user or of the callers, if one is running.
    pub recording: Option<String>,
    /// The recordings of the runs that are under way.
    #[serde(default)]
    pub runs: Vec<String>,
    /// Where the worker crashed, sent on its first connection afterwards. The text contains no page data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crash: Option<String>,
}

impl Hello {
    pub fn recordings(&self) -> impl Iterator<Item = &String> {
        self.recording.iter().chain(&self.runs)
    }
}

/// New events of one recording. They may have been sent before, and the daemon stores each only once, by its id.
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
    /// Returns the current `PrivacyRules` of `config.toml`.
    Privacy,
    /// Returns the current `UrlPolicy` of `config.toml`.
    UrlPolicy,
    /// Returns a list of `SessionSummary`, newest first.
    Recent { limit: u32 },
    /// Returns a `Chunk` of the JSONL export, from the start or from an earlier chunk's `next`.
    Export { session_id: String, from: Option<String> },
    /// Returns a `Chunk` of the HTML report, in the same way as `Export`.
    Report { session_id: String, from: Option<String> },
    /// Runs a command that the user gave in one of the extension's pages.
    Command { command: String, input: Value },
    /// Returns a recording's screenshot in base64.
    Picture { session_id: String, file: String },
    /// Asks the user for approval. Succeeds once they approve, and otherwise fails with the error for the run's
    /// command.
    Approve { session_id: String, kind: Need, text: String, origin: Option<String> },
    /// Returns the `ModelSetup`.
    ModelSetup,
    /// Tries the form's settings with a request, and stores them if that works. Returns the new `ModelSetup`.
    ConnectModel(Box<ModelForm>),
    /// Removes the stored settings and their key. Returns the new `ModelSetup`.
    DisconnectModel,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Chunk {
    pub text: String,
    pub next: Option<String>,
}

/// What the daemon asks of the worker. The `Record…` requests return a `RecordStatus`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum WorkerRequest {
    RecordStart {
        task: String,
        #[serde(default)]
        extras: CaptureOptions,
        /// If true, only the tabs that callers drive are recorded.
        #[serde(default)]
        is_scoped: bool,
    },
    RecordPause,
    RecordResume,
    /// Stops the recording, or without one, all runs. Answered after the last batch has been sent.
    RecordStop,
    RecordStatus,
    /// Makes a recording of the rolling buffer. Answered after its last batch has been sent.
    RecordSave {
        task: String,
    },
    /// Returns the `Video`, after its `Start` has been sent.
    VideoStart {
        options: VideoOptions,
    },
    /// Stops the standalone video, or else the recording's. Returns the `Video` after its `Stop` has been sent.
    VideoStop,
    /// Returns every running `Video`.
    VideoStatus,
    /// Like `VideoStop`, for the video of this page.
    PageVideoStop {
        page: String,
    },
    Drive {
        #[serde(rename = "terms")]
        caller_policy: CallerPolicy,
        action: Box<Action>,
        /// For a caller that cannot wait long. If a question is still open this long after the command began, the
        /// command fails.
        #[serde(default)]
        answer_within_ms: Option<u32>,
        /// The reply to an action says what has changed in the page's outline.
        #[serde(default)]
        wants_outline: bool,
    },
    /// Admits a CDP client. The client's messages follow the reply.
    AdmitClient {
        client: ClientId,
        #[serde(rename = "terms")]
        caller_policy: CallerPolicy,
    },
    /// Answered once every event so far has been sent.
    Flush,
    /// The same for one recording, which does not wait for the others.
    FlushRecording {
        session_id: String,
    },
    /// Answered once the recording's requests so far have been sent, except those for pictures. Its steps and navigations
    /// may still be drafts, so this does not wait for a step to settle and get its screenshots.
    FlushRequests {
        session_id: String,
    },
    /// Starts a run's recording, and returns `StartedRun`.
    RunBegin {
        task: String,
        extras: CaptureOptions,
        #[serde(rename = "terms")]
        caller_policy: CallerPolicy,
        #[serde(rename = "charter")]
        run_policy: RunPolicy,
        start: StartAt,
        /// True if the user started the run in one of the extension's pages.
        #[serde(default)]
        is_from_extension: bool,
        /// True for a row of a batch or an attempt of an evaluation, which leaves the callers' recording running.
        #[serde(default)]
        is_in_series: bool,
    },
    /// With a page, brings that page to the front and lets the user navigate freely in it. With `None`, the run takes
    /// control again.
    RunHandOver {
        session_id: String,
        page: Option<String>,
    },
    /// Opens a tab. Answered once the page has loaded, or after a timeout of some seconds.
    OpenTab {
        url: String,
    },
    /// Returns whether a side panel is open.
    IsWatched,
    /// Adds an event from the daemon to a recording, after passing it through the redactor.
    Note {
        session_id: String,
        ts: Timestamp,
        step: Option<String>,
        payload: Box<Payload>,
    },
    /// Adds a harness's event, which began `took_ms` ago, to the callers' recording. Returns `Annotated`.
    Annotate {
        #[serde(rename = "terms")]
        caller_policy: CallerPolicy,
        is_trusted: bool,
        took_ms: u32,
        payload: Box<Payload>,
    },
    /// Returns a `ProbedPage` for a run's page, or else for the recording's current tab.
    Probe {
        page: Option<String>,
        selectors: Vec<String>,
    },
    /// Makes the worker probe the recording's last tab just before a client closes it, and keep the result for a later
    /// `Probe` with these selectors.
    KeepLastLook {
        selectors: Vec<String>,
    },
    /// Like `RecordStop`, with this `session_end`.
    Conclude {
        session_id: String,
        end: SessionEnd,
        /// Whether the tabs that the recording's run has opened are then closed.
        #[serde(default)]
        closes_pages: bool,
    },
}

/// Where a harness's event was recorded.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Annotated {
    pub session_id: String,
    /// The event's id.
    pub id: String,
}

/// What a recording captures besides its steps. Each option needs Chrome's debugger, which also enables screenshots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CaptureOptions {
    /// Requests, the console, page errors and dialogs.
    pub network: bool,
    pub response_bodies: bool,
    pub video: bool,
}

impl Default for CaptureOptions {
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
    /// A command started the recording, since none was running. It ends when commands stop.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub automatic: bool,
    /// A caller started the recording, which leaves out the user's own tabs.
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
