//! Keeping driven pages from reaching, through a new tab, what callers may not.
//!
//! A tab that a script opens sends its first request before the debugger can be there to hold it. So the browser's own
//! request rules block it: throughout a run, and otherwise while a caller's input could open one.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tabtrace_schema::Result;
use wasm_bindgen_futures::spawn_local;

use super::remote::Remote;
use crate::{
    chrome::{self, now, sleep},
    driver::{
        Access,
        new_tab_rules::{MAX_RULES, NewTabRules},
    },
    recorder::TabId,
    worker::{
        Worker,
        signals::{Signal, all_tabs},
        tap::command,
    },
};

pub const BLOCKED: &str = "net::ERR_BLOCKED_BY_CLIENT";
/// Chrome lets a page open a tab for five seconds after an input. The rest covers [`RENEW_MS`].
const GUARD_MS: i64 = 6500;
/// A CDP client's commands renew the guard no more often than this.
pub const RENEW_MS: i64 = 1000;
const RELOAD_WAIT_MS: i64 = 10_000;
const POLL_MS: i64 = 20;

/// The rules for callers other than a run.
#[derive(Default)]
pub struct NewTabGuard {
    /// When a caller was last at work. None while no rule is needed.
    renewed: Option<i64>,
    exempt_tabs: BTreeSet<TabId>,
    /// As the browser has them.
    installed: Vec<Value>,
    is_timer_set: bool,
    /// The blocked tabs that are being loaded again. They need the debugger before the recording has taken them in.
    pub reloading: BTreeSet<TabId>,
}

impl Worker {
    fn new_tab_rules(&self) -> NewTabRules {
        let (driving, guard) = (&self.memory.driving, &self.driver.new_tabs);
        match (&driving.run, &self.memory.recorder) {
            (Some(run), _) if !run.is_handed_over => NewTabRules::for_run(&run.charter.origins, run.spared.clone()),
            (None, Some(recorder)) if guard.renewed.is_some() => {
                let documents = driving.active().flat_map(|page| recorder.shown_in(page.tab).unwrap_or_default());
                let pages = driving.active().filter_map(|page| recorder.page_of(page.tab));
                let openers = documents.map(|document| document.origin).chain(pages.map(|[url, _]| url)).collect();
                // The debugger holds the requests of these.
                let debugged = driving.active().map(|page| page.tab).filter(|&tab| self.debugger.is_ready(tab));
                let exempt_tabs = guard.exempt_tabs.iter().copied().chain(debugged.filter(|tab| self.has_loaded(*tab)));
                let (grants, privacy) = (&self.settings.grants, self.settings.rules());
                NewTabRules::for_callers(driving, grants, &privacy, &openers, exempt_tabs.collect())
            }
            _ => NewTabRules::default(),
        }
    }

    /// A first request that set out before the debugger came is not held, and nor are its redirects.
    fn has_loaded(&self, tab: TabId) -> bool {
        self.memory.recorder.as_ref().is_some_and(|recorder| !recorder.is_arriving(tab))
    }

    /// Brings the browser's rules in line with the run or the callers, or removes them.
    pub(in crate::worker) fn fence_new_tabs(&mut self) -> impl Future<Output = Result<()>> + use<> {
        self.driver.new_tabs.installed = self.new_tab_rules().to_json();
        let change =
            json!({ "removeRuleIds": Vec::from_iter(1..=MAX_RULES), "addRules": self.driver.new_tabs.installed });
        let changed = chrome::begin("declarativeNetRequest.updateSessionRules", (change,));
        async { changed.await.map(drop) }
    }

    /// Whether there is an address that callers may not go to unasked. A run has rules of its own.
    pub(super) fn needs_new_tab_guard(&self) -> bool {
        let Some(terms) = self.memory.driving.terms.as_ref().filter(|terms| terms.run.is_none()) else { return false };
        let has_closed_sites = [&self.settings.privacy, &self.settings.host_privacy]
            .iter()
            .any(|rules| !rules.secret_sites.is_empty() || !rules.excluded_sites.is_empty());
        (terms.needs_grants && !self.settings.grants.all_sites)
            || !terms.urls.allowed.is_empty()
            || !terms.urls.blocked.is_empty()
            || has_closed_sites
    }

    async fn guard_new_tabs(&mut self) -> Result<()> {
        if self.driver.new_tabs.renewed.is_none() {
            self.driver.new_tabs.exempt_tabs = all_tabs().await?.iter().map(|tab| tab.id).collect();
        }
        self.driver.new_tabs.renewed = Some(now());
        if self.new_tab_rules().to_json() != self.driver.new_tabs.installed {
            self.fence_new_tabs().await.inspect_err(|_| self.driver.new_tabs.installed.clear())?;
        }
        Ok(())
    }

    /// Follows the pages while the guard lasts, and ends it once no input of a caller's can open a tab.
    pub(super) fn tend_new_tab_guard(&mut self) {
        let is_acting = self.driver.pages.values().any(|page| page.acting.is_some());
        let guard = &mut self.driver.new_tabs;
        let Some(renewed) = &mut guard.renewed else { return };
        if is_acting {
            *renewed = now();
        }
        let left = GUARD_MS - (now() - *renewed).abs();
        if left <= 0 {
            guard.renewed = None;
        } else if !std::mem::replace(&mut guard.is_timer_set, true) {
            self.signals.after(left, Signal::Run(Box::new(|worker| worker.driver.new_tabs.is_timer_set = false)));
        }
        if self.new_tab_rules().to_json() != self.driver.new_tabs.installed {
            drop(self.fence_new_tabs());
        }
    }

    /// A tab that has loaded a page and is none of the callers' is the person's.
    pub(in crate::worker) fn exempt_persons_tab(&mut self, tab: TabId) {
        if self.driver.new_tabs.renewed.is_some() && self.memory.driving.page(tab).is_none() {
            self.driver.new_tabs.exempt_tabs.insert(tab);
        }
    }

    /// Gives false for a tab that the rules leave alone already, which some other extension has blocked.
    fn exempt_tab(&mut self, tab: TabId) -> bool {
        match &mut self.memory.driving.run {
            Some(run) => run.spared.insert(tab),
            None => !self.driver.new_tabs.installed.is_empty() && self.driver.new_tabs.exempt_tabs.insert(tab),
        }
    }

    pub(in crate::worker) fn new_tab_blocked(&mut self, tab: TabId, url: &str) {
        let is_driven = self.memory.driving.page(tab).is_some_and(|page| page.is_active);
        // A run asks about its own tab when it next looks at it.
        if (is_driven && self.memory.driving.run.is_some()) || !self.exempt_tab(tab) {
            return;
        }
        let (exempted, url) = (self.fence_new_tabs(), url.to_owned());
        if !is_driven {
            // The rules also meet a tab that the person opens from the same site.
            return spawn_local(async move {
                if exempted.await.is_ok() {
                    drop(chrome::begin("tabs.update", (tab, json!({ "url": url }))));
                }
            });
        }
        // Only a new tab is asked about here, and closed. Any other shows the error, and loads when it is told to again.
        let Some(opener) = self.opener_of(tab) else { return };
        let (remote, access) = (self.remote_for(tab, self.caller_acting_in(opener)), self.access(&url));
        // The command that opened it waits, as for a navigation of its own page.
        remote.taps.if_there(opener, |tap| tap.watch.asking += 1);
        spawn_local(async move {
            let outcome = remote.admit_new_tab(tab, url, access, exempted).await;
            let is_refused = outcome.is_err();
            remote.tell(move |worker| {
                worker.driver.new_tabs.reloading.remove(&tab);
                if let Some(recorder) = worker.memory.recorder.as_mut().filter(|_| is_refused) {
                    recorder.expect_close(tab, now());
                }
            });
            if is_refused {
                drop(chrome::run("tabs.remove", (tab,)).await);
            }
            remote.taps.if_there(opener, |tap| {
                tap.watch.asking = tap.watch.asking.saturating_sub(1);
                tap.watch.refusal = outcome.err().or(tap.watch.refusal.take());
            });
        });
    }
}

impl Remote {
    /// To be awaited before input that may open a tab.
    pub(super) async fn guard_new_tabs(&self) -> Result<()> {
        self.with_waiting(|worker| Box::pin(worker.guard_new_tabs())).await?
    }

    async fn admit_new_tab(
        &self,
        tab: TabId,
        url: String,
        access: Access,
        exempted: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        if let Access::Ask(origin) = access {
            self.ask_person(origin).await?;
        }
        let prepare = move |worker: &mut Worker| {
            worker.require_open(&url)?;
            worker.driver.new_tabs.reloading.insert(tab);
            if let Some(recorder) = &mut worker.memory.recorder {
                recorder.expect_reload(tab);
            }
            Ok(())
        };
        self.with(prepare).await.flatten()?;
        exempted.await?;
        self.wait_until(move |worker| worker.debugger.is_ready(tab)).await?;
        // Unlike a new navigation, this keeps a form's data and the tab's opener.
        command(tab, None, "Page.reload", json!({})).await?;
        let is_blocked = move |worker: &mut Worker| {
            worker.driver.pages.get(&tab).is_some_and(|page| page.failure.as_deref() == Some(BLOCKED))
        };
        self.wait_until(move |worker| !is_blocked(worker)).await
    }

    async fn wait_until(&self, holds: impl Fn(&mut Worker) -> bool + Copy + 'static) -> Result<()> {
        let deadline = now() + RELOAD_WAIT_MS;
        while now() < deadline && !self.with(holds).await? {
            sleep(POLL_MS).await;
        }
        Ok(())
    }
}
