//! The commands that Chrome does not allow an extension to send: the `Browser` domain, and opening, showing and closing
//! pages. They are carried out with the extension APIs.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result, cdp::ToClient};

use super::{
    admission::{ATTACH_POLL_MS, ATTACH_TIMEOUT_MS},
    connection::ClientConnection,
    cookies,
    page_commands::load_failure,
    sessions::{ReplyTo, SessionKey, TargetRef},
    target_domain::{TargetParams, find_target},
};
use crate::{
    cdp::{
        protocol::{page, target},
        special_methods::BrowserMethod,
    },
    driver::{Access, Provenance},
    platform::{BrowserVersion, TabPlacement, Window, WindowId, cdp_call, cdp_send, now, platform, sleep, spawn},
    recorder::{ClientAction, TabId},
    worker::{
        WorkerState,
        driver::{client_actions::ActionInFlight, final_probe, page_table},
        errors::invalid,
    },
};

pub struct BrowserCommand {
    pub reply_to: ReplyTo,
    pub session: SessionKey,
    /// The session's target.
    pub target: TargetRef,
    pub params: Value,
}

/// Runs the command as a task of its own, so that the client's later commands do not wait for it.
pub fn start(connection: &ClientConnection, method: BrowserMethod, command: BrowserCommand) {
    let connection = connection.clone();
    spawn(async move {
        let outcome = run(&connection, method, &command).await;
        connection.with(|mux| {
            mux.sessions.reply(command.reply_to, outcome);
            if method == BrowserMethod::CloseBrowser
                && let Some(client) = mux.sessions.client(connection.client)
            {
                let reason = Error::new(ErrorCode::Stopped, "The client has closed its connection. The browser stays.");
                client.send(ToClient::Dismissed(reason));
            }
        });
    });
}

async fn run(connection: &ClientConnection, method: BrowserMethod, command: &BrowserCommand) -> Result<Value> {
    let params = &command.params;
    match method {
        BrowserMethod::Cookies(method) => return cookies::run_command(connection, method, command).await,
        BrowserMethod::GetVersion => return Ok(version().await),
        BrowserMethod::GetWindowForTarget => {
            let window = platform().tab_details(addressed_tab(connection, command)?).await?.window_id;
            return Ok(json!({ "bounds": window_bounds(window).await?, "windowId": window }));
        }
        BrowserMethod::GetWindowBounds => {
            let window = params["windowId"].as_i64().ok_or_else(|| invalid("`windowId` has to be an integer."))?;
            return Ok(json!({ "bounds": window_bounds(window).await? }));
        }
        BrowserMethod::CreateTarget => return Ok(json!({ "targetId": open_page(connection, params).await? })),
        BrowserMethod::CloseTarget => {
            close_page(connection, addressed_tab(connection, command)?, false).await?;
            return Ok(json!({ "success": true }));
        }
        BrowserMethod::ClosePage => close_page(connection, addressed_tab(connection, command)?, true).await?,
        BrowserMethod::ActivatePage => {
            let tab = addressed_tab(connection, command)?;
            connection.ensure_recording().await?;
            activate_if_launched(connection, tab).await?;
        }
        BrowserMethod::SetDownloadBehavior => {
            connection.with(|mux| mux.downloads.set_behavior(command.session, params, &mux.sessions))?;
        }
        BrowserMethod::CloseBrowser | BrowserMethod::RunIfWaitingForDebugger => {}
    }
    Ok(json!({}))
}

/// The tab of the command's `targetId`, or without one, of the command's session.
fn addressed_tab(connection: &ClientConnection, command: &BrowserCommand) -> Result<TabId> {
    let id = TargetParams::parse(&command.params)?.target_id;
    match connection.with(|mux| find_target(mux, id.as_deref(), &command.target))?.target {
        TargetRef::Tab(tab) | TargetRef::Page(tab, None) => Ok(tab),
        _ => Err(invalid("That target is no page.")),
    }
}

fn page_target_id(connection: &ClientConnection, tab: TabId) -> Result<String> {
    Ok(connection.with(|mux| find_target(mux, None, &TargetRef::Page(tab, None)))?.id().into())
}

/// Returns the new page's target id.
async fn open_page(connection: &ClientConnection, params: &Value) -> Result<String> {
    let task = &connection.task;
    let url = params["url"].as_str().filter(|url| !url.is_empty()).unwrap_or("about:blank");
    connection.ensure_recording().await?;
    match connection.with(|mux| mux.sites.access(url)) {
        Access::Open => {}
        Access::Ask(origin) => connection.request_origin(task, &origin).await?,
        Access::Refused(error, _) => return Err(error),
    }
    task.caller.cancellation.check()?;
    let tab = task
        .with_state_async(async |state| page_table::open_tab(&mut state.recording, task.owner, None).await)
        .await??;
    if params["background"] != true {
        activate_if_launched(connection, tab).await?;
    }
    wait_until_visible(connection, tab).await?;
    // The tab navigates only once it has the debugger, so that each redirect is checked against the policy.
    if url != "about:blank" {
        task.caller.cancellation.check()?;
        let action = ActionInFlight::begin(task, tab, ClientAction::Navigate(url.into()));
        let reply = cdp_call(tab, None, page::Navigate { url: url.into() });
        spawn(
            async move { action.end(reply.await.map_or_else(Some, |it| load_failure(it.error_text, it.is_download))) },
        );
    }
    page_target_id(connection, tab)
}

async fn wait_until_visible(connection: &ClientConnection, tab: TabId) -> Result<()> {
    let deadline = now() + ATTACH_TIMEOUT_MS;
    while !connection.with(|mux| mux.tabs.visible(&mux.sites).any(|(visible, _)| visible == tab)) {
        if now() > deadline {
            let loss = connection.task.with_state(|state| state.recording.debugger.loss_of(tab)).await?;
            let unexplained = || "The debugger could not be attached to the new page. Try again.".into();
            let message = loss.map_or_else(unexplained, |loss| loss.for_caller());
            return Err(Error::new(ErrorCode::DebuggerUnavailable, message));
        }
        sleep(ATTACH_POLL_MS).await;
    }
    Ok(())
}

/// In the user's own browser a client cannot bring a tab to the front. A driven page behaves as if it were there.
async fn activate_if_launched(connection: &ClientConnection, tab: TabId) -> Result<()> {
    if !connection.with(|mux| mux.sites.is_users_browser()) {
        platform().activate_tab(tab).await?;
    }
    Ok(())
}

/// A tab that the user has shared is given back, and stays open.
async fn close_page(connection: &ClientConnection, tab: TabId, runs_before_unload: bool) -> Result<()> {
    connection.ensure_recording().await?;
    final_probe::probe_closing_tab(&connection.task, tab).await;
    let give_back_if_shared = |WorkerState { recording, driver }: &mut WorkerState| {
        let is_shared = recording.session.driving.page(tab).is_some_and(|page| page.provenance == Provenance::Shared);
        if is_shared {
            driver.pages.give_back(recording, tab);
        }
        is_shared
    };
    if connection.task.with_state(give_back_if_shared).await? {
        return Ok(());
    }
    // Closing the last tab would close the browser.
    let closing = connection.with(|mux| mux.tabs.mark_closing(tab));
    if platform().all_tabs().await?.iter().all(|open| closing.contains(&open.id)) {
        platform().create_tab("about:blank", TabPlacement::Foreground).await?;
    }
    let target_id = page_target_id(connection, tab)?;
    ActionInFlight::begin(&connection.task, tab, ClientAction::Close).end(None);
    if runs_before_unload {
        cdp_send(tab, None, page::Close {});
    } else {
        cdp_send(tab, None, target::CloseTarget { target_id });
    }
    Ok(())
}

async fn version() -> Value {
    let BrowserVersion { full_version, user_agent } = platform().browser_version().await;
    json!({
        "protocolVersion": "1.3", "product": format!("Chrome/{full_version}"), "revision": "", "userAgent": user_agent,
        "jsVersion": "",
    })
}

async fn window_bounds(window: WindowId) -> Result<Value> {
    let Window { left, top, width, height, state, .. } = platform().window(window).await?;
    Ok(json!({ "left": left, "top": top, "width": width, "height": height, "windowState": state }))
}
