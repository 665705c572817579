//! Reading a trace file into the store: all of it, or nothing.

use std::{
    fmt::Display,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use serde::Deserialize;
use tabtrace_schema::{END_ID, Event, FORMAT_VERSION};
use tokio::task::block_in_place;

use crate::{
    error::{Context, Error, ErrorCode, Result},
    store::{Clash, SharedStore, Staged},
};

const MAX_FILE_BYTES: u64 = 4 << 30;
const MAX_LINE_BYTES: usize = 8 << 20;
const MAX_ID_BYTES: usize = 100;
/// The largest integer that every JSON reader holds exactly.
const MAX_SEQ: u64 = (1 << 53) - 1;
/// How much is stored in one turn at the database.
const PIECE_BYTES: usize = 512 << 10;

/// Gives the id of the imported recording, and warnings for its owner.
pub async fn import(store: &SharedStore, path: &Path) -> Result<(String, Vec<String>)> {
    let imported = async {
        let mut trace = TraceReader::new(open(path)?);
        let piece = block_in_place(|| trace.next_piece())?;
        let Some(Line { event: first, .. }) = piece.first() else {
            return Err(invalid("it holds no whole event; give a JSONL trace from the popup or `tabtrace export`"));
        };
        let id = first.session_id.clone();
        let staged = store.with(|store| store.begin_import(&id, first.ts)).await?;
        let warnings = store_pieces(store, &staged, piece, trace).await;
        if warnings.is_err() {
            // What a failure leaves here stays hidden, and goes when the store is next opened.
            store.with(|store| store.discard_import(&staged)).await.ok();
        }
        Ok((id, warnings?))
    };
    imported.await.map_err(|error| Error::new(error.code, format!("cannot import {}: {error}", path.display())))
}

/// A session id names a downloaded file, and is typed as an argument.
pub fn check_session_id(id: &str) -> Result<()> {
    let stem = id.split('.').next().unwrap_or(id).to_ascii_uppercase();
    let windows_device = matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'0'..=b'9'] | [b'L', b'P', b'T', b'0'..=b'9']
    );
    let plain = id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if plain && id.len() <= MAX_ID_BYTES && !windows_device && id != "last" {
        return Ok(());
    }
    Err(invalid(format!(
        "`session_id` must be safe as a file name: up to {MAX_ID_BYTES} letters, digits, `-`, `_` and `.`, beginning \
         with a letter or digit, and neither `last` nor a device name such as NUL"
    )))
}

fn open(path: &Path) -> Result<impl BufRead> {
    let metadata = path.metadata().context(ErrorCode::Io, "check its path")?;
    if !metadata.is_file() {
        return Err(Error::new(ErrorCode::Io, "it is a folder or a pipe; give a trace that is saved as a file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(Error::new(ErrorCode::TooLarge, "it is larger than the limit of 4 GiB; import a part of it"));
    }
    Ok(BufReader::new(File::open(path).context(ErrorCode::Io, "it cannot be opened")?.take(metadata.len())))
}

async fn store_pieces(
    store: &SharedStore,
    staged: &Staged,
    mut piece: Vec<Line>,
    mut trace: TraceReader<impl BufRead>,
) -> Result<Vec<String>> {
    while !piece.is_empty() {
        let events = piece.iter().map(|line| (&line.event, line.text.as_str()));
        if let Some((index, clash)) = store.with(|store| store.stage(staged, events)).await? {
            let field = if clash == Clash::Id { "id" } else { "seq" };
            let problem = format!("an earlier line has the same `{field}`; remove the duplicate or give it its own");
            return Err(at_line(piece[index].number, invalid(problem)));
        }
        piece = block_in_place(|| trace.next_piece())?;
    }
    let had_end = store.with(|store| store.finish_import(staged)).await?;
    let cut = trace.cut_line.map(|number| format!("line {number} is cut off and was left out"));
    let closed = (!had_end).then(|| "the trace has no session_end, and was closed as interrupted".to_owned());
    Ok(cut.into_iter().chain(closed).collect())
}

struct Line {
    number: u64,
    event: Event,
    /// As the file has it, so that an export changes no field, digit or order of keys.
    text: String,
}

struct TraceReader<R> {
    source: R,
    number: u64,
    session_id: Option<String>,
    /// A line that stops in mid-event. That is forgiven only in the last one.
    cut_line: Option<u64>,
}

impl<R: BufRead> TraceReader<R> {
    fn new(source: R) -> Self {
        Self { source, number: 0, session_id: None, cut_line: None }
    }

    /// Empty at the end of the file.
    fn next_piece(&mut self) -> Result<Vec<Line>> {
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

    /// Gives `None` for the beginning of an event.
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
        // A newer format may have another envelope, so its version is read first.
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
            // Its own position would always say line 1.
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

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidTrace, message)
}

fn at_line(number: impl Display, error: Error) -> Error {
    Error::new(error.code, format!("line {number}: {error}"))
}
