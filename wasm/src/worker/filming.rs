//! Starting and stopping videos.

use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result, Timestamp,
    video::{Video, VideoOptions},
    wire::ToDaemon,
};

use super::{Worker, memory::random_id};
use crate::{chrome::now, pixels::ARRIVAL_MS, recorder::TabId};

/// A video's last frames and console lines are waited for no longer than this.
const STOP_WAIT_MS: i64 = 4000;

impl Worker {
    /// With no recording to follow, the recorder runs untraced.
    pub(super) async fn start_video(&mut self, options: VideoOptions) -> Result<Video> {
        if let Some(video) = self.memory.videos.on_demand() {
            let message = format!("This profile is making a video already ({}). Stop that first.", video.id);
            return Err(Error::new(ErrorCode::AlreadyRecording, message));
        }
        if self.memory.recorder.is_none() {
            self.begin(None, false).await?;
        }
        self.memory.is_debugger_cancelled = false;
        self.add_video(options, false, None)
    }

    pub(super) fn start_page_video(&mut self, tab: TabId, options: VideoOptions) -> Result<Video> {
        if self.memory.videos.has_tab(tab) {
            return Err(Error::new(
                ErrorCode::AlreadyRecording,
                "This page is being filmed already. Stop that video first.",
            ));
        }
        self.camera.want_frame_of(tab);
        self.add_video(options, false, Some(tab))
    }

    pub(super) fn add_video(
        &mut self,
        options: VideoOptions,
        is_recordings_own: bool,
        tab: Option<TabId>,
    ) -> Result<Video> {
        let session_id = self.memory.session_id().map(str::to_owned);
        let page = tab.and_then(|tab| self.memory.driving.page(tab)).map(|page| page.name.clone());
        let video =
            Video { id: random_id(12)?, page, session_id, is_recordings_own, options, started_at: Timestamp(now()) };
        self.memory.videos.start(video.clone(), tab);
        self.camera.want_frame();
        Ok(video)
    }

    /// `call` is answered once the video has ended.
    pub(super) fn stop_video(&mut self, page: Option<&str>, call: Option<u64>) -> Result<()> {
        let videos = &mut self.memory.videos;
        let none = || Error::new(ErrorCode::NoVideo, "No video is running. Begin one with `tabtrace video start`.");
        let id = page
            .map_or(videos.on_demand().or(videos.recordings_own()), |page| videos.of_page(page))
            .ok_or_else(none)?
            .id
            .clone();
        videos.begin_stop(&id, now());
        self.video_requesters.extend(call.map(|call| (id, call)));
        Ok(())
    }

    /// Ends the stopped videos that have all that is theirs, and sends what there is to send.
    pub(super) fn tend_videos(&mut self) {
        let Some(recorder) = &self.memory.recorder else { return };
        let is_through = |stopped: i64| {
            let has_all =
                now() - stopped >= ARRIVAL_MS && self.camera.is_past(stopped) && !recorder.holds_traffic_until(stopped);
            has_all || !(0..STOP_WAIT_MS).contains(&(now() - stopped))
        };
        let ended = self.memory.videos.end(is_through, |tab| recorder.filmed_page(tab, now()));
        for message in self.memory.videos.take_outgoing() {
            if let Some(link) = self.host.welcomed_link() {
                link.send(&ToDaemon::Video(message));
            }
        }
        for video in ended {
            for (_, call) in self.video_requesters.extract_if(.., |(id, _)| *id == video.id).collect::<Vec<_>>() {
                self.reply(call, Ok(json!(video)));
            }
        }
    }
}
