//! Serving the daemon's calls: each kind of request goes to the component that carries it out.

use serde_json::{Value, json};
use tabtrace_schema::{Result, wire::WorkerRequest};

use super::{
    driver::{Annotation, Driver, RunRequest},
    errors::{callers_are_stopped, run_has_ended},
    pending_replies::Condition,
    recording::{Recording, Requester},
    ui::ExtensionPages,
};
use crate::{clock::Clock, driver::Owner};

/// When a request is answered, and with what. `None` stands for the recording's status.
enum Reply {
    Now(Value),
    /// After the outbox has been written and sent, because the caller may ask the daemon about the recording next.
    AfterCommit(Result<Option<Value>>),
    /// The same, and then once the debugger sees the page.
    AfterStart(Result<Option<Value>>),
    /// A task, or an entry in the table of pending replies, will answer.
    Later,
}

pub async fn serve(
    call: u64,
    request: WorkerRequest,
    recording: &mut Recording,
    driver: &mut Driver,
    pages: &mut ExtensionPages,
) {
    // A worker that was asleep has had no round in which to let grants expire.
    driver.expire_grants(recording);
    let (outcome, is_start) = match carry_out(call, request, recording, driver, pages).await {
        Ok(Reply::Later) => return,
        Ok(Reply::Now(value)) => return recording.host.reply(call, Ok(value)),
        Err(error) => return recording.host.reply(call, Err(error)),
        Ok(Reply::AfterCommit(outcome)) => (outcome, false),
        Ok(Reply::AfterStart(outcome)) => (outcome, true),
    };
    let sent = recording.commit().await.and(recording.send_outbox_to_host().await);
    match outcome.and_then(|reply| sent.map(|()| reply)) {
        Ok(reply) if is_start => recording.replies.add(call, Condition::Started { reply }),
        Ok(reply) => recording.host.reply(call, Ok(reply.unwrap_or_else(|| json!(recording.status())))),
        Err(error) => recording.host.reply(call, Err(error)),
    }
}

async fn carry_out(
    call: u64,
    request: WorkerRequest,
    recording: &mut Recording,
    driver: &mut Driver,
    pages: &mut ExtensionPages,
) -> Result<Reply> {
    use WorkerRequest::*;
    let with_status = |outcome: Result<()>| outcome.map(|()| None);
    Ok(match request {
        RecordStart { .. } | RecordResume | VideoStart { .. } if recording.settings.are_callers_stopped => {
            Reply::AfterCommit(Err(callers_are_stopped()))
        }
        RecordStart { task, extras, is_scoped } => {
            Reply::AfterStart(with_status(recording.start(task, extras, is_scoped).await))
        }
        RecordPause => Reply::AfterCommit(with_status(recording.pause())),
        RecordResume if recording.status().pause_reason.is_some() => Reply::AfterStart(with_status(recording.resume())),
        RecordResume => Reply::AfterCommit(with_status(recording.resume())),
        RecordStatus => Reply::AfterCommit(Ok(None)),
        RecordStop => {
            driver.stop_recording(recording, Requester::Daemon { call })?;
            Reply::Later
        }
        RecordSave { task } => {
            recording.begin_save(task, Requester::Daemon { call })?;
            Reply::Later
        }
        Flush => {
            recording.replies.add(call, Condition::Flushed(None));
            Reply::Later
        }
        FlushRecording { session_id } => flush(call, recording, &session_id, |owner| Condition::Flushed(Some(owner))),
        FlushRequests { session_id } => flush(call, recording, &session_id, Condition::RequestsFlushed),
        Note { session_id, ts, step, payload } => {
            let owner = recording.session.owner_of_recording(&session_id);
            let recorder = owner.and_then(|owner| recording.session.recorder_mut(owner));
            recorder.ok_or_else(run_has_ended)?.note(Clock::with(|clock| clock.recording_time(ts.0)), step, *payload);
            Reply::Now(Value::Null)
        }

        VideoStart { options } => {
            Reply::AfterStart(recording.start_video(options).await.map(|video| Some(json!(video))))
        }
        VideoStatus => {
            let videos = recording.session.partitions().flat_map(|partition| partition.videos.all());
            Reply::AfterCommit(Ok(Some(json!(videos.collect::<Vec<_>>()))))
        }
        VideoStop => {
            recording.stop_video(None, Some(call))?;
            Reply::Later
        }
        PageVideoStop { page } => {
            recording.stop_video(Some(&page), Some(call))?;
            Reply::Later
        }

        Drive { caller_policy, action, answer_within_ms, wants_outline } => {
            driver.start_command(recording, call, caller_policy, *action, answer_within_ms, wants_outline).await?;
            Reply::Later
        }
        AdmitClient { client, caller_policy } => {
            driver.admit_client(recording, call, client, caller_policy).await?;
            Reply::Later
        }
        OpenTab { url } => {
            driver.open_undriven_tab(call, url);
            Reply::Later
        }
        Annotate { caller_policy, is_trusted, took_ms, payload } => {
            let annotation = Annotation { caller_policy, is_trusted, took_ms, payload: *payload };
            Reply::AfterCommit(annotation.record(recording).await.map(|annotated| Some(json!(annotated))))
        }
        KeepLastLook { selectors } => {
            Reply::AfterCommit(with_status(driver.probe_before_close(recording, selectors).await))
        }
        Probe { page, selectors } => {
            driver.start_probe(recording, call, page, selectors);
            Reply::Later
        }

        RunBegin { task, extras, caller_policy, run_policy, start, is_from_extension, is_in_series } => {
            let granted_origins = if is_from_extension { pages.take_offered_origins() } else { Vec::new() };
            let request = RunRequest { task, extras, caller_policy, run_policy, start, granted_origins, is_in_series };
            Reply::AfterCommit(driver.begin_run(recording, request).await.map(|begun| Some(json!(begun))))
        }
        RunHandOver { session_id, page } => {
            Reply::AfterCommit(with_status(driver.hand_over(recording, &session_id, page).await))
        }
        IsWatched => Reply::Now(pages.has_panel().into()),
        Conclude { session_id, end, closes_pages } => {
            let Some(owner) = recording.session.owner_of_recording(&session_id) else {
                return Ok(Reply::AfterCommit(Err(run_has_ended())));
            };
            if let Some(run) = recording.session.driving.run_mut(owner) {
                run.closes_pages = closes_pages;
            }
            driver.stop_with_verdict(recording, owner, end, Some(Requester::Daemon { call }))?;
            Reply::Later
        }
    })
}

fn flush(call: u64, recording: &mut Recording, session_id: &str, condition: fn(Owner) -> Condition) -> Reply {
    let Some(owner) = recording.session.owner_of_recording(session_id) else {
        return Reply::AfterCommit(Ok(Some(Value::Null)));
    };
    recording.replies.add(call, condition(owner));
    Reply::Later
}
