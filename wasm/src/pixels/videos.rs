//! Tracks the running videos, and queues their frames and console lines for the daemon.

use std::{collections::VecDeque, ops::RangeInclusive};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Event, Redacted, Timestamp,
    purge::ExposedFootage,
    video::{FilmedPage, Video, VideoMessage, VideoOptions},
};

use crate::recorder::TabId;

/// More unacknowledged frames would delay the steps, which share the same pipe.
const MAX_FRAMES_IN_FLIGHT: u32 = 2;
/// The daemon stores at most this many console lines for one video.
const MAX_CONSOLE_LINES: usize = 1000;
const MAX_ENDED: usize = 50;

/// The time between the frames of a recording's own video, which has to be light enough to leave on.
const RECORDING_FRAME_INTERVAL_MS: i64 = 250;
/// The same for a video that somebody has asked for. A higher rate costs the browser more than it is worth.
const REQUESTED_FRAME_INTERVAL_MS: i64 = 80;

/// The settings of a tab's screencast: the highest that its videos and its screenshots need.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScreencastOptions {
    pub max_width: u32,
    pub max_height: u32,
    pub quality: u8,
    /// The minimum time between the frames of a stream. `None` if only stills are taken.
    pub frame_interval_ms: Option<i64>,
}

impl ScreencastOptions {
    pub fn for_screenshots() -> Self {
        Self::of(&VideoOptions::default(), None)
    }

    pub fn for_cdp_client() -> Self {
        Self::of(&VideoOptions::default(), Some(REQUESTED_FRAME_INTERVAL_MS))
    }

    fn of(&VideoOptions { max_width, max_height, quality, .. }: &VideoOptions, frame_interval_ms: Option<i64>) -> Self {
        Self { max_width, max_height, quality, frame_interval_ms }
    }

    /// The settings that satisfy both.
    pub fn merged_with(self, other: Self) -> Self {
        Self {
            max_width: self.max_width.max(other.max_width),
            max_height: self.max_height.max(other.max_height),
            quality: self.quality.max(other.quality),
            frame_interval_ms: self.frame_interval_ms.into_iter().chain(other.frame_interval_ms).min(),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Videos {
    running: Vec<VideoState>,
    /// Finished videos, kept because a secret that becomes known later may have to be purged from them.
    #[serde(default)]
    ended: Vec<VideoState>,
    #[serde(skip)]
    outgoing: Vec<VideoMessage>,
    /// For each tab, the latest frame that could not be sent yet, with the ids of the videos that it is for.
    #[serde(skip)]
    pending: VecDeque<(TabId, Vec<String>, i64, Redacted<String>)>,
    #[serde(skip)]
    frames_in_flight: u32,
    /// True while the rolling buffer films the active tab, as a recording's own video would.
    #[serde(default)]
    pub is_filming_for_buffer: bool,
    /// The latest frame that the buffer has not taken yet, with its time.
    #[serde(skip)]
    pub frame_for_buffer: Option<(i64, Redacted<String>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct VideoState {
    video: Video,
    /// The tab of the video's page. `None` for a video that follows the active tab.
    tab: Option<TabId>,
    /// When the video was told to stop. It keeps running until the frames and console lines up to then are sent.
    stopped: Option<i64>,
    /// Each tab that the video has shown, with the time at which it began to.
    #[serde(default)]
    tabs_shown: Vec<(i64, TabId)>,
    #[serde(skip)]
    console_lines: Vec<Redacted<Event>>,
    #[serde(skip)]
    frames_seen: u32,
    #[serde(skip)]
    latest: i64,
}

impl VideoState {
    fn shows(&self, tab: TabId, is_followed: bool) -> bool {
        self.tab.map_or(is_followed, |own| own == tab)
    }

    fn includes_time(&self, ts: i64) -> bool {
        ts >= self.video.started_at.0 && self.stopped.is_none_or(|stopped| ts <= stopped)
    }
}

impl Videos {
    pub fn all(&self) -> impl Iterator<Item = &Video> {
        self.running.iter().map(|running| &running.video)
    }

    /// Returns the standalone video, which belongs neither to a recording nor to a page.
    pub fn on_demand(&self) -> Option<&Video> {
        self.all().find(|video| !video.is_recordings_own && video.page.is_none())
    }

    pub fn of_page(&self, name: &str) -> Option<&Video> {
        self.all().find(|video| video.page.as_deref() == Some(name))
    }

    pub fn has_tab(&self, tab: TabId) -> bool {
        self.running.iter().any(|running| running.tab == Some(tab))
    }

    pub fn recordings_own(&self) -> Option<&Video> {
        self.all().find(|video| video.is_recordings_own)
    }

    pub fn want_console(&self) -> bool {
        self.all().any(|video| video.options.capture_console_logs)
    }

    /// What each video that shows the tab needs. `is_followed` is true for the tab that videos without a page show.
    pub fn screencast_options(&self, tab: TabId, is_followed: bool) -> impl Iterator<Item = ScreencastOptions> {
        let for_buffer = ScreencastOptions::of(&VideoOptions::default(), Some(RECORDING_FRAME_INTERVAL_MS));
        let for_videos = self.running.iter().filter(move |running| running.shows(tab, is_followed)).map(
            |VideoState { video, .. }| {
                let interval =
                    if video.is_recordings_own { RECORDING_FRAME_INTERVAL_MS } else { REQUESTED_FRAME_INTERVAL_MS };
                ScreencastOptions::of(&video.options, Some(interval))
            },
        );
        for_videos.chain((self.is_filming_for_buffer && is_followed).then_some(for_buffer))
    }

    pub fn start(&mut self, video: Video, tab: Option<TabId>) {
        self.outgoing.push(VideoMessage::Start(video.clone()));
        self.running.push(VideoState {
            video,
            tab,
            stopped: None,
            tabs_shown: Vec::new(),
            console_lines: Vec::new(),
            frames_seen: 0,
            latest: 0,
        });
    }

    /// Forgets the finished videos, since the next recorder's secrets do not apply to them.
    pub fn forget_ended(&mut self) {
        self.ended.clear();
    }

    /// Announces the videos again. A new connection knows none of them, and will not acknowledge earlier frames.
    pub fn reconnected(&mut self) {
        self.frames_in_flight = 0;
        self.outgoing = self.all().cloned().map(VideoMessage::Start).collect();
    }

    /// Queues a frame for each video that wants it. `is_followed` is true for the tab that videos without a page show.
    pub fn frame(&mut self, tab: TabId, is_followed: bool, mut ts: i64, jpeg: &Redacted<String>) {
        if self.is_filming_for_buffer && is_followed {
            self.frame_for_buffer = Some((ts, jpeg.clone()));
        }
        let mut videos = Vec::new();
        let taken = ts;
        for running in
            self.running.iter_mut().filter(|running| running.includes_time(taken) && running.shows(tab, is_followed))
        {
            if running.frames_seen.is_multiple_of(running.video.options.every_nth_frame.max(1)) {
                videos.push(running.video.id.clone());
                ts = ts.max(running.latest);
                running.latest = ts;
                if running.tabs_shown.last().is_none_or(|(_, shown)| *shown != tab) {
                    running.tabs_shown.push((taken, tab));
                }
            }
            running.frames_seen += 1;
        }
        if videos.is_empty() {
            return;
        }
        if let Some((_, earlier, ..)) =
            self.pending.iter().position(|pending| pending.0 == tab).and_then(|at| self.pending.remove(at))
        {
            videos.extend(earlier.into_iter().filter(|id| !videos.contains(id)).collect::<Vec<_>>());
        }
        self.pending.push_back((tab, videos, ts, jpeg.clone()));
        self.send_pending(MAX_FRAMES_IN_FLIGHT);
    }

    /// Returns the parts of videos that show `tab` during `time`.
    pub fn footage_of(&self, tab: TabId, time: &RangeInclusive<i64>) -> Vec<ExposedFootage> {
        let mut footage = Vec::new();
        for VideoState { video, tabs_shown, stopped, .. } in self.running.iter().chain(&self.ended) {
            let ends = tabs_shown.iter().skip(1).map(|(ts, _)| *ts).chain([stopped.unwrap_or(i64::MAX)]);
            for (&(start, shown), end) in tabs_shown.iter().zip(ends) {
                let (from, until) = (Timestamp(start.max(*time.start())), Timestamp(end.min(*time.end())));
                if shown == tab && from <= until {
                    footage.push(ExposedFootage {
                        video: video.clone(),
                        pictures: Some([from, until]),
                        console_lines: Vec::new(),
                    });
                }
            }
        }
        footage
    }

    /// Removes and returns the videos' console lines for which `holds_secret` is true.
    pub fn take_console_lines(&mut self, holds_secret: impl Fn(&Event) -> bool) -> Vec<ExposedFootage> {
        let exposed = self.running.iter_mut().chain(&mut self.ended).map(|running| ExposedFootage {
            video: running.video.clone(),
            pictures: None,
            console_lines: running
                .console_lines
                .extract_if(.., |line| holds_secret(line))
                .map(|line| line.ts)
                .collect(),
        });
        exposed.filter(|footage| !footage.console_lines.is_empty()).collect()
    }

    pub fn frame_taken(&mut self) {
        self.frames_in_flight = self.frames_in_flight.saturating_sub(1);
        self.send_pending(MAX_FRAMES_IN_FLIGHT);
    }

    fn send_pending(&mut self, limit: u32) {
        while let Some((_, videos, ts, jpeg)) = self.pending.pop_front_if(|_| self.frames_in_flight < limit) {
            self.frames_in_flight += 1;
            self.outgoing.push(VideoMessage::Frame { videos, ts: Timestamp(ts), jpeg });
        }
    }

    pub fn add_console_event(&mut self, event: &Redacted<Event>, number_of: impl Fn(TabId) -> Option<u32>) {
        let wants = |running: &&VideoState| {
            running.video.options.capture_console_logs
                && running.includes_time(event.ts.0)
                && running.tab.is_none_or(|tab| number_of(tab) == event.tab)
        };
        let videos: Vec<_> = self.running.iter().filter(wants).map(|running| running.video.id.clone()).collect();
        if !videos.is_empty() && ["console", "page_error"].contains(&event.kind.as_str()) {
            for running in self.running.iter_mut().filter(|running| videos.contains(&running.video.id)) {
                running.console_lines.extend((running.console_lines.len() < MAX_CONSOLE_LINES).then(|| event.clone()));
            }
            self.outgoing.push(VideoMessage::Console { videos, event: Box::new(event.clone()) });
        }
    }

    pub fn begin_stop(&mut self, id: &str, now: i64) {
        for running in self.running.iter_mut().filter(|running| running.video.id == id) {
            running.stopped.get_or_insert(now);
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.running.iter().any(|running| running.stopped.is_some())
    }

    /// Ends each stopped video for whose stop time `is_flushed` returns true.
    pub fn end(
        &mut self,
        is_flushed: impl Fn(i64) -> bool,
        page: impl Fn(Option<TabId>) -> Redacted<FilmedPage>,
    ) -> Vec<Video> {
        let ended: Vec<_> = self.running.extract_if(.., |running| running.stopped.is_some_and(&is_flushed)).collect();
        for VideoState { video, stopped, tab, .. } in &ended {
            self.send_pending(u32::MAX);
            let stopped_at = Timestamp(stopped.unwrap_or_default());
            self.outgoing.push(VideoMessage::Stop { id: video.id.clone(), stopped_at, page: page(*tab) });
        }
        self.ended.extend(ended.iter().cloned());
        self.ended.drain(..self.ended.len().saturating_sub(MAX_ENDED));
        ended.into_iter().map(|running| running.video).collect()
    }

    pub fn take_outgoing(&mut self) -> Vec<VideoMessage> {
        std::mem::take(&mut self.outgoing)
    }
}
