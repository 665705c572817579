//! Saving a trace to the download folder.

use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result,
    wire::{Chunk, DaemonRequest},
};

use super::{
    Worker,
    host::{Link, unavailable},
    offscreen::Offscreen,
    signals::Signal,
};
use crate::{
    chrome::{self, now},
    popup::HostState,
};

/// How long a download waits for the daemon to take the recording, before it settles for the outbox's copy.
const DAEMON_WAIT_MS: i64 = 5000;
/// Far below the limit for one message between the extension's pages.
const PIECE_BYTES: usize = 4 << 20;
/// The browser may be asking the person where to save.
const SAVE_WAIT_MS: i64 = 300_000;
const POLL_MS: i64 = 25;

enum Origin {
    Outbox(String),
    Daemon(Link),
}

#[derive(serde::Deserialize)]
struct Progress {
    state: String,
    filename: String,
    error: Option<String>,
}

impl Worker {
    pub(super) fn download(&mut self, session_id: String) {
        self.awaited_download = Some((session_id, now() + DAEMON_WAIT_MS));
    }

    /// The daemon's export is preferred, so that the download and `tabtrace export` are the same file.
    pub(super) async fn start_awaited_download(&mut self) -> Result<()> {
        let is_due = |(id, deadline): &mut (String, i64)| {
            let is_on_its_way = self.outbox.holds(id) && self.host.state == HostState::Connected && now() < *deadline;
            !is_on_its_way && self.downloads_running == 0
        };
        let Some((session_id, _)) = self.awaited_download.take_if(is_due) else { return Ok(()) };
        let origin = match self.outbox.holds(&session_id) {
            true => Origin::Outbox(self.outbox.jsonl(&session_id).await?),
            false => Origin::Daemon(self.host.link().cloned().ok_or_else(unavailable)?),
        };
        self.downloads_running += 1;
        self.signals.when(async move { Signal::Downloaded(save(&session_id, origin).await) });
        Ok(())
    }
}

/// A worker cannot make a `blob:` address, and a `data:` one would put the trace in the browser's history. So an
/// offscreen document holds the blob until the browser has read it.
async fn save(session_id: &str, origin: Origin) -> Result<String> {
    let page = Offscreen::open().await?;
    let (url, filename) = (fill_blob(&page, session_id, origin).await?, format!("tabtrace/{session_id}.jsonl"));
    let options = json!({ "url": url, "filename": filename, "conflictAction": "overwrite", "saveAs": false });
    finished(chrome::call("downloads.download", (options,)).await?).await
}

async fn fill_blob(page: &Offscreen, session_id: &str, origin: Origin) -> Result<String> {
    let append = async |mut text: &str| {
        while !text.is_empty() {
            let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
            page.append(piece).await?;
            text = rest;
        }
        Ok::<_, Error>(())
    };
    match origin {
        Origin::Outbox(text) => append(&text).await?,
        Origin::Daemon(link) => {
            let mut from = None;
            loop {
                let chunk: Chunk = link.call(DaemonRequest::Export { session_id: session_id.into(), from }).await?;
                append(&chunk.text).await?;
                from = chunk.next;
                if from.is_none() {
                    break;
                }
            }
        }
    }
    page.blob_url().await
}

/// The file's name, with its folder's.
async fn finished(download: i64) -> Result<String> {
    let deadline = now() + SAVE_WAIT_MS;
    loop {
        let progress: Vec<Progress> = chrome::call("downloads.search", (json!({ "id": download }),)).await?;
        match progress.into_iter().next() {
            Some(done) if done.state == "complete" => {
                let parts: Vec<&str> = done.filename.split(['/', '\\']).collect();
                return Ok(parts[parts.len().saturating_sub(2)..].join("/"));
            }
            Some(running) if running.state == "in_progress" && now() < deadline => chrome::sleep(POLL_MS).await,
            ended => {
                let cause = ended.and_then(|ended| ended.error).unwrap_or_else(|| "it did not finish".into());
                let message = format!("The download failed ({cause}). The recording is safe: try again from the list.");
                return Err(Error::new(ErrorCode::Io, message));
            }
        }
    }
}
