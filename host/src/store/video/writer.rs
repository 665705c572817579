//! Writes one video's folder, from the first frame to the summary. The first failure cuts the video short, and
//! everything that was written before it is kept.

use std::{
    fs,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::json;
use tabtrace_schema::{Timestamp, payload::Gap, video::FilmedPage};
use tokio::task::block_in_place;

use super::{
    blanking,
    ffmpeg::{self, Encoder},
    frame::{Frame, Size},
    key_frames::KeyFrames,
    parts,
    progress::{self, LAST_FRAME, Progress, WORK},
    stills,
    summary::{ConsoleLog, MAX_LOGS, Summary, VideoInfo},
    timeline::Timeline,
};
use crate::{
    base::{
        durable,
        files::{remove, write_atomically},
        home::create_private_dir,
    },
    store::media::{Budget, SUMMARY_FILE, VIDEO_FILE, bytes_under, write_failed},
};

const NO_FRAMES: &str = "There is no video file, because the browser sent no picture. It films only an ordinary web \
                         page that is on screen, and nothing while paused or on an excluded site.";
const NO_FFMPEG: &str = "There is no video file, because ffmpeg was not found. The frames are kept with their \
                         times in the video's folder. Install ffmpeg, or name it in TABTRACE_FFMPEG.";
pub const RESUMED: &str = "The video stands still for a while, because Tabtrace's daemon ended or was out of reach \
                           during it. What came before and after is kept.";

pub struct VideoWriter {
    pub progress: Progress,
    folder: PathBuf,
    work: PathBuf,
    budget: Budget,
    ffmpeg: Option<PathBuf>,
    encoder: Option<Encoder>,
    /// Whether every part so far was cleanly completed by one of this daemon's encoders.
    is_complete: bool,
    timeline: Timeline,
    key_frames: KeyFrames,
    /// The frame that is on screen, with the time at which it first appeared.
    last: Option<Frame>,
    last_is_saved: bool,
    /// The time at which each new frame came on screen, for the frames that this daemon has written.
    pub changes: Vec<u64>,
    logs: Vec<ConsoleLog>,
    /// How many bytes in `work` have been counted against the storage budget.
    spent: u64,
}

impl VideoWriter {
    /// Starts a new video in `folder`, or resumes the finished or unfinished video that is already there.
    pub fn open(folder: &Path, fresh: Progress, budget: Budget) -> Self {
        let work = folder.join(WORK);
        let made = create_private_dir(&work).map_err(write_failed);
        let mut progress = match (Progress::load(&work), Summary::read(folder)) {
            (Some(saved), _) => saved,
            (None, Some(summary)) => {
                progress::append_logs(&work, &summary.console_logs).ok();
                fresh.after(&summary, folder)
            }
            (None, None) => fresh,
        };
        let ffmpeg = ffmpeg::find();
        progress.as_stills |= ffmpeg.is_none();
        let options = progress.video.options;
        let mut key_frames =
            KeyFrames::open(&work, if options.extract_key_frames { options.key_frame_count } else { 0 });
        fs::rename(folder.join(VIDEO_FILE), work.join(parts::name(0))).ok();
        let jpeg = key_frames.take_back(folder, progress.position).or_else(|| fs::read(work.join(LAST_FRAME)).ok());
        let last = jpeg.map(|jpeg| Frame { at: progress.last_since, jpeg: jpeg.into() });
        let step = if progress.as_stills { stills::FRAME_MS } else { ffmpeg::FRAME_MS };
        let mut writer = Self {
            folder: folder.to_owned(),
            budget,
            ffmpeg,
            encoder: None,
            is_complete: progress.size.is_none(),
            timeline: Timeline::new(step, progress.written, last.clone()),
            key_frames,
            last,
            last_is_saved: false,
            changes: Vec::new(),
            logs: progress::load_logs(&work),
            spent: bytes_under(&work),
            progress,
            work,
        };
        let opened = made.and_then(|()| writer.save()).and_then(|()| writer.budget.check());
        writer.record_failure(opened);
        remove(&folder.join(SUMMARY_FILE)).ok();
        writer
    }

    pub async fn add_frame(&mut self, frame: Frame) {
        if !self.progress.blanked.iter().any(|time| time.contains(&frame.at)) {
            let due = self.timeline.push(frame);
            self.write(due).await;
        }
    }

    /// Removes the frames that were captured during `time`.
    pub async fn blank(&mut self, time: Range<u64>) {
        if self.progress.blanked.contains(&time) {
            return;
        }
        let held = self.timeline.idle(0);
        self.write(held).await;
        self.close_encoder().await;
        let step = if self.progress.as_stills { stills::FRAME_MS } else { ffmpeg::FRAME_MS };
        let shown = blanking::time_on_screen(&time, &self.changes, step);
        let blanked = parts::blank(self.ffmpeg.as_deref(), &self.work, &shown, self.progress.written).await;
        self.record_failure(blanked);
        self.is_complete = false;
        if shown.end == u64::MAX {
            self.last = None;
            self.timeline.forget_shown();
        }
        self.progress.blanked.push(time);
        let removed = block_in_place(|| {
            self.last_is_saved = false;
            let outcomes = [
                remove(&self.work.join(LAST_FRAME)).map(drop).map_err(write_failed),
                self.key_frames.remove(&shown).map_err(write_failed),
                stills::remove(&self.folder, &shown).map_err(write_failed),
            ];
            outcomes.into_iter().try_fold((), |(), outcome| outcome).and_then(|()| self.save())
        });
        self.record_failure(removed);
    }

    pub fn remove_logs(&mut self, times: &[Timestamp]) {
        if self.logs.extract_if(.., |log| times.contains(&log.timestamp)).count() > 0 {
            let replaced = block_in_place(|| progress::replace_logs(&self.work, &self.logs));
            self.record_failure(replaced.map_err(write_failed));
        }
    }

    pub fn add_logs(&mut self, mut logs: Vec<ConsoleLog>, dropped: u64) {
        let room = MAX_LOGS.saturating_sub(self.logs.len());
        self.progress.logs_dropped += dropped + logs.len().saturating_sub(room) as u64;
        logs.truncate(room);
        if !logs.is_empty() {
            let appended = block_in_place(|| progress::append_logs(&self.work, &logs));
            self.record_failure(appended.map_err(write_failed));
            self.logs.extend(logs);
        }
    }

    /// Writes any due frame, and persists the progress. Call this about once a second. No frame from before `settled`
    /// is expected any more.
    pub async fn checkpoint(&mut self, settled: u64) {
        let due = self.timeline.idle(settled);
        self.write(due).await;
        let saved = block_in_place(|| self.save().and_then(|()| self.budget.check()));
        self.record_failure(saved);
        if self.progress.failure.is_some() {
            self.close_encoder().await;
        }
    }

    /// Completes the video, and returns its summary even if the summary could not be written. In that case the next
    /// daemon retries.
    pub async fn finish(&mut self, captured_ms: u64, page: FilmedPage, interrupted: Option<&str>) -> Summary {
        for frame in self.timeline.end(captured_ms) {
            self.write(Some(frame)).await;
        }
        self.close_encoder().await;
        let duration_ms =
            if self.progress.failure.is_some() { self.progress.written.min(captured_ms) } else { captured_ms };
        let chosen = block_in_place(|| {
            let chosen = self.last.as_ref().map(|last| self.key_frames.choose(&self.folder, last, duration_ms));
            self.key_frames.discard();
            chosen.transpose().map_err(write_failed)
        });
        let key_frames = self.record_failure(chosen).flatten().unwrap_or_default();
        let assembled = parts::assemble(self.ffmpeg.as_deref(), &self.work, &self.folder, self.is_complete).await;
        self.record_failure(assembled);
        // If the encoder died, its last frames are lost, so take the duration from the file.
        let duration_ms =
            self.progress.failure.as_ref().and_then(|_| parts::length(&self.folder)).unwrap_or(duration_ms);
        let listed = block_in_place(|| stills::list(&self.folder, duration_ms).map_err(write_failed));
        let has_stills = self.record_failure(listed).unwrap_or(false);
        let synced = block_in_place(|| durable::sync_tree(&self.folder));
        self.record_failure(synced.map_err(write_failed));
        let has_file = self.folder.join(VIDEO_FILE).exists();
        if !has_file && !has_stills && self.progress.frame_count > 0 {
            self.record_failure::<()>(Err(ffmpeg::failed("wrote no picture")));
        }

        let Progress { video, size, frame_count, logs_dropped, failure, was_resumed, blanked, .. } =
            self.progress.clone();
        let notes = [(has_stills, NO_FFMPEG), (!has_file && failure.is_none(), NO_FRAMES), (was_resumed, RESUMED)];
        let note = notes.into_iter().find_map(|(holds, note)| holds.then_some(note));
        let mut summary = Summary {
            recording: VideoInfo {
                video_path: has_file.then(|| VIDEO_FILE.into()),
                duration_ms,
                frame_count,
                started_at: video.started_at,
                stopped_at: Timestamp(video.started_at.0.saturating_add_unsigned(captured_ms)),
                size,
            },
            console_logs: std::mem::take(&mut self.logs),
            console_logs_dropped: logs_dropped,
            key_frames,
            page,
            blanked,
            interrupted: interrupted.map(Into::into),
            note: note.map(Into::into),
            error: failure.map(|failure| failure.detail),
        };
        let written = block_in_place(|| {
            write_atomically(&self.folder.join(SUMMARY_FILE), format!("{:#}\n", json!(summary)).as_bytes(), 0o600)?;
            remove(&self.work)
        });
        self.record_failure(written.map_err(write_failed));
        summary.error = self.progress.failure.as_ref().map(|failure| failure.detail.clone());
        summary
    }

    async fn write(&mut self, frame: Option<Frame>) {
        let Some(frame) = frame.filter(|_| self.progress.failure.is_none()) else { return };
        let is_new = self.last.as_ref().is_none_or(|last| !Arc::ptr_eq(&last.jpeg, &frame.jpeg));
        if self.progress.size.is_none() {
            self.progress.size = Size::of(&frame.jpeg).map(|size| size.fitted(&self.progress.video.options));
        }
        let written = match (self.progress.as_stills, is_new) {
            (false, _) => self.encode(&frame).await,
            (true, false) => Ok(()),
            (true, true) => {
                self.budget.spend(frame.jpeg.len() as u64);
                block_in_place(|| stills::keep(&self.folder, &frame)).map_err(write_failed)
            }
        };
        if self.record_failure(written).is_none() {
            return;
        }
        self.progress.written = self.timeline.next();
        if is_new {
            self.progress.frame_count += 1;
            self.changes.push(frame.at);
            self.progress.last_since = frame.at;
            self.last_is_saved = false;
            let until = frame.at;
            let saved = block_in_place(|| match self.last.replace(frame) {
                Some(previous) => self.key_frames.offer(&previous, until).map_err(write_failed),
                None => self.save(),
            });
            self.record_failure(saved);
        }
    }

    async fn encode(&mut self, frame: &Frame) -> Result<(), Gap> {
        let mut encoder = match (self.encoder.take(), &self.ffmpeg, self.progress.size) {
            (Some(encoder), ..) => encoder,
            (None, Some(program), Some(size)) => {
                // Unlink the file first, because an earlier daemon's encoder may still be writing to it.
                let file = parts::name(frame.at);
                remove(&self.work.join(&file)).map_err(write_failed)?;
                Encoder::start(program, &self.work, &file, size, frame.at)?
            }
            _ => return Err(ffmpeg::failed("has no picture to begin with")),
        };
        let written = encoder.write(frame).await;
        self.is_complete &= written.is_ok();
        self.encoder = written.is_ok().then_some(encoder);
        written
    }

    async fn close_encoder(&mut self) {
        if let Some(encoder) = self.encoder.take() {
            let finished = encoder.finish().await;
            self.is_complete &= finished.is_ok();
            self.record_failure(finished);
        }
    }

    fn save(&mut self) -> Result<(), Gap> {
        if let Some(last) = self.last.as_ref().filter(|_| !self.last_is_saved) {
            write_atomically(&self.work.join(LAST_FRAME), &last.jpeg, 0o600).map_err(write_failed)?;
            self.last_is_saved = true;
        }
        let grown = bytes_under(&self.work).saturating_sub(self.spent);
        self.spent += grown;
        self.budget.spend(grown);
        self.progress.save(&self.work).map_err(write_failed)
    }

    /// Records a failure and returns `None` for it. Only the first failure is kept, since it causes the later ones.
    fn record_failure<T>(&mut self, outcome: Result<T, Gap>) -> Option<T> {
        outcome.map_err(|failure| self.progress.failure.get_or_insert(failure)).ok()
    }
}
