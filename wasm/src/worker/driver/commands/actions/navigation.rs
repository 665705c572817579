//! The `navigate`, `back`, `forward` and `reload` commands. They return once the navigation has committed, and
//! `settling.rs` then waits for the new page.

use tabtrace_schema::{Error, ErrorCode, Result, drive::complete_url};

use crate::{
    cdp::protocol::{Request, page},
    driver::risk,
    platform::now,
    worker::{
        debugger::TabActivity,
        driver::commands::{
            approval::quoted,
            context::{CommandContext, DrivenTab, StateAccess, Wait},
            documents::{require_access_to_page, require_access_to_url},
            errors::not_loaded,
        },
    },
};

/// A navigation that has not started by this time was cancelled, for example in a `beforeunload` dialog.
const START_TIMEOUT_MS: i64 = 2000;

/// Chrome's code for an error status with an empty body. That is not a failure to load, and the caller gets the status.
pub const EMPTY_ERROR_PAGE: &str = "net::ERR_HTTP_RESPONSE_CODE_FAILURE";

pub async fn navigate(CommandContext { tab, approval, .. }: &CommandContext<'_>, address: &str) -> Result<()> {
    let url = complete_url(address)?;
    require_access_to_url(tab, &url).await?;
    if let Some(need) = risk::of_address(&url).filter(|_| tab.is_run)
        && !take_start_url_exemption(&tab.state, &url).await?
    {
        approval.request_approval(need, &format!("Open {}", quoted(&url))).await?;
    }
    let navigations_before = navigation_count(tab);
    // A dialog that is already open makes the request below fail, and must not pass for the navigation's outcome.
    if tab.state.activity(|activity| activity.dialog.is_none()) {
        tab.progress.mark_acted();
    }
    let reply = tab.cdp.call_as(Wait::NavigationResponse, page::Navigate { url }).await.inspect_err(|error| {
        // Otherwise the page could still load after the command has given up.
        if error.code == ErrorCode::Timeout || tab.progress.check_cancelled().is_err() {
            tab.cdp.send(page::StopLoading {});
        }
    })?;
    if reply.is_download {
        return Ok(());
    }
    match reply.error_text.as_deref() {
        None | Some("" | EMPTY_ERROR_PAGE) => wait_for_commit(tab, navigations_before).await,
        Some(code) => Err(not_loaded(code)),
    }
}

/// The user gave a run's start URL themselves, so opening it needs no approval the first time.
async fn take_start_url_exemption(state_access: &StateAccess, url: &str) -> Result<bool> {
    let taken = state_access.change(|state| {
        let run = state.recording.session.driving.run_mut(state_access.task.owner)?;
        run.run_policy.first_url.take_if(|first| first == url)
    });
    Ok(taken.await?.is_some())
}

/// `offset` is -1 to go back and 1 to go forward.
pub async fn go_through_history(tab: &DrivenTab, offset: isize) -> Result<()> {
    let history = tab.cdp.call(page::GetNavigationHistory {}).await?;
    let Some(entry) = history.current_index.checked_add_signed(offset).and_then(|index| history.entries.get(index))
    else {
        let direction = if offset < 0 { "back" } else { "forward" };
        return Err(Error::new(ErrorCode::NavigationFailed, format!("There is no page to go {direction} to.")));
    };
    require_access_to_url(tab, &entry.url).await?;
    navigate_by(tab, page::NavigateToHistoryEntry { entry_id: entry.id }).await
}

pub async fn reload(tab: &DrivenTab) -> Result<()> {
    require_access_to_page(tab).await?;
    navigate_by(tab, page::Reload {}).await
}

/// Sends a request that makes the page navigate, and waits for the commit.
pub async fn navigate_by(tab: &DrivenTab, request: impl Request) -> Result<()> {
    let navigations_before = navigation_count(tab);
    tab.cdp.send_input([request]).await?;
    wait_for_commit(tab, navigations_before).await
}

/// Also returns if the navigation is refused, or never starts.
async fn wait_for_commit(tab: &DrivenTab, navigations_before: u64) -> Result<()> {
    let start_deadline = now() + START_TIMEOUT_MS;
    let is_pending = |activity: &mut TabActivity| {
        activity.navigation_count == navigations_before
            && activity.refusal.is_none()
            && (activity.is_navigating() || now() < start_deadline)
    };
    while tab.state.activity(is_pending) {
        tab.progress.pause(Wait::NavigationCommit).await?;
    }
    Ok(())
}

fn navigation_count(tab: &DrivenTab) -> u64 {
    tab.state.activity(|activity| activity.navigation_count)
}
