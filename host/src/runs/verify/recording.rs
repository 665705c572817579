//! Final checks on a recording that no run made.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabtrace_schema::{
    EndReason, Payload,
    payload::SessionEnd,
    run::{CheckKind, FinalCheck, Verdict},
    wire::{RecordStatus, WorkerRequest},
};

use super::{Checks, Expect, Subject, Verified};
use crate::{
    base::error::{Error, ErrorCode, Result},
    daemon::Link,
    runs::{
        call::Call,
        lifecycle::{Ending, Outcome, now},
    },
};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Checked {
    /// The checks have passed.
    pub success: bool,
    pub status: Verdict,
    pub reason: EndReason,
    pub checks: Vec<FinalCheck>,
}

/// Makes the checks and puts them in the trace. Gives the request that ends the recording with their verdict.
pub async fn recording(call: &Call, link: &Link, expect: &Expect) -> Result<(WorkerRequest, Checked)> {
    let mut checks = Checks::for_recording(call, expect)?;
    let status: RecordStatus = link.call(WorkerRequest::RecordStatus).await?;
    let session_id =
        status.session_id.ok_or_else(|| Error::new(ErrorCode::NotRecording, "nothing is being recorded"))?;
    if call.runs.find(&session_id).is_ok() {
        return Err(Error::new(
            ErrorCode::RunActive,
            "this recording is a run's, which has checks of its own; stop it without any",
        ));
    }
    // A selector that is none is told while the recording still runs, so that it can be mended.
    link.call::<Value>(WorkerRequest::Probe { page: None, selectors: expect.selectors() }).await?;
    let subject = Subject { daemon: &call.daemon, link, session_id: &session_id, page: None };
    if link.state().checked.as_ref() == Some(&session_id) {
        checks = checks.beside(subject.reported().await?.checks);
    }
    let Verified { status, reason, checks, judge_call, .. } =
        checks.verify(&subject, &Ending::new(Outcome::Done, EndReason::UserStop, "")).await;
    let notes = judge_call.map(|(ts, call)| (ts, Payload::LlmCall(call))).into_iter();
    for (ts, payload) in notes.chain(
        checks
            .iter()
            .filter(|check| check.kind != CheckKind::Harness)
            .map(|check| (now(), Payload::FinalCheck(check.clone()))),
    ) {
        link.call::<Value>(WorkerRequest::Note {
            session_id: session_id.clone(),
            ts,
            step: None,
            payload: Box::new(payload),
        })
        .await?;
    }
    let end = SessionEnd { status: status.into(), reason: reason.clone() };
    Ok((
        WorkerRequest::Conclude { session_id, end },
        Checked { success: status == Verdict::Passed, status, reason, checks },
    ))
}
