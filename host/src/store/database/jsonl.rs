//! Reading a trace in chunks that each fit in a message to the worker. The command line and the popup's download read
//! the same chunks, so their bytes are equal.

use std::ops::ControlFlow;

use tabtrace_schema::wire::{Chunk, MAX_BYTES_TO_WORKER};

use super::{Outcome, Store};
use crate::base::error::{Error, ErrorCode, Result};

/// Escaping at most doubles a text that is JSON already, and the message around it needs a little room.
const CHUNK_BYTES: usize = MAX_BYTES_TO_WORKER / 2 - 1024;

/// The first chunk, or the one that an earlier chunk's `next` names. Only a line that no chunk can hold is split.
pub fn chunk(store: &Store, session_id: &str, from: Option<&str>) -> Outcome<Chunk> {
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

/// A line's `(ts, seq)`, and how many of its bytes have been sent.
fn parse_cursor(cursor: &str) -> Result<((i64, i64), usize)> {
    let mut parts = cursor.split(' ');
    let mut parse = || Some(((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?), parts.next()?.parse().ok()?));
    parse().ok_or_else(|| Error::new(ErrorCode::InvalidInput, "`from` is no chunk's `next`; start the export again"))
}
