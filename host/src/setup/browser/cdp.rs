//! A minimal DevTools protocol (CDP) client. It uses `--remote-debugging-pipe`, so unlike with a port, no other program
//! can connect to the browser.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    process::Command,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{broadcast, oneshot};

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
struct Waiting(Arc<Mutex<Option<HashMap<u64, Call>>>>);

impl Waiting {
    fn lock(&self) -> MutexGuard<'_, Option<HashMap<u64, Call>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A connection to a browser. The browser exits when the last clone is dropped.
#[derive(Clone)]
pub struct Cdp {
    outgoing: mpsc::Sender<Vec<u8>>,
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
        let (outgoing, queue) = mpsc::channel::<Vec<u8>>();
        let events = broadcast::Sender::new(4096);
        let waiting = Waiting(Arc::new(Mutex::new(Some(HashMap::new()))));
        let cdp = Self { outgoing, events: events.clone(), waiting: waiting.clone(), last_id: Arc::default() };
        thread::spawn(move || queue.iter().try_for_each(|message| writer.write_all(&message)));
        thread::spawn(move || dispatch(reader, &waiting, &events));
        Ok(cdp)
    }

    /// Calls a method of the browser itself.
    pub async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.call_in(None, method, params).await
    }

    pub async fn call_in(&self, session: Option<&str>, method: &str, params: Value) -> Result<Value> {
        let failed = |cause: &str| Error::new(ErrorCode::BrowserFailed, format!("{method} failed: {cause}"));
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let mut message = json!({ "id": id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        let (reply, answer) = oneshot::channel();
        let call = Call { session: session.map(str::to_owned), reply };
        self.waiting.lock().as_mut().ok_or_else(|| failed("the browser has exited"))?.insert(id, call);
        self.outgoing.send(format!("{message}\0").into_bytes()).map_err(|_| failed("the browser has exited"))?;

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

fn dispatch(reader: impl Read, waiting: &Waiting, events: &broadcast::Sender<CdpEvent>) {
    for bytes in BufReader::new(reader).split(0).map_while(io::Result::ok) {
        let Ok(mut message) = serde_json::from_slice::<Value>(&bytes) else { continue };
        let mut guard = waiting.lock();
        let Some(calls) = guard.as_mut() else { return };
        if let Some(call) = message["id"].as_u64().and_then(|id| calls.remove(&id)) {
            call.reply.send(message).ok();
        } else if let Some(method) = message["method"].as_str().map(str::to_owned) {
            // A target that closes never answers its pending calls, so fail them.
            if method == "Target.detachedFromTarget" {
                calls.retain(|_, call| call.session.as_deref() != message["params"]["sessionId"].as_str());
            }
            let session = message["sessionId"].as_str().map(str::to_owned);
            events.send(CdpEvent { session, method, params: message["params"].take() }).ok();
        }
    }
    *waiting.lock() = None;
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
