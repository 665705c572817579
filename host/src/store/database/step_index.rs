//! Derives from each event what the library shows and searches: whether it is an error, and a step's site and words.
//!
//! Whoever stores or changes an event's line calls [`Session::index`] in the same transaction, so the index never holds
//! a text that the trace has lost. A trigger removes a step together with its event.

use rusqlite::{OptionalExtension, params};
use tabtrace_schema::{Event, Payload, shortened};
use url::Url;

use super::{Store, StoreResult, rows::Session};

pub const EVENTS_PER_BATCH: i64 = 2000;
const TITLE_CHARS: usize = 60;
/// The longest name that DNS allows. Only an imported trace can have a longer one.
const MAX_HOST_BYTES: usize = 253;

/// How well a step tells its recording from others.
#[derive(Clone, Copy)]
enum Distinctiveness {
    /// It says little without the step before it, as a key or a scroll does.
    Low,
    Navigation,
    /// Something was done to a named element.
    Action,
}

struct IndexedStep {
    distinctiveness: Distinctiveness,
    site: Option<String>,
    words: String,
}

impl IndexedStep {
    fn of(event: &Event, payload: &Payload) -> Option<Self> {
        use Payload::*;
        let before = |field: &str| event.data.get("before")?.get(field)?.as_str();
        let (distinctiveness, url) = match payload {
            Click(_) | Type(_) | Select(_) | Check(_) | Upload(_) | Drag(_) => (Distinctiveness::Action, before("url")),
            Nav(nav) => (Distinctiveness::Navigation, Some(nav.to.as_str())),
            Copy(copy) => (Distinctiveness::Action, Some(copy.before.url.as_str())),
            Table(mark) => (Distinctiveness::Action, Some(mark.url.as_str())),
            TabOpen(tab) => (Distinctiveness::Low, Some(tab.url.as_str())),
            TabSwitch(tab) => (Distinctiveness::Low, Some(tab.url.as_str())),
            Submit(_) | Key(_) | Scroll(_) | Hover(_) | Command(_) | Download(_) | Dialog(_) | Label(_) => {
                (Distinctiveness::Low, before("url"))
            }
            _ => return None,
        };
        let mut words = event.in_words();
        if let Some(title) = before("title").filter(|title| !title.is_empty()) {
            words += &format!(" on “{}”", shortened(title, TITLE_CHARS).replace(char::is_control, " "));
        }
        Some(Self { distinctiveness, site: url.and_then(site_of), words })
    }
}

/// The host of a web address, with its port unless that is the usual one.
fn site_of(address: &str) -> Option<String> {
    let url = Url::parse(address).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
    let host = url.host_str().filter(|host| host.len() <= MAX_HOST_BYTES)?;
    Some(url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}")))
}

/// The form in which a search compares texts. Steps are worded with curly quotes, which few keyboards have.
pub fn search_form(text: &str) -> String {
    let plain = |character| match character {
        '“' | '”' => '"',
        '‘' | '’' => '\'',
        'ς' => 'σ',
        other => other,
    };
    text.chars().flat_map(char::to_lowercase).map(plain).collect()
}

impl Session<'_> {
    /// Indexes the event that is stored under `seq`, and that has no entry in the index.
    pub fn index(&self, seq: i64, event: &Event) -> StoreResult<()> {
        let Some(payload) = event.payload() else { return Ok(()) };
        if event.is_error() {
            let sql = "UPDATE events SET is_error = 1 WHERE session = ? AND seq = ?";
            self.db.prepare_cached(sql)?.execute([self.key, seq])?;
        }
        if let Some(IndexedStep { distinctiveness, site, words }) = IndexedStep::of(event, &payload) {
            let search_text = search_form(&format!("{} {words}", site.as_deref().unwrap_or_default()));
            let row = params![self.key, seq, event.ts.0, distinctiveness as u8, site, search_text, words];
            self.db.prepare_cached("INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(row)?;
        }
        Ok(())
    }

    /// Replaces what the index holds of an event that has changed.
    pub fn index_again(&self, seq: i64, event: &Event) -> StoreResult<()> {
        for sql in [
            "DELETE FROM steps WHERE session = ? AND seq = ?",
            "UPDATE events SET is_error = 0 WHERE session = ? AND seq = ? AND is_error",
        ] {
            self.db.prepare_cached(sql)?.execute([self.key, seq])?;
        }
        self.index(seq, event)
    }
}

impl Store {
    /// Indexes the next few events of the recordings that a migration has listed as `unindexed`, and returns whether
    /// any are left. All at once, that could keep the daemon from starting in time, and from storing a recording.
    pub fn index_some_earlier_events(&mut self) -> StoreResult<bool> {
        let tx = self.0.transaction()?;
        let mut room = EVENTS_PER_BATCH;
        while room > 0 {
            let next = tx
                .prepare_cached("SELECT session, after_seq FROM unindexed LIMIT 1")?
                .query_row([], |row| row.try_into());
            let Some((key, after_seq)): Option<(i64, i64)> = next.optional()? else { break };
            let sql = "SELECT seq, line FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?";
            let mut query = tx.prepare_cached(sql)?;
            let mut rows = query.query([key, after_seq, room])?;
            let mut seq = after_seq;
            while let Some(row) = rows.next()? {
                (seq, room) = (row.get(0)?, room - 1);
                // One damaged line must not hide all recordings. Reading its trace reports the damage.
                if let Some(event) = row.get_ref(1)?.as_str().ok().and_then(|line| serde_json::from_str(line).ok()) {
                    // An event that was added or changed since the migration has an entry already.
                    Session { db: &tx, key }.index_again(seq, &event)?;
                }
            }
            match room {
                0 => tx.execute("UPDATE unindexed SET after_seq = ? WHERE session = ?", [seq, key])?,
                _ => tx.execute("DELETE FROM unindexed WHERE session = ?", [key])?,
            };
        }
        tx.commit()?;
        Ok(room == 0)
    }
}
