//! Recovering from the worker's own crashes. `extension/worker.js` notices a crash and starts a new WASM instance.

use serde::Deserialize;
use tabtrace_schema::{EndReason, payload::Gap};

use super::{driver::Driver, recording::Recording, sensor_ports};
use crate::platform::{now, platform, sleep};

/// Crashes within this time of the latest one count as one streak.
const STREAK_MS: f64 = 60_000.0;
/// After this many crashes, the likely cause is the recording's state, or a message that a sensor keeps sending again.
const MAX_CRASHES_IN_A_RECORDING: usize = 3;
const BACKOFF_STEP_MS: i64 = 2000;

#[derive(Deserialize)]
pub struct Crash {
    /// The time of the crash, from `performance.now()`.
    pub at: f64,
    pub cause: String,
}

/// The crashes that led to this start of the worker, oldest first.
pub struct CrashStreak(Vec<Crash>);

impl CrashStreak {
    pub fn of(mut crashes: Vec<Crash>) -> Self {
        let latest = crashes.last().map_or(0.0, |crash| crash.at);
        crashes.retain(|crash| latest - crash.at < STREAK_MS);
        Self(crashes)
    }

    /// Keeps a worker that crashes at every start from using a whole core.
    pub async fn back_off(&self) {
        let excess = self.0.len().saturating_sub(MAX_CRASHES_IN_A_RECORDING);
        if excess > 0 {
            sleep(excess as i64 * BACKOFF_STEP_MS).await;
        }
    }

    /// Reports the latest crash in the popup, the trace and the daemon's log. Ends a recording that keeps crashing.
    pub async fn recover(self, recording: &mut Recording, driver: &mut Driver) {
        let Some(Crash { cause, .. }) = self.0.last() else { return };
        recording.host.unreported_crash = Some(cause.clone());
        let is_hopeless = self.0.len() >= MAX_CRASHES_IN_A_RECORDING && recording.session.has_recorder();
        let outcome =
            if is_hopeless { "again and again, and has ended the recording" } else { "and has started again" };
        let detail = format!("Tabtrace's extension crashed {outcome}. Please report this: {cause}.");
        recording.problem = Some(detail.clone());
        if is_hopeless {
            return discard_recorders(recording, driver).await;
        }
        for recorder in recording.session.partitions_mut().filter_map(|partition| partition.recorder.as_mut()) {
            recorder.record_host_gap(Gap { cause: "worker_crashed".into(), detail: detail.clone(), lost: None }, now());
        }
    }
}

/// Runs none of the recorders' logic, which may be what crashes. The outbox then closes the traces as interrupted.
async fn discard_recorders(recording: &mut Recording, driver: &mut Driver) {
    let session = &mut recording.session;
    *session.kept_secrets = session.with_secrets_of_runs(session.known_secrets().clone());
    let owners = session.owners();
    (session.main, session.runs) = Default::default();
    for owner in owners {
        driver.forget_run(recording, owner).await;
    }
    driver.end_driving(recording, EndReason::WorkerCrashed);
    platform().unregister_sensor().await.ok();
    sensor_ports::unregister_for_buffer().await;
}
