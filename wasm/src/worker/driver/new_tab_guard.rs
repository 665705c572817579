//! Keeping a driven page from reaching, through a new tab, a site that callers may not reach.
//!
//! A tab that a script opens sends its first request before the debugger can attach and pause it. So Chrome's own
//! `declarativeNetRequest` rules block that request: throughout a run, and otherwise for as long as a caller's input could
//! open a tab. A blocked tab is then checked here, and either reloaded or closed.

use std::collections::BTreeSet;

use tabtrace_schema::Result;

use super::{
    DriverEvent,
    page_access::{access_to, require_open},
    page_table::PageTable,
    permission,
    tasks::{TaskHandle, Tasks},
};
use crate::{
    cdp::protocol::page,
    driver::{
        Access, Owner, Provenance,
        new_tab_rules::{MAX_RULES, NewTabRules},
    },
    platform::{Pending, cdp_call, now, platform, spawn},
    recorder::TabId,
    worker::{WorkerState, events::Event, recording::Recording},
};

pub const BLOCKED: &str = "net::ERR_BLOCKED_BY_CLIENT";
/// Chrome lets a page open a tab for five seconds after an input. The remainder covers [`RENEW_MS`].
const GUARD_MS: i64 = 6500;
/// A CDP client's commands renew the guard at most this often.
pub const RENEW_MS: i64 = 1000;
const RELOAD_TIMEOUT_MS: i64 = 10_000;
const POLL_MS: i64 = 20;
/// Chrome reports a blocked tab within this time, by which the rule that blocked it may be gone.
const BLOCK_REPORT_MS: i64 = 3000;

#[derive(Default)]
pub struct NewTabGuard {
    /// When a caller other than a run last gave input, or `None` while such callers need no rules.
    renewed_at: Option<i64>,
    /// The user's tabs, and the tabs that have been checked already.
    exempt_tabs: BTreeSet<TabId>,
    installed_rules: Vec<NewTabRules>,
    /// When rules that were in force were last replaced.
    replaced_at: Option<i64>,
    /// The user's tabs that were loaded again and have yet to show a page.
    retried_tabs: BTreeSet<TabId>,
    is_timer_set: bool,
    /// The blocked tabs that are being reloaded. They need the debugger before they have joined the recording.
    reloading: BTreeSet<TabId>,
}

/// True if some URL is refused or needs a grant. A run always has rules, and so needs no guard.
pub fn is_needed(Recording { session, settings, .. }: &Recording, owner: Owner) -> bool {
    let Some(caller_policy) = session.driving.caller_policy.as_ref().filter(|_| owner == Owner::Profile) else {
        return false;
    };
    let has_closed_sites = [&settings.privacy, &settings.host_privacy]
        .iter()
        .any(|rules| !rules.secret_sites.is_empty() || !rules.excluded_sites.is_empty());
    (caller_policy.needs_grants && !settings.grants.all_sites)
        || !caller_policy.urls.allowed.is_empty()
        || !caller_policy.urls.blocked.is_empty()
        || has_closed_sites
}

/// Await this before any input that could open a tab.
pub async fn renew(task: &TaskHandle) -> Result<()> {
    task.with_state_async(async |state| state.driver.new_tabs.renew(&state.recording).await).await?
}

impl NewTabGuard {
    pub fn reloading_tabs(&self) -> impl Iterator<Item = TabId> {
        self.reloading.iter().copied()
    }

    fn wanted_rules(&self, Recording { session, settings, debugger, .. }: &Recording) -> Vec<NewTabRules> {
        let driving = &session.driving;
        // The debugger pauses the requests of a tab that it is attached to, but not a first request that was sent before
        // it attached, nor that request's redirects.
        let is_intercepted = |tab: &TabId| {
            debugger.is_ready(*tab) && session.recorder_in(*tab).is_some_and(|it| !it.is_loading_first_page(*tab))
        };
        let with_intercepted = |tabs: &BTreeSet<TabId>| {
            tabs.iter().copied().chain(driving.active().map(|page| page.tab).filter(is_intercepted)).collect()
        };
        let restricted = driving.runs.iter().filter(|run| !run.is_handed_over);
        let mut rules: Vec<_> = restricted
            .map(|run| NewTabRules::for_run(&run.run_policy.origins, with_intercepted(&driving.spared)))
            .collect();
        if let Some(recorder) = session.main.recorder.as_ref().filter(|_| self.renewed_at.is_some()) {
            let driven = || driving.active_of(Owner::Profile);
            let documents = driven().flat_map(|page| recorder.documents_in(page.tab).unwrap_or_default());
            let pages = driven().filter_map(|page| recorder.page_of(page.tab));
            let openers = documents.map(|document| document.origin).chain(pages.map(|[url, _]| url)).collect();
            let exempt_tabs = with_intercepted(&self.exempt_tabs);
            rules.push(NewTabRules::for_callers(driving, &settings.grants, &settings.rules(), &openers, exempt_tabs));
        }
        rules
    }

    /// Replaces Chrome's rules with those that are needed now, which may be none.
    pub fn install_rules(&mut self, recording: &Recording) -> Pending<()> {
        if !self.installed_rules.is_empty() {
            self.replaced_at = Some(now());
        }
        self.installed_rules = self.wanted_rules(recording);
        platform().replace_request_rules(&Vec::from_iter(1..=MAX_RULES), &NewTabRules::to_json(&self.installed_rules))
    }

    async fn renew(&mut self, recording: &Recording) -> Result<()> {
        if self.renewed_at.is_none() {
            self.exempt_tabs = platform().all_tabs().await?.iter().map(|tab| tab.id).collect();
        }
        self.renewed_at = Some(now());
        if self.wanted_rules(recording) != self.installed_rules {
            self.install_rules(recording).await.inspect_err(|_| self.installed_rules.clear())?;
        }
        Ok(())
    }

    /// Updates the rules as pages navigate, and removes them once no input of a caller can open a tab any more.
    pub fn reconcile(&mut self, recording: &Recording, is_command_acting: bool) {
        self.expire_guard_of_callers(recording, is_command_acting);
        if self.wanted_rules(recording) != self.installed_rules {
            drop(self.install_rules(recording));
        }
    }

    fn expire_guard_of_callers(&mut self, recording: &Recording, is_command_acting: bool) {
        let Some(renewed_at) = &mut self.renewed_at else { return };
        if is_command_acting {
            *renewed_at = now();
        }
        let remaining_ms = GUARD_MS - (now() - *renewed_at).abs();
        if remaining_ms <= 0 {
            self.renewed_at = None;
        } else if !self.is_timer_set {
            self.is_timer_set = true;
            recording.events.send_after(remaining_ms, Event::Driver(DriverEvent::NewTabGuardTimerFired));
        }
    }

    pub fn handle_timer(&mut self) {
        self.is_timer_set = false;
    }

    /// Call this when a tab has loaded a page. If no caller knows the tab, it is the user's.
    pub fn exempt_if_users_tab(&mut self, recording: &mut Recording, tab: TabId) {
        self.forget_tab(tab);
        if recording.session.driving.page(tab).is_none() {
            self.exempt(recording, tab);
        }
    }

    pub fn forget_tab(&mut self, tab: TabId) {
        self.retried_tabs.remove(&tab);
    }

    /// Returns false if the rules did not apply to the tab, which means that another extension has blocked it.
    fn exempt(&mut self, recording: &mut Recording, tab: TabId) -> bool {
        let driving = &mut recording.session.driving;
        let is_new_for_runs = !driving.runs.is_empty() && driving.spared.insert(tab);
        let is_new_for_callers = self.renewed_at.is_some() && self.exempt_tabs.insert(tab);
        is_new_for_runs || (is_new_for_callers && !NewTabRules::to_json(&self.installed_rules).is_empty())
    }

    pub fn handle_blocked_tab(
        &mut self,
        recording: &mut Recording,
        pages: &mut PageTable,
        tasks: &Tasks,
        tab: TabId,
        url: &str,
    ) {
        let (driving, access) = (&recording.session.driving, access_to(recording, tab, url));
        let (owner, is_handed_over) =
            (driving.owner_of(tab), driving.run_in(tab).is_some_and(|run| run.is_handed_over));
        let is_driven = driving.page(tab).is_some_and(|page| page.is_active) && !is_handed_over;
        // A run asks about its own blocked tab when it next looks at that tab. One that it may open was blocked by the rules
        // of another owner whose pages are on the same host.
        if is_driven && owner != Owner::Profile && access != Access::Open {
            return;
        }
        // A pop-up that a run has left behind stays blocked.
        let is_users = driving.page(tab).is_none_or(|page| page.provenance != Provenance::Opened);
        let had_rules = self.exempt(recording, tab);
        let had_earlier_rules = is_users && self.replaced_at.is_some_and(|ts| now() - ts < BLOCK_REPORT_MS);
        let is_retried = !is_driven && (had_rules || had_earlier_rules) && self.retried_tabs.insert(tab);
        if !had_rules && !is_retried {
            return;
        }
        let (exempted, url) = (self.install_rules(recording), url.to_owned());
        if !is_driven {
            // The rules also catch a tab that the user opens from the same site. That tab is simply loaded again.
            return spawn(async move {
                if exempted.await.is_ok() {
                    drop(platform().navigate_tab(tab, &url));
                }
            });
        }
        // A driven tab that is not new just shows the error, and loads when a caller navigates it again.
        let Some(opener) = pages.opener_of(tab) else { return };
        let caller = pages.caller_in(recording, opener);
        let task = tasks.handle_for_page(owner, pages.state_of(recording, tab), caller);
        // The command that opened the tab waits for the decision, as it would for a navigation of its own page.
        task.cdp_events.if_listening(opener, |listener| listener.activity.question_opened());
        spawn(async move {
            let outcome = reload_if_allowed(&task, tab, &url, access, exempted).await;
            task.send(DriverEvent::BlockedTabDecided { tab, is_refused: outcome.is_err() });
            if outcome.is_err() {
                platform().close_tab(tab).await.ok();
            }
            task.cdp_events.if_listening(opener, |listener| {
                listener.activity.question_closed();
                if let Err(refusal) = outcome {
                    listener.activity.refusal = Some(refusal);
                }
            });
        });
    }

    pub fn handle_decision(&mut self, recording: &mut Recording, tab: TabId, is_refused: bool) {
        self.reloading.remove(&tab);
        if is_refused && let Some(recorder) = recording.session.recorder_in_mut(tab) {
            recorder.expect_close(tab, now());
        }
    }
}

async fn reload_if_allowed(
    task: &TaskHandle,
    tab: TabId,
    url: &str,
    access: Access,
    exempted: Pending<()>,
) -> Result<()> {
    if let Access::Ask(origin) = access {
        permission::request_origin(task, &origin).await?;
    }
    let prepare = |WorkerState { recording, driver }: &mut WorkerState| {
        require_open(recording, tab, url)?;
        driver.new_tabs.reloading.insert(tab);
        if let Some(recorder) = recording.session.recorder_in_mut(tab) {
            recorder.expect_reload(tab);
        }
        Ok(())
    };
    task.with_state(prepare).await.flatten()?;
    exempted.await?;
    task.wait_for_state(RELOAD_TIMEOUT_MS, POLL_MS, |state| state.recording.debugger.is_ready(tab)).await?;
    // Unlike a new navigation, a reload keeps a form's data and the tab's opener.
    cdp_call(tab, None, page::Reload {}).await?;
    task.wait_for_state(RELOAD_TIMEOUT_MS, POLL_MS, |state| {
        state.driver.pages.get(tab).is_none_or(|page| page.failure.as_deref() != Some(BLOCKED))
    })
    .await
}
