//! A run's hold on the profile: its beginning and end, and handing its page to the person.

use serde_json::json;
use tabtrace_schema::{
    EndReason, Error, ErrorCode, Result,
    drive::{Begun, Charter, StartAt, Terms},
    payload::SessionEnd,
    wire::{DaemonRequest, Extras, ToDaemon},
};
use wasm_bindgen_futures::spawn_local;

use super::stopped;
use crate::{
    chrome::{self, now},
    driver::{Provenance, Run, origin_of},
    recorder::{TabId, TabInfo},
    worker::{Worker, control::Requester, signals::all_tabs},
};

pub fn run_is_active() -> Error {
    Error::new(ErrorCode::RunActive, "A run has this browser to itself. Wait for its end, or stop it.")
}

pub fn run_has_ended() -> Error {
    Error::new(ErrorCode::Stopped, "The run was stopped.")
}

impl Worker {
    pub(in crate::worker) async fn begin_run(
        &mut self,
        task: String,
        extras: Extras,
        terms: Terms,
        mut charter: Charter,
        start: StartAt,
        mut granted: Vec<String>,
    ) -> Result<Begun> {
        if self.memory.driving.run.is_some() {
            return Err(run_is_active());
        }
        if self.settings.are_callers_stopped {
            return Err(stopped());
        }
        self.memory.driving.terms = Some(terms);
        let found = self.start_tab(&start).await?;
        self.start(task, extras, true).await?;

        let origin = found.as_ref().and_then(|tab| origin_of(&tab.url));
        charter.origins.extend(origin.clone());
        charter.secrets.iter_mut().for_each(|secret| secret.origin = secret.origin.take().or(origin.clone()));
        self.memory.recorder.iter_mut().for_each(|recorder| recorder.learn_secrets(&charter.secrets));
        let driving = &mut self.memory.driving;
        driving.pages.iter_mut().for_each(|page| page.is_active = false);
        granted.extend(origin.clone().filter(|_| start == StartAt::Front { is_granted: true }));
        granted.into_iter().for_each(|origin| driving.grant_once(origin, now()));
        let borrowed = found.as_ref().map(|tab| tab.id).filter(|&tab| driving.page(tab).is_none());
        borrowed.into_iter().for_each(|tab| driving.add(tab, None, Provenance::Shared));
        (driving.run, driving.last_command) = (Some(Run { charter, borrowed, ..Run::default() }), now());
        let tab = self
            .enter_start_tab(found.map(|tab| tab.id))
            .await
            .inspect_err(|_| self.abandon_run(EndReason::BrowserFailed))?;
        let page = self.memory.driving.page(tab).map(|page| page.name.clone()).unwrap_or_default();
        Ok(Begun { session_id: self.memory.session_id().unwrap_or_default().into(), page, origin })
    }

    async fn start_tab(&mut self, start: &StartAt) -> Result<Option<TabInfo>> {
        self.list_pages().await?;
        let tab = match start {
            StartAt::Blank => None,
            StartAt::Named(name) => Some(self.page_named(name).await?),
            StartAt::Current => self.memory.driving.current,
            StartAt::Front { .. } => {
                let front: Vec<TabInfo> =
                    chrome::call("tabs.query", (json!({ "active": true, "lastFocusedWindow": true }),)).await?;
                front.first().map(|tab| tab.id)
            }
        };
        let is_start =
            |info: &TabInfo| Some(info.id) == tab && (origin_of(&info.url).is_some() || info.url == "about:blank");
        Ok(all_tabs().await?.into_iter().find(is_start))
    }

    async fn enter_start_tab(&mut self, tab: Option<TabId>) -> Result<TabId> {
        let tab = match tab {
            Some(tab) => tab,
            None => self.new_page(None).await?,
        };
        let driving = &mut self.memory.driving;
        driving.current = Some(tab);
        driving.page_mut(tab).into_iter().for_each(|page| (page.is_active, page.was_driven) = (true, true));
        let tabs = all_tabs().await?;
        driving.run.iter_mut().for_each(|run| run.spared = tabs.iter().map(|tab| tab.id).collect());
        self.tend_driver();
        self.fence_new_tabs().await.map(|()| tab)
    }

    pub(in crate::worker) async fn hand_over(&mut self, page: Option<String>) -> Result<()> {
        self.memory.driving.run.as_mut().ok_or_else(run_has_ended)?.is_handed_over = page.is_some();
        self.fence_new_tabs().await?;
        let Some(page) = page.and_then(|name| self.memory.driving.named(&name)) else { return Ok(()) };
        let shown = chrome::begin("tabs.update", (page.tab, json!({ "active": true }))).await?;
        let window = chrome::property(&shown, "windowId").as_f64().map(|id| id as i64);
        chrome::run("windows.update", (window, json!({ "focused": true }))).await
    }

    /// The person has stopped the run in the browser. Its commands end now, and the daemon then ends its trace.
    pub(in crate::worker) fn cancel_run(&mut self) {
        self.driver.stops.set(self.driver.stops.get() + 1);
        let (link, remote, id) =
            (self.host.welcomed_link().cloned(), self.remote(), self.memory.session_id().map(String::from));
        spawn_local(async move {
            let request = DaemonRequest::Command { command: "runs cancel".into(), input: json!({ "id": id }) };
            let is_heard = match link {
                Some(link) => link.call_patiently::<serde_json::Value>(request).await.is_ok(),
                None => false,
            };
            let give_up = move |worker: &mut Worker| {
                if !is_heard && worker.memory.session_id() == id.as_deref() {
                    worker.abandon_run(EndReason::UserStop);
                }
            };
            remote.with(give_up).await.ok();
        });
    }

    /// The daemon may be waiting for the person to answer something about that page.
    pub(super) fn report_closed_run_page(&self, tab: TabId) {
        let driving = &self.memory.driving;
        if driving.run.is_some()
            && let Some(page) = driving.active().find(|page| page.tab == tab)
            && let (Some(link), Some(session_id)) = (self.host.link(), self.memory.session_id())
        {
            let is_last = driving.active().count() == 1;
            link.send(&ToDaemon::RunPageClosed { session_id: session_id.into(), page: page.name.clone(), is_last });
        }
    }

    fn abandon_run(&mut self, reason: EndReason) {
        self.conclude(SessionEnd::errored(reason), None).ok();
    }

    /// Stops the recording with a verdict.
    pub(in crate::worker) fn conclude(&mut self, end: SessionEnd, requester: Option<Requester>) -> Result<()> {
        if self.memory.driving.run.is_some() {
            self.driver.stops.set(self.driver.stops.get() + 1);
            self.driver.questions.clear();
        }
        self.memory.recorder.iter_mut().for_each(|recorder| recorder.ending = Some(end.clone()));
        self.begin_stop(requester)
    }

    /// Its recording has ended. Its pages stay open, and its secrets and grants for once go.
    pub(in crate::worker) fn forget_run(&mut self) {
        let Some(run) = self.memory.driving.run.take() else { return };
        run.borrowed.into_iter().for_each(|tab| self.give_back(tab));
        self.memory.driving.once.clear();
        drop(self.fence_new_tabs());
    }
}
