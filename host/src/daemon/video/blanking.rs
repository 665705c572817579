//! Blanks a time range of a video that turned out to show a secret.

use std::{ops::Range, sync::Arc};

use futures_util::future::{BoxFuture, FutureExt};
use tabtrace_schema::{Timestamp, purge::ExposedFootage};
use tokio::sync::oneshot;

use super::{VideoTask, Videos, queue::VideoEnd};
use crate::{
    daemon::{Daemon, Link},
    store::{
        media,
        video::{progress::Progress, summary::Summary},
    },
};

pub struct Blanking {
    /// The range to blank, in milliseconds from the start of the video.
    pub pictures: Option<Range<u64>>,
    pub console_lines: Vec<Timestamp>,
    /// Dropping this signals that the blanking is done.
    _done: oneshot::Sender<()>,
}

impl Blanking {
    pub fn is_done_in(&self, summary: &Summary) -> bool {
        self.pictures.as_ref().is_none_or(|time| summary.blanked.contains(time))
            && summary.console_logs.iter().all(|log| !self.console_lines.contains(&log.timestamp))
    }
}

impl Videos {
    /// Queues a blanking, which takes effect before any later message for this video. The returned future only reports
    /// completion, and the work is done even if it is not polled.
    pub fn blank(&self, daemon: &Arc<Daemon>, link: &Link, footage: ExposedFootage) -> BoxFuture<'static, ()> {
        let ExposedFootage { video, pictures, console_lines } = footage;
        let offset = |ts: i64| ts.saturating_sub(video.started_at.0).max(0).unsigned_abs();
        let (done, finished) = oneshot::channel();
        let pictures = pictures.map(|[from, until]| offset(from.0)..offset(until.0) + 1);
        let mut blanking = Some(Blanking { pictures, console_lines, _done: done });
        let mut tasks = self.tasks();
        let earlier = tasks.iter().find(|task| task.video.id == video.id).cloned();
        if let Some(task) = &earlier {
            task.update_queue(|queue| queue.blankings.extend(blanking.take()));
        }
        // The video has already ended, so reopen it.
        if let Some(blanking) = blanking
            && let Ok(folder) = media::video_folder(&daemon.home, video.session_id.as_deref(), &video.id)
        {
            tasks.retain(|task| task.video.id != video.id);
            let progress = Progress::new(video, link.hello.profile.clone(), link.relay.browser_pid);
            let task = VideoTask::new(folder, &progress, None);
            task.update_queue(|queue| {
                queue.blankings.push(blanking);
                queue.end(VideoEnd::AlreadyEnded);
            });
            tasks.push(task.run_after(daemon, progress, earlier));
        }
        finished.map(drop).boxed()
    }
}
