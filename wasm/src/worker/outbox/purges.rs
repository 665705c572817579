//! The purges that the daemon has not confirmed yet, and erasing purged values from the outbox's own files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Event, Redacted, Result,
    purge::{ExposedFootage, Purge},
};

use super::{Outbox, event_key, events_after, read, screenshot_files};
use crate::platform::KeyRange;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PendingPurge {
    pub id: String,
    /// The sequence numbers of the events that have changed.
    pub seqs: Vec<u64>,
    pub screenshots: Vec<String>,
    pub footage: Vec<ExposedFootage>,
    /// True if the daemon must also erase the old values from its database file.
    pub erases: bool,
    /// True once the purge has been sent over the current connection.
    #[serde(skip)]
    pub is_sent: bool,
}

impl Outbox {
    pub async fn events_after(&self, session_id: &str, seq: u64, limit: u32) -> Result<Vec<Redacted<Event>>> {
        read(&*self.database, events_after(session_id, seq), limit).await
    }

    /// Stores the changed `events` and the pending `purge` in one transaction.
    pub async fn add_purge(
        &mut self,
        session_id: Option<&str>,
        events: &[Redacted<Event>],
        purge: PendingPurge,
    ) -> Result<()> {
        self.recent_pictures.clear();
        let Some(mut session) = session_id.and_then(|id| self.sessions.get(id)).cloned() else {
            self.video_purges.push(purge);
            return Ok(());
        };
        events.iter().for_each(|event| session.note(event));
        // A later step may legitimately refer to the same screenshot, which then has to be sent again.
        session.pictures_sent.retain(|file| !purge.screenshots.contains(file));
        session.purges.push(purge);
        self.store(events, BTreeMap::from([(session.summary.session_id.clone(), session)])).await
    }

    /// Moves everything to a new database, because the old database's files keep overwritten values. This recording keeps
    /// only the screenshots that may still have to be sent: those in `pending`, and those of unacknowledged events.
    pub async fn erase_earlier_values(&mut self, session_id: &str, pending: &[String]) -> Result<()> {
        self.recent_pictures.clear();
        let acknowledged = self.sessions.get(session_id).map_or(0, |session| session.acknowledged);
        let unacknowledged = self.events_after(session_id, acknowledged, u32::MAX).await?;
        let named = unacknowledged.iter().flat_map(|event| screenshot_files(event));
        let kept: Vec<&str> = named.chain(pending.iter().map(String::as_str)).collect();
        self.database.rebuild(&|owner, file| owner != session_id || kept.contains(&file)).await
    }

    pub(super) async fn next_purge(&mut self) -> Result<Option<Purge>> {
        let of_sessions = self
            .sessions
            .iter_mut()
            .flat_map(|(id, session)| session.purges.iter_mut().map(move |purge| (Some(id), purge)));
        let mut all = of_sessions.chain(self.video_purges.iter_mut().map(|purge| (None, purge)));
        let Some((session_id, pending)) = all.find(|(_, purge)| !purge.is_sent).filter(|_| !self.is_suspended) else {
            return Ok(None);
        };
        let mut events = Vec::new();
        for &seq in &pending.seqs {
            let key = event_key(session_id.map_or("", String::as_str), seq);
            events.extend(read(&*self.database, KeyRange::Only(key), 1).await?);
        }
        pending.is_sent = true;
        let PendingPurge { id, screenshots, footage, erases, .. } = pending.clone();
        Ok(Some(Purge { id, session_id: session_id.cloned(), events, screenshots, footage, erases }))
    }

    /// Returns the id of the recording that the purge was for, if any.
    pub async fn confirm_purge(&mut self, id: &str) -> Result<Option<String>> {
        // The daemon may have refused an earlier purge, and then this purge has to be repeated after that one.
        if self.is_suspended {
            return Ok(None);
        }
        self.video_purges.retain(|purge| purge.id != id);
        let owner = self.sessions.values().find(|session| session.purges.iter().any(|purge| purge.id == id));
        let Some(mut session) = owner.cloned() else { return Ok(None) };
        session.purges.retain(|purge| purge.id != id);
        let session_id = session.summary.session_id.clone();
        self.store(&[], BTreeMap::from([(session_id.clone(), session)])).await?;
        Ok(Some(session_id))
    }
}
