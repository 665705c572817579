//! The buffer's files. A file's name tells all that the index needs, so a new worker only has to list the folder.

/// Beyond this size the oldest files fall out, however young they are. Video has as much again, so it displaces no event.
pub const MAX_BYTES: usize = 64 << 20;
/// A file from further in the future was written before the system clock was set back, and its age is unknown.
const FUTURE_MS: i64 = 60_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BufferFile {
    pub written: i64,
    pub content: FileContent,
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileContent {
    /// A JSON array of redacted events, of which the first has this `seq`.
    Events(u64),
    /// The masked screenshot that steps know by this path, in base64.
    Screenshot(String),
    /// The masked video frame from this time, in base64.
    Frame(i64),
}

impl BufferFile {
    pub fn name(&self) -> String {
        let Self { written, bytes, content } = self;
        match content {
            FileContent::Events(seq) => format!("{written}_{bytes}_events_{seq}"),
            FileContent::Frame(ts) => format!("{written}_{bytes}_frame_{ts}"),
            FileContent::Screenshot(path) => format!("{written}_{bytes}_screenshot_{}", path.replace('/', "+")),
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        let [written, bytes, kind, key] = name.splitn(4, '_').collect::<Vec<_>>()[..] else { return None };
        let content = match kind {
            "events" => FileContent::Events(key.parse().ok()?),
            "frame" => FileContent::Frame(key.parse().ok()?),
            "screenshot" => FileContent::Screenshot(key.replace('+', "/")),
            _ => return None,
        };
        Some(Self { written: written.parse().ok()?, content, bytes: bytes.parse().ok()? })
    }

    pub fn frame_time(&self) -> Option<i64> {
        if let FileContent::Frame(ts) = self.content { Some(ts) } else { None }
    }

    pub fn screenshot(&self) -> Option<&str> {
        if let FileContent::Screenshot(path) = &self.content { Some(path) } else { None }
    }
}

/// The files, oldest first.
#[derive(Default)]
pub struct BufferIndex {
    files: Vec<BufferFile>,
    /// The latest time up to which something was lost before it was old enough to fall out.
    pub lost_until: Option<i64>,
}

impl BufferIndex {
    pub fn add(&mut self, file: BufferFile) {
        if let Err(position) = self.files.binary_search(&file) {
            self.files.insert(position, file);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn event_files(&self) -> Vec<BufferFile> {
        self.files.iter().filter(|file| matches!(file.content, FileContent::Events(_))).cloned().collect()
    }

    /// The frame that was on screen at `from` and those after it, each with the time from which a video shows it.
    pub fn frames_since(&self, from: i64) -> Vec<(i64, &BufferFile)> {
        let mut frames: Vec<_> =
            self.files.iter().filter_map(|file| Some((file.frame_time()?.max(from), file))).collect();
        frames.drain(..frames.iter().rposition(|(ts, _)| *ts == from).unwrap_or(0));
        frames
    }

    /// The newest file with this screenshot.
    pub fn screenshot(&self, path: &str) -> Option<&BufferFile> {
        self.files.iter().rfind(|file| file.screenshot() == Some(path))
    }

    pub fn next_expiry(&self, length_ms: i64) -> Option<i64> {
        self.files.first().map(|oldest| oldest.written + length_ms)
    }

    /// Removes and returns the files that are too old, and then the oldest until the rest fit.
    pub fn take_expired(&mut self, now: i64, length_ms: i64) -> Vec<BufferFile> {
        let mut expired = self.take_where(|file| !(-FUTURE_MS..length_ms).contains(&(now - file.written)));
        let lost = self.take_excess(|file| file.frame_time().is_none());
        self.lost_until = lost.last().map(|file| file.written).max(self.lost_until);
        expired.extend(lost);
        expired.extend(self.take_excess(|file| file.frame_time().is_some()));
        expired
    }

    fn take_excess(&mut self, counts: impl Fn(&BufferFile) -> bool) -> Vec<BufferFile> {
        let mut bytes: usize = self.files.iter().filter(|file| counts(file)).map(|file| file.bytes).sum();
        let is_excess = |file: &mut BufferFile| {
            let is_excess = bytes > MAX_BYTES && counts(file);
            bytes -= if is_excess { file.bytes } else { 0 };
            is_excess
        };
        self.files.extract_if(.., is_excess).collect()
    }

    pub fn take_where(&mut self, is_taken: impl Fn(&BufferFile) -> bool) -> Vec<BufferFile> {
        self.files.extract_if(.., |file| is_taken(file)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(written: i64, bytes: usize) -> BufferFile {
        BufferFile { written, content: FileContent::Events(1), bytes }
    }

    fn frame(written: i64, bytes: usize) -> BufferFile {
        BufferFile { written, content: FileContent::Frame(written), bytes }
    }

    #[test]
    fn too_much_video_displaces_only_older_video() {
        let mut index = BufferIndex::default();
        for file in [events(1, 10), frame(2, MAX_BYTES), frame(3, 10)] {
            index.add(file);
        }
        assert_eq!((index.take_expired(4, 100), index.lost_until), (vec![frame(2, MAX_BYTES)], None));
    }

    #[test]
    fn a_video_begins_with_the_frame_that_was_on_screen() {
        let mut index = BufferIndex::default();
        [1, 2, 8].into_iter().for_each(|ts| index.add(frame(ts, 1)));
        assert_eq!(index.frames_since(5), [(5, &frame(2, 1)), (8, &frame(8, 1))]);
    }

    #[test]
    fn a_name_reads_back_as_its_file() {
        let screenshot = BufferFile { content: FileContent::Screenshot("frames/0a_1b.jpg".into()), ..events(5, 9) };
        for file in [events(1_800_000_000_000, 42), screenshot, frame(7, 9)] {
            assert!(!file.name().contains('/'));
            assert_eq!(BufferFile::from_name(&file.name()), Some(file));
        }
        assert_eq!(BufferFile::from_name("5_9_events_1.crswap"), None);
    }

    #[test]
    fn files_fall_out_by_age_by_size_and_after_the_clock_was_set_back() {
        let mut index = BufferIndex::default();
        for file in [events(900_000, 1), events(1000, 1), events(50_000, MAX_BYTES), events(60_000, 1)] {
            index.add(file);
        }
        let written = |files: Vec<BufferFile>| files.iter().map(|file| file.written).collect::<Vec<_>>();
        assert_eq!(written(index.take_expired(121_000, 120_000)), [1000, 900_000, 50_000]);
        assert_eq!((index.lost_until, index.next_expiry(120_000)), (Some(50_000), Some(180_000)));
    }
}
