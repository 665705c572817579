//! The service worker: one loop that takes signals in order, and after each round of them makes the outcome durable.

mod camera;
mod control;
mod crashes;
mod debugger;
mod download;
mod driver;
mod filming;
mod host;
mod idb;
mod lost_run;
mod memory;
mod offscreen;
mod outbox;
mod pages;
mod paint;
mod purge;
mod sensors;
mod signals;
mod surface;
mod sync;
mod tap;

use futures_channel::mpsc::{UnboundedReceiver, unbounded};
use futures_util::StreamExt;
use tabtrace_schema::{EndReason, Result, SessionSummary, payload::PauseReason};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use self::{
    camera::Camera,
    control::Requester,
    crashes::Streak,
    debugger::Debugger,
    driver::Driver,
    host::Host,
    lost_run::UnfinishedRun,
    memory::{Memory, Settings},
    outbox::Outbox,
    pages::Pages,
    sensors::Sensors,
    signals::{Signal, Signals},
    surface::Surface,
    sync::Starter,
};
use crate::{
    chrome::{self, Supervisor, now},
    clock::Clock,
};

const TICK_MS: i64 = 50;
/// Chrome ends a worker that has been silent for 30 seconds.
const HEARTBEAT_MS: i64 = 20_000;
/// The events that woke a restarted worker have all arrived by then.
const RECONCILE_AFTER_MS: i64 = 1000;
/// While a command is at work, its turns in the loop wait for the outbox only this often.
const HURRY_MS: i64 = 400;
const MAX_SIGNALS_A_ROUND: usize = 200;

struct Worker {
    build: String,
    signals: Signals,
    memory: Memory,
    settings: Settings,
    outbox: Outbox,
    host: Host,
    sensors: Sensors,
    debugger: Debugger,
    camera: Camera,
    driver: Driver,
    surface: Surface,
    pages: Pages,
    unfinished_run: Option<UnfinishedRun>,
    unlogged_crash: Option<String>,
    /// The daemon's latest recordings.
    recent: Vec<SessionSummary>,
    /// Who waits for the recording to stop.
    stop_requesters: Vec<Requester>,
    /// The daemon's calls that wait for a video to stop, each after that video's id.
    video_requesters: Vec<(String, u64)>,
    starters: Vec<Starter>,
    /// The daemon's calls that wait for all up to a time to be sent, each after that time.
    flushers: Vec<(i64, u64)>,
    stop_reason: EndReason,
    /// A recording to download once the daemon has all of it, or else at this time.
    awaited_download: Option<(String, i64)>,
    downloads_running: u32,
    wants_refresh: bool,
    is_ticking: bool,
    /// When a round first put off its storing.
    put_off: Option<i64>,
}

/// Adds every listener before it returns, as Chrome requires.
#[wasm_bindgen]
pub fn start_worker(build: String, supervisor: Supervisor, crashes: JsValue) {
    crashes::report_panics_to(supervisor);
    let streak = Streak::of(chrome::from_js(crashes).unwrap_or_default());
    let (sender, receiver) = unbounded();
    let signals = Signals::listen(sender);
    let debugger = Debugger::listen(&signals);
    pages::open_panel_on_click();
    spawn_local(async move {
        streak.back_off().await;
        match Worker::restore(build, signals, debugger, streak).await {
            Ok(worker) => worker.run(receiver).await,
            Err(error) => web_sys::console::error_1(&format!("Tabtrace cannot start: {error}").into()),
        }
    });
}

impl Worker {
    async fn restore(build: String, signals: Signals, debugger: Debugger, streak: Streak) -> Result<Self> {
        let mut worker = Self {
            build,
            memory: Memory::load().await?,
            settings: Settings::load().await?,
            outbox: Outbox::open().await?,
            host: Host::new(signals.clone(), debugger.clients()),
            sensors: Sensors::default(),
            surface: Surface::default(),
            pages: Pages::default(),
            unfinished_run: None,
            unlogged_crash: None,
            recent: Vec::new(),
            stop_requesters: Vec::new(),
            video_requesters: Vec::new(),
            starters: Vec::new(),
            debugger,
            camera: Camera::default(),
            driver: Driver::default(),
            stop_reason: EndReason::UserStop,
            flushers: Vec::new(),
            awaited_download: None,
            downloads_running: 0,
            wants_refresh: false,
            is_ticking: false,
            put_off: None,
            signals,
        };
        if let Some(recorder) = &worker.memory.recorder {
            let found = now();
            Clock::with(|clock| clock.catch_up(recorder.reached() - found));
        }
        worker.recover_from(streak).await;
        if let Some(recorder) = &mut worker.memory.recorder {
            recorder.worker_restarted(now());
            worker.signals.after(RECONCILE_AFTER_MS, Signal::Reconcile { restarted: now() });
        }
        worker.shed_lost_clients();
        let restored = async {
            worker.commit().await?;
            worker.fence_new_tabs().await?;
            worker.outbox.close_abandoned(worker.memory.session_id()).await?;
            worker.release_stray_debuggers().await
        };
        if let Err(error) = restored.await {
            worker.surface.problem = Some(error.message);
        }
        worker.connect_host();
        worker.signals.send(Signal::Heartbeat);
        // Nothing else would wake a worker that was killed while idle, and the daemon could not reach this profile.
        chrome::run("alarms.create", ("reconnect", serde_json::json!({ "periodInMinutes": 0.5 }))).await?;
        Ok(worker)
    }

    async fn run(mut self, receiver: UnboundedReceiver<Signal>) {
        let mut rounds = receiver.ready_chunks(MAX_SIGNALS_A_ROUND);
        while let Some(round) = rounds.next().await {
            for signal in round {
                self.tell_deeds();
                if let Err(error) = self.handle(signal).await {
                    self.surface.problem = Some(error.message);
                }
            }
            if let Err(error) = self.conclude_round().await {
                self.surface.problem = Some(error.message);
            }
            self.report_lost_run();
            self.show();
            self.show_in_panels();
            if self.is_waiting() && !std::mem::replace(&mut self.is_ticking, true) {
                self.signals.after(TICK_MS, Signal::Tick);
            }
        }
    }

    /// Whether anything waits for time to pass.
    fn is_waiting(&self) -> bool {
        self.memory.recorder.as_ref().is_some_and(|recorder| recorder.is_waiting())
            || self.memory.videos.is_stopping()
            || self.camera.is_busy()
            || self.debugger.is_busy()
            || !self.starters.is_empty()
            || !self.flushers.is_empty()
            || self.awaited_download.is_some()
            || self.put_off.is_some()
    }

    async fn handle(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Tick => self.is_ticking = false,
            Signal::Heartbeat => {
                self.signals.after(HEARTBEAT_MS, Signal::Heartbeat);
                if self.memory.recorder.is_some() {
                    self.debugger.release_logged_objects();
                    chrome::run("runtime.getPlatformInfo", ()).await?;
                }
            }
            Signal::Browser(event) => self.browser_event(event).await?,
            Signal::Reconcile { restarted } => self.reconcile(restarted).await?,
            Signal::Sensor(event) => self.sensor_event(event).await,
            Signal::Run(act) => act(self),
            Signal::Await(act) => act(self).await,
            Signal::Debugger(event) => self.debugger_event(event),
            Signal::Painted { tab, number, picture } => self.painted(tab, number, picture),
            Signal::Host(event) => {
                self.follow_run(&event);
                self.host_event(event).await?;
            }
            Signal::Popup(event) => self.popup_event(event).await?,
            Signal::Shortcut if self.is_recording_by_request() => self.stop(Requester::Person)?,
            Signal::Shortcut => self.start(String::new(), self.settings.extras, false).await?,
            Signal::Screen { is_locked } => match &mut self.memory.recorder {
                // A caller goes on working while the person is away.
                Some(recorder) if recorder.is_scoped() => {}
                Some(recorder) if is_locked => recorder.pause(PauseReason::ScreenLocked, now()),
                Some(recorder) if recorder.pause_reason() == Some(PauseReason::ScreenLocked) => recorder.resume(now()),
                _ => {}
            },
            Signal::Downloaded(result) => {
                self.downloads_running -= 1;
                self.surface.saved = Some(result?);
            }
        }
        Ok(())
    }

    async fn conclude_round(&mut self) -> Result<()> {
        self.memory.recorder.iter_mut().for_each(|recorder| recorder.tick(now()));
        self.tend_clients();
        self.tend_driver();
        self.tend_debugger();
        self.tend_camera();
        if self.is_in_a_hurry() {
            self.gather();
            self.tend_videos();
            return if self.sensors.are_owed() { self.save().await } else { self.memory.begin_save() };
        }
        self.put_off = None;
        let purged = self.purge_late_secrets(false).await;
        // The recording's own video goes first, since its end names the tab that it filmed.
        let has_video = self.memory.videos.recordings_own().is_some();
        let is_over = !has_video && self.memory.recorder.as_ref().is_some_and(|recorder| recorder.is_drained(now()));
        let purged = if is_over { purged.and(self.purge_late_secrets(true).await) } else { purged };
        self.store_screenshots().await;
        let stopped = if is_over { self.finish() } else { None };
        let committed = self.commit().await.and(purged);
        self.tend_videos();
        let committed = committed.and(self.retire_recorder().await);
        self.send_to_host().await?;
        self.answer_starters();
        self.answer_flushers();
        if let Some(status) = stopped {
            self.answer_stop(status, &committed);
        }
        self.start_awaited_download().await?;
        let is_idle = self.memory.recorder.is_none() && self.awaited_download.is_none() && self.downloads_running == 0;
        if self.wants_refresh && is_idle && !self.surface.is_open() {
            self.drain_port().await;
            chrome::run("runtime.reload", ()).await?;
        }
        committed
    }

    fn is_in_a_hurry(&mut self) -> bool {
        let is_awaited = !self.flushers.is_empty() || !self.starters.is_empty();
        let is_running =
            self.memory.recorder.as_ref().is_some_and(|recorder| !recorder.is_stopping() && !recorder.has_purge_due());
        self.driver.is_acting() && is_running && !is_awaited && now() - *self.put_off.get_or_insert(now()) < HURRY_MS
    }

    fn gather(&mut self) {
        let Some(recorder) = &mut self.memory.recorder else { return };
        let ready = recorder.take_ready(now());
        // Ahead of the acknowledgements: a sensor takes one to mean that it has been told its secret fields.
        recorder.update_guards(&self.debugger.casting());
        self.sensors.deliver(recorder.take_orders());
        self.memory.add(ready);
    }

    async fn save(&mut self) -> Result<()> {
        self.memory.save().await.map(|()| self.sensors.acknowledge())
    }

    /// A picture that cannot be stored costs no step.
    async fn store_screenshots(&mut self) {
        let pictures = std::mem::take(&mut self.camera.unstored);
        let Some(session_id) = self.memory.session_id().filter(|_| !pictures.is_empty()) else { return };
        let jpegs = pictures.iter().map(|(file, picture)| (file.as_str(), &picture.jpeg));
        if let Err(error) = self.outbox.add_pictures(session_id, jpegs).await {
            self.surface.problem = Some(error.message);
        }
    }

    /// The order matters. A message that is acknowledged is in the recorder's saved state, and an event that has left
    /// the recorder is saved with that state until the outbox has it. So a kill at any point loses and doubles nothing.
    async fn commit(&mut self) -> Result<()> {
        self.store_screenshots().await;
        self.gather();
        let drafts = self.memory.recorder.as_mut().map(|recorder| recorder.drafts(now())).unwrap_or_default();
        self.save().await?;
        self.outbox.add(&self.memory.unwritten, drafts).await?;
        self.memory.unwritten.clear();
        Ok(())
    }
}
