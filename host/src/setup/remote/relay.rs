//! The relay of a remote browser. Like the one that a browser starts on this machine, it stores nothing, and each port
//! to the worker has one connection to the daemon. Unlike that one, it outlives both, and connects them again.
//!
//! The worker keeps what the daemon has not acknowledged and sends it again, so a lost connection loses no event.

use std::{process, time::Duration};

use serde_json::json;
use tabtrace_schema::wire::{Hello, ToDaemon, ToWorker};
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, interval, sleep, timeout_at},
};
use tokio_util::sync::CancellationToken;

use super::{
    Address,
    devtools::DevTools,
    grid::GridFiles,
    handshake::{AcceptedPort, Handshake},
    worker_port::WorkerPort,
};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        home::Home,
    },
    daemon::{
        client,
        ipc::{Connection, RelayInfo, RemoteBrowser, ToRelay},
    },
};

/// A second relay waits this long to learn that the first is alive.
const SIGN_OF_LIFE_INTERVAL: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(500);

pub struct RemoteRelay<'a> {
    pub home: &'a Home,
    pub address: &'a Address,
    /// The extension's folder on the browser's machine.
    pub extension_path: Option<&'a str>,
    pub is_dedicated: bool,
    /// Set for a session on a Grid, which ends with this process.
    pub grid_files: Option<GridFiles>,
    /// How long a browser may be out of reach before it counts as lost.
    pub reconnect_within: Duration,
}

pub enum RelayNews {
    /// The worker has accepted a port, for the first time or after an interruption.
    Connected(Hello),
    /// The connection to the browser has dropped, and the relay is trying to get it back.
    Interrupted,
}

enum PortEnd {
    Closed,
    /// The daemon was shut down, or the relay was told to leave.
    Final,
}

/// What lasts from one connection to the next.
struct History {
    relay_id: u64,
    profile: Option<String>,
    is_connected: bool,
}

impl RemoteRelay<'_> {
    /// Returns when `leave` is cancelled or the daemon is shut down, and fails when the browser is lost. `admit` can
    /// refuse the browser's profile, before the daemon first hears of it.
    pub async fn run(
        &self,
        leave: &CancellationToken,
        admit: impl AsyncFn(&str) -> Result<()>,
        tell: impl Fn(RelayNews),
    ) -> Result<()> {
        let mut history = History { relay_id: fastrand::u64(..), profile: None, is_connected: false };
        let Some(mut devtools) = leave.run_until_cancelled(DevTools::open(self.address)).await.transpose()? else {
            return Ok(());
        };
        let mut deadline = Instant::now();
        loop {
            match self.serve(&mut devtools, &mut history, leave, &admit, &tell).await {
                Err(_) if history.profile.is_some() && !devtools.cdp.is_open() => {}
                ended => return ended,
            }
            if std::mem::take(&mut history.is_connected) {
                tell(RelayNews::Interrupted);
                deadline = Instant::now() + self.reconnect_within;
            }
            match leave.run_until_cancelled(self.reconnect(deadline)).await {
                Some(opened) => devtools = opened?,
                None => return Ok(()),
            }
        }
    }

    async fn reconnect(&self, deadline: Instant) -> Result<DevTools> {
        while Instant::now() < deadline {
            sleep(RETRY).await;
            if let Ok(Ok(devtools)) = timeout_at(deadline, DevTools::open(self.address)).await {
                return Ok(devtools);
            }
        }
        let (address, seconds) = (self.address, self.reconnect_within.as_secs());
        let message =
            format!("the connection to the browser at {address} was lost, and did not come back within {seconds} s");
        Err(Error::new(ErrorCode::NoBrowser, message))
    }

    /// Serves one port after another, for as long as this connection to the browser lasts.
    async fn serve(
        &self,
        devtools: &mut DevTools,
        history: &mut History,
        leave: &CancellationToken,
        admit: &impl AsyncFn(&str) -> Result<()>,
        tell: &impl Fn(RelayNews),
    ) -> Result<()> {
        let Self { home, address, extension_path, .. } = *self;
        let handshake = Handshake { home, address, extension_path, relay_id: history.relay_id };
        while let Some(accepted) = leave.run_until_cancelled(handshake.open_port(devtools)).await {
            let AcceptedPort { mut port, hello, clock_offset_ms } = accepted?;
            let end = async {
                if history.profile.is_none() {
                    admit(&hello.profile).await?;
                }
                // A hosted service may start a new browser for each connection, which has none of the pages or logins.
                if *history.profile.get_or_insert_with(|| hello.profile.clone()) != hello.profile {
                    let message = format!("the browser at {address} has ended, and another one answers there now");
                    return Err(Error::new(ErrorCode::NoBrowser, message));
                }
                let mut daemon = client::connect(home, Some(self.info(clock_offset_ms))).await?;
                daemon.writer.message(&ToDaemon::Hello(hello.clone())).await.ok();
                if !std::mem::replace(&mut history.is_connected, true) {
                    tell(RelayNews::Connected(hello));
                }
                Ok(leave.run_until_cancelled(self.forward(&mut port, devtools, daemon)).await.unwrap_or(PortEnd::Final))
            };
            let end = end.await;
            // The worker closes a port itself when the same relay offers the next one.
            if !matches!(end, Ok(PortEnd::Closed)) {
                port.close(devtools).await;
                return end.map(drop);
            }
        }
        Ok(())
    }

    fn info(&self, clock_offset_ms: i64) -> RelayInfo {
        let (host, is_on_grid) = (self.address.to_string(), self.grid_files.is_some());
        RelayInfo {
            pid: process::id(),
            // The daemon ends a recording as soon as this process is gone, and does not wait for the browser to return.
            browser_pid: is_on_grid.then(process::id),
            user_data_dir: None,
            remote: Some(RemoteBrowser { host, is_dedicated: self.is_dedicated, is_on_grid, clock_offset_ms }),
        }
    }

    async fn forward(&self, port: &mut WorkerPort, devtools: &mut DevTools, daemon: Connection) -> PortEnd {
        let (Connection { mut reader, mut writer }, send) = (daemon, port.sender());
        let (own_replies, mut replies) = mpsc::unbounded_channel();
        let to_daemon = async {
            loop {
                let message = tokio::select! {
                    message = port.receive(devtools) => message,
                    reply = replies.recv() => reply,
                };
                let Some(message) = message else { return PortEnd::Closed };
                // Ignore errors here. The other direction notices when the daemon has gone, and reads why.
                writer.frame(message.as_bytes()).await.ok();
            }
        };
        let to_worker = async {
            let (bye, mut transfers) = (json!(ToWorker::Bye).to_string(), JoinSet::new());
            while let Ok(Ok(message)) = reader.frame().await.map(String::from_utf8) {
                while transfers.try_join_next().is_some() {}
                match (serde_json::from_str::<ToRelay>(&message), self.grid_files.clone()) {
                    (Ok(call), Some(files)) => {
                        let replies = own_replies.clone();
                        transfers.spawn(async move { replies.send(json!(transfer(call, &files).await).to_string()) });
                    }
                    _ if message == bye => return PortEnd::Final,
                    _ => send(&message),
                }
            }
            PortEnd::Closed
        };
        let signs_of_life = async {
            let mut ticks = interval(SIGN_OF_LIFE_INTERVAL);
            loop {
                ticks.tick().await;
                send("");
            }
        };
        tokio::select! {
            end = to_daemon => end,
            end = to_worker => end,
            end = signs_of_life => end,
        }
    }
}

async fn transfer(call: ToRelay, files: &GridFiles) -> ToDaemon {
    let (id, path) = match call {
        ToRelay::SendFile { id, path } => (id, files.send(path.as_ref()).await),
        ToRelay::FetchDownload { id, path } => (id, files.fetch(&path).await.map(|path| path.display().to_string())),
    };
    ToDaemon::Reply { id, result: path.map(Into::into) }
}
