//! Recording into the rolling buffer: only the sites that the user has switched on, and by default with no debugger.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Event, PageState, Payload, PrivacyRules, Redacted,
    payload::{NavTrigger, SessionStart},
    rolling_buffer::BufferSettings,
    traffic::{Location, PageError},
    wire::CaptureOptions,
};

use super::{
    DocumentId, LateSecrets, Recorder, SensorLocation, TabId,
    documents::{Document, MessageContext},
};
use crate::{
    buffer::{RequestStage, TabKey, WebRequest},
    driver::origin_of,
    sensor::{Order, UncaughtError},
    traffic::{StackRequest, TrafficEvent, console::bounded},
};

#[derive(Serialize, Deserialize)]
pub struct BufferScope {
    origins: BTreeSet<String>,
    pub uses_debugger: bool,
    /// When a save asked the pages for their state, and the documents that have yet to answer.
    asked_for_save: Option<(i64, BTreeSet<DocumentId>)>,
}

impl Recorder {
    /// Begins a stretch of the buffer. Call this on a new recorder, in place of `begin`.
    pub fn begin_buffering(
        &mut self,
        id: String,
        settings: &BufferSettings,
        response_bodies: bool,
        rules: PrivacyRules,
        now: i64,
    ) {
        let (origins, uses_debugger) = (settings.origins.clone(), settings.uses_debugger);
        self.buffer = Some(BufferScope { origins, uses_debugger, asked_for_save: None });
        self.is_traced = true;
        self.session_id = id;
        self.extras = CaptureOptions { network: true, response_bodies, video: false };
        self.rules = rules;
        self.started = now;
        // The buffer drops this event. It is what a recording releases while it waits for its first page.
        self.timeline.add_event(now, Actor::Human, None, Payload::SessionStart(SessionStart::default()));
        self.current = self.front.filter(|&tab| self.join_if_buffered(tab, now));
        self.has_read_first_page = self.current.is_none();
    }

    pub fn is_buffering(&self) -> bool {
        self.buffer.is_some()
    }

    pub(super) fn is_buffered(&self, url: &str) -> bool {
        let is_on = |buffer: &BufferScope| origin_of(url).is_some_and(|origin| buffer.origins.contains(&origin));
        self.buffer.as_ref().is_some_and(is_on) && !self.rules.is_excluded(url)
    }

    /// Whether the recorder is buffering, and must keep nothing of a page at this address. A blank page has no content
    /// but what a buffered page writes into it.
    pub fn is_outside_buffer(&self, url: &str) -> bool {
        self.is_buffering() && !url.is_empty() && !url.starts_with("about:") && !self.is_buffered(url)
    }

    pub fn is_tab_outside_buffer(&self, id: TabId) -> bool {
        self.tabs.get(&id).is_some_and(|tab| self.is_outside_buffer(&tab.url))
    }

    /// The tabs that show a buffered site, or are on their way to one.
    pub fn buffered_tabs(&self) -> Vec<TabId> {
        let tabs = self.tabs.iter().filter(|(_, tab)| {
            self.is_buffered(&tab.url)
                || tab.pending_navigation.as_ref().is_some_and(|next| self.is_buffered(&next.url))
        });
        tabs.map(|(&id, _)| id).collect()
    }

    /// The buffer takes no sensor in another site's frame, nor in a buffered site's frame inside another site's page.
    pub fn admits_sensor(&self, source: &SensorLocation) -> bool {
        !self.is_buffering()
            || (self.is_buffered(&source.origin) && (source.frame == 0 || !self.is_outside_buffer(&source.tab_url)))
    }

    /// A tab on a buffered site joins as soon as the user looks at it. Returns whether it has joined just now.
    pub(super) fn join_if_buffered(&mut self, id: TabId, ts: i64) -> bool {
        let joins = self.tabs.get(&id).is_some_and(|tab| tab.number.is_none() && self.is_buffered(&tab.url));
        if joins {
            self.tab(id).creation = None;
            self.join(id, ts);
            self.add_arrival(id, NavTrigger::Start, ts);
        }
        joins
    }

    /// The buffered tab that the user was in last, with its URL, which is not redacted.
    pub fn last_buffered_page(&self) -> Option<(TabKey, String)> {
        let tab = self.recorded(self.current?).filter(|_| self.is_buffering())?;
        Some(((self.session_id.clone(), tab.number?), tab.url.clone()))
    }

    /// Ends the wait of the open steps and asks for the page as it is now, so that a save has both.
    pub fn settle_for_save(&mut self, now: i64) {
        let Some(buffer) = &mut self.buffer else { return };
        let is_current = |document: &Document| document.connected && Some(document.source.tab) == self.current;
        let awaited: BTreeSet<_> =
            self.documents.iter().filter(|(_, document)| is_current(document)).map(|(id, _)| id.clone()).collect();
        self.orders.extend(awaited.iter().map(|id| (id.clone(), Order::Probe { asked: now })));
        buffer.asked_for_save = Some((now, awaited));
        self.settle_now(now);
    }

    /// Returns whether a save was waiting for this document's state.
    pub(super) fn answers_save(&mut self, document: &str, asked: i64) -> bool {
        let save = self.buffer.as_mut().and_then(|buffer| buffer.asked_for_save.as_mut());
        save.is_some_and(|(since, awaited)| asked >= *since && awaited.remove(document))
    }

    pub fn has_pages_for_save(&self) -> bool {
        let save = self.buffer.as_ref().and_then(|buffer| buffer.asked_for_save.as_ref());
        save.is_none_or(|(_, awaited)| awaited.is_empty())
    }

    /// The page at the time of a save, if it has changed since the last step settled.
    pub fn take_page_for_save(&mut self) -> Option<Box<PageState>> {
        self.buffer.as_mut()?.asked_for_save.take()?;
        self.watch.take_last_page()
    }

    /// Whether a page's request posts what was entered on a site where no sensor could tell its secrets.
    pub(super) fn is_form_of_unwatched_site(&self, method: &str, sender: &str) -> bool {
        method != "GET"
            && (self.is_outside_buffer(sender) || self.rules.is_excluded(sender) || self.rules.is_secret_site(sender))
    }

    /// Takes what the pages have shown and what was typed into them, for the buffer's next stretch. The pictures of this
    /// one may show a secret that only becomes known then.
    pub fn take_history(&mut self, now: i64) -> LateSecrets {
        self.documents.keys().for_each(|document| self.late.document_left(document, now));
        std::mem::take(&mut self.late).for_next_recording()
    }

    pub fn with_history(self, history: Option<LateSecrets>) -> Self {
        Self { late: history.unwrap_or_default(), ..self }
    }

    pub fn knows_secrets(&self) -> bool {
        !self.known.is_empty()
    }

    pub fn forget_secrets(&mut self) {
        self.known = Default::default();
        self.late = Default::default();
        self.watch = Default::default();
    }

    /// Like `swept`, for a buffered event. An earlier stretch numbered its tabs differently, so its screenshots are
    /// judged by their time alone.
    pub fn swept_from_buffer(&self, event: &Event) -> Option<Redacted<Event>> {
        if event.session_id == self.session_id {
            return self.swept(event).map(|(clean, _)| clean);
        }
        let (clean, _) = self.swept(&Event { tab: None, ..event.clone() })?;
        Some(self.redactor().event(Event { tab: event.tab, ..clean.into_inner() }))
    }

    pub fn has_open_web_requests(&self, id: TabId) -> bool {
        self.tabs.get(&id).is_some_and(|tab| !tab.web_requests.is_empty())
    }

    /// Once the tab `has_debugger`, only the requests that began before it are followed to their end.
    pub fn web_request_reported(&mut self, id: TabId, request: &WebRequest, has_debugger: bool, now: i64) {
        let Some(tab) = self.tabs.get(&id) else { return };
        if !tab.web_requests.is_open(&request.request_id) {
            let page = if request.is_main_document() { &request.url } else { &request.initiator };
            // The listeners of a tab that has just come to the site may have missed the beginning of a request.
            let may_begin = request.stage != RequestStage::Failed && !has_debugger;
            if !may_begin
                || !self.is_buffered(page)
                || self.rules.is_excluded(&request.url)
                || !self.is_recording_at(now)
            {
                return;
            }
            let is_secret = [page, &request.url, &tab.url].iter().any(|url| self.rules.is_secret_site(url))
                || self.is_form_of_unwatched_site(&request.method, &request.initiator);
            let trace_id = self.timeline.new_id("r");
            self.tab(id).web_requests.begin(request, trace_id, is_secret);
        }
        for (name, value) in request.headers() {
            self.known.learn_header(&name, &value);
        }
        for traffic_event in self.tab(id).web_requests.advance(request) {
            self.network(id).recent.add_outcome(&traffic_event);
            self.hold(id, traffic_event, now);
        }
    }

    pub fn debugged_since(&self, id: TabId) -> Option<i64> {
        self.tabs.get(&id)?.debugged_since
    }

    pub fn set_debugged_since(&mut self, id: TabId, since: Option<i64>) {
        self.tab(id).debugged_since = since;
    }

    pub(super) fn takes_errors_from_sensor(&self, at: MessageContext) -> bool {
        self.is_buffering() && self.debugged_since(at.tab).is_none_or(|since| at.ts < since)
    }

    pub(super) fn error_reported(&mut self, at: MessageContext, error: UncaughtError) {
        if !self.takes_errors_from_sensor(at) {
            return;
        }
        let UncaughtError { message, stack, url, line, column } = error;
        // An Error's stack begins with its message.
        let frames = stack.find("\n    at ").map_or("", |start| &stack[start + 1..]);
        let location = (!url.is_empty()).then(|| Location { url: bounded(url), line, column });
        let error = PageError { message: bounded(message), stack: bounded(frames.into()), location, resolved: None };
        let stack = error.stack.clone();
        let document = self.documents.get(at.document).filter(|_| !at.is_secret && !stack.is_empty());
        let stack_request =
            document.map(|it| StackRequest { session: None, origin: it.source.origin.clone(), has_debugger: false });
        let traffic_event = TrafficEvent::new(Payload::PageError(error), at.ts, at.is_secret);
        self.hold(at.tab, TrafficEvent { stack, stack_request, ..traffic_event }, at.ts);
    }
}
