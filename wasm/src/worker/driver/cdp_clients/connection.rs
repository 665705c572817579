//! The task that serves one client. It takes the client's commands in order, and dispatches each.

use futures_channel::mpsc::UnboundedReceiver;
use futures_util::StreamExt;
use tabtrace_schema::{
    ErrorCode, Result,
    cdp::{ClientId, Command, FromClient},
};

use super::{
    browser_commands::{self, BrowserCommand},
    multiplexer::{Availability, Multiplexer},
    page_commands::{self, ForwardedCommand},
    reconcile::{apply_caller_policy, reconcile},
    sessions::{ReplyTo, TargetRef},
    target_domain,
};
use crate::{
    cdp::{
        methods,
        special_methods::{BrowserMethod, TargetMethod},
    },
    platform::{RawJson, now, sleep},
    worker::{
        WorkerState,
        driver::{DriverEvent, new_tab_guard, permission, tasks::TaskHandle},
        errors::invalid,
    },
};

/// How long a command waits for a recording that is being stopped to end.
const RECORDING_END_TIMEOUT_MS: i64 = 15_000;
const RETRY_MS: i64 = 25;

/// A connection holds a task handle, so driving does not end as idle while a client is connected.
#[derive(Clone)]
pub struct ClientConnection {
    pub client: ClientId,
    pub task: TaskHandle,
}

impl ClientConnection {
    /// Runs until the client has left or has been disconnected.
    pub async fn serve(self, mut messages: UnboundedReceiver<FromClient>) {
        let mut params_prefix = String::new();
        while let Some(message) = messages.next().await {
            match message {
                FromClient::Part(text) => params_prefix.push_str(&text),
                FromClient::Command(mut command) => {
                    command.params.insert_str(0, &std::mem::take(&mut params_prefix));
                    let reply_to = ReplyTo { client: self.client, command_id: command.id };
                    if let Err(error) = self.dispatch(reply_to, command).await {
                        self.with(|mux| mux.sessions.reply(reply_to, Err(error)));
                    }
                }
                FromClient::Terms(caller_policy) => {
                    self.task.with_state(|state| apply_caller_policy(&mut state.recording, caller_policy)).await.ok();
                }
                FromClient::Gone => break,
            }
        }
        self.with(|mux| mux.remove_client(self.client));
        self.task.send(DriverEvent::ClientLeft);
    }

    pub fn with<T>(&self, act: impl FnOnce(&mut Multiplexer) -> T) -> T {
        self.task.cdp_events.clients.with(act)
    }

    /// Returns once the command is under way. Unless this fails, the reply has been sent or will be.
    async fn dispatch(&self, reply_to: ReplyTo, Command { session, method, params, .. }: Command) -> Result<()> {
        let found = self.with(|mux| {
            let (key, session) = mux.sessions.find(self.client, session.as_deref())?;
            Some((key, session.target.clone()))
        });
        let Some((session, target)) = found else {
            self.with(|mux| mux.sessions.reply_session_not_found(reply_to));
            return Ok(());
        };
        if self.task.caller.cancellation.check().is_err() {
            return Ok(());
        }
        let params = RawJson::from_json_text(&params).filter(RawJson::is_object);
        let params = params.ok_or_else(|| invalid("A command's `params` are an object."))?;

        let browser_command =
            |target| BrowserCommand { reply_to, session, target, params: params.parse().unwrap_or_default() };
        if let Some(method) = TargetMethod::of(&method) {
            let outcome = self.with(|mux| target_domain::run_command(mux, method, &browser_command(target)));
            // The loop has to learn which tabs have a client.
            self.task.request_reconcile();
            self.with(|mux| mux.sessions.reply(reply_to, outcome));
            return Ok(());
        }
        if let Some(method) = BrowserMethod::of(&method, matches!(target, TargetRef::Page(..))) {
            browser_commands::start(self, method, browser_command(target));
            return Ok(());
        }
        let (TargetRef::Page(tab, child), Some(kind)) = (target, methods::kind_of(&method)) else {
            self.with(|mux| mux.sessions.reply_unsupported(reply_to, &method));
            return Ok(());
        };
        page_commands::start(self, ForwardedCommand { reply_to, session, tab, child, method, kind, params }).await
    }

    /// Call this before using a page. It starts a recording if none is running, and fails during a pause.
    pub async fn ensure_recording(&self) -> Result<()> {
        self.with(|mux| mux.has_used_page = true);
        let deadline = now() + RECORDING_END_TIMEOUT_MS;
        loop {
            match self.with(|mux| mux.availability.clone()) {
                Availability::Recording => return Ok(()),
                Availability::Paused(error) => return Err(error),
                Availability::NotRecording => {}
            }
            match self.task.with_state_async(start_recording).await? {
                // A recording that is being stopped gives this error too, but only for a moment.
                Err(error) if error.code == ErrorCode::Paused && now() < deadline => sleep(RETRY_MS).await,
                outcome => return outcome,
            }
        }
    }

    /// Asks the user for a grant. The question is withdrawn if `task` is cancelled or loses its page.
    pub async fn request_origin(&self, task: &TaskHandle, origin: &str) -> Result<()> {
        permission::request_origin(task, origin).await?;
        // The recording may have been paused or stopped while the user was being asked.
        self.ensure_recording().await
    }

    /// Any use of a page can open a tab, because a client's scripts can run as if the user had clicked.
    pub async fn renew_new_tab_guard(&self) -> Result<()> {
        let is_recent = |renewed_at: i64| (0..new_tab_guard::RENEW_MS).contains(&(now() - renewed_at));
        if self.with(|mux| mux.sites.is_unrestricted() || is_recent(mux.guard_renewed_at)) {
            return Ok(());
        }
        new_tab_guard::renew(&self.task).await?;
        self.with(|mux| mux.guard_renewed_at = now());
        Ok(())
    }
}

async fn start_recording(WorkerState { recording, driver }: &mut WorkerState) -> Result<()> {
    recording.check_callers_allowed()?;
    recording.join_or_start_automatically().await?;
    reconcile(recording);
    driver.reconcile_driven_pages(recording);
    Ok(())
}
