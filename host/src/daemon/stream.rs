//! Posts stored events to the user's `stream_url`. If the receiver is slow or absent, events are dropped from the
//! stream, and recording is never delayed.

use std::{
    collections::HashMap,
    mem,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use reqwest::header::CONTENT_TYPE;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
    task::JoinSet,
    time::timeout,
};
use url::Url;

use crate::base::{
    config::{self, Config},
    home::Home,
};

/// The size limit of each recording's queue of events to post.
const QUEUE_BYTES: usize = 16 << 20;
const POST_TIMEOUT: Duration = Duration::from_secs(5);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Streams(Mutex<State>);

#[derive(Default)]
struct State {
    /// The queue of each recording, by its id. The setting is read once per recording, and `None` means that it has no
    /// URL.
    queues: HashMap<String, Option<Queue>>,
    posters: JoinSet<()>,
}

struct Queue {
    lines: mpsc::UnboundedSender<(String, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
}

impl Streams {
    /// Queues lines for posting. `variable` is the value of `TABTRACE_STREAM_URL` where the recording was started, if
    /// any.
    pub fn post(&self, home: &Home, variable: Option<String>, session_id: &str, lines: Vec<String>, ended: bool) {
        let State { queues, posters } = &mut *self.state();
        while posters.try_join_next().is_some() {}
        if !lines.is_empty() {
            let queue = queues.entry(session_id.to_owned()).or_insert_with(|| {
                let target = Config::stream_target(home, variable.or_else(config::stream_variable).as_deref());
                let url = target.inspect_err(|_| tracing::warn!("not streaming: the settings are invalid")).ok()??;
                let (lines, waiting) = mpsc::unbounded_channel();
                posters.spawn(post_all(url, waiting));
                Some(Queue { lines, room: Arc::new(Semaphore::new(QUEUE_BYTES)) })
            });
            if let Some(queue) = queue {
                lines.into_iter().for_each(|line| queue.offer(line));
            }
        }
        if ended {
            queues.remove(session_id);
        }
    }

    /// Waits briefly for the queued events to be posted.
    pub async fn drain(&self) {
        let State { queues, mut posters } = mem::take(&mut *self.state());
        drop(queues);
        timeout(DRAIN_TIMEOUT, async { while posters.join_next().await.is_some() {} }).await.ok();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Queue {
    /// Drops the line if the queue is full.
    fn offer(&self, line: String) {
        if let Ok(room) = self.room.clone().try_acquire_many_owned(line.len().try_into().unwrap_or(u32::MAX)) {
            self.lines.send((line, room)).ok();
        }
    }
}

async fn post_all(url: Url, mut lines: mpsc::UnboundedReceiver<(String, OwnedSemaphorePermit)>) {
    // Use no proxy, redirect or DNS lookup, since any of them could send an event to another machine.
    let loopback = [SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), SocketAddr::from((Ipv6Addr::LOCALHOST, 0))];
    let client = crate::base::http_client::loopback_client().resolve_to_addrs("localhost", &loopback);
    let Ok(client) = client.timeout(POST_TIMEOUT).build() else { return };
    let mut failed_before = false;
    while let Some((line, _room)) = lines.recv().await {
        let response = client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(line).send().await;
        if let Err(error) = response.and_then(|response| response.error_for_status())
            && !mem::replace(&mut failed_before, true)
        {
            tracing::warn!(error = %error.without_url(), "stream_url did not take an event");
        }
    }
}
