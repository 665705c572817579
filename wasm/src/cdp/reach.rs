//! What a client may see and touch. It is a copy of the access rule's inputs, so that no message waits for the worker's loop.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, PrivacyRules, Result};
use url::Url;

use crate::driver::{Access, Driving, Grants};

const CREDENTIAL_HEADERS: &[&str] = &["cookie", "set-cookie", "authorization"];

#[derive(Default)]
pub struct Reach {
    driving: Driving,
    grants: Grants,
    rules: PrivacyRules,
}

impl Reach {
    /// A run narrows what its own commands may do, and takes no page away from a client.
    pub fn new(driving: &Driving, grants: &Grants, rules: PrivacyRules) -> Self {
        Self { driving: Driving { run: None, ..driving.clone() }, grants: grants.clone(), rules }
    }

    pub fn access(&self, url: &str) -> Access {
        self.driving.access(url, &self.grants, &self.rules)
    }

    pub fn is_persons_browser(&self) -> bool {
        self.driving.terms.as_ref().is_none_or(|terms| terms.needs_grants)
    }

    /// Whether every web address is open, so that traffic need not be looked at.
    pub fn is_unlimited(&self) -> bool {
        let has_no_lists =
            |urls: &tabtrace_schema::drive::UrlPolicy| urls.allowed.is_empty() && urls.blocked.is_empty();
        (!self.is_persons_browser() || self.grants.all_sites)
            && self.driving.terms.as_ref().is_some_and(|terms| has_no_lists(&terms.urls))
            && self.rules.excluded_sites.is_empty()
            && self.rules.secret_sites.is_empty()
    }

    /// Fails for what belongs to a site that is out of reach. A blank or `data:` address is its maker's, and passes.
    pub fn require(&self, url: &str) -> Result<()> {
        let url = url.strip_prefix("ws").map_or(url.to_owned(), |rest| format!("http{rest}"));
        if !["http", "file:", "blob:http"].iter().any(|start| url.starts_with(start)) {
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

    /// Whether a cookie of this domain is sent to a site that is within reach.
    pub fn has_cookies_of(&self, domain: &str) -> bool {
        self.driving.has_cookies_of(domain, &self.grants, &self.rules)
    }

    /// For a cookie that is to be set or deleted, which has a `url`, a `domain` or both.
    pub fn require_cookie(&self, cookie: &Value) -> Result<()> {
        let host = cookie["url"].as_str().and_then(|url| Some(Url::parse(url).ok()?.host_str()?.to_owned()));
        let domain = cookie["domain"].as_str().filter(|domain| !domain.is_empty()).map(str::to_lowercase);
        match domain.or(host) {
            Some(domain) if self.has_cookies_of(&domain) => Ok(()),
            Some(domain) => Err(Error::new(
                ErrorCode::NotGranted,
                format!(
                    "The cookies of {domain:.100} are out of reach: the site is not granted, or the policy refuses it."
                ),
            )),
            None => Err(Error::new(ErrorCode::InvalidInput, "A cookie needs a `url` or a `domain`.")),
        }
    }

    /// Whether a `Network.requestWillBeSentExtraInfo` names a host or a cookie that is out of reach.
    pub fn names_foreign_site(&self, extra: &Value) -> bool {
        let authority = ["Host", ":authority"].iter().find_map(|name| extra["headers"][name].as_str());
        let url = authority.and_then(|authority| Url::parse(&format!("https://{authority}")).ok());
        let mut cookies = extra["associatedCookies"].as_array().into_iter().flatten();
        !url.as_ref().and_then(Url::host_str).is_some_and(|host| self.has_cookies_of(host))
            || cookies.any(|entry| !self.has_cookies_of(entry["cookie"]["domain"].as_str().unwrap_or_default()))
    }

    /// Takes cookies and credentials out of the parameters of a `Network` or `Fetch` message.
    pub fn strip_credentials(params: &mut Value) {
        let is_credential = |name: &str| CREDENTIAL_HEADERS.iter().any(|known| name.eq_ignore_ascii_case(known));
        for (name, value) in params.as_object_mut().into_iter().flatten() {
            match (name.as_str(), value) {
                ("associatedCookies" | "blockedCookies" | "exemptedCookies", value) => *value = json!([]),
                ("headersText" | "requestHeadersText" | "binaryResponseHeaders", value) => *value = json!(""),
                ("headers" | "requestHeaders", Value::Object(headers)) => {
                    headers.retain(|name, _| !is_credential(name))
                }
                ("responseHeaders", Value::Array(headers)) => {
                    headers.retain(|header| !is_credential(header["name"].as_str().unwrap_or_default()))
                }
                (_, inner) => Self::strip_credentials(inner),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tabtrace_schema::{Actor, drive::Terms};

    use super::*;

    fn granted(origin: &str) -> Reach {
        let mut driving = Driving::default();
        let (actor, urls) = (Actor::Client, Default::default());
        driving.terms = Some(Terms { actor, needs_grants: true, urls, response_bodies: false, run: None });
        Reach::new(&driving, &Grants { origins: [origin.into()].into(), all_sites: false }, PrivacyRules::default())
    }

    #[test]
    fn a_cookie_is_within_reach_if_a_granted_origin_gets_it() {
        let reach = granted("https://www.shop.example");
        for (cookie, expected) in [
            (json!({ "url": "https://www.shop.example/cart" }), true),
            (json!({ "domain": ".shop.example" }), true),
            (json!({ "domain": "shop.example" }), false),
            (json!({ "url": "https://www.shop.example/", "domain": "mail.example" }), false),
            (json!({}), false),
        ] {
            assert_eq!(reach.require_cookie(&cookie).is_ok(), expected, "{cookie}");
        }
        assert!(reach.require("wss://www.shop.example/live").is_ok() && reach.require("wss://mail.example/").is_err());
    }

    #[test]
    fn a_requests_raw_headers_are_foreign_unless_they_name_a_granted_host() {
        let reach = granted("https://www.shop.example");
        for (extra, expected) in [
            (json!({ "headers": { "Host": "www.shop.example:8443" } }), false),
            (json!({ "headers": { ":authority": "www.shop.example" } }), false),
            (json!({ "headers": { ":authority": "mail.example", "authorization": "Basic YTpi" } }), true),
            (json!({ "headers": {} }), true),
        ] {
            assert_eq!(reach.names_foreign_site(&extra), expected, "{extra}");
        }
    }

    #[test]
    fn credentials_go_from_every_shape_of_headers() {
        let mut params = json!({
            "request": { "headers": { "Cookie": "a=1", "Accept": "*/*" } },
            "responseHeaders": [{ "name": "Set-Cookie", "value": "a=1" }],
            "associatedCookies": [{ "cookie": { "value": "a=1" } }],
            "headersText": "Set-Cookie: a=1",
        });
        Reach::strip_credentials(&mut params);
        assert!(!params.to_string().contains("a=1") && params["request"]["headers"]["Accept"] == "*/*", "{params}");
    }
}
