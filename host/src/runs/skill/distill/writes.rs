//! Decides which of a step's requests changed something on a server.

use std::collections::HashMap;

use tabtrace_schema::Event;
use tabtrace_wasm::driver::origin_of;
use url::Url;

use crate::runs::skill::template::has_phrase;

/// A request whose path ends in one of these words is usually analytics, and not something that the user meant to do.
const BEACONS: &[&str] =
    &["analytics", "beacon", "collect", "event", "events", "log", "metrics", "ping", "rum", "telemetry", "track"];
const READING_METHODS: &[&str] = &["GET", "HEAD", "OPTIONS"];

#[derive(Clone, Debug)]
pub struct WriteRequest {
    pub method: String,
    pub url: String,
    pub status: Option<u16>,
    is_document: bool,
}

impl WriteRequest {
    fn is_beacon(&self) -> bool {
        self.url.split('?').next().and_then(|path| path.rsplit('/').next()).is_some_and(|end| has_phrase(end, BEACONS))
    }
}

pub struct Writes<'a> {
    statuses: HashMap<&'a str, u16>,
}

impl<'a> Writes<'a> {
    pub fn among(events: &'a [Event]) -> Self {
        let statuses = events.iter().filter(|event| event.kind == "network_response").filter_map(|event| {
            Some((event.data.get("request_id")?.as_str()?, event.data.get("status")?.as_u64()? as u16))
        });
        Self { statuses: statuses.collect() }
    }

    /// The request that is clearly the purpose of a step on the page `at`, so that a skill can check for it.
    pub fn own(&self, events: &[Event], at: &str) -> Option<WriteRequest> {
        let is_own =
            |sent: &WriteRequest| (sent.is_document || origin_of(&sent.url) == origin_of(at)) && !sent.is_beacon();
        events.iter().filter_map(|event| self.sent(event)).find(is_own)
    }

    /// Whether anything may have been changed. In doubt the answer is yes, except for the plain POSTs that analytics
    /// send on any click.
    pub fn is_any(&self, events: &[Event], at: &str) -> bool {
        let forms: Vec<_> = events.iter().filter(|event| event.kind == "submit").collect();
        let is_posted = |event: &&Event| {
            let method = event.data.get("target").and_then(|form| form["attributes"]["method"].as_str());
            method.is_some_and(|method| method.eq_ignore_ascii_case("post"))
        };
        let is_write = |sent: WriteRequest| {
            let is_near = site_of(&sent.url) == site_of(at) && (!sent.is_beacon() || !forms.is_empty());
            is_near || sent.is_document || sent.method != "POST" || sent.status == Some(201)
        };
        forms.iter().any(is_posted) || events.iter().filter_map(|event| self.sent(event)).any(is_write)
    }

    fn sent(&self, event: &Event) -> Option<WriteRequest> {
        let text = |key| event.data.get(key)?.as_str();
        let (method, url, kind) = (text("method")?, text("url")?, text("resource_type")?);
        let is_meant = event.step.is_some() && kind != "ping" && !READING_METHODS.contains(&method);
        let (status, is_document) = (self.statuses.get(text("request_id")?).copied(), kind == "document");
        (event.kind == "network_request" && is_meant).then(|| WriteRequest {
            method: method.into(),
            url: url.into(),
            status,
            is_document,
        })
    }
}

/// The last two labels of the host. Under a suffix like `co.uk` this matches too much, which errs on the safe side.
fn site_of(url: &str) -> Option<Vec<String>> {
    Some(Url::parse(url).ok()?.host_str()?.rsplit('.').take(2).map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn event(kind: &str, data: Value) -> Event {
        let line = json!({ "v": 1, "session_id": "s", "id": kind, "seq": 1, "ts": "2031-01-01T00:00:00.000Z",
            "type": kind, "actor": "page", "step": "e1", "data": data });
        serde_json::from_value(line).unwrap()
    }

    #[test]
    fn a_write_is_told_from_analytics_and_only_the_sure_one_is_checked_for() {
        for (method, url, status, submits, is_any, is_own) in [
            ("POST", "https://www.shop.test/orders", 200, false, true, true),
            ("POST", "https://api.shop.test/orders", 200, false, true, false),
            ("POST", "https://www.shop.test/events", 200, true, true, false),
            ("POST", "https://backend.test/rows", 201, false, true, false),
            ("DELETE", "https://backend.test/rows/1", 204, false, true, false),
            ("POST", "https://www.shop.test/events", 200, false, false, false),
            ("POST", "https://counter.test/v1/t", 200, true, false, false),
            ("GET", "https://www.shop.test/orders", 200, true, false, false),
        ] {
            let request = json!({ "request_id": "1", "method": method, "url": url, "resource_type": "fetch" });
            let response = json!({ "request_id": "1", "status": status });
            let mut events = vec![event("network_request", request), event("network_response", response)];
            events.extend(submits.then(|| event("submit", json!({}))));
            let (writes, at) = (Writes::among(&events), "https://www.shop.test/");
            assert_eq!(
                (writes.is_any(&events, at), writes.own(&events, at).is_some()),
                (is_any, is_own),
                "{method} {url}"
            );
        }
    }
}
