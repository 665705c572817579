//! The daemon's handle to one connected worker, called a *link*. It sends calls to the worker and matches the replies
//! to them. `worker` handles the incoming messages.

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
        cdp_clients::CdpClients,
        ipc::{RelayInfo, ToRelay, Writer},
    },
    store::database::RecordingBrowser,
};

const SEND_TIMEOUT: Duration = Duration::from_secs(10);
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Link {
    pub hello: Hello,
    pub relay: RelayInfo,
    pub grant_questions: watch::Sender<Vec<GrantQuestion>>,
    /// Held from setting [`State::stream_url`] until the recording that it is for has begun.
    pub turn_to_begin: tokio::sync::Mutex<()>,
    /// Becomes `None` after a failed write, because that write may have sent half a frame.
    writer: tokio::sync::Mutex<Option<Writer>>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// The recordings that were running when this worker connected, or have begun since.
    pub recordings: HashSet<String>,
    /// For each recording, the batch that could not be stored and that the worker has yet to resend.
    pub refused_batches: HashMap<String, RefusedBatch>,
    /// The recordings of which a batch or a purge could not be stored at some time.
    pub(super) ever_refused: HashSet<String>,
    /// The recordings that the daemon has told this worker to end with a verdict, until their ends arrive.
    pub(super) concluded: HashSet<String>,
    /// `TABTRACE_STREAM_URL` of the command that is starting a recording.
    pub stream_url: Option<String>,
    /// For each named page that has been driven, the id of its recording and its tab number in that recording.
    pub pages: HashMap<String, (String, u32)>,
    pub clients: CdpClients,
    /// The last recording to which a caller added a check with `record check`.
    pub checked: Option<String>,
    calls: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Value>>>,
    /// The calls from the worker that the daemon is still answering.
    pub(super) incoming: HashMap<u64, CancellationToken>,
}

/// A call that has been sent to the worker. Dropping this value before the reply arrives cancels the call in the
/// worker.
pub struct PendingCall {
    link: Arc<Link>,
    id: u64,
    reply: oneshot::Receiver<Result<Value>>,
}

pub struct RefusedBatch {
    /// The lowest `seq` that the worker gave the batch's events.
    pub from: u64,
    pub error: Error,
}

impl Link {
    pub(super) fn new(hello: Hello, relay: RelayInfo, writer: Writer) -> Self {
        let state = State { recordings: hello.recordings().cloned().collect(), ..State::default() };
        Self {
            hello,
            relay,
            grant_questions: watch::Sender::default(),
            turn_to_begin: tokio::sync::Mutex::default(),
            writer: Some(writer).into(),
            state: state.into(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_recording(&self, session_id: &str) -> bool {
        self.state().recordings.contains(session_id)
    }

    pub(super) fn recording_browser(&self) -> RecordingBrowser<'_> {
        RecordingBrowser { profile: &self.hello.profile, browser_pid: self.relay.browser_pid }
    }

    /// Whether Tabtrace launched this browser, or the user has declared a remote one to be nobody's own. Only a launched
    /// browser has its user data folder in its environment.
    pub fn is_launched(&self) -> bool {
        self.relay.user_data_dir.is_some() || self.relay.remote.as_ref().is_some_and(|remote| remote.is_dedicated)
    }

    pub async fn call<T: DeserializeOwned>(&self, request: WorkerRequest) -> Result<T> {
        self.call_within(Duration::ZERO, request).await
    }

    /// Like [`Self::call`], but extends the timeout by `wait`, for a request that may itself wait that long.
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

    /// Calls the relay itself. `request` is given the call's id.
    pub(super) async fn call_relay(&self, wait: Duration, request: impl FnOnce(u64) -> ToRelay) -> Result<String> {
        // The worker's replies come the same way, so the id is one that it cannot guess.
        let id = getrandom::u64().context(ErrorCode::Internal, "cannot make an id")?;
        let (sender, mut reply) = oneshot::channel();
        self.state().waiting.insert(id, sender);
        let answered = async {
            self.write(&json!(request(id)).to_string()).await?;
            read_reply(wait, &mut reply).await
        };
        let path = answered.await;
        self.state().waiting.remove(&id);
        path
    }

    /// Starts a call that is cancelled in the worker if the caller stops waiting for it.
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
        match message {
            ToWorker::Refused { session_id, .. } => drop(self.state().ever_refused.insert(session_id.clone())),
            ToWorker::Call { request: WorkerRequest::Conclude { session_id, .. }, .. } => {
                self.state().concluded.insert(session_id.clone());
            }
            _ => {}
        }
        self.write(&body).await
    }

    async fn write(&self, body: &str) -> Result<()> {
        let mut slot = self.writer.lock().await;
        let mut writer = slot.take().ok_or_else(disconnected)?;
        let sent = timeout(SEND_TIMEOUT, writer.frame(body.as_bytes())).await.map_err(io::Error::from).flatten();
        sent.map_err(|_| disconnected())?;
        *slot = Some(writer);
        Ok(())
    }

    /// A link stays among the connected ones for a moment after a write to it has failed.
    pub async fn is_broken(&self) -> bool {
        self.writer.lock().await.is_none()
    }

    pub(super) fn resolve_call(&self, id: u64, result: Result<Value>) {
        if let Some(caller) = self.state().waiting.remove(&id) {
            caller.send(result).ok();
        }
    }

    /// Fails all pending calls, and all later ones.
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

    /// Waits for the reply. `wait` extends the timeout, for a request that may itself wait that long.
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
    let reply = timeout(wait + REPLY_TIMEOUT, reply).await.map_err(|_| Error::new(ErrorCode::Timeout, late))?;
    serde_json::from_value(reply.map_err(|_| disconnected())??)
        .context(ErrorCode::VersionMismatch, "the extension is another release; run `tabtrace install`")
}

fn disconnected() -> Error {
    Error::new(ErrorCode::NoBrowser, "the browser disconnected before it had answered; check `tabtrace record status`")
}
