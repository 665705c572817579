//! Final checks on a recording that no run made, for `record stop`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabtrace_schema::{
    EndReason,
    payload::SessionEnd,
    run::{FinalCheck, Verdict},
    wire::{RecordStatus, WorkerRequest},
};

use super::{Checks, Expect, Subject, Verified};
use crate::{
    base::error::{Error, ErrorCode, Result},
    daemon::Link,
    runs::{
        call::Call,
        lifecycle::{Ending, Outcome},
    },
};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Checked {
    /// True if the checks passed.
    pub success: bool,
    pub status: Verdict,
    pub reason: EndReason,
    pub checks: Vec<FinalCheck>,
}

/// Makes the checks and adds them to the trace. Returns the request that ends the recording with their verdict.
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
    // An invalid selector is reported while the recording still runs, so that the user can correct it and stop again.
    link.call::<Value>(WorkerRequest::Probe { page: None, selectors: expect.selectors() }).await?;
    let subject = Subject { daemon: &call.daemon, link, session_id: &session_id, page: None };
    if link.state().checked.as_ref() == Some(&session_id) {
        checks = checks.beside(subject.reported().await?.checks);
    }
    let verified = checks.verify(&subject, &Ending::new(Outcome::Done, EndReason::UserStop, ""), None).await;
    for (ts, payload) in verified.events() {
        link.call::<Value>(WorkerRequest::Note {
            session_id: session_id.clone(),
            ts: link.clock().to_trace_time(ts.0),
            step: None,
            payload: Box::new(payload),
        })
        .await?;
    }
    let Verified { status, reason, checks, .. } = verified;
    let end = SessionEnd::new(status.into(), reason.clone());
    Ok((
        WorkerRequest::Conclude { session_id, end, closes_pages: false },
        Checked { success: status == Verdict::Passed, status, reason, checks },
    ))
}
