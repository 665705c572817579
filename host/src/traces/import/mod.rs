//! Imports a JSONL trace or a zip into the store. An import either succeeds completely or changes nothing.
//!
//! `lines` reads and validates the trace, and `archive` unpacks a zip.

mod archive;
mod lines;

use std::{
    fmt::Display,
    fs::{self, File},
    io::{BufRead, BufReader, Read},
    path::Path,
};

use tempfile::TempDir;
use tokio::task::block_in_place;

use self::{
    archive::{ZipImport, is_zip},
    lines::{Line, TraceReader},
};
use crate::{
    base::{
        durable,
        error::{Context, Error, ErrorCode, Result},
        files::remove,
        home::Home,
    },
    store::{
        database::{DuplicateField, SharedStore, StagedImport},
        media::{self, RECORDINGS, UNPACKING},
    },
    traces::export::zip::TRACE_FILE,
};

const MAX_FILE_BYTES: u64 = 4 << 30;

/// Returns the id of the imported recording, and any warnings for the user.
pub async fn import(home: &Home, store: &SharedStore, path: &Path) -> Result<(String, Vec<String>)> {
    let imported = async {
        let mut file = open(path)?;
        if !is_zip(&mut file).context(ErrorCode::Io, "it cannot be read")? {
            return import_trace(home, store, file, None).await;
        }
        let mut archive = block_in_place(|| ZipImport::open(file))?;
        // Open the store before unpacking, because opening it clears the folder for unpacking.
        store.with(|_| Ok(())).await?;
        let folder = TempDir::new_in(home.folder(UNPACKING)?).context(ErrorCode::Io, "cannot unpack it")?;
        block_in_place(|| archive.unpack(folder.path()))?;
        let (id, warnings) =
            import_trace(home, store, open(&folder.path().join(TRACE_FILE))?, Some(folder.path())).await?;
        Ok((id, [archive.warnings, warnings].concat()))
    };
    imported.await.map_err(|error| Error::new(error.code, format!("cannot import {}: {error}", path.display())))
}

fn open(path: &Path) -> Result<File> {
    if !path.metadata().context(ErrorCode::Io, "check its path")?.is_file() {
        return Err(Error::new(
            ErrorCode::Io,
            "it is a folder or a pipe; give a trace or a zip that is saved as a file",
        ));
    }
    File::open(path).context(ErrorCode::Io, "it cannot be opened")
}

/// For a zip, `unpacked` is the folder with its files, which becomes the recording's folder.
async fn import_trace(
    home: &Home,
    store: &SharedStore,
    file: File,
    unpacked: Option<&Path>,
) -> Result<(String, Vec<String>)> {
    let length = file.metadata().context(ErrorCode::Io, "it cannot be read")?.len();
    if length > MAX_FILE_BYTES {
        return Err(Error::new(ErrorCode::TooLarge, "it is larger than the limit of 4 GiB; import a part of it"));
    }
    let mut trace = TraceReader::new(BufReader::new(file.take(length)));
    let piece = block_in_place(|| trace.next_piece())?;
    let Some(Line { event: first, .. }) = piece.first() else {
        return Err(invalid("it holds no whole event; give a JSONL trace from the popup or `tabtrace export`"));
    };
    let id = first.session_id.clone();
    let staged = store.with(|store| store.begin_import(&id, first.ts)).await?;
    let stored = async {
        let cut_line = store_pieces(store, &staged, piece, trace).await?;
        if let Some(unpacked) = unpacked {
            block_in_place(|| durable::sync_tree(unpacked)).context(ErrorCode::Io, "its files cannot be stored")?;
        }
        let finished = store.with(|store| {
            let Some(unpacked) = unpacked else { return store.finish_import(&staged) };
            // Move the files in first, while holding the store's lock, so that no reader sees the recording without
            // them.
            store.refuse_existing(&id)?;
            let folder = media::recording_folder(home, &id)?;
            move_in(home, unpacked, &folder)?;
            store.finish_import(&staged).inspect_err(|_| drop(remove(&folder)))
        });
        let had_end = finished.await?;
        let cut = cut_line.map(|number| format!("line {number} is cut off and was left out"));
        let closed = (!had_end).then(|| "the trace has no session_end, and was closed as interrupted".to_owned());
        Ok(cut.into_iter().chain(closed).collect())
    };
    let warnings = stored.await;
    if warnings.is_err() {
        // If this fails too, the leftover rows stay hidden, and are removed when the store is next opened.
        store.with(|store| store.discard_import(&staged)).await.ok();
    }
    Ok((id, warnings?))
}

/// Stores all remaining lines. Returns the number of the last line if it was truncated.
async fn store_pieces(
    store: &SharedStore,
    staged: &StagedImport,
    mut piece: Vec<Line>,
    mut trace: TraceReader<impl BufRead>,
) -> Result<Option<u64>> {
    while !piece.is_empty() {
        let events = piece.iter().map(|line| (&line.event, line.text.as_str()));
        if let Some((index, duplicate)) = store.with(|store| store.stage(staged, events)).await? {
            let field = if duplicate == DuplicateField::Id { "id" } else { "seq" };
            let problem = format!("an earlier line has the same `{field}`; remove the duplicate or give it its own");
            return Err(at_line(piece[index].number, invalid(problem)));
        }
        piece = block_in_place(|| trace.next_piece())?;
    }
    Ok(trace.cut_line)
}

fn move_in(home: &Home, unpacked: &Path, folder: &Path) -> Result<()> {
    remove(&unpacked.join(TRACE_FILE))?;
    if media::names_in(unpacked)?.is_empty() {
        return Ok(());
    }
    home.folder(RECORDINGS)?;
    // No recording has this id, so any folder there was left by a killed daemon.
    remove(folder)?;
    fs::rename(unpacked, folder)
        .and_then(|()| durable::sync_entry(folder))
        .context(ErrorCode::Io, format!("cannot create {}", folder.display()))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidTrace, message)
}

fn at_line(number: impl Display, error: Error) -> Error {
    Error::new(error.code, format!("line {number}: {error}"))
}
