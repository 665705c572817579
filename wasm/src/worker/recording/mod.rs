//! Recording: feeding the recorder, and getting its events safely to the daemon.
//!
//! [`Recording`] holds the components that this takes and sequences the work that spans several of them. It knows
//! nothing of the driver. Start with `lifecycle.rs` for Record, Pause and Stop, and `delivery.rs` for the commit order.
//! `buffering.rs` runs the rolling buffer when nothing else needs the recorder.

mod browser_events;
mod buffer_saving;
mod buffering;
mod delivery;
mod lifecycle;
mod purge;
mod videos;

use tabtrace_schema::{Result, wire::RecordStatus};

use super::{
    debugger::Debugger,
    errors::{callers_are_stopped, run_is_active},
    events::EventSender,
    foreground::Foreground,
    frame_pipeline::FramePipeline,
    host_connection::HostConnection,
    outbox::Outbox,
    pending_replies::PendingReplies,
    sensor_ports::SensorPorts,
    session_storage::SessionState,
    settings::Settings,
    trace_downloads::TraceDownloads,
};
use crate::{clock::Clock, platform::now};

pub use self::{browser_events::StartedDownload, lifecycle::Requester};

/// How often the loop looks at the components that wait for something whose time is not known.
const POLL_MS: i64 = 50;

pub struct Recording {
    pub events: EventSender,
    pub session: SessionState,
    pub settings: Settings,
    pub sensors: SensorPorts,
    pub debugger: Debugger,
    pub frames: FramePipeline,
    pub outbox: Outbox,
    pub buffer: buffering::RollingBuffer,
    pub host: HostConnection,
    pub replies: PendingReplies,
    pub downloads: TraceDownloads,
    /// The latest failure, which the popup shows.
    pub problem: Option<String>,
    stop: lifecycle::StopRequest,
    /// The time at which a round first skipped the write to the outbox.
    debouncing_since: Option<i64>,
    /// The recorder's revision from which the outbox's drafts were made, and whether the recording was still opening.
    drafts_source: Option<(u64, bool)>,
}

impl Recording {
    pub async fn load(build: String, events: EventSender, debugger: Debugger) -> Result<Self> {
        let mut recording = Self {
            session: SessionState::load().await?,
            settings: Settings::load().await?,
            outbox: Outbox::open().await?,
            buffer: buffering::RollingBuffer::open().await,
            sensors: SensorPorts::default(),
            frames: FramePipeline::default(),
            host: HostConnection::new(build, events.clone(), debugger.clients()),
            replies: PendingReplies::default(),
            downloads: TraceDownloads::new(events.clone()),
            problem: None,
            stop: lifecycle::StopRequest::default(),
            debouncing_since: None,
            drafts_source: None,
            debugger,
            events,
        };
        if let Some(recorder) = recording.session.recorder.as_ref() {
            let behind = recorder.reached() - now();
            Clock::with(|clock| clock.catch_up(behind));
            recording.debugger.foreground = Foreground::read().await?;
        }
        Ok(recording)
    }

    pub fn status(&self) -> RecordStatus {
        let recorder = self.session.recorder.as_ref().filter(|recorder| recorder.session_id().is_some());
        recorder.map(|recorder| recorder.status(now())).unwrap_or_default()
    }

    /// True if a recording is running that somebody asked for, as opposed to one that a command began automatically.
    pub fn was_started_on_request(&self) -> bool {
        let recorder = self.session.recorder.as_ref();
        recorder.is_some_and(|recorder| recorder.session_id().is_some() && !recorder.is_automatic())
    }

    /// Fails while a run has the profile to itself.
    pub fn check_no_run(&self) -> Result<()> {
        if self.session.driving.run.is_some() { Err(run_is_active()) } else { Ok(()) }
    }

    /// Fails from when the user presses Stop until they allow callers again.
    pub fn check_callers_allowed(&self) -> Result<()> {
        if self.settings.are_callers_stopped { Err(callers_are_stopped()) } else { Ok(()) }
    }

    /// The time at which the next round is due, if some component waits for time to pass.
    pub fn next_tick(&self) -> Option<i64> {
        let is_polling = self.session.videos.is_stopping()
            || self.frames.is_busy()
            || self.debugger.is_busy()
            || self.replies.have_timeouts()
            || self.downloads.is_waiting()
            || !self.buffer.saves.is_empty()
            || self.debouncing_since.is_some();
        let poll = now() + POLL_MS;
        let for_recorder = self.session.recorder.as_ref().and_then(|recorder| recorder.next_tick(poll));
        let for_buffer = self.next_buffer_tick();
        [is_polling.then_some(poll), for_recorder, for_buffer, self.session.save_by].into_iter().flatten().min()
    }

    pub fn note_failure(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.problem = Some(error.message);
        }
    }

    pub fn connect_to_host(&mut self) {
        let session_id = self.session.session_id().map(str::to_owned);
        self.host.connect(self.settings.profile.clone(), session_id, self.session.driving.run.is_some());
    }
}
