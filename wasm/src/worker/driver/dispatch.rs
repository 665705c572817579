//! Starting the task for one of the daemon's calls: checking that the caller may act, and finding the page.

use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, Error, ErrorCode, Result,
    drive::{Action, CallerPolicy},
};

use super::{
    Driver,
    commands::{self, DrivenTab},
    page_table,
    tasks::{Caller, TaskHandle},
    undriven_tab,
};
use crate::{
    driver::Owner,
    platform::{now, spawn},
    recorder::TabId,
    worker::{
        WorkerState,
        errors::{callers_are_stopped, run_has_ended},
        recording::Recording,
    },
};

impl Driver {
    /// Unless this fails, the command's task replies to `call`.
    pub async fn start_command(
        &mut self,
        recording: &mut Recording,
        call: u64,
        caller_policy: CallerPolicy,
        action: Action,
        answer_within_ms: Option<u32>,
        wants_outline: bool,
    ) -> Result<()> {
        let Some(cancellation) = recording.host.link().and_then(|link| link.cancellation_of(call)) else {
            return Ok(());
        };
        let answer_by = answer_within_ms.map(|ms| now() + i64::from(ms));
        let caller = Caller { call: Some(call), cancellation, answer_by };
        let owner = accept_caller_policy(recording, caller_policy, &action).await?;
        let Some(tab) = self.page_for(recording, owner, &action).await? else {
            spawn(run_browser_command(self.tasks.handle(owner).for_caller(caller), call, action));
            return Ok(());
        };
        recording.session.driving.activate_page(tab);
        self.reconcile_driven_pages(recording);
        self.reconcile_debugger(recording);
        let task = self.tasks.handle_for_page(owner, self.pages.state_of(recording, tab), caller);
        let tab = DrivenTab::for_action(task, recording, tab, &action);
        let running = self.tasks.count_page_command(owner);
        spawn(async move {
            tab.state.task.reply(call, commands::run_command(&tab, &action, wants_outline).await);
            drop(running);
        });
        Ok(())
    }

    /// Finds or opens the page that `action` is for, and makes sure that it is being recorded. Returns `None` for an
    /// action that is about no single page.
    async fn page_for(&mut self, recording: &mut Recording, owner: Owner, action: &Action) -> Result<Option<TabId>> {
        let tab = match (action, action.page_options()) {
            (Action::OpenPage(open), _) => {
                ensure_recording(recording, owner).await?;
                return self.pages.open_named(recording, owner, open).await.map(Some);
            }
            // Tidying up after a run is not worth a recording of its own.
            (Action::ClosePage(close), _) => {
                recording.check_takes_steps(owner)?;
                return self.pages.require_named(recording, owner, &close.name).await.map(Some);
            }
            (Action::SwitchPage(_) | Action::SwitchLatest(_), _) => self.pages.switch(recording, owner, action).await?,
            (_, Some(on)) => match self.pages.find(recording, owner, on.page.as_deref()).await? {
                Some(tab) => tab,
                None if matches!(action, Action::Navigate(_)) => {
                    ensure_recording(recording, owner).await?;
                    return page_table::open_tab(recording, owner, on.page.clone()).await.map(Some);
                }
                None => return Err(self.pages.not_found(recording, owner, on.page.as_deref())),
            },
            (_, None) => return self.pages.refresh(recording, owner).await.map(|()| None),
        };
        ensure_recording(recording, owner).await?;
        Ok(Some(tab))
    }

    /// Looks at `page`, or at the recording's current tab, for the final checks.
    pub fn start_probe(&self, recording: &Recording, call: u64, page: Option<String>, selectors: Vec<String>) {
        let tab = match page {
            Some(name) => recording.session.driving.named(&name).map(|page| page.tab),
            None => recording.session.main.recorder.as_ref().and_then(|recorder| recorder.current_tab()),
        };
        let Some(tab) = tab else {
            let probed = self.final_probe.result(recording, &selectors).unwrap_or_default();
            return recording.host.reply(call, Ok(json!(probed)));
        };
        let tab = self.tab_to_probe(recording, tab);
        spawn(async move {
            let probed = commands::probe(&tab, &selectors).await;
            tab.state.task.reply(call, probed.map(|probed| json!(probed)));
        });
    }

    pub(super) fn tab_to_probe(&self, recording: &Recording, tab: TabId) -> DrivenTab {
        let owner = recording.session.driving.owner_of(tab);
        let task = match self.pages.get(tab) {
            Some(page) => self.tasks.handle_for_page(owner, page, Caller::default()),
            None => self.tasks.handle(owner),
        };
        DrivenTab::for_probe(task, recording, tab)
    }

    pub async fn probe_before_close(&mut self, recording: &Recording, selectors: Vec<String>) -> Result<()> {
        self.final_probe.request(recording, selectors).await
    }

    pub fn open_undriven_tab(&self, call: u64, url: String) {
        let task = self.tasks.handle(Owner::Profile);
        spawn(async move { task.reply(call, undriven_tab::open(&url).await.map(|()| Value::Null)) });
    }
}

async fn ensure_recording(recording: &mut Recording, owner: Owner) -> Result<()> {
    match owner {
        Owner::Profile => recording.join_or_start_automatically().await,
        Owner::Run(_) => recording.check_takes_steps(owner),
    }
}

/// Fails if the caller may not give commands now. Otherwise the policy applies from here on, in the pages of the owner
/// that this returns.
async fn accept_caller_policy(
    recording: &mut Recording,
    caller_policy: CallerPolicy,
    action: &Action,
) -> Result<Owner> {
    let is_release = matches!(action, Action::Release { .. });
    if let Some(session_id) = &caller_policy.run {
        let owner = recording.session.owner_of_recording(session_id).ok_or_else(run_has_ended)?;
        recording.check_callers_allowed()?;
        recording.session.driving.run_mut(owner).ok_or_else(run_has_ended)?.caller_policy = caller_policy;
        return Ok(owner);
    } else if is_release && !recording.session.runs.is_empty() {
        let message = "A run has pages in this browser. Wait for its end, or stop it.";
        return Err(Error::new(ErrorCode::RunActive, message));
    } else if recording.settings.are_callers_stopped && !is_release {
        return Err(callers_are_stopped());
    }
    recording.session.driving.set_caller_policy(caller_policy, now());
    // A command for a page starts a recording, which fetches the privacy lists itself.
    match &*recording.session.main.recorder {
        _ if action.page_options().is_some() => {}
        None => recording.fetch_host_privacy().await?,
        Some(_) => recording.refresh_buffer_rules().await?,
    }
    Ok(Owner::Profile)
}

/// Carries out a command that is about no single page.
async fn run_browser_command(task: TaskHandle, call: u64, action: Action) {
    let result = match action {
        Action::SaveState { .. } => commands::save_state(&task).await.map(|state| json!(state)),
        Action::LoadState { state, .. } => commands::load_state(&task, state).await.map(|()| json!({})),
        Action::Release { .. } => {
            let release = |WorkerState { recording, driver }: &mut WorkerState| {
                driver.end_driving(recording, EndReason::UserStop)
            };
            task.with_state(release).await.map(|()| json!({}))
        }
        _ => page_table::list_with_target_ids(&task).await.map(|pages| json!({ "pages": pages })),
    };
    task.reply(call, result);
}
