//! The `zip` format: the trace with its screenshots and videos, laid out as in the recording's folder. The same
//! recording always produces the same bytes.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use jiff::tz::TimeZone;
use tabtrace_schema::{SessionSummary, Timestamp, wire::Chunk};
use tokio::{sync::mpsc, task::block_in_place};
use zip::{
    DateTime, ZipWriter,
    write::{SimpleFileOptions, StreamWriter},
};

use super::Exporter;
use crate::{
    base::{
        error::{Context, ErrorCode, Result},
        home::Home,
    },
    store::{
        database::jsonl,
        media::{self, SUMMARY_FILE, VIDEOS},
        session_id::check_session_id,
    },
};

pub const TRACE_FILE: &str = "trace.jsonl";

const CANNOT_WRITE: &str = "cannot write the zip";
const PIECE_BYTES: usize = 256 << 10;
/// Entries over this size use ZIP64. A streamed entry has to declare in advance that it may exceed 4 GiB, and smaller
/// entries avoid that because old tools cannot read it.
const LARGE_BYTES: u64 = 3 << 30;

/// Whether a file belongs in a zip. `path` is relative to the recording's folder, and uses `/` as the separator.
pub fn is_media_file(path: &str) -> bool {
    match path.split('/').collect::<Vec<_>>()[..] {
        [VIDEOS, id, name] => media::is_video_id(id) && is_video_file(name),
        _ => media::is_frame_file(path),
    }
}

/// Whether a file in a finished video's folder can have this name.
pub fn is_video_file(name: &str) -> bool {
    let is_picture = name.ends_with(".jpg") || name.ends_with(".webm");
    // The rules for a session id also make a safe file name.
    [SUMMARY_FILE, "frames.txt"].contains(&name) || (is_picture && check_session_id(name).is_ok())
}

pub async fn write(session: &SessionSummary, exporter: &Exporter<'_>) -> Result<()> {
    let (id, store) = (session.session_id.as_str(), exporter.store);
    let trace_bytes = store.with(|store| store.totals(Some(id))).await?.trace_bytes;
    let mut archive = ZipExport::new(exporter.sink.clone(), session.ended_at.unwrap_or(session.started_at));
    block_in_place(|| archive.begin(TRACE_FILE, trace_bytes))?;
    let mut from = None;
    loop {
        let Chunk { text, next } = store.with(|store| jsonl::chunk(store, id, from.as_deref())).await?;
        block_in_place(|| archive.zip.write_all(text.as_bytes())).context(ErrorCode::Io, CANNOT_WRITE)?;
        from = next;
        if from.is_none() {
            break;
        }
    }
    block_in_place(|| {
        let folder = media::recording_folder(exporter.home, id)?;
        for name in media_files(exporter.home, id)? {
            archive.add_file(&name, &folder.join(&name))?;
        }
        archive.zip.finish().context(ErrorCode::Io, CANNOT_WRITE)?.flush().context(ErrorCode::Io, CANNOT_WRITE)
    })
}

/// Lists the files that are actually in the folder. The names in the trace are not used, because an imported trace can
/// name any path.
fn media_files(home: &Home, session_id: &str) -> Result<Vec<String>> {
    let mut names = media::frames(home, session_id)?;
    for video in media::videos(home, Some(session_id))?.iter().filter(|video| video.is_finished()) {
        let files = media::names_in(&video.folder)?.into_iter().filter(|name| is_video_file(name));
        names.extend(files.map(|name| format!("{VIDEOS}/{}/{name}", video.id)));
    }
    Ok(names)
}

struct ZipExport {
    zip: ZipWriter<StreamWriter<BufWriter<SinkWriter>>>,
    options: SimpleFileOptions,
}

impl ZipExport {
    fn new(sink: mpsc::Sender<Vec<u8>>, moment: Timestamp) -> Self {
        let at = jiff::Timestamp::from_millisecond(moment.0).unwrap_or_default().to_zoned_datetime(TimeZone::UTC);
        let [month, day, hour, minute, second] =
            [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u8);
        let modified = DateTime::from_date_and_time(at.year() as u16, month, day, hour, minute, second);
        // Images are deflated too, although that saves little, because several tools cannot read an uncompressed
        // streamed entry.
        let options = SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Deflated)
            .last_modified_time(modified.unwrap_or_default())
            .unix_permissions(0o600);
        Self { zip: ZipWriter::new_stream(BufWriter::with_capacity(PIECE_BYTES, SinkWriter(sink))), options }
    }

    fn begin(&mut self, name: &str, size: u64) -> Result<()> {
        self.zip.start_file(name, self.options.large_file(size > LARGE_BYTES)).context(ErrorCode::Io, CANNOT_WRITE)
    }

    fn add_file(&mut self, name: &str, path: &Path) -> Result<()> {
        let what = format!("cannot add {} to the zip", path.display());
        let mut file = File::open(path).context(ErrorCode::Io, &what)?;
        self.begin(name, file.metadata().context(ErrorCode::Io, &what)?.len())?;
        io::copy(&mut file, &mut self.zip).map(drop).context(ErrorCode::Io, &what)
    }
}

/// Adapts the channel to the caller into a blocking writer.
struct SinkWriter(mpsc::Sender<Vec<u8>>);

impl Write for SinkWriter {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        // This is also called from a destructor, where no outer `block_in_place` applies.
        block_in_place(|| self.0.blocking_send(data.to_vec())).map_err(|_| io::Error::other("the caller has left"))?;
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
