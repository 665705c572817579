//! A connected service worker, as the rest of the daemon sees it.

use std::{
    collections::{HashMap, HashSet},
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabtrace_schema::wire::{GrantQuestion, Hello, MAX_BYTES_TO_WORKER, ToWorker, WorkerRequest};
use tokio::{
    sync::{oneshot, watch},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use crate::{
    base::error::{Context, Error, ErrorCode, Result},
    daemon::{
        cdp_clients::Switchboard,
        ipc::{RelayInfo, Writer},
    },
    store::database::Origin,
};

const SEND_DEADLINE: Duration = Duration::from_secs(10);
const REPLY_DEADLINE: Duration = Duration::from_secs(30);

pub struct Link {
    pub hello: Hello,
    pub relay: RelayInfo,
    pub grant_questions: watch::Sender<Vec<GrantQuestion>>,
    /// Gone after a failed write, which may have left half a frame.
    writer: tokio::sync::Mutex<Option<Writer>>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// The recordings that were running when this worker connected, or have begun since.
    pub recordings: HashSet<String>,
    /// For each recording, the batch that was not stored and has yet to come again.
    pub refusals: HashMap<String, Refusal>,
    /// `TABTRACE_STREAM_URL` of the command that is starting a recording.
    pub stream_url: Option<String>,
    /// For each page that has been driven, its recording and its tab there.
    pub pages: HashMap<String, (String, u32)>,
    pub clients: Switchboard,
    /// The last recording to which a harness has added a check.
    pub checked: Option<String>,
    calls: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Value>>>,
    /// The worker's calls that are being answered.
    pub(super) incoming: HashMap<u64, CancellationToken>,
}

/// A call that the worker has been sent. Dropped before its reply, it is cancelled there.
pub struct PendingCall {
    link: Arc<Link>,
    id: u64,
    reply: oneshot::Receiver<Result<Value>>,
}

pub struct Refusal {
    /// The lowest `seq` that the worker gave the batch's events.
    pub from: u64,
    pub error: Error,
}

impl Link {
    pub(super) fn new(hello: Hello, relay: RelayInfo, writer: Writer) -> Self {
        let state = State { recordings: hello.recording.iter().cloned().collect(), ..State::default() };
        Self {
            hello,
            relay,
            grant_questions: watch::Sender::default(),
            writer: Some(writer).into(),
            state: state.into(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_making(&self, session_id: &str) -> bool {
        self.state().recordings.contains(session_id)
    }

    pub(super) fn origin(&self) -> Origin<'_> {
        Origin { profile: &self.hello.profile, browser_pid: self.relay.browser_pid }
    }

    /// Only a browser that Tabtrace started has its folder in its environment.
    pub fn is_launched(&self) -> bool {
        self.relay.user_data_dir.is_some()
    }

    pub async fn call<T: DeserializeOwned>(&self, request: WorkerRequest) -> Result<T> {
        self.call_within(Duration::ZERO, request).await
    }

    /// For a request that may itself wait for as long as `wait`.
    pub async fn call_within<T: DeserializeOwned>(&self, wait: Duration, request: WorkerRequest) -> Result<T> {
        let (id, mut reply) = self.expect_reply();
        let answered = async {
            self.send(&ToWorker::Call { id, request }).await?;
            read_reply(wait, &mut reply).await
        };
        let status = answered.await;
        self.state().waiting.remove(&id);
        status
    }

    /// For a request that must not go on once nobody waits for it.
    pub async fn begin_call(self: &Arc<Self>, request: WorkerRequest) -> Result<PendingCall> {
        let (id, reply) = self.expect_reply();
        let pending = PendingCall { link: self.clone(), id, reply };
        self.send(&ToWorker::Call { id, request }).await.map(|()| pending)
    }

    fn expect_reply(&self) -> (u64, oneshot::Receiver<Result<Value>>) {
        let (sender, reply) = oneshot::channel();
        let state = &mut *self.state();
        state.calls += 1;
        state.waiting.insert(state.calls, sender);
        (state.calls, reply)
    }

    pub async fn send(&self, message: &ToWorker) -> Result<()> {
        let body = json!(message).to_string();
        if body.len() > MAX_BYTES_TO_WORKER {
            return Err(Error::new(ErrorCode::TooLarge, "a message to the browser is limited to 1 MiB; ask for less"));
        }
        let mut slot = self.writer.lock().await;
        let mut writer = slot.take().ok_or_else(disconnected)?;
        let sent = timeout(SEND_DEADLINE, writer.frame(body.as_bytes())).await.map_err(io::Error::from).flatten();
        sent.map_err(|_| disconnected())?;
        *slot = Some(writer);
        Ok(())
    }

    pub(super) async fn is_broken(&self) -> bool {
        self.writer.lock().await.is_none()
    }

    pub(super) fn settle(&self, id: u64, result: Result<Value>) {
        if let Some(caller) = self.state().waiting.remove(&id) {
            caller.send(result).ok();
        }
    }

    /// Fails the calls that still wait, and all later ones.
    pub(super) async fn close(&self) {
        self.writer.lock().await.take();
        self.state().waiting.clear();
        self.state().incoming.values().for_each(CancellationToken::cancel);
        self.state().clients.clear();
    }
}

impl PendingCall {
    pub fn id(&self) -> u64 {
        self.id
    }

    /// For a request that may itself wait for as long as `wait`.
    pub async fn reply<T: DeserializeOwned>(&mut self, wait: Duration) -> Result<T> {
        read_reply(wait, &mut self.reply).await
    }
}

impl Drop for PendingCall {
    fn drop(&mut self) {
        let (link, id) = (self.link.clone(), self.id);
        if self.link.state().waiting.remove(&id).is_some() {
            tokio::spawn(async move { link.send(&ToWorker::Cancel { id }).await });
        }
    }
}

async fn read_reply<T: DeserializeOwned>(wait: Duration, reply: &mut oneshot::Receiver<Result<Value>>) -> Result<T> {
    let late = "the extension did not answer; reload it at chrome://extensions, or run `tabtrace doctor`";
    let reply = timeout(wait + REPLY_DEADLINE, reply).await.map_err(|_| Error::new(ErrorCode::Timeout, late))?;
    serde_json::from_value(reply.map_err(|_| disconnected())??)
        .context(ErrorCode::VersionMismatch, "the extension is another release; run `tabtrace install`")
}

fn disconnected() -> Error {
    Error::new(ErrorCode::NoBrowser, "the browser disconnected before it had answered; check `tabtrace record status`")
}
