//! The worker's side of a run: beginning it, handing its page to the user, and ending it. Several runs can be under way,
//! each in pages of its own.

use serde_json::{Value, json};
use tabtrace_schema::{
    EndReason, Error, ErrorCode, Result,
    drive::{CallerPolicy, RunPolicy, StartAt, StartedRun},
    payload::SessionEnd,
    wire::{CaptureOptions, DaemonRequest, MAX_RUNS_AT_ONCE},
};

use super::{Driver, page_table};
use crate::{
    cdp::protocol::target,
    driver::{Owner, Provenance, Run, origin_of},
    platform::{TabPlacement, cdp_call, now, platform, spawn},
    recorder::{TabId, TabInfo},
    worker::{
        WorkerState,
        errors::{page_is_taken, run_has_ended},
        pending_replies::Condition,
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
    pub is_in_series: bool,
}

impl Driver {
    pub async fn begin_run(&mut self, recording: &mut Recording, request: RunRequest) -> Result<StartedRun> {
        let RunRequest { task, extras, caller_policy, mut run_policy, start, granted_origins, is_in_series } = request;
        recording.check_callers_allowed()?;
        if recording.session.runs.len() >= MAX_RUNS_AT_ONCE.into() {
            let message = format!("This browser has {MAX_RUNS_AT_ONCE} runs, which is its limit. Wait for one to end.");
            return Err(Error::new(ErrorCode::TooLarge, message));
        }
        let start_tab = self.find_start_tab(recording, &start, caller_policy.needs_grants).await?;
        if !is_in_series {
            self.end_idle_automatic_recording(recording).await?;
        }
        if recording.session.runs.is_empty() {
            recording.session.driving.spared = platform().all_tabs().await?.iter().map(|tab| tab.id).collect();
        }
        let origin = start_tab.as_ref().and_then(|tab| origin_of(&tab.url));
        run_policy.origins.extend(origin.clone());
        for secret in run_policy.secrets.iter_mut().filter(|secret| secret.origin.is_none()) {
            secret.origin.clone_from(&origin);
        }
        recording.session.driving.runs_begun += 1;
        let owner = Owner::Run(recording.session.driving.runs_begun);
        let session_id = recording.start_for_run(owner, &task, extras, &run_policy.secrets).await?;

        let driving = &mut *recording.session.driving;
        let mut once = driving.once.clone();
        once.extend(granted_origins);
        once.extend(origin.clone().filter(|_| start == StartAt::Front { is_granted: true }));
        driving.runs.push(Run {
            owner,
            began: now(),
            caller_policy,
            run_policy,
            once,
            current: None,
            is_handed_over: false,
            borrowed: start_tab.as_ref().map(|tab| tab.id).filter(|&tab| driving.page(tab).is_none()),
            is_in_series,
            closes_pages: false,
        });
        let entered = self.enter_start_tab(recording, owner, start_tab, extras).await;
        let tab = entered.inspect_err(|_| self.abandon_run(recording, owner, EndReason::BrowserFailed))?;
        // After an error the daemon would never learn of the run, and nobody would end it.
        recording.commit().await.inspect_err(|_| self.abandon_run(recording, owner, EndReason::BrowserFailed))?;
        let page = recording.session.driving.page(tab).map(|page| page.name.clone()).unwrap_or_default();
        Ok(StartedRun { session_id, page, origin })
    }

    /// Returns `None` if the run needs a new, blank page.
    async fn find_start_tab(
        &mut self,
        recording: &mut Recording,
        start: &StartAt,
        needs_grants: bool,
    ) -> Result<Option<TabInfo>> {
        if *start == StartAt::Blank {
            return Ok(None);
        }
        self.pages.refresh_with(recording, needs_grants).await?;
        let wanted = match start {
            StartAt::Named(name) => Some(self.pages.require_named(recording, Owner::Profile, name).await?),
            StartAt::Front { .. } => platform().active_tab(None).await?.map(|tab| tab.id),
            StartAt::Current | StartAt::Blank => recording.session.driving.current,
        };
        let is_usable = |tab: &TabInfo| origin_of(&tab.url).is_some() || tab.url == "about:blank";
        let tab = platform().all_tabs().await?.into_iter().find(|tab| Some(tab.id) == wanted && is_usable(tab));
        let Some(tab) = tab else { return Ok(None) };
        if recording.session.driving.run_in(tab.id).is_some() {
            return Err(page_is_taken());
        }
        let is_recorded = recording.session.recorder_in(tab.id).is_some_and(|it| it.number_of(tab.id).is_some());
        if is_recorded && recording.was_started_on_request() {
            let message = "That tab is being recorded. Stop the recording, or give the run an address to open.";
            return Err(Error::new(ErrorCode::AlreadyRecording, message));
        }
        Ok(Some(tab))
    }

    /// The commands before a run and those after it then have a recording each, unless a caller is at work meanwhile.
    async fn end_idle_automatic_recording(&self, recording: &mut Recording) -> Result<()> {
        let is_automatic = recording.session.main.session_id().is_some() && !recording.was_started_on_request();
        if !is_automatic || self.tasks.is_any_running(Owner::Profile) {
            return Ok(());
        }
        recording.end_automatic_recording().await
    }

    async fn enter_start_tab(
        &mut self,
        recording: &mut Recording,
        owner: Owner,
        open_tab: Option<TabInfo>,
        extras: CaptureOptions,
    ) -> Result<TabId> {
        let tab = match open_tab {
            Some(info) => self.take_open_tab(recording, owner, &info),
            None => page_table::open_tab(recording, owner, None).await?,
        };
        let driving = &mut *recording.session.driving;
        driving.set_current(tab);
        driving.activate_page(tab);
        driving.spared.insert(tab);
        recording.add_recordings_own_video(owner, extras)?;
        self.new_tabs.install_rules(recording).await?;
        self.reconcile(recording);
        Ok(tab)
    }

    /// Whatever a caller is doing in the tab ends here.
    fn take_open_tab(&mut self, recording: &mut Recording, owner: Owner, info: &TabInfo) -> TabId {
        let tab = info.id;
        self.pages.interrupt(tab, page_is_taken());
        page_table::stop_page_video(recording, tab);
        self.abort_held_requests_in(recording, tab);
        let driving = &mut *recording.session.driving;
        driving.add(tab, None, Provenance::Shared);
        driving.set_owner(tab, owner);
        recording.move_tab(tab, owner, false);
        if let Some(recorder) = recording.session.recorder_mut(owner) {
            recorder.add_tab_if_unknown(info);
        }
        tab
    }

    /// Brings `page` to the front and lets the user go anywhere in it. Without a page, the run takes control back.
    pub async fn hand_over(&mut self, recording: &mut Recording, session_id: &str, page: Option<String>) -> Result<()> {
        let owner = recording.session.owner_of_recording(session_id).ok_or_else(run_has_ended)?;
        recording.session.driving.run_mut(owner).ok_or_else(run_has_ended)?.is_handed_over = page.is_some();
        self.new_tabs.install_rules(recording).await?;
        let Some(page) = page.and_then(|name| recording.session.driving.named(&name)) else { return Ok(()) };
        let tab = platform().activate_tab(page.tab).await?;
        platform().focus_window(tab.window_id).await
    }

    /// Stops the main recording. If there is none, the daemon's request cancels the runs, whose recordings end with them.
    pub fn stop_recording(&mut self, recording: &mut Recording, requester: Requester) -> Result<()> {
        let runs: Vec<_> = recording.session.driving.runs.iter().map(|run| run.owner).collect();
        match requester {
            Requester::Daemon { call } if recording.session.main.session_id().is_none() && !runs.is_empty() => {
                runs.iter().for_each(|&owner| self.cancel_run(recording, owner));
                recording.replies.add(call, Condition::RecordingEnded(runs));
                Ok(())
            }
            requester => recording.begin_stop(Owner::Profile, Some(requester)),
        }
    }

    /// Ends the run's commands at once, and asks the daemon to end the run. If the daemon does not, the worker does.
    pub(super) fn cancel_run(&mut self, recording: &Recording, owner: Owner) {
        self.tasks.stop(owner);
        let (link, task) = (recording.host.ready_link().cloned(), self.tasks.handle(owner));
        let session_id = recording.session.partition(owner).and_then(|run| run.session_id());
        let input = json!({ "id": session_id });
        spawn(async move {
            let request = DaemonRequest::Command { command: "runs cancel".into(), input };
            let is_cancelled = match link {
                Some(link) => link.call_command::<Value>(request).await.is_ok(),
                None => false,
            };
            if !is_cancelled {
                let abandon = |WorkerState { recording, driver }: &mut WorkerState| {
                    driver.abandon_run(recording, owner, EndReason::UserStop);
                };
                task.with_state(abandon).await.ok();
            }
        });
    }

    fn abandon_run(&mut self, recording: &mut Recording, owner: Owner, reason: EndReason) {
        self.stop_with_verdict(recording, owner, SessionEnd::errored(reason), None).ok();
    }

    pub fn stop_with_verdict(
        &mut self,
        recording: &mut Recording,
        owner: Owner,
        end: SessionEnd,
        requester: Option<Requester>,
    ) -> Result<()> {
        if owner != Owner::Profile {
            self.tasks.stop(owner);
            self.questions.withdraw_those_of(owner);
        }
        if let Some(recorder) = recording.session.recorder_mut(owner) {
            recorder.ending = Some(end);
        }
        recording.begin_stop(owner, requester)
    }

    /// Call this when the owner's recording has ended. A run's policy and its "allow once" grants are dropped, and its
    /// pages are closed or left to the callers.
    pub async fn forget_run(&mut self, recording: &mut Recording, owner: Owner) {
        let Some(run) = recording.session.driving.run(owner).cloned() else { return };
        self.tasks.forget(owner);
        let pages = recording.session.driving.pages.iter().filter(|page| page.owner == owner);
        let pages: Vec<_> = pages.map(|page| (page.tab, page.provenance)).collect();
        let is_closed = |(_, provenance): &(_, Provenance)| run.closes_pages && *provenance == Provenance::Opened;
        let (closed, left): (Vec<_>, Vec<_>) = pages.iter().copied().partition(is_closed);
        for &(tab, _) in &pages {
            self.abort_held_requests_in(recording, tab);
        }
        self.close_tabs(recording, closed.iter().map(|(tab, _)| *tab).collect()).await;

        let driving = &mut *recording.session.driving;
        driving.runs.retain(|other| other.owner != owner);
        for page in driving.pages.iter_mut().filter(|page| page.owner == owner) {
            (page.owner, page.is_active) = (Owner::Profile, false);
        }
        // A caller that has been at work meanwhile keeps its current page.
        if !left.is_empty() && driving.last_command <= run.began {
            driving.current = run.current.or(driving.current);
        }
        if run.is_in_series {
            recording.expect_next_run();
        }
        recording.remove_partition(owner, !left.is_empty());
        for tab in closed.into_iter().map(|(tab, _)| tab).chain(run.borrowed) {
            self.pages.give_back(recording, tab);
        }
        drop(self.new_tabs.install_rules(recording));
    }

    /// The debugger closes a tab without letting its page ask whether to leave, which nobody would answer.
    async fn close_tabs(&mut self, recording: &Recording, tabs: Vec<TabId>) {
        self.closing_tabs.extend(&tabs);
        // Closing the last tab would end the browser.
        let are_all_closing = |open: Vec<TabInfo>| open.iter().all(|tab| self.closing_tabs.contains(&tab.id));
        if !tabs.is_empty() && platform().all_tabs().await.is_ok_and(are_all_closing) {
            platform().create_tab("about:blank", TabPlacement::Foreground).await.ok();
        }
        for tab in tabs {
            let cdp_events = recording.debugger.cdp_events();
            let target_id = cdp_events.if_listening(tab, |listener| listener.activity.main_frame.clone());
            let closed = cdp_call(tab, None, target::CloseTarget { target_id: target_id.unwrap_or_default() });
            spawn(async move {
                if closed.await.is_err() {
                    drop(platform().close_tab(tab));
                }
            });
        }
    }
}
