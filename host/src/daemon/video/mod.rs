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
use tabtrace_schema::video::{Video, VideoMessage};

use self::queue::{Ending, Inbox};
pub use self::task::Film;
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
const REMEMBERED: usize = 4;

/// The tasks of running and recently finished videos, oldest first.
#[derive(Default)]
pub struct Videos(Mutex<Vec<Arc<Film>>>);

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
                self.films().push(Film::start(daemon, stored.folder, progress, None, None));
            }
        }
    }

    /// Handles a video message from a worker. This never waits for an encoder.
    pub async fn hear(&self, daemon: &Arc<Daemon>, link: &Arc<Link>, message: VideoMessage) -> Result<()> {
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
                let jpeg: Arc<[u8]> = media::decode_jpeg(&jpeg)?.into();
                Size::of(&jpeg).ok_or_else(|| Error::new(ErrorCode::InvalidInput, "a frame has no size"))?;
                self.tell(&videos, |film, inbox| inbox.add_frame(Frame { at: film.offset(ts), jpeg: jpeg.clone() }));
            }
            VideoMessage::Console { videos, event } => {
                let log = ConsoleLog::of(&event);
                self.tell(&videos, |film, inbox| {
                    if let Some(log) = log.as_ref().filter(|_| film.video.options.capture_console_logs) {
                        inbox.add_log(log.clone());
                    }
                });
            }
            VideoMessage::Stop { id, stopped_at, page } => self.tell(&[id], |film, inbox| {
                inbox.end(Ending::Stopped { duration: film.offset(stopped_at), page: (*page).clone() });
            }),
        }
        Ok(())
    }

    pub fn disconnect(&self, link: &Arc<Link>) {
        for film in self.films().iter() {
            let mut inbox = film.inbox();
            if inbox.link.as_ref().is_some_and(|own| Arc::ptr_eq(own, link)) {
                inbox.connect(None);
            }
        }
    }

    pub fn get(&self, id: &str) -> Option<Arc<Film>> {
        self.films().iter().find(|film| film.video.id == id).cloned()
    }

    /// Waits until a video that the worker has reported as stopped is finished.
    pub async fn stopped(&self, id: &str) -> Option<Arc<Film>> {
        let film = self.get(id)?;
        end(std::slice::from_ref(&film), "connection_lost").await;
        Some(film)
    }

    /// Waits for the videos of an ended recording to finish, and returns them. A video that was started separately from
    /// the recording and is still running is left out.
    pub async fn settle(&self, session_id: &str) -> Vec<Arc<Film>> {
        let mut films = self.of(session_id);
        films.retain(|film| film.video.is_recordings_own || film.inbox().ending.is_some());
        end(&films, "connection_lost").await;
        films
    }

    /// Whether a video is still being written into this recording's folder.
    pub fn is_writing(&self, session_id: &str) -> bool {
        self.of(session_id).iter().any(|film| !film.is_finished())
    }

    /// Finishes every video with the frames that it has so far.
    pub async fn shut_down(&self) {
        let films = self.films().clone();
        end(&films, "shutdown").await;
    }

    fn start(&self, daemon: &Arc<Daemon>, link: &Arc<Link>, video: &Video) -> Result<()> {
        let folder = media::video_folder(&daemon.home, video.session_id.as_deref(), &video.id)?;
        let mut films = self.films();
        let earlier = films.iter().find(|film| film.video.id == video.id).cloned();
        if let Some(film) = &earlier {
            let mut inbox = film.inbox();
            match inbox.ending {
                Some(Ending::Interrupted(_) | Ending::AsBefore) => {}
                Some(Ending::Stopped { .. }) => return Ok(()),
                None => {
                    inbox.connect(Some(link.clone()));
                    return Ok(());
                }
            }
        } else if Summary::read(&folder).is_some_and(|summary| summary.interrupted.is_none()) {
            return Ok(());
        }
        let mut surplus = films.iter().filter(|film| film.is_finished()).count().saturating_sub(REMEMBERED);
        films.retain(|film| {
            let is_forgotten = surplus > 0 && film.is_finished();
            surplus -= usize::from(is_forgotten);
            !is_forgotten && film.video.id != video.id
        });
        let progress = Progress::new(video.clone(), link.hello.profile.clone(), link.relay.browser_pid);
        films.push(Film::start(daemon, folder, progress, Some(link.clone()), earlier));
        Ok(())
    }

    fn tell(&self, ids: &[String], change: impl Fn(&Film, &mut Inbox)) {
        for film in self.films().iter().filter(|film| ids.contains(&film.video.id)) {
            film.tell(|inbox| change(film, inbox));
        }
    }

    fn of(&self, session_id: &str) -> Vec<Arc<Film>> {
        self.films().iter().filter(|film| film.video.session_id.as_deref() == Some(session_id)).cloned().collect()
    }

    fn films(&self) -> MutexGuard<'_, Vec<Arc<Film>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Marks the videos that were not stopped as interrupted, and waits for all of them to finish.
async fn end(films: &[Arc<Film>], reason: &str) {
    for film in films {
        film.tell(|inbox| inbox.end(Ending::Interrupted(reason.into())));
    }
    join_all(films.iter().map(|film| film.finished())).await;
}
