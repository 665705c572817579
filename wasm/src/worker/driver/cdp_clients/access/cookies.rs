//! Which cookies a client may read, set and delete.

use serde_json::Value;
use tabtrace_schema::{Error, ErrorCode, Result};
use url::Url;

use super::SiteAccess;

/// Fails unless the cookie is sent to an accessible site. The cookie has a `url`, a `domain` or both.
pub fn require_cookie(cookie: &Value, sites: &SiteAccess) -> Result<()> {
    let host = cookie["url"].as_str().and_then(|url| Some(Url::parse(url).ok()?.host_str()?.to_owned()));
    let domain = cookie["domain"].as_str().filter(|domain| !domain.is_empty()).map(str::to_lowercase);
    match domain.or(host) {
        Some(domain) if sites.allows_cookies_of(&domain) => Ok(()),
        Some(domain) => Err(Error::new(
            ErrorCode::NotGranted,
            format!(
                "The cookies of {domain:.100} are out of reach: the site is not granted, or the policy refuses it."
            ),
        )),
        None => Err(Error::new(ErrorCode::InvalidInput, "A cookie needs a `url` or a `domain`.")),
    }
}

/// Takes the parameters of `Network.requestWillBeSentExtraInfo`. Returns true if they name an accessible host, and list
/// only accessible cookies.
pub fn allows_raw_headers(params: &Value, sites: &SiteAccess) -> bool {
    let authority = ["Host", ":authority"].iter().find_map(|name| params["headers"][name].as_str());
    let url = authority.and_then(|authority| Url::parse(&format!("https://{authority}")).ok());
    let mut cookies = params["associatedCookies"].as_array().into_iter().flatten();
    url.as_ref().and_then(Url::host_str).is_some_and(|host| sites.allows_cookies_of(host))
        && cookies.all(|entry| sites.allows_cookies_of(entry["cookie"]["domain"].as_str().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_cookie_is_accessible_if_it_is_sent_to_a_granted_origin() {
        let sites = SiteAccess::granting("https://www.shop.example");
        for (cookie, expected) in [
            (json!({ "url": "https://www.shop.example/cart" }), true),
            (json!({ "domain": ".shop.example" }), true),
            (json!({ "domain": "shop.example" }), false),
            (json!({ "url": "https://www.shop.example/", "domain": "mail.example" }), false),
            (json!({}), false),
        ] {
            assert_eq!(require_cookie(&cookie, &sites).is_ok(), expected, "{cookie}");
        }
    }

    #[test]
    fn raw_headers_are_accessible_only_if_they_name_a_granted_host() {
        let sites = SiteAccess::granting("https://www.shop.example");
        for (params, expected) in [
            (json!({ "headers": { "Host": "www.shop.example:8443" } }), true),
            (json!({ "headers": { ":authority": "www.shop.example" } }), true),
            (json!({ "headers": { ":authority": "mail.example", "authorization": "Basic YTpi" } }), false),
            (json!({ "headers": {} }), false),
        ] {
            assert_eq!(allows_raw_headers(&params, &sites), expected, "{params}");
        }
    }
}
