//! Sends a report to the extension's library page in chunks, because Chrome limits the size of a native message.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tabtrace_schema::wire::{Chunk, MAX_BYTES_TO_WORKER};
use tokio::sync::{Mutex, mpsc};

use crate::{
    base::error::{Error, ErrorCode, Result},
    commands::{self, REPORT_PIECE_BYTES, Report, ReportOutput},
    daemon::Daemon,
    runs::{
        call::{Call, Interface},
        lifecycle::Runs,
    },
};

/// A reader that has not asked for the next chunk within this time is assumed to have closed its tab.
const READER_TIMEOUT: Duration = Duration::from_secs(60);
/// The most bytes that JSON escaping can turn one byte into.
const ESCAPE_BYTES: usize = 6;
/// This leaves room for one more piece in which every byte is escaped, and for the enclosing message.
const CHUNK_BYTES: usize = MAX_BYTES_TO_WORKER - ESCAPE_BYTES * REPORT_PIECE_BYTES - 1024;

#[derive(Default)]
pub struct ReportStreams(Arc<Mutex<(u64, HashMap<String, ReportStream>)>>);

struct ReportStream {
    pieces: mpsc::Receiver<Vec<u8>>,
    command: BoxFuture<'static, Result<ReportOutput>>,
}

impl ReportStreams {
    /// Reads the first chunk, or the chunk at `from`, which is the previous chunk's `next`.
    pub async fn chunk(
        &self,
        daemon: &Arc<Daemon>,
        runs: &Arc<Runs>,
        report: Report,
        from: Option<&str>,
    ) -> Result<Chunk> {
        let mut stream = match from {
            None => begin(daemon, runs, report),
            Some(from) => (self.0.lock().await.1.remove(from))
                .ok_or_else(|| Error::new(ErrorCode::Timeout, "it was broken off; reload the page"))?,
        };
        let (mut text, mut escaped) = (String::new(), 0);
        while escaped < CHUNK_BYTES {
            let Some(piece) = stream.pieces.recv().await else {
                return stream.command.await.map(|_| Chunk { text, next: None });
            };
            escaped += piece
                .iter()
                .map(|byte| if matches!(byte, ..b' ' | b'"' | b'\\') { ESCAPE_BYTES } else { 1 })
                .sum::<usize>();
            text.push_str(&String::from_utf8_lossy(&piece));
        }
        let (count, streams) = &mut *self.0.lock().await;
        *count += 1;
        streams.insert(count.to_string(), stream);
        let (reports, next) = (Arc::downgrade(&self.0), count.to_string());
        tokio::spawn(async move {
            tokio::time::sleep(READER_TIMEOUT).await;
            reports.upgrade()?.lock().await.1.remove(&next).map(drop)
        });
        Ok(Chunk { text, next: Some(count.to_string()) })
    }
}

fn begin(daemon: &Arc<Daemon>, runs: &Arc<Runs>, report: Report) -> ReportStream {
    let (sink, pieces) = mpsc::channel(8);
    let call = Call::new(daemon.clone(), runs.clone(), Interface::Extension, sink);
    ReportStream { pieces, command: commands::start(report, call) }
}
