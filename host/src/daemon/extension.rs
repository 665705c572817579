//! Answering a worker's calls. Each is a task of its own, since some wait for the person or for that very worker.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason,
    payload::SessionEnd,
    wire::{DaemonRequest, ToWorker, WorkerRequest},
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Daemon, Link, reports};
use crate::{
    base::{
        config::Config,
        error::{Context, Error, ErrorCode, Result},
    },
    commands::{self, Call, Entry, Interface},
    store::media,
    traces::export::jsonl,
};

/// What the extension's pages have buttons for.
const COMMANDS: &[&str] = &[
    "runs start",
    "runs cancel",
    "runs answer",
    "runs pause",
    "runs resume",
    "runs take-over",
    "skill distill",
    "skill list",
    "skill start",
    "skill approve",
    "skill repair",
    "list",
    "show",
    "rename",
    "delete",
];

pub async fn answer(
    daemon: Arc<Daemon>,
    link: Arc<Link>,
    id: u64,
    request: DaemonRequest,
    cancellation: CancellationToken,
) {
    let result = serve(daemon, &link, request, cancellation).await;
    link.state().incoming.remove(&id);
    if let Err(error) = link.send(&ToWorker::Reply { id, result }).await {
        link.send(&ToWorker::Reply { id, result: Err(error) }).await.ok();
    }
}

async fn serve(
    daemon: Arc<Daemon>,
    link: &Link,
    request: DaemonRequest,
    cancellation: CancellationToken,
) -> Result<Value> {
    let Daemon { home, store, .. } = &*daemon;
    Ok(match request {
        DaemonRequest::Privacy => json!(Config::load(home)?.privacy),
        DaemonRequest::UrlPolicy => json!(Config::load(home)?.policy.terms(&daemon, link).urls),
        DaemonRequest::Recent { limit } => json!(store.with(|store| store.list(Some(limit))).await?),
        DaemonRequest::Export { session_id, from } => {
            json!(store.with(|store| jsonl::chunk(store, &session_id, from.as_deref())).await?)
        }
        DaemonRequest::Report { session_id, from } => {
            json!(reports::chunk(&daemon, &session_id, from.as_deref()).await?)
        }
        DaemonRequest::Picture { session_id, file } => {
            let bytes = tokio::fs::read(media::frame_path(home, &session_id, &file)?).await;
            BASE64_STANDARD.encode(bytes.context(ErrorCode::NotFound, "the picture cannot be read")?).into()
        }
        DaemonRequest::Approve { session_id, kind, text, origin } => {
            daemon.runs.find(&session_id)?.approve(kind, text, origin, cancellation).await?.into()
        }
        DaemonRequest::Command { command, mut input } => {
            let entry = Entry::named(&command).filter(|_| COMMANDS.contains(&command.as_str()) && input.is_object());
            if entry
                .ok_or_else(|| Error::new(ErrorCode::NotPermitted, "the extension cannot run that command"))?
                .fields()
                .contains_key("profile")
            {
                input["profile"] = link.hello.profile.as_str().into();
            }
            commands::start(command, input, Call::new(daemon, Interface::Extension, mpsc::channel(1).0)).await?
        }
    })
}

/// Shows a worker that has come back its run, or ends a run that went with an earlier daemon.
pub async fn rejoin_run(daemon: Arc<Daemon>, link: Arc<Link>) {
    let Some(session_id) = link.hello.recording.clone().filter(|_| link.hello.is_run) else { return };
    match daemon.runs.find(&session_id) {
        Ok(run) => run.show_once(run.progress()).await,
        Err(_) => {
            let end = SessionEnd::errored(EndReason::ConnectionLost);
            link.call::<Value>(WorkerRequest::Conclude { session_id, end }).await.ok();
        }
    }
}
