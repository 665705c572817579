//! Writes a zip to the caller while it is being made. Every method blocks, so call it within `block_in_place`.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use jiff::tz::TimeZone;
use tabtrace_schema::SessionSummary;
use tokio::{sync::mpsc, task::block_in_place};
use zip::{
    DateTime, ZipWriter,
    write::{SimpleFileOptions, StreamWriter},
};

use crate::base::error::{Context, ErrorCode, Result};

const CANNOT_WRITE: &str = "cannot write the zip";
const PIECE_BYTES: usize = 256 << 10;
/// Entries over this size use ZIP64. A streamed entry has to declare in advance that it may exceed 4 GiB, and smaller
/// entries avoid that because old tools cannot read it.
const LARGE_BYTES: u64 = 3 << 30;

pub struct ZipStream {
    zip: ZipWriter<StreamWriter<BufWriter<SinkWriter>>>,
    options: SimpleFileOptions,
}

impl ZipStream {
    /// The entries are dated by the recording, so that it always gives the same bytes.
    pub fn new(sink: mpsc::Sender<Vec<u8>>, session: &SessionSummary) -> Self {
        let moment = session.ended_at.unwrap_or(session.started_at);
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

    /// Begins an entry of about `size` bytes, to which [`Self::write`] adds.
    pub fn begin(&mut self, name: &str, size: u64) -> Result<()> {
        self.zip.start_file(name, self.options.large_file(size > LARGE_BYTES)).context(ErrorCode::Io, CANNOT_WRITE)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.zip.write_all(bytes).context(ErrorCode::Io, CANNOT_WRITE)
    }

    pub fn add_file(&mut self, name: &str, path: &Path) -> Result<()> {
        let what = format!("cannot add {} to the zip", path.display());
        self.add_open_file(name, File::open(path).context(ErrorCode::Io, &what)?, &what)
    }

    /// `what` begins the message of an error.
    pub fn add_open_file(&mut self, name: &str, mut file: File, what: &str) -> Result<()> {
        self.begin(name, file.metadata().context(ErrorCode::Io, what)?.len())?;
        io::copy(&mut file, &mut self.zip).map(drop).context(ErrorCode::Io, what)
    }

    pub fn finish(self) -> Result<()> {
        self.zip.finish().context(ErrorCode::Io, CANNOT_WRITE)?.flush().context(ErrorCode::Io, CANNOT_WRITE)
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
