//! What the worker does about its own crashes. `worker.js` notices them, and starts a new instance of this module.

use std::panic::PanicHookInfo;

use serde::Deserialize;
use tabtrace_schema::{EndReason, payload::Gap};

use super::{Worker, sensors};
use crate::chrome::{self, Supervisor, now};

/// Crashes this close to the latest count as one streak.
const STREAK_MS: f64 = 60_000.0;
/// After this many, the recording's state or a message that its sensor keeps sending is taken to be the cause.
const MAX_CRASHES_IN_A_RECORDING: usize = 3;
const BACKOFF_STEP_MS: i64 = 2000;

#[derive(Deserialize)]
pub struct Crash {
    /// By `performance.now()`.
    at: f64,
    cause: String,
}

/// The crashes that have led to this start, oldest first.
pub struct Streak(Vec<Crash>);

pub fn report_panics_to(supervisor: Supervisor) {
    chrome::supervise_with(supervisor);
    std::panic::set_hook(Box::new(|panic| chrome::report_crash(&describe(panic))));
}

/// A message that was formatted at run time may quote a page, so only a literal one is given.
fn describe(panic: &PanicHookInfo) -> String {
    let place = panic.location().map_or_else(String::new, |place| {
        // A dependency's path names the folder of whoever built it.
        let parts: Vec<_> = place.file().split(['/', '\\']).collect();
        format!(" at {}:{}", parts[parts.len().saturating_sub(4)..].join("/"), place.line())
    });
    let message = panic.payload().downcast_ref::<&str>().map_or_else(String::new, |message| format!(": {message}"));
    format!("panic{place}{message}")
}

impl Streak {
    pub fn of(mut crashes: Vec<Crash>) -> Self {
        let latest = crashes.last().map_or(0.0, |crash| crash.at);
        crashes.retain(|crash| latest - crash.at < STREAK_MS);
        Self(crashes)
    }

    /// Keeps a worker that crashes whenever it starts from taking a whole core.
    pub async fn back_off(&self) {
        let beyond = self.0.len().saturating_sub(MAX_CRASHES_IN_A_RECORDING);
        if beyond > 0 {
            chrome::sleep(beyond as i64 * BACKOFF_STEP_MS).await;
        }
    }
}

impl Worker {
    /// Tells of the latest crash in the popup and in the trace, and gives up a recording that cannot go on.
    pub(super) async fn recover_from(&mut self, Streak(crashes): Streak) {
        let Some(Crash { cause, .. }) = crashes.last() else { return };
        self.unlogged_crash = Some(cause.clone());
        let is_hopeless = crashes.len() >= MAX_CRASHES_IN_A_RECORDING && self.memory.recorder.is_some();
        let outcome =
            if is_hopeless { "again and again, and has ended the recording" } else { "and has started again" };
        let detail = format!("Tabtrace's extension crashed {outcome}. Please report this: {cause}.");
        self.surface.problem = Some(detail.clone());
        if is_hopeless {
            self.discard_recorder().await;
        } else if let Some(recorder) = &mut self.memory.recorder {
            recorder.host_trouble(Gap { cause: "worker_crashed".into(), detail, lost: None }, now());
        }
    }

    /// Runs none of the recorder's logic, which may be what crashes. The outbox then closes the trace as interrupted.
    async fn discard_recorder(&mut self) {
        let Some(recorder) = self.memory.recorder.take() else { return };
        self.memory.driven_secrets = recorder.into_known();
        self.memory.videos = Default::default();
        self.forget_run();
        self.end_driving(EndReason::WorkerCrashed);
        sensors::unregister().await.ok();
    }
}
