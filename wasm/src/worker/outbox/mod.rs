//! Recordings on the browser's disk. One stays here, redacted, until it has ended and the daemon has all of it.

mod purges;

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, END_ID, EndReason, Event, Payload, Redacted, Result, SessionStatus, SessionSummary, Timestamp,
    payload::SessionEnd, to_jsonl, wire::Batch,
};
use wasm_bindgen::JsValue;

pub use self::purges::PendingPurge;
use super::idb::{Database, EVENTS, PICTURES, SESSIONS, event_key, events_after, picture_key, pictures_of};

const EVENTS_A_BATCH: u32 = 200;

pub struct Outbox {
    database: Database,
    sessions: BTreeMap<String, Session>,
    /// The daemon has refused a batch. Later ones may have got in, but their acknowledgement says nothing of it.
    is_held: bool,
    /// Those for a video that is made with no recording.
    video_purges: Vec<PendingPurge>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Session {
    /// Its `events` is also the highest `seq`.
    summary: SessionSummary,
    latest: Timestamp,
    drafts: Vec<Redacted<Event>>,
    acknowledged: u64,
    #[serde(default)]
    purges: Vec<PendingPurge>,
    /// What has been sent over the present connection.
    #[serde(skip)]
    sent: u64,
    #[serde(skip)]
    drafts_sent: bool,
    #[serde(skip)]
    pictures_sent: HashSet<String>,
}

impl Outbox {
    pub async fn open() -> Result<Self> {
        let database = Database::open().await?;
        let sessions: Vec<Session> = database.read(SESSIONS, &JsValue::UNDEFINED, u32::MAX).await?;
        Ok(Self {
            database,
            is_held: false,
            video_purges: Vec::new(),
            sessions: sessions.into_iter().map(|s| (s.summary.session_id.clone(), s)).collect(),
        })
    }

    /// Stores events, which may have been stored before, and replaces the drafts of the running recording.
    pub async fn add(&mut self, events: &[Redacted<Event>], drafts: Vec<Redacted<Event>>) -> Result<()> {
        let mut changed: BTreeMap<String, Session> = BTreeMap::new();
        for event in events {
            let stored = || self.sessions.get(&event.session_id).cloned().unwrap_or_else(|| Session::begun_by(event));
            changed.entry(event.session_id.clone()).or_insert_with(stored).note(event);
        }
        let running = changed.values().chain(self.sessions.values()).find(|session| session.summary.ended_at.is_none());
        if let Some(session) = running.filter(|session| session.drafts != drafts).cloned() {
            let session = changed.entry(session.summary.session_id.clone()).or_insert(session);
            if session.summary.ended_at.is_none() {
                (session.drafts, session.drafts_sent) = (drafts, false);
            }
        }
        self.store(events, changed).await
    }

    /// Stores screenshots by their files. Only those that a finished step names ever leave the browser.
    pub async fn add_pictures<'a>(
        &self,
        session_id: &str,
        mut jpegs: impl Iterator<Item = (&'a str, &'a Redacted<String>)>,
    ) -> Result<()> {
        let writes = self.database.write()?;
        jpegs.try_for_each(|(file, jpeg)| writes.put(PICTURES, &picture_key(session_id, file), jpeg))?;
        writes.commit().await
    }

    /// The picture, unless it has been sent over the present connection.
    pub async fn unsent_picture(&mut self, session_id: &str, file: &str) -> Result<Option<Redacted<String>>> {
        if !self.sessions.get_mut(session_id).is_some_and(|session| session.pictures_sent.insert(file.into())) {
            return Ok(None);
        }
        Ok(self.database.read(PICTURES, &picture_key(session_id, file), 1).await?.pop())
    }

    async fn store(&mut self, events: &[Redacted<Event>], sessions: BTreeMap<String, Session>) -> Result<()> {
        if sessions.is_empty() {
            return Ok(());
        }
        let writes = self.database.write()?;
        events.iter().try_for_each(|event| writes.put(EVENTS, &event_key(&event.session_id, event.seq), event))?;
        sessions.iter().try_for_each(|(id, session)| writes.put(SESSIONS, &id.into(), session))?;
        writes.commit().await?;
        self.sessions.extend(sessions);
        Ok(())
    }

    /// Ends the recordings that the browser's end cut off, with their drafts as they were.
    #[expect(clippy::disallowed_methods, reason = "numbers redacted drafts, and adds an end that has no page data")]
    pub async fn close_abandoned(&mut self, running: Option<&str>) -> Result<()> {
        let is_abandoned = |s: &&Session| s.summary.ended_at.is_none() && running != Some(&s.summary.session_id);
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
            let events: Vec<_> = events.map(|(event, seq)| Redacted::vouch(Event { seq, ..event })).collect();
            events.iter().for_each(|event| session.note(event));
            self.store(&events, BTreeMap::from([(id, session)])).await?;
        }
        Ok(())
    }

    /// The next thing that the daemon has not been sent.
    pub async fn next_batch(&mut self) -> Result<Option<Batch>> {
        let has_news = |session: &&mut Session| session.sent < session.summary.events || !session.drafts_sent;
        let Some(session) = self.sessions.values_mut().find(has_news).filter(|_| !self.is_held) else {
            return Ok(None);
        };
        let session_id = session.summary.session_id.clone();
        let keys = events_after(&session_id, session.sent)?;
        let events: Vec<Redacted<Event>> = self.database.read(EVENTS, &keys, EVENTS_A_BATCH).await?;
        session.sent = events.last().map_or(session.summary.events, |event| event.seq);
        session.drafts_sent = true;
        Ok(Some(Batch { session_id, events, drafts: session.drafts.clone() }))
    }

    /// Sends nothing, and believes no acknowledgement, until `rewind`. Gives whether that is new.
    pub fn hold(&mut self) -> bool {
        !std::mem::replace(&mut self.is_held, true)
    }

    /// Has all that was not acknowledged sent again.
    pub fn rewind(&mut self) {
        self.is_held = false;
        for session in self.sessions.values_mut() {
            (session.sent, session.drafts_sent) = (session.acknowledged, false);
            session.pictures_sent.clear();
            session.purges.iter_mut().for_each(|purge| purge.is_sent = false);
        }
        self.video_purges.iter_mut().for_each(|purge| purge.is_sent = false);
    }

    /// Gives whether the recording has left the outbox.
    pub async fn acknowledge(&mut self, session_id: &str, through: u64) -> Result<bool> {
        let Some(session) = self.sessions.get_mut(session_id).filter(|_| !self.is_held) else { return Ok(false) };
        session.acknowledged = session.acknowledged.max(through);
        if session.summary.ended_at.is_none()
            || session.acknowledged < session.summary.events
            || !session.purges.is_empty()
        {
            return Ok(false);
        }
        let writes = self.database.write()?;
        writes.delete(EVENTS, &events_after(session_id, 0)?)?;
        writes.delete(PICTURES, &pictures_of(session_id)?)?;
        writes.delete(SESSIONS, &session_id.into())?;
        writes.commit().await?;
        Ok(self.sessions.remove(session_id).is_some())
    }

    pub fn holds(&self, session_id: &str) -> bool {
        self.sessions.contains_key(session_id)
    }

    pub fn summaries(&self) -> impl Iterator<Item = &SessionSummary> {
        self.sessions.values().map(|session| &session.summary)
    }

    pub fn drafts(&self) -> impl Iterator<Item = &Redacted<Event>> {
        self.sessions.values().flat_map(|session| &session.drafts)
    }

    pub async fn jsonl(&self, session_id: &str) -> Result<String> {
        Ok(to_jsonl(self.database.read(EVENTS, &events_after(session_id, 0)?, u32::MAX).await?))
    }
}

impl Session {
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
            Some(Payload::SessionEnd(SessionEnd { status, reason })) => {
                (self.summary.status, self.summary.reason, self.summary.ended_at) =
                    (status, Some(reason), Some(event.ts));
                self.drafts.clear();
            }
            _ => {}
        }
    }
}
