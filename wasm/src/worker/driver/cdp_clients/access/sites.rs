//! Which sites are accessible to clients.

use tabtrace_schema::{Error, ErrorCode, PrivacyRules, Result};

use crate::driver::{Access, Driving, Grants};

/// A copy of the grants and the policy, so that no message has to wait for the worker's loop.
#[derive(Default)]
pub struct SiteAccess {
    driving: Driving,
    grants: Grants,
    rules: PrivacyRules,
}

impl SiteAccess {
    /// A run's limits are left out, because they apply only to the run's own commands.
    pub fn new(driving: &Driving, grants: &Grants, rules: PrivacyRules) -> Self {
        Self { driving: Driving { runs: Vec::new(), ..driving.clone() }, grants: grants.clone(), rules }
    }

    /// Whether a page may be at this URL.
    pub fn access(&self, url: &str) -> Access {
        self.driving.access(url, &self.grants, &self.rules)
    }

    /// False in a browser that Tabtrace launched.
    pub fn is_users_browser(&self) -> bool {
        self.driving.needs_grants()
    }

    /// True if every site is accessible, so that traffic need not be inspected.
    pub fn is_unrestricted(&self) -> bool {
        (!self.is_users_browser() || self.grants.all_sites)
            && self
                .driving
                .caller_policy
                .as_ref()
                .is_some_and(|it| it.urls.allowed.is_empty() && it.urls.blocked.is_empty())
            && self.rules.excluded_sites.is_empty()
            && self.rules.secret_sites.is_empty()
    }

    /// Fails for a URL of an inaccessible site. A blank or `data:` URL passes, since it belongs to whoever created it.
    pub fn require(&self, url: &str) -> Result<()> {
        let url = url.strip_prefix("ws").map_or(url.to_owned(), |rest| format!("http{rest}"));
        if !["http", "file:", "blob:http"].iter().any(|prefix| url.starts_with(prefix)) {
            return Ok(());
        }
        match self.access(&url) {
            Access::Open => Ok(()),
            Access::Refused(error, _) => Err(error),
            Access::Ask(origin) => Err(Error::new(
                ErrorCode::NotGranted,
                format!("The person has not granted {origin}. They are asked when a page is sent there."),
            )),
        }
    }

    pub fn allows(&self, url: &str) -> bool {
        self.require(url).is_ok()
    }

    /// True if a cookie of this domain is sent to an accessible site.
    pub fn allows_cookies_of(&self, domain: &str) -> bool {
        self.driving.has_cookies_of(domain, &self.grants, &self.rules)
    }
}

#[cfg(test)]
impl SiteAccess {
    /// The user's own browser, with one granted origin.
    pub fn granting(origin: &str) -> Self {
        use tabtrace_schema::{Actor, drive::CallerPolicy};
        let mut driving = Driving::default();
        let urls = Default::default();
        driving.caller_policy =
            Some(CallerPolicy { actor: Actor::Client, needs_grants: true, urls, response_bodies: false, run: None });
        Self::new(&driving, &Grants { origins: [origin.into()].into(), all_sites: false }, PrivacyRules::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_websocket_belongs_to_the_origin_with_the_same_host() {
        let sites = SiteAccess::granting("https://www.shop.example");
        assert!(sites.allows("wss://www.shop.example/live"));
        assert!(!sites.allows("wss://mail.example/"));
    }
}
