//! The pages that callers may drive, and the origins that the person has granted them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Error, ErrorCode, PrivacyRules,
    drive::{Charter, Refusal, Terms, Viewport},
};
use url::Url;

use crate::{antibot, recorder::TabId};

/// After this long with no command the debugger leaves, grants for once lapse, and an automatic recording ends.
pub const IDLE_MS: u64 = 5 * 60_000;

/// Lasts as long as the browser runs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Driving {
    /// In the order in which they came.
    pub pages: Vec<Page>,
    pub current: Option<TabId>,
    /// The origins that are granted until the driving ends.
    pub once: BTreeSet<String>,
    /// Those of the last command. They go on applying to what a page does by itself.
    pub terms: Option<Terms>,
    /// When a caller was last at work, or was last granted an origin for once.
    pub last_command: i64,
    /// The requests that wait for the person's answer, each with its tab.
    #[serde(default)]
    pub held_requests: BTreeMap<String, TabId>,
    pub group: Option<i64>,
    /// The origins that pages have been on, whose storage a saved state takes in.
    pub visited: BTreeSet<String>,
    pub run: Option<Run>,
    /// The tabs that a CDP client is attached to.
    #[serde(default)]
    pub client_tabs: BTreeSet<TabId>,
    pub(crate) pages_named: u32,
}

/// A run has the profile to itself: its pages are the active ones, and its charter holds for every command.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub charter: Charter,
    /// The person has the page, and may go anywhere.
    pub is_handed_over: bool,
    /// The tabs that the browser's own rule against new tabs leaves alone.
    pub spared: BTreeSet<TabId>,
    /// The tab that was shared for this run alone.
    pub borrowed: Option<TabId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Page {
    pub tab: TabId,
    pub name: String,
    pub provenance: Provenance,
    pub viewport: Option<Viewport>,
    /// It has been driven since the driving last ended, and has the debugger.
    pub is_active: bool,
    pub was_driven: bool,
    pub last_ref: u32,
    /// The origin that sharing it granted.
    #[serde(default)]
    pub shared_origin: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Provenance {
    /// By a caller, or by a page that a caller drove.
    Opened,
    Shared,
    /// In a launched browser, where every tab can be reached.
    Found,
}

/// Lasts as long as the profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    pub origins: BTreeSet<String>,
    pub all_sites: bool,
}

/// The person's answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Deny,
    Once,
    Always,
    AllSites,
}

#[derive(Debug, PartialEq)]
pub enum Access {
    Open,
    /// The person has to grant this origin.
    Ask(String),
    /// With whether it is only missing from the allowed list, which keeps no frame from loading.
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

    pub fn activate_page(&mut self, tab: TabId) {
        if let Some(page) = self.page_mut(tab) {
            page.is_active = true;
            page.was_driven = true;
        }
    }

    pub fn deactivate_pages(&mut self) {
        for page in &mut self.pages {
            page.is_active = false;
        }
    }

    /// Applies the policy of a caller who is acting now.
    pub fn set_terms(&mut self, terms: Terms, now: i64) {
        self.terms = Some(terms);
        self.last_command = now;
    }

    /// False in a browser that Tabtrace launched, where callers may use every origin and every tab.
    pub fn needs_grants(&self) -> bool {
        self.terms.as_ref().is_none_or(|terms| terms.needs_grants)
    }

    /// One without a name gets `page-1`, `page-2` and so on.
    pub fn add(&mut self, tab: TabId, name: Option<String>, provenance: Provenance) {
        match (self.page_mut(tab), name) {
            (Some(page), name) => page.name = name.unwrap_or_else(|| page.name.clone()),
            (None, name) => {
                let name = name.unwrap_or_else(|| self.next_name());
                self.pages.push(Page {
                    tab,
                    name,
                    provenance,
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

    /// What sharing the tab granted goes with it. The current page stays unset when it goes: a command must not land on some other caller's page.
    pub fn remove(&mut self, tab: TabId) {
        let shared_origin = self.page(tab).and_then(|page| page.shared_origin.clone());
        self.pages.retain(|page| page.tab != tab);
        if let Some(origin) = shared_origin
            && self.pages.iter().all(|page| page.shared_origin.as_ref() != Some(&origin))
        {
            self.once.remove(&origin);
        }
        self.current.take_if(|current| *current == tab);
    }

    pub fn access(&self, url: &str, grants: &Grants, rules: &PrivacyRules) -> Access {
        let refused = |reason: &str, is_unlisted| {
            let site = origin_of(url).unwrap_or_else(|| {
                format!("{}:", url.split(':').next().unwrap_or_default().chars().take(20).collect::<String>())
            });
            Access::Refused(
                Error::new(ErrorCode::UrlRefused, format!("An address at {site} is refused: {reason}.")),
                is_unlisted,
            )
        };
        let Some(terms) = &self.terms else { return refused("no command has been given", false) };
        if rules.is_excluded(url) || rules.is_secret_site(url) {
            let message = "That site is one of the person's secret or excluded sites, which no caller may reach.";
            return Access::Refused(Error::new(ErrorCode::UrlRefused, message), true);
        }
        if let Some(refusal) = terms.urls.refusal(url) {
            return refused(refusal.reason(), refusal == Refusal::NotAllowed);
        }
        match &self.run {
            Some(run) if run.charter.blocks(url) => return refused("it matches a blocked pattern of this run", false),
            Some(_) if antibot::is_vendor_frame(url) => return refused("a bot check is for the person alone", true),
            _ => {}
        }
        let is_open = |origin: &String| self.is_granted(origin, grants) && !self.is_beyond_run(origin);
        origin_of(url).filter(|origin| !is_open(origin)).map_or(Access::Open, Access::Ask)
    }

    /// The web origins that were granted by name or visited, and are within reach now.
    pub fn known_origins<'a>(
        &'a self,
        grants: &'a Grants,
        rules: &'a PrivacyRules,
    ) -> impl Iterator<Item = &'a String> {
        let known = grants.origins.iter().chain(&self.once).chain(&self.visited);
        known.filter(|origin| origin.starts_with("http") && self.access(origin, grants, rules) == Access::Open)
    }

    /// Whether a cookie of this domain is sent to a site that is within reach.
    pub fn has_cookies_of(&self, domain: &str, grants: &Grants, rules: &PrivacyRules) -> bool {
        let site = domain.trim_start_matches('.');
        let is_sent_to = |host: &str| host == site || (domain.starts_with('.') && host.ends_with(domain));
        self.access(&format!("https://{site}/"), grants, rules) == Access::Open
            || self
                .known_origins(grants, rules)
                .filter_map(|origin| Url::parse(origin).ok())
                .any(|url| url.host_str().is_some_and(is_sent_to))
    }

    pub fn is_granted(&self, origin: &str, grants: &Grants) -> bool {
        self.terms.as_ref().is_some_and(|terms| !terms.needs_grants)
            || grants.all_sites
            || grants.origins.contains(origin)
            || self.once.contains(origin)
    }

    pub fn is_beyond_run(&self, origin: &str) -> bool {
        self.run.as_ref().is_some_and(|run| !run.charter.origins.contains(origin))
    }

    pub fn grant(&mut self, origin: &str, grant: Grant, grants: &mut Grants, now: i64) {
        match grant {
            Grant::Deny => {}
            Grant::Once => self.grant_once(origin.into(), now),
            Grant::Always => drop(grants.origins.insert(origin.into())),
            Grant::AllSites => grants.all_sites = true,
        }
    }

    pub fn grant_once(&mut self, origin: String, now: i64) {
        // Otherwise the new grant would give those that are overdue a new start.
        self.expire_grants(now);
        self.once.insert(origin);
        self.last_command = now;
    }

    /// A clock that was set back must not make a grant last longer.
    pub fn is_idle(&self, now: i64) -> bool {
        self.run.is_none() && now.abs_diff(self.last_command) > IDLE_MS
    }

    /// Ends the grants for once if callers have been idle. Gives whether there were any.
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

/// None for a blank page, which has nothing of its own.
pub fn origin_of(address: &str) -> Option<String> {
    let url = Url::parse(address).ok()?;
    let origin = Some(url.origin()).filter(url::Origin::is_tuple).map(|origin| origin.ascii_serialization());
    origin.or_else(|| (url.scheme() == "file").then(|| "file://".into()))
}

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
