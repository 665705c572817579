//! Decides whether a script's source map may be read, and from where.
//!
//! A page chooses the address of its maps, and the worker can reach far more than the page can. So the worker only asks
//! an origin that the page itself belongs to, or that the script really came from.

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use tabtrace_schema::PrivacyRules;
use url::Url;

pub const MAX_MAP_BYTES: usize = 24 << 20;
const SCRIPT_ENDINGS: &[&str] = &[".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte"];

/// A script as the browser lists it.
#[derive(Default)]
pub struct Script {
    /// What stacks call the script. A `sourceURL` comment can make this anything.
    pub name: String,
    /// Where the browser loaded the script from. Empty for evaluated text.
    pub loaded_from: String,
    /// From the `sourceMappingURL` comment or the `SourceMap` header.
    pub map_url: String,
    /// The line and column, from 0, at which an inline script begins in its document.
    pub start: (u32, u32),
}

impl Script {
    /// A script that was downloaded from `url`. Its map is the one that its last comment of that kind names.
    pub fn downloaded(url: &str, source: &[u8]) -> Self {
        let source = String::from_utf8_lossy(source);
        let comment = source.rsplit_once("//# sourceMappingURL=").and_then(|(_, rest)| rest.split_whitespace().next());
        Self { name: url.into(), loaded_from: url.into(), map_url: comment.unwrap_or_default().into(), start: (0, 0) }
    }
}

#[derive(Debug, PartialEq)]
pub enum MapSource {
    Inline(Vec<u8>),
    Remote { url: Url, sends_cookies: bool },
}

#[derive(Clone)]
pub struct MapAccess {
    /// The origin of the frame or the worker that threw.
    frame: Option<Url>,
    /// The address of the tab.
    page: Option<Url>,
    rules: PrivacyRules,
}

impl MapAccess {
    pub fn new(frame_origin: &str, tab_url: &str, rules: PrivacyRules) -> Self {
        Self { frame: Url::parse(frame_origin).ok(), page: Url::parse(tab_url).ok(), rules }
    }

    /// Returns the script's map or its address, and the URL that the map's sources are relative to.
    pub fn source_of(&self, script: &Script) -> Option<(MapSource, Option<Url>)> {
        if script.map_url.is_empty() || self.is_listed(&script.loaded_from) || self.is_listed(&script.name) {
            return None;
        }
        let loaded_from = Url::parse(&script.loaded_from).ok();
        let base = loaded_from.clone().or_else(|| Url::parse(&script.name).ok()).or_else(|| self.frame.clone());
        if let Some(data) = script.map_url.strip_prefix("data:") {
            return Some((MapSource::Inline(inline_map(data)?), base));
        }
        let url = Url::options().base_url(base.as_ref()).parse(&script.map_url).ok()?;
        let shares_origin = |other: &Option<Url>| other.as_ref().is_some_and(|other| other.origin() == url.origin());
        let is_allowed = matches!(url.scheme(), "http" | "https")
            && (shares_origin(&self.frame) || shares_origin(&loaded_from))
            && !self.is_listed(url.as_str());
        // Only then would the page's own request have all of the user's cookies.
        let sends_cookies = shares_origin(&self.frame) && shares_origin(&self.page);
        is_allowed.then(|| (MapSource::Remote { url: url.clone(), sends_cookies }, Some(url)))
    }

    /// Where to download a script that a stack names. Without the debugger, only the page says that it has such a script.
    /// So it has to be on the page's own origin, and must not be a document, which a second request might change.
    pub fn source_of_script(&self, name: &str) -> Option<MapSource> {
        let url = Url::parse(name).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let shares_origin = |other: &Option<Url>| other.as_ref().is_some_and(|other| other.origin() == url.origin());
        let is_script = SCRIPT_ENDINGS.iter().any(|ending| url.path().ends_with(ending));
        let sends_cookies = shares_origin(&self.page);
        (is_script && shares_origin(&self.frame) && !self.is_listed(name))
            .then_some(MapSource::Remote { url, sends_cookies })
    }

    fn is_listed(&self, url: &str) -> bool {
        self.rules.is_excluded(url) || self.rules.is_secret_site(url)
    }
}

fn inline_map(data: &str) -> Option<Vec<u8>> {
    let (kind, content) = data.split_once(',').filter(|(_, content)| content.len() <= MAX_MAP_BYTES)?;
    if kind.ends_with(";base64") {
        BASE64_STANDARD.decode(content).ok()
    } else {
        Some(percent_decode_str(content).collect())
    }
}
