//! Changing a recording's task.

use rusqlite::{OptionalExtension, params};
use tabtrace_schema::Event;

use super::{Store, StoreResult, rows::Session};
use crate::base::error::{Error, ErrorCode};

impl Store {
    /// Changes the task both in the list of recordings and in the `session_start` event, so that exports have the new
    /// task.
    pub fn rename(&mut self, id: &str, task: &str) -> StoreResult<()> {
        let tx = self.0.transaction()?;
        let session = Session::get(&tx, id)?;
        if !session.has_ended()? {
            let message = format!("{id} is still being recorded; end it with `tabtrace record stop` first");
            return Err(Error::new(ErrorCode::SessionActive, message).into());
        }
        let sql = "SELECT seq, line FROM events WHERE session = ? AND type = 'session_start' ORDER BY seq LIMIT 1";
        if let Some((seq, old)) = tx.query_row(sql, [session.key], |row| <(i64, String)>::try_from(row)).optional()? {
            let mut start: Event = serde_json::from_str(&old)?;
            start.data.insert("task".into(), task.into());
            let line = start.to_line();
            tx.execute("UPDATE events SET line = ? WHERE session = ? AND seq = ?", params![line, session.key, seq])?;
            tx.execute(
                "UPDATE totals SET bytes = bytes + ? WHERE session = ? AND type = 'session_start'",
                params![line.len() as i64 - old.len() as i64, session.key],
            )?;
        }
        tx.execute("UPDATE sessions SET task = ? WHERE key = ?", params![task, session.key])?;
        Ok(tx.commit()?)
    }
}
