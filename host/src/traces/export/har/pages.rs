//! Makes a HAR page for each document that a tab loaded. A page starts at its first request, which comes before its
//! navigation event.

use std::collections::{HashMap, VecDeque};

use serde_json::{Value, json};
use tabtrace_schema::{Event, Payload, Timestamp, payload::NavTrigger};

use super::entry::without_fragment;

/// How many document requests to remember per tab. Frames request documents too, so the tab's own request is not always
/// the latest.
const DOCUMENTS_KEPT: usize = 64;

#[derive(Default)]
pub struct Pages {
    /// For each tab, the documents that were requested since its last navigation.
    asked: HashMap<Option<u32>, VecDeque<Document>>,
}

struct Document {
    request_id: String,
    ts: Timestamp,
    url: String,
    redirect_to: Option<String>,
}

pub struct Page {
    pub start: Timestamp,
    url: String,
}

impl Pages {
    /// Call this with every event, in order. Returns a page if this event starts one.
    pub fn follow(&mut self, event: &Event, payload: Payload) -> Option<Page> {
        match payload {
            Payload::NetworkRequest(request) if request.exchange.resource_type == "document" => {
                let asked = self.asked.entry(event.tab).or_default();
                if asked.len() == DOCUMENTS_KEPT {
                    asked.pop_front();
                }
                let (request_id, url) = (request.exchange.request_id, request.exchange.url);
                asked.push_back(Document { request_id, ts: event.ts, url, redirect_to: None });
            }
            Payload::NetworkResponse(response) => {
                let mut asked = self.asked.get_mut(&event.tab)?.iter_mut();
                asked.find(|document| document.request_id == response.exchange.request_id)?.redirect_to =
                    response.redirect_to;
            }
            Payload::Nav(nav) if !matches!(nav.trigger, NavTrigger::History | NavTrigger::Fragment) => {
                let asked = self.asked.remove(&event.tab).unwrap_or_default();
                let is_same = |a: &str, b: &str| without_fragment(a) == without_fragment(b);
                let mut earlier = asked.iter().rev();
                let mut first = earlier.find(|document| is_same(&document.url, &nav.to));
                for document in earlier {
                    if document.redirect_to.as_ref().zip(first).is_some_and(|(to, next)| is_same(to, &next.url)) {
                        first = Some(document);
                    }
                }
                return Some(Page { start: first.map_or(event.ts, |document| document.ts), url: nav.to });
            }
            Payload::TabClose(_) => drop(self.asked.remove(&event.tab)),
            _ => {}
        }
        None
    }
}

impl Page {
    pub fn to_har(&self, nav: &Event) -> Value {
        let mut page = json!({
            "startedDateTime": self.start,
            "id": id(nav.seq),
            "title": self.url,
            "pageTimings": { "onContentLoad": -1, "onLoad": -1 },
        });
        super::entry::set(&mut page, "_tab", nav.tab);
        super::entry::set(&mut page, "_step", nav.step.as_ref());
        page
    }
}

pub fn id(nav_seq: u64) -> String {
    format!("page_{nav_seq}")
}
