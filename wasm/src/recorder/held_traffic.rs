//! Holds traffic back until every keystroke that it might carry is known, so that it can be redacted.
//!
//! A request or a console line from a `keydown` handler reaches the worker before the sensor's report of that key. So
//! each item waits briefly, and then for an answer from every sensor in its tab that has a secret field. A port keeps
//! messages in order, so the answer comes after all earlier input. If no answer comes while a secret field was being
//! edited, the item is stored with its content withheld.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Event, Payload, Redacted, Timestamp,
    traffic::{Exchange, Headers},
};

use super::{DocumentId, Recorder, TabId, documents::Document, tabs::Tab, timeline::QUIET_MS};
use crate::{
    secrets::{withhold, without_values},
    sensor::Order,
    traffic::{Stream, TrafficEvent},
};

/// Every item waits this long, so that a key's events can finish and a field that has just appeared can be reported.
const MIN_HOLD_MS: i64 = 150;
const ANSWER_WAIT_MS: i64 = 3000;
/// The timeout for a change of route is longer, because a replay needs the whole URL.
const ROUTE_WAIT_MS: i64 = 10_000;
/// For this long after the worker's restart, a sensor may still have input queued from the time that it was down.
const BACKLOG_MS: i64 = 10_000;
/// Limits how much is redacted in one round, because steps are handled on the same thread.
const MAX_BYTES_PER_ROUND: usize = 128 * 1024;
const BYTES_PER_ITEM: usize = 2048;

#[derive(Serialize, Deserialize)]
pub struct HeldItem {
    pub(super) id: String,
    pub(super) tab: TabId,
    pub(super) arrived: i64,
    /// When the item was first reviewed, which in a flood is long after it arrived. The sensors' timeout runs from
    /// then.
    #[serde(default)]
    reviewed: Option<i64>,
    pub(super) traffic_event: TrafficEvent,
    /// The browser has been asked for the event's body, or for its stack's source maps.
    pub(super) is_asked: bool,
    decision: Option<Decision>,
}

#[derive(Serialize, Deserialize)]
struct Decision {
    /// The tab's number in the trace. None if the tab never joined the recording.
    number: Option<u32>,
    step: Option<String>,
    /// All input that the item might carry is known, so redaction is enough and nothing has to be withheld.
    is_input_known: bool,
}

impl HeldItem {
    /// The texts in which a page or a server may name a credential.
    fn texts(&self) -> impl Iterator<Item = &str> {
        let other = match &self.traffic_event.payload {
            Payload::NetworkRequest(request) => Some(&request.exchange.url),
            Payload::Console(line) => Some(&line.text),
            _ => None,
        };
        self.traffic_event.kept_body().map(|body| &body.text).into_iter().chain(other).map(String::as_str)
    }

    fn body_bytes(&self) -> usize {
        self.traffic_event.text_bytes()
    }
}

impl Recorder {
    pub(super) fn hold(&mut self, tab: TabId, traffic_event: TrafficEvent, now: i64) {
        let held = HeldItem {
            id: self.timeline.new_id("e"),
            tab,
            arrived: now,
            reviewed: None,
            traffic_event,
            is_asked: false,
            decision: None,
        };
        if self.held.len() < self.held_limit().items && self.has_room_for(held.body_bytes()) {
            self.held.push(held);
        } else {
            *self.overflow.entry(tab).or_default() += 1;
        }
    }

    fn has_room_for(&self, bytes: usize) -> bool {
        bytes < BYTES_PER_ITEM / 4 || self.held_bytes() + bytes <= self.held_limit().body_bytes
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.held.iter().map(HeldItem::body_bytes).sum()
    }

    /// The headers of a request that is still held.
    pub(super) fn held_headers(&mut self, request_id: &str) -> Option<&mut Headers> {
        self.held.iter_mut().rev().find_map(|held| match &mut held.traffic_event.payload {
            Payload::NetworkRequest(request) if request.exchange.request_id == request_id => Some(&mut request.headers),
            _ => None,
        })
    }

    /// Whether something that happened up to `ts` is still held.
    pub fn holds_traffic_until(&self, ts: i64) -> bool {
        self.held.iter().any(|held| held.traffic_event.ts <= ts)
    }

    /// Whether the requests up to `ts` have been released, and the navigations are at least drafts. Pictures do not count:
    /// the browser fetches a page's icon last of all, and no check is about one.
    pub fn has_released_requests(&self, ts: i64) -> bool {
        let is_awaited = |held: &HeldItem| {
            let Exchange { resource_type, url, .. } = match &held.traffic_event.payload {
                Payload::NetworkRequest(request) => &request.exchange,
                Payload::NetworkResponse(response) => &response.exchange,
                _ => return false,
            };
            let is_picture = resource_type == "image" || (resource_type == "other" && url.ends_with("/favicon.ico"));
            held.traffic_event.ts <= ts && !is_picture
        };
        !self.held.iter().any(is_awaited) && !self.timeline.holds_route_until(ts) && !self.is_opening(ts)
    }

    /// Records a gap for traffic that the rate limiter dropped. `is_muted` means that more was missed than `count`.
    pub fn record_dropped_traffic(&mut self, tab: TabId, stream: Stream, count: u64, is_muted: bool, ts: i64) {
        // The sensors' last input may be queued behind the flood.
        if let Some(stopping) = &mut self.stopping {
            stopping.waits_from = stopping.waits_from.max(ts);
        }
        let ts = self.stopping.as_ref().map_or(ts, |stopping| ts.min(stopping.since));
        let (cause, what) = match stream {
            Stream::Network => ("network_flood", "requests"),
            Stream::Console => ("console_flood", "console lines"),
        };
        let rest = if is_muted { ", and then none were taken for a few seconds" } else { "" };
        self.gap(tab, ts, cause, &format!("The page made too many {what}: {count} were left out{rest}."), Some(count));
    }

    /// Decides on each item whose wait is over, and pings the sensors that other items still wait for.
    pub(super) fn review_held(&mut self, now: i64) {
        self.give_up_overdue_stacks(now);
        let mut held = std::mem::take(&mut self.held);
        let mut blocked = BTreeSet::new();
        let mut to_ask = BTreeSet::new();
        for item in held.iter_mut().filter(|item| item.decision.is_none()) {
            let waited = now - item.arrived;
            let reviewed = *item.reviewed.get_or_insert(now);
            let tab = self.tabs.get(&item.tab);
            // A page that shows a dialog cannot answer, and nothing can be typed into it either.
            let is_overdue = !(0..ANSWER_WAIT_MS).contains(&(now - reviewed))
                && tab.is_none_or(|tab| tab.debugger_state.dialog.is_none());
            if blocked.contains(&item.tab) || (0..MIN_HOLD_MS).contains(&waited) {
                blocked.insert(item.tab);
                continue;
            }
            let silent = self.silent_since(item.tab, item.arrived + MIN_HOLD_MS);
            // The cause is not final while a click may yet merge into another step, or a navigation is still pending.
            let has_cause = |tab: &Tab| {
                tab.pending_navigation.is_none()
                    && tab.cause_of_traffic(&item.traffic_event).is_none_or(|(id, _)| !self.timeline.holds_click(id))
            };
            let has_final_cause =
                tab.is_some_and(|tab| tab.number.is_some() && !tab.awaits_reconnect && has_cause(tab));
            if is_overdue
                || (silent.is_empty() && has_final_cause && item.traffic_event.body.is_none() && !self.is_opening(now))
            {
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
        if self.held.len() <= self.held_limit().items / 2 {
            self.report_overflow(now);
        }
    }

    /// Does the same for changes of route, whose URL may carry a keystroke. Returns the sensors that they wait for.
    fn review_routes(&mut self, now: i64) -> Vec<DocumentId> {
        let mut timeline = std::mem::take(&mut self.timeline);
        let mut to_ask = Vec::new();
        for entry in timeline.entries_mut().filter(|entry| !(0..MIN_HOLD_MS).contains(&(now - entry.ts))) {
            let Some(tab) = entry.awaits_keys else { continue };
            let silent = self.silent_since(tab, entry.ts + MIN_HOLD_MS);
            let wait_ms = if silent.is_empty() { QUIET_MS } else { ROUTE_WAIT_MS };
            if (0..wait_ms).contains(&(now - entry.ts)) {
                to_ask.extend(silent);
                continue;
            }
            entry.awaits_keys = None;
            if let Some(nav) = entry.nav_mut().filter(|_| !silent.is_empty()) {
                for url in nav.from.iter_mut().chain([&mut nav.to]) {
                    *url = without_values(url);
                }
            }
        }
        self.timeline = timeline;
        to_ask
    }

    /// The documents in the tab that may have a secret field and have not answered a ping sent at `ts` or later.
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

    /// Whether a document that has not answered may have unreported secret input. A sensor announces a key before the
    /// page's handlers get it, so this is false for a page that is merely busy while nobody types into its secret
    /// fields.
    fn may_hold_back(&self, id: &str, ts: i64) -> bool {
        self.documents.get(id).is_none_or(|document| {
            self.has_backlog(document, ts)
                || document.field_memory.may_have_unreported_keys(&document.secret_fields, document.flushed)
        })
    }

    fn decide(&self, item: &mut HeldItem) {
        if item.traffic_event.body.is_some() {
            item.traffic_event.set_body(None);
        }
        let tab = self.tabs.get(&item.tab);
        let asked_from =
            self.stopping.as_ref().map_or(i64::MAX, |stopping| stopping.since).min(item.arrived + MIN_HOLD_MS);
        let is_heard =
            |tab: &Tab| !tab.awaits_reconnect && tab.input_lost.is_none_or(|ts| item.traffic_event.began > ts);
        let silent = self.silent_since(item.tab, asked_from);
        let is_input_known = !silent.iter().any(|id| self.may_hold_back(id, asked_from)) && tab.is_some_and(is_heard);
        let cause = tab.and_then(|tab| tab.cause_of_traffic(&item.traffic_event));
        // An item has to sort after its cause. Within one millisecond, the trace would otherwise be in order of
        // arrival.
        item.traffic_event.ts = item.traffic_event.ts.max(cause.map_or(0, |(_, ts)| ts + 1));
        item.decision = Some(Decision {
            number: tab.and_then(|tab| tab.number),
            step: cause.map(|(id, _)| id.clone()),
            is_input_known,
        });
    }

    /// Ends the wait of one tab's items, or with None of all items.
    pub(super) fn decide_now(&mut self, tab: Option<TabId>, now: i64) {
        let mut held = std::mem::take(&mut self.held);
        let undecided = held.iter_mut().filter(|item| item.decision.is_none() && tab.is_none_or(|tab| item.tab == tab));
        for item in undecided {
            self.decide(item);
        }
        self.held = held;
        self.report_overflow(now);
    }

    fn report_overflow(&mut self, now: i64) {
        let now = self.stopping.as_ref().map_or(now, |stopping| stopping.since);
        for (tab, count) in std::mem::take(&mut self.overflow) {
            let detail = format!(
                "Requests, messages and console lines came faster than they could be checked: {count} were left out."
            );
            self.gap(tab, now, "traffic_overflow", &detail, Some(count));
        }
    }

    /// Redacts and releases the decided items: all of them, or as many as fit in one round. An event that is only for a
    /// video gets `seq` 0.
    pub(super) fn release_held(&mut self, all: bool) -> Vec<Redacted<Event>> {
        let mut bytes = 0;
        let fits_in_round = |item: &mut HeldItem| {
            // An error that waits for source maps holds up nothing behind it.
            let is_ready = item.decision.is_some() && (all || item.traffic_event.stack_request.is_none());
            bytes += if is_ready { item.body_bytes() + BYTES_PER_ITEM } else { 0 };
            is_ready && (all || bytes <= MAX_BYTES_PER_ROUND)
        };
        let released: Vec<HeldItem> = self.held.extract_if(.., fits_in_round).collect();
        for text in released.iter().filter(|item| !item.traffic_event.is_secret).flat_map(HeldItem::texts) {
            self.known.learn_traffic(text);
        }
        let mut events = Vec::new();
        for HeldItem { id, traffic_event, decision, .. } in released {
            let Some(Decision { number: tab @ Some(_), step, is_input_known }) = decision else { continue };
            let ts = self.timeline.note_time(traffic_event.ts.max(self.started));
            let seq = if self.takes_traffic() { self.timeline.next_seq() } else { 0 };
            let mut event = Event {
                tab,
                step,
                seq,
                ..Event::new(&self.session_id, &id, Timestamp(ts), Actor::Page, &traffic_event.payload)
            };
            if traffic_event.is_secret || !is_input_known {
                withhold(&mut event);
            }
            events.push(self.redacted(event));
        }
        events
    }
}
