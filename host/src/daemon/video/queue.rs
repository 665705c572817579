//! The queue between a worker's connection and a video's encoder. The connection must never block, so frames are
//! dropped when the encoder falls behind.

use std::{collections::VecDeque, sync::Arc};

use tabtrace_schema::video::FilmedPage;
use tokio::time::Instant;

use super::blanking::Blanking;
use crate::{
    daemon::Link,
    store::video::{
        frame::Frame,
        summary::{ConsoleLog, MAX_LOGS},
    },
};

const MAX_FRAMES: usize = 8;
/// More than the rolling buffer holds at its longest.
const MAX_PAST_FRAMES: usize = 1000;
/// When a video ends, queued frames that would be visible for less than `BRIEF_FRAME_MS` are dropped until this many
/// remain, so that stopping is quick.
const MAX_FRAMES_AT_END: usize = 2;
const BRIEF_FRAME_MS: u64 = 200;

pub enum VideoEnd {
    Stopped {
        duration: u64,
        page: FilmedPage,
    },
    Interrupted(String),
    /// The video had already ended, and was reopened only to be blanked.
    AlreadyEnded,
}

pub struct VideoQueue {
    pub frames: VecDeque<Frame>,
    pub logs: Vec<ConsoleLog>,
    pub logs_dropped: u64,
    pub blankings: Vec<Blanking>,
    pub ending: Option<VideoEnd>,
    /// The link on which the video was last announced, or `None` if that link has disconnected.
    pub link: Option<Arc<Link>>,
    /// The latest known time in the video, and the instant at which it became known.
    known: (u64, Instant),
}

impl VideoQueue {
    pub fn new(position: u64, link: Option<Arc<Link>>) -> Self {
        let known = (position, Instant::now());
        Self {
            frames: VecDeque::new(),
            logs: Vec::new(),
            logs_dropped: 0,
            blankings: Vec::new(),
            ending: None,
            link,
            known,
        }
    }

    /// Returns the time that the video has certainly reached. It does not advance while the browser is disconnected.
    pub fn position(&self) -> u64 {
        self.known.0 + self.link.as_ref().map_or(0, |_| self.known.1.elapsed().as_millis() as u64)
    }

    pub fn advance_to(&mut self, position: u64) {
        self.known = (position.max(self.position()), Instant::now());
    }

    pub fn connect(&mut self, link: Option<Arc<Link>>) {
        self.advance_to(0);
        self.link = link;
    }

    /// Returns how long the browser has been disconnected.
    pub fn disconnected_for(&self) -> Option<std::time::Duration> {
        self.link.is_none().then(|| self.known.1.elapsed())
    }

    pub fn add_frame(&mut self, frame: Frame) {
        self.add_within(MAX_FRAMES, frame);
    }

    pub fn add_past_frame(&mut self, frame: Frame) {
        self.add_within(MAX_PAST_FRAMES, frame);
    }

    fn add_within(&mut self, limit: usize, frame: Frame) {
        self.known = (frame.at, Instant::now());
        self.frames.push_back(frame);
        self.drop_brief_frames(limit, u64::MAX);
    }

    pub fn add_log(&mut self, log: ConsoleLog) {
        if self.logs.len() < MAX_LOGS {
            self.logs.push(log);
        } else {
            self.logs_dropped += 1;
        }
    }

    pub fn end(&mut self, ending: VideoEnd) {
        self.ending.get_or_insert(ending);
        self.drop_brief_frames(MAX_FRAMES_AT_END, BRIEF_FRAME_MS);
    }

    /// Drops the frames that would be visible for the shortest time, until `keep` remain. The newest frame is never
    /// dropped.
    fn drop_brief_frames(&mut self, keep: usize, briefer_than: u64) {
        while self.frames.len() > keep {
            let seen_for = |index: usize| self.frames[index + 1].at.saturating_sub(self.frames[index].at);
            let briefest = (0..self.frames.len() - 1).min_by_key(|&index| seen_for(index));
            let Some(index) = briefest.filter(|&index| seen_for(index) < briefer_than) else { break };
            self.frames.remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_keeps_the_newest_frame_and_those_that_stood_long() {
        let mut queue = VideoQueue::new(0, None);
        for at in (0..100).chain(5000..5100) {
            queue.add_frame(Frame { at, jpeg: [].into() });
            assert!(queue.frames.len() <= MAX_FRAMES);
        }
        queue.end(VideoEnd::Interrupted("shutdown".into()));
        assert_eq!(queue.frames.iter().map(|frame| frame.at).collect::<Vec<_>>(), [99, 5099]);
    }
}
