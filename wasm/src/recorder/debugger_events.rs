//! Handles the debugger's events for a tab: requests, console lines and dialogs, and whether each may be recorded.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Payload,
    traffic::{Console, Dialog, Headers},
};
use url::Url;

use super::{Recorder, TabId, navigation::is_debuggable};
use crate::{
    secrets::{SecretKind, secret_kind},
    traffic::{Connection, Network, StackRequest, TrafficEvent, cdp::Event, console, lowercase_headers, stack},
};

const MAX_CONTEXTS: usize = 200;
/// A request with one of these schemes does not go over a network, and is not recorded.
const LOCAL_SCHEMES: &[&str] = &["data:", "blob:", "chrome-extension:", "chrome:", "about:"];

#[derive(Default, Serialize, Deserialize)]
pub struct DebuggerState {
    main_frame: String,
    pub network: Network,
    /// The origin of each script context, by its session and id, oldest first.
    contexts: Vec<(String, String)>,
    /// The open dialog. It is recorded when it closes, together with the answer.
    pub dialog: Option<TrafficEvent>,
}

/// How much of an item may be recorded, from all of it to nothing.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Sensitivity {
    Ordinary,
    Secret,
    Excluded,
}

impl Recorder {
    /// The tabs that the debugger should be attached to. A tab that is just opening counts, for its first requests.
    pub fn debugged_tabs(&self) -> Vec<TabId> {
        let tabs = self.tabs.iter().filter(|(_, tab)| {
            let is_opening = tab.creation.is_some_and(|creation| creation.opener.is_some()) && tab.committed == 0;
            (tab.number.is_some() || is_opening) && is_debuggable(&tab.url) && !self.rules.is_excluded(&tab.url)
        });
        tabs.map(|(&id, _)| id).filter(|_| self.pause_reason().is_none()).collect()
    }

    /// Chrome takes the debugger off a tab as soon as it begins to go to such a page as `chrome://version`.
    pub fn is_going_to_undebuggable_page(&self, tab: TabId) -> bool {
        let pending = self.tabs.get(&tab).and_then(|tab| tab.pending_navigation.as_ref());
        pending.is_some_and(|navigation| !is_debuggable(&navigation.url))
    }

    /// When the tab was opened, if a recorded tab opened it.
    pub fn opened_at(&self, tab: TabId) -> Option<i64> {
        self.tabs.get(&tab)?.creation.filter(|creation| creation.opener.is_some()).map(|creation| creation.ts)
    }

    pub fn is_recorded(&self, tab: TabId) -> bool {
        self.recorded(tab).is_some()
    }

    pub fn has_tab(&self, tab: TabId) -> bool {
        self.tabs.contains_key(&tab)
    }

    /// `main_frame` is the debugger's id for the tab's main frame.
    pub fn debugger_attached(&mut self, tab: TabId, main_frame: String) {
        self.tabs.entry(tab).and_modify(|tab| tab.debugger_state.main_frame = main_frame);
    }

    /// Ends the tab's unfinished requests and its dialog, since no more events will come for them.
    pub fn debugger_detached(&mut self, id: TabId, now: i64) {
        let Some(debugger_state) = self.tabs.get_mut(&id).map(|tab| &mut tab.debugger_state) else { return };
        let unfinished = debugger_state.network.cut_off(now).into_iter().chain(debugger_state.dialog.take());
        for traffic_event in unfinished {
            self.hold(id, traffic_event, now);
        }
    }

    pub fn debugger_reported(&mut self, tab: TabId, session: Option<String>, event: Event, now: i64) {
        if !self.tabs.contains_key(&tab) {
            return;
        }
        let traffic_event = match event {
            Event::Context { context } => {
                let key = context_key(&session, context.id);
                let contexts = &mut self.tab(tab).debugger_state.contexts;
                contexts.retain(|(known, _)| *known != key);
                contexts.drain(..(contexts.len() + 1).saturating_sub(MAX_CONTEXTS));
                return contexts.push((key, context.origin));
            }
            Event::Console(call) => console::line_of(&call).and_then(|line| {
                let stack = if line.level == "error" { console::stack_of(&call) } else { String::new() };
                let context = (&session, call.execution_context_id);
                self.item_from_context(tab, context, Payload::Console(line), stack, call.timestamp)
            }),
            Event::Exception { timestamp, exception_details: thrown } => {
                let error = console::error_of(&thrown);
                let (context, stack) = ((&session, thrown.execution_context_id), error.stack.clone());
                self.item_from_context(tab, context, Payload::PageError(error), stack, timestamp)
            }
            // Failed requests have events of their own, and a worker's lines come from the worker's session.
            Event::Log { entry }
                if ["network", "worker"].contains(&entry.source.as_str()) || entry.level == "verbose" =>
            {
                None
            }
            Event::Log { entry } => {
                let line = Console { level: entry.level, text: console::bounded(entry.text), ..Console::default() };
                self.item_from_url(tab, &entry.url, Payload::Console(line), entry.timestamp)
            }
            Event::DialogOpened(opened) => {
                let message = console::bounded(opened.message);
                let default_value = console::bounded(opened.default_prompt);
                let dialog = Dialog { kind: opened.kind, message, default_value, ..Dialog::default() };
                self.tab(tab).debugger_state.dialog =
                    self.item_from_url(tab, &opened.url, Payload::Dialog(dialog), now as f64);
                None
            }
            Event::DialogClosed { result, user_input } => self.dialog_closed(tab, result, user_input, now),
            Event::Crashed {} => {
                if session.is_none() {
                    self.page_crashed(tab, now);
                    self.gap(tab, now, "page_crashed", "The page crashed; its last input may be missing.", None);
                }
                None
            }
            event => return self.network_reported(tab, session, event, now),
        };
        if let Some(traffic_event) = traffic_event {
            self.hold(tab, traffic_event, now);
        }
    }

    fn page_crashed(&mut self, tab: TabId, now: i64) {
        self.debugger_detached(tab, now);
        let main = self.tab(tab).document.clone();
        let has_secret_field = (self.documents.iter()).any(|(id, document)| {
            !document.secret_fields.is_empty() && main.as_deref() == Some(self.main_document_of(id))
        });
        if has_secret_field || self.tab(tab).awaits_reconnect {
            self.tab(tab).input_lost = Some(now);
        }
    }

    fn network_reported(&mut self, tab: TabId, session: Option<String>, event: Event, now: i64) {
        let mut traffic_event = Vec::new();
        match event {
            Event::Request(mut sent) => {
                traffic_event.extend(self.network(tab).redirected(&mut sent));
                let is_main = sent.kind == "Document" && sent.frame_id == self.tab(tab).debugger_state.main_frame;
                // A document's request can be reported before its navigation, so its own URL counts and not the tab's.
                let referrer = sent.request.headers.get("Referer").filter(|_| !is_main).map_or("", String::as_str);
                let sensitivity = self.sensitivity(tab, &[&sent.request.url, &sent.document_url, referrer], !is_main);
                let sender = ["Origin", "Referer"].iter().find_map(|name| sent.request.headers.get(*name));
                let is_secret = sensitivity == Sensitivity::Secret
                    || (is_main
                        && sender.is_some_and(|sender| self.is_form_of_unwatched_site(&sent.request.method, sender)));
                let is_local = LOCAL_SCHEMES.iter().any(|scheme| sent.request.url.starts_with(scheme));
                let is_ungranted = [&sent.document_url, referrer].iter().any(|url| self.is_ungranted(url));
                if sensitivity != Sensitivity::Excluded
                    && !is_ungranted
                    && !is_local
                    && self.is_recording_at((sent.wall_time * 1000.0) as i64)
                {
                    self.learn_from(&lowercase_headers(sent.request.headers.clone()));
                    let id = self.timeline.new_id("r");
                    traffic_event.push(self.network(tab).began(*sent, id, session, is_secret, is_main));
                } else if sent.kind == "EventSource" {
                    self.network(tab).connections.insert(&sent.request_id, Connection::default());
                }
            }
            Event::RequestHeaders { request_id, headers } => {
                let mut headers = lowercase_headers(headers);
                self.learn_from(&headers);
                let id = self.network(tab).id_of(&request_id).map(str::to_owned);
                match id.and_then(|id| self.held_headers(&id)).filter(|held| !held.contains_key("accept-encoding")) {
                    Some(held) => held.append(&mut headers),
                    None => self.network(tab).keep_early(&request_id, headers, now),
                }
            }
            Event::ResponseHeaders { request_id, headers, status_code } => {
                let headers = lowercase_headers(headers);
                self.learn_from(&headers);
                self.network(tab).keep_wire_response(&request_id, status_code, headers, now);
            }
            Event::Response { request_id, timestamp, response, .. } => {
                if let Some(response) = self.network(tab).responded(&request_id, *response) {
                    let changes = self.tab(tab).antibot.response(&response);
                    self.add_antibot(tab, changes, now);
                }
                let keeps_all = self.extras.response_bodies || (self.wants_bodies && self.is_driven(tab));
                if self.takes_traffic() || keeps_all {
                    self.network(tab).plan_body(&request_id, session, keeps_all, timestamp);
                }
                traffic_event = self.network(tab).cut_off_by(&request_id, now);
            }
            Event::Finished { request_id, timestamp, encoded_data_length } => {
                traffic_event.extend(self.network(tab).finished(
                    &request_id,
                    session,
                    timestamp,
                    encoded_data_length as u64,
                ));
            }
            Event::Failed(failed) => traffic_event = self.network(tab).failed(failed),
            Event::SocketCreated { request_id, url } => {
                let sensitivity = self.sensitivity(tab, &[&url], true);
                let mut connection = Connection::default();
                // The buffer goes by the page that opens the socket, which only the handshake tells.
                let is_granted =
                    (self.is_buffering() && session.is_none()) || !self.is_ungranted(&url.replacen("ws", "http", 1));
                if sensitivity != Sensitivity::Excluded && is_granted && self.is_recording_at(now) {
                    let id = self.timeline.new_id("r");
                    let is_secret = sensitivity == Sensitivity::Secret;
                    connection = Connection { id: Some(id.clone()), url: url.clone(), is_secret, ..connection };
                    self.network(tab).socket_created(&request_id, id, url, is_secret, now);
                }
                self.network(tab).connections.insert(&request_id, connection);
            }
            Event::SocketRequested { request_id, request } => {
                let mut headers = lowercase_headers(request.headers);
                self.learn_from(&headers);
                let opener = headers.remove("origin");
                if opener.as_deref().is_some_and(|opener| self.is_outside_buffer(opener)) {
                    self.network(tab).forget_socket(&request_id);
                }
                if let Some(connection) = self.network(tab).connections.get_mut(&request_id) {
                    connection.opener = opener;
                }
            }
            Event::SocketOpened { request_id } => {
                traffic_event.extend(self.network(tab).socket_changed(&request_id, true, now))
            }
            Event::SocketClosed { request_id } => {
                self.network(tab).connections.take(&request_id);
                traffic_event.extend(self.network(tab).socket_changed(&request_id, false, now))
            }
            Event::SocketFailed { request_id, error_message } => {
                self.network(tab).socket_failed(&request_id, error_message)
            }
            _ => {}
        }
        for traffic_event in traffic_event {
            self.hold(tab, traffic_event, now);
        }
    }

    pub(super) fn network(&mut self, tab: TabId) -> &mut Network {
        &mut self.tab(tab).debugger_state.network
    }

    fn learn_from(&mut self, headers: &Headers) {
        for (name, value) in headers {
            self.known.learn_header(name, value);
        }
    }

    /// A `prompt()` that asks for a secret is treated like a secret field.
    fn dialog_closed(&mut self, tab: TabId, accepted: bool, response: String, now: i64) -> Option<TrafficEvent> {
        let mut traffic_event = self.tab(tab).debugger_state.dialog.take()?;
        if let Payload::Dialog(dialog) = &mut traffic_event.payload {
            let kind = secret_kind(&dialog.message).or(traffic_event.is_secret.then_some(SecretKind::Listed));
            self.known.learn_cards_in(&response);
            if let Some(kind) = kind {
                self.known.learn(&format!("prompt/{now}"), kind, &response, Some(now));
            }
            let is_secret = kind.is_some() && !response.is_empty();
            dialog.response = if is_secret { tabtrace_schema::REDACTED.into() } else { console::bounded(response) };
            dialog.accepted = Some(accepted);
        }
        Some(traffic_event)
    }

    /// An item from a script context. None if the context is unknown or belongs to an extension.
    fn item_from_context(
        &self,
        tab: TabId,
        (session, context): (&Option<String>, i64),
        payload: Payload,
        stack: String,
        timestamp: f64,
    ) -> Option<TrafficEvent> {
        let context = context_key(session, context);
        let (_, origin) = self.tabs.get(&tab)?.debugger_state.contexts.iter().find(|(key, _)| *key == context)?;
        let item =
            self.item_from_url(tab, origin, payload, timestamp).filter(|_| !origin.starts_with("chrome-extension:"))?;
        let is_resolved = self.takes_traffic() && !item.is_secret && stack::frames(&stack).next().is_some();
        let stack_request =
            is_resolved.then(|| StackRequest { session: session.clone(), origin: origin.clone(), has_debugger: true });
        Some(TrafficEvent { stack, stack_request, ..item })
    }

    fn item_from_url(&self, tab: TabId, url: &str, payload: Payload, timestamp: f64) -> Option<TrafficEvent> {
        let ts = timestamp as i64;
        let sensitivity = self.sensitivity(tab, &[url], true);
        let counts = self.is_recording_at(ts) && !self.is_ungranted(url) && sensitivity != Sensitivity::Excluded;
        counts.then(|| TrafficEvent::new(payload, ts, sensitivity == Sensitivity::Secret))
    }

    /// The strictest level that applies to these URLs and, if `is_in_page`, to the tab and to the documents around
    /// those of the same origin.
    pub(super) fn sensitivity(&self, tab: TabId, urls: &[&str], is_in_page: bool) -> Sensitivity {
        if is_in_page && self.tabs.get(&tab).is_some_and(|tab| self.is_ungranted(&tab.url)) {
            return Sensitivity::Excluded;
        }
        if self.rules.excluded_sites.is_empty() && self.rules.secret_sites.is_empty() {
            return Sensitivity::Ordinary;
        }
        let origins: Vec<_> =
            urls.iter().filter_map(|url| Url::parse(url).ok()).map(|url| url.origin().ascii_serialization()).collect();
        let main = self.tabs.get(&tab).and_then(|tab| tab.document.as_deref());
        let is_shown = |id: &str| main == Some(self.main_document_of(id));
        let documents: Vec<_> = (self.documents.iter())
            .filter(|(id, document)| is_in_page && origins.contains(&document.source.origin) && is_shown(id))
            .collect();
        let page = self.tabs.get(&tab).map(|tab| tab.url.as_str()).filter(|_| is_in_page);
        let is_on = |holds: &dyn Fn(&str) -> bool| {
            urls.iter().copied().chain(page).any(holds) || documents.iter().any(|(id, _)| self.is_within(id, holds))
        };
        match (is_on(&|url| self.rules.is_excluded(url)), is_on(&|url| self.rules.is_secret_site(url))) {
            (true, _) => Sensitivity::Excluded,
            (_, true) => Sensitivity::Secret,
            _ => Sensitivity::Ordinary,
        }
    }
}

fn context_key(session: &Option<String>, id: i64) -> String {
    format!("{}/{id}", session.as_deref().unwrap_or_default())
}
