//! The `declarativeNetRequest` rules that block the first request of a tab which a driven page opens.
//!
//! The rules may block more than `Driving::access` does. A blocked tab is then checked by that, and reloaded if allowed.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tabtrace_schema::{PrivacyRules, drive::UrlPattern};
use url::Url;

use super::{Driving, Grants};
use crate::recorder::TabId;

/// Well under the browser's limit of 5,000 session rules.
pub const MAX_RULES: usize = 500;
/// This leaves room for one rule of each run.
const MAX_BLOCKED: usize = 450;

/// The allowed and blocked URLs are in the syntax of a rule's `urlFilter`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewTabRules {
    /// The hosts whose pages' requests are checked.
    initiators: BTreeSet<String>,
    /// `None` allows everything that is not blocked.
    allowed: Option<Vec<String>>,
    blocked: Vec<String>,
    /// A rule cannot name a tab that does not exist yet, so it applies to all tabs except these.
    exempt_tabs: BTreeSet<TabId>,
}

impl NewTabRules {
    pub fn for_run(origins: &BTreeSet<String>, exempt_tabs: BTreeSet<TabId>) -> Self {
        let allowed = Some(origins.iter().map(|origin| origin_filter(origin)).collect());
        Self { initiators: hosts_of(origins), allowed, blocked: Vec::new(), exempt_tabs }
    }

    /// `openers` are the URLs of the driven pages and their frames.
    pub fn for_callers(
        driving: &Driving,
        grants: &Grants,
        privacy: &PrivacyRules,
        openers: &BTreeSet<String>,
        exempt_tabs: BTreeSet<TabId>,
    ) -> Self {
        let Some(caller_policy) = &driving.caller_policy else { return Self::default() };
        let allowed = if caller_policy.needs_grants && !grants.all_sites {
            Some(driving.known_origins(grants, privacy).map(|origin| origin_filter(origin)).collect())
        } else {
            (!caller_policy.urls.allowed.is_empty())
                .then(|| caller_policy.urls.allowed.iter().map(UrlPattern::url_filter).collect())
        };
        let closed_sites = privacy.secret_sites.iter().chain(&privacy.excluded_sites);
        let blocked = (caller_policy.urls.blocked.iter().map(UrlPattern::url_filter))
            .chain(closed_sites.map(|site| format!("||{}^", String::from(site.clone()))))
            .collect();
        Self { initiators: hosts_of(openers), allowed, blocked, exempt_tabs }
    }

    /// The rules of all runs and of the callers together. The ids count from 1.
    ///
    /// A rule knows the host that a request comes from, and not the tab. So where the pages of two owners may share a host,
    /// only what both allow is allowed.
    pub fn to_json(all: &[Self]) -> Vec<Value> {
        let mut rules = Vec::new();
        for own in all.iter().filter(|own| !own.initiators.is_empty()) {
            let is_allowed_for_all = |filter: &&String| {
                let mut lists = all.iter().filter(|other| own.shares_a_host_with(other)).flat_map(|it| &it.allowed);
                lists.all(|allowed| allowed.contains(filter))
            };
            // If the block-list does not fit, every new tab is blocked, and each is checked afterwards.
            let fits = own.blocked.len() < MAX_BLOCKED;
            let block_all = (!fits || own.allowed.is_some()).then_some((Kind::BlockAll, "*"));
            let blocked = own.blocked.iter().map(|filter| (Kind::Block, filter.as_str()));
            let allowed = own.allowed.iter().flatten().filter(is_allowed_for_all).map(|it| (Kind::Allow, it.as_str()));
            for (kind, filter) in block_all.into_iter().chain(blocked.chain(allowed).filter(|_| fits)) {
                let rule = (kind, filter, &own.initiators, &own.exempt_tabs);
                if !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
        rules.sort_by_key(|(kind, ..)| *kind);
        let numbered = rules.into_iter().zip(1..=MAX_RULES).map(|((kind, filter, initiators, exempt_tabs), id)| {
            let (action, priority) = match kind {
                Kind::BlockAll => ("block", 1),
                Kind::Allow => ("allow", 2),
                Kind::Block => ("block", 3),
            };
            let condition = json!({
                "urlFilter": filter,
                "initiatorDomains": initiators,
                "resourceTypes": ["main_frame"],
                "excludedTabIds": exempt_tabs,
            });
            json!({ "id": id, "priority": priority, "action": { "type": action }, "condition": condition })
        });
        numbered.collect()
    }

    /// A rule for a host also applies to its subdomains.
    fn shares_a_host_with(&self, other: &Self) -> bool {
        let is_within =
            |host: &str, domain: &str| host.strip_suffix(domain).is_some_and(|it| it.is_empty() || it.ends_with('.'));
        self.initiators
            .iter()
            .any(|own| other.initiators.iter().any(|host| is_within(own, host) || is_within(host, own)))
    }
}

/// In the order in which rules are kept if there are too many.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    BlockAll,
    Block,
    Allow,
}

fn origin_filter(origin: &str) -> String {
    format!("|{origin}/")
}

fn hosts_of(addresses: &BTreeSet<String>) -> BTreeSet<String> {
    addresses.iter().filter_map(|address| Some(Url::parse(address).ok()?.host_str()?.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(needs_grants: bool, urls: Value, privacy: Value) -> Vec<String> {
        let caller_policy =
            json!({ "actor": "client", "needs_grants": needs_grants, "urls": urls, "response_bodies": false });
        let driving =
            Driving { caller_policy: Some(serde_json::from_value(caller_policy).unwrap()), ..Driving::default() };
        let grants = Grants { origins: ["https://a.example".into()].into(), all_sites: false };
        let (privacy, openers) = (serde_json::from_value(privacy).unwrap(), ["https://a.example/cart".into()].into());
        let rules =
            NewTabRules::to_json(&[NewTabRules::for_callers(&driving, &grants, &privacy, &openers, [7].into())]);
        let in_words = |rule: &Value| {
            assert_eq!(rule["condition"]["initiatorDomains"], json!(["a.example"]));
            let [action, filter] = [&rule["action"]["type"], &rule["condition"]["urlFilter"]].map(Value::as_str);
            format!("{} {} {}", rule["priority"], action.unwrap(), filter.unwrap())
        };
        rules.iter().map(in_words).collect()
    }

    #[test]
    fn what_one_run_allows_opens_nothing_for_a_page_of_another() {
        let allowed = |runs: &[&[&str]]| {
            let of_run = |origins: &&[&str]| {
                NewTabRules::for_run(&origins.iter().map(|host| format!("https://{host}")).collect(), BTreeSet::new())
            };
            let rules = NewTabRules::to_json(&runs.iter().map(of_run).collect::<Vec<_>>());
            let allowing = rules.iter().filter(|rule| rule["action"]["type"] == "allow");
            allowing
                .map(|rule| rule["condition"]["urlFilter"].as_str().unwrap().replace("|https://", ""))
                .collect::<Vec<_>>()
        };
        assert_eq!(allowed(&[&["a.test"], &["a.test"], &["ba.test"]]), ["a.test/", "ba.test/"]);
        assert_eq!(allowed(&[&["a.test"], &["a.test", "pay.test"]]), ["a.test/", "a.test/"]);
        assert_eq!(allowed(&[&["shop.a.test"], &["a.test", "pay.test"]]), [""; 0]);
    }

    #[test]
    fn a_new_tab_is_held_to_the_grants_and_the_lists() {
        assert_eq!(rules(false, json!({}), json!({})), [""; 0]);
        assert_eq!(rules(true, json!({}), json!({})), ["1 block *", "2 allow |https://a.example/"]);
        let urls = json!({ "allowed": ["a.example"], "blocked": ["a.example/admin", "*/*.exe"] });
        assert_eq!(
            rules(false, urls, json!({ "excluded_sites": ["bank.example"] })),
            [
                "1 block *",
                "3 block ||a.example^*admin",
                "3 block |http*://*/*.exe",
                "3 block ||bank.example^",
                "2 allow ||a.example^"
            ]
        );
    }
}
