//! What differs for a browser on another machine: a path there means another file, its clock may be set otherwise, and
//! it may change no recording but its own.

use std::time::Duration;

use serde_json::Value;
use tabtrace_schema::{
    Timestamp,
    drive::Action,
    video::VideoMessage,
    wire::{Hello, ToDaemon},
};

use super::{Daemon, Link, ipc::ToRelay};
use crate::base::error::{Error, ErrorCode, Result};

/// As long as the relay waits for the Grid.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// A trace has the times of its browser's clock. The daemon works with its own, and converts where the two meet.
#[derive(Clone, Copy)]
pub struct BrowserClock {
    offset_ms: i64,
}

impl BrowserClock {
    pub fn to_trace_time(self, own_ms: i64) -> Timestamp {
        Timestamp(own_ms.saturating_add(self.offset_ms))
    }

    pub fn to_own_time(self, in_trace: Timestamp) -> Timestamp {
        Timestamp(in_trace.0.saturating_sub(self.offset_ms))
    }
}

impl Link {
    pub fn is_remote(&self) -> bool {
        self.relay.remote.is_some()
    }

    pub fn is_on_grid(&self) -> bool {
        self.relay.remote.as_ref().is_some_and(|remote| remote.is_on_grid)
    }

    pub fn clock(&self) -> BrowserClock {
        BrowserClock { offset_ms: self.relay.remote.as_ref().map_or(0, |remote| remote.clock_offset_ms) }
    }

    /// The path by which the browser can open this file of the daemon's machine.
    pub async fn path_for_upload(&self, path: String) -> Result<String> {
        self.permit_files("an upload")?;
        if !self.is_remote() {
            return Ok(path);
        }
        self.call_relay(TRANSFER_TIMEOUT, |id| ToRelay::SendFile { id, path }).await
    }

    /// The path on the daemon's machine of a file that the browser has downloaded to `path`.
    pub async fn path_of_download(&self, path: String) -> Result<String> {
        self.permit_files("a download")?;
        if !self.is_remote() {
            return Ok(path);
        }
        self.call_relay(TRANSFER_TIMEOUT, |id| ToRelay::FetchDownload { id, path }).await
    }

    /// Gives an upload the paths of the browser's machine, and refuses a download that could not be brought back.
    pub async fn prepare_files(&self, action: &mut Action) -> Result<()> {
        match action {
            Action::Upload(upload) => {
                for file in &mut upload.files {
                    *file = self.path_for_upload(file.clone()).await?;
                }
                Ok(())
            }
            Action::Download(_) => self.permit_files("a download"),
            _ => Ok(()),
        }
    }

    /// Gives the outcome of a `download` command the path of the daemon's machine.
    pub async fn bring_download_back(&self, outcome: &mut Value) -> Result<()> {
        if let Some(path) = outcome["path"].as_str().filter(|path| !path.is_empty()) {
            outcome["path"] = self.path_of_download(path.into()).await?.into();
        }
        Ok(())
    }

    fn permit_files(&self, what: &str) -> Result<()> {
        let Some(remote) = self.relay.remote.as_ref().filter(|remote| !remote.is_on_grid) else { return Ok(()) };
        let message = format!(
            "{what} is refused, because `connect` carries no files to or from the browser at {}. Use a browser on this \
             machine, or --grid",
            remote.host
        );
        Err(Error::new(ErrorCode::NotPermitted, message))
    }
}

/// A remote browser learns the ids of other recordings, such as the one that it replays.
impl Daemon {
    pub(super) async fn remove_foreign_recordings(&self, hello: &mut Hello) {
        for id in hello.recordings().cloned().collect::<Vec<_>>() {
            if self.is_foreign(&hello.profile, &id).await {
                hello.recording.take_if(|own| *own == id);
                hello.runs.retain(|own| *own != id);
            }
        }
    }

    pub(super) async fn touches_foreign_recording(&self, profile: &str, message: &ToDaemon) -> bool {
        let id = match message {
            ToDaemon::Events(batch) => Some(&batch.session_id),
            ToDaemon::Screenshot { session_id, .. } | ToDaemon::RunPageClosed { session_id, .. } => Some(session_id),
            ToDaemon::Purge(purge) => purge.session_id.as_ref(),
            ToDaemon::Video(VideoMessage::Start(video)) => video.session_id.as_ref(),
            _ => None,
        };
        match id {
            Some(id) => self.is_foreign(profile, id).await,
            None => false,
        }
    }

    /// If the store has failed, the message goes on, and is refused in the way that makes the worker send it again.
    async fn is_foreign(&self, profile: &str, id: &str) -> bool {
        self.store.with(|store| store.is_from_elsewhere(id, profile)).await.unwrap_or(false)
    }
}
