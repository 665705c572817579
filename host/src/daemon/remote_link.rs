//! What differs for a browser on another machine: a path there means another file, and its clock may be set otherwise.

use std::time::Duration;

use serde_json::Value;
use tabtrace_schema::{Timestamp, drive::Action};

use super::{Link, ipc::ToRelay};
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
