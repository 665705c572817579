//! The sequence that every page command follows: wait for its turn, begin its step, wait for the debugger, perform the
//! action, wait for the page to settle, and reply with what changed.

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{Action, Changes, Outcome},
    payload::CommandNote,
};

use super::{
    action_table::{self, ActionKind},
    actions::navigation::EMPTY_ERROR_PAGE,
    context::{CommandContext, Deadline, DrivenTab, Wait},
    documents::{current_documents, load_failure, require_access},
    errors::{TRY_AGAIN, not_loaded},
    feedback::{describe_effect, name_successor},
    outcome::{CommandStart, finish_command},
    settling::{ActivityCounts, settle, wait_for_side_effects},
};
use crate::{
    driver::Access,
    platform::{now, platform},
    recorder::is_debuggable,
    traffic::DebuggerLoss,
    worker::{
        WorkerState,
        driver::{new_tab_guard, page_access::access_to},
        errors::page_has_closed,
        recording::Recording,
    },
};

const DEBUGGER_POLL_MS: i64 = 10;
const PICTURE_TIMEOUT_MS: i64 = 300;
const PICTURE_POLL_MS: i64 = 10;
/// The debugger detaches from a closing tab a moment before Chrome reports the tab closed.
const CLOSE_POLL_MS: i64 = 15;
const CLOSE_POLLS: usize = 20;

/// What has to be set up before an action can be performed.
struct Prerequisites {
    needs_to_wait_for_debugger: bool,
    needs_new_tab_guard: bool,
    /// The page has changed since its last picture, so the step's screenshot has to be taken before the input.
    needs_picture: bool,
}

pub async fn run_command(tab: &DrivenTab, action: &Action, wants_outline: bool) -> Result<Value> {
    let kind = action_table::kind_of(action);
    let lock = tab.state.with_page(|page, _| page.lock.clone()).await?;
    let _turn = if kind == ActionKind::Acts { Some(tab.progress.wait_for_turn(&lock).await?) } else { None };
    tab.progress.restart_deadlines();
    tab.progress.check_cancelled()?;

    let ts = now();
    let (start, mut outcome, prerequisites) = tab.state.change(|state| begin(state, tab, action, ts)).await?;
    let command = CommandContext::new(tab, outcome.step.clone());
    let prepared = prepare(tab, action, prerequisites).await;
    let counts = if prepared.is_ok() { mark_start_of_action(tab, kind) } else { ActivityCounts::default() };
    let mut result = match prepared {
        Ok(()) => action_table::perform(&command, action).await,
        Err(error) => Err(error),
    };

    if tab.progress.has_acted() && !action_table::judges_own_input(action) {
        let settled = match result {
            Ok(_) if action.settles() => settle(tab, ts, command.step.target_document()).await,
            _ => Ok(true),
        };
        result = result_after_input(tab, result, settled, counts, &mut outcome.changes).await;
        wait_for_side_effects(tab, counts, start.child_count).await?;
        // The first page of a tab that the input opened may have been refused meanwhile.
        if let Some(refusal) = tab.state.activity(|activity| activity.refusal.take()) {
            result = Err(refusal);
        }
    }
    match result {
        Ok(_) if wants_outline && action_table::reports_outline(action) && !outcome.changes.closed => {
            describe_effect(tab, action, counts.navigations, &mut outcome.changes).await;
        }
        Err(error) if error.code == ErrorCode::StaleRef && !tab.progress.has_acted() => {
            result = Err(name_successor(tab, action, error).await);
        }
        _ => {}
    }
    tab.state.activity(|activity| {
        outcome.changes.navigated =
            activity.navigation_count > counts.navigations || tab.progress.has_missed_navigation();
        outcome.changes.status = activity.status.take().filter(|_| outcome.changes.navigated);
        outcome.changes.dialog.clone_from(&activity.dialog);
    });
    outcome.duration_ms = (now() - ts).unsigned_abs();
    let url_and_title = tab.sensors.take_url_and_title();
    tab.state.change(|state| finish_command(state, &start, outcome, url_and_title, result)).await?
}

/// Begins the command's step, and notes what the reply needs and would be unavailable if the action closes the tab.
fn begin(
    WorkerState { recording, driver }: &mut WorkerState,
    tab: &DrivenTab,
    action: &Action,
    ts: i64,
) -> (CommandStart, Outcome<Value>, Prerequisites) {
    let kind = action_table::kind_of(action);
    let acts = kind == ActionKind::Acts;
    let page = driver.pages.state_of(recording, tab.id);
    if acts {
        page.acting = Some(tab.state.task.caller.clone());
    }
    let start = CommandStart { tab: tab.id, owner: tab.owner(), ts, acts, child_count: page.children.len() };

    let session = &mut recording.session;
    let mut outcome = Outcome::default();
    if kind != ActionKind::Reads
        && session.partition_of(tab.id).owner() == tab.owner()
        && let Some(recorder) = session.recorder_mut(tab.owner()).filter(|recorder| !recorder.is_buffering())
    {
        let (name, arguments) = action.to_note();
        let note = CommandNote { name, arguments, ..CommandNote::default() };
        outcome.step = Some(recorder.begin_command(tab.id, note, acts, now()));
    }
    outcome.page = session.driving.page(tab.id).map(|page| page.name.clone()).unwrap_or_default();
    let recorder = session.recorder(tab.owner());
    outcome.session_id = recorder.and_then(|recorder| recorder.session_id()).unwrap_or_default().into();
    outcome.tab = recorder.and_then(|recorder| recorder.number_of(tab.id)).unwrap_or_default();

    let takes_screenshots = recorder.is_some_and(|recorder| recorder.takes_screenshots());
    let prerequisites = Prerequisites {
        needs_to_wait_for_debugger: !recording.debugger.is_ready(tab.id) && !matches!(action, Action::ClosePage(_)),
        needs_new_tab_guard: acts && new_tab_guard::is_needed(recording, tab.owner()),
        needs_picture: acts && takes_screenshots && recording.session.partition_of(tab.id).frames.is_outdated(tab.id),
    };
    (start, outcome, prerequisites)
}

async fn prepare(tab: &DrivenTab, action: &Action, prerequisites: Prerequisites) -> Result<()> {
    if prerequisites.needs_to_wait_for_debugger {
        wait_for_debugger(tab, matches!(action, Action::Navigate(_))).await?;
    }
    if prerequisites.needs_new_tab_guard {
        new_tab_guard::renew(&tab.state.task).await?;
    }
    if prerequisites.needs_picture {
        let has_picture =
            |state: &mut WorkerState| !state.recording.session.partition_of(tab.id).frames.is_outdated(tab.id);
        tab.state.task.wait_for_state(PICTURE_TIMEOUT_MS, PICTURE_POLL_MS, has_picture).await?;
    }
    tab.progress.check_cancelled()
}

/// Notes the tab's counters, and drops what an earlier command left, so that neither is taken for this action's effect.
fn mark_start_of_action(tab: &DrivenTab, kind: ActionKind) -> ActivityCounts {
    tab.state.activity(|activity| {
        if kind == ActionKind::Acts {
            activity.refusal = None;
            activity.download_url = None;
        }
        ActivityCounts::of(activity)
    })
}

/// With `may_leave_page`, a page that the debugger cannot attach to is replaced with a blank one.
async fn wait_for_debugger(tab: &DrivenTab, may_leave_page: bool) -> Result<()> {
    let inspect = |recording: &Recording| {
        let page = recording.session.recorder_in(tab.id).and_then(|recorder| recorder.page_of(tab.id));
        let page = page.map(|[url, _]| {
            let is_off_limits = !is_debuggable(&url) || recording.settings.rules().is_excluded(&url);
            (access_to(recording, tab.id, &url), is_off_limits)
        });
        let debugger = &recording.debugger;
        (debugger.is_ready(tab.id), debugger.awaits_retry(tab.id), debugger.loss_of(tab.id), page)
    };
    let mut has_left_page = false;
    loop {
        tab.progress.check_cancelled()?;
        let (is_ready, is_kept_out, loss, page) = tab.state.read(inspect).await?;
        if is_ready {
            return Ok(());
        }
        let (access, is_off_limits) = page.ok_or_else(page_has_closed)?;
        if let Some(loss @ DebuggerLoss::ForbiddenByPolicy(_)) = &loss {
            return Err(Error::new(ErrorCode::DebuggerUnavailable, loss.for_caller()));
        } else if is_kept_out && !is_off_limits && access == Access::Open && tab.progress.recover_debugger().await? {
            return Ok(());
        } else if has_left_page {
            // The debugger attaches once the blank page has loaded, unless the browser refuses it everywhere.
            if let Some(loss @ DebuggerLoss::Refused(_)) = loss.filter(|_| tab.progress.is_past(Deadline::Page)) {
                return Err(Error::new(ErrorCode::DebuggerUnavailable, loss.for_caller_on_blank_page()));
            }
        } else if may_leave_page && (is_off_limits || loss.is_some()) {
            has_left_page = true;
            platform().navigate_tab(tab.id, "about:blank").await?;
        } else if is_off_limits {
            require_access(tab, access).await?;
            let message = "The browser lets no extension into this page. Navigate elsewhere.";
            return Err(Error::new(ErrorCode::UrlRefused, message));
        } else if let Some(loss) = loss.filter(|_| tab.progress.is_past(Deadline::Element)) {
            return Err(Error::new(ErrorCode::DebuggerUnavailable, loss.for_caller()));
        }
        tab.progress.check_deadline(Wait::Debugger, Deadline::Page)?;
        tab.progress.pause_unchecked(Wait::Debugger, DEBUGGER_POLL_MS).await;
    }
}

/// Decides the result of a command that has given the page input. A dialog or a closed tab is then a success, although it
/// interrupted the command. A navigation that was refused or failed is an error, although the input went through.
async fn result_after_input(
    tab: &DrivenTab,
    result: Result<Value>,
    settled: Result<bool>,
    counts: ActivityCounts,
    changes: &mut Changes,
) -> Result<Value> {
    if let Some(refusal) = tab.state.activity(|activity| activity.refusal.take()) {
        return Err(refusal);
    }
    let (value, error) = match (result, settled) {
        (Ok(value), Ok(is_settled)) => {
            let has_navigated = tab.state.activity(|activity| activity.navigation_count > counts.navigations);
            if has_navigated || tab.progress.has_missed_navigation() {
                check_new_page(tab).await?;
            }
            changes.unsettled = !is_settled;
            return Ok(value);
        }
        (Ok(value), Err(error)) => (Some(value), error),
        (Err(error), _) => (None, error),
    };
    if tab.cdp.was_input_refused() {
        return Err(error);
    }
    let may_have_closed = matches!(error.code, ErrorCode::DebuggerUnavailable | ErrorCode::BrowserFailed);
    changes.closed = may_have_closed && has_closed(tab).await?;
    match (value, error.code) {
        (value, code) if changes.closed || code == ErrorCode::DialogOpen => Ok(value.unwrap_or_else(|| json!({}))),
        // The page got all of the input. A caller that was told of a failure would send the input a second time.
        (Some(value), ErrorCode::DebuggerUnavailable | ErrorCode::Cancelled) => {
            changes.unsettled = true;
            Ok(value)
        }
        (None, ErrorCode::DebuggerUnavailable) => {
            let cause = error.message.trim_end_matches(TRY_AGAIN).trim_end_matches([' ', '.']);
            let advice = "The page may have had a part of the input, so look at it before giving the command again.";
            Err(Error { message: format!("{cause}. {advice}"), ..error })
        }
        _ => Err(error),
    }
}

/// Fails if the page that the input led to did not load, or is refused.
async fn check_new_page(tab: &DrivenTab) -> Result<()> {
    if let Some(code) = load_failure(tab).await?.filter(|code| code != EMPTY_ERROR_PAGE) {
        return Err(not_loaded(&code));
    }
    // A single-page app changes its URL without a request, so there was none to hold and check.
    match current_documents(tab).await?.access {
        Access::Refused(error, _) => Err(error),
        Access::Open | Access::Ask(_) => Ok(()),
    }
}

async fn has_closed(tab: &DrivenTab) -> Result<bool> {
    for _ in 0..CLOSE_POLLS {
        if tab.state.read(|recording| recording.session.driving.page(tab.id).is_none()).await? {
            return Ok(true);
        }
        tab.progress.pause_unchecked(Wait::TabToClose, CLOSE_POLL_MS).await;
    }
    Ok(false)
}
