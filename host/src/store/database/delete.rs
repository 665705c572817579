//! Deletes recordings, so that none of their content remains in the database's files.

use super::{Store, StoreResult, rows::Session};
use crate::base::error::{Error, ErrorCode};

impl Store {
    /// Deletes these recordings in one transaction.
    pub fn delete(&mut self, ids: &[&str]) -> StoreResult<()> {
        let tx = self.0.transaction()?;
        for id in ids {
            let session = Session::get(&tx, id)?;
            if !session.has_ended()? {
                let message = format!("{id} is still being recorded; end it with `tabtrace record stop` first");
                return Err(Error::new(ErrorCode::SessionActive, message).into());
            }
            session.remove()?;
            tx.execute("INSERT OR IGNORE INTO deleted VALUES (?)", [id])?;
        }
        tx.commit()?;
        self.erase_deleted_content()
    }

    pub fn was_deleted(&self, id: &str) -> StoreResult<bool> {
        Ok(self.0.prepare_cached("SELECT 1 FROM deleted WHERE id = ?")?.exists([id])?)
    }

    fn erase_deleted_content(&self) -> StoreResult<()> {
        // `secure_delete` has zeroed the rows, but not the copies that SQLite leaves behind when it rebalances pages.
        // `VACUUM` removes those copies and frees the space. Its failure is only logged, because it needs free space,
        // and a user may well be deleting because the disk is full.
        if let Err(error) = self.0.execute_batch("VACUUM") {
            tracing::warn!(%error, "the database could not be compacted");
        }
        if self.0.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            let message = "deleted, but another program is reading the database, which keeps the content in its files; \
                           close that program and run `tabtrace shutdown`";
            return Err(Error::new(ErrorCode::Storage, message).into());
        }
        Ok(())
    }
}
