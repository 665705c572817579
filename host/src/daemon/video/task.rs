//! The background task of one video. It passes queued frames to the video's writer, and ends the video if the browser
//! does not reconnect.

use std::{
    mem,
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use tabtrace_schema::{
    Timestamp,
    payload::Gap,
    video::{FilmedPage, Video},
};
use tokio::{
    sync::{Notify, SetOnce},
    task::block_in_place,
    time::{Instant, timeout_at},
};

use super::queue::{VideoEnd, VideoQueue};
use crate::{
    daemon::{Daemon, Link},
    store::video::{
        progress::Progress,
        summary::Summary,
        writer::{RESUMED, VideoWriter},
    },
};

const CHECKPOINT: Duration = Duration::from_secs(1);
/// How long to wait for late frames. A frame can arrive up to two seconds after it was captured.
const LATENESS_MS: u64 = 3000;

pub struct VideoTask {
    pub video: Video,
    pub folder: PathBuf,
    frame_count: AtomicU64,
    queue: Mutex<VideoQueue>,
    queue_changed: Notify,
    summary: SetOnce<Summary>,
    /// The writer's `changes`, saved when the video finishes in case it is reopened.
    changes: SetOnce<Vec<u64>>,
}

impl VideoTask {
    /// Starts the task. If the video was interrupted before, `earlier` is its previous task, which has to finish first.
    pub(super) fn start(
        daemon: &Arc<Daemon>,
        folder: PathBuf,
        progress: Progress,
        link: Option<Arc<Link>>,
        earlier: Option<Arc<Self>>,
    ) -> Arc<Self> {
        Self::new(folder, &progress, link).run_after(daemon, progress, earlier)
    }

    pub(super) fn new(folder: PathBuf, progress: &Progress, link: Option<Arc<Link>>) -> Self {
        Self {
            video: progress.video.clone(),
            folder,
            frame_count: progress.frame_count.into(),
            queue: VideoQueue::new(progress.position, link).into(),
            queue_changed: Notify::new(),
            summary: SetOnce::new(),
            changes: SetOnce::new(),
        }
    }

    pub(super) fn run_after(self, daemon: &Arc<Daemon>, progress: Progress, earlier: Option<Arc<Self>>) -> Arc<Self> {
        let task = Arc::new(self);
        let (daemon, running) = (daemon.clone(), task.clone());
        tokio::spawn(async move {
            if let Some(earlier) = &earlier {
                earlier.finished().await;
            }
            let changes = earlier.and_then(|earlier| earlier.changes.get().cloned()).unwrap_or_default();
            let summary = tokio::spawn(running.clone().run(daemon, progress, changes)).await.ok().flatten();
            let error = Some("The video was lost: its folder was removed, or its task crashed.".into());
            running.queue().end(VideoEnd::Interrupted("lost".into()));
            running.queue().blankings.clear();
            running.summary.set(summary.unwrap_or_else(|| Summary { error, ..Summary::default() })).ok();
        });
        task
    }

    pub fn frame_count(&self) -> u64 {
        self.frame_count.load(Ordering::Relaxed)
    }

    /// Waits for the video to finish. This needs no timeout, because each operation of the task has its own.
    pub async fn finished(&self) -> &Summary {
        self.summary.wait().await
    }

    pub(super) fn is_finished(&self) -> bool {
        self.summary.initialized()
    }

    pub(super) fn offset(&self, moment: Timestamp) -> u64 {
        moment.0.saturating_sub(self.video.started_at.0).max(0).unsigned_abs()
    }

    /// Changes the queue and wakes the task, unless the video has ended.
    pub(super) fn update_queue(&self, change: impl FnOnce(&mut VideoQueue)) {
        let mut queue = self.queue();
        if queue.ending.is_none() {
            change(&mut queue);
            self.queue_changed.notify_one();
        }
    }

    pub(super) fn queue(&self) -> MutexGuard<'_, VideoQueue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run(self: Arc<Self>, daemon: Arc<Daemon>, progress: Progress, changes: Vec<u64>) -> Option<Summary> {
        let before = Summary::read(&self.folder);
        if matches!(self.queue().ending, Some(VideoEnd::AlreadyEnded)) {
            let is_blank =
                |summary: &Summary| self.queue().blankings.iter().all(|blanking| blanking.is_done_in(summary));
            if before.as_ref().is_none_or(is_blank) {
                self.changes.set(changes).ok();
                return before;
            }
        }
        let mut writer = block_in_place(|| VideoWriter::open(&self.folder, progress, daemon.budget.clone()));
        writer.changes = changes;
        self.update_queue(|queue| queue.advance_to(writer.progress.position));
        let had_folder = self.folder.exists();
        let mut is_resuming = writer.progress.position > 0;
        let mut checkpoint = Instant::now();
        let (captured_ms, page, interrupted) = loop {
            // Stop if the user has removed the folder, since writing would recreate it.
            if had_folder && !self.folder.exists() {
                return None;
            }
            if is_resuming && self.queue().link.is_some() {
                is_resuming = false;
                writer.progress.was_resumed = true;
                let resumed = Gap { cause: "video_interrupted".into(), detail: RESUMED.into(), lost: None };
                self.report_gap(&daemon, Some(&resumed)).await;
            }
            let (frame, logs, dropped, blankings, ending) = {
                let mut queue = self.queue();
                writer.progress.position = queue.position();
                let ending = queue.ending.as_ref().map(|ending| match ending {
                    VideoEnd::Stopped { duration, page } => (*duration, page.clone(), None),
                    VideoEnd::Interrupted(reason) => {
                        (writer.progress.position, FilmedPage::default(), Some(reason.clone()))
                    }
                    VideoEnd::AlreadyEnded => {
                        let Summary { recording, page, interrupted, .. } = before.clone().unwrap_or_default();
                        (recording.duration_ms, page, interrupted)
                    }
                });
                let (logs, blankings) = (mem::take(&mut queue.logs), mem::take(&mut queue.blankings));
                (queue.frames.pop_front(), logs, mem::take(&mut queue.logs_dropped), blankings, ending)
            };
            writer.add_logs(logs, dropped);
            for blanking in blankings {
                writer.remove_logs(&blanking.console_lines);
                if let Some(time) = blanking.pictures.clone() {
                    writer.blank(time).await;
                }
            }
            match (frame, ending) {
                (Some(frame), _) => writer.add_frame(frame).await,
                (None, Some(ending)) => break ending,
                (None, None) => drop(timeout_at(checkpoint, self.queue_changed.notified()).await),
            }
            if Instant::now() >= checkpoint {
                let settled = self.settled();
                writer.checkpoint(settled).await;
                self.end_if_browser_lost(&daemon, &writer.progress);
                checkpoint = Instant::now() + CHECKPOINT;
            }
            self.frame_count.store(writer.progress.frame_count, Ordering::Relaxed);
            self.report_gap(&daemon, writer.progress.failure.as_ref()).await;
        };
        let summary = writer.finish(captured_ms, page, interrupted.as_deref()).await;
        self.report_gap(&daemon, writer.progress.failure.as_ref()).await;
        self.changes.set(writer.changes).ok();
        let cause = writer.progress.failure.map(|failure| failure.cause);
        tracing::info!(video = self.video.id, interrupted, cause, "finished a video");
        Some(summary)
    }

    /// Returns the time in the video before which no more frames are expected.
    fn settled(&self) -> u64 {
        let queue = self.queue();
        let is_idle = queue.frames.is_empty() && queue.ending.is_none();
        if is_idle { queue.position().saturating_sub(LATENESS_MS) } else { 0 }
    }

    fn end_if_browser_lost(&self, daemon: &Daemon, progress: &Progress) {
        let disconnected_for = self.queue().disconnected_for();
        if let Some(reason) =
            disconnected_for.and_then(|away| daemon.interruption_reason(&progress.profile, progress.browser_pid, away))
        {
            self.update_queue(|queue| {
                if queue.link.is_none() {
                    queue.end(VideoEnd::Interrupted(reason.to_string()));
                }
            });
        }
    }

    async fn report_gap(&self, daemon: &Daemon, gap: Option<&Gap>) {
        let link = self.queue().link.clone();
        if let Some((gap, link)) = gap.zip(link) {
            daemon
                .storage_warnings
                .send_once(&link, self.video.session_id.as_ref().unwrap_or(&self.video.id), gap)
                .await;
        }
    }
}
