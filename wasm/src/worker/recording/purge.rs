//! Purging a secret that became known after it was recorded: from the outbox and the rolling buffer, and through the
//! daemon from the stored trace and the videos.

use tabtrace_schema::Result;

use super::Recording;
use crate::{
    driver::Owner,
    platform::{now, random_id},
    worker::{outbox::PendingPurge, partition::Partition},
};

/// A long recording is swept over many rounds, so that new steps are not held up.
const EVENTS_PER_ROUND: u32 = 300;

impl Recording {
    /// With `is_final`, the whole purge is done before this returns, because the recorder is about to forget the secrets.
    pub async fn purge_late_secrets(&mut self, owner: Owner, is_final: bool) -> Result<()> {
        let Some(partition) = self.session.partition(owner) else { return Ok(()) };
        let is_stopping = partition.recorder.as_ref().is_some_and(|recorder| recorder.is_stopping());
        if (is_final || is_stopping || partition.videos.is_stopping())
            && let Some(recorder) = self.session.recorder_mut(owner)
        {
            recorder.review_new_secrets(now(), true);
            self.session.share_secrets();
        }
        if is_final {
            self.session.catch_up_with_secrets(owner);
        }
        if !self.session.recorder(owner).is_some_and(|recorder| recorder.has_purge_due()) {
            return Ok(());
        }
        self.purge_videos(owner).await?;
        // The sweep reads the outbox, so the outbox must first have every event that has left the recorder.
        self.commit().await?;
        // The buffer is swept by the main recorder, which learns the runs' secrets.
        let recorder = self.session.recorder_mut(owner).filter(|_| owner == Owner::Profile);
        if recorder.and_then(|recorder| recorder.sweep()).is_some_and(|sweep| sweep.through == 0) {
            self.sweep_buffer().await?;
        }
        while self.sweep_outbox(owner).await? && is_final {}
        self.send_outbox_to_host().await
    }

    async fn purge_videos(&mut self, owner: Owner) -> Result<()> {
        let Some(Partition { recorder, videos, frames, .. }) = self.session.partition_mut(owner) else { return Ok(()) };
        let Some(recorder) = recorder.as_mut() else { return Ok(()) };
        let session_id = recorder.session_id().map(str::to_owned);
        let screens = recorder.take_unreported_screens();
        // A page that stands still sends no new frame, and its last frame may be one of those that are purged.
        for screen in &screens {
            frames.request_frame_of(screen.tab);
        }
        let mut footage: Vec<_> =
            screens.iter().flat_map(|screen| videos.footage_of(screen.tab, &screen.time)).collect();
        if recorder.sweep().is_some_and(|sweep| sweep.through == 0) {
            footage.extend(videos.take_console_lines(|line| recorder.swept(line).is_some()));
        }
        if owner == Owner::Profile {
            self.delete_buffered_frames(&screens).await;
        }
        if footage.is_empty() {
            return Ok(());
        }
        let purge = PendingPurge { id: random_id(12)?, footage, ..PendingPurge::default() };
        self.outbox.add_purge(session_id.as_deref(), &[], purge).await
    }

    /// Redacts the next batch of stored events again. Returns true if more are left.
    async fn sweep_outbox(&mut self, owner: Owner) -> Result<bool> {
        let Some(recorder) = self.session.recorder_mut(owner) else { return Ok(false) };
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
        if let Some(recorder) = self.session.recorder_mut(owner) {
            recorder.advance_sweep(stored.last().filter(|_| !is_done).map(|event| event.seq));
        }
        // The popup's lines and the errors that commands report may hold the secret too.
        if !events.is_empty() && owner == Owner::Profile {
            self.session.popup_feed.lines.clear();
        }
        if let Some(partition) = self.session.partition_mut(owner) {
            partition.page_errors.retain(|error| events.iter().all(|event| event.id != error.id));
        }
        if erases {
            self.outbox.erase_earlier_values(&session_id, &kept_screenshots).await?;
        }
        Ok(!is_done)
    }
}
