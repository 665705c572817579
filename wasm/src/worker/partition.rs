//! A profile's tabs are divided into partitions: one for each run, and the main one for all other tabs. Each has a
//! recorder of its own, which knows nothing of the other partitions' tabs.

use std::collections::VecDeque;

use serde::Deserialize;
use tabtrace_schema::{EndReason, Event, Redacted};

use super::{
    frame_pipeline::FramePipeline,
    tracked::{CachedJson, Tracked},
};
use crate::{
    driver::Owner,
    pixels::Videos,
    platform::now,
    recorder::{Recorder, TabId},
    secrets::KnownSecrets,
};

const MAX_PAGE_ERRORS: usize = 50;

#[derive(Default, Deserialize)]
pub struct Partition {
    owner: Tracked<Owner>,
    /// A run always has one. In the main partition a video without a recording also needs one, which then runs untraced.
    pub recorder: Tracked<Option<Recorder>>,
    pub videos: Tracked<Videos>,
    /// True from when the user presses Cancel on the debugging bar until they resume or start something new.
    pub is_debugger_cancelled: Tracked<bool>,
    #[serde(skip)]
    pub frames: FramePipeline,
    /// The pages' latest errors, which commands include in their results.
    #[serde(skip)]
    pub page_errors: VecDeque<Redacted<Event>>,
    #[serde(skip)]
    pub stop: StopRequest,
    /// What a run's recorder knew before it took over the others' latest secrets at its end.
    #[serde(skip)]
    pub own_secrets: Option<KnownSecrets>,
    /// The [`Self::drafts_source`] from which the outbox's drafts were made.
    #[serde(skip)]
    pub stored_drafts_source: Option<(u64, bool)>,
}

/// What is known about a stop from when it is requested until the recording has ended.
#[derive(Default)]
pub struct StopRequest {
    /// `None` stands for an ordinary stop by the user.
    pub reason: Option<EndReason>,
    pub wants_download: bool,
}

impl Partition {
    pub fn for_run(owner: Owner, recorder: Recorder) -> Self {
        Self { owner: Tracked::new(owner), recorder: Tracked::new(Some(recorder)), ..Self::default() }
    }

    pub fn owner(&self) -> Owner {
        *self.owner
    }

    /// The parts that are persisted.
    pub fn parts(&mut self) -> [(&str, &mut dyn CachedJson); 4] {
        [
            ("owner", &mut self.owner),
            ("recorder", &mut self.recorder),
            ("videos", &mut self.videos),
            ("is_debugger_cancelled", &mut self.is_debugger_cancelled),
        ]
    }

    /// The id of the running recording.
    pub fn session_id(&self) -> Option<&str> {
        self.recorder.as_ref()?.session_id()
    }

    pub fn has_tab(&self, tab: TabId) -> bool {
        self.recorder.as_ref().is_some_and(|recorder| recorder.has_tab(tab))
    }

    /// The recorder's revision, and whether the recording is still opening. Its drafts change only with these.
    pub fn drafts_source(&self) -> (u64, bool) {
        (self.recorder.revision(), self.recorder.as_ref().is_some_and(|recorder| recorder.is_opening(now())))
    }

    pub fn is_ready_to_end(&self) -> bool {
        // The recording's own video has to end first, because the video's end names the tab that it showed.
        self.videos.recordings_own().is_none() && self.recorder.as_ref().is_some_and(|it| it.is_drained(now()))
    }

    /// Whether the recorder waits for a round that writes to the outbox. A run that is stopping does only at its very end.
    pub fn needs_commit(&self) -> bool {
        let is_stopping_main = |recorder: &Recorder| recorder.is_stopping() && self.owner() == Owner::Profile;
        self.recorder.as_ref().is_some_and(|it| it.has_purge_due() || is_stopping_main(it))
            || self.videos.is_stopping()
            || self.is_ready_to_end()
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

    /// Teaches the recorder what another one knows.
    pub fn adopt_secrets(&mut self, secrets: &KnownSecrets) {
        if self.recorder.untracked_mut().as_mut().is_some_and(|recorder| recorder.adopt_secrets(secrets)) {
            self.recorder.mark_dirty();
        }
    }

    /// Has an ending recorder search its history for these secrets. One may be the start of a password that is still being
    /// typed, and equal a user name, so none is passed on from here.
    pub fn catch_up_with(&mut self, secrets: &[KnownSecrets]) {
        let Some(recorder) = self.recorder.as_mut() else { return };
        self.own_secrets = (*self.owner != Owner::Profile).then(|| recorder.known().clone());
        for secrets in secrets {
            recorder.adopt_secrets(secrets);
        }
        recorder.review_new_secrets(now(), true);
        recorder.take_unshared_secrets();
    }

    /// Passes events that have left the recorder on to the videos, and notes the errors among them.
    pub fn note_events(&mut self, events: &[Redacted<Event>]) {
        for event in events {
            self.videos.untracked_mut().add_console_event(event, |tab| self.recorder.as_ref()?.number_of(tab));
        }
        self.page_errors.extend(events.iter().filter(|event| event.is_error()).cloned());
        self.page_errors.drain(..self.page_errors.len().saturating_sub(MAX_PAGE_ERRORS));
    }
}

impl Tracked<Option<Recorder>> {
    /// Borrows the recorder for the calls that every round makes, such as `tick` and `take_ready`. They change what is
    /// persisted only while the recorder is waiting for something, so an idle recorder is not serialised again.
    pub fn for_upkeep(&mut self) -> Option<&mut Recorder> {
        if self.as_ref().is_some_and(Recorder::is_waiting) { self.lazily_mut() } else { self.untracked_mut() }.as_mut()
    }
}
