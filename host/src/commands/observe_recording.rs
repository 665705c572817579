//! The daemon's half of `observe`: the recording around the command, and its verdict.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tabtrace_schema::{
    BudgetKind, EndReason, Payload, SessionSummary,
    payload::SessionEnd,
    run::{BudgetUsed, CheckKind, RunResult, Verdict},
    wire::{Extras, RecordStatus, WorkerRequest},
};
use tokio::time::timeout;

use super::HelpSection;
use crate::{
    base::{
        config::Config,
        error::{Error, ErrorCode, Result},
    },
    commands::{Command, Effect, RunOutput, Spec},
    daemon::{Link, http},
    runs::{
        call::Call,
        lifecycle::{Ending, Outcome, now},
        verify::{Checks, Expect, Subject, Verified},
    },
};

/// Chrome wakes a worker that it has killed within half a minute.
const RECONNECT_WAIT: Duration = Duration::from_secs(40);
const STORE_DEADLINE: Duration = Duration::from_secs(20);

/// Begins the recording, streams one [`Access`], and returns when the recording has ended.
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Begin {
    pub task: String,
    pub video: bool,
    pub profile: Option<String>,
    #[serde(flatten)]
    #[command(flatten)]
    pub expect: Expect,
}

#[derive(Serialize, Deserialize)]
pub struct Access {
    pub session_id: String,
    pub profile: String,
    pub cdp_url: String,
    pub url: String,
    pub token: String,
}

impl Command for Begin {
    const SPEC: Spec = Spec { name: "observe begin", route: None, effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = SessionSummary;

    async fn run(self, call: &Call) -> Result<SessionSummary> {
        let selectors = Checks::for_recording(call, &self.expect)?.selectors();
        let (link, access) = (call.daemon.profile(self.profile.as_deref()).await?, http::listen(&call.daemon)?);
        Config::load(&call.daemon.home)?.policy.permit_cdp_client(link.is_launched())?;
        Config::stream_target(&call.daemon.home, call.stream_url.as_deref())?;
        link.state().stream_url.clone_from(&call.stream_url);
        let extras = Extras { video: self.video, ..Extras::default() };
        let started =
            link.call::<RecordStatus>(WorkerRequest::RecordStart { task: self.task, extras, is_scoped: true }).await;
        let session_id = started.inspect_err(|_| link.state().stream_url = None)?.session_id.unwrap_or_default();
        let abandon = async |reason| {
            let end = SessionEnd::errored(reason);
            let link = link_to(call, &link.hello.profile, &session_id).await?;
            link.call::<Value>(WorkerRequest::Conclude { session_id: session_id.clone(), end }).await
        };
        if let Err(error) = link.call::<Value>(WorkerRequest::KeepLastLook { selectors }).await {
            abandon(EndReason::InvalidInput).await.ok();
            return Err(error);
        }
        let profile = link.hello.profile.clone();
        let (cdp_url, url) = (access.cdp_url(Some(&profile)), access.url());
        let access = Access { session_id: session_id.clone(), profile, cdp_url, url, token: access.token };
        call.send(json!(access).to_string().into_bytes()).await.ok();
        tokio::select! {
            ended = stored_end(call, &session_id) => ended,
            never = call.tell_of_questions(&link, None) => match never {},
            () = call.sink.closed() => {
                abandon(EndReason::UserStop).await?;
                Err(Error::new(ErrorCode::Stopped, "its terminal has gone"))
            }
        }
    }

    fn render(_: &SessionSummary) -> String {
        String::new()
    }
}

/// Makes the checks, unless the command has failed, and ends the recording with the verdict.
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct End {
    pub session_id: String,
    pub profile: String,
    /// As in `session_end`.
    pub reason: EndReason,
    pub summary: String,
    pub duration_ms: u64,
    #[serde(flatten)]
    #[command(flatten)]
    pub expect: Expect,
}

impl Command for End {
    const SPEC: Spec = Spec { name: "observe end", route: None, effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::Run;
    type Output = RunOutput;

    async fn run(self, call: &Call) -> Result<RunOutput> {
        let concluded =
            async { self.conclude_in(call, &*link_to(call, &self.profile, &self.session_id).await?).await }.await;
        let late = || Error::new(ErrorCode::Timeout, "the browser has not delivered the recording's end");
        let stored = timeout(STORE_DEADLINE, stored_end(call, &self.session_id)).await;
        let stored = stored.map_err(|_| concluded.as_ref().err().cloned().unwrap_or_else(late))??;
        for film in call.daemon.videos.settle(&self.session_id).await {
            film.finished().await;
        }
        Ok(concluded.unwrap_or_else(|_| {
            let result = RunResult {
                status: Verdict::Errored,
                reason: stored.reason.unwrap_or_default(),
                summary: "The browser closed, or the recording was stopped, before the checks were made.".into(),
                budget_used: BudgetUsed { duration_ms: self.duration_ms, ..BudgetUsed::default() },
                ..RunResult::default()
            };
            RunOutput { session_id: self.session_id, result, checks: Vec::new() }
        }))
    }

    fn render(_: &RunOutput) -> String {
        String::new()
    }
}

impl End {
    async fn conclude_in(&self, call: &Call, link: &Link) -> Result<RunOutput> {
        let session_id = || self.session_id.clone();
        let note = async |ts, payload| {
            link.call::<Value>(WorkerRequest::Note {
                session_id: session_id(),
                ts,
                step: None,
                payload: Box::new(payload),
            })
            .await
        };
        let outcome = match self.reason {
            EndReason::CommandDone => Outcome::Done,
            EndReason::BudgetSpent(BudgetKind::Time) => Outcome::GaveUp,
            _ => Outcome::Errored,
        };
        let ending = Ending::new(outcome, self.reason.clone(), &self.summary);
        let subject = Subject { daemon: &call.daemon, link, session_id: &self.session_id, page: None };
        let reported = subject.reported().await?;
        let Verified { status, reason, summary, checks, judge_call } = match outcome {
            Outcome::Errored => Verified { checks: reported.checks, ..Verified::errored(&ending) },
            _ => Checks::for_recording(call, &self.expect)?.beside(reported.checks).verify(&subject, &ending).await,
        };
        let mut budget_used = BudgetUsed { duration_ms: self.duration_ms, ..reported.used };
        if let Some((ts, call)) = judge_call {
            budget_used.add(&call);
            note(ts, Payload::LlmCall(call)).await?;
        }
        for check in checks.iter().filter(|check| check.kind != CheckKind::Harness) {
            note(now(), Payload::FinalCheck(check.clone())).await?;
        }
        let success = status == Verdict::Passed || (status == Verdict::Unverified && outcome == Outcome::Done);
        let cycles = budget_used.cycles;
        let result = RunResult { status, reason, success, summary, cycles, extracted_data: None, budget_used };
        note(now(), Payload::RunResult(result.clone())).await?;
        let end = SessionEnd { status: status.into(), reason: result.reason.clone() };
        link.call::<Value>(WorkerRequest::Conclude { session_id: session_id(), end }).await?;
        Ok(RunOutput { session_id: session_id(), result, checks })
    }
}

/// Waits for a worker that Chrome has killed to come back, unless the recording ends first.
async fn link_to(call: &Call, profile: &str, session_id: &str) -> Result<Arc<Link>> {
    let mut changes = call.daemon.changes();
    let connected = async {
        while !call.daemon.profiles.is_connected(profile) {
            changes.changed().await.ok();
        }
    };
    tokio::select! { _ = timeout(RECONNECT_WAIT, connected) => {}, _ = stored_end(call, session_id) => {} }
    call.daemon.profile(Some(profile)).await
}

async fn stored_end(call: &Call, id: &str) -> Result<SessionSummary> {
    let mut changes = call.daemon.changes();
    loop {
        let is_being_made = call.daemon.profiles.connected().iter().any(|link| link.is_making(id));
        match call.daemon.store.with(|store| Ok((store.summary(id)?, store.was_deleted(id)?))).await? {
            (_, true) => return Err(Error::new(ErrorCode::SessionNotFound, format!("{id} has been deleted"))),
            (Some(summary), _) if summary.ended_at.is_some() && !is_being_made => return Ok(summary),
            _ => drop(changes.changed().await),
        }
    }
}
