//! Stores an imported trace. The trace is written in many small transactions, so that running recordings are not
//! blocked, and it stays hidden until it is complete.

use rusqlite::{OptionalExtension, params};
use tabtrace_schema::{EndReason, Event, Timestamp};

use super::{
    Store, StoreResult,
    rows::{EndEvent, Session},
};
use crate::base::error::{Error, ErrorCode};

/// An import in progress. Its row in `sessions` has no id yet, which hides it from readers.
pub struct StagedImport {
    key: i64,
    id: String,
}

/// The field in which an imported event duplicates an earlier one.
#[derive(Debug, PartialEq)]
pub enum DuplicateField {
    Id,
    Seq,
}

impl Store {
    pub fn begin_import(&mut self, id: &str, started_at: Timestamp) -> StoreResult<StagedImport> {
        self.refuse_existing(id)?;
        Ok(StagedImport { key: Session::create(&self.0, None, started_at)?.key, id: id.to_owned() })
    }

    /// Stores events with their lines unchanged. Stops at the first duplicate, and returns its index.
    pub fn stage<'a>(
        &mut self,
        staged: &StagedImport,
        events: impl Iterator<Item = (&'a Event, &'a str)>,
    ) -> StoreResult<Option<(usize, DuplicateField)>> {
        let tx = self.0.transaction()?;
        let session = Session { db: &tx, key: staged.key };
        for (index, (event, line)) in events.enumerate() {
            if !session.insert(event, line, false)? {
                return Ok(Some((
                    index,
                    if session.has_final_event(&event.id)? { DuplicateField::Id } else { DuplicateField::Seq },
                )));
            }
            if event.kind == "session_end" {
                session.set_end(event)?;
            }
        }
        tx.commit()?;
        Ok(None)
    }

    /// Makes the import visible. Returns false if the trace had no `session_end`, in which case one is added.
    pub fn finish_import(&mut self, staged: &StagedImport) -> StoreResult<bool> {
        self.refuse_existing(&staged.id)?;
        let tx = self.0.transaction()?;
        let session = Session { db: &tx, key: staged.key };
        let had_end = session.has_ended()?;
        if !had_end {
            session.close(EndEvent::interrupted(&staged.id, EndReason::TraceTruncated))?;
        }
        tx.execute("UPDATE sessions SET id = ? WHERE key = ?", params![staged.id, staged.key])?;
        tx.commit()?;
        Ok(had_end)
    }

    pub fn discard_import(&mut self, staged: &StagedImport) -> StoreResult<()> {
        let tx = self.0.transaction()?;
        Session { db: &tx, key: staged.key }.remove()?;
        Ok(tx.commit()?)
    }

    /// Removes the imports that a killed daemon left unfinished.
    pub(super) fn discard_unfinished_imports(&mut self) -> StoreResult<()> {
        let tx = self.0.transaction()?;
        let keys: rusqlite::Result<Vec<i64>> =
            tx.prepare("SELECT key FROM sessions WHERE id ISNULL")?.query_map([], |row| row.get(0))?.collect();
        for key in keys? {
            Session { db: &tx, key }.remove()?;
        }
        Ok(tx.commit()?)
    }

    /// Fails if a recording with this id exists. Case is ignored, because ids that differ only in case would share a
    /// folder on macOS and Windows.
    pub fn refuse_existing(&self, id: &str) -> StoreResult<()> {
        let sql = "SELECT id FROM sessions WHERE id = ? COLLATE NOCASE";
        if let Some(id) = self.0.query_row(sql, [id], |row| row.get::<_, String>(0)).optional()? {
            let message =
                format!("the recording {id} is already stored; to replace it, run `tabtrace delete {id}` first");
            return Err(Error::new(ErrorCode::SessionExists, message).into());
        }
        Ok(())
    }
}
