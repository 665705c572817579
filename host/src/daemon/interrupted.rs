//! Ends the recordings whose browser has closed or has been disconnected for too long.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tabtrace_schema::EndReason;
use tokio::time::{Instant, sleep};

use super::{Daemon, TICK};
use crate::store::database::{Store, StoreResult};

/// How long a browser that is still running may stay disconnected.
const RECONNECT_GRACE: Duration = Duration::from_secs(90);
/// How long to wait for a profile to deliver a recording's end, if the profile has reconnected but is no longer making
/// that recording.
const DELIVERY_GRACE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Watchdog {
    /// For each unfinished recording that no connected worker is making, when that was first noticed.
    orphaned: HashMap<String, Instant>,
}

impl Watchdog {
    pub async fn run(mut self, daemon: Arc<Daemon>) {
        loop {
            sleep(TICK).await;
            if !self.check(&daemon).await {
                sleep(DELIVERY_GRACE).await;
            }
        }
    }

    /// Returns false if the store failed. The error itself reaches the user through their commands and the popup.
    pub async fn check(&mut self, daemon: &Daemon) -> bool {
        daemon.store.with(|store| self.close_orphans(daemon, store)).await.is_ok()
    }

    fn close_orphans(&mut self, daemon: &Daemon, store: &mut Store) -> StoreResult<()> {
        let mut orphans = store.running()?;
        orphans.retain(|recording| !daemon.profiles.is_recording(&recording.session_id));
        self.orphaned.retain(|id, _| orphans.iter().any(|orphan| orphan.session_id == *id));
        for orphan in orphans {
            let waited = self.orphaned.entry(orphan.session_id.clone()).or_insert_with(Instant::now).elapsed();
            if let Some(reason) = daemon.interruption_reason(&orphan.profile, orphan.browser_pid, waited) {
                daemon.otlp.queue_interrupted(&orphan.session_id);
                let lines = store.interrupt(&orphan.session_id, reason.clone())?;
                tracing::info!(
                    session = orphan.session_id,
                    reason = reason.to_string(),
                    "closed an interrupted recording"
                );
                daemon.activity.add(&orphan.profile, &orphan.session_id, &lines);
                daemon.streams.post(&daemon.home, None, &orphan.session_id, lines, true);
                daemon.notify_changed();
            }
        }
        Ok(())
    }
}

impl Daemon {
    /// Decides whether to give up on a recording or a video that has had no worker for `waited`. Returns the reason if
    /// so.
    pub fn interruption_reason(&self, profile: &str, browser_pid: Option<u32>, waited: Duration) -> Option<EndReason> {
        interruption_reason(browser_pid.is_some_and(has_exited), self.profiles.is_connected(profile), waited)
    }
}

fn interruption_reason(browser_gone: bool, profile_is_back: bool, waited: Duration) -> Option<EndReason> {
    if browser_gone {
        return Some(EndReason::BrowserClosed);
    }
    (waited >= if profile_is_back { DELIVERY_GRACE } else { RECONNECT_GRACE }).then_some(EndReason::ConnectionLost)
}

#[cfg(unix)]
fn has_exited(pid: u32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    // A zombie process still accepts signals, so the check below would miss it. On Linux, `/proc` shows the state.
    let zombie = std::fs::read_to_string(format!("/proc/{pid}/stat"))
        .is_ok_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, fields)| fields.starts_with('Z')));
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    zombie || pid.is_some_and(|pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

/// On Windows, relays do not report the browser's pid.
#[cfg(windows)]
fn has_exited(_pid: u32) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_live_browser_is_waited_for_and_a_dead_one_is_not() {
        let seconds = Duration::from_secs;
        assert_eq!(interruption_reason(true, false, seconds(0)), Some(EndReason::BrowserClosed));
        assert_eq!(interruption_reason(false, false, seconds(89)), None);
        assert_eq!(interruption_reason(false, false, seconds(90)), Some(EndReason::ConnectionLost));
        assert_eq!(interruption_reason(false, true, seconds(9)), None);
        assert_eq!(interruption_reason(false, true, seconds(10)), Some(EndReason::ConnectionLost));
    }
}
