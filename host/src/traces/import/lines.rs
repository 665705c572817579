//! Reads and validates the lines of an imported trace.

use std::io::{BufRead, Read};

use serde::Deserialize;
use tabtrace_schema::{END_ID, Event, FORMAT_VERSION};

use super::{at_line, invalid};
use crate::{
    base::error::{Context, Error, ErrorCode, Result},
    store::session_id::check_session_id,
};

const MAX_LINE_BYTES: usize = 8 << 20;
/// The largest integer that every JSON parser represents exactly.
const MAX_SEQ: u64 = (1 << 53) - 1;
/// How many bytes are stored at a time while the store's lock is held.
const PIECE_BYTES: usize = 512 << 10;

pub struct Line {
    pub number: u64,
    pub event: Event,
    /// The line as it is in the file, so that exporting it again preserves every field, number format and key order.
    pub text: String,
}

pub struct TraceReader<R> {
    source: R,
    number: u64,
    session_id: Option<String>,
    /// The number of a line that ends in the middle of an event. This is tolerated only for the last line.
    pub cut_line: Option<u64>,
}

impl<R: BufRead> TraceReader<R> {
    pub fn new(source: R) -> Self {
        Self { source, number: 0, session_id: None, cut_line: None }
    }

    /// Reads the next batch of lines. The batch is empty at the end of the file.
    pub fn next_piece(&mut self) -> Result<Vec<Line>> {
        let (mut piece, mut size, mut raw) = (Vec::new(), 0, Vec::new());
        while size < PIECE_BYTES {
            raw.clear();
            let read = (&mut self.source).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut raw);
            if read.context(ErrorCode::Io, "it cannot be read")? == 0 {
                break;
            }
            self.number += 1;
            if raw.len() > MAX_LINE_BYTES {
                let problem = "it is longer than the limit of 8 MiB; a trace has one event on each line";
                return Err(at_line(self.number, Error::new(ErrorCode::TooLarge, problem)));
            }
            let bytes = raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&raw).trim_ascii();
            if bytes.is_empty() {
                continue;
            }
            if let Some(number) = self.cut_line {
                return Err(at_line(
                    number,
                    invalid("it stops in mid-event; a trace has one whole event on each line"),
                ));
            }
            match self.parse(bytes).map_err(|error| at_line(self.number, error))? {
                Some(line) => {
                    size += line.text.len();
                    piece.push(line);
                }
                None => self.cut_line = Some(self.number),
            }
        }
        Ok(piece)
    }

    /// Returns `None` if the line is a truncated event.
    fn parse(&mut self, bytes: &[u8]) -> Result<Option<Line>> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u64,
        }
        let (text, whole) = match str::from_utf8(bytes) {
            Ok(text) => (text, true),
            Err(error) if error.error_len().is_none() => {
                (bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()), false)
            }
            Err(_) => return Err(invalid("it is not UTF-8; unpack the file if it is compressed, or save it as UTF-8")),
        };
        if !text.starts_with('{') {
            return Err(invalid("it is not a JSON object; a trace has one event on each line, and nothing else"));
        }
        // Check the version first, because a newer format may have different top-level fields.
        match serde_json::from_str(text) {
            Err(error) if error.is_eof() => return Ok(None),
            Ok(Versioned { v }) if v > FORMAT_VERSION.into() => {
                let problem = format!("it has format version {v}, and this release reads {FORMAT_VERSION}");
                return Err(Error::new(ErrorCode::VersionMismatch, format!("{problem}; update Tabtrace")));
            }
            _ if !whole => return Err(invalid("it is not UTF-8; save the file as UTF-8")),
            _ => {}
        }
        let event = serde_json::from_str(text).map_err(|error| {
            // The parser sees one line at a time, so its line number is always 1.
            let cause = error.to_string().replace(" at line 1 column ", " at column ");
            invalid(format!("{cause}; mend or remove the line (`tabtrace schema` describes one)"))
        })?;
        self.check(&event)?;
        Ok(Some(Line { number: self.number, event, text: format!("{text}\n") }))
    }

    fn check(&mut self, event: &Event) -> Result<()> {
        check_session_id(&event.session_id)?;
        let (own, first) = (&event.session_id, self.session_id.get_or_insert_with(|| event.session_id.clone()));
        if own != first {
            return Err(invalid(format!("it belongs to {own}, and earlier lines to {first}; give each its own file")));
        }
        if event.v == 0 || event.seq > MAX_SEQ {
            return Err(invalid(format!("`v` must be at least 1, and `seq` at most {MAX_SEQ}")));
        }
        if event.id == END_ID && event.kind != "session_end" {
            return Err(invalid(format!("the id {END_ID:?} is kept for session_end; give this event another")));
        }
        Ok(())
    }
}
