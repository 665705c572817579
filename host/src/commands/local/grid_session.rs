//! The background process (`tabtrace keep-session`) that owns one session on a Selenium Grid, and is its relay.
//!
//! It reads a [`Grid`] as a line of JSON from its standard input, so that no key is in its arguments. It prints a line
//! with the profile's id or an error, and later one for each problem. When its input ends, it closes the session. That
//! also happens if the series is killed, and if the Grid grants the session only after the series has gone.

use std::{
    io::{self, Write},
    pin::pin,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::json;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::connect::{release, require_unused, wait_until_listed};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::Home,
        output,
        signals::interrupted,
    },
    commands::{StateLoad, client, read_state},
    runs::series::{Grid, KEEPER_COMMAND, KeeperReport},
    setup::{
        remote::{
            RelayNews, RemoteRelay,
            grid::{GridFiles, GridSession},
        },
        this_binary,
    },
};

/// A row waits this long for a node that is probably gone.
const RECONNECT_WITHIN: Duration = Duration::from_secs(5);

fn report(report: &KeeperReport) {
    // The series may have gone, and the session still has to be closed.
    output::print(false, &(), &output::escape_json_controls(&json!(report).to_string())).ok();
}

pub async fn keep(home: &Home) -> Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).context(ErrorCode::Io, "cannot read standard input")?;
    let grid: Grid = serde_json::from_str(&line)
        .map_err(|_| Error::new(ErrorCode::InvalidInput, format!("`{KEEPER_COMMAND}` is for --grid to start")))?;
    if let Some(session) = &grid.unclosed_session {
        return GridSession::close_when_reachable(&grid.address, session).await;
    }
    let unwanted = CancellationToken::new();
    let (at_end_of_input, at_signal) = (unwanted.clone().drop_guard(), unwanted.clone().drop_guard());
    thread::spawn(move || drop((io::copy(&mut io::stdin(), &mut io::sink()), at_end_of_input)));
    tokio::spawn(async move { drop((interrupted().await, at_signal)) });

    let fail = |error| report(&KeeperReport::Failed(error));
    let requesting = async {
        // A login that cannot be read is reported before it takes a place in the queue.
        grid.state.as_deref().map(read_state).transpose()?;
        GridSession::request(&grid.address, &grid.capabilities).await
    };
    match requesting.await {
        Ok(session) => {
            report(&KeeperReport::Granted);
            let served = serve(home, &grid, &session, &unwanted).await.map_err(fail);
            match session.close().await {
                Err(error) if GridSession::may_be_open_after(&error) => {
                    let successor = leave_to_successor(Grid { unclosed_session: Some(session.path().into()), ..grid });
                    let next = if successor.is_ok() { "That is tried again for 2 minutes" } else { "It stays open" };
                    fail(Error::new(error.code, format!("{error}. {next}")));
                }
                // A node that has been lost cannot close its session either, which needs no second report.
                Err(error) if served.is_ok() => fail(error),
                _ => {}
            }
        }
        Err(error) => fail(error),
    }
    Ok(())
}

/// The daemon ends the session's recordings only when this process has gone, so another one goes on trying.
fn leave_to_successor(grid: Grid) -> Result<()> {
    let mut command = Command::new(this_binary()?);
    command.arg(KEEPER_COMMAND).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let (line, what) = (grid.to_json()?, "cannot start a process");
    let input = command.spawn().context(ErrorCode::Io, what)?.stdin;
    input.map_or(Ok(()), |mut input| writeln!(input, "{line}")).context(ErrorCode::Io, what)
}

async fn serve(home: &Home, grid: &Grid, session: &GridSession, unwanted: &CancellationToken) -> Result<()> {
    let (address, files) = (session.devtools_address()?, session.files(&grid.downloads));
    let Some(folder) = unwanted.run_until_cancelled(files.send_extension()).await.transpose()? else { return Ok(()) };
    let relay = RemoteRelay {
        home,
        address: &address,
        extension_path: Some(&folder),
        is_dedicated: true,
        grid_files: Some(files.clone()),
        reconnect_within: RECONNECT_WITHIN,
    };
    let (leave, (sender, news)) = (CancellationToken::new(), mpsc::unbounded_channel());
    let mut relaying =
        pin!(relay.run(&leave, async |id| require_unused(home, id).await, |item| drop(sender.send(item))));
    tokio::select! {
        ended = &mut relaying => {
            ended?;
            files.fetch_remaining().await
        },
        outcome = attend(home, grid, &files, news, unwanted) => {
            leave.cancel();
            outcome.and(relaying.await)
        }
    }
}

/// Makes the profile ready, and winds it up once it is no longer wanted.
async fn attend(
    home: &Home,
    grid: &Grid,
    files: &GridFiles,
    mut news: mpsc::UnboundedReceiver<RelayNews>,
    unwanted: &CancellationToken,
) -> Result<()> {
    let preparing = async {
        let Some(RelayNews::Connected(hello)) = news.recv().await else { return std::future::pending().await };
        wait_until_listed(home, &hello.profile).await?;
        if let Some(file) = &grid.state {
            let load = StateLoad { file: None, state: read_state(file)?, profile: Some(hello.profile.clone()) };
            let not_loaded = |error| Error { message: format!("{} was not loaded: {error}", file.display()), ..error };
            client::call(home, load).await.map_err(not_loaded)?;
        }
        Ok::<_, Error>(hello.profile)
    };
    let Some(profile) = unwanted.run_until_cancelled(preparing).await.transpose()? else { return Ok(()) };
    report(&KeeperReport::Ready { profile: profile.clone() });
    files.fetch_new_until(unwanted).await;
    release(home, &profile).await;
    files.fetch_remaining().await
}
