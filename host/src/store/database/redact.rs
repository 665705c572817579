//! Rewrites a recording's events, and erases their earlier text from the database's files.

use rusqlite::{OptionalExtension, params};
use tabtrace_schema::{END_ID, Event};

use super::{Store, StoreResult, rows::Session};
use crate::base::error::{Error, ErrorCode};

impl Store {
    pub fn contains(&self, id: &str) -> StoreResult<bool> {
        Ok(Session::find(&self.0, id)?.is_some())
    }

    pub fn event(&self, id: &str, event_id: &str) -> StoreResult<Option<Event>> {
        let sql = "SELECT line FROM events WHERE session = ? AND id = ?";
        let line = self.0.query_row(sql, params![Session::get(&self.0, id)?.key, event_id], |row| row.get(0));
        Ok(line.optional()?.map(|line: String| serde_json::from_str(&line)).transpose()?)
    }

    /// Applies `edit` to every event and draft, in one transaction. Returns the number of events that changed.
    pub fn rewrite(&mut self, id: &str, edit: impl Fn(&mut Event)) -> StoreResult<u64> {
        let edited = |line: &str| -> StoreResult<Option<Event>> {
            let before: Event = serde_json::from_str(line)?;
            let mut event = before.clone();
            edit(&mut event);
            Ok((event != before).then_some(event))
        };
        let tx = self.0.transaction()?;
        let session = Session::get(&tx, id)?;
        let (mut changed, mut seq) = (0, -1);
        let next = "SELECT seq, line FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT 1";
        while let Some((own, old)) =
            tx.prepare_cached(next)?.query_row([session.key, seq], |row| <(i64, String)>::try_from(row)).optional()?
        {
            seq = own;
            let Some(event) = edited(&old)? else { continue };
            let line = event.to_line();
            // An edited provisional event becomes final. Otherwise the browser could deliver the same step late, and
            // that would replace the edit and bring the removed text back.
            tx.execute(
                "UPDATE events SET line = ?, provisional = provisional AND id = ? WHERE session = ? AND seq = ?",
                params![line, END_ID, session.key, seq],
            )?;
            tx.execute(
                "UPDATE totals SET bytes = bytes + ? WHERE session = ? AND type = ?",
                params![line.len() as i64 - old.len() as i64, session.key, event.kind],
            )?;
            session.index_again(seq, &event)?;
            if event.kind == "session_start" {
                let task = event.data.get("task").and_then(|task| task.as_str()).unwrap_or_default();
                tx.execute("UPDATE sessions SET task = ? WHERE key = ?", params![task, session.key])?;
            }
            changed += 1;
        }
        let drafts: rusqlite::Result<Vec<String>> = tx
            .prepare("SELECT line FROM drafts WHERE session = ?")?
            .query_map([session.key], |row| row.get(0))?
            .collect();
        for line in drafts? {
            edited(&line)?.map(|draft| session.add_draft(&draft)).transpose()?;
        }
        tx.commit()?;
        Ok(changed)
    }

    /// Rewrites the database file and empties the write-ahead log, because both keep old copies of changed rows.
    pub fn erase_earlier_text(&self) -> StoreResult<()> {
        let refuse = |cause: String, remedy: &str| {
            let message = format!(
                "the events are redacted, but the database's files still hold their earlier text, since {cause}; \
                 {remedy} and run the same command again"
            );
            Err(Error::new(ErrorCode::Storage, message).into())
        };
        if let Err(error) = self.0.execute_batch("VACUUM") {
            return refuse(format!("they could not be rewritten ({error})"), "free some disk space");
        }
        if self.0.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            return refuse("another program is reading them".into(), "close that program");
        }
        Ok(())
    }
}
