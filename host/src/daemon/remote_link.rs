//! What differs for a browser on another machine: a path there means another file, and its clock may be set otherwise.

use std::time::Duration;

use tabtrace_schema::Timestamp;

use super::{Link, ipc::ToRelay};
use crate::base::error::{Error, ErrorCode, Result};

/// As long as the relay waits for the Grid.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(5 * 60);

impl Link {
    pub fn is_remote(&self) -> bool {
        self.relay.remote.is_some()
    }

    pub fn is_on_grid(&self) -> bool {
        self.relay.remote.as_ref().is_some_and(|remote| remote.is_on_grid)
    }

    /// The time on the browser's clock, by which its events are stamped.
    pub fn now(&self) -> Timestamp {
        let offset = self.relay.remote.as_ref().map_or(0, |remote| remote.clock_offset_ms);
        Timestamp(jiff::Timestamp::now().as_millisecond().saturating_add(offset))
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
        self.permit_download()?;
        if !self.is_remote() {
            return Ok(path);
        }
        self.call_relay(TRANSFER_TIMEOUT, |id| ToRelay::FetchDownload { id, path }).await
    }

    /// Lets a download be refused before its click.
    pub fn permit_download(&self) -> Result<()> {
        self.permit_files("a download")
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
