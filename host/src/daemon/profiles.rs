//! The browser profiles that are connected, and choosing among them.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use futures_util::future::join_all;
use tabtrace_schema::wire::ToWorker;
use tokio::time::{Instant, timeout_at};

use super::{Daemon, Link};
use crate::base::error::{Error, ErrorCode, Result};

/// How long browsers have to reconnect to a daemon that has just started.
const RECONNECT_WAIT: Duration = Duration::from_secs(6);

/// The links to all connected workers, oldest first. A profile can briefly have two, because its old relay can outlive
/// the start of the new one. Messages from both are handled.
#[derive(Default)]
pub struct Profiles(Mutex<Vec<Arc<Link>>>);

impl Profiles {
    /// Returns the newest link of each profile.
    pub fn connected(&self) -> Vec<Arc<Link>> {
        let mut links: Vec<_> = self.links().iter().rev().cloned().collect();
        links.sort_by(|a, b| a.hello.profile.cmp(&b.hello.profile));
        links.dedup_by(|a, b| a.hello.profile == b.hello.profile);
        links
    }

    pub fn is_connected(&self, profile: &str) -> bool {
        self.links().iter().any(|link| link.hello.profile == profile)
    }

    pub(super) fn is_recording(&self, session_id: &str) -> bool {
        self.links().iter().any(|link| link.is_recording(session_id))
    }

    pub(super) fn add(&self, link: Arc<Link>) {
        let mut links = self.links();
        for recording in link.hello.recordings() {
            for older in links.iter() {
                older.state().recordings.remove(recording);
            }
        }
        links.push(link);
    }

    pub(super) fn remove(&self, link: &Arc<Link>) {
        self.links().retain(|other| !Arc::ptr_eq(other, link));
    }

    pub(super) async fn dismiss(&self) {
        let links = self.links().clone();
        join_all(links.iter().map(|link| link.send(&ToWorker::Bye))).await;
    }

    fn links(&self) -> MutexGuard<'_, Vec<Arc<Link>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn choose(&self, wanted: Option<&str>) -> Result<Arc<Link>> {
        let mut connected = self.connected();
        // A session on a Grid belongs to its series, so no other command gets it by default.
        connected.retain(|link| wanted.is_some() || !link.is_on_grid());
        let exact = connected.iter().find(|link| Some(link.hello.profile.as_str()) == wanted);
        let fitting: Vec<_> =
            connected.iter().filter(|link| link.hello.profile.starts_with(wanted.unwrap_or(""))).collect();
        let names: Vec<_> =
            connected.iter().map(|link| format!("{} ({})", link.hello.profile, link.hello.browser)).collect();
        let choices = format!("choose with --profile: {}", names.join(", "));
        Err(match (exact, fitting.as_slice()) {
            (Some(link), _) | (None, &[link]) => return Ok(link.clone()),
            _ if connected.is_empty() => Error::new(
                ErrorCode::NoBrowser,
                "no browser is connected; open one that has the extension, or run `tabtrace launch`. \
                 If one is open, `tabtrace doctor` finds what is wrong",
            ),
            (None, []) => Error::new(ErrorCode::ProfileNotFound, format!("that profile is not connected; {choices}")),
            _ => Error::new(ErrorCode::ProfileAmbiguous, format!("several profiles are connected; {choices}")),
        })
    }
}

impl Daemon {
    /// Finds the profile with this id or id prefix. Without `wanted`, there must be exactly one connected profile. Just
    /// after the daemon starts, this waits for browsers to reconnect.
    pub async fn profile(&self, wanted: Option<&str>) -> Result<Arc<Link>> {
        let deadline = self.started + RECONNECT_WAIT;
        let mut changes = self.changes();
        while Instant::now() < deadline {
            let settled = match self.profiles.choose(wanted) {
                Err(error) => error.code == ErrorCode::ProfileAmbiguous,
                Ok(_) if wanted.is_some() => true,
                // Do not take the first profile that reconnects for the only one, if another profile has a running
                // recording.
                Ok(_) => {
                    let running = self.store.with(|store| store.running()).await.unwrap_or_default();
                    running.iter().all(|recording| self.profiles.is_connected(&recording.profile))
                }
            };
            if settled {
                break;
            }
            timeout_at(deadline, changes.changed()).await.ok();
        }
        self.profiles.choose(wanted)
    }
}
