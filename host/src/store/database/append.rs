//! Stores the events that a browser sends, and closes or reopens a recording when its browser is lost or returns.

use rusqlite::params;
use tabtrace_schema::{END_ID, EndReason, Event, Redacted, wire::Batch};

use super::{
    Store, StoreResult,
    rows::{EndEvent, Session},
};
use crate::store::session_id::check_session_id;

/// Identifies the browser in which a recording runs.
pub struct RecordingBrowser<'a> {
    pub profile: &'a str,
    pub browser_pid: Option<u32>,
}

#[derive(Debug, Default)]
pub struct Appended {
    /// The lines that this batch added, in order of arrival. Lines that were already stored are left out.
    pub lines: Vec<String>,
    /// Whether this was the recording's first batch.
    pub began: bool,
    pub ended: bool,
}

impl Store {
    /// Stores a batch, and returns once it is on disk.
    ///
    /// `running` means that the sender is still making this recording, so the batch's drafts replace the stored ones.
    /// Any other sender, such as a restarted browser that delivers an old outbox, has forgotten its drafts. In that
    /// case the stored drafts are kept.
    pub fn append(&mut self, batch: Batch, browser: &RecordingBrowser, running: bool) -> StoreResult<Appended> {
        let id = batch.session_id;
        check_session_id(&id)?;
        let own = |event: Redacted<Event>| Event { session_id: id.clone(), ..event.into_inner() };
        if self.was_deleted(&id)? {
            return Ok(Appended { ended: true, ..Appended::default() });
        }
        let tx = self.0.transaction()?;
        let mut appended = Appended::default();
        let session = match (Session::find(&tx, &id)?, batch.events.first().or(batch.drafts.first())) {
            (Some(session), _) => session,
            (None, None) => return Ok(appended),
            (None, Some(first)) => {
                appended.began = true;
                let session = Session::create(&tx, Some(&id), first.ts)?;
                set_browser(&session, browser)?;
                session
            }
        };

        let mut new_events = Vec::new();
        for event in batch.events {
            if !session.has_final_event(&event.id)? {
                new_events.push(own(event));
            }
        }
        if new_events.is_empty() && session.has_ended()? {
            return Ok(appended);
        }
        let mut ending = session.reopen()?;
        let mut end_is_new = false;
        for mut event in new_events {
            if event.id == END_ID {
                ending = Some(EndEvent { event, provisional: false });
                end_is_new = true;
            } else {
                appended.lines.extend(session.push(&mut event, false)?);
            }
        }
        if running && ending.is_none() {
            session.clear_drafts()?;
        }
        for draft in batch.drafts.into_iter().filter(|draft| draft.id != END_ID) {
            session.add_draft(&own(draft))?;
        }
        if let Some(ending) = ending {
            let lines = session.close(ending)?;
            appended.lines.extend(lines.into_iter().filter(|_| end_is_new));
            appended.ended = true;
        }
        tx.commit()?;
        Ok(appended)
    }

    /// Ends a recording whose browser cannot be reached, and turns its drafts into events. Returns the added lines.
    pub fn interrupt(&mut self, id: &str, reason: EndReason) -> StoreResult<Vec<String>> {
        let tx = self.0.transaction()?;
        let session = Session::get(&tx, id)?;
        let lines = if session.has_ended()? { Vec::new() } else { session.close(EndEvent::interrupted(id, reason))? };
        tx.commit()?;
        Ok(lines)
    }

    /// Records that a browser is still making this recording, and undoes any earlier [`Self::interrupt`].
    pub fn resume(&mut self, id: &str, browser: &RecordingBrowser) -> StoreResult<()> {
        let tx = self.0.transaction()?;
        if let Some(session) = Session::find(&tx, id)?
            && session.reopen()?.is_none_or(|ending| ending.provisional)
        {
            set_browser(&session, browser)?;
            tx.commit()?;
        }
        Ok(())
    }
}

fn set_browser(session: &Session, browser: &RecordingBrowser) -> StoreResult<()> {
    let row = params![browser.profile, browser.browser_pid, session.key];
    session.db.execute("UPDATE sessions SET profile = ?, browser_pid = ? WHERE key = ?", row)?;
    Ok(())
}
