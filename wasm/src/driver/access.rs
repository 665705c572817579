//! The pages that callers may drive, and the origins that the user has granted them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Error, ErrorCode, PrivacyRules,
    drive::{CallerPolicy, Refusal, RunPolicy, Viewport},
    popup::Grant,
};
use url::Url;

use crate::{antibot, recorder::TabId};

/// After this long without a command, the debugger detaches, "allow once" grants expire and an automatic recording ends.
pub const IDLE_MS: u64 = 5 * 60_000;

/// The driver's state in session storage. It survives a restart of the worker, but not of the browser.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Driving {
    /// Oldest first.
    pub pages: Vec<Page>,
    /// The current page of the callers. Each run has its own, as it has its own grants and policy.
    pub current: Option<TabId>,
    /// The origins with an "allow once" grant, which lasts until the driving ends.
    pub once: BTreeSet<String>,
    /// The policy that came with the last command. It also applies to what a page does by itself afterwards.
    pub caller_policy: Option<CallerPolicy>,
    /// When a caller was last active, or last got an "allow once" grant.
    pub last_command: i64,
    /// The ids of the requests that are paused until the user answers, each with its tab.
    #[serde(default)]
    pub held_requests: BTreeMap<String, TabId>,
    /// The tab group that holds the tabs which callers opened.
    pub group: Option<i64>,
    /// The origins that driven pages have shown. A saved state includes their localStorage.
    pub visited: BTreeSet<String>,
    /// Oldest first.
    pub runs: Vec<Run>,
    /// The tabs that are exempt from the runs' request rules for new tabs.
    pub spared: BTreeSet<TabId>,
    /// The tabs that a CDP client is attached to.
    #[serde(default)]
    pub client_tabs: BTreeSet<TabId>,
    pub(crate) pages_named: u32,
    pub(crate) runs_begun: u32,
}

/// Whom a tab, a recorder or a task belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Owner {
    /// The user and all callers, who share whatever no run has taken.
    #[default]
    Profile,
    /// A run, by a number that is never used again.
    Run(u32),
}

/// A run has its pages to itself, and its policy applies in those pages only.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub owner: Owner,
    pub began: i64,
    pub caller_policy: CallerPolicy,
    pub run_policy: RunPolicy,
    /// The origins that are granted until the run ends.
    pub once: BTreeSet<String>,
    pub current: Option<TabId>,
    /// True while the user has taken over the page, and may navigate anywhere.
    pub is_handed_over: bool,
    /// The tab that was shared for this run alone.
    pub borrowed: Option<TabId>,
    pub is_in_series: bool,
    /// True if the tabs that the run has opened are closed when it ends.
    pub closes_pages: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Page {
    pub tab: TabId,
    pub name: String,
    pub provenance: Provenance,
    pub owner: Owner,
    pub viewport: Option<Viewport>,
    /// True if the page has been driven since the driving last ended. An active page has the debugger.
    pub is_active: bool,
    pub was_driven: bool,
    /// The highest ref that has been given out, so that a restarted worker does not reuse one.
    pub last_ref: u32,
    /// The origin that the user granted by sharing the tab.
    #[serde(default)]
    pub shared_origin: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Provenance {
    /// A caller opened the tab, or a driven page did.
    Opened,
    /// The user shared the tab in the popup.
    Shared,
    /// The tab was already open in a browser that Tabtrace launched, where callers may use every tab.
    Found,
}

/// The permanent grants, which are stored with the profile's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub origins: BTreeSet<String>,
    pub all_sites: bool,
}

#[derive(Debug, PartialEq)]
pub enum Access {
    Open,
    /// The user has to grant this origin first.
    Ask(String),
    /// The flag is true if a frame may still load the URL, as when it is only missing from the allow-list. Callers
    /// cannot read such a frame.
    Refused(Error, bool),
}

impl Driving {
    pub fn page(&self, tab: TabId) -> Option<&Page> {
        self.pages.iter().find(|page| page.tab == tab)
    }

    pub fn page_mut(&mut self, tab: TabId) -> Option<&mut Page> {
        self.pages.iter_mut().find(|page| page.tab == tab)
    }

    pub fn named(&self, name: &str) -> Option<&Page> {
        self.pages.iter().find(|page| page.name == name)
    }

    pub fn active(&self) -> impl Iterator<Item = &Page> {
        self.pages.iter().filter(|page| page.is_active)
    }

    pub fn active_of(&self, owner: Owner) -> impl Iterator<Item = &Page> {
        self.active().filter(move |page| page.owner == owner)
    }

    pub fn owner_of(&self, tab: TabId) -> Owner {
        self.page(tab).map_or(Owner::Profile, |page| page.owner)
    }

    pub fn run(&self, owner: Owner) -> Option<&Run> {
        self.runs.iter().find(|run| run.owner == owner)
    }

    pub fn run_mut(&mut self, owner: Owner) -> Option<&mut Run> {
        self.runs.iter_mut().find(|run| run.owner == owner)
    }

    /// The run that has taken the tab.
    pub fn run_in(&self, tab: TabId) -> Option<&Run> {
        self.run(self.owner_of(tab))
    }

    /// `None` before a caller's first command, and for a run that has ended.
    pub fn caller_policy_of(&self, owner: Owner) -> Option<&CallerPolicy> {
        match owner {
            Owner::Profile => self.caller_policy.as_ref(),
            Owner::Run(_) => Some(&self.run(owner)?.caller_policy),
        }
    }

    pub fn once_of(&self, owner: Owner) -> &BTreeSet<String> {
        self.run(owner).map_or(&self.once, |run| &run.once)
    }

    pub fn current_of(&self, owner: Owner) -> Option<TabId> {
        match owner {
            Owner::Profile => self.current,
            Owner::Run(_) => self.run(owner)?.current,
        }
    }

    /// Makes the page the current one of its owner.
    pub fn set_current(&mut self, tab: TabId) {
        match self.run_mut(self.owner_of(tab)) {
            Some(run) => run.current = Some(tab),
            None => self.current = Some(tab),
        }
    }

    pub fn set_owner(&mut self, tab: TabId, owner: Owner) {
        if let Some(page) = self.page_mut(tab) {
            page.owner = owner;
        }
    }

    pub fn activate_page(&mut self, tab: TabId) {
        if let Some(page) = self.page_mut(tab) {
            page.is_active = true;
            page.was_driven = true;
        }
    }

    pub fn has_driven_pages(&self) -> bool {
        self.pages.iter().any(|page| page.was_driven)
    }

    /// The runs' pages stay active.
    pub fn deactivate_pages(&mut self) {
        for page in self.pages.iter_mut().filter(|page| page.owner == Owner::Profile) {
            page.is_active = false;
        }
    }

    /// Applies the policy of a caller who is acting now.
    pub fn set_caller_policy(&mut self, caller_policy: CallerPolicy, now: i64) {
        self.caller_policy = Some(caller_policy);
        self.last_command = now;
    }

    /// False in a browser that Tabtrace launched, where callers may use every origin and every tab.
    pub fn needs_grants(&self) -> bool {
        self.caller_policy.as_ref().is_none_or(|caller_policy| caller_policy.needs_grants)
    }

    /// Adds the tab as a page, or renames its page. A new page without a name gets `page-1`, `page-2` and so on.
    pub fn add(&mut self, tab: TabId, name: Option<String>, provenance: Provenance) {
        match (self.page_mut(tab), name) {
            (Some(page), name) => page.name = name.unwrap_or_else(|| page.name.clone()),
            (None, name) => {
                let name = name.unwrap_or_else(|| self.next_name());
                self.pages.push(Page {
                    tab,
                    name,
                    provenance,
                    owner: Owner::Profile,
                    viewport: None,
                    is_active: false,
                    was_driven: false,
                    last_ref: 0,
                    shared_origin: None,
                });
            }
        }
    }

    fn next_name(&mut self) -> String {
        self.pages_named += 1;
        let name = format!("page-{}", self.pages_named);
        if self.named(&name).is_some() { self.next_name() } else { name }
    }

    /// Also ends the grant that came from sharing the tab. If this was the current page, no other page takes its place,
    /// so that the next command cannot land on another caller's page.
    pub fn remove(&mut self, tab: TabId) {
        let shared_origin = self.page(tab).and_then(|page| page.shared_origin.clone());
        self.pages.retain(|page| page.tab != tab);
        if let Some(origin) = shared_origin
            && self.pages.iter().all(|page| page.shared_origin.as_ref() != Some(&origin))
        {
            // A run that began while the tab was shared has a copy of the grant.
            for once in self.runs.iter_mut().map(|run| &mut run.once).chain([&mut self.once]) {
                once.remove(&origin);
            }
        }
        for current in self.runs.iter_mut().map(|run| &mut run.current).chain([&mut self.current]) {
            current.take_if(|current| *current == tab);
        }
    }

    /// What callers may do with the URL. No run's limits or grants apply to them.
    pub fn access(&self, url: &str, grants: &Grants, rules: &PrivacyRules) -> Access {
        self.access_of(Owner::Profile, url, grants, rules)
    }

    pub fn access_of(&self, owner: Owner, url: &str, grants: &Grants, rules: &PrivacyRules) -> Access {
        let refused = |reason: &str, is_unlisted| {
            let site = origin_of(url).unwrap_or_else(|| {
                format!("{}:", url.split(':').next().unwrap_or_default().chars().take(20).collect::<String>())
            });
            Access::Refused(
                Error::new(ErrorCode::UrlRefused, format!("An address at {site} is refused: {reason}.")),
                is_unlisted,
            )
        };
        let Some(caller_policy) = self.caller_policy_of(owner) else {
            return refused("no command has been given", false);
        };
        if rules.is_excluded(url) || rules.is_secret_site(url) {
            let message = "That site is one of the person's secret or excluded sites, which no caller may reach.";
            return Access::Refused(Error::new(ErrorCode::UrlRefused, message), true);
        }
        if let Some(refusal) = caller_policy.urls.refusal(url) {
            return refused(refusal.reason(), refusal == Refusal::NotAllowed);
        }
        match self.run(owner) {
            Some(run) if run.run_policy.blocks(url) => {
                return refused("it matches a blocked pattern of this run", false);
            }
            Some(_) if antibot::is_vendor_frame(url) => return refused("a bot check is for the person alone", true),
            _ => {}
        }
        let is_open = |origin: &String| self.is_granted(owner, origin, grants) && !self.is_beyond_run(owner, origin);
        origin_of(url).filter(|origin| !is_open(origin)).map_or(Access::Open, Access::Ask)
    }

    /// Returns the web origins that were granted by name or visited, and that callers may still use.
    pub fn known_origins<'a>(
        &'a self,
        grants: &'a Grants,
        rules: &'a PrivacyRules,
    ) -> impl Iterator<Item = &'a String> {
        let known = grants.origins.iter().chain(&self.once).chain(&self.visited);
        known.filter(|origin| origin.starts_with("http") && self.access(origin, grants, rules) == Access::Open)
    }

    /// True if a cookie of this domain is sent to a site that callers may use.
    pub fn has_cookies_of(&self, domain: &str, grants: &Grants, rules: &PrivacyRules) -> bool {
        let site = domain.trim_start_matches('.');
        let is_sent_to = |host: &str| host == site || (domain.starts_with('.') && host.ends_with(domain));
        self.access(&format!("https://{site}/"), grants, rules) == Access::Open
            || self
                .known_origins(grants, rules)
                .filter_map(|origin| Url::parse(origin).ok())
                .any(|url| url.host_str().is_some_and(is_sent_to))
    }

    pub fn is_granted(&self, owner: Owner, origin: &str, grants: &Grants) -> bool {
        self.caller_policy_of(owner).is_some_and(|caller_policy| !caller_policy.needs_grants)
            || grants.all_sites
            || grants.origins.contains(origin)
            || self.once_of(owner).contains(origin)
    }

    pub fn is_beyond_run(&self, owner: Owner, origin: &str) -> bool {
        self.run(owner).is_some_and(|run| !run.run_policy.origins.contains(origin))
    }

    /// An "allow once" grant is for `owner` alone.
    pub fn grant(&mut self, owner: Owner, origin: &str, grant: Grant, grants: &mut Grants, now: i64) {
        match grant {
            Grant::Deny => {}
            Grant::Once if owner == Owner::Profile => self.grant_once(origin.into(), now),
            Grant::Once => drop(self.run_mut(owner).map(|run| run.once.insert(origin.into()))),
            Grant::Always => drop(grants.origins.insert(origin.into())),
            Grant::AllSites => grants.all_sites = true,
        }
    }

    pub fn grant_once(&mut self, origin: String, now: i64) {
        // The new grant resets the idle time, which must not extend the grants that are already overdue.
        self.expire_grants(now);
        self.once.insert(origin);
        self.last_command = now;
    }

    /// A clock that was set back must not make a grant last longer.
    pub fn is_idle(&self, now: i64) -> bool {
        now.abs_diff(self.last_command) > IDLE_MS
    }

    /// Ends the "allow once" grants if callers have been idle. Returns true if any ended.
    pub fn expire_grants(&mut self, now: i64) -> bool {
        self.is_idle(now) && !std::mem::take(&mut self.once).is_empty()
    }

    pub fn share(&mut self, tab: TabId, url: &str, now: i64) {
        self.add(tab, None, Provenance::Shared);
        if let Some(origin) = origin_of(url) {
            self.grant_once(origin, now);
        }
        if let Some(page) = self.page_mut(tab) {
            page.shared_origin = origin_of(url);
        }
        self.current = Some(tab);
    }
}

/// Returns `None` for a URL without an origin of its own, such as `about:blank`. All `file:` URLs share `file://`.
pub fn origin_of(address: &str) -> Option<String> {
    let url = Url::parse(address).ok()?;
    let origin = Some(url.origin()).filter(url::Origin::is_tuple).map(|origin| origin.ascii_serialization());
    origin.or_else(|| (url.scheme() == "file").then(|| "file://".into()))
}

/// A page's name appears in REST paths, so it must not be the name of a route.
pub fn is_page_name(name: &str) -> bool {
    let is_route = ["switch", "switch-latest"].contains(&name);
    (1..=64).contains(&name.chars().count())
        && !is_route
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHOP: &str = "https://shop.example";
    const MAIL: &str = "https://mail.example";
    const IDLE: i64 = IDLE_MS as i64;

    #[test]
    fn a_grant_for_once_expires_though_nothing_was_ever_driven() {
        let mut driving = Driving::default();
        driving.share(1, SHOP, 10 * IDLE);
        assert!(!driving.expire_grants(11 * IDLE) && driving.once.contains(SHOP));
        assert!(driving.clone().expire_grants(11 * IDLE + 1) && driving.clone().expire_grants(8 * IDLE));
        driving.grant_once(MAIL.into(), 12 * IDLE);
        assert_eq!(driving.once, [MAIL.into()].into());
    }

    #[test]
    fn a_shared_origin_goes_with_the_last_tab_that_was_shared_there() {
        let mut driving = Driving::default();
        for (tab, url) in [(1, SHOP), (2, "https://shop.example/cart"), (3, MAIL)] {
            driving.share(tab, url, 0);
        }
        driving.remove(1);
        assert!(driving.once.contains(SHOP));
        driving.remove(2);
        assert_eq!(driving.once, [MAIL.into()].into());
    }
}
