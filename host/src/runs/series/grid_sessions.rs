//! Gives each job of a series a session on a Selenium Grid.
//!
//! Each session is owned by a process of its own, its *keeper* (`commands::local::grid_session`), which closes it when
//! the pipe from this process ends. So no way out of this process leaves a session open.

use std::{collections::BTreeMap, pin::pin, process::Stdio, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, Command},
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Grid, ProfileLease, ProfileSource, SharedProfile};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::{HOME_VARIABLE, Home},
        output,
    },
    setup::this_binary,
};

pub const KEEPER_COMMAND: &str = "keep-session";

/// A node can be lost while its session is being set up.
const SETUP_ATTEMPTS: u32 = 3;
const MENTION_QUEUE_AFTER: Duration = Duration::from_secs(10);
/// Closing includes bringing back the last downloads. A keeper that takes longer finishes by itself.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(6 * 60);

/// What a keeper prints, each as a line of JSON.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeeperReport {
    /// The Grid has granted the session, which is now being set up.
    Granted,
    Ready {
        profile: String,
    },
    Failed(Error),
}

type Notify = Arc<dyn Fn(String) + Send + Sync>;

pub struct GridSessions {
    home: Home,
    /// The [`Grid`] as JSON.
    grid: String,
    variables: BTreeMap<String, String>,
    notify: Notify,
}

/// The profiles of a series that runs in the command line's process.
pub fn profile_source(home: &Home, grid: Option<Grid>, profile: Option<String>) -> Result<Box<dyn ProfileSource>> {
    let Some(grid) = grid else { return Ok(Box::new(SharedProfile(profile))) };
    Ok(Box::new(GridSessions::new(home, grid.to_json()?, BTreeMap::new(), |text| output::note(&text))))
}

impl Grid {
    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string(self).context(ErrorCode::InvalidInput, "--state and --downloads")
    }
}

impl GridSessions {
    /// `variables` are added to each keeper's environment, and `notify` tells the user of waits and losses.
    pub fn new(
        home: &Home,
        grid: String,
        variables: BTreeMap<String, String>,
        notify: impl Fn(String) + Send + Sync + 'static,
    ) -> Self {
        Self { home: home.clone(), grid, variables, notify: Arc::new(notify) }
    }

    async fn open(&self, unneeded: &CancellationToken) -> Result<Box<dyn ProfileLease>> {
        let mut attempts_left = SETUP_ATTEMPTS;
        loop {
            let mut keeper = self.start_keeper().await?;
            let error = match unneeded.run_until_cancelled(keeper.wait_until_ready()).await {
                Some(Ok(())) => return Ok(Box::new(keeper)),
                Some(Err(error)) => error,
                None => Error::new(ErrorCode::Stopped, "the series needs no further session"),
            };
            let is_node_lost = matches!(error.code, ErrorCode::NoBrowser | ErrorCode::BrowserFailed);
            let may_repeat = keeper.is_granted && is_node_lost;
            keeper.close().await;
            attempts_left -= 1;
            if !may_repeat || attempts_left == 0 {
                return Err(error);
            }
        }
    }

    async fn start_keeper(&self) -> Result<Keeper> {
        let mut command = Command::new(this_binary()?);
        command.arg(KEEPER_COMMAND).envs(&self.variables).env(HOME_VARIABLE, self.home.path());
        command.current_dir(self.home.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // Ctrl-C is for the series, which first ends its runs and then lets their sessions go.
        #[cfg(unix)]
        command.process_group(0);
        #[cfg(windows)]
        {
            const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
            command.creation_flags(CREATE_NEW_PROCESS_GROUP);
        }
        let what = "cannot start the process that keeps a session";
        let mut child = command.spawn().context(ErrorCode::Io, what)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (mut input, printed) = pipes.ok_or_else(|| Error::new(ErrorCode::Internal, what))?;
        input.write_all(format!("{}\n", self.grid).as_bytes()).await.context(ErrorCode::Io, what)?;
        let (sender, reports) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let mut lines = BufReader::new(printed).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                serde_json::from_str(&line).map(|report| sender.send(report)).ok();
            }
            // The daemon learns of a lost session from the end of its keeper, and could take a zombie for alive.
            child.wait().await.ok();
        });
        Ok(Keeper { input, reports, notify: self.notify.clone(), is_granted: false, profile: None })
    }
}

impl ProfileSource for GridSessions {
    fn acquire<'a>(&'a self, unneeded: &'a CancellationToken) -> BoxFuture<'a, Result<Box<dyn ProfileLease>>> {
        self.open(unneeded).boxed()
    }

    fn replaces_lost_profiles(&self) -> bool {
        true
    }
}

struct Keeper {
    input: ChildStdin,
    reports: mpsc::UnboundedReceiver<KeeperReport>,
    notify: Notify,
    is_granted: bool,
    profile: Option<String>,
}

impl Keeper {
    async fn wait_until_ready(&mut self) -> Result<()> {
        let mut mention = pin!(sleep(MENTION_QUEUE_AFTER).fuse());
        while self.profile.is_none() {
            tokio::select! {
                report = self.reports.recv() => match report {
                    Some(KeeperReport::Granted) => self.is_granted = true,
                    Some(KeeperReport::Ready { profile }) => self.profile = Some(profile),
                    Some(KeeperReport::Failed(error)) => return Err(error),
                    None => return Err(Error::new(ErrorCode::BrowserFailed, "the process that keeps a session has ended")),
                },
                () = &mut mention, if !self.is_granted => (self.notify)("A job is waiting in the Grid's queue.".into()),
            }
        }
        Ok(())
    }

    /// A keeper that is still in the Grid's queue is not waited for. It stays until the Grid answers.
    async fn close(self) {
        let Self { input, mut reports, notify, is_granted, .. } = self;
        drop(input);
        let ending = async {
            while is_granted && let Some(report) = reports.recv().await {
                if let KeeperReport::Failed(error) = report {
                    notify(format!("On the Grid: {error}"));
                }
            }
        };
        timeout(CLOSE_TIMEOUT, ending).await.ok();
    }
}

impl ProfileLease for Keeper {
    fn profile(&self) -> Option<String> {
        self.profile.clone()
    }

    fn release(self: Box<Self>, _: bool) -> BoxFuture<'static, ()> {
        self.close().boxed()
    }
}
