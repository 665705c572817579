//! A client's command to a page, a frame or a worker: checking it, forwarding it to Chrome, and relaying the reply.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result};

use super::{
    access,
    client::ReplyJson,
    connection::ClientConnection,
    multiplexer::{Availability, Multiplexer},
    screencast,
    sessions::{ReplyTo, SessionKey, TargetRef},
};
use crate::{
    cdp::{
        errors::is_target_gone,
        methods::MethodKind,
        protocol::{Request, fetch, page},
        special_methods::PageMethod,
    },
    driver::Access,
    platform::{RawJson, platform, sleep, spawn},
    recorder::{ClientAction, TabId},
    worker::{
        WorkerState,
        driver::{DriverEvent, client_actions::ActionInFlight},
        errors::page_is_taken,
    },
};

/// The error for a frame or tab that has gone is delayed, so that the client first learns of that and expects the failure.
const TARGET_GONE_DELAY_MS: i64 = 200;

pub struct ForwardedCommand {
    pub reply_to: ReplyTo,
    pub session: SessionKey,
    pub tab: TabId,
    /// The debugger's session with a cross-process frame or a worker, or `None` for the page.
    pub child: Option<String>,
    pub method: String,
    pub kind: MethodKind,
    pub params: RawJson,
}

pub enum Handling {
    Forward,
    /// The command has been carried out here, and its result is empty.
    ReplyEmpty,
}

impl ForwardedCommand {
    pub fn target(&self) -> TargetRef {
        TargetRef::Page(self.tab, self.child.clone())
    }

    pub fn domain(&self) -> &str {
        self.method.split('.').next().unwrap_or_default()
    }

    pub fn special_method(&self) -> Option<PageMethod> {
        PageMethod::of(&self.method)
    }

    pub fn parse_params(&self) -> Value {
        self.params.parse().unwrap_or_default()
    }

    pub fn set_param(&mut self, field: &str, value: impl Into<Value>) {
        self.params.set(field, RawJson::from_value(&value.into()));
    }

    /// Has `request` sent to Chrome in place of what the client sent.
    pub fn replace_with<R: Request>(&mut self, request: R) {
        self.method = R::METHOD.into();
        self.params = RawJson::from_value(&request);
    }
}

/// Returns once the command has been sent to Chrome, so that a client's commands reach the page in order.
pub async fn start(connection: &ClientConnection, mut command: ForwardedCommand) -> Result<()> {
    if command.kind == MethodKind::PageUse {
        connection.ensure_recording().await?;
        connection.renew_new_tab_guard().await?;
    }
    connection.with(|mux| {
        let Some(targets) = mux.tabs.get(command.tab) else { return Ok(()) };
        let is_paused = matches!(mux.availability, Availability::Paused(_));
        access::commands::check(&mut command, targets, &mux.sites, is_paused)
    })?;
    match command.special_method() {
        Some(PageMethod::Navigate) => return navigate(connection, command).await,
        Some(PageMethod::StartScreencast) => connection.task.send(DriverEvent::ScreencastRequested(command.tab)),
        _ => {}
    }
    match connection.with(|mux| multiplex(mux, &mut command))? {
        Handling::Forward => forward(connection, command),
        Handling::ReplyEmpty => {
            connection.with(|mux| mux.sessions.reply(command.reply_to, Ok(json!({}))));
            screencast::send_ready_frames(&connection.task.cdp_events.clients);
        }
    }
    Ok(())
}

async fn navigate(connection: &ClientConnection, command: ForwardedCommand) -> Result<()> {
    let origin = match connection.with(|mux| mux.sites.access(&command.params.text("url"))) {
        Access::Open => {
            forward(connection, command);
            return Ok(());
        }
        Access::Refused(error, _) => {
            refuse_navigation(connection, &command, error);
            return Ok(());
        }
        Access::Ask(origin) => origin,
    };
    let task_for_page = |WorkerState { recording, driver }: &mut WorkerState| {
        let (task, page) = (&connection.task, driver.pages.state_of(recording, command.tab));
        let is_free = recording.session.driving.run_in(command.tab).is_none();
        is_free.then(|| driver.tasks.handle_for_page(task.owner, page, task.caller.clone()))
    };
    let task = connection.task.with_state(task_for_page).await?.ok_or_else(page_is_taken)?;
    let connection = connection.clone();
    // The client's later commands do not wait for the user's answer.
    spawn(async move {
        match connection.request_origin(&task, &origin).await {
            Ok(()) => forward(&connection, command),
            Err(error) => refuse_navigation(&connection, &command, error),
        }
    });
    Ok(())
}

/// A refused navigation is recorded as a failed step, as it is for any other caller.
fn refuse_navigation(connection: &ClientConnection, command: &ForwardedCommand, error: Error) {
    if let Some(action) = begin_action(connection, command) {
        action.end(Some(error.clone()));
    }
    connection.with(|mux| mux.sessions.reply(command.reply_to, Err(error)));
}

/// Notes what the session switches on, and keeps it from switching off what another user of the tab needs.
fn multiplex(mux: &mut Multiplexer, command: &mut ForwardedCommand) -> Result<Handling> {
    let Multiplexer { sessions, tabs, sites, settings, interceptor, screencasts, .. } = mux;
    // Nothing may be noted for a session that ended while the command waited. `forward` tells the client.
    if sessions.get(command.session).is_none() {
        return Ok(Handling::Forward);
    }
    match command.special_method() {
        Some(PageMethod::Fetch(method)) => return interceptor.run_command(method, command, sessions, tabs, sites),
        Some(PageMethod::EnableDomain) => {
            settings.enable_domain(command);
            return Ok(Handling::Forward);
        }
        Some(PageMethod::AddBinding) => {
            settings.add_binding(command);
            return Ok(Handling::Forward);
        }
        Some(PageMethod::RemoveInitScript) => return settings.remove_init_script(command).map(|()| Handling::Forward),
        Some(PageMethod::DisableDomain) => settings.disable_domain(command),
        Some(PageMethod::RemoveBinding) => settings.remove_binding(command),
        Some(PageMethod::StartScreencast) => screencasts.start(command)?,
        Some(PageMethod::StopScreencast) => screencasts.stop(command.session),
        Some(PageMethod::AcknowledgeScreencastFrame) => screencasts.acknowledge(command.session),
        Some(PageMethod::RunIfWaitingForDebugger) => tabs.stop_waiting_for(&command.target(), command.session),
        // A driven page always behaves as if it had the focus.
        Some(PageMethod::SetFocusEmulation) => {}
        _ => return Ok(settings.update_setting(command)),
    }
    Ok(Handling::ReplyEmpty)
}

fn forward(connection: &ClientConnection, command: ForwardedCommand) {
    let has_ended = connection.with(|mux| mux.sessions.get(command.session).is_none());
    if has_ended || connection.task.caller.cancellation.check().is_err() {
        return connection.with(|mux| mux.sessions.reply_session_not_found(command.reply_to));
    }
    let is_navigation = command.special_method() == Some(PageMethod::Navigate);
    if is_navigation {
        connection.task.cdp_events.if_listening(command.tab, |listener| listener.activity.refusal = None);
    }
    let action = begin_action(connection, &command);
    let reply = platform().send_cdp(command.tab, command.child.as_deref(), &command.method, &command.params);
    let connection = connection.clone();
    spawn(async move {
        let mut outcome = reply.await;
        // Chrome reports a navigation that the worker refused on the way, such as at a redirect, only as aborted.
        if is_navigation
            && let Some(Some(refusal)) =
                connection.task.cdp_events.if_listening(command.tab, |listener| listener.activity.refusal.take())
        {
            outcome = Err(refusal);
        }
        if let Some(action) = action {
            action.end(match &outcome {
                Ok(result) => load_failure(result.read("errorText"), result.is_true("isDownload")),
                Err(error) => Some(error.clone()),
            });
        }
        match outcome {
            Ok(result) => connection.with(|mux| relay_result(mux, &command, &result)),
            Err(error) if is_target_gone(&error) => {
                sleep(TARGET_GONE_DELAY_MS).await;
                connection.with(|mux| mux.sessions.reply_session_not_found(command.reply_to));
            }
            Err(error) => connection.with(|mux| relay_error(mux, &command, error)),
        }
    });
}

/// Tells the recorder of the command, if the command can be a step.
fn begin_action(connection: &ClientConnection, command: &ForwardedCommand) -> Option<ActionInFlight> {
    let main_frame = connection.task.cdp_events.if_listening(command.tab, |it| it.activity.main_frame.clone());
    let action = ClientAction::of(&command.method, || command.params.to_json_text(), &main_frame.unwrap_or_default())?;
    let is_recorded = command.child.is_none() || matches!(action, ClientAction::Input | ClientAction::Script(_));
    is_recorded.then(|| ActionInFlight::begin(&connection.task, command.tab, action))
}

/// Takes the fields of the result of `Page.navigate`. A navigation that became a download has not failed.
pub fn load_failure(error_text: Option<String>, is_download: bool) -> Option<Error> {
    let cause = error_text.filter(|_| !is_download)?;
    Some(Error::new(ErrorCode::NavigationFailed, format!("The page did not load ({cause}).")))
}

fn relay_result(mux: &mut Multiplexer, command: &ForwardedCommand, result: &RawJson) {
    let has_ended = mux.sessions.get(command.session).is_none();
    match command.special_method() {
        Some(PageMethod::EnableRuntime) if !has_ended => enable_runtime(mux, command),
        Some(PageMethod::AddInitScript) if has_ended => {
            command.target().send(page::RemoveScriptToEvaluateOnNewDocument { identifier: result.text("identifier") });
        }
        Some(PageMethod::AddInitScript) => mux.settings.add_init_script(command, result.text("identifier")),
        Some(PageMethod::GetNavigationHistory) if !mux.sites.is_unrestricted() => {
            let history = access::commands::mask_history(result, &mux.sites);
            return mux.sessions.reply(command.reply_to, Ok(history));
        }
        _ => {}
    }
    mux.sessions.reply_with_json(command.reply_to, ReplyJson::Result(result.to_json_text()));
}

/// The recorder has the domain enabled already, so Chrome does not list the existing script contexts again. They are
/// replayed from the cache, and the session's live events begin only here, so that no context is announced twice.
fn enable_runtime(mux: &mut Multiplexer, command: &ForwardedCommand) {
    if mux.settings.enable_domain(command)
        && let Some(targets) = mux.tabs.get(command.tab)
    {
        for context in targets.contexts(command.child.as_deref()) {
            if !access::frames::is_extension_origin(&context.origin) {
                mux.sessions.send_event(
                    command.session,
                    "Runtime.executionContextCreated",
                    &context.created_event_json,
                );
            }
        }
    }
}

fn relay_error(mux: &mut Multiplexer, command: &ForwardedCommand, error: Error) {
    match command.special_method() {
        // The interceptor has let go of the request, which would otherwise stay paused for ever.
        Some(PageMethod::Fetch(method)) if method.resumes_request() => {
            let request_id = command.params.text("requestId");
            command.target().send(fetch::FailRequest { request_id, error_reason: fetch::ErrorReason::Failed });
        }
        // Chrome accepts this only once in a debugger session, and an earlier client has sent it.
        Some(PageMethod::SetFontFamilies) => return mux.sessions.reply(command.reply_to, Ok(json!({}))),
        _ => {}
    }
    // `chrome.debugger` gives a CDP error as JSON in the message of its own error.
    if serde_json::from_str::<Value>(&error.message).is_ok_and(|cdp_error| cdp_error["message"].is_string()) {
        mux.sessions.reply_with_json(command.reply_to, ReplyJson::Error(error.message));
    } else {
        mux.sessions.reply(command.reply_to, Err(error));
    }
}
