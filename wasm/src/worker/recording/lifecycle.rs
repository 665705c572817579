//! Record, Pause, Resume and Stop, whoever asks for them.

use serde_json::json;
use tabtrace_schema::{
    AUTOMATIC_TASK, EndReason, Error, ErrorCode, PrivacyRules, Result,
    payload::{PauseReason, SessionStart, WindowSize},
    popup::MAX_TASK_CHARS,
    wire::{CaptureOptions, DaemonRequest, RecordState, RecordStatus},
};

use super::Recording;
use crate::{
    clock::Clock,
    driver::Owner,
    platform::{browser_name, now, platform, random_id},
    recorder::{Recorder, Session, TabId, TabInfo},
    worker::{
        foreground::Foreground,
        pending_replies::{Condition, PendingReply},
        sensor_ports,
        settings::Settings,
    },
};

/// Who has asked to stop the recording, or to save the buffer.
pub enum Requester {
    /// The user asked in the popup or by a shortcut, and expects a download.
    User,
    Daemon {
        call: u64,
    },
}

impl Recording {
    /// A scoped recording takes in only the tabs that callers drive.
    pub async fn start(&mut self, task: String, extras: CaptureOptions, is_scoped: bool) -> Result<()> {
        if let Some(id) = self.session.main.session_id().filter(|_| self.was_started_on_request()) {
            let message = format!("This profile is recording already ({id}). Stop that first.");
            return Err(Error::new(ErrorCode::AlreadyRecording, message));
        }
        self.start_recorder(Some(new_session(&task, extras, false).await?), is_scoped).await?;
        self.add_recordings_own_video(Owner::Profile, extras)?;
        self.session.main.frames.request_video_frames();
        self.session.popup_feed.lines.clear();
        self.downloads.saved_file = None;
        self.problem = None;
        Ok(())
    }

    /// Makes sure that a caller's next action is recorded, by starting an automatic recording if none is running.
    pub async fn join_or_start_automatically(&mut self) -> Result<()> {
        if self.session.main.session_id().is_some() {
            return self.check_takes_steps(Owner::Profile);
        }
        let extras = CaptureOptions { network: true, response_bodies: false, video: false };
        self.start_recorder(Some(new_session(AUTOMATIC_TASK, extras, true).await?), true).await
    }

    /// Fails if the owner's recording is paused or stopping.
    pub fn check_takes_steps(&self, owner: Owner) -> Result<()> {
        let Some(recorder) = self.session.recorder(owner).filter(|recorder| recorder.session_id().is_some()) else {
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
        if self.session.main.session_id().is_some() {
            self.end_automatic_recording().await?;
        }
        self.sensors.register_everywhere().await?;
        if self.settings.buffer.is_on() {
            sensor_ports::unregister_for_buffer().await;
        }
        if !is_scoped {
            sensor_ports::inject(&self.tabs_outside_runs().await?).await;
        }
        let active_tab = platform().active_tab(None).await?.map(|tab| tab.id);
        self.debugger.foreground = Foreground::read().await?;
        let tabs = self.tabs_outside_runs().await?;
        self.take_recorder_from_buffer().await?;
        self.reset_clock_if_unused();
        let kept = self.session.main.recorder.take();
        let mut recorder = kept.unwrap_or_else(|| self.new_main_recorder(&tabs, active_tab));
        recorder.begin(session, is_scoped, self.settings.rules(), now());
        *self.session.main.recorder = Some(recorder);
        *self.session.main.is_debugger_cancelled = false;
        self.session.popup_feed.gap = None;
        Ok(())
    }

    pub(super) fn reset_clock_if_unused(&self) {
        if !self.session.has_recorder() {
            Clock::with(std::mem::take);
        }
    }

    pub(super) fn new_main_recorder(&mut self, tabs: &[TabInfo], front: Option<TabId>) -> Recorder {
        let kept = std::mem::take(&mut *self.session.kept_secrets);
        let known = self.session.with_secrets_of_runs(kept);
        Recorder::new(tabs, front).with_known(known).with_history(self.buffer.history.take())
    }

    pub(super) async fn tabs_outside_runs(&self) -> Result<Vec<TabInfo>> {
        let mut tabs = platform().all_tabs().await?;
        tabs.retain(|tab| self.session.partition_of(tab.id).owner() == Owner::Profile);
        Ok(tabs)
    }

    /// Ends the buffer's stretch and leaves its sensors running, so that the recording misses no input.
    async fn take_recorder_from_buffer(&mut self) -> Result<()> {
        if !self.session.is_buffering() {
            return Ok(());
        }
        self.purge_late_secrets(Owner::Profile, true).await?;
        self.store_screenshots().await;
        let events = self.session.main.recorder.as_mut().map(|recorder| recorder.finish(EndReason::Superseded, now()));
        self.session.add_events(Owner::Profile, events.unwrap_or_default());
        self.stop_filming_for_buffer();
        Ok(())
    }

    /// Ends the recording at once, without waiting for the sensors, to make way for one that was asked for.
    pub async fn end_automatic_recording(&mut self) -> Result<()> {
        self.session.main.stop.reason = Some(EndReason::Superseded);
        self.purge_late_secrets(Owner::Profile, true).await?;
        self.store_screenshots().await;
        let status = self.end(Owner::Profile);
        let committed = self.commit().await;
        if let Some(status) = status {
            self.reply_to_stops(Owner::Profile, &status, &committed);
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
        if std::mem::replace(&mut self.settings, settings).privacy != self.settings.privacy {
            self.empty_buffer().await?;
        }
        let recorders = self.session.partitions_mut().filter_map(|partition| partition.recorder.as_mut());
        let mut tabs = Vec::new();
        for recorder in recorders.filter(|recorder| !recorder.is_buffering()) {
            recorder.set_rules(self.settings.rules());
            tabs.extend(recorder.tab_ids());
        }
        // A site that is no longer excluded needs its sensors back.
        let mut open = platform().all_tabs().await?;
        open.retain(|tab| tabs.contains(&tab.id));
        sensor_ports::inject(&open).await;
        Ok(())
    }

    pub fn pause(&mut self) -> Result<()> {
        self.traced_recorder(Owner::Profile)?.pause(PauseReason::User, now());
        Ok(())
    }

    pub fn resume(&mut self) -> Result<()> {
        self.traced_recorder(Owner::Profile)?.resume(now());
        self.session.main.frames.request_video_frames();
        *self.session.main.is_debugger_cancelled = false;
        Ok(())
    }

    /// Asks the sensors for their last input. The round in which they have all answered calls [`Self::end`].
    pub fn begin_stop(&mut self, owner: Owner, requester: Option<Requester>) -> Result<()> {
        self.traced_recorder(owner)?.begin_stop(now());
        if let Some(partition) = self.session.partition_mut(owner)
            && let Some(id) = partition.videos.recordings_own().map(|video| video.id.clone())
        {
            partition.videos.begin_stop(&id, now());
        }
        match requester {
            Some(Requester::User) => self.session.main.stop.wants_download |= owner == Owner::Profile,
            Some(Requester::Daemon { call }) => self.replies.add(call, Condition::RecordingEnded(vec![owner])),
            None => {}
        }
        Ok(())
    }

    /// Begins to stop the recording if a command started it.
    pub fn begin_stop_if_automatic(&mut self, reason: EndReason) {
        let is_running = |recorder: &Recorder| recorder.is_automatic() && !recorder.is_stopping();
        if self.session.main.recorder.as_ref().is_some_and(is_running)
            && let Some(recorder) = self.session.main.recorder.as_mut()
        {
            recorder.begin_stop(now());
            self.session.main.stop.reason = Some(reason);
        }
    }

    /// Ends the trace. The main recorder goes on untraced until [`Self::drop_unused_recorder`] finds that nothing needs
    /// it.
    pub fn end(&mut self, owner: Owner) -> Option<RecordStatus> {
        let partition = self.session.partition_mut(owner)?;
        let recorder = partition.recorder.as_mut()?;
        self.debugger.report_floods(recorder, true);
        let status = recorder.status(now());
        let events = recorder.finish(partition.stop.reason.take().unwrap_or(EndReason::UserStop), now());
        let is_scoped = recorder.is_scoped() || partition.videos.on_demand().is_none();
        recorder.begin(None, is_scoped, self.settings.rules(), now());
        let count = events.last().map_or(0, |end| end.seq);
        self.session.add_events(owner, events);
        Some(RecordStatus { state: RecordState::Stopped, events: count, pause_reason: None, ..status })
    }

    pub fn reply_to_stops(&mut self, ended: Owner, status: &RecordStatus, committed: &Result<()>) {
        if ended == Owner::Profile && std::mem::take(&mut self.session.main.stop.wants_download) {
            self.downloads.request(status.session_id.clone().unwrap_or_default());
        }
        let has_ended = |owner: &Owner| *owner == ended || self.session.partition(*owner).is_none();
        let is_met = |reply: &PendingReply| match &reply.condition {
            Condition::RecordingEnded(owners) => owners.contains(&ended) && owners.iter().all(has_ended),
            _ => false,
        };
        for reply in self.replies.take_if(is_met) {
            self.host.reply(reply.call, committed.clone().map(|()| json!(status)));
        }
    }

    /// Drops the main recorder unless a recording, the buffer, a video or a CDP client needs it, and returns whether it did.
    /// The known secrets go with it, unless a page that is still open could show them to a caller or to the buffer.
    pub async fn drop_unused_recorder(&mut self) -> Result<bool> {
        let session = &mut self.session;
        let keeps_secrets = session.driving.has_driven_pages() || self.settings.buffer.is_on();
        if !keeps_secrets && !session.kept_secrets.is_empty() {
            *session.kept_secrets = Default::default();
            session.save().await?;
        }
        let is_needed = session.main.session_id().is_some()
            || session.is_buffering()
            || session.main.videos.all().next().is_some()
            || !self.debugger.clients().is_empty();
        if is_needed || session.main.recorder.is_none() {
            return Ok(false);
        }
        if let Some(mut recorder) = session.main.recorder.take().filter(|_| keeps_secrets) {
            self.buffer.history = (!self.buffer.store.index.is_empty()).then(|| recorder.take_history(now()));
            *session.kept_secrets = recorder.into_known();
        }
        session.main.videos.forget_ended();
        *session.main.is_debugger_cancelled = false;
        session.popup_feed.gap = None;
        session.driving.deactivate_pages();
        Ok(true)
    }

    fn traced_recorder(&mut self, owner: Owner) -> Result<&mut Recorder> {
        let recorder = self.session.recorder_mut(owner).filter(|recorder| recorder.session_id().is_some());
        let message = "Nothing is being recorded. Begin with Record, or `tabtrace record start`.";
        recorder.ok_or_else(|| Error::new(ErrorCode::NotRecording, message))
    }
}

pub(super) async fn new_session(task: &str, extras: CaptureOptions, is_automatic: bool) -> Result<Session> {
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
