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

    /// The rules' ids count from 1.
    pub fn to_json(&self) -> Vec<Value> {
        if self.initiators.is_empty() {
            return Vec::new();
        }
        let mut rules = Vec::new();
        if self.blocked.len() >= MAX_RULES || self.allowed.is_some() {
            rules.push(("block", 1, "*"));
        }
        // If the block-list does not fit, the rule above blocks every new tab, and each is checked afterwards.
        if self.blocked.len() < MAX_RULES {
            rules.extend(self.blocked.iter().map(|filter| ("block", 3, filter.as_str())));
            rules.extend(self.allowed.iter().flatten().map(|filter| ("allow", 2, filter.as_str())));
        }
        let rule = |((action, priority, filter), id): ((&str, u8, &str), usize)| {
            let condition = json!({
                "urlFilter": filter,
                "initiatorDomains": self.initiators,
                "resourceTypes": ["main_frame"],
                "excludedTabIds": self.exempt_tabs,
            });
            json!({ "id": id, "priority": priority, "action": { "type": action }, "condition": condition })
        };
        rules.into_iter().zip(1..=MAX_RULES).map(rule).collect()
    }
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
        let rules = NewTabRules::for_callers(&driving, &grants, &privacy, &openers, [7].into()).to_json();
        let in_words = |rule: &Value| {
            assert_eq!(rule["condition"]["initiatorDomains"], json!(["a.example"]));
            let [action, filter] = [&rule["action"]["type"], &rule["condition"]["urlFilter"]].map(Value::as_str);
            format!("{} {} {}", rule["priority"], action.unwrap(), filter.unwrap())
        };
        rules.iter().map(in_words).collect()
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
