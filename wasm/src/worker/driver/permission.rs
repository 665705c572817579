//! How a task gets the user's permission: a grant for an origin, or the approval of a run's step.

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{QUESTION_WAIT_MS, UrlPolicy},
    popup::Grant,
    run::{Need, PERSON_WAIT_MS},
    wire::{DaemonRequest, GrantQuestion},
};

use super::{cdp_clients, tasks::TaskHandle};
use crate::{
    driver::Driving,
    platform::{now, spawn, timeout},
    worker::{WorkerState, errors::host_unavailable},
};

/// Waits until callers may use `origin`. A run that leaves its own origins needs an approval first, and then a grant like
/// any other caller.
pub async fn request_origin(task: &TaskHandle, origin: &str) -> Result<()> {
    let with_origin = |error: Error| error.with_evidence(json!({ "origin": origin }));
    if task.with_state(|state| state.recording.session.driving.is_beyond_run(task.owner, origin)).await? {
        request_approval(task, Need::Origin, format!("Go to {origin}?"), Some(origin.into()))
            .await
            .map_err(with_origin)?;
        let add_to_run = |WorkerState { recording, driver }: &mut WorkerState| {
            if let Some(run) = recording.session.driving.run_mut(task.owner) {
                run.run_policy.origins.insert(origin.into());
            }
            driver.new_tabs.install_rules(recording)
        };
        task.with_state(add_to_run).await?.await?;
    }
    let is_granted = |WorkerState { recording, .. }: &mut WorkerState| {
        recording.session.driving.is_granted(task.owner, origin, &recording.settings.grants)
    };
    if task.with_state(is_granted).await? {
        return Ok(());
    }
    let outcome = task.unless_withdrawn(wait_for_grant(task, origin)).await;
    // This starts a round, which takes the question down if it is still showing.
    task.with_state(|_| ()).await?;
    outcome.flatten().map_err(with_origin)?;
    refresh_url_policy(task).await
}

/// Asks the daemon, which puts the question to the user in the terminal or the side panel.
pub async fn request_approval(task: &TaskHandle, kind: Need, text: String, origin: Option<String>) -> Result<()> {
    let find_run = |WorkerState { recording, .. }: &mut WorkerState| {
        Some((recording.host.ready_link()?.clone(), recording.session.partition(task.owner)?.session_id()?.to_owned()))
    };
    let (link, session_id) = task.with_state(find_run).await?.ok_or_else(host_unavailable)?;
    let request = DaemonRequest::Approve { session_id, kind, text, origin };
    task.unless_withdrawn(link.call_with_timeout::<Value>(2 * PERSON_WAIT_MS as i64, request)).await??;
    refresh_url_policy(task).await
}

async fn wait_for_grant(task: &TaskHandle, origin: &str) -> Result<()> {
    let ask = |WorkerState { recording, driver }: &mut WorkerState| {
        let run = recording.session.runs.iter().find(|run| run.owner() == task.owner).and_then(|run| run.session_id());
        let question = GrantQuestion { origin: origin.into(), call: task.caller.call, run: run.map(String::from) };
        driver.questions.add(task.owner, question)
    };
    let asked_at = now();
    let mut answer = task.with_state(ask).await?;
    let full_wait = QUESTION_WAIT_MS as i64;
    let wait = task.caller.answer_by.map_or(full_wait, |deadline| (deadline - asked_at).clamp(0, full_wait));
    let message = match timeout(wait, &mut answer).await {
        Some(Ok(grant)) if grant != Grant::Deny => return Ok(()),
        Some(_) => format!("The person has refused access to {origin}."),
        None if wait < full_wait => {
            // The caller can tell the user only after this has returned, so the question stays open for them to find.
            let task = task.clone();
            spawn(async move {
                task.unless_withdrawn(timeout(full_wait, answer)).await.ok();
                task.request_reconcile();
            });
            format!(
                "The person has not yet answered whether to allow {origin}. Ask them to click Tabtrace's notification \
                 or open its popup in the browser, and then give the command again."
            )
        }
        None => format!(
            "The person has not answered whether to allow {origin}. Give the command again when they can answer in \
             Tabtrace's popup."
        ),
    };
    Err(Error::new(ErrorCode::NotGranted, message))
}

/// The URL policy arrives with each command, and `config.toml` may have changed while the command waited for the user.
async fn refresh_url_policy(task: &TaskHandle) -> Result<()> {
    let Some(link) = task.with_state(|state| state.recording.host.ready_link().cloned()).await? else {
        return Ok(());
    };
    let urls: UrlPolicy = link.call(DaemonRequest::UrlPolicy).await?;
    task.with_state(|WorkerState { recording, .. }| {
        let Driving { runs, caller_policy, .. } = &mut *recording.session.driving;
        for caller_policy in runs.iter_mut().map(|run| &mut run.caller_policy).chain(caller_policy) {
            caller_policy.urls = urls.clone();
        }
        cdp_clients::reconcile(recording);
    })
    .await
}
