//! The videos in progress. Each video is encoded while it is being captured, so that its file is ready right after it
//! ends.
//!
//! This file routes the worker's video messages. Each video has a background task (`task`), which takes frames from a
//! `queue` and passes them to `store::video`. `blanking` removes frames that showed a secret.

mod blanking;
mod queue;
mod task;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::join_all;
use tabtrace_schema::{
    Redacted,
    video::{Video, VideoMessage},
};

use self::queue::{VideoEnd, VideoQueue};
pub use self::task::VideoTask;
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        files::remove,
    },
    daemon::{Daemon, Link},
    store::{
        media::{self, RECORDINGS},
        video::{
            frame::{Frame, Size},
            progress::{Progress, WORK},
            summary::{ConsoleLog, Summary},
        },
    },
};

/// How many finished videos are kept in memory, so that the commands that stopped them can read their results.
const MAX_FINISHED_TASKS: usize = 4;

/// The tasks of running and recently finished videos, oldest first.
#[derive(Default)]
pub struct Videos(Mutex<Vec<Arc<VideoTask>>>);

impl Videos {
    /// Reopens the videos that an earlier daemon left unfinished. Each one continues if its browser reconnects.
    pub fn recover(&self, daemon: &Arc<Daemon>) {
        let sessions = media::names_in(&daemon.home.path().join(RECORDINGS)).unwrap_or_default();
        let owners = sessions.iter().map(|id| Some(id.as_str())).chain([None]);
        for stored in owners.flat_map(|owner| media::videos(&daemon.home, owner).unwrap_or_default()) {
            let work = stored.folder.join(WORK);
            if stored.is_finished() {
                remove(&work).ok();
            } else if let Some(progress) = Progress::load(&work) {
                self.tasks().push(VideoTask::start(daemon, stored.folder, progress, None, None));
            }
        }
    }

    /// Handles a video message from a worker. This never waits for an encoder.
    pub async fn handle_message(&self, daemon: &Arc<Daemon>, link: &Arc<Link>, message: VideoMessage) -> Result<()> {
        match message {
            VideoMessage::Start(video) => {
                // Hold the store's lock, so that this cannot recreate the folder of a recording that is being deleted.
                let started = daemon.store.with(|store| {
                    let is_deleted = video.session_id.as_ref().map_or(Ok(false), |id| store.was_deleted(id))?;
                    Ok(if is_deleted { Ok(()) } else { self.start(daemon, link, &video) })
                });
                // If the database has failed, start anyway, because a video does not need it.
                started.await.unwrap_or_else(|_| self.start(daemon, link, &video))?;
            }
            VideoMessage::Frame { videos, ts, jpeg } => {
                let jpeg = decode_frame(&jpeg)?;
                self.update_queue(&videos, |task, queue| {
                    queue.add_frame(Frame { at: task.offset(ts), jpeg: jpeg.clone() })
                });
            }
            VideoMessage::PastFrame { video, ts, jpeg } => {
                let jpeg = decode_frame(&jpeg)?;
                self.update_queue(&[video], |task, queue| {
                    queue.add_past_frame(Frame { at: task.offset(ts), jpeg: jpeg.clone() })
                });
            }
            VideoMessage::Console { videos, event } => {
                let log = ConsoleLog::of(&event);
                self.update_queue(&videos, |task, queue| {
                    if let Some(log) = log.as_ref().filter(|_| task.video.options.capture_console_logs) {
                        queue.add_log(log.clone());
                    }
                });
            }
            VideoMessage::Stop { id, stopped_at, page } => self.update_queue(&[id], |task, queue| {
                queue.end(VideoEnd::Stopped { duration: task.offset(stopped_at), page: (*page).clone() });
            }),
        }
        Ok(())
    }

    pub fn disconnect(&self, link: &Arc<Link>) {
        for task in self.tasks().iter() {
            let mut queue = task.queue();
            if queue.link.as_ref().is_some_and(|own| Arc::ptr_eq(own, link)) {
                queue.connect(None);
            }
        }
    }

    pub fn get(&self, id: &str) -> Option<Arc<VideoTask>> {
        self.tasks().iter().find(|task| task.video.id == id).cloned()
    }

    /// Waits until a video that the worker has reported as stopped is finished.
    pub async fn stopped(&self, id: &str) -> Option<Arc<VideoTask>> {
        let task = self.get(id)?;
        end(std::slice::from_ref(&task), "connection_lost").await;
        Some(task)
    }

    /// Waits for the videos of an ended recording to finish, and returns them. A video that was started separately from
    /// the recording and is still running is left out.
    pub async fn finish_recording(&self, session_id: &str) -> Vec<Arc<VideoTask>> {
        let mut tasks = self.of(session_id);
        tasks.retain(|task| task.video.is_recordings_own || task.queue().ending.is_some());
        end(&tasks, "connection_lost").await;
        tasks
    }

    /// Whether a video is still being written into this recording's folder.
    pub fn is_writing(&self, session_id: &str) -> bool {
        self.of(session_id).iter().any(|task| !task.is_finished())
    }

    /// Finishes every video with the frames that it has so far.
    pub async fn shut_down(&self) {
        let tasks = self.tasks().clone();
        end(&tasks, "shutdown").await;
    }

    fn start(&self, daemon: &Arc<Daemon>, link: &Arc<Link>, video: &Video) -> Result<()> {
        let folder = media::video_folder(&daemon.home, video.session_id.as_deref(), &video.id)?;
        let mut tasks = self.tasks();
        let earlier = tasks.iter().find(|task| task.video.id == video.id).cloned();
        if let Some(task) = &earlier {
            let mut queue = task.queue();
            match queue.ending {
                Some(VideoEnd::Interrupted(_) | VideoEnd::AlreadyEnded) => {}
                Some(VideoEnd::Stopped { .. }) => return Ok(()),
                None => {
                    queue.connect(Some(link.clone()));
                    return Ok(());
                }
            }
        } else if Summary::read(&folder).is_some_and(|summary| summary.interrupted.is_none()) {
            return Ok(());
        }
        let mut surplus = tasks.iter().filter(|task| task.is_finished()).count().saturating_sub(MAX_FINISHED_TASKS);
        tasks.retain(|task| {
            let is_forgotten = surplus > 0 && task.is_finished();
            surplus -= usize::from(is_forgotten);
            !is_forgotten && task.video.id != video.id
        });
        let progress = Progress::new(video.clone(), link.hello.profile.clone(), link.relay.browser_pid);
        tasks.push(VideoTask::start(daemon, folder, progress, Some(link.clone()), earlier));
        Ok(())
    }

    fn update_queue(&self, ids: &[String], change: impl Fn(&VideoTask, &mut VideoQueue)) {
        for task in self.tasks().iter().filter(|task| ids.contains(&task.video.id)) {
            task.update_queue(|queue| change(task, queue));
        }
    }

    fn of(&self, session_id: &str) -> Vec<Arc<VideoTask>> {
        self.tasks().iter().filter(|task| task.video.session_id.as_deref() == Some(session_id)).cloned().collect()
    }

    fn tasks(&self) -> MutexGuard<'_, Vec<Arc<VideoTask>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn decode_frame(base64: &Redacted<String>) -> Result<Arc<[u8]>> {
    let jpeg: Arc<[u8]> = media::decode_jpeg(base64)?.into();
    Size::of(&jpeg).ok_or_else(|| Error::new(ErrorCode::InvalidInput, "a frame has no size"))?;
    Ok(jpeg)
}

/// Marks the videos that were not stopped as interrupted, and waits for all of them to finish.
async fn end(tasks: &[Arc<VideoTask>], reason: &str) {
    for task in tasks {
        task.update_queue(|queue| queue.end(VideoEnd::Interrupted(reason.into())));
    }
    join_all(tasks.iter().map(|task| task.finished())).await;
}
