//! Decides which requests changed something on a server, in a recording and in a run's own traffic.

use serde_json::Value;
use tabtrace_schema::Event;
use tabtrace_wasm::{driver::origin_of, view::words_of};
use url::Url;

/// A POST whose path ends in one of these words is usually analytics, and not something that the user meant to do.
#[rustfmt::skip]
const BEACONS: &[&str] = &[
    "analytics", "beacon", "collect", "event", "events", "log", "metrics", "ping", "rum", "telemetry", "track",
];
/// These keep a session or a lock alive, whether they are in the path or the body.
const HEARTBEATS: &[&str] = &["heartbeat", "keepalive"];
/// A script's POST to a path that ends in one of these only reads.
const READS: &[&str] = &["search", "preview", "lookup", "autocomplete", "suggest"];
/// A link with one of these in its URL writes, if it carries a token or is answered with a redirect.
#[rustfmt::skip]
const WRITING_VERBS: &[&str] = &[
    "add", "delete", "remove", "destroy", "trash", "untrash", "approve", "unapprove", "reject", "toggle", "mark", "vote",
    "activate", "deactivate", "enable", "disable", "archive", "restore", "cancel", "publish", "subscribe", "unsubscribe",
    "follow", "unfollow", "duplicate", "close", "reopen", "lock", "unlock", "change", "save",
];
const TOKEN_NAMES: &[&str] = &["nonce", "token", "csrf", "sesskey", "sectok"];
const ASSETS: &[&str] = &["script", "stylesheet", "image", "font", "media", "ping", "preflight", "manifest"];

/// A request with its outcome.
#[derive(Clone, Debug, Default)]
pub struct SentRequest {
    pub id: String,
    pub ts: i64,
    pub method: String,
    pub url: String,
    pub body: String,
    /// False if the trace lacks some or all of the body.
    pub is_body_whole: bool,
    pub is_document: bool,
    pub status: Option<u16>,
    /// The page also sends this request when nobody does anything, as it does an autosave.
    pub is_routine: bool,
}

impl SentRequest {
    /// Returns `None` for any other event, and for a request that only fetches a script or a picture.
    pub fn of(event: &Event) -> Option<Self> {
        let text = |key| event.data.get(key)?.as_str();
        let kind = text("resource_type").filter(|kind| event.kind == "network_request" && !ASSETS.contains(kind))?;
        let body = event.data.get("body");
        Some(Self {
            id: text("request_id")?.into(),
            ts: event.ts.0,
            method: text("method")?.into(),
            url: text("url")?.into(),
            body: body.and_then(|body| body["text"].as_str()).unwrap_or_default().into(),
            is_body_whole: body.is_none_or(|body| body["truncated"] != true && body["omitted"].is_null()),
            is_document: kind == "document",
            ..Self::default()
        })
    }

    /// The request's id and status, if the event is a response.
    pub fn answer_in(event: &Event) -> Option<(&str, u16)> {
        let status = event.data.get("status").and_then(Value::as_u64).filter(|_| event.kind == "network_response")?;
        Some((event.data.get("request_id")?.as_str()?, u16::try_from(status).ok()?))
    }

    /// The requests among these events, each with its status.
    pub fn all_in<'a>(events: impl IntoIterator<Item = &'a Event>) -> Vec<Self> {
        let mut requests: Vec<Self> = Vec::new();
        for event in events {
            requests.extend(Self::of(event));
            if let Some((id, status)) = Self::answer_in(event)
                && let Some(request) = requests.iter_mut().rfind(|request| request.id == id)
            {
                request.status = Some(status);
            }
        }
        requests
    }

    /// Whether the request can turn out to be a write once its status is known.
    pub fn may_write(&self) -> bool {
        match self.method.as_str() {
            "HEAD" | "OPTIONS" => false,
            "GET" => self.has_writing_verb(),
            _ => true,
        }
    }

    /// Whether the request may have changed something. `page` is the URL of the page that sent it, and `has_form` says
    /// that its step submitted a form. In doubt the answer is yes, except for the plain POSTs that analytics send.
    pub fn is_write(&self, page: &str, has_form: bool) -> bool {
        let is_near = site_of(&self.url) == site_of(page);
        match self.method.as_str() {
            _ if !self.may_write() => false,
            "GET" => is_near && (self.is_redirected() || self.has_token()),
            "POST" if !self.is_document && self.status != Some(201) => {
                is_near && !self.only_reads() && (has_form || !self.is_beacon())
            }
            _ => true,
        }
    }

    /// Whether the request is surely the site's own, so that a run has to send it too.
    pub fn is_checkable(&self, page: &str) -> bool {
        let is_own = self.is_document || origin_of(&self.url) == origin_of(page);
        is_own && !self.is_beacon() && self.is_write(page, false) && self.status.is_some_and(|status| status < 400)
    }

    pub fn is_redirected(&self) -> bool {
        matches!(self.status, Some(301..=303 | 307 | 308))
    }

    /// The method and the URL without their numbers, by which the repeats of a request are recognised.
    pub fn endpoint(&self) -> String {
        format!("{} {}", self.method, self.url.replace(|c: char| c.is_ascii_digit(), ""))
    }

    fn last_words(&self) -> Vec<String> {
        let path = self.url.split(['?', '#']).next().unwrap_or_default();
        words_of(path.trim_end_matches('/').rsplit('/').next().unwrap_or_default())
    }

    /// Whether the request may only ask if the values are acceptable.
    pub fn is_preliminary(&self) -> bool {
        self.last_words().iter().any(|word| ["check", "validate", "validation", "exists"].contains(&word.as_str()))
    }

    pub fn is_beacon(&self) -> bool {
        self.method == "POST" && self.last_words().iter().any(|word| BEACONS.contains(&word.as_str()))
    }

    fn only_reads(&self) -> bool {
        let words = self.last_words();
        let query =
            serde_json::from_str::<Value>(&self.body).ok().and_then(|body| body["query"].as_str().map(String::from));
        let is_graph_query =
            query.is_some_and(|query| query.trim_start().starts_with(['{', 'q']) && query.contains('{'));
        let action = url::form_urlencoded::parse(self.body.as_bytes()).find(|(name, _)| name == "action");
        is_graph_query
            || matches!(&words[..], [only] if READS.contains(&only.as_str()))
            || words.first().is_some_and(|word| word == "get")
            || words
                .iter()
                .map(String::as_str)
                .chain(action.as_ref().map(|(_, name)| &**name))
                .any(|word| HEARTBEATS.contains(&word))
    }

    fn has_writing_verb(&self) -> bool {
        let Ok(url) = Url::parse(&self.url) else { return false };
        let ends = url.path().rsplit('/').filter(|part| !part.is_empty()).take(2).map(String::from);
        let parts = ends.chain(url.query_pairs().flat_map(|(name, value)| [name.into_owned(), value.into_owned()]));
        // A verb may run on with its object, as in "approvecomment", but then needs a token beside it.
        let is_verb =
            |word: &str| WRITING_VERBS.iter().any(|verb| word == *verb || (word.starts_with(verb) && self.has_token()));
        parts
            .filter(|part| !part.contains(['/', ' ']))
            .any(|part| words_of(&part).first().is_some_and(|word| is_verb(word)))
    }

    fn has_token(&self) -> bool {
        let query = self.url.split_once('?').map_or("", |(_, query)| query);
        let mut names = url::form_urlencoded::parse(query.as_bytes()).map(|(name, _)| name.to_lowercase());
        names.any(|name| TOKEN_NAMES.iter().any(|token| name.contains(token)))
    }
}

/// The last two labels of the host. Under a suffix like `co.uk` this matches too much, which errs on the safe side.
pub fn site_of(url: &str) -> Option<Vec<String>> {
    Some(Url::parse(url).ok()?.host_str()?.rsplit('.').take(2).map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_told_from_reads_and_analytics_and_only_the_sure_one_is_checked_for() {
        for (method, url, body, status, has_form, is_write, is_checkable) in [
            ("POST", "https://www.shop.test/orders", "", 200, false, true, true),
            ("POST", "https://www.shop.test/orders", "", 422, false, true, false),
            ("POST", "https://api.shop.test/orders", "", 200, false, true, false),
            ("POST", "https://www.shop.test/events", "", 200, true, true, false),
            ("POST", "https://backend.test/rows", "", 201, false, true, false),
            ("DELETE", "https://backend.test/rows/1", "", 204, false, true, false),
            ("POST", "https://www.shop.test/events", "", 200, false, false, false),
            ("DELETE", "https://www.shop.test/files/run.log", "", 204, false, true, true),
            ("POST", "https://counter.test/v1/t", "", 200, true, false, false),
            ("POST", "https://www.shop.test/api/orders/search", "", 200, true, false, false),
            ("POST", "https://www.shop.test/search-alerts", "", 200, true, true, true),
            ("POST", "https://www.shop.test/ajax", "interval=60&action=heartbeat", 200, false, false, false),
            ("POST", "https://www.shop.test/graph", r#"{"query":"query Cart { id }"}"#, 200, false, false, false),
            ("POST", "https://www.shop.test/graph", r#"{"query":"mutation { pay }"}"#, 200, false, true, true),
            ("GET", "https://www.shop.test/orders", "", 200, true, false, false),
            ("GET", "https://www.shop.test/orders/add", "", 200, false, false, false),
            ("GET", "https://www.shop.test/cart/add/7", "", 302, false, true, true),
            ("GET", "https://www.shop.test/c?action=approvecomment&_nonce=x", "", 200, false, true, true),
            ("GET", "https://www.shop.test/address?next=/delete", "", 302, false, false, false),
        ] {
            let (page, status) = ("https://www.shop.test/", Some(status));
            let sent = SentRequest {
                method: method.into(),
                url: url.into(),
                body: body.into(),
                status,
                ..SentRequest::default()
            };
            assert_eq!(
                (sent.is_write(page, has_form), sent.is_checkable(page)),
                (is_write, is_checkable),
                "{method} {url}"
            );
        }
    }
}
