//! The relay: the native messaging host that a browser starts for each profile. It forwards messages between the worker
//! and the daemon, and stores nothing.

use std::{env, io, process, thread, time::Duration};

use native_messaging::host::{MAX_FROM_BROWSER, NmError, decode_message_opt, send_frame};
use serde_json::json;
use tabtrace_schema::wire::{MAX_BYTES_TO_WORKER, ToWorker};
use tokio::{sync::mpsc, task::block_in_place, time::sleep};

use crate::{
    base::{error::Result, home::Home},
    daemon::{
        client,
        ipc::{Connection, Reader, RelayInfo, Writer, socket},
    },
};

/// The prefix of the first argument when a browser runs the binary.
pub const ORIGIN: &str = "chrome-extension://";
/// Tells the relay, through the browser's environment, which user data folder the browser was launched with.
pub const USER_DATA_DIR_VARIABLE: &str = "TABTRACE_USER_DATA_DIR";

const LOOK_FOR_DAEMON: Duration = Duration::from_millis(40);

/// Returns when either side has disconnected. The worker then reconnects, and the next relay starts a daemon if
/// necessary.
pub async fn run() -> Result<()> {
    let home = Home::from_env()?;
    let info = RelayInfo {
        pid: process::id(),
        browser_pid: parent_pid(),
        user_data_dir: env::var(USER_DATA_DIR_VARIABLE).ok(),
        remote: None,
    };
    let Connection { reader, writer } = client::connect(&home, Some(info)).await?;
    // Each direction has its own task, so that a full pipe in one direction cannot block the other.
    tokio::select! {
        _ = tokio::spawn(to_daemon(writer)) => {}
        _ = tokio::spawn(to_browser(reader, home)) => {}
    }
    Ok(())
}

async fn to_daemon(mut daemon: Writer) {
    let (sender, mut messages) = mpsc::channel(8);
    thread::spawn(move || read_browser(&sender));
    while let Some(message) = messages.recv().await {
        // Ignore errors here. `to_browser` notices when the daemon has gone, and decides whether the relay exits.
        daemon.frame(message.as_bytes()).await.ok();
    }
}

fn read_browser(messages: &mpsc::Sender<String>) -> Option<()> {
    loop {
        match decode_message_opt(&mut io::stdin().lock(), MAX_FROM_BROWSER) {
            Err(NmError::IncomingNotUtf8(_)) => {}
            message => messages.blocking_send(message.ok()??).ok()?,
        }
    }
}

async fn to_browser(mut daemon: Reader, home: Home) {
    let bye = json!(ToWorker::Bye).to_string();
    let mut dismissed = false;
    while let Ok(body) = daemon.frame().await {
        dismissed |= body == bye.as_bytes();
        if body.len() <= MAX_BYTES_TO_WORKER {
            let frame = [&(body.len() as u32).to_ne_bytes(), body.as_slice()].concat();
            if block_in_place(|| send_frame(&mut io::stdout().lock(), &frame)).is_err() {
                return;
            }
        }
    }
    // After `tabtrace shutdown`, stay until another daemon is running. Exiting at once would make the worker reconnect,
    // which would start a new daemon.
    while dismissed && socket::connect(&home).await.is_err() {
        sleep(LOOK_FOR_DAEMON).await;
    }
}

#[cfg(unix)]
fn parent_pid() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

/// On Windows the parent process is `cmd.exe`, whose pid does not tell whether the browser is running.
#[cfg(windows)]
fn parent_pid() -> Option<u32> {
    None
}
