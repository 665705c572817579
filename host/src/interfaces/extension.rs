//! Answers the calls that the extension makes for its popup, its side panel and its library page.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason,
    payload::SessionEnd,
    wire::{DaemonRequest, WorkerRequest},
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{remote_extension, report_chunks::ReportStreams};
use crate::{
    base::{
        config::Config,
        error::{Context, Error, ErrorCode, Result},
    },
    commands::{self, Command, Entry},
    daemon::{Daemon, Link},
    runs::{
        call::{Call, Interface},
        lifecycle::Runs,
        model::connect,
    },
    store::{database::jsonl, media},
};

/// The allow-list of commands that the extension may run. Its pages have a button for each.
const COMMANDS: &[&str] = &[
    commands::RunsStart::SPEC.name,
    commands::RunsCancel::SPEC.name,
    commands::RunsAnswer::SPEC.name,
    commands::RunsPause::SPEC.name,
    commands::RunsResume::SPEC.name,
    commands::RunsTakeOver::SPEC.name,
    commands::SkillDistill::SPEC.name,
    commands::SkillReview::SPEC.name,
    commands::SkillList::SPEC.name,
    commands::SkillStart::SPEC.name,
    commands::SkillApprove::SPEC.name,
    commands::SkillRepair::SPEC.name,
    commands::List::SPEC.name,
    commands::Show::SPEC.name,
    commands::Rename::SPEC.name,
    commands::Delete::SPEC.name,
];

pub async fn answer(
    daemon: Arc<Daemon>,
    runs: Arc<Runs>,
    reports: &ReportStreams,
    link: &Link,
    request: DaemonRequest,
    cancellation: CancellationToken,
) -> Result<Value> {
    let Daemon { home, store, .. } = &*daemon;
    if link.is_remote() {
        remote_extension::permit(&daemon, link, &request).await?;
    }
    Ok(match request {
        DaemonRequest::Privacy => json!(Config::load(home)?.privacy),
        DaemonRequest::UrlPolicy => json!(daemon.url_policy(&Config::load(home)?.policy, link)),
        DaemonRequest::Recent { limit } if link.is_remote() => {
            json!(remote_extension::recent(&daemon, link, limit).await?)
        }
        DaemonRequest::Recent { limit } => json!(store.with(|store| store.list(Some(limit))).await?),
        DaemonRequest::Export { session_id, from } => {
            json!(store.with(|store| jsonl::chunk(store, &session_id, from.as_deref())).await?)
        }
        DaemonRequest::Report { session_id, from } => {
            let report = commands::Report { id: session_id, ..commands::Report::default() };
            json!(reports.chunk(&daemon, &runs, report, from.as_deref()).await?)
        }
        // A report is streamed, so the reply is its first chunk, and `DaemonRequest::Report` fetches the others.
        DaemonRequest::Command { command, input } if command == commands::Report::SPEC.name => {
            let report = serde_json::from_value(input).context(ErrorCode::InvalidInput, "the input of `report`")?;
            json!(reports.chunk(&daemon, &runs, report, None).await?)
        }
        DaemonRequest::Picture { session_id, file } => {
            let bytes = tokio::fs::read(media::frame_path(home, &session_id, &file)?).await;
            BASE64_STANDARD.encode(bytes.context(ErrorCode::NotFound, "the picture cannot be read")?).into()
        }
        DaemonRequest::Approve { session_id, kind, text, origin } => {
            runs.find(&session_id)?.approve(kind, text, origin, cancellation).await?.into()
        }
        DaemonRequest::ModelSetup => json!(connect::setup(home)?),
        DaemonRequest::ConnectModel(form) => json!(connect::connect(home, *form).await?),
        DaemonRequest::DisconnectModel => json!(connect::disconnect(home)?),
        DaemonRequest::Command { command, mut input } => {
            let entry = Entry::named(&command).filter(|_| COMMANDS.contains(&command.as_str()) && input.is_object());
            if entry
                .ok_or_else(|| Error::new(ErrorCode::NotPermitted, "the extension cannot run that command"))?
                .fields()
                .contains_key("profile")
            {
                input["profile"] = link.hello.profile.as_str().into();
            }
            commands::start_named(command, input, Call::new(daemon, runs, Interface::Extension, mpsc::channel(1).0))
                .await?
        }
    })
}

/// Called for each run that a worker is recording when it reconnects. This sends it the run's progress, or ends the
/// recording if the run was lost with an earlier daemon.
pub async fn rejoin_run(runs: Arc<Runs>, link: Arc<Link>, session_id: String) {
    match runs.find(&session_id) {
        Ok(run) => run.show_once(run.progress()).await,
        Err(_) => {
            let end = SessionEnd::errored(EndReason::ConnectionLost);
            link.call::<Value>(WorkerRequest::Conclude { session_id, end, closes_pages: false }).await.ok();
        }
    }
}
