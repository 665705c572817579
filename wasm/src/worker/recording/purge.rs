//! Purging a secret that became known after it was recorded: from the outbox and the rolling buffer, and through the
//! daemon from the stored trace and the videos.

use tabtrace_schema::Result;

use super::Recording;
use crate::{
    platform::{now, random_id},
    worker::outbox::PendingPurge,
};

/// A long recording is swept over many rounds, so that new steps are not held up.
const EVENTS_PER_ROUND: u32 = 300;

impl Recording {
    /// With `is_final`, the whole purge is done before this returns, because the recorder is about to forget the secrets.
    pub async fn purge_late_secrets(&mut self, is_final: bool) -> Result<()> {
        let is_stopping = self.session.recorder.as_ref().is_some_and(|recorder| recorder.is_stopping());
        if (is_final || is_stopping || self.session.videos.is_stopping())
            && let Some(recorder) = self.session.recorder.as_mut()
        {
            recorder.review_new_secrets(now(), true);
        }
        if !self.session.recorder.as_ref().is_some_and(|recorder| recorder.has_purge_due()) {
            return Ok(());
        }
        self.purge_videos().await?;
        // The sweep reads the outbox, so the outbox must first have every event that has left the recorder.
        self.commit().await?;
        let recorder = self.session.recorder.as_mut();
        if recorder.and_then(|recorder| recorder.sweep()).is_some_and(|sweep| sweep.through == 0) {
            self.sweep_buffer().await?;
        }
        while self.sweep_outbox().await? && is_final {}
        self.send_outbox_to_host().await
    }

    async fn purge_videos(&mut self) -> Result<()> {
        let Some(recorder) = self.session.recorder.as_mut() else { return Ok(()) };
        let screens = recorder.take_unreported_screens();
        // A page that stands still sends no new frame, and its last frame may be one of those that are purged.
        for screen in &screens {
            self.frames.request_frame_of(screen.tab);
        }
        let mut footage: Vec<_> =
            screens.iter().flat_map(|screen| self.session.videos.footage_of(screen.tab, &screen.time)).collect();
        if recorder.sweep().is_some_and(|sweep| sweep.through == 0) {
            footage.extend(self.session.videos.take_console_lines(|line| recorder.swept(line).is_some()));
        }
        self.delete_buffered_frames(&screens).await;
        if footage.is_empty() {
            return Ok(());
        }
        let purge = PendingPurge { id: random_id(12)?, footage, ..PendingPurge::default() };
        self.outbox.add_purge(self.session.session_id(), &[], purge).await
    }

    /// Redacts the next batch of stored events again. Returns true if more are left.
    async fn sweep_outbox(&mut self) -> Result<bool> {
        let Some(recorder) = self.session.recorder.as_mut() else { return Ok(false) };
        let Some(session_id) = recorder.session_id().map(str::to_owned) else {
            recorder.advance_sweep(None);
            return Ok(false);
        };
        let Some(through) = recorder.sweep().map(|sweep| sweep.through) else { return Ok(false) };
        let stored = self.outbox.events_after(&session_id, through, EVENTS_PER_ROUND).await?;
        let (events, screenshots): (Vec<_>, Vec<_>) = stored.iter().filter_map(|event| recorder.swept(event)).unzip();
        let is_done = stored.len() < EVENTS_PER_ROUND as usize;
        let kept_screenshots = recorder.pending_screenshots();
        let Some(sweep) = recorder.sweep() else { return Ok(false) };
        sweep.needs_erasing |= !events.is_empty();
        let erases = is_done && sweep.needs_erasing;
        if erases || !events.is_empty() {
            // Persist `needs_erasing` first: after a kill, the redacted events would no longer show that it is needed.
            self.session.save().await?;
            let seqs = events.iter().map(|event| event.seq).collect();
            let purge = PendingPurge {
                id: random_id(12)?,
                seqs,
                screenshots: screenshots.concat(),
                erases,
                ..PendingPurge::default()
            };
            self.outbox.add_purge(Some(&session_id), &events, purge).await?;
        }
        if let Some(recorder) = self.session.recorder.as_mut() {
            recorder.advance_sweep(stored.last().filter(|_| !is_done).map(|event| event.seq));
        }
        if !events.is_empty() {
            // The popup's lines and the errors that commands report may hold the secret too.
            self.session.popup_feed.lines.clear();
            self.session.page_errors.retain(|error| events.iter().all(|event| event.id != error.id));
        }
        if erases {
            self.outbox.erase_earlier_values(&session_id, &kept_screenshots).await?;
        }
        Ok(!is_done)
    }
}
