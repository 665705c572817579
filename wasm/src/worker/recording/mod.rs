//! Recording: feeding the recorder, and getting its events safely to the daemon.
//!
//! [`Recording`] holds the components that this takes and sequences the work that spans several of them. It knows
//! nothing of the driver. Start with `lifecycle.rs` for Record, Pause and Stop, and `delivery.rs` for the commit order.
//! `buffering.rs` runs the rolling buffer when nothing else needs the main recorder, and `runs.rs` gives each run its own.

mod browser_events;
mod buffer_saving;
mod buffering;
mod delivery;
mod lifecycle;
mod pop_ups;
mod purge;
mod runs;
mod videos;

use std::collections::VecDeque;

use tabtrace_schema::{Result, wire::RecordStatus};

use super::{
    debugger::Debugger, errors::callers_are_stopped, events::EventSender, foreground::Foreground,
    host_connection::HostConnection, outbox::Outbox, pending_replies::PendingReplies, sensor_ports::SensorPorts,
    session_storage::SessionState, settings::Settings, trace_downloads::TraceDownloads,
};
use crate::{clock::Clock, driver::Owner, platform::now};

pub use self::{browser_events::StartedDownload, lifecycle::Requester};

/// How often the loop looks at the components that wait for something whose time is not known.
const POLL_MS: i64 = 50;
/// The same while a run stands still until its requests are flushed or its recording has ended.
const URGENT_POLL_MS: i64 = 10;

pub struct Recording {
    pub events: EventSender,
    pub session: SessionState,
    pub settings: Settings,
    pub sensors: SensorPorts,
    pub debugger: Debugger,
    pub outbox: Outbox,
    pub buffer: buffering::RollingBuffer,
    pub host: HostConnection,
    pub replies: PendingReplies,
    pub downloads: TraceDownloads,
    /// The latest failure, which the popup shows.
    pub problem: Option<String>,
    /// The time at which a round first skipped the write to the outbox.
    debouncing_since: Option<i64>,
    next_run_expected_until: Option<i64>,
    pop_ups: pop_ups::PopUps,
    /// Whose video frames the daemon has yet to take, oldest first.
    frames_in_flight: VecDeque<Owner>,
}

impl Recording {
    pub async fn load(build: String, events: EventSender, debugger: Debugger) -> Result<Self> {
        let mut recording = Self {
            session: SessionState::load().await?,
            settings: Settings::load().await?,
            outbox: Outbox::open().await?,
            buffer: buffering::RollingBuffer::open().await,
            sensors: SensorPorts::default(),
            host: HostConnection::new(build, events.clone(), debugger.clients()),
            replies: PendingReplies::default(),
            downloads: TraceDownloads::new(events.clone()),
            problem: None,
            debouncing_since: None,
            next_run_expected_until: None,
            pop_ups: pop_ups::PopUps::default(),
            frames_in_flight: VecDeque::new(),
            debugger,
            events,
        };
        if let Some(reached) = recording.session.recorders().map(|recorder| recorder.reached()).max() {
            let behind = reached - now();
            Clock::with(|clock| clock.catch_up(behind));
            recording.debugger.foreground = Foreground::read().await?;
        }
        Ok(recording)
    }

    /// The status of the main recording, or without one, of the latest run's.
    pub fn status(&self) -> RecordStatus {
        let main = self.session.main.recorder.as_ref().filter(|recorder| recorder.session_id().is_some());
        let recorder = main.or_else(|| self.session.runs.last()?.recorder.as_ref());
        recorder.map(|recorder| recorder.status(now())).unwrap_or_default()
    }

    /// True if a recording is running that somebody asked for, as opposed to one that a command began automatically.
    pub fn was_started_on_request(&self) -> bool {
        let recorder = self.session.main.recorder.as_ref();
        recorder.is_some_and(|recorder| recorder.session_id().is_some() && !recorder.is_automatic())
    }

    /// Fails from when the user presses Stop until they allow callers again.
    pub fn check_callers_allowed(&self) -> Result<()> {
        if self.settings.are_callers_stopped { Err(callers_are_stopped()) } else { Ok(()) }
    }

    /// The time at which the next round is due, if some component waits for time to pass.
    pub fn next_tick(&self) -> Option<i64> {
        let is_polling = self.session.partitions().any(|it| it.videos.is_stopping() || it.frames.is_busy())
            || self.debugger.is_busy()
            || self.replies.have_timeouts()
            || self.downloads.is_waiting()
            || !self.buffer.saves.is_empty()
            || self.debouncing_since.is_some();
        let poll = now() + if self.replies.hold_up_a_run() { URGENT_POLL_MS } else { POLL_MS };
        let for_recorder = self.session.recorders().filter_map(|recorder| recorder.next_tick(poll)).min();
        let for_buffer = self.next_buffer_tick();
        let for_series = self.next_run_expected_until;
        [is_polling.then_some(poll), for_recorder, for_buffer, for_series, self.session.save_by]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn note_failure(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.problem = Some(error.message);
        }
    }

    pub fn connect_to_host(&mut self) {
        let session_id = self.session.main.session_id().map(str::to_owned);
        let runs = self.session.runs.iter().filter_map(|run| run.session_id()).map(String::from).collect();
        self.host.connect(self.settings.profile.clone(), session_id, runs);
    }
}
