//! Blanking a stretch of a video that has turned out to show a secret.

use std::{ops::Range, sync::Arc};

use futures_util::future::{BoxFuture, FutureExt};
use tabtrace_schema::{Timestamp, purge::ExposedFootage};
use tokio::sync::oneshot;

use super::{Film, Summary, Videos, progress::Progress, queue::Ending};
use crate::{
    daemon::{Daemon, Link},
    store::media,
};

pub struct Blanking {
    /// In milliseconds from the video's start.
    pub pictures: Option<Range<u64>>,
    pub console_lines: Vec<Timestamp>,
    /// Dropped once it is done.
    _done: oneshot::Sender<()>,
}

impl Blanking {
    pub fn is_done_in(&self, summary: &Summary) -> bool {
        self.pictures.as_ref().is_none_or(|time| summary.blanked.contains(time))
            && summary.console_logs.iter().all(|log| !self.console_lines.contains(&log.timestamp))
    }
}

impl Videos {
    /// Takes effect before any later message of the video's. The future only tells when it is done.
    pub fn blank(&self, daemon: &Arc<Daemon>, link: &Link, footage: ExposedFootage) -> BoxFuture<'static, ()> {
        let ExposedFootage { video, pictures, console_lines } = footage;
        let offset = |ts: i64| ts.saturating_sub(video.started_at.0).max(0).unsigned_abs();
        let (done, finished) = oneshot::channel();
        let pictures = pictures.map(|[from, until]| offset(from.0)..offset(until.0) + 1);
        let mut blanking = Some(Blanking { pictures, console_lines, _done: done });
        let mut films = self.films();
        let earlier = films.iter().find(|film| film.video.id == video.id).cloned();
        if let Some(film) = &earlier {
            film.tell(|inbox| inbox.blankings.extend(blanking.take()));
        }
        // One that has ended is opened once more.
        if let Some(blanking) = blanking
            && let Ok(folder) = media::video_folder(&daemon.home, video.session_id.as_deref(), &video.id)
        {
            films.retain(|film| film.video.id != video.id);
            let progress = Progress::new(video, link.hello.profile.clone(), link.relay.browser_pid);
            let film = Film::new(folder, &progress, None);
            film.tell(|inbox| {
                inbox.blankings.push(blanking);
                inbox.end(Ending::AsBefore);
            });
            films.push(film.run_after(daemon, progress, earlier));
        }
        finished.map(drop).boxed()
    }
}

/// When pictures from `taken` are on screen in a video whose picture changes at `changes`. Each stands until the next, and
/// the first from the very start.
pub fn time_on_screen(taken: &Range<u64>, changes: &[u64], step: u64) -> Range<u64> {
    // With no changes on record, the video is from an earlier daemon. Its first picture came within this time.
    const FIRST_PICTURE_MS: u64 = 5000;
    let second_picture =
        if changes.first() == Some(&0) { changes.get(1).map_or(u64::MAX, |at| *at) } else { FIRST_PICTURE_MS };
    let start = if taken.start < second_picture { 0 } else { taken.start - taken.start % step };
    // A picture may have been put off by a step, to find a free place.
    let next = changes.iter().find(|&&at| at >= taken.end + step);
    start..next.map_or(u64::MAX, |at| *at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_is_blanked_for_as_long_as_it_stands() {
        let changes = [0, 400, 1000, 1200, 9000];
        assert_eq!(time_on_screen(&(990..1500), &changes, 40), 960..9000);
        assert_eq!(time_on_screen(&(990..9000), &changes, 40), 960..u64::MAX);
        assert_eq!(time_on_screen(&(300..500), &changes, 40), 0..1000, "the first picture may be from that time");
        assert_eq!(time_on_screen(&(3000..4000), &[], 40), 0..u64::MAX);
        assert_eq!(time_on_screen(&(8000..9000), &[20_000], 40), 8000..20_000);
    }
}
