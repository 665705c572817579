//! The buffer's files on the browser's disk. Only a save copies anything from here to the outbox, and so to the host.

use tabtrace_schema::{Error, ErrorCode, Event, Redacted, Result, buffered};

use crate::{
    buffer::{BufferFile, BufferIndex, FileContent},
    platform::{now, platform},
};

/// A screenshot mostly belongs to two steps. If they are this close, it is written once.
const SAME_SCREENSHOT_MS: i64 = 5000;

#[derive(Default)]
pub struct BufferStore {
    pub index: BufferIndex,
}

impl BufferStore {
    /// A browser that refuses the folder gets an empty store, whose first write then reports the cause.
    pub async fn open() -> Self {
        let mut store = Self::default();
        for name in platform().list_buffer_files().await.unwrap_or_default() {
            match BufferFile::from_name(&name) {
                Some(file) => store.index.add(file),
                // What a write leaves behind if the browser ends in the middle of it.
                None => drop(platform().delete_buffer_file(&name).await),
            }
        }
        store
    }

    pub async fn add_events(&mut self, events: &[Redacted<Event>]) -> Result<()> {
        let Some(first) = events.first() else { return Ok(()) };
        let added = self.add(FileContent::Events(first.seq), &to_text(events)).await;
        added.inspect_err(|_| self.index.lost_until = Some(now()))
    }

    pub async fn add_screenshot(&mut self, path: &str, jpeg: &Redacted<String>) -> Result<()> {
        if self.index.screenshot(path).is_some_and(|file| now() - file.written < SAME_SCREENSHOT_MS) {
            return Ok(());
        }
        self.add(FileContent::Screenshot(path.into()), jpeg).await
    }

    pub async fn add_frame(&mut self, ts: i64, jpeg: &Redacted<String>) -> Result<()> {
        self.add(FileContent::Frame(ts), jpeg).await
    }

    async fn add(&mut self, content: FileContent, text: &str) -> Result<()> {
        let file = BufferFile { written: now(), content, bytes: text.len() };
        // A write that fails may leave an empty file, which has to fall out like any other.
        self.index.add(file.clone());
        write(&file, text).await
    }

    /// A file that was never completely written has no events.
    pub async fn events_in(&self, file: &BufferFile) -> Vec<Redacted<Event>> {
        let text = platform().read_buffer_file(&file.name()).await.unwrap_or_default();
        buffered::from_text(&text).unwrap_or_default()
    }

    pub async fn replace_events(&self, file: &BufferFile, events: &[Redacted<Event>]) -> Result<()> {
        write(file, &to_text(events)).await
    }

    pub async fn screenshot(&self, path: &str) -> Option<Redacted<String>> {
        self.picture_in(self.index.screenshot(path)?).await
    }

    #[expect(clippy::disallowed_methods, reason = "reads back a picture that was masked before it was written")]
    pub async fn picture_in(&self, file: &BufferFile) -> Option<Redacted<String>> {
        let jpeg = platform().read_buffer_file(&file.name()).await.ok()?;
        (!jpeg.is_empty()).then(|| Redacted::assume_redacted(jpeg))
    }

    pub async fn delete_expired(&mut self, length_ms: i64) {
        delete(self.index.take_expired(now(), length_ms)).await;
    }

    pub async fn delete_where(&mut self, is_deleted: impl Fn(&BufferFile) -> bool) {
        delete(self.index.take_where(is_deleted)).await;
    }
}

fn to_text(events: &[Redacted<Event>]) -> String {
    serde_json::to_string(events).unwrap_or_default()
}

async fn write(file: &BufferFile, text: &str) -> Result<()> {
    platform().write_buffer_file(&file.name(), text).await.map_err(|cause| {
        let message = format!("The browser could not keep the last minutes ({cause}). Is the disk full?");
        Error::new(ErrorCode::Storage, message)
    })
}

/// If a file that exists cannot be deleted, the next worker lists it and tries again.
async fn delete(files: Vec<BufferFile>) {
    for file in files {
        platform().delete_buffer_file(&file.name()).await.ok();
    }
}
