//! Keeping a run's pages from leaving its origins through a new tab.
//!
//! A tab that a script opens sends its first request before the debugger can be there to hold it. So the browser's own
//! request rules block it. They cannot name a tab that is yet to be opened, only spare those that are known.

use serde_json::{Value, json};
use tabtrace_schema::Result;
use url::Url;
use wasm_bindgen_futures::spawn_local;

use crate::{chrome, recorder::TabId, worker::Worker};

pub const BLOCKED: &str = "net::ERR_BLOCKED_BY_CLIENT";
const MAX_RULES: usize = 100;

impl Worker {
    /// Brings the rules in line with the run, or removes them.
    pub(in crate::worker) fn fence_new_tabs(&self) -> impl Future<Output = Result<()>> + use<> {
        let mut rules: Vec<Value> = Vec::new();
        if let Some(run) = self.memory.driving.run.as_ref().filter(|run| !run.is_handed_over) {
            let origins = &run.charter.origins;
            let hosts: Vec<_> =
                origins.iter().filter_map(|origin| Some(Url::parse(origin).ok()?.host_str()?.to_owned())).collect();
            let rule = |action: &str, priority: u8, filter: String| {
                let condition = json!({ "urlFilter": filter, "initiatorDomains": hosts, "resourceTypes": ["main_frame"], "excludedTabIds": run.spared });
                json!({ "priority": priority, "action": { "type": action }, "condition": condition })
            };
            let allowed = origins.iter().map(|origin| rule("allow", 2, format!("|{origin}/")));
            rules.extend(
                [rule("block", 1, "*".into())].into_iter().chain(allowed).take(MAX_RULES).filter(|_| !hosts.is_empty()),
            );
        }
        rules.iter_mut().zip(1..).for_each(|(rule, id)| rule["id"] = json!(id));
        let change = json!({ "removeRuleIds": (1..=MAX_RULES).collect::<Vec<_>>(), "addRules": rules });
        let changed = chrome::begin("declarativeNetRequest.updateSessionRules", (change,));
        async { changed.await.map(drop) }
    }

    /// The rule also meets a tab that the person opens from the same site. That one is spared, and loaded again.
    pub(in crate::worker) fn spare_own_tab(&mut self, tab: TabId, url: &str) {
        let is_runs = self.memory.driving.page(tab).is_some_and(|page| page.is_active);
        if !is_runs && self.memory.driving.run.as_mut().is_some_and(|run| run.spared.insert(tab)) {
            let (spared, url) = (self.fence_new_tabs(), url.to_owned());
            spawn_local(async move {
                if spared.await.is_ok() {
                    drop(chrome::begin("tabs.update", (tab, json!({ "url": url }))));
                }
            });
        }
    }
}
