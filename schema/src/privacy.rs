//! The user's rules for what to keep out of traces, beyond what Tabtrace recognises by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::selector_lint::{self, Fault};

const QUOTED_CHARS: usize = 32;
/// Host names and suffixes that refer to this machine or a private network.
const PRIVATE_SUFFIXES: [&str; 9] =
    ["localhost", "local", "localdomain", "internal", "intranet", "corp", "home", "lan", "test"];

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PrivacyList {
    SecretSelectors,
    NotSecretSelectors,
    SecretSites,
    ExcludedSites,
}

impl PrivacyList {
    pub const ALL: [Self; 4] =
        [Self::SecretSelectors, Self::NotSecretSelectors, Self::SecretSites, Self::ExcludedSites];

    /// The list's key under `[privacy]`.
    pub fn key(self) -> &'static str {
        match self {
            Self::SecretSelectors => "secret_selectors",
            Self::NotSecretSelectors => "not_secret_selectors",
            Self::SecretSites => "secret_sites",
            Self::ExcludedSites => "excluded_sites",
        }
    }
}

/// A warning about an entry that is applied, but is unlikely to match what its author meant.
#[derive(Debug, PartialEq)]
pub struct PrivacyWarning {
    pub list: PrivacyList,
    pub message: String,
}

/// Quotes an entry for a message, truncating a long one.
pub fn quoted_entry(entry: &str) -> String {
    match entry.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("“{}…”", &entry[..end]),
        None => format!("“{entry}”"),
    }
}

fn selector_warning(selector: &str) -> Option<String> {
    let entry = quoted_entry(selector);
    Some(match selector_lint::lint(selector).err()? {
        Fault::Syntax => format!("{entry} is not a CSS selector, so it matches nothing."),
        Fault::UnknownElement(name) if name == selector.trim() && name.len() <= QUOTED_CHARS => {
            format!("{entry} names no HTML element. Did you mean #{name}, .{name} or [name={name}]?")
        }
        Fault::UnknownElement(name) => {
            format!("In {entry}, {} names no HTML element. Write an #id, a .class or [name=…].", quoted_entry(&name))
        }
        Fault::UnknownPseudo(name) => format!("In {entry}, {} selects no element in a browser.", quoted_entry(&name)),
    })
}

impl PrivacyRules {
    pub fn entries(&self, list: PrivacyList) -> Vec<String> {
        match list {
            PrivacyList::SecretSelectors => self.secret_selectors.clone(),
            PrivacyList::NotSecretSelectors => self.not_secret_selectors.clone(),
            PrivacyList::SecretSites => self.secret_sites.iter().cloned().map(String::from).collect(),
            PrivacyList::ExcludedSites => self.excluded_sites.iter().cloned().map(String::from).collect(),
        }
    }

    /// Finds entries that look like mistakes. They are not errors, since only the user knows whether `wiki` is a
    /// machine on their network.
    pub fn warnings(&self) -> Vec<PrivacyWarning> {
        let of_selectors = |selectors: &[String]| selectors.iter().filter_map(|it| selector_warning(it)).collect();
        let of_sites = |sites: &[SitePattern]| sites.iter().filter_map(SitePattern::warning).collect();
        let of_list = |list| {
            let messages: Vec<_> = match list {
                PrivacyList::SecretSelectors => of_selectors(&self.secret_selectors),
                PrivacyList::NotSecretSelectors => of_selectors(&self.not_secret_selectors),
                PrivacyList::SecretSites => of_sites(&self.secret_sites),
                PrivacyList::ExcludedSites => of_sites(&self.excluded_sites),
            };
            messages.into_iter().map(move |message| PrivacyWarning { list, message })
        };
        PrivacyList::ALL.into_iter().flat_map(of_list).collect()
    }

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

    fn warning(&self) -> Option<String> {
        let (host, entry) = (&self.host, quoted_entry(&self.host));
        let is_label =
            |label: &str| !label.is_empty() && label.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        if host.starts_with('[') {
            None
        } else if !host.split('.').all(is_label) {
            Some(format!("{entry} is no host name, so it matches nothing."))
        } else if host.contains('.') || self.port.is_some() || PRIVATE_SUFFIXES.contains(&host.as_str()) {
            None
        } else {
            let example = if host.len() <= QUOTED_CHARS { host } else { "example" };
            Some(format!("{entry} does not match {example}.com. Write the whole name, unless it is an intranet host."))
        }
    }
}

impl TryFrom<String> for SitePattern {
    type Error = String;

    /// Parses a site as users write it: `bank.example`, `*.bank.example`, or an address pasted from the browser.
    fn try_from(text: String) -> Result<Self, String> {
        let refuse = || format!("{text:?} is not a site; write one such as bank.example or localhost:8080");
        let rest = text.trim().split_once("://").map_or(text.trim(), |(_, rest)| rest);
        let url = Url::parse(&format!("https://{}", rest.trim_start_matches(['*', '.']))).map_err(|_| refuse())?;
        let host = url.host_str().filter(|host| !host.contains(['*', ',', ';'])).ok_or_else(refuse)?;
        let host = host.trim_end_matches('.');
        // A user who pastes www.bank.example means the whole site, including login.bank.example.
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
    fn an_entry_that_can_match_nothing_is_kept_with_a_warning() {
        let rules: PrivacyRules = serde_json::from_value(serde_json::json!({
            "secret_selectors": ["#salary", "salary"],
            "not_secret_selectors": ["input[name=tag"],
            "secret_sites": ["localhost", "wiki:8080", "jira.corp", "10.0.0.7", "[::1]", "bücher.example", "'bank.example'"],
            "excluded_sites": ["amazon", "bank..example"],
        }))
        .unwrap();
        let warnings: Vec<_> = rules.warnings().iter().map(|it| format!("{}: {}", it.list.key(), it.message)).collect();
        assert_eq!(
            warnings,
            [
                "secret_selectors: “salary” names no HTML element. Did you mean #salary, .salary or [name=salary]?",
                "not_secret_selectors: “input[name=tag” is not a CSS selector, so it matches nothing.",
                "secret_sites: “'bank.example'” is no host name, so it matches nothing.",
                "excluded_sites: “amazon” does not match amazon.com. Write the whole name, unless it is an intranet host.",
                "excluded_sites: “bank..example” is no host name, so it matches nothing.",
            ]
        );
        assert!(rules.is_excluded("http://amazon/") && !rules.is_excluded("https://amazon.com/"));
    }

    #[test]
    fn what_is_no_site_is_refused() {
        for written in ["", "my bank", "a.example,b.example", "bank.*"] {
            assert!(SitePattern::try_from(written.to_owned()).unwrap_err().contains("is not a site"), "{written}");
        }
    }
}
