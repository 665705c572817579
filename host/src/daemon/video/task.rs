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

use super::queue::{Ending, Inbox};
use crate::{
    daemon::{Daemon, Link},
    store::video::{
        progress::Progress,
        summary::Summary,
        writer::{RESUMED, Reel},
    },
};

const CHECKPOINT: Duration = Duration::from_secs(1);
/// How long to wait for late frames. A frame can arrive up to two seconds after it was captured.
const LATENESS_MS: u64 = 3000;

pub struct Film {
    pub video: Video,
    pub folder: PathBuf,
    frame_count: AtomicU64,
    inbox: Mutex<Inbox>,
    news: Notify,
    summary: SetOnce<Summary>,
    /// The writer's `changes`, saved when the video finishes in case it is reopened.
    changes: SetOnce<Vec<u64>>,
}

impl Film {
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
            inbox: Inbox::new(progress.position, link).into(),
            news: Notify::new(),
            summary: SetOnce::new(),
            changes: SetOnce::new(),
        }
    }

    pub(super) fn run_after(self, daemon: &Arc<Daemon>, progress: Progress, earlier: Option<Arc<Self>>) -> Arc<Self> {
        let film = Arc::new(self);
        let (daemon, running) = (daemon.clone(), film.clone());
        tokio::spawn(async move {
            if let Some(earlier) = &earlier {
                earlier.finished().await;
            }
            let changes = earlier.and_then(|earlier| earlier.changes.get().cloned()).unwrap_or_default();
            let summary = tokio::spawn(running.clone().run(daemon, progress, changes)).await.ok().flatten();
            let error = Some("The video was lost: its folder was removed, or its task crashed.".into());
            running.inbox().end(Ending::Interrupted("lost".into()));
            running.inbox().blankings.clear();
            running.summary.set(summary.unwrap_or_else(|| Summary { error, ..Summary::default() })).ok();
        });
        film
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
    pub(super) fn tell(&self, change: impl FnOnce(&mut Inbox)) {
        let mut inbox = self.inbox();
        if inbox.ending.is_none() {
            change(&mut inbox);
            self.news.notify_one();
        }
    }

    pub(super) fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run(self: Arc<Self>, daemon: Arc<Daemon>, progress: Progress, changes: Vec<u64>) -> Option<Summary> {
        let before = Summary::read(&self.folder);
        if matches!(self.inbox().ending, Some(Ending::AsBefore)) {
            let is_blank =
                |summary: &Summary| self.inbox().blankings.iter().all(|blanking| blanking.is_done_in(summary));
            if before.as_ref().is_none_or(is_blank) {
                self.changes.set(changes).ok();
                return before;
            }
        }
        let mut reel = block_in_place(|| Reel::open(&self.folder, progress, daemon.budget.clone()));
        reel.changes = changes;
        self.tell(|inbox| inbox.reach(reel.progress.position));
        let had_folder = self.folder.exists();
        let mut is_resuming = reel.progress.position > 0;
        let mut checkpoint = Instant::now();
        let (filmed, page, interrupted) = loop {
            // Stop if the user has removed the folder, since writing would recreate it.
            if had_folder && !self.folder.exists() {
                return None;
            }
            if is_resuming && self.inbox().link.is_some() {
                (is_resuming, reel.progress.was_resumed) = (false, true);
                let resumed = Gap { cause: "video_interrupted".into(), detail: RESUMED.into(), lost: None };
                self.report(&daemon, Some(&resumed)).await;
            }
            let (frame, logs, dropped, blankings, ending) = {
                let mut inbox = self.inbox();
                reel.progress.position = inbox.position();
                let ending = inbox.ending.as_ref().map(|ending| match ending {
                    Ending::Stopped { duration, page } => (*duration, page.clone(), None),
                    Ending::Interrupted(reason) => {
                        (reel.progress.position, FilmedPage::default(), Some(reason.clone()))
                    }
                    Ending::AsBefore => {
                        let Summary { recording, page, interrupted, .. } = before.clone().unwrap_or_default();
                        (recording.duration_ms, page, interrupted)
                    }
                });
                let (logs, blankings) = (mem::take(&mut inbox.logs), mem::take(&mut inbox.blankings));
                (inbox.frames.pop_front(), logs, mem::take(&mut inbox.logs_dropped), blankings, ending)
            };
            reel.add_logs(logs, dropped);
            for blanking in blankings {
                reel.remove_logs(&blanking.console_lines);
                if let Some(time) = blanking.pictures.clone() {
                    reel.blank(time).await;
                }
            }
            match (frame, ending) {
                (Some(frame), _) => reel.add_frame(frame).await,
                (None, Some(ending)) => break ending,
                (None, None) => drop(timeout_at(checkpoint, self.news.notified()).await),
            }
            if Instant::now() >= checkpoint {
                let settled = self.settled();
                reel.checkpoint(settled).await;
                self.watch_browser(&daemon, &reel.progress);
                checkpoint = Instant::now() + CHECKPOINT;
            }
            self.frame_count.store(reel.progress.frame_count, Ordering::Relaxed);
            self.report(&daemon, reel.progress.failure.as_ref()).await;
        };
        let summary = reel.finish(filmed, page, interrupted.as_deref()).await;
        self.report(&daemon, reel.progress.failure.as_ref()).await;
        self.changes.set(reel.changes).ok();
        let cause = reel.progress.failure.map(|failure| failure.cause);
        tracing::info!(video = self.video.id, interrupted, cause, "finished a video");
        Some(summary)
    }

    /// Returns the time in the video before which no more frames are expected.
    fn settled(&self) -> u64 {
        let inbox = self.inbox();
        let is_idle = inbox.frames.is_empty() && inbox.ending.is_none();
        if is_idle { inbox.position().saturating_sub(LATENESS_MS) } else { 0 }
    }

    fn watch_browser(&self, daemon: &Daemon, progress: &Progress) {
        let absence = self.inbox().absence();
        if let Some(reason) = absence.and_then(|away| daemon.verdict(&progress.profile, progress.browser_pid, away)) {
            self.tell(|inbox| {
                if inbox.link.is_none() {
                    inbox.end(Ending::Interrupted(reason.to_string()));
                }
            });
        }
    }

    async fn report(&self, daemon: &Daemon, trouble: Option<&Gap>) {
        let link = self.inbox().link.clone();
        if let Some((trouble, link)) = trouble.zip(link) {
            daemon.troubles.tell(&link, self.video.session_id.as_ref().unwrap_or(&self.video.id), trouble).await;
        }
    }
}
