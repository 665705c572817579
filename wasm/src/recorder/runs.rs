//! The recorder's methods for agent runs and their final checks.

use tabtrace_schema::{Actor, Payload, drive::Obstacle};

use super::{DocumentId, LiveDocument, Recorder, TabId};
use crate::{capture::NodeId, secrets::SecretKind};

impl Recorder {
    /// Records an event that the daemon made. It goes through the redactor like any other.
    pub fn note(&mut self, ts: i64, step: Option<String>, payload: Payload) {
        let actor = if self.is_scoped { self.last_caller.unwrap_or(Actor::Client) } else { Actor::Human };
        self.timeline.add_event(ts, actor, None, payload).cause = step;
    }

    /// Records a test harness's own event, and returns its id.
    pub fn annotate(&mut self, ts: i64, payload: Payload) -> String {
        self.timeline.add_event(ts, Actor::Client, None, payload).id.clone()
    }

    /// The recorded tab that was last in use.
    pub fn current_tab(&self) -> Option<TabId> {
        self.current.filter(|tab| self.tabs.contains_key(tab) && !self.is_buffering())
    }

    /// The antibot vendor that is blocking the tab, if any.
    pub fn wall_in(&self, tab: TabId) -> Option<String> {
        self.tabs.get(&tab)?.antibot.blocked_by().map(str::to_owned)
    }

    /// The documents of a tab whose content may appear in the trace, the main one first.
    pub fn readable_in(&self, tab: TabId) -> Vec<LiveDocument> {
        let is_closed = |url: &str| self.is_hidden(url) || self.rules.is_secret_site(url);
        let is_readable = |shown: &LiveDocument| {
            !self.document_and_ancestors(&shown.id).any(|document| is_closed(&document.source.url))
        };
        self.documents_in(tab).into_iter().flatten().filter(is_readable).collect()
    }

    /// The fields for a one-time code, and then those for a password.
    pub fn login_fields(&self, shown: &[LiveDocument]) -> Vec<(DocumentId, NodeId, Obstacle)> {
        let documents = shown.iter().filter_map(|shown| Some((&shown.id, self.documents.get(&shown.id)?)));
        let of_kind = |(kind, obstacle): (SecretKind, Obstacle)| {
            let fields = documents
                .clone()
                .flat_map(|(id, document)| document.secret_fields.iter().map(move |field| (id, field)));
            fields
                .filter(move |(_, (_, its))| **its == kind)
                .map(move |(id, (node, _))| (id.clone(), *node, obstacle.clone()))
        };
        [(SecretKind::Code, Obstacle::Code), (SecretKind::Password, Obstacle::Login)]
            .into_iter()
            .flat_map(of_kind)
            .collect()
    }
}
