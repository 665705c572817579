//! The service worker: one loop that takes signals in order, and after each round of them makes the outcome durable.

mod control;
mod download;
mod host;
mod idb;
mod memory;
mod offscreen;
mod outbox;
mod sensors;
mod signals;
mod surface;
mod sync;

use futures_channel::mpsc::{UnboundedReceiver, unbounded};
use futures_util::StreamExt;
use tabtrace_schema::{Result, SessionSummary, payload::PauseReason};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use self::{
    control::Requester,
    host::Host,
    memory::{Memory, Settings},
    outbox::Outbox,
    sensors::Sensors,
    signals::{Signal, Signals},
    surface::Surface,
};
use crate::chrome::{self, now};

const TICK_MS: i64 = 50;
/// Chrome ends a worker that has been silent for 30 seconds.
const HEARTBEAT_MS: i64 = 20_000;
/// The events that woke a restarted worker have all arrived by then.
const RECONCILE_AFTER_MS: i64 = 1000;
const MAX_SIGNALS_A_ROUND: usize = 200;

struct Worker {
    build: String,
    signals: Signals,
    memory: Memory,
    settings: Settings,
    outbox: Outbox,
    host: Host,
    sensors: Sensors,
    surface: Surface,
    /// The daemon's latest recordings.
    recent: Vec<SessionSummary>,
    /// Who waits for the recording to stop.
    stop_requesters: Vec<Requester>,
    /// A recording to download once the daemon has all of it, or else at this time.
    awaited_download: Option<(String, i64)>,
    downloads_running: u32,
    wants_refresh: bool,
    is_ticking: bool,
}

/// Adds every listener before it returns, as Chrome requires.
#[wasm_bindgen]
pub fn start_worker(build: String) {
    let (sender, receiver) = unbounded();
    let signals = Signals::listen(sender);
    spawn_local(async move {
        match Worker::restore(build, signals).await {
            Ok(worker) => worker.run(receiver).await,
            Err(error) => web_sys::console::error_1(&format!("Tabtrace cannot start: {error}").into()),
        }
    });
}

impl Worker {
    async fn restore(build: String, signals: Signals) -> Result<Self> {
        let mut worker = Self {
            build,
            memory: Memory::load().await?,
            settings: Settings::load().await?,
            outbox: Outbox::open().await?,
            host: Host::new(signals.clone()),
            sensors: Sensors::default(),
            surface: Surface::default(),
            recent: Vec::new(),
            stop_requesters: Vec::new(),
            awaited_download: None,
            downloads_running: 0,
            wants_refresh: false,
            is_ticking: false,
            signals,
        };
        if let Some(recorder) = &mut worker.memory.recorder {
            recorder.worker_restarted();
            worker.signals.after(RECONCILE_AFTER_MS, Signal::Reconcile { restarted: now() });
        }
        let restored = async {
            worker.commit().await?;
            worker.outbox.close_abandoned(worker.memory.recorder.as_ref().map(|r| r.session_id())).await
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
                if let Err(error) = self.handle(signal).await {
                    self.surface.problem = Some(error.message);
                }
            }
            if let Err(error) = self.conclude_round().await {
                self.surface.problem = Some(error.message);
            }
            self.show();
            let is_waiting = self.memory.recorder.as_ref().is_some_and(|recorder| recorder.is_waiting());
            if (is_waiting || self.awaited_download.is_some()) && !std::mem::replace(&mut self.is_ticking, true) {
                self.signals.after(TICK_MS, Signal::Tick);
            }
        }
    }

    async fn handle(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Tick => self.is_ticking = false,
            Signal::Heartbeat => {
                self.signals.after(HEARTBEAT_MS, Signal::Heartbeat);
                if self.memory.recorder.is_some() {
                    chrome::run("runtime.getPlatformInfo", ()).await?;
                }
            }
            Signal::Browser(event) => self.browser_event(event).await?,
            Signal::Reconcile { restarted } => self.reconcile(restarted).await?,
            Signal::Sensor(event) => self.sensor_event(event).await,
            Signal::Host(event) => self.host_event(event).await?,
            Signal::Popup(event) => self.popup_event(event).await?,
            Signal::Shortcut if self.memory.recorder.is_some() => self.stop(Requester::Person)?,
            Signal::Shortcut => self.start(String::new()).await?,
            Signal::Screen { is_locked } => match &mut self.memory.recorder {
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
        let mut stopped = None;
        if let Some(recorder) = &mut self.memory.recorder {
            recorder.tick(now());
            self.sensors.deliver(recorder.take_orders());
            if recorder.is_drained(now()) {
                stopped = self.finish().await;
            }
        }
        let committed = self.commit().await;
        self.send_to_host().await?;
        if let Some(status) = stopped {
            self.answer_stop(status, &committed);
        }
        self.start_awaited_download().await?;
        let is_idle = self.memory.recorder.is_none() && self.awaited_download.is_none() && self.downloads_running == 0;
        if self.wants_refresh && is_idle && !self.surface.is_open() {
            chrome::run("runtime.reload", ()).await?;
        }
        committed
    }

    /// The order matters. A message that is acknowledged is in the recorder's saved state, and an event that has left
    /// the recorder is saved with that state until the outbox has it. So a kill at any point loses and doubles nothing.
    async fn commit(&mut self) -> Result<()> {
        let mut drafts = Vec::new();
        if let Some(recorder) = &mut self.memory.recorder {
            let ready = recorder.take_ready(now());
            drafts = recorder.drafts(now());
            self.memory.add(ready);
        }
        self.memory.save().await?;
        self.sensors.acknowledge();
        self.outbox.add(&self.memory.unwritten, drafts).await?;
        self.memory.unwritten.clear();
        Ok(())
    }
}
