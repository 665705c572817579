//! The allow-list and block-list of URLs, which apply to callers on every interface.

use serde::{Deserialize, Serialize};
use url::{Host, Url, form_urlencoded};

use crate::{Error, ErrorCode, SitePattern};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UrlPolicy {
    /// The allow-list. If it is empty, every URL that is not blocked is allowed.
    pub allowed: Vec<UrlPattern>,
    pub blocked: Vec<UrlPattern>,
    pub allows_files: bool,
    /// The port of the daemon's REST interface, which no page may be sent to.
    pub own_port: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    Scheme,
    File,
    OwnAddress,
    Blocked,
    NotAllowed,
}

impl Refusal {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Scheme => "only http: and https: pages can be driven",
            Self::File => {
                "file: addresses need `allow_file_urls = true` under [policy] in config.toml, and a browser that is \
                 not remote"
            }
            Self::OwnAddress => "it is Tabtrace's own address",
            Self::Blocked => "it matches `blocked_urls` under [policy] in config.toml",
            Self::NotAllowed => "it matches none of `allowed_urls` under [policy] in config.toml",
        }
    }
}

impl UrlPolicy {
    pub fn refusal(&self, address: &str) -> Option<Refusal> {
        let Ok(url) = Url::parse(address.strip_prefix("blob:").unwrap_or(address)) else {
            return Some(Refusal::Scheme);
        };
        match url.scheme() {
            "about" if matches!(url.path(), "blank" | "srcdoc") => None,
            "file" => (!self.allows_files).then_some(Refusal::File),
            "http" | "https" if is_loopback(&url) && url.port_or_known_default() == self.own_port => {
                Some(Refusal::OwnAddress)
            }
            "http" | "https" if self.blocked.iter().any(|pattern| pattern.matches(&url)) => Some(Refusal::Blocked),
            "http" | "https" => {
                let is_allowed = self.allowed.is_empty() || self.allowed.iter().any(|pattern| pattern.matches(&url));
                (!is_allowed).then_some(Refusal::NotAllowed)
            }
            _ => Some(Refusal::Scheme),
        }
    }
}

/// Adds the scheme to an address that a user may write without one, such as `shop.example/cart` or `localhost:8000`.
pub fn complete_url(address: &str) -> crate::Result<String> {
    let address = &address.trim().replace(['\t', '\n', '\r'], "");
    let is_host_and_port =
        address.split_once(':').is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()));
    let parsed = Url::parse(address).ok().filter(|_| !is_host_and_port).or_else(|| {
        let mut url = Url::parse(&format!("http://{address}"))
            .ok()
            .filter(|_| !address.starts_with('/') && !address.contains("://"))?;
        if !is_loopback(&url) && url.port().is_none() {
            url.set_scheme("https").ok()?;
        }
        Some(url)
    });
    parsed.map(String::from).ok_or_else(|| {
        Error::new(ErrorCode::InvalidInput, "That is no address. Give a whole one, such as https://shop.example/cart.")
    })
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// A site, optionally followed by a path prefix in which `*` matches anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct UrlPattern {
    /// `None` matches any site.
    site: Option<SitePattern>,
    path: String,
}

impl UrlPattern {
    /// Converts the pattern to a `urlFilter` of `declarativeNetRequest`. The filter matches slightly more, since it
    /// also finds the path later in a URL.
    pub fn url_filter(&self) -> String {
        // A filter must be ASCII, and `^` and `|` are special in it.
        let path = self.path.replace(|c: char| !c.is_ascii() || "^|".contains(c), "*");
        let rest = if path.len() > 1 { format!("*{}", &path[1..]) } else { String::new() };
        match self.site.clone().map(String::from) {
            Some(site) => format!("||{site}^{rest}"),
            None => format!("|http*://*/{}", path.get(1..).unwrap_or_default()),
        }
    }

    fn matches(&self, url: &Url) -> bool {
        let path = plain(&url[url::Position::BeforePath..url::Position::AfterQuery]);
        let mut parts = self.path.split('*');
        let rest = path.strip_prefix(parts.next().unwrap_or_default());
        let has_path =
            rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some();
        has_path && self.site.as_ref().is_none_or(|site| site.matches(url.as_str()))
    }
}

/// Normalises a path by decoding it, lowering its case and merging slashes. Many servers treat `//%41dmin` as `/admin`.
pub(super) fn plain(path: &str) -> String {
    let escaped = path.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    let decoded: String = form_urlencoded::parse(escaped.as_bytes()).map(|(text, _)| text).collect();
    let mut characters: Vec<char> = decoded.to_lowercase().chars().collect();
    characters.dedup_by(|a, b| (*a, *b) == ('/', '/'));
    characters.into_iter().collect()
}

impl TryFrom<String> for UrlPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let rest = text.trim().split_once("://").map_or(text.trim(), |(_, rest)| rest);
        let (site, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let refuse = |_| format!("{text:?} is not a pattern; write one such as shop.example or shop.example/admin/*");
        let site = (site != "*")
            .then(|| SitePattern::try_from(site.trim_end_matches(":*").to_owned()))
            .transpose()
            .map_err(refuse)?;
        Ok(Self { site, path: plain(path) })
    }
}

impl From<UrlPattern> for String {
    fn from(UrlPattern { site, path }: UrlPattern) -> Self {
        site.map_or("*".into(), Self::from) + &path.replace('%', "%25")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Refusal::*, *};

    #[test]
    fn an_address_is_judged_however_it_is_spelt() {
        let lists = json!({ "allowed": ["shop.example", "localhost"], "blocked": ["https://shop.example/admin", "*/*.exe"], "own_port": 3456 });
        let policy: UrlPolicy = serde_json::from_value(lists).unwrap();
        assert_eq!(serde_json::from_value::<UrlPolicy>(json!(policy)).unwrap(), policy);
        for (url, expected) in [
            ("https://www.shop.example/cart?next=/admin", None),
            ("about:blank", None),
            ("http://localhost:8000/", None),
            ("http://SHOP.example.//%41dmin/users", Some(Blocked)),
            ("https://shop.example/a/../admin", Some(Blocked)),
            ("https://shop.example/get/setup.exe?v=1", Some(Blocked)),
            ("https://shop.example@other.example/", Some(NotAllowed)),
            ("blob:https://other.example/1", Some(NotAllowed)),
            ("http://2130706433:3456/status", Some(OwnAddress)),
            ("http://app.localhost:3456/", Some(OwnAddress)),
            ("http://[::ffff:127.0.0.1]:3456/", Some(OwnAddress)),
            ("FILE:///notes.txt", Some(File)),
            ("chrome://settings", Some(Scheme)),
            ("view-source:https://shop.example/", Some(Scheme)),
            (" javascript:alert(1)", Some(Scheme)),
            ("data:text/html,<p>", Some(Scheme)),
        ] {
            assert_eq!(policy.refusal(url), expected, "{url}");
        }
    }
}
