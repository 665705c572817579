//! Decides whether the messages of a WebSocket or an event stream may be recorded.

use super::{Recorder, TabId, debugger_events::Sensitivity};
use crate::{
    driver::origin_of,
    traffic::{Connection, Message, TrafficEvent},
};

/// A gap falls out of the rolling buffer like any event, so there it is repeated within the shortest length.
const GAP_REPEAT_MS: i64 = 50_000;

impl Recorder {
    pub fn messages_reported(&mut self, tab: TabId, request_id: &str, messages: Vec<Message>, now: i64) {
        if !self.tabs.contains_key(&tab) || !self.takes_traffic() || !self.is_recording_at(now) {
            return;
        }
        // A connection that is not known was opened before the debugger was attached.
        let known = self.network(tab).connections.take(request_id);
        let mut connection =
            known.unwrap_or_else(|| Connection { id: Some(self.timeline.new_id("r")), ..Connection::default() });
        match (connection.id.clone(), self.sensitivity_of(tab, &connection)) {
            (None, _) | (_, Some(Sensitivity::Excluded)) => {}
            (Some(id), Some(sensitivity)) => {
                let is_secret = connection.is_secret || sensitivity == Sensitivity::Secret;
                for mut message in messages {
                    connection.follow_text(&mut message, &self.known, now);
                    let payload = message.into_payload(id.clone(), connection.url.clone());
                    self.hold(tab, TrafficEvent::new(payload, now, is_secret), now);
                }
            }
            (Some(_), None) if connection.gap_at.is_some_and(|at| !self.is_buffering() || now - at < GAP_REPEAT_MS) => {
            }
            (Some(_), None) => {
                let detail =
                    "A connection's messages are left out, because the browser does not say which site it belongs to.";
                self.gap(tab, now, "connection_unknown", detail, None);
                connection.gap_at = self.is_recorded(tab).then_some(now);
            }
        }
        self.network(tab).connections.insert(request_id, connection);
    }

    /// `None` if it matters which sites the connection is between, and one of them is not known.
    fn sensitivity_of(&self, tab: TabId, connection: &Connection) -> Option<Sensitivity> {
        let opener = connection.opener.as_deref().unwrap_or_default();
        let sensitivity = self.sensitivity(tab, &[&connection.url, opener], true);
        if sensitivity == Sensitivity::Excluded || self.is_ungranted(opener) {
            return Some(Sensitivity::Excluded);
        }
        let do_sites_matter = self.reach.is_some()
            || self.is_buffering()
            || !self.rules.excluded_sites.is_empty()
            || !self.rules.secret_sites.is_empty();
        let are_sites_known = !connection.url.is_empty() && origin_of(opener).is_some();
        (are_sites_known || !do_sites_matter).then_some(sensitivity)
    }

    /// Whether the request is answered with an event stream whose messages are recorded.
    pub fn follows_event_stream(&mut self, tab: TabId, request_id: &str) -> bool {
        let connection =
            self.tabs.get_mut(&tab).and_then(|tab| tab.debugger_state.network.connections.get_mut(request_id));
        connection.is_some_and(|connection| connection.id.is_some()) && self.takes_traffic()
    }

    pub fn record_dropped_messages(&mut self, tab: TabId, count: u64, since: i64) {
        if self.takes_traffic() {
            let detail = format!("The page's connections carried too many messages: {count} were left out.");
            self.gap(tab, since, "message_flood", &detail, Some(count));
        }
    }
}
