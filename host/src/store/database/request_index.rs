//! A temporary index of one recording's network requests. The HAR export uses it to find all events of a request,
//! however long the trace is and however far apart they are.

use rusqlite::{Connection, OptionalExtension, params};

use super::{Store, StoreResult, rows::Session};

/// The index is an unnamed temporary database, which SQLite moves to disk once it outgrows its cache.
pub struct RequestIndex(Connection);

impl RequestIndex {
    pub fn new() -> StoreResult<Self> {
        let db = Connection::open("")?;
        db.execute_batch(
            "PRAGMA journal_mode = OFF;
             CREATE TABLE parts (request TEXT, seq INTEGER, PRIMARY KEY (request, seq)) WITHOUT ROWID;
             CREATE TABLE pages (tab INTEGER, start INTEGER, seq INTEGER, PRIMARY KEY (tab, start, seq)) WITHOUT ROWID;
             BEGIN;",
        )?;
        Ok(Self(db))
    }

    pub fn add(&self, request_id: &str, seq: u64) -> StoreResult<()> {
        self.0.prepare_cached("INSERT INTO parts VALUES (?, ?)")?.execute(params![request_id, seq as i64])?;
        Ok(())
    }

    /// Returns the `seq` of each event of a request, and removes them from the index. A second call returns nothing.
    pub fn take(&self, request_id: &str) -> StoreResult<Vec<i64>> {
        let mut query = self.0.prepare_cached("DELETE FROM parts WHERE request = ? RETURNING seq")?;
        Ok(query.query_map([request_id], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Records that a tab's requests from `start` onward belong to the navigation event with this `seq`.
    pub fn add_page(&self, tab: u32, start: i64, seq: u64) -> StoreResult<()> {
        self.0.prepare_cached("INSERT INTO pages VALUES (?, ?, ?)")?.execute(params![tab, start, seq as i64])?;
        Ok(())
    }

    pub fn page_at(&self, tab: u32, ts: i64) -> StoreResult<Option<u64>> {
        let sql = "SELECT seq FROM pages WHERE tab = ? AND start <= ? ORDER BY start DESC, seq DESC LIMIT 1";
        let seq = self.0.prepare_cached(sql)?.query_row(params![tab, ts], |row| row.get::<_, i64>(0));
        Ok(seq.optional()?.map(|seq| seq as u64))
    }
}

impl Store {
    pub fn line(&self, id: &str, seq: i64) -> StoreResult<Option<String>> {
        let mut query = self.0.prepare_cached("SELECT line FROM events WHERE session = ? AND seq = ?")?;
        Ok(query.query_row([Session::get(&self.0, id)?.key, seq], |row| row.get(0)).optional()?)
    }
}
