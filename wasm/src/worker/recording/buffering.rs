//! Running the rolling buffer whenever the recorder is free, and keeping its files within their time.

use std::collections::HashSet;

use tabtrace_schema::{
    Redacted, Result,
    payload::{Gap, PauseReason},
    rolling_buffer::BufferChange,
    wire::CaptureOptions,
};

use super::{Recording, buffer_saving::PendingSave};
use crate::{
    buffer::{WebRequest, stretch_id},
    driver::Owner,
    platform::{now, platform, random_id},
    recorder::{ExposedScreen, LateSecrets, TabId},
    worker::{
        buffer::{BufferStore, RequestWatchers},
        events::Event,
        foreground::Foreground,
        outbox::screenshot_files,
        sensor_ports,
        session_storage::MAX_SAVE_DELAY_MS,
        settings::Settings,
        tracked::CachedJson,
    },
};

/// A sensor that was just told to stop has to be gone before the next one is injected, or the page is left with none.
const START_DELAY_MS: i64 = 300;
const RETRY_MS: i64 = 20_000;
/// Events wait in session storage for this long, or until they are this large, so that they share a file.
const FILE_INTERVAL_MS: i64 = 5000;
const FILE_BYTES: usize = 64 * 1024;
/// Each frame is a file, so a faster video would wear the disk of a browser that is left on.
const FRAME_INTERVAL_MS: i64 = 1000;

pub struct RollingBuffer {
    pub store: BufferStore,
    watchers: RequestWatchers,
    starts_at: Option<i64>,
    /// When the events in `session.buffered` are due to be written to a file.
    writes_at: Option<i64>,
    /// When the last video frame was written.
    frame_written: i64,
    /// What the last recorder remembered of its pages, until the next stretch takes it.
    pub(super) history: Option<LateSecrets>,
    pub(super) saves: Vec<PendingSave>,
}

impl RollingBuffer {
    pub async fn open() -> Self {
        let store = BufferStore::open().await;
        Self {
            store,
            watchers: RequestWatchers::default(),
            starts_at: None,
            writes_at: None,
            frame_written: 0,
            history: None,
            saves: Vec::new(),
        }
    }
}

impl Recording {
    pub(super) fn next_buffer_tick(&self) -> Option<i64> {
        let RollingBuffer { store, starts_at, writes_at, frame_written, .. } = &self.buffer;
        let for_frame = self.session.main.videos.frame_for_buffer.as_ref().map(|_| frame_written + FRAME_INTERVAL_MS);
        let for_expiry = store.index.next_expiry(self.settings.buffer.length_ms());
        [*starts_at, *writes_at, for_frame, for_expiry].into_iter().flatten().min()
    }

    /// True if the buffer holds something, or is watching a tab.
    pub fn is_buffer_in_use(&self) -> bool {
        !self.buffer.store.index.is_empty()
            || !self.session.buffered.is_empty()
            || self.session.main.recorder.as_ref().is_some_and(|recorder| !recorder.buffered_tabs().is_empty())
    }

    pub async fn change_buffer(&mut self, change: BufferChange) -> Result<()> {
        let mut settings = self.settings.clone();
        settings.buffer.apply(change);
        settings.save().await?;
        let old = std::mem::replace(&mut self.settings, settings).buffer;
        let new = self.settings.buffer.clone();
        if (&old.origins, old.uses_debugger) != (&new.origins, new.uses_debugger) {
            self.interrupt_buffer().await?;
        }
        // The files do not keep sites apart, so all of them go with any site.
        if !old.origins.is_subset(&new.origins) {
            self.empty_buffer().await?;
        }
        Ok(())
    }

    /// For a change of the sites or of the privacy lists, which may rule out what has been kept so far.
    pub(super) async fn empty_buffer(&mut self) -> Result<()> {
        let interrupted = self.interrupt_buffer().await;
        self.session.buffered.clear();
        self.buffer.store.delete_where(|_| true).await;
        interrupted
    }

    /// The popup's switches for a recording also apply to a buffer that uses the debugger.
    pub async fn save_extras(&mut self, extras: CaptureOptions) -> Result<()> {
        self.settings.extras = extras;
        self.settings.save().await?;
        if self.settings.buffer.uses_debugger { self.interrupt_buffer().await } else { Ok(()) }
    }

    /// Ends the buffer's stretch, if one is running. The next one starts with the settings and rules of that time.
    pub(super) async fn interrupt_buffer(&mut self) -> Result<()> {
        if !self.session.is_buffering() {
            return Ok(());
        }
        let purged = self.purge_late_secrets(Owner::Profile, true).await;
        self.store_screenshots().await;
        self.end(Owner::Profile);
        self.stop_filming_for_buffer();
        purged
    }

    pub fn stop_filming_for_buffer(&mut self) {
        self.session.main.videos.is_filming_for_buffer = false;
        self.session.main.videos.frame_for_buffer = None;
    }

    /// A recording reads `config.toml` when it starts, but a stretch of the buffer can last for days.
    pub async fn refresh_buffer_rules(&mut self) -> Result<()> {
        if !self.session.is_buffering() || self.host.ready_link().is_none() {
            return Ok(());
        }
        if self.fetch_host_privacy().await.is_err() {
            self.interrupt_buffer().await?;
        }
        Ok(())
    }

    pub fn handle_web_request(&mut self, tab: TabId, request: &WebRequest) {
        // No sensor waits for an acknowledgement of this, so a burst of requests can share one write.
        if let Some(recorder) = self.session.recorder_saved_within(Owner::Profile, MAX_SAVE_DELAY_MS) {
            recorder.web_request_reported(tab, request, self.debugger.is_ready(tab), now());
        }
    }

    /// The buffer's part of each round.
    pub async fn reconcile_buffer(&mut self) -> Result<()> {
        let started = self.start_buffer_when_due().await;
        self.buffer.watchers.reconcile(&mut self.session.main.recorder, &self.debugger, &self.events);
        let written = self.write_buffered_events_when_due().await.and(self.write_frame_when_due().await);
        let length_ms = if self.settings.buffer.is_on() { self.settings.buffer.length_ms() } else { 0 };
        self.buffer.store.delete_expired(length_ms).await;
        self.forget_unneeded_history(now() - length_ms);
        self.finish_saves_when_ready().await;
        started.and(written)
    }

    async fn start_buffer_when_due(&mut self) -> Result<()> {
        if !self.settings.buffer.is_on() || self.session.main.recorder.is_some() {
            self.buffer.starts_at = None;
            self.buffer.history = None;
            return Ok(());
        }
        if now() < *self.buffer.starts_at.get_or_insert(now() + START_DELAY_MS) {
            return Ok(());
        }
        let started = self.start_buffer().await;
        self.buffer.starts_at = started.is_err().then(|| now() + RETRY_MS);
        started
    }

    async fn start_buffer(&mut self) -> Result<()> {
        // Unlike a recording, the buffer does not start a daemon that the user has shut down.
        if self.host.link().is_some() {
            self.fetch_host_privacy().await?;
        }
        let id = stretch_id(&random_id(8)?);
        sensor_ports::register_for_buffer(&self.settings.buffer.origins).await?;
        self.debugger.foreground = Foreground::read().await?;
        let front = platform().active_tab(None).await?.map(|tab| tab.id);
        let tabs = self.tabs_outside_runs().await?;
        let mut recorder = self.new_main_recorder(&tabs, front);
        let Settings { buffer, extras, .. } = &self.settings;
        recorder.begin_buffering(id, buffer, extras.response_bodies, self.settings.rules(), now());
        self.session.main.videos.is_filming_for_buffer = buffer.uses_debugger && extras.video;
        if self.is_buffer_in_use() {
            let detail = "Nothing was kept just before this: Tabtrace was recording something else, or starting anew.";
            recorder
                .record_host_gap(Gap { cause: "buffer_interrupted".into(), detail: detail.into(), lost: None }, now());
        }
        if *self.session.is_screen_locked {
            recorder.pause(PauseReason::ScreenLocked, now());
        }
        recorder.buffered_tabs().into_iter().for_each(sensor_ports::inject_for_buffer);
        *self.session.main.recorder = Some(recorder);
        self.events.send(Event::Reconcile);
        Ok(())
    }

    async fn write_buffered_events_when_due(&mut self) -> Result<()> {
        if self.session.buffered.is_empty() {
            self.buffer.writes_at = None;
            return Ok(());
        }
        let is_due = now() >= *self.buffer.writes_at.get_or_insert(now() + FILE_INTERVAL_MS);
        if !is_due && self.session.buffered.json().len() < FILE_BYTES {
            return Ok(());
        }
        self.buffer.writes_at = None;
        // Events that cannot be written are dropped too, since session storage has no room to collect them.
        let events = std::mem::take(&mut *self.session.buffered);
        let written = self.buffer.store.add_events(&events).await;
        written.and(self.session.save().await)
    }

    async fn write_frame_when_due(&mut self) -> Result<()> {
        let is_due = !(0..FRAME_INTERVAL_MS).contains(&(now() - self.buffer.frame_written));
        if is_due { self.write_latest_frame().await } else { Ok(()) }
    }

    pub(super) async fn write_latest_frame(&mut self) -> Result<()> {
        let Some((ts, jpeg)) = self.session.main.videos.untracked_mut().frame_for_buffer.take() else { return Ok(()) };
        self.buffer.frame_written = now();
        self.buffer.store.add_frame(ts, &jpeg).await
    }

    /// The frames do not say which tab they show, so all from those times go.
    pub(super) async fn delete_buffered_frames(&mut self, screens: &[ExposedScreen]) {
        let is_exposed = |ts: i64| screens.iter().any(|screen| screen.time.contains(&ts));
        self.session.main.videos.untracked_mut().frame_for_buffer.take_if(|(ts, _)| is_exposed(*ts));
        self.buffer.store.delete_where(|file| file.frame_time().is_some_and(is_exposed)).await;
    }

    /// The recorder of a buffer can live for days, and must not remember more than it may have to redact.
    fn forget_unneeded_history(&mut self, fallen_out: i64) {
        let is_in_use = self.is_buffer_in_use() || self.session.driving.has_driven_pages();
        let Some(recorder) = self.session.main.recorder.untracked_mut().as_mut().filter(|it| it.is_buffering()) else {
            return;
        };
        recorder.forget_pages_left_before(fallen_out);
        if !is_in_use && recorder.knows_secrets() && !recorder.is_waiting() {
            recorder.forget_secrets();
            self.session.main.recorder.mark_dirty();
        }
    }

    /// Redacts all of the buffer again for the recorder's sweep, and deletes the screenshots that no step refers to then.
    pub(super) async fn sweep_buffer(&mut self) -> Result<()> {
        let Some(recorder) = self.session.main.recorder.as_ref() else { return Ok(()) };
        let mut kept_screenshots: HashSet<String> = recorder.pending_screenshots().into_iter().collect();
        let mut sweep = |events: &mut [Redacted<tabtrace_schema::Event>]| {
            let mut has_changed = false;
            for event in events {
                if let Some(clean) = recorder.swept_from_buffer(event) {
                    *event = clean;
                    has_changed = true;
                }
                kept_screenshots.extend(screenshot_files(event).map(String::from));
            }
            has_changed
        };
        if sweep(self.session.buffered.untracked_mut()) {
            self.session.buffered.mark_dirty();
        }
        for file in self.buffer.store.index.event_files() {
            let mut events = self.buffer.store.events_in(&file).await;
            if sweep(&mut events) && self.buffer.store.replace_events(&file, &events).await.is_err() {
                self.buffer.store.delete_where(|other| *other == file).await;
                self.buffer.store.index.lost_until = Some(file.written);
            }
        }
        self.buffer
            .store
            .delete_where(|file| file.screenshot().is_some_and(|path| !kept_screenshots.contains(path)))
            .await;
        self.session.save().await
    }
}
