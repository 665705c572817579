//! The commands that capture a video of one named page. The replies keep the field names that existing scripts for
//! these routes expect.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Timestamp,
    drive::{Action, PageOptions},
    video::Video,
    wire::WorkerRequest,
};

use super::{Command, Effect, HelpSection, NamedPage, Spec, VideoStart, VideoState, VideoStopOutput};
use crate::{
    base::{
        error::Result,
        text::{count, duration},
    },
    runs::call::Call,
    store::video::summary::ConsoleLog,
};

/// Start a video of one page
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct PageVideoStart {
    /// The page's name
    name: String,
    #[serde(flatten)]
    #[command(flatten)]
    options: VideoStart,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageVideoState {
    is_recording: bool,
    started_at: Option<Timestamp>,
    frame_count: u64,
    note: Option<String>,
}

impl PageVideoState {
    fn of(call: &Call, video: Video) -> Self {
        let VideoState { is_recording, started_at, frame_count, note, .. } = VideoState::of(call, video);
        Self { is_recording, started_at, frame_count, note }
    }

    fn describe(&self) -> String {
        let note = self.note.as_ref().map(|note| format!(" {note}")).unwrap_or_default();
        if self.is_recording {
            format!("Filming: {} so far.{note}", count(self.frame_count, "frame"))
        } else {
            "The page is not being filmed.".into()
        }
    }
}

impl Command for PageVideoStart {
    const SPEC: Spec = Spec {
        name: "pages video-start",
        route: Some(("POST", "/pages/{name}/recording/start")),
        effect: Effect::Manage,
        example: "docs",
    };
    const SECTION: HelpSection = HelpSection::Browser;
    const TOOL: Option<&'static str> = Some("video_start");
    const TOOL_OMITS: &'static [&'static str] = &[
        "maxWidth",
        "maxHeight",
        "quality",
        "everyNthFrame",
        "captureConsoleLogs",
        "extractKeyFrames",
        "keyFrameCount",
    ];
    type Output = PageVideoState;

    async fn run(self, call: &Call) -> Result<PageVideoState> {
        #[derive(Deserialize)]
        struct Started {
            video: Video,
        }
        let options = self.options.checked_options(call)?;
        let on = PageOptions { page: Some(self.name), timeout: None, profile: self.options.profile };
        let Started { video } = call.drive(Action::StartVideo { on, options }).await?;
        Ok(PageVideoState::of(call, video))
    }

    fn render(state: &PageVideoState) -> String {
        state.describe()
    }
}

/// Say whether a video of a page is running
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct PageVideoStatus {
    #[serde(flatten)]
    #[command(flatten)]
    page: NamedPage,
}

impl Command for PageVideoStatus {
    const SPEC: Spec = Spec {
        name: "pages video-status",
        route: Some(("GET", "/pages/{name}/recording/status")),
        effect: Effect::Read,
        example: "docs",
    };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = PageVideoState;

    async fn run(self, call: &Call) -> Result<PageVideoState> {
        let videos: Vec<Video> =
            call.daemon.profile(self.page.profile.as_deref()).await?.call(WorkerRequest::VideoStatus).await?;
        let video = videos.into_iter().find(|video| video.page.as_ref() == Some(&self.page.name));
        Ok(video.map(|video| PageVideoState::of(call, video)).unwrap_or_default())
    }

    fn render(state: &PageVideoState) -> String {
        state.describe()
    }
}

/// Stop a page's video
///
/// The result lists its files.
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct PageVideoStop {
    #[serde(flatten)]
    #[command(flatten)]
    page: NamedPage,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageVideo {
    video_path: Option<String>,
    duration_ms: u64,
    frame_count: u64,
    console_logs: Vec<ConsoleLog>,
    key_frame_paths: Vec<String>,
    summary_path: Option<String>,
    /// Why there is no file, or why the video was cut short.
    note: Option<String>,
}

impl Command for PageVideoStop {
    const SPEC: Spec = Spec {
        name: "pages video-stop",
        route: Some(("POST", "/pages/{name}/recording/stop")),
        effect: Effect::Manage,
        example: "docs",
    };
    const SECTION: HelpSection = HelpSection::Browser;
    const TOOL: Option<&'static str> = Some("video_stop");
    type Output = PageVideo;

    async fn run(self, call: &Call) -> Result<PageVideo> {
        let link = call.daemon.profile(self.page.profile.as_deref()).await?;
        let stopped =
            VideoStopOutput::of(call, link.call(WorkerRequest::PageVideoStop { page: self.page.name }).await?).await?;
        let VideoStopOutput {
            video_path,
            duration_ms,
            frame_count,
            console_logs,
            key_frame_paths,
            summary_path,
            note,
            error,
            ..
        } = stopped;
        Ok(PageVideo {
            video_path,
            duration_ms,
            frame_count,
            console_logs,
            key_frame_paths,
            summary_path,
            note: error.or(note),
        })
    }

    fn render(video: &PageVideo) -> String {
        let files = video.video_path.iter().chain(&video.key_frame_paths).chain(&video.summary_path).chain(&video.note);
        files.fold(format!("Filmed {}.", duration(video.duration_ms)), |text, line| format!("{text}\n{line}"))
    }
}
