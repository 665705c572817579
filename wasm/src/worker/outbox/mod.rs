//! The queue of recordings on the browser's disk. A recording stays here, redacted, until it has ended and the daemon has
//! acknowledged all of it. Without a host, the outbox is also what a download is made from.

mod purges;

use std::collections::{BTreeMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tabtrace_schema::{
    Actor, END_ID, EndReason, Event, Payload, Redacted, Result, SessionStatus, SessionSummary, Timestamp, buffered,
    payload::SessionEnd,
    to_jsonl,
    wire::{Batch, ToDaemon},
};

use crate::platform::{Key, KeyRange, OutboxDatabase, Write, failure, platform};

pub use self::purges::PendingPurge;

const EVENTS_PER_BATCH: u32 = 200;
const RECENT_PICTURES: usize = 16;

pub struct Outbox {
    database: Box<dyn OutboxDatabase>,
    sessions: BTreeMap<String, QueuedRecording>,
    /// True after the daemon has refused a batch. It may still acknowledge later batches, which says nothing about the
    /// refused one, so acknowledgements are ignored until everything has been sent again.
    is_suspended: bool,
    /// The purges for a video that has no recording.
    video_purges: Vec<PendingPurge>,
    /// The screenshots that were stored last, each with its key. Most are sent at once, and belong to two steps.
    recent_pictures: VecDeque<(Key, Redacted<String>)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct QueuedRecording {
    /// `summary.events` is also the highest `seq`.
    summary: SessionSummary,
    /// The time of the latest event.
    latest: Timestamp,
    drafts: Vec<Redacted<Event>>,
    /// The highest `seq` that the daemon has stored.
    acknowledged: u64,
    #[serde(default)]
    purges: Vec<PendingPurge>,
    /// The highest `seq` that has been sent over the current connection.
    #[serde(skip)]
    sent: u64,
    #[serde(skip)]
    drafts_sent: bool,
    #[serde(skip)]
    pictures_sent: HashSet<String>,
}

impl Outbox {
    pub async fn open() -> Result<Self> {
        let database = platform().open_outbox_database().await?;
        let sessions: Vec<QueuedRecording> = read(&*database, KeyRange::AllSessions, u32::MAX).await?;
        Ok(Self {
            database,
            is_suspended: false,
            video_purges: Vec::new(),
            recent_pictures: VecDeque::new(),
            sessions: sessions.into_iter().map(|s| (s.summary.session_id.clone(), s)).collect(),
        })
    }

    /// Stores events and replaces the drafts of the recordings that `drafts` names. Storing an event twice has no effect.
    pub async fn add(&mut self, events: &[Redacted<Event>], drafts: Vec<(&str, Vec<Redacted<Event>>)>) -> Result<()> {
        let mut changed: BTreeMap<String, QueuedRecording> = BTreeMap::new();
        for event in events {
            let stored =
                || self.sessions.get(&event.session_id).cloned().unwrap_or_else(|| QueuedRecording::begun_by(event));
            changed.entry(event.session_id.clone()).or_insert_with(stored).note(event);
        }
        for (id, drafts) in drafts {
            let running = changed.get(id).or(self.sessions.get(id)).filter(|it| it.summary.ended_at.is_none());
            if let Some(session) = running.filter(|session| session.drafts != drafts) {
                let session = QueuedRecording { drafts, drafts_sent: false, ..session.clone() };
                changed.insert(id.into(), session);
            }
        }
        self.store(events, changed).await
    }

    /// Stores screenshots by file name. A screenshot leaves the browser only if a finished step refers to it.
    pub async fn add_pictures<'a>(
        &mut self,
        session_id: &str,
        jpegs: impl Iterator<Item = (&'a str, &'a Redacted<String>)>,
    ) -> Result<()> {
        for (file, jpeg) in jpegs {
            let key = picture_key(session_id, file);
            if self.recent_picture(&key).is_none() {
                self.database.write(vec![put(key.clone(), jpeg)]).await?;
                self.recent_pictures.truncate(RECENT_PICTURES - 1);
                self.recent_pictures.push_front((key, jpeg.clone()));
            }
        }
        Ok(())
    }

    fn recent_picture(&self, key: &Key) -> Option<&Redacted<String>> {
        self.recent_pictures.iter().find(|(recent, _)| recent == key).map(|(_, jpeg)| jpeg)
    }

    /// Passes to `send` everything that has not been sent over the current connection. A screenshot goes before the
    /// event that refers to it, and a purge after the events that it changes.
    pub async fn send_unsent(&mut self, mut send: impl FnMut(ToDaemon)) -> Result<()> {
        while let Some(batch) = self.next_batch().await? {
            for file in batch.events.iter().flat_map(|event| screenshot_files(event)) {
                if let Some(jpeg) = self.unsent_picture(&batch.session_id, file).await? {
                    send(ToDaemon::Screenshot { session_id: batch.session_id.clone(), file: file.into(), jpeg });
                }
            }
            send(ToDaemon::Events(batch));
        }
        while let Some(purge) = self.next_purge().await? {
            send(ToDaemon::Purge(purge));
        }
        Ok(())
    }

    async fn unsent_picture(&mut self, session_id: &str, file: &str) -> Result<Option<Redacted<String>>> {
        if !self.sessions.get_mut(session_id).is_some_and(|session| session.pictures_sent.insert(file.into())) {
            return Ok(None);
        }
        let key = picture_key(session_id, file);
        match self.recent_picture(&key) {
            Some(jpeg) => Ok(Some(jpeg.clone())),
            None => Ok(read(&*self.database, KeyRange::Only(key), 1).await?.pop()),
        }
    }

    async fn store(&mut self, events: &[Redacted<Event>], sessions: BTreeMap<String, QueuedRecording>) -> Result<()> {
        if sessions.is_empty() {
            return Ok(());
        }
        let mut writes: Vec<_> =
            events.iter().map(|event| put(event_key(&event.session_id, event.seq), event)).collect();
        writes.extend(sessions.iter().map(|(id, session)| put(Key::Session { session_id: id.clone() }, session)));
        self.database.write(writes).await?;
        self.sessions.extend(sessions);
        Ok(())
    }

    /// Ends the recordings that were still running when the browser closed. Their drafts become their last events.
    #[expect(clippy::disallowed_methods, reason = "numbers redacted drafts, and adds an end that has no page data")]
    pub async fn close_abandoned(&mut self, running: &[&str]) -> Result<()> {
        let is_abandoned =
            |s: &&QueuedRecording| s.summary.ended_at.is_none() && !running.contains(&&*s.summary.session_id);
        for mut session in self.sessions.values().filter(is_abandoned).cloned().collect::<Vec<_>>() {
            let id = session.summary.session_id.clone();
            let ts = session.drafts.iter().map(|draft| draft.ts).fold(session.latest, Ord::max);
            let end = Event::new(
                &id,
                END_ID,
                ts,
                Actor::Page,
                &Payload::SessionEnd(SessionEnd::interrupted(EndReason::BrowserClosed)),
            );
            let events =
                session.drafts.drain(..).map(Redacted::into_inner).chain([end]).zip(session.summary.events + 1..);
            let events: Vec<_> = events.map(|(event, seq)| Redacted::assume_redacted(Event { seq, ..event })).collect();
            events.iter().for_each(|event| session.note(event));
            self.store(&events, BTreeMap::from([(id, session)])).await?;
        }
        Ok(())
    }

    async fn next_batch(&mut self) -> Result<Option<Batch>> {
        let has_news = |session: &&mut QueuedRecording| session.sent < session.summary.events || !session.drafts_sent;
        let Some(session) = self.sessions.values_mut().find(has_news).filter(|_| !self.is_suspended) else {
            return Ok(None);
        };
        let session_id = session.summary.session_id.clone();
        let events: Vec<Redacted<Event>> = match session.sent < session.summary.events {
            true => read(&*self.database, events_after(&session_id, session.sent), EVENTS_PER_BATCH).await?,
            false => Vec::new(),
        };
        session.sent = events.last().map_or(session.summary.events, |event| event.seq);
        session.drafts_sent = true;
        Ok(Some(Batch { session_id, events, drafts: session.drafts.clone() }))
    }

    /// Stops sending, and ignores acknowledgements, until `rewind`. Returns false if the outbox was suspended already.
    pub fn suspend(&mut self) -> bool {
        !std::mem::replace(&mut self.is_suspended, true)
    }

    /// Marks everything that has not been acknowledged as unsent.
    pub fn rewind(&mut self) {
        self.is_suspended = false;
        for session in self.sessions.values_mut() {
            session.sent = session.acknowledged;
            session.drafts_sent = false;
            session.pictures_sent.clear();
            session.purges.iter_mut().for_each(|purge| purge.is_sent = false);
        }
        self.video_purges.iter_mut().for_each(|purge| purge.is_sent = false);
    }

    /// Returns the recording's summary if this acknowledgement completes the recording, which then leaves the outbox.
    pub async fn acknowledge(&mut self, session_id: &str, through: u64) -> Result<Option<SessionSummary>> {
        let Some(session) = self.sessions.get_mut(session_id).filter(|_| !self.is_suspended) else { return Ok(None) };
        session.acknowledged = session.acknowledged.max(through);
        if session.summary.ended_at.is_none()
            || session.acknowledged < session.summary.events
            || !session.purges.is_empty()
        {
            return Ok(None);
        }
        let keys = [
            events_after(session_id, 0),
            KeyRange::PicturesOf { session_id: session_id.into() },
            KeyRange::Only(Key::Session { session_id: session_id.into() }),
        ];
        self.database.write(keys.map(Write::Delete).into()).await?;
        Ok(self.sessions.remove(session_id).map(|session| session.summary))
    }

    pub fn holds(&self, session_id: &str) -> bool {
        self.sessions.contains_key(session_id)
    }

    pub fn summaries(&self) -> impl Iterator<Item = &SessionSummary> {
        self.sessions.values().map(|session| &session.summary)
    }

    pub fn drafts_of(&self, session_id: &str) -> &[Redacted<Event>] {
        self.sessions.get(session_id).map_or(&[], |session| &session.drafts)
    }

    pub async fn jsonl(&self, session_id: &str) -> Result<String> {
        Ok(to_jsonl(read(&*self.database, events_after(session_id, 0), u32::MAX).await?))
    }
}

impl QueuedRecording {
    fn begun_by(event: &Event) -> Self {
        let summary = SessionSummary {
            session_id: event.session_id.clone(),
            task: String::new(),
            status: SessionStatus::Recording,
            reason: None,
            started_at: event.ts,
            ended_at: None,
            events: 0,
        };
        Self {
            summary,
            latest: event.ts,
            drafts: Vec::new(),
            acknowledged: 0,
            purges: Vec::new(),
            sent: 0,
            drafts_sent: false,
            pictures_sent: HashSet::new(),
        }
    }

    fn note(&mut self, event: &Event) {
        self.summary.events = self.summary.events.max(event.seq);
        self.latest = self.latest.max(event.ts);
        match event.kind.starts_with("session_").then(|| event.payload()).flatten() {
            Some(Payload::SessionStart(start)) => self.summary.task = start.task,
            Some(Payload::SessionEnd(SessionEnd { status, reason, .. })) => {
                self.summary.status = status;
                self.summary.reason = Some(reason);
                self.summary.ended_at = Some(event.ts);
                self.drafts.clear();
            }
            _ => {}
        }
    }
}

async fn read<T: DeserializeOwned>(database: &dyn OutboxDatabase, keys: KeyRange, limit: u32) -> Result<Vec<T>> {
    database.read(keys, limit).await?.iter().map(|text| buffered::from_text(text).map_err(failure)).collect()
}

fn put(key: Key, value: &impl Serialize) -> Write {
    Write::Put(key, serde_json::to_string(value).unwrap_or_default())
}

fn event_key(session_id: &str, seq: u64) -> Key {
    Key::Event { session_id: session_id.into(), seq }
}

fn picture_key(session_id: &str, file: &str) -> Key {
    Key::Picture { session_id: session_id.into(), file: file.into() }
}

fn events_after(session_id: &str, seq: u64) -> KeyRange {
    KeyRange::EventsAfter { session_id: session_id.into(), seq }
}

pub fn screenshot_files(event: &Event) -> impl Iterator<Item = &str> {
    ["before", "after"].into_iter().filter_map(|state| event.data.get(state)?["screenshot"]["file"].as_str())
}
