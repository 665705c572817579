//! The `video` commands, which capture a video of a profile's active tab, with or without a recording.

use std::{ops::RangeInclusive, path::Path};

use clap::ArgAction;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Timestamp,
    video::{Video, VideoOptions},
    wire::WorkerRequest,
};
use tokio::task::block_in_place;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        config::Config,
        error::{Error, ErrorCode, Result},
        text::{count, duration},
    },
    daemon::Link,
    runs::call::Call,
    store::{
        media::SUMMARY_FILE,
        video::{ffmpeg, key_frames::MAX_KEY_FRAMES, summary::ConsoleLog},
    },
};

/// Start a video of the browser's active tab
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default, rename_all = "camelCase")]
pub struct VideoStart {
    /// The video's maximum width, from 16 to 3840
    #[arg(long, value_name = "PIXELS", default_value_t = Self::default().max_width)]
    pub max_width: u32,
    /// The video's maximum height, from 16 to 2160
    #[arg(long, value_name = "PIXELS", default_value_t = Self::default().max_height)]
    pub max_height: u32,
    /// The JPEG quality of the frames, from 0 to 100
    #[arg(long, value_name = "N", default_value_t = Self::default().quality)]
    pub quality: u32,
    /// Keep only every Nth frame, from 1 to 1000
    #[arg(long, value_name = "N", default_value_t = Self::default().every_nth_frame)]
    pub every_nth_frame: u32,
    /// Keep console messages and page errors with the video
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    #[arg(default_value_t = Self::default().capture_console_logs)]
    pub capture_console_logs: bool,
    /// Save evenly spaced still images (key frames) with the video
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    #[arg(default_value_t = Self::default().extract_key_frames)]
    pub extract_key_frames: bool,
    /// The number of key frames, from 0 to 50
    #[arg(long, value_name = "N", default_value_t = Self::default().key_frame_count)]
    pub key_frame_count: u32,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl Default for VideoStart {
    fn default() -> Self {
        let options = VideoOptions::default();
        Self {
            max_width: options.max_width,
            max_height: options.max_height,
            quality: options.quality.into(),
            every_nth_frame: options.every_nth_frame,
            capture_console_logs: options.capture_console_logs,
            extract_key_frames: options.extract_key_frames,
            key_frame_count: options.key_frame_count,
            profile: None,
        }
    }
}

impl VideoStart {
    pub(super) fn checked_options(&self, call: &Call) -> Result<VideoOptions> {
        let options = self.options()?;
        Config::load(&call.daemon.home)?;
        block_in_place(|| call.daemon.budget.check()).map_err(|full| Error::new(ErrorCode::Storage, full.detail))?;
        Ok(options)
    }

    fn options(&self) -> Result<VideoOptions> {
        Ok(VideoOptions {
            max_width: within("--max-width", self.max_width, 16..=3840)?,
            max_height: within("--max-height", self.max_height, 16..=2160)?,
            quality: within("--quality", self.quality, 0..=100)? as u8,
            every_nth_frame: within("--every-nth-frame", self.every_nth_frame, 1..=1000)?,
            capture_console_logs: self.capture_console_logs,
            extract_key_frames: self.extract_key_frames,
            key_frame_count: within("--key-frame-count", self.key_frame_count, 0..=MAX_KEY_FRAMES)?,
        })
    }
}

fn check_control(call: &Call, link: &Link) -> Result<()> {
    let message = "a video of the person's own tabs is theirs alone; film a page, with /pages/NAME/recording/start";
    if call.may_see_whole_browser(link) { Ok(()) } else { Err(Error::new(ErrorCode::NotPermitted, message)) }
}

fn within(flag: &str, value: u32, range: RangeInclusive<u32>) -> Result<u32> {
    let message = format!("{flag} cannot be {value}; give a number from {} to {}", range.start(), range.end());
    if range.contains(&value) { Ok(value) } else { Err(Error::new(ErrorCode::InvalidInput, message)) }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct VideoState {
    pub is_recording: bool,
    pub video_id: Option<String>,
    /// The recording that the video belongs to.
    pub session_id: Option<String>,
    pub started_at: Option<Timestamp>,
    pub frame_count: u64,
    pub note: Option<String>,
}

impl VideoState {
    pub(super) fn of(call: &Call, video: Video) -> Self {
        let no_ffmpeg = "ffmpeg was not found, so single frames are kept instead of a video file.";
        Self {
            is_recording: true,
            frame_count: call.daemon.videos.get(&video.id).map_or(0, |task| task.frame_count()),
            video_id: Some(video.id),
            session_id: video.session_id,
            started_at: Some(video.started_at),
            note: ffmpeg::find().is_none().then(|| no_ffmpeg.into()),
        }
    }

    fn describe(&self, more: &str) -> String {
        let Some(id) = &self.video_id else { return "No video is running.".into() };
        let note = self.note.as_ref().map(|note| format!("\n{note}")).unwrap_or_default();
        format!("Filming video {id}{more}{note}")
    }
}

impl Command for VideoStart {
    const SPEC: Spec = Spec {
        name: "video start",
        route: Some(("POST", "/video/start")),
        effect: Effect::Manage,
        example: "--max-width 1920 --max-height 1080 --key-frame-count 8",
    };
    const SECTION: HelpSection = HelpSection::Record;
    type Output = VideoState;

    async fn run(self, call: &Call) -> Result<VideoState> {
        let options = self.checked_options(call)?;
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        check_control(call, &link)?;
        Ok(VideoState::of(call, link.call(WorkerRequest::VideoStart { options }).await?))
    }

    fn render(state: &VideoState) -> String {
        state.describe(". End it with `tabtrace video stop`.")
    }
}

/// Say whether a video is running
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct VideoStatus {
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl Command for VideoStatus {
    const SPEC: Spec = Spec { name: "video status", route: Some(("GET", "/video")), effect: Effect::Read, example: "" };
    const SECTION: HelpSection = HelpSection::Record;
    type Output = VideoState;

    /// Reports on the video that `video stop` would end.
    async fn run(self, call: &Call) -> Result<VideoState> {
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        let videos: Vec<Video> = link.call(WorkerRequest::VideoStatus).await?;
        let video = videos.into_iter().filter(|video| video.page.is_none()).min_by_key(|video| video.is_recordings_own);
        Ok(video.map(|video| VideoState::of(call, video)).unwrap_or_default())
    }

    fn render(state: &VideoState) -> String {
        state.describe(&format!(": {} so far.", count(state.frame_count, "frame")))
    }
}

/// Stop the video, and return once its file is ready
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct VideoStop {
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct VideoStopOutput {
    pub video_id: String,
    /// The recording that the video belongs to.
    pub session_id: Option<String>,
    pub video_path: Option<String>,
    pub duration_ms: u64,
    pub frame_count: u64,
    pub console_logs: Vec<ConsoleLog>,
    pub key_frame_paths: Vec<String>,
    pub summary_path: Option<String>,
    /// Why there is no file although nothing failed, or why the video freezes for a while.
    pub note: Option<String>,
    /// The failure that cut the video short.
    pub error: Option<String>,
}

impl VideoStopOutput {
    /// Waits for the file of a video that has been stopped.
    pub(super) async fn of(call: &Call, video: Video) -> Result<Self> {
        let gone = "the video has stopped, but nothing of it is stored: its recording was deleted";
        let task = call.daemon.videos.stopped(&video.id).await.ok_or_else(|| Error::new(ErrorCode::NoVideo, gone))?;
        let summary = task.finished().await.clone();
        Ok(Self {
            video_id: video.id,
            session_id: video.session_id,
            video_path: summary.recording.video_path.and_then(|name| path_in(&task.folder, &name)),
            duration_ms: summary.recording.duration_ms,
            frame_count: summary.recording.frame_count,
            console_logs: summary.console_logs,
            key_frame_paths: summary.key_frames.iter().filter_map(|name| path_in(&task.folder, name)).collect(),
            summary_path: path_in(&task.folder, SUMMARY_FILE),
            note: summary.note,
            error: summary.error,
        })
    }
}

impl Command for VideoStop {
    const SPEC: Spec =
        Spec { name: "video stop", route: Some(("POST", "/video/stop")), effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::Record;
    type Output = VideoStopOutput;

    async fn run(self, call: &Call) -> Result<VideoStopOutput> {
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        check_control(call, &link)?;
        VideoStopOutput::of(call, link.call(WorkerRequest::VideoStop).await?).await
    }

    fn render(video: &VideoStopOutput) -> String {
        let mut lines = vec![format!(
            "Stopped video {}: {}, {}, {}, {}.",
            video.video_id,
            duration(video.duration_ms),
            count(video.frame_count, "frame"),
            count(video.key_frame_paths.len() as u64, "key frame"),
            count(video.console_logs.len() as u64, "console message"),
        )];
        lines.extend(video.video_path.iter().map(|path| format!("Video: {path}")));
        lines.extend(video.summary_path.iter().map(|path| format!("Summary: {path}")));
        lines.extend(video.note.iter().chain(&video.error).cloned());
        lines.join("\n")
    }
}

fn path_in(folder: &Path, name: &str) -> Option<String> {
    Some(folder.join(name)).filter(|path| path.exists()).map(|path| path.display().to_string())
}
