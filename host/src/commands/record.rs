//! The `record` commands that start, pause and stop a recording. The worker owns the recording's state, so these
//! commands send it requests.

use std::{process::ExitCode, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    payload::PauseReason,
    wire::{CaptureOptions, RecordState, RecordStatus as Recording, WorkerRequest},
};
use tokio::time::timeout;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        config::Config,
        error::{Error, ErrorCode, Result},
        home::Home,
        output,
        text::{count, duration, one_line},
    },
    commands::client,
    daemon::{Link, ipc::Shell},
    runs::{
        call::Call,
        result_text,
        verify::{self, Checked, Expect},
    },
    store::{
        media::{self, StoredVideo},
        video::summary::Summary,
    },
};

const STORE_TIMEOUT: Duration = Duration::from_secs(20);

/// Start recording the active tab
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RecordStart {
    /// What you are about to do
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    #[serde(default)]
    pub task: String,
    /// Record steps only: no network, console, screenshots or video, and so no debugging bar
    #[arg(long)]
    #[serde(default)]
    pub no_cdp: bool,
    /// Record no video
    #[arg(long)]
    #[serde(default)]
    pub no_video: bool,
    /// Keep the bodies of all responses, not only of those that report an error
    #[arg(long, conflicts_with = "no_cdp")]
    #[serde(default)]
    pub response_bodies: bool,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl Command for RecordStart {
    const SPEC: Spec = Spec {
        name: "record start",
        route: Some(("POST", "/record/start")),
        effect: Effect::Manage,
        example: "--task \"Order a desk lamp\"",
    };
    const SECTION: HelpSection = HelpSection::Record;
    const TOOL: Option<&'static str> = Some("record_start");
    const TOOL_OMITS: &'static [&'static str] = &["no_cdp", "no_video", "response_bodies"];
    type Output = Recording;

    async fn run(self, call: &Call) -> Result<Recording> {
        // Report a mistake in the settings now, while the user is there to fix it.
        Config::load(&call.daemon.home)?;
        Config::stream_target(&call.daemon.home, call.stream_url.as_deref())?;
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        link.state().stream_url.clone_from(&call.stream_url);
        let video = !self.no_cdp && !self.no_video;
        let extras = CaptureOptions { network: !self.no_cdp, response_bodies: self.response_bodies, video };
        // In the user's own browser, only the command line may record everything. Other callers record only the tabs
        // that they drive.
        let is_scoped = !call.may_see_whole_browser(&link);
        let started = link.call(WorkerRequest::RecordStart { task: self.task, extras, is_scoped }).await;
        if started.is_err() {
            link.state().stream_url = None;
        }
        started
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        for warning in Config::load(home)?.warnings() {
            output::note(&format!("warning: {warning}"));
        }
        let recording = client::call(home, self).await?;
        output::print(json, &recording, &Self::render(&recording))
    }

    fn render(recording: &Recording) -> String {
        format!("{}\nEnd it with `tabtrace record stop`.", describe(recording))
    }

    fn render_tool(recording: &Recording) -> String {
        describe(recording)
    }
}

/// Stop recording
///
/// This waits until all is on disk.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct RecordStop {
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub expect: Expect,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecordStopOutput {
    #[serde(flatten)]
    pub recording: Recording,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub video_path: Option<String>,
    /// Why there is no video file although nothing failed, or why the video freezes for a while.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub video_note: Option<String>,
    /// The failure that cut the video short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub video_error: Option<String>,
    /// Present only if there were final checks.
    #[serde(flatten)]
    pub verdict: Option<Checked>,
}

impl Command for RecordStop {
    const SPEC: Spec =
        Spec { name: "record stop", route: Some(("POST", "/record/stop")), effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::Record;
    const TOOL: Option<&'static str> = Some("record_stop");
    const TOOL_OMITS: &'static [&'static str] =
        &["expect_url", "expect_title", "expect_text", "expect_element", "expect_data", "judge"];
    type Output = RecordStopOutput;

    async fn run(self, call: &Call) -> Result<RecordStopOutput> {
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        check_control(call, &link, &WorkerRequest::RecordStop).await?;
        let checked = link.state().checked.clone();
        let has_checks =
            checked.is_some() && link.call::<Recording>(WorkerRequest::RecordStatus).await?.session_id == checked;
        let (request, verdict) = match self.expect.is_empty() && !has_checks {
            true => (WorkerRequest::RecordStop, None),
            false => {
                verify::recording(call, &link, &self.expect).await.map(|(request, verdict)| (request, Some(verdict)))?
            }
        };
        Ok(RecordStopOutput { verdict, ..ended(call, &link, link.call(request).await?).await? })
    }

    async fn invoke_with_exit_code(self, home: &Home, json: bool) -> Result<ExitCode> {
        let shell = Shell { variables: Shell::variables(), ..Shell::default() };
        let stopped = client::stream_from(home, self, shell, |_| Ok(())).await?;
        output::print(json, &stopped, &Self::render(&stopped))?;
        Ok(stopped.verdict.map_or(ExitCode::SUCCESS, |verdict| result_text::exit_code(verdict.status)))
    }

    fn render(stopped: &RecordStopOutput) -> String {
        Self::render_tool(stopped) + "\nRead it with `tabtrace show last`, or save it with `tabtrace export last`."
    }

    fn render_tool(stopped: &RecordStopOutput) -> String {
        let mut lines = vec![describe(&stopped.recording)];
        lines.extend(stopped.video_path.iter().map(|path| format!("Video: {path}")));
        lines.extend(stopped.video_note.iter().chain(&stopped.video_error).cloned());
        if let Some(Checked { status, reason, checks, .. }) = &stopped.verdict {
            lines.extend(checks.iter().map(result_text::check_line));
            lines.push(format!("{} ({reason})", status.to_string().to_uppercase()));
        }
        lines.join("\n")
    }
}

/// Waits until a recording that the worker has ended is on disk, with its video.
pub(super) async fn ended(call: &Call, link: &Link, mut recording: Recording) -> Result<RecordStopOutput> {
    let mut video = None;
    if let Some(id) = &recording.session_id {
        let late = Error::new(ErrorCode::Timeout, "the browser has not delivered its end");
        recording.events =
            timeout(STORE_TIMEOUT, stored(call, link, id)).await.unwrap_or(Err(late)).map_err(|error| {
                Error::new(
                    error.code,
                    format!("{id} has stopped, and the browser keeps it until it is stored: {error}"),
                )
            })?;
        video = first_video(call, id).await;
    }
    let (video, summary) = video.unzip();
    let Summary { note: video_note, error: video_error, .. } = summary.unwrap_or_default();
    let video_path = video.and_then(|video| video.file()).map(|file| file.display().to_string());
    Ok(RecordStopOutput { recording, video_path, video_note, video_error, verdict: None })
}

/// Waits for the recording's videos to finish, and returns the one that started first. That is the recording's own
/// video, if it had one.
async fn first_video(call: &Call, id: &str) -> Option<(StoredVideo, Summary)> {
    let tasks = call.daemon.videos.finish_recording(id).await;
    let mut videos = Vec::new();
    // Use the summaries in memory too, because a full disk may have had no room for their files.
    for task in tasks {
        let video = StoredVideo { id: task.video.id.clone(), folder: task.folder.clone() };
        videos.push((video, task.finished().await.clone()));
    }
    let stored = media::videos(&call.daemon.home, Some(id)).unwrap_or_default();
    videos.extend(stored.into_iter().filter_map(|video| Summary::read(&video.folder).map(|summary| (video, summary))));
    videos.into_iter().min_by_key(|(_, summary)| summary.recording.started_at)
}

/// Waits until the trace's end is stored, and returns its number of events.
async fn stored(call: &Call, link: &Link, id: &str) -> Result<u64> {
    let mut changes = call.daemon.changes();
    loop {
        let (summary, deleted) =
            call.daemon.store.with(|store| Ok((store.summary(id)?, store.was_deleted(id)?))).await?;
        if deleted {
            return Ok(0);
        }
        if let Some(summary) = summary.filter(|summary| summary.ended_at.is_some()) {
            return Ok(summary.events);
        }
        if let Some(refusal) = link.state().refused_batches.get(id) {
            return Err(refusal.error.clone());
        }
        changes.changed().await.ok();
    }
}

/// In the user's own browser, a caller may control only a recording that a caller started, and may never resume a
/// paused one.
async fn check_control(call: &Call, link: &Link, request: &WorkerRequest) -> Result<()> {
    if call.may_see_whole_browser(link) || matches!(request, WorkerRequest::RecordStatus) {
        return Ok(());
    }
    let recording: Recording = link.call(WorkerRequest::RecordStatus).await?;
    let is_callers = recording.state == RecordState::Idle
        || (recording.driven_tabs_only && !matches!(request, WorkerRequest::RecordResume));
    let message =
        "only the person can do that to a recording of their own browser, in the popup or with `tabtrace record`";
    if is_callers { Ok(()) } else { Err(Error::new(ErrorCode::NotPermitted, message)) }
}

/// Declares a command that only sends one request to the worker.
macro_rules! worker_command {
    ($(#[$help:meta])* $command:ident, $name:literal, $route:expr, $effect:expr) => {
        $(#[$help])*
        #[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
        pub struct $command {
            /// The browser profile, where several are connected
            #[arg(from_global)]
            pub profile: Option<String>,
        }

        impl Command for $command {
            const SPEC: Spec = Spec { name: $name, route: Some($route), effect: $effect, example: "" };
            const SECTION: HelpSection = HelpSection::Record;
            type Output = Recording;

            async fn run(self, call: &Call) -> Result<Recording> {
                let (link, request) = (call.daemon.profile(self.profile.as_deref()).await?, WorkerRequest::$command);
                check_control(call, &link, &request).await?;
                link.call(request).await
            }

            fn render(recording: &Recording) -> String {
                describe(recording)
            }
        }
    };
}

worker_command! {
    /// Pause the recording: nothing is captured until it resumes
    RecordPause, "record pause", ("POST", "/record/pause"), Effect::Manage
}

worker_command! {
    /// Resume a paused recording
    RecordResume, "record resume", ("POST", "/record/resume"), Effect::Manage
}

worker_command! {
    /// Say whether the browser is recording
    RecordStatus, "record status", ("GET", "/record"), Effect::Read
}

fn describe(recording: &Recording) -> String {
    let state = match (recording.state, recording.pause_reason) {
        (RecordState::Idle, _) => return "Not recording.".into(),
        (RecordState::Recording, _) => "Recording",
        (RecordState::Paused, Some(PauseReason::ScreenLocked)) => "Paused by the screen lock:",
        (RecordState::Paused, _) => "Paused",
        (RecordState::Stopped, _) => "Stopped",
    };
    let id = recording.session_id.as_deref().unwrap_or_default();
    let task = recording.task.as_deref().filter(|task| !task.is_empty());
    let task = task.map(|task| format!(" “{}”", one_line(task))).unwrap_or_default();
    format!("{state} {id}{task}: {}, {}.", count(recording.events, "event"), duration(recording.elapsed_ms))
}
