//! The state that has to survive a restart of the worker. It includes the known secrets, so it is kept in
//! `chrome.storage.session`, which Chrome never writes to disk.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tabtrace_schema::{Event, Payload, Redacted, Result, buffered, popup::StepLine};

use super::tracked::{CachedJson, Tracked};
use crate::{
    buffer::is_stretch_id,
    driver::Driving,
    pixels::Videos,
    platform::{Pending, StorageArea, failure, now, platform},
    recorder::Recorder,
    secrets::KnownSecrets,
};

pub const POPUP_LINES: usize = 5;
const MAX_PAGE_ERRORS: usize = 50;
/// The longest time for which a change is left unsaved. Each write costs more than handling a keystroke does.
pub const MAX_SAVE_DELAY_MS: i64 = 500;
/// The messages of one input, or the events of one request, mostly arrive within this time.
pub const BURST_MS: i64 = 20;

#[derive(Default, Deserialize)]
pub struct SessionState {
    /// A video without a recording also needs a recorder, which then runs untraced.
    pub recorder: Tracked<Option<Recorder>>,
    pub videos: Tracked<Videos>,
    pub driving: Tracked<Driving>,
    /// The secrets that the last recorder knew. They are kept for the buffer, and while a page that was driven is open.
    pub kept_secrets: Tracked<KnownSecrets>,
    /// True from when the user presses Cancel on the debugging bar until they resume or start something new.
    pub is_debugger_cancelled: Tracked<bool>,
    pub is_screen_locked: Tracked<bool>,
    /// Events that have left the recorder and may not be in the outbox yet.
    pub unwritten: Tracked<Vec<Redacted<Event>>>,
    /// The rolling buffer's latest events, which are not in one of its files yet.
    pub buffered: Tracked<Vec<Redacted<Event>>>,
    pub popup_feed: Tracked<PopupFeed>,
    /// The pages' latest errors, which commands include in their results.
    #[serde(skip)]
    pub page_errors: VecDeque<Redacted<Event>>,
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

    fn parts(&mut self) -> [(&str, &mut dyn CachedJson); 9] {
        [
            ("recorder", &mut self.recorder),
            ("videos", &mut self.videos),
            ("driving", &mut self.driving),
            ("kept_secrets", &mut self.kept_secrets),
            ("is_debugger_cancelled", &mut self.is_debugger_cancelled),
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
        self.has_unsaved_changes |= has_changed;
        Ok(())
    }

    /// Borrows the recorder for a change that has to be saved within `ms`, so that a burst of them shares one write.
    pub fn recorder_saved_within(&mut self, ms: i64) -> Option<&mut Recorder> {
        self.save_within(ms);
        self.recorder.lazily_mut().as_mut()
    }

    fn save_within(&mut self, ms: i64) {
        self.save_by = Some(self.save_by.unwrap_or(i64::MAX).min(now() + ms));
    }

    /// True if the state has a change that must not wait, or one that has waited long enough.
    pub fn is_save_due(&mut self) -> Result<bool> {
        self.refresh(false)?;
        if self.recorder.is_stale() {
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
            for (name, part) in self.parts() {
                text.extend([if text.is_empty() { "{\"" } else { ",\"" }, name, "\":", part.json()]);
            }
            text.push('}');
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

    /// The id of the running recording.
    pub fn session_id(&self) -> Option<&str> {
        self.recorder.as_ref()?.session_id()
    }

    pub fn is_buffering(&self) -> bool {
        self.recorder.as_ref().is_some_and(Recorder::is_buffering)
    }

    pub fn known_secrets(&self) -> &KnownSecrets {
        self.recorder.as_ref().map_or(&self.kept_secrets, Recorder::known)
    }

    pub fn tick_recorder(&mut self) {
        let Some(recorder) = self.recorder.for_upkeep() else { return };
        let last_review = recorder.last_secret_review();
        recorder.tick(now());
        // Secrets that were learned from traffic are reviewed at intervals, even while the recorder waits for nothing.
        if recorder.last_secret_review() != last_review {
            self.recorder.mark_dirty();
        }
    }

    /// Takes in events that have left the recorder.
    pub fn add_events(&mut self, mut events: Vec<Redacted<Event>>) {
        for event in events.extract_if(.., |event| is_stretch_id(&event.session_id)) {
            if !event.kind.starts_with("session_") {
                self.buffered.push(event);
            }
        }
        for event in &events {
            self.videos.untracked_mut().add_console_event(event, |tab| self.recorder.as_ref()?.number_of(tab));
        }
        self.page_errors.extend(events.iter().filter(|event| event.is_error()).cloned());
        self.page_errors.drain(..self.page_errors.len().saturating_sub(MAX_PAGE_ERRORS));
        // An event without a sequence number is only for the videos.
        events.retain(|event| event.seq > 0);
        for event in events.iter().filter(|event| !event.is_traffic()) {
            self.popup_feed.add(event);
        }
        if !events.is_empty() {
            self.unwritten.extend(events);
        }
    }
}

impl Tracked<Option<Recorder>> {
    /// Borrows the recorder for the calls that every round makes, such as `tick` and `take_ready`. They change what is
    /// persisted only while the recorder is waiting for something, so an idle recorder is not serialised again.
    pub fn for_upkeep(&mut self) -> Option<&mut Recorder> {
        if self.as_ref().is_some_and(Recorder::is_waiting) { self.lazily_mut() } else { self.untracked_mut() }.as_mut()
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
