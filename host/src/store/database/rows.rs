//! Low-level operations on the rows of one recording, shared by the other files in this folder.

use rusqlite::{Connection, OptionalExtension, params};
use serde_json::Value;
use tabtrace_schema::{Actor, END_ID, EndReason, Event, Payload, SessionStatus, Timestamp, payload::SessionEnd};

use super::StoreResult;
use crate::base::error::{Error, ErrorCode};

pub struct Session<'db> {
    pub db: &'db Connection,
    pub key: i64,
}

/// A `session_end` event that is about to be written.
pub struct EndEvent {
    pub event: Event,
    /// Whether the daemon wrote this end because it lost the browser. An end that the browser sends later replaces it.
    pub provisional: bool,
}

impl EndEvent {
    pub fn interrupted(session_id: &str, reason: EndReason) -> Self {
        let payload = Payload::SessionEnd(SessionEnd::interrupted(reason));
        // `Session::close` replaces this timestamp with that of the last event.
        Self { event: Event::new(session_id, END_ID, Timestamp(0), Actor::Page, &payload), provisional: true }
    }
}

impl<'db> Session<'db> {
    pub fn find(db: &'db Connection, id: &str) -> StoreResult<Option<Self>> {
        let key = db.prepare_cached("SELECT key FROM sessions WHERE id = ?")?.query_row([id], |row| row.get(0));
        Ok(key.optional()?.map(|key| Self { db, key }))
    }

    pub fn get(db: &'db Connection, id: &str) -> StoreResult<Self> {
        Ok(Self::find(db, id)?.ok_or_else(|| not_found(id))?)
    }

    pub fn create(db: &'db Connection, id: Option<&str>, started_at: Timestamp) -> StoreResult<Self> {
        db.execute("INSERT INTO sessions (id, started_at) VALUES (?, ?)", params![id, started_at.0])?;
        Ok(Self { db, key: db.last_insert_rowid() })
    }

    pub fn has_ended(&self) -> StoreResult<bool> {
        Ok(self.db.prepare_cached("SELECT 1 FROM sessions WHERE key = ? AND ended_at NOTNULL")?.exists([self.key])?)
    }

    /// Whether the event with this id is stored in its final form.
    pub fn has_final_event(&self, id: &str) -> StoreResult<bool> {
        let sql = "SELECT 1 FROM events WHERE session = ? AND id = ? AND NOT provisional";
        Ok(self.db.prepare_cached(sql)?.exists(params![self.key, id])?)
    }

    /// Stores `line` unchanged. Returns false if another event has the same id or `seq`.
    pub fn insert(&self, event: &Event, line: &str, provisional: bool) -> StoreResult<bool> {
        let row = params![self.key, event.seq as i64, event.id, event.ts.0, event.kind, provisional, line];
        let sql = "INSERT INTO events (session, seq, id, ts, type, provisional, line) VALUES (?, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT DO NOTHING";
        let inserted = self.db.prepare_cached(sql)?.execute(row)? == 1;
        if inserted {
            self.index(event.seq as i64, event)?;
        }
        if inserted && event.kind == "session_start" {
            self.db.execute(
                "UPDATE sessions SET task = ?, started_at = ? WHERE key = ?",
                params![text(event, "task").unwrap_or_default(), event.ts.0, self.key],
            )?;
        }
        Ok(inserted)
    }

    /// Stores `event` with the next free `seq`, and returns its line. Returns `None` if its id is already stored.
    pub fn push(&self, event: &mut Event, provisional: bool) -> StoreResult<Option<String>> {
        let sql = "SELECT coalesce(max(seq), 0) + 1 FROM events WHERE session = ?";
        event.seq = self.db.prepare_cached(sql)?.query_row([self.key], |row| row.get::<_, i64>(0))? as u64;
        let line = event.to_line();
        Ok(self.insert(event, &line, provisional)?.then_some(line))
    }

    pub fn add_draft(&self, draft: &Event) -> StoreResult<()> {
        let sql = "INSERT INTO drafts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET line = excluded.line";
        self.db.prepare_cached(sql)?.execute(params![self.key, draft.id, draft.to_line()])?;
        Ok(())
    }

    pub fn clear_drafts(&self) -> StoreResult<()> {
        self.db.prepare_cached("DELETE FROM drafts WHERE session = ?")?.execute([self.key])?;
        Ok(())
    }

    /// Ends the trace: turns the remaining drafts into provisional events, and appends the end so that it comes last
    /// both by `seq` and by `ts`. Returns the added lines.
    pub fn close(&self, EndEvent { mut event, provisional }: EndEvent) -> StoreResult<Vec<String>> {
        // A browser sends the final form of every step before it completes a recording, so any remaining draft was
        // withdrawn.
        if status_of(&event) == Some(SessionStatus::Completed) {
            self.clear_drafts()?;
        }
        let mut lines = Vec::new();
        let mut drafts = self.db.prepare_cached("SELECT line FROM drafts WHERE session = ? ORDER BY rowid")?;
        for draft in drafts.query_map([self.key], |row| row.get::<_, String>(0))? {
            lines.extend(self.push(&mut serde_json::from_str(&draft?)?, true)?);
        }
        let sql = "SELECT coalesce((SELECT max(ts) FROM events WHERE session = ?1), started_at)
                   FROM sessions WHERE key = ?1";
        event.ts = event.ts.max(Timestamp(self.db.query_row(sql, [self.key], |row| row.get(0))?));
        lines.extend(self.push(&mut event, provisional)?);
        self.set_end(&event)?;
        Ok(lines)
    }

    pub fn set_end(&self, end: &Event) -> StoreResult<()> {
        let status =
            status_of(end).filter(|status| *status != SessionStatus::Recording).unwrap_or(SessionStatus::Interrupted);
        self.db.execute(
            "UPDATE sessions SET status = ?, reason = ?, ended_at = ?, end_seq = ? WHERE key = ?",
            params![status.to_string(), text(end, "reason"), end.ts.0, end.seq as i64, self.key],
        )?;
        Ok(())
    }

    /// Undoes [`Self::close`], and returns the removed end. Provisional events are removed too, and remain as drafts.
    pub fn reopen(&self) -> StoreResult<Option<EndEvent>> {
        let sql = "DELETE FROM events WHERE session = ?1 AND seq = (SELECT end_seq FROM sessions WHERE key = ?1)
                   RETURNING line, provisional";
        let end = self.db.prepare_cached(sql)?.query_row([self.key], |row| <(String, bool)>::try_from(row));
        let Some((line, provisional)) = end.optional()? else { return Ok(None) };
        self.db.execute("DELETE FROM events WHERE session = ? AND provisional", [self.key])?;
        self.db.execute(
            "UPDATE sessions SET status = 'recording', reason = NULL, ended_at = NULL, end_seq = NULL WHERE key = ?",
            [self.key],
        )?;
        Ok(Some(EndEvent { event: serde_json::from_str(&line)?, provisional }))
    }

    pub fn remove(&self) -> StoreResult<()> {
        for table in ["totals", "events", "drafts"] {
            self.db.execute(&format!("DELETE FROM {table} WHERE session = ?"), [self.key])?;
        }
        self.db.execute("DELETE FROM sessions WHERE key = ?", [self.key])?;
        Ok(())
    }
}

pub fn not_found(id: &str) -> Error {
    Error::new(ErrorCode::SessionNotFound, format!("no recording has the id {id:?}; `tabtrace list` shows them"))
}

fn text<'event>(event: &'event Event, field: &str) -> Option<&'event str> {
    event.data.get(field).and_then(Value::as_str)
}

fn status_of(end: &Event) -> Option<SessionStatus> {
    text(end, "status").map(SessionStatus::from)
}
