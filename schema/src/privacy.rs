//! What the user asks to keep out of traces, beyond what Tabtrace recognises by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

/// The user's lists. They come from `[privacy]` in `config.toml` and from the popup, and both apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PrivacyRules {
    /// CSS selectors whose values and text are secret, on every site.
    pub secret_selectors: Vec<String>,
    /// CSS selectors of fields that are ordinary although their name or label looks secret. A password field, a card
    /// number and a match of `secret_selectors` stay secret.
    pub not_secret_selectors: Vec<String>,
    /// Sites on which steps are recorded, but no value or page text.
    pub secret_sites: Vec<SitePattern>,
    /// Sites that yield nothing at all.
    pub excluded_sites: Vec<SitePattern>,
}

impl PrivacyRules {
    pub fn extend(&mut self, other: Self) {
        self.secret_selectors.extend(other.secret_selectors);
        self.not_secret_selectors.extend(other.not_secret_selectors);
        self.secret_sites.extend(other.secret_sites);
        self.excluded_sites.extend(other.excluded_sites);
    }

    pub fn is_excluded(&self, url: &str) -> bool {
        self.excluded_sites.iter().any(|site| site.matches(url))
    }

    pub fn is_secret_site(&self, url: &str) -> bool {
        self.secret_sites.iter().any(|site| site.matches(url))
    }
}

/// A host with its subdomains, on one port or on all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct SitePattern {
    host: String,
    port: Option<u16>,
}

impl SitePattern {
    /// Whether `url` is on this site. A `blob:` address is on the site that made it.
    pub fn matches(&self, url: &str) -> bool {
        let Ok(url) = Url::parse(url.strip_prefix("blob:").unwrap_or(url)) else { return false };
        let below = url.host_str().and_then(|host| host.trim_end_matches('.').strip_suffix(&self.host));
        below.is_some_and(|below| below.is_empty() || below.ends_with('.'))
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }
}

impl TryFrom<String> for SitePattern {
    type Error = String;

    /// Reads a site as people write it: `bank.example`, `*.bank.example`, or an address pasted from the browser.
    fn try_from(text: String) -> Result<Self, String> {
        let refuse = || format!("{text:?} is not a site; write one such as bank.example or localhost:8080");
        let rest = text.trim().split_once("://").map_or(text.trim(), |(_, rest)| rest);
        let url = Url::parse(&format!("https://{}", rest.trim_start_matches(['*', '.']))).map_err(|_| refuse())?;
        let host = url.host_str().filter(|host| !host.contains(['*', ',', ';'])).ok_or_else(refuse)?;
        let host = host.trim_end_matches('.');
        // Whoever pastes www.bank.example means the bank, with its login.bank.example too.
        let host = host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host);
        Ok(Self { host: host.to_owned(), port: url.port() })
    }
}

impl From<SitePattern> for String {
    fn from(site: SitePattern) -> Self {
        site.port.map_or_else(|| site.host.clone(), |port| format!("{}:{port}", site.host))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_covers_its_subdomains_and_no_lookalike() {
        for written in
            ["bank.example", "*.bank.example", " https://www.Bank.example/login?x=1 ", "*://*.bank.example/*"]
        {
            let site = SitePattern::try_from(written.to_owned()).unwrap();
            for url in ["https://bank.example/", "http://a.b.bank.example.:81/x", "blob:https://bank.example/1"] {
                assert!(site.matches(url), "{written} should match {url}");
            }
            for url in ["https://mybank.example/", "https://bank.example.org/", "https://a.test/bank.example", ""] {
                assert!(!site.matches(url), "{written} should not match {url}");
            }
        }
    }

    #[test]
    fn a_port_narrows_a_site() {
        let site = SitePattern::try_from("localhost:8080".to_owned()).unwrap();
        assert!(site.matches("http://localhost:8080/") && !site.matches("http://localhost:8081/"));
    }

    #[test]
    fn what_is_no_site_is_refused() {
        for written in ["", "my bank", "a.example,b.example", "bank.*"] {
            assert!(SitePattern::try_from(written.to_owned()).unwrap_err().contains("is not a site"), "{written}");
        }
    }
}
