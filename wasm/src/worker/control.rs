//! Record, Pause and Stop, whoever asks for them.

use serde_json::json;
use tabtrace_schema::{
    EndReason, Error, ErrorCode, PrivacyRules, Result,
    payload::{PauseReason, SessionStart},
    video::VideoOptions,
    wire::{DaemonRequest, Extras, RecordState, RecordStatus},
};

use super::{
    Worker,
    memory::{Settings, random_id},
    offscreen::Offscreen,
    sensors,
    signals::all_tabs,
    sync::browser_name,
};
use crate::{
    chrome::{self, now},
    clock::Clock,
    popup::MAX_TASK_CHARS,
    recorder::{Recorder, Session, TabInfo},
};

pub enum Requester {
    /// In the popup or by the shortcut, and so expecting a download.
    Person,
    /// With the id of its call.
    Daemon(u64),
}

impl Worker {
    pub(super) fn status(&self) -> RecordStatus {
        let recorder = self.memory.recorder.as_ref().filter(|recorder| recorder.session_id().is_some());
        recorder.map(|recorder| recorder.status(now())).unwrap_or_default()
    }

    /// Whether a recording runs that somebody asked for, and not one that a command began.
    pub(super) fn is_recording_by_request(&self) -> bool {
        self.memory
            .recorder
            .as_ref()
            .is_some_and(|recorder| recorder.session_id().is_some() && !recorder.is_automatic())
    }

    pub(super) async fn start(&mut self, task: String, extras: Extras, is_scoped: bool) -> Result<()> {
        if self.memory.driving.run.is_some() {
            return Err(super::driver::run_is_active());
        }
        if let Some(id) = self.memory.session_id().filter(|_| self.is_recording_by_request()) {
            let message = format!("This profile is recording already ({id}). Stop that first.");
            return Err(Error::new(ErrorCode::AlreadyRecording, message));
        }
        if task.chars().count() > MAX_TASK_CHARS {
            return Err(Error::new(
                ErrorCode::TooLarge,
                format!("A task can have {MAX_TASK_CHARS} characters. Shorten it."),
            ));
        }
        let start = SessionStart {
            task: task.trim().into(),
            browser: browser_name(),
            recorder: env!("CARGO_PKG_VERSION").into(),
        };
        self.begin(Some(Session { id: random_id(12)?, start, extras, is_automatic: false }), is_scoped).await?;
        if extras.video {
            self.add_video(
                VideoOptions { capture_console_logs: extras.network, ..VideoOptions::default() },
                true,
                None,
            )?;
        }
        self.camera.want_frame();
        self.memory.lines.clear();
        (self.surface.saved, self.surface.problem) = (None, None);
        Ok(())
    }

    /// Sets the recorder going in the tab in front: for a recording, or else only for a video.
    pub(super) async fn begin(&mut self, session: Option<Session>, is_scoped: bool) -> Result<()> {
        self.fetch_privacy().await?;
        if self.memory.session_id().is_some() {
            self.stop_reason = EndReason::Superseded;
            self.purge_late_secrets(true).await?;
            self.store_screenshots().await;
            let status = self.finish();
            let committed = self.commit().await;
            status.into_iter().for_each(|status| self.answer_stop(status, &committed));
            committed?;
        }
        sensors::deploy(&if is_scoped { Vec::new() } else { all_tabs().await? }).await?;
        let front: Vec<TabInfo> =
            chrome::call("tabs.query", (json!({ "active": true, "lastFocusedWindow": true }),)).await?;
        let (tabs, front) = (all_tabs().await?, front.first().map(|tab| tab.id));
        let recorder = self.memory.recorder.get_or_insert_with(|| {
            Clock::with(std::mem::take);
            Recorder::new(&tabs, front).with_known(std::mem::take(&mut self.memory.driven_secrets))
        });
        recorder.begin(session, is_scoped, self.settings.rules(), now());
        (self.memory.is_debugger_cancelled, self.memory.gap) = (false, None);
        Ok(())
    }

    /// A `config.toml` that cannot be read may list a site to exclude, so it stops the recording from starting.
    pub(super) async fn fetch_privacy(&mut self) -> Result<()> {
        if self.host.link().is_none() {
            self.connect_host();
        }
        let Some(link) = self.host.link() else { return Ok(()) };
        match link.call::<PrivacyRules>(DaemonRequest::Privacy).await {
            Err(error) if error.code == ErrorCode::DaemonUnavailable => Ok(()),
            Err(error) => Err(error),
            Ok(rules) if rules == self.settings.host_privacy => Ok(()),
            Ok(rules) => {
                check_selectors(&rules.secret_selectors).await?;
                self.settings.host_privacy = rules;
                self.settings.save().await
            }
        }
    }

    pub(super) async fn save_privacy(&mut self, rules: PrivacyRules) -> Result<()> {
        let settings = Settings { privacy: rules, ..self.settings.clone() };
        settings.save().await?;
        self.settings = settings;
        let Some(recorder) = &mut self.memory.recorder else { return Ok(()) };
        recorder.set_rules(self.settings.rules());
        // A site that is no longer excluded needs its sensors back.
        sensors::deploy(&all_tabs().await?).await
    }

    pub(super) async fn save_extras(&mut self, extras: Extras) -> Result<()> {
        self.settings.extras = extras;
        self.settings.save().await
    }

    fn recorder(&mut self) -> Result<&mut Recorder> {
        let idle = || {
            Error::new(
                ErrorCode::NotRecording,
                "Nothing is being recorded. Begin with Record, or `tabtrace record start`.",
            )
        };
        self.memory.recorder.as_mut().filter(|recorder| recorder.session_id().is_some()).ok_or_else(idle)
    }

    pub(super) fn pause(&mut self) -> Result<()> {
        if self.memory.driving.run.is_some() {
            return Err(super::driver::run_is_active());
        }
        self.recorder().map(|recorder| recorder.pause(PauseReason::User, now()))
    }

    pub(super) fn resume(&mut self) -> Result<()> {
        self.recorder()?.resume(now());
        self.memory.is_debugger_cancelled = false;
        Ok(())
    }

    /// A run's recording ends with the run.
    pub(super) fn stop(&mut self, requester: Requester) -> Result<()> {
        if self.memory.driving.run.is_none() {
            return self.begin_stop(Some(requester));
        }
        self.stop_requesters.push(requester);
        self.cancel_run();
        Ok(())
    }

    /// `finish` and `answer_stop` follow once the sensors have handed over their last input.
    pub(super) fn begin_stop(&mut self, requester: Option<Requester>) -> Result<()> {
        self.recorder()?.begin_stop(now());
        if let Some(id) = self.memory.videos.recordings_own().map(|video| video.id.clone()) {
            self.memory.videos.begin_stop(&id, now());
        }
        self.stop_requesters.extend(requester);
        Ok(())
    }

    /// The recorder goes on untraced, until `retire_recorder` finds that no video needs it.
    pub(super) fn finish(&mut self) -> Option<RecordStatus> {
        self.report_floods(true);
        let recorder = self.memory.recorder.as_mut()?;
        let status = recorder.status(now());
        let events = recorder.finish(std::mem::replace(&mut self.stop_reason, EndReason::UserStop), now());
        let is_scoped = recorder.is_scoped() || self.memory.videos.on_demand().is_none();
        recorder.begin(None, is_scoped, self.settings.rules(), now());
        let count = events.last().map_or(0, |end| end.seq);
        self.memory.add(events);
        self.forget_run();
        Some(RecordStatus { state: RecordState::Stopped, events: count, pause_reason: None, ..status })
    }

    /// Takes the sensors and the debugger out of every page, and forgets the secrets, once nothing needs them.
    pub(super) async fn retire_recorder(&mut self) -> Result<()> {
        let is_needed = self.memory.session_id().is_some()
            || self.memory.videos.all().next().is_some()
            || !self.debugger.clients().is_empty();
        let has_pages = self.memory.driving.pages.iter().any(|page| page.was_driven);
        if !has_pages && !std::mem::take(&mut self.memory.driven_secrets).is_empty() {
            self.memory.save().await?;
        }
        let Some(recorder) = self.memory.recorder.take_if(|_| !is_needed) else { return Ok(()) };
        self.memory.videos.forget_ended();
        if has_pages {
            self.memory.driven_secrets = recorder.into_known();
        }
        (self.memory.is_debugger_cancelled, self.memory.gap) = (false, None);
        self.memory.driving.pages.iter_mut().for_each(|page| page.is_active = false);
        self.tend_debugger();
        self.tend_camera();
        self.sensors.dismiss_all();
        // A sensor that starts all the same is sent away when it connects.
        let _ = sensors::unregister().await;
        self.memory.save().await
    }

    pub(super) fn answer_stop(&mut self, status: RecordStatus, stored: &Result<()>) {
        for requester in std::mem::take(&mut self.stop_requesters) {
            match requester {
                Requester::Person => self.download(status.session_id.clone().unwrap_or_default()),
                Requester::Daemon(id) => self.reply(id, stored.clone().map(|()| json!(status))),
            }
        }
    }
}

/// Only a browser can tell whether a selector is valid, and one that is not would protect nothing.
async fn check_selectors(selectors: &[String]) -> Result<()> {
    if selectors.is_empty() {
        return Ok(());
    }
    let invalid = Offscreen::open().await?.invalid_selectors(selectors).await?;
    invalid.first().map_or(Ok(()), |selector| {
        let message =
            format!("config.toml: {selector:?} in privacy.secret_selectors is not a CSS selector. Correct it.");
        Err(Error::new(ErrorCode::InvalidConfig, message))
    })
}
