//! Read-only queries. They go through rows one at a time, and never load more events than they return.

use std::{collections::BTreeMap, ops::ControlFlow};

use rusqlite::{Params, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{EndReason, SessionSummary, Timestamp};

use super::{
    Store, StoreResult,
    rows::{Session, not_found},
};
use crate::base::error::{Error, ErrorCode};

/// A recording that has not ended yet.
#[derive(Debug)]
pub struct RunningRecording {
    pub session_id: String,
    pub profile: String,
    pub browser_pid: Option<u32>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub sessions: u64,
    pub events: u64,
    /// The size of the traces as JSONL.
    pub trace_bytes: u64,
    /// The total length of the recordings that have ended, including pauses.
    pub duration_ms: u64,
    pub by_status: BTreeMap<String, u64>,
    /// The number of ended recordings for each `session_end.reason`.
    #[serde(default)]
    pub by_reason: BTreeMap<String, u64>,
    pub by_type: BTreeMap<String, u64>,
}

impl Store {
    /// Lists recordings, newest first. The saved last minutes are as new as their save, and not as their first step.
    pub fn list(&self, limit: Option<u32>) -> StoreResult<Vec<SessionSummary>> {
        let order = "id NOTNULL ORDER BY iif(reason = 'buffer_saved', ended_at, started_at) DESC, key DESC LIMIT ?";
        self.summaries(order, [limit.map_or(-1, i64::from)])
    }

    pub fn summary(&self, id: &str) -> StoreResult<Option<SessionSummary>> {
        Ok(self.summaries("id = ?", [id])?.pop())
    }

    /// Finds a recording by its id, by a unique prefix of its id, or by the word `last`.
    pub fn resolve(&self, id: &str) -> StoreResult<SessionSummary> {
        if id == "last" {
            let message = "there is no recording yet; make one from the toolbar button or with `tabtrace record start`";
            return Ok(self.list(Some(1))?.pop().ok_or_else(|| Error::new(ErrorCode::SessionNotFound, message))?);
        }
        let mut found = self.summaries("?1 != '' AND id >= ?1 AND id < ?1 || char(127) ORDER BY id LIMIT 6", [id])?;
        match found.as_slice() {
            [] => Err(not_found(id).into()),
            [first, _, ..] if first.session_id != id => {
                let ids: Vec<_> = found.iter().take(5).map(|session| session.session_id.as_str()).collect();
                let more = if found.len() > ids.len() { ", …" } else { "" };
                let message = format!("{id:?} fits several recordings; give more of the id: {}{more}", ids.join(", "));
                Err(Error::new(ErrorCode::SessionAmbiguous, message).into())
            }
            _ => Ok(found.swap_remove(0)),
        }
    }

    /// Lists the recordings that have not ended, newest first.
    pub fn running(&self) -> StoreResult<Vec<RunningRecording>> {
        let mut query = self.0.prepare_cached(
            "SELECT id, profile, browser_pid FROM sessions WHERE ended_at ISNULL AND id NOTNULL ORDER BY started_at DESC",
        )?;
        let rows = query.query_map([], |row| {
            Ok(RunningRecording { session_id: row.get(0)?, profile: row.get(1)?, browser_pid: row.get(2)? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Whether this profile made the recording, which is named by its whole id.
    pub fn was_made_by(&self, id: &str, profile: &str) -> StoreResult<bool> {
        Ok(self.0.prepare_cached("SELECT 1 FROM sessions WHERE id = ? AND profile = ?")?.exists([id, profile])?)
    }

    /// Whether there is such a recording, and another profile or an import made it.
    pub fn is_from_elsewhere(&self, id: &str, profile: &str) -> StoreResult<bool> {
        Ok(self.0.prepare_cached("SELECT 1 FROM sessions WHERE id = ? AND profile IS NOT ?")?.exists([id, profile])?)
    }

    /// Calls `visit` with the `(ts, seq)` and the text of each line, in time order, starting at `from`.
    pub fn scan(
        &self,
        id: &str,
        from: Option<(i64, i64)>,
        mut visit: impl FnMut((i64, i64), &str) -> ControlFlow<()>,
    ) -> StoreResult<()> {
        let (ts, seq) = from.unwrap_or((i64::MIN, i64::MIN));
        let sql = "SELECT ts, seq, line FROM events WHERE session = ? AND (ts, seq) >= (?, ?) ORDER BY ts, seq";
        let mut query = self.0.prepare_cached(sql)?;
        let mut rows = query.query(params![Session::get(&self.0, id)?.key, ts, seq])?;
        while let Some(row) = rows.next()? {
            if visit((row.get(0)?, row.get(1)?), &row.get::<_, String>(2)?).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// The lines of a running recording's steps that may still change, and of the events that wait behind them.
    pub fn drafts(&self, id: &str) -> StoreResult<Vec<String>> {
        let mut query = self.0.prepare_cached("SELECT line FROM drafts WHERE session = ? ORDER BY rowid")?;
        let lines = query.query_map([Session::get(&self.0, id)?.key], |row| row.get(0))?;
        Ok(lines.collect::<rusqlite::Result<_>>()?)
    }

    /// Like [`Self::scan`], for a visitor that can fail.
    pub fn try_scan(
        &self,
        id: &str,
        from: Option<(i64, i64)>,
        mut visit: impl FnMut((i64, i64), &str) -> StoreResult<ControlFlow<()>>,
    ) -> StoreResult<()> {
        let mut outcome = Ok(());
        self.scan(id, from, |place, line| {
            visit(place, line).unwrap_or_else(|store_error| {
                outcome = Err(store_error);
                ControlFlow::Break(())
            })
        })?;
        outcome
    }

    /// Calls `visit` with the type and the line of each event, in time order, after skipping the first `skip` events.
    pub fn scan_skipping(
        &self,
        session: &SessionSummary,
        skip: u64,
        mut visit: impl FnMut(&str, &str) -> StoreResult<ControlFlow<()>>,
    ) -> StoreResult<()> {
        let Some(after) = session.events.checked_sub(skip).and_then(|left| left.checked_sub(1)) else { return Ok(()) };
        let key = Session::get(&self.0, &session.session_id)?.key;
        // `OFFSET` takes linear time, so count to the first event from whichever end is nearer.
        let (order, skip) = if skip <= after { ("ts, seq", skip) } else { ("ts DESC, seq DESC", after) };
        let mut query = self.0.prepare_cached(&format!(
            "SELECT type, line FROM events WHERE session = ?1 AND (ts, seq) >=
                 (SELECT ts, seq FROM events WHERE session = ?1 ORDER BY {order} LIMIT 1 OFFSET ?2)
             ORDER BY ts, seq"
        ))?;
        let mut rows = query.query([key, skip as i64])?;
        while let Some(row) = rows.next()? {
            if visit(&row.get::<_, String>(0)?, &row.get::<_, String>(1)?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Returns the next few lines that arrived after `seq`, each with its own `seq`.
    pub fn lines_after(&self, id: &str, seq: i64) -> StoreResult<Vec<(i64, String)>> {
        let sql = "SELECT seq, line FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT 64";
        let mut query = self.0.prepare_cached(sql)?;
        let rows = query.query_map([Session::get(&self.0, id)?.key, seq], |row| row.try_into())?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Returns the `seq` just before the last `count` lines for which `counts` is true, or -1 if the trace has no
    /// earlier line.
    pub fn seq_before_last(&self, id: &str, mut count: u64, counts: impl Fn(&str) -> bool) -> StoreResult<i64> {
        let mut query = self.0.prepare("SELECT seq, line FROM events WHERE session = ? ORDER BY seq DESC")?;
        let mut rows = query.query([Session::get(&self.0, id)?.key])?;
        while let Some(row) = rows.next()? {
            if count == 0 {
                return Ok(row.get(0)?);
            }
            count -= u64::from(counts(&row.get::<_, String>(1)?));
        }
        Ok(-1)
    }

    /// Returns the totals of one recording, or of all recordings if `id` is `None`.
    pub fn totals(&self, id: Option<&str>) -> StoreResult<Totals> {
        let groups = |sql: &str| -> StoreResult<Vec<(String, i64, i64)>> {
            Ok(self.0.prepare(sql)?.query_map([id], |row| row.try_into())?.collect::<Result<_, _>>()?)
        };
        let mut totals = Totals::default();
        for (status, sessions, duration) in groups(
            "SELECT status, count(*), coalesce(sum(max(ended_at - started_at, 0)), 0) FROM sessions
             WHERE id = coalesce(?, id) GROUP BY status",
        )? {
            totals.sessions += sessions as u64;
            totals.duration_ms += duration as u64;
            totals.by_status.insert(status, sessions as u64);
        }
        for (reason, sessions, _) in groups(
            "SELECT reason, count(*), 0 FROM sessions WHERE id = coalesce(?, id) AND reason NOTNULL GROUP BY reason",
        )? {
            totals.by_reason.insert(reason, sessions as u64);
        }
        for (kind, events, bytes) in groups(
            "SELECT type, sum(events), sum(bytes) FROM totals JOIN sessions ON key = session
             WHERE id = coalesce(?, id) AND events > 0 GROUP BY type",
        )? {
            totals.events += events as u64;
            totals.trace_bytes += bytes as u64;
            totals.by_type.insert(kind, events as u64);
        }
        Ok(totals)
    }

    fn summaries(&self, condition: &str, parameters: impl Params) -> StoreResult<Vec<SessionSummary>> {
        let mut query = self.0.prepare_cached(&format!(
            "SELECT id, task, status, reason, started_at, ended_at,
                    (SELECT coalesce(sum(events), 0) FROM totals WHERE session = key)
             FROM sessions WHERE {condition}"
        ))?;
        let rows = query.query_map(parameters, |row| {
            Ok(SessionSummary {
                session_id: row.get(0)?,
                task: row.get(1)?,
                status: row.get::<_, String>(2)?.as_str().into(),
                reason: row.get::<_, Option<String>>(3)?.as_deref().map(EndReason::from),
                started_at: Timestamp(row.get(4)?),
                ended_at: row.get::<_, Option<i64>>(5)?.map(Timestamp),
                events: row.get::<_, i64>(6)? as u64,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
