//! Starting and stopping videos.

use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result, Timestamp,
    video::{Video, VideoMessage, VideoOptions},
    wire::{CaptureOptions, ToDaemon},
};

use super::Recording;
use crate::{
    driver::Owner,
    pixels::ARRIVAL_MS,
    platform::{now, random_id},
    recorder::TabId,
    worker::{
        errors::run_has_ended,
        partition::Partition,
        pending_replies::{Condition, PendingReply},
    },
};

/// The longest wait for a stopped video's last frames and console lines.
const STOP_TIMEOUT_MS: i64 = 4000;

impl Recording {
    /// Starts a video that follows the active tab.
    pub async fn start_video(&mut self, options: VideoOptions) -> Result<Video> {
        if let Some(video) = self.session.main.videos.on_demand() {
            let message = format!("This profile is making a video already ({}). Stop that first.", video.id);
            return Err(Error::new(ErrorCode::AlreadyRecording, message));
        }
        if self.session.main.recorder.is_none() || self.session.is_buffering() {
            self.start_recorder(None, false).await?;
        }
        *self.session.main.is_debugger_cancelled = false;
        self.add_video(Owner::Profile, options, false, None)
    }

    pub fn start_page_video(&mut self, tab: TabId, options: VideoOptions) -> Result<Video> {
        let partition = self.session.partition_of(tab);
        if partition.videos.has_tab(tab) {
            let message = "This page is being filmed already. Stop that video first.";
            return Err(Error::new(ErrorCode::AlreadyRecording, message));
        }
        self.add_video(partition.owner(), options, false, Some(tab))
    }

    /// Does nothing unless `extras` asks for a video.
    pub fn add_recordings_own_video(&mut self, owner: Owner, extras: CaptureOptions) -> Result<()> {
        let options = VideoOptions { capture_console_logs: extras.network, ..VideoOptions::default() };
        if extras.video { self.add_video(owner, options, true, None).map(drop) } else { Ok(()) }
    }

    fn add_video(
        &mut self,
        owner: Owner,
        options: VideoOptions,
        is_recordings_own: bool,
        tab: Option<TabId>,
    ) -> Result<Video> {
        let page = tab.and_then(|tab| self.session.driving.page(tab)).map(|page| page.name.clone());
        let partition = self.session.partition_mut(owner).ok_or_else(run_has_ended)?;
        let session_id = partition.session_id().map(str::to_owned);
        let video =
            Video { id: random_id(12)?, page, session_id, is_recordings_own, options, started_at: Timestamp(now()) };
        partition.videos.start(video.clone(), tab);
        partition.frames.request_video_frames();
        Ok(video)
    }

    /// Stops the video of `page`, or without one, the video that follows the active tab. The daemon's `call` gets its
    /// reply once the video has ended.
    pub fn stop_video(&mut self, page: Option<&str>, call: Option<u64>) -> Result<()> {
        let videos = &mut self.session.main.videos;
        let video = match page {
            Some(page) => videos.of_page(page),
            None => videos.on_demand().or(videos.recordings_own()),
        };
        let Some(video_id) = video.map(|video| video.id.clone()) else {
            return Err(Error::new(ErrorCode::NoVideo, "No video is running. Begin one with `tabtrace video start`."));
        };
        videos.begin_stop(&video_id, now());
        if let Some(call) = call {
            self.replies.add(call, Condition::VideoEnded { video_id });
        }
        Ok(())
    }

    /// Ends each stopped video whose last frames and console lines have arrived, and sends the videos' queued messages.
    pub fn reconcile_videos(&mut self) {
        let mut ended = Vec::new();
        for partition in self.session.partitions_mut() {
            let (owner, Partition { recorder, videos, frames, .. }) = (partition.owner(), partition);
            let Some(recorder) = recorder.as_ref() else { continue };
            let is_complete = |stopped: i64| {
                let has_everything = now() - stopped >= ARRIVAL_MS
                    && frames.has_delivered_until(stopped)
                    && !recorder.holds_traffic_until(stopped);
                has_everything || !(0..STOP_TIMEOUT_MS).contains(&(now() - stopped))
            };
            if videos.is_stopping() {
                ended.extend(videos.end(is_complete, |tab| recorder.video_page(tab, now())));
            }
            for message in videos.untracked_mut().take_outgoing() {
                if let Some(link) = self.host.ready_link() {
                    self.frames_in_flight.extend(matches!(message, VideoMessage::Frame { .. }).then_some(owner));
                    link.send(&ToDaemon::Video(message));
                }
            }
        }
        for video in ended {
            let awaits_it = |reply: &PendingReply| matches!(&reply.condition, Condition::VideoEnded { video_id } if *video_id == video.id);
            for reply in self.replies.take_if(awaits_it) {
                self.host.reply(reply.call, Ok(json!(video)));
            }
        }
    }
}
