//! Reads a trace in chunks that each fit in one message to the worker. The command line's export and the popup's
//! download both use these chunks, so they produce identical files.

use std::ops::ControlFlow;

use tabtrace_schema::wire::{Chunk, MAX_BYTES_TO_WORKER};

use super::{Store, StoreResult};
use crate::base::error::{Error, ErrorCode, Result};

/// Escaping JSON text as a JSON string at most doubles its size. The rest is room for the enclosing message.
const CHUNK_BYTES: usize = MAX_BYTES_TO_WORKER / 2 - 1024;

/// Reads the first chunk, or the chunk at `from`, which is the previous chunk's `next`. A line is split only if it is
/// larger than a whole chunk.
pub fn chunk(store: &Store, session_id: &str, from: Option<&str>) -> StoreResult<Chunk> {
    let from = from.map(parse_cursor).transpose()?;
    let mut chunk = Chunk { text: String::new(), next: None };
    store.scan(session_id, from.map(|(place, _)| place), |place, line| {
        let sent = from.filter(|(from, _)| *from == place).map_or(0, |(_, sent)| line.floor_char_boundary(sent));
        let rest = &line[sent..];
        if chunk.text.len() + rest.len() <= CHUNK_BYTES {
            chunk.text.push_str(rest);
            return ControlFlow::Continue(());
        }
        let part = if chunk.text.is_empty() { rest.floor_char_boundary(CHUNK_BYTES) } else { 0 };
        chunk.text.push_str(&rest[..part]);
        chunk.next = Some(format!("{} {} {}", place.0, place.1, sent + part));
        ControlFlow::Break(())
    })?;
    Ok(chunk)
}

/// Returns the `(ts, seq)` of the line to continue with, and how many of its bytes have been sent already.
fn parse_cursor(cursor: &str) -> Result<((i64, i64), usize)> {
    let mut parts = cursor.split(' ');
    let mut parse = || Some(((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?), parts.next()?.parse().ok()?));
    parse().ok_or_else(|| Error::new(ErrorCode::InvalidInput, "`from` is no chunk's `next`; start the export again"))
}
