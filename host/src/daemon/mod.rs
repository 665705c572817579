//! The daemon: the one background process per home, which owns the store and is connected to every browser profile.
//! This file has its main loop.
//!
//! - Browsers connect through `relay`. `worker` handles their messages, `link` sends them calls, and `profiles` lists
//!   them. `cdp_clients` passes their messages on to CDP clients. `remote_link` has what differs for a remote browser.
//! - Other processes connect with `client`. `ipc` has the socket protocol, and `http` has the HTTP server.
//! - `activity` buffers recent events, and `stream` posts them to the user's URL. `otlp` sends runs to the user's
//!   OpenTelemetry endpoint.
//! - `video` runs the videos in progress, and `storage_warnings` reports media that could not be stored.
//! - `interrupted` ends the recordings whose browser was lost, and `purge` removes secrets that were recognised late.
//!
//! The daemon knows nothing about commands or runs. It passes those requests to the [`Handlers`] that it is started
//! with.

pub mod activity;
pub(crate) mod cdp_clients;
pub mod client;
mod handlers;
pub mod http;
mod interrupted;
pub mod ipc;
mod link;
pub mod otlp;
mod profiles;
mod purge;
pub mod relay;
mod remote_link;
mod storage_warnings;
mod stream;
pub mod video;
mod worker;

use std::{
    fs::{File, TryLockError},
    io,
    sync::Arc,
    time::Duration,
};

use interprocess::local_socket::tokio::{Listener, prelude::*};
use tabtrace_schema::{
    Actor,
    drive::{CallerPolicy, UrlPolicy},
};
use tokio::{
    sync::{Mutex, Notify, watch},
    task::JoinSet,
    time::{Instant, interval, sleep, timeout},
};

pub use self::{handlers::Handlers, link::Link, remote_link::BrowserClock};
use self::{interrupted::Watchdog, profiles::Profiles, storage_warnings::StorageWarnings, stream::Streams};
use crate::{
    base::{
        VERSION,
        config::policy::Policy,
        error::{Context, ErrorCode, Result},
        home::{Home, private_file},
    },
    daemon::{
        activity::Activity,
        ipc::{Admission, Connection, Greeting, Release, socket},
        video::Videos,
    },
    store::{database::SharedStore, media::Budget},
};

pub const LOG_FILE: &str = "daemon.log";
const LOCK_FILE: &str = "daemon.lock";

/// How long the daemon stays idle before it exits. This is longer than a recording waits for its browser, so no
/// recording is left open.
const IDLE_EXIT: Duration = Duration::from_secs(5 * 60);
pub const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_millis(250);

pub struct Daemon {
    pub home: Home,
    pub store: SharedStore,
    pub profiles: Profiles,
    pub videos: Videos,
    pub budget: Budget,
    pub storage_warnings: StorageWarnings,
    pub activity: Activity,
    pub http: http::Server,
    handlers: Arc<dyn Handlers>,
    streams: Streams,
    otlp: otlp::Sender,
    /// Notified whenever a profile connects or disconnects, or events are stored.
    changes: watch::Sender<()>,
    started: Instant,
    stop: Notify,
    refreshing: Mutex<()>,
}

impl Daemon {
    /// Subscribes to changes. Call this before reading the state, so that no change is missed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Returns the policy that is sent with every action, for the worker to enforce.
    pub fn caller_policy(&self, policy: &Policy, link: &Link) -> CallerPolicy {
        CallerPolicy {
            actor: Actor::Client,
            needs_grants: !link.is_launched(),
            urls: self.url_policy(policy, link),
            response_bodies: self.activity.captures_bodies(),
            run: None,
        }
    }

    /// In a remote browser, a `file:` address would name a file of the other machine.
    pub fn url_policy(&self, policy: &Policy, link: &Link) -> UrlPolicy {
        let urls = policy.urls(self.http.port());
        UrlPolicy { allows_files: urls.allows_files && !link.is_remote(), ..urls }
    }

    /// Tells every worker that the daemon is shutting down, and makes [`run`] return.
    pub async fn shut_down(&self) {
        self.profiles.dismiss().await;
        self.stop.notify_one();
    }

    fn notify_changed(&self) {
        self.changes.send_replace(());
    }
}

/// Serves until it is stopped or idle. Returns at once if the home has a daemon already.
pub async fn run(home: Home, handlers: Arc<dyn Handlers>) -> Result<()> {
    #[cfg(unix)]
    {
        // This fails only for a process group leader, which is the case when the user runs the daemon in the
        // foreground.
        rustix::process::setsid().ok();
        // This makes the socket private from the moment it is created, whatever the home's permissions are.
        rustix::process::umask(rustix::fs::Mode::RWXG | rustix::fs::Mode::RWXO);
    }
    let Some(lock) = lock(&home)? else { return Ok(()) };
    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    let listener =
        socket::listen(&home).context(ErrorCode::Io, format!("cannot listen in {}", home.path().display()))?;
    tracing::info!(version = Release::current().build, pid = std::process::id(), "started");
    let daemon = Arc::new(Daemon {
        store: SharedStore::new(&home),
        budget: Budget::new(&home),
        otlp: otlp::Sender::new(&home),
        home,
        videos: Videos::default(),
        storage_warnings: StorageWarnings::default(),
        handlers,
        profiles: Profiles::default(),
        activity: Activity::default(),
        http: http::Server::default(),
        streams: Streams::default(),
        changes: watch::Sender::new(()),
        started: Instant::now(),
        stop: Notify::new(),
        refreshing: Mutex::new(()),
    });

    // Check before serving, so that the first caller already sees which recordings ended while no daemon was running.
    let mut watchdog = Watchdog::default();
    watchdog.check(&daemon).await;
    daemon.videos.recover(&daemon);
    if let Err(error) = http::listen(&daemon) {
        tracing::warn!(%error, "not serving REST");
    }
    let watching = tokio::spawn(watchdog.run(daemon.clone()));
    let sending = tokio::spawn(otlp::run(daemon.clone()));
    let mut connections = JoinSet::new();
    let reason = accept(&daemon, &lock, listener, &mut connections).await;

    watching.abort();
    daemon.http.close().await;
    // If the home was removed and created again, the socket in it belongs to another daemon.
    if !was_removed(&lock) {
        socket::remove(&daemon.home);
    }
    daemon.videos.shut_down().await;
    tokio::join!(daemon.streams.drain(), daemon.otlp.drain(sending));
    daemon.store.close().await;
    tracing::info!(reason, "ended");
    // Leave the connections open until the process exits. That is how a caller learns that the daemon has ended.
    connections.detach_all();
    Ok(())
}

fn lock(home: &Home) -> Result<Option<File>> {
    let path = home.path().join(LOCK_FILE);
    let what = format!("cannot lock {}", path.display());
    let file = private_file().open(&path).context(ErrorCode::Io, &what)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        locked => locked.map(|()| Some(file)).context(ErrorCode::Io, what),
    }
}

#[cfg(unix)]
fn was_removed(lock: &File) -> bool {
    lock.metadata().is_ok_and(|lock| std::os::unix::fs::MetadataExt::nlink(&lock) == 0)
}

/// The home is the daemon's working folder, which Windows does not allow to be removed.
#[cfg(windows)]
fn was_removed(_lock: &File) -> bool {
    false
}

/// Accepts connections until the daemon should exit, and returns the reason for exiting.
async fn accept(
    daemon: &Arc<Daemon>,
    lock: &File,
    listener: Listener,
    connections: &mut JoinSet<io::Result<()>>,
) -> &'static str {
    let mut busy_at = Instant::now();
    let mut ticks = interval(TICK);
    loop {
        tokio::select! {
            () = daemon.stop.notified() => return "told to stop",
            Some(_) = connections.join_next() => busy_at = Instant::now(),
            accepted = listener.accept() => match accepted {
                Ok(stream) => drop(connections.spawn(serve(daemon.clone(), stream.into()))),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(TICK).await;
                }
            },
            _ = ticks.tick() => {
                if daemon.http.was_used() {
                    busy_at = Instant::now();
                }
                if connections.is_empty() && busy_at.elapsed() > IDLE_EXIT {
                    return "idle";
                }
                if was_removed(lock) {
                    return "its home was removed";
                }
            }
        }
    }
}

async fn serve(daemon: Arc<Daemon>, mut connection: Connection) -> io::Result<()> {
    let greeting: Greeting = timeout(GREETING_TIMEOUT, connection.reader.message()).await??;
    let stepping_down = greeting.release.supersedes(Release::current());
    connection.writer.message(&Admission { stepping_down }).await?;
    if stepping_down {
        tracing::info!(from = VERSION, to = greeting.release.build, "making way for a newer release");
        daemon.stop.notify_one();
        connection.reader.closed().await;
        return Ok(());
    }
    match greeting.relay {
        Some(relay) => worker::serve(&daemon, connection, relay, greeting.stream_url).await,
        None => daemon.handlers.serve_client(daemon.clone(), connection, greeting.stream_url).await,
    }
}
