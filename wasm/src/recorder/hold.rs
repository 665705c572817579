//! Holding traffic back until every keystroke that it might carry is known.
//!
//! A request or a console line from a `keydown` handler reaches the worker before the sensor's report of that key. So
//! each item waits a moment, and then for an answer from every sensor in its tab that has a secret field: a port keeps
//! order, so the answer comes after all earlier input. If no answer comes, and a secret field was being edited, the item
//! is stored with markers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Actor, Event, Payload, Redacted, Timestamp, traffic::Headers};

use super::{DocumentId, Recorder, TabId, documents::Document, tabs::Tab, timeline::QUIET_MS};
use crate::{
    secrets::{withhold, without_values},
    sensor::Order,
    traffic::{BodyRequest, Sighted, Stream, cdp::FetchedBody},
};

/// Long enough for a key's events to run their course, and for a field that has just appeared to be reported.
const MOMENT_MS: i64 = 150;
const ANSWER_WAIT_MS: i64 = 3000;
/// A replay needs the whole of a route's address, so that waits longer.
const ROUTE_WAIT_MS: i64 = 10_000;
/// For this long after the worker's restart, a sensor may still have input from the time that it was down.
const BACKLOG_MS: i64 = 10_000;
/// These keep the recorder's state far below the quota of `storage.session`.
const MAX_HELD: usize = 2500;
const MAX_HELD_BODY_BYTES: usize = 2 << 20;
/// Redacting takes time, and steps share the thread.
const MAX_BYTES_A_ROUND: usize = 128 * 1024;
const BYTES_AN_ITEM: usize = 2048;

#[derive(Serialize, Deserialize)]
pub struct Held {
    id: String,
    tab: TabId,
    arrived: i64,
    /// When it was first looked at, which under a flood is long after it arrived. The sensors' time runs from then.
    #[serde(default)]
    reviewed: Option<i64>,
    sighted: Sighted,
    is_body_asked: bool,
    verdict: Option<Verdict>,
}

#[derive(Serialize, Deserialize)]
struct Verdict {
    /// None if the tab never joined.
    number: Option<u32>,
    step: Option<String>,
    is_cleared: bool,
}

impl Held {
    /// The texts in which a page or a server may name a credential.
    fn texts(&self) -> Vec<&str> {
        match &self.sighted.payload {
            Payload::NetworkRequest(request) => {
                request.body.iter().map(|body| body.text.as_str()).chain([request.exchange.url.as_str()]).collect()
            }
            Payload::NetworkResponse(response) => response.body.iter().map(|body| body.text.as_str()).collect(),
            Payload::Console(line) => vec![&line.text],
            _ => Vec::new(),
        }
    }

    fn body_bytes(&self) -> usize {
        match &self.sighted.payload {
            Payload::NetworkRequest(request) => request.body.as_ref().map_or(0, |body| body.text.len()),
            Payload::NetworkResponse(response) => response.body.as_ref().map_or(0, |body| body.text.len()),
            Payload::Console(line) => line.text.len(),
            _ => 0,
        }
    }
}

impl Recorder {
    pub(super) fn hold(&mut self, tab: TabId, sighted: Sighted, now: i64) {
        let held = Held {
            id: self.timeline.new_id("e"),
            tab,
            arrived: now,
            reviewed: None,
            sighted,
            is_body_asked: false,
            verdict: None,
        };
        if self.held.len() < MAX_HELD && self.has_room_for(held.body_bytes()) {
            self.held.push(held);
        } else {
            *self.overflow.entry(tab).or_default() += 1;
        }
    }

    fn has_room_for(&self, bytes: usize) -> bool {
        bytes < BYTES_AN_ITEM / 4
            || self.held.iter().map(Held::body_bytes).sum::<usize>() + bytes <= MAX_HELD_BODY_BYTES
    }

    /// The headers of a request that is still held.
    pub(super) fn held_headers(&mut self, request_id: &str) -> Option<&mut Headers> {
        self.held.iter_mut().rev().find_map(|held| match &mut held.sighted.payload {
            Payload::NetworkRequest(request) if request.exchange.request_id == request_id => Some(&mut request.headers),
            _ => None,
        })
    }

    /// The bodies to fetch from the browser, each with its tab and the id to hand to `body_fetched`.
    pub fn take_body_requests(&mut self) -> Vec<(String, TabId, BodyRequest)> {
        let unasked = self.held.iter_mut().filter(|held| held.sighted.body.is_some() && !held.is_body_asked);
        let ask = |held: &mut Held| {
            held.is_body_asked = held.sighted.may_fetch_body();
            Some((held.id.clone(), held.tab, held.sighted.body.clone().filter(|_| held.is_body_asked)?))
        };
        unasked.filter_map(ask).collect()
    }

    pub fn body_fetched(&mut self, id: &str, body: Option<FetchedBody>) {
        let body = body.filter(|_| self.has_room_for(crate::secrets::MAX_BODY_BYTES));
        if let Some(held) = self.held.iter_mut().find(|held| held.id == id) {
            held.sighted.set_body(body);
        }
    }

    /// Whether something that happened up to `ts` is still held.
    pub fn holds_traffic_until(&self, ts: i64) -> bool {
        self.held.iter().any(|held| held.sighted.ts <= ts)
    }

    pub(super) fn awaits_body(&self) -> bool {
        self.held.iter().any(|held| held.is_body_asked && held.sighted.body.is_some())
    }

    /// Says in the trace that a flood was shed. `is_muted` means that more was missed than could be counted.
    pub fn flood_shed(&mut self, tab: TabId, stream: Stream, count: u64, is_muted: bool, ts: i64) {
        // The sensors' last input may be queued behind the flood.
        self.stopping.iter_mut().for_each(|stopping| stopping.waits_from = stopping.waits_from.max(ts));
        let ts = self.stopping.as_ref().map_or(ts, |stopping| ts.min(stopping.since));
        let (cause, what) = match stream {
            Stream::Network => ("network_flood", "requests"),
            Stream::Console => ("console_flood", "console lines"),
        };
        let rest = if is_muted { ", and then none were taken for a few seconds" } else { "" };
        self.gap(tab, ts, cause, &format!("The page made too many {what}: {count} were left out{rest}."), Some(count));
    }

    /// Decides on each item whose wait is over, and asks the sensors that others still wait for.
    pub(super) fn review_held(&mut self, now: i64) {
        let mut held = std::mem::take(&mut self.held);
        let (mut blocked, mut to_ask) = (BTreeSet::new(), BTreeSet::new());
        for item in held.iter_mut().filter(|item| item.verdict.is_none()) {
            let (waited, reviewed) = (now - item.arrived, *item.reviewed.get_or_insert(now));
            let tab = self.tabs.get(&item.tab);
            // A page that shows a dialog cannot answer, and nothing can be typed into it either.
            let is_overdue =
                !(0..ANSWER_WAIT_MS).contains(&(now - reviewed)) && tab.is_none_or(|tab| tab.debugged.dialog.is_none());
            if blocked.contains(&item.tab) || (0..MOMENT_MS).contains(&waited) {
                blocked.insert(item.tab);
                continue;
            }
            let silent = self.silent_since(item.tab, item.arrived + MOMENT_MS);
            // A click may still turn out to be no step of its own, and a navigation to have been begun by hand.
            let has_cause = |tab: &Tab| {
                tab.departure.is_none()
                    && tab.causes.of(item.sighted.began).is_none_or(|(id, _)| !self.timeline.holds_click(id))
            };
            let is_placed = tab.is_some_and(|tab| tab.number.is_some() && !tab.unheard && has_cause(tab));
            if is_overdue || (silent.is_empty() && is_placed && item.sighted.body.is_none() && !self.is_opening(now)) {
                self.decide(item);
            } else {
                blocked.insert(item.tab);
                to_ask.extend(silent);
            }
        }
        self.held = held;
        to_ask.extend(self.review_routes(now));
        for id in to_ask {
            let document = self.document(&id);
            if document.pinged <= document.flushed || now - document.pinged > ANSWER_WAIT_MS {
                document.pinged = now;
                self.orders.push((id, Order::Ping { asked: now }));
            }
        }
        if self.held.len() < MAX_HELD / 2 {
            self.report_overflow(now);
        }
    }

    /// The same for changes of route. Gives the sensors that they wait for.
    fn review_routes(&mut self, now: i64) -> Vec<DocumentId> {
        let (mut timeline, mut to_ask) = (std::mem::take(&mut self.timeline), Vec::new());
        for entry in timeline.entries_mut().filter(|entry| !(0..MOMENT_MS).contains(&(now - entry.ts))) {
            let Some(tab) = entry.awaits_keys else { continue };
            let silent = self.silent_since(tab, entry.ts + MOMENT_MS);
            let wait_ms = if silent.is_empty() { QUIET_MS } else { ROUTE_WAIT_MS };
            if (0..wait_ms).contains(&(now - entry.ts)) {
                to_ask.extend(silent);
                continue;
            }
            entry.awaits_keys = None;
            if let Some(nav) = entry.nav_mut().filter(|_| !silent.is_empty()) {
                nav.from.iter_mut().chain([&mut nav.to]).for_each(|url| *url = without_values(url));
            }
        }
        self.timeline = timeline;
        to_ask
    }

    /// The documents in the tab that may have a secret field and have not answered a question asked at `ts` or later.
    fn silent_since(&self, tab: TabId, ts: i64) -> Vec<DocumentId> {
        let owes_answer = |document: &Document| match (document.connected, document.secret_fields.is_empty()) {
            (true, false) => true,
            (true, true) => document.field_memory.has_listed_controls || self.has_backlog(document, ts),
            (false, false) => document.was_cut_off && self.has_backlog(document, ts),
            (false, true) => false,
        };
        let documents = self.documents.iter().filter(|(_, document)| document.source.tab == tab);
        documents.filter(|(_, d)| d.flushed < ts && owes_answer(d)).map(|(id, _)| id.clone()).collect()
    }

    fn has_backlog(&self, document: &Document, ts: i64) -> bool {
        document.flushed < self.restarted && ts < self.restarted + BACKLOG_MS
    }

    /// Whether a document that has not answered may be holding back a secret. A sensor announces a key before the page's
    /// handlers get it, so a page that is merely busy, with nobody typing into its secret fields, is not.
    fn may_hold_back(&self, id: &str, ts: i64) -> bool {
        self.documents.get(id).is_none_or(|document| {
            self.has_backlog(document, ts)
                || document.field_memory.may_have_unheard_keys(&document.secret_fields, document.flushed)
        })
    }

    fn decide(&self, item: &mut Held) {
        if item.sighted.body.is_some() {
            item.sighted.set_body(None);
        }
        let tab = self.tabs.get(&item.tab);
        let asked_from =
            self.stopping.as_ref().map_or(i64::MAX, |stopping| stopping.since).min(item.arrived + MOMENT_MS);
        let is_heard = |tab: &Tab| !tab.unheard && tab.input_lost.is_none_or(|ts| item.sighted.began > ts);
        let silent = self.silent_since(item.tab, asked_from);
        let is_cleared = !silent.iter().any(|id| self.may_hold_back(id, asked_from)) && tab.is_some_and(is_heard);
        let cause = tab.and_then(|tab| tab.causes.of(item.sighted.began));
        // Within one millisecond, the order of the trace would otherwise be that of arrival.
        item.sighted.ts = item.sighted.ts.max(cause.map_or(0, |(_, ts)| ts + 1));
        item.verdict =
            Some(Verdict { number: tab.and_then(|tab| tab.number), step: cause.map(|(id, _)| id.clone()), is_cleared });
    }

    /// Ends the wait of a tab's items, or of all.
    pub(super) fn decide_now(&mut self, tab: Option<TabId>, now: i64) {
        let mut held = std::mem::take(&mut self.held);
        let undecided = held.iter_mut().filter(|item| item.verdict.is_none() && tab.is_none_or(|tab| item.tab == tab));
        undecided.for_each(|item| self.decide(item));
        self.held = held;
        self.report_overflow(now);
    }

    fn report_overflow(&mut self, now: i64) {
        let now = self.stopping.as_ref().map_or(now, |stopping| stopping.since);
        for (tab, count) in std::mem::take(&mut self.overflow) {
            let detail =
                format!("Requests and console lines came faster than they could be checked: {count} were left out.");
            self.gap(tab, now, "traffic_overflow", &detail, Some(count));
        }
    }

    /// Redacts the items that are decided: all, or as many as leave time for steps. One that is only for a video has no `seq`.
    pub(super) fn release_held(&mut self, all: bool) -> Vec<Redacted<Event>> {
        let mut bytes = 0;
        let has_turn = |item: &mut Held| {
            bytes += if item.verdict.is_some() { item.body_bytes() + BYTES_AN_ITEM } else { 0 };
            item.verdict.is_some() && (all || bytes <= MAX_BYTES_A_ROUND)
        };
        let released: Vec<Held> = self.held.extract_if(.., has_turn).collect();
        for text in released.iter().filter(|item| !item.sighted.is_secret).flat_map(Held::texts) {
            self.known.learn_traffic(text);
        }
        let mut events = Vec::new();
        for Held { id, sighted, verdict, .. } in released {
            let Some(Verdict { number: tab @ Some(_), step, is_cleared }) = verdict else { continue };
            let ts = self.timeline.note_time(sighted.ts.max(self.started));
            let seq = if self.takes_traffic() { self.timeline.next_seq() } else { 0 };
            let mut event = Event {
                tab,
                step,
                seq,
                ..Event::new(&self.session_id, &id, Timestamp(ts), Actor::Page, &sighted.payload)
            };
            if sighted.is_secret || !is_cleared {
                withhold(&mut event);
            }
            events.push(self.redacted(event));
        }
        events
    }
}
