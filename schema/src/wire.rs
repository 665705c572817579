//! Messages between a profile's service worker and the daemon. The relay carries them without reading them.
//!
//! Each side ignores a message that it cannot parse, so an older extension and a newer daemon keep talking.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Event, Redacted, Timestamp, payload::PauseReason};

/// Chrome closes the port on a message from the host that is longer than this.
pub const MAX_BYTES_TO_WORKER: usize = 1024 * 1024;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToDaemon {
    /// The first message on every connection.
    Hello(Hello),
    Events(Batch),
    Call {
        id: u64,
        request: DaemonRequest,
    },
    Reply {
        id: u64,
        result: Result<Value, Error>,
    },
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
    /// A batch could not be stored. The worker keeps it, shows the error and tries again later.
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
    /// Gives a list of `SessionSummary`, newest first.
    Recent { limit: u32 },
    /// Gives a `Chunk` of the JSONL export, from the start or from an earlier chunk's `next`.
    Export { session_id: String, from: Option<String> },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Chunk {
    pub text: String,
    pub next: Option<String>,
}

/// What the daemon asks of the worker. Each gives a `RecordStatus`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum WorkerRequest {
    RecordStart {
        task: String,
    },
    RecordPause,
    RecordResume,
    /// Answered after the recording's last batch has been sent.
    RecordStop,
    RecordStatus,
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
