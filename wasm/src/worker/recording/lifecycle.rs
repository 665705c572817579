//! Record, Pause, Resume and Stop, whoever asks for them.

use serde_json::json;
use tabtrace_schema::{
    AUTOMATIC_TASK, EndReason, Error, ErrorCode, PrivacyRules, Result,
    payload::{PauseReason, SessionStart, WindowSize},
    popup::MAX_TASK_CHARS,
    video::VideoOptions,
    wire::{CaptureOptions, DaemonRequest, RecordState, RecordStatus},
};

use super::Recording;
use crate::{
    clock::Clock,
    platform::{browser_name, now, platform, random_id},
    recorder::{Recorder, Session, TabInfo},
    worker::{foreground::Foreground, pending_replies::Condition, sensor_ports, settings::Settings},
};

/// Who has asked to stop the recording, or to save the buffer.
pub enum Requester {
    /// The user asked in the popup or by a shortcut, and expects a download.
    User,
    Daemon {
        call: u64,
    },
}

/// What is known about a stop from when it is requested until the recording has ended.
#[derive(Default)]
pub(super) struct StopRequest {
    /// `None` stands for an ordinary stop by the user.
    reason: Option<EndReason>,
    wants_download: bool,
}

impl Recording {
    /// A scoped recording takes in only the tabs that callers drive.
    pub async fn start(&mut self, task: String, extras: CaptureOptions, is_scoped: bool) -> Result<()> {
        self.check_no_run()?;
        if let Some(id) = self.session.session_id().filter(|_| self.was_started_on_request()) {
            let message = format!("This profile is recording already ({id}). Stop that first.");
            return Err(Error::new(ErrorCode::AlreadyRecording, message));
        }
        self.start_recorder(Some(new_session(&task, extras, false).await?), is_scoped).await?;
        if extras.video {
            let options = VideoOptions { capture_console_logs: extras.network, ..VideoOptions::default() };
            self.add_video(options, true, None)?;
        }
        self.frames.request_video_frames();
        self.session.popup_feed.lines.clear();
        self.downloads.saved_file = None;
        self.problem = None;
        Ok(())
    }

    /// Makes sure that a caller's next action is recorded, by starting an automatic recording if none is running.
    pub async fn join_or_start_automatically(&mut self) -> Result<()> {
        if self.session.session_id().is_some() {
            return self.check_takes_steps();
        }
        let extras = CaptureOptions { network: true, response_bodies: false, video: false };
        self.start_recorder(Some(new_session(AUTOMATIC_TASK, extras, true).await?), true).await
    }

    /// Fails if the running recording is paused or stopping.
    pub fn check_takes_steps(&self) -> Result<()> {
        let Some(recorder) = self.session.recorder.as_ref().filter(|recorder| recorder.session_id().is_some()) else {
            return Ok(());
        };
        if recorder.is_stopping() {
            return Err(Error::new(ErrorCode::Paused, "The recording is just being stopped. Give the command again."));
        }
        let why = match recorder.pause_reason() {
            None => return Ok(()),
            Some(PauseReason::ScreenLocked) => "the screen is locked",
            Some(_) => "it was told to",
        };
        let message =
            format!("The recording has paused because {why}, and every command is a step of it. Resume or stop it.");
        Err(Error::new(ErrorCode::Paused, message))
    }

    /// Starts the recorder in the active tab. Without a `session` the recorder runs untraced, for a video.
    pub(super) async fn start_recorder(&mut self, session: Option<Session>, is_scoped: bool) -> Result<()> {
        self.fetch_host_privacy().await?;
        if self.session.session_id().is_some() {
            self.end_automatic_recording().await?;
        }
        sensor_ports::deploy(&if is_scoped { Vec::new() } else { platform().all_tabs().await? }).await?;
        let active_tab = platform().active_tab(None).await?.map(|tab| tab.id);
        self.debugger.foreground = Foreground::read().await?;
        let tabs = platform().all_tabs().await?;
        self.take_recorder_from_buffer().await?;
        let recorder = self.session.recorder.get_or_insert_with(|| {
            Clock::with(std::mem::take);
            let known = std::mem::take(&mut *self.session.kept_secrets);
            Recorder::new(&tabs, active_tab).with_known(known).with_history(self.buffer.history.take())
        });
        recorder.begin(session, is_scoped, self.settings.rules(), now());
        *self.session.is_debugger_cancelled = false;
        self.session.popup_feed.gap = None;
        Ok(())
    }

    /// Ends the buffer's stretch and leaves its sensors running, so that the recording misses no input.
    async fn take_recorder_from_buffer(&mut self) -> Result<()> {
        if !self.session.is_buffering() {
            return Ok(());
        }
        self.purge_late_secrets(true).await?;
        self.store_screenshots().await;
        let events = self.session.recorder.as_mut().map(|recorder| recorder.finish(EndReason::Superseded, now()));
        self.session.add_events(events.unwrap_or_default());
        self.stop_filming_for_buffer();
        Ok(())
    }

    /// Ends the recording at once, without waiting for the sensors, to make way for one that was asked for.
    async fn end_automatic_recording(&mut self) -> Result<()> {
        self.stop.reason = Some(EndReason::Superseded);
        self.purge_late_secrets(true).await?;
        self.store_screenshots().await;
        let status = self.end();
        let committed = self.commit().await;
        if let Some(status) = status {
            self.reply_to_stops(&status, &committed);
        }
        committed
    }

    /// Updates the cache of the lists in `config.toml`. Fails if that file is invalid, since it may exclude a site.
    pub async fn fetch_host_privacy(&mut self) -> Result<()> {
        if self.host.link().is_none() {
            self.connect_to_host();
        }
        let Some(link) = self.host.link() else { return Ok(()) };
        match link.call::<PrivacyRules>(DaemonRequest::Privacy).await {
            Err(error) if error.code == ErrorCode::DaemonUnavailable => Ok(()),
            Err(error) => Err(error),
            Ok(rules) if rules == self.settings.host_privacy => Ok(()),
            Ok(rules) => {
                check_secret_selectors(&rules.secret_selectors).await?;
                self.empty_buffer().await?;
                self.settings.host_privacy = rules;
                self.settings.save().await
            }
        }
    }

    pub async fn save_privacy(&mut self, rules: PrivacyRules) -> Result<()> {
        let settings = Settings { privacy: rules, ..self.settings.clone() };
        settings.save().await?;
        let was_buffering = self.session.is_buffering();
        if std::mem::replace(&mut self.settings, settings).privacy != self.settings.privacy {
            self.empty_buffer().await?;
        }
        let Some(recorder) = self.session.recorder.as_mut().filter(|_| !was_buffering) else { return Ok(()) };
        recorder.set_rules(self.settings.rules());
        // A site that is no longer excluded needs its sensors back.
        sensor_ports::deploy(&platform().all_tabs().await?).await
    }

    pub fn pause(&mut self) -> Result<()> {
        self.check_no_run()?;
        self.traced_recorder()?.pause(PauseReason::User, now());
        Ok(())
    }

    pub fn resume(&mut self) -> Result<()> {
        self.traced_recorder()?.resume(now());
        self.frames.request_video_frames();
        *self.session.is_debugger_cancelled = false;
        Ok(())
    }

    /// Asks the sensors for their last input. The round in which they have all answered calls [`Self::end`].
    pub fn begin_stop(&mut self, requester: Option<Requester>) -> Result<()> {
        self.traced_recorder()?.begin_stop(now());
        if let Some(id) = self.session.videos.recordings_own().map(|video| video.id.clone()) {
            self.session.videos.begin_stop(&id, now());
        }
        if let Some(requester) = requester {
            self.add_stop_requester(requester);
        }
        Ok(())
    }

    /// Begins to stop the recording if a command started it.
    pub fn begin_stop_if_automatic(&mut self, reason: EndReason) {
        let is_running = |recorder: &Recorder| recorder.is_automatic() && !recorder.is_stopping();
        if self.session.recorder.as_ref().is_some_and(is_running)
            && let Some(recorder) = self.session.recorder.as_mut()
        {
            recorder.begin_stop(now());
            self.stop.reason = Some(reason);
        }
    }

    pub fn add_stop_requester(&mut self, requester: Requester) {
        match requester {
            Requester::User => self.stop.wants_download = true,
            Requester::Daemon { call } => self.replies.add(call, Condition::RecordingEnded),
        }
    }

    pub fn is_ready_to_end(&self) -> bool {
        // The recording's own video has to end first, because the video's end names the tab that it showed.
        self.session.videos.recordings_own().is_none()
            && self.session.recorder.as_ref().is_some_and(|recorder| recorder.is_drained(now()))
    }

    /// Ends the trace. The recorder goes on untraced until [`Self::drop_unused_recorder`] finds that nothing needs it.
    pub fn end(&mut self) -> Option<RecordStatus> {
        let recorder = self.session.recorder.as_mut()?;
        self.debugger.report_floods(recorder, true);
        let status = recorder.status(now());
        let events = recorder.finish(self.stop.reason.take().unwrap_or(EndReason::UserStop), now());
        let is_scoped = recorder.is_scoped() || self.session.videos.on_demand().is_none();
        recorder.begin(None, is_scoped, self.settings.rules(), now());
        let count = events.last().map_or(0, |end| end.seq);
        self.session.add_events(events);
        Some(RecordStatus { state: RecordState::Stopped, events: count, pause_reason: None, ..status })
    }

    pub fn reply_to_stops(&mut self, status: &RecordStatus, committed: &Result<()>) {
        if std::mem::take(&mut self.stop.wants_download) {
            self.downloads.request(status.session_id.clone().unwrap_or_default());
        }
        for reply in self.replies.take_if(|reply| matches!(reply.condition, Condition::RecordingEnded)) {
            self.host.reply(reply.call, committed.clone().map(|()| json!(status)));
        }
    }

    /// Drops the recorder unless a recording, the buffer, a video or a CDP client needs it, and returns whether it did.
    /// The known secrets go with it, unless a page that is still open could show them to a caller or to the buffer.
    pub async fn drop_unused_recorder(&mut self) -> Result<bool> {
        let session = &mut self.session;
        let keeps_secrets = session.driving.has_driven_pages() || self.settings.buffer.is_on();
        if !keeps_secrets && !session.kept_secrets.is_empty() {
            *session.kept_secrets = Default::default();
            session.save().await?;
        }
        let is_needed = session.session_id().is_some()
            || session.is_buffering()
            || session.videos.all().next().is_some()
            || !self.debugger.clients().is_empty();
        if is_needed || session.recorder.is_none() {
            return Ok(false);
        }
        if let Some(mut recorder) = session.recorder.take().filter(|_| keeps_secrets) {
            self.buffer.history = (!self.buffer.store.index.is_empty()).then(|| recorder.take_history(now()));
            *session.kept_secrets = recorder.into_known();
        }
        session.videos.forget_ended();
        *session.is_debugger_cancelled = false;
        session.popup_feed.gap = None;
        session.driving.deactivate_pages();
        Ok(true)
    }

    fn traced_recorder(&mut self) -> Result<&mut Recorder> {
        let recorder = self.session.recorder.as_mut().filter(|recorder| recorder.session_id().is_some());
        let message = "Nothing is being recorded. Begin with Record, or `tabtrace record start`.";
        recorder.ok_or_else(|| Error::new(ErrorCode::NotRecording, message))
    }
}

async fn new_session(task: &str, extras: CaptureOptions, is_automatic: bool) -> Result<Session> {
    Ok(Session { id: random_id(12)?, start: session_start(task).await?, extras, is_automatic })
}

pub(super) async fn session_start(task: &str) -> Result<SessionStart> {
    if task.chars().count() > MAX_TASK_CHARS {
        let message = format!("A task can have {MAX_TASK_CHARS} characters. Shorten it.");
        return Err(Error::new(ErrorCode::TooLarge, message));
    }
    let front = platform().active_tab(None).await?.filter(|tab| tab.width > 0);
    Ok(SessionStart {
        task: task.trim().into(),
        browser: browser_name(),
        recorder: env!("CARGO_PKG_VERSION").into(),
        system: platform().system_name(),
        window: front.map(|TabInfo { width, height, .. }| WindowSize { width, height }),
    })
}

/// An invalid selector would protect nothing, and only a browser can tell whether a selector is valid.
async fn check_secret_selectors(selectors: &[String]) -> Result<()> {
    if selectors.is_empty() {
        return Ok(());
    }
    let page = platform().open_offscreen_page().await?;
    let Some(selector) = page.invalid_selectors(selectors).await?.into_iter().next() else { return Ok(()) };
    let message = format!("config.toml: {selector:?} in privacy.secret_selectors is not a CSS selector. Correct it.");
    Err(Error::new(ErrorCode::InvalidConfig, message))
}
