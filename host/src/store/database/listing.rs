//! Lists and searches recordings, for `list` and the library. It reads what `step_index` has derived, and no event.

use std::collections::BTreeSet;

use rusqlite::{OptionalExtension, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{AUTOMATIC_TASK, SessionSummary};

use super::{Store, StoreResult, rows::Session, step_index::search_form};

/// A recording's summary, with what helps to recognise it in a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListedRecording {
    #[serde(flatten)]
    pub summary: SessionSummary,
    /// The host, with any unusual port, on which most steps took place.
    pub site: Option<String>,
    /// How many other sites it has.
    #[serde(default)]
    pub other_sites: u64,
    /// The number of exceptions, console errors and failed requests.
    #[serde(default)]
    pub errors: u64,
    /// Only if nobody gave it a task: its last action, or else its last navigation, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_step: Option<String>,
    /// Only if a word of the search is in none of the above: the step that has the most such words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matching_step: Option<String>,
}

pub struct Listing {
    pub recordings: Vec<ListedRecording>,
    /// The number of matches, regardless of the offset and the limit.
    pub total: usize,
}

impl Store {
    /// Lists the recordings that have every word of `search`, newest first.
    pub fn search(&self, search: &str, offset: usize, limit: usize) -> StoreResult<Listing> {
        let search = search_form(search);
        let words = BTreeSet::from_iter(search.split_whitespace());
        let mut listing = Listing { recordings: Vec::new(), total: 0 };
        for summary in self.list(None)? {
            let own_text = if words.is_empty() { String::new() } else { summary_text(&summary) };
            let words_for_steps: Vec<_> = words.iter().copied().filter(|word| !own_text.contains(word)).collect();
            if !self.steps_have_all(&summary.session_id, &words_for_steps)? {
                continue;
            }
            if listing.total >= offset && listing.recordings.len() < limit {
                listing.recordings.push(self.listed(summary, words_for_steps)?);
            }
            listing.total += 1;
        }
        Ok(listing)
    }

    fn steps_have_all(&self, id: &str, words: &[&str]) -> StoreResult<bool> {
        // `instr` gives no character a meaning, as `LIKE` and `MATCH` would.
        let sql =
            "SELECT 1 FROM steps WHERE session = (SELECT key FROM sessions WHERE id = ?) AND instr(search_text, ?)";
        for word in words {
            if !self.0.prepare_cached(sql)?.exists([id, word])? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn listed(&self, summary: SessionSummary, mut words_for_steps: Vec<&str>) -> StoreResult<ListedRecording> {
        let session = Session::get(&self.0, &summary.session_id)?;
        let (site, other_sites) = session.main_site()?.unzip();
        let has_task = !["", AUTOMATIC_TASK].contains(&summary.task.trim());
        let last_step = if has_task { None } else { session.last_step()? };
        let shown = [&site, &last_step].map(|text| search_form(text.as_deref().unwrap_or_default()));
        words_for_steps.retain(|word| !shown.iter().any(|text| text.contains(word)));
        Ok(ListedRecording {
            summary,
            site,
            other_sites: other_sites.unwrap_or(0),
            errors: session.errors()?,
            last_step,
            matching_step: session.step_with_most_of(&words_for_steps)?,
        })
    }
}

fn summary_text(summary: &SessionSummary) -> String {
    let SessionSummary { task, session_id, status, reason, .. } = summary;
    let reason = reason.as_ref().map(|reason| format!("{reason} {}", reason.in_words())).unwrap_or_default();
    search_form(&format!("{task} {session_id} {status} {} {} {reason}", summary.status_in_words(), summary.verdict()))
}

impl Session<'_> {
    /// The site with the most steps, and the number of other sites.
    fn main_site(&self) -> StoreResult<Option<(String, u64)>> {
        let sql = "SELECT site, count(*) OVER () - 1 FROM steps WHERE session = ? AND site NOTNULL
                   GROUP BY site ORDER BY count(*) DESC, min(ts) LIMIT 1";
        let found = self.db.prepare_cached(sql)?.query_row([self.key], |row| <(String, i64)>::try_from(row));
        Ok(found.optional()?.map(|(site, others)| (site, others as u64)))
    }

    fn errors(&self) -> StoreResult<u64> {
        let sql = "SELECT count(*) FROM events INDEXED BY events_with_error WHERE session = ? AND is_error";
        Ok(self.db.prepare_cached(sql)?.query_row([self.key], |row| row.get::<_, i64>(0))? as u64)
    }

    fn last_step(&self) -> StoreResult<Option<String>> {
        let sql = "SELECT words FROM steps WHERE session = ? ORDER BY distinctiveness DESC, ts DESC, seq DESC LIMIT 1";
        Ok(self.db.prepare_cached(sql)?.query_row([self.key], |row| row.get(0)).optional()?)
    }

    fn step_with_most_of(&self, words: &[&str]) -> StoreResult<Option<String>> {
        if words.is_empty() {
            return Ok(None);
        }
        let sql = "SELECT words FROM steps WHERE session = ?
                   ORDER BY (SELECT count(*) FROM json_each(?) WHERE instr(search_text, value)) DESC, ts, seq LIMIT 1";
        let row = params![self.key, serde_json::to_string(words)?];
        Ok(self.db.prepare_cached(sql)?.query_row(row, |row| row.get(0)).optional()?)
    }
}
