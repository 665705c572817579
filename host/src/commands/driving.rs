//! What all page commands share: the way to the worker, and how an outcome reads.

use std::{collections::BTreeSet, time::Duration};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tabtrace_schema::{
    drive::{Action, DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS, Outcome, QUESTION_WAIT_MS},
    run::PERSON_WAIT_MS,
    wire::WorkerRequest,
};

use super::{Call, Interface};
use crate::{
    base::{
        config::Config,
        error::{Context, Error, ErrorCode, Result},
        text::{one_line, steers_terminal},
    },
    daemon::Link,
};

/// Under the minute after which many MCP clients give up.
const TOOL_ANSWER_WAIT_MS: u32 = 45_000;

/// A command may wait for its turn, for the person twice, and for its page.
fn longest_wait(timeout: u64) -> Duration {
    Duration::from_millis(3 * timeout + 2 * QUESTION_WAIT_MS)
}

impl Call {
    pub async fn drive<T: DeserializeOwned>(&self, action: Action) -> Result<T> {
        let timeout = action.on().and_then(|on| on.timeout).unwrap_or(DEFAULT_TIMEOUT_MS);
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
            policy.permit_code_in(&link)?;
        }
        let (mut terms, mut wait) = (policy.terms(&self.daemon, &link), longest_wait(timeout));
        if let Some(run) = &self.run {
            (terms.actor, terms.run) = (run.acting(), Some(run.id.clone()));
            wait += 3 * Duration::from_millis(PERSON_WAIT_MS);
        }
        if self.cancellation.is_cancelled() {
            return Err(cancelled());
        }
        let answer_within_ms = (self.interface == Interface::Mcp).then_some(TOOL_ANSWER_WAIT_MS);
        let mut pending =
            link.begin_call(WorkerRequest::Drive { terms, action: Box::new(action), answer_within_ms }).await?;
        let id = pending.id();
        let outcome: Value = self.unless_cancelled(&link, Some(id), pending.reply(wait)).await?;
        if let (Some(page), Some(session), Some(tab)) =
            (outcome["page"].as_str(), outcome["session_id"].as_str(), outcome["tab"].as_u64())
        {
            link.state().pages.insert(page.into(), (session.into(), tab as u32));
        }
        serde_json::from_value(outcome)
            .context(ErrorCode::VersionMismatch, "the extension is another release; run `tabtrace install`")
    }

    /// Waits for `work`, and drops it if the caller leaves. Meanwhile the caller hears of the questions that the person
    /// is asked: those of one call to the worker and those that a page has raised by itself, or else all.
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

fn cancelled() -> Error {
    Error::new(ErrorCode::Cancelled, "the caller has cancelled the command")
}

/// What a caller is told while the person is asked about an origin.
pub fn awaiting_grant(origin: &str) -> String {
    one_line(&format!(
        "Waiting for permission to use {origin}. To answer, click Tabtrace's notification or open its popup in the browser."
    ))
}

/// Page text, safe for a terminal.
pub fn inert(text: &str) -> String {
    text.replace(|character| character != '\n' && steers_terminal(character), " ")
}

pub fn heading<T>(outcome: &Outcome<T>) -> String {
    let title =
        Some(&outcome.title).filter(|title| !title.is_empty()).map(|title| format!(" {}", Value::from(title.as_str())));
    one_line(&format!("{}: {}{}", outcome.page, outcome.url, title.unwrap_or_default()))
}

/// `result`, and then a line for each thing that changed.
pub fn told<T>(outcome: &Outcome<T>, result: &str) -> String {
    let changes = &outcome.changes;
    let mut lines: Vec<String> = Some(inert(result)).into_iter().filter(|line| !line.is_empty()).collect();
    let mut add = |line: String| lines.push(one_line(&line));
    if changes.navigated {
        let status = changes.status.filter(|status| *status >= 400).map(|status| format!(" (HTTP {status})"));
        add(format!("Went to {}{}", heading(outcome), status.unwrap_or_default()));
    }
    changes.new_pages.iter().for_each(|page| add(format!("Opened the page {}: {}", page.name, page.url)));
    changes.dialog.iter().for_each(|dialog| {
        add(format!(
            "A dialog is open ({}): {}. Answer it with `dialog`.",
            dialog.kind,
            Value::from(dialog.message.as_str())
        ))
    });
    changes.errors.iter().cloned().for_each(&mut add);
    changes.closed.then(|| add(format!("The page {} has closed.", outcome.page)));
    changes.unsettled.then(|| add("The page is still loading or changing.".into()));
    if lines.is_empty() { "Done.".into() } else { lines.join("\n") }
}
