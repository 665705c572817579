//! The context of a running command: the daemon, the caller, and the worker that drives the caller's pages.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tabtrace_schema::{
    drive::{Action, DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS, QUESTION_WAIT_MS},
    run::PERSON_WAIT_MS,
    wire::WorkerRequest,
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::lifecycle::{Run, Runs};
use crate::{
    base::{
        config::Config,
        error::{Context, Error, ErrorCode, Result},
        text::one_line,
    },
    daemon::{Daemon, Link, ipc::Shell},
};

/// Many MCP clients time out after a minute.
const TOOL_ANSWER_WAIT_MS: u32 = 45_000;

/// The interface through which a request came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interface {
    Cli,
    Rest,
    Mcp,
    /// The user, in one of the extension's pages.
    Extension,
    /// The agent or a replay.
    Run,
}

/// The context of one running command.
pub struct Call {
    pub daemon: Arc<Daemon>,
    pub runs: Arc<Runs>,
    pub interface: Interface,
    /// `TABTRACE_STREAM_URL` in the caller's environment.
    pub stream_url: Option<String>,
    pub shell: Option<Shell>,
    /// The run that issued the command, if any.
    pub run: Option<Arc<Run>>,
    pub sink: mpsc::Sender<Vec<u8>>,
    /// Carries messages that the caller should see before the command ends.
    pub notices: Option<mpsc::UnboundedSender<String>>,
    /// Fires when whoever started the command stops waiting for it.
    pub cancellation: CancellationToken,
}

impl Call {
    pub fn new(daemon: Arc<Daemon>, runs: Arc<Runs>, interface: Interface, sink: mpsc::Sender<Vec<u8>>) -> Self {
        let cancellation = CancellationToken::new();
        Self { daemon, runs, interface, stream_url: None, shell: None, run: None, sink, notices: None, cancellation }
    }

    /// Whether a caller from outside the daemon has disconnected.
    pub fn has_left(&self) -> bool {
        matches!(self.interface, Interface::Cli | Interface::Rest | Interface::Mcp) && self.sink.is_closed()
    }

    /// Whether the caller may see everything that happens in a browser. In the user's own browser, only the command
    /// line may.
    pub fn may_see_whole_browser(&self, link: &Link) -> bool {
        self.interface == Interface::Cli || link.is_launched()
    }

    /// Streams bytes to the caller, no faster than it reads them.
    pub async fn send(&self, data: Vec<u8>) -> Result<()> {
        self.sink.send(data).await.context(ErrorCode::Io, "the caller has left")
    }

    /// A run reads the page by itself, so only other callers are told how an action has changed the page's outline.
    pub async fn drive<T: DeserializeOwned>(&self, action: Action) -> Result<T> {
        self.drive_with(action, self.run.is_none()).await
    }

    pub async fn drive_with<T: DeserializeOwned>(&self, mut action: Action, wants_outline: bool) -> Result<T> {
        let timeout = action.page_options().and_then(|on| on.timeout).unwrap_or(DEFAULT_TIMEOUT_MS);
        if timeout > MAX_TIMEOUT_MS {
            return Err(Error::new(ErrorCode::InvalidInput, format!("the timeout cannot be over {MAX_TIMEOUT_MS} ms")));
        }
        let policy = Config::load(&self.daemon.home)?.policy;
        let link = match &self.run {
            Some(_) if matches!(action, Action::Evaluate(_) | Action::SaveState { .. } | Action::LoadState { .. }) => {
                return Err(Error::new(ErrorCode::NotPermitted, "a run gets neither scripts nor the storage state"));
            }
            Some(run) => run.link().await?,
            None => self.daemon.profile(action.profile()).await?,
        };
        if matches!(action, Action::Evaluate(_)) {
            policy.permit_code_in(link.is_launched())?;
        }
        if policy.is_read_only() || self.run.as_ref().is_some_and(|run| run.is_read_only) {
            action.make_read_only();
        }
        let (mut caller_policy, mut wait) = (self.daemon.caller_policy(&policy, &link), longest_wait(timeout));
        if let Some(run) = &self.run {
            (caller_policy.actor, caller_policy.run) = (run.acting(), Some(run.id.clone()));
            wait += 3 * Duration::from_millis(PERSON_WAIT_MS);
        }
        if self.cancellation.is_cancelled() {
            return Err(cancelled());
        }
        let is_download = matches!(action, Action::Download(_));
        self.cancellation.run_until_cancelled(link.prepare_files(&mut action)).await.ok_or_else(cancelled)??;
        let answer_within_ms = (self.interface == Interface::Mcp).then_some(TOOL_ANSWER_WAIT_MS);
        let mut pending = link
            .begin_call(WorkerRequest::Drive {
                caller_policy,
                action: Box::new(action),
                answer_within_ms,
                wants_outline,
            })
            .await?;
        let id = pending.id();
        let mut outcome: Value = self.unless_cancelled(&link, Some(id), pending.reply(wait)).await?;
        if is_download {
            self.unless_cancelled(&link, Some(id), link.bring_download_back(&mut outcome)).await?;
        }
        if let (Some(page), Some(session), Some(tab)) =
            (outcome["page"].as_str(), outcome["session_id"].as_str(), outcome["tab"].as_u64())
        {
            link.state().pages.insert(page.into(), (session.into(), tab as u32));
        }
        serde_json::from_value(outcome)
            .context(ErrorCode::VersionMismatch, "the extension is another release; run `tabtrace install`")
    }

    /// Waits for `work`, and drops it if the caller cancels. Meanwhile the caller is notified of the permission
    /// questions that the user is asked. With `worker_call`, those are only the questions of that call and those that a
    /// page raised by itself.
    pub async fn unless_cancelled<T>(
        &self,
        link: &Link,
        worker_call: Option<u64>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            outcome = work => outcome,
            () = self.cancellation.cancelled() => Err(cancelled()),
            never = self.tell_of_questions(link, worker_call) => match never {},
        }
    }

    pub async fn tell_of_questions(&self, link: &Link, worker_call: Option<u64>) -> std::convert::Infallible {
        let (mut questions, mut told) = (link.grant_questions.subscribe(), BTreeSet::new());
        while let Some(notices) = &self.notices {
            let open: BTreeSet<_> = (questions.borrow_and_update().iter())
                .filter(|question| worker_call.is_none() || question.call.is_none() || question.call == worker_call)
                .map(|question| question.origin.clone())
                .collect();
            for origin in open.difference(&told) {
                notices.send(awaiting_grant(origin)).ok();
            }
            told = open;
            questions.changed().await.ok();
        }
        std::future::pending().await
    }
}

/// The longest that a command can take. It may wait in the queue, for the user twice, and for its page.
fn longest_wait(timeout: u64) -> Duration {
    Duration::from_millis(3 * timeout + 2 * QUESTION_WAIT_MS)
}

fn cancelled() -> Error {
    Error::new(ErrorCode::Cancelled, "the caller has cancelled the command")
}

/// The notice that a caller gets while the user is asked to grant an origin.
pub fn awaiting_grant(origin: &str) -> String {
    one_line(&format!(
        "Waiting for permission to use {origin}. To answer, click Tabtrace's notification or open its popup in the browser."
    ))
}
