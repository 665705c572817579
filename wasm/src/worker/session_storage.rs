//! The state that has to survive a restart of the worker. It includes the known secrets, so it is kept in
//! `chrome.storage.session`, which Chrome never writes to disk.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Event, Payload, Redacted, Result, buffered, popup::StepLine};

use super::{
    partition::Partition,
    tracked::{CachedJson, Tracked},
};
use crate::{
    buffer::is_stretch_id,
    driver::{Driving, Owner},
    platform::{Pending, StorageArea, failure, now, platform},
    recorder::{HeldAmount, Recorder, TabId},
    secrets::KnownSecrets,
};

pub const POPUP_LINES: usize = 5;
/// The longest time for which a change is left unsaved. Each write costs more than handling a keystroke does.
pub const MAX_SAVE_DELAY_MS: i64 = 500;
/// The messages of one input, or the events of one request, mostly arrive within this time.
pub const BURST_MS: i64 = 20;
/// A series is bound by the processor, and nobody waits for its bursts to be saved.
const SERIES_SAVE_DELAY_MS: i64 = 150;

#[derive(Default, Deserialize)]
pub struct SessionState {
    /// The tabs of the user and of the callers.
    pub main: Partition,
    /// One for each of `driving.runs`.
    pub runs: Vec<Partition>,
    pub driving: Tracked<Driving>,
    /// The secrets that the last recorders knew. They are kept for the buffer, and while a page that was driven is open.
    pub kept_secrets: Tracked<KnownSecrets>,
    pub is_screen_locked: Tracked<bool>,
    /// Events that have left the recorder and may not be in the outbox yet.
    pub unwritten: Tracked<Vec<Redacted<Event>>>,
    /// The rolling buffer's latest events, which are not in one of its files yet.
    pub buffered: Tracked<Vec<Redacted<Event>>>,
    pub popup_feed: Tracked<PopupFeed>,
    #[serde(skip)]
    has_unsaved_changes: bool,
    /// The time by which the changes that were made lazily have to be saved.
    #[serde(skip)]
    pub save_by: Option<i64>,
    #[serde(skip)]
    pending_write: Option<Pending<()>>,
}

/// What the popup shows of the running recording.
#[derive(Default, Serialize, Deserialize)]
pub struct PopupFeed {
    /// The latest steps.
    pub lines: Vec<StepLine>,
    /// What the recording is missing on the current page.
    pub gap: Option<String>,
}

impl SessionState {
    pub async fn load() -> Result<Self> {
        match platform().load_text(StorageArea::Session).await? {
            Some(text) => buffered::from_text(&text).map_err(failure),
            None => Ok(Self::default()),
        }
    }

    fn parts(&mut self) -> [(&str, &mut dyn CachedJson); 6] {
        [
            ("driving", &mut self.driving),
            ("kept_secrets", &mut self.kept_secrets),
            ("is_screen_locked", &mut self.is_screen_locked),
            ("unwritten", &mut self.unwritten),
            ("buffered", &mut self.buffered),
            ("popup_feed", &mut self.popup_feed),
        ]
    }

    fn refresh(&mut self, is_thorough: bool) -> Result<()> {
        let mut has_changed = false;
        for (_, part) in self.parts() {
            has_changed |= part.refresh(is_thorough)?;
        }
        for (_, part) in self.partitions_mut().flat_map(Partition::parts) {
            has_changed |= part.refresh(is_thorough)?;
        }
        self.has_unsaved_changes |= has_changed;
        Ok(())
    }

    /// Borrows the recorder for a change that has to be saved within `ms`, so that a burst of them shares one write.
    pub fn recorder_saved_within(&mut self, owner: Owner, ms: i64) -> Option<&mut Recorder> {
        let is_in_series = self.driving.run(owner).is_some_and(|run| run.is_in_series);
        self.save_within(if is_in_series { ms.max(SERIES_SAVE_DELAY_MS) } else { ms });
        self.partition_mut(owner)?.recorder.lazily_mut().as_mut()
    }

    /// Whether nothing but the runs of series is being recorded.
    pub fn has_only_series(&self) -> bool {
        self.main.recorder.is_none() && self.driving.runs.iter().all(|run| run.is_in_series)
    }

    fn save_within(&mut self, ms: i64) {
        self.save_by = Some(self.save_by.unwrap_or(i64::MAX).min(now() + ms));
    }

    /// True if the state has a change that must not wait, or one that has waited long enough.
    pub fn is_save_due(&mut self) -> Result<bool> {
        self.refresh(false)?;
        if self.partitions().any(|partition| partition.recorder.is_stale()) {
            self.save_within(MAX_SAVE_DELAY_MS);
        }
        Ok(self.has_unsaved_changes || self.save_by.is_some_and(|due| due <= now()))
    }

    /// Starts to write the state if it has changed. The browser applies the write before any later call from this
    /// worker, such as a command's input.
    pub fn begin_save(&mut self) -> Result<()> {
        self.refresh(true)?;
        self.save_by = None;
        if std::mem::take(&mut self.has_unsaved_changes) {
            // The state is stored as JSON text because `chrome.storage` reorders the keys of an object.
            let mut text = String::new();
            open_object(&mut text, &self.parts());
            text.push_str(",\"main\":");
            open_object(&mut text, &self.main.parts());
            text.push_str("},\"runs\":[");
            for (index, run) in self.runs.iter_mut().enumerate() {
                text.extend((index > 0).then_some(','));
                open_object(&mut text, &run.parts());
                text.push('}');
            }
            text.push_str("]}");
            #[cfg(test)]
            buffered::from_text::<Self>(&text)
                .map_err(failure)
                .expect("the next worker must be able to read the state");
            self.pending_write = Some(platform().save_text(StorageArea::Session, &text));
        }
        Ok(())
    }

    pub async fn save(&mut self) -> Result<()> {
        self.begin_save()?;
        let Some(write) = self.pending_write.take() else { return Ok(()) };
        write.await.inspect_err(|_| self.has_unsaved_changes = true)
    }

    pub fn partitions(&self) -> impl Iterator<Item = &Partition> {
        [&self.main].into_iter().chain(&self.runs)
    }

    pub fn partitions_mut(&mut self) -> impl Iterator<Item = &mut Partition> {
        [&mut self.main].into_iter().chain(&mut self.runs)
    }

    pub fn owners(&self) -> Vec<Owner> {
        self.partitions().map(Partition::owner).collect()
    }

    /// `None` for a run that has ended.
    pub fn partition(&self, owner: Owner) -> Option<&Partition> {
        self.partitions().find(|partition| partition.owner() == owner)
    }

    pub fn partition_mut(&mut self, owner: Owner) -> Option<&mut Partition> {
        self.partitions_mut().find(|partition| partition.owner() == owner)
    }

    /// A tab is in the main partition unless a run's recorder has it.
    pub fn partition_of(&self, tab: TabId) -> &Partition {
        self.runs.iter().find(|run| run.has_tab(tab)).unwrap_or(&self.main)
    }

    pub fn partition_of_mut(&mut self, tab: TabId) -> &mut Partition {
        self.runs.iter_mut().find(|run| run.has_tab(tab)).unwrap_or(&mut self.main)
    }

    pub fn owner_of_recording(&self, session_id: &str) -> Option<Owner> {
        self.partitions().find(|partition| partition.session_id() == Some(session_id)).map(Partition::owner)
    }

    pub fn recorders(&self) -> impl Iterator<Item = &Recorder> {
        self.partitions().filter_map(|partition| partition.recorder.as_ref())
    }

    pub fn has_recorder(&self) -> bool {
        self.recorders().next().is_some()
    }

    pub fn recorder(&self, owner: Owner) -> Option<&Recorder> {
        self.partition(owner)?.recorder.as_ref()
    }

    pub fn recorder_mut(&mut self, owner: Owner) -> Option<&mut Recorder> {
        self.partition_mut(owner)?.recorder.as_mut()
    }

    /// The recorder that follows the tab.
    pub fn recorder_in(&self, tab: TabId) -> Option<&Recorder> {
        self.partition_of(tab).recorder.as_ref()
    }

    pub fn recorder_in_mut(&mut self, tab: TabId) -> Option<&mut Recorder> {
        self.partition_of_mut(tab).recorder.as_mut()
    }

    /// The ids of all running recordings.
    pub fn session_ids(&self) -> Vec<&str> {
        self.partitions().filter_map(Partition::session_id).collect()
    }

    pub fn is_buffering(&self) -> bool {
        self.main.recorder.as_ref().is_some_and(Recorder::is_buffering)
    }

    /// The secrets that are known outside the runs.
    pub fn known_secrets(&self) -> &KnownSecrets {
        self.main.recorder.as_ref().map_or(&self.kept_secrets, Recorder::known)
    }

    /// Adds what the runs know, for a recorder that is about to begin.
    pub fn with_secrets_of_runs(&self, mut known: KnownSecrets) -> KnownSecrets {
        for recorder in self.runs.iter().filter_map(|run| run.recorder.as_ref()) {
            known.adopt(recorder.known());
        }
        known
    }

    /// The partitions share cookies and storage, so a page in one may show a secret that was entered in another.
    pub fn share_secrets(&mut self) {
        let unshared = |partition: &mut Partition| partition.recorder.untracked_mut().as_mut()?.take_unshared_secrets();
        for secrets in self.partitions_mut().filter_map(unshared).collect::<Vec<_>>() {
            self.partitions_mut().for_each(|partition| partition.adopt_secrets(&secrets));
        }
    }

    /// All recorders are saved under one quota. So each may add an equal part of the room that is left, until the next call.
    pub fn share_room_for_traffic(&mut self) {
        let held: Vec<_> = self.recorders().map(Recorder::held_amount).collect();
        let recorders = self.partitions_mut().filter_map(|partition| partition.recorder.untracked_mut().as_mut());
        recorders.zip(HeldAmount::limits(&held)).for_each(|(recorder, limit)| recorder.limit_held_traffic(limit));
    }

    /// A recorder that is about to end cannot wait for the others to share what they have just found.
    pub fn catch_up_with_secrets(&mut self, owner: Owner) {
        let others = self.partitions().filter(|partition| partition.owner() != owner);
        let secrets: Vec<_> =
            others.filter_map(|partition| Some(partition.recorder.as_ref()?.secrets_worth_sharing())).collect();
        if let Some(partition) = self.partition_mut(owner) {
            partition.catch_up_with(&secrets);
        }
    }

    /// Takes in events that have left the owner's recorder.
    pub fn add_events(&mut self, owner: Owner, mut events: Vec<Redacted<Event>>) {
        for event in events.extract_if(.., |event| is_stretch_id(&event.session_id)) {
            if !event.kind.starts_with("session_") {
                self.buffered.push(event);
            }
        }
        if let Some(partition) = self.partition_mut(owner) {
            partition.note_events(&events);
        }
        // An event without a sequence number is only for the videos.
        events.retain(|event| event.seq > 0);
        for event in events.iter().filter(|event| owner == Owner::Profile && !event.is_traffic()) {
            self.popup_feed.add(event);
        }
        if !events.is_empty() {
            self.unwritten.extend(events);
        }
    }
}

/// Writes a JSON object of the parts, without its closing brace.
fn open_object(text: &mut String, parts: &[(&str, &mut dyn CachedJson)]) {
    for (index, (name, part)) in parts.iter().enumerate() {
        text.extend([if index == 0 { "{\"" } else { ",\"" }, name, "\":", part.json()]);
    }
}

impl PopupFeed {
    fn add(&mut self, event: &Event) {
        match event.payload() {
            // The popup takes the debugger's problems from the debugger, and shows them for as long as they last.
            Some(Payload::Gap(gap)) if gap.cause.starts_with("debugger_") => {}
            Some(Payload::Gap(gap)) => self.gap = Some(gap.detail),
            Some(Payload::Nav(_) | Payload::SessionEnd(_)) => self.gap = None,
            _ => {}
        }
        self.lines.extend(popup_line(event));
        self.lines.drain(..self.lines.len().saturating_sub(POPUP_LINES));
    }
}

pub fn popup_line(event: &Event) -> Option<StepLine> {
    if event.kind.starts_with("session_") || event.is_traffic() {
        return None;
    }
    Some(StepLine { kind: event.kind.clone(), words: event.in_words() })
}
