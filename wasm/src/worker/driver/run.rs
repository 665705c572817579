//! The worker's side of a run, which has the profile to itself: beginning it, handing its page to the user, and ending it.

use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, Result,
    drive::{CallerPolicy, RunPolicy, StartAt, StartedRun},
    payload::SessionEnd,
    wire::{CaptureOptions, DaemonRequest},
};

use super::{Driver, page_table};
use crate::{
    driver::{Provenance, Run, origin_of},
    platform::{now, platform, spawn},
    recorder::{TabId, TabInfo},
    worker::{
        WorkerState,
        errors::run_has_ended,
        recording::{Recording, Requester},
    },
};

pub struct RunRequest {
    pub task: String,
    pub extras: CaptureOptions,
    pub caller_policy: CallerPolicy,
    pub run_policy: RunPolicy,
    pub start: StartAt,
    /// The origins that the user granted by starting the run in the side panel.
    pub granted_origins: Vec<String>,
}

impl Driver {
    pub async fn begin_run(&mut self, recording: &mut Recording, request: RunRequest) -> Result<StartedRun> {
        let RunRequest { task, extras, caller_policy, mut run_policy, start, mut granted_origins } = request;
        recording.check_no_run()?;
        recording.check_callers_allowed()?;
        recording.session.driving.caller_policy = Some(caller_policy);
        let start_tab = self.find_start_tab(recording, &start).await?;
        recording.start(task, extras, true).await?;

        let origin = start_tab.as_ref().and_then(|tab| origin_of(&tab.url));
        run_policy.origins.extend(origin.clone());
        for secret in run_policy.secrets.iter_mut().filter(|secret| secret.origin.is_none()) {
            secret.origin.clone_from(&origin);
        }
        if let Some(recorder) = recording.session.recorder.as_mut() {
            recorder.learn_secrets(&run_policy.secrets);
        }
        if start == (StartAt::Front { is_granted: true }) {
            granted_origins.extend(origin.clone());
        }

        let driving = &mut *recording.session.driving;
        driving.deactivate_pages();
        for origin in granted_origins {
            driving.grant_once(origin, now());
        }
        let start_tab = start_tab.map(|tab| tab.id);
        let borrowed = start_tab.filter(|&tab| driving.page(tab).is_none());
        if let Some(tab) = borrowed {
            driving.add(tab, None, Provenance::Shared);
        }
        driving.run = Some(Run { run_policy, borrowed, ..Run::default() });
        driving.last_command = now();

        let entered = self.enter_start_tab(recording, start_tab).await;
        let tab = entered.inspect_err(|_| self.abandon_run(recording, EndReason::BrowserFailed))?;
        let page = recording.session.driving.page(tab).map(|page| page.name.clone()).unwrap_or_default();
        Ok(StartedRun { session_id: recording.session.session_id().unwrap_or_default().into(), page, origin })
    }

    /// Returns `None` if the run needs a new, blank page.
    async fn find_start_tab(&mut self, recording: &mut Recording, start: &StartAt) -> Result<Option<TabInfo>> {
        self.pages.refresh(recording).await?;
        let wanted = match start {
            StartAt::Blank => None,
            StartAt::Named(name) => Some(self.pages.require_named(recording, name).await?),
            StartAt::Current => recording.session.driving.current,
            StartAt::Front { .. } => platform().active_tab(None).await?.map(|tab| tab.id),
        };
        let is_usable = |tab: &TabInfo| origin_of(&tab.url).is_some() || tab.url == "about:blank";
        Ok(platform().all_tabs().await?.into_iter().find(|tab| Some(tab.id) == wanted && is_usable(tab)))
    }

    async fn enter_start_tab(&mut self, recording: &mut Recording, tab: Option<TabId>) -> Result<TabId> {
        let tab = match tab {
            Some(tab) => tab,
            None => page_table::open_tab(recording, None).await?,
        };
        let driving = &mut *recording.session.driving;
        driving.current = Some(tab);
        driving.activate_page(tab);
        if let Some(run) = &mut driving.run {
            run.spared = platform().all_tabs().await?.iter().map(|tab| tab.id).collect();
        }
        self.reconcile_driven_pages(recording);
        self.new_tabs.install_rules(recording).await?;
        Ok(tab)
    }

    /// Brings `page` to the front and lets the user go anywhere in it. Without a page, the run takes control back.
    pub async fn hand_over(&mut self, recording: &mut Recording, page: Option<String>) -> Result<()> {
        recording.session.driving.run.as_mut().ok_or_else(run_has_ended)?.is_handed_over = page.is_some();
        self.new_tabs.install_rules(recording).await?;
        let Some(page) = page.and_then(|name| recording.session.driving.named(&name)) else { return Ok(()) };
        let tab = platform().activate_tab(page.tab).await?;
        platform().focus_window(tab.window_id).await
    }

    /// Stops the recording. If the recording is a run's, this cancels the run, and the recording ends with it.
    pub fn stop_recording(&mut self, recording: &mut Recording, requester: Requester) -> Result<()> {
        if recording.session.driving.run.is_none() {
            return recording.begin_stop(Some(requester));
        }
        recording.add_stop_requester(requester);
        self.cancel_run(recording);
        Ok(())
    }

    /// Ends the run's commands at once, and asks the daemon to end the run. If the daemon does not, the worker does.
    pub(super) fn cancel_run(&mut self, recording: &Recording) {
        self.tasks.stop_all();
        let (link, task) = (recording.host.ready_link().cloned(), self.tasks.handle());
        let session_id = recording.session.session_id().map(String::from);
        spawn(async move {
            let request = DaemonRequest::Command { command: "runs cancel".into(), input: json!({ "id": session_id }) };
            let is_cancelled = match link {
                Some(link) => link.call_command::<Value>(request).await.is_ok(),
                None => false,
            };
            let abandon = |WorkerState { recording, driver }: &mut WorkerState| {
                if !is_cancelled && recording.session.session_id() == session_id.as_deref() {
                    driver.abandon_run(recording, EndReason::UserStop);
                }
            };
            task.with_state(abandon).await.ok();
        });
    }

    fn abandon_run(&mut self, recording: &mut Recording, reason: EndReason) {
        self.stop_with_verdict(recording, SessionEnd::errored(reason), None).ok();
    }

    pub fn stop_with_verdict(
        &mut self,
        recording: &mut Recording,
        end: SessionEnd,
        requester: Option<Requester>,
    ) -> Result<()> {
        if recording.session.driving.run.is_some() {
            self.tasks.stop_all();
            self.questions.clear();
        }
        if let Some(recorder) = recording.session.recorder.as_mut() {
            recorder.ending = Some(end);
        }
        recording.begin_stop(requester)
    }

    /// Call this when the recording has ended. The run's pages stay open; its secrets and "allow once" grants are dropped.
    pub fn forget_run(&mut self, recording: &mut Recording) {
        let Some(run) = recording.session.driving.run.take() else { return };
        if let Some(tab) = run.borrowed {
            self.pages.give_back(recording, tab);
        }
        recording.session.driving.once.clear();
        drop(self.new_tabs.install_rules(recording));
    }
}
