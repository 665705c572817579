//! Sends each run to the OpenTelemetry endpoint in `config.toml`, once it has ended and its late secrets are purged.
//!
//! Recording only adds an id to the `queue`. One task beside it does every `post`, so no endpoint can delay a recording.

mod post;
mod queue;

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde_json::Value;
use tabtrace_schema::wire::WorkerRequest;
use tokio::{
    sync::Notify,
    task::{JoinHandle, block_in_place},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

pub use self::queue::Queue;
use self::{
    post::{Failure, Outcome},
    queue::now,
};
use super::{Daemon, Link};
use crate::base::{config::Config, home::Home};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(600);
/// How long a daemon that is ending goes on sending.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Sender {
    home: Home,
    queue: Mutex<Queue>,
    added: Notify,
    ending: CancellationToken,
}

impl Sender {
    pub fn new(home: &Home) -> Self {
        let queue = Mutex::new(Queue::load(home));
        Self { home: home.clone(), queue, added: Notify::new(), ending: CancellationToken::new() }
    }

    /// Queues a recording whose browser was lost. Like [`queue_ended`], it goes before the end is stored.
    pub fn queue_interrupted(&self, session_id: &str) {
        self.add(session_id, false, false);
    }

    /// Gives the `task` of [`run`] a moment for what still waits. The rest is left for the next daemon.
    pub async fn drain(&self, mut task: JoinHandle<()>) {
        self.ending.cancel();
        if timeout(DRAIN_TIMEOUT, &mut task).await.is_err() {
            task.abort();
            task.await.ok();
        }
        let waiting = self.change(|queue| queue.waiting.len());
        if waiting > 0 {
            tracing::warn!(waiting, "recordings are left for the next daemon to send to the OTLP endpoint");
        }
    }

    /// Returns false if there is no endpoint. Settings that cannot be read may have one, so they count as one.
    fn add(&self, session_id: &str, is_purged: bool, is_held: bool) -> bool {
        if Config::load(&self.home).is_ok_and(|config| config.otlp.url().is_none()) {
            return false;
        }
        self.change(|queue| queue.add(session_id, is_purged, is_held, now()));
        self.added.notify_one();
        true
    }

    fn change<T>(&self, change: impl FnOnce(&mut Queue) -> T) -> T {
        block_in_place(|| {
            let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
            let before = queue.clone();
            let result = change(&mut queue);
            // Saving would bring back a home that has been removed.
            if *queue != before
                && self.home.path().exists()
                && let Err(error) = queue.save(&self.home)
            {
                tracing::warn!(%error, "cannot save the list of recordings for the OTLP endpoint");
            }
            result
        })
    }
}

/// Queues a recording whose end has come over `link`. Call it under the store's lock and before the end is stored, so
/// that a crash between the two loses nothing.
///
/// A worker that is connected sends its purges before the end. One that delivers a backlog sends them after it. So
/// unless the end was asked for over this link, the recording is held until the worker has sent all that it has.
pub fn queue_ended(daemon: &Arc<Daemon>, link: &Arc<Link>, session_id: &str) {
    let is_purged = {
        let mut state = link.state();
        state.concluded.remove(session_id) && state.ever_refused.is_empty()
    };
    if !daemon.otlp.add(session_id, is_purged, !is_purged) || is_purged {
        return;
    }
    let (daemon, link, session_id) = (daemon.clone(), link.clone(), session_id.to_owned());
    tokio::spawn(async move {
        let is_flushed = link.call::<Value>(WorkerRequest::Flush).await.is_ok();
        let is_purged = is_flushed && !link.state().ever_refused.contains(&session_id);
        daemon.otlp.change(|queue| queue.release(&session_id, is_purged));
        daemon.otlp.added.notify_one();
    });
}

/// Sends what is queued, until the daemon ends.
pub async fn run(daemon: Arc<Daemon>) {
    let sender = &daemon.otlp;
    let mut pause = FIRST_PAUSE;
    loop {
        let is_ending = sender.ending.is_cancelled();
        let (next, is_empty) = sender.change(|queue| (queue.next(), queue.waiting.is_empty()));
        let Some(waiting) = next else {
            if is_ending && is_empty {
                return;
            }
            tokio::select! { () = sender.added.notified() => {}, () = sender.ending.cancelled(), if !is_ending => {} }
            continue;
        };
        match post::send(&daemon, &waiting).await {
            Ok(outcome) => {
                sender.change(|queue| queue.remove(&waiting));
                if matches!(outcome, Outcome::Sent) {
                    tracing::info!(session = waiting.session_id, "sent a recording to the OTLP endpoint");
                    pause = FIRST_PAUSE;
                }
            }
            Err(Failure::Permanent { cause }) => sender.change(|queue| queue.abandon(&waiting, cause, now())),
            Err(Failure::Temporary { cause, retry_after }) => {
                sender.change(|queue| {
                    if queue.failure.as_ref() != Some(&cause) {
                        tracing::warn!(session = waiting.session_id, cause, "cannot send to the OTLP endpoint yet");
                    }
                    queue.postpone(&waiting, cause, now());
                });
                if is_ending {
                    return;
                }
                let wait = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER).max(pause);
                tokio::select! { () = sleep(wait) => {}, () = sender.ending.cancelled() => {} }
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        }
    }
}
