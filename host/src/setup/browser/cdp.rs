//! A minimal DevTools protocol (CDP) client. For a browser that Tabtrace starts, it uses `--remote-debugging-pipe`, so
//! unlike with a port, no other program can connect. `cdp_socket` carries it to a browser on another machine.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Write},
    iter,
    process::Command,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{broadcast, mpsc, oneshot};

use crate::base::error::{Context, Error, ErrorCode, Result};

const CALL_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct CdpEvent {
    pub session: Option<String>,
    pub method: String,
    pub params: Value,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetInfo {
    pub target_id: String,
    /// `page`, `iframe`, `service_worker`, and so on.
    #[serde(rename = "type")]
    pub kind: String,
    pub url: String,
}

struct Call {
    session: Option<String>,
    reply: oneshot::Sender<Value>,
}

/// The calls that are waiting for a reply, or `None` once the browser has exited.
#[derive(Clone)]
pub(super) struct Waiting(Arc<Mutex<Option<HashMap<u64, Call>>>>);

impl Waiting {
    fn lock(&self) -> MutexGuard<'_, Option<HashMap<u64, Call>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands a reply to its caller, or returns the event that the message is.
    pub(super) fn dispatch(&self, bytes: &[u8]) -> Option<CdpEvent> {
        let mut message = serde_json::from_slice::<Value>(bytes).ok()?;
        let mut guard = self.lock();
        let calls = guard.as_mut()?;
        if let Some(call) = message["id"].as_u64().and_then(|id| calls.remove(&id)) {
            call.reply.send(message).ok();
            return None;
        }
        let method = message["method"].as_str()?.to_owned();
        let session = message["sessionId"].as_str().map(str::to_owned);
        // A target that closes never answers its pending calls, so fail them.
        if method == "Target.detachedFromTarget" {
            calls.retain(|_, call| call.session.as_deref() != message["params"]["sessionId"].as_str());
        }
        Some(CdpEvent { session, method, params: message["params"].take() })
    }

    /// Fails the calls that are waiting, and all later ones.
    pub(super) fn close(&self) {
        *self.lock() = None;
    }
}

/// A connection to a browser. Over a pipe, the browser exits when the last clone is dropped.
#[derive(Clone)]
pub struct Cdp {
    outgoing: mpsc::UnboundedSender<String>,
    events: broadcast::Sender<CdpEvent>,
    waiting: Waiting,
    last_id: Arc<AtomicU64>,
}

impl Cdp {
    /// Sets up a connection to the browser that `command` will start. Drop `command` after spawning it, because it
    /// holds the browser's ends of the pipes, which would hide the browser's exit.
    pub fn attach(command: &mut Command) -> Result<Self> {
        command.arg("--remote-debugging-pipe");
        let (reader, mut writer) = open_pipes(command).context(ErrorCode::Io, "cannot open a pipe to the browser")?;
        let (cdp, mut queue, waiting) = Self::unconnected();
        let events = cdp.events.clone();
        thread::spawn(move || {
            iter::from_fn(|| queue.blocking_recv())
                .try_for_each(|message| writer.write_all((message + "\0").as_bytes()))
        });
        thread::spawn(move || {
            let messages = BufReader::new(reader).split(0).map_while(io::Result::ok);
            messages.filter_map(|bytes| waiting.dispatch(&bytes)).for_each(|event| drop(events.send(event)));
            waiting.close();
        });
        Ok(cdp)
    }

    /// Also returns what a transport needs: the messages to send, and where to hand in those that it receives.
    pub(super) fn unconnected() -> (Self, mpsc::UnboundedReceiver<String>, Waiting) {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let waiting = Waiting(Arc::new(Mutex::new(Some(HashMap::new()))));
        let events = broadcast::Sender::new(4096);
        (Self { outgoing, events, waiting: waiting.clone(), last_id: Arc::default() }, queue, waiting)
    }

    /// Calls a method of the browser itself.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.call_in(None, method, params).await
    }

    pub async fn call_in(&self, session: Option<&str>, method: &str, params: Value) -> Result<Value> {
        let failed = |cause: &str| Error::new(ErrorCode::BrowserFailed, format!("{method} failed: {cause}"));
        let (id, message) = self.message(session, method, params);
        let (reply, answer) = oneshot::channel();
        let call = Call { session: session.map(str::to_owned), reply };
        self.waiting.lock().as_mut().ok_or_else(|| failed("the browser has exited"))?.insert(id, call);
        self.outgoing.send(message).map_err(|_| failed("the browser has exited"))?;

        let Ok(answer) = tokio::time::timeout(CALL_TIMEOUT, answer).await else {
            self.waiting.lock().as_mut().map(|calls| calls.remove(&id));
            let message = format!("the browser did not answer {method} within {} s", CALL_TIMEOUT.as_secs());
            return Err(Error::new(ErrorCode::Timeout, message));
        };
        let mut answer = answer.map_err(|_| failed("the page or the browser has closed"))?;
        match answer["error"]["message"].as_str() {
            Some(cause) => Err(failed(cause)),
            None => Ok(answer["result"].take()),
        }
    }

    /// Calls a method without waiting for its reply. The browser gets the calls in the order in which they are made.
    pub fn send_in(&self, session: Option<&str>, method: &str, params: Value) {
        self.outgoing.send(self.message(session, method, params).1).ok();
    }

    fn message(&self, session: Option<&str>, method: &str, params: Value) -> (u64, String) {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let mut message = json!({ "id": id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        (id, message.to_string())
    }

    /// Subscribes to the future events of all sessions.
    pub fn events(&self) -> broadcast::Receiver<CdpEvent> {
        self.events.subscribe()
    }

    pub fn is_open(&self) -> bool {
        self.waiting.lock().is_some()
    }

    pub async fn targets(&self) -> Result<Vec<TargetInfo>> {
        let mut reply = self.call("Target.getTargets", json!({})).await?;
        serde_json::from_value(reply["targetInfos"].take()).context(ErrorCode::BrowserFailed, "unreadable list of tabs")
    }
}

/// On Unix, the browser reads from file descriptor 3 and writes to 4.
#[cfg(unix)]
fn open_pipes(command: &mut Command) -> io::Result<(io::PipeReader, io::PipeWriter)> {
    use command_fds::{CommandFdExt, FdMapping};

    let (its_reader, our_writer) = io::pipe()?;
    let (our_reader, its_writer) = io::pipe()?;
    let mappings = vec![
        FdMapping { parent_fd: its_reader.into(), child_fd: 3 },
        FdMapping { parent_fd: its_writer.into(), child_fd: 4 },
    ];
    command.fd_mappings(mappings).map_err(io::Error::other)?;
    Ok((our_reader, our_writer))
}

/// On Windows, the browser inherits the handles, and a flag tells it their numbers. They stay open until this process
/// ends.
#[cfg(windows)]
fn open_pipes(
    command: &mut Command,
) -> io::Result<(interprocess::unnamed_pipe::Recver, interprocess::unnamed_pipe::Sender)> {
    use std::os::windows::io::{IntoRawHandle, OwnedHandle};

    let (our_writer, its_reader) = interprocess::unnamed_pipe::pipe()?;
    let (its_writer, our_reader) = interprocess::unnamed_pipe::pipe()?;
    let [read, write] =
        [OwnedHandle::from(its_reader), OwnedHandle::from(its_writer)].map(|end| end.into_raw_handle() as usize);
    command.arg(format!("--remote-debugging-io-pipes={read},{write}"));
    Ok((our_reader, our_writer))
}
