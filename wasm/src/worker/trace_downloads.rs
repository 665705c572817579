//! Saving a trace to the download folder.

use tabtrace_schema::{
    Error, ErrorCode, Result,
    popup::HostState,
    wire::{Chunk, DaemonRequest},
};

use super::{
    errors::host_unavailable,
    events::{Event, EventSender},
    host_connection::{HostConnection, HostLink},
    outbox::Outbox,
};
use crate::platform::{DownloadId, DownloadState, OffscreenPage, now, platform, sleep};

/// How long a download waits for the daemon to receive the recording, before it uses the outbox's copy.
const DAEMON_TIMEOUT_MS: i64 = 5000;
/// Far below Chrome's limit for one message between the extension's pages.
const PIECE_BYTES: usize = 4 << 20;
/// This is long because the browser may be asking the user where to save the file.
const SAVE_TIMEOUT_MS: i64 = 300_000;
const POLL_MS: i64 = 25;

pub struct TraceDownloads {
    events: EventSender,
    /// The id of the recording to save next, and the time at which to stop waiting for the daemon.
    requested: Option<(String, i64)>,
    is_saving: bool,
    /// The name of the file that was saved last, for the popup.
    pub saved_file: Option<String>,
}

enum TraceSource {
    Outbox { jsonl: String },
    Daemon(HostLink),
}

impl TraceDownloads {
    pub fn new(events: EventSender) -> Self {
        Self { events, requested: None, is_saving: false, saved_file: None }
    }

    pub fn request(&mut self, session_id: String) {
        self.requested = Some((session_id, now() + DAEMON_TIMEOUT_MS));
    }

    pub fn is_waiting(&self) -> bool {
        self.requested.is_some()
    }

    pub fn is_idle(&self) -> bool {
        !self.is_waiting() && !self.is_saving
    }

    /// Prefers the daemon's export, so that the download and `tabtrace export` give the same file.
    pub async fn start_when_ready(&mut self, outbox: &Outbox, host: &HostConnection) -> Result<()> {
        let is_ready = |(session_id, deadline): &mut (String, i64)| {
            let is_being_sent = outbox.holds(session_id) && host.state == HostState::Connected && now() < *deadline;
            !is_being_sent && !self.is_saving
        };
        let Some((session_id, _)) = self.requested.take_if(is_ready) else { return Ok(()) };
        let source = if outbox.holds(&session_id) {
            TraceSource::Outbox { jsonl: outbox.jsonl(&session_id).await? }
        } else {
            TraceSource::Daemon(host.link().cloned().ok_or_else(host_unavailable)?)
        };
        self.is_saving = true;
        self.events.send_when_ready(async move { Event::TraceSaved(save(&session_id, source).await) });
        Ok(())
    }

    pub fn handle_saved(&mut self, outcome: Result<String>) -> Result<()> {
        self.is_saving = false;
        self.saved_file = Some(outcome?);
        Ok(())
    }
}

/// A service worker cannot make a `blob:` URL, and a `data:` URL would put the trace in the browser's history. So the
/// offscreen page holds the blob until the browser has read it.
async fn save(session_id: &str, source: TraceSource) -> Result<String> {
    let page = platform().open_offscreen_page().await?;
    match source {
        TraceSource::Outbox { jsonl } => append_in_pieces(&*page, &jsonl).await?,
        TraceSource::Daemon(link) => append_export(&*page, &link, session_id).await?,
    }
    let url = page.blob_url().await?;
    wait_for_file(platform().start_download(&url, &format!("tabtrace/{session_id}.jsonl")).await?).await
}

async fn append_export(page: &dyn OffscreenPage, link: &HostLink, session_id: &str) -> Result<()> {
    let mut from = None;
    loop {
        let chunk: Chunk = link.call(DaemonRequest::Export { session_id: session_id.into(), from }).await?;
        append_in_pieces(page, &chunk.text).await?;
        from = chunk.next;
        if from.is_none() {
            return Ok(());
        }
    }
}

async fn append_in_pieces(page: &dyn OffscreenPage, mut text: &str) -> Result<()> {
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
        page.append_to_blob(piece).await?;
        text = rest;
    }
    Ok(())
}

/// Returns the last two parts of the file's path, such as `tabtrace/1a2b.jsonl`.
async fn wait_for_file(id: DownloadId) -> Result<String> {
    let deadline = now() + SAVE_TIMEOUT_MS;
    loop {
        match platform().download(id).await? {
            Some(download) if download.state == DownloadState::Complete => {
                let parts: Vec<&str> = download.item.filename.split(['/', '\\']).collect();
                return Ok(parts[parts.len().saturating_sub(2)..].join("/"));
            }
            Some(download) if download.state == DownloadState::InProgress && now() < deadline => sleep(POLL_MS).await,
            failed => {
                let cause = failed.and_then(|download| download.error).unwrap_or_else(|| "it did not finish".into());
                let message = format!("The download failed ({cause}). The recording is safe: try again from the list.");
                return Err(Error::new(ErrorCode::Io, message));
            }
        }
    }
}
