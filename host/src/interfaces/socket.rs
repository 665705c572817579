//! Serves one client's connection to the daemon's socket: runs its command, and sends back the streamed data and the
//! result.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    sync::mpsc,
    time::{Instant, interval_at, timeout},
};

use crate::{
    commands::{self, Command, Shutdown},
    daemon::{
        Daemon, GREETING_TIMEOUT,
        ipc::{Connection, Request, Response},
    },
    runs::{
        call::{Call, Interface},
        lifecycle::Runs,
    },
};

const HEARTBEAT: Duration = Duration::from_secs(5);

pub async fn serve(
    daemon: Arc<Daemon>,
    runs: Arc<Runs>,
    connection: Connection,
    stream_url: Option<String>,
) -> io::Result<()> {
    let Connection { mut reader, mut writer } = connection;
    let request: Request = timeout(GREETING_TIMEOUT, reader.message()).await??;
    let interface = if request.mcp { Interface::Mcp } else { Interface::Cli };
    let stops_daemon = request.command == Shutdown::SPEC.name && interface == Interface::Cli;
    let (sink, data) = mpsc::channel(1);
    let (notifier, mut notices) = mpsc::unbounded_channel();
    let call = Call {
        stream_url,
        notices: request.takes_notices.then_some(notifier),
        shell: request.shell.filter(|_| !request.mcp),
        ..Call::new(daemon.clone(), runs, interface, sink)
    };
    let running = commands::start_named(request.command, request.input, call);
    let answered = async {
        // Move the receiver into this block. Dropping it tells the command that its caller has disconnected.
        let mut data = data;
        let mut heartbeat = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        loop {
            tokio::select! {
                _ = heartbeat.tick() => writer.message(&Response::Working).await?,
                () = reader.closed() => return Ok(()),
                Some(text) = notices.recv() => writer.message(&Response::Notice(text)).await?,
                piece = data.recv() => {
                    let Some(piece) = piece else { break };
                    writer.message(&Response::Data).await?;
                    writer.frame(&piece).await?;
                }
            }
        }
        writer.message(&Response::Done(running.await)).await
    };
    let answered = answered.await;
    if stops_daemon {
        daemon.shut_down().await;
        reader.closed().await;
    }
    answered
}
