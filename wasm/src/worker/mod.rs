//! The service worker: one loop that handles [`Event`]s in order.
//!
//! The loop works in rounds. A round handles the events that are queued, and then `round.rs` reconciles the browser with
//! the new state and persists that state. The state is split between components:
//!
//! - `recording/` records. It holds the session state, the outbox, the rolling buffer, the debugger, the sensors' ports and
//!   the connection to the host, each of which has a module of its own here. Each run has a recorder of its own; see
//!   `partition.rs`.
//! - `driver/` lets callers drive pages. Each command runs as a task beside the loop.
//! - `ui/` keeps the popup, the side panel and the badge up to date.
//!
//! All I/O goes through `crate::platform`, so `tests/` runs this very loop against a fake browser.

mod buffer;
mod crashes;
mod daemon_requests;
mod debugger;
mod driver;
mod errors;
mod events;
mod foreground;
mod frame_pipeline;
mod host_connection;
mod listener;
mod notifications;
mod outbox;
mod partition;
mod pending_replies;
mod recording;
mod round;
mod sensor_ports;
mod session_storage;
mod settings;
mod state_loan;
mod trace_downloads;
mod tracked;
mod ui;

#[cfg(test)]
mod tests;

use futures_channel::mpsc::UnboundedReceiver;
use futures_util::StreamExt;
use tabtrace_schema::{Result, rolling_buffer::BufferChange, wire::ToWorker};

pub use self::crashes::Crash;
use self::{
    crashes::CrashStreak,
    debugger::{CdpEvents, Debugger},
    driver::Driver,
    events::{Event, EventSender},
    host_connection::HostEvent,
    recording::{Recording, Requester},
    round::Round,
    ui::{ExtensionPages, PopupState},
};
use crate::platform::{now, platform, spawn};

/// Chrome ends a worker that has been idle for 30 seconds.
const HEARTBEAT_MS: i64 = 20_000;
/// By this time, all the events that woke a restarted worker have arrived.
const CATCH_UP_AFTER_MS: i64 = 1000;
const RECONNECT_ALARM_MINUTES: f64 = 0.5;
const MAX_EVENTS_PER_ROUND: usize = 200;

/// The part of the worker that a task can borrow from the loop. See `state_loan.rs`.
pub struct WorkerState {
    recording: Recording,
    driver: Driver,
}

struct Worker {
    state: Box<WorkerState>,
    popup: PopupState,
    pages: ExtensionPages,
    events: EventSender,
    /// The time of the earliest tick that is scheduled.
    next_tick: Option<i64>,
}

/// Adds every listener before returning, as Chrome requires, and starts the loop in the background.
pub fn start(build: String, crashes: Vec<Crash>) {
    let (events, receiver) = EventSender::channel();
    let cdp_events = CdpEvents::default();
    listener::listen(events.clone(), cdp_events.clone());
    spawn(async move {
        let crashes = CrashStreak::of(crashes);
        crashes.back_off().await;
        match Worker::restore(build, events, cdp_events, crashes).await {
            Ok(worker) => worker.run(receiver).await,
            Err(error) => platform().log_error(&format!("Tabtrace cannot start: {error}")),
        }
    });
}

impl Worker {
    /// Continues from the state that the last worker saved, if any.
    async fn restore(build: String, events: EventSender, cdp_events: CdpEvents, crashes: CrashStreak) -> Result<Self> {
        let mut recording = Recording::load(build, events.clone(), Debugger::new(events.clone(), cdp_events)).await?;
        let mut driver = Driver::new(&recording);
        crashes.recover(&mut recording, &mut driver).await;
        for recorder in recording.session.partitions_mut().filter_map(|partition| partition.recorder.as_mut()) {
            recorder.worker_restarted(now());
        }
        if recording.session.has_recorder() {
            events.send_after(CATCH_UP_AFTER_MS, Event::CatchUp { restarted: now() });
        }
        driver.clean_up_after_killed_worker(&mut recording);
        let restored = async {
            recording.commit().await?;
            driver.install_new_tab_rules(&recording).await?;
            recording.outbox.close_abandoned(&recording.session.session_ids()).await?;
            debugger::detach_from_other_tabs(&driver.tabs_to_debug(&recording)).await
        };
        if let Err(error) = restored.await {
            recording.problem = Some(error.message);
        }
        recording.connect_to_host();
        events.send(Event::Heartbeat);
        // Without the alarm, nothing would wake a worker that Chrome ended while idle, and the daemon could not reach it.
        platform().start_alarm(RECONNECT_ALARM_MINUTES).await?;
        Ok(Self {
            state: Box::new(WorkerState { recording, driver }),
            popup: PopupState::default(),
            pages: ExtensionPages::default(),
            events,
            next_tick: None,
        })
    }

    async fn run(mut self, receiver: UnboundedReceiver<Event>) {
        let mut rounds = receiver.ready_chunks(MAX_EVENTS_PER_ROUND);
        while let Some(events) = rounds.next().await {
            let mut paused_tasks = Vec::new();
            for event in events {
                self.state.driver.flush_client_actions(&mut self.state.recording);
                match event {
                    Event::LendState(request) => {
                        let Some((state, task)) = request.lend(self.state).await else { return };
                        self.state = state;
                        paused_tasks.push(task);
                    }
                    event => {
                        let outcome = self.handle(event).await;
                        self.state.recording.note_failure(outcome);
                    }
                }
            }
            let round = Round { resumes_tasks: !paused_tasks.is_empty(), is_popup_open: self.popup.is_open() };
            // The tasks run only when this loop next waits.
            for task in paused_tasks {
                task.resume();
            }
            let WorkerState { recording, driver } = &mut *self.state;
            let outcome = round.finish(recording, driver).await;
            recording.note_failure(outcome);
            self.pages.update(recording);
            self.popup.update(recording, driver, self.pages.has_question());
            if let Some(due) = recording.next_tick().filter(|&due| self.next_tick.is_none_or(|next| due < next)) {
                self.next_tick = Some(due);
                self.events.send_after((due - now()).max(1), Event::Tick { due });
            }
        }
    }

    async fn handle(&mut self, event: Event) -> Result<()> {
        let WorkerState { recording, driver } = &mut *self.state;
        match event {
            // `run` lends the state, because only the state's owner can give it away.
            Event::Reconcile | Event::LendState(_) => {}
            Event::Tick { due } => drop(self.next_tick.take_if(|next| *next == due)),
            Event::Heartbeat => {
                self.events.send_after(HEARTBEAT_MS, Event::Heartbeat);
                if recording.session.has_recorder() {
                    recording.debugger.release_logged_objects();
                    platform().keep_alive().await?;
                }
                recording.refresh_buffer_rules().await?;
            }
            Event::CatchUp { restarted } => recording.catch_up_with_tabs(restarted).await?,
            Event::Browser(event) => {
                driver.handle_browser_event(recording, &event);
                if let Some(download) = recording.handle_browser_event(event).await? {
                    driver.note_download(download);
                }
            }
            Event::Shortcut if recording.was_started_on_request() => {
                driver.stop_recording(recording, Requester::User)?
            }
            Event::Shortcut => recording.start(String::new(), recording.settings.extras, false).await?,
            Event::SaveShortcut => recording.begin_save(String::new(), Requester::User)?,
            Event::WebRequest(tab, request) => recording.handle_web_request(tab, &request),
            Event::ScreenLock { is_locked } => recording.follow_screen_lock(is_locked),
            Event::Sensor(event) => recording.sensors.handle(event, &mut recording.session).await,
            Event::Debugger(event) => recording.debugger.handle(event, &mut recording.session),
            Event::DebuggerCancelled => {
                if debugger::cancel_for_user(&mut recording.session) && recording.session.driving.active().count() > 0 {
                    driver.stop_callers(recording);
                    recording.settings.save().await?;
                }
                // The buffer runs unattended, so it takes Cancel as a lasting choice.
                if recording.session.is_buffering() {
                    recording.change_buffer(BufferChange::Debugger { is_on: false }).await?;
                }
            }
            Event::Host(HostEvent::Message(ToWorker::Call { id, request })) => {
                daemon_requests::serve(id, request, recording, driver, &mut self.pages).await;
            }
            Event::Host(HostEvent::Message(ToWorker::Progress(progress))) => self.pages.show_progress(*progress),
            Event::Host(event) => recording.handle_host_event(event).await?,
            Event::Popup(event) => self.popup.handle(event, recording, driver).await?,
            Event::ExtensionPage(event) => self.pages.handle(event, recording),
            Event::TraceSaved(outcome) => recording.downloads.handle_saved(outcome)?,
            Event::Driver(event) => driver.handle(recording, event),
        }
        Ok(())
    }
}
